//! One thread's program, reduced to what an engine must know.
//!
//! - Values are integers, floats and doubles, in SSA form. `half` and `bfloat` are 16-bit integers that are
//!   converted for each operation. No operation is undefined for any operand.
//! - A pointer is two values: its origin, which names an allocation, and a byte offset from that allocation's start.
//! - Blocks are in reverse postorder. Each loop has one entry edge and one back edge, and a value leaves its
//!   loop only through a phi.

mod op;

use std::ops::{Index, IndexMut};

use assay_engine::Target;
use assay_report::Position;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::op::{Access, Atomic, Binary, Cast, Combine, Field, Op, Predicate};
use crate::abi::Action;
use crate::event::UnsetVariable;
use crate::instrument::Mode;

/// A specialised kernel.
#[derive(Clone, Default)]
pub struct Program {
    pub(crate) values: Vec<Instruction>,
    pub(crate) blocks: Vec<BlockData>,
    /// Each is a position, then the calls that led there.
    pub(crate) locations: Vec<Vec<Position>>,
    /// The allocations that the kernel names.
    pub slots: Vec<Slot>,
    /// Bytes of private memory per SIMD-group.
    pub private_bytes: u64,
    /// Whether a pointer that is not traced may lead to private memory.
    pub(crate) private_escapes: bool,
    /// The indices of function constants that are read but have no value.
    pub unset_constants: Vec<u32>,
    pub(crate) sightings: crate::needs::Sightings,
    /// The variables that are declared without a value.
    pub unset_variables: Vec<UnsetVariable>,
    /// The additions, subtractions and multiplications that the source does in a signed type.
    pub(crate) signed: FxHashSet<Value>,
    /// Which variant this is. The members below are filled in when one is made.
    pub mode: Mode,
    /// Numbers the source's accesses alike in every variant.
    pub(crate) access_ids: FxHashMap<Value, u32>,
    /// The loads of threadgroup memory that cannot race.
    pub(crate) calm_loads: FxHashSet<Value>,
    /// The atomic loads and stores that must be ordered against updates, as plain ones must.
    pub(crate) tallies: FxHashSet<Value>,
    /// Whether a loop may report a stall.
    pub may_stall: bool,
    /// Whether a loop is steered by an atomic or volatile read that another threadgroup may be the answer to.
    pub polls_device_memory: bool,
    /// Whether a SIMD-group lets the others catch up before it stores to threadgroup memory.
    pub(crate) keeps_step: bool,
}

/// An allocation that the kernel names.
#[derive(Clone)]
pub struct Slot {
    /// The variable's name; empty for arguments and temporaries.
    pub name: String,
    /// Where its bytes are.
    pub storage: Storage,
    /// Bytes in it; 0 for an argument, whose length the dispatch gives.
    pub length: u64,
    /// Bytes in one innermost element.
    pub element_size: u64,
    /// The lengths of the arrays around those elements, outermost first; empty if it is no plain array.
    pub dimensions: Vec<u64>,
    /// What all its numbers are, if they are of one type.
    pub scalar: Option<assay_frontend::Scalar>,
    /// Whether it is a threadgroup variable or argument.
    pub is_threadgroup: bool,
}

impl Slot {
    /// What a report calls it.
    pub fn target(&self) -> Target {
        let address_space = match self.storage {
            Storage::Argument(place) => return Target::Argument(place),
            Storage::Threadgroup => "threadgroup",
            Storage::Constant(_) => "constant",
            Storage::Private { .. } => "thread",
        };
        Target::Variable {
            name: self.name.clone(),
            address_space,
            element_size: self.element_size,
            dimensions: self.dimensions.clone(),
            scalar: self.scalar,
        }
    }

    /// Those of a constant that is small enough to look through.
    pub(crate) fn small_contents(&self) -> Option<&[u8]> {
        let Storage::Constant(bytes) = &self.storage else { return None };
        Some(&bytes[..]).filter(|bytes| bytes.len() <= 1 << 10 && bytes.len() as u64 == self.length)
    }

    pub(crate) fn is_constant(&self) -> bool {
        matches!(self.storage, Storage::Constant(_))
    }
}

/// Where a slot's bytes are.
#[derive(Clone)]
pub enum Storage {
    /// Bound to the argument at this place in the parameter list.
    Argument(usize),
    /// A threadgroup variable.
    Threadgroup,
    /// A program-scope constant with these contents.
    Constant(Vec<u8>),
    /// A variable of each thread. A SIMD-group's 32 copies are interleaved `granule` bytes at a time, so that
    /// the same element of all of them is one vector.
    Private {
        /// Bytes from the start of the SIMD-group's private memory.
        offset: u64,
        /// The size of the narrowest access.
        granule: u64,
    },
}

/// The origin of pointers into the slot at this index, unless it is a buffer, which has an id of its own.
pub fn slot_origin(slot: usize) -> u32 {
    slot as u32 + 1
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location(pub u32);

/// That of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Type {
    Void,
    Int(u32),
    /// Only between the two steps of a conversion, when widening.
    Half,
    Float,
    Double,
}

