//! Which work is known to come before which, from the calls alone.
//!
//! This is happens-before race detection with vector clocks, as in ThreadSanitizer, where encoders take the place of
//! threads' epochs and each access is a dispatch's whole footprint. Unlike there, no history is dropped until the host has
//! waited for it, so a hazard is found in any schedule. It cannot see what the host's threads tell each other.
//!
//! Between encoders the unit is the whole encoder: frameworks wait for a fence after their last dispatch, and rely on
//! the driver to move the wait to the start. Each encoder gets a [`Clock`] of those that precede it, from tracked
//! resources, fences, events and what the host has waited for. Inside an encoder, barriers divide the work into phases.
//! Metal 4 orders by [`stages`] instead.
//!
//! Work runs as soon as the calls allow, so the host's own accesses precede whatever has not run yet, and need no record.
//!
//! The host counts as one thread, since its threads can tell each other of a wait through any plain memory.

mod clock;
mod guard;
mod hazard;
mod history;
mod managed;
mod party;
mod stages;
mod tracking;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use assay_engine::{AccessKind, Footprint};
use assay_report::{Finding, Kind, Position, Report};
use parking_lot::Mutex;

pub(crate) use self::clock::Clock;
pub use self::guard::intercept_system_calls;
pub(crate) use self::guard::{Opened, View, learn, stop_watching, watch};
pub(crate) use self::hazard::conflicts;
use self::hazard::{Gap, Lack};
pub(crate) use self::history::History;
use self::history::{Record, Times};
pub(crate) use self::managed::Managed;
pub(crate) use self::party::{Actor, Party};
pub use self::stages::{Metal4VisibilityOptions, Stages};
pub(crate) use self::stages::{Predecessors, Reach, StageOrder, Synchronization};
pub(crate) use self::tracking::Tracker;
use crate::call_site::call_site;
use crate::memory::Context;
use crate::memory::resource::Allocation;

/// An encoder that has run.
pub(crate) struct Stamp {
    pub number: u64,
    pub queue: u64,
    pub is_metal4: bool,
    /// The findings of its command buffer.
    pub report: Weak<Mutex<Report>>,
}

impl Stamp {
    /// Adds a finding that a later host call brought about, so that a wait for the command buffer fails with it.
    pub fn add_finding(&self, device: &Context, finding: Finding) {
        if let Some(report) = self.report.upgrade() {
            device.add_to(&mut report.lock(), finding.clone());
        }
        device.add_finding(finding);
    }
}

/// The counterpart of `MTLBarrierScope`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BarrierScope {
    /// All buffers.
    Buffers,
    /// All textures.
    Textures,
    /// Both.
    BuffersAndTextures,
}

/// What a barrier orders.
pub(crate) enum Barrier {
    Scope(BarrierScope),
    /// The resources whose memories have these ids.
    Resources(Vec<u32>),
}

impl Barrier {
    pub const ALL: Self = Self::Scope(BarrierScope::BuffersAndTextures);
}

/// The order inside one running encoder, and with what ran before it.
pub(crate) struct Timeline {
    stamp: Arc<Stamp>,
    before: Clock,
    /// For a part of an encoder of Metal 4: all that it follows, and the number of the encoder's first part.
    part: Option<(Predecessors, u64)>,
    /// How many barriers there were so far.
    phase: u64,
    /// The phase that the last barrier for each kind of memory began.
    buffers: u64,
    textures: u64,
    resources: BTreeMap<u32, u64>,
    /// The watched buffers that it has touched, also through an alias, by id.
    watched: RefCell<BTreeMap<u32, Arc<Allocation>>>,
}

impl Drop for Timeline {
    fn drop(&mut self) {
        self.watched.get_mut().values().for_each(guard::refresh);
    }
}

impl Timeline {
    pub fn new(stamp: Arc<Stamp>, before: Clock) -> Self {
        Self {
            stamp,
            before,
            part: None,
            phase: 0,
            buffers: 0,
            textures: 0,
            resources: BTreeMap::new(),
            watched: RefCell::default(),
        }
    }

    pub fn of_part(stamp: Arc<Stamp>, before: Predecessors, first_part: u64) -> Self {
        let mut timeline = Self::new(stamp, before.visible.clone());
        timeline.part = Some((before, first_part));
        timeline
    }

    pub fn stamp(&self) -> &Arc<Stamp> {
        &self.stamp
    }

    pub fn barrier(&mut self, barrier: &Barrier) {
        self.phase += 1;
        match barrier {
            Barrier::Scope(BarrierScope::Buffers) => self.buffers = self.phase,
            Barrier::Scope(BarrierScope::Textures) => self.textures = self.phase,
            Barrier::Scope(BarrierScope::BuffersAndTextures) => {
                (self.buffers, self.textures) = (self.phase, self.phase)
            }
            Barrier::Resources(ids) => self.resources.extend(ids.iter().map(|&id| (id, self.phase))),
        }
    }

