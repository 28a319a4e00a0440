//! The precise race detector: which pairs of accesses race on the filter's candidates, and with what harm.
//!
//! **Model.** Two accesses to a byte race if they conflict and neither happens before the other. Happens-before is
//! made of a thread's own order, barriers whose flags cover the address space, and [fences with an atomic
//! between](publication). Two atomics conflict only if their [roles](assay_engine::Role) do.
//!
//! **Nearest algorithm.** The happens-before mode of ThreadSanitizer, which keeps some earlier accesses to each word, and
//! tests each new access against them.
//!
//! **Departures.** There are no vector clocks: a worker runs one SIMD-group at a time, so [order](order) follows from
//! the times of barriers and fences. A race has a [`Harm`](assay_engine::Harm), since lockstep, a barrier with the wrong
//! flags or an equal value may make it harmless. A word keeps a few accesses of each [site](sites), so a harmless race
//! hides no other. A site is no longer examined once each of its [pairs](pairs) is explained. Whether a racy read matters
//! is left to [taint tracking](super::taint), in another run.
//!
//! **Blind spots.** Only the accesses that this input and this schedule lead to are seen. A long history is thinned,
//! which keeps a race for each pair of source positions, but not its full count. Chains of fences are followed only so
//! far, and a longer one is reported as a race.

mod cell;
mod histories;
mod order;
mod pairs;
mod publication;
mod sites;

use std::ops::Range;

use assay_codegen::abi::{Attention, Region, SimdGroup, Site, SiteKind};
use assay_ir::{AccessType, Action, Atomic, Event};
use rustc_hash::FxHashSet;

use self::cell::{Entry, Visit, Word};
use self::histories::Histories;
use self::order::Timeline;
use self::pairs::Pairs;
pub use self::pairs::{Load, Pair, Races, RacyBytes};
use self::sites::Sites;
use crate::detect::{self, Candidates, Digest, Record, fenced_textures, reads};
use crate::exec::{Arrival, Backing, Executor, LaneAccess, Launch, Observer, UNSHARED};
use crate::lanes::get;

/// What one run of the detector is to look at. It must follow the schedule of the run that found the candidates, which
/// has saved each page that it writes.
#[derive(Clone, Copy)]
pub struct Examination<'a> {
    pub candidates: &'a Candidates,
    pub threadgroups_conflict: bool,
    /// How often waiting loops were resumed before that run found one stuck, if it did.
    pub stuck_after: Option<u64>,
    /// If set, threadgroup memory is examined in these threadgroups alone. Each has its linear index and how many it
    /// stands for, and they ascend.
    pub representatives: Option<&'a [(u64, u64, Digest)]>,
    /// If set, each racy read is listed but for those of these pairs, which are errors already. Otherwise each pair gets
    /// a sample.
    pub lists_all_but: Option<&'a FxHashSet<Pair>>,
}

/// A field of the access of some lanes that have one address and one value.
struct Piece {
    lanes: u32,
    offset: u64,
    size: u64,
    /// What memory held.
    before: u64,
    /// What is written, if that is known beforehand.
    after: Option<u64>,
}

pub struct RaceDetector<'a> {
    launch: &'a Launch<'a>,
    examination: Examination<'a>,
    /// If not, no site is left out, and loads are examined that the code generator has shown to be free of races.
    takes_short_cuts: bool,
    timeline: Timeline<'a>,
    sites: Sites<'a>,
    pairs: Pairs<'a>,
    /// By the number of a shared allocation. `None` if it has no candidates.
    histories: Vec<Option<Histories<'a>>>,
    /// Whether any allocation is examined in the running threadgroup.
    is_examining: bool,
    resumptions: u64,
    /// Room for one record of the access log, and for each slot a count of no tainted bytes.
    record: Box<[u64; detect::MAX_RECORD]>,
    no_taints: Vec<u32>,
}

impl<'a> RaceDetector<'a> {
    pub fn new(launch: &'a Launch<'a>, examination: Examination<'a>, takes_short_cuts: bool) -> Self {
        Self {
            launch,
            examination,
            takes_short_cuts,
            timeline: Timeline::new(launch.program),
            sites: Sites::default(),
            pairs: Pairs::new(launch.dispatch.grid, examination.lists_all_but),
            histories: Vec::new(),
            is_examining: true,
            resumptions: 0,
            record: Box::new([0; _]),
            no_taints: vec![0; launch.program.slots.len()],
        }
    }

