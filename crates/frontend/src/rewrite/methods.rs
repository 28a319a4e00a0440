//! `f(a) const device` becomes `f(this const device Class &__self, a)`.
//!
//! The members that such a method uses get `__self.` by a repair, since only clang knows which names are members.
//! Constructors have no such form. Those that differ only in address space are ranked, and the best one serves all.
//! Among such destructors the `thread` one is kept, since no other object is ever destroyed.

use super::Draft;
use crate::syntax::{ADDRESS_SPACES, Scope, Tokens};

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
        rank_constructor(tokens, draft, paren, space);
    } else if tokens.at(paren - 1) == class && tokens.at(paren - 2) == "~" {
        let is_other = |i: usize| i != paren && tokens.at(i) == "(" && tokens.spell(i - 2..i) == format!("~ {class}");
        let is_spare = tokens.at(space) != "thread"
            && tokens.indices().skip(2).any(|i| is_other(i) && rank(tokens, i) > rank(tokens, paren));
        let first = tokens.backward(paren).take_while(|&i| tokens.at(i) != ":").last().unwrap_or(paren);
        draft.remove(if is_spare { first..definition_end(tokens, paren) } else { space..space + 1 });
    } else if tokens.at(space) != "thread" {
        let qualifiers: Vec<_> = (close + 1..next).map(|i| tokens.at(i)).filter(|&word| word != "constexpr").collect();
        let has_reference = tokens.at(next).starts_with('&');
        let reference = if has_reference { tokens.at(next) } else { "&" };
        let is_empty = close == paren + 1 || close == paren + 2 && tokens.at(paren + 1) == "void";
        let comma = if is_empty { "" } else { "," };
        let mut object = format!("{} {class}", qualifiers.join(" "));
        if yields_to_thread(tokens, paren, space) {
            match mutable_conversion(tokens, paren, &format!("{} {class}", tokens.at(space))) {
                Some(overload) => draft.insert_after(definition_end(tokens, paren) - 1, &overload),
                None => object = format!("{} auto", tokens.at(space)),
            }
        }
        draft.insert_after(paren, &format!("this {object} {reference}__self{comma}"));
        if is_empty {
            draft.remove(paren + 1..close);
        }
        draft.remove(close + 1..next + usize::from(has_reference));
    }
}

/// Whether a `const device` method would be ambiguous, on a mutable device object, with a mutable `thread` overload.
/// Such a method takes its object as it is, which is the better match.
fn yields_to_thread(tokens: &Tokens, paren: usize, space: usize) -> bool {
    let (Scope::Class(_), Some(brace)) = (tokens.scope(paren), tokens.parent(paren)) else { return false };
    let name = |paren: usize| {
        tokens.spell(tokens.backward(paren).find(|&i| tokens.at(i) == "operator").unwrap_or(paren - 1)..paren)
    };
    // Whether it is const, and its address space.
    let qualifiers = |paren: usize| {
        let words = || {
            tokens
                .forward(tokens.end(paren) + 1)
                .map(|i| tokens.at(i))
                .take_while(|word| *word == "const" || ADDRESS_SPACES.contains(word))
        };
        (words().any(|word| word == "const"), words().find(|word| *word != "const").unwrap_or("thread"))
    };
    let has = |space| {
        tokens
            .forward(brace + 1)
            .any(|i| tokens.at(i) == "(" && qualifiers(i) == (false, space) && name(i) == name(paren))
    };
    let is_defined = tokens.at(definition_end(tokens, paren) - 1) == "}";
    qualifiers(paren).0 && is_defined && tokens.at(space) != "constant" && has("thread") && !has(tokens.at(space))
}

/// The overload of a conversion for mutable objects. As a template it would give only its own type, and not what that
/// converts to.
fn mutable_conversion(tokens: &Tokens, paren: usize, object: &str) -> Option<String> {
    let has = |word| tokens.backward(paren).take_while(|&i| tokens.at(i) != ":").find(|&i| tokens.at(i) == word);
    let operator = has("operator").filter(|&i| tokens.is_word(i + 1) && has("template").is_none())?;
    let (name, explicit) = (tokens.spell(operator..paren), has("explicit").map_or("", |i| tokens.at(i)));
    Some(format!(" {explicit} constexpr {name}(this {object} &__own) {{ return ((const {object} &)__own).{name}(); }}"))
}

/// Among overloads that are otherwise equal, clang prefers the one with more `enable_if` attributes.
fn rank_constructor(tokens: &Tokens, draft: &mut Draft, paren: usize, space: usize) {
    if let Some(end) = tokens.forward(space).find(|&i| matches!(tokens.at(i), "{" | ";" | ":" | "=")) {
        draft.insert_before(end, &"__attribute__((enable_if(true, \"\"))) ".repeat(rank(tokens, paren)));
        draft.remove(space..space + 1);
    }
}

/// How much a constructor or destructor is preferred, by the address space after the parameters at `paren`.
fn rank(tokens: &Tokens, paren: usize) -> usize {
    match tokens.at(tokens.end(paren) + 1) {
        "constant" => 1,
        "threadgroup" => 2,
        "device" => 3,
        _ => 4,
    }
}

/// The end of the function whose parameters open at `paren`.
fn definition_end(tokens: &Tokens, paren: usize) -> usize {
    // Braces after a name initialise a member.
    let is_body = |i: usize| tokens.at(i) == "{" && !matches!(tokens.at(tokens.end(i) + 1), "," | "{");
    tokens.forward(paren).find(|&i| tokens.at(i) == ";" || is_body(i)).map_or(paren, |last| tokens.end(last) + 1)
}

/// The class, if `space` qualifies a constructor that yields to one with the same parameters and another body.
pub fn overridden_constructor(tokens: &Tokens, space: usize) -> Option<&str> {
    let paren = Some(tokens.start(space - 1)).filter(|&paren| tokens.at(paren) == "(" && paren < space - 1)?;
    let class = tokens.class_of_method(paren).filter(|class| tokens.is_constructor(paren, class))?;
    let parameters = |paren: usize| tokens.spell(paren..tokens.end(paren));
    let body = |paren: usize| {
        let after = tokens.end(paren) + 1;
        tokens.spell(after + usize::from(ADDRESS_SPACES.contains(&tokens.at(after)))..definition_end(tokens, paren))
    };
    let mut siblings = tokens.forward(tokens.parent(paren).map_or(1, |brace| brace + 1));
    let overrides = |other: usize| {
        tokens.at(other) == "("
            && tokens.is_constructor(other, class)
            && rank(tokens, other) > rank(tokens, paren)
            && parameters(other) == parameters(paren)
            && body(other) != body(paren)
    };
    siblings.any(overrides).then_some(class)
}
