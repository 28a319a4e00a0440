//! WGSL through naga, and GLSL through glslang and SPIRV-Cross.

use std::{array, iter};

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
    translate("sharpen");
}
