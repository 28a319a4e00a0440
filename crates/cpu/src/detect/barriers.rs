//! Finds barrier divergence: threads that do not meet the rest of their group at a barrier.
//!
//! **Model.** All live threads of a threadgroup, or of a SIMD-group for `simdgroup_barrier`, must come to the same
//! barrier of the source in the same pass of the loops around it.
//!
//! **Nearest algorithm.** The barrier divergence of GPUVerify (Betts and others, 2012), tested on one run as Oclgrind
//! tests it: when a barrier is released, who is there is compared with who exists.
//!
//! **Departures.** A thread that is absent may be on its way out, which Apple's GPUs allow. So what it does next
//! decides: it must come to no other barrier, and must not leave by a way that the barrier leads to, or that comes
//! after the barrier's loop. A thread that has simply returned is kept apart from the faults. On those GPUs, whole
//! SIMD-groups may also wait at the copies of a barrier in different instantiations of a template.
//!
//! **Blind spots.** Only the branches that this input takes are seen. A thread that skips a barrier and has no effect
//! afterwards cannot be told from one that has returned.

use assay_codegen::abi::{NO_EXIT, SimdGroup, Site, SiteKind, State};
use assay_engine::{Fault, FaultKind, SIMD_WIDTH};
use assay_ir::{Event, Flags};

use crate::exec::{Arrival, Executor};

/// The number of the barrier that lanes have come to, and whether it is a SIMD-group's.
#[inline]
fn barrier(arrival: Arrival<'_>) -> (usize, bool) {
    match arrival.site.kind {
        SiteKind::Event(Event::Barrier { number, is_simdgroup, .. }) => (number, is_simdgroup),
        SiteKind::Event(Event::Pass { number, .. }) => (number, false),
        _ => (usize::MAX, false),
    }
}

/// Whether lanes have come to one barrier in different instantiations of a template.
fn are_copies(one: Arrival<'_>, other: Arrival<'_>) -> bool {
    barrier(one) == barrier(other) && one.site.stack != other.site.stack
}

/// The flags of the barrier that lanes have come to.
fn flags(arrival: Arrival<'_>) -> Option<Flags> {
    match arrival.site.kind {
        SiteKind::Event(Event::Barrier { flags, .. } | Event::Pass { flags, .. }) => Some(flags),
        _ => None,
    }
}

/// The lanes of a SIMD-group that wait at a barrier, if any do.
pub fn arrival<'a>(sites: &'a [Site], group: &SimdGroup) -> Option<Arrival<'a>> {
    let arrival = || Arrival { site: &sites[group.barrier as usize], group: group.index, mask: group.waiting };
    (group.state == State::AtBarrier).then(arrival)
}

/// The lowest SIMD-group that waits at a barrier, with that barrier's flags.
#[inline]
pub fn lowest_waiting<'g>(sites: &[Site], groups: &'g [SimdGroup]) -> Option<(&'g SimdGroup, Flags)> {
    let lowest = groups.iter().filter(|group| group.state == State::AtBarrier).min_by_key(|group| group.index)?;
    let SiteKind::Event(Event::Barrier { flags, .. }) = sites[lowest.barrier as usize].kind else { return None };
    Some((lowest, flags))
}

/// Lanes that did not come to a barrier that others waited at.
#[derive(Clone, Copy)]
struct Absence<'a> {
    waiting: Arrival<'a>,
    group: u32,
    mask: u32,
    /// The absent lanes that had passed this barrier before.
    regulars: u32,
}