    /// What generated code is to report of a region. Any atomic may be part of a chain of fences.
    fn attention(&self, region: &Region, slot: Option<usize>) -> u32 {
        let Launch { program, dispatch, usages, .. } = self.launch;
        let usage = || match slot {
            Some(slot) => usages.slots[slot],
            None => usages.of_memory(program, dispatch, region.origin),
        };
        let has_atomics = || [AccessType::AtomicRead, AccessType::AtomicWrite].iter().any(|&kind| usage().has(kind));
        let is_wanted = self.histories.get(region.allocation as usize).is_some_and(|histories| {
            histories.as_ref().is_some_and(|histories| histories.is_examined) || (self.is_examining && has_atomics())
        });
        let race_free_loads = if self.takes_short_cuts { 0 } else { Attention::RaceFreeLoads as u32 };
        if is_wanted { Attention::Loads as u32 | Attention::Stores as u32 | race_free_loads } else { 0 }
    }

    fn histories_of(&mut self, allocation: usize) -> Option<&mut Histories<'a>> {
        self.histories[allocation].as_mut().filter(|histories| histories.is_examined)
    }

    /// Examines an access to an allocation that has candidates.
    fn examine(&mut self, exec: &Executor<'a>, access: &LaneAccess<'a>, allocation: usize) {
        let Some(histories) = self.histories[allocation].as_mut() else { return };
        let memory = access.memory;
        let site = self.sites.find(exec, access.site, memory, histories);
        let turn = self.sites.next_turn(site, self.timeline.threadgroup_start());
        if self.takes_short_cuts && (memory.is_race_free || self.sites[site].open_pairs == 0) {
            return;
        }
        let (timeline, kind) = (&self.timeline, self.sites[site].kind);
        let horizon = if histories.spans_threadgroups { 0 } else { timeline.last_barrier(histories.space) };
        let mut visit = Visit { timeline, sites: &mut self.sites, pairs: &mut self.pairs, word: 0 };
        let mut add = |piece: &Piece| {
            for word in piece.offset / 4..(piece.offset + piece.size).div_ceil(4) {
                // Moves something with `width` bits per byte of the piece to its place in the word.
                let place = |bits: u64, width: u64| match piece.offset.checked_sub(word * 4) {
                    Some(later) => bits << (later * width),
                    None => bits >> ((word * 4 - piece.offset) * width),
                };
                let Some((cell, bytes)) = histories.cell(word, place((1 << piece.size) - 1, 1) as u8) else { continue };
                let before = Word { bits: place(piece.before, 8) as u32, known: bytes & !cell.unwritten };
                let after =
                    piece.after.map_or(Word::default(), |after| Word { bits: place(after, 8) as u32, known: bytes });
                let value = if kind.writes() { after } else { before };
                visit.word = word;
                cell.forget_before(horizon);
                cell.visit(Entry::new(timeline.now(), site, turn, piece.lanes, bytes, value), before, &mut visit);
                cell.unwritten &= if memory.action.writes() { !bytes } else { u8::MAX };
            }
        };
        let knows_value = matches!(memory.action, Action::Store | Action::Atomic(Atomic::Store | Atomic::Exchange));
        for (index, (field, data)) in memory.access.fields.iter().zip(&exec.context.data).enumerate() {
            let (mut run, mut is_shared) = (None::<Piece>, false);
            for (lane, before) in access.contents(index) {
                let (offset, after) = (access.offset(lane, field), knows_value.then(|| get(data, lane, field.size)));
                let follows = run.as_ref().is_some_and(|run| (run.offset, run.after) == (offset, after));
                match &mut run {
                    // The first lane that writes stays apart, as the others race with it.
                    Some(run) if follows && (is_shared || !kind.writes()) => run.lanes |= 1 << lane,
                    _ => run
                        .replace(Piece { lanes: 1 << lane, offset, size: field.size, before, after })
                        .iter()
                        .for_each(&mut add),
                }
                is_shared = follows;
            }
            run.iter().for_each(&mut add);
        }
    }
}

