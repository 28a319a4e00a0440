// Elementwise operations, reductions and small products. Each array is followed by its stride, and a `D` means double.
#pragma once
#include <math.h>

typedef unsigned long vDSP_Length;
typedef long vDSP_Stride;

#define _VDSP_IN(T, x) const T *x, vDSP_Stride x##_stride
#define _VDSP_AT(x) x[(vDSP_Stride)i * x##_stride]
#define _VDSP_EACH(T, value) T *out, vDSP_Stride out_stride, vDSP_Length count) {  \
        for (vDSP_Length i = 0; i < count; i++) _VDSP_AT(out) = (T)(value);        \
    }
#define _VDSP_FOLD(T, first, next, last) T *out, vDSP_Length count) {  \
        T r = first;                                                   \
        for (vDSP_Length i = 0; i < count; i++) r = next;              \
        *out = last;                                                   \
    }
#define _VDSP_A _VDSP_AT(a)
#define _VDSP_B _VDSP_AT(b)
#define _VDSP_INDEX(T, name, better, worst)                                                                 \
    static inline void name(_VDSP_IN(T, a), T *out, vDSP_Length *index, vDSP_Length count) {                \
        *out = worst, *index = 0;                                                                           \
        for (vDSP_Length i = 0; i < count; i++) {                                                           \
            if (better(_VDSP_A, *out)) *out = _VDSP_A, *index = i * (vDSP_Length)a_stride;                  \
        }                                                                                                   \
    }
#define _VDSP_LARGER(x, y) ((x) > (y))
#define _VDSP_SMALLER(x, y) ((x) < (y))

