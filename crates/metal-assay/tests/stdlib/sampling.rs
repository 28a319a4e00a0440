//! Sampling and gathering, against a plain model of filters and address modes.

use metal_assay::SamplerAddressMode::{
    ClampToBorderColor, ClampToEdge, ClampToZero, MirrorClampToEdge, MirrorRepeat, Repeat,
};
use metal_assay::SamplerMinMagFilter::{Linear, Nearest};
use metal_assay::{
    PixelFormat, SamplerAddressMode, SamplerBorderColor, SamplerDescriptor, SamplerMipFilter, Texture,
    TextureDescriptor, TextureType,
};
use rand::Rng;

use crate::harness::{Gpu, positions};
use crate::support::random;

/// The red of a pixel. `z` is its plane or its slice.
fn red(level: usize, [x, y, z]: [i64; 3]) -> f64 {
    ((x * 37 + y * 101 + z * 59 + x * y * 7 + level as i64 * 83) % 64) as f64
}

fn texture(gpu: &Gpu, descriptor: &TextureDescriptor) -> Texture {
    let texture = gpu.device.make_texture(descriptor).unwrap();
    for level in 0..descriptor.mipmap_level_count {
        let size = descriptor.level_size(level);
        for slice in 0..descriptor.slice_count() {
            let pixels: Vec<_> = positions([size.width, size.height, size.depth].map(|side| side as u32))
                .map(|[x, y, z]| red(level, [x, y, z + slice as u32].map(i64::from)) as f32)
                .collect();
            texture.replace_region(texture.region(level, slice), &pixels).unwrap();
        }
    }
    texture
}

fn address(i: i64, size: i64, mode: SamplerAddressMode) -> Option<i64> {
    let mirrored = |i: i64| if i < 0 { -1 - i } else { i };
    match mode {
        ClampToEdge => Some(i.clamp(0, size - 1)),
        MirrorClampToEdge => Some(mirrored(i).min(size - 1)),
        Repeat => Some(i.rem_euclid(size)),
        MirrorRepeat => Some(size - 1 - mirrored(i.rem_euclid(2 * size) - size)),
        ClampToZero | ClampToBorderColor => (0..size).contains(&i).then_some(i),
    }
}

/// Filters a level of a 3-D texture along the axes from `axis` on. `at` has the pixels chosen so far.
fn filter(s: &SamplerDescriptor, linear: bool, level: usize, point: [f64; 3], axis: usize, at: [i64; 3]) -> f64 {
    let Some(&coordinate) = point.get(axis) else { return red(level, at) };
    let (size, mode) =
        ((SIZE[axis] as i64 >> level).max(1), [s.s_address_mode, s.t_address_mode, s.r_address_mode][axis]);
    let value = |i: f64| match address(i as i64, size, mode) {
        Some(i) => {
            filter(s, linear, level, point, axis + 1, std::array::from_fn(|k| if k == axis { i } else { at[k] }))
        }
        None => f64::from(mode == ClampToBorderColor),
    };
    let position = coordinate * if s.normalized_coordinates { size as f64 } else { 1.0 };
    let first = (position - 0.5).floor();
    let past = position - 0.5 - first;
    if linear { value(first) * (1.0 - past) + value(first + 1.0) * past } else { value(position.floor()) }
}

const SIZE: [usize; 3] = [7, 4, 5];

fn sample(s: &SamplerDescriptor, [x, y, z, lod]: [f64; 4]) -> f64 {
    let lod = lod.clamp(s.lod_min_clamp.into(), s.lod_max_clamp.into());
    let linear = Linear == if lod > 0.0 { s.min_filter } else { s.mag_filter };
    let (level, lod) = (|level: f64| filter(s, linear, level as usize, [x, y, z], 0, [0; 3]), lod.min(2.0));
    match s.mip_filter {
        SamplerMipFilter::NotMipmapped => level(0.0),
        SamplerMipFilter::Nearest => level((lod - 0.5).ceil()),
        SamplerMipFilter::Linear => level(lod.floor()) * (1.0 - lod.fract()) + level(lod.ceil()) * lod.fract(),
    }
}

