; Gives each lane the value of the lane that it names, which is below 32.
define internal <32 x i32> $NAME(<32 x i32> %values, <32 x i32> %lanes) noinline nounwind willreturn memory(none) {
  %array = alloca [32 x i32], align 32
  store <32 x i32> %values, ptr %array, align 32
  %places = getelementptr i32, ptr %array, <32 x i32> %lanes
  %picked = call <32 x i32> @llvm.masked.gather.v32i32.v32p0(<32 x ptr> align 4 %places, <32 x i1> splat (i1 true), <32 x i32> zeroinitializer)
  ret <32 x i32> %picked
}
