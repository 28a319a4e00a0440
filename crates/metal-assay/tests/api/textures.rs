//! Textures and samplers on the host's side: formats, regions, binding and blits.

use metal_assay::{
    BlitCommandEncoder, ImageLayout, Kind, PixelFormat, Region, ResourceUsage, SamplerAddressMode, SamplerDescriptor,
    SamplerMinMagFilter, Texture, TextureDescriptor, TextureType,
};

use crate::support::{Gpu, bind};

const INVERT: &str = "
kernel void invert(texture2d<float, access::read_write> image, uint2 p [[thread_position_in_grid]]) {
    image.write(1 - image.read(p), p);
}";

fn flat(format: PixelFormat, size: [usize; 2]) -> TextureDescriptor {
    TextureDescriptor::new(TextureType::Type2D, format, size)
}

fn filled<T: bytemuck::NoUninit>(gpu: &Gpu, descriptor: &TextureDescriptor, data: &[T]) -> Texture {
    let texture = gpu.make_texture(descriptor).unwrap();
    texture.set_label("picture");
    texture.replace_region(texture.region(0, 0), data).unwrap();
    texture
}

fn blit(gpu: &Gpu, encode: impl FnOnce(&BlitCommandEncoder)) {
    gpu.submit(|commands| {
        let encoder = commands.make_blit_command_encoder();
        encode(&encoder);
        encoder.end_encoding();
    });
}

fn invert(gpu: &Gpu, texture: Option<&Texture>) {
    gpu.encode(|encoder| {
        encoder.set_compute_pipeline_state(&gpu.pipeline(INVERT));
        texture.inspect(|texture| encoder.set_texture(texture, 0));
        encoder.dispatch_threadgroups(1, [8, 8]);
    });
}

#[test]
fn a_texture_suits_its_argument() {
    let good = flat(PixelFormat::R8Unorm, [2, 2]);
    let faulty = [
        (TextureDescriptor { texture_type: TextureType::Type2DArray, ..good }, "`texture2d_array`"),
        (TextureDescriptor { pixel_format: PixelFormat::R8Uint, ..good }, "`r8Uint`"),
        (TextureDescriptor { usage: ResourceUsage::Read, ..good }, "shaderWrite"),
    ];
    for (descriptor, phrase) in faulty {
        let gpu = Gpu::new();
        invert(&gpu, Some(&filled(&gpu, &descriptor, &[0u8; 4])));
        gpu.only(Kind::InvalidBinding, &[phrase, "`picture`"]);
    }
    let gpu = Gpu::new();
    invert(&gpu, None);
    gpu.only(Kind::InvalidBinding, &["nothing is bound to `image`"]);

    let gpu = Gpu::new();
    let texture = filled(&gpu, &good, &[0u8, 5, 100, 255]);
    invert(&gpu, Some(&texture));
    gpu.assert_clean();
    assert_eq!(texture.get_bytes::<u8>(texture.region(0, 0)).unwrap(), [255, 250, 155, 0]);
}

#[test]
fn a_texture_in_a_buffer_shares_its_bytes() {
    let gpu = Gpu::new();
    let rows = |first: [u8; 2], second: [u8; 2]| [&[9; 16][..], &first, &[9; 14], &second, &[9; 14]].concat();
    let buffer = gpu.buffer("rows", &rows([1, 2], [3, 4]));
    invert(&gpu, Some(&buffer.make_texture(&flat(PixelFormat::R8Unorm, [2, 2]), 16, 16).unwrap()));
    gpu.assert_clean();
    assert_eq!(buffer.to_vec::<u8>(), rows([254, 253], [252, 251]));

    assert!(buffer.make_texture(&flat(PixelFormat::R8Unorm, [2, 2]), 32, 16).is_err());
    gpu.only(Kind::ApiMisuse, &["of a buffer of 48"]);
}

