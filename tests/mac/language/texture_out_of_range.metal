// A texture access out of range
#include <metal_stdlib>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    float4 pixel = image.read(uint2(in[i] + 2, 0));
    out[i] = pixel.x;
    out[32 + i] = pixel.w;
}
