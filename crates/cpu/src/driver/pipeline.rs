//! A specialised kernel, with what its earlier dispatches have shown.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use assay_codegen::abi::MAX_ELIDED_BYTES;
use assay_codegen::{Usage, Usages};
use assay_engine::{Binding, BuildError, Dispatch, Executable, Memory, Needs, Outcome};
use assay_ir::{Mode, Program, Storage};
use assay_module::Kernel;
use assay_report::Kind;

use super::fast_math::KnownUses;
use super::known_races::KnownRaces;
use super::repeats::Repeats;
use crate::exec::{Constants, Pool};
use crate::tier::Variants;
use crate::tuning::Tuning;

/// The kinds that code which checks only bounds cannot find.
const DETECTED: [Kind; 8] = {
    use Kind::*;
    [DataRace, Uninitialized, InactiveLane, BarrierDivergence, Hang, IntegerOverflow, Hazard, FastMath]
};

/// A specialised kernel.
pub struct Pipeline {
    pub(super) name: String,
    pub(super) variants: Variants,
    pub(super) constants: Constants,
    pub(super) usages: Usages,
    pub(super) hints: Hints,
    pub(super) pool: Arc<Pool>,
    pub(super) tuning: Tuning,
    pub(crate) needs: Needs,
}

/// What a pipeline's earlier dispatches needed, so that later ones start there.
#[derive(Default)]
pub(super) struct Hints {
    pub tracks_taints: AtomicBool,
    pub is_serial: AtomicBool,
    /// Whether threadgroups have met at atomics that do not commute. A run on one worker cannot tell when that stops.
    pub shares_atomics: AtomicBool,
    pub known_races: KnownRaces,
    pub fast_math: KnownUses,
    pub repeats: Repeats,
}

impl Pipeline {
    pub(crate) fn new(
        kernel: &Kernel,
        source: Program,
        checks: &BTreeSet<Kind>,
        pool: Arc<Pool>,
        tuning: Tuning,
    ) -> Self {
        Self {
            name: kernel.name.clone(),
            constants: Constants::new(&source),
            usages: Usages::new(&source),
            hints: Hints { tracks_taints: tuning.tracks_taints.into(), ..Hints::default() },
            needs: assay_codegen::needs(&source, kernel),
            variants: Variants::new(source, checks, tuning.compile),
            pool,
            tuning,
        }
    }

    /// Runs one dispatch, with the effect on memory of a single run.
    pub fn run(&self, dispatch: &Dispatch<'_>) -> Result<Outcome, BuildError> {
        super::run(self, dispatch)
    }

    /// Checks only the first threadgroups of a dispatch, and leaves its memory as it was.
    pub fn sample(&self, dispatch: &Dispatch<'_>, threadgroups: u64) -> Result<Outcome, BuildError> {
        super::sample(self, dispatch, threadgroups)
    }

    /// The kernel's program, with no check added.
    pub fn source(&self) -> &Program {
        &self.variants.source
    }

    /// What that program may do to its memory.
    pub fn usages(&self) -> &Usages {
        &self.usages
    }

    /// Whether stuck loops are looked for, and the kernel has one that may wait for another threadgroup.
    pub fn may_wait_for_other_threadgroups(&self) -> bool {
        let polls = self.source().accesses().any(|(.., access)| access.volatile);
        polls
            && self.variants.checks.contains(&Kind::Hang)
            && self.variants.program(Mode::Detect).may_wait_for_threadgroups
    }

    /// Whether more than bounds is checked.
    pub fn checks_more_than_bounds(&self) -> bool {
        DETECTED.iter().any(|kind| self.variants.checks.contains(kind))
    }

    /// That of its engine.
    pub fn tuning(&self) -> Tuning {
        self.tuning
    }

    pub(super) fn usage_of_memories<'a>(
        &'a self,
        dispatch: &'a Dispatch<'a>,
    ) -> impl Iterator<Item = (&'a Memory, Usage)> {
        dispatch.memories().map(|memory| (memory, self.usages.of_memory(self.source(), dispatch, memory.id())))
    }

    /// The slots whose checks a representative threadgroup could make for the others.
    pub(super) fn elidable_slots(&self, mode: Mode, dispatch: &Dispatch<'_>) -> Vec<usize> {
        let program = self.variants.program(mode);
        let length = |slot: usize| match program.slots[slot].storage {
            Storage::Argument(place) => match dispatch.bindings[place] {
                Binding::Threadgroup(length) => length,
                _ => u64::MAX,
            },
            _ => program.slots[slot].length,
        };
        let is_fit =
            |&slot: &usize| self.usages.is_used_alike(slot, program, dispatch) && length(slot) <= MAX_ELIDED_BYTES;
        let may_gain = dispatch.grid.threadgroups() != [1; 3] && !program.may_stall;
        let slots = Vec::from_iter((0..program.slots.len()).filter(|_| may_gain).filter(is_fit));
        if slots.iter().any(|&slot| program.slots[slot].is_threadgroup) { slots } else { Vec::new() }
    }
}

impl Executable for Pipeline {
    fn needs(&self) -> &Needs {
        &self.needs
    }
}
