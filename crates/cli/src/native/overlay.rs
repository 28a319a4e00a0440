//! The virtual file system by which clang and swiftc read a changed copy in the place of a source.

use std::path::{Path, PathBuf};
use std::{fs, io};

use assay_cache::Key;
use serde_json::{Value, json};

pub struct Overlay<'a> {
    directory: &'a Path,
    roots: Vec<Value>,
}

impl<'a> Overlay<'a> {
    /// The copies go in `directory`.
    pub fn new(directory: &'a Path) -> Self {
        Self { directory, roots: Vec::new() }
    }

    /// Messages, debug information and lists of dependencies still name the source.
    pub fn replace(&mut self, source: &Path, text: &[u8]) -> io::Result<()> {
        let copy = self.directory.join(Key::of((source, text)).to_string());
        if fs::metadata(&copy).map_or(true, |known| known.len() != text.len() as u64) {
            fs::write(&copy, text)?;
        }
        self.add(source, &copy, false);
        Ok(())
    }

    /// Gives a file a second name.
    pub fn alias(&mut self, name: &Path, file: &Path) {
        self.add(name, file, true);
    }

    fn add(&mut self, name: &Path, file: &Path, shows_file: bool) {
        let (name, file) = (name.to_string_lossy(), file.to_string_lossy());
        self.roots
            .push(json!({ "type": "file", "name": name, "external-contents": file, "use-external-name": shows_file }));
    }

    /// Gives the file that the compiler is told of.
    pub fn finish(self) -> io::Result<PathBuf> {
        let path = self.directory.join("overlay.json");
        fs::write(&path, json!({ "version": 0, "roots": self.roots }).to_string()).map(|()| path)
    }
}
