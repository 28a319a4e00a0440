// The names by which a header shared with the host spells vectors and matrices. Programs use them
// without including <simd/simd.h>.

#define __ASSAY_VECTOR(T, N)                                  \
  typedef T##N vector_##T##N, simd_##T##N;                    \
  typedef packed_##T##N simd_packed_##T##N;                   \
  namespace simd { using ::T##N; }
#define __ASSAY_VECTORS(T) __ASSAY_VECTOR(T, 2) __ASSAY_VECTOR(T, 3) __ASSAY_VECTOR(T, 4)
__ASSAY_VECTORS(bool) __ASSAY_VECTORS(half) __ASSAY_VECTORS(float)
__ASSAY_VECTORS(char) __ASSAY_VECTORS(short) __ASSAY_VECTORS(int) __ASSAY_VECTORS(long)
__ASSAY_VECTORS(uchar) __ASSAY_VECTORS(ushort) __ASSAY_VECTORS(uint) __ASSAY_VECTORS(ulong)
#undef __ASSAY_VECTOR
#undef __ASSAY_VECTORS

#define __ASSAY_MATRIX(T, C, R) typedef metal::matrix<T, C, R> matrix_##T##C##x##R, simd_##T##C##x##R;
#define __ASSAY_MATRICES(T, C) __ASSAY_MATRIX(T, C, 2) __ASSAY_MATRIX(T, C, 3) __ASSAY_MATRIX(T, C, 4)
__ASSAY_MATRICES(half, 2) __ASSAY_MATRICES(half, 3) __ASSAY_MATRICES(half, 4)
__ASSAY_MATRICES(float, 2) __ASSAY_MATRICES(float, 3) __ASSAY_MATRICES(float, 4)
#undef __ASSAY_MATRIX
#undef __ASSAY_MATRICES

namespace simd { using namespace metal; }
