//! Splits text into C++ preprocessing tokens.

use std::iter;
use std::ops::Range;

pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

const OPERATORS: [&[u8]; 25] = [
    b"->*", b"...", b"<<=", b">>=", b"::", b"->", b".*", b"<<", b">>", b"++", b"--", b"&&", b"||", b"+=", b"-=", b"*=",
    b"/=", b"%=", b"&=", b"|=", b"^=", b"<=", b">=", b"==", b"!=",
];

/// The byte ranges of the tokens of `text`, without its comments.
pub fn lex(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut start = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    iter::from_fn(move || {
        loop {
            let rest = &text[start..];
            let (length, is_token) = match rest {
                [] => return None,
                [b' ' | b'\t'..=b'\r' | b'\\', ..] => (1, false),
                [b'/', b'/', ..] => (past(rest, 2, b"\n"), false),
                [b'/', b'*', ..] => (past(rest, 2, b"*/"), false),
                _ => wide_space(rest).map_or_else(|| (token_length(rest), true), |length| (length, false)),
            };
            start += length;
            if is_token {
                return Some(start - length..start);
            }
        }
    })
}

/// The offset just past the first `end` at or after `from`.
fn past(text: &[u8], from: usize, end: &[u8]) -> usize {
    text[from..].windows(end.len()).position(|window| window == end).map_or(text.len(), |at| from + at + end.len())
}

/// The length of the non-ASCII white space that `text` starts with. Code pasted from a web page is full of it.
fn wide_space(text: &[u8]) -> Option<usize> {
    if text.first()?.is_ascii() {
        return None;
    }
    let first = text[..text.len().min(3)].utf8_chunks().next()?.valid().chars().next()?;
    first.is_whitespace().then(|| first.len_utf8())
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn token_length(text: &[u8]) -> usize {
    match *text {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let mut length = 1;
            loop {
                length += match text[length - 1..] {
                    [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] | [_, b'.', ..] => 1,
                    [_, b'\'', next, ..] if is_word_byte(next) => 2,
                    [_, next, ..] if is_word_byte(next) && next.is_ascii() => 1,
                    _ => return length,
                };
            }
        }
        [delimiter @ (b'"' | b'\''), ..] => {
            let mut length = 1;
            loop {
                length += match text[length..] {
                    [] | [b'\n', ..] => return 1,
                    [b'\\', _, ..] => 2,
                    [byte, ..] if byte == delimiter => return length + 1,
                    _ => 1,
                };
            }
        }
        [first, ..] if is_word_byte(first) => {
            (0..text.len()).take_while(|&i| is_word_byte(text[i]) && wide_space(&text[i..]).is_none()).count()
        }
        [b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';', ..] => 1,
        _ => OPERATORS.iter().find(|operator| text.starts_with(operator)).map_or(1, |operator| operator.len()),
    }
}

/// The headers that `text` includes or tests for by name, in any branch of its conditionals.
pub fn header_names(text: &[u8]) -> Vec<String> {
    header_operands(text).filter_map(quoted_name).collect()
}

/// Whether `text` may leave the name of a header to a macro.
pub fn computes_header_name(text: &[u8]) -> bool {
    header_operands(text).any(|operand| quoted_name(operand).is_none())
}

/// What the macros of `text` spell that could be the name of a header.
pub fn defined_names(text: &[u8]) -> Vec<String> {
    let words = Vec::from_iter(lex(text));
    let definitions = words.windows(2).filter(|pair| &text[pair[0].clone()] == b"define");
    definitions.filter_map(|pair| quoted_name(&text[pair[1].end..])).collect()
}

/// What follows each word that asks for a header.
fn header_operands(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let words: [&[u8]; 7] =
        [b"include", b"include_next", b"import", b"embed", b"__has_include", b"__has_include_next", b"__has_embed"];
    lex(text).filter(move |word| words.contains(&&text[word.clone()])).map(|word| &text[word.end..])
}

/// The name in the `"…"` or `<…>` with which `text` begins.
pub fn quoted_name(text: &[u8]) -> Option<String> {
    let start = text.iter().position(|byte| !b" \t(".contains(byte))?;
    let rest = text[start..].strip_prefix(b"\"").or(text[start..].strip_prefix(b"<"))?;
    Some(String::from_utf8_lossy(rest.split(|byte| b"\">\n".contains(byte)).next()?).into_owned())
}

/// `text` as a string literal.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r"))
}

/// The value of a string literal, given without its quotation marks.
pub fn unescape(literal: &str) -> String {
    let (mut value, mut rest) = (Vec::new(), literal.as_bytes());
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&value).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        value.push(byte);
        rest = &rest[length..];
    }
}

/// The preprocessor's note of where the next line came from: `# 12 "file" 1`.
pub struct LineMarker {
    pub line: u32,
    pub file: String,
    /// The file is being included here.
    pub enters: bool,
    /// The file goes on here, after one that it included.
    pub returns: bool,
}

impl LineMarker {
    pub fn parse(text: &str) -> Option<Self> {
        let (line, rest) = text.strip_prefix("# ")?.split_once(" \"")?;
        let (file, flags) = rest.rsplit_once('"')?;
        let (enters, returns) = (flags.starts_with(" 1"), flags.starts_with(" 2"));
        Some(Self { line: line.parse().ok()?, file: unescape(file), enters, returns })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<&str> {
        lex(text.as_bytes()).map(|range| &text[range]).collect()
    }

    #[test]
    fn numbers_keep_their_exponents_and_suffixes() {
        assert_eq!(words("1e-3f+.5h-0x1p+2*1'000"), ["1e-3f", "+", ".5h", "-", "0x1p+2", "*", "1'000"]);
    }

    #[test]
    fn comments_are_not_found_in_strings() {
        assert_eq!(words("a/* \" */>>=\"//\\\"\" // b\nc"), ["a", ">>=", "\"//\\\"\"", "c"]);
    }

    #[test]
    fn unterminated_text_ends() {
        assert_eq!(words("\"a\n'\\"), ["\"", "a", "'"]);
        assert_eq!(words("a /* b"), ["a"]);
    }

    #[test]
    fn header_names_are_found() {
        let text = b"#include \"a.h\"\n#if __has_include(<b/c.h>)\n// #include <no>\n#include NAME";
        assert_eq!(header_names(text), ["a.h", "b/c.h"]);
    }

    #[test]
    fn markers_are_unescaped() {
        let marker = LineMarker::parse(r#"# 7 "caf\303\251 \"x\".h" 1 3"#).unwrap();
        assert_eq!((marker.line, marker.file.as_str(), marker.enters), (7, "café \"x\".h", true));
    }
}
