//! Variables and array parameters in an address space.
//!
//! clang allows an address space only on static variables, so `threadgroup T x[N];` in a function becomes static.
//! A parameter `threadgroup T x[N]` becomes `threadgroup T (*x)`.

use super::Draft;
use crate::syntax::{Scope, Tokens};

pub fn rewrite(tokens: &Tokens, draft: &mut Draft, space: usize) {
    if tokens.at(space) == "thread" {
        return;
    }
    let Some(name) = declared_object(tokens, space + 1) else { return };
    match tokens.scope(space) {
        Scope::Block if tokens.at(space) != "device" => {
            let is_specifier = |i| tokens.is_word(i) || matches!(tokens.at(i), "::" | "(" | "[");
            if tokens.backward(space).take_while(|&i| tokens.at(i) != ":").all(is_specifier) {
                make_static(tokens, draft, name);
            }
        }
        Scope::Brackets if tokens.at(name + 1) == "[" && !tokens.is_attribute_list(name + 1) => {
            let end = tokens.end(name + 1) + 1;
            if matches!(tokens.at(end), "," | ")" | "[") && tokens.is_word(name) && name > space + 1 {
                draft.insert_before(name, "(*");
                draft.insert_after(name, ")");
                draft.remove(name + 1..end);
            }
        }
        _ => {}
    }
}

/// The name that is declared by the tokens from `first`, unless it is a pointer, a reference or a function.
pub fn declared_object(tokens: &Tokens, first: usize) -> Option<usize> {
    let mut depth = 0;
    for i in tokens.forward(first) {
        depth += tokens.angle_step(i);
        match tokens.at(i) {
            _ if depth < 0 => return None,
            _ if depth > 0 => {}
            "(" if tokens.is_specifier_argument(i) => {}
            "*" | "&" | "&&" | "(" => return None,
            ";" | "[" | "=" | "," | "{" if i == first => return None,
            ";" | "[" | "=" | "," | "{" => {
                return tokens.backward(i).find(|&j| tokens.is_word(j) && tokens.at(j + 1) != "(");
            }
            _ => {}
        }
    }
    None
}

/// Makes the local variable `name` static, with the others that its statement declares.
pub fn make_static(tokens: &Tokens, draft: &mut Draft, name: usize) {
    let Some(first) = tokens.backward(name).take_while(|&i| tokens.at(i) != ":").last() else { return };
    let has = |words: &[&str]| (first..name).any(|i| words.contains(&tokens.at(i)));
    if has(&["static", "typedef", "using", "extern", "return"]) {
        return;
    }
    let Some(end) = tokens.forward(name).find(|&i| tokens.at(i) == ";") else { return };
    let specifier = tokens.forward(first).find(|&i| tokens.is_word(i) && tokens.at(i) != "alignas");
    draft.insert_before(specifier.unwrap_or(name), "static");
    if !has(&["constant", "constexpr", "const"]) {
        separate_initializers(tokens, draft, name, end);
    }
}

/// A static variable is initialised once, but each thread runs the initialiser of a threadgroup variable. So the
/// declaration is ended early, and an assignment follows it. A later declarator starts a declaration of its own.
fn separate_initializers(tokens: &Tokens, draft: &mut Draft, first_name: usize, end: usize) {
    let first = tokens.at(first_name);
    let (mut name, mut initializing, mut depth) = (first_name, false, 0);
    for i in tokens.outermost(first_name..end + 1) {
        match tokens.at(i) {
            "=" | "{" if !initializing => {
                initializing = true;
                draft.insert_before(i, &format!("; __msl_initialize({}, {{", tokens.at(name)));
                if tokens.at(i) == "=" {
                    draft.replace(i, "");
                }
            }
            "<" if tokens.angle_end(i).is_some_and(|close| matches!(tokens.at(close + 1), "(" | "{" | "::")) => {
                depth += 1
            }
            ">" | ">>" => depth = 0.max(depth + tokens.angle_step(i)),
            "," | ";" if depth == 0 => {
                if initializing {
                    draft.insert_before(i, "})");
                }
                // A pointer that is declared beside the variable is private to its thread.
                let is_object = tokens.is_word(i + 1);
                if tokens.at(i) == "," {
                    let storage = if is_object { "static" } else { "" };
                    draft.replace(i, format!("; {storage} __remove_all_extents(decltype({first}))"));
                }
                if !is_object {
                    return;
                }
                (name, initializing) = (i + 1, false);
            }
            _ => {}
        }
    }
}
