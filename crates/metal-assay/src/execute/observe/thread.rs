//! The trace of one thread: its lines, with its loads, its stores and the new values of its variables.

use std::ops::Range;
use std::sync::Arc;

use assay_cpu::{Moment, StepKind, Transfer};
use assay_engine::Lines;
use assay_module::Layout;
use assay_report::{Position, Trace, TraceStep};

use super::accesses::{self, Event};
use super::inspection::simdgroup_and_lane;
use super::{Inspection, Object, Replay};
use crate::execute::Run;
use crate::{Result, TraceFilter};

/// The lines and events that are kept.
const MAX_LENGTH: usize = 100_000;

/// For a dispatch that is about to run. `None` if its grid has no such thread.
pub(super) fn trace(run: &Run<'_>, position: [u32; 3]) -> Result<Option<Trace>> {
    let (grid, replay) = (run.shape.grid(), Arc::new(Replay::of(run)));
    if position.iter().zip(grid.threads).any(|(&at, size)| at >= size) {
        return Ok(None);
    }
    let thread = grid.thread_at(position);
    let (simdgroup, lane) = simdgroup_and_lane(&replay, &thread);
    let inspection = replay.prepare()?.inspect(thread.threadgroup, Some(simdgroup))?;
    let filter = &run.launch.device().options().trace_filter;
    let mut writer =
        Writer { inspection: &inspection, run: replay.run(), filter, steps: Vec::new(), length: 0, changed: None };
    let mut passes = Passes::default();
    let own = inspection.recording.steps.iter().enumerate().filter(|(_, step)| step.mask >> lane & 1 == 1);
    for (step, _) in own {
        let at = Moment { step, simdgroup, lane };
        if writer.length < MAX_LENGTH && passes.keeps(&inspection, step, filter) {
            writer.step(at);
        }
    }
    writer.flush();
    if let Some(last) = writer.steps.last_mut().filter(|_| writer.length >= MAX_LENGTH || inspection.is_truncated()) {
        last.events.push("the thread goes on, but the trace ends here".into());
    }
    Ok(Some(Trace { kernel: replay.kernel(), thread: position, dispatch: 0, element: None, steps: writer.steps }))
}

/// The pass that the thread is in, of the loop that the filter names.
#[derive(Default)]
struct Passes(u32);

impl Passes {
    fn keeps(&mut self, inspection: &Inspection, step: usize, filter: &TraceFilter) -> bool {
        let Some((line, wanted)) = &filter.passes else { return true };
        let (recording, loops) = (&inspection.recording, &inspection.recording.debug_info().loops);
        let stack = recording.stack(&recording.steps[step]);
        let is_it = |lines: &&Lines| lines.start.line == *line;
        let is_inside = loops.iter().filter(is_it).any(|lines| stack.iter().any(|at| lines.contains(at)));
        match recording.steps[step].kind {
            StepKind::Repeat(number) if is_it(&&loops[number]) => self.0 += 1,
            StepKind::Line if !is_inside => self.0 = 0,
            _ => {}
        }
        is_inside && wanted.contains(&(self.0 + 1))
    }
}

struct Writer<'a> {
    inspection: &'a Inspection,
    run: Run<'a>,
    filter: &'a TraceFilter,
    steps: Vec<TraceStep>,
    length: usize,
    /// A variable that is being written a part at a time: the last write so far, and the extent of all.
    changed: Option<(Moment, Object, Range<i64>)>,
}

impl<'a> Writer<'a> {
    fn position(&self, step: usize) -> &'a Position {
        &self.inspection.recording.stack(&self.inspection.recording.steps[step])[0]
    }

    fn step(&mut self, at: Moment) {
        let inspection = self.inspection;
        let wordless = |outcome: &str| Event {
            subject: String::new(),
            verb: "",
            name: String::new(),
            outcome: outcome.into(),
            bytes: 0..0,
        };
        match &inspection.recording.steps[at.step].kind {
            StepKind::Line => {
                self.flush();
                self.add(at, None);
            }
            StepKind::Barrier => self.emit(at, wordless("wait at the barrier")),
            StepKind::Declare(..) => {
                let Some((variable, object)) = inspection.declared(at.step, at.lane) else { return };
                // Those were clang's zeros.
                self.changed.take_if(|(_, changed, _)| changed.origin == object.origin);
                if variable.is_given && object.data_type.layout != Layout::Opaque {
                    let event = accesses::assignment(inspection, at, object.clone(), &object.bytes());
                    Some(event)
                        .filter(|event| !event.outcome.contains("= ?"))
                        .into_iter()
                        .for_each(|it| self.emit(at, it));
                }
            }
            StepKind::Access(transfer) => {
                accesses::of_memory(inspection, &self.run, at, 0..usize::MAX)
                    .into_iter()
                    .for_each(|event| self.emit(at, event));
                self.note_change(at, transfer);
            }
            StepKind::Repeat(_) | StepKind::Fault | StepKind::Enter(_) | StepKind::Shuffle(..) => {}
        }
    }

    fn note_change(&mut self, at: Moment, transfer: &Transfer) {
        let is_written = |part: &&assay_cpu::Part| part.written.is_some() && part.valid >> at.lane & 1 == 1;
        for bytes in transfer.parts.iter().filter(is_written).map(|part| transfer.bytes(part, at.lane)) {
            let Some(variable) = self.inspection.owner(at, transfer.origin, bytes.start) else { return };
            match &mut self.changed {
                Some((last, changed, all))
                    if changed.origin == variable.origin && (all.end <= bytes.start || bytes.end <= all.start) =>
                {
                    (*last, *all) = (at, all.start.min(bytes.start)..all.end.max(bytes.end));
                }
                _ => {
                    self.flush();
                    self.changed = Some((at, variable, bytes));
                }
            }
        }
    }

    fn flush(&mut self) {
        let Some((at, variable, bytes)) = self.changed.take() else { return };
        let is_argument = self.run.launch.kernel().arguments.iter().any(|it| {
            it.name == variable.name
                && it.position.line == self.position(at.step).line
                && matches!(variable.data_type.layout, Layout::Pointer(_))
        });
        // That a buffer's argument points to its buffer goes without saying.
        if !is_argument && self.filter.keeps_variable(&variable.name) {
            self.add(
                at,
                Some(accesses::assignment(self.inspection, Moment { step: at.step + 1, ..at }, variable, &bytes)),
            );
        }
    }

    fn emit(&mut self, at: Moment, event: Event) {
        self.flush();
        self.add(at, Some(event));
    }

    fn add(&mut self, at: Moment, event: Option<Event>) {
        let position = self.position(at.step);
        if !self.filter.keeps_line(position.line)
            || !self.filter.keeps_variable(event.as_ref().map_or("", |event| &event.subject))
        {
            return;
        }
        if !self
            .steps
            .last()
            .is_some_and(|last| last.position.line == position.line && last.position.file == position.file)
        {
            self.steps.push(TraceStep { position: position.clone(), events: Vec::new() });
            self.length += 1;
        }
        self.length += usize::from(event.is_some());
        self.steps.last_mut().into_iter().for_each(|last| last.events.extend(event.as_ref().map(Event::text)));
    }
}
