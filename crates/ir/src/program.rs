//! A kernel's instructions and blocks, with the tables that passes fill in.

use std::ops::{Index, IndexMut};

use assay_engine::{DebugInfo, Feature};
use assay_report::{Position, coverage};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::{
    Access, AccessType, Action, AtomicUse, Binary, Block, Cast, Check, Location, Op, Slot, SourceLoop, Type, Value,
};

/// A specialised kernel.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Program {
    /// Every instruction, by [`Value`]. One that is in no block is dead.
    pub values: Vec<Instruction>,
    /// Every block, by [`Block`].
    pub blocks: Vec<BlockData>,
    /// By [`Location`]: a position, then the calls that led there.
    pub locations: Vec<Vec<Position>>,
    /// The outermost loop with a barrier around each location that is in one.
    pub source_loops: FxHashMap<Location, SourceLoop>,
    /// The allocations that the kernel names.
    pub slots: Vec<Slot>,
    /// Bytes of private memory per SIMD-group.
    pub private_bytes: u64,
    /// Whether a pointer that is not traced may lead to private memory.
    pub private_escapes: bool,
    /// The indices of function constants that are read but have no value.
    pub unset_constants: Vec<u32>,
    /// The slots of the function constants that have no value.
    pub unset_constant_slots: Vec<usize>,
    /// The uses of features that some GPUs lack. The importer sees them, and the operations no longer show them.
    pub feature_uses: Vec<(Feature, Block, Location)>,
    /// Where it uses a slot of a cooperative tensor, if it takes for granted which element that holds.
    pub assumed_layout: Option<Location>,
    /// The variables that are declared without a value.
    pub unset_variables: Vec<UnsetVariable>,
    /// What its counters mean, if its branches or its blocks are counted.
    pub coverage: coverage::Map,
    /// What the counters after those are for, in the variant that profiles.
    pub costs: Vec<(Location, Cost)>,
    /// What its source declares, if its lines and variables are marked.
    pub debug_info: DebugInfo,
    /// Whether an optimiser has changed its blocks, so that they no longer show where the source returns.
    pub is_optimised: bool,
    /// The additions, subtractions and multiplications that the source does in a signed type, across lanes too.
    pub signed: FxHashSet<Value>,
    /// The stores that copy a structure to device memory, or set a bit-field.
    pub records: FxHashMap<Value, Record>,
    /// Which variant this is. Instrumentation sets it, and most of the tables below.
    pub mode: Mode,
    /// Whether its runs are undone, although it logs no accesses.
    pub is_undone: bool,
    /// Numbers the source's accesses alike in every variant.
    pub access_ids: FxHashMap<Value, u32>,
    /// The loads of threadgroup memory that cannot race.
    pub race_free_loads: FxHashSet<Value>,
    /// What each atomic is for.
    pub atomic_uses: FxHashMap<Value, AtomicUse>,
    /// The atomic and volatile reads that alone decide when their loop ends.
    pub waits: FxHashSet<Value>,
    /// Whether a loop may report a stall.
    pub may_stall: bool,
    /// Whether a loop branches on an atomic or volatile read of what another threadgroup may write.
    pub polls_device_memory: bool,
    /// Whether such a loop does more than retry a compare-and-exchange.
    pub may_wait_for_threadgroups: bool,
    /// Whether a SIMD-group lets the others catch up before it stores to threadgroup memory.
    pub keeps_step: bool,
    /// Whether its taints are those of NaNs and infinities.
    pub tracks_nans: bool,
    /// Whether its taints are those of values that fast math may change.
    pub tracks_fast_math: bool,
}

/// What a profile counts without seeing an address.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Cost {
    /// Floating-point operations.
    Flops,
    /// Threadgroup barriers.
    Barriers,
}

/// What a store is to a structure.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Record {
    /// The store copies the whole structure, together with its neighbours from the same place in the source.
    Copy,
    /// The store sets a part, and leaves the rest to others.
    Part,
}

