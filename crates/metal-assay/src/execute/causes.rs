//! The likely cause of a fault, guessed from coincidences between the sizes of the grid and of the data.

use assay_engine::Thread;
use assay_module::{DataType, Layout};
use assay_report::{Finding, counted};

use super::grid::Shape;
use super::place::{Place, Storage};

const POINTER_SIZE: u64 = 8;

const POINTER_SIZED: &str = "8 bytes is the size of a pointer: if the length came from `sizeof(pointer)`, \
                             pass the element count times the element size instead";

/// Likely causes of an access outside `place`, each with its fix.
pub(super) fn overrun(shape: Shape, thread: &Thread, place: &Place<'_>) -> Vec<String> {
    let overrun = Overrun { shape, thread, place };
    if let Some(cause) = overrun.negative_index() {
        return vec![cause];
    }
    let likely = match place.storage {
        Storage::Buffer | Storage::Bytes if place.element_type.is_some_and(has_pointers) => {
            vec![overrun.other_padding().and(place.element_type.map(pointer_members)), overrun.rounded_up_grid()]
        }
        Storage::Buffer if place.is_array => vec![overrun.packed_vectors(), overrun.rounded_up_grid()],
        Storage::Buffer | Storage::Bytes => vec![
            overrun.pointer_sized(),
            overrun.threadgroups_count_elements(),
            overrun.packed_vectors(),
            overrun.count_as_buffer_length(),
            overrun.other_padding(),
            overrun.rounded_up_grid(),
        ],
        Storage::ThreadgroupArgument => vec![overrun.count_as_threadgroup_length()],
        Storage::Texture(_) | Storage::ThreadgroupVariable | Storage::Variable => Vec::new(),
    };
    // Where the numbers fit several causes, the two most telling are named.
    let mut likely = likely.into_iter().flatten();
    let first = likely.next().or_else(|| overrun.spare_threads());
    let first =
        first.unwrap_or_else(|| format!("keep the index below {}, or make room for more elements", place.count()));
    [first].into_iter().chain(likely.next().map(|second| format!("or else {second}"))).collect()
}

struct Overrun<'a> {
    shape: Shape,
    /// The first thread to do it.
    thread: &'a Thread,
    place: &'a Place<'a>,
}

