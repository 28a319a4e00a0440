//! The sizes of dispatches, direct and indirect.

use metal_assay::{ComputePipelineDescriptor, DispatchType, Kind, Severity, Size};

use crate::support::{Gpu, NUMBER, bind, numbers};

fn dispatch(source: &str, threadgroups: impl Into<Size>, size: impl Into<Size>) -> Gpu {
    let gpu = Gpu::new();
    gpu.run(source, &[&gpu.words("out", 4096)], threadgroups, size);
    gpu
}

#[test]
fn a_threadgroup_has_from_1_to_1024_threads() {
    let gpu = dispatch(NUMBER, 1, [32, 33]);
    gpu.only(Kind::InvalidDispatch, &["32x33 = 1056", "at most 1024"]);
    assert!(gpu.report().dispatches.is_empty());
    dispatch(NUMBER, 1, [usize::MAX; 3]).only(Kind::InvalidDispatch, &["at most 1024"]);
    dispatch(NUMBER, 1, [32, 0]).only(Kind::InvalidDispatch, &["empty threadgroups"]);
    dispatch(NUMBER, 1, 1024).assert_clean();
}

#[test]
fn a_grid_is_neither_empty_nor_vast() {
    assert_eq!(dispatch(NUMBER, 0, 32).only(Kind::InvalidDispatch, &["empty grid"]).severity, Severity::Warning);
    dispatch(NUMBER, 1 << 27, 32).only(Kind::InvalidDispatch, &["32 bits"]);
    dispatch(NUMBER, usize::MAX, 32).only(Kind::InvalidDispatch, &["32 bits"]);
}

#[test]
fn the_declared_threadgroup_limit_holds() {
    let source = format!("[[max_total_threads_per_threadgroup(256)]]{NUMBER}");
    dispatch(&source, 1, 257).only(Kind::InvalidDispatch, &["at most 256"]);
    dispatch(&source, 1, 256).assert_clean();
}

#[test]
fn the_descriptor_lowers_the_limit_but_cannot_raise_it() {
    let gpu = Gpu::new();
    let function = gpu.library(NUMBER).make_function("number").unwrap();
    let limit = |threads| {
        let descriptor = ComputePipelineDescriptor { max_total_threads_per_threadgroup: threads, ..Default::default() };
        let pipeline = gpu.make_compute_pipeline_state_with_descriptor(&function, &descriptor);
        pipeline.ok().map(|pipeline| pipeline.max_total_threads_per_threadgroup())
    };
    assert_eq!([None, Some(64), Some(2048)].map(limit), [Some(1024), Some(64), None]);
    gpu.only(Kind::ApiMisuse, &["2048"]);
}

#[test]
fn declared_and_host_sized_threadgroup_memory_add_up() {
    let source = "
    kernel void both(device uint* out, threadgroup uint* set, uint t [[thread_position_in_grid]]) {
        threadgroup uint declared[4096];
        declared[t] = set[t] = t;
        threadgroup_barrier(mem_flags::mem_threadgroup);
        out[t] = declared[1 - t] + set[1 - t];
    }";
    for length in [16384, 16400] {
        let gpu = Gpu::new();
        let pipeline = gpu.pipeline(source);
        assert_eq!(pipeline.static_threadgroup_memory_length(), 16384);
        gpu.encode(|encoder| {
            bind(encoder, &pipeline, &[&gpu.words("out", 2)]);
            encoder.set_threadgroup_memory_length(length, 0);
            encoder.dispatch_threads(2, 2);
        });
        match length {
            16384 => gpu.assert_clean(),
            _ => drop(gpu.only(Kind::InvalidDispatch, &["32784"])),
        }
    }
}

#[test]
fn an_indirect_dispatch_reads_what_an_earlier_kernel_wrote() {
    let plan = "kernel void plan(device uint* size) { size[1] = size[0]; size[2] = size[3] = 1; }";
    for threadgroups in [0, 3] {
        let gpu = Gpu::new();
        let (size, out) = (gpu.buffer("size", &[threadgroups, 9, 9, 9]), gpu.words("out", 96));
        gpu.submit(|commands| {
            let encoder = commands.make_compute_command_encoder_with_dispatch_type(DispatchType::Concurrent);
            bind(&encoder, &gpu.pipeline(plan), &[&size]);
            encoder.dispatch_threads(1, 1);
            encoder.memory_barrier();
            bind(&encoder, &gpu.pipeline(NUMBER), &[&out]);
            encoder.dispatch_threadgroups_indirect(&size, 4, 32);
            encoder.end_encoding();
        });
        gpu.assert_clean();
        let mut want = numbers(32 * threadgroups);
        want.resize(96, 0);
        assert_eq!(out.to_vec::<u32>(), want);
    }
}

#[test]
fn an_indirect_size_lies_inside_its_buffer() {
    for offset in [2, 8] {
        let gpu = Gpu::new();
        gpu.encode(|encoder| {
            bind(encoder, &gpu.pipeline(NUMBER), &[&gpu.words("out", 1)]);
            encoder.dispatch_threadgroups_indirect(&gpu.words("size", 4), offset, 1);
        });
        gpu.only(Kind::ApiMisuse, &["`size`"]);
    }
}
