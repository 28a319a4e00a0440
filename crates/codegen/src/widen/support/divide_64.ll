; 64-bit indices are mostly small. Those that are not are divided one at a time.
define internal <32 x i64> $NAME(<32 x i64> %dividends, <32 x i64> %divisors) noinline nounwind willreturn memory(none) {
  %above = alloca [32 x i64], align 32
  %below = alloca [32 x i64], align 32
  %both = or <32 x i64> %dividends, %divisors
  %all = call i64 @llvm.vector.reduce.or.v32i64(<32 x i64> %both)
  %is_small = icmp ult i64 %all, 2147483648
  br i1 %is_small, label %small, label %large
small:
  %dividends.low = trunc <32 x i64> %dividends to <32 x i32>
  %divisors.low = trunc <32 x i64> %divisors to <32 x i32>
  %quotients.low = call <32 x i32> @$Sdiv.32(<32 x i32> %dividends.low, <32 x i32> %divisors.low)
  %widened = zext <32 x i32> %quotients.low to <32 x i64>
  ret <32 x i64> %widened
large:
  store <32 x i64> %dividends, ptr %above, align 32
  store <32 x i64> %divisors, ptr %below, align 32
  br label %next
next:
  %lane = phi i64 [0, %large], [%following, %next]
  %dividend.place = getelementptr i64, ptr %above, i64 %lane
  %divisor.place = getelementptr i64, ptr %below, i64 %lane
  %dividend = load i64, ptr %dividend.place
  %divisor = load i64, ptr %divisor.place
  %quotient = $Sdiv i64 %dividend, %divisor
  store i64 %quotient, ptr %dividend.place
  %following = add i64 %lane, 1
  %more = icmp ult i64 %following, 32
  br i1 %more, label %next, label %done
done:
  %quotients = load <32 x i64>, ptr %above, align 32
  ret <32 x i64> %quotients
}
