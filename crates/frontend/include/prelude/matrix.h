// <metal_matrix>. A matrix is an array of columns.

namespace metal {
// STEP(column, ...) for each of the C columns.
#define __ASSAY_COLUMNS(STEP, ...)              \
  STEP(0, __VA_ARGS__) STEP(1, __VA_ARGS__)     \
  if constexpr (C > 2) { STEP(2, __VA_ARGS__) } \
  if constexpr (C > 3) { STEP(3, __VA_ARGS__) }
#define __ASSAY_CONVERT(i, from) columns[i] = __Column(from.columns[i]);
#define __ASSAY_BY_COLUMN(i, op) r.columns[i] = a.columns[i] op b.columns[i];
#define __ASSAY_BY_SCALAR(i, op) r.columns[i] = a.columns[i] op b;
#define __ASSAY_PRODUCT(i, left) r.columns[i] = left * b.columns[i];
#define __ASSAY_DOT(i, row) r.template __set<i>(__dot(row, b.columns[i]));

template <class T, int N> __ASSAY_CONSTEXPR T __dot(vec<T, N> a, vec<T, N> b) {
  if constexpr (N == 2) return a.x * b.x + a.y * b.y;
  else if constexpr (N == 3) return a.x * b.x + a.y * b.y + a.z * b.z;
  else return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

// `packed` is for packed structs that hold one, as with vectors.
template <class T, int C, int R = C> struct [[gnu::packed]] alignas(vec<T, R>) matrix {
  static_assert(C >= 2 && C <= 4 && R >= 2 && R <= 4, "a matrix has 2 to 4 columns and rows");
  static_assert(__is_floating_point(T), "a matrix holds 'float' or 'half': use an array of vectors");
  typedef vec<T, R> __Column;
  typedef vec<T, C> __Row;

  __Column columns[C];

  __attribute__((nodebug)) matrix() = default;
  template <class U> requires(__is_arithmetic(U))
  __ASSAY_CONSTEXPR explicit matrix(U diagonal) : columns{} {
    T value = T(__via<T, U>(diagonal));
    columns[0].x = value;
    columns[1].y = value;
    if constexpr (C > 2 && R > 2) columns[2].z = value;
    if constexpr (C > 3 && R > 3) columns[3].w = value;
  }
  __ASSAY_CONSTEXPR matrix(__Column a, __Column b) requires(C == 2) : columns{a, b} {}
  __ASSAY_CONSTEXPR matrix(__Column a, __Column b, __Column c) requires(C == 3) : columns{a, b, c} {}
  __ASSAY_CONSTEXPR matrix(__Column a, __Column b, __Column c, __Column d) requires(C == 4) : columns{a, b, c, d} {}
  template <class... U> requires(sizeof...(U) == C && ((__width<U> == R) && ...))
  __ASSAY_CONSTEXPR matrix(U... vectors) : columns{__Column(vectors)...} {}
  template <class... U> requires(sizeof...(U) == C * R)
  __ASSAY_CONSTEXPR matrix(U... scalars) {
    uint i = 0;
    ((columns[i / R][i % R] = T(__via<T, U>(scalars)), ++i), ...);
  }
  // A braced list may be short, and the rest is zero.
  __ASSAY_CONSTEXPR matrix(initializer_list<T> list) : columns{} {
    for (uint i = 0; i < C * R && i < list.__size; ++i) columns[i / R][i % R] = list.__first[i];
  }
  template <class U>
  __ASSAY_CONSTEXPR explicit matrix(matrix<U, C, R> other) { __ASSAY_COLUMNS(__ASSAY_CONVERT, other) }

  template <class Self> __ASSAY_CONSTEXPR auto &operator[](this Self &&self, int i)
  __ASSAY_FORBID(i < 0 || i >= C, "does not allow a constant index outside a matrix: columns count from 0") {
    if !consteval { __assay_subscript(__assay_matrix, C, sizeof(__Column)); }
    return self.columns[i];
  }

#define __ASSAY_OPERATOR(op, Operand, STEP)                                               \
  friend __ASSAY_CONSTEXPR matrix operator op(matrix a, Operand b) {                      \
    matrix r;                                                                             \
    __ASSAY_COLUMNS(STEP, op)                                                             \
    return r;                                                                             \
  }                                                                                       \
  template <class Self> __ASSAY_CONSTEXPR Self &operator op##=(this Self &a, Operand b) { \
    a = a op b;                                                                           \
    return a;                                                                             \
  }
  __ASSAY_OPERATOR(+, matrix, __ASSAY_BY_COLUMN)
  __ASSAY_OPERATOR(-, matrix, __ASSAY_BY_COLUMN)
  __ASSAY_OPERATOR(*, T, __ASSAY_BY_SCALAR)
  __ASSAY_OPERATOR(/, T, __ASSAY_BY_SCALAR)
#undef __ASSAY_OPERATOR

  friend __ASSAY_CONSTEXPR matrix operator*(T a, matrix b) { return b * a; }
  friend __ASSAY_CONSTEXPR matrix operator-(matrix a) { return a * T(-1); }
  friend __ASSAY_CONSTEXPR matrix operator+(matrix a) { return a; }

  friend __ASSAY_CONSTEXPR __Column operator*(matrix a, __Row b) {
    __Column r = a.columns[0] * b.x + a.columns[1] * b.y;
    if constexpr (C > 2) r += a.columns[2] * b.z;
    if constexpr (C > 3) r += a.columns[3] * b.w;
    return r;
  }
  friend __ASSAY_CONSTEXPR __Row operator*(__Column a, matrix b) {
    __Row r;
    __ASSAY_COLUMNS(__ASSAY_DOT, a)
    return r;
  }
  template <class Self> __ASSAY_CONSTEXPR Self &operator*=(this Self &a, matrix<T, C, C> b) {
    a = a * b;
    return a;
  }
};

template <class T, int C, int R, int K>
__ASSAY_CONSTEXPR matrix<T, C, R> operator*(matrix<T, K, R> a, matrix<T, C, K> b) {
  matrix<T, C, R> r;
  __ASSAY_COLUMNS(__ASSAY_PRODUCT, a)
  return r;
}

template <class Vector, class T, int N> requires(__is_same(typename Vector::__Value, vec<T, N>))
__ASSAY_CONSTEXPR Vector &operator*=(Vector &a, matrix<T, N, N> b) {
  a = a * b;
  return a;
}

#define __ASSAY_TRANSPOSE(i, from)                                        \
  r.columns[0].template __set<i>(from.columns[i].x);                      \
  r.columns[1].template __set<i>(from.columns[i].y);                      \
  if constexpr (R > 2) r.columns[2].template __set<i>(from.columns[i].z); \
  if constexpr (R > 3) r.columns[3].template __set<i>(from.columns[i].w);
template <class T, int C, int R> __ASSAY_CONSTEXPR matrix<T, R, C> transpose(matrix<T, C, R> m) {
  matrix<T, R, C> r;
  __ASSAY_COLUMNS(__ASSAY_TRANSPOSE, m)
  return r;
}

template <class T, int N> __ASSAY_CONSTEXPR T determinant(matrix<T, N, N> m) {
// The determinant of two columns' components i and j.
#define __ASSAY_MINOR(p, q, i, j) (m.columns[p].i * m.columns[q].j - m.columns[p].j * m.columns[q].i)
  if constexpr (N == 2) {
    return __ASSAY_MINOR(0, 1, x, y);
  } else if constexpr (N == 3) {
    return m.columns[0].x * __ASSAY_MINOR(1, 2, y, z) - m.columns[0].y * __ASSAY_MINOR(1, 2, x, z) +
           m.columns[0].z * __ASSAY_MINOR(1, 2, x, y);
  } else {
    return __ASSAY_MINOR(0, 1, x, y) * __ASSAY_MINOR(2, 3, z, w) -
           __ASSAY_MINOR(0, 1, x, z) * __ASSAY_MINOR(2, 3, y, w) +
           __ASSAY_MINOR(0, 1, x, w) * __ASSAY_MINOR(2, 3, y, z) +
           __ASSAY_MINOR(0, 1, y, z) * __ASSAY_MINOR(2, 3, x, w) -
           __ASSAY_MINOR(0, 1, y, w) * __ASSAY_MINOR(2, 3, x, z) +
           __ASSAY_MINOR(0, 1, z, w) * __ASSAY_MINOR(2, 3, x, y);
  }
#undef __ASSAY_MINOR
}

#define __ASSAY_NAMES(C, T)         \
  typedef matrix<T, C, 2> T##C##x2; \
  typedef matrix<T, C, 3> T##C##x3; \
  typedef matrix<T, C, 4> T##C##x4;
__ASSAY_WIDTHS(__ASSAY_NAMES, float)
__ASSAY_WIDTHS(__ASSAY_NAMES, half)

#undef __ASSAY_COLUMNS
#undef __ASSAY_CONVERT
#undef __ASSAY_BY_COLUMN
#undef __ASSAY_BY_SCALAR
#undef __ASSAY_PRODUCT
#undef __ASSAY_DOT
#undef __ASSAY_TRANSPOSE
#undef __ASSAY_NAMES
}
