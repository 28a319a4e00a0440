//! Finds the unordered access that a new one conflicts with, and puts the pair into words.

use std::sync::Arc;

use assay_engine::AccessKind::{self, Read, Write};
use assay_engine::{ByteSet, Footprint, Touch};
use assay_report::{Finding, Kind, Severity, counted};

use super::history::{Record, Times};
use super::party::{self, Side};
use super::{Actor, History, Party, Stamp};
use crate::memory::resource::Allocation;

/// What lies between two accesses that nothing orders.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Gap {
    /// They are of one dispatch or blit, to two resources.
    OneCommand,
    /// They are in one concurrent encoder, or one indirect command buffer.
    NoBarrier,
    /// They are in one encoder, and the barrier between them is for other memory.
    OtherBarrier,
    /// They are in different encoders of one queue.
    Encoders,
    Queues,
    /// The later one is the host's.
    InFlight,
    Metal4(Lack),
}

/// The call that would order two accesses, of which one at least is Metal 4's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lack {
    EncoderBarrier,
    QueueBarrier,
    /// There is a barrier, which flushes no cache.
    Visibility,
    /// There is one, but the accesses are to aliases.
    AliasVisibility,
    Event,
    HostWait,
}

impl Lack {
    fn cure(self, earlier: &Party, later: &Party) -> String {
        let [after, before] = [earlier, later].map(|party| match party.actor {
            Actor::Blit => "MTLStageBlit",
            _ => "MTLStageDispatch",
        });
        match self {
            Self::EncoderBarrier => format!(
                "Metal 4 orders nothing by itself, even in one encoder: between the two, call \
                 `barrierAfterEncoderStages:{after} beforeEncoderStages:{before}`"
            ),
            Self::QueueBarrier => format!(
                "Metal 4 does not order the encoders of a queue: in the later one, call \
                 `barrierAfterQueueStages:{after} beforeStages:{before}`, or use a fence for those stages"
            ),
            Self::Visibility => {
                "the barrier between them flushes no cache: give it `MTL4VisibilityOptionDevice`".into()
            }
            Self::AliasVisibility => {
                "the barrier between them does not cover aliases: give it `MTL4VisibilityOptionResourceAlias`".into()
            }
            Self::Event => "they are on different queues, which Metal 4 neither tracks nor orders by fences: \
                signal an event after the one, and have the other's queue wait for it"
                .into(),
            Self::HostWait => "`commit` only starts the work: have the queue signal a shared event, and wait for that \
                before the CPU touches these bytes, or touch them in a feedback handler"
                .into(),
        }
    }
}

/// The worst and most recent conflict of an access with those before it, and the encoder of the other side.
///
/// `gap` is given the times of earlier accesses and the id of the memory that they are to.
pub(super) fn find(
    allocation: &Allocation,
    party: &Party,
    footprint: &Footprint,
    gap: impl Fn(&Times, u32) -> Option<Gap>,
) -> Option<(Finding, Arc<Stamp>)> {
    let observed = allocation.device.observed();
    let search = |history: &mut History, id: u32, shift: i64, alias: Option<&str>| {
        history.is_settled(&observed);
        let (times, bytes) = history.summary()?;
        gap(times, id)?;
        let moved = (shift != 0).then(|| shifted(footprint, shift));
        let later = moved.as_ref().unwrap_or(footprint);
        if !history.has_rival_role(footprint) {
            conflict(bytes, later)?;
        }
        let conflicts = history.records().filter_map(|earlier| {
            let gap = gap(&earlier.times, id)?;
            let (first, second, bytes) = conflict(&earlier.footprint, later)
                .or_else(|| between_atomics(&earlier.footprint, footprint, shift))?;
            // A read leaves nothing in a cache to flush.
            if first == Read && matches!(gap, Gap::Metal4(Lack::Visibility | Lack::AliasVisibility)) {
                return None;
            }
            let byte = bytes.ranges().next()?.start;
            let sides = [
                Side::new(party, footprint, second, byte.saturating_add_signed(-shift)),
                Side::new(&earlier.party, &earlier.footprint, first, byte),
            ];
            let is_selected = party::is_selected(&allocation.device, &sides);
            let hazard = Hazard { allocation, alias, sides, bytes: bytes.shifted(-shift), gap };
            is_selected.then(|| (hazard.describe(), earlier.times.stamp.clone()))
        });
        worst(conflicts)
    };
    let own = search(&mut allocation.history.lock(), allocation.id(), 0, None);
    let aliases = allocation.aliases();
    let through_aliases = aliases
        .iter()
        .filter_map(|alias| search(&mut alias.history.lock(), alias.id, alias.shift, Some(&alias.name())));
    worst(own.into_iter().chain(through_aliases))
}

