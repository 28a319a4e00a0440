// Exponentials, logarithms, powers and hyperbolic functions of one float.
// The polynomials are minimax fits for relative error, on the interval that each names.

namespace metal {
#define __ASSAY_LOG2_E 1.442695041f
#define __ASSAY_LN_2 0.6931471806f
// Adding this rounds to an integer, and leaves that integer in the low bits of the sum.
#define __ASSAY_ROUNDER 0x1.8p23f
#define __ASSAY_ROUNDED(sum) int(__ASSAY_BITS(uint, sum) - 0x4b400000u)
// 2^k, and 0 for k = -127.
#define __ASSAY_POWER_OF_2(k) __ASSAY_BITS(float, (uint(k) + 127) << 23)

// e^r - 1 for |r| <= ln(2) / 2.
__ASSAY_INLINE float __expm1_near_zero(float r) {
  float p = __builtin_fmaf(0.0013870646f, r, 0.008366259f);
  p = __builtin_fmaf(p, r, 0.041667435f);
  p = __builtin_fmaf(p, r, 0.16666546f);
  p = __builtin_fmaf(p, r, 0.49999997f);
  return __builtin_fmaf(p, r * r, r);
}

// These two give the f and k for which the power is (1 + f) * 2^k.
__ASSAY_INLINE float __split_exp(float x, int &k) {
  float sum = __builtin_fmaf(x, __ASSAY_LOG2_E, __ASSAY_ROUNDER), n = sum - __ASSAY_ROUNDER;
  k = __ASSAY_ROUNDED(sum);
  return __expm1_near_zero(__builtin_fmaf(n, 0x1.05c61p-29f, __builtin_fmaf(n, -0x1.62e43p-1f, x)));
}
__ASSAY_INLINE float __split_exp2(float x, int &k) {
  float sum = x + __ASSAY_ROUNDER;
  k = __ASSAY_ROUNDED(sum);
  return __expm1_near_zero((x - (sum - __ASSAY_ROUNDER)) * __ASSAY_LN_2);
}

// A clamp that keeps NaN.
__ASSAY_INLINE float __limit(float x, float low, float high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

// (1 + f) * 2^k for |k| <= 254. Callers clamp to k = -254, where both factors are 0: a product
// that underflows is slow on CPUs.
__ASSAY_INLINE float __scale(float f, int k) {
  return (1.0f + f) * __ASSAY_POWER_OF_2(k >> 1) * __ASSAY_POWER_OF_2(uint(k) - (k >> 1));
}

// (1 + f) * 2^k, where x in [low, high] gives a normal number. Smaller results are flushed to zero.
__ASSAY_INLINE float __scale_flushing(float f, int k, float x, float low, float high) {
  float normal = __ASSAY_BITS(float, __ASSAY_BITS(uint, 1.0f + f) + (uint(k) << 23));
  float infinite = x + __builtin_inff();
  normal = x < low ? 0.0f : normal;
  return x <= high ? normal : infinite;
}

// (e^x - 1) / 4 for x >= -80. A quarter stays finite for as long as sinh and cosh do.
__ASSAY_INLINE float __quarter_expm1(float x) {
  int k;
  float f = __split_exp(__limit(x, -80.0f, 89.5f), k), scale = __ASSAY_POWER_OF_2(k - 2u);
  return __builtin_fmaf(scale, f, scale - 0.25f);
}

// Gives the f in [-0.293, 0.415] and the e for which x is (1 + f) * 2^e. Where the logarithm is
// not finite, e is its value.
__ASSAY_INLINE float __split_log(float x, float &e) {
  uint bits = __ASSAY_BITS(uint, x);
  int k = int(bits - 0x3f3504f3u) >> 23;
  float finite = k, special = x == 0.0f ? -__builtin_inff() : __builtin_nanf("");
  finite = x < __builtin_inff() ? finite : x;
  e = x > 0.0f ? finite : special;
  return __ASSAY_BITS(float, bits - (uint(k) << 23)) - 1.0f;
}

// ln(1 + f) for f in [-0.293, 0.415].
__ASSAY_INLINE float __log1p_near_zero(float f) {
  float p = __builtin_fmaf(-0.076219074f, f, 0.12908173f);
  p = __builtin_fmaf(p, f, -0.13244839f);
  p = __builtin_fmaf(p, f, 0.14181265f);
  p = __builtin_fmaf(p, f, -0.16608757f);
  p = __builtin_fmaf(p, f, 0.20001999f);
  p = __builtin_fmaf(p, f, -0.250016f);
  p = __builtin_fmaf(p, f, 0.33333325f);
  p = __builtin_fmaf(p, f, -0.49999988f);
  return __builtin_fmaf(p * f, f, f);
}

// x^y for x >= 0. In double, by two series, so that an exact power such as 10^3 comes out exact.
__ASSAY_INLINE float __power(float x, float y) {
  float e;
  double f = __split_log(x, e), s = f / (f + 2.0), z = s * s;
  double atanh = s + s * z * (1.0 / 3 + z * (1.0 / 5 + z * (1.0 / 7 + z * (1.0 / 9 + z * (1.0 / 11)))));
  double exponent = y * (e + atanh * 2.8853900817779268);  // 2 / ln(2)
  exponent = exponent < -200.0 ? -200.0 : exponent;
  exponent = exponent > 200.0 ? 200.0 : exponent;
  double sum = exponent + 0x1.8p52, r = (exponent - (sum - 0x1.8p52)) * 0.6931471805599453;
  double p = 1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040 + r * (1.0 / 40320)));
  p = 1.0 + r * (1.0 + r * (1.0 / 2 + r * (1.0 / 6 + r * (1.0 / 24 + r * p))));
  return p * __ASSAY_BITS(double, (__ASSAY_BITS(ulong, sum) + 1023) << 52);
}

