//! Ordering by fence and flag: an access, a fence and an atomic write on one side, and on the other an atomic read
//! that comes after that write, a fence and an access.
//!
//! The steps of a side may be taken by different threads, if a barrier or lockstep keeps them in that order. An
//! atomic that releases or acquires is a fence that counts for that atomic alone.

use std::cell::Cell;

use assay_ir::{FenceOrder, Flags, Space};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::order::Point;

/// An origin and an offset.
type Object = (u32, u64);
type Fences<'f> = SmallVec<[&'f Fence; 8]>;

/// The most fences that are tried on each side.
const MAX_FENCES: usize = 64;
/// The most steps spent on looking for a chain of flags through other threadgroups.
const BUDGET: u32 = 1 << 12;
const BLOCK_WORDS: usize = 16;

#[derive(Default)]
pub struct Publications {
    /// By the time at which each began.
    threadgroups: FxHashMap<u64, Record>,
    /// Whether any write has followed a fence.
    has_releases: bool,
    writes: Writes,
    /// Where each SIMD-group's read of an object is in the running threadgroup's list, since its last fence or barrier.
    /// A later one takes its place, so that a loop which polls adds nothing.
    latest_reads: FxHashMap<(Object, u32), usize>,
    /// The threadgroup and the barrier that those reads follow.
    interval: (u64, u64),
    /// The time of the last atomic.
    last_atomic: u64,
    /// The last question, as the times of its two sides, with its answer. All lanes ask the same.
    last: Cell<((u64, u64), bool)>,
}

/// What one threadgroup did. The fences are in order, and so are the reads that any fence lies between.
#[derive(Default)]
struct Record {
    fences: Vec<Fence>,
    reads: Vec<(Object, Point)>,
}

/// The writes to each object, oldest first. Objects that are close in memory are close here, since a table of millions that
/// is hashed by object misses the processor's cache at every write.
#[derive(Default)]
struct Writes {
    /// For each word of a block, one more than its place in `lists`, or 0.
    blocks: FxHashMap<Object, Box<[u32; BLOCK_WORDS]>>,
    lists: Vec<SmallVec<[Point; 1]>>,
}

impl Writes {
    fn block_and_word((origin, offset): Object) -> (Object, usize) {
        let words = 4 * (BLOCK_WORDS as u64 - 1);
        ((origin, offset & !words), (offset & words) as usize / 4)
    }

    fn of(&self, object: Object) -> &[Point] {
        let (block, word) = Self::block_and_word(object);
        let place = self.blocks.get(&block).and_then(|places| places[word].checked_sub(1));
        place.map_or(&[], |place| &self.lists[place as usize])
    }

    /// Returns whether the object had no write at this moment yet.
    fn insert(&mut self, object: Object, point: Point) -> bool {
        let (block, word) = Self::block_and_word(object);
        let place = &mut self.blocks.entry(block).or_default()[word];
        if *place == 0 {
            self.lists.push(SmallVec::new());
            *place = self.lists.len() as u32;
        }
        let list = &mut self.lists[*place as usize - 1];
        let is_new = list.last() != Some(&point);
        list.extend(is_new.then_some(point));
        is_new
    }
}

struct Fence {
    point: Point,
    flags: Flags,
    is_device_wide: bool,
    order: FenceOrder,
    /// The time of the atomic that it is a part of, once that has run.
    atomic: u64,
}

impl Fence {
    /// Whether it counts for the atomic access at this moment. A read may be one later than its atomic.
    fn serves(&self, access: Point) -> bool {
        !self.order.is_of_atomic() || access.time & !1 == self.atomic
    }
}

/// The memory to be ordered, and whether for other threadgroups too.
#[derive(Clone, Copy)]
struct Need(Space, bool);

impl Publications {
    pub fn clear(&mut self) {
        self.threadgroups.clear();
        self.writes.blocks.clear();
        self.writes.lists.clear();
        self.has_releases = false;
    }

    /// About how many bytes all this takes.
    pub fn size(&self) -> usize {
        let records = self.threadgroups.values().map(|it| size_of_val(&*it.fences) + size_of_val(&*it.reads));
        records.chain(self.writes.lists.iter().map(|list| size_of_val(&**list))).sum()
    }

    #[inline(always)]
    pub fn has_releases(&self) -> bool {
        self.has_releases
    }

    pub fn fence(&mut self, point: Point, flags: Flags, is_device_wide: bool, order: FenceOrder) {
        self.latest_reads.clear();
        let atomic = if order.releases() { 0 } else { self.last_atomic };
        let fence = Fence { point, flags, is_device_wide, order, atomic };
        self.threadgroups.entry(point.threadgroup).or_default().fences.push(fence);
    }

