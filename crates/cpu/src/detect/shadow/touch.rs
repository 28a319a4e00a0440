//! Notes an access in the shadow. This is the hot path of the checks, so each shape of access has a loop of its own.

use std::ops::Range;

use assay_codegen::abi::{Index, MemorySite};
use assay_engine::{ByteSet, SIMD_WIDTH};
use assay_ir::{Access, AccessType, Action, Atomic, Field, Space};

use super::Shadow;
use super::bitmap::pages;
use super::page::{Run, Scatter, Shape, Single};
use crate::exec::Launch;
use crate::lanes::{lanes, lanes_where};
use crate::ranges::{NOTHING, hull};

/// With more runs than this, going lane by lane is quicker.
const MAX_RUNS: u32 = 4;
/// Lanes that lie further apart than this on average seldom share a page, so they are not sorted into pages.
const SPARSE: u64 = ByteSet::PAGE / 4;

/// What is the same for all lanes of an access.
#[derive(Clone, Copy)]
pub struct AccessInfo {
    pub allocation: usize,
    pub kind: AccessType,
    /// Whether what memory holds matters to the access.
    pub reads: bool,
    may_race: bool,
    /// `simdgroup_index_in_threadgroup`.
    group: u32,
}

impl AccessInfo {
    #[inline(always)]
    pub fn new(allocation: usize, action: Action, is_race_free: bool, group: u32) -> Self {
        Self { allocation, kind: AccessType::of(action), reads: reads(action), may_race: !is_race_free, group }
    }
}

/// Whether what memory holds matters to an access.
#[inline(always)]
pub fn reads(action: Action) -> bool {
    !matches!(action, Action::Store | Action::Atomic(Atomic::Store))
}

#[inline(always)]
fn is_solid(access: &Access) -> bool {
    access.fields.len() == 1 || access.bytes() == access.extent()
}

/// What the offsets of a record count from, if it has one for each lane.
#[inline(always)]
pub fn base_of_lanes(offsets: &[u64]) -> u64 {
    offsets.get(SIMD_WIDTH / 2).copied().unwrap_or(0)
}

