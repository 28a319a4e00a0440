//! Resources that are reached through indirect command buffers and GPU addresses.

use metal_assay::{
    Buffer, ComputeCommandEncoder, HeapType, IndirectCommandBuffer, IndirectCommandBufferDescriptor, Kind,
    ResourceUsage,
};

use crate::support::{Gpu, NUMBER, bind, numbers};

const THROUGH: &str = "
struct Job { device uint* out; };
kernel void through(constant Job& job, uint i [[thread_position_in_grid]]) {
    job.out[i] = i + 1;
}";

fn numbering(gpu: &Gpu, out: &Buffer) -> IndirectCommandBuffer {
    let commands = gpu.make_indirect_command_buffer(&IndirectCommandBufferDescriptor::default(), 2).unwrap();
    let command = commands.indirect_compute_command_at(1).unwrap();
    command.set_compute_pipeline_state(&gpu.pipeline(NUMBER));
    command.set_kernel_buffer(out, 0, 0);
    command.concurrent_dispatch_threads(out.length() / 4, 32);
    commands
}

#[test]
fn an_indirect_command_needs_use_resource_at_every_size() {
    for count in [1, 1728, 4096] {
        let gpu = Gpu::new();
        let out = gpu.words("out", count);
        gpu.encode(|encoder| encoder.execute_commands_in_buffer(&numbering(&gpu, &out), 0..2));
        gpu.only(Kind::NotResident, &["`out`", "useResource"]);
        assert_eq!(out.to_vec::<u32>(), vec![0; count]);

        let gpu = Gpu::new();
        let out = gpu.words("out", count);
        gpu.encode(|encoder| {
            encoder.use_resource(&out, ResourceUsage::Write);
            encoder.execute_commands_in_buffer(&numbering(&gpu, &out), 0..2);
        });
        gpu.assert_clean();
        assert_eq!(out.to_vec::<u32>(), numbers(count as u32));
    }
}

#[test]
fn a_kernel_chooses_the_range_of_commands() {
    let run = |length: u32| {
        let gpu = Gpu::new();
        let (out, range) = (gpu.words("out", 4), gpu.words("range", 3));
        let choose = format!("kernel void choose(device uint* range) {{ range[1] = 1; range[2] = {length}; }}");
        gpu.encode(|encoder| {
            bind(encoder, &gpu.pipeline(&choose), &[&range]);
            encoder.dispatch_threads(1, 1);
            encoder.use_resource(&out, ResourceUsage::Write);
            encoder.execute_commands_indirect(&numbering(&gpu, &out), &range, 4);
        });
        (gpu, out.to_vec::<u32>())
    };
    for (length, want) in [(0, vec![0; 4]), (1, numbers(4))] {
        let (gpu, got) = run(length);
        gpu.assert_clean();
        assert_eq!(got, want);
    }
    run(2).0.only(Kind::ApiMisuse, &["commands 1..3 are outside"]);
}

#[test]
fn use_resource_holds_from_the_call_to_the_end_of_the_encoder() {
    let gpu = Gpu::new();
    let out = gpu.words("out", 4);
    let commands = numbering(&gpu, &out);
    for _ in 0..2 {
        gpu.encode(|encoder| {
            encoder.execute_commands_in_buffer(&commands, 0..2);
            encoder.use_resource(&out, ResourceUsage::Write);
        });
    }
    assert_eq!(gpu.only(Kind::NotResident, &[]).count, 2);
}

#[test]
fn inherited_buffers_are_resident() {
    let gpu = Gpu::new();
    let out = gpu.words("out", 4);
    let descriptor =
        IndirectCommandBufferDescriptor { inherit_buffers: true, inherit_pipeline_state: true, ..Default::default() };
    let commands = gpu.make_indirect_command_buffer(&descriptor, 1).unwrap();
    commands.indirect_compute_command_at(0).unwrap().concurrent_dispatch_threadgroups(2, 2);
    gpu.encode(|encoder| {
        bind(encoder, &gpu.pipeline(NUMBER), &[&out]);
        encoder.execute_commands_in_buffer(&commands, 0..1);
    });
    gpu.assert_clean();
    assert_eq!(out.to_vec::<u32>(), numbers(4));
}