#define _VDSP(T, D, f)                                                                                                   \
    static inline void vDSP_vclr##D(_VDSP_EACH(T, 0)                                                                     \
    static inline void vDSP_vfill##D(const T *s, _VDSP_EACH(T, *s)                                                       \
    static inline void vDSP_vramp##D(const T *s, const T *t, _VDSP_EACH(T, *s + (T)i * *t)                               \
    static inline void vDSP_vabs##D(_VDSP_IN(T, a), _VDSP_EACH(T, fabs##f(_VDSP_A))                                      \
    static inline void vDSP_vneg##D(_VDSP_IN(T, a), _VDSP_EACH(T, -_VDSP_A)                                              \
    static inline void vDSP_vsq##D(_VDSP_IN(T, a), _VDSP_EACH(T, _VDSP_A * _VDSP_A)                                      \
    static inline void vDSP_vadd##D(_VDSP_IN(T, a), _VDSP_IN(T, b), _VDSP_EACH(T, _VDSP_A + _VDSP_B)                     \
    static inline void vDSP_vmul##D(_VDSP_IN(T, a), _VDSP_IN(T, b), _VDSP_EACH(T, _VDSP_A * _VDSP_B)                     \
    /* These two take their second operand first. */                                                                     \
    static inline void vDSP_vsub##D(_VDSP_IN(T, b), _VDSP_IN(T, a), _VDSP_EACH(T, _VDSP_A - _VDSP_B)                     \
    static inline void vDSP_vdiv##D(_VDSP_IN(T, b), _VDSP_IN(T, a), _VDSP_EACH(T, _VDSP_A / _VDSP_B)                     \
    static inline void vDSP_vmax##D(_VDSP_IN(T, a), _VDSP_IN(T, b), _VDSP_EACH(T, fmax##f(_VDSP_A, _VDSP_B))             \
    static inline void vDSP_vmin##D(_VDSP_IN(T, a), _VDSP_IN(T, b), _VDSP_EACH(T, fmin##f(_VDSP_A, _VDSP_B))             \
    static inline void vDSP_vsadd##D(_VDSP_IN(T, a), const T *s, _VDSP_EACH(T, _VDSP_A + *s)                             \
    static inline void vDSP_vsmul##D(_VDSP_IN(T, a), const T *s, _VDSP_EACH(T, _VDSP_A * *s)                             \
    static inline void vDSP_vsdiv##D(_VDSP_IN(T, a), const T *s, _VDSP_EACH(T, _VDSP_A / *s)                             \
    static inline void vDSP_svdiv##D(const T *s, _VDSP_IN(T, a), _VDSP_EACH(T, *s / _VDSP_A)                             \
    static inline void vDSP_vthr##D(_VDSP_IN(T, a), const T *s, _VDSP_EACH(T, _VDSP_A >= *s ? _VDSP_A : *s)              \
    static inline void vDSP_vthres##D(_VDSP_IN(T, a), const T *s, _VDSP_EACH(T, _VDSP_A >= *s ? _VDSP_A : 0)             \
    static inline void vDSP_vclip##D(_VDSP_IN(T, a), const T *s, const T *t,                                             \
                                     _VDSP_EACH(T, _VDSP_A < *s ? *s : _VDSP_A > *t ? *t : _VDSP_A)                      \
    static inline void vDSP_vsmsa##D(_VDSP_IN(T, a), const T *s, const T *t, _VDSP_EACH(T, _VDSP_A * *s + *t)            \
    static inline void vDSP_vsma##D(_VDSP_IN(T, a), const T *s, _VDSP_IN(T, b), _VDSP_EACH(T, _VDSP_A * *s + _VDSP_B)    \
    static inline void vDSP_vma##D(_VDSP_IN(T, a), _VDSP_IN(T, b), _VDSP_IN(T, c),                                       \
                                   _VDSP_EACH(T, _VDSP_A * _VDSP_B + _VDSP_AT(c))                                        \
    static inline void vDSP_vfltu8##D(_VDSP_IN(unsigned char, a), _VDSP_EACH(T, _VDSP_A)                                 \
    static inline void vDSP_vflt16##D(_VDSP_IN(short, a), _VDSP_EACH(T, _VDSP_A)                                         \
    static inline void vDSP_vflt32##D(_VDSP_IN(int, a), _VDSP_EACH(T, _VDSP_A)                                           \
    static inline void vDSP_sve##D(_VDSP_IN(T, a), _VDSP_FOLD(T, 0, r + _VDSP_A, r)                                      \
    static inline void vDSP_svesq##D(_VDSP_IN(T, a), _VDSP_FOLD(T, 0, r + _VDSP_A * _VDSP_A, r)                          \
    static inline void vDSP_svemg##D(_VDSP_IN(T, a), _VDSP_FOLD(T, 0, r + fabs##f(_VDSP_A), r)                           \
    static inline void vDSP_meanv##D(_VDSP_IN(T, a), _VDSP_FOLD(T, 0, r + _VDSP_A, r / (T)count)                         \
    static inline void vDSP_measqv##D(_VDSP_IN(T, a), _VDSP_FOLD(T, 0, r + _VDSP_A * _VDSP_A, r / (T)count)              \
    static inline void vDSP_rmsqv##D(_VDSP_IN(T, a), _VDSP_FOLD(T, 0, r + _VDSP_A * _VDSP_A, sqrt##f(r / (T)count))      \
    static inline void vDSP_maxv##D(_VDSP_IN(T, a), _VDSP_FOLD(T, -INFINITY, fmax##f(r, _VDSP_A), r)                     \
    static inline void vDSP_minv##D(_VDSP_IN(T, a), _VDSP_FOLD(T, INFINITY, fmin##f(r, _VDSP_A), r)                      \
    static inline void vDSP_maxmgv##D(_VDSP_IN(T, a), _VDSP_FOLD(T, 0, fmax##f(r, fabs##f(_VDSP_A)), r)                  \
    static inline void vDSP_dotpr##D(_VDSP_IN(T, a), _VDSP_IN(T, b), _VDSP_FOLD(T, 0, r + _VDSP_A * _VDSP_B, r)          \
    static inline void vDSP_distancesq##D(_VDSP_IN(T, a), _VDSP_IN(T, b),                                                \
                                          _VDSP_FOLD(T, 0, r + (_VDSP_A - _VDSP_B) * (_VDSP_A - _VDSP_B), r)             \
    _VDSP_INDEX(T, vDSP_maxvi##D, _VDSP_LARGER, -INFINITY)                                                               \
    _VDSP_INDEX(T, vDSP_minvi##D, _VDSP_SMALLER, INFINITY)                                                               \
    /* The result has these rows and columns. */                                                                         \
    static inline void vDSP_mtrans##D(_VDSP_IN(T, a), T *out, vDSP_Stride out_stride, vDSP_Length rows,                  \
                                      vDSP_Length columns) {                                                             \
        for (vDSP_Length i = 0; i < rows * columns; i++) {                                                               \
            _VDSP_AT(out) = a[(vDSP_Stride)(i % columns * rows + i / columns) * a_stride];                               \
        }                                                                                                                \
    }                                                                                                                    \
    static inline void vDSP_mmul##D(_VDSP_IN(T, a), _VDSP_IN(T, b), T *out, vDSP_Stride out_stride, vDSP_Length rows,    \
                                    vDSP_Length columns, vDSP_Length inner) {                                            \
        vDSP_vclr##D(out, out_stride, rows * columns);                                                                   \
        for (vDSP_Length i = 0; i < rows * inner; i++) {                                                                 \
            T *row = out + (vDSP_Stride)(i / inner * columns) * out_stride;                                              \
            vDSP_vsma##D(b + (vDSP_Stride)(i % inner * columns) * b_stride, b_stride, &_VDSP_A, row, out_stride, row,    \
                         out_stride, columns);                                                                           \
        }                                                                                                                \
    }

_VDSP(float, , f)
_VDSP(double, D, )
static inline void vDSP_vspdp(_VDSP_IN(float, a), _VDSP_EACH(double, _VDSP_A)
static inline void vDSP_vdpsp(_VDSP_IN(double, a), _VDSP_EACH(float, _VDSP_A)

#define _VFORCE(name)                                                              \
    static inline void vv##name##f(float *out, const float *x, const int *count) { \
        for (int i = 0; i < *count; i++) out[i] = name##f(x[i]);                   \
    }                                                                              \
    static inline void vv##name(double *out, const double *x, const int *count) {  \
        for (int i = 0; i < *count; i++) out[i] = name(x[i]);                      \
    }
_VFORCE(cos) _VFORCE(exp) _VFORCE(fabs) _VFORCE(log) _VFORCE(sin) _VFORCE(sqrt) _VFORCE(tanh)
