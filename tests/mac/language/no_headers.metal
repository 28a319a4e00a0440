// Names from headers that were not included
#include <metal_texture>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    out[i] = metal::simd_sum(in[i]);
}
