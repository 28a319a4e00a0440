//! Where an element's value came from: the write, all that fed it, and the same for its inputs in earlier dispatches.
//!
//! A value of attention is fed by thousands of others. So each line comes once, with one example for each variable
//! and array, and the extent of the rest.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use assay_cpu::{Moment, Piece, StepKind, Write};
use assay_engine::SIMD_WIDTH;
use assay_module::{Argument, ArgumentKind};
use assay_report::{Position, Trace, TraceStep};

use super::accesses::{self, Event};
use super::replay::digest;
use super::{Inspection, Replay};
use crate::execute::Run;
use crate::execute::bind::Value;
use crate::{Element, Result};

/// How many elements are traced in all, and how many earlier values of a variable are shown.
const MAX_TRACES: usize = 8;
const MAX_EARLIER: usize = 4;

/// Some bytes of the memory with an id.
type Bytes = (u32, Range<u64>);

/// The traces of an element that the last of the dispatches has written. There is none if that has not.
pub(super) fn trace(replays: &[Arc<Replay>], element: &Element) -> Result<Vec<Trace>> {
    let Some(last) = replays.last() else { return Ok(Vec::new()) };
    let Some(bytes) = locate(&last.run(), element).filter(|(id, _)| last.outputs.contains_key(id)) else {
        return Ok(Vec::new());
    };
    let Some((first, inputs)) = follow(last, &bytes, None)? else { return Ok(Vec::new()) };
    let (mut traces, mut work) =
        (vec![first], VecDeque::from_iter(inputs.into_iter().map(|input| (replays.len() - 1, input))));
    while let Some((reader, (id, bytes))) = work.pop_front().filter(|_| traces.len() < MAX_TRACES) {
        let contents = &replays[reader].contents[&id];
        let (value, digest) = (&contents[bytes.start as usize..bytes.end as usize], digest(contents));
        for (place, writer) in replays[..reader].iter().enumerate().rev() {
            // A framework makes a new buffer for each call, so that only the contents show it to be the same array.
            let same =
                writer.outputs.get_key_value(&id).or_else(|| writer.outputs.iter().find(|&(_, &left)| left == digest));
            let Some((&id, _)) = same else { continue };
            let Some((trace, inputs)) = follow(writer, &(id, bytes.clone()), Some(value))? else { continue };
            if !trace.steps.is_empty()
                && traces.iter().all(|known| (known.dispatch, &known.element) != (trace.dispatch, &trace.element))
            {
                traces.push(trace);
                work.extend(inputs.into_iter().map(|input| (place, input)));
            }
            break;
        }
    }
    Ok(traces)
}

fn locate(run: &Run<'_>, element: &Element) -> Option<Bytes> {
    let bytes = |by_label: bool, (argument, value): (&Argument, &Value<'_>)| {
        let (Value::Buffer { allocation, offset }, ArgumentKind::Buffer { .. }) = (value, argument.kind) else {
            return None;
        };
        let is_it =
            if by_label { allocation.label().as_ref() == Some(&element.name) } else { argument.name == element.name };
        let size = element.size.unwrap_or(argument.data_type.size).max(1);
        let start = element.index.checked_mul(size)?.checked_add(if by_label { 0 } else { *offset as u64 })?;
        (is_it && start < allocation.length() as u64)
            .then(|| (allocation.id(), start..(start + size).min(allocation.length() as u64)))
    };
    let find =
        |by_label| run.launch.kernel().arguments.iter().zip(&run.bound.values).find_map(|bound| bytes(by_label, bound));
    // A buffer that is only reached through an argument buffer has no declared elements.
    let resident = || {
        let (size, mut all) = (element.size?, run.bound.resident.values());
        let allocation = all.find(|allocation| allocation.label().as_ref() == Some(&element.name))?;
        let start = element.index.checked_mul(size).filter(|&start| start + size <= allocation.length() as u64)?;
        Some((allocation.id(), start..start + size))
    };
    element.size.is_none().then(|| find(false)).flatten().or_else(|| find(true)).or_else(resident)
}

