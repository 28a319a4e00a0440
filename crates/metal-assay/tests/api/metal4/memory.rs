//! Argument tables, residency and lifetimes.

use metal_assay::{
    IndirectCommandBufferDescriptor, Kind, Metal4ArgumentTableDescriptor, PixelFormat, SamplerDescriptor,
    TextureDescriptor, TextureType,
};

use super::{COUNT, Host, slots, twins};

#[test]
fn each_dispatch_copies_the_table_but_not_the_memory() {
    let host = Host::new();
    let [a, b, c] = host.buffers(["a", "b", "c"]);
    host.record(|encoder| {
        host.step(encoder, &a, &b);
        host.step(encoder, &a, &c);
    });
    host.table.set_address(0, 1);
    a.write(0, &[6u32; COUNT]).unwrap();
    host.commit();
    host.wait();
    assert_eq!([b, c].map(|it| it.to_vec::<u32>()), [[7; COUNT]; 2]);
    host.assert_clean();
}

#[test]
fn a_slot_that_is_used_must_lead_somewhere() {
    let program = |wrong: Option<u64>| {
        move |host: &Host, is_right: bool| {
            let [a, b] = [COUNT, COUNT + 1].map(|count| host.resident(host.words("words", count)));
            host.table.set_address(a.gpu_address(), 0);
            // Nothing uses this one.
            host.table.set_address(12345, 2);
            wrong.into_iter().chain(is_right.then(|| b.gpu_address() + 4)).for_each(|it| host.table.set_address(it, 1));
            host.run(|encoder| host.dispatch(encoder, &host.next));
            assert_eq!(b.to_vec::<u32>()[..2], [0, is_right.into()]);
        }
    };
    twins(Kind::InvalidBinding, &["nothing is bound to `out`", "whatever number is there"], program(None));
    twins(Kind::InvalidBinding, &["nothing is bound to `out`"], program(Some(0)));
    twins(Kind::InvalidBinding, &["`out` is given 0x1000, which stands for no buffer"], program(Some(0x1000)));
}

#[test]
fn a_table_has_its_limits() {
    twins(Kind::InvalidBinding, &["no buffer index 4"], |host, is_right| {
        host.table.set_address(0, 4 - usize::from(is_right))
    });
    twins(Kind::ApiMisuse, &["at most 16 sampler slots"], |host, is_right| {
        assert_eq!(host.make_argument_table(&slots(17 - usize::from(is_right))).is_ok(), is_right);
    });
}

#[test]
fn the_rest_of_an_array_is_null_only_in_an_initialised_table() {
    twins(Kind::InvalidBinding, &["only 1 of the 2 slots of `images`", "initializeBindings"], |host, is_right| {
        let pipeline = host.pipeline(
            "kernel void k(array<texture2d<float>, 2> images, sampler s, device float* out) { *out = images[0].sample(s, 0).r; }",
        );
        let table =
            host.make_argument_table(&Metal4ArgumentTableDescriptor { initialize_bindings: is_right, ..slots(2) });
        let image = host.resident(
            host.make_texture(&TextureDescriptor::new(TextureType::Type2D, PixelFormat::R32Float, 1)).unwrap(),
        );
        image.replace_region(image.region(0, 0), &[2.5f32]).unwrap();
        let sampler =
            host.make_sampler_state(&SamplerDescriptor { support_argument_buffers: true, ..Default::default() });
        let (table, [out]) = (table.unwrap(), host.buffers(["out"]));
        table.set_texture(image.gpu_resource_id(), 0);
        table.set_sampler_state(sampler.gpu_resource_id(), 0);
        table.set_address(out.gpu_address(), 0);
        host.run(|encoder| {
            encoder.set_compute_pipeline_state(&pipeline);
            encoder.set_argument_table(Some(&table));
            encoder.dispatch_threads(1, 1);
        });
        assert_eq!(out.to_vec::<f32>()[0], 2.5);
    });
}