    pub fn signal(&mut self, point: Point, objects: impl Iterator<Item = Object>, reads: bool, writes: bool) {
        let record = self.threadgroups.entry(point.threadgroup).or_default();
        self.last_atomic = point.time;
        if let Some(fence) = record.fences.last_mut().filter(|fence| fence.atomic == 0) {
            fence.atomic = point.time;
        }
        self.has_releases |= writes && !record.fences.is_empty();
        if std::mem::replace(&mut self.interval, point.interval()) != self.interval {
            self.latest_reads.clear();
        }
        for object in objects {
            // Lanes that update one object together do so one after another, so each but the first reads a write.
            let follows_sibling = writes && !self.writes.insert(object, point);
            if reads {
                let (read, next) = ((object, point.later_by(follows_sibling.into())), record.reads.len());
                match *self.latest_reads.entry((object, point.group)).or_insert(next) {
                    place if place == next => record.reads.push(read),
                    place => record.reads[place] = read,
                }
            }
        }
    }

    pub fn publishes(&self, then: Point, now: Point, space: Space) -> bool {
        if self.last.get().0 != (then.time, now.time) {
            let need = Need(space, then.threadgroup != now.threadgroup);
            let record = self.threadgroups.get(&then.threadgroup);
            let answer = record.is_some_and(|record| {
                let later = &record.fences[record.fences.partition_point(|fence| fence.point.time < then.time)..];
                let fences =
                    fences(later.iter(), need, |fence| fence.order.releases() && then.runs_before(fence.point));
                !fences.is_empty() && self.acquires(&fences, now, need, &mut { BUDGET })
            });
            self.last.set(((then.time, now.time), answer));
        }
        self.last.get().1
    }

    /// The writes to an object between two times.
    fn writes_between(&self, object: Object, after: u64, before: u64) -> &[Point] {
        let writes = self.writes.of(object);
        let writes = &writes[writes.partition_point(|write| write.time <= after)..];
        &writes[..writes.partition_point(|write| write.time < before)]
    }

    /// Those of them that the threadgroup of a moment has made after it.
    fn own_writes(&self, object: Object, after: Point, before: u64) -> impl Iterator<Item = Point> {
        let writes = self.writes_between(object, after.time, before).iter().copied();
        writes.take_while(move |write| write.threadgroup == after.threadgroup)
    }

    /// Whether a moment comes after a flag that was raised after one of these fences, which are of one threadgroup.
    fn acquires(&self, released: &[&Fence], now: Point, need: Need, budget: &mut u32) -> bool {
        let Some(record) = self.threadgroups.get(&now.threadgroup) else { return false };
        let earlier = &record.fences[..record.fences.partition_point(|fence| fence.point.time < now.time)];
        let fences = fences(earlier.iter().rev(), need, |fence| fence.order.acquires() && fence.point.runs_before(now));
        let Some(latest) = fences.first() else { return false };
        let seen = || {
            let reads =
                record.reads[..record.reads.partition_point(|(_, read)| read.time < latest.point.time)].iter().rev();
            reads.filter(|(_, read)| fences.iter().any(|fence| read.runs_before(fence.point) && fence.serves(*read)))
        };
        let is_released =
            |write: Point| released.iter().any(|fence| fence.point.runs_before(write) && fence.serves(write));
        if seen().any(|&(object, read)| self.own_writes(object, released[0].point, read.time).any(is_released)) {
            return true;
        }
        let mut tried = FxHashSet::default();
        seen().filter(|(object, _)| tried.insert(*object)).any(|&(object, read)| {
            let relays = self.writes_between(object, released[0].point.time, read.time).iter().rev();
            relays.take(*budget as usize).any(|&relay| {
                *budget = budget.saturating_sub(1);
                *budget > 0 && self.acquires(released, relay, need, budget)
            })
        })
    }

    /// Whether one of the objects that `counts` passes from one moment to the other, with or without fences.
    pub fn is_flagged(&self, then: Point, now: Point, counts: impl Fn(Object) -> bool) -> bool {
        let reads = self.threadgroups.get(&now.threadgroup).into_iter().flat_map(|record| record.reads.iter().rev());
        let mut seen =
            reads.filter(|&&(object, read)| read.time > then.time && counts(object) && read.runs_before(now));
        seen.any(|&(object, read)| self.own_writes(object, then, read.time).any(|write| then.runs_before(write)))
    }
}

/// The first few of these fences that order what is needed and are in the right place.
fn fences<'f>(
    all: impl Iterator<Item = &'f Fence>,
    Need(space, is_wide): Need,
    fits: impl Fn(&Fence) -> bool,
) -> Fences<'f> {
    let useful = all.filter(|fence| fence.flags.orders(space) && (fence.is_device_wide || !is_wide));
    useful.filter(|fence| fits(fence)).take(MAX_FENCES).collect()
}
