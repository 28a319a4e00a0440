//! The accesses to one resource that later ones may still conflict with.
//!
//! Nothing is forgotten before the host has waited for it. Repeats share a record, so a loop takes no more room as it
//! goes on, and a summary of all records spares most accesses the search through them.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use assay_engine::{ByteSet, Footprint, Role};

use super::{Clock, Party, Stamp};

/// The times at which something was done. It is over when each of them is.
#[derive(Clone)]
pub(super) struct Times {
    /// The last encoder that did it.
    pub stamp: Arc<Stamp>,
    /// Its last phase in that encoder.
    pub phase: u64,
    /// The encoders that did it before, oldest first, but for the ones that a later one is known to follow.
    earlier: VecDeque<u64>,
}

impl Times {
    pub fn new(stamp: Arc<Stamp>, phase: u64) -> Self {
        Self { stamp, phase, earlier: VecDeque::new() }
    }

    /// Whether `clock` has all its encoders but the last.
    pub fn has_earlier_in(&self, clock: &Clock) -> bool {
        self.earlier.iter().all(|&number| clock.contains(number))
    }

    pub fn is_in(&self, clock: &Clock) -> bool {
        clock.contains(self.stamp.number) && self.has_earlier_in(clock)
    }

    /// Adds one more time, which follows the encoders in `before`.
    fn extend(&mut self, later: &Self, before: &Clock) {
        if later.stamp.number != self.stamp.number {
            self.earlier.push_back(self.stamp.number);
            while self.earlier.front().is_some_and(|&number| before.contains(number)) {
                self.earlier.pop_front();
            }
        }
        (self.stamp, self.phase) = (later.stamp.clone(), later.phase);
    }
}

/// What one party did on one queue, once or several times.
pub(super) struct Record {
    pub times: Times,
    pub party: Arc<Party>,
    pub footprint: Footprint,
}

impl Record {
    /// A hash that a record shares with its repeats.
    fn key(&self) -> u64 {
        let (mut hasher, site) = (DefaultHasher::new(), &self.party.site);
        let sets = sets(&self.footprint).map(|bytes| (bytes.hull(), bytes.count()));
        (self.times.stamp.queue, &site.file, site.line, site.column, self.party.kernel(), sets).hash(&mut hasher);
        self.party.indirect().map(|site| site.line).hash(&mut hasher);
        hasher.finish()
    }

    fn repeats(&self, other: &Self) -> bool {
        self.times.stamp.queue == other.times.stamp.queue
            && self.party.is_like(&other.party)
            && sets(&self.footprint) == sets(&other.footprint)
    }
}

fn sets(footprint: &Footprint) -> [&ByteSet; 4] {
    [&footprint.read, &footprint.written, &footprint.atomic_read, &footprint.atomic_written]
}

fn roles(footprint: &Footprint) -> impl Iterator<Item = Role> {
    footprint.touches.iter().map(|touch| touch.role).filter(|&role| role != Role::Signals)
}

fn add(into: &mut Footprint, footprint: &Footprint) {
    into.sets_mut().into_iter().zip(sets(footprint)).for_each(|(into, bytes)| into.add(bytes));
}

#[derive(Default)]
pub(crate) struct History {
    /// Keyed by the order in which they last ran.
    records: BTreeMap<u64, Record>,
    /// The places of the records by their keys. One that was pushed on an empty history is left out, as in most
    /// programs nothing follows it.
    places: HashMap<u64, u64>,
    /// The bytes of all records, if there has been more than one.
    bytes: Option<Footprint>,
    /// The roles of their atomics, and perhaps of some that are gone.
    roles: HashSet<Role>,
    /// The times of all records, and perhaps of some that are gone. `None` if there is none.
    times: Option<Times>,
    /// What the host had waited for when the records were last looked through.
    observed: Clock,
}

impl History {
    /// Forgets what the host has waited for, since all later work follows it, and says whether that was everything.
    pub fn is_settled(&mut self, observed: &Clock) -> bool {
        if self.records.is_empty() || self.observed == *observed {
            return self.records.is_empty();
        }
        let count = self.records.len();
        self.records.retain(|_, record| !record.times.is_in(observed));
        if self.records.is_empty() {
            *self = Self::default();
            return true;
        }
        if self.records.len() < count {
            self.places.retain(|_, place| self.records.contains_key(place));
            let bytes = self.bytes.insert(Footprint::default());
            self.records.values().for_each(|record| add(bytes, &record.footprint));
        }
        self.observed.clone_from(observed);
        false
    }

    /// The latest first.
    pub(super) fn records(&self) -> impl Iterator<Item = &Record> {
        self.records.values().rev()
    }

    /// When all records ran, and the bytes that they touched.
    pub(super) fn summary(&self) -> Option<(&Times, &Footprint)> {
        Some((self.times.as_ref()?, self.bytes.as_ref().or(self.records().next().map(|only| &only.footprint))?))
    }

    /// Whether an atomic of this footprint has a role that conflicts with one in some record.
    pub(super) fn has_rival_role(&self, footprint: &Footprint) -> bool {
        roles(footprint).any(|role| self.roles.iter().any(|other| other.conflicts_with(role)))
    }

    /// Adds a record, whose encoder follows those in `before`.
    pub(super) fn push(&mut self, mut record: Record, before: &Clock) {
        self.roles.extend(roles(&record.footprint));
        let (Some(times), Some((&last_place, last))) = (&mut self.times, self.records.last_key_value()) else {
            self.times = Some(record.times.clone());
            self.records.insert(0, record);
            return;
        };
        times.extend(&record.times, before);
        let bytes = self.bytes.get_or_insert_with(|| Footprint { touches: Arc::default(), ..last.footprint.clone() });
        let earlier = self.places.insert(record.key(), last_place + 1);
        let earlier = earlier.filter(|place| self.records.get(place).is_some_and(|earlier| record.repeats(earlier)));
        match earlier.and_then(|place| self.records.remove(&place)) {
            Some(Record { mut times, .. }) => {
                times.extend(&record.times, before);
                record.times = times;
            }
            None => add(bytes, &record.footprint),
        }
        self.records.insert(last_place + 1, record);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Weak};

    use assay_engine::Footprint;

    use super::{Clock, History, Party, Record, Stamp, Times};
    use crate::call_site::call_site;
    use crate::memory::ordering::Actor;

    #[test]
    fn a_loop_keeps_few_records_until_its_last_pass_is_waited_for() {
        let (mut history, party) = (History::default(), Arc::new(Party { actor: Actor::Blit, site: call_site() }));
        let mut before = Clock::default();
        for number in 0..1000 {
            let times = Times::new(Arc::new(Stamp { number, queue: 0, is_metal4: false, report: Weak::new() }), 0);
            let footprint = Footprint { written: (number % 3..number % 3 + 1).into(), ..Footprint::default() };
            history.push(Record { times, party: party.clone(), footprint }, &before);
            assert!(!history.is_settled(&Clock::default()) && history.records.len() <= 4);
            before.join(&Clock::of(number));
        }
        assert!(history.records().all(|record| record.times.earlier.is_empty()));
        assert!(history.is_settled(&before));
    }
}
