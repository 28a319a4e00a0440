// `mul24` and `mad24` of wider operands
#include <metal_stdlib>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    uint wide = uint(in[i]) << 24 | 3;
    out[i] = mul24(wide, uint(in[5])) >> 16;
    out[32 + i] = mad24(wide, uint(in[5]), 1u) >> 16;
}
