//! The conservative filter for data races, and the check for reads of unwritten memory: one worker's shadow memory.
//!
//! **Model.** Two accesses to a byte conflict if one writes and they are not both atomic. Within a threadgroup they are
//! ordered if one thread makes both, or if a barrier that covers their address space lies between them. Accesses of two
//! threadgroups are never ordered. The bytes of conflicts that are not ordered are *race candidates*.
//!
//! **Nearest algorithm.** FastTrack (Flanagan and Freund, 2009), which keeps an epoch in place of a vector clock for
//! the last write and the last read of each location. Here each granule has a [stamp](clock) for each kind of access.
//!
//! **Departures.** Barriers are the only synchronisation, so the time of the last one stands in for every thread's
//! vector clock. Where FastTrack would grow a vector for concurrent reads, the stamp says "several threads". Between
//! threadgroups there are no stamps, but a bit for each byte and kind of access. Workers share no shadow, and their
//! bitmaps are intersected at the end, so no update can be lost between two of them.
//!
//! **Blind spots.** The filter knows nothing of fences, lockstep, values or source lines, so a candidate may be no
//! race at all. The [precise detector](crate::diagnose) decides that in another run.

mod bitmap;
mod clock;
mod digest;
mod directory;
mod page;
mod range_mask;
mod touch;

use std::ops::Range;

use assay_codegen::Usage;
use assay_engine::{ByteSet, Memory, PageBits};
use assay_ir::{AccessType, Flags, Space};

use self::bitmap::{Bitmap, for_each_word, pages};
use self::clock::Clock;
pub use self::digest::{Digest, RacyThreadgroups};
use self::directory::Directory;
use self::page::{Page, Run};
pub use self::range_mask::RangeMask;
pub use self::touch::{AccessInfo, base_of_lanes, reads};
use crate::detect::TextureFences;
use crate::exec::Launch;
use crate::lanes::lanes;

/// The index of the bitmap of bytes that were both read and written, which follows one for each kind of access. An
/// update then has one bitmap to set, not two.
pub const UPDATED: usize = AccessType::ALL.len();

/// A threadgroup that touches more pages than this is taken to scatter.
const MANY_PAGES: usize = 32;

/// The shadow of one allocation that threads share.
pub struct ShadowAllocation<'a> {
    pub origin: u32,
    pub space: Space,
    pub length: u64,
    /// The storage of a buffer or a texture, and `None` for threadgroup memory.
    pub memory: Option<&'a Memory>,
    /// Whether some bytes had no value when the threadgroup began.
    pub has_unwritten: bool,
    /// Whether this is threadgroup memory that each threadgroup uses as the others of its size do.
    pub is_used_alike: bool,
    /// Whether a representative threadgroup was clean here, so that the running one need not be checked.
    pub is_elided: bool,
    /// Whether the running threadgroup has stored a tainted value here.
    pub holds_taints: bool,
    usage: Usage,
    /// The kinds of memory whose barriers order each of its loads before later stores, as the value is passed on there. It
    /// is worked out once two accesses of a threadgroup seem to race.
    consumers: Option<Flags>,
    /// For each page, one more than its place among the running threadgroup's, or 0.
    directory: Directory,
    /// What the threadgroups that have ended did.
    totals: [Bitmap; UPDATED + 1],
    /// The race candidates.
    conflicts: Bitmap,
}

impl<'a> ShadowAllocation<'a> {
    /// `is_polled` if a probe may ask what the running threadgroup has written.
    pub fn new(
        origin: u32,
        space: Space,
        length: u64,
        memory: Option<&'a Memory>,
        usage: Usage,
        is_polled: bool,
    ) -> Self {
        let has_unwritten = memory.is_none_or(|memory| !memory.unwritten().is_empty());
        let is_paged = usage.may_race() || has_unwritten || (is_polled && usage.writes());
        let directory = Directory::new(if is_paged { length } else { 0 });
        let (totals, conflicts) = (std::array::from_fn(|_| Bitmap::new(length)), Bitmap::new(length));
        Self {
            origin,
            space,
            length,
            memory,
            has_unwritten,
            is_used_alike: false,
            is_elided: false,
            holds_taints: false,
            usage,
            consumers: None,
            directory,
            totals,
            conflicts,
        }
    }

    /// Whether the order of accesses matters here, so that they go through [`Page`]s. If not, gathering them is enough.
    pub fn is_paged(&self) -> bool {
        !self.directory.is_empty()
    }

    /// The bitmaps that a kind of access has to be compared with, a bit for each.
    #[inline(always)]
    fn rivals(&self, kind: AccessType) -> u8 {
        let rivals = self.usage.rivals(kind);
        rivals | (rivals >> AccessType::Write as u8 & 1) << UPDATED
    }

    /// The bytes that one stamp stands for.
    fn granule(&self) -> u64 {
        if self.is_paged() { 1 << self.usage.granule_shift } else { 1 }
    }

