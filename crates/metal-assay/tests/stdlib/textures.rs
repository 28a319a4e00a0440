//! Reading and writing textures: every format, every type, and what lies outside.

use metal_assay::{CompileOptions, Device, PixelFormat, Texture, TextureDescriptor, TextureType};
use rand::Rng;

use crate::harness::{Gpu, assert_same, positions, succeed};
use crate::pack::Norm;
use crate::support::random;

const WIDTH: usize = 70;

fn is_writable(texture: &Texture) -> bool {
    use PixelFormat::{B5g6r5Unorm, Depth16Unorm, Depth32Float};
    !matches!(texture.descriptor().pixel_format, B5g6r5Unorm | Depth16Unorm | Depth32Float)
}

/// Reads each of the `name` textures, and writes `colours` over those that can be written.
/// Colours are 32-bit values, texture after texture.
fn exchange(device: &Device, name: &str, textures: &[Texture], colours: &[[u32; 4]]) -> Vec<[u32; 4]> {
    // Few formats allow `access::read_write`, so one kernel reads and another writes.
    let kernel = |access: &str, body: String| {
        format!(
            "kernel void {access}(metal::array<metal::texture1d<{name}, metal::access::{access}>, {}> textures,
                                  device {name}4* colours, uint2 at [[thread_position_in_grid]]) {{ {body}; }}\n",
            textures.len()
        )
    };
    let colour = format!("colours[at.y * {WIDTH} + at.x]");
    let source = kernel("read", format!("{colour} = textures[at.y].read(at.x)"))
        + &kernel(
            "write",
            format!("if (!metal::is_null_texture(textures[at.y])) textures[at.y].write({colour}, at.x)"),
        );
    let gpu =
        Gpu { library: succeed(device.make_library(&source, &CompileOptions::default())), device: device.clone() };
    let before = gpu.buffer(colours);
    for (kernel, colours) in [("read", &before), ("write", &gpu.buffer(colours))] {
        let launch = gpu.kernel(kernel).buffer(colours);
        for (index, texture) in textures.iter().enumerate() {
            if kernel == "read" || is_writable(texture) {
                launch.encoder.set_texture(texture, index);
            }
        }
        // A SIMD-group spans two textures.
        launch.threads([WIDTH, textures.len()], [16, 2]);
    }
    before.to_vec()
}

/// A kernel type, the ending of its formats' names if they are integers, and its values from and to bits.
type Kind = (&'static str, &'static str, fn(u32) -> f64, fn(f64) -> u32);
const KINDS: [Kind; 3] = [
    ("float", "", |bits| f32::from_bits(bits).into(), |x| (x as f32).to_bits()),
    ("uint", "Uint", f64::from, |x| x as u32),
    ("int", "Sint", |bits| (bits as i32).into(), |x| x as i32 as u32),
];

/// The host's own conversions are the reference. They leave sRGB colours as they are stored.
#[test]
fn every_format_is_read_and_written() {
    let (device, mut random) = (Device::system_default().unwrap(), random());
    for (name, ending, value, bits) in KINDS {
        let fits = |format: &&PixelFormat| format.is_integer() != ending.is_empty() && format.name().ends_with(ending);
        let (mut textures, mut stored) = (vec![], vec![]);
        for &format in PixelFormat::ALL.iter().filter(fits) {
            let texture = device.make_texture(&TextureDescriptor::new(TextureType::Type1D, format, WIDTH)).unwrap();
            let bytes: Vec<u8> = (0..WIDTH * format.bytes_per_pixel()).map(|_| random.random()).collect();
            texture.replace_region(texture.region(0, 0), &bytes).unwrap();
            textures.push(texture);
            stored.push(bytes);
        }
        // Few digits, so that no result hangs on how a product is rounded, but beyond the formats' ranges.
        let scale = if ending.is_empty() { -9..-3 } else { -2..24 };
        let mut number = || f64::from(random.random_range(-63..64)) * 2f64.powi(random.random_range(scale.clone()));
        let written: Vec<_> = (0..WIDTH * textures.len()).map(|_| [0; 4].map(|_| bits(number()))).collect();
        let read = exchange(&device, name, &textures, &written);

        for (i, texture) in textures.iter().enumerate() {
            let format = texture.descriptor().pixel_format;
            let is_srgb = |channel| channel < 3 && format.name().ends_with("srgb");
            for (pixel, got) in stored[i].chunks(format.bytes_per_pixel()).zip(&read[i * WIDTH..]) {
                for (k, (got, want)) in got.map(value).into_iter().zip(format.decode(pixel)).enumerate() {
                    let want = if is_srgb(k) { Norm::Srgb.decode((want * 255.0).round() as u32, 8) } else { want };
                    let rounded = ending.is_empty() && (got - want).abs() < 2e-6 * want.abs();
                    let same = got == want || rounded || got.is_nan() && want.is_nan();
                    assert!(same, "channel {k} of {pixel:?} as {format:?} is {got}, not {want}");
                }
            }
            if !is_writable(texture) {
                continue;
            }
            let want = written[i * WIDTH..][..WIDTH].iter().flat_map(|colour| {
                format.encode(std::array::from_fn(|k| match value(colour[k]) {
                    x if is_srgb(k) => f64::from(Norm::Srgb.encode(x, 8)) / 255.0,
                    x => x,
                }))
            });
            assert_same(format.name(), &texture.get_bytes::<u8>(texture.region(0, 0)).unwrap(), want);
        }
    }
}

