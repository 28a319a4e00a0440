// A template instantiation
#include <metal_stdlib>
using namespace metal;

// The count of the library's functions shows whether this is one.
template <typename T> kernel void fill(device T* out) { *out = 1; }
template kernel void fill<float>(device float*);

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    out[i] = in[i];
}
