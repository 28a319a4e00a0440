//! Notes an access in the shadow. This is the hot path of the checks, so each shape of access has a loop of its own.

use std::ops::Range;

use assay_codegen::abi::{Action, Index, MemorySite};
use assay_codegen::{Access, Atomic, Deed, Field};
use assay_engine::{ByteSet, SIMD_WIDTH};

use super::Shadow;
use super::page::{Run, Scatter, Shape};
use super::plane::pages;
use crate::evidence::{NOTHING, hull};
use crate::worker::{lanes, lanes_where};

/// With more runs than this, going lane by lane is quicker.
const MOST_RUNS: u32 = 4;

/// What is the same for all lanes of an access.
#[derive(Clone, Copy)]
pub struct Visit {
    pub track: usize,
    pub deed: Deed,
    /// Whether what was there matters to it.
    pub reads: bool,
    may_race: bool,
    /// `simdgroup_index_in_threadgroup`.
    group: u32,
}

impl Visit {
    #[inline(always)]
    pub fn new(track: usize, action: Action, is_calm: bool, group: u32) -> Self {
        Self { track, deed: Deed::of(action), reads: reads(action), may_race: !is_calm, group }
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

impl Shadow<'_> {
    /// Notes an access that a fast path has checked, and returns the span of its bytes.
    #[inline(always)]
    pub fn touch(&mut self, visit: Visit, site: &MemorySite, offsets: &[u64], mask: u32) -> Range<u64> {
        let Index::Rows(walk) = &site.index else {
            let Some(offsets) = bytemuck::cast_slice::<_, u32>(offsets).first_chunk() else { return NOTHING };
            return self.touch_lanes(visit, &site.access, 0, offsets, mask);
        };
        let (width, size, mut span) = (SIMD_WIDTH >> walk.rows.trailing_zeros(), site.access.extent(), NOTHING);
        let is_contiguous = walk.stride == Some(size) && self.makes_runs(visit, &site.access);
        for (row, &start) in offsets.iter().enumerate() {
            let mask = mask & u32::MAX >> (SIMD_WIDTH - width) << (row * width);
            let Some(last) = mask.checked_ilog2() else { continue };
            let (lane, count) = (mask.trailing_zeros() as usize, mask.count_ones());
            let touched = if is_contiguous && lane as u32 + count == last + 1 {
                self.run(visit, start + u64::from(walk.bytes[lane]), size, lane, count)
            } else {
                // Two lanes can stand for any number that touch the same bytes.
                let mask = if walk.stride == Some(0) { 1 << lane | 1 << last } else { mask };
                self.touch_lanes(visit, &site.access, start, &walk.bytes, mask)
            };
            span = hull(&span, &touched);
        }
        span
    }

    /// Whether lanes whose bytes follow one another can be noted together.
    #[inline(always)]
    fn makes_runs(&self, visit: Visit, access: &Access) -> bool {
        let size = access.extent();
        is_solid(access) && size.is_power_of_two() && size.min(access.alignment) >= self.tracks[visit.track].granule()
    }

    /// Notes an access that is inside its allocation and aligned, at each active lane's offset from `base`.
    #[inline(always)]
    pub fn touch_lanes(
        &mut self,
        visit: Visit,
        access: &Access,
        base: u64,
        offsets: &[u32; SIMD_WIDTH],
        mask: u32,
    ) -> Range<u64> {
        let size = access.extent();
        let next = |lane: usize| offsets[lane].wrapping_add(size as u32);
        let follows = lanes_where(|lane| offsets[lane] == next(lane.wrapping_sub(1) % SIMD_WIDTH)) & mask & mask << 1;
        if !self.makes_runs(visit, access) || (mask & !follows).count_ones() > MOST_RUNS {
            let whole = [Field { offset: 0, size }];
            return self.scatter(visit, base, offsets, mask, if is_solid(access) { &whole } else { &access.fields });
        }
        let mut span = NOTHING;
        for lane in lanes(mask & !follows) {
            let count = 1 + (follows >> lane >> 1).trailing_ones();
            span = hull(&span, &self.run(visit, base + u64::from(offsets[lane]), size, lane, count));
        }
        span
    }

    /// Whether touching any of these bytes would tell nothing new.
    #[inline(always)]
    pub fn has_gathered(&mut self, visit: Visit, bytes: &Range<u64>) -> bool {
        let track = &mut self.tracks[visit.track];
        !track.is_paged() && track.totals[visit.deed as usize].covers(bytes)
    }

    /// Notes bytes that one lane touches.
    pub fn touch_lane(&mut self, visit: Visit, lane: usize, start: u64, size: u64) -> Range<u64> {
        self.run(visit, start, size, lane, 1)
    }

    /// Lanes that follow one another, as their bytes do. If there are several, each has 2^n whole granules.
    #[inline(always)]
    fn run(&mut self, visit: Visit, start: u64, size: u64, first_lane: usize, count: u32) -> Range<u64> {
        let (track, bytes) = (&mut self.tracks[visit.track], size * u64::from(count));
        if !track.is_paged() {
            track.totals[visit.deed as usize].insert(start, bytes);
            return start..start + bytes;
        }
        let lane_shift = if count == 1 { u32::BITS - 1 } else { size.trailing_zeros() };
        for (number, within, length) in pages(start, bytes) {
            let skipped = (number * ByteSet::PAGE + within - start) as u32;
            self.in_page(visit, number, &Run { start: within, length, first_lane, skipped, lane_shift });
        }
        start..start + bytes
    }

    #[inline(always)]
    fn scatter(
        &mut self,
        visit: Visit,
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
        if self.has_gathered(visit, &span) {
            return span;
        }
        for &Field { offset, size } in pieces {
            let (base, track) = (base + offset, &mut self.tracks[visit.track]);
            if !track.is_paged() {
                let plane = &mut track.totals[visit.deed as usize];
                plane.insert_each(lanes(mask).map(|lane| base + u64::from(offsets[lane % SIMD_WIDTH])), size);
                continue;
            }
            let mut rest = mask;
            while let Some(lane) = lanes(rest).next() {
                let start = base + u64::from(offsets[lane]);
                let number = start / ByteSet::PAGE;
                let mut starts = *offsets;
                for start in &mut starts {
                    *start = start.wrapping_add(base.wrapping_sub(number * ByteSet::PAGE) as u32);
                }
                let mask = rest & lanes_where(|lane| starts[lane] <= (ByteSet::PAGE - size) as u32);
                if mask >> lane & 1 == 1 {
                    self.in_page(visit, number, &Scatter { starts: &starts, size, mask });
                    rest &= !mask;
                } else {
                    self.touch_lane(visit, lane, start, size);
                    rest &= rest - 1;
                }
            }
        }
        span
    }

    #[inline(always)]
    fn in_page(&mut self, visit: Visit, number: u64, shape: &impl Shape) {
        let place = self.page(visit.track, number);
        let (track, page) = (&mut self.tracks[visit.track], &mut self.pages[place]);
        if track.memory.is_some() {
            page.mark(visit.deed, shape);
        }
        if track.has_unwritten {
            if visit.reads && page.has_unwritten(shape) {
                (self.read_unwritten, self.troubles) = (true, self.troubles + 1);
            }
            if visit.deed.writes() {
                page.set_written(shape);
            }
        }
        let rivals = track.usage.rivals(visit.deed);
        if self.finds_races && visit.may_race && rivals != 0 {
            let stamp = self.clock.stamp(track.space, visit.group);
            if page.stamp(visit.deed, rivals, track.usage.granule_shift, stamp, shape) {
                self.troubles += 1;
                let conflicts = track.conflicts.page_mut(number);
                shape.for_each_word(|word, bits| conflicts[word] |= bits);
            }
        }
    }
}
