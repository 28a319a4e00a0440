//! What differs between processors. Each has a file with the same names.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod native;

pub use native::objc_msgSend;
pub(crate) use native::{VaList, jump_to, variadic_entry};
