// Macros that the other headers share. macros_end.h removes them.

// With no debug location of its own, an access in the library is reported at the user's call.
#define __ASSAY_INLINE __attribute__((always_inline, nodebug)) inline
#define __ASSAY_LAMBDA __attribute__((always_inline, nodebug))
#define __ASSAY_CONSTEXPR __ASSAY_INLINE constexpr

// A warning at each call for which the condition is known to hold.
#define __ASSAY_FORBID(condition, rule) __attribute__((diagnose_if(condition, "Metal's specification " rule, "warning")))

#define __ASSAY_BITS(Type, value) __builtin_bit_cast(Type, value)

#define __ASSAY_INTEGER_TYPES(F) F(char) F(uchar) F(short) F(ushort) F(int) F(uint) F(long) F(ulong)
#define __ASSAY_WIDTHS(F, ...) F(2, __VA_ARGS__) F(3, __VA_ARGS__) F(4, __VA_ARGS__)

// STEP(component, ...) for each component of a vector whose width is written out.
#define __ASSAY_EACH2(STEP, ...) STEP(x, __VA_ARGS__) STEP(y, __VA_ARGS__)
#define __ASSAY_EACH3(STEP, ...) __ASSAY_EACH2(STEP, __VA_ARGS__) STEP(z, __VA_ARGS__)
#define __ASSAY_EACH4(STEP, ...) __ASSAY_EACH3(STEP, __VA_ARGS__) STEP(w, __VA_ARGS__)

// STEP(component, ...) for each component in a template, where the width N may be anything.
#define __ASSAY_EACH(N, STEP, ...)                            \
  if constexpr (N < 2 || N > 4) {                             \
    for (int i = 0; i < N; ++i) { STEP(__e[i], __VA_ARGS__) } \
  } else {                                                    \
    __ASSAY_EACH2(STEP, __VA_ARGS__)                          \
    if constexpr (N > 2) { STEP(z, __VA_ARGS__) }             \
    if constexpr (N > 3) { STEP(w, __VA_ARGS__) }             \
  }

// Vector overloads of a scalar function, by its number of arguments. They are not templates, so
// that a call such as clamp(v, 0, 1) converts its arguments.
#define __ASSAY_VECTORS1(R, f, A) \
  __ASSAY_WIDTHS(__ASSAY_VECTOR1, R, f, A) __ASSAY_WIDE(R, f, __ASSAY_CALL1, vec<A, N> a)
#define __ASSAY_VECTORS2(R, f, A, B) \
  __ASSAY_WIDTHS(__ASSAY_VECTOR2, R, f, A, B) __ASSAY_WIDE(R, f, __ASSAY_CALL2, vec<A, N> a, __like<B, N> b)
#define __ASSAY_VECTORS3(R, f, A, B, C)          \
  __ASSAY_WIDTHS(__ASSAY_VECTOR3, R, f, A, B, C) \
  __ASSAY_WIDE(R, f, __ASSAY_CALL3, vec<A, N> a, __like<B, N> b, __like<C, N> c)

// The vector overloads of rare functions take a third of the time to compile the library, which goes
// without them until a source names one. src/prelude.rs has the names.
#ifdef __ASSAY_ABRIDGED__
#define __ASSAY_UNABRIDGED(...)
#else
#define __ASSAY_UNABRIDGED(...) __VA_ARGS__
#endif

// Past four components, the first argument gives the width.
#define __ASSAY_WIDE(R, f, STEP, ...)                                        \
  template <int N> requires(N > 4) __ASSAY_INLINE vec<R, N> f(__VA_ARGS__) { \
    vec<R, N> r;                                                             \
    for (int i = 0; i < N; ++i) { STEP(__e[i], f) }                          \
    return r;                                                                \
  }

// What those call. Choosing among many vector overloads is most of what it takes to compile the
// library, so a header with many names a namespace that has taken only the scalar ones.
#define __ASSAY_SCALAR(f) f

#define __ASSAY_VECTOR1(N, R, f, A) \
  __ASSAY_INLINE R##N f(A##N a) { R##N r; __ASSAY_EACH##N(__ASSAY_CALL1, __ASSAY_SCALAR(f)) return r; }
#define __ASSAY_VECTOR2(N, R, f, A, B) \
  __ASSAY_INLINE R##N f(A##N a, B##N b) { R##N r; __ASSAY_EACH##N(__ASSAY_CALL2, __ASSAY_SCALAR(f)) return r; }
#define __ASSAY_VECTOR3(N, R, f, A, B, C) \
  __ASSAY_INLINE R##N f(A##N a, B##N b, C##N c) { R##N r; __ASSAY_EACH##N(__ASSAY_CALL3, __ASSAY_SCALAR(f)) return r; }

// Steps that set r from a, b and c. Further arguments are the same for every component.
#define __ASSAY_CALL1(k, f, ...) r.k = f(a.k __VA_OPT__(,) __VA_ARGS__);
#define __ASSAY_CALL2(k, f, ...) r.k = f(a.k, b.k __VA_OPT__(,) __VA_ARGS__);
#define __ASSAY_CALL3(k, f) r.k = f(a.k, b.k, c.k);