#[test]
fn every_filter_and_address_mode() {
    const POINTS: usize = 100;
    let gpu = Gpu::new(
        "struct Arguments { sampler state; };
        kernel void look(texture3d<float> t, device Arguments* arguments, device float4* points, device float* out,
                         uint i [[thread_position_in_grid]], uint group [[threadgroup_position_in_grid]]) {
            out[i] = t.sample(arguments[group].state, points[i].xyz, level(points[i].w)).r;
        }",
    );
    let plain = TextureDescriptor::new(TextureType::Type3D, PixelFormat::R32Float, SIZE);
    let (texture, mut random) = (texture(&gpu, &TextureDescriptor { mipmap_level_count: 3, ..plain }), random());
    let modes = [ClampToEdge, MirrorClampToEdge, Repeat, MirrorRepeat, ClampToZero, ClampToBorderColor];
    let samplers: [_; 72] = std::array::from_fn(|i| SamplerDescriptor {
        s_address_mode: modes[i % 6],
        t_address_mode: modes[random.random_range(0..4)],
        r_address_mode: modes[if i % 5 == 0 { i % 6 } else { random.random_range(0..4) }],
        mag_filter: [Nearest, Linear][i / 6 % 2],
        min_filter: [Nearest, Linear][i / 12 % 2],
        mip_filter: [SamplerMipFilter::NotMipmapped, SamplerMipFilter::Nearest, SamplerMipFilter::Linear][i / 24],
        border_color: SamplerBorderColor::OpaqueWhite,
        normalized_coordinates: i != 4 && i != 18,
        lod_min_clamp: [0.0, 0.0, 0.75][random.random_range(0..3)],
        lod_max_clamp: [1.25, 100.0][random.random_range(0..2)],
        support_argument_buffers: true,
        ..SamplerDescriptor::default()
    });
    let states = samplers.each_ref().map(|sampler| gpu.device.make_sampler_state(sampler).gpu_resource_id());
    let count = samplers.len() * POINTS;
    let points: Vec<_> = (0..count).map(|_| [0; 4].map(|_| random.random_range(-96..192) as f32 / 64.0)).collect();
    let out = gpu.zeros::<f32>(count);
    let launch = gpu.kernel("look").input(&states).input(&points).buffer(&out);
    launch.encoder.set_texture(&texture, 0);
    launch.threads(count, POINTS);
    for (i, (point, got)) in points.iter().zip(out.to_vec::<f32>()).enumerate() {
        let sampler = &samplers[i / POINTS];
        let want = sample(sampler, point.map(f64::from));
        assert!((f64::from(got) - want).abs() < 1e-4, "{got}, not {want}, at {point:?} with {sampler:?}");
    }
}

/// Each expression on the texture `t`, of the Metal type `name`, has its value.
#[track_caller]
fn check(name: &str, descriptor: &TextureDescriptor, cases: &[(&str, [f64; 4])]) {
    let stores: String = cases.iter().map(|(call, _)| format!("*out++ = float4({call});\n")).collect();
    let gpu = Gpu::new(&format!(
        "constexpr sampler nearest(mip_filter::nearest), smooth(filter::linear, mip_filter::linear);
         kernel void look({name} t, device float4* out) {{ {stores} }}"
    ));
    let (texture, out) = (texture(&gpu, descriptor), gpu.zeros::<[f32; 4]>(cases.len()));
    let launch = gpu.kernel("look").buffer(&out);
    launch.encoder.set_texture(&texture, 0);
    launch.threads(1, 1);
    for ((call, want), got) in cases.iter().zip(out.to_vec::<[f32; 4]>()) {
        assert!((0..4).all(|k| (f64::from(got[k]) - want[k]).abs() < 1e-3), "{call} is {got:?}, not {want:?}");
    }
}

fn colour(red: f64) -> [f64; 4] {
    [red, 0.0, 0.0, 1.0]
}

