//! Heaps and residency sets.

use metal_assay::raw::{MTLResourceOptions, make_heap_buffer};
use metal_assay::{CommandBuffer, CommandQueue, Heap, ResidencySet};

use crate::call::Call;
use crate::foreign::Objects;
use crate::generated::as_allocation;
use crate::object::{Made, Object, given};

/// A buffer in a heap, with the heap's storage mode. `offset` is null unless that is a placement heap.
#[unsafe(no_mangle)]
pub extern "C" fn assay_make_heap_buffer(
    call: &mut Call,
    heap: Option<&Object>,
    length: usize,
    offset: Option<&usize>,
) -> Made {
    call.on_any(heap, |maker| {
        let buffer = make_heap_buffer(maker.get::<Heap>()?, length, None, offset.copied())?;
        Ok(buffer.and_then(|buffer| maker.sibling(buffer)))
    })
}

/// The same, with `MTLResourceOptions` that must agree with the heap's.
#[unsafe(no_mangle)]
pub extern "C" fn assay_make_heap_buffer_with_options(
    call: &mut Call,
    heap: Option<&Object>,
    length: usize,
    options: usize,
    offset: Option<&usize>,
) -> Made {
    call.on_any(heap, |maker| {
        let options = MTLResourceOptions(options).model().map_err(|unmapped| unmapped.error(&maker.device))?;
        let buffer = make_heap_buffer(maker.get::<Heap>()?, length, options, offset.copied())?;
        Ok(buffer.and_then(|buffer| maker.sibling(buffer)))
    })
}

/// Commits a residency set with these resources and heaps, and no others.
#[unsafe(no_mangle)]
pub extern "C" fn assay_commit_residency_set(call: &mut Call, set: Option<&Object>, allocations: Objects) {
    call.on(set, |set: &ResidencySet| {
        set.remove_all_allocations();
        for allocation in allocations.each("Resource", as_allocation)? {
            allocation.add_to(set);
        }
        set.commit();
        Ok(())
    });
}

/// Starts or ends the residency of a set: for all work if `user` is null, or else for a queue or a command buffer.
/// It cannot be ended for a command buffer.
#[unsafe(no_mangle)]
pub extern "C" fn assay_set_resident(call: &mut Call, set: Option<&Object>, user: Option<&Object>, is_resident: bool) {
    call.on(set, |set: &ResidencySet| {
        match (user, user.and_then(Object::as_a::<CommandBuffer>), is_resident) {
            (None, _, true) => set.request_residency(),
            (None, _, false) => set.end_residency(),
            (_, Some(commands), true) => commands.use_residency_set(set),
            (_, _, true) => given::<CommandQueue>(user)?.add_residency_set(set),
            (_, _, false) => given::<CommandQueue>(user)?.remove_residency_set(set),
        }
        Ok(())
    });
}
