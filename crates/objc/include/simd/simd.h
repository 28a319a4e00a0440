// The vectors and matrices that hosts share with kernels, with Metal's layouts, and their basic functions.
#pragma once
#include <math.h>
#include <stdint.h>

#define _SIMD_FUNCTION static inline __attribute__((overloadable, unused))
#ifdef __cplusplus
#define _SIMD_ALIAS(name)     \
    namespace simd {          \
    typedef simd_##name name; \
    }
#else
#define _SIMD_ALIAS(name)
#endif

// A vector of three takes the room of four, and none is aligned to more than 16 bytes.
#define _SIMD_VECTOR(name, T, count, room)                                                                     \
    typedef T __attribute__((ext_vector_type(count), aligned(sizeof(T) * room < 16 ? sizeof(T) * room : 16))) \
    simd_##name##count;                                                                                        \
    typedef T __attribute__((ext_vector_type(count), aligned(sizeof(T)))) simd_packed_##name##count;           \
    typedef simd_##name##count vector_##name##count;                                                           \
    _SIMD_ALIAS(name##count)

#define _SIMD_EACH(V, count, value)         \
    V result = {0};                         \
    for (int i = 0; i < count; i++) {       \
        result[i] = value;                  \
    }                                       \
    return result;

#define _SIMD_FOLD(T, count, step)    \
    T r = x[0];                       \
    for (int i = 1; i < count; i++) { \
        r = step;                     \
    }                                 \
    return r;

#define _SIMD_COMMON(V, T, count)                                                                  \
    _SIMD_FUNCTION V simd_min(V x, V y) { _SIMD_EACH(V, count, x[i] < y[i] ? x[i] : y[i]) }        \
    _SIMD_FUNCTION V simd_max(V x, V y) { _SIMD_EACH(V, count, x[i] > y[i] ? x[i] : y[i]) }        \
    _SIMD_FUNCTION V simd_clamp(V x, V low, V high) { return simd_min(simd_max(x, low), high); }   \
    _SIMD_FUNCTION V simd_abs(V x) { _SIMD_EACH(V, count, x[i] > 0 ? x[i] : 0 - x[i]) }            \
    _SIMD_FUNCTION T simd_reduce_add(V x) { _SIMD_FOLD(T, count, r + x[i]) }                       \
    _SIMD_FUNCTION T simd_reduce_min(V x) { _SIMD_FOLD(T, count, x[i] < r ? x[i] : r) }            \
    _SIMD_FUNCTION T simd_reduce_max(V x) { _SIMD_FOLD(T, count, x[i] > r ? x[i] : r) }            \
    _SIMD_FUNCTION int simd_equal(V x, V y) { return __builtin_reduce_and(x == y) != 0; }

#define _SIMD_FAMILY(name, T)                                                                                     \
    typedef T simd_##name##1;                                                                                     \
    _SIMD_VECTOR(name, T, 2, 2)                                                                                   \
    _SIMD_VECTOR(name, T, 3, 4)                                                                                   \
    _SIMD_VECTOR(name, T, 4, 4)                                                                                   \
    _SIMD_VECTOR(name, T, 8, 8)                                                                                   \
    _SIMD_VECTOR(name, T, 16, 16)                                                                                 \
    _SIMD_FUNCTION simd_##name##2 simd_make_##name##2(T x, T y) { return (simd_##name##2){x, y}; }                \
    _SIMD_FUNCTION simd_##name##3 simd_make_##name##3(T x, T y, T z) { return (simd_##name##3){x, y, z}; }        \
    _SIMD_FUNCTION simd_##name##3 simd_make_##name##3(simd_##name##4 v) { return v.xyz; }                         \
    _SIMD_FUNCTION simd_##name##4 simd_make_##name##4(T x, T y, T z, T w) { return (simd_##name##4){x, y, z, w}; } \
    _SIMD_FUNCTION simd_##name##4 simd_make_##name##4(simd_##name##3 v, T w) {                                    \
        return (simd_##name##4){v.x, v.y, v.z, w};                                                                \
    }                                                                                                             \
    _SIMD_COMMON(simd_##name##2, T, 2)                                                                            \
    _SIMD_COMMON(simd_##name##3, T, 3)                                                                            \
    _SIMD_COMMON(simd_##name##4, T, 4)

#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpsabi"
_SIMD_FAMILY(char, signed char)
_SIMD_FAMILY(uchar, unsigned char)
_SIMD_FAMILY(short, short)
_SIMD_FAMILY(ushort, unsigned short)
_SIMD_FAMILY(int, int)
_SIMD_FAMILY(uint, unsigned int)
_SIMD_FAMILY(long, long)
_SIMD_FAMILY(ulong, unsigned long)
_SIMD_FAMILY(half, _Float16)
_SIMD_FAMILY(float, float)
_SIMD_FAMILY(double, double)
#pragma clang diagnostic pop

#define _SIMD_MATRIX(columns_, rows)                                                     \
    typedef struct {                                                                     \
        simd_float##rows columns[columns_];                                              \
    } simd_float##columns_##x##rows, matrix_float##columns_##x##rows;                    \
    _SIMD_ALIAS(float##columns_##x##rows)                                                \
    _SIMD_FUNCTION simd_float##rows simd_mul(simd_float##columns_##x##rows m, simd_float##columns_ v) { \
        simd_float##rows sum = {0};                                                      \
        for (int i = 0; i < columns_; i++) {                                             \
            sum += m.columns[i] * v[i];                                                  \
        }                                                                                \
        return sum;                                                                      \
    }

#define _SIMD_GEOMETRY(V, n)                                                                            \
    _SIMD_MATRIX(n, 2)                                                                                  \
    _SIMD_MATRIX(n, 3)                                                                                  \
    _SIMD_MATRIX(n, 4)                                                                                  \
    _SIMD_FUNCTION float simd_dot(V x, V y) { return simd_reduce_add(x * y); }                          \
    _SIMD_FUNCTION float simd_length_squared(V x) { return simd_dot(x, x); }                            \
    _SIMD_FUNCTION float simd_length(V x) { return sqrtf(simd_dot(x, x)); }                             \
    _SIMD_FUNCTION float simd_distance(V x, V y) { return simd_length(x - y); }                         \
    _SIMD_FUNCTION float simd_distance_squared(V x, V y) { return simd_length_squared(x - y); }         \
    _SIMD_FUNCTION V simd_normalize(V x) { return x / simd_length(x); }                                 \
    _SIMD_FUNCTION V simd_mix(V x, V y, V t) { return x + t * (y - x); }                                \
    _SIMD_FUNCTION V##x##n simd_mul(V##x##n a, V##x##n b) {                                             \
        for (int i = 0; i < n; i++) {                                                                   \
            b.columns[i] = simd_mul(a, b.columns[i]);                                                   \
        }                                                                                               \
        return b;                                                                                       \
    }                                                                                                   \
    _SIMD_FUNCTION V##x##n simd_transpose(V##x##n m) {                                                  \
        V##x##n result = m;                                                                             \
        for (int i = 0; i < n * n; i++) {                                                               \
            result.columns[i / n][i % n] = m.columns[i % n][i / n];                                     \
        }                                                                                               \
        return result;                                                                                  \
    }

_SIMD_GEOMETRY(simd_float2, 2)
_SIMD_GEOMETRY(simd_float3, 3)
_SIMD_GEOMETRY(simd_float4, 4)

_SIMD_FUNCTION simd_float3 simd_cross(simd_float3 x, simd_float3 y) { return x.yzx * y.zxy - x.zxy * y.yzx; }
_SIMD_FUNCTION simd_float2x2 simd_matrix(simd_float2 a, simd_float2 b) { return (simd_float2x2){{a, b}}; }
_SIMD_FUNCTION simd_float3x3 simd_matrix(simd_float3 a, simd_float3 b, simd_float3 c) {
    return (simd_float3x3){{a, b, c}};
}
_SIMD_FUNCTION simd_float4x4 simd_matrix(simd_float4 a, simd_float4 b, simd_float4 c, simd_float4 d) {
    return (simd_float4x4){{a, b, c, d}};
}
#define simd_matrix_from_rows(...) simd_transpose(simd_matrix(__VA_ARGS__))

static const simd_float2x2 matrix_identity_float2x2 = {{{1, 0}, {0, 1}}};
static const simd_float3x3 matrix_identity_float3x3 = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
static const simd_float4x4 matrix_identity_float4x4 = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};

#ifdef __cplusplus
namespace simd {
#define _SIMD_FORWARD(name)                                                          \
    template <class... A> inline auto name(A... a) -> decltype(::simd_##name(a...)) { \
        return ::simd_##name(a...);                                                  \
    }
_SIMD_FORWARD(min)
_SIMD_FORWARD(max)
_SIMD_FORWARD(clamp)
_SIMD_FORWARD(abs)
_SIMD_FORWARD(reduce_add)
_SIMD_FORWARD(dot)
_SIMD_FORWARD(cross)
_SIMD_FORWARD(length)
_SIMD_FORWARD(length_squared)
_SIMD_FORWARD(distance)
_SIMD_FORWARD(normalize)
_SIMD_FORWARD(mix)
_SIMD_FORWARD(transpose)
_SIMD_FORWARD(make_float2)
_SIMD_FORWARD(make_float3)
_SIMD_FORWARD(make_float4)
} // namespace simd

template <class A, class B, class = decltype(A::columns)> inline auto operator*(A a, B b) -> decltype(simd_mul(a, b)) {
    return simd_mul(a, b);
}
#endif
