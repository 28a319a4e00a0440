//! Metal source to LLVM bitcode plus reflection.

mod reflection;

pub use reflection::*;
