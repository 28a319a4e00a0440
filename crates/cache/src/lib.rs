//! The on-disk cache: one checksummed file per key.
//!
//! Entries appear by renaming, so parallel processes see all of one or nothing. The cache only saves time: an entry
//! that cannot be read or written is a miss. It holds machine code, so only folders that are the user's alone are used.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File, Metadata};
use std::hash::{Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::panic::Location;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fmt};

use assay_log::log;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

/// Past this many bytes, the entries that have gone unused longest are removed.
const CAPACITY: u64 = 1 << 30;

/// Listing the entries costs more than storing one, so that is done only for large ones and one in 64 of the others.
const LARGE: usize = 1 << 20;

/// Where compiled kernels are kept: `$ASSAY_CACHE_DIR`, `$XDG_CACHE_HOME/assay` or `~/.cache/assay`.
///
/// `None` if that place cannot be used. Everything then works, but is compiled again by each process.
pub fn cache_directory() -> Option<PathBuf> {
    tempfile::tempfile_in(private("entries")?).ok().and_then(|_| root())
}

/// A part of the cache, made if it is new, unless another user could write to it.
fn private(part: &str) -> Option<PathBuf> {
    private_at(&root()?.join(part))
}

fn private_at(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let make = |_| DirBuilder::new().recursive(true).mode(0o700).create(&path).and_then(|()| path.metadata());
    let found = path.metadata().or_else(make).ok()?;
    // SAFETY: the call has no preconditions.
    let user = unsafe { libc::geteuid() };
    (found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0).then_some(path)
}

fn root() -> Option<PathBuf> {
    variable("ASSAY_CACHE_DIR")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("assay")))
        .or_else(|| Some(env::home_dir()?.join(".cache/assay")))
}

/// A digest of some inputs. They must cover everything that the entry depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key([u8; blake3::OUT_LEN]);

impl Key {
    /// The key of these inputs.
    pub fn of(inputs: impl Hash) -> Self {
        struct Digest(blake3::Hasher);
        impl Hasher for Digest {
            fn write(&mut self, bytes: &[u8]) {
                self.0.update(bytes);
            }
            fn finish(&self) -> u64 {
                unreachable!("the whole digest is used")
            }
        }
        let mut digest = Digest(blake3::Hasher::new());
        inputs.hash(&mut digest);
        Self(digest.0.finalize().into())
    }

    fn path(self) -> Option<PathBuf> {
        Some(private("entries")?.join(blake3::Hash::from(self.0).to_hex().as_str()))
    }

    /// A folder for this key, for files that other programs read. Of each `kind`, the `kept` used last are kept.
    pub fn folder(self, kind: &str, kept: u64) -> Option<PathBuf> {
        self.folder_in(private(kind)?, kept)
    }

    /// The same among the user's data, for files that programs need after the cache is deleted.
    pub fn data_folder(self, kind: &str, kept: u64) -> Option<PathBuf> {
        let data = variable("XDG_DATA_HOME").or_else(|| Some(env::home_dir()?.join(".local/share")))?;
        self.folder_in(private_at(&data.join("assay").join(kind))?, kept)
    }

    fn folder_in(self, parent: PathBuf, kept: u64) -> Option<PathBuf> {
        let path = parent.join(self.to_string());
        if fs::create_dir(&path).is_ok() {
            evict(&parent, kept, |_| 1);
        }
        touch(&path);
        path.is_dir().then_some(path)
    }

    /// The value and the bytes that were stored under this key.
    #[track_caller]
    pub fn load<T: DeserializeOwned>(self) -> Option<(T, Vec<u8>)> {
        let (entry, caller) = (self.read(), Location::caller());
        log!(key = self.to_string(), %caller, "{}", if entry.is_some() { "hit" } else { "miss" });
        entry
    }

    fn read<T: DeserializeOwned>(self) -> Option<(T, Vec<u8>)> {
        let path = self.path()?;
        let entry = fs::read(&path).ok()?;
        let (checksum, content) = entry.split_first_chunk()?;
        if blake3::hash(content) != *checksum {
            return None;
        }
        touch(&path);
        let line_end = content.iter().position(|&byte| byte == b'\n')?;
        Some((serde_json::from_slice(&content[..line_end]).ok()?, content[line_end + 1..].to_vec()))
    }

    /// Keeps a value and some bytes, if it can.
    pub fn store(self, value: &impl Serialize, bytes: &[u8]) {
        if let Some(path) = self.path() {
            let directory = path.parent().expect("an entry is in a directory");
            if write(directory, &path, value, bytes).is_err() || bytes.len() > LARGE || self.0[0] < 4 {
                evict(directory, CAPACITY, Metadata::len);
            }
        }
    }
}

/// Enough digits to tell it from any other that one user meets.
impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&blake3::Hash::from(self.0).to_hex()[..16])
    }
}

fn write(directory: &Path, path: &Path, value: &impl Serialize, bytes: &[u8]) -> io::Result<()> {
    let content = [&serde_json::to_vec(value)?[..], b"\n", bytes].concat();
    let mut file = NamedTempFile::new_in(directory)?;
    file.write_all(blake3::hash(&content).as_bytes())?;
    file.write_all(&content)?;
    file.persist(path)?;
    Ok(())
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The time of modification orders eviction.
fn touch(path: &Path) {
    let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
}

/// What a killed process left half written goes the same way. Another process may be evicting too.
fn evict(directory: &Path, capacity: u64, weight: fn(&Metadata) -> u64) {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((Reverse(metadata.modified().ok()?), weight(&metadata), entry.path()))
    };
    let mut entries: Vec<_> = fs::read_dir(directory).into_iter().flatten().flatten().filter_map(describe).collect();
    entries.sort();
    let mut total = 0;
    for (_, weight, path) in entries {
        total += weight;
        if total > capacity {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn eviction_keeps_the_most_recently_used() -> io::Result<()> {
        let directory = tempfile::tempdir()?;
        for (name, age) in [("old", 30), ("new", 10), ("middle", 20)] {
            let mut file = File::create(directory.path().join(name))?;
            file.write_all(&[0; 100])?;
            file.set_modified(SystemTime::now() - Duration::from_secs(age))?;
        }
        evict(directory.path(), 250, Metadata::len);
        assert_eq!(["old", "middle", "new"].map(|name| directory.path().join(name).exists()), [false, true, true]);
        Ok(())
    }
}
