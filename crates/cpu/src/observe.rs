//! Shows the checks an access that the engine carries out itself.

use std::ops::Range;
use std::rc::Rc;

use assay_codegen::abi::Action;
use assay_codegen::{Atomic, Combine, Deed, Field, Mode};
use assay_engine::{Access, AccessKind, SIMD_WIDTH, Step, StepKind};

use crate::access::{Attempt, Holder};
use crate::bytes::{get, set};
use crate::evidence::{NOTHING, hull};
use crate::plan::Purpose;
use crate::races::{Event, Piece};
use crate::shadow::{Shadow, Visit, reads};
use crate::stalls::Poll;
use crate::worker::{Worker, lanes};

/// A loop that gives up after fewer tries than this does not depend on another threadgroup.
const MOST_STALE_POLLS: u32 = 1 << 20;
/// Steps kept of a traced thread.
const MOST_STEPS: usize = 100_000;

impl<'a> Worker<'a> {
    /// Comes before the access. `valid` gives the lanes that really access a field.
    pub fn observe(&mut self, attempt: &Attempt<'a>, valid: impl Fn(&Field) -> u32) {
        let (memory, fields) = (attempt.memory, &attempt.memory.access.fields);
        let each = || fields.iter().flat_map(|field| lanes(valid(field)).map(move |lane| (field, lane)));
        let track = match attempt.holder {
            Holder::Private(variable) if self.launch.program.mode == Mode::Watch => {
                for field in fields.iter().take(if self.privates.has_doubts(variable) { usize::MAX } else { 0 }) {
                    let (valid, is_together) = (valid(field), attempt.shared_offset().is_some());
                    for lane in lanes(valid).take(if is_together { 1 } else { SIMD_WIDTH }) {
                        let (start, mask) = (attempt.offset(lane, field), if is_together { valid } else { 1 << lane });
                        self.touch_private(variable, memory.action, start..start + field.size, mask);
                    }
                }
                return;
            }
            Holder::Track(track) if !self.shadow.tracks[track].is_excused => track,
            _ => return,
        };
        let action = match memory.action {
            _ if self.only_polls(attempt) => Action::Atomic(Atomic::Load),
            action if memory.is_tally => {
                if action.writes() {
                    Action::Store
                } else {
                    Action::Load
                }
            }
            action => action,
        };
        let visit = Visit::new(track, action, memory.is_calm, attempt.group);
        if self.judge.is_some() {
            self.show_judge(attempt, visit, &valid);
        }
        self.save(attempt, &valid);
        let origin = self.shadow.tracks[track].origin;
        let span = match attempt.as_checked() {
            Some((base, offsets)) => touch_lanes(&mut self.shadow, visit, attempt, base, &offsets),
            None => each().fold(NOTHING, |span, (field, lane)| {
                hull(&span, &self.shadow.touch_lane(visit, lane, attempt.offset(lane, field), field.size))
            }),
        };
        if !span.is_empty() {
            self.note_span(attempt.site, memory.id, origin, span);
        }
        if !self.launch.program.may_stall {
            return;
        }
        let changes = |(field, data): (&Field, _)| {
            // SAFETY: the field is inside the allocation.
            let before = |lane| unsafe { attempt.bytes.read(lane, attempt.offset(lane, field), field.size) };
            lanes(valid(field)).any(|lane| before(lane) != get(data, lane, field.size))
        };
        self.stalls.changes += u64::from(action == Action::Store && fields.iter().zip(&self.context.data).any(changes));
        if let Some((field, lane)) = each().next().filter(|_| memory.access.volatile && visit.reads) {
            let expected = get(&self.context.data[1], lane, field.size) as u32;
            let poll = Poll {
                site: attempt.site,
                access: self.describe(attempt, lane, 0..field.size),
                space: self.shadow.tracks[track].space,
                object: (origin, attempt.offset(lane, field)),
                // For a NaN, the library asks for the very bits that it expects.
                expects_nan: action == Action::Atomic(Atomic::CompareExchange)
                    && f32::from_bits(expected).is_nan()
                    && get(&self.context.data[0], lane, field.size) == u64::from(expected),
            };
            self.stalls.poll(attempt.group, poll);
        }
    }

    /// Keeps what an access is about to overwrite in a buffer.
    pub fn save(&mut self, attempt: &Attempt<'a>, valid: impl Fn(&Field) -> u32) {
        if let (Holder::Track(track), true) = (attempt.holder, attempt.memory.action.writes()) {
            for field in &attempt.memory.access.fields {
                self.shadow.save(track, lanes(valid(field)).map(|lane| attempt.offset(lane, field)), field.size);
            }
        }
    }

    /// Whether a probe takes this access for a look at what others have written. Adding 0 is a common way to look.
    fn only_polls(&self, attempt: &Attempt<'_>) -> bool {
        let size = attempt.memory.access.extent();
        matches!(self.launch.purpose, Purpose::Probe)
            && match attempt.memory.action {
                Action::Atomic(Atomic::Update(Combine::Add | Combine::Or | Combine::Xor | Combine::UMax)) => {
                    lanes(attempt.mask).all(|lane| get(&self.context.data[0], lane, size) == 0)
                }
                action => action == Action::Atomic(Atomic::Load),
            }
    }

