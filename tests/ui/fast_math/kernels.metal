#include <metal_stdlib>
using namespace metal;

// Each buffer holds 1e8, 1, -2, 0, 0.3, 1e-10, NaN and infinity.

kernel void kahan(device float* v) {
    float sum = 0, lost = 0;
    for (int i = 0; i < 5; ++i) {
        float term = v[i] - lost, next = sum + term;
        lost = (next - sum) - term; //~ WARN fast-math: rounding error ... math_mode(safe)
        sum = next;
    }
    v[0] = sum;
}

float2 two_sum(float2 a, float2 b, thread float2& sum) {
    sum = a + b;
    return b - (sum - a); //~ WARN fast-math: leave 1.0
}

kernel void in_vectors(device float* v) {
    float2 sum, error = two_sum(v[0], v[1], sum); //~ ALSO fast-math
    v[2] = error.y;
}

kernel void split(device float* v) {
    float scaled = v[4] * 4097;
    float high = scaled - (scaled - v[4]);
    v[0] = v[4] - high; //~ WARN fast-math: cancel
}

kernel void magic_number(device float* v) {
    v[0] = (v[4] + 12582912.0f) - 12582912.0f; //~ WARN fast-math: 0.3 becomes 0.0 ... `rint`
}

kernel void double_float(device float* v, device const float* same) {
    v[2] = (v[0] - same[0]) + v[1]; //~ WARN fast-math: 1.0 is too small to change 100000000.0
}

kernel void tests_for_nan(device float* v) {
    threadgroup bool is_valid;
    is_valid = v[6] == v[6]; //~ WARN fast-math: `isnan`
    v[0] = is_valid;
}

kernel void tests_for_infinity(device float* v) {
    if (abs(v[7]) < INFINITY) v[0] = 0; //~ WARN fast-math: `INFINITY`
}

kernel void multiplies_by_zero(device float* v) {
    v[0] = v[7] * 0 != 0; //~ WARN fast-math: `isfinite`
}

kernel void square(device float* v) {
    v[0] = pow(float2(v[2]), 2).y; //~ WARN fast-math: -2.0 is raised to the power of 2.0 ... `precise::pow`
}

kernel void angle(device float* v) {
    v[0] = atan2(v[1], v[3]); //~ WARN fast-math: y is 1.0 and x is 0.0
}

kernel void harmless(device float* v) {
    float unused = atan2(v[3], v[3]), mask = -v[7];
    v[5] = select(unused, 1.0f, v[3] == 0) + pow(v[4], 2) + (mask == -INFINITY) + isnan(v[6]) + isinf(v[7]);
    v[4] = (v[4] + v[1]) - v[1] + (v[1] - v[4]) + v[2];
}
