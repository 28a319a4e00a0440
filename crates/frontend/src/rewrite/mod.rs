//! Turns Metal's tokens into C++ that means the same. A module per difference between the languages.

mod assertions;
mod attributes;
mod coherence;
mod conditionals;
mod defaulted;
mod draft;
mod entry_points;
mod keywords;
mod literals;
mod methods;
mod operators;
mod structures;
mod subscripts;
mod variables;
mod vector_types;

pub use assertions::{assertion_around, drop_assertion};
pub use draft::{Draft, Wrapper};
pub use entry_points::{keep_kernel, keep_visible, omit_kernel};
pub use methods::overridden_constructor;
pub use variables::{declared_object, make_static};

use assay_debug_info::types::ID_PREFIX;

use crate::LanguageVersion;
use crate::syntax::{EntryPoints, Tokens};

/// Starts the name of each annotation that stands for a Metal attribute.
pub const ANNOTATION_PREFIX: &str = "msl.";
/// Joins the names of a structure of resources and of its member, in the name of the parameter that stands for that.
pub const MEMBER_SEPARATOR: &str = "__";

pub fn to_cxx(tokens: &Tokens, entry_points: &EntryPoints, version: LanguageVersion) -> Draft {
    let mut draft = Draft::new(tokens);
    coherence::rewrite(tokens, &mut draft);
    for function in &entry_points.graphics {
        draft.remove(function.clone());
    }
    for i in tokens.indices() {
        if draft.is_removed(i) {
            continue;
        }
        match tokens.at(i) {
            "[" if tokens.is_subscript(i) => subscripts::rewrite(tokens, &mut draft, i, version),
            "[" => attributes::rewrite(tokens, &mut draft, i),
            "?" => conditionals::rewrite(tokens, &mut draft, i),
            assertions::ASSERT => assertions::rewrite(tokens, &mut draft, i),
            "operator" => operators::rewrite(tokens, &mut draft, i),
            "default" => defaulted::rewrite(tokens, &mut draft, i),
            "ext_vector_type" | "__ext_vector_type__" => vector_types::rewrite(tokens, &mut draft, i),
            "thread" | "device" | "threadgroup" | "constant" => {
                methods::rewrite(tokens, &mut draft, i);
                variables::rewrite(tokens, &mut draft, i);
            }
            _ if tokens.is_word(i) => keywords::rewrite(tokens, &mut draft, i, version),
            _ => literals::rewrite(tokens, &mut draft, i),
        }
    }
    for kernel in &entry_points.kernels {
        structures::rewrite(tokens, &mut draft, kernel);
    }
    draft
}
