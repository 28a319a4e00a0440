//! Deals with the journal: a record that cannot wait, and all of it at a barrier or at the end of a stretch.

use assay_codegen::Event;
use assay_codegen::abi::{Head, Index, MemorySite, Region, Site, SiteKind};

use super::{Entries, Filling, LONGEST_STRETCH, Memo, Memos, Record, lane_start};
use crate::shadow::{Shadow, Visit};
use crate::watch::NO_TRACK;
use crate::worker::{Worker, lanes};

impl<'a> Worker<'a> {
    /// The words from here to the cursor.
    ///
    /// # Safety
    /// `from` is the start of a record of the journal, and nothing is added while they are in use.
    unsafe fn words<'j>(&self, from: *const u64) -> &'j [u64] {
        // SAFETY: every word up to the cursor has been written, and the journal lives as long as the worker.
        unsafe { std::slice::from_raw_parts(from, self.context.cursor.offset_from_unsigned(from)) }
    }

    /// Deals with the last record, whose access is about to happen. Returns whether that may go on by its fast path.
    ///
    /// # Safety
    /// `last` is where that record starts.
    pub unsafe fn attend(&mut self, last: *mut u64, region: &mut Region) -> bool {
        // SAFETY: the caller's promise.
        let record = Record::first(unsafe { self.words(last) }, &self.variant.sites);
        let SiteKind::Memory(memory) = &record.site.kind else { return true };
        let is_judged = self.judge.is_some() && (memory.access.volatile || self.launch.is_suspect(region.origin));
        if region.track == NO_TRACK {
            self.context.cursor = last;
            self.watch_private(record, memory);
            return true;
        } else if is_judged || (self.launch.program.polls_device_memory && may_be_flag(memory)) {
            self.context.cursor = last;
            return false;
        }
        if memory.action.writes() {
            self.stalls.changes += 1;
            let starts = lanes(record.mask).map(|lane| lane_start(memory, record.offsets, lane));
            if let Some(saved) = self.shadow.save(region.track as usize, starts, memory.access.extent()) {
                (region.saved_from, region.saved_to) = (saved.start, saved.end);
            }
        }
        if self.context.cursor > self.context.limit {
            self.read_journal();
        }
        true
    }

    /// Notes that the lanes of a SIMD-group, or for the lowest of them a threadgroup, pass the barrier with this site number.
    pub fn journal_barrier(&mut self, site: u32, group: u32) {
        // SAFETY: there is room for a record after the limit, which the cursor has not passed.
        unsafe {
            self.context.cursor.write(Head { group, words: 0, has_track: false, site, mask: 0 }.to_word());
            self.context.cursor = self.context.cursor.add(1);
        }
        if self.context.cursor > self.context.limit {
            self.read_journal();
        }
    }

    /// The words of the running threadgroup.
    fn running<'j>(&mut self) -> &'j [u64] {
        let start = self.journal.start().wrapping_add(self.journal.ends.last().copied().unwrap_or(0));
        // SAFETY: its first record is there, and those who read it add none.
        unsafe { self.words(start) }
    }

    /// Brings the shadow up to date.
    pub fn read_journal(&mut self) {
        let running = self.running();
        if std::mem::take(&mut self.journal.is_deferred) {
            self.end_stretch();
            self.journal.singles.miss();
        }
        if !running.is_empty() {
            read(self, running);
        }
        self.context.cursor = self.journal.start();
    }

    /// At a threadgroup's barrier, while nothing has been read.
    #[inline]
    pub fn trust_what_is_filled(&mut self) {
        self.journal.barriers += 1;
        let words = self.running();
        for index in 0..self.journal.fillings.len() {
            let filling = &self.journal.fillings[index];
            if filling.is_repeated(self.journal.barriers, words, &self.variant.sites) {
                self.trust(filling.track);
            }
        }
    }

    /// The running threadgroup has ended.
    #[inline]
    pub fn close_journal(&mut self) {
        if !self.journal.is_deferred {
            self.read_journal();
            return self.shadow.end_threadgroup();
        }
        let end = (self.context.cursor.addr() - self.journal.start().addr()) / size_of::<u64>();
        self.journal.ends.push(end);
        if end > LONGEST_STRETCH || self.journal.singles.list.is_empty() {
            self.end_stretch();
        }
    }

