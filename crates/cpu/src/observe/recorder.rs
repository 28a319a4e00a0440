//! Records all that one threadgroup does.

use assay_codegen::abi::{SimdGroup, Site, SiteKind};
use assay_engine::{SIMD_WIDTH, Target};
use assay_ir::{AccessType, Event};
use assay_report::Position;
use rustc_hash::FxHashMap;

use super::{Memory, Observed, Part, Step, StepKind, Transfer, Words};
use crate::detect::{self, reads};
use crate::exec::{Arrival, Executor, LaneAccess, Observer};
use crate::lanes::get;

/// A recording ends once it takes about this many bytes.
const MAX_BYTES: usize = 1 << 30;

/// The steps as they were taken.
#[derive(Default)]
pub struct Tape {
    pub steps: Vec<Step>,
    pub stacks: Vec<Vec<Position>>,
    /// One per slot, and then those that were only reached by address.
    pub memories: Vec<Memory>,
    pub is_truncated: bool,
}

pub struct Recorder {
    threadgroup: [u32; 3],
    /// The only SIMD-group to record, if not all are wanted.
    simdgroup: Option<u32>,
    tape: Tape,
    /// The place of each site's stack, by the site's address.
    stacks: FxHashMap<usize, u32>,
    bytes: usize,
}

impl Recorder {
    pub fn new(threadgroup: [u32; 3], simdgroup: Option<u32>) -> Self {
        Self { threadgroup, simdgroup, tape: Tape::default(), stacks: FxHashMap::default(), bytes: 0 }
    }

    fn wants(&self, exec: &Executor<'_>, group: u32) -> bool {
        exec.context.threadgroup == self.threadgroup && self.simdgroup.is_none_or(|wanted| wanted == group)
    }

    fn words(&mut self, mask: u32, word: impl Fn(usize) -> u64) -> Words {
        let words = Words::new(mask, word);
        self.bytes += words.heap_bytes();
        words
    }

    fn add(&mut self, exec: &mut Executor<'_>, Arrival { site, group, mask }: Arrival<'_>, kind: StepKind) {
        self.bytes += size_of::<Step>();
        if self.bytes > MAX_BYTES {
            self.tape.is_truncated = true;
            return exec.stop();
        }
        let stack = *self.stacks.entry(std::ptr::from_ref(site).addr()).or_insert_with(|| {
            self.tape.stacks.push(site.stack.clone());
            self.tape.stacks.len() as u32 - 1
        });
        self.tape.steps.push(Step { stack, simdgroup: group, mask, kind });
    }
}

impl<'a> Observer<'a> for Recorder {
    type Report = Observed;

    fn start(&mut self, exec: &mut Executor<'a>) {
        let slots = exec.launch.program.slots.iter().zip(exec.regions.slots());
        self.tape.memories.extend(slots.map(|(slot, region)| Memory {
            origin: region.origin,
            start: region.start,
            length: if slot.is_private() { slot.length } else { region.readable },
            target: slot.target(),
            is_private: slot.is_private(),
            constant: slot.small_contents().map(Vec::from),
        }));
    }

    fn resize(&mut self, _: &mut Executor<'a>) {}

    fn start_threadgroup(&mut self, _: &mut Executor<'a>) {}

    fn may_miss_barriers(&self) -> bool {
        false
    }

    fn start_service(&mut self, _: &Executor<'a>, _: &'a Site) {}

    fn after_access(&mut self, exec: &mut Executor<'a>, lanes: &LaneAccess<'a>) {
        if !self.wants(exec, lanes.group) {
            return;
        }
        let (site, kind, origin) = (lanes.memory, AccessType::of(lanes.memory.action), lanes.origin);
        if site.slot.is_none() && self.tape.memories.iter().all(|known| known.origin != origin) {
            let (length, target) = (lanes.length(), Target::Address(origin));
            self.tape.memories.push(Memory { origin, start: 0, length, target, is_private: false, constant: None });
        }
        let mut parts = Vec::new();
        for (index, &field) in site.access.fields.iter().enumerate() {
            let mut row = |row: usize| self.words(lanes.mask, |lane| get(&exec.context.data[row], lane, field.size));
            let read = reads(site.action).then(|| row(index));
            let written = kind.writes().then(|| row(if kind.is_atomic() { 1 } else { index }));
            parts.push(Part { offset: field.offset, size: field.size, valid: lanes.valid(&field), read, written });
        }
        self.bytes += size_of::<Transfer>() + size_of_val(&parts[..]);
        let offsets = self.words(lanes.mask, |lane| lanes.start(lane) as u64);
        let transfer = Transfer { id: site.id, origin, slot: site.slot, offsets, parts };
        self.add(
            exec,
            Arrival { site: lanes.site, group: lanes.group, mask: lanes.mask },
            StepKind::Access(transfer.into()),
        );
    }

    fn event(&mut self, exec: &mut Executor<'a>, _: u32, event: &'a Event, arrival: Arrival<'a>) {
        if !self.wants(exec, arrival.group) {
            return;
        }
        let mut operand = |index| self.words(arrival.mask, |lane| exec.operand(index, lane % SIMD_WIDTH));
        let kind = match *event {
            Event::Line => StepKind::Line,
            Event::Repeat(number) => StepKind::Repeat(number),
            Event::Enter(block) => StepKind::Enter(block),
            Event::Variable(variable) => StepKind::Declare(variable, [0, 1].map(operand).into()),
            Event::Shuffle(value) => StepKind::Shuffle(value, operand(0).into()),
            Event::Violation(_) | Event::InvalidCall(_) | Event::InvalidTexture(_) => StepKind::Fault,
            _ => return,
        };
        self.add(exec, arrival, kind);
    }

    fn release_barrier(&mut self, exec: &mut Executor<'a>, groups: &[SimdGroup], _: bool) {
        for arrival in Vec::from_iter(groups.iter().filter_map(|group| detect::arrival(exec.sites(), group))) {
            if self.wants(exec, arrival.group) && matches!(arrival.site.kind, SiteKind::Event(_)) {
                self.add(exec, arrival, StepKind::Barrier);
            }
        }
    }

    fn end_threadgroup(&mut self, _: &mut Executor<'a>, _: &[SimdGroup]) {}

    fn finish(&mut self, _: &Executor<'a>) -> Observed {
        Observed { tape: std::mem::take(&mut self.tape), ..Observed::default() }
    }
}
