//! The files that reports quote for a library: its disassemblies, and the sources that it has recorded.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{env, fs};

use assay_cache::Key;
use assay_module::Error;
use assay_report::{MAX_TEXT, normalized};

/// How many libraries keep their folders in the cache.
const KEPT: u64 = 16;
const MAX_UNPACKED: u64 = 1 << 30;
/// Shorter than any file system's limit on a name.
const MAX_NAME: usize = 120;

pub struct Folder(pub PathBuf);

impl Folder {
    pub fn of(library: Key) -> Result<Self, Error> {
        let temporary = || tempfile::tempdir().map(tempfile::TempDir::keep);
        let path = library.folder("libraries", KEPT).map_or_else(temporary, Ok);
        path.map(Self).map_err(|source| Error::Io { path: env::temp_dir(), source })
    }

    /// Where the disassembly of a function goes.
    pub fn disassembly(&self, function: &str) -> PathBuf {
        let is_plain = |letter: &char| letter.is_ascii_alphanumeric() || *letter == '_';
        let plain = String::from_iter(function.chars().filter(is_plain).take(MAX_NAME));
        self.0.join(if plain == function { format!("{plain}.ll") } else { format!("{plain}-{}.ll", Key::of(function)) })
    }

    /// Writes out the `wanted` files of a compressed archive, and gives the copy of each. Damage ends the search.
    pub fn unpack(&self, archive: &[u8], wanted: &[PathBuf]) -> Result<HashMap<PathBuf, PathBuf>, Error> {
        // No `..` is left in a normalised path, so each lands below the folder.
        let relative = |path: &Path| PathBuf::from_iter(normalized(&Path::new("/").join(path)).components().skip(1));
        let mut archive = tar::Archive::new(bzip2::read::BzDecoder::new(archive).take(MAX_UNPACKED));
        let mut copies = HashMap::new();
        for entry in archive.entries().into_iter().flatten().map_while(Result::ok) {
            let Ok(name) = entry.path().map(|path| relative(&path)) else { continue };
            let (mut text, copy) = (Vec::new(), self.0.join("sources").join(&name));
            let originals = Vec::from_iter(wanted.iter().filter(|path| relative(path) == name));
            if !originals.is_empty() && entry.take(MAX_TEXT).read_to_end(&mut text).is_ok() {
                write(&copy, &text)?;
                copies.extend(originals.into_iter().map(|original| (original.clone(), copy.clone())));
            }
        }
        Ok(copies)
    }
}

/// Another process sees all of the file, or none of it.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let attempt = || -> io::Result<()> {
        let directory = path.parent().unwrap_or(path);
        let part = fs::create_dir_all(directory).and_then(|()| tempfile::NamedTempFile::new_in(directory))?;
        fs::write(&part, bytes)?;
        Ok(part.persist(path).map(drop)?)
    };
    attempt().map_err(|source| Error::Io { path: path.into(), source })
}
