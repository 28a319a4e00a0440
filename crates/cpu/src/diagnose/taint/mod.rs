//! The engine's part in taint tracking: the taints of memory, and what each label means.
//!
//! **Model.** A value is tainted if it is unset, unwritten, overflowed, from an inactive lane or racy. Each has a mask
//! of its tainted bits and a label that says why. Generated code carries both through registers. A taint is a fault
//! only where it is used: in a branch, in an address, or in a store to device memory.
//!
//! **Nearest algorithm.** MemorySanitizer with origin tracking (Stepanov and Serebryany, 2015): a shadow bit for each
//! bit, propagated through operations, and a 32-bit origin beside it.
//!
//! **Departures.** The taints serve other causes than unset memory. Where two labels meet, the one of higher
//! priority goes on. Device memory keeps only the [unset parts of records](UnsetBits), and any other taint is reported
//! as it gets there, since the host may read it. Another variant of the code uses the labels for NaNs and infinities.
//!
//! **Blind spots.** One label may hide another, so the driver replays until none does. An unset member of a stored
//! record is not reported if only the host reads it. Past some 260,000 labels in a threadgroup, a fault may name
//! another thread and other operands of the same source position.

mod labels;
mod memory;
mod private;
mod unset_bits;

use assay_codegen::abi::Lanes;
use assay_engine::{Cause, SIMD_WIDTH, Use};
use assay_ir::{Binary, Combine, Event, Label};
use rustc_hash::{FxHashMap, FxHashSet};

use self::labels::Labels;
use self::private::PrivateTaints;
pub use self::unset_bits::UnsetBits;
use super::races::{Load, Pair, RacyBytes};
use crate::detect::{Candidates, Detector, Shadow};
use crate::exec::{Arrival, Executor};
use crate::lanes::{lanes, set};

/// The taint of one byte of memory.
#[derive(Clone, Copy, Default)]
struct ByteTaint {
    bits: u8,
    label: Label,
}

/// The taint of a field.
#[derive(Clone, Copy, Default)]
struct Taint {
    bits: u64,
    label: Label,
}

impl Taint {
    fn add(&mut self, at: u64, byte: ByteTaint) {
        if byte.bits != 0 {
            self.bits |= u64::from(byte.bits) << (at * 8);
            self.label.0 = self.label.0.max(byte.label.0);
        }
    }

    fn byte(self, at: u64) -> ByteTaint {
        ByteTaint { bits: (self.bits >> (at * 8)) as u8, label: self.label }
    }
}

/// The reads that the race detector found to be racy, which a replay taints to see which are used.
#[derive(Clone, Copy)]
pub struct Replay<'a> {
    pub candidates: &'a Candidates,
    pub racy_reads: &'a FxHashMap<Load, Vec<RacyBytes>>,
    /// The index of the label for each pair that is still in question.
    pub undecided: &'a FxHashMap<Pair, usize>,
    /// The ids of the loads that have too many racy reads to list, and are errors. Whatever they read counts as written.
    pub unlisted: &'a FxHashSet<u32>,
}

impl Replay<'_> {
    /// Whether reads were in question and each has been used, so that the rest of the run can tell nothing more.
    pub fn is_decided(&self, used: &FxHashSet<usize>) -> bool {
        !used.is_empty() && self.undecided.values().all(|index| used.contains(index))
    }
}

pub struct TaintTracker<'a> {
    pub labels: Labels<'a>,
    pub unset_bits: UnsetBits,
    /// The device memory that the running threadgroup's asynchronous copies have yet to reach.
    in_flight: UnsetBits,
    pub privates: PrivateTaints,
    /// The taints that the running threadgroup has stored in threadgroup memory, by allocation and byte.
    stored: FxHashMap<usize, Vec<ByteTaint>>,
    replay: Option<Replay<'a>>,
    /// How often the running threadgroup has run each load, by origin and id.
    turns: FxHashMap<(u32, u32), u32>,
    finds_unwritten: bool,
}

impl<'a> TaintTracker<'a> {
    pub fn new(detector: &Detector<'a>, finds_unwritten: bool, replay: Option<Replay<'a>>) -> Self {
        let (labels, unset_bits, in_flight, stored, turns) = <_>::default();
        let privates = PrivateTaints::new(&detector.privates);
        Self { labels, unset_bits, in_flight, privates, stored, replay, turns, finds_unwritten }
    }

    /// Forgets what belonged to the last threadgroup.
    pub fn start_threadgroup(&mut self, shadow: &mut Shadow<'_>) {
        self.labels.clear();
        self.turns.clear();
        self.in_flight = UnsetBits::default();
        self.stored.drain().for_each(|(allocation, _)| shadow.allocations[allocation].holds_taints = false);
    }

    /// Labels a taint that an event makes, or reports one that it uses.
    pub fn event(&mut self, exec: &mut Executor<'a>, event: &Event, arrival: Arrival<'a>) {
        if let Event::Branch | Event::Address = event {
            let uses = Vec::from_iter(lanes(arrival.mask).map(|lane| (lane, Label(exec.operand(0, lane) as u32))));
            let used_as = |_: &_, _| if *event == Event::Branch { Use::Branch } else { Use::Address };
            return self.labels.report_uses(exec, arrival.site, arrival.group, &uses, used_as);
        }
        let mut labels = Lanes([0; SIMD_WIDTH]);
        for lane in lanes(arrival.mask) {
            let Some(cause) = self.cause(exec, event, lane) else { return };
            let label = self.labels.add(arrival.site, exec.thread_in(arrival.group, lane), cause);
            set(&mut labels, lane, 4, label.0.into());
        }
        exec.context.data[0] = labels;
    }

    /// Why an event taints a lane's value, if it is an event that does.
    fn cause(&self, exec: &Executor<'_>, event: &Event, lane: usize) -> Option<Cause> {
        let (operand, real) = (|index| exec.operand(index, lane), |index| exec.real_operand(index, lane));
        Some(match *event {
            Event::Overflow(op, bits) => {
                let operator = match op {
                    Binary::Add => '+',
                    Binary::Sub => '-',
                    _ => '*',
                };
                Cause::Overflow { operator, operands: [0, 1].map(|index| operand(index) as i64), bits }
            }
            Event::InactiveLane => Cause::InactiveLane { lane: operand(0) as u32 % SIMD_WIDTH as u32 },
            Event::NoSuchLane(width) => Cause::NoSuchLane { lane: operand(0) as u32, width },
            Event::OverflowAcrossLanes(combine) => Cause::OverflowAcrossLanes {
                operator: if combine == Combine::Add { '+' } else { '*' },
                estimate: real(0),
                result: operand(1) as i32,
            },
            Event::LeavesFinite { operands } => Cause::NonFinite {
                operands: (2..2 + operands).map(real).collect(),
                result: real(1),
                infinity: self.labels.source_of_infinity(Label(operand(0) as u32)),
            },
            _ => return None,
        })
    }
}
