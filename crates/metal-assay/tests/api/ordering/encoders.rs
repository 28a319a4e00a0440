//! Encoders and command buffers of one queue.

use metal_assay::Kind;

use super::{blit, complete, copy, fill};
use crate::support::Gpu;

#[test]
fn only_a_tracked_resource_orders_encoders_by_itself() {
    for is_tracked in [false, true] {
        let gpu = Gpu::new();
        let (a, b) = (if is_tracked { gpu.words("a", 64) } else { gpu.untracked("a") }, gpu.untracked("b"));
        let queue = gpu.make_command_queue();
        let [first, second] = [(); 2].map(|()| queue.make_command_buffer());
        fill(&first, &a, 8..24, 7);
        copy(&second, &a, &b);
        first.commit().unwrap();
        assert_eq!(complete(&second), is_tracked);
        assert_eq!(b.read::<u8>(7..9).unwrap(), [0, 7]);
        if is_tracked {
            gpu.assert_clean();
        } else {
            let phrases = ["a blit reads `a` while an earlier blit may still be writing it", "8..24", "waitForFence"];
            let labels: Vec<_> = gpu.only(Kind::Hazard, &phrases).locations.into_iter().map(|at| at.label).collect();
            assert_eq!(labels, ["read by a blit", "written by a blit"]);
        }
    }
}

#[test]
fn only_shared_bytes_conflict() {
    for (start, conflicts) in [(100, false), (99, true)] {
        let gpu = Gpu::new();
        let pool = gpu.untracked("pool");
        gpu.submit(|commands| {
            fill(commands, &pool, 0..100, 1);
            fill(commands, &pool, start..200, 2);
        });
        if conflicts { drop(gpu.only(Kind::Hazard, &["1 byte of `pool`: 99..100"])) } else { gpu.assert_clean() }
    }
}

#[test]
fn a_fence_orders_whole_encoders_and_what_preceded_them() {
    for waits in [true, false] {
        let gpu = Gpu::new();
        let ([a, b], [one, two]) = (["a", "b"].map(|name| gpu.untracked(name)), [(); 2].map(|()| gpu.make_fence()));
        gpu.submit(|commands| {
            blit(commands, |encoder| {
                encoder.update_fence(&one);
                encoder.fill(&a, 0..256, 1);
            });
            blit(commands, |encoder| {
                encoder.wait_for_fence(if waits { &one } else { &two });
                encoder.update_fence(&two);
            });
            blit(commands, |encoder| {
                encoder.copy(&a, 0, &b, 0, 256);
                encoder.wait_for_fence(&two);
            });
        });
        if waits { gpu.assert_clean() } else { drop(gpu.only(Kind::Hazard, &["`a`"])) }
    }
}

#[test]
fn an_encoder_cannot_wait_for_its_own_update() {
    let gpu = Gpu::new();
    let fence = gpu.make_fence();
    gpu.encode(|encoder| {
        encoder.update_fence(&fence);
        encoder.wait_for_fence(&fence);
    });
    gpu.only(Kind::ApiMisuse, &["updated itself"]);
}

#[test]
fn the_options_turn_the_check_off() {
    let gpu = Gpu::with(&[("checks", "bounds")]);
    let (a, commands) = (gpu.untracked("a"), gpu.commands());
    fill(&commands, &a, 0..4, 1);
    fill(&commands, &a, 0..4, 2);
    commands.commit().unwrap();
    assert_eq!(a.to_vec::<u8>()[0], 2);
    gpu.assert_clean();
}

#[test]
fn a_long_run_without_a_wait_still_knows_its_first_write() {
    const COUNT: usize = 5000;
    let gpu = Gpu::new();
    let (pool, queue) = (gpu.words("pool", COUNT), gpu.make_command_queue());
    for index in 0..COUNT {
        let commands = queue.make_command_buffer();
        fill(&commands, &pool, 4 * index..4 * index + 1, 1);
        commands.commit().unwrap();
    }
    pool.read::<u8>(1..4).unwrap();
    gpu.assert_clean();
    pool.read::<u8>(0..1).unwrap();
    gpu.only(Kind::Hazard, &["0..1"]);
}

#[test]
fn a_blit_of_indirect_commands_is_ordered_like_any_other() {
    use metal_assay::HazardTrackingMode::{Tracked, Untracked};
    for (mode, emptied, is_ordered) in [(Tracked, 0..2, true), (Untracked, 2..4, true), (Untracked, 1..4, false)] {
        let gpu = Gpu::new();
        let list = gpu.make_indirect_command_buffer_with_options(&<_>::default(), 4, mode).unwrap();
        let commands = gpu.commands();
        super::blit(&commands, |encoder| encoder.reset_commands_in_buffer(&list, emptied));
        let encoder = commands.make_compute_command_encoder();
        encoder.execute_commands_in_buffer(&list, 0..2);
        encoder.end_encoding();
        assert_eq!(super::complete(&commands), is_ordered);
        if !is_ordered {
            gpu.only(Kind::Hazard, &["`executeCommandsInBuffer` reads", "a blit may still be writing", "1 command"]);
        }
    }
}

#[test]
fn the_host_waits_before_it_changes_commands_that_a_blit_empties() {
    let gpu = Gpu::new();
    let (list, commands) = (gpu.make_indirect_command_buffer(&<_>::default(), 4).unwrap(), gpu.commands());
    super::blit(&commands, |encoder| encoder.reset_commands_in_buffer(&list, 0..2));
    commands.commit().unwrap();
    list.indirect_compute_command_at(2).unwrap().set_barrier();
    gpu.assert_clean();
    list.indirect_compute_command_at(1).unwrap().set_barrier();
    gpu.only(Kind::Hazard, &["the CPU writes", "a blit may still be writing"]);
}
