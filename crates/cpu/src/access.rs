//! Carries out an access lane by lane, and judges each lane. This is the definition that the fast paths agree with.

use assay_codegen::abi::{Action, Index, Lanes, MemorySite, Region, SimdGroup};
use assay_codegen::{Atomic, Field, Storage};
use assay_engine::{Access, AccessKind, Address, FaultKind, SIMD_WIDTH};
use assay_report::Position;

use crate::atomic;
use crate::regions::Place;
use crate::worker::{Worker, lanes};

/// Where the bytes of an allocation are.
#[derive(Clone, Copy)]
struct Bytes {
    host: *mut u8,
    length: u64,
    is_writable: bool,
    /// Of a private variable, whose lanes are interleaved.
    granule: Option<u64>,
}

impl Worker<'_> {
    pub fn access(
        &mut self,
        site: &MemorySite,
        stack: &[Position],
        group: &SimdGroup,
        mask: u32,
        origin: u32,
        base: i64,
    ) {
        let mut rest = mask;
        while rest != 0 {
            let origin_of = |lane| if site.has_origins { get(&self.context.origins, lane, 4) as u32 } else { origin };
            let origin = origin_of(rest.trailing_zeros() as usize);
            let same = if site.has_origins { mask_where(rest, |lane| origin_of(lane) == origin) } else { rest };
            self.access_one_origin(site, stack, group, same, origin, base);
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

    fn access_one_origin(
        &mut self,
        site: &MemorySite,
        stack: &[Position],
        group: &SimdGroup,
        mask: u32,
        origin: u32,
        base: i64,
    ) {
        let (place, region) = self.regions.resolve(origin, site.slot);
        let slot = if let Place::Slot(slot) = place { Some(&self.launch.program.slots[slot]) } else { None };
        let bytes = match slot.map(|slot| (slot.length, &slot.storage)) {
            Some((length, &Storage::Private { offset, granule })) => Bytes {
                host: group.private.wrapping_add(offset as usize),
                length,
                is_writable: true,
                granule: Some(granule),
            },
            _ => Bytes { host: region.host, length: region.readable, is_writable: region.writable > 0, granule: None },
        };
        let offsets = offsets(site.index, &self.context.indices, base);
        let writes = !matches!(site.action, Action::Load | Action::Atomic(Atomic::Load));
        let (extent, low_bits) = (site.access.extent(), site.access.alignment as i64 - 1);
        let end = bytes.length.saturating_sub(extent - 1);
        let is_outside = |lane: usize| offsets[lane] as u64 >= end;
        let suspects = mask_where(mask, |lane| is_outside(lane) | (offsets[lane] & low_bits != 0));
        let outside = mask_where(suspects, is_outside);
        let misaligned = suspects ^ outside;
        // An access that spans several multiples of its alignment may be several of the source's, such as an
        // unrolled loop's, so each of those units stands or falls by itself.
        let unit = |at: u64| {
            let size = site.access.alignment.max(site.access.fields[0].size);
            at / size * size..extent.min((at / size + 1) * size)
        };
        let fits = |lane: usize, field: &Field| {
            let unit = unit(field.offset);
            let size = unit.end.max(field.offset + field.size) - unit.start;
            (offsets[lane] as u64).wrapping_add(unit.start) < bytes.length.saturating_sub(size - 1)
        };
        let rejected = if self.launch.dispatch.check_alignment { misaligned } else { 0 };
        let read_only = if writes && !bytes.is_writable { mask & !outside & !rejected } else { 0 };
        let good = mask & !(outside | rejected | read_only);

        if let Action::Atomic(op) = site.action {
            let is_shared = !self.is_alone && origin >= Address::FIRST_MEMORY_ID && misaligned == 0;
            atomics(op, &mut self.context.data, bytes, &offsets, good, extent, is_shared);
            lanes(mask ^ good).for_each(|lane| set(&mut self.context.data[0], lane, extent, 0));
        } else {
            for (field, data) in site.access.fields.iter().zip(&mut self.context.data) {
                let offset = |lane: usize| (offsets[lane] as u64).wrapping_add(field.offset);
                let partly = if writes && !bytes.is_writable { 0 } else { outside };
                let moved = good | mask_where(partly, |lane| fits(lane, field));
                for lane in lanes(moved) {
                    // SAFETY: the field is inside the allocation, which is writable if this writes.
                    unsafe {
                        if writes {
                            bytes.write(lane, offset(lane), field.size, get(data, lane, field.size));
                        } else {
                            set(data, lane, field.size, bytes.read(lane, offset(lane), field.size));
                        }
                    }
                    if writes {
                        note_write(region, offset(lane), field.size);
                    }
                }
                lanes(mask ^ moved).for_each(|lane| set(data, lane, field.size, 0));
            }
        }

        let stray = if matches!(place, Place::Nowhere(_)) { FaultKind::Unmapped } else { FaultKind::OutOfBounds };
        for (faulty, fault) in [(outside, stray), (rejected, FaultKind::Misaligned), (read_only, FaultKind::ReadOnly)] {
            let Some(lane) = lanes(faulty).next() else { continue };
            let first_bad = site.access.fields.iter().find(|field| !fits(lane, field));
            let skipped = first_bad.map_or(0, |field| unit(field.offset).start);
            let access = Access {
                kind: if writes { AccessKind::Write } else { AccessKind::Read },
                target: self.regions.target(place),
                offset: offsets[lane].wrapping_add_unsigned(skipped),
                size: extent - skipped,
                alignment: site.access.alignment,
                length: bytes.length,
            };
            self.findings.fault(fault(access), stack, self.thread_in(group, lane), faulty.count_ones().into());
        }
    }
}

fn atomics(
    op: Atomic,
    data: &mut [Lanes],
    bytes: Bytes,
    offsets: &[i64; SIMD_WIDTH],
    mask: u32,
    size: u64,
    is_shared: bool,
) {
    for lane in lanes(mask) {
        let (offset, operand, expected) = (offsets[lane] as u64, get(&data[0], lane, size), get(&data[1], lane, size));
        let update = |old| atomic::updated(op, old, operand, expected, size);
        // SAFETY: the object is inside the allocation, which is writable unless this only loads. Shared objects
        // are aligned, and other workers change them only atomically unless the kernel races.
        let old = unsafe {
            if is_shared {
                atomic::update_shared(bytes.host.add(offset as usize), size, update)
            } else {
                let old = bytes.read(lane, offset, size);
                update(old).inspect(|&new| bytes.write(lane, offset, size, new));
                old
            }
        };
        set(&mut data[0], lane, size, old);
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

fn get(data: &Lanes, lane: usize, size: u64) -> u64 {
    // SAFETY: there is room for 32 lanes of 8 bytes.
    unsafe { read(data.0.as_ptr().cast::<u8>().add(lane % SIMD_WIDTH * size as usize), size) }
}

fn set(data: &mut Lanes, lane: usize, size: u64, value: u64) {
    // SAFETY: as in `get`.
    unsafe { write(data.0.as_mut_ptr().cast::<u8>().add(lane % SIMD_WIDTH * size as usize), size, value) }
}

impl Bytes {
    fn interleaved(self, granule: u64, lane: usize, offset: u64) -> *mut u8 {
        self.host
            .wrapping_add(((offset / granule * SIMD_WIDTH as u64 + lane as u64) * granule + offset % granule) as usize)
    }

    /// # Safety
    /// The bytes are inside the allocation.
    #[inline]
    unsafe fn read(self, lane: usize, offset: u64, size: u64) -> u64 {
        // SAFETY: the caller's promise; a private variable has room for every lane.
        unsafe {
            let Some(granule) = self.granule else { return read(self.host.add(offset as usize), size) };
            (0..size).fold(0, |value, at| value | u64::from(*self.interleaved(granule, lane, offset + at)) << (at * 8))
        }
    }

    /// # Safety
    /// The bytes are inside the allocation, which is writable.
    #[inline]
    unsafe fn write(self, lane: usize, offset: u64, size: u64, value: u64) {
        // SAFETY: as in `read`.
        unsafe {
            let Some(granule) = self.granule else { return write(self.host.add(offset as usize), size, value) };
            (0..size).for_each(|at| *self.interleaved(granule, lane, offset + at) = (value >> (at * 8)) as u8);
        }
    }
}

/// # Safety
/// `size` is 1, 2, 4 or 8, and that many bytes are readable.
unsafe fn read(place: *const u8, size: u64) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        match size {
            4 => place.cast::<u32>().read_unaligned().into(),
            2 => place.cast::<u16>().read_unaligned().into(),
            1 => place.read().into(),
            _ => place.cast::<u64>().read_unaligned(),
        }
    }
}

/// # Safety
/// `size` is 1, 2, 4 or 8, and that many bytes are writable.
unsafe fn write(place: *mut u8, size: u64, value: u64) {
    // SAFETY: the caller's promise.
    unsafe {
        match size {
            4 => place.cast::<u32>().write_unaligned(value as u32),
            2 => place.cast::<u16>().write_unaligned(value as u16),
            1 => place.write(value as u8),
            _ => place.cast::<u64>().write_unaligned(value),
        }
    }
}
