//! `1.0` is a `float`, `1.0h` a `half` and `1.0bf` a `bfloat`.
//!
//! clang's `-cl-single-precision-constant` is not enough: inside a template the literal is a `double` again.

use super::Draft;
use crate::syntax::Tokens;

pub fn rewrite(tokens: &Tokens, draft: &mut Draft, i: usize) {
    if let Some(literal) = translate(tokens.at(i)) {
        draft.replace(i, literal);
    }
}

fn translate(token: &str) -> Option<String> {
    if !token.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let token = token.to_ascii_lowercase();
    let number = token.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let is_float = if token.starts_with("0x") { number.contains('p') } else { number.contains(['.', 'e']) };
    match &token[number.len()..] {
        // There is no `long long`, and so no overload for it.
        suffix if suffix.contains("ll") => Some(token.replace("ll", "l")),
        _ if !is_float || number.ends_with("f16") => None,
        "" | "l" => Some(format!("{number}f")),
        "h" => Some(format!("{number}f16")),
        "bf" => Some(format!("((__bf16){number}f)")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::translate;

    #[test]
    fn floating_point_literals_get_their_types() {
        let cases = [("1.", "1.f"), (".5H", ".5f16"), ("1e3", "1e3f"), ("0x1.fp3", "0x1.fp3f")];
        for (metal, cxx) in cases.into_iter().chain([("2.0bf", "((__bf16)2.0f)")]) {
            assert_eq!(translate(metal).as_deref(), Some(cxx));
        }
    }

    #[test]
    fn long_long_literals_are_long() {
        assert_eq!(translate("3ULL").as_deref(), Some("3ul"));
        assert_eq!(translate("0xFFLL").as_deref(), Some("0xffl"));
    }

    #[test]
    fn other_tokens_are_left() {
        for token in ["1", "0x1e3", "0x1bf", "1.0f", "10ul", ".", "..."] {
            assert_eq!(translate(token), None);
        }
    }
}
