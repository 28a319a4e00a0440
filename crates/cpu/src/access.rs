//! Carries out an access lane by lane, and judges each lane. This is the definition that the fast paths agree with.

use std::ops::Range;

use assay_codegen::abi::{Action, Index, Lanes, MemorySite, Region, SimdGroup};
use assay_codegen::{Atomic, Field, Storage};
use assay_engine::{Access, AccessKind, Address, FaultKind, SIMD_WIDTH};
use assay_report::Position;

use crate::atomic;
use crate::bytes::{Bytes, get, set};
use crate::regions::Place;
use crate::worker::{Worker, lanes};

/// A call from generated code for an access.
pub struct Request<'a> {
    pub site: &'a MemorySite,
    pub stack: &'a [Position],
    pub group: &'a SimdGroup,
    /// The part of the offset that all lanes share.
    pub base: i64,
}

/// An access by some lanes to one allocation.
struct Attempt<'a> {
    site: &'a MemorySite,
    bytes: Bytes,
    offsets: [i64; SIMD_WIDTH],
    mask: u32,
}

/// The lanes of an attempt, by what is wrong with them.
struct Verdict {
    good: u32,
    outside: u32,
    misaligned: u32,
    read_only: u32,
}

impl Worker<'_> {
    pub fn access(&mut self, request: &Request<'_>, mask: u32, origin: u32) {
        let site = request.site;
        let mut rest = mask;
        while rest != 0 {
            let origin_of = |lane| if site.has_origins { get(&self.context.origins, lane, 4) as u32 } else { origin };
            let origin = origin_of(rest.trailing_zeros() as usize);
            let same = if site.has_origins { mask_where(rest, |lane| origin_of(lane) == origin) } else { rest };
            self.access_one_origin(request, same, origin);
            rest ^= same;
        }
        if site.shared_by > 1 {
            for first in (0..SIMD_WIDTH).step_by(site.shared_by) {
                let active = lanes(mask >> first).next().filter(|&lane| lane < site.shared_by);
                for (field, data) in site.access.fields.iter().zip(&mut self.context.data) {
                    set(data, first, field.size, active.map_or(0, |lane| get(data, first + lane, field.size)));
                }
            }
        }
    }

    fn access_one_origin(&mut self, &Request { site, stack, group, base }: &Request<'_>, mask: u32, origin: u32) {
        let (place, region) = self.regions.resolve(origin, site.slot);
        let slot = if let Place::Slot(slot) = place { Some(&self.launch.program.slots[slot]) } else { None };
        let bytes = match slot.map(|slot| (slot.length, &slot.storage)) {
            Some((length, &Storage::Private { offset, granule })) => {
                let host = group.private.wrapping_add(offset as usize);
                Bytes { host, length, is_writable: true, granule: Some(granule) }
            }
            _ => Bytes { host: region.host, length: region.readable, is_writable: region.writable > 0, granule: None },
        };
        let attempt = Attempt { site, bytes, offsets: offsets(site.index, &self.context.indices, base), mask };
        let verdict = attempt.judge(self.launch.dispatch.check_alignment);
        match site.action {
            Action::Atomic(op) => {
                let is_shared = !self.is_alone && origin >= Address::FIRST_MEMORY_ID;
                attempt.update(op, &verdict, &mut self.context.data, is_shared);
            }
            _ => attempt.transfer(&verdict, &mut self.context.data, region),
        }

        let stray = if matches!(place, Place::Nowhere(_)) { FaultKind::Unmapped } else { FaultKind::OutOfBounds };
        let Verdict { outside, misaligned, read_only, .. } = verdict;
        for (faulty, fault) in [(outside, stray), (misaligned, FaultKind::Misaligned), (read_only, FaultKind::ReadOnly)]
        {
            let Some(lane) = lanes(faulty).next() else { continue };
            let first_bad = site.access.fields.iter().find(|field| !attempt.fits(lane, field));
            let skipped = first_bad.map_or(0, |field| attempt.unit(field).start);
            let access = Access {
                kind: if attempt.writes() { AccessKind::Write } else { AccessKind::Read },
                target: self.regions.target(place),
                offset: attempt.offsets[lane].wrapping_add_unsigned(skipped),
                size: site.access.extent() - skipped,
                alignment: site.access.alignment,
                length: bytes.length,
            };
            self.findings.fault(fault(access), stack, self.thread_in(group, lane), faulty.count_ones().into());
        }
    }
}

