//! A tree of links to a crate's sources, in which some files are changed copies.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};

/// The sources below a directory that `change` changes, with their new texts.
pub fn changes(directory: &Path, change: impl Fn(&[u8]) -> Vec<u8>) -> BTreeMap<PathBuf, Vec<u8>> {
    // A build directory holds none of the crate's.
    let is_own = |entry: &DirEntry| !entry.file_type().is_dir() || !entry.path().join("CACHEDIR.TAG").exists();
    let files = WalkDir::new(directory).into_iter().filter_entry(is_own).flatten().map(DirEntry::into_path);
    let changed = |path: PathBuf| {
        let text = fs::read(&path).ok()?;
        Some((path, change(&text))).filter(|(_, new)| *new != text)
    };
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).filter_map(changed).collect()
}

pub fn make(mirror: &Path, changed: &BTreeMap<PathBuf, Vec<u8>>) -> io::Result<()> {
    fs::remove_dir_all(mirror).or_else(|error| if mirror.exists() { Err(error) } else { Ok(()) })?;
    reflect(Path::new("/"), mirror, changed)
}

/// Links to everything else, from the root down, so that a relative path leads where it did.
fn reflect(original: &Path, mirror: &Path, changed: &BTreeMap<PathBuf, Vec<u8>>) -> io::Result<()> {
    if let Some(text) = changed.get(original) {
        return fs::write(mirror, text);
    }
    let mut names: Vec<OsString> =
        changed.keys().filter_map(|path| Some(path.strip_prefix(original).ok()?.iter().next()?.into())).collect();
    if names.is_empty() {
        return symlink(original, mirror);
    }
    names.extend(fs::read_dir(original).into_iter().flatten().flatten().map(|entry| entry.file_name()));
    names.sort();
    names.dedup();
    fs::create_dir_all(mirror)?;
    names.iter().try_for_each(|name| reflect(&original.join(name), &mirror.join(name), changed))
}
