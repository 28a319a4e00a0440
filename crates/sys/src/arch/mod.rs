//! What differs between processors. Each has a file with the same names.

#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod native;
mod room;

pub use native::{FlushSubnormals, Instruction, Registers};
pub(crate) use native::{POLL_CALLS, RED_ZONE, SELECT_CALLS, redirect, unwinding_registers};

#[cfg(not(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("assay runs on x86-64 and aarch64 Linux with glibc");
