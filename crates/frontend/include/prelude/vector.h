// Vectors and packed vectors. They are classes with real x, y, z and w fields, because clang's own
// vector types have other constructors, casts and comparison results than Metal's.

namespace metal {
// The type to take a From through on its way to a To, as clang has no cast between half and bfloat.
template <class To, class From>
using __via = conditional_t<(__is_same(To, half) && __is_same(From, bfloat)) ||
                            (__is_same(To, bfloat) && __is_same(From, half)), float, From>;

// A vector parameter that takes no part in deduction.
template <class T, int N> using __like = __not_deduced_t<vec<T, N>>;

// Metal has one signed 8-bit type where C++ has two.
template <class A, class B> concept __both_char = sizeof(A) == 1 && sizeof(B) == 1 && __is_signed(A) && __is_signed(B);

namespace __vectors {
// `lo`, `hi`, `even` and `odd`. A vector of three counts as one of four, whose last reads as 0.
#define __ASSAY_HALF(name, lane)                                                                       \
  __declspec(property(get = __get_##name, put = __set_##name)) int name;                               \
  template <class S> __ASSAY_CONSTEXPR const __half_of<S> __get_##name(this const S &s) {              \
    constexpr int count = __width<__half_of<S>>;                                                       \
    vec<typename S::__T, count> r = 0;                                                                 \
    for (int i = 0; i < count && lane < S::__N; ++i) r[i] = s[lane];                                   \
    if constexpr (count == 1) return r[0];                                                             \
    else return r;                                                                                     \
  }                                                                                                    \
  template <class S> __ASSAY_CONSTEXPR __half_of<S> __set_##name(this S &s, __half_of<S> value) {      \
    constexpr int count = __width<__half_of<S>>;                                                       \
    vec<typename S::__T, count> v = value;                                                             \
    for (int i = 0; i < count && lane < S::__N; ++i) s[lane] = v[i];                                   \
    return value;                                                                                      \
  }
template <class S>
using __half_of = conditional_t<(S::__N > 2), vec<typename S::__T, (S::__N + 1) / 2>, typename S::__T>;
struct __halves {
  __ASSAY_HALF(lo, i)
  __ASSAY_HALF(hi, count + i)
  __ASSAY_HALF(even, 2 * i)
  __ASSAY_HALF(odd, 2 * i + 1)
};
#undef __ASSAY_HALF

// Generated: `struct __swizzles`, which adds a property for each swizzle to that empty base.
#include "swizzles.inc"

template <class T, int N> struct __components : __halves { T __e[N]; };
template <class T> struct __components<T, 2> : __swizzles { T x, y; };
template <class T> struct __components<T, 3> : __swizzles { T x, y, z; };
template <class T> struct __components<T, 4> : __swizzles { T x, y, z, w; };

#define __ASSAY_UNARY(k, op) r.k = op a.k;
#define __ASSAY_BINARY(k, op) r.k = a.k op b.k;
// C++ would multiply two ushorts as ints, which can overflow.
#define __ASSAY_PRODUCT(k, op) r.k = conditional_t<__is_same(T, ushort), uint, T>(a.k) op b.k;
// A component is not promoted to int, so the count wraps at the component's own width.
#define __ASSAY_SHIFT(k, op) r.k = a.k op (b.k & (sizeof(T) * 8 - 1));
#define __ASSAY_SPLAT(k, value) this->k = value;
#define __ASSAY_COPY(k, to, from) to.k = from.k;
#define __ASSAY_CONVERT(k, from) this->k = T(__via<T, U>(from.k));

// What vec and packed_vec share. Operators are friends and not templates, so either operand may be
// a scalar or a packed vector. `this Self &` keeps the object's address space.
template <class T, int N> struct __vector_base : __components<T, N> {
  typedef T __T;
  static constexpr int __N = N;
  typedef vec<T, N> __Value;

  template <class Self> __ASSAY_CONSTEXPR auto &operator[](this Self &&self, int i) {
    if !consteval { __assay_subscript(__assay_vector, N, sizeof(T)); }
    if constexpr (N < 2 || N > 4) {
      return self.__e[i];
    } else {
      if consteval {
        if constexpr (N > 3) if (i == 3) return self.w;
        if constexpr (N > 2) if (i == 2) return self.z;
        if (i == 1) return self.y;
      }
      return (&self.x)[i];
    }
  }

#define __ASSAY_OPERATOR(Result, op, STEP)                            \
  friend __ASSAY_CONSTEXPR Result operator op(__Value a, __Value b) { \
    Result r;                                                         \
    __ASSAY_EACH(N, STEP, op)                                         \
    return r;                                                         \
  }
#define __ASSAY_ASSIGNING(op, STEP)                                                       \
  __ASSAY_OPERATOR(__Value, op, STEP)                                                     \
  template <class Self> __ASSAY_CONSTEXPR Self &operator op##=(this Self &a, __Value b) { \
    Self &r = a;                                                                          \
    __ASSAY_EACH(N, STEP, op)                                                             \
    return a;                                                                             \
  }
// The count may have another component type.
#define __ASSAY_SHIFTING(op)                                                                       \
  __ASSAY_ASSIGNING(op, __ASSAY_SHIFT)                                                             \
  template <class U> requires(!__is_same(U, T))                                                    \
  friend __ASSAY_CONSTEXPR __Value operator op(__Value a, vec<U, N> b) { return a op __Value(b); } \
  template <class U> requires(__is_integral(U))                                                    \
  friend __ASSAY_CONSTEXPR __Value operator op(U a, __Value b)                                     \
  __ASSAY_FORBID(true, "does not shift a scalar by a vector: make a vector of it first") {         \
    return __Value(a) op b;                                                                        \
  }                                                                                                \
  template <class Self, class U> requires(!__is_same(U, T))                                        \
  __ASSAY_CONSTEXPR Self &operator op##=(this Self &a, vec<U, N> b) { return a op##= __Value(b); }
#define __ASSAY_PREFIX(Result, op)                         \
  friend __ASSAY_CONSTEXPR Result operator op(__Value a) { \
    Result r;                                              \
    __ASSAY_EACH(N, __ASSAY_UNARY, op)                     \
    return r;                                              \
  }
  typedef vec<bool, N> __Mask;
  __ASSAY_ASSIGNING(+, __ASSAY_BINARY)
  __ASSAY_ASSIGNING(-, __ASSAY_BINARY)
  __ASSAY_ASSIGNING(*, __ASSAY_PRODUCT)
  __ASSAY_ASSIGNING(/, __ASSAY_BINARY)
  __ASSAY_ASSIGNING(%, __ASSAY_BINARY)
  __ASSAY_ASSIGNING(&, __ASSAY_BINARY)
  __ASSAY_ASSIGNING(|, __ASSAY_BINARY)
  __ASSAY_ASSIGNING(^, __ASSAY_BINARY)
  __ASSAY_SHIFTING(<<)
  __ASSAY_SHIFTING(>>)
  __ASSAY_OPERATOR(__Mask, ==, __ASSAY_BINARY)
  __ASSAY_OPERATOR(__Mask, !=, __ASSAY_BINARY)
  __ASSAY_OPERATOR(__Mask, <, __ASSAY_BINARY)
  __ASSAY_OPERATOR(__Mask, >, __ASSAY_BINARY)
  __ASSAY_OPERATOR(__Mask, <=, __ASSAY_BINARY)
  __ASSAY_OPERATOR(__Mask, >=, __ASSAY_BINARY)
  __ASSAY_PREFIX(__Value, +)
  __ASSAY_PREFIX(__Value, -)
  __ASSAY_PREFIX(__Value, ~)
  __ASSAY_PREFIX(__Mask, !)
#undef __ASSAY_OPERATOR
#undef __ASSAY_ASSIGNING
#undef __ASSAY_SHIFTING
#undef __ASSAY_PREFIX

