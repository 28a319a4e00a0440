//! The steps of one threadgroup, from which the contents of its memory follow at any moment.

use std::ops::Range;
use std::sync::Arc;

use assay_engine::{DebugInfo, SIMD_WIDTH, Target};
use assay_ir::{Block, Program, Value};
use assay_report::Position;
use rustc_hash::FxHashMap;

use super::Tape;
use crate::lanes::lanes;

/// A number for each active lane.
pub enum Words {
    /// That of lane 0, and the difference from each lane to the next.
    Steps(u64, u64),
    /// By lane.
    Each(Box<[u64; SIMD_WIDTH]>),
}

impl Words {
    pub(super) fn new(mask: u32, word: impl Fn(usize) -> u64) -> Self {
        let first = mask.trailing_zeros() as usize % SIMD_WIDTH;
        let step = if mask >> first & 2 == 0 { 0 } else { word(first + 1).wrapping_sub(word(first)) };
        let steps = Self::Steps(word(first).wrapping_sub(step.wrapping_mul(first as u64)), step);
        if lanes(mask).all(|lane| steps.of(lane) == word(lane)) {
            steps
        } else {
            Self::Each(Box::new(std::array::from_fn(word)))
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        if let Self::Each(words) = self { size_of_val(&**words) } else { 0 }
    }

    /// The number of one lane.
    pub fn of(&self, lane: usize) -> u64 {
        match self {
            Self::Steps(first, step) => first.wrapping_add(step.wrapping_mul(lane as u64)),
            Self::Each(words) => words[lane],
        }
    }
}

/// Something that some lanes of a SIMD-group did.
pub struct Step {
    pub(super) stack: u32,
    /// `simdgroup_index_in_threadgroup`.
    pub simdgroup: u32,
    /// The lanes.
    pub mask: u32,
    /// What they did.
    pub kind: StepKind,
}

/// What some lanes did.
pub enum StepKind {
    /// They came to a line.
    Line,
    /// They went round the loop with this index again.
    Repeat(usize),
    /// They declared the variable with this index, at these origins and offsets.
    Declare(usize, Box<[Words; 2]>),
    /// They accessed one allocation.
    Access(Box<Transfer>),
    /// They waited at a threadgroup barrier.
    Barrier,
    /// They broke a rule that the library tests.
    Fault,
    /// They came to a block of the program.
    Enter(Block),
    /// They did this shuffle, from these lanes.
    Shuffle(Value, Box<Words>),
}

/// A load, a store or an atomic.
pub struct Transfer {
    pub(super) id: u32,
    /// The allocation.
    pub origin: u32,
    /// Its place in [`Recording::memories`], if the kernel names it.
    pub slot: Option<usize>,
    /// Where each lane starts.
    pub offsets: Words,
    /// In ascending order.
    pub parts: Vec<Part>,
}

impl Transfer {
    /// The bytes of one lane's part.
    pub fn bytes(&self, part: &Part, lane: usize) -> Range<i64> {
        let start = self.offsets.of(lane).wrapping_add(part.offset) as i64;
        start..start.saturating_add(part.size as i64)
    }
}

/// At most 4 bytes of an access, or 8 of an atomic.
pub struct Part {
    /// From the start of the access.
    pub offset: u64,
    /// In bytes.
    pub size: u64,
    /// The lanes in which it was not faulty.
    pub valid: u32,
    /// What they read.
    pub read: Option<Words>,
    /// What they wrote.
    pub written: Option<Words>,
}

/// An allocation, as the kernel reaches it. A buffer that is bound twice is two.
pub struct Memory {
    /// That of pointers into it.
    pub origin: u32,
    /// Where its argument points.
    pub start: u64,
    /// In bytes.
    pub length: u64,
    /// What it is.
    pub target: Target,
    /// Whether each thread has its own.
    pub is_private: bool,
    /// The bytes of a small program-scope constant.
    pub constant: Option<Vec<u8>>,
}

/// One thread, just before a step of any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    /// The index of that step.
    pub step: usize,
    /// The thread's SIMD-group.
    pub simdgroup: u32,
    /// Its lane.
    pub lane: usize,
}

/// The write that a byte has its value from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Write {
    /// The index of its step.
    pub step: usize,
    /// The index of the step's part.
    pub part: usize,
    /// The lane that made it.
    pub lane: usize,
    /// The value.
    pub byte: u8,
}

