//! Keeps a dispatch on the GPU whose races are harmless in every threadgroup if they are in one.
//!
//! The CPU explains the first few threadgroups. The GPU then runs them all, and only looks for any other race.

use assay_engine::{AccessKind, Dispatch, Fault, FaultKind, Harm, Memory};
use assay_ir::{Op, Slot};
use assay_report::MAX_RACE_COUNT;

use crate::driver::Result;
use crate::pipeline::Pipeline;
use crate::plan::buffer_of;

/// The CPU gets at most this many threadgroups, and a quarter of the grid.
const MAX_SAMPLE: u64 = 1 << 12;
/// Each sample has this many times as many as the last.
const GROWTH: u64 = 4;

#[derive(Default)]
pub struct Harmless {
    pub races: Vec<Fault>,
    /// Whether some are between lanes of a SIMD-group, in threadgroup memory that all threadgroups use alike.
    pub needs_lockstep: bool,
    /// The ids of the buffers with the others, whose only store always writes one value.
    pub rewritten: Vec<u32>,
}

impl Harmless {
    /// `None` if the CPU has to run all of the dispatch.
    pub fn find(pipeline: &Pipeline, dispatch: &Dispatch<'_>) -> Result<Option<Self>> {
        let most = (dispatch.grid.threadgroups().map(u64::from).iter().product::<u64>() / GROWTH).min(MAX_SAMPLE);
        if most == 0 || !are_alike(pipeline, dispatch) {
            return Ok(None);
        }
        dispatch.memories().for_each(|memory| memory.claim(0..memory.length(), AccessKind::Read));
        for threadgroups in
            std::iter::successors(Some(1), |count| Some(count * GROWTH)).take_while(|&count| count <= most)
        {
            let (sample, mut this) = (pipeline.twin.sample(dispatch, threadgroups)?, Self::default());
            if sample.returned_early.is_some() && dispatch.has_strict_barriers
                || !sample.faults.iter().all(|fault| this.admit(pipeline, dispatch, fault).is_some())
            {
                return Ok(None);
            }
            // More threadgroups would add nothing to the report.
            if !sample.faults.is_empty() && sample.faults.iter().all(|fault| fault.count.is_multiple_of(MAX_RACE_COUNT))
            {
                return Ok(Some(Self { races: sample.faults, ..this }));
            }
        }
        Ok(None)
    }

    fn admit(&mut self, pipeline: &Pipeline, dispatch: &Dispatch<'_>, fault: &Fault) -> Option<()> {
        let (program, usages) = (pipeline.twin.source(), pipeline.twin.usages());
        let FaultKind::Race(race) = &fault.kind else { return None };
        let slot = program.slots.iter().find(|slot| slot.target() == race.access.target)?;
        if slot.is_threadgroup {
            self.needs_lockstep = true;
            return (race.harm == Harm::Lockstep).then_some(());
        }
        let memory_of = |slot: &Slot| buffer_of(dispatch, slot).map(Memory::id);
        let id = memory_of(slot)?;
        let mut stores = program.instructions().filter(|&value| {
            matches!(program[value].op, Op::Store(_))
                && program
                    .slot_of(program[value].args[0])
                    .is_none_or(|slot| memory_of(&program.slots[slot]) == Some(id))
        });
        let (store, are_writes) = (stores.next()?, race.other_access.kind == AccessKind::Write);
        self.rewritten.push(id);
        let has_one_value = stores.next().is_none() && usages.stores_one_value(store, program, dispatch);
        (race.harm == Harm::SameValue && are_writes && has_one_value).then_some(())
    }
}

/// Whether the code shows that all threadgroups use their memory alike.
fn are_alike(pipeline: &Pipeline, dispatch: &Dispatch<'_>) -> bool {
    let (program, grid) = (pipeline.twin.source(), dispatch.grid);
    let is_uniform = (0..3).all(|axis| grid.threads[axis].is_multiple_of(grid.threads_per_threadgroup[axis]));
    let mut shared = (0..program.slots.len()).filter(|&slot| program.slots[slot].is_threadgroup);
    shared.all(|slot| is_uniform && pipeline.twin.usages().is_used_alike(slot, program, dispatch))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use assay_cpu::Cpu;
    use assay_engine::{Binding, Grid, Memory};
    use assay_frontend::{Options, Source, Unit};
    use assay_module::Provider;
    use assay_report::Kind;

    use super::{Dispatch, Harmless, Pipeline};

    /// Whether the races need lockstep, and how many buffers they rewrite, if they are harmless.
    fn classify(body: &str, threads: u32, width: u32) -> Option<(bool, usize)> {
        let text = format!(
            "kernel void k(device uint* data, uint i [[thread_position_in_grid]], uint l [[thread_index_in_threadgroup]]) {{ {body} }}"
        );
        let unit = Unit::open(&Source::Text { name: "k.metal".into(), text }, &Options::default()).unwrap();
        let (module, checks) = (Arc::new(unit.compile_all().unwrap()), [Kind::DataRace, Kind::Hazard].into());
        let (kernel, constants) = (&module.kernels[0], &<_>::default());
        let twin = Cpu::new(None).pipeline(&module, kernel, constants, &checks).unwrap();
        let memory = &Memory::zeroed(8 << 20).unwrap();
        let dispatch = Dispatch {
            grid: Grid { threads: [threads, 1, 1], threads_per_threadgroup: [width, 1, 1] },
            bindings: &[Binding::Buffer { memory, offset: 0 }, Binding::None, Binding::None],
            resident: &[],
            textures: &[],
            check_alignment: true,
            wants_writes: false,
            has_strict_barriers: false,
            timeout: None,
            stop: None,
            seed: 0,
        };
        let harmless = Harmless::find(&Pipeline::new(twin, &module, kernel, constants, &checks), &dispatch).unwrap();
        harmless.map(|it| (it.needs_lockstep, it.rewritten.len()))
    }

    #[test]
    fn only_races_that_are_harmless_in_every_threadgroup_are_taken_from_a_sample() {
        let sums = |width: u32| {
            format!(
                "threadgroup uint tile[256];
                 volatile threadgroup uint* sums = tile;
                 sums[l] = data[i];
                 for (uint step = {width} / 2; step > 0; step /= 2) if (l % {width} < step) sums[l] += sums[l + step];
                 data[i] = sums[l & ~31];"
            )
        };
        assert_eq!(classify(&sums(32), 1 << 21, 256), Some((true, 0)));
        assert_eq!(classify(&sums(64), 1 << 21, 256), None);
        let sieve = |value: &str| format!("for (uint p = i + 2, j = p * p; j < (1 << 20); j += p) data[j] = {value};");
        assert_eq!(classify(&sieve("1"), 1022, 64), Some((false, 1)));
        assert_eq!(classify(&sieve("p > 1000"), 1022, 64), None);
    }
}