/// The conflicts among what one dispatch or blit did to resources that are aliases.
///
/// Where a kernel's two resources have the very same bytes, its threads may order their accesses, so the engine judges those.
pub(super) fn between_aliases(records: &[(Arc<Allocation>, Record)]) -> impl Iterator<Item = Finding> {
    let with_aliases = records.iter().flat_map(|own| own.0.aliases().into_iter().map(move |alias| (own, alias)));
    with_aliases.filter_map(|((allocation, Record { party, footprint, .. }), alias)| {
        let (other, theirs) = records.iter().find(|(other, _)| other.id() == alias.id && alias.id < allocation.id())?;
        if party.kernel().is_some() && allocation.has_bytes_in(other, alias.shift) {
            return None;
        }
        let (first, second, bytes) = conflict(&theirs.footprint, &shifted(footprint, alias.shift))?;
        let byte = bytes.ranges().next()?.start;
        let sides = [
            Side::new(party, footprint, second, byte.saturating_add_signed(-alias.shift)),
            Side::new(party, &theirs.footprint, first, byte),
        ];
        let (is_selected, bytes) = (party::is_selected(&allocation.device, &sides), bytes.shifted(-alias.shift));
        is_selected
            .then(|| Hazard { allocation, alias: Some(&alias.name()), sides, bytes, gap: Gap::OneCommand }.describe())
    })
}

/// The first error, or else the first warning.
fn worst<T>(mut found: impl Iterator<Item = (Finding, T)>) -> Option<(Finding, T)> {
    let first = found.next()?;
    if first.0.is_error() { Some(first) } else { found.find(|(finding, _)| finding.is_error()).or(Some(first)) }
}

/// Whether two footprints conflict. `shift` turns an offset in the later into one in the earlier.
pub(crate) fn conflicts(earlier: &Footprint, later: &Footprint, shift: i64) -> bool {
    conflict(earlier, (shift != 0).then(|| shifted(later, shift)).as_ref().unwrap_or(later)).is_some()
}

/// What each side does to bytes that both touch, and those bytes, where one side is not atomic.
fn conflict(earlier: &Footprint, later: &Footprint) -> Option<(AccessKind, AccessKind, ByteSet)> {
    let pairs = [
        (Write, &earlier.written, Read, &later.read),
        (Write, &earlier.written, Read, &later.atomic_read),
        (Write, &earlier.atomic_written, Read, &later.read),
        (Write, &earlier.written, Write, &later.written),
        (Write, &earlier.written, Write, &later.atomic_written),
        (Write, &earlier.atomic_written, Write, &later.written),
        (Read, &earlier.read, Write, &later.written),
        (Read, &earlier.read, Write, &later.atomic_written),
        (Read, &earlier.atomic_read, Write, &later.written),
    ];
    let mut shared = pairs.into_iter().map(|(first, one, second, other)| (first, second, one.intersection(other)));
    shared.find(|(_, _, bytes)| !bytes.is_empty())
}

/// The conflict where one atomic uses as plain data what another updates. `shift` is as in [`conflicts`].
fn between_atomics(earlier: &Footprint, later: &Footprint, shift: i64) -> Option<(AccessKind, AccessKind, ByteSet)> {
    let bytes = |footprint: &Footprint, touch: &Touch| {
        let all = if touch.kind == Read { &footprint.atomic_read } else { &footprint.atomic_written };
        all.intersection(&touch.span.clone().into())
    };
    let pairs = earlier.touches.iter().flat_map(|one| later.touches.iter().map(move |other| (one, other)));
    let mut shared = pairs.filter(|(one, other)| one.role.conflicts_with(other.role)).map(|(one, other)| {
        (one.kind, other.kind, bytes(earlier, one).intersection(&bytes(later, other).shifted(shift)))
    });
    shared.find(|(_, _, bytes)| !bytes.is_empty())
}

/// The footprint as an alias counts its bytes.
fn shifted(footprint: &Footprint, shift: i64) -> Footprint {
    let [read, written, atomic_read, atomic_written] =
        [&footprint.read, &footprint.written, &footprint.atomic_read, &footprint.atomic_written]
            .map(|bytes| bytes.clone().shifted(shift));
    Footprint { read, written, atomic_read, atomic_written, ..Footprint::default() }
}

