//! The IR that the code generator's passes and back ends share: one thread's program, in SSA form.
//!
//! - Values are integers, floats and doubles. `half` and `bfloat` are 16-bit integers that are converted for each
//!   operation. No operation is undefined for any operand.
//! - A pointer is two values: its origin, which names an allocation, and a byte offset from that allocation's start.
//!   A [`Slot`] is an allocation that the kernel names.
//! - Blocks are in reverse postorder. Each loop has one entry edge and one back edge, and a value leaves its loop only
//!   through a phi.
//! - The 32 lanes of a SIMD-group run the blocks in lockstep, in the order that [`Structure`] gives. That decides which
//!   lanes a [`CrossLane`] operation sees.
//!
//! [`Op`] lists the operations and their operands. A [`Program`] prints as text, and [`verify()`] checks these rules.

mod access;
mod builder;
mod entities;
mod event;
mod label;
pub mod matrix;
mod op;
mod opcodes;
mod print;
mod program;
mod slot;
mod structure;
mod types;
mod verify;

pub use access::{Access, AccessType, Action, Atomic, AtomicUse, Field};
pub use builder::Emit;
pub use entities::{Block, Location, SourceLoop, Value};
pub use event::{Event, FenceOrder, Flags, NumberType, Space};
pub use label::{Label, LabelKind};
pub use op::{Check, Counter, CrossLane, Guard, Op};
pub use opcodes::{Binary, Cast, Combine, FloatPredicate, IntPredicate, Math, Outcomes, Predicate};
pub use program::{BlockData, Cost, Instruction, Mode, Program, Record, UnsetKind, UnsetVariable};
pub use slot::{Slot, Storage, slot_origin};
pub use structure::Structure;
pub use types::Type;
pub use verify::{VerifyError, verify};
