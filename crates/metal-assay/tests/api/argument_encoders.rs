//! Filling in argument buffers by the ids of their members.

use metal_assay::{
    ArgumentEncoder, Kind, PixelFormat, ResourceUsage, SamplerDescriptor, TextureDescriptor, TextureType,
};

use crate::support::{Gpu, bind};

/// The ids: `turn` 0, `bias` 1, `layers` 10 to 15, `image` 20, `linear` 21, `out` 22.
const GATHER: &str = "
struct Layer { device const float* weights; float scale [[id(2)]]; };
struct Scene {
    float2x2 turn;
    float bias;
    array<Layer, 2> layers [[id(10)]];
    texture2d<float> image [[id(2 * 10)]];
    sampler linear;
    device float* out;
};
kernel void gather(constant Scene& scene [[buffer(0)]]) {
    scene.out[0] = scene.turn[1][0] + scene.bias;
    scene.out[1] = scene.layers[1].weights[0] * scene.layers[1].scale;
    scene.out[2] = scene.image.sample(scene.linear, float2(0.75, 0.5)).r;
}";

#[test]
fn every_kind_of_member_reaches_the_kernel() {
    let gpu = Gpu::new();
    let pipeline = gpu.pipeline(GATHER);
    let arguments = pipeline.function().make_argument_encoder(0).unwrap();
    let (weights, out) = (gpu.buffer("weights", &[3.0f32, 5.0]), gpu.words("out", 3));
    let image = gpu.make_texture(&TextureDescriptor::new(TextureType::Type2D, PixelFormat::R32Float, [2, 1])).unwrap();
    image.replace_region(image.region(0, 0), &[6.0f32, 7.0]).unwrap();
    let scene = gpu.make_buffer(64 + arguments.encoded_length()).unwrap();
    arguments.set_argument_buffer(&scene, 64);
    arguments.set_constant_data(&[1.0f32, 2.0, 3.0, 4.0], 0);
    arguments.set_constant_data(&[0.5f32], 1);
    arguments.set_buffer(&weights, 4, 13);
    arguments.set_constant_data(&[2.0f32], 15);
    arguments.set_texture(&image, 20);
    let how = SamplerDescriptor { support_argument_buffers: true, ..SamplerDescriptor::default() };
    arguments.set_sampler_state(&gpu.make_sampler_state(&how), 21);
    arguments.set_buffer(&out, 0, 22);
    gpu.encode(|encoder| {
        bind(encoder, &pipeline, &[&scene]);
        encoder.set_buffer_offset(64, 0);
        encoder.use_resource(&weights, ResourceUsage::Read);
        encoder.use_resource(&image, ResourceUsage::Read);
        encoder.use_resource(&out, ResourceUsage::Write);
        encoder.dispatch_threads(1, 1);
    });
    gpu.assert_clean();
    assert_eq!(out.to_vec::<f32>(), [3.5, 10.0, 7.0]);
}

#[test]
fn an_encoder_is_made_for_a_nested_argument_buffer() {
    let gpu = Gpu::new();
    let pipeline = gpu.pipeline(
        "struct Inner { float scale [[id(4)]]; device float* out; };
        struct Outer { constant Inner* inner [[id(2)]]; device float* plain; };
        kernel void k(constant Outer& outer) { outer.inner->out[0] = outer.inner->scale; }",
    );
    let outer = pipeline.function().make_argument_encoder(0).unwrap();
    let inner = outer.make_argument_encoder_for_buffer(2).unwrap();
    assert_eq!(inner.encoded_length(), 16);
    let (first, second, out) = (gpu.words("outer", 4), gpu.words("inner", 4), gpu.words("out", 1));
    outer.set_argument_buffer(&first, 0);
    outer.set_buffer(&second, 0, 2);
    inner.set_argument_buffer(&second, 0);
    inner.set_constant_data(&[1.5f32], 4);
    inner.set_buffer(&out, 0, 5);
    gpu.encode(|encoder| {
        bind(encoder, &pipeline, &[&first]);
        encoder.use_resource(&second, ResourceUsage::Read);
        encoder.use_resource(&out, ResourceUsage::Write);
        encoder.dispatch_threads(1, 1);
    });
    gpu.assert_clean();
    assert_eq!(out.to_vec::<f32>(), [1.5]);
    assert!(outer.make_argument_encoder_for_buffer(3).is_err());
    gpu.only(Kind::ApiMisuse, &["no pointer to a structure with id 3"]);
}

#[test]
fn a_call_must_suit_the_structure() {
    type Call = fn(&Gpu, &ArgumentEncoder);
    let calls: [(Call, _); 5] = [
        (|_, arguments| arguments.set_constant_data(&[0u8], 11), "no member with id 11"),
        (|_, arguments| arguments.set_constant_data(&[0u8], 16), "no member with id 16"),
        (|_, arguments| arguments.set_constant_data(&[0u8; 999], 1), "run past the end"),
        (|gpu, arguments| arguments.set_buffer(&gpu.words("x", 1), 0, 20), "given a buffer, but is a `texture2d"),
        (|gpu, arguments| arguments.set_argument_buffer(&gpu.words("x", 1), 0), "cannot be encoded at offset 0 of `x`"),
    ];
    for (call, phrase) in calls {
        let gpu = Gpu::new();
        let function = gpu.library(GATHER).make_function("gather").unwrap();
        let arguments = function.make_argument_encoder(0).unwrap();
        arguments.set_argument_buffer(&gpu.words("scene", 64), 0);
        call(&gpu, &arguments);
        gpu.only(Kind::ApiMisuse, &[phrase]);
        assert!(function.make_argument_encoder(1).is_err());
    }
}