impl Overrun<'_> {
    fn negative_index(&self) -> Option<String> {
        // A small negative number, after a trip through `uint`.
        let wrapped = ((1 << 32) - (1 << 20)..1 << 32).contains(&self.place.index);
        let index = if wrapped { self.place.index - (1 << 32) } else { self.place.index };
        let how = if wrapped { ", wrapped around as an unsigned number" } else { "" };
        (index < 0)
            .then(|| format!("the index is {index}{how}: guard the subtraction at the lower edge, or use a wider type"))
    }

    fn pointer_sized(&self) -> Option<String> {
        let whole_buffer = self.place.storage == Storage::Buffer && self.place.binding_offset == 0;
        (whole_buffer && self.place.length == POINTER_SIZE).then(|| POINTER_SIZED.to_owned())
    }

    /// `dispatchThreadgroups` was given the number of threads.
    fn threadgroups_count_elements(&self) -> Option<String> {
        let (groups, size) = (self.shape.threadgroups(), self.shape.threads_per_threadgroup);
        if !self.shape.by_threadgroups || groups.volume() == 1 || size.volume() == 1 {
            return None;
        }
        // With several values per thread the counts differ, but the grid still fits the data up to `groups`.
        let at_edge =
            |axis: usize| groups.axes()[axis] > 1 && self.thread.position_in_grid[axis] as usize == groups.axes()[axis];
        let (count, total) = (self.place.count(), groups.volume());
        let image = groups.rank() > 1 && count.is_multiple_of(total) && (1..=4).contains(&(count / total));
        (count == total || image || (0..3).any(at_edge)).then(|| {
            let right = groups.zip(size, usize::div_ceil);
            let guard = if right.zip(size, usize::saturating_mul) == groups { "" } else { " and guard the excess" };
            format!(
                "the threadgroup count ({groups}) equals the element count, but `dispatchThreadgroups` counts groups, \
                 not threads, so {} threads run: dispatch {right} threadgroups of {size}{guard}, or use `dispatchThreads`",
                self.shape.threads
            )
        })
    }

    /// The host packed vectors of three, which the kernel pads to four.
    fn packed_vectors(&self) -> Option<String> {
        let data_type = self.place.element_type?;
        let packed = unpadded_size(data_type)?;
        let length = self.place.length;
        let fits = !length.is_multiple_of(data_type.size) || self.rounds_up_to_grid(length / packed);
        (length.is_multiple_of(packed) && fits).then(|| {
            let DataType { name, size, .. } = data_type;
            format!(
                "`{name}` takes {size} bytes, not {packed}, and {length} bytes are {} packed elements: \
                 declare `packed_{name}`, or pad each element on the host",
                length / packed
            )
        })
    }

    fn other_padding(&self) -> Option<String> {
        let length = self.place.length;
        let DataType { name, size, layout: Layout::Struct(_), .. } = self.place.element_type? else { return None };
        (!length.is_multiple_of(*size)).then(|| {
            format!(
                "{length} bytes are not a whole number of `{name}`, which takes {size}: \
                 check that the host lays it out with the same padding"
            )
        })
    }

    /// The length in bytes fits the grid as a number of elements would.
    fn count_as_buffer_length(&self) -> Option<String> {
        let (&Place { length, element_size, .. }, threads) = (self.place, self.shape.threads);
        let one_each =
            length == threads.volume() || self.shape.threadgroups().volume() > 1 && self.rounds_up_to_grid(length);
        // With several elements per thread, 4-byte ones still run out a quarter of the way through the grid.
        let runs_out =
            |axis: usize| u64::from(self.thread.position_in_grid[axis]) * element_size == threads.axes()[axis] as u64;
        let several_each = length.is_multiple_of(threads.volume()) && (0..3).any(runs_out);
        self.count_as_length().filter(|_| one_each || several_each)
    }

    fn count_as_threadgroup_length(&self) -> Option<String> {
        self.count_as_length().filter(|_| self.place.length == self.shape.full_threadgroup().volume())
    }

    fn count_as_length(&self) -> Option<String> {
        let Place { length, element_size, .. } = *self.place;
        (element_size > 1).then(|| {
            format!(
                "the length, {length}, looks like an element count, but lengths are in bytes: \
                 {length} elements of {element_size} bytes need {}",
                length.saturating_mul(element_size)
            )
        })
    }

    fn rounded_up_grid(&self) -> Option<String> {
        let (threads, count) = (self.shape.threads.volume(), self.place.count());
        (self.takes_own_element() && threads > count && self.rounds_up_to_grid(count)).then(|| {
            format!(
                "the grid is rounded up to {threads} threads for {}, and nothing guards the last {}: \
                 return early where the index is {count} or more, or use `dispatchThreads`",
                counted(count, "element"),
                threads - count
            )
        })
    }

    /// Weaker signs that there are more threads than the data has work for.
    fn spare_threads(&self) -> Option<String> {
        let (shape, count) = (self.shape, self.place.count());
        let elements = counted(count, "element");
        match self.place.storage {
            Storage::Texture(_) | Storage::Variable => return None,
            Storage::ThreadgroupArgument | Storage::ThreadgroupVariable => {
                let threads = shape.full_threadgroup().volume();
                return (threads > count).then(|| {
                    format!("a threadgroup has {threads} threads for {elements}: make room for more, or use smaller threadgroups")
                });
            }
            Storage::Buffer | Storage::Bytes => {}
        }
        let (threads, groups, size) =
            (shape.threads, shape.threadgroups().axes(), shape.threads_per_threadgroup.axes());
        let in_last_threadgroup = |axis: usize| {
            groups[axis] > 1 && size[axis] > 1 && self.thread.threadgroup[axis] as usize == groups[axis] - 1
        };
        let is_last_thread = self.thread.position_in_grid.map(|axis| axis as usize + 1) == threads.axes();
        if self.takes_own_element() {
            Some(format!("the grid has {threads} threads for {elements}: dispatch fewer, or make the buffer longer"))
        } else if is_last_thread && threads.volume() > 1 {
            Some(format!(
                "only the last thread does this: where a thread touches a neighbour or several elements, \
                 check each index against {count}"
            ))
        } else if shape.by_threadgroups && (0..3).any(in_last_threadgroup) {
            Some(format!(
                "this starts in the last threadgroup, so the grid of {threads} threads may be larger than the data: \
                 dispatch fewer threadgroups, or return early in the threads outside it"
            ))
        } else {
            None
        }
    }

    /// Whether the index is the thread's position in a grid of one dimension.
    fn takes_own_element(&self) -> bool {
        self.shape.threads.rank() == 1 && self.place.index == i64::from(self.thread.position_in_grid[0])
    }

    /// Whether the grid is what one gets by rounding `count` up to whole threadgroups.
    fn rounds_up_to_grid(&self, count: u64) -> bool {
        let spare = self.shape.threads.volume().checked_sub(count);
        spare.is_some_and(|spare| {
            spare == 0 || self.shape.by_threadgroups && spare < self.shape.full_threadgroup().volume()
        })
    }
}

