//! Apple's binary libraries to LLVM bitcode plus reflection.
//!
//! A `.metallib` holds a module of AIR, which is LLVM bitcode, for each function. clang disassembles the one that is
//! asked for, in a process of its own, since damaged bitcode can crash LLVM's reader. The text loses what Apple's
//! optimiser has promised, and each `air.*` function is defined over the standard library of the source front end.

mod assembly;
mod container;
mod folder;
mod functions;
mod labels;
mod library;
mod lower;
mod positions;
mod reflect;
mod samplers;

pub use container::is_binary;
pub use labels::Labelled;
pub use library::BinaryLibrary;
