// <metal_limits>. The macros, such as FLT_MAX, are in public/metal_stdlib.

namespace metal {
enum float_round_style {
  round_indeterminate = -1,
  round_toward_zero,
  round_to_nearest,
  round_toward_infinity,
  round_toward_neg_infinity,
};
enum float_denorm_style { denorm_indeterminate = -1, denorm_absent, denorm_present };

// Not in the specification, but programs specialise it for their own types.
template <class T, class = void> struct _numeric_limits_impl {
  static constexpr bool is_specialized = __is_integral(T), is_integer = is_specialized, is_exact = is_specialized;
  static constexpr bool is_signed = __is_signed(T), is_bounded = is_specialized, is_iec559 = false;
  static constexpr bool is_modulo = __is_unsigned(T) && !__is_same(T, bool);
  static constexpr bool has_infinity = false, has_quiet_NaN = false, has_signaling_NaN = false;
  static constexpr bool has_denorm_loss = false, traps = false, tinyness_before = false;
  static constexpr float_denorm_style has_denorm = denorm_absent;
  static constexpr float_round_style round_style = round_toward_zero;
  static constexpr int digits = !is_specialized ? 0 : __is_same(T, bool) ? 1 : sizeof(T) * 8 - is_signed;
  static constexpr int radix = is_specialized ? 2 : 0, digits10 = digits * 3 / 10, max_digits10 = 0;
  static constexpr int min_exponent = 0, min_exponent10 = 0, max_exponent = 0, max_exponent10 = 0;

  static __ASSAY_CONSTEXPR T max() {
    if constexpr (is_specialized) return T(~0ul >> (64 - digits));
    else return T();
  }
  static __ASSAY_CONSTEXPR T min() {
    if constexpr (is_signed) return T(~0ul << digits);
    else return T();
  }
  static __ASSAY_CONSTEXPR T lowest() { return min(); }
  static __ASSAY_CONSTEXPR T epsilon() { return T(); }
  static __ASSAY_CONSTEXPR T round_error() { return T(); }
  static __ASSAY_CONSTEXPR T infinity() { return T(); }
  static __ASSAY_CONSTEXPR T quiet_NaN() { return T(); }
  static __ASSAY_CONSTEXPR T signaling_NaN() { return T(); }
  static __ASSAY_CONSTEXPR T denorm_min() { return T(); }
};

// A binary floating-point format, built from its bit patterns.
template <class T, class Bits, int Digits> struct __float_limits {
  static constexpr bool is_specialized = true, is_integer = false, is_exact = false;
  static constexpr bool is_signed = true, is_bounded = true, is_iec559 = false, is_modulo = false;
  static constexpr bool has_infinity = true, has_quiet_NaN = true, has_signaling_NaN = false;
  static constexpr bool has_denorm_loss = false, traps = false, tinyness_before = false;
  static constexpr float_denorm_style has_denorm = denorm_indeterminate;
  static constexpr float_round_style round_style = round_to_nearest;
  static constexpr int radix = 2, digits = Digits;
  static constexpr int digits10 = (Digits - 1) * 301 / 1000, max_digits10 = 2 + Digits * 301 / 1000;
  static constexpr int max_exponent = 1 << (sizeof(T) * 8 - Digits - 1), min_exponent = 3 - max_exponent;
  static constexpr int max_exponent10 = max_exponent * 301 / 1000, min_exponent10 = (min_exponent - 1) * 301 / 1000;

  static constexpr Bits __smallest_normal = 1u << (Digits - 1);
  static constexpr Bits __infinity = (2 * max_exponent - 1) * __smallest_normal;
  static __ASSAY_CONSTEXPR T max() { return __ASSAY_BITS(T, Bits(__infinity - 1)); }
  static __ASSAY_CONSTEXPR T min() { return __ASSAY_BITS(T, Bits(__smallest_normal)); }
  static __ASSAY_CONSTEXPR T lowest() { return -max(); }
  static __ASSAY_CONSTEXPR T epsilon() { return T(1.0f / __smallest_normal); }
  static __ASSAY_CONSTEXPR T round_error() { return T(0.5f); }
  static __ASSAY_CONSTEXPR T infinity() { return T(__builtin_inff()); }
  static __ASSAY_CONSTEXPR T quiet_NaN() { return T(__builtin_nanf("")); }
  static __ASSAY_CONSTEXPR T signaling_NaN() { return quiet_NaN(); }
  static __ASSAY_CONSTEXPR T denorm_min() { return __ASSAY_BITS(T, Bits(1)); }
};
template <> struct _numeric_limits_impl<float> : __float_limits<float, uint, 24> {};
template <> struct _numeric_limits_impl<half> : __float_limits<half, ushort, 11> {};
template <> struct _numeric_limits_impl<bfloat> : __float_limits<bfloat, ushort, 8> {};

// The limits of a vector are those of its components, which convert to the vector.
template <class T> struct numeric_limits : _numeric_limits_impl<__component<T>> {};
}
