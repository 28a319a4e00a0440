//! Puts clang's names of types into Metal's words.

use std::sync::LazyLock;

use assay_module::address_space::{CONSTANT, DEVICE, THREADGROUP};
use regex_lite::Regex;

/// Patterns with their replacements.
pub type Rules = Vec<(Regex, &'static str)>;

/// In a pattern, `$DEVICE`, `$THREADGROUP` and `$CONSTANT` stand for the numbers of those address spaces.
pub fn rules(table: &[(&str, &'static str)]) -> Rules {
    let spaces = [("$DEVICE", DEVICE), ("$THREADGROUP", THREADGROUP), ("$CONSTANT", CONSTANT)];
    let numbered = |pattern: &str| {
        spaces.iter().fold(pattern.to_owned(), |text, (name, number)| text.replace(name, &number.to_string()))
    };
    table
        .iter()
        .map(|&(pattern, replacement)| (Regex::new(&numbered(pattern)).expect("it is valid"), replacement))
        .collect()
}

pub fn apply(rules: &Rules, text: &str) -> String {
    rules.iter().fold(text.into(), |text, (pattern, replacement)| pattern.replace_all(&text, *replacement).into_owned())
}

static TYPES: LazyLock<Rules> = LazyLock::new(|| {
    rules(&[
        (r"__attribute__\(\(address_space\($DEVICE\)\)\)", "device"),
        (r"__attribute__\(\(address_space\($THREADGROUP\)\)\)", "threadgroup"),
        (r"(const )?__attribute__\(\(address_space\($CONSTANT\)\)\)", "constant"),
        (r"\b__msl_scalar<(.*)>", "$1"),
        (r"\b_Float16\b", "half"),
        (r"\b__bf16\b", "bfloat"),
        (r"\bunsigned (char|short|int|long)\b", "u$1"),
        (r"\bsigned char\b", "char"),
        (r"\bmetal::(__\w+::)?|\b__vectors::", ""),
        (r"\b(\d+)U?L?\b", "$1"),
        (r"\b18446744073709551615\b", "dynamic_extent"),
        (r"\b__((?:packed_)?vec)<(\w+) ?\[(\w+)\]>", "$1<$2, $3>"),
        (r"\b(packed_)?vec<([a-z]+), ([234])>", "$1$2$3"),
        (r"\bmatrix<([a-z]+), ([234]), ([234])>", "$1${2}x$3"),
        (r"\bmatrix<([a-z]+), ([234])>", "$1${2}x$2"),
        (r"\(access\)0", "access::sample"),
        (r"\(access\)1", "access::read"),
        (r"\(access\)2", "access::write"),
        (r"\(access\)3", "access::read_write"),
        (r", \(memory_coherence\)0", ""),
        (r"\(memory_coherence\)1", "memory_coherence_device"),
        (r" >", ">"),
    ])
});

/// `metal::vec<_Float16, 4>` is `half4`.
pub fn type_name(name: &str) -> String {
    apply(&TYPES, name)
}
