; A double holds the quotient of 32-bit integers closely enough to truncate to the exact one.
define internal <32 x i32> $NAME(<32 x i32> %dividends, <32 x i32> %divisors) noinline nounwind willreturn memory(none) {
  %above = $Sitofp <32 x i32> %dividends to <32 x double>
  %below = $Sitofp <32 x i32> %divisors to <32 x double>
  %ratios = fdiv <32 x double> %above, %below
  %quotients = fpto$Si <32 x double> %ratios to <32 x i32>
  ret <32 x i32> %quotients
}