    /// In a probe, gives a poll what it would read if no other threadgroup had run. Returns whether it did.
    pub fn poll_stale(&mut self, attempt: &Attempt<'a>, good: u32) -> bool {
        let (Holder::Track(track), [field]) = (attempt.holder, &attempt.memory.access.fields[..]) else { return false };
        let is_volatile_load = attempt.memory.action == Action::Load && attempt.memory.access.volatile;
        let is_poll = self.only_polls(attempt) || (is_volatile_load && matches!(self.launch.purpose, Purpose::Probe));
        if !is_poll || good != attempt.mask || self.stale_polls >= MOST_STALE_POLLS {
            return false;
        }
        self.stale_polls += 1;
        for lane in lanes(good) {
            let start = attempt.offset(lane, field);
            let byte = |at| {
                // SAFETY: the lane's access is inside the allocation.
                let now = || unsafe { attempt.bytes.read(lane, start + at, 1) };
                self.shadow.before_others(track, start + at).map_or_else(now, u64::from) << (at * 8)
            };
            let value = (0..field.size).map(byte).sum();
            set(&mut self.context.data[0], lane, field.size, value);
        }
        true
    }

    fn show_judge(&mut self, attempt: &Attempt<'a>, visit: Visit, valid: impl Fn(&Field) -> u32) {
        let Some(judge) = &mut self.judge else { return };
        let (memory, track, point) = (attempt.memory, visit.track, judge.timeline.next(attempt.group));
        let (origin, space) = (self.shadow.tracks[track].origin, self.shadow.tracks[track].space);
        if self.launch.is_suspect(origin) && !memory.is_calm {
            let event = Rc::new(Event {
                site: attempt.site,
                deed: visit.deed,
                is_atomic: Deed::of(memory.action).is_atomic(),
                load: self.turns.next(self.context.threadgroup, origin, memory.id),
                point,
                space,
                target: self.regions.target(attempt.place),
                length: attempt.bytes.length,
            });
            let knows_value = matches!(memory.action, Action::Store | Action::Atomic(Atomic::Store | Atomic::Exchange));
            for (field, data) in memory.access.fields.iter().zip(&self.context.data) {
                for lane in lanes(valid(field)) {
                    let (offset, size) = (attempt.offset(lane, field), field.size);
                    // SAFETY: the field is inside the allocation.
                    let before = unsafe { attempt.bytes.read(lane, offset, size) };
                    let (unwritten, after) =
                        (self.shadow.unwritten(track, offset, size), knows_value.then(|| get(data, lane, size)));
                    judge.visit(&event, &Piece { lane, offset, size, before, unwritten, after });
                }
            }
        }
        if let (Deed::AtomicRead | Deed::AtomicWrite, [field]) = (visit.deed, &memory.access.fields[..]) {
            for lane in lanes(valid(field)) {
                judge.timeline.signal(point, (origin, attempt.offset(lane, field)), visit.reads, visit.deed.writes());
            }
        }
    }

    /// The lane of the traced thread, if it is among these.
    pub fn traced_lane(&self, group: u32, mask: u32) -> Option<usize> {
        let Purpose::Trace(position) = self.launch.purpose else { return None };
        let (size, full) = (self.context.threads_per_threadgroup, self.context.dispatch_threads_per_threadgroup);
        let [x, y, z] = [0, 1, 2].map(|axis| position[axis] % full[axis]);
        let is_here = [0, 1, 2].map(|axis| position[axis] / full[axis]) == self.context.threadgroup;
        let index = ((z * size[1] + y) * size[0] + x) as usize;
        Some(index % SIMD_WIDTH).filter(|lane| is_here && index / SIMD_WIDTH == group as usize && mask >> lane & 1 == 1)
    }

    pub fn step(&mut self, stack: &[assay_report::Position], kind: StepKind) {
        let trace = &mut self.findings.evidence.trace;
        let line = |stack: &[assay_report::Position]| stack.first().map(|at| (at.file.clone(), at.line));
        let repeats =
            matches!(kind, StepKind::Line) && trace.last().is_some_and(|last| line(&last.stack) == line(stack));
        if !repeats && trace.len() <= MOST_STEPS {
            trace.push(Step {
                stack: stack.to_vec(),
                kind: if trace.len() < MOST_STEPS { kind } else { StepKind::Truncated },
            });
        }
    }

    /// Comes after the access, whose results are in the data.
    pub fn trace_access(&mut self, attempt: &Attempt<'a>, valid: impl Fn(&Field) -> u32) {
        let Some(lane) = self.traced_lane(attempt.group, attempt.mask) else { return };
        let deed = Deed::of(attempt.memory.action);
        for (index, field) in attempt.memory.access.fields.iter().enumerate() {
            let is_valid = valid(field) >> lane & 1 == 1;
            let access = self.describe(attempt, lane, field.offset..field.offset + field.size);
            let data = get(&self.context.data[index], lane, field.size);
            if reads(attempt.memory.action) {
                let access = Access { kind: AccessKind::Read, ..access.clone() };
                self.step(&attempt.site.stack, StepKind::Access { access, bits: is_valid.then_some(data) });
            }
            if deed.writes() {
                let bits = if deed.is_atomic() { get(&self.context.data[1], lane, field.size) } else { data };
                self.step(&attempt.site.stack, StepKind::Access { access, bits: is_valid.then_some(bits) });
            }
        }
    }
}

#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
fn touch_lanes(
    shadow: &mut Shadow,
    visit: Visit,
    attempt: &Attempt,
    base: u64,
    offsets: &[u32; SIMD_WIDTH],
) -> Range<u64> {
    shadow.touch_lanes(visit, &attempt.memory.access, base, offsets, attempt.mask)
}
