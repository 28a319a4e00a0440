//! Moves taints in and out of memory. Device memory keeps only the unset parts of records: any other tainted value is
//! reported as it gets there.

use assay_codegen::abi::{Attention, Lanes};
use assay_engine::{Cause, SIMD_WIDTH, Use};
use assay_ir::{Field, Label, LabelKind, Space, UnsetKind};

use super::{ByteTaint, Replay, Taint, TaintTracker};
use crate::detect::{Detector, Shadow};
use crate::diagnose::races::{Load, RacyBytes};
use crate::exec::{Backing, Executor, LaneAccess, Regions};
use crate::lanes::{get, lanes, lanes_where, set};

impl<'a> TaintTracker<'a> {
    /// Leaves the taint of each field of a load in the context's data.
    pub fn load(&mut self, exec: &mut Executor<'a>, detector: &mut Detector<'a>, access: &LaneAccess<'a>) {
        let (racy, fields) = (self.racy_bytes(exec, access), &access.memory.access.fields);
        if racy.is_empty() && !access.memory.has_origins && !self.may_hold_taints(detector, access) {
            return exec.context.data[..2 * fields.len()].fill(Lanes([0; _]));
        }
        for (index, field) in fields.iter().enumerate() {
            let mut taints = [Taint::default(); SIMD_WIDTH];
            // For each lane, the bytes that a race explains, whether or not anything had written them.
            let is_unlisted = self.replay.is_some_and(|replay| replay.unlisted.contains(&access.memory.id));
            let mut explained = [if is_unlisted { u8::MAX } else { 0 }; SIMD_WIDTH];
            for (lane, &(racy, label)) in racy.iter().flat_map(|racy| lanes(racy.0.lanes).map(move |lane| (lane, racy)))
            {
                let bytes = (0..4).filter(|byte| racy.bytes >> byte & 1 == 1).map(|byte| racy.word * 4 + byte);
                let taint = label.map_or_else(ByteTaint::default, |label| ByteTaint { bits: u8::MAX, label });
                for at in bytes.map(|byte| byte.wrapping_sub(access.offset(lane, field))).filter(|&at| at < field.size)
                {
                    explained[lane] |= 1 << at;
                    taints[lane].add(at, taint);
                }
            }
            for lane in lanes(access.valid(field)) {
                let (start, taint) = (access.offset(lane, field), &mut taints[lane]);
                match access.backing {
                    Backing::Private(slot) => {
                        let (shadow, variable) = (&detector.privates, detector.privates.variable(access.group, slot));
                        if shadow.tainted_lanes(variable, start..start + field.size) >> lane & 1 == 1 {
                            (0..field.size)
                                .for_each(|at| taint.add(at, self.privates.get(shadow, variable, lane, start + at)));
                        }
                    }
                    Backing::Shared(allocation) => {
                        let bits =
                            self.unwritten_bits(&mut detector.filter.shadow, allocation, start, field, explained[lane]);
                        if bits != 0 && self.finds_unwritten {
                            let read = access.describe(&exec.regions, lane, field.offset..field.offset + field.size);
                            let label = self.labels.add(
                                access.site,
                                exec.thread_in(access.group, lane),
                                Cause::Unwritten(read),
                            );
                            (0..field.size).for_each(|at| taint.add(at, Taint { bits, label }.byte(at)));
                        }
                        if let Some(stored) = self.stored.get(&allocation) {
                            (0..field.size).for_each(|at| taint.add(at, stored[(start + at) as usize]));
                        }
                    }
                    Backing::Other => {}
                }
            }
            for lane in lanes(access.mask) {
                set(&mut exec.context.data[2 * index], lane, field.size, taints[lane].bits);
                set(&mut exec.context.data[2 * index + 1], lane, 4, taints[lane].label.0.into());
            }
        }
    }

    fn may_hold_taints(&self, detector: &mut Detector<'_>, access: &LaneAccess<'_>) -> bool {
        match access.backing {
            Backing::Private(slot) => detector.privates.has_taints(detector.privates.variable(access.group, slot)),
            Backing::Shared(allocation) => {
                let shadow = &detector.filter.shadow.allocations[allocation];
                if shadow.holds_taints
                    || [&self.unset_bits, &self.in_flight].iter().any(|it| it.may_be_in(shadow.origin))
                {
                    return true;
                }
                shadow.has_unwritten
                    && access.span().is_none_or(|span| detector.filter.shadow.may_be_unwritten(allocation, span))
            }
            Backing::Other => false,
        }
    }

    /// What the race detector saw this load read racily, with a label while it is unknown whether that matters.
    fn racy_bytes(&mut self, exec: &Executor<'_>, access: &LaneAccess<'_>) -> Vec<(RacyBytes, Option<Label>)> {
        let (Some(Replay { racy_reads, undecided, .. }), Backing::Shared(_)) = (self.replay, access.backing) else {
            return Vec::new();
        };
        let (origin, id) = (access.origin, access.memory.id);
        let turns = self.turns.entry((origin, id)).or_default();
        let load =
            Load { threadgroup: exec.context.threadgroup, origin, id, turn: std::mem::replace(turns, *turns + 1) };
        let label = |racy: &RacyBytes| undecided.get(&racy.pair).map(|&index| Label::new(LabelKind::InQuestion, index));
        racy_reads.get(&load).into_iter().flatten().map(|racy| (*racy, label(racy))).collect()
    }

