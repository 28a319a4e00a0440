// The common routines on real numbers. A program may declare any other that LAPACK has.
#pragma once
#ifdef __cplusplus
extern "C" {
#endif

typedef int __CLPK_integer, __CLPK_logical, __LAPACK_int;
typedef float __CLPK_real;
typedef double __CLPK_doublereal;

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

_LAPACK(s, float, const char *, const int *, int *)
_LAPACK(d, double, const char *, const int *, int *)

#ifdef __cplusplus
}
#endif
