// A short braced list, as in `float4 v = {1}`
#include <metal_stdlib>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    float4 v = {in[7]};
    out[i] = v[i % 4];
}