impl<'a> Absence<'a> {
    /// Lanes that come to the same barrier in another pass of its loop have skipped it in this one.
    fn ending_at(self, arrival: Arrival<'a>) -> Divergence<'a> {
        let is_same = barrier(self.waiting) == barrier(arrival) && !are_copies(self.waiting, arrival);
        if is_same { Divergence::Skipped(self) } else { Divergence::Elsewhere(self, arrival.site) }
    }
}

enum Divergence<'a> {
    /// The lanes waited at this other barrier.
    Elsewhere(Absence<'a>, &'a Site),
    Skipped(Absence<'a>),
    /// The lanes had returned, which only Apple's GPUs are known to allow.
    Returned(Absence<'a>),
}

/// The running threadgroup's barriers.
#[derive(Default)]
pub struct Barriers<'a> {
    /// Whether each instantiation of a template has barriers of its own.
    is_strict: bool,
    /// The lanes of each SIMD-group.
    existing: Vec<u32>,
    /// By barrier and SIMD-group: the lanes that have passed it.
    passed: Vec<u32>,
    /// A bit for each of the first barriers that every thread has passed, which is quicker to note.
    passed_by_all: u64,
    /// Each lane is in at most one absence for each kind of barrier.
    absences: Vec<Absence<'a>>,
    /// By kind of barrier and SIMD-group: the lanes of `absences`.
    absent: [[u32; SIMD_WIDTH]; 2],
    exits: Vec<Arrival<'a>>,
    /// By SIMD-group: how often it has reported the pass of its loops.
    passes_reported: [u32; SIMD_WIDTH],
    /// The first SIMD-group to report its pass for the latest barrier, with that count and that pass.
    first_pass: Option<(Arrival<'a>, u32, u64)>,
    /// What has yet to be reported.
    found: Vec<Divergence<'a>>,
    /// The lowest thread so far that waited after others had returned.
    pub returned_early: Option<Fault>,
}

impl<'a> Barriers<'a> {
    pub fn new(is_strict: bool) -> Self {
        Self { is_strict, ..Self::default() }
    }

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
        if self.first_pass.take().is_some() {
            self.passes_reported = [0; _];
        }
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
    pub fn pass_alone(&mut self, exec: &mut Executor<'_>, arrival: Arrival<'a>) {
        self.passed_by_all |= exec.context.passed_barriers;
        if arrival.mask != self.existing[arrival.group as usize] || !self.absences.is_empty() {
            self.note_late(arrival);
            self.note_absent(arrival, arrival.group, arrival.mask);
        }
        *self.passed(barrier(arrival).0, arrival.group) |= arrival.mask;
        // Generated code would not see an absent lane come to another barrier.
        exec.context.passes_barriers &= u32::from(!self.has_absences());
        self.report(exec);
    }

    /// A SIMD-group is about to wait at a barrier, in this pass of its loops. One that is further on has skipped it.
    pub fn note_pass(&mut self, exec: &mut Executor<'_>, arrival: Arrival<'a>) {
        let pass = exec.operand(0, arrival.lowest_lane());
        let reported = &mut self.passes_reported[arrival.group as usize];
        *reported += 1;
        match self.first_pass {
            Some((first, count, theirs)) if count == *reported && std::ptr::eq(first.site, arrival.site) => {
                let (waiting, Arrival { group, mask, .. }) =
                    if theirs < pass { (first, arrival) } else { (arrival, first) };
                let absence = Absence { waiting, group, mask, regulars: 0 };
                self.found.extend((theirs != pass).then_some(Divergence::Skipped(absence)));
            }
            _ => self.first_pass = Some((arrival, *reported, pass)),
        }
        self.report(exec);
    }

    /// Every thread has come to the barrier at a site. Returns whether that is all there is to it.
    #[inline]
    pub fn pass_whole(&mut self, site: &Site) -> bool {
        let SiteKind::Event(Event::Barrier { number, .. }) = site.kind else { return false };
        let bit = u32::try_from(number).map_or(0, |number| 1u64.unbounded_shl(number));
        self.passed_by_all |= bit;
        bit != 0 && self.absences.is_empty()
    }

    /// Every SIMD-group has ended or waits, and those that wait go on. `lowest` is the lowest of those.
    #[inline(always)]
    pub fn pass_together(&mut self, exec: &mut Executor<'a>, groups: &[SimdGroup], lowest: &SimdGroup) {
        let is_with_the_rest = |group: &SimdGroup| {
            group.state == State::AtBarrier && group.barrier == lowest.barrier && group.waiting == group.mask
        };
        if !(groups.iter().all(is_with_the_rest) && self.pass_whole(&exec.sites()[lowest.barrier as usize])) {
            self.pass_lane_by_lane(exec, groups, lowest);
        }
    }

    #[inline(never)]
    fn pass_lane_by_lane(&mut self, exec: &mut Executor<'a>, groups: &[SimdGroup], lowest: &SimdGroup) {
        let sites = exec.sites();
        let Some(first) = arrival(sites, lowest) else { return };
        self.passed_by_all |= exec.context.passed_barriers;
        let mut present = [0; SIMD_WIDTH];
        for arrival in groups.iter().filter_map(|group| arrival(sites, group)) {
            self.note_late(arrival);
            present[arrival.group as usize] = arrival.mask;
            *self.passed(barrier(arrival).0, arrival.group) |= arrival.mask;
            if std::ptr::eq(arrival.site, first.site) {
                continue;
            } else if !self.is_strict && are_copies(first, arrival) {
                // Not every instantiation need report its passes, so the counts may have come apart.
                (self.passes_reported, self.first_pass) = ([0; _], None);
            } else {
                let absence = Absence { waiting: first, group: arrival.group, mask: arrival.mask, regulars: 0 };
                self.found.push(absence.ending_at(arrival));
            }
        }
        (0..self.existing.len()).for_each(|group| self.note_absent(first, group as u32, present[group]));
        self.report(exec);
    }

    /// Lanes that missed a barrier must come to no other.
    fn note_late(&mut self, arrival: Arrival<'a>) {
        let (is_simdgroup, group) = (barrier(arrival).1, arrival.group);
        let absent = &mut self.absent[usize::from(is_simdgroup)][group as usize];
        if *absent & arrival.mask != 0 {
            *absent &= !arrival.mask;
            let is_theirs =
                |absence: &&mut Absence<'_>| absence.group == group && barrier(absence.waiting).1 == is_simdgroup;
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
        let (number, is_simdgroup) = barrier(waiting);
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

    /// Some lanes have nothing left to do.
    pub fn leave(&mut self, exit: Arrival<'a>) {
        self.exits.push(exit);
    }

    /// The lanes of a SIMD-group that are neither in a mask nor known to have left.
    pub fn others(&self, group: u32, mask: u32) -> u32 {
        let exits = self.exits.iter().filter(|exit| exit.group == group);
        exits.fold(self.existing[group as usize] & !mask, |others, exit| others & !exit.mask)
    }

    /// Decides, for each lane that is still absent, whether it has skipped its barrier or had returned.
    pub fn end_threadgroup(&mut self, exec: &mut Executor<'a>, groups: &[SimdGroup]) {
        for group in groups.iter().filter(|group| group.exit != NO_EXIT) {
            self.leave(Arrival { site: &exec.sites()[group.exit as usize], group: group.index, mask: group.mask });
        }
        for absence in &self.absences {
            let (number, is_simdgroup) = barrier(absence.waiting);
            let mut skipped = 0;
            for exit in self.exits.iter().filter(|exit| exit.group == absence.group) {
                let SiteKind::Event(Event::Leave { follows, ends_loop_of }) = &exit.site.kind else { continue };
                if ends_loop_of.contains(&number) {
                    skipped |= absence.mask & exit.mask;
                } else if follows.contains(&number) {
                    skipped |= absence.mask & exit.mask & !absence.regulars;
                }
            }
            if skipped != 0 {
                self.found.push(Divergence::Skipped(Absence { mask: skipped, ..*absence }));
            } else if flags(absence.waiting) == Some(Flags::OPERATION) {
                // The threads that have returned leave their part of the operation undone.
                self.found.push(Divergence::Skipped(*absence));
            } else if !is_simdgroup {
                self.found.push(Divergence::Returned(*absence));
            }
        }
        self.report(exec);
    }

    fn report(&mut self, exec: &mut Executor<'_>) {
        while let Some(divergence) = self.found.pop() {
            let (absence, other, has_returned) = match divergence {
                Divergence::Elsewhere(absence, other) => (absence, Some(other), false),
                Divergence::Skipped(absence) => (absence, None, false),
                Divergence::Returned(absence) => (absence, None, true),
            };
            let lowest = |group, mask: u32| exec.thread_in(group, mask.trailing_zeros() as usize);
            let (waiting, absent) = (absence.waiting, lowest(absence.group, absence.mask));
            let (thread, count) = (lowest(waiting.group, waiting.mask), absence.mask.count_ones().into());
            let returned_early = &mut self.returned_early;
            if has_returned && returned_early.as_ref().is_some_and(|known| known.thread.rank() <= thread.rank()) {
                continue;
            }
            let other_barrier = other.map(|other| other.stack.clone());
            let kind = FaultKind::BarrierDivergence(Box::new(assay_engine::Divergence {
                orders_nothing: flags(waiting) == Some(Flags(0)),
                is_operation: flags(waiting) == Some(Flags::OPERATION),
                is_simdgroup: barrier(waiting).1,
                absent,
                other_barrier,
            }));
            let fault = Fault { kind, stack: waiting.site.stack.clone(), thread, count };
            if has_returned { *returned_early = Some(fault) } else { exec.output.faults.add(fault) }
        }
    }
}
