//! What one worker knows of the bytes that its threads have touched.
//!
//! This is a sieve: it never lets a race through, but it knows nothing of fences, values or source lines. The bytes
//! that it holds back are [judged](crate::races) in another run. Workers share nothing but the [`Backup`]. Each
//! gathers a bit per byte, and they are compared at the end, so no update can be lost between two of them.

mod backup;
mod clock;
mod page;
mod plane;
mod stencil;
mod touch;

use std::ops::Range;

use assay_codegen::Space;
use assay_codegen::{Deed, Usage};
use assay_engine::{ByteSet, Memory, PageBits};

pub use self::backup::Backup;
use self::backup::Saved;
pub use self::clock::Clock;
use self::page::{Page, Run};
use self::plane::{Plane, for_each_word, pages};
pub use self::stencil::Stencil;
pub use self::touch::{Visit, reads};
use crate::worker::lanes;

/// After one for each deed comes the plane of bytes that were both read and written. That is one plane to set, not two.
pub const UPDATED: usize = Deed::ALL.len();

/// One allocation that threads share.
pub struct Track<'a> {
    pub origin: u32,
    pub space: Space,
    pub length: u64,
    /// Of a buffer or a texture.
    pub memory: Option<&'a Memory>,
    /// Some of it had no value when the threadgroup began.
    pub has_unwritten: bool,
    /// It is threadgroup memory that each threadgroup uses as the others of its size do.
    pub is_used_alike: bool,
    /// And one of those was clean, so the running one need not be watched.
    pub is_excused: bool,
    usage: Usage,
    /// For each page, one more than its place among the running threadgroup's, or 0.
    directory: Vec<u32>,
    /// What the threadgroups that have ended did.
    totals: [Plane; UPDATED + 1],
    /// The bytes that may be raced on.
    conflicts: Plane,
    saved: Saved,
}

impl<'a> Track<'a> {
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
        let directory = vec![0; if is_paged { length.div_ceil(ByteSet::PAGE) as usize } else { 0 }];
        let (totals, conflicts) = (std::array::from_fn(|_| Plane::new(length)), Plane::new(length));
        Self {
            origin,
            space,
            length,
            memory,
            has_unwritten,
            is_used_alike: false,
            is_excused: false,
            usage,
            directory,
            totals,
            conflicts,
            saved: Saved::default(),
        }
    }

    /// Whether the order of its accesses matters. If not, it is enough to gather them.
    pub fn is_paged(&self) -> bool {
        !self.directory.is_empty()
    }

    /// The bytes that one stamp stands for.
    fn granule(&self) -> u64 {
        if self.is_paged() { 1 << self.usage.granule_shift } else { 1 }
    }

    /// It need not be put back before the dispatch runs again.
    pub fn forgo_saving(&mut self) {
        self.saved.run = 0..u64::MAX;
    }

    fn unwritten(&mut self, number: u64) -> PageBits {
        let Some(memory) = self.memory else { return [u64::MAX; _] };
        let before = memory.unwritten().page(number).copied().unwrap_or([0; _]);
        let written = [Deed::Write as usize, Deed::AtomicWrite as usize, UPDATED]
            .map(|plane| self.totals[plane].page(number).copied().unwrap_or([0; _]));
        std::array::from_fn(|word| written.iter().fold(before[word], |left, page| left & !page[word]))
    }

    /// The bytes that were touched, by deed, and those that may be raced on.
    pub fn finish(&self) -> ([ByteSet; 4], ByteSet) {
        let (mut touched, updated) =
            (Deed::ALL.map(|deed| self.totals[deed as usize].to_set()), self.totals[UPDATED].to_set());
        [Deed::Read, Deed::Write].into_iter().for_each(|deed| touched[deed as usize].add(&updated));
        (touched, self.conflicts.to_set())
    }
}

pub struct Shadow<'a> {
    pub tracks: Vec<Track<'a>>,
    /// The [`Region::track`](assay_codegen::abi::Region::track) of each slot.
    pub slot_tracks: Vec<u32>,
    pub clock: Clock,
    /// Whether something was read that nothing had written.
    pub read_unwritten: bool,
    /// Counts such reads, and the accesses that may race within their threadgroup.
    pub troubles: u64,
    /// Whether two threadgroups touched the same bytes.
    pub threadgroups_conflict: bool,
    /// The first `active` belong to the running threadgroup, and the rest are spare.
    pages: Vec<Page>,
    active: usize,
    finds_races: bool,
    backup: &'a Backup,
}

impl<'a> Shadow<'a> {
    pub fn new(backup: &'a Backup, finds_races: bool) -> Self {
        Self {
            tracks: Vec::new(),
            slot_tracks: Vec::new(),
            clock: Clock::new(),
            read_unwritten: false,
            troubles: 0,
            threadgroups_conflict: false,
            pages: Vec::new(),
            active: 0,
            finds_races,
            backup,
        }
    }

    /// The place of a page of the running threadgroup.
    #[inline(always)]
    fn page(&mut self, track: usize, number: u64) -> usize {
        match self.tracks[track].directory[number as usize] {
            0 => self.open_page(track, number),
            place => place as usize - 1,
        }
    }

