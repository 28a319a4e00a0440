//! Textures and samplers in AIR.

use metal_assay::{PixelFormat, SamplerDescriptor, SamplerMinMagFilter, TextureDescriptor, TextureType};

use super::kernel;

const PIXEL: &str = "{ <4 x float>, i8 }";
const TEXTURE: &str =
    r#"!"air.texture", !"air.location_index", i32 3, i32 1, !"air.arg_type_name", !"texture2d_array<float, sample>""#;
const SAMPLER: &str = r#"!"air.sampler", !"air.location_index", i32 1, i32 1, !"air.arg_type_name", !"sampler""#;

/// The red of what a call gives, for two slices of the pixels 0 1 / 2 3 and 10 11 / 12 13, and a linear sampler.
fn red(function: &str, operands: &[&str], rest: &str) -> f32 {
    let operands = [&["ptr addrspace(1) %texture"], operands].concat();
    let type_of =
        |operand: &&str| operand[..operand.rfind(if operand.ends_with('>') { " <" } else { " " }).unwrap()].to_owned();
    let (types, name) =
        (Vec::from_iter(operands.iter().map(type_of)).join(", "), format!("{PIXEL} @air.{function}.v4f32"));
    let body = format!(
        "%pixel = call {name}({})
        %color = extractvalue {PIXEL} %pixel, 0
        %red = extractelement <4 x float> %color, i32 0
        store float %red, ptr addrspace(1) %data",
        operands.join(", ")
    );
    let parameters = [("ptr addrspace(1) %texture", TEXTURE), ("ptr addrspace(2) %sampler", SAMPLER)];
    let gpu = kernel(&parameters, &body, &format!("declare {name}({types})\n{rest}"));
    let plain = TextureDescriptor::new(TextureType::Type2DArray, PixelFormat::R32Float, [2, 2]);
    let texture = gpu.device.make_texture(&TextureDescriptor { array_length: 2, ..plain }).unwrap();
    for slice in 0..2 {
        texture
            .replace_region(texture.region(0, slice), &[0.0, 1.0, 2.0, 3.0].map(|it: f32| it + 10.0 * slice as f32))
            .unwrap();
    }
    let linear = SamplerDescriptor { mag_filter: SamplerMinMagFilter::Linear, ..SamplerDescriptor::default() };
    let out = gpu.zeros::<f32>(1);
    let launch = gpu.kernel("k").buffer(&out);
    launch.encoder.set_texture(&texture, 3);
    launch.encoder.set_sampler_state(&gpu.device.make_sampler_state(&linear), 1);
    launch.threads(1, 1);
    out.to_vec()[0]
}

#[test]
fn a_read_takes_a_sampler_and_an_offset_in_later_versions() {
    let read = "read_texture_2d_array";
    assert_eq!(red(read, &["<2 x i16> <i16 0, i16 1>", "i16 1", "i16 0", "i32 0"], ""), 12.0);
    let later = [
        "ptr addrspace(2) %sampler",
        "<2 x i32> <i32 0, i32 1>",
        "i32 1",
        "<2 x i32> <i32 1, i32 0>",
        "i32 0",
        "i32 0",
    ];
    assert_eq!(red(read, &later, ""), 13.0);
}

#[test]
fn a_sampler_is_bound_or_constant() {
    let sample = |sampler: &str, point: &str, rest: &str| {
        let (sampler, point) = (format!("ptr addrspace(2) {sampler}"), format!("<2 x float> {point}"));
        let options = ["i32 1", "i1 true", "<2 x i32> zeroinitializer", "i1 false", "float 0.0", "float 0.0", "i32 0"];
        red("sample_texture_2d_array", &[&[&*sampler, &*point], &options[..]].concat(), rest)
    };
    assert_eq!(sample("%sampler", "<float 0.5, float 0.5>", ""), 11.5);
    let constant = |word: u64, point| {
        let state = format!("@state = internal addrspace(2) constant [2 x i64] [i64 {word}, i64 0]");
        sample(
            "@state",
            point,
            &(state + "\n!air.sampler_states = !{!1}\n!1 = !{!\"air.sampler_state\", ptr addrspace(2) @state}"),
        )
    };
    // As Apple's compiler writes them: linear at the edge, nearest and repeating, and nearest with pixel coordinates.
    assert_eq!(constant(0x007b_ff00_0008_0a49, "<float 2.0, float 0.5>"), 12.0);
    assert_eq!(constant(0x007b_ff00_0008_0092, "<float 1.25, float 0.75>"), 12.0);
    assert_eq!(constant(0x007b_ff00_0008_8049, "<float 1.5, float 0.75>"), 11.0);
}

#[test]
fn a_gather_starts_at_the_lower_left() {
    let operands =
        ["<2 x float> <float 0.5, float 0.5>", "i32 0", "i1 true", "<2 x i32> zeroinitializer", "i32 0", "i32 0"];
    assert_eq!(red("gather_texture_2d_array", &[&["ptr addrspace(2) %sampler"], &operands[..]].concat(), ""), 2.0);
}

#[test]
fn a_write_outside_the_texture_is_dropped() {
    let texture =
        r#"!"air.texture", !"air.location_index", i32 0, i32 1, !"air.arg_type_name", !"texture2d<uint, write>""#;
    let body = "%width = call i32 @air.get_width_texture_2d(ptr addrspace(1) %image, i32 0)
        %at = insertelement <2 x i32> zeroinitializer, i32 %i, i32 0
        %value = add i32 %width, %i
        %color = insertelement <4 x i32> zeroinitializer, i32 %value, i32 0
        call void @air.write_texture_2d.u.v4i32(ptr addrspace(1) %image, <2 x i32> %at, <4 x i32> %color, i32 0, i32 2)";
    let declared = "declare i32 @air.get_width_texture_2d(ptr addrspace(1), i32)
        declare void @air.write_texture_2d.u.v4i32(ptr addrspace(1), <2 x i32>, <4 x i32>, i32, i32)";
    let gpu = kernel(&[("ptr addrspace(1) %image", texture)], body, declared);
    let image =
        gpu.device.make_texture(&TextureDescriptor::new(TextureType::Type2D, PixelFormat::R32Uint, [3, 1])).unwrap();
    let launch = gpu.kernel("k").value(0u32);
    launch.encoder.set_texture(&image, 0);
    launch.threads(4, 4);
    assert_eq!(image.get_bytes::<u32>(image.region(0, 0)).unwrap(), [3, 4, 5]);
}
