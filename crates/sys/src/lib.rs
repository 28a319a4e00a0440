//! What assay needs of the processor, the kernel and the C library: today x86-64 or aarch64, Linux, glibc and ELF.
//!
//! A port starts here. [`arch`] has all that differs between processors, but for the Objective-C runtime's calling
//! conventions, which are in that runtime's own `arch`. Other crates call only those functions of the C library that POSIX
//! has. Nothing here knows of Metal.

pub mod arch;
pub mod c_library;
mod embed;
mod entry;
mod exhaustion;
pub mod memory;
pub mod process;
pub mod signal;
pub mod stack;
pub mod system_calls;
pub mod threads;

pub use entry::outside_caller;
pub use exhaustion::{Allocator, affordable_stack, has_room_for_stacks, out_of_memory, out_of_threads};

/// What an instruction or a system call does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It looks at the bytes.
    Read,
    /// It changes them.
    Write,
}