    fn unwritten(&mut self, number: u64) -> PageBits {
        let Some(memory) = self.memory else { return [u64::MAX; _] };
        let before = memory.unwritten().page(number).copied().unwrap_or([0; _]);
        let written = [AccessType::Write as usize, AccessType::AtomicWrite as usize, UPDATED]
            .map(|bitmap| self.totals[bitmap].page(number).copied().unwrap_or([0; _]));
        std::array::from_fn(|word| written.iter().fold(before[word], |left, page| left & !page[word]))
    }

    /// The bytes that were touched, by kind of access, and the race candidates.
    pub fn finish(&self) -> ([ByteSet; 4], ByteSet) {
        let (mut touched, updated) =
            (AccessType::ALL.map(|kind| self.totals[kind as usize].to_set()), self.totals[UPDATED].to_set());
        [AccessType::Read, AccessType::Write].into_iter().for_each(|kind| touched[kind as usize].add(&updated));
        (touched, self.conflicts.to_set())
    }
}

pub struct Shadow<'a> {
    launch: &'a Launch<'a>,
    pub allocations: Vec<ShadowAllocation<'a>>,
    /// The number of each slot's allocation.
    pub slot_allocations: Vec<u32>,
    pub clock: Clock,
    pub texture_fences: TextureFences<i32>,
    /// Whether something was read that nothing had written.
    pub read_unwritten: bool,
    /// Counts the reads of unwritten bytes, and the accesses to device memory that may race within their threadgroup.
    pub anomalies: u64,
    /// Counts the threadgroups that have ended with race candidates in threadgroup memory.
    pub racy_count: u64,
    pub racy_threadgroups: RacyThreadgroups,
    /// That of the running threadgroup, and whether it has such candidates.
    pub digest: Digest,
    is_racy: bool,
    /// Whether two threadgroups touched the same bytes.
    pub threadgroups_conflict: bool,
    /// The first `active` belong to the running threadgroup, and the rest are spare.
    pages: Vec<Page>,
    active: usize,
    finds_races: bool,
}

impl<'a> Shadow<'a> {
    pub fn new(launch: &'a Launch<'a>, finds_races: bool) -> Self {
        Self {
            launch,
            allocations: Vec::new(),
            slot_allocations: Vec::new(),
            clock: Clock::new(),
            texture_fences: TextureFences::default(),
            read_unwritten: false,
            anomalies: 0,
            racy_count: 0,
            racy_threadgroups: RacyThreadgroups::default(),
            digest: Digest::default(),
            is_racy: false,
            threadgroups_conflict: false,
            pages: Vec::new(),
            active: 0,
            finds_races,
        }
    }

    /// The place of a page of the running threadgroup.
    #[inline(always)]
    fn page(&mut self, allocation: usize, number: u64) -> usize {
        match self.allocations[allocation].directory.get(number) {
            0 => self.open_page(allocation, number),
            place => place as usize - 1,
        }
    }

    #[inline(never)]
    fn open_page(&mut self, index: usize, number: u64) -> usize {
        if self.active == self.pages.len() {
            self.pages.push(Page::default());
        }
        let (allocation, page) = (&mut self.allocations[index], &mut self.pages[self.active]);
        (page.allocation, page.number) = (index, number);
        if allocation.has_unwritten {
            page.unwritten = allocation.unwritten(number);
        }
        self.active += 1;
        allocation.directory.set(number, self.active as u32);
        self.active - 1
    }

    /// Which of at most 8 bytes nothing has written, a bit for each.
    pub fn unwritten(&mut self, allocation: usize, start: u64, size: u64) -> u8 {
        if !self.allocations[allocation].has_unwritten {
            return 0;
        }
        let mut is_unwritten = |at: u64, size| {
            let place = self.page(allocation, at / ByteSet::PAGE);
            self.pages[place].has_unwritten(&Run::of_bytes(at % ByteSet::PAGE, size))
        };
        if start % ByteSet::PAGE + size <= ByteSet::PAGE && !is_unwritten(start, size) {
            return 0;
        }
        (0..size).fold(0, |bytes, at| bytes | u8::from(is_unwritten(start + at, 1)) << at)
    }

    /// Whether nothing has written some of these bytes. `false` is certain.
    pub fn may_be_unwritten(&mut self, allocation: usize, bytes: Range<u64>) -> bool {
        let has_unwritten = |(number, start, length)| {
            let place = self.page(allocation, number);
            self.pages[place].has_unwritten(&Run::of_bytes(start, length))
        };
        bytes.end - bytes.start > ByteSet::PAGE || pages(bytes.start, bytes.end - bytes.start).any(has_unwritten)
    }

    /// Whether the running threadgroup has written all of an allocation.
    pub fn is_wholly_written(&self, allocation: usize) -> bool {
        let allocation = &self.allocations[allocation];
        pages(0, allocation.length).all(|(number, start, length)| {
            let place = allocation.directory.get(number) as usize;
            place != 0 && !self.pages[place - 1].has_unwritten(&Run::of_bytes(start, length))
        })
    }

