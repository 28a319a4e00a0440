//! Decides which sources take their Mac path under `--as-mac`.
//!
//! A portable library asks for macOS to reach its threads, its files or its debugger, and is better off on Linux. The
//! code that asks in order to reach the GPU says so.

use std::sync::LazyLock;

use regex::bytes::Regex;

pub fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("the pattern is valid")
}

pub fn names_metal(text: &[u8]) -> bool {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i:(bare.?)?metal|accelerate)|\b(?:MTL|MPS[A-Z])"));
    NAMES.captures_iter(text).any(|found| found.get(1).is_none())
}

pub fn takes_mac_path(text: &[u8], is_portable: bool) -> bool {
    !is_portable || names_metal(text)
}

pub fn contains(text: &[u8], part: &str) -> bool {
    memchr::memmem::find(text, part.as_bytes()).is_some()
}
