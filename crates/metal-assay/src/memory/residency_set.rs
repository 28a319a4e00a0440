//! Residency sets: resources that whole command buffers may reach without declaring them.

use std::collections::BTreeMap;
use std::sync::Arc;

use assay_profile::Feature;
use parking_lot::Mutex;

use crate::memory::Context;
use crate::memory::resource::{Allocation, Owner};
use crate::{Heap, Resource, Result};

/// The counterpart of `MTLResidencySet`. It keeps its resources alive, and does nothing to order their users.
///
/// A wrong call is a finding in the device's report.
#[derive(Clone)]
pub struct ResidencySet(Arc<SetState>);

pub(crate) struct SetState {
    device: Context,
    members: Mutex<Members>,
}

#[derive(Default)]
struct Members {
    /// By the id of their contents.
    resources: BTreeMap<u32, Member>,
    heaps: Vec<Heap>,
    uncommitted: Vec<Change>,
    is_requested: bool,
}

struct Member {
    contents: Arc<Allocation>,
    _owner: Option<Arc<Owner>>,
}

enum Change {
    Add(Member),
    Remove(u32),
    AddHeap(Heap),
    RemoveHeap(Heap),
    Clear,
}

impl ResidencySet {
    #[track_caller]
    pub(crate) fn new(device: &Context) -> Result<Self> {
        device.require(Feature::ResidencySets, "`makeResidencySet`").map_err(|error| device.recorded(error))?;
        let set = Arc::new(SetState { device: device.clone(), members: Mutex::default() });
        let mut sets = device.0.residency_sets.lock();
        sets.retain(|set| set.strong_count() > 0);
        sets.push(Arc::downgrade(&set));
        Ok(Self(set))
    }

    /// The sets that are resident for all work, as the host has asked for that.
    pub(crate) fn requested(device: &Context) -> Vec<Self> {
        let sets: Vec<_> = device.0.residency_sets.lock().iter().filter_map(|set| set.upgrade()).collect();
        sets.into_iter().filter(|set| set.members.lock().is_requested).map(ResidencySet).collect()
    }

    /// Adds a buffer or a texture, at the next [`commit`](Self::commit).
    #[track_caller]
    pub fn add_allocation(&self, resource: &impl Resource) {
        let member = Member { contents: resource.contents().clone(), _owner: resource.contents().owner() };
        self.stage(&resource.contents().device, Change::Add(member));
    }

    /// Removes one, at the next commit.
    #[track_caller]
    pub fn remove_allocation(&self, resource: &impl Resource) {
        self.stage(&resource.contents().device, Change::Remove(resource.contents().id()));
    }

    /// Adds a heap with all its resources, at the next commit.
    #[track_caller]
    pub fn add_heap(&self, heap: &Heap) {
        self.stage(heap.device(), Change::AddHeap(heap.clone()));
    }

    /// Removes one, at the next commit.
    #[track_caller]
    pub fn remove_heap(&self, heap: &Heap) {
        self.stage(heap.device(), Change::RemoveHeap(heap.clone()));
    }

    /// Removes everything, at the next commit.
    pub fn remove_all_allocations(&self) {
        self.stage(self.device(), Change::Clear);
    }

    /// Makes the additions and removals count.
    pub fn commit(&self) {
        let mut members = self.0.members.lock();
        for change in std::mem::take(&mut members.uncommitted) {
            match change {
                Change::Add(member) => drop(members.resources.insert(member.contents.id(), member)),
                Change::Remove(id) => drop(members.resources.remove(&id)),
                Change::AddHeap(heap) if members.heaps.iter().any(|known| known.is(&heap)) => {}
                Change::AddHeap(heap) => members.heaps.push(heap),
                Change::RemoveHeap(heap) => members.heaps.retain(|known| !known.is(&heap)),
                Change::Clear => (members.resources, members.heaps) = Default::default(),
            }
        }
    }

    /// How many resources and heaps it had at the last commit.
    pub fn allocation_count(&self) -> usize {
        let members = self.0.members.lock();
        members.resources.len() + members.heaps.len()
    }

    /// Makes it resident for all work, until [`end_residency`](Self::end_residency).
    pub fn request_residency(&self) {
        self.0.members.lock().is_requested = true;
    }

    /// Leaves it resident only for the queues and command buffers that have it.
    pub fn end_residency(&self) {
        self.0.members.lock().is_requested = false;
    }

    #[track_caller]
    fn stage(&self, owner: &Context, change: Change) {
        match self.device().check_owns(owner, "allocation") {
            Ok(()) => self.0.members.lock().uncommitted.push(change),
            Err(error) => drop(self.device().recorded(error)),
        }
    }

    pub(crate) fn device(&self) -> &Context {
        &self.0.device
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn allocations(&self) -> Vec<Arc<Allocation>> {
        let members = self.0.members.lock();
        let resources = members.resources.values().map(|member| member.contents.clone());
        resources.chain(members.heaps.iter().flat_map(Heap::allocations)).collect()
    }

    pub(crate) fn holds(&self, allocation: &Allocation) -> bool {
        let members = self.0.members.lock();
        members.resources.contains_key(&allocation.id())
            || allocation.placement.as_ref().is_some_and(|place| members.heaps.iter().any(|heap| heap.is(&place.heap)))
    }

    /// Whether this memory was added since the last commit.
    pub(crate) fn awaits_commit(&self, id: u32) -> bool {
        let added = |change: &Change| match change {
            Change::Add(member) => vec![member.contents.clone()],
            Change::AddHeap(heap) => heap.allocations(),
            _ => Vec::new(),
        };
        let members = self.0.members.lock();
        members
            .uncommitted
            .iter()
            .flat_map(added)
            .flat_map(Allocation::with_descriptors)
            .any(|memory| memory.id() == id)
    }
}
