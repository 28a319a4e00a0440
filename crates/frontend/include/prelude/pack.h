// <metal_pack>, and the conversions to and from normalised integers that textures use too.

namespace metal {
// A field of `bits` bits at the low end of a word. What lies above it is ignored, or left zero.
__ASSAY_INLINE uint __field_mask(uint bits) { return ~0u >> (32 - bits); }
__ASSAY_INLINE int __signed_field(uint word, uint bits) { return int(word << (32 - bits)) >> (32 - bits); }

__ASSAY_INLINE float __from_unorm(uint word, uint bits) {
  uint largest = __field_mask(bits);
  return float(int(word & largest)) / float(largest);
}
__ASSAY_INLINE float __from_snorm(uint word, uint bits) {
  return __builtin_fmaxf(float(__signed_field(word, bits)) / float(__field_mask(bits - 1)), -1.0f);
}
__ASSAY_INLINE uint __to_unorm(float x, uint bits) { return int(__builtin_rintf(saturate(x) * __field_mask(bits))); }
__ASSAY_INLINE uint __to_snorm(float x, uint bits) {
  float scaled = clamp(x == x ? x : 0.0f, -1.0f, 1.0f) * __field_mask(bits - 1);
  return int(__builtin_rintf(scaled)) & __field_mask(bits);
}

// The powers in sRGB's curves are polynomials in a root, which is far less code than exp2 and log2.
// They are within 1e-6, and exact at 1.
__ASSAY_INLINE float __from_srgb(float stored) {
  float base = __builtin_fmaf(stored - 1.0f, 1.0f / 1.055f, 1.0f), t = __builtin_sqrtf(base);
  float p = __builtin_fmaf(0.1521388f, t, -0.64818776f);
  p = __builtin_fmaf(p, t, 1.1827413f);
  p = __builtin_fmaf(p, t, -1.2250291f);
  p = __builtin_fmaf(p, t, 0.82778376f);
  p = __builtin_fmaf(p, t, -0.46166962f);
  p = __builtin_fmaf(p, t, 0.9722771f);
  float line = stored * (1.0f / 12.92f), curve = base * base * __builtin_fmaf(p, t - 1.0f, 1.0f);
  return stored <= 0.04045f ? line : curve;
}
__ASSAY_INLINE float __to_srgb(float linear) {
  linear = saturate(linear);
  float t = __builtin_sqrtf(__builtin_sqrtf(linear)), p = __builtin_fmaf(-0.07010976f, t, 0.29530194f);
  p = __builtin_fmaf(p, t, -0.5414466f);
  p = __builtin_fmaf(p, t, 0.5911645f);
  p = __builtin_fmaf(p, t, -0.4973743f);
  p = __builtin_fmaf(p, t, 0.8858101f);
  p = __builtin_fmaf(p, t, 1.0032898f);
  float line = linear * 12.92f, curve = __builtin_fmaf(1.055f * p, t - 1.0f, 1.0f);
  return linear < 0.0031308f ? line : curve;
}
__ASSAY_INLINE float __from_srgb(uint word, uint bits) { return __from_srgb(__from_unorm(word, bits)); }
__ASSAY_INLINE uint __to_srgb(float x, uint bits) { return __to_unorm(__to_srgb(x), bits); }

// Formats by their fields, lowest first: each is (component, kind, first bit, bit count).
#define __ASSAY_PACK(k, kind, first, bits) | __to_##kind(v.k, bits) << first
#define __ASSAY_UNPACK(k, kind, first, bits) r.k = __from_##kind(packed >> first, bits);
#define __ASSAY_2X16(F, kind) F(x, kind, 0, 16) F(y, kind, 16, 16)
#define __ASSAY_4X8(F, kind) F(x, kind, 0, 8) F(y, kind, 8, 8) F(z, kind, 16, 8) F(w, kind, 24, 8)
#define __ASSAY_SRGB(F, kind) F(x, srgb, 0, 8) F(y, srgb, 8, 8) F(z, srgb, 16, 8) F(w, kind, 24, 8)
#define __ASSAY_10A2(F, kind) F(x, kind, 0, 10) F(y, kind, 10, 10) F(z, kind, 20, 10) F(w, kind, 30, 2)
#define __ASSAY_565(F, kind) F(x, kind, 0, 5) F(y, kind, 5, 6) F(z, kind, 11, 5)

#define __ASSAY_CONVERSIONS(T, format, N, Word, FIELDS, kind) \
  __ASSAY_INLINE Word pack_##T##_to_##format(T##N v) {        \
    return 0 FIELDS(__ASSAY_PACK, kind);                      \
  }                                                           \
  __ASSAY_INLINE T##N unpack_##format##_to_##T(Word packed) { \
    T##N r;                                                   \
    FIELDS(__ASSAY_UNPACK, kind)                              \
    return r;                                                 \
  }
#define __ASSAY_FORMAT(...) __ASSAY_CONVERSIONS(float, __VA_ARGS__) __ASSAY_CONVERSIONS(half, __VA_ARGS__)
__ASSAY_FORMAT(unorm2x16, 2, uint, __ASSAY_2X16, unorm)
__ASSAY_FORMAT(snorm2x16, 2, uint, __ASSAY_2X16, snorm)
__ASSAY_FORMAT(unorm4x8, 4, uint, __ASSAY_4X8, unorm)
__ASSAY_FORMAT(snorm4x8, 4, uint, __ASSAY_4X8, snorm)
__ASSAY_FORMAT(srgb_unorm4x8, 4, uint, __ASSAY_SRGB, unorm)
__ASSAY_FORMAT(unorm10a2, 4, uint, __ASSAY_10A2, unorm)
__ASSAY_FORMAT(snorm10a2, 4, uint, __ASSAY_10A2, snorm)
__ASSAY_FORMAT(unorm565, 3, ushort, __ASSAY_565, unorm)

// The specification orders these words one way when packing and another when unpacking.
__ASSAY_INLINE float4 unpack_unorm4x8_srgb_to_float(uint packed) { return unpack_srgb_unorm4x8_to_float(packed); }
__ASSAY_INLINE half4 unpack_unorm4x8_srgb_to_half(uint packed) { return unpack_srgb_unorm4x8_to_half(packed); }

#undef __ASSAY_PACK
#undef __ASSAY_UNPACK
#undef __ASSAY_2X16
#undef __ASSAY_4X8
#undef __ASSAY_SRGB
#undef __ASSAY_10A2
#undef __ASSAY_565
#undef __ASSAY_CONVERSIONS
#undef __ASSAY_FORMAT
}
