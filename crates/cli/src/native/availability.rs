//! Makes `@available` and `__builtin_available` answer for the system that assay claims to be.
//!
//! For a target that is not Apple's, clang takes both as true. The second can be a macro. The first is replaced with
//! one of the same length, in a copy that clang reads in the place of the source or the header.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use assay_report::{included_names, normalized};
use serde_json::json;
use tempfile::TempDir;

const KEYWORD: &str = "@available";
const MACRO: &str = "__assay_os";
const QUESTION: &str = "(...)=__extension__({ extern int assay_is_available(const char *) \
    __asm__(\"assay_is_available\"); assay_is_available(#__VA_ARGS__) != 0; })";

/// The flags that name a folder of headers, or a header that comes before the source.
const SEARCH_FLAGS: [&str; 5] = ["-I", "-iquote", "-isystem", "-idirafter", "-include"];

/// Adds the flags to a run of clang. The result holds the copies, and must outlive the run.
pub fn answer(command: &mut Command, arguments: &[OsString]) -> io::Result<Option<TempDir>> {
    command.args([MACRO, "__builtin_available"].map(|name| format!("-D{name}{QUESTION}")));
    let asks = |(_, text): &(PathBuf, Vec<u8>)| text.windows(KEYWORD.len()).any(|word| word == KEYWORD.as_bytes());
    let asking = Vec::from_iter(files_read(arguments).into_iter().filter(asks));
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
        roots.push(json!({ "type": "file", "name": source, "external-contents": copy }));
    }
    let overlay = directory.path().join("overlay.json");
    fs::write(&overlay, json!({ "version": 0, "use-external-names": false, "roots": roots }).to_string())?;
    command.arg("-ivfsoverlay").arg(overlay);
    Ok(Some(directory))
}

/// The Objective-C sources and every header that a line of theirs names, whether or not a condition leaves it out.
fn files_read(arguments: &[OsString]) -> BTreeMap<PathBuf, Vec<u8>> {
    let words = Vec::from_iter(arguments.iter().filter_map(|argument| argument.to_str()));
    let value = |at: usize| match SEARCH_FLAGS.iter().find_map(|flag| words[at].strip_prefix(flag))? {
        "" => words.get(at + 1).map(PathBuf::from),
        joined => Some(joined.into()),
    };
    let searched = Vec::from_iter((0..words.len()).filter_map(value));
    let says_objc = words.iter().any(|word| word.trim_start_matches("-x").starts_with("objective-c"));
    let is_objc = |path: &&Path| says_objc || path.extension().is_some_and(|it| it == "m" || it == "mm");
    let mut pending = Vec::from_iter(arguments.iter().map(Path::new).filter(is_objc).map(Path::to_owned));
    if !pending.is_empty() {
        pending.extend(searched.iter().cloned());
    }
    let (mut files, mut seen) = (BTreeMap::new(), HashSet::new());
    while let Some(path) = pending.pop() {
        let Some(path) = path.is_file().then(|| normalized(&path)).filter(|path| seen.insert(path.clone())) else {
            continue;
        };
        let Ok(text) = fs::read(&path) else { continue };
        for name in included_names(&String::from_utf8_lossy(&text)) {
            let folders = path.parent().into_iter().chain(searched.iter().map(PathBuf::as_path));
            pending.extend(folders.map(|folder| folder.join(name)));
        }
        files.insert(path, text);
    }
    files
}
