//! What an instruction can do.

use assay_engine::{AccessKind, LogCall, Reliance, Subscripted};
use assay_module::Attribute;
use serde::{Deserialize, Serialize};

use crate::{Access, Atomic, Binary, Cast, Combine, Event, Math, NumberType, Predicate};

/// What an instruction does, with its operands in parentheses.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// A value with these bits.
    Constant(u64),
    /// One component of a thread attribute.
    Attribute(Attribute, usize),
    /// The origin of pointers into a slot.
    Origin(usize),
    /// The offset at which an argument's slot is bound.
    Start(usize),
    /// `(a value for each predecessor of the block)`.
    Phi,
    /// `(left, right)`.
    Binary(Binary),
    /// `(left, right)`.
    Compare(Predicate),
    /// `(value)`.
    Cast(Cast),
    /// `(condition, if true, if false)`.
    Select,
    /// All its operands have the result's type.
    Math(Math),
    /// An operation that sees the other active lanes of the SIMD-group.
    CrossLane(CrossLane),

    /// `(origin, offset)`. Its results are read with [`Op::Field`].
    Load(Access),
    /// `(load)`: one result of an [`Op::Load`] or an [`Op::LoadTaint`], as an integer.
    Field(usize),
    /// `(origin, offset, an integer per field)`.
    Store(Access),
    /// `(origin, offset, operand)`, or `(origin, offset, desired, expected)`. Gives the value from before.
    Atomic(Atomic),
    /// Waits for the whole threadgroup.
    Barrier,
    /// Orders this thread's accesses for other threadgroups.
    Fence,
    /// `(bits)`: the next argument of a log message.
    LogArgument,
    /// Ends a log message.
    Log(Box<LogCall>),
    /// `(condition)`: adds to a counter. It is no effect, so that no check sees a difference, but it is never dropped.
    Count(Counter),

    /// What the variable at this index holds before it is set: 0, but tainted.
    Unset(usize),
    /// `(origin, offset)`: the declaration of a variable that stays in memory, whose bytes are unset from here on.
    Declare {
        /// The variable's size in bytes.
        size: u64,
        /// An index into [`Program::unset_variables`](crate::Program::unset_variables).
        variable: usize,
    },
    /// `(value)`: the value, in which the bits of this mask are not tainted.
    Padding(u64),
    /// A fact of the source that a check needs. Instrumentation replaces it with the test that a variant makes.
    Check(Check),
    /// `(condition, the event's operands)`: tells the engine of the lanes where the condition holds.
    Notice(Event),
    /// A cheap test for whether a tainted value may matter. If it fails, the engine runs again with taint tracking.
    Guard(Guard),
    /// `(origin, offset)`. Its results, read with [`Op::Field`], are the tainted bits and the label of each field.
    LoadTaint {
        /// The access whose taints it loads.
        access: Access,
        /// Lanes that read one address may find different taints.
        is_per_lane: bool,
    },
    /// `(origin, offset, the tainted bits and the label of each field)`.
    StoreTaint {
        /// The access whose taints it stores.
        access: Access,
        /// A clean field leaves what was there.
        accumulates: bool,
    },
}

impl Op {
    /// Whether it must run even if nothing uses its result.
    pub fn has_effect(&self) -> bool {
        match self {
            Op::Store(_) | Op::Atomic(_) | Op::Barrier | Op::Fence | Op::LogArgument | Op::Log(_) => true,
            Op::Declare { .. } | Op::StoreTaint { .. } | Op::Guard(_) => true,
            Op::Notice(event) => !event.is_cause(),
            Op::Check(check) => matches!(check, Check::Subscript(..) | Check::AllLanes),
            Op::Constant(_) | Op::Attribute(..) | Op::Origin(_) | Op::Start(_) | Op::Phi | Op::Unset(_) => false,
            Op::Binary(_) | Op::Compare(_) | Op::Cast(_) | Op::Select | Op::Math(_) | Op::CrossLane(_) => false,
            Op::Load(_) | Op::Field(_) | Op::Padding(_) | Op::LoadTaint { .. } | Op::Count(_) => false,
        }
    }