namespace precise {
__ASSAY_INLINE float exp(float x) {
  int k;
  float f = __split_exp(__limit(x, -176.0f, 89.0f), k);
  return __scale(f, k);
}
__ASSAY_INLINE float exp2(float x) {
  int k;
  float f = __split_exp2(__limit(x, -254.0f, 128.0f), k);
  return __scale(f, k);
}
__ASSAY_INLINE float exp10(float x) {
  x = __limit(x, -76.4f, 39.0f);
  float sum = __builtin_fmaf(x, 3.321928095f, __ASSAY_ROUNDER), n = sum - __ASSAY_ROUNDER;
  float r = __builtin_fmaf(n, 0x1.ec10cp-27f, __builtin_fmaf(n, -0x1.344136p-2f, x));
  return __scale(__expm1_near_zero(r * 2.302585093f), __ASSAY_ROUNDED(sum));
}

// The constants are in two parts of one sign, so that an infinite e stays infinite.
__ASSAY_INLINE float log(float x) {
  float e, ln = __log1p_near_zero(__split_log(x, e));
  return __builtin_fmaf(e, 0x1.62e42ep-1f, __builtin_fmaf(e, 0x1.efa39ep-25f, ln));
}
__ASSAY_INLINE float log2(float x) {
  float e, ln = __log1p_near_zero(__split_log(x, e));
  return __builtin_fmaf(ln, __ASSAY_LOG2_E, e);
}
__ASSAY_INLINE float log10(float x) {
  float e, ln = __log1p_near_zero(__split_log(x, e));
  return __builtin_fmaf(e, 0x1.344134p-2f, __builtin_fmaf(ln, 0.4342944819f, e * 0x1.09f7ap-26f));
}

__ASSAY_INLINE float powr(float x, float y) { return __power(x, y); }
__ASSAY_INLINE float pow(float x, float y) {
  float size = __builtin_fabsf(x), r = __power(size, y), halved = y * 0.5f;
  bool whole = __builtin_truncf(y) == y, odd = whole & (__builtin_truncf(halved) != halved);
  r = (y == 0.0f) | (x == 1.0f) | ((size == 1.0f) & whole) ? 1.0f : r;
  r = (x < 0.0f) & (size < __builtin_inff()) & !whole ? __builtin_nanf("") : r;
  return __builtin_copysignf(r, odd ? x : 1.0f);
}
}

