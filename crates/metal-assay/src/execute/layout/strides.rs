//! Finds a host that gives each element more room than the kernel does, where the host's structure is unknown.
//!
//! The kernel then touches as many elements as there are, and only the first part of the buffer. So does a kernel
//! whose buffer is padded or pooled. What tells them apart is the data: its padding repeats at the host's stride.

use std::ops::Range;

use assay_engine::{ByteSet, Outcome};
use assay_module::Layout;

use super::members::has_vector_of_three;
use super::{Data, Disagreement, Source, leaves};
use crate::HostLayout;
use crate::memory::MemoryAccess;

/// How many elements are looked at.
const SAMPLE: u64 = 64;
/// Fewer elements than this may have columns of zeros by chance.
const ENOUGH: u64 = 4;
/// The largest alignment that hosts pad an element to, which is that of a `constant` buffer's offset on some Macs.
const LARGEST_ALIGNMENT: u64 = 256;
const LARGEST_ELEMENT: u64 = 1024;

pub(super) fn check(data: &Data<'_>, outcome: &Outcome, access: &MemoryAccess<'_>) -> Option<Disagreement> {
    let Source::Buffer(allocation, offset) = data.source else { return None };
    let (kernel, is_indexed) = data.element();
    if !is_indexed
        || !matches!(kernel.layout, Layout::Struct(_) | Layout::Vector(_, 3))
        || data.host_type.as_ref().is_some_and(|host| host.is_struct())
    {
        return None;
    }
    let footprint = outcome.footprints.iter().find(|footprint| footprint.memory == allocation.id())?;
    let end_of = |sets: [&ByteSet; 2]| {
        sets.iter().filter_map(|set| set.hull()).map(|hull| hull.end.saturating_sub(offset as u64)).max().unwrap_or(0)
    };
    let written = end_of([&footprint.written, &footprint.atomic_written]);
    let (size, count) = (kernel.size, written.max(end_of([&footprint.read, &footprint.atomic_read])));
    let count = count.div_ceil(size.max(1));
    if count < 2 || !data.length.is_multiple_of(count) {
        return None;
    }
    let stride = data.length / count;
    if stride <= size || stride > LARGEST_ALIGNMENT.max(4 * size) || size > LARGEST_ELEMENT {
        return None;
    }

    let is_row = |host: &std::sync::Arc<crate::HostType>| {
        matches!(host.layout, HostLayout::Array(..)) && host.size == stride && host.innermost().size > 1
    };
    // What the dispatch has written no longer shows how the host laid it out.
    let intact = written.div_ceil(stride).max(count.saturating_sub(SAMPLE))..count;
    // Allocators hand out untracked buffers again, which then end in the data of an earlier, larger use.
    let seems_padded = || {
        allocation.tracker.is_some()
            && (offset == 0 && is_ragged(data, count, stride, access)
                || is_padded_at(data, stride, intact, access) == Some(true))
    };
    if !data.host_type.as_ref().is_some_and(is_row) && !seems_padded() {
        return None;
    }
    let fact =
        format!("its {count} elements seem to be {stride} bytes apart on the host, and are {size} in the kernel");
    let fix = if has_vector_of_three(kernel) {
        "a `packed_` vector of three has no padding, and `simd_float3` and `SIMD3` do: make both sides alike"
    } else {
        "give both sides the same members, with the same types and padding"
    };
    Some(Disagreement::warning(fact, fix))
}

/// Whether the data ends inside one of the kernel's elements, at a length that no allocator would have rounded to.
fn is_ragged(data: &Data<'_>, count: u64, stride: u64, access: &MemoryAccess<'_>) -> bool {
    let (length, size) = (data.length, data.element().0.size);
    let is_rounded = length - count * size < 1 << length.trailing_zeros();
    let mut end = (length - stride).max(count * size)..length;
    count >= ENOUGH
        && !length.is_multiple_of(size)
        && !length.is_multiple_of(LARGEST_ALIGNMENT)
        && !is_rounded
        && end.any(|offset| data.bits(offset, 1, access) != Some(0))
}

/// Whether these elements, at this stride, hold no more numbers than the kernel's do, with zeros in the same places.
fn is_padded_at(data: &Data<'_>, stride: u64, elements: Range<u64>, access: &MemoryAccess<'_>) -> Option<bool> {
    let kernel = data.element().0;
    let numbers = leaves::of_kernel(kernel);
    let unit = numbers.iter().map(|leaf| leaf.size).min()?;
    let needed: u64 = numbers.iter().map(|leaf| leaf.size / unit).sum();
    let is_set = |offset: &u64| data.bits(*offset, unit, access).is_some_and(|bits| bits != 0);
    let set_in = |bytes: Range<u64>| bytes.step_by(unit as usize).filter(is_set);
    // A buffer with room to spare ends in zeros.
    let last = elements.clone().next_back()?;
    set_in((last * stride).max(elements.end * kernel.size)..data.length).next()?;
    if !stride.is_multiple_of(unit) {
        return None;
    }

    let columns = |period: u64| {
        let mut is_used = vec![false; (period / unit) as usize];
        set_in(elements.start * stride..data.length)
            .for_each(|offset| is_used[(offset % period / unit) as usize] = true);
        is_used.into_iter().filter(|&is_used| is_used).count() as u64
    };
    let used = columns(stride);
    let is_telling = used == needed || used < needed && elements.end - elements.start >= ENOUGH;
    // Elements that the kernel has no need of have their zeros in the same places as the others.
    Some(is_telling && used * kernel.size < columns(kernel.size) * stride)
}
