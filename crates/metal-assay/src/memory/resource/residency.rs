//! What an encoder has declared with `useResource` and `useHeap`.

use std::collections::BTreeMap;
use std::sync::Arc;

use assay_report::Position;

use super::Allocation;
use crate::{Heap, ResourceUsage};

#[derive(Clone, Default)]
pub(crate) struct Residency {
    used: BTreeMap<u32, Used>,
    heaps: Vec<Heap>,
    /// Whether it is an encoder of Metal 4, which declares nothing and makes nothing resident by binding it.
    pub is_metal4: bool,
}

#[derive(Clone)]
struct Used {
    allocation: Arc<Allocation>,
    /// The call that declared it, while no call has declared writing.
    read_only: Option<Position>,
}

impl Residency {
    pub fn of_metal4() -> Self {
        Self { is_metal4: true, ..Self::default() }
    }

    pub fn add(&mut self, allocation: Arc<Allocation>, usage: ResourceUsage, site: Position) {
        let used = self.used.entry(allocation.id()).or_insert(Used { allocation, read_only: Some(site) });
        if usage != ResourceUsage::Read {
            used.read_only = None;
        }
    }

    pub fn add_heap(&mut self, heap: &Heap) {
        if !self.heaps.iter().any(|used| used.is(heap)) {
            self.heaps.push(heap.clone());
        }
    }

    pub fn allocations(&self) -> impl Iterator<Item = Arc<Allocation>> {
        let used = self.used.values().map(|used| used.allocation.clone());
        used.chain(self.heaps.iter().flat_map(Heap::allocations))
    }

    /// The call that declared this memory for reading alone, if that is so.
    pub fn declared_read_only(&self, id: u32) -> Option<&Position> {
        self.used.get(&id)?.read_only.as_ref()
    }
}
