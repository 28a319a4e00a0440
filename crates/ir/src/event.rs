//! What generated code tells the engine of, beside its accesses.

use assay_engine::{AccessKind, CallFault, Reliance, Rule, Subscripted, TextureUse};
use serde::{Deserialize, Serialize};

use crate::{Binary, Block, Combine, Value};

/// What an [`Op::Notice`](crate::Op::Notice) is about. Its operands follow each variant's description.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Event {
    /// The lanes come to a barrier.
    Barrier {
        /// Its place among the source's barriers. The copies in an unrolled loop have the same, and so have
        /// those in the instantiations of a template that a branch picks between.
        number: usize,
        /// Only one SIMD-group meets there.
        is_simdgroup: bool,
        /// The memory that it orders.
        flags: Flags,
    },
    /// `(pass)`: the lanes are about to come to a threadgroup barrier, in this pass of the loops around it.
    Pass {
        /// The number of the barrier.
        number: usize,
        /// The flags of the barrier.
        flags: Flags,
    },
    /// The lanes pass `atomic_thread_fence`, or the fence of an atomic or a barrier that has a memory order.
    Fence {
        /// The memory that it orders.
        flags: Flags,
        /// Whether it orders that for other threadgroups too.
        is_device_wide: bool,
        /// Which accesses it orders.
        order: FenceOrder,
    },
    /// `(origin)`: the lanes call `fence()` on the texture whose texels are there.
    TextureFence,
    /// The lanes have nothing left to do.
    Leave {
        /// The barriers that lead here with no loop's back edge between.
        follows: Vec<usize>,
        /// The barriers of the source's loops that this comes after.
        ends_loop_of: Vec<usize>,
    },
    /// `(is_busy_wait)`: a loop is about to repeat with all that decides its branches unchanged. A busy wait writes to
    /// memory as it goes, but only its polls can end it.
    Stall,
    /// `(left, right)`: a signed operation of this many bits overflows. Gives a [`Label`](crate::Label).
    Overflow(Binary, u32),
    /// `(lane)`: a shuffle reads an inactive lane. Gives a [`Label`](crate::Label).
    InactiveLane,
    /// `(id)`: a shuffle names a lane that a group of so many does not have. Gives a [`Label`](crate::Label).
    NoSuchLane(u32),
    /// `(the bits of a float near the true result, the result)`: a signed sum or product across lanes overflows. Gives
    /// a [`Label`](crate::Label).
    OverflowAcrossLanes(Combine),
    /// `(the highest label of the operands, result, operands…)`, those as the bits of floats: an infinity is made from
    /// finite values, or a NaN from those and such infinities. Gives a [`Label`](crate::Label).
    LeavesFinite {
        /// How many operands there are; none across lanes.
        operands: usize,
    },
    /// A NaN that may have been made here is stored.
    StoredNan,
    /// `(index)`: an access goes through a subscript that leaves its array.
    Subscript(Box<Subscripted>, AccessKind),
    /// These lanes, which are not all, call a `simdgroup_matrix` function.
    MissingLanes,
    /// `(label)`: a tainted value decides a branch.
    Branch,
    /// `(label)`: a tainted value is part of an address.
    Address,
    /// `(a, b)`: a call leads nowhere, or goes too deep.
    InvalidCall(CallFault),
    /// `(format)`: a texture's pixel format does not allow this use.
    InvalidTexture(TextureUse),
    /// `(a, b, c)`: a rule for tensors is broken.
    Violation(Rule),
    /// The lanes come to another line of the source.
    Line,
    /// The lanes go round the source's loop with this index again.
    Repeat(usize),
    /// `(origin, offset)`: the source's variable with this index is declared, and can be read there.
    Variable(usize),
    /// The lanes come to a block.
    Enter(Block),
    /// `(lane)`: the lanes are about to do this shuffle.
    Shuffle(Value),
    /// `(offset)`: the lanes are about to make this access. If its slot is not known, the operand is its address.
    Access(Value),
    /// An integer is divided by zero.
    DivisionByZero,
    /// `(value, result)`: a conversion is given a value that does not fit.
    Narrowing {
        /// The type of the value.
        from: NumberType,
        /// The type of the result.
        to: NumberType,
        /// Whether the value is a count, and the result is then compared or bounded.
        is_count: bool,
    },
    /// `(result, operands…)`, as the bits of floats: only the result is NaN or infinite.
    NonFinite {
        /// How many operands there are.
        operands: usize,
    },
    /// `(a, b)`, as the bits of floats: a value rests on something that fast math does not promise.
    FastMath(Reliance),
}

/// The type of an event's operand. Any real one is given as the bits of a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "named as in Metal")]
pub enum NumberType {
    Integer { bits: u32, is_signed: bool },
    Half,
    Bfloat,
    Float,
}

impl Event {
    /// How many operands follow the condition.
    pub fn operands(&self) -> usize {
        use Event::*;
        match self {
            Barrier { .. } | Fence { .. } | Leave { .. } | StoredNan | MissingLanes | Line | DivisionByZero => 0,
            Pass { .. } | TextureFence | Stall | InactiveLane | NoSuchLane(_) | Subscript(..) | Branch | Address => 1,
            Overflow(..) | OverflowAcrossLanes(_) | InvalidCall(_) | Narrowing { .. } | FastMath(_) => 2,
            Repeat(_) | Enter(_) => 0,
            InvalidTexture(_) | Shuffle(_) | Access(_) => 1,
            Variable(_) => 2,
            Violation(_) => 3,
            LeavesFinite { operands } => 2 + operands,
            NonFinite { operands } => 1 + operands,
        }
    }

    /// Whether it only makes a label, and so can be dropped where nothing uses that.
    pub fn is_cause(&self) -> bool {
        use Event::*;
        matches!(self, Overflow(..) | OverflowAcrossLanes(_) | InactiveLane | NoSuchLane(_) | LeavesFinite { .. })
    }
}

/// The bits of the library's `__assay_acquires`, `__assay_releases` and `__assay_of_atomic`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FenceOrder(pub u8);

impl FenceOrder {
    /// Whether it orders later accesses after earlier atomic reads.
    pub fn acquires(self) -> bool {
        self.0 & 1 != 0
    }

    /// Whether it orders earlier accesses before later atomic writes.
    pub fn releases(self) -> bool {
        self.0 & 2 != 0
    }

    /// Whether it does so only for the one atomic that it stands beside.
    pub fn is_of_atomic(self) -> bool {
        self.0 & 4 != 0
    }
}

/// A value of `mem_flags`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Flags(pub u32);

impl Flags {
    /// Those of the barrier that an operation on tensors may hold. It orders nothing, and every thread must come to it.
    pub const OPERATION: Self = Self(1 << 8);

    /// Whether they order this kind of memory.
    #[inline]
    pub fn orders(self, space: Space) -> bool {
        self.0 >> space as u32 & 1 == 1
    }
}

/// The kinds of memory that threads share, in the order of their bits in `mem_flags`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Buffers.
    Device,
    /// Threadgroup variables and arguments.
    Threadgroup,
    /// The texels of textures.
    Texture,
}

impl Space {
    /// Every kind.
    pub const ALL: [Space; 3] = [Space::Device, Space::Threadgroup, Space::Texture];
}