    /// Whether it is a load, a store or an atomic.
    #[inline]
    pub fn is_access(&self) -> bool {
        matches!(self, Op::Load(_) | Op::Store(_) | Op::Atomic(_))
    }

    /// Whether its first two operands are an origin and an offset.
    pub fn takes_address(&self) -> bool {
        self.is_access() || matches!(self, Op::Declare { .. } | Op::LoadTaint { .. } | Op::StoreTaint { .. })
    }

    /// Whether it reads what another thread may be changing on purpose.
    pub fn polls(&self) -> bool {
        matches!(self, Op::Atomic(_) | Op::Load(Access { volatile: true, .. }))
    }

    /// The operator, if this is an [`Op::Binary`].
    pub fn as_binary(&self) -> Option<Binary> {
        if let Op::Binary(binary) = *self { Some(binary) } else { None }
    }
}

/// What an [`Op::Count`] adds, and to what.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Counter {
    /// Its place among the program's counters.
    pub number: u32,
    /// What each active lane adds in which the condition holds.
    pub weight: u32,
    /// Whether all those lanes count as one.
    pub is_per_simdgroup: bool,
}

/// The operations across the lanes of a SIMD-group. They see the active lanes only, and an inactive one reads as 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CrossLane {
    /// `(condition)`: a bit for each active lane in which it holds.
    Ballot,
    /// `(value, lane)`: the value in that lane.
    Shuffle,
    /// `(value)`: combined over each run of this many lanes.
    Reduce(Combine, usize),
    /// `(value)`: combined over the lanes before this one in its run.
    Prefix {
        /// How values are combined.
        combine: Combine,
        /// How many lanes a run has.
        width: usize,
        /// Whether the lane's own value counts too.
        inclusive: bool,
    },
    /// `(a0, a1, b0, b1, c)`: this one of the lane's two elements of A * B + C. See [`matrix`](crate::matrix).
    MatrixMultiply(usize),
}

impl CrossLane {
    /// How a reduction or a prefix combines values, and over how many lanes.
    pub fn combination(self) -> Option<(Combine, usize)> {
        match self {
            CrossLane::Reduce(combine, width) | CrossLane::Prefix { combine, width, .. } => Some((combine, width)),
            CrossLane::Ballot | CrossLane::Shuffle | CrossLane::MatrixMultiply(_) => None,
        }
    }

    /// Whether it computes with the lanes' values, and does not just move their bits.
    pub fn is_arithmetic(self) -> bool {
        !matches!(self, CrossLane::Ballot | CrossLane::Shuffle)
    }

    /// A reduction or a prefix over the same lanes that combines in another way. Other operations stay as they are.
    pub fn with_combine(mut self, other: Combine) -> Self {
        if let CrossLane::Reduce(combine, _) | CrossLane::Prefix { combine, .. } = &mut self {
            *combine = other;
        }
        self
    }
}

/// What an [`Op::Check`] is about. One that has a result gives its first operand.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Check {
    /// `(index)`: the access that follows goes through this subscript.
    Subscript(Box<Subscripted>, AccessKind),
    /// What follows needs all lanes of the SIMD-group.
    AllLanes,
    /// `(value, id)`: a shuffle has read the value from this lane of a group of so many.
    LaneId(u32),
    /// `(value, the value as a float, the operands as floats)`: a function of the library gave a value of this type.
    Result(NumberType),
    /// `(value, a, b)`: with some values of these two floats, fast math may give another value.
    FastMath(Reliance),
}

/// When an [`Op::Guard`] fails. A back end may also let it fail in other cases, which only costs a second run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Guard {
    /// `(condition)`: where the condition holds.
    Condition,
    /// `(lane)`: if that lane is inactive.
    InactiveLane,
    /// `(left, right, result)`: if this addition, subtraction or multiplication overflows as signed.
    Overflow(Binary),
}
