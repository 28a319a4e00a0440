//! Heaps: resources that share a budget and become resident together.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::call_site::misuse;
use crate::resource::{Allocation, Backed};
use crate::{Buffer, Device, Result, Texture, TextureDescriptor};

/// The counterpart of an automatic `MTLHeap`.
///
/// Each resource has memory of its own, so an overrun from one into the next is still caught.
#[derive(Clone)]
pub struct Heap(Arc<HeapState>);

struct HeapState {
    device: Device,
    size: usize,
    /// Each with the bytes that it takes of `size`.
    members: Mutex<Vec<(Weak<Allocation>, usize)>>,
}

impl Device {
    /// A heap with room for `size` bytes of resources.
    pub fn make_heap(&self, size: usize) -> Heap {
        Heap(Arc::new(HeapState { device: self.clone(), size, members: Mutex::default() }))
    }
}

impl Heap {
    /// Bytes that it has room for.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// Bytes that its live resources take. A real heap also pads each of them.
    pub fn used_size(&self) -> usize {
        used_size(&mut self.0.members.lock())
    }

    /// A buffer of `length` bytes in the heap.
    #[track_caller]
    pub fn make_buffer(&self, length: usize) -> Result<Buffer> {
        self.adopt(self.0.device.make_buffer(length)?)
    }

    /// A texture in the heap.
    #[track_caller]
    pub fn make_texture(&self, descriptor: &TextureDescriptor) -> Result<Texture> {
        self.adopt(self.0.device.make_texture(descriptor)?)
    }

    /// Counts a new resource in. Its first allocation holds its contents.
    #[track_caller]
    fn adopt<R: Backed>(&self, resource: R) -> Result<R> {
        let allocations = resource.allocations();
        let length = allocations[0].length();
        let mut members = self.0.members.lock();
        let free = self.0.size - used_size(&mut members);
        if length > free {
            let message = format!("the heap has {free} of its {} bytes free, too few for {length}", self.0.size);
            let help = "Metal returns nil for it: make the heap larger, or release one of its resources first";
            return Err(self.0.device.recorded(misuse(message).help(help)));
        }
        members.extend(allocations.iter().map(Arc::downgrade).zip([length].into_iter().chain(std::iter::repeat(0))));
        Ok(resource)
    }

    pub(crate) fn device(&self) -> &Device {
        &self.0.device
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn allocations(&self) -> Vec<Arc<Allocation>> {
        self.0.members.lock().iter().filter_map(|(member, _)| member.upgrade()).collect()
    }
}

/// Forgets the members that were released, and adds up the rest.
fn used_size(members: &mut Vec<(Weak<Allocation>, usize)>) -> usize {
    members.retain(|(member, _)| member.strong_count() > 0);
    members.iter().map(|&(_, size)| size).sum()
}