/// How a variant of a kernel is instrumented.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mode {
    /// Only bounds are checked.
    #[default]
    Plain,
    /// The engine sees accesses, barriers and stalls, and guards tell it that a tainted value may have arisen.
    Detect,
    /// As `Detect`, but with taint tracking: each value carries which of its bits are tainted, and why.
    Taint,
    /// The engine carries out every access itself, and hears of each line, variable, block and shuffle.
    Trace,
    /// As `Plain`, but the engine hears of each access to shared memory, and operations are counted.
    Profile,
    /// As `Plain`, with the SIMD-groups of a threadgroup about as close together as on a GPU.
    InStep,
    /// As `Taint`, but the taints tell where each NaN and infinity was made.
    TaintNans,
    /// As `Taint`, but the taints tell which of the values that fast math may change are used.
    TaintFastMath,
}

/// A variable that is declared without a value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnsetVariable {
    /// What it is.
    pub kind: UnsetKind,
    /// Its declaration.
    pub position: Position,
}

/// What has no value yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum UnsetKind {
    /// A variable with this name, which may be empty.
    Named(String),
    /// The result of a function.
    Result,
    /// The target of an asynchronous copy.
    CopyTarget {
        /// Whether it is device memory. Storing the value there is no fault, and those bytes are then unwritten to the threadgroup.
        is_device: bool,
    },
}

/// An operation with its operands.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instruction {
    /// What it does.
    pub op: Op,
    /// Its operands, in the order that the [`Op`] lists them.
    pub args: Vec<Value>,
    /// The type of its result.
    pub ty: Type,
    /// Where the source has it.
    pub location: Location,
}

/// The instructions and the edges of a block.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct BlockData {
    /// The blocks that lead here, in the order of each phi's operands.
    pub predecessors: Vec<Block>,
    /// Its instructions. Phis come first.
    pub body: Vec<Value>,
    /// None where the thread ends; two where `condition` picks the first or the second.
    pub successors: Vec<Block>,
    /// What a branch with two successors tests.
    pub condition: Option<Value>,
    /// Where the source has the branch.
    pub location: Location,
}

