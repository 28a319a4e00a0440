// Subtracts from each pixel a sample and a gather at its lower right corner.
@group(0) @binding(0) var source: texture_2d<f32>;
@group(0) @binding(1) var result: texture_storage_2d<rgba32float, write>;
@group(0) @binding(2) var bilinear: sampler;

@compute @workgroup_size(8, 8)
fn main(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(source);
    if any(id.xy >= size) { return; }
    let corner = vec2f(id.xy + 1u) / vec2f(size);
    let blurred = textureSampleLevel(source, bilinear, corner, 0.0);
    let greens = textureGather(1, source, bilinear, corner);
    textureStore(result, id.xy, 4.0 * textureLoad(source, id.xy, 0) - blurred - greens);
}
