// Vectors of more than four components
#include <metal_stdlib>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    vec<float, 8> wide = in[i] - 4;
    out[i] = dot(fabs(wide), wide);
}