    /// Checks what a dispatch or a blit did, and keeps it for later work to be checked against.
    pub fn record(&self, party: Party, touched: Vec<(Arc<Allocation>, Footprint)>) -> Vec<Finding> {
        let (party, mut findings, mut records) = (Arc::new(party), Vec::new(), Vec::new());
        for (allocation, footprint) in touched {
            if !allocation.device.options().checks.contains(Kind::Hazard) {
                break;
            }
            let hazard =
                hazard::find(&allocation, &party, &footprint, |earlier, id| self.gap(earlier, &allocation, id));
            findings.extend(hazard.map(|(finding, _)| finding));
            let record = Record { times: Times::new(self.stamp.clone(), self.phase), party: party.clone(), footprint };
            findings.extend(
                allocation.managed.as_ref().and_then(|managed| managed.lock().gpu_access(&allocation, &record)),
            );
            let aliases = allocation.aliases().into_iter().filter_map(|alias| alias.allocation.upgrade());
            let watched = aliases.chain([allocation.clone()]).filter(|allocation| guard::is_watched(allocation));
            self.watched.borrow_mut().extend(watched.map(|allocation| (allocation.id(), allocation)));
            records.push((allocation, record));
        }
        findings.extend(hazard::between_aliases(&records));
        // Only now, as a party does not conflict with itself in one resource.
        records.into_iter().for_each(|(allocation, record)| allocation.history.lock().push(record, &self.before));
        findings
    }

    /// What lies between an earlier access, to the memory `id`, and one to `allocation` now. `None` if they are ordered.
    fn gap(&self, earlier: &Times, allocation: &Allocation, id: u32) -> Option<Gap> {
        let gap = self.gap_among_encoders(earlier, allocation, id);
        let lack = match (&self.part, gap) {
            (_, Some(Gap::Queues)) if self.stamp.is_metal4 || earlier.stamp.is_metal4 => Lack::Event,
            (Some((before, _)), None) if id != allocation.id() && earlier.stamp.number != self.stamp.number => {
                (!earlier.is_in(&before.visible_to_aliases)).then_some(Lack::AliasVisibility)?
            }
            (Some((before, _)), Some(_)) if earlier.is_in(&before.finished) => Lack::Visibility,
            (Some((_, first_part)), Some(_)) if earlier.stamp.number < *first_part => Lack::QueueBarrier,
            (Some(_), Some(_)) => Lack::EncoderBarrier,
            _ => return gap,
        };
        Some(Gap::Metal4(lack))
    }

    fn gap_among_encoders(&self, earlier: &Times, allocation: &Allocation, id: u32) -> Option<Gap> {
        if earlier.is_in(&self.before) {
            return None;
        }
        if earlier.stamp.number != self.stamp.number || !earlier.has_earlier_in(&self.before) {
            return Some(if earlier.stamp.queue == self.stamp.queue { Gap::Encoders } else { Gap::Queues });
        }
        let is_alias = id != allocation.id();
        let scopes = [(self.buffers, allocation.is_buffer), (self.textures, allocation.holds_texels())];
        let by_scope = scopes.into_iter().filter(|&(_, applies)| applies || is_alias).map(|(phase, _)| phase);
        let by_resource = [id, allocation.id()].into_iter().filter_map(|id| self.resources.get(&id).copied());
        if by_scope.chain(by_resource).any(|phase| earlier.phase < phase) {
            return None;
        }
        Some(if earlier.phase == self.phase { Gap::NoBarrier } else { Gap::OtherBarrier })
    }
}

/// Checks a read or write of these bytes by the host call that is being made.
#[track_caller]
pub(crate) fn host_access(
    allocation: &Allocation,
    kind: AccessKind,
    ranges: impl Iterator<Item = std::ops::Range<usize>>,
) {
    let device = &allocation.device;
    let may_conflict = allocation.managed.is_some()
        || allocation.placement.is_some()
        || allocation.memory.alias_address().is_some()
        || !allocation.history.lock().is_settled(&device.observed());
    if !may_conflict {
        return;
    }
    check_host(allocation, call_site(), &footprint_of(allocation, kind, ranges), |finding| finding);
}

/// Reports the hazard of an access of the host, if it has one, after `amend` has had it.
fn check_host(allocation: &Allocation, site: Position, footprint: &Footprint, amend: impl FnOnce(Finding) -> Finding) {
    let party = Party { actor: Actor::Host, site };
    let gap =
        |earlier: &Times, _| Some(if earlier.stamp.is_metal4 { Gap::Metal4(Lack::HostWait) } else { Gap::InFlight });
    let in_flight = hazard::find(allocation, &party, footprint, gap);
    let stale =
        allocation.managed.as_ref().and_then(|managed| managed.lock().host_access(allocation, &party, footprint));
    if let Some((finding, stamp)) = in_flight.or(stale) {
        stamp.add_finding(&allocation.device, amend(finding));
    }
}

/// The footprint of an access that no kernel makes.
pub(crate) fn footprint_of(
    allocation: &Allocation,
    kind: AccessKind,
    ranges: impl IntoIterator<Item = std::ops::Range<usize>>,
) -> Footprint {
    let bytes = ranges.into_iter().map(|range| range.start as u64..range.end as u64).collect();
    let empty = Footprint { memory: allocation.id(), ..Footprint::default() };
    match kind {
        AccessKind::Read => Footprint { read: bytes, ..empty },
        AccessKind::Write => Footprint { written: bytes, ..empty },
    }
}
