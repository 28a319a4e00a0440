// <metal_packed_numeric>: the formats of eight bits and fewer.

namespace metal {
struct int4b_format {};
struct uint4b_format {};
#if __ASSAY_LANGUAGE__ >= 410
struct int2b_format {};
struct uint2b_format {};
struct metal_fp4_e2m1_format {};
struct metal_fp8_e4m3_format {};
struct metal_fp8_e5m2_format {};
struct metal_fp8_ue8m0_format {};
#endif

enum class rounding_mode { to_nearest_even, to_nearest_away, toward_zero, toward_pos_inf, toward_neg_inf };
enum class saturation_mode { none, saturate, symmetric_saturate };

template <rounding_mode Mode> __ASSAY_INLINE float __rounded(float x) {
  if constexpr (Mode == rounding_mode::to_nearest_even) return rint(x);
  else if constexpr (Mode == rounding_mode::to_nearest_away) return round(x);
  else if constexpr (Mode == rounding_mode::toward_zero) return trunc(x);
  else if constexpr (Mode == rounding_mode::toward_pos_inf) return ceil(x);
  else return floor(x);
}

template <uint Bits, bool IsSigned> struct __integer_format {
  static constexpr uint bits = Bits;
  static constexpr rounding_mode rounding = rounding_mode::toward_zero;
  static constexpr saturation_mode saturation = saturation_mode::saturate;

  static __ASSAY_INLINE float decode(uint code) {
    if constexpr (IsSigned) return int(code << (32 - Bits)) >> (32 - Bits);
    else return code;
  }
  template <rounding_mode Rounding, saturation_mode Saturation> static __ASSAY_INLINE uint encode(float x) {
    constexpr int most = (1 << (Bits - IsSigned)) - 1;
    constexpr int least = !IsSigned ? 0 : Saturation == saturation_mode::symmetric_saturate ? -most : -most - 1;
    int whole = int(__rounded<Rounding>(x));
    if constexpr (Saturation != saturation_mode::none) whole = clamp(whole, least, most);
    return uint(whole) & ((1u << Bits) - 1);
  }
};

// `Largest` is the code of the largest finite value. The codes above it are infinity, if the format has one, and NaN.
template <uint Exponent, uint Mantissa, uint Largest, bool HasInfinity> struct __real_format {
  static constexpr uint bits = 1 + Exponent + Mantissa, __sign = 1u << (bits - 1), __bias = (1u << (Exponent - 1)) - 1;
  static constexpr rounding_mode rounding = rounding_mode::to_nearest_even;
  static constexpr saturation_mode saturation = HasInfinity ? saturation_mode::none : saturation_mode::saturate;

  static __ASSAY_INLINE float __power(uint biased) { return __ASSAY_BITS(float, biased << 23); }
  static __ASSAY_INLINE float decode(uint code) {
    uint magnitude = code & (__sign - 1), exponent = max(magnitude >> Mantissa, 1u);
    float value = float(magnitude - ((exponent - 1) << Mantissa)) * __power(exponent + 127 - __bias - Mantissa);
    uint special = select(0x7fc00000u, 0x7f800000u, HasInfinity & (magnitude == Largest + 1));
    return __ASSAY_BITS(float, select(__ASSAY_BITS(uint, value), special, magnitude > Largest) | (code & __sign) << (32 - bits));
  }
  template <rounding_mode Rounding, saturation_mode Saturation> static __ASSAY_INLINE uint encode(float x) {
    uint word = __ASSAY_BITS(uint, x), size = word & 0x7fffffff, sign = word >> 31;
    // Steps of the format's spacing at this magnitude. One that rounds up to the next exponent carries into it.
    uint exponent = clamp(size >> 23, 128 - __bias, 130 + __bias);
    float steps = __rounded<Rounding>(clamp(x, -1e6f, 1e6f) * __power(254 + Mantissa - exponent));
    uint code = ((exponent - (128 - __bias)) << Mantissa) + uint(fabs(steps));
    bool stays_finite = Rounding == rounding_mode::toward_zero ||
                        Rounding == (sign ? rounding_mode::toward_pos_inf : rounding_mode::toward_neg_inf);
    bool saturates = Saturation != saturation_mode::none || (stays_finite & (size < 0x7f800000));
    code = min(code, min(Largest + !saturates, __sign - 1));
    return select(code, __sign - 1, size > 0x7f800000) | sign << (bits - 1);
  }
};

template <class T> struct __format;
template <> struct __format<int4b_format> : __integer_format<4, true> {};
template <> struct __format<uint4b_format> : __integer_format<4, false> {};
template <> struct __format<char> : __integer_format<8, true> {};
template <> struct __format<signed char> : __integer_format<8, true> {};
template <> struct __format<uchar> : __integer_format<8, false> {};
#if __ASSAY_LANGUAGE__ >= 410
template <> struct __format<int2b_format> : __integer_format<2, true> {};
template <> struct __format<uint2b_format> : __integer_format<2, false> {};
template <> struct __format<metal_fp4_e2m1_format> : __real_format<2, 1, 0x7, false> {};
template <> struct __format<metal_fp8_e4m3_format> : __real_format<4, 3, 0x7e, false> {};
template <> struct __format<metal_fp8_e5m2_format> : __real_format<5, 2, 0x7b, true> {};
template <> struct __format<metal_fp8_ue8m0_format> {
  static constexpr uint bits = 8;
  static __ASSAY_INLINE float decode(uint code) { return __ASSAY_BITS(float, code << 23 | uint(code == 255) << 22); }
};
#endif

template <class T> concept __format_type = __is_class(T) && requires { __format<T>::bits; };

// The first value has the lowest bits.
template <class Format, size_t N> struct packed_numeric_type {
  static constexpr uint __bits = __format<Format>::bits, __bytes = N * __bits / 8;
  static_assert(N >= 1 && N <= 32 && N * __bits % 8 == 0, "a packed_numeric_type has up to 32 values, in whole bytes");
  typedef packed_vec<uchar, __bytes> storage_type;

  uchar __storage[__bytes];

  __attribute__((nodebug)) packed_numeric_type() = default;
  __ASSAY_INLINE packed_numeric_type(storage_type storage) {
    for (int i = 0; i < __bytes; ++i) __storage[i] = storage[i];
  }
  __ASSAY_INLINE storage_type as_storage_type() const {
    storage_type storage;
    for (int i = 0; i < __bytes; ++i) storage[i] = __storage[i];
    return storage;
  }

  __ASSAY_INLINE uint __code(uint i) const { return __storage[i * __bits / 8] >> (i * __bits % 8) & ((1u << __bits) - 1); }
  template <class F> static __ASSAY_INLINE packed_numeric_type __of(F code) {
    packed_numeric_type all = {};
    for (uint i = 0; i < N; ++i) all.__storage[i * __bits / 8] |= code(i) << (i * __bits % 8);
    return all;
  }
#if __ASSAY_LANGUAGE__ >= 410
  template <size_t K> __ASSAY_INLINE packed_numeric_type<Format, K> extract(ushort start = 0) const {
    return packed_numeric_type<Format, K>::__of([&](uint i) __ASSAY_LAMBDA { return __code(start + i); });
  }
#endif
};

#if __ASSAY_LANGUAGE__ >= 410
template <class Format, size_t N> concept __convertible_count =
    (__format<Format>::bits == 4 && (N == 8 || N == 16)) || (__format<Format>::bits == 8 && (N == 4 || N == 8));

template <class T, class Format, size_t N> requires(__is_floating_point(T) && __convertible_count<Format, N>)
__ASSAY_INLINE vec<T, N> unpack(packed_numeric_type<Format, N> packed) {
  vec<T, N> values;
  for (int i = 0; i < N; ++i) values[i] = T(__format<Format>::decode(packed.__code(i)));
  return values;
}

template <class Format, rounding_mode Rounding = __format<Format>::rounding,
          saturation_mode Saturation = __format<Format>::saturation, class T, int N>
  requires(__is_floating_point(T) && __convertible_count<Format, N>)
__ASSAY_INLINE packed_numeric_type<Format, N> pack(vec<T, N> values) {
  return packed_numeric_type<Format, N>::__of(
      [&](uint i) __ASSAY_LAMBDA { return __format<Format>::template encode<Rounding, Saturation>(float(values[i])); });
}
#endif
}
