//! What one encoder leaves in its command buffer, and where that falls in the order of all work.

use std::collections::BTreeMap;
use std::sync::Arc;

use assay_report::{Finding, Kind, Position};

use crate::execute::Command;
use crate::memory::Context;
use crate::memory::ordering::{Clock, StageOrder, Stamp, Synchronization, Timeline, Tracker};
use crate::memory::resource::Allocation;
use crate::{Fence, Heap, Result, Stages};

/// Whether the dispatches of an encoder wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DispatchType {
    /// Each waits for the one before it.
    Serial,
    /// Only [`memory_barrier`](crate::ComputeCommandEncoder::memory_barrier) orders them.
    Concurrent,
}

/// Where a queue stands in the order of all work.
#[derive(Default)]
pub(crate) struct Order {
    /// What all its further work follows, by the events that it has waited for.
    pub awaited: Clock,
    /// All its work so far, and all that precedes that. Command buffers complete in order.
    pub done: Clock,
    stages: StageOrder,
}

pub(crate) struct Pass {
    pub dispatch_type: DispatchType,
    pub commands: Vec<Command>,
    /// The resources that it binds or declares, by id.
    uses: BTreeMap<u32, Use>,
    /// The trackers of the heaps that it declares, which counts as reading them.
    heaps: Vec<Arc<Tracker>>,
    waits: Vec<Fence>,
    updates: Vec<(Fence, Position)>,
    /// Metal 4's encoders leave a pass for each of their parts.
    pub part: Option<Part>,
}

pub(crate) struct Part {
    /// The calls that come before its commands.
    pub synchronizations: Vec<Synchronization>,
    /// That of all its commands.
    pub stage: Stages,
}

struct Use {
    allocation: Arc<Allocation>,
    writes: bool,
    /// The first call that needs it.
    site: Position,
}

impl Pass {
    pub fn new(dispatch_type: DispatchType) -> Self {
        let (commands, heaps, waits, updates) = Default::default();
        Self { dispatch_type, commands, uses: BTreeMap::new(), heaps, waits, updates, part: None }
    }

    /// An empty part of an encoder of Metal 4.
    pub fn of_part() -> Self {
        let part = Part { synchronizations: Vec::new(), stage: Stages::None };
        Self { part: Some(part), ..Self::new(DispatchType::Concurrent) }
    }

    /// Notes that the call at `site` needs a resource, as Metal sees it.
    pub fn declare(&mut self, allocation: &Arc<Allocation>, writes: bool, site: &Position) {
        let new = || Use { allocation: allocation.clone(), writes, site: site.clone() };
        self.uses.entry(allocation.id()).or_insert_with(new).writes |= writes;
    }

    pub fn declare_heap(&mut self, heap: &Heap) {
        self.heaps.extend(heap.tracker().filter(|new| !self.heaps.iter().any(|known| Arc::ptr_eq(known, new))));
    }

    /// Returns its fences, each with the name of its call in a job.
    pub fn fences(&self) -> impl Iterator<Item = (&'static str, &Fence)> {
        let waits = self.waits.iter().map(|fence| ("wait_for_fence", fence));
        waits.chain(self.updates.iter().map(|(fence, _)| ("update_fence", fence)))
    }

    pub fn update_fence(&mut self, fence: &Fence, site: Position) {
        self.updates.push((fence.clone(), site));
    }

    pub fn wait_for_fence(&mut self, fence: &Fence, site: Position) -> Result<()> {
        if let Some((_, updated)) = self.updates.iter().find(|(updated, _)| updated.is(fence)) {
            let finding = Finding::new(Kind::ApiMisuse, "an encoder waits for a fence that it has updated itself")
                .at(site, "in this call")
                .at(updated.clone(), "updated here")
                .help("a fence orders whole encoders: use `memoryBarrier` inside one, or wait before the update")
                .help(
                    "a real GPU may move the wait to the encoder's start and the update to its end, and never finish",
                );
            return Err(finding.into());
        }
        self.waits.push(fence.clone());
        Ok(())
    }

    /// Places it after the work that it must follow, and lets later work follow it.
    pub fn begin(&self, device: &Context, stamp: &Arc<Stamp>, order: &mut Order) -> Timeline {
        let of_resources = self.uses.values().filter_map(|used| Some((used.allocation.tracker.as_ref()?, used.writes)));
        let trackers = of_resources.chain(self.heaps.iter().map(|tracker| (tracker, false)));

        let mut before = device.observed();
        before.join(&order.awaited);
        if let Some(Part { synchronizations, stage }) = &self.part {
            synchronizations.iter().for_each(|call| order.stages.synchronize(call, stamp.queue, stamp.number));
            let stage = if self.commands.is_empty() { Stages::None } else { *stage };
            let before = order.stages.add_part(stage, stamp.number, &before);
            order.done.join(&before.finished);
            order.done.join(&Clock::of(stamp.number));
            return Timeline::of_part(stamp.clone(), before, order.stages.first_part);
        }
        self.waits.iter().for_each(|fence| before.join(&fence.0.updated.lock()));
        trackers.clone().for_each(|(tracker, writes)| tracker.wait(stamp.queue, writes, &mut before));

        let mut after = Clock::of(stamp.number);
        after.join(&before);
        order.done.join(&after);
        self.updates.iter().for_each(|(fence, _)| fence.0.updated.lock().join(&after));
        trackers.for_each(|(tracker, writes)| tracker.add(stamp.queue, writes, &after));
        Timeline::new(stamp.clone(), before)
    }

    /// Notes it as a user of its resources, and gives a finding for each that is already gone.
    pub fn claim_resources(&self, stamp: &Arc<Stamp>, retains: bool) -> Vec<Finding> {
        self.uses.values().filter_map(|used| used.allocation.add_user(stamp, &used.site, retains)).collect()
    }
}