#[test]
fn floats_of_11_bits_round_to_even_and_stay_finite() {
    let (device, format) = (Device::system_default().unwrap(), PixelFormat::Rg11b10Float);
    let texture = device.make_texture(&TextureDescriptor::new(TextureType::Type1D, format, WIDTH)).unwrap();
    let tiny = 2f32.powi(-20);
    let cases = [(64.5, 64.0), (65.5, 66.0), (64.51, 65.0), (2.75 * tiny, 3.0 * tiny), (1e9, 65024.0), (-1.0, 0.0)];
    let cases = [&cases[..], &[(f32::INFINITY, f32::INFINITY)]].concat();
    let colours: Vec<_> = (0..WIDTH).map(|i| [cases[i % cases.len()].0.to_bits(); 4]).collect();
    exchange(&device, "float", std::slice::from_ref(&texture), &colours);
    let stored = texture.get_bytes::<u8>(texture.region(0, 0)).unwrap();
    for ((written, want), pixel) in cases.into_iter().zip(stored.chunks(4)) {
        assert_eq!(format.decode(pixel)[0], f64::from(want), "{written}");
    }
}

/// Each pixel's place, as the digits of one number: level, slice or plane, row, column.
fn numbered(gpu: &Gpu, descriptor: &TextureDescriptor) -> Texture {
    let texture = gpu.device.make_texture(descriptor).unwrap();
    for level in 0..descriptor.mipmap_level_count {
        let size = descriptor.level_size(level);
        for slice in 0..descriptor.slice_count() {
            let places = positions([size.width, size.height, size.depth].map(|side| side as u32));
            let first = (level * 10_000 + slice * 100) as u32;
            let pixels: Vec<_> = places.map(|[x, y, z]| first + z * 100 + y * 10 + x).collect();
            texture.replace_region(texture.region(level, slice), &pixels).unwrap();
        }
    }
    texture
}

