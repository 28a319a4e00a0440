//! Finds threads that do not meet the rest of their group at a barrier.
//!
//! A thread that is absent may be on its way out, which is allowed. So it is judged by what it does next: it must
//! come to no other barrier, and must not leave by a way that the barrier leads to.

use assay_codegen::Event;
use assay_codegen::abi::{Site, SiteKind};
use assay_engine::SIMD_WIDTH;

/// Some lanes of a SIMD-group at a barrier, or at an exit.
#[derive(Clone, Copy)]
pub struct Arrival<'a> {
    pub site: &'a Site,
    pub group: u32,
    pub mask: u32,
}

impl Arrival<'_> {
    /// The barrier's number, and whether it is a SIMD-group's.
    #[inline]
    pub fn barrier(&self) -> (usize, bool) {
        match self.site.kind {
            SiteKind::Event(Event::Barrier { number, is_simdgroup, .. }) => (number, is_simdgroup),
            _ => (usize::MAX, false),
        }
    }
}

/// Lanes that did not come to a barrier that others waited at.
#[derive(Clone, Copy)]
pub struct Absence<'a> {
    pub waiting: Arrival<'a>,
    pub group: u32,
    pub mask: u32,
    /// Those of them that had passed this barrier before.
    regulars: u32,
}

impl<'a> Absence<'a> {
    /// Lanes that come to the same barrier in another pass of its loop have skipped it in this one.
    fn ending_at(self, arrival: Arrival<'a>) -> Divergence<'a> {
        let is_same = self.waiting.barrier() == arrival.barrier();
        if is_same { Divergence::Skipped(self) } else { Divergence::Elsewhere(self, arrival.site) }
    }
}

pub enum Divergence<'a> {
    /// They waited at this other barrier.
    Elsewhere(Absence<'a>, &'a Site),
    Skipped(Absence<'a>),
    /// They had returned, which only Apple's GPUs are known to allow.
    Returned(Absence<'a>),
}

/// The running threadgroup's barriers.
#[derive(Default)]
pub struct Barriers<'a> {
    /// The lanes of each SIMD-group.
    existing: Vec<u32>,
    /// By barrier and SIMD-group: the lanes that have passed it.
    passed: Vec<u32>,
    /// A bit for each of the first barriers that every thread has passed, which is quicker to note.
    passed_by_all: u64,
    /// Each lane is in at most one for each kind of barrier.
    absences: Vec<Absence<'a>>,
    /// By kind of barrier and SIMD-group: the lanes of `absences`.
    absent: [[u32; SIMD_WIDTH]; 2],
    exits: Vec<Arrival<'a>>,
    pub found: Vec<Divergence<'a>>,
}

impl<'a> Barriers<'a> {
    /// Threadgroups have this size from now on.
    pub fn resize(&mut self, size: [u32; 3]) {
        let threads: u32 = size.iter().product();
        let lanes = |first| u32::MAX >> (SIMD_WIDTH as u32).saturating_sub(threads - first);
        self.existing = (0..threads).step_by(SIMD_WIDTH).map(lanes).collect();
    }

    #[inline]
    pub fn start_threadgroup(&mut self) {
        self.passed.clear();
        self.passed_by_all = 0;
        self.exits.clear();
        if !self.absences.is_empty() {
            self.absences.clear();
            self.absent = <_>::default();
        }
    }

    fn passed(&mut self, number: usize, group: u32) -> &mut u32 {
        let place = number * self.existing.len() + group as usize;
        if self.passed.len() <= place {
            self.passed.resize(place + 1, 0);
        }
        &mut self.passed[place]
    }

    /// A SIMD-group passes a barrier of its own.
    pub fn pass_alone(&mut self, arrival: Arrival<'a>) {
        if arrival.mask != self.existing[arrival.group as usize] || !self.absences.is_empty() {
            self.note_late(arrival);
            self.note_absent(arrival, arrival.group, arrival.mask);
        }
        *self.passed(arrival.barrier().0, arrival.group) |= arrival.mask;
    }

    pub fn existing(&self, group: u32) -> u32 {
        self.existing[group as usize]
    }

    /// Every thread has passed the barriers that have their bits here.
    pub fn add_passed(&mut self, numbers: u64) {
        self.passed_by_all |= numbers;
    }

