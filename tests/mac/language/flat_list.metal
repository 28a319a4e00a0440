// A flat list for an array of vectors, as in `float2 a[2] = {1, 2, 3, 4}`
#include <metal_stdlib>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    float2 filled[2] = {1, 2, 3, 4}, spread[2] = {1, 2};
    out[i] = filled[i / 2 % 2][i % 2];
    out[32 + i] = spread[i / 2 % 2][i % 2];
}
