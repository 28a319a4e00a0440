// Scalar types, and reinterpreting one type as another.

typedef _Float16 half;
typedef __bf16 bfloat;
typedef unsigned char uchar, uint8_t;
typedef unsigned short ushort, uint16_t;
typedef unsigned int uint, uint32_t;
typedef unsigned long ulong, uint64_t, size_t, uintptr_t;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t, ptrdiff_t, intptr_t;

template <class To, class From> __ASSAY_CONSTEXPR To as_type(From value) {
  static_assert(sizeof(To) == sizeof(From), "as_type needs two types of the same size");
  return __ASSAY_BITS(To, value);
}

// The compiler looks for this class by name when it sees a braced list.
namespace std {
template <class T> struct initializer_list {
  const T *__first;
  size_t __size;
  __ASSAY_CONSTEXPR const T *begin() const { return __first; }
  __ASSAY_CONSTEXPR const T *end() const { return __first + __size; }
  __ASSAY_CONSTEXPR size_t size() const { return __size; }
};
}

namespace metal {
using ::half, ::bfloat, ::uchar, ::ushort, ::uint, ::ulong, ::size_t, ::ptrdiff_t, ::intptr_t, ::uintptr_t;
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t;
using ::as_type, std::initializer_list;
typedef decltype(nullptr) nullptr_t;

// `uniform` is a promise to the compiler. The engine finds uniform values by itself.
template <class T> using uniform = T;
template <class T> __ASSAY_CONSTEXPR T make_uniform(T value) { return value; }
}
