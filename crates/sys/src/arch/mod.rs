//! What differs between processors. Each has a module with the same names.

#[cfg(target_os = "linux")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod native;
#[cfg(target_os = "linux")]
mod room;
mod subnormals;

#[cfg(target_os = "linux")]
pub use native::{Instruction, Registers};
#[cfg(target_os = "linux")]
pub(crate) use native::{POLL_CALLS, RED_ZONE, SELECT_CALLS, redirect, unwinding_registers};
pub use subnormals::FlushSubnormals;

#[cfg(not(all(any(target_env = "gnu", target_os = "macos"), any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!("assay runs on x86-64 and aarch64 Linux with glibc");
