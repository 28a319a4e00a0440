//! What assay needs of the processor, the kernel and the C library.
//!
//! A port starts here. [`arch`] has all that differs between processors, but for the Objective-C runtime's calling
//! conventions, which are in that runtime's own `arch`. What only Linux has serves the bindings, and the check of a
//! host's accesses through pointers. Other crates call only those functions of the C library that POSIX has. Nothing here
//! knows of Metal.

pub mod arch;
#[cfg(target_os = "linux")]
pub mod c_library;
#[cfg(target_os = "linux")]
mod embed;
#[cfg(target_os = "linux")]
mod entry;
mod exhaustion;
pub mod memory;
pub mod process;
pub mod signal;
#[cfg(target_os = "linux")]
pub mod stack;
#[cfg(target_os = "linux")]
pub mod system_calls;
pub mod threads;

#[cfg(target_os = "linux")]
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
