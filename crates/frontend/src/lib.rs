//! Metal source to LLVM bitcode plus reflection.

mod error;
mod reflection;
mod source;

use std::path::PathBuf;

pub use error::{Diagnostic, Error, Note};
pub use reflection::*;
pub use source::{MathMode, Options, Source};

/// A preprocessed source whose kernels are compiled on demand. It is `Send` and `Sync`.
#[derive(Debug)]
pub struct Unit {
    kernel_names: Vec<String>,
}

impl Unit {
    /// Preprocesses `source` and lists its kernels. Most compile errors appear only when compiling.
    pub fn open(_source: &Source, _options: &Options) -> Result<Self, Error> {
        Err(Error::Internal("not written yet".into()))
    }

    /// The names that the host can ask for, in source order.
    pub fn kernel_names(&self) -> &[String] {
        &self.kernel_names
    }

    /// Compiles one kernel.
    pub fn compile(&self, name: &str) -> Result<Module, Error> {
        Err(Error::NoSuchKernel(name.into()))
    }

    /// Compiles every kernel into one module.
    pub fn compile_all(&self) -> Result<Module, Error> {
        Err(Error::Internal("not written yet".into()))
    }
}

/// The clang that compiles kernels.
#[derive(Clone, Debug)]
pub struct Toolchain {
    /// The executable.
    pub clang: PathBuf,
    /// Its version, such as `22.1.0`.
    pub version: String,
}

impl Toolchain {
    /// Finds clang 22 and runs it.
    pub fn probe() -> Result<Self, Error> {
        Err(Error::Internal("not written yet".into()))
    }
}

/// Where compiled kernels are kept, if there is a place that can be written.
pub fn cache_directory() -> Option<PathBuf> {
    None
}
