// `sample` without a level
#include <metal_stdlib>
using namespace metal;

kernel void probe(device const float* in, device float* out, texture2d<float> image [[texture(2)]], uint i [[thread_position_in_grid]]) {
    constexpr sampler levels(mip_filter::nearest, address::repeat);
    out[i] = image.sample(levels, float2(in[i] * 4 + 0.75f, 0.25f)).x;
}
