// The common routines. A program may declare any other that LAPACK has.
#pragma once
#ifdef __cplusplus
extern "C" {
#endif

typedef int __CLPK_integer, __CLPK_logical, __LAPACK_int;
typedef float __CLPK_real;
typedef double __CLPK_doublereal;
typedef struct { float r, i; } __CLPK_complex;
typedef struct { double r, i; } __CLPK_doublecomplex;

// S is a letter that chooses a variant, N a size, and I an array of integers or the status.
#define _LAPACK(p, T, S, N, I)                                            \
    int p##gesv_(N, N, T *, N, I, T *, N, I);                             \
    int p##getrf_(N, N, T *, N, I, I);                                    \
    int p##getri_(N, T *, N, I, T *, N, I);                               \
    int p##getrs_(S, N, N, T *, N, I, T *, N, I);                         \
    int p##posv_(S, N, N, T *, N, T *, N, I);                             \
    int p##potrf_(S, N, T *, N, I);                                       \
    int p##potri_(S, N, T *, N, I);                                       \
    int p##potrs_(S, N, N, T *, N, T *, N, I);                            \
    int p##trtri_(S, S, N, T *, N, I);                                    \
    int p##trtrs_(S, S, S, N, N, T *, N, T *, N, I);                      \
    int p##gels_(S, N, N, N, T *, N, T *, N, T *, N, I);                  \
    int p##geqrf_(N, N, T *, N, T *, T *, N, I);                          \
    int p##orgqr_(N, N, N, T *, N, T *, T *, N, I);                       \
    int p##syev_(S, S, N, T *, N, T *, T *, N, I);                        \
    int p##syevd_(S, S, N, T *, N, T *, T *, N, I, N, I);                 \
    int p##geev_(S, S, N, T *, N, T *, T *, T *, N, T *, N, T *, N, I);   \
    int p##gesvd_(S, S, N, N, T *, N, T *, T *, N, T *, N, T *, N, I);    \
    int p##gesdd_(S, N, N, T *, N, T *, T *, N, T *, N, T *, N, I, I);

// Programs pass their own types for complex numbers, which are C here. R is the type of a part.
#define _LAPACK_COMPLEX(p, C, R, S, N, I)                                      \
    int p##gesv_(N, N, C *, N, I, C *, N, I);                                  \
    int p##getrf_(N, N, C *, N, I, I);                                         \
    int p##getri_(N, C *, N, I, C *, N, I);                                    \
    int p##potrf_(S, N, C *, N, I);                                            \
    int p##trtri_(S, S, N, C *, N, I);                                         \
    int p##geqrf_(N, N, C *, N, C *, C *, N, I);                               \
    int p##ungqr_(N, N, N, C *, N, C *, C *, N, I);                            \
    int p##heev_(S, S, N, C *, N, R *, C *, N, R *, I);                        \
    int p##heevd_(S, S, N, C *, N, R *, C *, N, R *, N, I, N, I);              \
    int p##geev_(S, S, N, C *, N, C *, C *, N, C *, N, C *, N, R *, I);        \
    int p##gesvd_(S, S, N, N, C *, N, R *, C *, N, C *, N, C *, N, R *, I);    \
    int p##gesdd_(S, N, N, C *, N, R *, C *, N, C *, N, C *, N, R *, I, I);

_LAPACK_COMPLEX(c, void, float, const char *, const int *, int *)
_LAPACK_COMPLEX(z, void, double, const char *, const int *, int *)
_LAPACK(s, float, const char *, const int *, int *)
_LAPACK(d, double, const char *, const int *, int *)

#ifdef __cplusplus
}
#endif