#[test]
fn only_a_committed_set_makes_anything_resident() {
    let outside = |host: &Host, is_right: bool| {
        let buffer = host.buffer("outside", &[1u32; COUNT]);
        if is_right { host.resident(buffer) } else { buffer }
    };
    twins(Kind::NotResident, &["`outside`", "only a residency set"], |host, is_right| {
        let ([a], b) = (host.buffers(["a"]), outside(host, is_right));
        host.run(|encoder| host.step(encoder, &a, &b));
    });
    twins(Kind::NotResident, &["a blit writes `outside`"], |host, is_right| {
        let buffer = outside(host, is_right);
        host.run(|encoder| encoder.fill(&buffer, 0..4, 0));
    });
    twins(Kind::NotResident, &["is read from `outside`"], |host, is_right| {
        let (sizes, pipeline) = (outside(host, is_right), host.pipeline("kernel void k() {}"));
        host.run(|encoder| {
            encoder.set_compute_pipeline_state(&pipeline);
            encoder.dispatch_threadgroups_indirect(sizes.gpu_address(), 1);
        });
    });
    twins(Kind::NotResident, &["`outside` through its GPU address", "only a residency set"], |host, is_right| {
        let pipeline = host
            .pipeline("kernel void k(device uint* device* all, uint i [[thread_position_in_grid]]) { all[0][i] = 1; }");
        let inner = outside(host, is_right);
        let holder = host.resident(host.buffer("holder", &[inner.gpu_address()]));
        host.table.set_address(holder.gpu_address(), 0);
        host.run(|encoder| host.dispatch(encoder, &pipeline));
    });
    twins(Kind::NotResident, &["`outside`", "only a residency set"], |host, is_right| {
        let ([a], b) = (host.buffers(["a"]), outside(host, is_right));
        let commands = host.make_indirect_command_buffer(&IndirectCommandBufferDescriptor::default(), 1).unwrap();
        let command = commands.indirect_compute_command_at(0).unwrap();
        command.set_compute_pipeline_state(&host.next);
        [&a, &b].into_iter().zip(0..).for_each(|(buffer, index)| command.set_kernel_buffer(buffer, 0, index));
        command.concurrent_dispatch_threads(COUNT, 32);
        host.run(|encoder| encoder.execute_commands_in_buffer(&commands, 0..1));
    });
    twins(Kind::NotResident, &["only after the set's `commit`"], |host, is_right| {
        let ([a], b) = (host.buffers(["a"]), outside(host, is_right));
        host.set.add_allocation(&b);
        host.run(|encoder| host.step(encoder, &a, &b));
    });
}

#[test]
fn beginning_again_drops_the_sets_of_a_command_buffer() {
    twins(Kind::NotResident, &["after each `beginCommandBuffer`"], |host, is_right| {
        let ([a], b, set) = (host.buffers(["a"]), host.words("b", COUNT), host.make_residency_set().unwrap());
        set.add_allocation(&b);
        set.commit();
        for uses_set in [true, is_right] {
            host.run(|encoder| {
                uses_set.then(|| host.commands.use_residency_set(&set));
                host.step(encoder, &a, &b);
            });
        }
    });
}

#[test]
fn nothing_is_retained() {
    let release = |host: &Host, buffer| {
        host.set.remove_allocation(&buffer);
        host.set.commit();
        drop::<metal_assay::Buffer>(buffer);
    };
    // Before the dispatch, before the commit, and before the wait.
    for (moment, phrase) in
        ["`b`, which was released", "Metal 4 keeps nothing", "Metal 4 keeps nothing"].iter().enumerate()
    {
        twins(Kind::UseAfterFree, &[phrase], |host, is_right| {
            let [a, b] = host.buffers(["a", "b"]);
            host.table.set_address(a.gpu_address(), 0);
            host.table.set_address(b.gpu_address(), 1);
            let mut b = Some(b);
            let mut at = |now| b.take_if(|_| !is_right && now == moment).map(|b| release(host, b));
            at(0);
            host.record(|encoder| host.dispatch(encoder, &host.next));
            at(1);
            host.commit();
            at(2);
            host.wait();
        });
    }
}

/// Lets go of what `make` gives before the commit, and then before the wait.
fn released_early<T>(phrase: &str, make: fn(&Host) -> T, record: fn(&Host, &T)) {
    for is_committed in [false, true] {
        twins(Kind::UseAfterFree, &[phrase], |host, is_right| {
            let [a, b] = host.buffers(["a", "b"]);
            host.table.set_address(a.gpu_address(), 0);
            host.table.set_address(b.gpu_address(), 1);
            let mut held = Some(make(host));
            held.iter().for_each(|held| record(host, held));
            held.take_if(|_| !is_right && !is_committed);
            host.commit();
            held.take_if(|_| !is_right);
            host.wait();
        });
    }
}

#[test]
fn a_pipeline_is_held_until_its_work_is_known_to_be_done() {
    released_early(
        "the pipeline of `next` is released",
        |host| host.pipeline(super::NEXT),
        |host, pipeline| host.record(|encoder| host.dispatch(encoder, pipeline)),
    );
}

#[test]
fn an_allocator_is_held_until_its_work_is_known_to_be_done() {
    released_early(
        "an allocator is released",
        |host| host.make_command_allocator().unwrap(),
        |host, allocator| {
            host.commands.begin_command_buffer(allocator);
            host.encoder(|encoder| host.dispatch(encoder, &host.next));
            host.commands.end_command_buffer();
        },
    );
}
