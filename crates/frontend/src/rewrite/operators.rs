//! Vectors are built into Metal, so no operator of the user's is considered for them. Here they are classes, which
//! `template <class T> T operator*(T a, float b)` would take. So such a template gets a constraint.

use super::Draft;
use crate::syntax::{Scope, Tokens};

pub fn rewrite(tokens: &Tokens, draft: &mut Draft, operator: usize) {
    if tokens.scope(operator) != Scope::Namespace || tokens.is_word(operator + 1) || tokens.at(operator - 1) == "::" {
        return;
    }
    let is_template =
        tokens.backward(operator).any(|i| tokens.spell(i..i + 2) == "template <" && tokens.at(i + 2) != ">");
    let Some(open) = tokens.forward(operator + 1).find(|&i| tokens.at(i) == "(").filter(|_| is_template) else {
        return;
    };
    let Some(body) = tokens.forward(open).find(|&i| matches!(tokens.at(i), "{" | ";" | "=")) else { return };
    let mut depth = 0;
    let separates = |&i: &usize| {
        depth += tokens.angle_step(i);
        depth == 0 && tokens.at(i) == ","
    };
    let ends = Vec::from_iter(tokens.forward(open + 1).filter(separates).chain([tokens.end(open)]));
    let is_named = |&end: &usize| {
        let before = tokens.at(end.saturating_sub(2));
        tokens.is_word(end - 1) && !matches!(before, "(" | "," | "::" | "const" | "thread")
    };
    if tokens.at(body) == "{" && tokens.end(open) > open && ends.iter().all(is_named) {
        let types = Vec::from_iter(ends.iter().map(|end| format!("decltype({})", tokens.at(end - 1))));
        draft.insert_before(body, &format!(" requires __msl_overloads<{}> ", types.join(", ")));
    }
}
