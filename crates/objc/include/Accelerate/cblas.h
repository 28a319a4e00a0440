#pragma once
#ifdef __cplusplus
extern "C" {
#endif

typedef enum CBLAS_ORDER { CblasRowMajor = 101, CblasColMajor } CBLAS_ORDER;
typedef enum CBLAS_TRANSPOSE { CblasNoTrans = 111, CblasTrans, CblasConjTrans } CBLAS_TRANSPOSE;
typedef enum CBLAS_UPLO { CblasUpper = 121, CblasLower } CBLAS_UPLO;
typedef enum CBLAS_DIAG { CblasNonUnit = 131, CblasUnit } CBLAS_DIAG;
typedef enum CBLAS_SIDE { CblasLeft = 141, CblasRight } CBLAS_SIDE;

// Each array is followed by its step. F is the type of a factor, which for complex numbers is a pointer.
#define _CBLAS_COMMON(p, T, F)                                                                                         \
    void cblas_##p##copy(int, const T *, int, T *, int);                                                               \
    void cblas_##p##swap(int, T *, int, T *, int);                                                                     \
    void cblas_##p##scal(int, F, T *, int);                                                                            \
    void cblas_##p##axpy(int, F, const T *, int, T *, int);                                                            \
    int cblas_i##p##amax(int, const T *, int);                                                                         \
    void cblas_##p##gemv(CBLAS_ORDER, CBLAS_TRANSPOSE, int, int, F, const T *, int, const T *, int, F, T *, int);      \
    void cblas_##p##trmv(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int, const T *, int, T *, int);         \
    void cblas_##p##trsv(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int, const T *, int, T *, int);         \
    void cblas_##p##gemm(CBLAS_ORDER, CBLAS_TRANSPOSE, CBLAS_TRANSPOSE, int, int, int, F, const T *, int, const T *,   \
                         int, F, T *, int);                                                                            \
    void cblas_##p##symm(CBLAS_ORDER, CBLAS_SIDE, CBLAS_UPLO, int, int, F, const T *, int, const T *, int, F, T *, int); \
    void cblas_##p##syrk(CBLAS_ORDER, CBLAS_UPLO, CBLAS_TRANSPOSE, int, int, F, const T *, int, F, T *, int);          \
    void cblas_##p##trmm(CBLAS_ORDER, CBLAS_SIDE, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int, int, F, const T *, int, \
                         T *, int);                                                                                    \
    void cblas_##p##trsm(CBLAS_ORDER, CBLAS_SIDE, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, int, int, F, const T *, int, \
                         T *, int);

#define _CBLAS_REAL(p, T)                                                                               \
    _CBLAS_COMMON(p, T, T)                                                                              \
    T cblas_##p##dot(int, const T *, int, const T *, int);                                              \
    T cblas_##p##nrm2(int, const T *, int);                                                             \
    T cblas_##p##asum(int, const T *, int);                                                             \
    void cblas_##p##rot(int, T *, int, T *, int, T, T);                                                 \
    void cblas_##p##ger(CBLAS_ORDER, int, int, T, const T *, int, const T *, int, T *, int);            \
    void cblas_##p##symv(CBLAS_ORDER, CBLAS_UPLO, int, T, const T *, int, const T *, int, T, T *, int); \
    void cblas_##p##axpby(int, T, const T *, int, T, T *, int);                                         \
    static inline void catlas_##p##axpby(int n, T a, const T *x, int x_step, T b, T *y, int y_step) {   \
        cblas_##p##axpby(n, a, x, x_step, b, y, y_step);                                                \
    }

_CBLAS_REAL(s, float)
_CBLAS_REAL(d, double)
_CBLAS_COMMON(c, void, const void *)
_CBLAS_COMMON(z, void, const void *)

#ifdef __cplusplus
}
#endif
