//! What can go wrong in a dispatch, as data.

use assay_report::Position;
use serde::{Deserialize, Serialize};

use crate::{Access, AccessKind, Thread};

/// Something that went wrong at one place in the source.
#[derive(Clone, Debug)]
pub struct Fault {
    /// What the lowest thread did.
    pub kind: FaultKind,
    /// The innermost position in the user's code, then the calls that led there.
    pub stack: Vec<Position>,
    /// The lowest thread, by position in the grid, that made the fault.
    pub thread: Thread,
    /// How often the fault happened, over all threads.
    pub count: u64,
}

/// What went wrong.
#[derive(Clone, Debug)]
pub enum FaultKind {
    /// The access is not wholly inside its target.
    OutOfBounds(Access),
    /// An access goes through a subscript that leaves its array. It is carried out if it stays inside its target.
    Subscript {
        /// What is subscripted.
        array: Box<Subscripted>,
        /// The value of the subscript.
        index: i64,
        /// What is done to the element.
        kind: AccessKind,
    },
    /// A `simdgroup_matrix` function is called by only a part of a SIMD-group's 32 lanes.
    MissingLanes {
        /// A bit for each lane that makes the call.
        active: u32,
    },
    /// The access is below the alignment of its type.
    Misaligned(Access),
    /// The access is to a vector, and has only the alignment of its components. It is carried out.
    MisalignedVector(Access),
    /// The access writes to program-scope constants or to the data of `setBytes`.
    ReadOnly(Access),
    /// The pointer is null, or belongs to no memory that is bound or resident: its target is an address.
    Unmapped(Access),
    /// A threadgroup passed the timeout. The position is the loop that was running, if there was one.
    Timeout,
    /// Two threads touch the same bytes, unordered, or one reads a pixel that it has written with no `fence()`. The
    /// fault's own stack and thread are those of [`Race::access`], which is a write.
    Race(Box<Race>),
    /// A tainted value, which must not matter, is used. The fault's own stack and thread are those of the use.
    Tainted(Box<Tainted>),
    /// The fault's thread waits at a barrier that another live thread does not come to.
    BarrierDivergence(Box<Divergence>),
    /// A loop can never end by itself. The position is the atomic or volatile read that it repeats, if it has
    /// one, and otherwise the loop.
    Stuck(Box<Stuck>),
    /// A call leads nowhere, or goes too deep.
    InvalidCall {
        /// What is wrong with the call.
        reason: crate::CallFault,
        /// Two values whose meaning depends on the reason.
        operands: [u64; 2],
    },
    /// A texture is used in a way that its pixel format does not allow on this device.
    InvalidTexture {
        /// What is done.
        used: TextureUse,
        /// The number that the host model gave the format.
        format: u8,
    },
    /// A rule for tensors is broken.
    Violation {
        /// The rule.
        rule: crate::Rule,
        /// The values that the rule names.
        operands: [i64; 3],
    },
    /// An integer division or remainder has 0 as its divisor.
    DivisionByZero,
    /// A conversion is given a value that does not fit.
    Narrowing {
        /// What was converted.
        value: Number,
        /// The result of the conversion.
        result: Number,
        /// The name of the result's type, such as `short`.
        to: &'static str,
        /// Whether the value is a count, and the result is then compared or bounded.
        is_count: bool,
    },
    /// NaN or infinity is made from finite operands.
    NonFinite {
        /// The operands.
        operands: Vec<f64>,
        /// The NaN or infinity that the operation gave.
        result: f64,
    },
    /// A value that is used rests on something that the math mode, or a fast function, does not promise.
    FastMath {
        /// What it rests on.
        reliance: Reliance,
        /// The two values that [`Reliance`] names.
        operands: [f64; 2],
    },
}

/// A use of a texture that not every pixel format allows, in the order of the library's `__assay_texture_use`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TextureUse {
    /// An atomic operation.
    Atomic,
    /// Sampling with a linear filter.
    Filtered,
}

/// What a value rests on that fast math does not promise. Each names its two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Reliance {
    /// `(result, result)`: the terms of a sum cancel, so the result is only a rounding error.
    Cancellation,
    /// `(value, result)`: a large constant is added and taken away again, to round the value.
    Rounding,
    /// `(term, minuend)`: a term is added to a difference, and is too small to change the minuend.
    Absorption {
        /// Whether the term is a product or a function's result, which is often tiny by chance.
        is_computed: bool,
    },
    /// `(value, result)`: `x - x` or `x * 0` is NaN.
    Identity,
    /// `(value, value)`: a NaN is compared with itself.
    SelfComparison,
    /// `(value, infinity)`: a value that is not finite is compared with the constant `INFINITY`.
    InfinityComparison,
    /// `(y, x)`: the fast `atan2` is given a point on an axis, for which its formula has no case.
    Atan2,
    /// `(base, exponent)`: the fast `pow` is given a base that has no logarithm.
    Pow,
}

/// An array that is only a part of its buffer or variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Subscripted {
    /// Whether this is an array, a vector or a matrix.
    pub kind: ArrayKind,
    /// The name of the member or the variable; may be empty.
    pub name: String,
    /// Whether the array is itself an element of the named member or variable.
    pub is_inner: bool,
    /// The number of elements in the array.
    pub length: u64,
    /// The elements of all rows, if the source spells the array as the first row, as in `tile[0]`. Else `length`.
    pub flat_length: u64,
}

impl Subscripted {
    /// Whether an index that leaves the array does so to walk all rows from the first.
    pub fn is_walked_by(&self, index: i64) -> bool {
        u64::try_from(index).is_ok_and(|index| index < self.flat_length)
    }
}

