// <metal_simdgroup_matrix>. An 8x8 matrix is spread over a SIMD-group, two neighbours in a row to
// each lane. The specification leaves the layout open, but programs that use thread_elements()
// depend on that of Apple's GPUs.

namespace metal {
__ASSAY_INLINE uint __matrix_row() {
  uint lane = __assay_lane();
  return (lane >> 2 & 4) + (lane >> 1 & 3);
}
__ASSAY_INLINE uint __matrix_column() {
  uint lane = __assay_lane();
  return (lane >> 1 & 4) + (lane & 1) * 2;
}

template <class T, int C, int R = C> struct simdgroup_matrix {
  static_assert(C == 8 && R == 8, "a simdgroup_matrix has 8 columns and 8 rows");
  static_assert(__is_floating_point(T), "a simdgroup_matrix holds 'float', 'half' or 'bfloat': convert the integers");
  typedef vec<T, 2> storage_type;

  storage_type __elements;

  __attribute__((nodebug)) simdgroup_matrix() = default;
  template <class U> requires(__is_arithmetic(U))
  __ASSAY_INLINE explicit simdgroup_matrix(U diagonal) {
    T value = T(__via<T, U>(diagonal));
    uint distance = __matrix_row() - __matrix_column();
    __elements.x = distance == 0 ? value : T(0);
    __elements.y = distance == 1 ? value : T(0);
  }
  __ASSAY_INLINE storage_type &thread_elements() { return __elements; }
  __ASSAY_INLINE const storage_type &thread_elements() const { return __elements; }
};
typedef simdgroup_matrix<float, 8> simdgroup_float8x8;
typedef simdgroup_matrix<half, 8> simdgroup_half8x8;
typedef simdgroup_matrix<bfloat, 8> simdgroup_bfloat8x8;

template <class T, int C, int R = C, class U>
__ASSAY_INLINE simdgroup_matrix<T, C, R> make_filled_simdgroup_matrix(U value) {
  simdgroup_matrix<T, C, R> m;
  m.__elements.x = m.__elements.y = T(__via<T, U>(value));
  return m;
}

// Where this lane's first element lies in memory, and how far from that its second, counted in elements.
__ASSAY_INLINE ulong2 __matrix_offsets(ulong elements_per_row, ulong2 origin, bool transpose) {
  ulong row_step = transpose ? 1 : elements_per_row, column_step = transpose ? elements_per_row : 1;
  ulong2 offsets;
  offsets.x = origin.y * elements_per_row + origin.x + (__matrix_row() * row_step + __matrix_column() * column_step);
  offsets.y = column_step;
  return offsets;
}

#define __ASSAY_LOAD(space)                                                                                     \
  template <class T, int C, int R>                                                                              \
  __ASSAY_INLINE void simdgroup_load(simdgroup_matrix<T, C, R> &m, space T *source, ulong elements_per_row = C, \
                                     ulong2 origin = 0, bool transpose = false) {                               \
    __assay_all_lanes();                                                                                        \
    ulong2 offsets = __matrix_offsets(elements_per_row, origin, transpose);                                     \
    m.__elements.x = source[offsets.x];                                                                         \
    m.__elements.y = (source + offsets.x)[offsets.y];                                                           \
  }
#define __ASSAY_STORE(space)                                                                                    \
  template <class T, int C, int R>                                                                              \
  __ASSAY_INLINE void simdgroup_store(simdgroup_matrix<T, C, R> m, space T *target, ulong elements_per_row = C, \
                                      ulong2 origin = 0, bool transpose = false) {                              \
    __assay_all_lanes();                                                                                        \
    ulong2 offsets = __matrix_offsets(elements_per_row, origin, transpose);                                     \
    target[offsets.x] = m.__elements.x;                                                                         \
    (target + offsets.x)[offsets.y] = m.__elements.y;                                                           \
  }
__ASSAY_LOAD(const device)
__ASSAY_LOAD(const threadgroup)
__ASSAY_STORE(device)
__ASSAY_STORE(threadgroup)
#undef __ASSAY_LOAD
#undef __ASSAY_STORE

// Sums are kept in float and rounded to the result's type once.
template <class D, class A, class B, class E, int C, int R, int K>
__ASSAY_INLINE void simdgroup_multiply_accumulate(simdgroup_matrix<D, C, R> &d, simdgroup_matrix<A, K, R> a,
                                                  simdgroup_matrix<B, C, K> b, simdgroup_matrix<E, C, R> c) {
  __assay_all_lanes();
  float a0 = a.__elements.x, a1 = a.__elements.y, b0 = b.__elements.x, b1 = b.__elements.y;
  d.__elements.x = D(__assay_matrix_multiply(a0, a1, b0, b1, c.__elements.x, 0));
  d.__elements.y = D(__assay_matrix_multiply(a0, a1, b0, b1, c.__elements.y, 1));
}

template <class D, class A, class B, int C, int R, int K>
__ASSAY_INLINE void simdgroup_multiply(simdgroup_matrix<D, C, R> &d, simdgroup_matrix<A, K, R> a,
                                       simdgroup_matrix<B, C, K> b) {
  simdgroup_multiply_accumulate(d, a, b, make_filled_simdgroup_matrix<float, C, R>(0.0f));
}

template <class T, int C, int R, int K>
__ASSAY_INLINE simdgroup_matrix<T, C, R> operator*(simdgroup_matrix<T, K, R> a, simdgroup_matrix<T, C, K> b) {
  simdgroup_matrix<T, C, R> d;
  simdgroup_multiply(d, a, b);
  return d;
}
}

// For sources that keep a matrix in Apple's own form, of which a lane holds the first two elements.
template <class A, class B, class C, class D>
__ASSAY_INLINE D __metal_simdgroup_matrix_8x8_multiply_accumulate(const A &a, const B &b, const C &c, const D &) {
  __assay_all_lanes();
  float a0 = a[0], a1 = a[1], b0 = b[0], b1 = b[1];
  D d;
  d[0] = metal::make_scalar_t<D>(__assay_matrix_multiply(a0, a1, b0, b1, c[0], 0));
  d[1] = metal::make_scalar_t<D>(__assay_matrix_multiply(a0, a1, b0, b1, c[1], 1));
  return d;
}
