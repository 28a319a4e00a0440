//! Finds elements and pixels that a dispatch should have written and did not.
//!
//! A framework's new output must be written in full. Any other resource may be padded, pooled or written in parts, so
//! there only a grid that ends less than one threadgroup short counts, as when a threadgroup count is rounded down.

mod outputs;
mod pattern;
mod probe;
mod shortfall;
mod wording;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use assay_engine::{ByteSet, Footprint, Outcome, Target};
use assay_report::{Finding, Kind};

pub(super) use self::outputs::check_outputs;
use self::pattern::Pattern;
use super::Run;
use super::bind::Value;
use crate::memory::MemoryAccess;
use crate::memory::resource::{Allocation, Coverage, Gap};

/// How many verdicts an allocation remembers, so that a loop of a few kernels probes each only once.
const REMEMBERED: usize = 16;

impl Coverage {
    fn note(&mut self, footprint: &Footprint) {
        for written in [&footprint.written, &footprint.atomic_written] {
            self.gaps.retain(|gap| gap.bytes.intersection(written).is_empty());
        }
        if let Some(new) = footprint.written.hull().filter(|new| new.start > 0) {
            let known = self.remainders.get_or_insert(new.clone());
            *known = known.start.min(new.start)..known.end.max(new.end);
        }
    }

    /// Whether it has a verdict on this dispatch already. If that is a gap, it is counted again.
    fn repeats(&mut self, dispatch: u64) -> bool {
        let gap = self.gaps.iter_mut().find(|gap| gap.dispatch == dispatch);
        gap.map(|gap| gap.finding.count += 1).is_some() || self.intended.contains(&dispatch)
    }

    /// Notes the bytes that a dispatch has skipped. There are none if it has stopped short on purpose.
    fn conclude(&mut self, dispatch: u64, bytes: ByteSet, finding: impl FnOnce() -> Finding) {
        let is_dealt_with = self.remainders.clone().is_some_and(|rest| !bytes.intersection(&rest.into()).is_empty());
        if bytes.is_empty() || is_dealt_with {
            self.intended.insert(0, dispatch);
            self.intended.truncate(REMEMBERED);
        } else {
            self.add(Gap { bytes, dispatch, finding: finding() });
        }
    }

    fn add(&mut self, gap: Gap) {
        let same =
            |earlier: &&mut Gap| earlier.bytes == gap.bytes && earlier.finding.position() == gap.finding.position();
        match self.gaps.iter_mut().find(same) {
            Some(earlier) => earlier.finding.count += 1,
            None => self.gaps.push(gap),
        }
    }
}

/// Closes the gaps that a dispatch wrote, and notes those that it left.
pub(super) fn update(run: &Run<'_>, outcome: &Outcome, access: &MemoryAccess<'_>) {
    if !run.launch.device().options().checks.contains(Kind::Uncovered) {
        return;
    }
    let footprints = outcome.footprints.iter().filter(|it| !it.written.is_empty() || !it.atomic_written.is_empty());
    let mut prober = probe::Prober::new(run, outcome, access);
    for footprint in footprints {
        let Some(allocation) = run.bound.resident.get(&footprint.memory) else { continue };
        if run.launch.checks(Kind::Uncovered) && allocation.coverage.lock().output.is_none() {
            let mut writes = outcome.written.iter().map(|written| &written.target);
            let target =
                writes.find(|target| run.bound.allocation(target).is_some_and(|it| it.id() == allocation.id()));
            match target.map(|target| (target, Pattern::of(run, target, &footprint.written))) {
                Some((_, Some(pattern))) => check(run, allocation, &pattern, &mut prober),
                // A kernel that takes its places from a counter writes as many as its data calls for.
                Some((target, None)) if outcome.footprints.iter().all(|it| it.atomic_written.is_empty()) => {
                    check_any_shape(run, allocation, target, &footprint.written, &prober);
                }
                _ => {}
            }
        }
        allocation.coverage.lock().note(footprint);
    }
}

