//! A kernel's bitcode to checked code that runs a SIMD-group at a time.
//!
//! [`lower()`] specialises kernels and reduces each to a [`Program`](assay_ir::Program) for one thread, which knows no
//! target. [`instrument()`] adds what the checks need. One of three back ends then takes it: [`widen()`] writes the
//! code of 32 lanes for any CPU that LLVM knows, [`bytecode()`] lays it out for an interpreter, and [`gpu`] writes the
//! code of one lane of a warp.

pub mod abi;
mod analysis;
mod atomics;
mod bytecode;
mod dump;
pub mod gpu;
mod import;
mod instrument;
mod layout;
mod limits;
mod link;
mod lower;
mod needs;
mod outline;
mod passes;
mod prepare;
mod shelter;
mod sites;
#[cfg(test)]
mod snapshot_tests;
mod text;
mod usage;
mod widen;

pub use analysis::{Dependence, fixed_extents};
pub use atomics::Sensitivity;
pub use bytecode::{Bytecode, Operation, Register, Step, Typed, bytecode};
pub use dump::{dump, is_dumping};
pub use instrument::instrument;
pub use layout::{LARGE_BUFFER, Layout, Rows};
pub use lower::{coverage_map, lower, lower_one};
pub use needs::needs;
pub use outline::outline;
pub use prepare::{Marks, Specialisation, Unset};
pub use shelter::{end_plainly_without_memory, sheltered};
pub use text::parse;
pub use usage::{Usage, Usages};
pub use widen::{Widened, widen};