impl<'a> Observer<'a> for RaceDetector<'a> {
    type Report = Races;

    fn start(&mut self, exec: &mut Executor<'a>) {
        (exec.context.cursor, exec.context.limit) = (self.record.as_mut_ptr(), self.record.as_mut_ptr());
    }

    fn map_region(&mut self, region: &mut Region, slot: Option<usize>) {
        if region.allocation as usize == self.histories.len() {
            let Examination { candidates, threadgroups_conflict, .. } = self.examination;
            let new = |bytes| {
                Histories::new(self.launch, region, slot, bytes, threadgroups_conflict, self.timeline.has_fences)
            };
            self.histories.push(candidates.get(&region.origin).map(new));
        }
        region.attention = self.attention(region, slot);
    }

    fn private_taint_counts(&self, _: u32) -> *const u32 {
        self.no_taints.as_ptr()
    }

    fn resize(&mut self, _: &mut Executor<'a>) {}

    fn start_threadgroup(&mut self, exec: &mut Executor<'a>) {
        let (index, representatives) = (exec.threadgroup_index(), self.examination.representatives);
        let stands_for = representatives
            .map_or(1, |all| all.binary_search_by_key(&index, |&(lowest, ..)| lowest).map_or(0, |place| all[place].1));
        let mut all_done = self.histories.iter().flatten().count() == self.examination.candidates.len();
        for histories in self.histories.iter_mut().flatten() {
            let is_explained = self.takes_short_cuts && self.sites.are_explained(histories);
            histories.start_threadgroup(!is_explained && (stands_for != 0 || !histories.follows_digests));
            all_done &= !histories.is_examined;
        }
        self.is_examining = !all_done;
        self.pairs.start_threadgroup(index, stands_for);
        self.timeline.start_threadgroup(exec.context.threadgroup, self.examination.threadgroups_conflict && !all_done);
        for (slot, region) in exec.regions.slots_mut().iter_mut().enumerate() {
            region.attention = self.attention(region, Some(slot));
        }
    }

    fn may_miss_barriers(&self) -> bool {
        !self.is_examining
    }

    #[inline(always)]
    unsafe fn attend(&mut self, exec: &mut Executor<'a>, last: *mut u64, region: &mut Region) -> bool {
        // SAFETY: the caller's promise, and nothing is logged while the record is in use.
        let record = Record::first(unsafe { detect::words_from(last, &exec.context) }, exec.sites());
        exec.context.cursor = last;
        let (SiteKind::Memory(memory), false) = (&record.site.kind, region.allocation == UNSHARED) else { return true };
        if matches!(memory.action, Action::Atomic(_)) {
            return !self.is_examining;
        }
        let Some(histories) = self.histories[region.allocation as usize].as_mut().filter(|it| it.is_examined) else {
            return true;
        };
        let site = self.sites.find(exec, record.site, memory, histories);
        let is_open = self.sites[site].open_pairs != 0 || !self.takes_short_cuts;
        if is_open && record.spans(memory).any(|bytes: Range<u64>| histories.may_have_candidate(bytes)) {
            return false;
        }
        self.sites.next_turn(site, self.timeline.threadgroup_start());
        self.timeline.access(record.group, memory.id);
        true
    }

    fn start_service(&mut self, _: &Executor<'a>, _: &'a Site) {}

    fn before_access(&mut self, exec: &mut Executor<'a>, access: &LaneAccess<'a>) -> bool {
        let (Backing::Shared(allocation), true) = (access.backing, self.is_examining) else { return true };
        let memory = access.memory;
        let (is_atomic, is_examined) =
            (matches!(memory.action, Action::Atomic(_)), self.histories_of(allocation).is_some());
        if is_atomic || is_examined {
            self.timeline.access(access.group, memory.id);
        }
        if is_examined {
            self.examine(exec, access, allocation);
        }
        if is_atomic {
            let writes = memory.atomic.counts_as(memory.action).writes();
            let objects = access.pieces().map(|(field, lane)| (access.origin, access.offset(lane, field)));
            self.timeline.signal(objects, reads(memory.action), writes);
        }
        true
    }

    fn event(&mut self, exec: &mut Executor<'a>, _: u32, event: &'a Event, arrival: Arrival<'a>) {
        match *event {
            _ if !self.is_examining => return,
            Event::Barrier { flags, .. } => self.timeline.pass_barrier(Some(arrival.group), flags),
            Event::Fence { flags, is_device_wide, order } => {
                self.timeline.pass_fence(arrival.group, flags, is_device_wide, order)
            }
            _ => {}
        }
        if let Some(textures) = fenced_textures(exec, event) {
            let now = self.timeline.tick();
            self.timeline.texture_fences.pass(&textures, arrival, now);
        }
    }

    fn release_barrier(&mut self, exec: &mut Executor<'a>, groups: &[SimdGroup], _: bool) {
        if let Some((_, flags)) = detect::lowest_waiting(exec.sites(), groups) {
            self.timeline.pass_barrier(None, flags);
        }
    }

    fn resume_loops(&mut self, exec: &mut Executor<'a>, _: &[SimdGroup]) {
        self.resumptions += 1;
        if self.examination.stuck_after == Some(self.resumptions) {
            exec.stop();
        }
    }

    fn end_threadgroup(&mut self, _: &mut Executor<'a>, _: &[SimdGroup]) {}

    fn finish(&mut self, _: &Executor<'a>) -> Races {
        let is_beyond_digests = self.histories.iter().flatten().any(|histories| !histories.follows_digests);
        Races {
            is_beyond_digests,
            publications_size: self.timeline.publications_size(),
            ..self.pairs.finish(&self.sites)
        }
    }
}
