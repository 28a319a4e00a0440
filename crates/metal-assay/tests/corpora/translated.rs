//! WGSL through naga, and GLSL through glslang and SPIRV-Cross.

use std::{array, iter};

use metal_assay::{
    PixelFormat, SamplerAddressMode, SamplerDescriptor, SamplerMinMagFilter, TextureDescriptor, TextureType,
};

use crate::harness::assert_same;
use crate::numbers::Float::F32;
use crate::numbers::random_bytes;
use crate::reference::dot;
use crate::translators::{LENGTHS_INDEX, translate};

#[test]
#[ignore = "make test-corpora"]
fn loops_atomics_and_shared_memory() {
    let input: Vec<u32> = (2..302).collect();
    let next = |&n: &u32| (n != 1).then_some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    let steps: Vec<u32> = input.iter().map(|&n| iter::successors(Some(n), next).count() as u32 - 1).collect();
    for (gpu, name) in translate("collatz") {
        let (numbers, bins) = (gpu.buffer(&input), gpu.zeros::<u32>(8));
        let launch = gpu.kernel(name).buffer(&numbers).buffer(&bins).at(LENGTHS_INDEX).value(4 * 300);
        launch.threadgroup_memory(0, 4 * 64).threadgroups(5, 64);
        assert_same(name, &numbers.to_vec::<u32>(), (0..300).map(|i| steps[i / 64 * 64..=i].iter().sum()));
        assert_same(name, &bins.to_vec(), (0..8).map(|bin| steps.iter().filter(|&n| n % 8 == bin).count() as u32));
    }
}

#[test]
#[ignore = "make test-corpora"]
fn structures_and_matrices() {
    let (particles, field) = (F32.random(0, 8 * 100), F32.random(1, 20));
    let moved = particles.values.chunks(8).enumerate().flat_map(|(id, particle)| {
        let (position, velocity, pull) = (&particle[..3], &particle[4..7], &field.values[12 + id % 2 * 4..]);
        let weight = (id % 3 + 1) as f64 / 4.0;
        let velocity @ [vx, vy, vz] = array::from_fn(|axis| {
            let (a, b) = ((axis + 1) % 3, (axis + 2) % 3);
            let cross = (position[a] * pull[b] - position[b] * pull[a]) / dot(position, position).sqrt();
            (1.0 - weight) * dot(&[0, 4, 8].map(|column| field.values[column + axis]), velocity) + weight * cross
        });
        let [x, y, z] = array::from_fn(|axis| (position[axis] + velocity[(axis + 2) % 3] * pull[3]).clamp(-1.5, 1.5));
        let mass = (-particle[3].abs()).exp() + dot(&velocity, &velocity).sqrt();
        [x, y, z, mass, vx, vy, vz, particle[7].rem_euclid(1.0) + id as f64 / 255.0 + f64::from(id.count_ones())]
    });
    let want: Vec<_> = moved.collect();
    for (gpu, name) in translate("particles") {
        let out = F32.output(&gpu, want.len());
        out.buffer.write(0, &particles.bytes).unwrap();
        gpu.kernel(name).buffer(&out.buffer).input(&field.bytes).at(LENGTHS_INDEX).value(32 * 100).threadgroups(2, 64);
        out.assert_close(name, &want);
    }
}

#[test]
#[ignore = "make test-corpora"]
fn subgroups() {
    let input: Vec<u32> = random_bytes(0, 128).into_iter().map(u32::from).collect();
    let want = (0..128).map(|id| {
        let (group, lane) = (&input[id / 32 * 32..][..32], id % 32);
        let ballot = group.iter().rev().fold(0u32, |bits, n| bits << 1 | n & 1);
        let max = if lane % 3 == 0 { *group.iter().step_by(3).max().unwrap() } else { 0 };
        ballot.wrapping_add(group[lane ^ 5] + group[..lane].iter().sum::<u32>() + max)
    });
    for (gpu, name) in translate("subgroups") {
        let numbers = gpu.buffer(&input);
        gpu.kernel(name).buffer(&numbers).at(LENGTHS_INDEX).value(4 * 128).threadgroups(2, 64);
        assert_same(name, &numbers.to_vec(), want.clone());
    }
}

#[test]
#[ignore = "make test-corpora"]
fn textures() {
    let (width, height) = (13, 10);
    let pixels = random_bytes(0, 4 * width * height);
    let texel =
        |x: usize, y: usize, channel| f64::from(pixels[4 * (y.min(height - 1) * width + x % width) + channel]) / 255.0;
    let sharpened = (0..pixels.len()).map(|i| {
        let (x, y, channel) = (i / 4 % width, i / 4 / width, i % 4);
        // In the order of a gather.
        let around = [(x, y + 1), (x + 1, y + 1), (x + 1, y), (x, y)];
        let blurred = around.iter().map(|&(x, y)| texel(x, y, channel)).sum::<f64>() / 4.0;
        4.0 * texel(x, y, channel) - blurred - texel(around[channel].0, around[channel].1, 1)
    });
    let want: Vec<_> = sharpened.collect();
    let sampler = SamplerDescriptor {
        min_filter: SamplerMinMagFilter::Linear,
        mag_filter: SamplerMinMagFilter::Linear,
        s_address_mode: SamplerAddressMode::Repeat,
        ..SamplerDescriptor::default()
    };
    for (gpu, name) in translate("sharpen") {
        let [source, result] = [PixelFormat::Rgba8Unorm, PixelFormat::Rgba32Float].map(|format| {
            gpu.device.make_texture(&TextureDescriptor::new(TextureType::Type2D, format, [width, height])).unwrap()
        });
        source.replace_region(source.region(0, 0), &pixels).unwrap();
        let launch = gpu.kernel(name);
        launch.encoder.set_texture(&source, 0);
        launch.encoder.set_texture(&result, 1);
        launch.encoder.set_sampler_state(&gpu.device.make_sampler_state(&sampler), 2);
        launch.threadgroups([2, 2], [8, 8]);
        let out = F32.output(&gpu, want.len());
        out.buffer.write(0, &result.get_bytes::<f32>(result.region(0, 0)).unwrap()).unwrap();
        out.assert_close(name, &want);
    }
}
