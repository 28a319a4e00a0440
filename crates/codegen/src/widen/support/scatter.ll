; Writes each active lane's value at its offset, which has been checked, from the lowest lane up.
define internal void $NAME(ptr %host, <32 x i32> %offsets, <32 x i$BITS> %values, i32 %mask) noinline nounwind willreturn memory(argmem: write) {
  %offset_array = alloca [32 x i32], align 32
  %value_array = alloca [32 x i$BITS], align 32
  %firsts = shufflevector <32 x i32> %offsets, <32 x i32> poison, <32 x i32> zeroinitializer
  %expected = add <32 x i32> %firsts, $STEPS
  %in_step = icmp eq <32 x i32> %offsets, %expected
  %in_step.bits = bitcast <32 x i1> %in_step to i32
  %active_in_step = and i32 %in_step.bits, %mask
  %is_contiguous = icmp eq i32 %active_in_step, -1
  br i1 %is_contiguous, label %contiguous, label %apart
contiguous:
  %first = extractelement <32 x i32> %offsets, i32 0
  %start = getelementptr i8, ptr %host, i32 %first
  store <32 x i$BITS> %values, ptr %start, align 1
  ret void
apart:
  %is_full = icmp eq i32 %mask, -1
  br i1 %is_full, label %full, label %scattered
full:
  ; Straight from registers: a load that follows a store may have to wait for that store's address.
  %places = getelementptr i8, ptr %host, <32 x i32> %offsets
  call void @llvm.masked.scatter.v32i$BITS.v32p0(<32 x i$BITS> %values, <32 x ptr> align 1 %places, <32 x i1> splat (i1 true))
  ret void
scattered:
  store <32 x i32> %offsets, ptr %offset_array, align 32
  store <32 x i$BITS> %values, ptr %value_array, align 32
  br label %next
next:
  %left = phi i32 [%mask, %scattered], [%rest, %next]
  %lane = call i32 @llvm.cttz.i32(i32 %left, i1 true)
  %offset.place = getelementptr i32, ptr %offset_array, i32 %lane
  %value.place = getelementptr i$BITS, ptr %value_array, i32 %lane
  %offset = load i32, ptr %offset.place
  %value = load i$BITS, ptr %value.place
  %place = getelementptr i8, ptr %host, i32 %offset
  store i$BITS %value, ptr %place, align 1
  %below = add i32 %left, -1
  %rest = and i32 %left, %below
  %more = icmp ne i32 %rest, 0
  br i1 %more, label %next, label %done
done:
  ret void
}