/// `None` if the dispatch has not written the bytes. The trace has no steps if it left them with another value than
/// `read`, as the host or a blit has then written them since. Also gives an example of each input.
fn follow(replay: &Arc<Replay>, (id, bytes): &Bytes, read: Option<&[u8]>) -> Result<Option<(Trace, Vec<Bytes>)>> {
    let mut rerun = replay.prepare()?;
    let Some(threadgroup) = rerun.last_writer(*id, bytes)? else { return Ok(None) };
    let (inspection, run) = (rerun.inspect(threadgroup, None)?, replay.run());
    let end = Moment { step: inspection.steps(), simdgroup: 0, lane: 0 };
    let writes = inspection.recording.last_writes(end, *id, bytes.start as i64..bytes.end as i64, 0);
    let last = writes.iter().flatten().max_by_key(|write| (write.step, std::cmp::Reverse(write.part)));
    let Some(&Write { step, part, lane, .. }) = last.filter(|_| !inspection.is_truncated()) else {
        let feature = "tracing an element whose threadgroup takes more than 1 GiB to record".into();
        let error = crate::Error::Unsupported { feature, position: Some(run.launch.site.clone()) };
        return if inspection.is_truncated() { Err(error) } else { Ok(None) };
    };
    let writer = Moment { step, simdgroup: inspection.recording.steps[step].simdgroup, lane };
    let stored = accesses::of_memory(&inspection, &run, writer, part..part + writes.len().div_ceil(4))
        .into_iter()
        .rfind(|it| it.bytes.start <= bytes.start as i64);
    let mut trace = Trace {
        kernel: replay.kernel(),
        thread: inspection.thread(writer).position_in_grid,
        dispatch: replay.number,
        element: Some(stored.map_or("it".into(), |event| event.name + &event.outcome)),
        steps: Vec::new(),
    };
    if read.is_some_and(|read| {
        read.iter().zip(&writes).any(|(&byte, write)| write.is_some_and(|write| write.byte != byte))
    }) {
        return Ok(Some((trace, Vec::new())));
    }
    let mut summary = Summary { inspection: &inspection, run: &run, writer, inputs: BTreeMap::new() };
    trace.steps = summary.steps(&inspection.recording.slice(writes.into_iter().flatten()));
    Ok(Some((trace, summary.inputs.into_values().collect())))
}

struct Summary<'a> {
    inspection: &'a Inspection,
    run: &'a Run<'a>,
    writer: Moment,
    /// By the id of a memory: some bytes that were read as the dispatch found them.
    inputs: BTreeMap<u32, Bytes>,
}

/// One lane of a piece.
#[derive(Clone, Copy)]
struct Use {
    at: Moment,
    part: usize,
    offset: i64,
}

