//! Puts the steps of a traced thread into words: its lines, and its loads and stores by name and value.

use assay_engine::{Access, AccessKind, Outcome, Step, StepKind, Target};
use assay_module::{ArgumentKind, Layout, Scalar};
use assay_report::journal::Event;
use assay_report::{Trace, TraceStep};
use half::{bf16, f16};

use super::Run;
use super::place::{Place, Storage};

/// The thread to trace in this dispatch, if the options select its kernel and the grid has that thread.
pub(super) fn wanted(run: &Run<'_>) -> Option<[u32; 3]> {
    let device = run.launch.device();
    let is_inside = |thread: &[u32; 3]| thread.iter().zip(run.shape.grid().threads).all(|(&at, size)| at < size);
    device.options().trace_thread.filter(|thread| is_inside(thread) && device.selects(&run.launch.kernel().name))
}

/// Adds the trace to the report, whose last dispatch is this one.
pub(super) fn record(run: &Run<'_>, outcome: &Outcome) {
    let Some(thread) = wanted(run) else { return };
    let kernel = run.launch.kernel();
    let mut steps: Vec<TraceStep> = Vec::new();
    let mut rest = &outcome.trace[..];
    while let Some(step) = rest.first() {
        let position = step.stack.first().or(steps.last().map(|last| &last.position)).unwrap_or(&kernel.position);
        let is_same_line =
            |last: &TraceStep| last.position.line == position.line && last.position.file == position.file;
        if !steps.last().is_some_and(is_same_line) {
            steps.push(TraceStep { position: position.clone(), events: Vec::new() });
        }
        let (event, taken) = match &step.kind {
            StepKind::Line => (None, 1),
            StepKind::Access { access, .. } if is_plumbing(run, access) => (None, 1),
            StepKind::Access { access, bits } => {
                let (event, taken) = transfer(run, access, *bits, rest);
                (Some(event), taken)
            }
            StepKind::Barrier => (Some("wait at the barrier".to_owned()), 1),
            StepKind::Truncated => (Some("the thread goes on, but the trace ends here".to_owned()), 1),
        };
        if let Some(last) = steps.last_mut() {
            last.events.extend(event);
        }
        rest = &rest[taken..];
    }
    let mut report = run.launch.device().0.report.lock();
    let dispatch = report.dispatches.len().saturating_sub(1);
    let trace = Trace { kernel: kernel.name.clone(), thread, dispatch, steps };
    run.launch.device().0.journal.record(|| Event::Traced(trace.clone()));
    report.traces.push(trace);
}

/// Whether the access is the standard library's look at a texture's or a sampler's descriptor.
fn is_plumbing(run: &Run<'_>, access: &Access) -> bool {
    match access.target {
        Target::Argument(place) => matches!(
            run.launch.kernel().arguments[place].kind,
            ArgumentKind::Texture { .. } | ArgumentKind::Sampler { .. }
        ),
        Target::Address(id) => run.launch.device().allocation(id).is_some_and(|memory| memory.is_descriptor()),
        Target::Variable { .. } => false,
    }
}

/// Words the load or store that begins with `access`, the first of `steps`, and says how many steps it takes.
fn transfer(run: &Run<'_>, access: &Access, bits: Option<u64>, steps: &[Step]) -> (String, usize) {
    let (verb, fate) = match access.kind {
        AccessKind::Read => ("load", "gives 0"),
        AccessKind::Write => ("store", "is dropped"),
    };
    let place = Place::of(run, access);
    let Some(bits) = bits else { return (format!("{verb} {} is faulty, and {fate}", plain(&place)), 1) };

    let knows_sign = !matches!(access.target, Target::Variable { .. });
    // The engine splits a vector or a 64-bit number into fields.
    let joined = |scalar: Scalar, components: u32| {
        let size = scalar.size() * u64::from(components);
        let (bytes, taken) = gather(steps, access, size)?;
        let values: Vec<_> =
            bytes.chunks(scalar.size() as usize).map(|bytes| typed(scalar, bytes, knows_sign)).collect();
        let value = if components == 1 { values.concat() } else { format!("({})", values.join(", ")) };
        Some((format!("{verb} {} = {value}", plain(&Place::of(run, &Access { size, ..access.clone() }))), taken))
    };
    if let Storage::Texture(format) = place.storage
        && let Some((bytes, taken)) = gather(steps, access, format.bytes_per_pixel() as u64)
    {
        let channel = |value: f64| if format.is_integer() { value.to_string() } else { format!("{:?}", value as f32) };
        let channels = format.decode(&bytes).map(channel)[..format.channel_count()].join(", ");
        return (format!("{verb} {} = ({channels})", plain(&place)), taken);
    }
    let known = match place.leaf {
        Some((Layout::Vector(scalar, components), 0)) => joined(scalar, components).or_else(|| joined(scalar, 1)),
        Some((Layout::Vector(scalar, _) | Layout::Scalar(scalar), within)) if within % scalar.size() == 0 => {
            joined(scalar, 1)
        }
        Some((Layout::Pointer(_), 0)) => joined(Scalar::Ulong, 1),
        _ => None,
    };
    known.unwrap_or_else(|| (format!("{verb} {} = {}", plain(&place), untyped(bits, access.size)), 1))
}

fn plain(place: &Place<'_>) -> String {
    place.element.replace('`', "")
}

/// The `size` bytes from `first` on, if the leading steps move exactly those, and how many steps that is.
fn gather(steps: &[Step], first: &Access, size: u64) -> Option<(Vec<u8>, usize)> {
    let mut bytes = Vec::new();
    let mut taken = 0;
    while (bytes.len() as u64) < size {
        let StepKind::Access { access, bits: Some(bits) } = &steps.get(taken)?.kind else { return None };
        let follows = access.kind == first.kind
            && access.target == first.target
            && access.offset == first.offset + bytes.len() as i64;
        bytes.extend(follows.then_some(bits.to_le_bytes())?.get(..access.size as usize)?);
        taken += 1;
    }
    (bytes.len() as u64 == size).then_some((bytes, taken))
}

fn typed(scalar: Scalar, bytes: &[u8], knows_sign: bool) -> String {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match scalar {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::Uchar | Scalar::Ushort | Scalar::Uint | Scalar::Ulong => bits.to_string(),
        Scalar::Char | Scalar::Short | Scalar::Int | Scalar::Long => match signed(bits, scalar.size()) {
            value if value < 0 && !knows_sign => format!("{value} ({bits} if unsigned)"),
            value => value.to_string(),
        },
        Scalar::Half => format!("{:?}", f16::from_bits(bits as u16)),
        Scalar::Bfloat => format!("{:?}", bf16::from_bits(bits as u16)),
        Scalar::Float => format!("{:?}", f32::from_bits(bits as u32)),
    }
}

/// Where the type is not known, the bits are read both ways, unless they make no ordinary float.
fn untyped(bits: u64, size: u64) -> String {
    let integer = signed(bits, size);
    match size {
        2 if f16::from_bits(bits as u16).is_normal() => {
            format!("{:?} as half, {integer} as short", f16::from_bits(bits as u16))
        }
        4 if f32::from_bits(bits as u32).is_normal() || f32::from_bits(bits as u32).is_infinite() => {
            format!("{:?} as float, {integer} as int", f32::from_bits(bits as u32))
        }
        _ => integer.to_string(),
    }
}

fn signed(bits: u64, size: u64) -> i64 {
    let unused = 64 - 8 * size.clamp(1, 8);
    (bits << unused) as i64 >> unused
}
