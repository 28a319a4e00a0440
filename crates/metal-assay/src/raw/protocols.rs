//! The protocols that several of Metal's objects share, for callers that do not know which object they hold.

use std::sync::atomic::Ordering;

use super::{MTLCPUCacheMode, MTLResourceOptions};
use crate::{
    BarrierScope, BlitCommandEncoder, Buffer, ComputeCommandEncoder, ComputePipelineState, Fence, HazardTrackingMode,
    Heap, IndirectCommandBuffer, PurgeableState, ResidencySet, Resource, ResourceUsage, StorageMode, Tensor, Texture,
    VisibleFunctionTable,
};

/// The counterpart of `MTLAllocation` and of `MTLResource`.
///
/// Indirect command buffers and pipelines have no memory in the model, so the calls do nothing for them.
pub trait Allocation: Send + Sync {
    fn as_resource(&self) -> Option<&dyn Resource> {
        None
    }

    fn as_heap(&self) -> Option<&Heap> {
        None
    }

    fn allocated_size(&self) -> usize {
        0
    }

    /// Returns what reports call it.
    fn label(&self) -> Option<String> {
        None
    }

    /// Sets what reports call it.
    fn set_label(&self, _label: &str) {}

    fn storage_mode(&self) -> StorageMode {
        let of_heap = || self.as_heap().map(|heap| heap.descriptor().storage_mode);
        self.as_resource().map(Resource::storage_mode).or_else(of_heap).unwrap_or_default()
    }

    /// Never returns [`HazardTrackingMode::Default`].
    fn hazard_tracking_mode(&self) -> HazardTrackingMode {
        match (self.as_resource(), self.as_heap()) {
            (Some(resource), _) => resource.hazard_tracking_mode(),
            (_, Some(heap)) if heap.tracker().is_none() => HazardTrackingMode::Untracked,
            _ => HazardTrackingMode::Tracked,
        }
    }

    /// The resources of a heap have the heap's mode.
    fn cpu_cache_mode(&self) -> MTLCPUCacheMode {
        let heap = self.as_heap().cloned().or_else(|| self.as_resource()?.heap());
        let own = self.as_resource().map(|resource| &resource.contents().is_write_combined);
        let is_combined =
            heap.as_ref().map(Heap::is_write_combined).or(own).is_some_and(|it| it.load(Ordering::Relaxed));
        if is_combined { MTLCPUCacheMode::WriteCombined } else { MTLCPUCacheMode::DefaultCache }
    }

    fn resource_options(&self) -> MTLResourceOptions {
        MTLResourceOptions::default()
            .with_cpu_cache_mode(self.cpu_cache_mode())
            .with_storage_mode(self.storage_mode().into())
            .with_hazard_tracking_mode(self.hazard_tracking_mode().into())
    }

    /// Returns the offset that the host chose in a placement heap, or else 0.
    fn heap_offset(&self) -> usize {
        let placement = self.as_resource().and_then(|resource| resource.contents().placement.as_ref());
        placement.filter(|placement| placement.is_chosen()).map_or(0, |placement| placement.offset)
    }

    fn is_aliasable(&self) -> bool {
        self.as_resource().is_some_and(Resource::is_aliasable)
    }

    fn make_aliasable(&self) {
        self.as_resource().inspect(|resource| resource.make_aliasable());
    }

    /// Only a resource has a state, as nothing here discards a whole heap.
    fn set_purgeable_state(&self, state: PurgeableState) -> PurgeableState {
        self.as_resource().map_or(PurgeableState::NonVolatile, |resource| resource.set_purgeable_state(state))
    }

    /// Does `useResource` or `useHeap`. A heap takes no usage.
    fn use_in(&self, encoder: &ComputeCommandEncoder, usage: ResourceUsage) {
        self.as_resource().inspect(|resource| encoder.use_resource(resource, usage));
        self.as_heap().inspect(|heap| encoder.use_heap(heap));
    }

    fn synchronize_in(&self, encoder: &BlitCommandEncoder) {
        self.as_resource().inspect(|resource| encoder.synchronize(resource));
    }

    fn add_to(&self, set: &ResidencySet) {
        self.as_resource().inspect(|resource| set.add_allocation(resource));
        self.as_heap().inspect(|heap| set.add_heap(heap));
    }

    fn remove_from(&self, set: &ResidencySet) {
        self.as_resource().inspect(|resource| set.remove_allocation(resource));
        self.as_heap().inspect(|heap| set.remove_heap(heap));
    }
}

macro_rules! resources {
    ($($resource:ty: $size:expr;)*) => {$(
        impl Allocation for $resource {
            fn as_resource(&self) -> Option<&dyn Resource> {
                Some(self)
            }

            fn allocated_size(&self) -> usize {
                $size(self)
            }

            fn label(&self) -> Option<String> {
                self.label()
            }

            fn set_label(&self, label: &str) {
                self.set_label(label);
            }
        }
    )*};
}

resources! {
    Buffer: Buffer::length;
    Texture: |texture: &Texture| texture.descriptor().byte_length();
    Tensor: |tensor: &Tensor| tensor.descriptor().byte_length();
    VisibleFunctionTable: VisibleFunctionTable::entries_length;
}

impl Allocation for Heap {
    fn as_heap(&self) -> Option<&Heap> {
        Some(self)
    }

    fn allocated_size(&self) -> usize {
        self.size()
    }
}

impl Allocation for IndirectCommandBuffer {
    fn label(&self) -> Option<String> {
        self.allocation().label()
    }

    fn set_label(&self, label: &str) {
        *self.allocation().label.lock() = Some(label.to_owned());
    }

    fn hazard_tracking_mode(&self) -> HazardTrackingMode {
        if self.allocation().tracker.is_some() { HazardTrackingMode::Tracked } else { HazardTrackingMode::Untracked }
    }
}

impl Allocation for ComputePipelineState {
    fn label(&self) -> Option<String> {
        self.label.lock().clone()
    }

    fn set_label(&self, label: &str) {
        *self.label.lock() = Some(label.to_owned());
    }
}

/// The counterpart of `MTLCommandEncoder`, with the calls on fences that each encoder has.
pub trait CommandEncoder {
    fn update_fence(&self, fence: &Fence);
    fn wait_for_fence(&self, fence: &Fence);
    fn end_encoding(&self);
}

macro_rules! encoders {
    ($($encoder:ty),*) => {$(
        impl CommandEncoder for $encoder {
            fn update_fence(&self, fence: &Fence) {
                self.update_fence(fence);
            }

            fn wait_for_fence(&self, fence: &Fence) {
                self.wait_for_fence(fence);
            }

            fn end_encoding(&self) {
                self.end_encoding();
            }
        }
    )*};
}

encoders!(BlitCommandEncoder, ComputeCommandEncoder);

/// Encodes a barrier. Without a scope it orders no memory.
pub fn memory_barrier(encoder: &ComputeCommandEncoder, scope: Option<BarrierScope>) {
    match scope {
        Some(scope) => encoder.memory_barrier_with_scope(scope),
        None => encoder.memory_barrier_with_resources(&[]),
    }
}

pub fn memory_barrier_with_resources(encoder: &ComputeCommandEncoder, resources: &[&dyn Allocation]) {
    encoder.memory_barrier_with_resources(&Vec::from_iter(resources.iter().filter_map(|it| it.as_resource())));
}