#[test]
fn indirect_commands_have_rules_of_their_own() {
    let gpu = Gpu::new();
    let commands = numbering(&gpu, &gpu.words("out", 4));
    gpu.encode(|encoder| encoder.execute_commands_in_buffer(&commands, 0..3));
    gpu.only(Kind::ApiMisuse, &["0..3"]);

    let gpu = Gpu::new();
    let commands = numbering(&gpu, &gpu.words("out", 4));
    let plain = gpu.make_compute_pipeline_state(&gpu.library(NUMBER).make_function("number").unwrap()).unwrap();
    commands.indirect_compute_command_at(1).unwrap().set_compute_pipeline_state(&plain);
    gpu.encode(|encoder| encoder.execute_commands_in_buffer(&commands, 0..2));
    gpu.only(Kind::ApiMisuse, &["supportIndirectCommandBuffers"]);

    commands.reset(1..2).unwrap();
    gpu.encode(|encoder| encoder.execute_commands_in_buffer(&commands, 0..2));
    assert_eq!(gpu.only(Kind::ApiMisuse, &[]).count, 1);
}

fn write_through(gpu: &Gpu, address: u64, declare: impl FnOnce(&ComputeCommandEncoder)) {
    gpu.encode(|encoder| {
        declare(encoder);
        bind(encoder, &gpu.pipeline(THROUGH), &[&gpu.buffer("job", &[address])]);
        encoder.dispatch_threads(4, 4);
    });
}

#[test]
fn a_gpu_address_needs_a_declaration_for_writing() {
    for usage in [None, Some(ResourceUsage::Read), Some(ResourceUsage::ReadWrite)] {
        let gpu = Gpu::new();
        let out = gpu.words("out", 4);
        write_through(&gpu, out.gpu_address(), |encoder| {
            usage.into_iter().for_each(|usage| encoder.use_resource(&out, usage))
        });
        match usage {
            None => assert_eq!(gpu.only(Kind::NotResident, &["`out`", "useResource"]).position().unwrap().line, 5),
            Some(ResourceUsage::Read) => drop(gpu.only(Kind::ApiMisuse, &["reading only"])),
            Some(_) => gpu.assert_clean(),
        }
        assert_eq!(out.to_vec::<u32>(), if usage.is_some() { numbers(4) } else { vec![0; 4] });
    }
}

#[test]
fn a_gpu_address_keeps_its_bounds() {
    let gpu = Gpu::new();
    let out = gpu.words("out", 4);
    write_through(&gpu, out.gpu_address() + 4, |encoder| encoder.set_buffer(&out, 0, 5));
    gpu.only(Kind::OutOfBounds, &["element 4 of `out`"]);
    assert_eq!(out.to_vec::<u32>(), [0, 1, 2, 3]);
}

#[test]
fn null_and_stale_addresses_are_faults() {
    let gpu = Gpu::new();
    write_through(&gpu, 0, |_| {});
    gpu.only(Kind::OutOfBounds, &["null pointer"]);

    let gpu = Gpu::new();
    let released = gpu.words("out", 4).gpu_address();
    write_through(&gpu, released, |_| {});
    gpu.only(Kind::UseAfterFree, &["`out`", "released"]);

    let gpu = Gpu::new();
    write_through(&gpu, u64::MAX << 8, |_| {});
    gpu.only(Kind::OutOfBounds, &["no live buffer"]);
}

#[test]
fn a_heap_makes_its_buffers_resident() {
    let gpu = Gpu::new();
    let heap = gpu.heap(1024, HeapType::Automatic);
    let out = heap.make_buffer(16).unwrap();
    write_through(&gpu, out.gpu_address(), |encoder| encoder.use_heap(&heap));
    gpu.assert_clean();
    assert_eq!(out.to_vec::<u32>(), numbers(4));

    write_through(&gpu, out.gpu_address(), |encoder| encoder.use_heap(&gpu.heap(1024, HeapType::Automatic)));
    gpu.only(Kind::NotResident, &[]);
}

