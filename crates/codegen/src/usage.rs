//! What a kernel may do to each allocation, as its code shows before it runs.

use assay_engine::{Binding, Dispatch};

use crate::abi::Action;
use crate::ir::{Atomic, Op, Program, Storage};
use crate::steering::{self, Steering};

/// Four bytes, the widest field.
const WIDEST_GRANULE_SHIFT: u32 = 2;
/// Sixteen bytes, the usual vector.
const WIDEST_UNIT_SHIFT: u32 = 4;

/// In bytes, and in operations.
const LONGEST_CONTENDED: usize = 16 << 10;
const LONGEST_COUNTING_KERNEL: usize = 100;

/// What an access does, as far as races go. They are in the order of the sets of a footprint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Deed {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Deed {
    /// Each of them, at the index of its number.
    pub const ALL: [Deed; 4] = [Deed::Read, Deed::Write, Deed::AtomicRead, Deed::AtomicWrite];

    /// That of an action.
    #[inline]
    pub fn of(action: Action) -> Self {
        Self::ALL[usize::from(action.writes()) + 2 * usize::from(matches!(action, Action::Atomic(_)))]
    }

    /// Whether it may change memory.
    #[inline]
    pub fn writes(self) -> bool {
        matches!(self, Deed::Write | Deed::AtomicWrite)
    }

    /// Whether it is atomic.
    #[inline]
    pub fn is_atomic(self) -> bool {
        matches!(self, Deed::AtomicRead | Deed::AtomicWrite)
    }

    /// Whether the two race unless they are ordered.
    #[inline]
    pub fn conflicts_with(self, other: Deed) -> bool {
        (self.writes() || other.writes()) && !(self.is_atomic() && other.is_atomic())
    }
}

/// What a kernel may do to one allocation.
#[derive(Clone, Copy)]
pub struct Usage {
    /// A bit for each deed.
    deeds: u8,
    /// The narrowest write is of 2 to this power bytes, so that neighbouring bytes do not seem to race.
    pub granule_shift: u32,
    /// Each aligned access covers whole runs of 2 to this power bytes.
    pub unit_shift: u32,
}

impl Usage {
    /// That of memory that is never touched.
    pub const NONE: Usage = Usage { deeds: 0, granule_shift: WIDEST_GRANULE_SHIFT, unit_shift: WIDEST_UNIT_SHIFT };

    /// What both may do.
    pub fn and(self, other: Usage) -> Usage {
        Usage {
            deeds: self.deeds | other.deeds,
            granule_shift: self.granule_shift.min(other.granule_shift),
            unit_shift: self.unit_shift.min(other.unit_shift),
        }
    }

    /// Whether this may be done.
    #[inline]
    pub fn has(self, deed: Deed) -> bool {
        self.deeds >> deed as u8 & 1 == 1
    }

    /// Whether the memory may be changed.
    #[inline]
    pub fn writes(self) -> bool {
        self.rivals(Deed::Read) != 0
    }

    /// Whether what the memory holds may matter.
    pub fn reads(self) -> bool {
        self.deeds & !(1 << Deed::Write as u8) != 0
    }

    /// Whether any two accesses may race.
    pub fn may_race(self) -> bool {
        Deed::ALL.into_iter().any(|deed| self.has(deed) && self.rivals(deed) != 0)
    }

    /// The deeds that may be done and that conflict with this one, a bit for each.
    #[inline(always)]
    pub fn rivals(self, deed: Deed) -> u8 {
        let rivals =
            Deed::ALL.into_iter().fold(0, |all, rival| all | u8::from(deed.conflicts_with(rival)) << rival as u8);
        self.deeds & rivals
    }
}

/// What a kernel may do to all its memory.
pub struct Usages {
    /// By slot. Each includes `untraced`.
    pub slots: Vec<Usage>,
    /// Through pointers that may lead anywhere.
    untraced: Usage,
    /// How many accesses the kernel has.
    pub accesses: usize,
    /// The slots that its threads may each update atomically, if the kernel is short and has no loop.
    counters: Vec<usize>,
    steering: Steering,
    /// By slot.
    slot_steering: Vec<Steering>,
}

