//! Metal converts a `float` to a `bfloat` only when told to.
//!
//! Blind spot: a constant that a `bfloat` holds exactly, of which clang does not warn, unless it is the literal that
//! initialises a variable.

use crate::syntax::Tokens;

pub const MESSAGE: &str = "a 'float' does not convert to 'bfloat' implicitly: write 'bfloat(...)'";

/// The error that clang's warning about such a conversion stands for.
pub fn error_for(warning: &str) -> Option<String> {
    let types = warning.strip_prefix("implicit conversion loses floating-point precision: ")?;
    let (from, to) = types.split_once(" to ")?;
    (from.contains("float'") && to.contains("__bf16'")).then(|| MESSAGE.into())
}

/// Whether token `i` is the literal in `bfloat name = 1.0;`.
pub fn is_float_initializer(tokens: &Tokens, i: usize) -> bool {
    let literal = tokens.at(i).trim_end_matches(['f', 'F']);
    i > 3
        && (tokens.at(i - 3), tokens.at(i - 1), tokens.at(i + 1)) == ("bfloat", "=", ";")
        && literal.contains('.')
        && literal.parse::<f32>().is_ok()
}