/// The index of a step, and the extent of the bytes that it writes.
type Writing = (usize, Range<i64>);

/// All that one threadgroup did.
pub struct Recording {
    /// In the order of the run. Between barriers, one SIMD-group goes after another.
    pub steps: Vec<Step>,
    /// What the threadgroup can reach.
    pub memories: Vec<Memory>,
    /// Whether it went on, but no more steps are kept.
    pub is_truncated: bool,
    pub(super) program: Arc<Program>,
    stacks: Vec<Vec<Position>>,
    /// By the origin, and for a private variable the SIMD-group: each step that writes.
    writes: FxHashMap<(u32, Option<u32>), Vec<Writing>>,
}

impl Recording {
    pub(crate) fn new(program: Arc<Program>, Tape { steps, stacks, memories, is_truncated }: Tape) -> Self {
        let mut recording = Self { steps, memories, is_truncated, program, stacks, writes: FxHashMap::default() };
        for (index, step) in recording.steps.iter().enumerate() {
            let StepKind::Access(transfer) = &step.kind else { continue };
            let written = transfer.parts.iter().filter(|part| part.written.is_some());
            let runs = written.flat_map(|part| lanes(part.valid).map(|lane| transfer.bytes(part, lane)));
            if let Some(extent) = runs.reduce(|all, run| all.start.min(run.start)..all.end.max(run.end)) {
                let key = recording.key(transfer.origin, step.simdgroup);
                recording.writes.entry(key).or_default().push((index, extent));
            }
        }
        recording
    }

    fn key(&self, origin: u32, simdgroup: u32) -> (u32, Option<u32>) {
        (origin, self.is_private(origin).then_some(simdgroup))
    }

    /// Whether an origin is that of a variable of each thread.
    pub fn is_private(&self, origin: u32) -> bool {
        self.program.slots.get((origin as usize).wrapping_sub(1)).is_some_and(|slot| slot.is_private())
    }

    /// What the kernel's source declares.
    pub fn debug_info(&self) -> &DebugInfo {
        &self.program.debug_info
    }

    /// A step's position, then the calls that led there.
    pub fn stack(&self, step: &Step) -> &[Position] {
        &self.stacks[step.stack as usize]
    }

    /// The allocation with this origin. Of several bindings, it is the one that starts nearest below the offset.
    pub fn memory(&self, origin: u32, offset: i64) -> Option<&Memory> {
        let all = self.memories.iter().rev().filter(|memory| memory.origin == origin);
        all.max_by_key(|memory| (memory.start as i64 <= offset).then_some(memory.start))
    }

    /// For each of some bytes as a thread sees them: the last write to it, among the steps from `since` on.
    pub fn last_writes(&self, at: Moment, origin: u32, bytes: Range<i64>, since: usize) -> Vec<Option<Write>> {
        let mut found = vec![None; bytes.end.saturating_sub(bytes.start) as usize];
        let (key, mut missing) = (self.key(origin, at.simdgroup), found.len());
        let writes =
            self.writes.get(&key).map_or(&[][..], |writes| &writes[..writes.partition_point(|it| it.0 < at.step)]);
        let seen = if key.1.is_some() { 1 << at.lane } else { u32::MAX };
        for (step, extent) in writes.iter().rev().take_while(|(step, _)| *step >= since) {
            let StepKind::Access(transfer) = &self.steps[*step].kind else { continue };
            if missing == 0 {
                break;
            } else if extent.end <= bytes.start || bytes.end <= extent.start {
                continue;
            }
            for (index, part) in transfer.parts.iter().enumerate().rev() {
                let Some(written) = &part.written else { continue };
                // Of the lanes that write one byte, the highest comes last.
                for lane in (0..SIMD_WIDTH).rev().filter(|lane| (part.valid & seen) >> lane & 1 == 1) {
                    let own = transfer.bytes(part, lane);
                    for offset in own.start.max(bytes.start)..own.end.min(bytes.end) {
                        found[(offset - bytes.start) as usize].get_or_insert_with(|| {
                            missing -= 1;
                            let byte = written.of(lane).to_le_bytes()[(offset - own.start) as usize];
                            Write { step: *step, part: index, lane, byte }
                        });
                    }
                }
            }
        }
        found
    }
}
