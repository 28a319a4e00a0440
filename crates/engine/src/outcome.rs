//! What a dispatch did, as data. The host model puts it into words.

use std::ops::Range;
use std::time::Duration;

use assay_report::Position;

/// The result of one dispatch.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// One per position, kind, direction and target, in source order.
    pub faults: Vec<Fault>,
    /// One per buffer argument or resident memory that was written.
    pub written: Vec<Written>,
    /// What the kernel logged, ordered by thread.
    pub log: Vec<LogMessage>,
    /// Wall time, without compiling.
    pub elapsed: Duration,
}

/// Something that went wrong at one place in the source.
#[derive(Clone, Debug)]
pub struct Fault {
    /// What the lowest thread did.
    pub kind: FaultKind,
    /// The innermost position in the user's code, then the calls that led there.
    pub stack: Vec<Position>,
    /// The lowest thread, by position in the grid, that did it.
    pub thread: Thread,
    /// How often it happened, over all threads.
    pub count: u64,
}

/// What went wrong.
#[derive(Clone, Debug)]
pub enum FaultKind {
    /// The access is not wholly inside its target.
    OutOfBounds(Access),
    /// The access is below the alignment of its type.
    Misaligned(Access),
    /// The access writes to program-scope constants or to the data of `setBytes`.
    ReadOnly(Access),
    /// The pointer is null, or belongs to no memory that is bound or resident: its target is an address.
    Unmapped(Access),
    /// The dispatch passed its timeout. The position is the loop that was running, if there was one.
    Timeout,
}

/// A read or write by one thread.
#[derive(Clone, Debug)]
pub struct Access {
    /// What it does.
    pub kind: AccessKind,
    /// What the pointer came from.
    pub target: Target,
    /// Bytes from the start of the target, not from the binding's offset.
    pub offset: i64,
    /// Bytes accessed.
    pub size: u64,
    /// The alignment that its type needs.
    pub alignment: u64,
    /// Bytes in the target.
    pub length: u64,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum AccessKind {
    /// A load, atomic or not.
    Read,
    /// A store, or an atomic that may change memory.
    Write,
}

/// The allocation that a pointer came from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// The kernel's argument at this place in its parameter list.
    Argument(usize),
    /// A variable that the source declares.
    Variable {
        /// Its name; empty for a temporary.
        name: String,
        /// `thread`, `threadgroup` or `constant`.
        address_space: &'static str,
        /// Bytes in one innermost element if it is an array, else in the variable.
        element_size: u64,
    },
    /// The memory with this [`Memory::id`](crate::Memory::id), reached through a `gpuAddress`. 0 is the null pointer.
    Address(u32),
}

/// A thread of a dispatch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Thread {
    /// `thread_position_in_grid`.
    pub position_in_grid: [u32; 3],
    /// `threadgroup_position_in_grid`.
    pub threadgroup: [u32; 3],
    /// `thread_position_in_threadgroup`.
    pub position_in_threadgroup: [u32; 3],
}

/// The writes to one buffer, atomics left out.
#[derive(Clone, Debug)]
pub struct Written {
    /// An argument or an address.
    pub target: Target,
    /// From the lowest byte written to the highest, counted from the start of the buffer.
    pub range: Range<u64>,
    /// The sum of the sizes of all writes.
    pub bytes: u64,
}

/// One call of `os_log`.
#[derive(Clone, Debug)]
pub struct LogMessage {
    /// Who logged it.
    pub thread: Thread,
    /// The format string.
    pub format: String,
    /// Integers extended to 64 bits, floats as the bits of an `f64`, vectors by component.
    pub arguments: Vec<u64>,
}
