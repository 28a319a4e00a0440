//! Whether one access is known to come before another.

use std::cell::{OnceCell, RefCell};

use assay_codegen::Dependence;
use assay_engine::SIMD_WIDTH;
use assay_ir::{AccessType, Event, FenceOrder, Flags, Op, Program, Space};
use rustc_hash::FxHashMap;

use super::cell::Entry;
use super::publication::Publications;
use super::sites::AccessSite;
use crate::detect::TextureFences;
use crate::lanes::lanes;

/// A moment of one SIMD-group.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Point {
    /// The time at which its threadgroup began.
    pub threadgroup: u64,
    pub group: u32,
    /// Counts everything that the worker has run.
    pub time: u64,
    /// The time of the threadgroup's last barrier.
    barrier: u64,
}

impl Point {
    pub(super) fn later_by(self, time: u64) -> Point {
        Point { time: self.time + time, ..self }
    }

    /// What it shares with all moments between the same two barriers.
    pub(super) fn interval(self) -> (u64, u64) {
        (self.threadgroup, self.barrier)
    }

    /// Whether this moment comes first on any GPU, whatever that means for memory.
    pub fn runs_before(self, later: Point) -> bool {
        self.threadgroup == later.threadgroup
            && self.time < if self.group == later.group { later.time } else { later.barrier }
    }
}

/// What puts one access before another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// A barrier, fences, or being in one thread.
    Barrier,
    /// A barrier that does not order this memory.
    WrongFlags,
    /// Only the lockstep of a SIMD-group.
    Lockstep,
    None,
}

/// The times of the last barrier with any flags, and of the last that orders each space.
#[derive(Clone, Copy, Default)]
struct Barriers {
    any: u64,
    spaces: [u64; 3],
}

impl Barriers {
    fn pass(&mut self, time: u64, flags: Flags) {
        if flags != Flags::OPERATION {
            self.any = time;
        }
        Space::ALL
            .into_iter()
            .filter(|&space| flags.orders(space))
            .for_each(|space| self.spaces[space as usize] = time);
    }
}

pub struct Timeline<'a> {
    pub texture_fences: TextureFences<u64>,
    /// Whether the kernel has fences, which may order one thread's access and not its neighbour's.
    pub has_fences: bool,
    time: u64,
    /// The moment of the last access or fence.
    now: Point,
    /// The time at which each threadgroup that still matters began, and its position.
    threadgroups: Vec<(u64, [u32; 3])>,
    barriers: Barriers,
    simdgroups: [Barriers; SIMD_WIDTH],
    /// By SIMD-group: the id of its last access, and the time at which it was last seen to go round a loop.
    courses: [(u32, u64); SIMD_WIDTH],
    publications: Publications,
    program: &'a Program,
    /// What the code tells, and its answers so far.
    dependence: OnceCell<Dependence<'a>>,
    alternatives: RefCell<FxHashMap<[u32; 2], bool>>,
    consumers: RefCell<FxHashMap<u32, Flags>>,
}

impl<'a> Timeline<'a> {
    pub(super) fn new(program: &'a Program) -> Self {
        let (texture_fences, time, now, threadgroups, barriers, simdgroups, courses, publications) = <_>::default();
        let (dependence, alternatives, consumers) = <_>::default();
        Self {
            texture_fences,
            has_fences: program.operations().any(|op| matches!(op, Op::Fence | Op::Notice(Event::Fence { .. }))),
            time,
            now,
            threadgroups,
            barriers,
            simdgroups,
            courses,
            publications,
            program,
            dependence,
            alternatives,
            consumers,
        }
    }

    /// `remembers` if the threadgroups before this one still matter.
    pub(super) fn start_threadgroup(&mut self, position: [u32; 3], remembers: bool) {
        if !remembers {
            self.threadgroups.clear();
            self.publications.clear();
        }
        self.now.threadgroup = self.tick();
        self.threadgroups.push((self.time, position));
        self.courses = [(0, self.time); _];
    }

