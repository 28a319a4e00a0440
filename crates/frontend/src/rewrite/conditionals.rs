//! Each operand of `?:` that may be an object in an address space is viewed through the default one.
//!
//! Otherwise `c ? p[i] : T(0)`, with `p` pointing to `const device T`, has no common type, or silently becomes a
//! `float` if `T` converts to one.

use std::ops::Range;

use super::{Draft, Wrapper};
use crate::syntax::Tokens;

pub fn rewrite(tokens: &Tokens, draft: &mut Draft, question: usize) {
    if initializes_reference(tokens, question) {
        return;
    }
    let mut depth = 0;
    let colon = tokens.forward(question).find(|&i| {
        depth += i32::from(tokens.at(i) == "?") - i32::from(tokens.at(i) == ":");
        depth == 0
    });
    for operand in [Some(question), colon].into_iter().flatten().filter_map(|i| possible_lvalue(tokens, i + 1)) {
        draft.wrap(operand, Wrapper::Generic);
    }
}

/// `T& name = c ? a : b` needs two objects of one type, and must keep their address space.
fn initializes_reference(tokens: &Tokens, question: usize) -> bool {
    let equals = tokens.backward(question).find(|&i| tokens.at(i) == "=");
    equals.is_some_and(|i| i > 2 && tokens.at(i - 2) == "&" && tokens.backward(i).all(|j| tokens.at(j) != "const"))
}

/// The operand that starts at `first`, if it consists only of dereferences, casts and postfix expressions.
fn possible_lvalue(tokens: &Tokens, first: usize) -> Option<Range<usize>> {
    if matches!(tokens.at(first), "nullptr" | "true" | "false") {
        return None;
    }
    let mut i = tokens.forward(first).find(|&i| tokens.at(i) != "*")?;
    loop {
        i = match tokens.at(i) {
            ":" | ";" | "," | ")" | "]" | "}" => return (i > first).then_some(first..i),
            "static_cast" | "reinterpret_cast" | "const_cast" => tokens.angle_end(i + 1)?,
            "(" | "[" | "." | "->" | "::" => tokens.end(i),
            _ if tokens.is_word(i) => i,
            _ => return None,
        } + 1;
    }
}
