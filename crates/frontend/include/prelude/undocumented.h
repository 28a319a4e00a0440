// Names that are not in the specification, but that programs use because Apple's headers have them.

namespace metal {
template <class... B> using _disjunction = disjunction<B...>;
template <class T, class = void> struct __is_valid_simdgroup_type : bool_constant<__lane_data<T>> {};
}

// The compiler's built-in functions. `mode` is one of the __METAL_*_MATH__ macros, of which 3 is precise.
#define __ASSAY_BY_MODE(f, ...)                                                           \
  if constexpr (!__is_same(metal::make_scalar_t<T>, float)) return metal::f(__VA_ARGS__); \
  else if (mode != 3) return metal::fast::f(__VA_ARGS__);                                 \
  else return metal::precise::f(__VA_ARGS__);
#define __ASSAY_MODAL(f) \
  template <class T> __ASSAY_INLINE T __metal_##f(T x, int mode = __ASSAY_FAST_MATH__ ? 0 : 3) { __ASSAY_BY_MODE(f, x) }
#define __ASSAY_MODAL2(f)      \
  template <class T, class U> \
  __ASSAY_INLINE T __metal_##f(T x, U y, int mode = __ASSAY_FAST_MATH__ ? 0 : 3) { __ASSAY_BY_MODE(f, x, y) }
#define __ASSAY_MATH1(f) \
  template <class T> __ASSAY_INLINE T __metal_##f(T x, int = 0) { return metal::f(x); }
#define __ASSAY_MATH2(f) \
  template <class T, class U> __ASSAY_INLINE T __metal_##f(T x, U y, int = 0) { return metal::f(x, y); }
#define __ASSAY_MATH3(f) \
  template <class T> __ASSAY_INLINE T __metal_##f(T x, T y, T z, int = 0) { return metal::f(x, y, z); }
#define __ASSAY_SIMD(f)          \
  template <class T, class... A> \
  __ASSAY_INLINE T __metal_simd_##f(T data, A... rest) { return metal::simd_##f(data, rest...); }

__ASSAY_MODAL(exp) __ASSAY_MODAL(exp2) __ASSAY_MODAL(rsqrt) __ASSAY_MODAL(sin) __ASSAY_MODAL(cos) __ASSAY_MODAL(tan)
__ASSAY_MODAL(sinh) __ASSAY_MODAL(cosh) __ASSAY_MODAL(tanh) __ASSAY_MODAL(asinh) __ASSAY_MODAL(acosh)
__ASSAY_MATH1(acos) __ASSAY_MATH1(asin) __ASSAY_MATH1(atan) __ASSAY_MATH1(atanh) __ASSAY_MATH1(ceil)
__ASSAY_MATH1(cospi) __ASSAY_MATH1(exp10) __ASSAY_MATH1(fabs) __ASSAY_MATH1(floor) __ASSAY_MATH1(fract)
__ASSAY_MATH1(log) __ASSAY_MATH1(log10) __ASSAY_MATH1(log2) __ASSAY_MATH1(rint) __ASSAY_MATH1(round)
__ASSAY_MATH1(sinpi) __ASSAY_MATH1(sqrt) __ASSAY_MATH1(tanpi) __ASSAY_MATH1(trunc)
__ASSAY_MODAL2(atan2) __ASSAY_MATH2(copysign) __ASSAY_MATH2(divide) __ASSAY_MATH2(fmax) __ASSAY_MATH2(fmin)
__ASSAY_MATH2(fmod) __ASSAY_MATH2(ldexp) __ASSAY_MATH2(nextafter) __ASSAY_MODAL2(pow) __ASSAY_MATH2(powr)
__ASSAY_MATH3(fma) __ASSAY_MATH3(fmax3) __ASSAY_MATH3(fmedian3) __ASSAY_MATH3(fmin3)
template <class T, class E> __ASSAY_INLINE T __metal_frexp(T x, E *exponent) { return metal::frexp(x, *exponent); }

__ASSAY_SIMD(sum) __ASSAY_SIMD(product) __ASSAY_SIMD(min) __ASSAY_SIMD(max) __ASSAY_SIMD(and) __ASSAY_SIMD(or)
__ASSAY_SIMD(prefix_inclusive_sum) __ASSAY_SIMD(prefix_inclusive_product)
__ASSAY_SIMD(prefix_exclusive_sum) __ASSAY_SIMD(prefix_exclusive_product)
__ASSAY_SIMD(broadcast) __ASSAY_SIMD(broadcast_first) __ASSAY_SIMD(shuffle) __ASSAY_SIMD(shuffle_xor)
__ASSAY_SIMD(shuffle_up) __ASSAY_SIMD(shuffle_rotate_up) __ASSAY_SIMD(shuffle_and_fill_up)
__ASSAY_SIMD(shuffle_down) __ASSAY_SIMD(shuffle_rotate_down) __ASSAY_SIMD(shuffle_and_fill_down)
// Unlike simd_xor, this one is called with floats, and works on their bits.
template <class T> __ASSAY_INLINE T __metal_simd_xor(T data) {
  if constexpr (__is_same(T, float)) return as_type<float>(metal::simd_xor(as_type<uint>(data)));
  else return metal::simd_xor(data);
}
__ASSAY_INLINE ushort __metal_get_simdgroup_size(ushort) { return 32; }
__ASSAY_INLINE ushort __metal_get_thread_index_in_simdgroup(ushort) { return __assay_lane(); }

#undef __ASSAY_BY_MODE
#undef __ASSAY_MODAL
#undef __ASSAY_MODAL2
#undef __ASSAY_MATH1
#undef __ASSAY_MATH2
#undef __ASSAY_MATH3
#undef __ASSAY_SIMD
