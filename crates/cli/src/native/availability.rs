//! Makes `@available` and `__builtin_available` answer for the system that assay claims to be.
//!
//! For a target that is not Apple's, clang takes both as true. The second can be a macro. The first is replaced with
//! one of the same length, in a copy that clang reads in the place of the source.

use std::path::Path;
use std::process::Command;
use std::{fs, io, path};

use serde_json::json;
use tempfile::TempDir;

const KEYWORD: &str = "@available";
const MACRO: &str = "__assay_os";
const QUESTION: &str = "(...)=__extension__({ extern int assay_is_available(const char *) \
    __asm__(\"assay_is_available\"); assay_is_available(#__VA_ARGS__) != 0; })";

/// Adds the flags to a run of clang. The result holds the copies, and must outlive the run.
pub fn answer<'a>(command: &mut Command, sources: impl Iterator<Item = &'a Path>) -> io::Result<Option<TempDir>> {
    command.args([MACRO, "__builtin_available"].map(|name| format!("-D{name}{QUESTION}")));
    let is_objc = |path: &&Path| path.extension().is_some_and(|extension| extension == "m" || extension == "mm");
    let texts = sources.filter(is_objc).filter_map(|path| Some((path, fs::read(path).ok()?)));
    let asks = |(_, text): &(&Path, Vec<u8>)| text.windows(KEYWORD.len()).any(|word| word == KEYWORD.as_bytes());
    let asking = Vec::from_iter(texts.filter(asks));
    if asking.is_empty() {
        return Ok(None);
    }
    let (directory, mut roots) = (tempfile::tempdir()?, Vec::new());
    for (number, (source, mut text)) in asking.into_iter().enumerate() {
        for at in 0..text.len() {
            let rest = text[at..].strip_prefix(KEYWORD.as_bytes());
            if rest.is_some_and(|rest| rest.trim_ascii_start().starts_with(b"(")) {
                text[at..][..MACRO.len()].copy_from_slice(MACRO.as_bytes());
            }
        }
        let copy = directory.path().join(number.to_string());
        fs::write(&copy, text)?;
        roots.push(json!({ "type": "file", "name": path::absolute(source)?, "external-contents": copy }));
    }
    let overlay = directory.path().join("overlay.json");
    fs::write(&overlay, json!({ "version": 0, "use-external-names": false, "roots": roots }).to_string())?;
    command.arg("-ivfsoverlay").arg(overlay);
    Ok(Some(directory))
}
