//! Words that only one of the two languages reserves.

use super::{ANNOTATION_PREFIX, Draft};
use crate::syntax::Tokens;

pub fn rewrite(tokens: &Tokens, draft: &mut Draft, i: usize) {
    match tokens.at(i) {
        "kernel" if tokens.is_function_qualifier(i) => {
            draft.replace(i, format!("__attribute__((annotate(\"{ANNOTATION_PREFIX}kernel\")))"));
        }
        word @ ("concept" | "requires" | "consteval" | "constinit" | "co_await" | "co_return" | "co_yield") => {
            draft.replace(i, format!("__msl_{word}"));
        }
        // The engines' memory is always coherent.
        "coherent" => {
            let end = if tokens.at(i + 1) == "(" { tokens.end(i + 1) + 1 } else { i + 1 };
            if tokens.is_word(end) && (end == i + 1 || matches!(tokens.at(i + 2), "device" | "threadgroup" | "system"))
            {
                draft.remove(i..end);
            }
        }
        _ => {}
    }
}
