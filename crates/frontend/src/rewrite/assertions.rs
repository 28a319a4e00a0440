//! Leaves out the assertions that would make a kernel differ from Apple's, whose compiler drops every condition unread.

use super::Draft;
use crate::syntax::Tokens;

/// What `assert` expands to a call of.
pub const ASSERT: &str = "__msl_assert";

/// Drops the assertion at `call` if its condition shows that it changes something.
pub fn rewrite(tokens: &Tokens, draft: &mut Draft, call: usize) {
    let changes = |i: usize| match tokens.at(i) {
        "==" | "!=" | "<=" | ">=" => false,
        "++" | "--" => true,
        word if word.starts_with("atomic_") => !word.starts_with("atomic_load"),
        other => other.ends_with('='),
    };
    if (call..tokens.end(call + 1)).any(changes) {
        drop_assertion(tokens, draft, call);
    }
}

/// The assertion that a token is in.
pub fn assertion_around(tokens: &Tokens, i: usize) -> Option<usize> {
    let mut calls = std::iter::successors(tokens.parent(i), |&i| tokens.parent(i)).map(|open| open - 1);
    calls.find(|&call| tokens.at(call) == ASSERT).or((tokens.at(i) == ASSERT).then_some(i))
}

pub fn drop_assertion(tokens: &Tokens, draft: &mut Draft, call: usize) {
    draft.replace(call, "void");
    draft.remove(call + 2..tokens.end(call + 1).max(call + 2));
}
