//! Puts a recorded load or store into words.

use std::ops::Range;

use assay_cpu::{Memory, Moment, Part, StepKind, Transfer};
use assay_engine::{Access, AccessKind, Target};
use assay_module::{ArgumentKind, Layout, Scalar};

use super::values::{self, MAX_ELEMENTS};
use super::{Inspection, Object};
use crate::execute::Run;
use crate::execute::place::{self, Place, Storage};

/// One thing that a thread did.
pub(super) struct Event {
    /// The variable or the array that it is about, if any.
    pub subject: String,
    /// `load ` or `store `, or nothing for a variable's new value.
    pub verb: &'static str,
    /// The element or the part.
    pub name: String,
    /// What follows that, such as ` = 1.5`.
    pub outcome: String,
    /// The bytes of memory that it is about, if any.
    pub bytes: Range<i64>,
}

impl Event {
    pub fn text(&self) -> String {
        format!("{}{}{}", self.verb, self.name, self.outcome)
    }
}

/// The new value of the part of a variable that holds these bytes.
pub(super) fn assignment(inspection: &Inspection, at: Moment, variable: Object, bytes: &Range<i64>) -> Event {
    let (subject, part) = (variable.name.clone(), variable.holder_of(bytes));
    let (mut name, mut value) = (part.name.clone(), inspection.describe(at, &part));
    if let (Layout::Array(element, _), true) = (&part.data_type.layout, part.bytes() != *bytes) {
        let size = element.size.max(1);
        let (first, end) = (bytes.start.abs_diff(part.offset) / size, bytes.end.abs_diff(part.offset).div_ceil(size));
        let shown =
            part.parts(first..end.min(first + MAX_ELEMENTS as u64)).into_iter().map(|it| inspection.describe(at, &it));
        let more = (end - first > MAX_ELEMENTS as u64).then(|| "…".to_owned());
        (name, value) =
            (format!("{name}[{first}..{end}]"), format!("[{}]", Vec::from_iter(shown.chain(more)).join(", ")));
    }
    Event {
        subject,
        verb: "",
        name,
        bytes: bytes.clone(),
        outcome: if value.starts_with('\n') { format!(" ={value}") } else { format!(" = {value}") },
    }
}

/// What the source calls the bytes of an access, and the scalar, vector or pointer there with the offset in that.
pub(super) fn name(
    inspection: &Inspection,
    run: &Run<'_>,
    origin: u32,
    access: &Access,
) -> (String, Option<(Layout, u64)>) {
    if let (Target::Variable { name, .. }, Some(declared)) =
        (&access.target, inspection.recording.debug_info().globals.get(&origin))
        && let Some(offset) = u64::try_from(access.offset).ok().filter(|&offset| offset < declared.size)
    {
        return (format!("{name}{}", place::inner_path(declared, offset, access.size)), place::leaf(declared, offset));
    }
    let place = Place::of(run, access);
    (place.element.replace('`', ""), place.leaf)
}

/// Whether the access is the standard library's look at the descriptor of a texture, a sampler or a tensor.
fn is_plumbing(run: &Run<'_>, target: &Target) -> bool {
    match *target {
        Target::Argument(place) => {
            let argument = &run.launch.kernel().arguments[place];
            matches!(argument.kind, ArgumentKind::Texture { .. } | ArgumentKind::Sampler { .. })
                || argument.data_type.is_tensor()
        }
        Target::Address(id) => run.bound.resident.get(&id).is_some_and(|memory| memory.is_descriptor()),
        Target::Variable { ref name, .. } => name.is_empty() || name.starts_with("__"),
    }
}

/// What one lane's access does to memory that is not private, and whatever is faulty. Only `parts` count.
pub(super) fn of_memory(inspection: &Inspection, run: &Run<'_>, at: Moment, parts: Range<usize>) -> Vec<Event> {
    let (recording, mut events) = (&inspection.recording, Vec::new());
    let StepKind::Access(transfer) = &recording.steps[at.step].kind else { return events };
    let named = transfer.slot.map(|slot| &recording.memories[slot]);
    let memory = named.or_else(|| recording.memory(transfer.origin, transfer.offsets.of(at.lane) as i64));
    let Some(memory) = memory.filter(|memory| !is_plumbing(run, &memory.target)) else { return events };
    for kind in [AccessKind::Read, AccessKind::Write] {
        let (lane, mut next) = (Lane { inspection, run, transfer, memory, kind, lane: at.lane }, parts.start);
        let end = parts.end.min(transfer.parts.len());
        while next < end && lane.words(&transfer.parts[next]).is_some() {
            let (event, taken) = lane.describe(&transfer.parts[next..end]);
            events.extend(event);
            next += taken;
        }
    }
    events
}

