// Pragmas other than `pack` and those of [math](#math)
#include <metal_stdlib>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    #pragma clang fp contract(off)
    float x = 1 + (in[i] + 1) / 8192;
    out[i] = x * x - in[1];
}
