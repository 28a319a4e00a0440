//! Checked handles over LLVM's C API, for the code that reads or edits bitcode.
//!
//! inkwell's typed values hide constant expressions, debug info and instruction flags, which that code lives on. The C
//! API has them, but is undefined on the wrong kind of value. Four rules make it safe to call:
//!
//! - **Handles borrow their [`Module`]**, and are never null. Whatever may free a value, such as a pass, takes the
//!   module mutably, so no handle outlives it. The two exceptions are `unsafe`.
//! - **[`Module::erase`] frees nothing.** It takes an instruction out, which from then on is of no kind at all, and the
//!   next mutable use of the module frees it.
//! - **A getter checks the kind** of its value. On any other kind it gives `None`, `false` or nothing. Only
//!   [`Value::operand`], [`Type::part`] and [`DataLayout::part_offset`] panic instead, as indexing a slice does.
//! - **An edit checks its operands**, and panics on a wrong kind or type, which is a mistake of its caller's.
//!
//! What only a whole module shows is not checked: that each definition dominates its uses, that each block ends, and
//! that no value belongs to another module. LLVM's passes assume those, and may crash without them.

mod builder;
mod copy;
mod instruction;
mod layout;
mod metadata;
mod module;
mod types;
mod value;

use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use builder::Builder;
pub use inkwell::llvm_sys::{
    LLVMIntPredicate as IntPredicate, LLVMOpcode as Opcode, LLVMRealPredicate as RealPredicate,
    LLVMTypeKind as TypeKind,
};
pub use instruction::BasicBlock;
pub use layout::DataLayout;
pub use metadata::{Node, Place, Storage, Variable};
pub use module::{Context, Module};
pub use types::Type;
pub use value::{FunctionAttribute, Linkage, Value};

/// The file of LLVM's shared library.
pub fn library() -> Option<PathBuf> {
    // SAFETY: the structure is plain data, and on success its name is a string of the loader's, which stays loaded.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(inkwell::llvm_sys::core::LLVMContextCreate as _, &mut info) != 0;
        is_found.then(|| CStr::from_ptr(info.dli_fname))?
    };
    Path::new(OsStr::from_bytes(name.to_bytes())).canonicalize().ok()
}

/// A name with a null character in it becomes empty.
fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

/// Copies a string that LLVM lends out.
///
/// # Safety
/// `start` is null, or points to `length` bytes.
unsafe fn text(start: *const c_char, length: usize) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: the caller promises that the bytes are there.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length) }).into_owned()
}

/// Walks one of LLVM's linked lists. `next` is never given null.
fn list<T>(first: *mut T, next: impl Fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    let live = |at: *mut T| (!at.is_null()).then_some(at);
    std::iter::successors(live(first), move |&at| live(next(at)))
}

/// The fast-math flags of an instruction, by their names in LLVM's assembly.
#[expect(missing_docs, reason = "named as in LLVM")]
pub mod fast_math {
    use inkwell::llvm_sys::*;

    pub const REASSOC: u32 = LLVMFastMathAllowReassoc;
    pub const NNAN: u32 = LLVMFastMathNoNaNs;
    pub const ARCP: u32 = LLVMFastMathAllowReciprocal;
    pub const AFN: u32 = LLVMFastMathApproxFunc;
}
