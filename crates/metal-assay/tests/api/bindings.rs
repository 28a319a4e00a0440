//! What the host binds, against what the kernel declares.

use metal_assay::Kind;

use crate::support::{Gpu, NEGATE, NUMBER, bind, numbers};

const VOLUME: &str = "
kernel void volume(device uint* out, constant uint3& size) { out[0] = size.x * size.y * size.z; }";

const REVERSE: &str = "
kernel void reverse(device uint* data, threadgroup uint* tile, uint t [[thread_position_in_threadgroup]],
                    uint size [[threads_per_threadgroup]]) {
    tile[t] = data[t];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    data[t] = tile[size - 1 - t];
}";

#[test]
fn an_argument_that_is_used_must_be_bound() {
    let gpu = Gpu::new();
    gpu.run(NEGATE, &[&gpu.words("x", 4)], 1, 4);
    let finding = gpu.only(Kind::InvalidBinding, &["`out`", "index 1"]);
    assert_eq!(finding.locations[0].position.line, 3);
    assert!(finding.locations[1].position.file.ends_with("support.rs"));
    assert!(gpu.report().dispatches.is_empty());
}

#[test]
fn an_argument_that_is_not_used_need_not_be() {
    let gpu = Gpu::new();
    let out = gpu.words("out", 1);
    gpu.run(
        "kernel void seven(device uint* out, device uint* spare, threadgroup uint* tile) { *out = 7; }",
        &[&out],
        1,
        1,
    );
    gpu.assert_clean();
    assert_eq!(out.to_vec::<u32>(), [7]);
}

fn volume(size: &[u32]) -> (Gpu, u32) {
    let gpu = Gpu::new();
    let out = gpu.words("out", 1);
    gpu.encode(|encoder| {
        bind(encoder, &gpu.pipeline(VOLUME), &[&out]);
        encoder.set_bytes(size, 1);
        encoder.dispatch_threads(1, 1);
    });
    (gpu, out.to_vec()[0])
}

#[test]
fn a_vector_of_three_needs_its_padding() {
    volume(&[2, 3, 4]).0.only(Kind::InvalidBinding, &["12 bytes", "takes 16", "packed_uint3"]);
    let (gpu, product) = volume(&[2, 3, 4, 0]);
    gpu.assert_clean();
    assert_eq!(product, 24);
}

#[test]
fn set_bytes_takes_4096_bytes() {
    volume(&[1; 1025]).0.only(Kind::InvalidBinding, &["4100", "4096"]);
    volume(&[1; 1024]).0.assert_clean();
}

#[test]
fn the_data_of_set_bytes_is_read_only() {
    let gpu = Gpu::new();
    gpu.encode(|encoder| {
        encoder.set_compute_pipeline_state(&gpu.pipeline(NUMBER));
        encoder.set_bytes(&[0u32; 4], 0);
        encoder.dispatch_threads(4, 4);
    });
    gpu.only(Kind::InvalidBinding, &["`out[0]`", "setBytes"]);
}

fn number_at(offset: usize) -> (Gpu, Vec<u32>) {
    let gpu = Gpu::new();
    let out = gpu.words("out", 4);
    gpu.encode(|encoder| {
        bind(encoder, &gpu.pipeline(NUMBER), &[&out]);
        encoder.set_buffer_offset(offset, 0);
        encoder.dispatch_threads(2, 2);
    });
    (gpu, out.to_vec())
}

#[test]
fn an_offset_is_aligned_and_inside_the_buffer() {
    number_at(2).0.only(Kind::Misaligned, &["offset 2", "multiple of 4"]);
    number_at(16).0.only(Kind::InvalidBinding, &["0 bytes after offset 16"]);
    number_at(usize::MAX).0.only(Kind::InvalidBinding, &["0 bytes"]);
    number_at(12).0.only(Kind::OutOfBounds, &["`out[1]`", "1 element (4 bytes) after offset 12"]);
    let (gpu, out) = number_at(8);
    gpu.assert_clean();
    assert_eq!(out, [0, 0, 1, 2]);
}

#[test]
fn the_last_buffer_index_is_30() {
    for index in [30, 31] {
        let gpu = Gpu::new();
        gpu.encode(|encoder| encoder.set_buffer(&gpu.words("x", 1), 0, index));
        match index {
            30 => gpu.assert_clean(),
            _ => drop(gpu.only(Kind::InvalidBinding, &["index 31"])),
        }
    }
}

fn reverse(count: u32, length: Option<usize>) -> (Gpu, Vec<u32>) {
    let gpu = Gpu::new();
    let data = gpu.buffer("data", &numbers(count));
    gpu.encode(|encoder| {
        bind(encoder, &gpu.pipeline(REVERSE), &[&data]);
        length.inspect(|&length| encoder.set_threadgroup_memory_length(length, 0));
        encoder.dispatch_threadgroups(1, count as usize);
    });
    (gpu, data.to_vec())
}

#[test]
fn threadgroup_memory_needs_a_length_that_is_a_multiple_of_16() {
    reverse(5, None).0.only(Kind::InvalidBinding, &["`tile`", "no length"]);
    reverse(5, Some(0)).0.only(Kind::InvalidBinding, &["no length"]);
    reverse(5, Some(20)).0.only(Kind::InvalidBinding, &["multiple of 16", "up to 32"]);
    let (gpu, data) = reverse(5, Some(32));
    gpu.assert_clean();
    assert_eq!(data, [5, 4, 3, 2, 1]);
}

#[test]
fn threadgroup_memory_ends_at_32_kilobytes() {
    reverse(5, Some(32768 + 16)).0.only(Kind::InvalidDispatch, &["32784", "32768"]);
    reverse(5, Some(32768)).0.assert_clean();
}

#[test]
fn a_threadgroup_length_counts_bytes() {
    let report = reverse(32, Some(32)).0.report();
    assert_eq!(report.findings.len(), 2);
    assert!(
        report.findings.iter().all(|finding| finding.kind == Kind::OutOfBounds && finding.help.contains("need 128"))
    );
    reverse(32, Some(128)).0.assert_clean();
}
