//! The backward dynamic slice of a store (Agrawal and Horgan, 1990): the accesses of a recording that fed it.
//!
//! An instance of an instruction is known by the step at which its SIMD-group entered its block. Its operands are the
//! latest instances before that, lane by lane. A load comes from the last stores to its bytes.
//!
//! Blind spot: of the branches that led to a store, only those count that chose between two values.

use std::collections::BTreeMap;

use assay_engine::SIMD_WIDTH;
use assay_ir::{Block, Cast, CrossLane, Op, Program, Structure, Value, matrix};
use rustc_hash::FxHashMap;

use super::{Moment, Recording, StepKind, Write};
use crate::lanes::lanes;

/// Some lanes of one part of an access.
#[derive(Clone, Copy)]
pub struct Piece {
    /// The index of its step.
    pub step: usize,
    /// The index of the part.
    pub part: usize,
    /// The lanes.
    pub mask: u32,
}

/// The step that entered an instruction's block, the instruction, and the part if it is an access.
type Instance = (usize, Value, usize);

struct Slicer<'a> {
    recording: &'a Recording,
    program: &'a Program,
    structure: Structure,
    homes: FxHashMap<Value, Block>,
    /// By the number of an access.
    accesses: FxHashMap<u32, Value>,
    /// The stores that give each value to a private variable, with the part.
    names: FxHashMap<Value, Vec<(Value, usize)>>,
    /// By SIMD-group: the steps that enter each block, and those of each access and shuffle.
    entries: FxHashMap<(u32, Block), Vec<usize>>,
    runs: FxHashMap<(u32, Value), Vec<usize>>,
    /// The lanes of each instance that are yet to be followed, and those that have been.
    work: BTreeMap<(usize, u32, usize), u32>,
    seen: FxHashMap<Instance, u32>,
    found: BTreeMap<(usize, usize), u32>,
}

impl Recording {
    /// The accesses that fed these writes, themselves among them, in the order of the run. A value that a variable was
    /// given shows as the store to that.
    pub fn slice(&self, writes: impl IntoIterator<Item = Write>) -> Vec<Piece> {
        let mut slicer = Slicer::new(self);
        writes.into_iter().for_each(|write| slicer.add_write(write));
        // Going back in time, an instance has most of its lanes by the time it is followed.
        while let Some(((entry, value, part), mask)) = slicer.work.pop_last() {
            slicer.follow((entry, Value(value), part), mask);
        }
        slicer.found.into_iter().map(|((step, part), mask)| Piece { step, part, mask }).collect()
    }
}

impl<'a> Slicer<'a> {
    fn new(recording: &'a Recording) -> Self {
        let program = &*recording.program;
        let homes = program.block_ids().flat_map(|block| program[block].body.iter().map(move |&value| (value, block)));
        let accesses = FxHashMap::from_iter(program.access_ids.iter().map(|(&value, &id)| (id, value)));
        let mut names = FxHashMap::<_, Vec<_>>::default();
        let is_kept =
            |&store: &Value| matches!(program[store].op, Op::Store(_)) && program.private_slot(store).is_some();
        for store in program.instructions().filter(is_kept) {
            for (part, &stored) in program[store].args[2..].iter().enumerate() {
                let is_recast =
                    |value: Value| matches!(program[value].op, Op::Cast(Cast::Bits | Cast::Trunc | Cast::ZExt));
                for value in
                    std::iter::successors(Some(stored), |&value| is_recast(value).then(|| program[value].args[0]))
                {
                    names.entry(value).or_default().push((store, part));
                }
            }
        }
        let (mut entries, mut runs) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
        for (index, step) in recording.steps.iter().enumerate() {
            match &step.kind {
                StepKind::Enter(block) => entries.entry((step.simdgroup, *block)).or_default().push(index),
                StepKind::Shuffle(value, _) => runs.entry((step.simdgroup, *value)).or_default().push(index),
                StepKind::Access(access) => runs.entry((step.simdgroup, accesses[&access.id])).or_default().push(index),
                _ => {}
            }
        }
        let (structure, homes, (work, seen, found)) = (Structure::new(program), homes.collect(), <_>::default());
        Self { recording, program, structure, homes, accesses, names, entries, runs, work, seen, found }
    }

    fn add(&mut self, instance @ (entry, value, part): Instance, mask: u32) {
        let seen = self.seen.entry(instance).or_default();
        if mask & !*seen != 0 {
            *self.work.entry((entry, value.0, part)).or_default() |= mask & !*seen;
            *seen |= mask;
        }
    }

    /// For the lanes of a SIMD-group at a step: the latest entries to a block up to that, each with its lanes.
    fn latest(&self, block: Block, step: usize, mut mask: u32) -> Vec<(usize, u32)> {
        let steps = &self.recording.steps;
        let entries = self.entries.get(&(steps[step].simdgroup, block)).map_or(&[][..], Vec::as_slice);
        let mut found = Vec::new();
        for &entry in entries[..entries.partition_point(|&entry| entry <= step)].iter().rev() {
            found.extend((mask & steps[entry].mask != 0).then_some((entry, mask & steps[entry].mask)));
            mask &= !steps[entry].mask;
            if mask == 0 {
                break;
            }
        }
        found
    }

    /// The first steps of an access or a shuffle after an entry, each with its lanes. An access takes one for each origin.
    fn runs_after(&self, value: Value, entry: usize, mut mask: u32) -> Vec<(usize, u32)> {
        let steps = &self.recording.steps;
        let runs = self.runs.get(&(steps[entry].simdgroup, value)).map_or(&[][..], Vec::as_slice);
        let next = runs[runs.partition_point(|&run| run < entry)..].iter().take(SIMD_WIDTH);
        let take = |&run: &usize| {
            let own = mask & steps[run].mask;
            mask ^= own;
            (own != 0).then_some((run, own))
        };
        next.filter_map(take).collect()
    }

