//! Words that only one of the two languages reserves.

use super::{ANNOTATION_PREFIX, Draft};
use crate::LanguageVersion;
use crate::syntax::Tokens;

pub fn rewrite(tokens: &Tokens, draft: &mut Draft, i: usize, version: LanguageVersion) {
    match tokens.at(i) {
        "kernel" if tokens.is_function_qualifier(i) => {
            draft.replace(i, format!("__attribute__((annotate(\"{ANNOTATION_PREFIX}kernel\")))"));
        }
        word @ ("concept" | "requires" | "consteval" | "constinit" | "co_await" | "co_return" | "co_yield") => {
            draft.replace(i, format!("__msl_{word}"));
        }
        // The source may declare such a name itself, and otherwise clang finds it missing.
        word if version.lacks(word).is_some_and(|needed| needed <= version.library()) => {
            draft.replace(i, format!("__msl_{word}"))
        }
        _ => {}
    }
}