#[expect(missing_docs, reason = "the names say it")]
impl Type {
    pub const BOOL: Type = Type::Int(1);
    pub const I32: Type = Type::Int(32);
    pub const I64: Type = Type::Int(64);

    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Type::Void => 0,
            Type::Int(bits) => bits,
            Type::Half => 16,
            Type::Float => 32,
            Type::Double => 64,
        }
    }

    /// All of its bits set.
    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX.checked_shr(64 - self.bits().min(64)).unwrap_or(0)
    }

    /// Reads the low bits as a signed number of this width.
    #[inline]
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits().clamp(1, 64);
        (bits << unused) as i64 >> unused
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    pub args: Vec<Value>,
    pub ty: Type,
    pub location: Location,
}

#[derive(Clone, Default)]
pub struct BlockData {
    pub predecessors: Vec<Block>,
    /// Phis come first.
    pub body: Vec<Value>,
    /// None where the thread ends; two where `condition` picks the first or the second.
    pub successors: Vec<Block>,
    pub condition: Option<Value>,
    /// Of the branch.
    pub location: Location,
}

impl Program {
    pub(crate) fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len() as u32).map(Block)
    }

    /// Every instruction that is in a block, definitions before their uses but for phis.
    pub(crate) fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|block| block.body.iter().copied())
    }

    pub(crate) fn phis(&self, block: Block) -> impl Iterator<Item = Value> {
        self[block].body.iter().copied().take_while(|&value| self[value].op == Op::Phi)
    }

    /// Makes an instruction that is in no block yet.
    pub(crate) fn add(&mut self, instruction: Instruction) -> Value {
        self.values.push(instruction);
        Value(self.values.len() as u32 - 1)
    }

    pub(crate) fn constant(&self, value: Value) -> Option<u64> {
        if let Op::Constant(bits) = self[value].op { Some(bits) } else { None }
    }

    /// The slot that an origin names, if that is known before the kernel runs.
    pub(crate) fn slot_of(&self, origin: Value) -> Option<usize> {
        if let Op::Origin(slot) = self[origin].op { Some(slot) } else { None }
    }

    /// Its operations in order, which tell how large it is and, nearly always, which it is.
    pub fn operations(&self) -> impl Iterator<Item = &Op> {
        self.instructions().map(|value| &self[value].op)
    }

    /// Whether it calls `os_log`.
    pub fn logs(&self) -> bool {
        self.operations().any(|op| matches!(op, Op::Log(_)))
    }

    /// Whether the kernel may write to a slot, or for `None` to memory that it reaches by address.
    pub(crate) fn may_write(&self, slot: Option<usize>) -> bool {
        self.accesses().any(|(reached, action, _)| action.writes() && (reached.is_none() || reached == slot))
    }

    /// Each access, with the slot that it was traced to.
    pub fn accesses(&self) -> impl Iterator<Item = (Option<usize>, Action, Access)> {
        self.instructions().filter_map(|value| {
            let (action, access) = self.access(value)?;
            Some((self.slot_of(self[value].args[0]), action, access))
        })
    }

    /// What an instruction does to memory, if anything.
    pub(crate) fn access(&self, value: Value) -> Option<(Action, Access)> {
        match &self[value].op {
            Op::Load(access) => Some((Action::Load, access.clone())),
            Op::Store(access) => Some((Action::Store, access.clone())),
            Op::Atomic(atomic) => Some((Action::Atomic(*atomic), Access::atomic(self[value].ty))),
            _ => None,
        }
    }

    /// Whether each value is one of `roots` or goes into one. The operands of a value count if `looks_into` it.
    pub(crate) fn feeding(&self, roots: impl Iterator<Item = Value>, looks_into: impl Fn(Value) -> bool) -> Vec<bool> {
        let (mut work, mut feeds) = (Vec::from_iter(roots), vec![false; self.values.len()]);
        while let Some(value) = work.pop() {
            if !std::mem::replace(&mut feeds[value], true) && looks_into(value) {
                work.extend(&self[value].args);
            }
        }
        feeds
    }

    /// Splits an offset into a variable part, if it has one, and constant bytes.
    pub(crate) fn split_offset(&self, offset: Value) -> (Option<Value>, i64) {
        let instruction = &self[offset];
        match instruction.op {
            Op::Constant(bytes) => (None, bytes as i64),
            Op::Binary(Binary::Add) => match self.constant(instruction.args[1]) {
                Some(bytes) => (Some(instruction.args[0]), bytes as i64),
                None => (Some(offset), 0),
            },
            _ => (Some(offset), 0),
        }
    }
}

/// A table with an entry per value or per block.
macro_rules! table {
    ($key:ty, $field:ident, $entry:ty) => {
        impl Index<$key> for Program {
            type Output = $entry;
            fn index(&self, key: $key) -> &$entry {
                &self.$field[key]
            }
        }
        impl IndexMut<$key> for Program {
            fn index_mut(&mut self, key: $key) -> &mut $entry {
                &mut self.$field[key]
            }
        }
        impl<T> Index<$key> for Vec<T> {
            type Output = T;
            fn index(&self, key: $key) -> &T {
                &self[key.0 as usize]
            }
        }
        impl<T> Index<$key> for [T] {
            type Output = T;
            fn index(&self, key: $key) -> &T {
                &self[key.0 as usize]
            }
        }
        impl<T> IndexMut<$key> for Vec<T> {
            fn index_mut(&mut self, key: $key) -> &mut T {
                &mut self[key.0 as usize]
            }
        }
    };
}
table!(Value, values, Instruction);
table!(Block, blocks, BlockData);