// ln(1 + u), plus what rounding 1 + u lost.
__ASSAY_INLINE float __log1p(float u) {
  float w = 1.0f + u, lost = (u - (w - 1.0f)) / w;
  return precise::log(w) + (u < 0x1p24f ? lost : 0.0f);
}

// Odd functions with slope 1 round to x itself near 0, where their formulas would underflow.
__ASSAY_INLINE float __odd(float x, float size_of_result) {
  float r = __builtin_copysignf(size_of_result, x);
  return __builtin_fabsf(x) < 0x1p-12f ? x : r;
}

namespace precise {
__ASSAY_INLINE float sinh(float x) {
  float q = __quarter_expm1(__builtin_fabsf(x));
  return __odd(x, __builtin_fmaf(2.0f, q, 0.5f * (q / (q + 0.25f))));
}
__ASSAY_INLINE float cosh(float x) {
  float quarter = __quarter_expm1(__builtin_fabsf(x)) + 0.25f;
  return __builtin_fmaf(2.0f, quarter, 0.125f / quarter);
}
__ASSAY_INLINE float tanh(float x) {
  float q = __quarter_expm1(2.0f * __builtin_fabsf(x));
  return __odd(x, q / (q + 0.5f));
}

// Past 2^26 both are ln(2x), which does not overflow as x * x would.
__ASSAY_INLINE float asinh(float x) {
  float size = __builtin_fabsf(x), u = size + size * size / (1.0f + __builtin_sqrtf(__builtin_fmaf(size, size, 1.0f)));
  bool large = size > 0x1p26f;
  return __odd(x, __log1p(large ? size : u) + (large ? __ASSAY_LN_2 : 0.0f));
}
__ASSAY_INLINE float acosh(float x) {
  float t = x - 1.0f, u = t + __builtin_sqrtf(t) * __builtin_sqrtf(t + 2.0f);
  bool large = x > 0x1p26f;
  return __log1p(large ? x : u) + (large ? __ASSAY_LN_2 : 0.0f);
}
__ASSAY_INLINE float atanh(float x) {
  float size = __builtin_fabsf(x);
  return __odd(x, 0.5f * __log1p(2.0f * size / (1.0f - size)));
}
}

// The specification defines the fast hyperbolic functions by their textbook formulas. These
// overflow where the formulas do, and are accurate elsewhere.
namespace fast {
#define __ASSAY_EXP_MAX 88.72283f
__ASSAY_INLINE float exp(float x) {
  int k;
  float f = __split_exp(x, k);
  return __scale_flushing(f, k, x, -87.33654f, __ASSAY_EXP_MAX);
}
__ASSAY_INLINE float exp2(float x) {
  int k;
  float f = __split_exp2(x, k);
  return __scale_flushing(f, k, x, -126.0f, 0x1.fffffep6f);
}
__ASSAY_INLINE float pow(float x, float y) { return __assay_fast_pow(precise::pow(x, y), x, y); }
__ASSAY_INLINE float sinh(float x) {
  return precise::sinh(x) * (__builtin_fabsf(x) > __ASSAY_EXP_MAX ? __builtin_inff() : 1.0f);
}
__ASSAY_INLINE float cosh(float x) {
  return precise::cosh(x) * (__builtin_fabsf(x) > __ASSAY_EXP_MAX ? __builtin_inff() : 1.0f);
}
// (t - 1) / (t + 1) with t = exp(2x) is infinity over infinity.
__ASSAY_INLINE float tanh(float x) {
  float r = precise::tanh(x);
  return x > __ASSAY_EXP_MAX / 2 ? __builtin_nanf("") : r;
}
__ASSAY_INLINE float asinh(float x) {
  return precise::asinh(x) * (__builtin_fabsf(x) >= 0x1p64f ? __builtin_inff() : 1.0f);
}
__ASSAY_INLINE float acosh(float x) { return precise::acosh(x) * (x >= 0x1p64f ? __builtin_inff() : 1.0f); }
}

#undef __ASSAY_LOG2_E
#undef __ASSAY_LN_2
#undef __ASSAY_ROUNDER
#undef __ASSAY_ROUNDED
#undef __ASSAY_POWER_OF_2
#undef __ASSAY_EXP_MAX
}