    /// Which bits of a field at `start` nothing has written, leaving out the bytes that are `explained`.
    fn unwritten_bits(
        &self,
        shadow: &mut Shadow<'_>,
        allocation: usize,
        start: u64,
        field: &Field,
        explained: u8,
    ) -> u64 {
        let bytes = shadow.unwritten(allocation, start, field.size);
        let shadow = &shadow.allocations[allocation];
        let written = |offset| shadow.memory.and_then(|memory| memory.written_bits().get(&offset).copied());
        let bits = |at: u64| match bytes >> at & 1 {
            0 => self.unset_bits.get(shadow.origin, start + at) | self.in_flight.get(shadow.origin, start + at),
            _ => !written(start + at).unwrap_or(0),
        };
        (0..field.size).filter(|at| explained >> at & 1 == 0).map(|at| u64::from(bits(at)) << (at * 8)).sum()
    }

    /// Takes the taint of each field of a store from the context's data. If the store `accumulates`, a clean field
    /// leaves the taint that was there.
    pub fn store(
        &mut self,
        exec: &mut Executor<'a>,
        detector: &mut Detector<'a>,
        access: &LaneAccess<'a>,
        accumulates: bool,
    ) {
        let (mut uses, origin) = (Vec::new(), access.origin);
        let Detector { privates, filter, .. } = detector;
        for (index, field) in access.memory.access.fields.iter().enumerate() {
            let mut left = access.valid(field);
            // The lanes mostly store to one element of a private array, and few of them a taint.
            if let (Backing::Private(slot), Some(_), 1..) = (access.backing, access.shared_offset(), left) {
                let start = access.offset(left.trailing_zeros() as usize, field);
                let tainted = lanes_where(|lane| get(&exec.context.data[2 * index], lane, field.size) != 0);
                if !accumulates {
                    privates.clean(privates.variable(access.group, slot), start..start + field.size, left);
                }
                left &= tainted;
            }
            for lane in lanes(left) {
                let [bits, label] =
                    [(0, field.size), (1, 4)].map(|(row, size)| get(&exec.context.data[2 * index + row], lane, size));
                let (label, start) = (Label(label as u32), access.offset(lane, field));
                let taint = Taint { bits, label: label.outside_record() };
                if bits == 0 && accumulates {
                    continue;
                }
                match access.backing {
                    Backing::Private(slot) => {
                        let variable = privates.variable(access.group, slot);
                        privates.clean(variable, start..start + field.size, 1 << lane);
                        for at in (0..field.size).filter(|&at| taint.byte(at).bits != 0) {
                            self.privates.set(privates, variable, lane, start + at, taint.byte(at));
                        }
                    }
                    Backing::Shared(allocation)
                        if filter.shadow.allocations[allocation].space != Space::Threadgroup =>
                    {
                        let (is_gap, is_pending) = (label.is_gap_in_record(), is_pending_copy(exec, label));
                        for (kept, holds) in [(&mut self.unset_bits, is_gap), (&mut self.in_flight, is_pending)] {
                            let unset = if holds { bits } else { 0 };
                            if unset != 0 || kept.may_be_in(origin) {
                                (0..field.size).for_each(|at| kept.set(origin, start + at, (unset >> (at * 8)) as u8));
                                ask_for_taints(&mut exec.regions, origin);
                            }
                        }
                        let is_use = bits != 0 && !is_gap && !is_pending && !label.is(LabelKind::Infinity);
                        uses.extend(is_use.then_some((lane, taint.label, *field)));
                    }
                    Backing::Shared(allocation) if bits != 0 || filter.shadow.allocations[allocation].holds_taints => {
                        let clean = || vec![ByteTaint::default(); access.length() as usize];
                        let stored = self.stored.entry(allocation).or_insert_with(clean);
                        (0..field.size).for_each(|at| stored[(start + at) as usize] = taint.byte(at));
                        filter.shadow.allocations[allocation].holds_taints = true;
                        ask_for_taints(&mut exec.regions, origin);
                    }
                    Backing::Shared(_) | Backing::Other => {}
                }
            }
        }
        if uses.is_empty() {
            return;
        }
        uses.sort_by_key(|&(lane, ..)| lane);
        uses.dedup_by_key(|&mut (lane, label, _)| (lane, label));
        let stored = |exec: &Executor<'_>, lane| {
            let field = uses.iter().find(|used| used.0 == lane);
            let bytes = field.map_or(0..0, |(.., field)| field.offset..field.offset + field.size);
            Use::Stored(access.describe(&exec.regions, lane, bytes))
        };
        let labels = Vec::from_iter(uses.iter().map(|&(lane, label, _)| (lane, label)));
        self.labels.report_uses(exec, access.site, access.group, &labels, stored);
    }
}

/// Whether an asynchronous copy stores this in its target, until it is complete.
fn is_pending_copy(exec: &Executor<'_>, label: Label) -> bool {
    label.is(LabelKind::Unset)
        && matches!(exec.launch.program.unset_variables[label.index()].kind, UnsetKind::CopyTarget { is_device: true })
}

/// Has generated code ask for the taints of an allocation from now on, through every slot that it is bound to.
fn ask_for_taints(regions: &mut Regions<'_>, origin: u32) {
    for region in regions.slots_mut().iter_mut().filter(|region| region.origin == origin) {
        region.attention |= Attention::Taints as u32;
    }
}