impl Program {
    /// Every block, in reverse postorder.
    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len() as u32).map(Block)
    }

    /// Every instruction that is in a block, definitions before their uses but for phis.
    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|block| block.body.iter().copied())
    }

    /// The phis at the start of a block.
    pub fn phis(&self, block: Block) -> impl Iterator<Item = Value> {
        self[block].body.iter().copied().take_while(|&value| self[value].op == Op::Phi)
    }

    /// Makes an instruction that is in no block yet.
    pub fn add(&mut self, instruction: Instruction) -> Value {
        self.values.push(instruction);
        Value(self.values.len() as u32 - 1)
    }

    /// Adds a location, which may be inside a loop with a barrier.
    pub fn add_location(&mut self, stack: Vec<Position>, inside: Option<SourceLoop>) -> Location {
        let location = Location(self.locations.len() as u32);
        self.locations.push(stack);
        self.source_loops.extend(inside.map(|inside| (location, inside)));
        location
    }

    /// The position of a location, then the calls that led there.
    pub fn stack(&self, location: Location) -> &[Position] {
        &self.locations[location.0 as usize]
    }

    /// The outermost loop with a barrier around a location.
    pub fn source_loop(&self, location: Location) -> Option<SourceLoop> {
        self.source_loops.get(&location).copied()
    }

    /// The bits of a value, if it is a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        if let Op::Constant(bits) = self[value].op { Some(bits) } else { None }
    }

    /// The same, also for a constant that has been given another type, as a float is before it is stored.
    pub fn constant_bits(&self, value: Value) -> Option<u64> {
        if self[value].op == Op::Cast(Cast::Bits) {
            self.constant_bits(self[value].args[0])
        } else {
            self.constant(value)
        }
    }

    /// The slot that an origin names, if that is known before the kernel runs.
    pub fn slot_of(&self, origin: Value) -> Option<usize> {
        if let Op::Origin(slot) = self[origin].op { Some(slot) } else { None }
    }

    /// The private variable that an access was traced to, if it was.
    pub fn private_slot(&self, access: Value) -> Option<usize> {
        self.slot_of(self[access].args[0]).filter(|&slot| self.slots[slot].is_private())
    }

    /// Whether the other SIMD-groups get a turn before a store.
    pub fn waits_before(&self, store: Value) -> bool {
        self.keeps_step && self.slot_of(self[store].args[0]).is_some_and(|slot| self.slots[slot].is_threadgroup)
    }

    /// Its operations in order, which tell how large it is and, nearly always, which it is.
    pub fn operations(&self) -> impl Iterator<Item = &Op> {
        self.instructions().map(|value| &self[value].op)
    }

    /// Takes out these checks. Whatever used the result of one uses its first operand.
    pub fn drop_checks(&mut self, is_dropped: impl Fn(Value, &Check) -> bool) {
        let mut dropped = FxHashMap::default();
        for value in self.instructions() {
            if matches!(&self[value].op, Op::Check(check) if is_dropped(value, check)) {
                let given = self[value].args.first().map_or(value, |first| *dropped.get(first).unwrap_or(first));
                dropped.insert(value, given);
            }
        }
        self.blocks.iter_mut().for_each(|block| block.body.retain(|value| !dropped.contains_key(value)));
        let conditions = self.blocks.iter_mut().flat_map(|block| &mut block.condition);
        for used in self.values.iter_mut().flat_map(|instruction| &mut instruction.args).chain(conditions) {
            *used = *dropped.get(used).unwrap_or(used);
        }
    }

    /// How many counters it has.
    pub fn counters(&self) -> usize {
        self.coverage.counters + self.costs.len()
    }

    /// Whether it calls `os_log`.
    pub fn logs(&self) -> bool {
        self.operations().any(|op| matches!(op, Op::Log(_)))
    }

    /// Whether the kernel may write to a slot, or for `None` to memory that it reaches by address.
    pub fn may_write(&self, slot: Option<usize>) -> bool {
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
    pub fn access(&self, value: Value) -> Option<(Action, Access)> {
        match &self[value].op {
            Op::Load(access) => Some((Action::Load, access.clone())),
            Op::Store(access) => Some((Action::Store, access.clone())),
            Op::Atomic(atomic) => Some((Action::Atomic(*atomic), Access::atomic(self[value].ty))),
            _ => None,
        }
    }

    /// What an atomic is for. Any other instruction gets the default.
    pub fn atomic_use(&self, value: Value) -> AtomicUse {
        self.atomic_uses.get(&value).copied().unwrap_or_default()
    }

    /// What race detection takes an access for. Some atomics count as plain accesses.
    pub fn access_type(&self, value: Value, action: Action) -> AccessType {
        self.atomic_use(value).access_type(AccessType::of(action))
    }

    /// By value: whether it is in the backward slice of `roots`. The operands of a value count if `looks_into` it.
    pub fn backward_slice(&self, roots: impl Iterator<Item = Value>, looks_into: impl Fn(Value) -> bool) -> Vec<bool> {
        let (mut work, mut feeds) = (Vec::from_iter(roots), vec![false; self.values.len()]);
        while let Some(value) = work.pop() {
            if !std::mem::replace(&mut feeds[value], true) && looks_into(value) {
                work.extend(&self[value].args);
            }
        }
        feeds
    }

    /// Splits an offset into a variable part, if it has one, and constant bytes.
    pub fn split_offset(&self, offset: Value) -> (Option<Value>, i64) {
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

/// Lets a program be indexed by a value or a block.
macro_rules! table {
    ($key:ty, $field:ident, $entry:ty) => {
        impl Index<$key> for Program {
            type Output = $entry;
            #[inline]
            fn index(&self, key: $key) -> &$entry {
                &self.$field[key]
            }
        }
        impl IndexMut<$key> for Program {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $entry {
                &mut self.$field[key]
            }
        }
    };
}
table!(Value, values, Instruction);
table!(Block, blocks, BlockData);
