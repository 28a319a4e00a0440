#include <metal_stdlib>
using namespace metal;

// Each buffer holds 1e8, 1, -2, 0, 0.3, 1e-10, NaN and infinity.

kernel void kahan(device float* v) {
#pragma METAL fp math_mode(safe)
    float sum = 0, lost = 0;
    for (int i = 0; i < 5; ++i) {
        float term = v[i] - lost, next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    v[0] = sum;
}

float2 two_sum(float2 a, float2 b, thread float2& sum) {
#pragma METAL fp math_mode(safe)
    sum = a + b;
    return b - (sum - a);
}

kernel void in_vectors(device float* v) {
    float2 sum, error = two_sum(v[0], v[1], sum);
    v[2] = error.y;
}

kernel void split(device float* v) {
#pragma METAL fp math_mode(safe)
    float scaled = v[4] * 4097;
    float high = scaled - (scaled - v[4]);
    v[0] = v[4] - high;
}

kernel void magic_number(device float* v) {
    v[0] = rint(v[4]);
}

kernel void double_float(device float* v, device const float* same) {
#pragma METAL fp math_mode(safe)
    v[2] = (v[0] - same[0]) + v[1];
}

kernel void tests_for_nan(device float* v) {
    threadgroup bool is_valid;
    is_valid = !isnan(v[6]);
    v[0] = is_valid;
}

kernel void tests_for_infinity(device float* v) {
    if (isfinite(v[7])) v[0] = 0;
}

kernel void multiplies_by_zero(device float* v) {
    v[0] = !isfinite(v[7]);
}

kernel void square(device float* v) {
    v[0] = precise::pow(float2(v[2]), 2).y;
}

kernel void angle(device float* v) {
    v[0] = precise::atan2(v[1], v[3]);
}

kernel void harmless(device float* v) {
    float unused = atan2(v[3], v[3]), mask = -v[7];
    v[5] = select(unused, 1.0f, v[3] == 0) + pow(v[4], 2) + (mask == -INFINITY) + isnan(v[6]) + isinf(v[7]);
    v[4] = (v[4] + v[1]) - v[1] + (v[1] - v[4]) + v[2];
}