    /// Takes in the threadgroups that have ended, and empties the journal.
    pub fn end_stretch(&mut self) {
        let Some(&end) = self.journal.ends.last() else { return };
        let (start, mut ends) = (self.journal.start(), std::mem::take(&mut self.journal.ends));
        // SAFETY: the first record is at the start, and reading adds none.
        let all = Entries { words: unsafe { &self.words(start)[..end] }, ends: &ends };
        let is_joined = ends.len() > 1 && self.journal.joined.is_due();
        if !is_joined || !repeat(&mut self.journal.joined, all, &self.variant.sites, &mut self.shadow) {
            let (troubles, mut first) = (self.shadow.troubles, 0);
            for &end in &ends {
                self.take_in(&all.words[std::mem::replace(&mut first, end)..end]);
            }
            if is_joined {
                self.journal.joined.miss();
                if self.shadow.troubles == troubles && !self.shadow.threadgroups_conflict {
                    self.remember(all);
                }
            }
        }
        ends.clear();
        (self.journal.ends, self.context.cursor) = (ends, start);
    }

    /// The whole journal of one threadgroup.
    fn take_in(&mut self, words: &[u64]) {
        let (entries, sites) = (Entries { words, ends: &[words.len()] }, &self.variant.sites[..]);
        if repeat(&mut self.journal.singles, entries, sites, &mut self.shadow) {
            return;
        }
        let troubles = self.shadow.troubles;
        read(self, words);
        self.shadow.end_threadgroup();
        if self.journal.singles.is_resting() {
            return;
        }
        self.journal.singles.miss();
        let fillings =
            (0..self.shadow.tracks.len()).filter_map(|track| Filling::new(words, sites, track, &self.shadow));
        self.journal.fillings = fillings.collect();
        if self.shadow.troubles == troubles {
            self.remember(entries);
        }
    }

    fn remember(&mut self, entries: Entries<'_>) {
        let memos = if entries.ends.len() > 1 { &mut self.journal.joined } else { &mut self.journal.singles };
        let memo = Memo::new(entries, &self.variant.sites, &self.shadow);
        if let Some(evicted) = memo.and_then(|memo| memos.remember(memo)) {
            self.forget_memo(evicted);
        }
    }

    pub fn forget_memos(&mut self) {
        let lists = [&mut self.journal.singles.list, &mut self.journal.joined.list].map(std::mem::take);
        lists.into_iter().flatten().for_each(|memo| self.forget_memo(memo));
    }

    fn forget_memo(&mut self, memo: Memo<'a>) {
        for (site, id, track, span) in memo.into_spans() {
            self.note_span(site, id, self.shadow.tracks[track].origin, span);
        }
    }
}

/// Whether an access may be part of a wait, so that the engine must see what it reads or whether it changes anything.
fn may_be_flag(memory: &MemorySite) -> bool {
    memory.access.volatile
        || (memory.action.writes() && matches!(&memory.index, Index::Rows(walk) if walk.stride == Some(0)))
}

// These two are compiled again for wider vectors, where the machine has them.

#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512vl+bmi1+bmi2+lzcnt+popcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"
))]
fn read(worker: &mut Worker, words: &[u64]) {
    for (_, record) in Record::all(words, &worker.variant.sites) {
        match record.site.kind {
            SiteKind::Memory(ref memory) => {
                let visit =
                    Visit::new(record.track(memory, &worker.shadow), memory.action, memory.is_calm, record.group);
                let touched = worker.shadow.touch(visit, memory, record.offsets, record.mask);
                worker.note_span(record.site, memory.id, worker.shadow.tracks[visit.track].origin, touched);
            }
            SiteKind::Event(Event::Barrier { is_simdgroup: true, flags, .. }) => {
                worker.shadow.clock.pass_simdgroup_barrier(record.group, flags);
            }
            SiteKind::Event(Event::Barrier { flags, .. }) => worker.shadow.clock.pass_threadgroup_barrier(flags),
            _ => {}
        }
    }
}

/// Returns whether a memo has dealt with the journal.
#[multiversion::multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512vl+bmi1+bmi2+lzcnt+popcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"
))]
fn repeat(memos: &mut Memos, entries: Entries, sites: &[Site], shadow: &mut Shadow) -> bool {
    for (index, memo) in memos.list.iter_mut().enumerate() {
        if memo.matches(entries, sites) {
            memo.repeat(entries.words, shadow);
            memos.hit(index);
            return true;
        }
    }
    false
}
