//! What a front end hands to the host model and the engines: bitcode plus reflection.
//!
//! A front end implements [`Provider`], which gives a [`Module`] for each function that the host asks for. [`bitcode`]
//! says what a module's code must look like. Nothing here depends on where that code came from, or links to LLVM.

mod attribute;
pub mod bitcode;
mod error;
mod reflection;

pub use attribute::Attribute;
pub use bitcode::{CALL_STACK_DEPTH, HANDLE, INTRINSIC_PREFIX, LIBRARY, PRODUCT, address_space, demangle};
pub use error::{Diagnostic, Error, Note};
pub use reflection::*;

/// One file of a library, which makes the module of a function when that is asked for.
pub trait Provider: Send + Sync {
    /// What a Mac accepts in the file, but is better changed.
    fn warnings(&self) -> &[Diagnostic];

    /// The names of the kernels that the host can ask for, in the file's order.
    fn kernel_names(&self) -> &[String];

    /// The names of the `[[visible]]` functions that the file defines, in its order.
    fn visible_names(&self) -> &[String];

    /// The names of its functions for rendering and ray tracing, which are never compiled.
    fn graphics_names(&self) -> &[String] {
        &[]
    }

    /// Compiles one kernel or visible function. Errors anywhere in the file are reported, except those of other
    /// kernels' instantiations and arguments. They take precedence over [`Error::NoSuchKernel`], which they may have
    /// caused.
    fn compile(&self, name: &str) -> Result<Module, Error>;

    /// Whether each kernel has code of its own, so that compiling them together would save nothing.
    fn has_separate_kernels(&self) -> bool {
        false
    }

    /// Compiles every kernel into one module. Of separate kernels, that has only the function constants.
    fn compile_all(&self) -> Result<Module, Error>;

    /// Compiles the functions and variables that other files can link to, and no kernel.
    fn compile_exports(&self) -> Result<Module, Error>;
}
