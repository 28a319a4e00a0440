//! Users' text files, however they were saved.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{UTF_8, WINDOWS_1252};

/// The longest source, job file or suppression file, in bytes. It also holds for a source with its macros expanded.
pub const MAX_TEXT: u64 = 32 << 20;

/// Reads a file as [`decode`] does. One that is too long fails with [`io::ErrorKind::FileTooLarge`].
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_TEXT + 1).read_to_end(&mut bytes)? as u64 > MAX_TEXT {
        let why = format!("it is longer than assay's limit of {} MiB", MAX_TEXT >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
    }
    Ok(decode(&bytes))
}

/// A byte-order mark decides, and is dropped. Without one, what is not UTF-8 is Latin-1. A carriage return by itself
/// ends a line, as it does for clang.
pub fn decode(bytes: &[u8]) -> String {
    let unmarked = if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    Vec::from_iter(unmarked.decode(bytes).0.split("\r\n").map(|part| part.replace('\r', "\n"))).join("\r\n")
}

/// The file that each `#include` or `#import` names.
pub fn included_names(text: &str) -> impl Iterator<Item = &str> {
    let directives = text.lines().filter_map(|line| line.trim_start().strip_prefix('#')).map(str::trim_start);
    let named = directives.filter_map(|line| line.strip_prefix("include").or_else(|| line.strip_prefix("import")));
    named.filter_map(|rest| rest.split(['"', '<', '>']).nth(1))
}

/// The text without control characters, by which it could steer a terminal or begin a line that CI takes for a command.
pub fn printable(text: &str) -> String {
    text.replace(|it: char| it.is_control() && it != '\t', "\u{fffd}")
}
