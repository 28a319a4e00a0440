// <metal_integer>

namespace metal {
template <class T> constexpr uint __bit_count = sizeof(T) * 8;

// The high half of a product. A 64-bit one is put together from 32-bit parts.
template <class T> __ASSAY_CONSTEXPR T __multiply_high(T a, T b) {
  if constexpr (sizeof(T) < 8) {
    typedef conditional_t<__is_signed(T), long, ulong> Wide;
    return Wide(a) * Wide(b) >> __bit_count<T>;
  } else {
    ulong a_low = uint(a), a_high = ulong(a) >> 32, b_low = uint(b), b_high = ulong(b) >> 32;
    ulong first = a_high * b_low + (a_low * b_low >> 32);
    ulong second = a_low * b_high + uint(first);
    ulong high = a_high * b_high + (first >> 32) + (second >> 32);
    if constexpr (__is_signed(T)) high -= ulong(a >> 63 & b) + ulong(b >> 63 & a);
    return high;
  }
}

// a * b + c is worked out at twice the width, as a high and a low half.
template <class T> __ASSAY_CONSTEXPR T __multiply_add_saturating(T a, T b, T c) {
  typedef __make_unsigned(T) U;
  constexpr uint sign = __bit_count<T> - 1;
  U low = ulong(a) * ulong(b) + ulong(c);
  T high = ulong(__multiply_high(a, b)) + (low < U(c)) - (c < 0);
  bool fits = high == (__is_signed(T) ? T(low) >> sign : 0);
  return __scalars::select(__scalars::select(numeric_limits<T>::max(), numeric_limits<T>::min(), high < 0), T(low), fits);
}

// The low `bits` bits, for any count up to the width.
template <class U> __ASSAY_CONSTEXPR U __low_bits(uint bits) {
  return __scalars::select(U((ulong(1) << (bits & 63)) - 1), U(~0ul), bits >= __bit_count<U>);
}

template <class T> __ASSAY_CONSTEXPR T __extract_bits(T x, uint offset, uint bits) {
  typedef __make_unsigned(T) U;
  U mask = __low_bits<U>(bits);
  U field = U(x) >> (offset & (__bit_count<T> - 1)) & mask;
  U sign = __is_signed(T) ? mask ^ mask >> 1 : 0;
  return (field ^ sign) - sign;
}

template <class T> __ASSAY_CONSTEXPR T __insert_bits(T base, T insert, uint offset, uint bits) {
  typedef __make_unsigned(T) U;
  offset &= __bit_count<T> - 1;
  U mask = __low_bits<U>(bits) << offset;
  return (U(base) & ~mask) | (U(insert) << offset & mask);
}

// T is the type, U its unsigned twin and BITS its width.
#define __ASSAY_SCALARS(T, U, BITS)                                                                         \
  __ASSAY_CONSTEXPR T max(T a, T b) { return __builtin_elementwise_max(a, b); }                             \
  __ASSAY_CONSTEXPR T min(T a, T b) { return __builtin_elementwise_min(a, b); }                             \
  __ASSAY_CONSTEXPR T clamp(T x, T low, T high) { return min(max(x, low), high); }                          \
  __ASSAY_CONSTEXPR T max3(T a, T b, T c) { return max(max(a, b), c); }                                     \
  __ASSAY_CONSTEXPR T min3(T a, T b, T c) { return min(min(a, b), c); }                                     \
  __ASSAY_CONSTEXPR T median3(T a, T b, T c) { return max(min(a, b), min(max(a, b), c)); }                  \
  __ASSAY_CONSTEXPR T abs(T x) { return __is_signed(T) ? max(x, T(-U(x))) : x; }                            \
  __ASSAY_CONSTEXPR U absdiff(T a, T b) { return U(max(a, b)) - U(min(a, b)); }                             \
  __ASSAY_CONSTEXPR T addsat(T a, T b) { return __builtin_elementwise_add_sat(a, b); }                      \
  __ASSAY_CONSTEXPR T subsat(T a, T b) { return __builtin_elementwise_sub_sat(a, b); }                      \
  __ASSAY_CONSTEXPR T hadd(T a, T b) { return (a & b) + ((a ^ b) >> 1); }                                   \
  __ASSAY_CONSTEXPR T rhadd(T a, T b) { return (a | b) - ((a ^ b) >> 1); }                                  \
  __ASSAY_CONSTEXPR T mulhi(T a, T b) { return __multiply_high(a, b); }                                     \
  __ASSAY_CONSTEXPR T madhi(T a, T b, T c) { return U(__multiply_high(a, b)) + U(c); }                      \
  __ASSAY_CONSTEXPR T madsat(T a, T b, T c) { return __multiply_add_saturating(a, b, c); }                  \
  __ASSAY_CONSTEXPR T clz(T x) { return __builtin_clzg(U(x), BITS); }                                       \
  __ASSAY_CONSTEXPR T ctz(T x) { return __builtin_ctzg(U(x), BITS); }                                       \
  __ASSAY_CONSTEXPR T popcount(T x) { return __builtin_popcountg(U(x)); }                                   \
  __ASSAY_CONSTEXPR T reverse_bits(T x) { return __builtin_bitreverse##BITS(x); }                           \
  __ASSAY_CONSTEXPR T rotate(T x, T count) { return __builtin_rotateleft##BITS(x, count); }                 \
  __ASSAY_CONSTEXPR T extract_bits(T x, uint offset, uint bits) { return __extract_bits(x, offset, bits); } \
  __ASSAY_CONSTEXPR T insert_bits(T base, T insert, uint offset, uint bits) {                               \
    return __insert_bits(base, insert, offset, bits);                                                       \
  }

#define __ASSAY_BIT_FIELDS(N, T)                                            \
  __ASSAY_INLINE T##N extract_bits(T##N a, uint offset, uint bits) {        \
    T##N r;                                                                 \
    __ASSAY_EACH##N(__ASSAY_CALL1, __extract_bits, offset, bits)            \
    return r;                                                               \
  }                                                                         \
  __ASSAY_INLINE T##N insert_bits(T##N a, T##N b, uint offset, uint bits) { \
    T##N r;                                                                 \
    __ASSAY_EACH##N(__ASSAY_CALL2, __insert_bits, offset, bits)             \
    return r;                                                               \
  }

#define __ASSAY_INTEGER(T, U, BITS) \
  __ASSAY_VECTORS1(T, abs, T)       \
  __ASSAY_VECTORS2(T, max, T, T)    \
  __ASSAY_VECTORS2(T, min, T, T)    \
  __ASSAY_VECTORS3(T, clamp, T, T, T)
#define __ASSAY_RARE(T, U, BITS)        \
  __ASSAY_VECTORS1(T, clz, T)           \
  __ASSAY_VECTORS1(T, ctz, T)           \
  __ASSAY_VECTORS1(T, popcount, T)      \
  __ASSAY_VECTORS1(T, reverse_bits, T)  \
  __ASSAY_VECTORS2(U, absdiff, T, T)    \
  __ASSAY_VECTORS2(T, addsat, T, T)     \
  __ASSAY_VECTORS2(T, subsat, T, T)     \
  __ASSAY_VECTORS2(T, hadd, T, T)       \
  __ASSAY_VECTORS2(T, rhadd, T, T)      \
  __ASSAY_VECTORS2(T, mulhi, T, T)      \
  __ASSAY_VECTORS2(T, rotate, T, T)     \
  __ASSAY_VECTORS3(T, max3, T, T, T)    \
  __ASSAY_VECTORS3(T, min3, T, T, T)    \
  __ASSAY_VECTORS3(T, median3, T, T, T) \
  __ASSAY_VECTORS3(T, madhi, T, T, T)   \
  __ASSAY_VECTORS3(T, madsat, T, T, T)  \
  __ASSAY_WIDTHS(__ASSAY_BIT_FIELDS, T)
#define __ASSAY_SIZED_TYPES(F)                                                       \
  F(char, uchar, 8) F(uchar, uchar, 8) F(short, ushort, 16) F(ushort, ushort, 16) \
  F(int, uint, 32) F(uint, uint, 32) F(long, ulong, 64) F(ulong, ulong, 64)
__ASSAY_SIZED_TYPES(__ASSAY_SCALARS)
// A type of its own in C++, which would otherwise be promoted to int.
__ASSAY_SCALARS(int8_t, uchar, 8)
namespace __scalars {
using metal::abs, metal::clz, metal::ctz, metal::popcount, metal::reverse_bits, metal::absdiff, metal::max, metal::min;
using metal::addsat, metal::subsat, metal::hadd, metal::rhadd, metal::mulhi, metal::rotate, metal::clamp;
using metal::max3, metal::min3, metal::median3, metal::madhi, metal::madsat;
}
#undef __ASSAY_SCALAR
#define __ASSAY_SCALAR(f) __scalars::f
__ASSAY_SIZED_TYPES(__ASSAY_INTEGER)
__ASSAY_UNABRIDGED(__ASSAY_SIZED_TYPES(__ASSAY_RARE))
#undef __ASSAY_SCALAR
#define __ASSAY_SCALAR(f) f
#undef __ASSAY_SIZED_TYPES
#undef __ASSAY_SCALARS
#undef __ASSAY_BIT_FIELDS
#undef __ASSAY_INTEGER
#undef __ASSAY_RARE

// Operands that do not fit in 24 bits give an implementation-defined result: here, the full product.
#define __ASSAY_24_BIT(T)                                                    \
  __ASSAY_CONSTEXPR T mul24(T a, T b) { return uint(a) * uint(b); }          \
  __ASSAY_CONSTEXPR T mad24(T a, T b, T c) { return uint(a) * uint(b) + c; } \
  __ASSAY_VECTORS2(T, mul24, T, T)                                           \
  __ASSAY_VECTORS3(T, mad24, T, T, T)
__ASSAY_24_BIT(int)
__ASSAY_24_BIT(uint)
#undef __ASSAY_24_BIT
}