#[test]
fn an_argument_buffer_holds_a_resident_texture_and_a_sampler() {
    let source = "
    struct Material { texture2d<float> image; sampler how; };
    kernel void look(constant Material& material, device float* out) {
        *out = material.image.sample(material.how, float2(0.125f, 0.5f)).r;
    }";
    for resident in [false, true] {
        let gpu = Gpu::new();
        let (texture, out) = (filled(&gpu, &flat(PixelFormat::R32Float, [2, 1]), &[8f32, 16.0]), gpu.words("out", 1));
        let sampler = gpu.make_sampler_state(&SamplerDescriptor {
            mag_filter: SamplerMinMagFilter::Linear,
            s_address_mode: SamplerAddressMode::Repeat,
            support_argument_buffers: true,
            ..Default::default()
        });
        let material = gpu.buffer("material", &[texture.gpu_resource_id(), sampler.gpu_resource_id()]);
        gpu.encode(|encoder| {
            if resident {
                encoder.use_resource(&texture, ResourceUsage::Read);
            }
            bind(encoder, &gpu.pipeline(source), &[&material, &out]);
            encoder.dispatch_threads(1, 1);
        });
        if resident {
            gpu.assert_clean();
            // A quarter of a pixel left of the first centre, where the last pixel repeats.
            assert_eq!(out.to_vec::<f32>(), [0.75 * 8.0 + 0.25 * 16.0]);
        } else {
            gpu.only(Kind::NotResident, &["`picture`"]);
        }
    }
}

#[test]
fn descriptors_that_metal_refuses_are_refused() {
    let good = flat(PixelFormat::R8Unorm, [8, 4]);
    let faulty = [
        (flat(PixelFormat::R8Unorm, [0, 4]), "not 0x4"),
        (flat(PixelFormat::R8Unorm, [16385, 1]), "16384"),
        (TextureDescriptor { texture_type: TextureType::Type1D, ..good }, "not 8x4"),
        (TextureDescriptor { texture_type: TextureType::Cube, ..good }, "square"),
        (TextureDescriptor { mipmap_level_count: 5, ..good }, "1 to 4 mip levels"),
        (TextureDescriptor { array_length: 2, ..good }, "array length"),
    ];
    for (descriptor, phrase) in faulty {
        let gpu = Gpu::new();
        assert!(gpu.make_texture(&descriptor).is_err());
        gpu.only(Kind::ApiMisuse, &[phrase]);
    }
    Gpu::new().make_texture(&TextureDescriptor { mipmap_level_count: 4, ..good }).unwrap();
}

#[test]
fn regions_stay_inside_their_level() {
    let gpu = Gpu::new();
    let texture = filled(&gpu, &flat(PixelFormat::R8Uint, [3, 2]), &[1u8, 2, 3, 4, 5, 6]);
    let inner = Region { origin: [1, 0, 0], size: [2, 2].into(), ..texture.region(0, 0) };
    assert_eq!(texture.get_bytes::<u8>(inner).unwrap(), [2, 3, 5, 6]);
    for outside in [Region { origin: [2, 0, 0], ..inner }, texture.region(1, 0), texture.region(0, 1)] {
        assert_eq!(texture.get_bytes::<u8>(outside).unwrap_err().exit_code(), 2);
    }
    assert_eq!(texture.replace_region(inner, &[0u8; 5]).unwrap_err().exit_code(), 2);
}

#[test]
fn pixels_decode_and_encode() {
    let pixels: [(PixelFormat, &[u8], [f64; 4]); 6] = [
        (PixelFormat::Bgra8Unorm, &[255, 0, 51, 255], [0.2, 0.0, 1.0, 1.0]),
        (PixelFormat::A8Unorm, &[51], [0.0, 0.0, 0.0, 0.2]),
        (PixelFormat::Rg8Snorm, &[0x81, 0x7f], [-1.0, 1.0, 0.0, 1.0]),
        (PixelFormat::R16Sint, &[0xfe, 0xff], [-2.0, 0.0, 0.0, 1.0]),
        (PixelFormat::Rgb10a2Uint, &[0x01, 0x08, 0x30, 0x80], [1.0, 2.0, 3.0, 2.0]),
        (PixelFormat::Rg11b10Float, &[0xc0, 0x03, 0x20, 0x70], [1.0, 2.0, 0.5, 1.0]),
    ];
    for (format, bytes, values) in pixels {
        assert_eq!(format.decode(bytes), values, "{format:?}");
        assert_eq!(format.encode(values).collect::<Vec<_>>(), bytes, "{format:?}");
    }
}

