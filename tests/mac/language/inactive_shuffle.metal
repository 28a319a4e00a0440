// A shuffle from an inactive lane
#include <metal_stdlib>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    if (i < 16) out[i] = simd_shuffle(in[i] + 1, 20);
}
