//! What differs between processors. Each has a file with the same names.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod native;

pub use native::objc_msgSend;
pub(crate) use native::{VaList, jump_to, variadic_entry};

impl VaList {
    /// The next argument of those that found no register.
    unsafe fn pop(&mut self) -> u64 {
        self.stack = self.stack.add(1);
        self.stack.sub(1).read()
    }
}
