#include <metal_stdlib>
using namespace metal;

// The strength of the Sobel gradient of an image's brightness. The sampler says what lies beyond the border.
kernel void edges(texture2d<float> picture [[texture(0)]],
                  texture2d<float, access::write> strength [[texture(1)]],
                  sampler border [[sampler(0)]],
                  uint2 at [[thread_position_in_grid]]) {
    float2 size = float2(picture.get_width(), picture.get_height());
    float2 gradient = 0;
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) {
            float3 colour = picture.sample(border, (float2(at) + float2(dx, dy) + 0.5f) / size).rgb;
            float brightness = dot(colour, float3(0.2126f, 0.7152f, 0.0722f));
            gradient += brightness * float2(dx * (2 - abs(dy)), dy * (2 - abs(dx)));
        }
    }
    strength.write(float4(length(gradient) / 4), at);
}