/// A `hazard` about these bytes, located at its sides. `message` is given the name of the resource.
pub(super) fn finding(
    allocation: &Allocation,
    sides: &[Side<'_>],
    bytes: &ByteSet,
    message: impl FnOnce(&str) -> String,
) -> Finding {
    let buffer = allocation.label().or_else(|| sides.iter().find_map(Side::argument).map(str::to_owned));
    let name = buffer.as_ref().map_or_else(|| allocation.describe(), |name| format!("`{name}`"));
    let mut finding = party::locate(Finding::new(Kind::Hazard, message(&name)), sides);
    finding.buffer = buffer;
    let (count, first) = (bytes.count(), bytes.ranges().next().unwrap_or_default());
    let which = if first.end - first.start == count { "" } else { "the first are " };
    finding.note(format!("both touch {} of {name}: {which}{first:?}", counted(count, allocation.unit())))
}

struct Hazard<'a> {
    allocation: &'a Allocation,
    /// The name of the earlier side's resource, if that is another one in the same place.
    alias: Option<&'a str>,
    /// The later one first.
    sides: [Side<'a>; 2],
    bytes: ByteSet,
    gap: Gap,
}

impl Hazard<'_> {
    fn describe(&self) -> Finding {
        let [later, earlier] = &self.sides;
        let (subject, mut other) = (later.party.name(), earlier.party.name());
        if self.gap == Gap::OneCommand {
            other = "it".to_owned();
        } else if subject == other {
            other = earlier.party.kernel().map_or("an earlier blit".to_owned(), |_| format!("an earlier {other}"));
        }
        let verb = if later.kind == Read { "reads" } else { "writes" };
        let doing = if earlier.kind == Read { "reading" } else { "writing" };
        let place = if self.allocation.placement.is_some() { "their heap" } else { "the host's memory" };
        let object =
            self.alias.map_or("it".to_owned(), |alias| format!("{alias}, which has the same place in {place}"));
        let message = |name: &str| format!("{subject} {verb} {name} while {other} may still be {doing} {object}");
        let finding = self.explain(finding(self.allocation, &self.sides, &self.bytes, message));
        finding.help(match (earlier.kind, later.kind) {
            (Write, Read) => "on a real GPU the read may get the old values or some of the new, with no error",
            (Read, _) => "on a real GPU the read may get some of the new values, with no error",
            (Write, Write) => "on a real GPU either write may come last, with no error",
        })
    }

    /// Adds the cause and its fix.
    fn explain(&self, finding: Finding) -> Finding {
        let [later, earlier] = &self.sides;
        let is_tracked = self.allocation.tracker.is_some();
        match self.gap {
            Gap::OneCommand => finding.help("one command cannot use both of two aliases: give each a place of its own"),
            Gap::NoBarrier | Gap::Metal4(Lack::EncoderBarrier) if later.party.indirect().is_some() && later.party.site == earlier.party.site => finding
                .help("the commands of an indirect command buffer run at the same time: call `setBarrier` on the later one"),
            Gap::NoBarrier => finding.help(
                "the dispatches of a concurrent encoder run at the same time: call `memoryBarrier` between them \
                 (in a job, add a `barrier` step), or use a serial encoder",
            ),
            Gap::OtherBarrier => {
                let finding = finding.help(
                    "the `memoryBarrier` between them is for other memory: add this resource to its list, or its kind to its scope",
                );
                if earlier.kind == Write {
                    return finding;
                }
                finding.severity(Severity::Warning).note("any barrier may well be enough to protect a read, but Metal does not say so")
            }
            Gap::Encoders if self.alias.is_some() && self.allocation.placement.is_none() => finding.help(
                "Metal tracks each buffer by itself, and does not know that the two share memory: \
                 bind one buffer at two offsets, or order the encoders with a fence",
            ),
            Gap::Encoders if is_tracked => finding.help(
                "Metal tracks only what an encoder binds or declares, and `useHeap` declares reading alone: \
                 call `useResource` with the right usage in both encoders, or order them with a fence",
            ),
            Gap::Encoders => finding.help(
                "the resource is untracked, so the order of encoding and committing does not order the two: \
                 call `updateFence` in the earlier encoder and `waitForFence` in the later, or use a tracked resource",
            ),
            Gap::Queues => {
                let finding = finding.help(
                    "they are on different queues: call `encodeSignalEvent` after the one and `encodeWaitForEvent` \
                     before the other, or wait on the host between the commits",
                );
                if !is_tracked {
                    return finding;
                }
                finding.severity(Severity::Warning).note("the resource is tracked, but Metal does not say that tracking reaches across queues")
            }
            Gap::Metal4(lack) => finding.help(lack.cure(earlier.party, later.party)),
            Gap::InFlight => finding.help(
                "`commit` only starts the work: call `waitUntilCompleted` before the CPU touches these bytes, \
                 or touch them in a completion handler",
            ),
        }
    }
}
