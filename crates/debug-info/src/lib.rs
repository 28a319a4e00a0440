//! Metal's types, from LLVM's debug info. The front end reflects arguments with it, and the code generator variables.

#![expect(missing_docs, reason = "most names are those of DWARF and of LLVM")]

pub mod spelling;
pub mod types;
