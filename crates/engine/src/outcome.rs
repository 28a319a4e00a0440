//! What a dispatch did, as data. The host model puts it into words.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use assay_module::Scalar;
use assay_report::{EngineKind, Position};
use serde::{Deserialize, Serialize};

use crate::{ByteSet, Fault, Role};

/// The result of one dispatch.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// One per position, kind, direction and target, in source order.
    pub faults: Vec<Fault>,
    /// One per buffer argument or resident memory that was written.
    pub written: Vec<Written>,
    /// One per buffer or texture that was touched, if the kernel was built to check for hazards.
    pub footprints: Vec<Footprint>,
    /// A barrier that threads waited at after others had returned, if barriers are checked. It is not among the
    /// faults, since Apple's GPUs allow it. Its kind is [`BarrierDivergence`](crate::FaultKind::BarrierDivergence).
    pub returned_early: Option<Fault>,
    /// About how long the dispatch would have taken, if it was ended for passing
    /// [`MAX_DISPATCH_TIME`](crate::MAX_DISPATCH_TIME).
    pub too_long: Option<Duration>,
    /// The counters of [`Needs::coverage`](crate::Needs::coverage).
    pub counts: Vec<u64>,
    /// What the kernel logged, ordered by thread.
    pub log: Vec<LogMessage>,
    /// Wall time, without compiling.
    pub elapsed: Duration,
    /// The engine that computed the results.
    pub engine: EngineKind,
}

/// A read or write by one thread.
#[derive(Clone, Debug)]
pub struct Access {
    /// Whether the access reads or writes.
    pub kind: AccessKind,
    /// What the pointer came from.
    pub target: Target,
    /// Bytes from the start of the target, not from the binding's offset.
    pub offset: i64,
    /// Bytes accessed.
    pub size: u64,
    /// The alignment that the access's type needs.
    pub alignment: u64,
    /// Bytes in the target.
    pub length: u64,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
        /// The variable's name; empty for a temporary.
        name: String,
        /// `thread`, `threadgroup` or `constant`.
        address_space: &'static str,
        /// Bytes in one innermost element if it is an array, else in the variable.
        element_size: u64,
        /// The lengths of the arrays around those elements, outermost first; empty if it is no plain array.
        dimensions: Vec<u64>,
        /// The type of the variable's numbers, if they have just one. Every integer counts as signed.
        scalar: Option<Scalar>,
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

impl Thread {
    /// Orders threads as a flat index into the grid would.
    pub fn rank(self) -> [u32; 3] {
        let [x, y, z] = self.position_in_grid;
        [z, y, x]
    }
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

/// Exactly the bytes of one [`Memory`](crate::Memory) that a dispatch touched. Faulty accesses touch nothing.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// The [`Memory::id`](crate::Memory::id) of the memory.
    pub memory: u32,
    /// The bytes of plain loads.
    pub read: ByteSet,
    /// The bytes of plain stores.
    pub written: ByteSet,
    /// The bytes of atomic loads.
    pub atomic_read: ByteSet,
    /// The bytes of all other atomics.
    pub atomic_written: ByteSet,
    /// The places in the source that touched the memory, in source order.
    pub touches: Arc<[Touch]>,
}

impl Footprint {
    /// The four sets of bytes, in the order of their declaration.
    pub fn sets_mut(&mut self) -> [&mut ByteSet; 4] {
        [&mut self.read, &mut self.written, &mut self.atomic_read, &mut self.atomic_written]
    }
}

/// What one place in the source did to a buffer.
#[derive(Clone, Debug)]
pub struct Touch {
    /// The innermost position in the user's code, then the calls that led there.
    pub stack: Vec<Position>,
    /// Whether the access reads or writes.
    pub kind: AccessKind,
    /// Whether the access is atomic.
    pub is_atomic: bool,
    /// What the access is for, if it is an atomic whose bytes are in an atomic set.
    pub role: Role,
    /// An argument or an address.
    pub target: Target,
    /// From the lowest byte touched to the highest, counted from the start of the buffer.
    pub span: Range<u64>,
}

/// The constant parts of a call of `os_log`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LogCall {
    /// The format string.
    pub format: String,
    /// The first name that the `os_log` object was made with.
    pub subsystem: String,
    /// The second.
    pub category: String,
    /// An `MTLLogLevel`.
    pub level: u8,
}

/// One call of `os_log`.
#[derive(Clone, Debug)]
pub struct LogMessage {
    /// The thread that made the call.
    pub thread: Thread,
    /// What the source says of the message.
    pub call: Arc<LogCall>,
    /// Integers extended to 64 bits, floats as the bits of an `f64`, vectors by component.
    pub arguments: Vec<u64>,
}
