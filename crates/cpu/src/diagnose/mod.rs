//! What explains a dispatch once detection has noticed something: the precise race detector, taint tracking, and
//! the probe for waits between threadgroups.
//!
//! [`RaceDetector`] observes a run by itself. [`Diagnoser`] is a [`Detector`] with the others added, so its run also
//! finds all that the usual run does.

mod probe;
mod races;
mod taint;

use std::mem::take;
use std::ops::Range;

use assay_codegen::abi::{Region, SimdGroup, Site};
use assay_ir::{Action, Atomic, Event, Label, LabelKind};
use rustc_hash::FxHashSet;

pub use self::probe::Probe;
pub use self::races::{Examination, Pair, RaceDetector, Races};
pub use self::taint::Replay;
use self::taint::{TaintTracker, UnsetBits};
use crate::detect::{Detector, Evidence, Settings};
use crate::exec::{Arrival, Backing, Executor, LaneAccess, Launch, Merge, Observer};
use crate::observe::Observed;

/// What a run does beside detecting, and beside tracking any taints that its code has.
pub enum Focus<'a> {
    Nothing,
    Replay(Replay<'a>),
    Probe(Probe),
}

/// What diagnosis gathers beside its faults.
#[derive(Default)]
pub struct Diagnosis {
    pub evidence: Evidence,
    pub unset_bits: UnsetBits,
    pub races: Races,
    /// The indices of the labels in question that were used.
    pub used_labels: FxHashSet<usize>,
    pub observed: Observed,
}

impl From<Evidence> for Diagnosis {
    fn from(evidence: Evidence) -> Self {
        Self { evidence, ..Self::default() }
    }
}

impl Merge for Diagnosis {
    fn merge(&mut self, other: Self) {
        self.evidence.merge(other.evidence);
        self.unset_bits.merge(other.unset_bits);
        self.races.merge(other.races);
        self.used_labels.extend(other.used_labels);
        self.observed.merge(other.observed);
    }
}

pub struct Diagnoser<'a> {
    detector: Detector<'a>,
    taints: TaintTracker<'a>,
    focus: Focus<'a>,
    /// Whether a service may have left something that the next threadgroup must not find.
    has_served: bool,
}

impl<'a> Diagnoser<'a> {
    #[inline(always)]
    pub fn new(launch: &'a Launch<'a>, settings: Settings, focus: Focus<'a>) -> Self {
        let detector = Detector::new(launch, settings);
        let replay = if let Focus::Replay(replay) = focus { Some(replay) } else { None };
        Self {
            taints: TaintTracker::new(&detector, settings.finds_unwritten, replay),
            detector,
            focus,
            has_served: false,
        }
    }
}

impl<'a> Observer<'a> for Diagnoser<'a> {
    type Report = Diagnosis;

    fn start(&mut self, exec: &mut Executor<'a>) {
        self.detector.start(exec);
    }

    fn map_region(&mut self, region: &mut Region, slot: Option<usize>) {
        self.detector.map_region(region, slot);
        // A replay finds a racy read by counting the loads of its allocation, so it must see them all.
        if matches!(self.focus, Focus::Replay(replay) if replay.candidates.contains_key(&region.origin)) {
            self.detector.filter.insist_on_taints(region);
        }
    }

    fn private_taint_counts(&self, group: u32) -> *const u32 {
        self.detector.private_taint_counts(group)
    }

    fn resize(&mut self, exec: &mut Executor<'a>) {
        self.detector.resize(exec);
    }

    fn start_threadgroup(&mut self, exec: &mut Executor<'a>) {
        if take(&mut self.has_served) {
            self.taints.start_threadgroup(&mut self.detector.filter.shadow);
        }
        if let Focus::Probe(probe) = &mut self.focus {
            *probe = Probe::default();
        }
        self.detector.start_threadgroup(exec);
    }

    fn may_miss_barriers(&self) -> bool {
        false
    }

    #[inline(always)]
    unsafe fn attend(&mut self, exec: &mut Executor<'a>, record: *mut u64, region: &mut Region) -> bool {
        // SAFETY: the caller makes the same promise.
        unsafe { self.detector.attend(exec, record, region) }
    }

    #[inline(always)]
    fn start_service(&mut self, exec: &Executor<'a>, site: &'a Site) {
        self.has_served = true;
        self.detector.start_service(exec, site);
    }

    fn before_access(&mut self, exec: &mut Executor<'a>, access: &LaneAccess<'a>) -> bool {
        let Backing::Shared(allocation) = access.backing else { return self.detector.before_access(exec, access) };
        self.detector.filter.catch_up(exec);
        let mut action = access.memory.atomic.counts_as(access.memory.action);
        if matches!(self.focus, Focus::Probe(_)) && probe::only_polls(exec, access) {
            action = Action::Atomic(Atomic::Load);
        }
        self.detector.touch(exec, access, allocation, action);
        let Focus::Probe(probe) = &mut self.focus else { return true };
        !probe.answer(exec, &mut self.detector.filter.shadow, access, allocation)
    }

    fn atomic_changed(&mut self, access: &LaneAccess<'a>, lane: usize) {
        self.detector.atomic_changed(access, lane);
    }

    #[inline(always)]
    fn access_taints(&mut self, exec: &mut Executor<'a>, access: &LaneAccess<'a>) {
        if let Backing::Shared(_) = access.backing {
            self.detector.filter.catch_up(exec);
        }
        match access.memory.action {
            Action::StoreTaint { accumulates } => self.taints.store(exec, &mut self.detector, access, accumulates),
            _ => self.taints.load(exec, &mut self.detector, access),
        }
    }

    fn declare(&mut self, group: &SimdGroup, mask: u32, slot: usize, bytes: Range<u64>, variable: usize) {
        self.detector.declare(group, mask, slot, bytes.clone(), variable);
        let copy = self.detector.privates.variable(group.index, slot);
        self.taints.privates.declare(copy, bytes, mask, Label::new(LabelKind::Unset, variable));
    }

    fn event(&mut self, exec: &mut Executor<'a>, number: u32, event: &'a Event, arrival: Arrival<'a>) {
        self.detector.event(exec, number, event, arrival);
        self.taints.event(exec, event, arrival);
    }

    #[inline(always)]
    fn release_barrier(&mut self, exec: &mut Executor<'a>, groups: &[SimdGroup], is_whole: bool) {
        self.detector.release_barrier(exec, groups, is_whole);
    }

    fn resume_loops(&mut self, exec: &mut Executor<'a>, groups: &[SimdGroup]) {
        self.detector.resume_loops(exec, groups);
    }

    fn end_threadgroup(&mut self, exec: &mut Executor<'a>, groups: &[SimdGroup]) {
        self.detector.end_threadgroup(exec, groups);
        if matches!(self.focus, Focus::Replay(replay) if replay.is_decided(&self.taints.labels.used_labels)) {
            exec.stop();
        }
    }

    fn end_batch(&mut self, exec: &mut Executor<'a>) {
        self.detector.end_batch(exec);
    }

    fn finish(&mut self, exec: &Executor<'a>) -> Diagnosis {
        Diagnosis {
            evidence: self.detector.finish(exec),
            unset_bits: take(&mut self.taints.unset_bits),
            used_labels: take(&mut self.taints.labels.used_labels),
            ..Diagnosis::default()
        }
    }
}