/// Says whether the dispatch overwrote, unread, a part of an untracked buffer that earlier ones have used.
///
/// An allocator that hands out a buffer again makes no call of Metal, so this is all that shows it.
pub(super) fn note_use(run: &Run<'_>, outcome: &Outcome) -> bool {
    let mut is_reused = false;
    for footprint in &outcome.footprints {
        let allocation = run.bound.resident.get(&footprint.memory);
        let Some(allocation) = allocation.filter(|it| it.is_buffer && it.tracker.is_none()) else { continue };
        let (used, written) = (&mut allocation.coverage.lock().used, footprint.written.hull());
        let overlaps = used.as_ref().zip(written.as_ref()).is_some_and(|(a, b)| a.start < b.end && b.start < a.end);
        is_reused |= overlaps && footprint.read.is_empty();
        let all = [used.take(), written, footprint.read.hull()];
        *used = all.into_iter().flatten().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
    }
    is_reused
}

fn check(run: &Run<'_>, allocation: &Allocation, pattern: &Pattern<'_>, prober: &mut probe::Prober<'_, '_>) {
    if !shortfall::is_possible(run.shape, pattern) {
        return;
    }
    let dispatch = identity(run, (pattern.start, &pattern.dimensions));
    if allocation.coverage.lock().repeats(dispatch) {
        return;
    }
    let shortfalls = shortfall::find(run.shape, pattern, allocation.id(), prober);
    let bytes: ByteSet = shortfalls.iter().flat_map(|short| pattern.skipped(short.dimension)).collect();
    allocation.coverage.lock().conclude(dispatch, bytes, || wording::finding(run, allocation, pattern, &shortfalls));
}

/// Checks writes that are no box in the first corner, as when a kernel flips an image or walks it by one index.
fn check_any_shape(
    run: &Run<'_>,
    allocation: &Allocation,
    target: &Target,
    written: &ByteSet,
    prober: &probe::Prober<'_, '_>,
) {
    let (length, count) = (allocation.length() as u64, written.count());
    let (threads, group) = (run.shape.threads.axes(), run.shape.full_threadgroup().axes());
    let growth = |axis: &usize| 1.0 + group[*axis] as f64 / threads[*axis] as f64;
    let axes: Vec<_> = (0..3).filter(|&axis| threads[axis] > 1).collect();
    let could_complete = |axes: &[usize]| axes.iter().map(growth).product::<f64>() * count as f64 > length as f64;
    if count >= length || !could_complete(&axes) {
        return;
    }
    let dispatch = identity(run, (written.hull(), count));
    if allocation.coverage.lock().repeats(dispatch) {
        return;
    }
    // A kernel need not guard an axis that its grid fits exactly, so each is first tried alone.
    let mut choices = axes.chunks(1).chain((axes.len() > 1).then_some(&axes[..]));
    let short = choices.find(|axes| could_complete(axes) && prober.completes(allocation.id(), length, axes));
    let mut bytes = ByteSet::from(0..short.map_or(0, |_| length));
    bytes.remove(written);
    let finding = || wording::any_shape(run, allocation, target, count, short.unwrap_or_default());
    allocation.coverage.lock().conclude(dispatch, bytes, finding);
}

/// A hash that dispatches of one pipeline share if they write the same elements with the same grid and `setBytes` data.
fn identity(run: &Run<'_>, written: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    Arc::as_ptr(&run.launch.pipeline.executable).addr().hash(&mut hasher);
    (run.shape.threads.axes(), run.shape.threads_per_threadgroup.axes()).hash(&mut hasher);
    written.hash(&mut hasher);
    for value in &run.bound.values {
        match value {
            Value::Bytes(bytes) => bytes.hash(&mut hasher),
            Value::Buffer { allocation, offset } => (allocation.id(), offset).hash(&mut hasher),
            _ => {}
        }
    }
    hasher.finish()
}
