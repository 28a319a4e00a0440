// A product and a sum in different statements
#include <metal_stdlib>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    float x = 1 + (in[i] + 1) / 8192;
    float square = x * x;
    out[i] = square - in[1];
}
