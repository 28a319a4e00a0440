//! Finds loops that can never end, without waiting for the timeout.
//!
//! Generated code says when a loop repeats with all that steers it unchanged. If memory has not changed either, it
//! will repeat for ever, unless another SIMD-group can still do something.

use assay_codegen::Space;
use assay_codegen::abi::{SimdGroup, Site, State};
use assay_engine::{Access, FaultKind, SIMD_WIDTH, Stuck, Wait};

use crate::worker::Worker;

/// The first may follow a change, and the second a read that was stale.
const CONCLUSIVE_REPEATS: u32 = 3;

/// An atomic or volatile read.
#[derive(Clone)]
pub struct Poll<'a> {
    pub site: &'a Site,
    pub access: Access,
    pub space: Space,
    /// Its origin and offset.
    pub object: (u32, u64),
    /// It is a compare-exchange that expects the bits of a NaN.
    pub expects_nan: bool,
}

#[derive(Default)]
pub struct Stalls<'a> {
    /// Counts the writes that may have changed shared memory.
    pub changes: u64,
    /// The object that an atomic last changed, and the SIMD-group and lane that did it.
    pub last_change: Option<((u32, u64), u32, usize)>,
    /// Empty until one is needed.
    groups: Vec<Group<'a>>,
}

#[derive(Default)]
struct Group<'a> {
    /// The loop, its lanes, and the count of changes.
    stall: Option<(&'a Site, u32, u64)>,
    repeats: u32,
    repeats_since_barrier: u32,
    /// Whether this stall is why it is suspended.
    is_stalled: bool,
    /// In the pass of the loop that is running, and in the last.
    polls: [Option<Poll<'a>>; 2],
}

impl<'a> Stalls<'a> {
    pub fn start_threadgroup(&mut self) {
        if !self.groups.is_empty() {
            *self = Self::default();
        }
    }

    pub fn poll(&mut self, group: u32, poll: Poll<'a>) {
        self.groups.resize_with(SIMD_WIDTH, Group::default);
        self.groups[group as usize].polls[0] = Some(poll);
    }

    pub fn pass_barrier(&mut self) {
        self.groups.iter_mut().for_each(|group| group.repeats_since_barrier = 0);
    }

    pub fn stall(&mut self, site: &'a Site, group: u32, mask: u32) {
        self.groups.resize_with(SIMD_WIDTH, Group::default);
        let group = &mut self.groups[group as usize];
        let is_same = |(old, lanes, changes): (&Site, u32, u64)| {
            std::ptr::eq(old, site) && (lanes, changes) == (mask, self.changes)
        };
        if !group.stall.replace((site, mask, self.changes)).is_some_and(is_same) {
            (group.repeats, group.repeats_since_barrier) = (0, 0);
        }
        group.repeats += 1;
        group.repeats_since_barrier += 1;
        group.is_stalled = true;
        group.polls = [None, group.polls[0].take()];
    }
}

impl Worker<'_> {
    /// Some SIMD-groups are spinning, and are about to be resumed. Stops the dispatch if that is of no use.
    pub fn stop_if_stuck(&mut self, groups: &[SimdGroup]) {
        if self.stalls.groups.is_empty() {
            return;
        }
        let (stalls, some_wait) = (&mut self.stalls, groups.iter().any(|group| group.state == State::AtBarrier));
        let spinning = || groups.iter().filter(|group| group.state == State::Spinning).map(|group| group.index);
        let is_stuck = spinning().fold(true, |all, index| {
            let group = &mut stalls.groups[index as usize];
            let repeats = if some_wait { group.repeats_since_barrier } else { group.repeats };
            let is_current = group.stall.is_some_and(|(.., changes)| changes == stalls.changes);
            std::mem::take(&mut group.is_stalled) && all && is_current && repeats >= CONCLUSIVE_REPEATS
        });
        let Some(index) = spinning().min().filter(|_| is_stuck) else { return };
        let Group { stall: Some((site, mask, _)), polls: [_, poll], .. } = &self.stalls.groups[index as usize] else {
            return;
        };
        let idle = self.barriers.others(index, *mask);
        let is_held_by_idle_lane = |poll: &Poll<'_>| {
            self.stalls
                .last_change
                .is_some_and(|(object, group, lane)| (object, group) == (poll.object, index) && idle >> lane & 1 == 1)
        };
        let wait = match poll {
            Some(poll) if poll.expects_nan => Wait::NanExchange,
            Some(poll) if is_held_by_idle_lane(poll) => Wait::OwnSimdgroup,
            Some(poll) if poll.space != Space::Threadgroup && self.context.threadgroups_per_grid != [1; 3] => {
                Wait::OtherThreadgroup
            }
            Some(_) if idle != 0 => Wait::OwnSimdgroup,
            _ => Wait::Nothing,
        };
        let stuck =
            Stuck { wait, polled: poll.as_ref().map(|poll| poll.access.clone()), loop_stack: site.stack.clone() };
        let stack = &poll.as_ref().map_or(*site, |poll| poll.site).stack;
        let thread = self.thread_in(index, mask.trailing_zeros() as usize);
        self.findings.fault(FaultKind::Stuck(Box::new(stuck)), stack, thread, 1);
        self.findings.evidence.is_stuck = true;
        self.stop();
    }
}
