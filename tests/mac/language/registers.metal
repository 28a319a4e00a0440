// The threads that a kernel with many registers may have
#include <metal_stdlib>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    float4 sums[40];
    #pragma clang loop unroll(full)
    for (int n = 0; n < 40; n++) sums[n] = float4(in[n], in[n + 1], in[n + 2], in[n + 3]);
    for (int pass = 0; pass < int(in[2]); pass++) {
        #pragma clang loop unroll(full)
        for (int n = 0; n < 40; n++) sums[n] += sums[(n + 1) % 40].yzwx;
    }
    out[i] = sums[0][i % 4];
}