#[test]
fn small_floats_round_once_to_even_and_stay_finite() {
    let (format, tiny) = (PixelFormat::Rg11b10Float, 2f64.powi(-20));
    // From 64 to 128, red has steps of 1 and blue of 2.
    for (value, red, blue) in [
        (64.5, 64.0, 64.0),
        (65.5, 66.0, 66.0),
        (65.0, 65.0, 64.0),
        (65.499, 65.0, 66.0),
        (127.5, 128.0, 128.0),
        (2.5 * tiny, 2.0 * tiny, 2.0 * tiny),
        (1e9, 65024.0, 64512.0),
        (-1.0, 0.0, 0.0),
        (f64::INFINITY, f64::INFINITY, f64::INFINITY),
    ] {
        assert_eq!(format.decode(&format.encode([value; 4]).collect::<Vec<_>>()), [red, red, blue, 1.0], "{value}");
    }
    assert!(format.decode(&format.encode([f64::NAN; 4]).collect::<Vec<_>>())[2].is_nan());
}

#[test]
fn blits_carry_pixels_between_buffers_and_textures() {
    let gpu = Gpu::new();
    let (from, to) = (gpu.buffer("from", &[9u8, 1, 2, 9, 3, 4]), gpu.buffer("to", &[0u8; 4]));
    let first = gpu.make_texture(&flat(PixelFormat::R8Uint, [2, 2])).unwrap();
    let cube = gpu.make_texture(&TextureDescriptor::new(TextureType::Cube, PixelFormat::R8Uint, [2, 2])).unwrap();
    let layout = |offset, bytes_per_row| ImageLayout { offset, bytes_per_row, bytes_per_image: 0 };
    blit(&gpu, |blit| {
        blit.copy_buffer_to_texture(&from, layout(1, 3), &first, first.region(0, 0));
        blit.copy_texture(&first, first.region(0, 0), &cube, cube.region(0, 5));
        blit.copy_texture_to_buffer(&cube, cube.region(0, 5), &to, layout(0, 2));
    });
    gpu.assert_clean();
    assert_eq!(to.to_vec::<u8>(), [1, 2, 3, 4]);

    blit(&gpu, |blit| blit.copy_texture_to_buffer(&first, first.region(0, 0), &to, layout(0, 3)));
    gpu.only(Kind::ApiMisuse, &["0..5", "`to`"]);
}

#[test]
fn mipmaps_are_means_of_light() {
    // Half the light of white is 188 in sRGB.
    for (format, grey) in [(PixelFormat::R8Unorm, 128), (PixelFormat::R8UnormSrgb, 188)] {
        let gpu = Gpu::new();
        let descriptor = TextureDescriptor { mipmap_level_count: 2, ..flat(format, [4, 2]) };
        let texture = filled(&gpu, &descriptor, &[0u8, 255, 7, 7, 255, 0, 7, 7]);
        blit(&gpu, |blit| blit.generate_mipmaps(&texture));
        gpu.assert_clean();
        assert_eq!(texture.get_bytes::<u8>(texture.region(1, 0)).unwrap(), [grey, 7]);
    }
}

#[test]
fn only_a_sampler_for_argument_buffers_has_a_resource_id() {
    let gpu = Gpu::new();
    gpu.make_sampler_state(&Default::default()).gpu_resource_id();
    gpu.only(Kind::ApiMisuse, &["does not support argument buffers", "`gpuResourceID`"]);
}
