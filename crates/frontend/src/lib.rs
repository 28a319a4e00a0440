//! Metal source to LLVM bitcode plus reflection.
//!
//! clang preprocesses the source. Its tokens are rewritten into C++23, which clang compiles for `nvptx64`: on that
//! target the default address space contains the others, so structures can be copied between them. What the source
//! declares is then read back from the bitcode's annotations and debug info.
//!
//! ```
//! use assay_frontend::{Options, Source, Unit};
//! use assay_module::Provider;
//!
//! let text = "kernel void clear(device float* out, uint i [[thread_position_in_grid]]) { out[i] = 0; }";
//! let unit = Unit::open(&Source::Text { name: "clear.metal".into(), text: text.into() }, &Options::default())?;
//! let module = unit.compile("clear")?;
//! assert_eq!(module.kernels[0].arguments[0].data_type.name, "float");
//! # Ok::<(), assay_module::Error>(())
//! ```

mod arithmetic;
mod clang;
mod compile;
mod dependencies;
mod diagnostics;
mod emit;
mod expand;
mod headers;
mod limits;
mod link;
mod overlay;
mod placeholder;
mod prelude;
mod preprocess;
mod reflect;
mod rejection;
mod repair;
mod restrictions;
mod rewrite;
mod source;
mod syntax;
mod toolchain;
mod unit;
mod unsupported;
mod version;
mod wording;

pub use clang::disassemble;
pub use expand::Expanded;
pub use link::{LinkError, Linked, Part, Role, imports, link, with_stand_ins};
pub use overlay::find_as_on_a_mac;
pub use source::{FpContract, MathFloatingPointFunctions, MathMode, Options, Source};
pub use toolchain::Toolchain;
pub use unit::Unit;
pub use version::LanguageVersion;
