//! `p[a, b]` has one subscript in C++14, and two in C++23. So it becomes `p[(a, b)]`.

use super::Draft;
use crate::syntax::Tokens;

pub fn rewrite(tokens: &Tokens, draft: &mut Draft, open: usize) {
    if tokens.end(open) > open && tokens.forward(open + 1).any(|i| tokens.at(i) == ",") {
        draft.replace(open, "[(");
        draft.replace(tokens.end(open), ")]");
    }
}
