// Trigonometric functions of one float, and their inverses.
// Angles are reduced to half turns in [-1, 1], so that one polynomial serves them all.

namespace metal {
#define __ASSAY_PI 3.141592654f

// sin(pi * r) for |r| <= 1/2. The leading 3 is kept apart, as its product is not rounded.
__ASSAY_INLINE float __sinpi_near_zero(float r) {
  float z = r * r, p = __builtin_fmaf(0.07758947f, z, -0.5982579f);
  p = __builtin_fmaf(p, z, 2.5500724f);
  p = __builtin_fmaf(p, z, -5.16771f);
  p = __builtin_fmaf(p, z, 0.14159264f);
  return __builtin_fmaf(r, 3.0f, r * p);
}

template <class Real> __ASSAY_INLINE float __sin_of_half_turns(Real angle) {
  Real size = __builtin_elementwise_abs(angle), mirrored = 1 - size;
  return __sinpi_near_zero(__builtin_copysignf(size < mirrored ? size : mirrored, angle));
}
template <class Real> __ASSAY_INLINE float __cos_of_half_turns(Real angle) {
  return __sinpi_near_zero(Real(0.5) - __builtin_elementwise_abs(angle));
}

__ASSAY_INLINE double __past_whole_turns(double turns) { return turns - __builtin_rint(turns); }

// Accurate for every float. 1 / 2pi is in pieces of 29 bits, so each product is exact in a double
// and its whole turns can be dropped without error.
__ASSAY_INLINE double __precise_half_turns(double x) {
  double turns = __past_whole_turns(x * 0x1.45f306dp-3);
  turns = __past_whole_turns(turns + __past_whole_turns(x * 0x1.9391054p-32));
  turns = __past_whole_turns(turns + __past_whole_turns(x * 0x1.4fe13abp-61));
  turns = __past_whole_turns(turns + __past_whole_turns(x * 0x1.d1f534dp-90));
  turns = __past_whole_turns(turns + __past_whole_turns(x * 0x1.b81b6c5p-119));
  return 2 * __past_whole_turns(turns + x * 0x1.5993c439041fep-150);
}

// Off by about |x| * 2^-53.
__ASSAY_INLINE double __fast_half_turns(double x) { return 2 * __past_whole_turns(x * 0.15915494309189535); }

#define __ASSAY_CIRCULAR(half_turns)                                               \
  __ASSAY_INLINE float sin(float x) {                                              \
    float r = __sin_of_half_turns(half_turns(x));                                  \
    return __builtin_fabsf(x) < 0x1p-12f ? x : r;                                  \
  }                                                                                \
  __ASSAY_INLINE float cos(float x) { return __cos_of_half_turns(half_turns(x)); } \
  __ASSAY_INLINE float sincos(float x, float &cosine) {                            \
    double angle = half_turns(x);                                                  \
    float r = __sin_of_half_turns(angle);                                          \
    cosine = __cos_of_half_turns(angle);                                           \
    return __builtin_fabsf(x) < 0x1p-12f ? x : r;                                  \
  }                                                                                \
  __ASSAY_INLINE float tan(float x) {                                              \
    float cosine, sine = sincos(x, cosine);                                        \
    return sine / cosine;                                                          \
  }
namespace precise { __ASSAY_CIRCULAR(__precise_half_turns) }
namespace fast { __ASSAY_CIRCULAR(__fast_half_turns) }
#undef __ASSAY_CIRCULAR

// atan(t) for t in [0, 1].
__ASSAY_INLINE float __atan_to_one(float t) {
  float z = t * t, p = __builtin_fmaf(0.0029203598f, z, -0.01636652f);
  p = __builtin_fmaf(p, z, 0.043209426f);
  p = __builtin_fmaf(p, z, -0.075519934f);
  p = __builtin_fmaf(p, z, 0.10665893f);
  p = __builtin_fmaf(p, z, -0.14211024f);
  p = __builtin_fmaf(p, z, 0.19993769f);
  p = __builtin_fmaf(p, z, -0.33333153f);
  return __builtin_fmaf(p * z, t, t);
}

// asin(size) up to 1/2, and acos(size) above, where that is the smaller.
__ASSAY_INLINE float __smaller_arc(float size) {
  bool steep = size > 0.5f;
  float rest = 0.5f - 0.5f * size, root = __builtin_sqrtf(rest), square = size * size;
  float z = steep ? rest : square, s = steep ? root : size;
  float p = __builtin_fmaf(0.042158306f, z, 0.024184778f);
  p = __builtin_fmaf(p, z, 0.04546915f);
  p = __builtin_fmaf(p, z, 0.074953094f);
  p = __builtin_fmaf(p, z, 0.16666752f);
  return __builtin_fmaf(p * z, s, s) * (steep ? 2.0f : 1.0f);
}

// `whole - angle` if `reflect` is set.
__ASSAY_INLINE float __reflect_angle(bool reflect, float whole, float angle) {
  float reflected = whole - angle;
  return reflect ? reflected : angle;
}

namespace precise {
__ASSAY_INLINE float sinpi(float x) {
  float size = __builtin_fabsf(x), r = __sin_of_half_turns(size - 2.0f * __builtin_rintf(0.5f * size));
  // Near the smallest normal number, the smaller term of the polynomial would be flushed.
  r = size < 0x1p-100f ? size * __ASSAY_PI : r;
  return (r + 0.0f) * __builtin_copysignf(1.0f, x);
}
__ASSAY_INLINE float cospi(float x) { return __cos_of_half_turns(x - 2.0f * __builtin_rintf(0.5f * x)); }
__ASSAY_INLINE float tanpi(float x) { return sinpi(x) / cospi(x); }

__ASSAY_INLINE float asin(float x) {
  float size = __builtin_fabsf(x);
  return __builtin_copysignf(__reflect_angle(size > 0.5f, __ASSAY_PI / 2, __smaller_arc(size)), x);
}
__ASSAY_INLINE float acos(float x) {
  float size = __builtin_fabsf(x), from_axis = size > 0.5f ? 0.0f : __ASSAY_PI / 2;
  float arc = __builtin_copysignf(__smaller_arc(size), x * (size > 0.5f ? 1.0f : -1.0f));
  return (x < -0.5f ? __ASSAY_PI : from_axis) + arc;
}
__ASSAY_INLINE float atan(float x) {
  float size = __builtin_fabsf(x), inverse = 1.0f / size;
  bool steep = size > 1.0f;
  return __builtin_copysignf(__reflect_angle(steep, __ASSAY_PI / 2, __atan_to_one(steep ? inverse : size)), x);
}
__ASSAY_INLINE float atan2(float y, float x) {
  float across = __builtin_fabsf(x), up = __builtin_fabsf(y);
  bool steep = up > across;
  // Two zeros and two infinities have no quotient.
  float slope = (steep ? across : up) / (steep ? up : across), diagonal = up == 0.0f ? 0.0f : 1.0f;
  float angle = __reflect_angle(steep, __ASSAY_PI / 2, __atan_to_one(up == across ? diagonal : slope));
  return __builtin_copysignf(__reflect_angle(signbit(x), __ASSAY_PI, angle), y);
}
}

namespace fast {
__ASSAY_INLINE float atan2(float y, float x) { return __assay_fast_atan2(precise::atan2(y, x), y, x); }
}
#undef __ASSAY_PI
}
