#version 450
// The twin of sharpen.wgsl.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform texture2D source;
layout(binding = 1, rgba32f) uniform writeonly image2D result;
layout(binding = 2) uniform sampler bilinear;
#define SOURCE sampler2D(source, bilinear)

void main() {
    ivec2 id = ivec2(gl_GlobalInvocationID.xy), size = textureSize(SOURCE, 0);
    if (any(greaterThanEqual(id, size))) return;
    vec2 corner = vec2(id + 1) / vec2(size);
    vec4 blurred = textureLod(SOURCE, corner, 0.0);
    vec4 greens = textureGather(SOURCE, corner, 1);
    imageStore(result, id, 4.0 * texelFetch(SOURCE, id, 0) - blurred - greens);
}
