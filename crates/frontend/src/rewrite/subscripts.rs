//! `p[a, b]` has one subscript in C++14, and two in C++23. So it becomes `p[(a, b)]`, until Metal 4 gives
//! tensors several.

use super::Draft;
use crate::LanguageVersion;
use crate::syntax::Tokens;

pub fn rewrite(tokens: &Tokens, draft: &mut Draft, open: usize, version: LanguageVersion) {
    if version < LanguageVersion::METAL_4_0
        && tokens.end(open) > open
        && tokens.forward(open + 1).any(|i| tokens.at(i) == ",")
    {
        draft.replace(open, "[(");
        draft.replace(tokens.end(open), ")]");
    }
}