    /// Whether the running threadgroup has written a byte of a buffer that is paged.
    pub fn has_written(&mut self, allocation: usize, offset: u64) -> bool {
        let place = self.page(allocation, offset / ByteSet::PAGE);
        self.pages[place].has_written(offset % ByteSet::PAGE)
    }

    /// Whether nothing has been noticed in the threadgroups that have ended.
    #[inline(always)]
    pub fn is_clean(&self) -> bool {
        self.anomalies == 0 && self.racy_count == 0
    }

    /// Notes that the threadgroup with this linear index has race candidates in threadgroup memory.
    pub fn add_racy_threadgroup(&mut self, digest: Digest, index: u64) {
        self.racy_count += 1;
        self.racy_threadgroups.add(digest, (index, 1));
    }

    /// Compares what the threadgroup with this linear index did with what those before it did, and adds it to that.
    /// Gives its digest if it has race candidates in threadgroup memory.
    pub fn end_threadgroup(&mut self, index: u64) -> Option<Digest> {
        let digest = Some(std::mem::take(&mut self.digest)).filter(|_| std::mem::take(&mut self.is_racy));
        digest.inspect(|&digest| self.add_racy_threadgroup(digest, index));
        if self.clock.next_threadgroup() {
            self.pages.iter_mut().for_each(Page::forget_stamps);
            self.texture_fences = TextureFences::default();
        }
        if self.active > MANY_PAGES {
            self.fetch_totals();
        }
        for page in &mut self.pages[..std::mem::take(&mut self.active)] {
            let allocation = &mut self.allocations[page.allocation];
            allocation.directory.set(page.number, 0);
            for kind in AccessType::ALL.into_iter().filter(|&kind| self.finds_races && page.is_marked(kind)) {
                for rival in lanes(allocation.rivals(kind).into()) {
                    let Some(theirs) = allocation.totals[rival].page(page.number) else { continue };
                    for (word, bits) in page.marks(kind).filter(|&(word, bits)| bits & theirs[word] != 0) {
                        allocation.conflicts.page_mut(page.number)[word] |= bits & theirs[word];
                        self.threadgroups_conflict = true;
                    }
                }
            }
            for kind in AccessType::ALL {
                if page.is_marked(kind) {
                    page.move_marks(kind, allocation.totals[kind as usize].page_mut(page.number));
                }
            }
        }
        digest
    }

    /// Brings into the processor's cache the words that the running threadgroup's marks will be added to. In a loop that
    /// does nothing else, the misses of a scatter overlap.
    #[inline(never)]
    fn fetch_totals(&self) {
        let mut any = 0;
        for page in &self.pages[..self.active] {
            for (kind, totals) in AccessType::ALL.into_iter().zip(&self.allocations[page.allocation].totals) {
                any |= page.marks(kind).next().map_or(0, |(word, _)| totals.word(page.number * 64 + word as u64));
            }
        }
        std::hint::black_box(any);
    }

    /// Compares some bytes, moved by `shift`, with what the threadgroups that have ended did.
    /// `rivals` has a bit for each bitmap to compare with.
    #[inline(always)]
    pub fn compare_with_earlier(&mut self, allocation: usize, rivals: u8, bytes: &RangeMask, shift: i64) {
        for rival in lanes(rivals.into()) {
            if bytes.may_meet(&mut self.allocations[allocation].totals[rival], shift) {
                self.find_conflicts(allocation, rival, &bytes.ranges, shift);
            }
        }
    }

    #[inline(never)]
    fn find_conflicts(&mut self, allocation: usize, rival: usize, ranges: &[Range<u64>], shift: i64) {
        let allocation = &mut self.allocations[allocation];
        for range in ranges {
            for (number, start, length) in pages(range.start.wrapping_add_signed(shift), range.end - range.start) {
                let (Some(theirs), mut shared) = (allocation.totals[rival].page(number), 0) else { continue };
                for_each_word(start, length, |word, bits| shared |= bits & theirs[word]);
                if shared != 0 {
                    let conflicts = allocation.conflicts.page_mut(number);
                    for_each_word(start, length, |word, bits| conflicts[word] |= bits & theirs[word]);
                    self.threadgroups_conflict = true;
                }
            }
        }
    }

    /// A bit for each bitmap that a kind of access has to be compared with, if races are looked for.
    pub fn rivals(&self, allocation: usize, kind: AccessType) -> u8 {
        if self.finds_races { self.allocations[allocation].rivals(kind) } else { 0 }
    }

    /// Adds some bytes, moved by `shift`, to what the threadgroups that have ended did.
    #[inline(always)]
    pub fn add_to_earlier(&mut self, allocation: usize, bitmap: usize, bytes: &RangeMask, shift: i64) {
        bytes.add_to(&mut self.allocations[allocation].totals[bitmap], shift);
    }
}
