// Math functions of one float or half whose results are exact or correctly rounded.

namespace metal {
template <class T, class Bits> __ASSAY_INLINE T __next_after(T x, T y) {
  Bits stepped = __ASSAY_BITS(Bits, x) + ((x < y) == (x > T(0)) ? 1 : -1);
  Bits smallest = (__ASSAY_BITS(Bits, y) & ~(Bits(~0u) >> 1)) | 1;
  T r = __ASSAY_BITS(T, x == T(0) ? smallest : stepped), sum = x + y;
  r = x == y ? y : r;
  return isunordered(x, y) ? sum : r;
}

// The fraction of a small negative number would round up to 1.
__ASSAY_INLINE float __fraction(float x, float just_below_one) {
  float r = x - __builtin_floorf(x);
  r = r > just_below_one ? just_below_one : r;
  return isinf(x) ? 0.0f : r;
}

__ASSAY_INLINE int __exponent_of(double x) { return int(__ASSAY_BITS(ulong, x) >> 52 & 0x7ff) - 1023; }
__ASSAY_INLINE double __power_of_2(int k) { return __ASSAY_BITS(double, ulong(k + 1023) << 52); }

// What is left of x after the nearest multiple of n, so it may be negative.
__ASSAY_INLINE double __near_remainder(double x, double n, double inverse) {
  return x - __builtin_rint(x * inverse) * n;
}

namespace precise {
__ASSAY_INLINE float fabs(float x) { return __builtin_fabsf(x); }
__ASSAY_INLINE float abs(float x) { return __builtin_fabsf(x); }
__ASSAY_INLINE float copysign(float x, float y) { return __builtin_copysignf(x, y); }
__ASSAY_INLINE float floor(float x) { return __builtin_floorf(x); }
__ASSAY_INLINE float ceil(float x) { return __builtin_ceilf(x); }
__ASSAY_INLINE float trunc(float x) { return __builtin_truncf(x); }
__ASSAY_INLINE float rint(float x) { return __builtin_rintf(x); }
// Adding a full 0.5 would carry the float just below it up to 1.
__ASSAY_INLINE float round(float x) { return __builtin_truncf(x + __builtin_copysignf(0x1.fffffep-2f, x)); }
__ASSAY_INLINE float fract(float x) { return __fraction(x, 0x1.fffffep-1f); }
__ASSAY_INLINE float sqrt(float x) { return __builtin_sqrtf(x); }
__ASSAY_INLINE float rsqrt(float x) { return 1.0 / __builtin_sqrt(x); }
__ASSAY_INLINE float divide(float x, float y) { return x / y; }
__ASSAY_INLINE float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
__ASSAY_INLINE float nextafter(float x, float y) { return __next_after<float, uint>(x, y); }
__ASSAY_INLINE float fdim(float x, float y) {
  float difference = x - y;
  return x <= y ? 0.0f : difference;
}

__ASSAY_INLINE float fmax(float x, float y) { return __builtin_fmaxf(x, y); }
__ASSAY_INLINE float fmin(float x, float y) { return __builtin_fminf(x, y); }
__ASSAY_INLINE float max(float x, float y) { return __builtin_fmaxf(x, y); }
__ASSAY_INLINE float min(float x, float y) { return __builtin_fminf(x, y); }
__ASSAY_INLINE float fmax3(float x, float y, float z) { return __builtin_fmaxf(__builtin_fmaxf(x, y), z); }
__ASSAY_INLINE float fmin3(float x, float y, float z) { return __builtin_fminf(__builtin_fminf(x, y), z); }
__ASSAY_INLINE float fmedian3(float x, float y, float z) { return fmax(fmin(x, y), fmin(fmax(x, y), z)); }
__ASSAY_INLINE float max3(float x, float y, float z) { return fmax3(x, y, z); }
__ASSAY_INLINE float min3(float x, float y, float z) { return fmin3(x, y, z); }
__ASSAY_INLINE float median3(float x, float y, float z) { return fmedian3(x, y, z); }
__ASSAY_INLINE float clamp(float x, float low, float high) { return __builtin_fminf(__builtin_fmaxf(x, low), high); }
__ASSAY_INLINE float saturate(float x) { return __builtin_fminf(__builtin_fmaxf(x, 0.0f), 1.0f); }

__ASSAY_INLINE float sign(float x) {
  float r = __builtin_copysignf(x == 0.0f ? 0.0f : 1.0f, x);
  return x == x ? r : 0.0f;
}
__ASSAY_INLINE float step(float edge, float x) { return x < edge ? 0.0f : 1.0f; }
__ASSAY_INLINE float mix(float x, float y, float a) { return __builtin_fmaf(y - x, a, x); }
__ASSAY_INLINE float smoothstep(float edge0, float edge1, float x) {
  float t = saturate((x - edge0) / (edge1 - edge0));
  return t * t * (3.0f - 2.0f * t);
}

__ASSAY_INLINE float ldexp(float x, int k) { return x * __power_of_2(metal::clamp(k, -300, 300)); }
__ASSAY_INLINE float frexp(float x, int &exponent) {
  int k = __exponent_of(x) + 1;
  exponent = k = (x != 0.0f) & isfinite(x) ? k : 0;
  return x * __power_of_2(-k);
}
__ASSAY_INLINE int ilogb(float x) {
  int k = __exponent_of(x);
  k = isinf(x) ? 0x7fffffff : k;
  return __builtin_fabsf(x) > 0.0f ? k : -0x7fffffff - 1;
}
__ASSAY_INLINE float modf(float x, float &whole) {
  whole = __builtin_truncf(x);
  float rest = x - whole;
  return __builtin_copysignf(isinf(x) ? 0.0f : rest, x);
}

// With x = m * 2^e and y = n * 2^f for whole m and n of 24 bits, the remainder is m * 2^(e - f)
// modulo n, times 2^f. The power is built by squaring, and every product is exact in a double.
__ASSAY_INLINE float fmod(float x, float y) {
  double dividend = __builtin_fabsf(x), divisor = __builtin_fabsf(y);
  int e = __exponent_of(dividend) - 23, f = __exponent_of(divisor) - 23, gap = e - f;
  double n = divisor * __power_of_2(-f), inverse = 1.0 / n;
  double rest = __near_remainder(__power_of_2(gap >> 3), n, inverse);
  rest = __near_remainder(rest * rest, n, inverse);
  rest = __near_remainder(rest * rest, n, inverse);
  rest = __near_remainder(rest * rest, n, inverse);
  rest = __near_remainder(rest * __power_of_2(gap & 7), n, inverse);
  rest = __near_remainder(rest * (dividend * __power_of_2(-e)), n, inverse);
  float r = (rest + (rest < 0.0 ? n : 0.0)) * __power_of_2(f);
  r = select(r, x, dividend < divisor);
  return __builtin_copysignf(select(__builtin_nanf(""), r, isfinite(x) & (divisor > 0.0)), x);
}
}

namespace fast {
__ASSAY_INLINE float rsqrt(float x) { return 1.0f / __builtin_sqrtf(x); }
}

__ASSAY_INLINE half fract(half x) { return __fraction(x, 0x1.ffcp-1f); }
__ASSAY_INLINE half nextafter(half x, half y) { return __next_after<half, ushort>(x, y); }
__ASSAY_INLINE half fma(half a, half b, half c) { return __builtin_fmaf16(a, b, c); }
}