impl Shadow<'_> {
    /// Notes an access that a fast path has checked, and returns the span of its bytes.
    #[inline(always)]
    pub fn touch(&mut self, info: AccessInfo, site: &MemorySite, offsets: &[u64], mask: u32) -> Range<u64> {
        let Index::Rows(walk) = &site.index else {
            let Some(narrow) = bytemuck::cast_slice::<_, u32>(offsets).first_chunk() else { return NOTHING };
            return self.touch_lanes(info, &site.access, base_of_lanes(offsets), narrow, mask);
        };
        let (width, size, mut span) = (SIMD_WIDTH >> walk.rows.trailing_zeros(), site.access.extent(), NOTHING);
        let is_contiguous = walk.stride == Some(size) && self.makes_runs(info, &site.access);
        for (row, &start) in offsets.iter().enumerate() {
            let mask = mask & u32::MAX >> (SIMD_WIDTH - width) << (row * width);
            let Some(last) = mask.checked_ilog2() else { continue };
            let (lane, count) = (mask.trailing_zeros() as usize, mask.count_ones());
            let touched = if is_contiguous && lane as u32 + count == last + 1 {
                self.run(info, start + u64::from(walk.bytes[lane]), size, lane, count)
            } else {
                // Two lanes can stand for any number that touch the same bytes.
                let mask = if walk.stride == Some(0) { 1 << lane | 1 << last } else { mask };
                self.touch_lanes(info, &site.access, start, &walk.bytes, mask)
            };
            span = hull(&span, &touched);
        }
        span
    }

    /// Whether lanes whose bytes follow one another can be noted together.
    #[inline(always)]
    fn makes_runs(&self, info: AccessInfo, access: &Access) -> bool {
        let size = access.extent();
        is_solid(access)
            && size.is_power_of_two()
            && size.min(access.alignment) >= self.allocations[info.allocation].granule()
    }

    /// Notes an access that is inside its allocation and aligned, at each active lane's offset from `base`.
    #[inline(always)]
    pub fn touch_lanes(
        &mut self,
        info: AccessInfo,
        access: &Access,
        base: u64,
        offsets: &[u32; SIMD_WIDTH],
        mask: u32,
    ) -> Range<u64> {
        let size = access.extent();
        let next = |lane: usize| offsets[lane].wrapping_add(size as u32);
        let follows = lanes_where(|lane| offsets[lane] == next(lane.wrapping_sub(1) % SIMD_WIDTH)) & mask & mask << 1;
        if !self.makes_runs(info, access) || (mask & !follows).count_ones() > MAX_RUNS {
            let whole = [Field { offset: 0, size }];
            return self.scatter(info, base, offsets, mask, if is_solid(access) { &whole } else { &access.fields });
        }
        let mut span = NOTHING;
        for lane in lanes(mask & !follows) {
            let count = 1 + (follows >> lane >> 1).trailing_ones();
            span = hull(&span, &self.run(info, base + u64::from(offsets[lane]), size, lane, count));
        }
        span
    }

    /// Whether touching any of these bytes would tell nothing new.
    #[inline(always)]
    pub fn has_gathered(&mut self, info: AccessInfo, bytes: &Range<u64>) -> bool {
        let allocation = &mut self.allocations[info.allocation];
        !allocation.is_paged() && allocation.totals[info.kind as usize].covers(bytes)
    }

    /// Notes bytes that one lane touches.
    pub fn touch_lane(&mut self, info: AccessInfo, lane: usize, start: u64, size: u64) -> Range<u64> {
        self.run(info, start, size, lane, 1)
    }

    /// Lanes that follow one another, as their bytes do. If there are several, each has 2^n whole granules.
    #[inline(always)]
    fn run(&mut self, info: AccessInfo, start: u64, size: u64, first_lane: usize, count: u32) -> Range<u64> {
        let (allocation, bytes) = (&mut self.allocations[info.allocation], size * u64::from(count));
        if !allocation.is_paged() {
            allocation.totals[info.kind as usize].insert(start, bytes);
            return start..start + bytes;
        }
        let lane_shift = if count == 1 { u32::BITS - 1 } else { size.trailing_zeros() };
        for (number, within, length) in pages(start, bytes) {
            let skipped = (number * ByteSet::PAGE + within - start) as u32;
            self.in_page(info, number, &Run { start: within, length, first_lane, skipped, lane_shift });
        }
        start..start + bytes
    }

    #[inline(always)]
    fn scatter(
        &mut self,
        info: AccessInfo,
        base: u64,
        offsets: &[u32; SIMD_WIDTH],
        mask: u32,
        pieces: &[Field],
    ) -> Range<u64> {
        let (mut lowest, mut highest) = (u32::MAX, 0);
        for (lane, &offset) in offsets.iter().enumerate() {
            let active = (mask >> lane & 1).wrapping_neg();
            (lowest, highest) = (lowest.min(offset | !active), highest.max(offset & active));
        }
        let span = base + u64::from(lowest)
            ..base + u64::from(highest) + pieces.last().map_or(0, |last| last.offset + last.size);
        if self.has_gathered(info, &span) {
            return span;
        }
        for &Field { offset, size } in pieces {
            let (base, allocation) = (base + offset, &mut self.allocations[info.allocation]);
            if !allocation.is_paged() {
                let bitmap = &mut allocation.totals[info.kind as usize];
                bitmap.insert_each(lanes(mask).map(|lane| base + u64::from(offsets[lane % SIMD_WIDTH])), size);
                continue;
            }
            let mut rest = mask;
            if u64::from(highest - lowest) > u64::from(mask.count_ones()) * SPARSE && size <= 64 {
                for lane in lanes(mask) {
                    let start = base + u64::from(offsets[lane % SIMD_WIDTH]);
                    if start % 64 + size <= 64 {
                        self.in_page(info, start / ByteSet::PAGE, &Single { start: start % ByteSet::PAGE, size, lane });
                        rest ^= 1 << lane;
                    }
                }
            }
            while let Some(lane) = lanes(rest).next() {
                let start = base + u64::from(offsets[lane]);
                let number = start / ByteSet::PAGE;
                let mut starts = *offsets;
                for start in &mut starts {
                    *start = start.wrapping_add(base.wrapping_sub(number * ByteSet::PAGE) as u32);
                }
                let mask = rest & lanes_where(|lane| starts[lane] <= (ByteSet::PAGE - size) as u32);
                if mask >> lane & 1 == 1 {
                    self.in_page(info, number, &Scatter { starts: &starts, size, mask });
                    rest &= !mask;
                } else {
                    self.touch_lane(info, lane, start, size);
                    rest &= rest - 1;
                }
            }
        }
        span
    }

    #[inline(always)]
    fn in_page(&mut self, info: AccessInfo, number: u64, shape: &impl Shape) {
        let place = self.page(info.allocation, number);
        let (allocation, page) = (&mut self.allocations[info.allocation], &mut self.pages[place]);
        if allocation.memory.is_some() {
            page.mark(info.kind, shape);
        }
        if allocation.has_unwritten {
            if info.reads && page.has_unwritten(shape) {
                (self.read_unwritten, self.anomalies) = (true, self.anomalies + 1);
            }
            if info.kind.writes() {
                page.set_written(shape);
            }
        }
        let rivals = allocation.usage.rivals(info.kind);
        if self.finds_races && info.may_race && rivals != 0 {
            // No stamp could make more of these bytes than the candidates that they are.
            if allocation.consumers.is_some() && allocation.conflicts.page(number).is_some_and(|bits| shape.is_in(bits))
            {
                return self.anomalies += 1;
            }
            let stamp = self.clock.stamp(allocation.space, info.group);
            let for_loads = allocation.consumers.map_or(stamp, |flags| self.clock.after_barriers_for(flags, stamp));
            let shift = allocation.usage.granule_shift;
            let is_unfenced = allocation.space == Space::Texture
                && info.kind == AccessType::Read
                && page.is_marked(AccessType::Write)
                && page.has_own_write(shift, stamp, &self.texture_fences.last(allocation.origin, info.group), shape);
            if page.stamp(info.kind, rivals, shift, [stamp, for_loads], shape) || is_unfenced {
                match allocation.space {
                    Space::Threadgroup => self.is_racy = true,
                    Space::Device | Space::Texture => {
                        let &Launch { usages, program, dispatch, .. } = self.launch;
                        allocation
                            .consumers
                            .get_or_insert_with(|| usages.consumers_of(program, dispatch, allocation.origin));
                        self.anomalies += 1;
                    }
                }
                let conflicts = allocation.conflicts.page_mut(number);
                shape.for_each_word(|word, bits| conflicts[word] |= bits);
            }
        }
    }
}
