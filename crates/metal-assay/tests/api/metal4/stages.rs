//! What orders work.

use metal_assay::Metal4VisibilityOptions::{self as Visibility, Device, ResourceAlias};
use metal_assay::Stages::{self, All, Blit, Dispatch};
use metal_assay::{HeapType, Kind};

use super::{COUNT, Encoder, Host, twins};

/// A call, with its stages.
#[derive(Clone, Copy, Debug)]
enum Call {
    NewEncoder,
    NewCommandBuffer,
    InEncoder(Stages, Stages),
    FromQueue(Stages, Stages),
    ToQueue(Stages, Stages),
    Update(Stages),
    Wait(Stages),
}
use Call::{FromQueue, InEncoder, NewCommandBuffer, NewEncoder, ToQueue, Update, Wait};

/// Writes a buffer in one stage, makes the calls, and reads it in another.
fn write_then_read(host: &Host, [writer, reader]: [Stages; 2], calls: &[Call]) {
    let ([input, middle, output], fence) = (host.buffers(["input", "middle", "output"]), host.make_fence());
    let pass = |encoder: &Encoder, stage, from, to| match stage {
        Dispatch => host.step(encoder, from, to),
        _ => encoder.copy(from, 0, to, 0, COUNT * 4),
    };
    host.commands.begin_command_buffer(&host.allocator);
    let mut encoder = host.commands.make_compute_command_encoder();
    pass(&encoder, writer, &input, &middle);
    for &call in calls {
        match call {
            NewEncoder | NewCommandBuffer => {
                encoder.end_encoding();
                if matches!(call, NewCommandBuffer) {
                    host.commands.end_command_buffer();
                    host.commit();
                    host.commands.begin_command_buffer(&host.allocator);
                }
                encoder = host.commands.make_compute_command_encoder();
            }
            InEncoder(after, before) => encoder.barrier_after_encoder_stages(after, before, Device),
            FromQueue(after, before) => encoder.barrier_after_queue_stages(after, before, Device),
            ToQueue(after, before) => encoder.barrier_after_stages(after, before, Device),
            Update(after) => encoder.update_fence(&fence, after),
            Wait(before) => encoder.wait_for_fence(&fence, before),
        }
    }
    pass(&encoder, reader, &middle, &output);
    encoder.end_encoding();
    host.commands.end_command_buffer();
    host.commit();
    host.wait();
    assert_eq!(output.to_vec::<u32>(), [u32::from(writer == Dispatch) + u32::from(reader == Dispatch); COUNT]);
}

#[test]
fn only_a_call_for_both_stages_and_the_right_encoders_orders_two_commands() {
    let other = |stage| if stage == Dispatch { Blit } else { Dispatch };
    for stages @ [first, second] in [[Dispatch, Dispatch], [Dispatch, Blit], [Blit, Dispatch], [Blit, Blit]] {
        let ordered: [&[Call]; _] = [
            &[InEncoder(first, second)],
            &[InEncoder(All, All)],
            &[NewEncoder, FromQueue(first, second)],
            &[NewCommandBuffer, NewEncoder, FromQueue(first, second)],
            &[ToQueue(first, second), NewEncoder, NewCommandBuffer],
            &[NewEncoder, ToQueue(first, second), NewEncoder],
            &[Update(first), NewEncoder, Wait(second)],
        ];
        for calls in ordered {
            let host = Host::new();
            write_then_read(&host, stages, calls);
            assert!(host.report().findings.is_empty(), "{calls:?}: {}", host.report().to_human(false));
        }
        let in_one: [&[Call]; _] = [
            &[],
            &[InEncoder(other(first), second)],
            &[InEncoder(first, other(second))],
            &[FromQueue(All, All)],
            &[ToQueue(All, All)],
        ];
        let in_two: [&[Call]; _] = [
            &[NewEncoder],
            &[NewCommandBuffer],
            &[InEncoder(All, All), NewEncoder, InEncoder(All, All)],
            &[NewEncoder, FromQueue(other(first), second)],
            &[NewEncoder, FromQueue(first, second), NewEncoder],
            &[ToQueue(first, other(second)), NewEncoder],
            &[Update(other(first)), NewEncoder, Wait(second)],
            &[Update(first), NewEncoder, Wait(other(second))],
            &[NewEncoder, Update(All), NewEncoder, Wait(All)],
        ];
        let cures = [
            (
                &in_one[..],
                format!("barrierAfterEncoderStages:MTLStage{first:?} beforeEncoderStages:MTLStage{second:?}"),
            ),
            (&in_two[..], format!("barrierAfterQueueStages:MTLStage{first:?} beforeStages:MTLStage{second:?}")),
        ];
        for (calls, cure) in cures.iter().flat_map(|(all, cure)| all.iter().map(move |calls| (calls, cure))) {
            let host = Host::new();
            write_then_read(&host, stages, calls);
            assert!(host.only(Kind::Hazard, &["reads `middle`", cure]).is_error(), "{calls:?}");
        }
    }
}