/// The reads or the writes of one lane.
struct Lane<'a> {
    inspection: &'a Inspection,
    run: &'a Run<'a>,
    transfer: &'a Transfer,
    memory: &'a Memory,
    kind: AccessKind,
    lane: usize,
}

impl Lane<'_> {
    fn words(&self, part: &Part) -> Option<u64> {
        (if self.kind == AccessKind::Read { &part.read } else { &part.written })
            .as_ref()
            .map(|words| words.of(self.lane))
    }

    fn bits(&self, part: &Part) -> Option<u64> {
        self.words(part).filter(|_| part.valid >> self.lane & 1 == 1)
    }

    /// The first `size` bytes, if the leading parts move exactly those, and how many parts that is.
    fn gather(&self, parts: &[Part], size: u64) -> Option<(Vec<u8>, usize)> {
        let (mut bytes, mut taken) = (Vec::new(), 0);
        while (bytes.len() as u64) < size {
            let part = parts.get(taken).filter(|part| part.offset == parts[0].offset + bytes.len() as u64)?;
            bytes.extend(&self.bits(part)?.to_le_bytes()[..part.size as usize]);
            taken += 1;
        }
        (bytes.len() as u64 == size).then_some((bytes, taken))
    }

    /// Words the value that begins with the first of these parts, and says how many it takes.
    fn describe(&self, parts: &[Part]) -> (Option<Event>, usize) {
        let (verb, fate) = if self.kind == AccessKind::Read { ("load ", "gives 0") } else { ("store ", "is dropped") };
        let (offset, size) = (self.transfer.bytes(&parts[0], self.lane).start, parts[0].size);
        let access = Access {
            kind: self.kind,
            target: self.memory.target.clone(),
            offset,
            size,
            alignment: 1,
            length: self.memory.length,
        };
        let named = |size| name(self.inspection, self.run, self.memory.origin, &Access { size, ..access.clone() });
        let event = |size, outcome| {
            let name = named(size).0;
            let own = name.rsplit_once(" of ").map_or(&*name, |(_, whole)| whole);
            Some(Event {
                subject: own.split(['[', '.', '-', ' ']).next().unwrap_or_default().into(),
                verb,
                name,
                outcome,
                bytes: offset..offset.saturating_add_unsigned(size),
            })
        };
        let Some(bits) = self.bits(&parts[0]) else { return (event(size, format!(" is faulty, and {fate}")), 1) };
        if self.memory.is_private {
            return (None, 1);
        }
        if let Storage::Texture(format) = Place::of(self.run, &access).storage
            && let Some((bytes, taken)) = self.gather(parts, format.bytes_per_pixel() as u64)
        {
            let channel =
                |value: f64| if format.is_integer() { value.to_string() } else { format!("{:?}", value as f32) };
            let channels = format.decode(&bytes).map(channel)[..format.channel_count()].join(", ");
            return (event(bytes.len() as u64, format!(" = ({channels})")), taken);
        }
        // The engine splits a vector or a 64-bit number into parts, and may join numbers of 8 or 16 bits.
        let joined = |scalar: Scalar, components: u64| {
            let (bytes, taken) = self.gather(parts, scalar.size() * components)?;
            let number = |bytes: &[u8]| {
                values::scalar(scalar, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
            };
            let numbers = Vec::from_iter(bytes.chunks(scalar.size() as usize).map(number)).join(", ");
            Some((
                event(
                    bytes.len() as u64,
                    if components == 1 { format!(" = {numbers}") } else { format!(" = ({numbers})") },
                ),
                taken,
            ))
        };
        let known = match named(size).1 {
            Some((Layout::Vector(scalar, components), 0)) => {
                joined(scalar, components.into()).or_else(|| joined(scalar, 1))
            }
            Some((Layout::Vector(scalar, _) | Layout::Scalar(scalar), within)) if within % scalar.size() == 0 => {
                joined(scalar, (size / scalar.size()).max(1))
            }
            Some((Layout::Pointer(_), 0)) => joined(Scalar::Ulong, 1),
            _ => None,
        };
        known.unwrap_or_else(|| (event(size, format!(" = {}", values::untyped(bits, size))), 1))
    }
}
