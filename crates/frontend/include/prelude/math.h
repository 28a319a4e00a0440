// <metal_math> and <metal_common>: each function for half and for vectors, and in each namespace.
// The definitions for one float are in arithmetic.h, exponential.h and trigonometric.h.

namespace metal {
// F(function, number of arguments). These have a definition of their own in namespace fast.
#define __ASSAY_FAST_FUNCTIONS(F)                                \
  F(exp, 1) F(exp2, 1) F(rsqrt, 1) F(sin, 1) F(cos, 1) F(tan, 1) \
  F(sinh, 1) F(cosh, 1) F(tanh, 1) F(asinh, 1) F(acosh, 1) \
  F(pow, 2) F(atan2, 2)

// These are the same in fast and precise,
#define __ASSAY_SHARED_FUNCTIONS(F) __ASSAY_COMMON_FUNCTIONS(F) __ASSAY_RARE_FUNCTIONS(F)
#define __ASSAY_COMMON_FUNCTIONS(F)                                                                    \
  F(abs, 1) F(fabs, 1) F(ceil, 1) F(floor, 1) F(rint, 1) F(round, 1) F(trunc, 1) F(sqrt, 1) F(sign, 1) \
  F(saturate, 1) F(log, 1) F(log2, 1) F(copysign, 2) F(fmax, 2) F(fmin, 2) F(max, 2) F(min, 2)         \
  F(fmod, 2) F(step, 2) F(clamp, 3) F(mix, 3) F(smoothstep, 3)
#define __ASSAY_RARE_FUNCTIONS(F)                                                                      \
  F(exp10, 1) F(log10, 1) F(sinpi, 1) F(cospi, 1) F(tanpi, 1) F(asin, 1) F(acos, 1) F(atan, 1)         \
  F(atanh, 1) F(divide, 2) F(fdim, 2) F(powr, 2) F(fmax3, 3) F(fmin3, 3) F(fmedian3, 3)                \
  F(max3, 3) F(min3, 3) F(median3, 3)

// as are these, which have a definition of their own for half.
#define __ASSAY_HALF_FUNCTIONS(F) F(fract, 1) F(nextafter, 2) F(fma, 3)

#define __ASSAY_LIFT1(T, f) __ASSAY_VECTORS1(T, f, T)
#define __ASSAY_LIFT2(T, f) __ASSAY_VECTORS2(T, f, T, T)
#define __ASSAY_LIFT3(T, f) __ASSAY_VECTORS3(T, f, T, T, T)
#define __ASSAY_FLOAT_VECTORS(f, count) __ASSAY_LIFT##count(float, f)
#define __ASSAY_HALF_VECTORS(f, count) __ASSAY_LIFT##count(half, f)

// A function with a second result, which it stores through a reference.
#define __ASSAY_TWO_RESULTS(N, T, f, Second) \
  __ASSAY_INLINE T##N f(T##N a, Second##N &b) { T##N r; __ASSAY_EACH##N(__ASSAY_CALL2, f) return r; }
#define __ASSAY_MIXED_VECTORS(T)                     \
  __ASSAY_VECTORS1(int, ilogb, T)                    \
  __ASSAY_VECTORS2(T, ldexp, T, int)                 \
  __ASSAY_WIDTHS(__ASSAY_TWO_RESULTS, T, frexp, int) \
  __ASSAY_WIDTHS(__ASSAY_TWO_RESULTS, T, modf, T)    \
  __ASSAY_WIDTHS(__ASSAY_TWO_RESULTS, T, sincos, T)

#define __ASSAY_USE_PRECISE(f, count) using precise::f;
#define __ASSAY_USE_FAST(f, count) using fast::f;
#undef __ASSAY_SCALAR
#define __ASSAY_SCALAR(f) __scalars::f
namespace precise {
namespace __scalars {
__ASSAY_FAST_FUNCTIONS(__ASSAY_USE_PRECISE)
__ASSAY_SHARED_FUNCTIONS(__ASSAY_USE_PRECISE)
__ASSAY_HALF_FUNCTIONS(__ASSAY_USE_PRECISE)
using precise::ilogb, precise::ldexp;
}
__ASSAY_FAST_FUNCTIONS(__ASSAY_FLOAT_VECTORS)
__ASSAY_COMMON_FUNCTIONS(__ASSAY_FLOAT_VECTORS)
__ASSAY_UNABRIDGED(__ASSAY_RARE_FUNCTIONS(__ASSAY_FLOAT_VECTORS))
__ASSAY_HALF_FUNCTIONS(__ASSAY_FLOAT_VECTORS)
__ASSAY_MIXED_VECTORS(float)
}

namespace fast {
namespace __scalars { __ASSAY_FAST_FUNCTIONS(__ASSAY_USE_FAST) }
__ASSAY_FAST_FUNCTIONS(__ASSAY_FLOAT_VECTORS)
__ASSAY_WIDTHS(__ASSAY_TWO_RESULTS, float, sincos, float)
__ASSAY_SHARED_FUNCTIONS(__ASSAY_USE_PRECISE)
__ASSAY_HALF_FUNCTIONS(__ASSAY_USE_PRECISE)
using precise::ilogb, precise::ldexp, precise::frexp, precise::modf;
}

// A name without a namespace means the set that the library was compiled for.
#if __ASSAY_FAST_MATH__
namespace __chosen_math = fast;
#else
namespace __chosen_math = precise;
#endif
#define __ASSAY_USE_CHOSEN(f, count) using __chosen_math::f;
__ASSAY_FAST_FUNCTIONS(__ASSAY_USE_CHOSEN)
__ASSAY_SHARED_FUNCTIONS(__ASSAY_USE_CHOSEN)
__ASSAY_HALF_FUNCTIONS(__ASSAY_USE_CHOSEN)
using __chosen_math::sincos, precise::ilogb, precise::ldexp, precise::frexp, precise::modf;

// A half is worked out in float and rounded once. At its precision and range, the fast functions
// are as good as the precise ones, apart from tanh.
namespace __half_math {
using fast::__scalars::exp, fast::__scalars::exp2, fast::__scalars::rsqrt;
using fast::__scalars::sin, fast::__scalars::cos, fast::__scalars::tan;
using namespace precise::__scalars;
}
#define __ASSAY_HALF1(f) __ASSAY_INLINE half f(half x) { return __half_math::f(float(x)); }
#define __ASSAY_HALF2(f) __ASSAY_INLINE half f(half x, half y) { return __half_math::f(float(x), float(y)); }
#define __ASSAY_HALF3(f) \
  __ASSAY_INLINE half f(half x, half y, half z) { return __half_math::f(float(x), float(y), float(z)); }
#define __ASSAY_HALF(f, count) \
  namespace __half_scalars { __ASSAY_HALF##count(f) } using __half_scalars::f;
__ASSAY_FAST_FUNCTIONS(__ASSAY_HALF)
__ASSAY_SHARED_FUNCTIONS(__ASSAY_HALF)

__ASSAY_INLINE int ilogb(half x) { return precise::ilogb(float(x)); }
__ASSAY_INLINE half ldexp(half x, int k) { return precise::ldexp(float(x), k); }
__ASSAY_INLINE half frexp(half x, int &exponent) { return precise::frexp(float(x), exponent); }
__ASSAY_INLINE half modf(half x, half &whole) {
  float wide, r = precise::modf(float(x), wide);
  whole = wide;
  return r;
}
__ASSAY_INLINE half sincos(half x, half &cosine) {
  float wide, r = fast::sincos(float(x), wide);
  cosine = wide;
  return r;
}

#undef __ASSAY_SCALAR
#define __ASSAY_SCALAR(f) __half_scalars::f
__ASSAY_FAST_FUNCTIONS(__ASSAY_HALF_VECTORS)
__ASSAY_COMMON_FUNCTIONS(__ASSAY_HALF_VECTORS)
__ASSAY_UNABRIDGED(__ASSAY_RARE_FUNCTIONS(__ASSAY_HALF_VECTORS))
#undef __ASSAY_SCALAR
#define __ASSAY_SCALAR(f) f
__ASSAY_HALF_FUNCTIONS(__ASSAY_HALF_VECTORS)
__ASSAY_MIXED_VECTORS(half)

#undef __ASSAY_FAST_FUNCTIONS
#undef __ASSAY_SHARED_FUNCTIONS
#undef __ASSAY_COMMON_FUNCTIONS
#undef __ASSAY_RARE_FUNCTIONS
#undef __ASSAY_HALF_FUNCTIONS
#undef __ASSAY_LIFT1
#undef __ASSAY_LIFT2
#undef __ASSAY_LIFT3
#undef __ASSAY_FLOAT_VECTORS
#undef __ASSAY_HALF_VECTORS
#undef __ASSAY_TWO_RESULTS
#undef __ASSAY_MIXED_VECTORS
#undef __ASSAY_USE_PRECISE
#undef __ASSAY_USE_FAST
#undef __ASSAY_USE_CHOSEN
#undef __ASSAY_HALF1
#undef __ASSAY_HALF2
#undef __ASSAY_HALF3
#undef __ASSAY_HALF
}
