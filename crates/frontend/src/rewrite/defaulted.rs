//! Drops the `= default` members that C++23 would refuse or give another meaning.
//!
//! A class whose constructors are all defaulted is an aggregate in C++14, and no longer in C++20. Defaulted copies
//! that name an address space are covered by the implicit ones.

use std::ops::Range;

use super::Draft;
use crate::syntax::{Scope, Tokens};

struct Method {
    tokens: Range<usize>,
    /// Where its parameter list opens.
    paren: usize,
}

pub fn rewrite(tokens: &Tokens, draft: &mut Draft, default: usize) {
    let (Scope::Class(name), Some(brace), "=") =
        (tokens.scope(default), tokens.parent(default), tokens.at(default - 1))
    else {
        return;
    };
    let methods = methods(tokens, brace);
    let Some(method) = methods.iter().find(|method| method.tokens.contains(&default)) else { return };
    let is_constructor = |method: &&Method| tokens.is_constructor(method.paren, tokens.at(name));
    let is_defaulted = |method: &Method| tokens.at(method.tokens.end - 2) == "default";

    let in_aggregate = is_constructor(&method) && methods.iter().filter(is_constructor).all(is_defaulted);
    let names_space = method.tokens.clone().any(|i| matches!(tokens.at(i), "device" | "threadgroup" | "constant"));
    if is_assignment_to_address_space(tokens, method) {
        delegate_assignment(tokens, draft, method, tokens.at(name));
    } else if in_aggregate || names_space && tokens.at(method.paren + 1) != ")" {
        draft.remove(method.tokens.clone());
    }
}

/// `operator=(const thread Class&) device`, whose parameter accepts an object in any address space.
fn is_assignment_to_address_space(tokens: &Tokens, method: &Method) -> bool {
    let close = tokens.end(method.paren);
    tokens.at(method.paren - 1) == "="
        && (method.paren..close).any(|i| tokens.at(i) == "thread")
        && (close..method.tokens.end).any(|i| matches!(tokens.at(i), "device" | "threadgroup"))
}

/// This overload must stay, or assigning would be ambiguous with the class's other overloads for that address space.
/// As a template it leaves the implicit assignment in place, and calls it.
fn delegate_assignment(tokens: &Tokens, draft: &mut Draft, method: &Method, class: &str) {
    let (close, default) = (tokens.end(method.paren), method.tokens.end - 2);
    if tokens.is_word(close - 1) {
        draft.replace(close - 1, "");
    }
    draft.insert_before(method.tokens.start, "template <class = void>");
    draft.insert_before(close, "__other");
    draft.replace(default - 1, "");
    // The second overload competes with the implicit move assignment.
    let body = format!("{{ *({class} *)&__self = __other; return __self; }}");
    let qualifiers =
        (close + 1..default - 1).map(|i| tokens.at(i)).filter(|&word| word != "&").collect::<Vec<_>>().join(" ");
    let moving =
        format!("template <class = void> auto &operator=(this {qualifiers} {class} &__self, {class} &&__other)");
    draft.replace(default, format!("{body} {moving} {body}"));
}

/// The functions declared in the class body that opens at `brace`.
fn methods(tokens: &Tokens, brace: usize) -> Vec<Method> {
    let (mut found, mut start, mut paren) = (Vec::new(), brace + 1, None);
    for i in tokens.forward(brace + 1) {
        match tokens.at(i) {
            "(" if paren.is_none() && !tokens.is_specifier_argument(i) => paren = Some(i),
            ":" if paren.is_none() => start = i + 1,
            ";" | "{" => {
                let end = tokens.end(i) + 1;
                found.extend(paren.take().map(|paren| Method { tokens: start..end, paren }));
                start = end;
            }
            _ => {}
        }
    }
    found
}