impl Summary<'_> {
    fn steps(&mut self, pieces: &[Piece]) -> Vec<TraceStep> {
        let (recording, filter) = (&self.inspection.recording, &self.run.launch.device().options().trace_filter);
        // By the line, then by whether it is a store and by its variable or allocation, each in the order of the run.
        let mut lines = BTreeMap::<(&str, u32), BTreeMap<(bool, Result<String, u32>), Vec<Use>>>::new();
        for &Piece { step, part, mask } in pieces {
            let (own, StepKind::Access(transfer)) = (&recording.steps[step], &recording.steps[step].kind) else {
                continue;
            };
            let (position, is_store) = (&recording.stack(own)[0], transfer.parts[part].written.is_some());
            let uses = (0..SIMD_WIDTH).filter(|lane| mask >> lane & 1 == 1).map(|lane| Use {
                at: Moment { step, simdgroup: own.simdgroup, lane },
                part,
                offset: transfer.bytes(&transfer.parts[part], lane).start,
            });
            let uses = Vec::from_iter(uses);
            let subject = match recording.is_private(transfer.origin) {
                true => self
                    .inspection
                    .owner(uses[0].at, transfer.origin, uses[0].offset)
                    .filter(|_| is_store)
                    .map(|it| Ok(it.name)),
                false => Some(Err(transfer.origin)),
            };
            if let Some(subject) = subject {
                lines
                    .entry((&position.file, position.line))
                    .or_default()
                    .entry((is_store, subject))
                    .or_default()
                    .extend(uses);
            }
        }
        let mut steps = Vec::new();
        for ((file, line), subjects) in lines {
            let mut events =
                Vec::from_iter(subjects.iter().filter_map(|((_, subject), uses)| self.event(uses, subject.is_ok())));
            events.retain(|(_, event)| filter.keeps_line(line) && filter.keeps_variable(&event.subject));
            events.sort_by_key(|&(step, _)| std::cmp::Reverse(step));
            if let Some(&(latest, _)) = events.first() {
                let (position, events) =
                    (Position { file: file.into(), line, column: 0 }, events.iter().map(|(_, event)| event.text()));
                steps.push((latest, TraceStep { position, events: events.collect() }));
            }
        }
        steps.sort_by_key(|&(latest, _)| std::cmp::Reverse(latest));
        steps.into_iter().map(|(_, step)| step).collect()
    }

    /// One event for all the uses of a variable or an array on a line, with the step of its example.
    fn event(&mut self, uses: &[Use], is_variable: bool) -> Option<(usize, Event)> {
        let is_same_thread = |one: Moment, other: Moment| (one.simdgroup, one.lane) == (other.simdgroup, other.lane);
        let example = *uses.iter().rfind(|it| is_same_thread(it.at, self.writer)).or(uses.last())?;
        let (mut event, mut notes) = (self.describe(example, is_variable)?, Vec::new());
        if !is_same_thread(example.at, self.writer) {
            let [x, y, z] = self.inspection.thread(example.at).position_in_grid;
            notes.push(format!("in thread ({x}, {y}, {z})"));
        }
        if is_variable {
            let own =
                uses.iter().rev().filter(|it| is_same_thread(it.at, example.at) && it.offset == example.offset).skip(1);
            let earlier = Vec::from_iter(own.take(MAX_EARLIER + 1).filter_map(|&it| self.describe(it, true)));
            let mut values = Vec::from_iter(earlier.iter().filter_map(|event| event.outcome.strip_prefix(" = ")));
            values.get_mut(MAX_EARLIER).into_iter().for_each(|last| *last = "…");
            notes.extend((!values.is_empty()).then(|| format!("before that {}", values.join(", "))));
        } else {
            self.note_input(example);
            let offsets = BTreeSet::from_iter(uses.iter().map(|it| it.offset));
            let name = |offset: &i64| Some(self.describe(*uses.iter().find(|it| it.offset == *offset)?, false)?.name);
            let ends =
                offsets.first().and_then(name).zip(offsets.last().and_then(name)).filter(|(first, last)| first != last);
            let (start, size) = (event.bytes.start, (event.bytes.end - event.bytes.start).max(1));
            let count = BTreeSet::from_iter(offsets.iter().map(|offset| (offset - start).div_euclid(size))).len();
            notes.extend(ends.map(|(first, last)| format!("one of {count} from {first} to {last}")));
        }
        let notes = if notes.is_empty() { String::new() } else { format!("  // {}", notes.join("; ")) };
        event.outcome.insert_str(event.outcome.find('\n').unwrap_or(event.outcome.len()), &notes);
        Some((example.at.step, event))
    }

    fn describe(&self, Use { at, part, offset }: Use, is_variable: bool) -> Option<Event> {
        let StepKind::Access(transfer) = &self.inspection.recording.steps[at.step].kind else { return None };
        if !is_variable {
            let is_it = |event: &Event| event.bytes.contains(&offset);
            return accesses::of_memory(self.inspection, self.run, at, 0..usize::MAX).into_iter().rfind(is_it);
        }
        let (variable, bytes) =
            (self.inspection.owner(at, transfer.origin, offset)?, transfer.bytes(&transfer.parts[part], at.lane));
        // The other parts of a matrix or a pointer follow at once, on the same line.
        let steps = &self.inspection.recording.steps[at.step..];
        let rest = steps.iter().position(|it| !matches!(it.kind, StepKind::Access(_))).unwrap_or(steps.len());
        let is_whole = variable.clone().holder_of(&bytes).bytes() == bytes;
        Some(accesses::assignment(
            self.inspection,
            Moment { step: at.step + if is_whole { 1 } else { rest }, ..at },
            variable,
            &bytes,
        ))
    }

    fn note_input(&mut self, Use { at, part, .. }: Use) {
        let StepKind::Access(transfer) = &self.inspection.recording.steps[at.step].kind else { return };
        let (own, id) = (&transfer.parts[part], transfer.origin);
        let bytes = transfer.bytes(own, at.lane);
        let is_input =
            own.read.is_some() && own.valid >> at.lane & 1 == 1 && self.inspection.replay.contents.contains_key(&id);
        if is_input && self.inspection.recording.last_writes(at, id, bytes.clone(), 0).iter().all(Option::is_none) {
            self.inputs.entry(id).or_insert((id, bytes.start as u64..bytes.end as u64));
        }
    }
}
