//! Turns what the GPU left into the outcome that the CPU would have given.

use std::ops::Range;

use assay_codegen::gpu::SiteKind;
use assay_engine::{
    Access, AccessKind, ByteSet, Fault, FaultKind, FaultSet, Footprint, MAX_DISPATCH_TIME, Outcome, Target, Touch,
    Written,
};
use assay_ir::{AccessType, slot_origin};
use assay_report::EngineKind;

use crate::abi::{self, Bitmap, Flaw, Span};
use crate::plan::{Plan, buffer_of};
use crate::stage::Staged;

/// What the dispatches of one queue left.
pub struct Readback {
    pub results: Vec<u8>,
    /// Sorted by the number of their shadow.
    pub bitmaps: Vec<Bitmap>,
    pub faults: Vec<abi::Fault>,
}

/// The outcome of the dispatch with this number, without its time.
pub fn outcome(plan: &Plan<'_>, staged: &Staged, number: u32, readback: &Readback) -> Outcome {
    let mut faults = FaultSet::default();
    let entries = || readback.faults.iter().filter(|entry| entry.dispatch() == number);
    entries().for_each(|entry| faults.add(fault(plan, entry)));
    let timeouts = entries().filter(|entry| matches!(plan.code.sites[entry.site()].kind, SiteKind::Loop));
    let days = timeouts.map(|entry| entry.operands[0] as u32).max().filter(|&days| days > 0);
    let too_long = days.map(|days| MAX_DISPATCH_TIME * days);
    let spans = spans(plan, &readback.results[staged.spans.clone()]);
    let footprint = |((memory, _), (shadow, pages)): ((&assay_engine::Memory, _), &(u32, Range<usize>))| {
        let bitmaps = &readback.bitmaps[readback.bitmaps.partition_point(|bitmap| bitmap.shadow < *shadow)..];
        let bitmaps = bitmaps.iter().take_while(|bitmap| bitmap.shadow == *shadow);
        let mut footprint = footprint(memory.id(), &readback.results[pages.clone()], bitmaps);
        footprint.touches = touches(plan, &mut footprint, &spans).into();
        Some(footprint).filter(|footprint| !footprint.touches.is_empty())
    };
    let marked = || plan.shadowed().zip(&staged.shadows).filter_map(footprint).collect();
    let footprints = plan.footprints.clone().unwrap_or_else(marked);
    let written = footprints.iter().flat_map(written).collect();
    Outcome {
        faults: faults.into_sorted(),
        written,
        footprints,
        too_long,
        engine: EngineKind::Cuda,
        ..Outcome::default()
    }
}

fn fault(plan: &Plan<'_>, entry: &abi::Fault) -> Fault {
    let (site, grid) = (&plan.code.sites[entry.site()], plan.dispatch.grid);
    let kind = match &site.kind {
        SiteKind::Loop => FaultKind::Timeout,
        SiteKind::Call(reason) => FaultKind::InvalidCall { reason: *reason, operands: entry.operands },
        SiteKind::Memory { access_type, access, slot, .. } => {
            let (offset, length) = (entry.operands[0] as i64, entry.operands[1]);
            let (part, target) = (access.faulty_part(offset, length), target(plan, *slot, entry.origin()));
            let is_unmapped = matches!(target, Target::Address(id) if plan.dispatch.memory(id).is_none());
            let access = Access {
                kind: kind_of(*access_type),
                target,
                offset: offset.wrapping_add_unsigned(part.start),
                size: part.end - part.start,
                alignment: access.alignment,
                length,
            };
            match entry.flaw() {
                Flaw::Outside if is_unmapped => FaultKind::Unmapped(access),
                Flaw::Outside => FaultKind::OutOfBounds(access),
                Flaw::Misaligned => FaultKind::Misaligned(access),
                Flaw::Other => FaultKind::MisalignedVector(access),
                Flaw::ReadOnly => FaultKind::ReadOnly(access),
            }
        }
    };
    let (rank, [width, height, _]) = (!entry.height, grid.threads.map(u64::from));
    let thread = grid.thread_at([rank % width, rank / width % height, rank / width / height].map(|at| at as u32));
    let count = if matches!(kind, FaultKind::Timeout) { 0 } else { entry.count };
    Fault { kind, stack: site.stack.clone(), thread, count }
}

