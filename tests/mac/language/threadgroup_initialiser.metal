// An initialiser of a `threadgroup` variable, as in `threadgroup int x = 0`
#include <metal_stdlib>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    threadgroup int shared = 7;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    out[i] = shared;
}
