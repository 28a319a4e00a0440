//! What generated code tells the engine of, beside its accesses.

use assay_engine::CallFault;
use assay_report::Position;

use crate::ir::Binary;

/// What an [`Op::Notice`](crate::ir::Op::Notice) is about. Its operands follow each variant's description.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// The lanes come to a barrier.
    Barrier {
        /// Its place among the source's barriers. The copies in an unrolled loop have the same.
        number: usize,
        /// Only one SIMD-group meets there.
        is_simdgroup: bool,
        /// The memory that it orders.
        flags: Flags,
    },
    /// The lanes pass `atomic_thread_fence`.
    Fence {
        /// The memory that it orders.
        flags: Flags,
        /// Whether it orders that for other threadgroups too.
        is_device_wide: bool,
    },
    /// The lanes have nothing left to do.
    Leave {
        /// The barriers that lead here with no loop's back edge between.
        follows: Vec<usize>,
        /// The barriers of the loops whose normal end leads here.
        ends_loop_of: Vec<usize>,
    },
    /// A loop is about to repeat with all that steers it unchanged.
    Stall,
    /// `(left, right)`: a signed operation of this many bits overflows. Gives a [`Label`].
    Overflow(Binary, u32),
    /// `(lane)`: a shuffle reads an inactive lane. Gives a [`Label`].
    InactiveLane,
    /// `(label)`: a spoilt value decides a branch.
    Branch,
    /// `(label)`: a spoilt value is part of an address.
    Address,
    /// `(a, b)`: a call leads nowhere, or goes too deep.
    InvalidCall(CallFault),
    /// The lanes come to another line of the source.
    Line,
    /// An integer is divided by zero.
    DivisionByZero,
    /// `(value, result)`: a conversion is given a value that does not fit.
    Narrowing {
        /// The type of the value.
        from: NumberType,
        /// The type of the result.
        to: NumberType,
    },
    /// `(result, operands…)`, as the bits of floats: only the result is NaN or infinite.
    NonFinite {
        /// How many operands there are.
        operands: usize,
    },
}

/// The type of an event's operand. Any real one is given as the bits of a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "named as in Metal")]
pub enum NumberType {
    Integer { bits: u32, is_signed: bool },
    Half,
    Bfloat,
    Float,
}

impl Event {
    /// Whether it only makes a label, and so can be dropped where nothing uses that.
    pub(crate) fn is_cause(&self) -> bool {
        matches!(self, Event::Overflow(..) | Event::InactiveLane)
    }
}

/// A value of `mem_flags`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Flags(pub u32);

impl Flags {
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
    /// Each of them.
    pub const ALL: [Space; 3] = [Space::Device, Space::Threadgroup, Space::Texture];
}

/// Says why a value is spoilt; 0 is a clean one. Where two meet, the higher goes on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Label(pub u32);

/// The top bits of a label, lowest priority first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelKind {
    /// The engine has a record of the overflow.
    Overflow = 1,
    /// The engine has a record of the shuffle.
    InactiveLane,
    /// The rest of the label is an index into [`Program::unset_variables`](crate::Program::unset_variables).
    Unset,
    /// The engine has a record of the load.
    Unwritten,
    /// The engine knows which race the load is part of.
    Race,
}

impl Label {
    const INDEX_BITS: u32 = 28;

    /// The label of this kind with this index.
    pub fn new(kind: LabelKind, index: usize) -> Self {
        Self((kind as u32) << Self::INDEX_BITS | index as u32)
    }

    /// Whether it is of this kind.
    pub fn is(self, kind: LabelKind) -> bool {
        self.0 >> Self::INDEX_BITS == kind as u32
    }

    /// Which one of its kind it is.
    pub fn index(self) -> usize {
        (self.0 & ((1 << Self::INDEX_BITS) - 1)) as usize
    }
}

/// A variable that is declared without a value.
#[derive(Clone, Debug)]
pub struct UnsetVariable {
    /// Its name, which may be empty. `None` stands for the result of a function.
    pub name: Option<String>,
    /// Its declaration.
    pub position: Position,
}