#[test]
fn every_type_finds_its_pixels() {
    use TextureType::{Cube, CubeArray, TextureBuffer, Type1DArray, Type2D, Type2DArray, Type3D};
    // A pixel inside, its number, and then pixels outside.
    let cases = [
        (TextureBuffer, [8, 1, 1], 1, 1, "7", 7, ["8", "UINT_MAX"]),
        (Type1DArray, [8, 1, 1], 1, 3, "ushort(5), 2", 205, ["8, 0", "0, 3"]),
        (Type2D, [8, 4, 1], 3, 1, "uint2(3, 1), 1", 10_013, ["uint2(4, 0), 1", "uint2(0), 3"]),
        (Type2DArray, [8, 4, 1], 2, 3, "ushort2(2, 1), 2, 1", 10_212, ["uint2(0, 4), 0", "uint2(0), 3"]),
        (Type3D, [8, 4, 6], 2, 1, "uint3(3, 1, 2), 1", 10_213, ["uint3(0, 0, 3), 1", "uint3(-1)"]),
        (Cube, [4, 4, 1], 2, 1, "uint2(1, 0), 5, 1", 10_501, ["uint2(0), 6", "uint2(4), 0"]),
        (CubeArray, [4, 4, 1], 1, 2, "uint2(3, 2), 4, 1", 1023, ["uint2(0), 0, 2", "uint2(0), 0, 0, 99"]),
    ];
    for (texture_type, size, mipmap_level_count, array_length, inside, number, [outside, beyond]) in cases {
        let gpu = Gpu::new(&format!(
            "kernel void visit({}<uint, access::read_write> t, device uint4* out) {{
                t.write(99, {outside});
                t.write(99, {beyond});
                t.fence();
                out[0] = t.read({inside});
                out[1] = t.read({outside}) | t.read({beyond});
                t.write(77777, {inside});
            }}",
            texture_type.name()
        ));
        let plain = TextureDescriptor::new(texture_type, PixelFormat::R32Uint, size);
        let descriptor = TextureDescriptor { mipmap_level_count, array_length, ..plain };
        let texture = numbered(&gpu, &descriptor);
        let pixels = || {
            let regions = (0..mipmap_level_count).flat_map(|l| (0..descriptor.slice_count()).map(move |s| (l, s)));
            regions.flat_map(|(l, s)| texture.get_bytes::<u32>(texture.region(l, s)).unwrap()).collect::<Vec<_>>()
        };
        let (before, out) = (pixels(), gpu.zeros::<u32>(8));
        let launch = gpu.kernel("visit").buffer(&out);
        launch.encoder.set_texture(&texture, 0);
        launch.threads(1, 1);
        assert_eq!(out.to_vec::<u32>(), [number, 0, 0, 1, 0, 0, 0, 1], "{texture_type:?}");
        assert_same(texture_type.name(), &pixels(), before.iter().map(|&x| if x == number { 77_777 } else { x }));
    }
}

#[test]
fn sizes() {
    let gpu = Gpu::new(
        "kernel void measure(texture3d<uint> v, texturecube_array<uint> c, device uint4* out) {
            out[0] = uint4(v.get_width(), v.get_height(1), v.get_depth(2), v.get_num_mip_levels());
            out[1] = uint4(c.get_width(), c.get_array_size(), is_null_texture(c), is_null_texture(texture2d<half>()));
        }",
    );
    let plain = |texture_type, size: [usize; 3]| TextureDescriptor::new(texture_type, PixelFormat::R32Uint, size);
    let volume = numbered(&gpu, &TextureDescriptor { mipmap_level_count: 3, ..plain(TextureType::Type3D, [5, 7, 9]) });
    let cubes = numbered(&gpu, &TextureDescriptor { array_length: 3, ..plain(TextureType::CubeArray, [4, 4, 1]) });
    let out = gpu.zeros::<u32>(8);
    let launch = gpu.kernel("measure").buffer(&out);
    launch.encoder.set_texture(&volume, 0);
    launch.encoder.set_texture(&cubes, 1);
    launch.threads(1, 1);
    assert_eq!(out.to_vec::<u32>(), [5, 3, 2, 3, 4, 3, 0, 1]);
}

#[test]
fn atomics() {
    let gpu = Gpu::new(
        "kernel void count(texture2d<uint, access::read_write, memory_coherence_device> t,
                           uint i [[thread_position_in_grid]]) {
            t.atomic_fetch_add(uint2(i % 3, 0), 1);
            t.atomic_fetch_max(uint2(0, 1), i);
            uint4 seen = t.atomic_load(uint2(1, 1));
            while (!t.atomic_compare_exchange_weak(uint2(1, 1), &seen, seen + 2)) {}
        }",
    );
    let texture = numbered(&gpu, &TextureDescriptor::new(TextureType::Type2D, PixelFormat::R32Uint, [2, 2]));
    let launch = gpu.kernel("count");
    launch.encoder.set_texture(&texture, 0);
    launch.threads(300, 64);
    assert_eq!(texture.get_bytes::<u32>(texture.region(0, 0)).unwrap(), [100, 101, 299, 611]);
}