    fn add_write(&mut self, Write { step, part, lane, .. }: Write) {
        let StepKind::Access(access) = &self.recording.steps[step].kind else { return };
        let value = self.accesses[&access.id];
        for (entry, mask) in self.latest(self.homes[&value], step, 1 << lane) {
            self.add((entry, value, part), mask);
        }
    }

    /// Adds the instances of an operand that some lanes use in the block that they entered at `user`.
    fn add_operand(&mut self, operand: Value, user: usize, mask: u32) {
        let Some(&home) = self.homes.get(&operand).filter(|_| self.program.constant(operand).is_none()) else { return };
        for (entry, mask) in self.latest(home, user, mask) {
            self.add((entry, operand, 0), mask);
            // A variable that only gets the value after this use has not fed it.
            for (store, part) in self.names.get(&operand).cloned().unwrap_or_default() {
                for (named, mask) in self.latest(self.homes[&store], user, mask).into_iter().filter(|it| it.0 >= entry)
                {
                    for (run, mask) in self.runs_after(store, named, mask) {
                        *self.found.entry((run, part)).or_default() |= mask;
                    }
                }
            }
        }
    }

    fn follow(&mut self, (entry, value, part): Instance, mask: u32) {
        let (args, active) = (&self.program[value].args, self.recording.steps[entry].mask);
        let from = |source: &dyn Fn(usize) -> u32| lanes(mask).fold(0, |all, lane| all | source(lane)) & active;
        let run_of = |lane: usize, width: usize| u32::MAX >> (SIMD_WIDTH - width) << (lane / width * width);
        match self.program[value].op {
            Op::Phi => self.follow_phi(entry, value, mask),
            Op::Field(part) => self.add((entry, args[0], part), mask),
            Op::Load(_) | Op::Store(_) | Op::Atomic(_) => self.follow_access(entry, value, part, mask),
            Op::CrossLane(CrossLane::Ballot) => self.add_operand(args[0], entry, active),
            Op::CrossLane(CrossLane::Reduce(_, width)) => {
                self.add_operand(args[0], entry, from(&|lane| run_of(lane, width)))
            }
            Op::CrossLane(CrossLane::Prefix { width, inclusive, .. }) => {
                let before = |lane: usize| !(u32::MAX << lane) | u32::from(inclusive) << lane;
                self.add_operand(args[0], entry, from(&|lane| run_of(lane, width) & before(lane)));
            }
            Op::CrossLane(CrossLane::Shuffle) => {
                self.add_operand(args[1], entry, mask);
                for (run, _) in self.runs_after(value, entry, mask) {
                    if let StepKind::Shuffle(_, sources) = &self.recording.steps[run].kind {
                        self.add_operand(args[0], entry, from(&|lane| 1 << (sources.of(lane) % SIMD_WIDTH as u64)));
                    }
                }
            }
            Op::CrossLane(CrossLane::MatrixMultiply(element)) => {
                let holders =
                    |side: usize| from(&|lane| matrix::FACTORS.iter().fold(0, |all, term| all | 1 << term[lane][side]));
                for (operand, mask) in [(0, holders(0)), (1, holders(0)), (2 + element, holders(1)), (4, mask)] {
                    self.add_operand(args[operand], entry, mask);
                }
            }
            _ => args.iter().for_each(|&operand| self.add_operand(operand, entry, mask)),
        }
    }

    fn follow_phi(&mut self, entry: usize, phi: Value, mask: u32) {
        let (program, block) = (self.program, self.homes[&phi]);
        let mut ways = Vec::new();
        for (&from, &operand) in program[block].predecessors.iter().zip(&program[phi].args) {
            let earlier =
                self.entries.get(&(self.recording.steps[entry].simdgroup, from)).map_or(&[][..], Vec::as_slice);
            let last = earlier[..earlier.partition_point(|&other| other < entry)].last();
            let left = last.map_or(Vec::new(), |&last| self.latest(from, last, mask));
            ways.extend(left.into_iter().map(|(left, mask)| (left, mask, operand)));
        }
        ways.sort_unstable_by_key(|way| way.0);
        let mut rest = mask;
        for (left, lanes, operand) in ways.into_iter().rev() {
            self.add_operand(operand, left, lanes & rest);
            rest &= !lanes;
        }
        if let Some(condition) =
            program[self.structure.parent[block]].condition.filter(|_| !self.structure.is_header(block))
        {
            self.add_operand(condition, entry, mask);
        }
    }

    fn follow_access(&mut self, entry: usize, access: Value, part: usize, mask: u32) {
        let (recording, instruction) = (self.recording, &self.program[access]);
        let stored = if matches!(instruction.op, Op::Store(_)) {
            &instruction.args[2 + part..][..1]
        } else {
            &instruction.args[2..]
        };
        instruction.args[..2].iter().chain(stored).for_each(|&operand| self.add_operand(operand, entry, mask));
        for (step, mask) in self.runs_after(access, entry, mask) {
            *self.found.entry((step, part)).or_default() |= mask;
            let StepKind::Access(transfer) = &recording.steps[step].kind else { continue };
            let own = &transfer.parts[part];
            for lane in lanes(mask & own.valid).filter(|_| own.read.is_some()) {
                let at = Moment { step, simdgroup: recording.steps[step].simdgroup, lane };
                let mut writes = recording.last_writes(at, transfer.origin, transfer.bytes(own, lane), 0);
                writes.dedup_by_key(|write| write.map(|write| (write.step, write.part, write.lane)));
                writes.into_iter().flatten().for_each(|write| self.add_write(write));
            }
        }
    }
}