  friend __ASSAY_CONSTEXPR __Mask operator&&(__Value a, __Value b) { return __Mask(a) & __Mask(b); }
  friend __ASSAY_CONSTEXPR __Mask operator||(__Value a, __Value b) { return __Mask(a) | __Mask(b); }

  template <class Self> __ASSAY_CONSTEXPR Self &operator++(this Self &self) { return self += 1; }
  template <class Self> __ASSAY_CONSTEXPR Self &operator--(this Self &self) { return self -= 1; }
  template <class Self> __ASSAY_CONSTEXPR __Value operator++(this Self &self, int) {
    __Value before = self;
    self += 1;
    return before;
  }
  template <class Self> __ASSAY_CONSTEXPR __Value operator--(this Self &self, int) {
    __Value before = self;
    self -= 1;
    return before;
  }

  template <int I> __ASSAY_CONSTEXPR void __set(T value) {
    if constexpr (N < 2 || N > 4) this->__e[I] = value;
    else if constexpr (I == 0) this->x = value;
    else if constexpr (I == 1) this->y = value;
    else if constexpr (I == 2) this->z = value;
    else this->w = value;
  }

  // Sets the components from I on to those of the arguments, which are scalars and vectors.
  template <int I, class Part, class... Rest> __ASSAY_CONSTEXPR void __concatenate(Part part, Rest... rest) {
    typedef __via<T, make_scalar_t<Part>> Via;
    constexpr int width = __width<Part>;
    if constexpr (!__vector<Part>) {
      __set<I>(T(Via(part)));
    } else if constexpr (width < 2 || width > 4) {
      for (int i = 0; i < width; ++i) (*this)[I + i] = T(Via(part[i]));
    } else {
      __set<I>(T(Via(part.x)));
      __set<I + 1>(T(Via(part.y)));
      if constexpr (width > 2) __set<I + 2>(T(Via(part.z)));
      if constexpr (width > 3) __set<I + 3>(T(Via(part.w)));
    }
    if constexpr (sizeof...(Rest) > 0) __concatenate<I + width>(rest...);
  }
};

// The constructors of both classes. Inheriting them would add a call to each use. Copies are the
// implicit, trivial ones, so that a whole vector moves as one access.
#define __ASSAY_CONSTRUCTORS(Vector, Other)                                                              \
  __attribute__((nodebug)) Vector() = default;                                                           \
  template <class U> requires(__is_arithmetic(U) || __is_enum(U))                                        \
  __ASSAY_CONSTEXPR Vector(U scalar) {                                                                   \
    T value = T(__via<T, U>(scalar));                                                                    \
    __ASSAY_EACH(N, __ASSAY_SPLAT, value)                                                                \
  }                                                                                                      \
  template <class U> requires(__is_class(U) && __is_convertible(U, T) && !__is_convertible(U, Vector))   \
  __ASSAY_CONSTEXPR explicit Vector(U scalar) : Vector(T(scalar)) {}                                     \
  template <class U> __ASSAY_CONSTEXPR Vector(__msl_scalar<U> scalar) : Vector(T(scalar.__object)) {}    \
  template <class... U> requires(sizeof...(U) == N && N >= 2 && N <= 4 && !(__vector<U> || ...))         \
  __ASSAY_CONSTEXPR Vector(U... scalars) : __vector_base<T, N>{{{}, T(__via<T, U>(scalars))...}} {}      \
  template <class... U>                                                                                  \
    requires(sizeof...(U) > 1 && (__width<U> + ... + 0) == N && (N > 4 || (__vector<U> || ...)))         \
  __ASSAY_CONSTEXPR Vector(U... parts) { this->template __concatenate<0>(parts...); }                    \
  /* A scalar converts to the second pair, as in float4(v.xy, 0). */                               \
  template <class A, class B> requires(N == 4 && __width<A> + __width<B> == 3)                     \
  __ASSAY_CONSTEXPR Vector(A a, B b) : Vector(vec<T, 2>(a), vec<T, 2>(b)) {}                       \
  /* A braced list may be short, and the rest is zero. */                                                \
  __ASSAY_CONSTEXPR Vector(initializer_list<T> list) {                                                   \
    const T *p = list.__first;                                                                           \
    size_t size = list.__size;                                                                           \
    if constexpr (N < 2 || N > 4) {                                                                      \
      for (int i = 0; i < N; ++i) this->__e[i] = i < size ? p[i] : T(0);                                 \
    } else {                                                                                             \
      this->x = size > 0 ? p[0] : T(0);                                                                  \
      this->y = size > 1 ? p[1] : T(0);                                                                  \
      if constexpr (N > 2) this->z = size > 2 ? p[2] : T(0);                                             \
      if constexpr (N > 3) this->w = size > 3 ? p[3] : T(0);                                             \
    }                                                                                                    \
  }                                                                                                      \
  __ASSAY_CONSTEXPR Vector(Other<T, N> other) { __ASSAY_EACH(N, __ASSAY_COPY, (*this), other) }          \
  template <class U> requires(!__is_same(U, T))                                                          \
  __ASSAY_CONSTEXPR explicit(!__both_char<T, U>) Vector(vec<U, N> other) {                               \
    __ASSAY_EACH(N, __ASSAY_CONVERT, other)                                                              \
  }                                                                                                      \
  template <class U> requires(!__is_same(U, T))                                                          \
  __ASSAY_CONSTEXPR explicit Vector(packed_vec<U, N> other) { __ASSAY_EACH(N, __ASSAY_CONVERT, other) }  \
  /* The implicit copies do not take volatile objects. As templates, these leave them trivial. */        \
  template <class = void>                                                                                \
  __ASSAY_INLINE Vector(const volatile Vector &other) { __ASSAY_EACH(N, __ASSAY_COPY, (*this), other) }  \
  template <class Self, class U> requires(__is_volatile(Self) || __is_volatile(__remove_reference_t(U))) \
  __ASSAY_INLINE void operator=(this Self &self, U &&other) {                                            \
    Vector value = other;                                                                                \
    __ASSAY_EACH(N, __ASSAY_COPY, self, value)                                                           \
  }

// A vector takes the room of the next power of two of components, and is aligned to its size.
// `packed` changes nothing here, but without it clang would not pack a vector in a packed struct.
template <class T, int N>
struct [[gnu::packed]] alignas(sizeof(T) << (31 - __builtin_clz(2 * N - 1))) __vec<T[N]> : __vector_base<T, N> {
  __ASSAY_CONSTRUCTORS(__vec, packed_vec)
  // Three components take the room of four, and Apple's compiler allows the cast that drops the last.
  template <int M> requires(N == 3 && M == 4)
  __ASSAY_CONSTEXPR explicit __vec(__vec<T[M]> wider) : __vec(wider.x, wider.y, wider.z) {}
};
template <class T, int N> struct [[gnu::packed]] __packed_vec<T[N]> : __vector_base<T, N> {
  __ASSAY_CONSTRUCTORS(__packed_vec, vec)
};

#undef __ASSAY_UNARY
#undef __ASSAY_BINARY
#undef __ASSAY_PRODUCT
#undef __ASSAY_SHIFT
#undef __ASSAY_SPLAT
#undef __ASSAY_COPY
#undef __ASSAY_CONVERT
#undef __ASSAY_CONSTRUCTORS
}
}

// The assertions also instantiate each class, so that the precompiled header holds it.
#define __ASSAY_NAME(N, T)                                     \
  typedef metal::vec<T, N> T##N;                               \
  typedef metal::packed_vec<T, N> packed_##T##N;               \
  static_assert(sizeof(T##N) == sizeof(T) * (N == 3 ? 4 : N)); \
  static_assert(sizeof(packed_##T##N) == sizeof(T) * N);       \
  namespace metal { using ::T##N, ::packed_##T##N; }
#define __ASSAY_NAMES(T) __ASSAY_WIDTHS(__ASSAY_NAME, T)
__ASSAY_NAMES(bool)
__ASSAY_INTEGER_TYPES(__ASSAY_NAMES)
__ASSAY_NAMES(half)
__ASSAY_NAMES(bfloat)
__ASSAY_NAMES(float)
#undef __ASSAY_NAME
#undef __ASSAY_NAMES
