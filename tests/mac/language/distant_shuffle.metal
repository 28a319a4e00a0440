// A shuffle from a lane past the end of its group
#include <metal_stdlib>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    out[i] = simd_shuffle(in[i] + 1, ushort(in[i] + 35));
    out[32 + i] = quad_shuffle(in[i] + 1, ushort(in[5]));
}