impl Usages {
    /// Those of a kernel.
    pub fn new(program: &Program) -> Self {
        let mut this = Self {
            slots: vec![Usage::NONE; program.slots.len()],
            untraced: Usage::NONE,
            accesses: 0,
            counters: counters(program),
            steering: steering::of_kernel(program),
            slot_steering: steering::of_slots(program),
        };
        for (slot, action, access) in program.accesses() {
            let deed = Deed::of(action);
            let sizes = access.fields.iter().fold(access.alignment, |all, field| all | field.offset | field.size);
            let granule_shift = if deed.writes() { sizes.trailing_zeros() } else { WIDEST_GRANULE_SHIFT };
            let units = access.pieces().iter().fold(access.alignment, |all, piece| all | piece.offset | piece.size);
            // It may turn out to be a tally.
            let is_tally = matches!(action, Action::Atomic(Atomic::Load | Atomic::Store))
                && slot.is_some_and(|slot| program.slots[slot].is_threadgroup);
            let plain = u8::from(is_tally) << if deed.writes() { Deed::Write } else { Deed::Read } as u8;
            let usage = slot.map_or(&mut this.untraced, |slot| &mut this.slots[slot]);
            *usage =
                usage.and(Usage { deeds: 1 << deed as u8 | plain, granule_shift, unit_shift: units.trailing_zeros() });
            this.accesses += 1;
        }
        this.slots.iter_mut().for_each(|usage| *usage = usage.and(this.untraced));
        this
    }

    /// Whether every run of a dispatch touches the same bytes, as nothing that it changes decides which.
    pub fn are_fixed(&self, program: &Program, dispatch: &Dispatch<'_>) -> bool {
        self.is_steady(&self.steering, program, dispatch)
    }

    /// Whether a slot is threadgroup memory, or a small constant, that all threadgroups of one size use in the same way.
    pub fn is_used_alike(&self, slot: usize, program: &Program, dispatch: &Dispatch<'_>) -> bool {
        self.is_steady(&self.slot_steering[slot], program, dispatch)
    }

    /// Whether its threads do little but update a few cache lines, for which workers would only fight.
    pub fn is_contended(&self, program: &Program, dispatch: &Dispatch<'_>) -> bool {
        self.counters.iter().any(|&slot| match program.slots[slot].storage {
            Storage::Argument(place) => {
                matches!(dispatch.bindings[place], Binding::Buffer { memory, .. } if memory.length() <= LONGEST_CONTENDED)
            }
            _ => false,
        })
    }

    fn is_steady(&self, steering: &Steering, program: &Program, dispatch: &Dispatch<'_>) -> bool {
        let is_steady = |&slot: &usize| match program.slots[slot].storage {
            Storage::Argument(place) => match dispatch.bindings[place] {
                Binding::Buffer { memory, .. } => !self.of_memory(program, dispatch, memory.id()).writes(),
                binding => matches!(binding, Binding::Bytes(_)),
            },
            _ => program.slots[slot].is_constant(),
        };
        steering.as_ref().is_some_and(|slots| slots.iter().all(is_steady))
    }

    /// That of the memory with this id, through every argument that it is bound to.
    pub fn of_memory(&self, program: &Program, dispatch: &Dispatch<'_>, id: u32) -> Usage {
        let is_bound =
            |place: usize| matches!(dispatch.bindings[place], Binding::Buffer { memory, .. } if memory.id() == id);
        let slots = program.slots.iter().zip(&self.slots);
        let bound = slots.filter(|(slot, _)| matches!(slot.storage, Storage::Argument(place) if is_bound(place)));
        bound.fold(self.untraced, |all, (_, &usage)| all.and(usage))
    }
}

fn counters(program: &Program) -> Vec<usize> {
    let has_loop = program.block_ids().any(|block| program[block].predecessors.iter().any(|&from| from >= block));
    // A kernel that combines its threads' values first leaves the update to a few.
    let combines = |op: &Op| matches!(op, Op::Barrier | Op::Reduce(..) | Op::Prefix { .. } | Op::Shuffle | Op::Ballot);
    if has_loop || program.operations().count() > LONGEST_COUNTING_KERNEL || program.operations().any(combines) {
        return Vec::new();
    }
    let updates = program.accesses().filter(|&(_, action, _)| matches!(action, Action::Atomic(Atomic::Update(_))));
    updates.filter_map(|(slot, ..)| slot).collect()
}