#[test]
fn a_barrier_without_visibility_protects_only_reads() {
    twins(Kind::Hazard, &["flushes no cache"], |host, is_right| {
        let [a, b, c] = host.buffers(["a", "b", "c"]);
        host.run(|encoder| {
            host.step(encoder, &a, &b);
            encoder.barrier_after_encoder_stages(Dispatch, Dispatch, if is_right { Device } else { Visibility::None });
            host.step(encoder, &b, &c);
            encoder.barrier_after_encoder_stages(Dispatch, Blit, Visibility::None);
            encoder.fill(&a, 0..4, 1);
        });
    });
}

#[test]
fn aliases_need_their_own_visibility() {
    twins(Kind::Hazard, &["ResourceAlias"], |host, is_right| {
        let (heap, [input, output]) = (host.heap(4096, HeapType::Placement), host.buffers(["input", "output"]));
        let [one, other] = [0; 2].map(|offset| heap.make_buffer_with_offset(COUNT * 4, offset).unwrap());
        host.set.add_heap(&heap);
        host.set.commit();
        host.run(|encoder| {
            host.step(encoder, &input, &one);
            encoder.barrier_after_encoder_stages(Dispatch, Dispatch, if is_right { ResourceAlias } else { Device });
            host.step(encoder, &other, &output);
        });
        assert_eq!(output.to_vec::<u32>(), [2; COUNT]);
    });
}

#[test]
fn only_an_event_orders_two_queues() {
    twins(Kind::Hazard, &["different queues"], |host, is_right| {
        let ([a, b, c], fence, event) = (host.buffers(["a", "b", "c"]), host.make_fence(), host.make_event());
        let other = host.make_metal4_command_queue().unwrap();
        other.add_residency_set(&host.set);
        host.record(|encoder| {
            host.step(encoder, &a, &b);
            encoder.update_fence(&fence, All);
        });
        other.commit(std::slice::from_ref(&host.commands)).unwrap();
        if is_right {
            host.queue.wait_for_event(&event, 1).unwrap();
        }
        host.record(|encoder| {
            encoder.wait_for_fence(&fence, All);
            host.step(encoder, &b, &c);
        });
        host.commit();
        other.signal_event(&event, 1).unwrap();
        host.wait();
        assert_eq!(c.to_vec::<u32>(), [2; COUNT]);
    });
}

#[test]
fn the_earlier_api_does_not_track_what_metal_4_does() {
    twins(Kind::Hazard, &["different queues"], |host, is_right| {
        let ([a, b], event) = (host.buffers(["a", "b"]), host.make_event());
        host.record(|encoder| host.step(encoder, &a, &b));
        host.commit();
        host.queue.signal_event(&event, 1).unwrap();
        host.submit(|commands| {
            commands.encode_wait_for_event(&event, is_right.into());
            let blit = commands.make_blit_command_encoder();
            blit.fill(&b, 0..4, 0);
            blit.end_encoding();
        });
        host.wait();
        assert_eq!(host.report().findings.iter().any(|finding| finding.is_error()), !is_right);
    });
}

#[test]
fn the_host_waits_for_an_event_or_for_feedback() {
    twins(Kind::Hazard, &["the CPU reads `b`", "signal a shared event"], |host, is_right| {
        let ([a, b], (sender, receiver)) = (host.buffers(["a", "b"]), std::sync::mpsc::channel());
        host.record(|encoder| host.step(encoder, &a, &b));
        let handler = move |feedback| drop(sender.send(feedback));
        host.queue.commit_with_feedback_handler(std::slice::from_ref(&host.commands), handler).unwrap();
        if is_right {
            let feedback = receiver.recv().unwrap();
            assert!(feedback.gpu_start_time() <= feedback.gpu_end_time() && feedback.findings().is_empty());
        }
        assert_eq!(b.to_vec::<u32>(), [1; COUNT]);
    });
}

#[test]
fn indirect_sizes_are_read_in_the_stage_of_dispatches() {
    for counts_threads in [false, true] {
        twins(Kind::Hazard, &["`sizes`", "beforeEncoderStages:MTLStageDispatch"], |host, is_right| {
            let [a, b, sizes] = host.buffers(["a", "b", "sizes"]);
            let given = host.resident(host.buffer("given", &[if counts_threads { 40u32 } else { 5 }, 1, 1, 16, 1, 1]));
            host.run(|encoder| {
                encoder.copy(&given, 0, &sizes, 8, 24);
                encoder.barrier_after_encoder_stages(Blit, if is_right { Dispatch } else { Blit }, Device);
                host.table.set_address(a.gpu_address(), 0);
                host.table.set_address(b.gpu_address(), 1);
                encoder.set_compute_pipeline_state(&host.next);
                encoder.set_argument_table(Some(&host.table));
                if counts_threads {
                    encoder.dispatch_threads_indirect(sizes.gpu_address() + 8);
                } else {
                    encoder.dispatch_threadgroups_indirect(sizes.gpu_address() + 8, 8);
                }
            });
            assert_eq!(b.to_vec::<u32>().iter().sum::<u32>(), 40);
        });
    }
}
