//! Finds the last threadgroup that writes some bytes.

use std::ops::Range;

use assay_codegen::abi::{SimdGroup, Site};
use assay_engine::Address;
use assay_ir::{Atomic, Event, Op};

use super::Observed;
use crate::exec::{Arrival, Executor, Observer};
use crate::lanes::lanes;

pub struct WriterFinder {
    memory: u32,
    bytes: Range<i64>,
    writer: Option<[u32; 3]>,
}

impl WriterFinder {
    pub fn new(memory: u32, bytes: &Range<u64>) -> Self {
        Self { memory, bytes: bytes.start as i64..bytes.end as i64, writer: None }
    }
}

impl<'a> Observer<'a> for WriterFinder {
    type Report = Observed;

    fn resize(&mut self, _: &mut Executor<'a>) {}

    fn start_threadgroup(&mut self, _: &mut Executor<'a>) {}

    fn may_miss_barriers(&self) -> bool {
        true
    }

    fn start_service(&mut self, _: &Executor<'a>, _: &'a Site) {}

    fn event(&mut self, exec: &mut Executor<'a>, _: u32, event: &'a Event, arrival: Arrival<'a>) {
        let (&Event::Access(value), program) = (event, exec.launch.program) else { return };
        if matches!(program[value].op, Op::Load(_) | Op::Atomic(Atomic::Load)) {
            return;
        }
        let Some((_, access)) = program.access(value) else { return };
        let origin = program.slot_of(program[value].args[0]).map(|slot| exec.regions.slots()[slot].origin);
        let is_writer = |lane: usize| {
            let place = exec.operand(0, lane);
            let Address { id, offset } =
                origin.map_or(Address::decode(place), |id| Address { id, offset: place as i64 });
            let mut fields =
                access.fields.iter().map(|field| (offset.saturating_add(field.offset as i64), field.size as i64));
            id == self.memory
                && fields.any(|(start, size)| start < self.bytes.end && self.bytes.start < start.saturating_add(size))
        };
        if lanes(arrival.mask).any(is_writer) {
            self.writer = Some(exec.context.threadgroup);
        }
    }

    fn end_threadgroup(&mut self, _: &mut Executor<'a>, _: &[SimdGroup]) {}

    fn finish(&mut self, _: &Executor<'a>) -> Observed {
        Observed { writer: self.writer, ..Observed::default() }
    }
}