    /// The time at which the running threadgroup began.
    #[inline(always)]
    pub(super) fn threadgroup_start(&self) -> u64 {
        self.now.threadgroup
    }

    fn running_at(&self, time: u64) -> (u64, [u32; 3]) {
        let is_latest = time >= self.threadgroup_start();
        let begun = if is_latest {
            self.threadgroups.len()
        } else {
            self.threadgroups.partition_point(|&(start, _)| start <= time)
        };
        self.threadgroups[begun - 1]
    }

    /// The position of the threadgroup that was running at a time.
    pub(super) fn threadgroup_at(&self, time: u64) -> [u32; 3] {
        self.running_at(time).1
    }

    pub(super) fn threadgroup_start_at(&self, time: u64) -> u64 {
        self.running_at(time).0
    }

    /// Advances the time, leaving room for the lanes of one atomic to follow one another.
    #[inline(always)]
    pub fn tick(&mut self) -> u64 {
        self.time += 2;
        self.time
    }

    /// Goes on to the next moment of a SIMD-group of the running threadgroup.
    #[inline(always)]
    fn advance(&mut self, group: u32) {
        self.now = Point { group, time: self.tick(), barrier: self.barriers.any, ..self.now };
    }

    /// Goes on to the moment of the access with this id. Ids ascend within one pass of a loop.
    #[inline(always)]
    pub fn access(&mut self, group: u32, id: u32) {
        self.advance(group);
        let (last, pass_start) = &mut self.courses[group as usize % SIMD_WIDTH];
        if id <= std::mem::replace(last, id) {
            *pass_start = self.time;
        }
    }

    /// The moment of the running access.
    #[inline(always)]
    pub fn now(&self) -> Point {
        self.now
    }

    /// `group` is the SIMD-group, if only one takes part.
    pub fn pass_barrier(&mut self, group: Option<u32>, flags: Flags) {
        self.tick();
        group.map_or(&mut self.barriers, |group| &mut self.simdgroups[group as usize]).pass(self.time, flags);
    }

    pub fn pass_fence(&mut self, group: u32, flags: Flags, is_device_wide: bool, order: FenceOrder) {
        self.advance(group);
        self.publications.fence(self.now, flags, is_device_wide, order);
    }

    /// Notes that the running access is an atomic on the objects at these origins and offsets.
    pub fn signal(&mut self, objects: impl Iterator<Item = (u32, u64)>, reads: bool, writes: bool) {
        self.publications.signal(self.now, objects, reads, writes);
    }

    pub(super) fn publications_size(&self) -> usize {
        self.publications.size()
    }

    /// The time of the running threadgroup's last barrier that orders this space.
    #[inline(always)]
    pub(super) fn last_barrier(&self, space: Space) -> u64 {
        self.barriers.spaces[space as usize]
    }

    #[inline(always)]
    pub(super) fn is_of_running_simdgroup(&self, old: &Entry) -> bool {
        old.time >= self.now.threadgroup && u32::from(old.group) == self.now.group
    }

