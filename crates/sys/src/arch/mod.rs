//! What differs between processors. Each has a file with the same names.

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::{FlushSubnormals, Instruction, PAGE, Registers};
#[cfg(target_arch = "x86_64")]
pub(crate) use x86_64::{POLL_CALLS, RED_ZONE, SELECT_CALLS, redirect, unwinding_registers};

#[cfg(not(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64")))]
compile_error!("assay runs on x86-64 Linux with glibc");
