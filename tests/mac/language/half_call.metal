// A `half` call of an approximate function, such as `tanh`, inside a larger expression
#include <metal_stdlib>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    half x = half(in[i] / 16);
    volatile half rounded = tanh(x);
    out[i] = tanh(x) - rounded != 0;
}