fn has_pointers(data_type: &DataType) -> bool {
    matches!(&data_type.layout, Layout::Struct(members) if members.iter().any(|it| matches!(it.data_type.layout, Layout::Pointer(_))))
}

fn pointer_members(DataType { name, .. }: &DataType) -> String {
    format!(
        "`{name}` has pointer members, and each is a `gpuAddress` of 8 bytes: if the host stores the values themselves, \
         declare them without `*`"
    )
}

/// Why `given` bytes may have been bound where one `data_type` is needed.
pub(super) fn too_short(data_type: &DataType, given: u64, is_array: bool) -> String {
    let DataType { name, size, .. } = data_type;
    let scalar_size = innermost(data_type).size;
    if given == 0 {
        "bind at least one element, at an offset inside the buffer".to_owned()
    } else if unpadded_size(data_type) == Some(given) {
        format!("`{name}` is padded to {size} bytes: pass a fourth component, or declare `packed_{name}`")
    } else if has_pointers(data_type) {
        pointer_members(data_type)
    } else if is_array {
        format!("pass an array of at least {size} bytes, or declare the type of the array's elements")
    } else if given == POINTER_SIZE {
        POINTER_SIZED.to_owned()
    } else if scalar_size < *size && given * scalar_size == *size {
        format!("{given} is the number of values in it, but lengths are in bytes, and each takes {scalar_size}")
    } else {
        "check that the host uses the same type, with the same padding".to_owned()
    }
}

pub(super) const AWAITS_COMMIT: &str = "it was added to a residency set, but that counts only after the set's `commit`";
const WHERE_NOT_RESIDENT: &str = "on a real GPU its reads may give 0 and its writes be lost, with no error; \
    a small buffer can work by luck, so this tends to show only as the data grows";

/// Adds the cure for a resource that was not made resident before `event`.
pub(super) fn not_resident(finding: Finding, event: &str) -> Finding {
    finding
        .help(format!("call `useResource` for it before {event}, in every encoder (in a job, add a `use` step)"))
        .help(WHERE_NOT_RESIDENT)
}

/// The same for Metal 4.
pub(super) fn not_in_a_set(finding: Finding) -> Finding {
    finding
        .help(
            "in Metal 4, only a residency set makes it resident: add it to one, `commit` that, and give it to the queue, \
             or to the command buffer after each `beginCommandBuffer`",
        )
        .help(WHERE_NOT_RESIDENT)
}

/// The bytes of the components of a vector that has padding after them.
fn unpadded_size(data_type: &DataType) -> Option<u64> {
    let Layout::Vector(scalar, components) = data_type.layout else { return None };
    Some(scalar.size() * u64::from(components)).filter(|&size| size < data_type.size)
}

/// What is left after unwrapping arrays and structures of one member.
fn innermost(data_type: &DataType) -> &DataType {
    match &data_type.layout {
        Layout::Array(element, _) => innermost(element),
        Layout::Struct(members) if members.len() == 1 => innermost(&members[0].data_type),
        _ => data_type,
    }
}