impl Attempt<'_> {
    fn writes(&self) -> bool {
        !matches!(self.site.action, Action::Load | Action::Atomic(Atomic::Load))
    }

    fn is_forbidden(&self) -> bool {
        self.writes() && !self.bytes.is_writable
    }

    fn is_aligned(&self, lane: usize) -> bool {
        self.offsets[lane] as u64 & (self.site.access.alignment - 1) == 0
    }

    /// Whether these bytes of a lane's access are inside the allocation.
    fn holds(&self, lane: usize, part: Range<u64>) -> bool {
        let start = (self.offsets[lane] as u64).wrapping_add(part.start);
        start < self.bytes.length.saturating_sub(part.end - part.start - 1)
    }

    fn judge(&self, check_alignment: bool) -> Verdict {
        let extent = self.site.access.extent();
        let outside = mask_where(self.mask, |lane| !self.holds(lane, 0..extent));
        let misaligned =
            if check_alignment { mask_where(self.mask ^ outside, |lane| !self.is_aligned(lane)) } else { 0 };
        let rest = self.mask ^ outside ^ misaligned;
        let read_only = if self.is_forbidden() { rest } else { 0 };
        Verdict { good: rest ^ read_only, outside, misaligned, read_only }
    }

    /// The bytes that stand or fall with a field. An access that spans several multiples of its alignment may be
    /// several of the source's, such as those of an unrolled loop.
    fn unit(&self, field: &Field) -> Range<u64> {
        let access = &self.site.access;
        let start = field.offset - field.offset % access.alignment;
        start..access.extent().min(start + access.alignment).max(field.offset + field.size)
    }

    fn fits(&self, lane: usize, field: &Field) -> bool {
        self.holds(lane, self.unit(field))
    }

    /// Loads or stores what is valid. The rest reads as 0.
    fn transfer(&self, verdict: &Verdict, data: &mut [Lanes], region: &mut Region) {
        let partly = if self.is_forbidden() { 0 } else { verdict.outside };
        for (field, data) in self.site.access.fields.iter().zip(data) {
            let moved = verdict.good | mask_where(partly, |lane| self.fits(lane, field));
            for lane in lanes(moved) {
                let offset = (self.offsets[lane] as u64).wrapping_add(field.offset);
                if self.writes() {
                    // SAFETY: the field is inside the allocation, which is writable.
                    unsafe { self.bytes.write(lane, offset, field.size, get(data, lane, field.size)) };
                    note_write(region, offset, field.size);
                } else {
                    // SAFETY: the field is inside the allocation.
                    set(data, lane, field.size, unsafe { self.bytes.read(lane, offset, field.size) });
                }
            }
            lanes(self.mask ^ moved).for_each(|lane| set(data, lane, field.size, 0));
        }
    }

    /// Does an atomic in the good lanes, lowest first. `is_shared` if other workers may be doing the same.
    fn update(&self, op: Atomic, verdict: &Verdict, data: &mut [Lanes], is_shared: bool) {
        let size = self.site.access.extent();
        for lane in lanes(verdict.good) {
            let (operand, expected) = (get(&data[0], lane, size), get(&data[1], lane, size));
            let (offset, update) = (self.offsets[lane] as u64, |old| atomic::updated(op, old, operand, expected, size));
            // SAFETY: the object is inside the allocation, which is writable unless this only loads.
            let old = unsafe {
                if is_shared && self.is_aligned(lane) {
                    atomic::update_shared(self.bytes.host.add(offset as usize), size, update)
                } else {
                    let old = self.bytes.read(lane, offset, size);
                    update(old).inspect(|&new| self.bytes.write(lane, offset, size, new));
                    old
                }
            };
            set(&mut data[0], lane, size, old);
        }
        lanes(self.mask ^ verdict.good).for_each(|lane| set(&mut data[0], lane, size, 0));
    }
}

fn note_write(region: &mut Region, offset: u64, size: u64) {
    region.written_from = region.written_from.min(offset);
    region.written_to = region.written_to.max(offset + size);
    region.written_bytes += size;
}

fn offsets(index: Index, indices: &Lanes, base: i64) -> [i64; SIMD_WIDTH] {
    let narrow = |lane| get(indices, lane, 4) as u32;
    match index {
        Index::None => [base; SIMD_WIDTH],
        Index::Narrow { signed, scale } => std::array::from_fn(|lane| {
            let index = if signed { i64::from(narrow(lane) as i32) } else { narrow(lane).into() };
            base.wrapping_add(index.wrapping_mul(scale))
        }),
        Index::Wide => indices.0.map(|bytes| base.wrapping_add_unsigned(bytes)),
    }
}

fn mask_where(mask: u32, test: impl Fn(usize) -> bool) -> u32 {
    lanes(mask).fold(0, |passed, lane| passed | u32::from(test(lane)) << lane)
}
