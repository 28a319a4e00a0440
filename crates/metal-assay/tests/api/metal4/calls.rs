//! The order of the calls on allocators and command buffers.

use metal_assay::{ComputePipelineDescriptor, Kind};

use super::{COUNT, Host, NEXT, twins};
use crate::support::Gpu;

fn record_work(host: &Host) {
    let [buffer] = host.buffers(["buffer"]);
    host.record(|encoder| encoder.fill(&buffer, 0..4, 1));
}

#[test]
fn an_allocator_is_reset_only_when_its_work_is_known_to_be_done() {
    twins(Kind::UseAfterFree, &["reset while its commands may still be running"], |host, is_right| {
        record_work(host);
        host.commit();
        is_right.then(|| host.wait());
        host.allocator.reset();
    });
    twins(Kind::UseAfterFree, &["committed after its allocator was reset"], |host, is_right| {
        is_right.then(|| host.allocator.reset());
        record_work(host);
        (!is_right).then(|| host.allocator.reset());
        host.commit();
    });
    twins(Kind::ApiMisuse, &["reset while a command buffer is being encoded"], |host, is_right| {
        host.commands.begin_command_buffer(&host.allocator);
        is_right.then(|| host.commands.end_command_buffer());
        host.allocator.reset();
    });
}

#[test]
fn an_allocator_serves_one_command_buffer_at_a_time() {
    twins(Kind::ApiMisuse, &["while it serves another"], |host, is_right| {
        host.commands.begin_command_buffer(&host.allocator);
        is_right.then(|| host.commands.end_command_buffer());
        host.make_command_buffer().unwrap().begin_command_buffer(&host.allocator);
    });
}

#[test]
fn a_command_buffer_is_begun_ended_and_committed_in_turn() {
    twins(Kind::ApiMisuse, &["committed before it has ended"], |host, is_right| {
        host.commands.begin_command_buffer(&host.allocator);
        is_right.then(|| host.commands.end_command_buffer());
        host.commit();
    });
    twins(Kind::ApiMisuse, &["begun, but has not ended"], |host, is_right| {
        host.commands.begin_command_buffer(&host.allocator);
        is_right.then(|| host.commands.end_command_buffer());
        host.commands.begin_command_buffer(&host.allocator);
    });
    twins(Kind::ApiMisuse, &["has not been begun since its last commit"], |host, is_right| {
        host.run(|_| {});
        is_right.then(|| record_work(host));
        host.commit();
    });
    twins(Kind::ApiMisuse, &["an encoder is made for a command buffer that is not being encoded"], |host, is_right| {
        is_right.then(|| host.commands.begin_command_buffer(&host.allocator));
        host.encoder(|_| {});
    });
    twins(Kind::ApiMisuse, &["ended while an encoder is still open"], |host, is_right| {
        host.commands.begin_command_buffer(&host.allocator);
        let encoder = host.commands.make_compute_command_encoder();
        is_right.then(|| encoder.end_encoding());
        host.commands.end_command_buffer();
    });
    twins(Kind::ApiMisuse, &["without being committed"], |host, is_right| {
        record_work(host);
        is_right.then(|| host.commit());
        host.run(|_| {});
    });
}

#[test]
fn a_required_size_is_checked_only_where_it_is_set() {
    twins(Kind::InvalidDispatch, &["threadgroups of 32"], |host, is_right| {
        let [a, b] = host.buffers(["a", "b"]);
        let required_threads_per_threadgroup = (!is_right).then(|| COUNT.into());
        let descriptor = ComputePipelineDescriptor { required_threads_per_threadgroup, ..Default::default() };
        let function = host.library(NEXT).make_function("next").unwrap();
        let pipeline = host.make_compute_pipeline_state_with_descriptor(&function, &descriptor).unwrap();
        host.table.set_address(a.gpu_address(), 0);
        host.table.set_address(b.gpu_address(), 1);
        host.run(|encoder| host.dispatch(encoder, &pipeline));
    });
}

#[test]
fn an_older_chip_lacks_it() {
    let gpu = Gpu::with(&[("device", "a13")]);
    assert!(gpu.make_metal4_command_queue().is_err());
    gpu.only(Kind::UnsupportedFeature, &["the command API of Metal 4"]);
}