    /// What puts an earlier access before the running one. Of several lanes, it is the least that any two have.
    /// `word` is the offset of what they touch, over 4.
    #[inline(always)]
    pub(super) fn order(&self, [old, new]: [&Entry; 2], [theirs, own]: [&AccessSite<'_>; 2], word: u64) -> Order {
        let (then, space) = (old.time, own.space);
        let (same_threadgroup, same_simdgroup) = (then >= self.now.threadgroup, self.is_of_running_simdgroup(old));
        let simdgroup = &self.simdgroups[self.now.group as usize % SIMD_WIDTH];
        let is_between = |all: u64, own: u64| (same_threadgroup && then < all) || (same_simdgroup && then < own);
        if is_between(self.barriers.spaces[space as usize], simdgroup.spaces[space as usize]) {
            Order::Barrier
        } else if same_simdgroup && own.is_texel && self.lacks_texture_fence([old, new], [theirs, own]) {
            Order::None
        } else if (same_simdgroup && old.lanes == new.lanes && { old.lanes }.is_power_of_two())
            || (self.is_fenced(old, space) && (same_threadgroup || !needs_coherence(theirs, own)))
            || (theirs.atomic.is_some() && self.is_told(old, own, word))
        {
            Order::Barrier
        } else if is_between(self.barriers.any, simdgroup.any) {
            let awaits_load = |flags: Flags| {
                Space::ALL.into_iter().any(|other| flags.orders(other) && then < self.barriers.spaces[other as usize])
            };
            let is_awaited = theirs.kind == AccessType::Read && awaits_load(self.consumers(theirs.id));
            if is_awaited { Order::Barrier } else { Order::WrongFlags }
        } else if same_simdgroup && then < self.now.time && !self.are_alternatives(then, [theirs.id, own.id]) {
            Order::Lockstep
        } else {
            Order::None
        }
    }

    fn point_of(&self, old: &Entry) -> Point {
        Point { threadgroup: self.threadgroup_start_at(old.time), group: old.group.into(), time: old.time, barrier: 0 }
    }

    /// Whether fences and an atomic pass from an earlier access to the running one.
    #[inline(always)]
    pub(super) fn is_fenced(&self, old: &Entry, space: Space) -> bool {
        self.publications.has_releases() && self.publications.publishes(self.point_of(old), self.now, space)
    }

    /// Whether an atomic passes from an earlier access to the running one, with or without fences.
    pub(super) fn is_flagged(&self, old: &Entry) -> bool {
        self.publications.is_flagged(self.point_of(old), self.now, |_| true)
    }

    /// Whether the running atomic waits its turn after an earlier one, and has learnt of it from another object.
    fn is_told(&self, old: &Entry, own: &AccessSite<'_>, word: u64) -> bool {
        let is_other = |(origin, offset): (u32, u64)| (origin, offset / 4) != (own.origin, word);
        own.atomic.is_some_and(|atomic| atomic.is_guarded)
            && self.publications.is_flagged(self.point_of(old), self.now, is_other)
    }

    /// Whether a thread reads a pixel that it has written with no `fence()` between. Both entries are of its SIMD-group.
    fn lacks_texture_fence(&self, [old, new]: [&Entry; 2], [write, read]: [&AccessSite<'_>; 2]) -> bool {
        let is_plain = write.atomic.is_none() && read.atomic.is_none();
        write.is_texel && is_plain && !read.kind.writes() && {
            let fences = self.texture_fences.last(read.origin, self.now.group);
            lanes(old.lanes & new.lanes).any(|lane| old.time > fences[lane])
        }
    }

    /// Whether two accesses of the running SIMD-group are on two sides of one branch, which a GPU may run in either order.
    fn are_alternatives(&self, earlier: u64, ids: [u32; 2]) -> bool {
        let ask = || self.dependence().are_alternatives(ids);
        earlier >= self.courses[self.now.group as usize].1
            && *self.alternatives.borrow_mut().entry(ids).or_insert_with(ask)
    }

    fn consumers(&self, id: u32) -> Flags {
        *self.consumers.borrow_mut().entry(id).or_insert_with(|| self.dependence().consumers(id))
    }

    fn dependence(&self) -> &Dependence<'a> {
        self.dependence.get_or_init(|| Dependence::new(self.program))
    }
}

/// Whether an access that follows one of another threadgroup could miss its write, as the memory is only coherent within each.
pub(super) fn needs_coherence(earlier: &AccessSite<'_>, later: &AccessSite<'_>) -> bool {
    let is_coherent = |site: &AccessSite<'_>| site.is_coherent || site.atomic.is_some();
    earlier.kind.writes() && !(is_coherent(earlier) && is_coherent(later))
}
