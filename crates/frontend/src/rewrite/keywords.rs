//! Words that only one of the two languages reserves.

use super::{ANNOTATION_PREFIX, Draft};
use crate::LanguageVersion;
use crate::syntax::{ADDRESS_SPACES, Tokens};

pub fn rewrite(tokens: &Tokens, draft: &mut Draft, i: usize, version: LanguageVersion) {
    match tokens.at(i) {
        "kernel" if tokens.is_function_qualifier(i) => {
            draft.replace(i, format!("__attribute__((annotate(\"{ANNOTATION_PREFIX}kernel\")))"));
        }
        word @ ("concept" | "requires" | "consteval" | "constinit" | "co_await" | "co_return" | "co_yield") => {
            draft.replace(i, format!("__msl_{word}"));
        }
        // It can name the address space of a generic pointer, which that of C++ cannot.
        "static_cast" if version >= LanguageVersion::METAL_4_1 && casts_to_named_space(tokens, i) => {
            draft.replace(i, "::metal::__static_pointer_cast");
        }
        // The source may declare such a name itself, and otherwise clang finds it missing.
        word if version.lacks(word).is_some_and(|needed| needed <= version.library()) => {
            draft.replace(i, format!("__msl_{word}"))
        }
        _ => {}
    }
}

fn casts_to_named_space(tokens: &Tokens, cast: usize) -> bool {
    let Some(close) = tokens.angle_end(cast + 1).filter(|&close| tokens.at(close - 1) == "*") else { return false };
    let has = |words: &[&str]| tokens.outermost(cast + 2..close).any(|i| words.contains(&tokens.at(i)));
    has(&ADDRESS_SPACES) && !has(&["coherent"])
}
