// Linear filtering
#include <metal_stdlib>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    constexpr sampler smooth(filter::linear);
    out[i] = image.sample(smooth, float2(0.25f + in[i] / 2048, 0.25f), level(0)).x;
}