#[test]
fn a_heap_has_room_again_after_a_release() {
    let gpu = Gpu::new();
    let heap = gpu.heap(1024, HeapType::Automatic);
    let first = heap.make_buffer(1000).unwrap();
    assert!(heap.make_buffer(100).is_err());
    gpu.only(Kind::ApiMisuse, &["24 of its 1024 bytes"]);
    drop(first);
    let _second = heap.make_buffer(100).unwrap();
    assert_eq!(heap.used_size(), 100);
}

#[test]
fn a_residency_set_counts_from_its_commit_and_where_it_is_attached() {
    #[derive(Clone, Copy, PartialEq)]
    enum Way {
        Queue,
        CommandBuffer,
        Request,
        Uncommitted,
        Removed,
        Unattached,
    }
    for way in [Way::Queue, Way::CommandBuffer, Way::Request, Way::Uncommitted, Way::Removed, Way::Unattached] {
        let gpu = Gpu::new();
        let (out, set, queue) = (gpu.words("out", 4), gpu.make_residency_set().unwrap(), gpu.make_command_queue());
        set.add_allocation(&out);
        if way != Way::Uncommitted {
            set.commit();
        }
        set.remove_allocation(&out);
        if way == Way::Removed {
            set.commit();
        }
        let commands = queue.make_command_buffer();
        match way {
            Way::CommandBuffer => commands.use_residency_set(&set),
            Way::Request => set.request_residency(),
            Way::Unattached => {}
            _ => queue.add_residency_set(&set),
        }
        let encoder = commands.make_compute_command_encoder();
        bind(&encoder, &gpu.pipeline(THROUGH), &[&gpu.buffer("job", &[out.gpu_address()])]);
        encoder.dispatch_threads(4, 4);
        encoder.end_encoding();
        commands.commit().unwrap();
        let result = commands.wait_until_completed();
        match way {
            Way::Uncommitted => drop(gpu.only(Kind::NotResident, &["the set's `commit`"])),
            Way::Removed | Way::Unattached => drop(gpu.only(Kind::NotResident, &[])),
            _ => assert_eq!((result.is_ok(), out.to_vec::<u32>()), (true, numbers(4))),
        }
    }
}

#[test]
fn an_indirect_command_keeps_nothing_alive() {
    let gpu = Gpu::new();
    let commands = numbering(&gpu, &gpu.words("out", 4));
    gpu.encode(|encoder| encoder.execute_commands_in_buffer(&commands, 0..2));
    gpu.only(Kind::UseAfterFree, &["`out`", "released"]);
}

#[test]
fn not_every_device_has_residency_sets_or_gpu_addresses() {
    let gpu = Gpu::with(&[("device", "paravirtual")]);
    assert!(gpu.make_residency_set().is_err());
    gpu.only(Kind::UnsupportedFeature, &["makeResidencySet"]);

    let gpu = Gpu::with(&[("device", "a11")]);
    gpu.words("out", 4).gpu_address();
    gpu.only(Kind::UnsupportedFeature, &["gpuAddress"]);
}

#[test]
fn some_macs_limit_indirect_commands_and_align_constants() {
    const FIRST: &str = "
kernel void first(constant uint* in, device uint* out) { *out = *in; }";
    for (device, offset, is_aligned) in [("mac2", 32, true), ("mac2", 4, false), ("m1", 4, true)] {
        let gpu = Gpu::with(&[("device", device)]);
        gpu.encode(|encoder| {
            bind(encoder, &gpu.pipeline(FIRST), &[&gpu.words("in", 16), &gpu.words("out", 1)]);
            encoder.set_buffer_offset(offset, 0);
            encoder.dispatch_threads(1, 1);
        });
        if is_aligned {
            gpu.assert_clean()
        } else {
            drop(gpu.only(Kind::Misaligned, &["multiple of 32"]))
        }
        assert_eq!(gpu.make_indirect_command_buffer(&Default::default(), 16385).is_ok(), device == "m1");
    }
}