/// `slot` is where the pointer was traced to, which tells two bindings of one buffer apart.
fn target(plan: &Plan<'_>, slot: Option<usize>, origin: u32) -> Target {
    let slots = &plan.program.slots;
    let origin_of =
        |slot: usize| buffer_of(plan.dispatch, &slots[slot]).map_or(slot_origin(slot), |memory| memory.id());
    let slot = slot.or_else(|| (0..slots.len()).find(|&slot| origin_of(slot) == origin));
    slot.map_or(Target::Address(origin), |slot| slots[slot].target())
}

fn kind_of(access_type: AccessType) -> AccessKind {
    if access_type.writes() { AccessKind::Write } else { AccessKind::Read }
}

/// For each site, the hull of the copies of its span.
fn spans(plan: &Plan<'_>, copies: &[u8]) -> Vec<Range<u64>> {
    let mut spans = vec![Range { start: u64::MAX, end: 0 }; plan.code.sites.len()];
    for (copy, site) in copies.chunks(size_of::<Span>()).zip((0..spans.len()).cycle()) {
        let Span { not_start, end } = bytemuck::pod_read_unaligned(copy);
        spans[site] = spans[site].start.min(!not_start)..spans[site].end.max(end);
    }
    spans
}

fn footprint<'a>(memory: u32, pages: &[u8], bitmaps: impl Iterator<Item = &'a Bitmap>) -> Footprint {
    let mut footprint = Footprint { memory, ..Footprint::default() };
    let (mut sets, mut start) = (footprint.sets_mut(), 0);
    for run in pages.chunk_by(u8::eq) {
        let end = start + run.len() as u64 * ByteSet::PAGE;
        for (_, set) in sets.iter_mut().enumerate().filter(|(access_type, _)| run[0] >> access_type & 1 == 1) {
            set.insert(start..end);
        }
        start = end;
    }
    bitmaps.for_each(|bitmap| sets[bitmap.kind as usize].insert_page(bitmap.page, &bitmap.bits));
    footprint
}

/// A site whose pointer was not traced may have touched several buffers, so for each it gets all that its kind of access did.
fn touches(plan: &Plan<'_>, footprint: &mut Footprint, spans: &[Range<u64>]) -> Vec<Touch> {
    let (memory, slots) = (footprint.memory, &plan.program.slots);
    let hulls = footprint.sets_mut().map(|set| set.hull());
    let touch = |(site, span): (&assay_codegen::gpu::Site, &Range<u64>)| {
        let SiteKind::Memory { access_type, atomic, slot, .. } = site.kind else { return None };
        let access_type = atomic.access_type(access_type);
        let hull = hulls[access_type as usize].as_ref()?;
        let span = span.start.max(hull.start)..span.end.min(hull.end);
        let is_own = |slot: usize| buffer_of(plan.dispatch, &slots[slot]).is_some_and(|bound| bound.id() == memory);
        (!span.is_empty() && slot.is_none_or(is_own)).then(|| Touch {
            stack: site.stack.clone(),
            kind: kind_of(access_type),
            is_atomic: access_type.is_atomic(),
            role: atomic.outer_role(),
            target: target(plan, slot, memory),
            span,
        })
    };
    let mut touches: Vec<_> = plan.code.sites.iter().zip(spans).filter_map(touch).collect();
    touches.sort_by(|one, other| one.stack.cmp(&other.stack));
    touches
}

/// A byte that was written twice counts once.
fn written(footprint: &Footprint) -> Vec<Written> {
    let mut all = Vec::<Written>::new();
    for touch in footprint.touches.iter().filter(|touch| touch.kind == AccessKind::Write && !touch.is_atomic) {
        match all.iter_mut().find(|known| known.target == touch.target) {
            Some(known) => known.range = known.range.start.min(touch.span.start)..known.range.end.max(touch.span.end),
            None => all.push(Written { target: touch.target.clone(), range: touch.span.clone(), bytes: 0 }),
        }
    }
    all.iter_mut().for_each(|known| known.bytes = footprint.written.intersection(&known.range.clone().into()).count());
    all
}
