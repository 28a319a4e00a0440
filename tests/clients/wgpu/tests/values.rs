//! Each program is compared with the same sum on the CPU.

use wgpu::util::DeviceExt;
use wgpu::{BindingResource, Features, TextureFormat, TextureUsages};
use wgpu_programs::Gpu;

fn numbers(count: u32) -> Vec<u32> {
    (0..count).map(|i| i.wrapping_mul(2_654_435_761) >> 16).collect()
}

/// Runs `body` in one thread for each value, with `x` as that value, and gives what each returns.
fn map(features: Features, declarations: &str, body: &str, values: &[u32]) -> Vec<u32> {
    let gpu = Gpu::with(features);
    let source = format!(
        "{declarations}
        @group(0) @binding(0) var<storage, read_write> data: array<u32>;
        fn apply(x: u32, i: u32) -> u32 {{ {body} }}
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3u) {{ data[id.x] = apply(data[id.x], id.x); }}"
    );
    let data = gpu.buffer("data", values);
    let groups = values.len() as u32 / 64;
    gpu.run(&gpu.pipeline("map", &source), &[data.as_entire_binding()], |pass| pass.dispatch_workgroups(groups, 1, 1));
    gpu.read(&data)
}

#[test]
fn block_sums() {
    let values = numbers(4096);
    let expected: Vec<u32> = values.chunks(256).map(|block| block.iter().sum()).collect();
    assert_eq!(Gpu::with(Features::empty()).block_sums(&values, "workgroupBarrier();"), expected);
}

#[test]
fn integers() {
    let body = "return x / (i % 3) + u32(i32(x) % -7) + countOneBits(x) + firstLeadingBit(x | 1) + extractBits(x, 3, 5)
        + (reverseBits(x) >> 20) + dot4U8Packed(x, 0x01020304) + u32(abs(-i32(x))) + u32(f32(x) * 0.5);";
    let expected = |(x, i): (u32, u32)| {
        let dot: u32 = x.to_le_bytes().iter().zip([4, 3, 2, 1]).map(|(&byte, weight)| u32::from(byte) * weight).sum();
        let bits = x.count_ones() + (x | 1).ilog2() + (x >> 3 & 31) + (x.reverse_bits() >> 20);
        x.checked_div(i % 3).unwrap_or(x) + x % 7 + bits + dot + x + x / 2
    };
    let values = numbers(256);
    assert_eq!(map(Features::empty(), "", body, &values), Vec::from_iter(values.into_iter().zip(0..).map(expected)));
}

#[test]
fn floats_and_matrices() {
    let body = "let v = mat2x2f(1, 2, 3, 4) * vec2f(f32(x % 16), 1);
        let halves = unpack2x16float(pack2x16float(v));
        return u32(halves.x + halves.y + modf(v.x + 0.5).whole + f32(frexp(8.0 + v.y * 0).exp) + f32(f16(v.y) * 2h));";
    let expected = |x: &u32| (x % 16 + 3) * 2 + (x % 16 * 2 + 4) * 3 + 4;
    let values = numbers(128);
    assert_eq!(map(Features::SHADER_F16, "enable f16;", body, &values), Vec::from_iter(values.iter().map(expected)));
}

#[test]
fn subgroups() {
    let body =
        "return subgroupAdd(x) + subgroupExclusiveAdd(x) + subgroupShuffleXor(x, 1u) + subgroupBallot(i % 32 < 4).x;";
    let values = numbers(128);
    let expected = |i: usize| {
        let group = &values[i / 32 * 32..][..32];
        group.iter().sum::<u32>() + group[..i % 32].iter().sum::<u32>() + values[i ^ 1] + 15
    };
    assert_eq!(map(Features::SUBGROUP, "", body, &values), Vec::from_iter((0..128).map(expected)));
}

#[test]
fn atomics_with_immediates_and_an_indirect_dispatch() {
    let gpu = Gpu::with(Features::IMMEDIATES);
    let source = "
        @group(0) @binding(0) var<storage, read> values: array<u32>;
        @group(0) @binding(1) var<storage, read_write> bins: array<atomic<u32>, 16>;
        var<immediate> shift: u32;
        var<workgroup> own: array<atomic<u32>, 16>;
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
            if id.x < arrayLength(&values) { atomicAdd(&own[(values[id.x] >> shift) % 16], 1); }
            workgroupBarrier();
            if i < 16 {
                loop {
                    let old = atomicLoad(&bins[i]);
                    if atomicCompareExchangeWeak(&bins[i], old, old + atomicLoad(&own[i])).exchanged { break; }
                }
            }
        }";
    let values = numbers(1000);
    let (input, bins, grid) =
        (gpu.buffer("values", &values), gpu.buffer("bins", &[0u32; 16]), gpu.buffer("grid", &[16u32, 1, 1]));
    gpu.run(&gpu.pipeline("histogram", source), &[input.as_entire_binding(), bins.as_entire_binding()], |pass| {
        pass.set_immediates(0, &3u32.to_le_bytes());
        pass.dispatch_workgroups_indirect(&grid, 0);
    });
    let expected = (0..16).map(|bin| values.iter().filter(|&x| (x >> 3) % 16 == bin).count() as u32);
    assert_eq!(gpu.read::<u32>(&bins), Vec::from_iter(expected));
}

#[test]
fn textures() {
    let gpu = Gpu::with(Features::empty());
    let source = "
        @group(0) @binding(0) var input: texture_2d<f32>;
        @group(0) @binding(1) var nearest: sampler;
        @group(0) @binding(2) var output: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(8, 8)
        fn main(@builtin(global_invocation_id) id: vec3u) {
            let mirrored = textureSampleLevel(input, nearest, (vec2f(id.yx) + 0.5) / vec2f(textureDimensions(input)), 0);
            textureStore(output, id.xy, vec4f(mirrored.rg, textureLoad(input, id.xy, 0).ba));
        }";
    let size = wgpu::Extent3d { width: 64, height: 64, depth_or_array_layers: 1 };
    let descriptor = |usage| wgpu::TextureDescriptor {
        label: None,
        size,
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: TextureFormat::Rgba8Unorm,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    };
    let pixels: Vec<u32> = numbers(4096).iter().map(|x| x.wrapping_mul(65_599)).collect();
    let sampled = descriptor(TextureUsages::TEXTURE_BINDING);
    let input =
        gpu.device.create_texture_with_data(&gpu.queue, &sampled, Default::default(), bytemuck::cast_slice(&pixels));
    let output = gpu.device.create_texture(&descriptor(TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC));
    let (views, sampler) = (
        [&input, &output].map(|it| it.create_view(&Default::default())),
        gpu.device.create_sampler(&Default::default()),
    );
    let resources = [
        BindingResource::TextureView(&views[0]),
        BindingResource::Sampler(&sampler),
        BindingResource::TextureView(&views[1]),
    ];
    gpu.run(&gpu.pipeline("transpose", source), &resources, |pass| pass.dispatch_workgroups(8, 8, 1));

    let buffer = gpu.buffer("pixels", &[0u32; 4096]);
    let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(256), rows_per_image: None };
    let mut encoder = gpu.device.create_command_encoder(&Default::default());
    encoder.copy_texture_to_buffer(output.as_image_copy(), wgpu::TexelCopyBufferInfo { buffer: &buffer, layout }, size);
    gpu.queue.submit([encoder.finish()]);
    let expected = (0..4096).map(|i| pixels[i % 64 * 64 + i / 64] & 0xffff | pixels[i] & 0xffff_0000);
    assert_eq!(gpu.read::<u32>(&buffer), Vec::from_iter(expected));
}