    #[inline(never)]
    fn open_page(&mut self, index: usize, number: u64) -> usize {
        if self.active == self.pages.len() {
            self.pages.push(Page::default());
        }
        let (track, page) = (&mut self.tracks[index], &mut self.pages[self.active]);
        (page.track, page.number) = (index, number);
        if track.has_unwritten {
            page.unwritten = track.unwritten(number);
        }
        self.active += 1;
        track.directory[number as usize] = self.active as u32;
        self.active - 1
    }

    /// Which of at most 8 bytes nothing has written, a bit for each.
    pub fn unwritten(&mut self, track: usize, start: u64, size: u64) -> u8 {
        if !self.tracks[track].has_unwritten {
            return 0;
        }
        let mut is_unwritten = |at: u64, size| {
            let place = self.page(track, at / ByteSet::PAGE);
            self.pages[place].has_unwritten(&Run::of_bytes(at % ByteSet::PAGE, size))
        };
        if start % ByteSet::PAGE + size <= ByteSet::PAGE && !is_unwritten(start, size) {
            return 0;
        }
        (0..size).fold(0, |bytes, at| bytes | u8::from(is_unwritten(start + at, 1)) << at)
    }

    /// Whether the running threadgroup has written all of a track.
    pub fn is_wholly_written(&self, track: usize) -> bool {
        let track = &self.tracks[track];
        pages(0, track.length).all(|(number, start, length)| {
            let place = track.directory[number as usize] as usize;
            place != 0 && !self.pages[place - 1].has_unwritten(&Run::of_bytes(start, length))
        })
    }

    /// A byte of a buffer as it was before the dispatch, unless the running threadgroup has written it.
    pub fn before_others(&mut self, track: usize, offset: u64) -> Option<u8> {
        let memory = self.tracks[track].memory.filter(|_| self.tracks[track].is_paged())?;
        let place = self.page(track, offset / ByteSet::PAGE);
        self.backup.byte(memory, offset).filter(|_| !self.pages[place].has_written(offset % ByteSet::PAGE))
    }

    /// Compares what the threadgroup did with what those before it did, and adds it to that.
    pub fn end_threadgroup(&mut self) {
        if self.clock.next_threadgroup() {
            self.pages.iter_mut().for_each(Page::forget_stamps);
        }
        for page in &mut self.pages[..std::mem::take(&mut self.active)] {
            let track = &mut self.tracks[page.track];
            track.directory[page.number as usize] = 0;
            for deed in Deed::ALL.into_iter().filter(|&deed| self.finds_races && page.is_marked(deed)) {
                let rivals = Deed::ALL.into_iter().filter(|&rival| deed.conflicts_with(rival));
                for rival in rivals.map(|rival| rival as usize).chain([UPDATED]) {
                    let Some(theirs) = track.totals[rival].page(page.number) else { continue };
                    for (word, bits) in page.marks(deed).filter(|&(word, bits)| bits & theirs[word] != 0) {
                        track.conflicts.page_mut(page.number)[word] |= bits & theirs[word];
                        self.threadgroups_conflict = true;
                    }
                }
            }
            for deed in Deed::ALL {
                if page.is_marked(deed) {
                    page.move_marks(deed, track.totals[deed as usize].page_mut(page.number));
                }
            }
        }
    }

    /// Does the first half of [`end_threadgroup`](Self::end_threadgroup) for bytes that are moved by `shift`.
    /// `rivals` has a bit for each plane to compare with.
    #[inline(always)]
    pub fn compare_with_earlier(&mut self, track: usize, rivals: u8, bytes: &Stencil, shift: i64) {
        for rival in lanes(rivals.into()) {
            if bytes.may_meet(&mut self.tracks[track].totals[rival], shift) {
                self.find_conflicts(track, rival, &bytes.ranges, shift);
            }
        }
    }

    #[inline(never)]
    fn find_conflicts(&mut self, track: usize, rival: usize, ranges: &[Range<u64>], shift: i64) {
        let track = &mut self.tracks[track];
        for range in ranges {
            for (number, start, length) in pages(range.start.wrapping_add_signed(shift), range.end - range.start) {
                let (Some(theirs), mut shared) = (track.totals[rival].page(number), 0) else { continue };
                for_each_word(start, length, |word, bits| shared |= bits & theirs[word]);
                if shared != 0 {
                    let conflicts = track.conflicts.page_mut(number);
                    for_each_word(start, length, |word, bits| conflicts[word] |= bits & theirs[word]);
                    self.threadgroups_conflict = true;
                }
            }
        }
    }

    /// The planes that a deed has to be compared with, a bit for each.
    pub fn rivals(&self, track: usize, deed: Deed) -> u8 {
        let rivals = if self.finds_races { self.tracks[track].usage.rivals(deed) } else { 0 };
        rivals | (rivals >> Deed::Write as u8 & 1) << UPDATED
    }

    /// And the second half.
    #[inline(always)]
    pub fn add_to_earlier(&mut self, track: usize, plane: usize, bytes: &Stencil, shift: i64) {
        bytes.add_to(&mut self.tracks[track].totals[plane], shift);
    }

    /// Saves what lanes are about to write, `extent` bytes from each start. Returns a range that is all saved now.
    pub fn save(&mut self, track: usize, starts: impl Iterator<Item = u64>, extent: u64) -> Option<Range<u64>> {
        let Track { memory, saved, .. } = &mut self.tracks[track];
        let memory = (*memory)?;
        starts.for_each(|start| saved.cover(self.backup, memory, start..start + extent));
        Some(saved.run.clone())
    }
}
