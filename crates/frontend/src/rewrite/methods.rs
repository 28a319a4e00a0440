//! `f(a) const device` becomes `f(this const device Class &__self, a)`.
//!
//! The members that such a method uses get `__self.` by a repair, since only clang knows which names are members.
//! Constructors have no such form. Those that differ only in address space are ranked, and the best one serves all.

use super::Draft;
use crate::syntax::Tokens;

pub fn rewrite(tokens: &Tokens, draft: &mut Draft, space: usize) {
    let is_qualifier = |i: &usize| matches!(tokens.at(*i), "const" | "volatile" | "constexpr");
    let (Some(close), Some(next)) =
        ((0..space).rev().find(|i| !is_qualifier(i)), (space + 1..).find(|i| !is_qualifier(i)))
    else {
        return;
    };
    let paren = tokens.start(close);
    let ends_declarator = matches!(tokens.at(next), "{" | ";" | ":" | "=" | "->" | "noexcept" | "&" | "&&");
    if tokens.at(paren) != "(" || paren == close || !ends_declarator || tokens.is_specifier_argument(paren) {
        return;
    }
    let Some(class) = tokens.class_of_method(paren) else { return };

    if tokens.is_constructor(paren, class) {
        rank_constructor(tokens, draft, space);
    } else if tokens.at(paren - 1) == class && tokens.at(paren - 2) == "~" {
        draft.remove(space..space + 1);
    } else if tokens.at(space) != "thread" {
        let qualifiers: Vec<_> = (close + 1..next).map(|i| tokens.at(i)).filter(|&word| word != "constexpr").collect();
        let has_reference = tokens.at(next).starts_with('&');
        let reference = if has_reference { tokens.at(next) } else { "&" };
        let is_empty = close == paren + 1 || close == paren + 2 && tokens.at(paren + 1) == "void";
        let comma = if is_empty { "" } else { "," };
        draft.insert_after(paren, &format!("this {} {class} {reference}__self{comma}", qualifiers.join(" ")));
        if is_empty {
            draft.remove(paren + 1..close);
        }
        draft.remove(close + 1..next + usize::from(has_reference));
    }
}

/// Of overloads that are otherwise equal, clang prefers the one with more `enable_if` attributes.
fn rank_constructor(tokens: &Tokens, draft: &mut Draft, space: usize) {
    let rank = match tokens.at(space) {
        "thread" => 4,
        "device" => 3,
        "threadgroup" => 2,
        _ => 1,
    };
    if let Some(end) = tokens.forward(space).find(|&i| matches!(tokens.at(i), "{" | ";" | ":" | "=")) {
        draft.insert_before(end, &"__attribute__((enable_if(true, \"\"))) ".repeat(rank));
        draft.remove(space..space + 1);
    }
}