/// What takes a subscript.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub enum ArrayKind {
    Array,
    Vector,
    Matrix,
}

/// A value of the kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// An integer of any width and sign.
    Integer(i128),
    /// A floating-point number of any width.
    Real(f64),
}

/// A thread at a place in the source.
#[derive(Clone, Debug)]
pub struct Party {
    /// The innermost position in the user's code, then the calls that led there.
    pub stack: Vec<Position>,
    /// The thread that was there.
    pub thread: Thread,
}

/// A data race. There is one per pair of positions, with the worst [`Harm`] seen there.
#[derive(Clone, Debug)]
pub struct Race {
    /// The write.
    pub access: Access,
    /// Whether the write is atomic. Both sides are atomic only if their [roles](crate::Role) conflict.
    pub is_atomic: bool,
    /// The other side.
    pub other: Party,
    /// The access of the other side.
    pub other_access: Access,
    /// Whether the other side is atomic.
    pub other_is_atomic: bool,
    /// What the race can do to a result.
    pub harm: Harm,
    /// An atomic passes between the two sides as a flag would, but a fence is missing on one side or both.
    pub lacks_fence: bool,
    /// An atomic passes between two threadgroups, but their memory is not `coherent(device)`.
    pub lacks_coherence: bool,
    /// An atomic side stores what it has worked out from a load of the same object.
    pub is_split_update: bool,
}

/// What a race can do to a result, worst first. Only the first is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Harm {
    /// Which side comes first decides a value that is kept or used.
    ChangesResult,
    /// A barrier lies between the sides, but its flags leave out this kind of memory.
    WrongFlags,
    /// The sides are in one SIMD-group, and only its running in lockstep orders them.
    Lockstep,
    /// The read's value reaches no device memory, branch or address.
    DiscardedRead,
    /// Both write the same value, or the write leaves what the read would see anyway.
    SameValue,
}

/// A tainted value, from where it arose to where it was used. There is one per pair of positions.
#[derive(Clone, Debug)]
pub struct Tainted {
    /// Why the value is tainted.
    pub cause: Cause,
    /// Where the taint arose. This is another thread if the value came through memory or from another lane.
    pub origin: Party,
    /// What was done with the value.
    pub used_as: Use,
}

/// Why a value is tainted.
#[derive(Clone, Debug)]
pub enum Cause {
    /// A variable of the thread was read before it was set. The origin is its declaration.
    Unset {
        /// The variable's name; may be empty.
        name: String,
    },
    /// A function ran off its end, which is the origin, without returning a value.
    NoResult,
    /// The target of an asynchronous copy, which is the origin, was read before the wait for it.
    PendingCopy,
    /// Threadgroup or device memory was read that nothing had written. The origin is the read.
    Unwritten(Access),
    /// A SIMD-group function read a lane that was not active.
    InactiveLane {
        /// The inactive lane.
        lane: u32,
    },
    /// A shuffle named a lane that its group does not have.
    NoSuchLane {
        /// The lane that was named.
        lane: u32,
        /// The lanes in the group: 4 or 32.
        width: u32,
    },
    /// A signed sum or product across lanes overflowed.
    OverflowAcrossLanes {
        /// `+` or `*`.
        operator: char,
        /// Nearly the true result.
        estimate: f64,
        /// The result after wrapping.
        result: i32,
    },
    /// An infinity was made from finite values, or a NaN from those and such infinities.
    NonFinite {
        /// The operands; none if they are those of several lanes.
        operands: Vec<f64>,
        /// The NaN or infinity that the operation gave.
        result: f64,
        /// Where an infinity among the operands was made.
        infinity: Option<Vec<Position>>,
    },
    /// A signed operation overflowed.
    Overflow {
        /// `+`, `-` or `*`.
        operator: char,
        /// The two operands.
        operands: [i64; 2],
        /// The width of the operation's type.
        bits: u32,
    },
}

/// What is done with a value.
#[derive(Clone, Debug)]
pub enum Use {
    /// The value is written to a buffer or a texture.
    Stored(Access),
    /// The value decides a branch.
    Branch,
    /// The value is part of an address.
    Address,
}

/// Threads of one group that do not meet at a barrier.
#[derive(Clone, Debug)]
pub struct Divergence {
    /// Whether the barrier is a `simdgroup_barrier`, which only the threads of one SIMD-group must reach.
    pub is_simdgroup: bool,
    /// Whether the barrier's flags are `mem_none`.
    pub orders_nothing: bool,
    /// Whether it stands for an operation on tensors, whose scope is the threadgroup.
    pub is_operation: bool,
    /// A thread that did not come.
    pub absent: Thread,
    /// The barrier that the absent thread waited at instead. `None` if it went on to the kernel's end.
    pub other_barrier: Option<Vec<Position>>,
}

/// A loop that repeats with nothing changing.
#[derive(Clone, Debug)]
pub struct Stuck {
    /// What the loop waits for.
    pub wait: Wait,
    /// The memory that the loop reads again and again, if any.
    pub polled: Option<Access>,
    /// The loop, then the calls that led there.
    pub loop_stack: Vec<Position>,
}

/// What a loop waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// A write by another threadgroup, which may never come: Metal does not promise that the other runs meanwhile.
    OtherThreadgroup,
    /// A lane of its own SIMD-group, which cannot run until the loop has ended.
    OwnSimdgroup,
    /// A compare-exchange that expects a NaN, which equals nothing.
    NanExchange,
    /// Something that no thread is left to do.
    Nothing,
}