#[test]
fn the_options_of_a_2d_array() {
    let plain = TextureDescriptor::new(TextureType::Type2DArray, PixelFormat::R32Float, [8, 4]);
    let at = |x, y| red(0, [x, y, 1]);
    check(
        "texture2d_array<half>",
        &TextureDescriptor { mipmap_level_count: 3, array_length: 2, ..plain },
        &[
            ("t.sample(nearest, float2(0.3, 0.6), 1)", colour(at(2, 2))),
            ("t.sample(nearest, float2(0.3, 0.6), 9, {3, -1})", colour(at(5, 1))),
            ("t.sample(nearest, float2(0.3, 0.6), 1, level(0), {3, -1})", colour(at(5, 1))),
            ("t.sample(smooth, float2(0.25, 0.625), 1)", colour((at(1, 2) + at(2, 2)) / 2.0)),
            ("t.sample(nearest, 0.6, 1, gradient2d(float2(0.25, 0), float2(0, 0.25)))", colour(red(1, [2, 1, 1]))),
            ("t.sample(nearest, 0.6, 0, min_lod_clamp(2))", colour(red(2, [1, 0, 0]))),
            ("t.gather(nearest, float2(0.25, 0.5), 1)", [at(1, 2), at(2, 2), at(2, 1), at(1, 1)]),
            ("t.gather(nearest, float2(0.25, 0.5), 1, int2(1, 0), component::w)", [1.0; 4]),
            ("t.sample(sampler(coord::pixel, address::clamp_to_zero), float2(8.5, 1), 1)", colour(0.0)),
            ("t.sample(sampler(s_address::repeat, t_address::mirrored_repeat), 1.3, 1)", colour(at(2, 2))),
            ("t.sample(sampler(address::clamp_to_border, border_color::opaque_white), -1, 1)", [1.0; 4]),
            ("t.sample(sampler(mip_filter::linear, lod_clamp(1, 1)), 0.6, 1)", colour(red(1, [2, 1, 1]))),
            ("t.sample(nearest, float2(NAN, INFINITY), 1).a", [1.0; 4]),
        ],
    );
}

#[test]
fn a_line() {
    let descriptor = TextureDescriptor::new(TextureType::Type1D, PixelFormat::R32Float, 4);
    let want = 0.75 * red(0, [1, 0, 0]) + 0.25 * red(0, [2, 0, 0]);
    check("texture1d<float>", &descriptor, &[("t.sample(smooth, 1.75 / 4)", colour(want))]);
}

#[test]
fn depths_are_compared_before_filtering() {
    // The pixels are 0 and 37 above 37 and 17.
    check(
        "depth2d<float>",
        &TextureDescriptor::new(TextureType::Type2D, PixelFormat::Depth32Float, [2, 2]),
        &[
            ("t.read(uint2(1, 1))", [17.0; 4]),
            ("t.sample(smooth, 0.5)", [22.75; 4]),
            ("t.sample_compare(sampler(filter::linear, compare_func::less), 0.5, 10)", [0.75; 4]),
            ("t.gather_compare(sampler(compare_func::greater_equal), 0.5, 17)", [0.0, 1.0, 0.0, 1.0]),
        ],
    );
}

#[test]
fn cubes_have_no_seams() {
    let plain = TextureDescriptor::new(TextureType::CubeArray, PixelFormat::R32Float, [4, 4]);
    let at = |x, y, face: i64| red(0, [x, y, 6 + face]);
    check(
        "texturecube_array<float>",
        &TextureDescriptor { mipmap_level_count: 2, array_length: 2, ..plain },
        &[
            // Column 3 and row 1 of each face.
            ("t.sample(nearest, float3(4, 1, -3), 1)", colour(at(3, 1, 0))),
            ("t.sample(nearest, float3(-4, 1, 3), 1)", colour(at(3, 1, 1))),
            ("t.sample(nearest, float3(3, 4, -1), 1)", colour(at(3, 1, 2))),
            ("t.sample(nearest, float3(3, -4, 1), 1)", colour(at(3, 1, 3))),
            ("t.sample(nearest, float3(3, 1, 4), 1)", colour(at(3, 1, 4))),
            ("t.sample(nearest, float3(-3, 1, -4), 1)", colour(at(3, 1, 5))),
            ("t.sample(smooth, float3(4, 1, 4), 1)", colour((at(3, 1, 4) + at(0, 1, 0)) / 2.0)),
            ("t.sample(smooth, float3(3, 4, -4), 1)", colour((at(0, 0, 5) + at(3, 0, 2)) / 2.0)),
            ("t.sample(nearest, float3(3, 1, 4), 1, gradientcube(float3(4, 0, 0), 0))", colour(red(1, [1, 0, 10]))),
        ],
    );
}
