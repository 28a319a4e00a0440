//! As much of the language's structure as can be read from tokens and brackets. The real parser is clang's.

mod attributes;
mod entry_points;
mod lexer;
mod locate;
mod structure;
mod tokens;

pub use attributes::Attribute;
pub use entry_points::{EntryPoints, KernelDeclaration, declarations};
pub use lexer::{LineMarker, computes_header_name, defined_names, header_names, quote, quoted_name};
pub use structure::Scope;
pub use tokens::{Location, Tokens};

/// The address space qualifiers. The prelude defines them as macros.
pub const ADDRESS_SPACES: [&str; 4] = ["thread", "device", "threadgroup", "constant"];
/// The attributes that give an index in an argument table.
pub const BINDINGS: [&str; 4] = ["buffer", "threadgroup", "texture", "sampler"];