    /// Every thread has come to this barrier. Returns whether that is all there is to it.
    #[inline]
    pub fn pass_whole(&mut self, arrival: Arrival<'a>) -> bool {
        let bit = u32::try_from(arrival.barrier().0).map_or(0, |number| 1u64.unbounded_shl(number));
        self.passed_by_all |= bit;
        bit != 0 && self.absences.is_empty()
    }

    /// Every SIMD-group has ended or is among these, which go on. `first` is the lowest of them.
    pub fn pass_together(&mut self, first: Arrival<'a>, waiting: impl Iterator<Item = Arrival<'a>>) {
        let groups = self.existing.len();
        let mut present = [0; SIMD_WIDTH];
        for arrival in waiting {
            self.note_late(arrival);
            present[arrival.group as usize] = arrival.mask;
            *self.passed(arrival.barrier().0, arrival.group) |= arrival.mask;
            if !std::ptr::eq(arrival.site, first.site) {
                let absence = Absence { waiting: first, group: arrival.group, mask: arrival.mask, regulars: 0 };
                self.found.push(absence.ending_at(arrival));
            }
        }
        (0..groups).for_each(|group| self.note_absent(first, group as u32, present[group]));
    }

    /// Lanes that missed a barrier must come to no other.
    fn note_late(&mut self, arrival: Arrival<'a>) {
        let (is_simdgroup, group) = (arrival.barrier().1, arrival.group);
        let absent = &mut self.absent[usize::from(is_simdgroup)][group as usize];
        if *absent & arrival.mask != 0 {
            *absent &= !arrival.mask;
            let is_theirs =
                |absence: &&mut Absence<'_>| absence.group == group && absence.waiting.barrier().1 == is_simdgroup;
            for absence in self.absences.iter_mut().filter(is_theirs).filter(|absence| absence.mask & arrival.mask != 0)
            {
                let late = Absence { mask: absence.mask & arrival.mask, ..*absence };
                self.found.push(late.ending_at(arrival));
                absence.mask &= !arrival.mask;
            }
            self.absences.retain(|absence| absence.mask != 0);
        }
    }

    fn note_absent(&mut self, waiting: Arrival<'a>, group: u32, present: u32) {
        let (number, is_simdgroup) = waiting.barrier();
        let absent = &mut self.absent[usize::from(is_simdgroup)][group as usize];
        let mask = self.existing[group as usize] & !present & !*absent;
        if mask != 0 {
            *absent |= mask;
            let is_passed_by_all = self.passed_by_all.unbounded_shr(number as u32) & 1 == 1;
            let regulars = if is_passed_by_all { u32::MAX } else { *self.passed(number, group) };
            self.absences.push(Absence { waiting, group, mask, regulars });
        }
    }

    pub fn has_absences(&self) -> bool {
        !self.absences.is_empty()
    }

    pub fn leave(&mut self, exit: Arrival<'a>) {
        self.exits.push(exit);
    }

    /// The lanes of a SIMD-group that are neither among these nor known to have left.
    pub fn others(&self, group: u32, mask: u32) -> u32 {
        let exits = self.exits.iter().filter(|exit| exit.group == group);
        exits.fold(self.existing[group as usize] & !mask, |others, exit| others & !exit.mask)
    }

    pub fn end_threadgroup(&mut self) {
        for absence in &self.absences {
            let (number, is_simdgroup) = absence.waiting.barrier();
            let mut skipped = 0;
            for exit in self.exits.iter().filter(|exit| exit.group == absence.group) {
                let SiteKind::Event(Event::Leave { follows, ends_loop_of }) = &exit.site.kind else { continue };
                // Threads that leave a loop early have skipped its barrier if the others come the same way after it.
                let is_shared = || {
                    let waiting = |other: &&Arrival<'_>| {
                        other.group == absence.waiting.group && other.mask & absence.waiting.mask != 0
                    };
                    self.exits.iter().filter(waiting).any(|other| std::ptr::eq(other.site, exit.site))
                };
                if ends_loop_of.contains(&number) && is_shared() {
                    skipped |= absence.mask & exit.mask;
                } else if follows.contains(&number) {
                    skipped |= absence.mask & exit.mask & !absence.regulars;
                }
            }
            if skipped != 0 {
                self.found.push(Divergence::Skipped(Absence { mask: skipped, ..*absence }));
            } else if !is_simdgroup {
                self.found.push(Divergence::Returned(*absence));
            }
        }
    }
}
