// An argument without an index
#include <metal_stdlib>
using namespace metal;

kernel void probe(device float* out, device const float* in [[buffer(0)]], texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    out[i] = in[i] + 1;
}
