// Sums of `half` in a SIMD-group or a `simdgroup_matrix` product
#include <metal_stdlib>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    threadgroup half tile[64];
    out[i] = simd_sum(half(i == 0 ? 4096 : in[1]));
    tile[i] = i % 8 == 0 ? 4096 : in[1];
    tile[32 + i] = tile[i];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    simdgroup_half8x8 left, product;
    simdgroup_load(left, tile, 8);
    simdgroup_multiply(product, left, make_filled_simdgroup_matrix<half, 8, 8>(1));
    out[32 + i] = product.thread_elements()[0];
}
