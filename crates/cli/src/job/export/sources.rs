//! A source with its headers inside it, as Metal compiles a string with no search path.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use assay_report::{included_names, normalized, read_text};
use metal_assay::{CompileOptions, FpContract, SourceArchive};

use super::literal;
use crate::failure::Failure;

/// Headers that include each other in many ways could grow without bound.
const MAX_BYTES: usize = 64 << 20;

pub fn flattened(path: &Path, options: &CompileOptions) -> Result<String, Failure> {
    let (archive, mut text) = (SourceArchive::of_file(path, options)?, String::new());
    if options.fp_contract == FpContract::Off {
        text += "#pragma METAL fp contract(off)\n";
    }
    text.extend(options.defines.iter().map(|(name, value)| format!("#define {name} {value}\n")));
    let mut flattener =
        Flattener { files: archive.files().collect(), include: &options.include, open: Vec::new(), text };
    flattener.add(normalized(path), false)?;
    Ok(flattener.text)
}

struct Flattener<'a> {
    /// The source and all that it includes.
    files: Vec<&'a Path>,
    include: &'a [PathBuf],
    open: Vec<PathBuf>,
    text: String,
}

impl Flattener<'_> {
    fn add(&mut self, path: PathBuf, is_imported: bool) -> Result<(), Failure> {
        let source =
            read_text(&path).map_err(|error| Failure::usage(format!("cannot read {}: {error}", path.display())))?;
        if self.text.len() > MAX_BYTES {
            return Err(Failure::not_yet("exporting a source that has more than 64 MiB with its headers"));
        }
        let is_once = |line: &str| {
            line.trim_start()
                .strip_prefix('#')
                .is_some_and(|rest| rest.split_whitespace().take(2).eq(["pragma", "once"]))
        };
        let has_guard = is_imported || source.lines().any(is_once);
        if has_guard {
            let number = BuildHasherDefault::<DefaultHasher>::default().hash_one(&source);
            self.text += &format!("#ifndef ASSAY_HAS_FILE_{number}\n#define ASSAY_HAS_FILE_{number}\n");
        }
        let name = literal(path.file_name().unwrap_or_default().as_encoded_bytes());
        self.text += &format!("#line 1 {name}\n");
        self.open.push(path);
        for (line, next) in source.lines().zip(2..) {
            match included_names(line).next().and_then(|name| self.find(name)) {
                Some(header) if !self.open.contains(&header) => {
                    self.add(header, line.trim_start_matches([' ', '\t', '#']).starts_with("import"))?;
                    self.text += &format!("#line {next} {name}\n");
                }
                None if !is_once(line) => self.text.extend([line, "\n"]),
                _ => self.text.push('\n'),
            }
        }
        self.open.pop();
        self.text += if has_guard { "#endif\n" } else { "" };
        Ok(())
    }

    /// `None` for a header of the language. A Mac takes a name in any letter case.
    fn find(&self, name: &str) -> Option<PathBuf> {
        let mut folders = self.open.last()?.parent().into_iter().chain(self.include.iter().map(PathBuf::as_path));
        let known = |wanted: PathBuf| self.files.iter().find(|file| file.as_os_str().eq_ignore_ascii_case(&wanted));
        folders.find_map(|folder| known(normalized(&folder.join(name)))).map(|file| file.into())
    }
}
