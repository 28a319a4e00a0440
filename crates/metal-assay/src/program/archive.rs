//! What stands in for a compiled library: its sources, the headers that they include, and their options.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use assay_air::is_binary;
use assay_cache::Key;
use assay_frontend::{FpContract, MathFloatingPointFunctions, MathMode, Options, Source, find_as_on_a_mac};
use assay_report::{Kind, included_names, normalized, read_text};
use serde::{Deserialize, Serialize};

use super::library::{Origin, text_source};
use crate::call_site::bad_call;
use crate::memory::Context;
use crate::{CompileOptions, Error, Library, Result};

/// Apple's libraries begin and end like ours, and hosts test for that.
pub(super) const HEADING: &[u8] = b"MTLB assay sources 1\n";
const ENDING: &[u8] = b"\nENDT";

const MAX_UNPACKED: u64 = 256;

const MATH_MODES: [MathMode; 3] = [MathMode::Fast, MathMode::Relaxed, MathMode::Safe];

/// The contents of an `.air` or `.metallib` file that assay's `xcrun` writes.
#[derive(Clone, Debug, Default)]
pub struct SourceArchive(Vec<Entry>);

/// One translation unit.
#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub(crate) struct Entry {
    /// Absolute, like the other paths. Empty for source text.
    pub main: PathBuf,
    pub files: BTreeMap<PathBuf, Vec<String>>,
    pub include: Vec<PathBuf>,
    pub defines: Vec<(String, String)>,
    math: usize,
    /// Where this is absent, the functions are precise in safe mode.
    has_precise_functions: Option<bool>,
    #[serde(default)]
    is_unfused: bool,
    std: Option<String>,
    #[serde(default)]
    disable_logging: bool,
}

impl Entry {
    pub fn new(source: &Source, options: &Options) -> io::Result<Self> {
        let (main, text) = match source {
            Source::File(path) => (normalized(path), read_text(path)?),
            Source::Text { text, .. } => (PathBuf::new(), text.clone()),
        };
        let mut entry = Self {
            main: main.clone(),
            files: BTreeMap::new(),
            include: options.include.iter().map(|directory| normalized(directory)).collect(),
            defines: options.defines.clone(),
            math: MATH_MODES.iter().position(|&mode| mode == options.math).unwrap_or(0),
            has_precise_functions: Some(options.math_functions == MathFloatingPointFunctions::Precise),
            is_unfused: options.fp_contract == FpContract::Off,
            std: Some(options.language_version.to_string()),
            disable_logging: options.disable_logging,
        };
        entry.gather(main, &text);
        Ok(entry)
    }

    /// Takes every header that a line names, whether or not a condition leaves it out.
    fn gather(&mut self, path: PathBuf, text: &str) {
        let beside = normalized(path.parent().unwrap_or(Path::new(".")));
        self.files.insert(path, text.split('\n').map(str::to_owned).collect());
        for name in included_names(text) {
            let look = |directory: &PathBuf| find_as_on_a_mac(&normalized(&directory.join(name)));
            let found = [&beside].into_iter().chain(&self.include).find_map(look);
            if let Some(header) = found.filter(|header| !self.files.contains_key(header))
                && let Ok(text) = read_text(&header)
            {
                self.gather(header, &text);
            }
        }
    }

    pub fn text(&self, path: &Path) -> String {
        self.files.get(path).map(|lines| lines.join("\n")).unwrap_or_default()
    }

    fn options(&self, device: &Context) -> io::Result<Options> {
        use MathFloatingPointFunctions::{Fast, Precise};
        let math = MATH_MODES.get(self.math).copied().unwrap_or_default();
        let version = self.std.as_deref().map(str::parse).transpose().map_err(io::Error::other::<String>)?;
        Ok(Options {
            include: self.include.clone(),
            defines: self.defines.clone(),
            math,
            math_functions: if self.has_precise_functions.unwrap_or(math == MathMode::Safe) { Precise } else { Fast },
            fp_contract: if self.is_unfused { FpContract::Off } else { FpContract::On },
            language_version: version.unwrap_or_default(),
            has_apple10_layout: super::library::has_apple10_layout(device.options().device),
            disable_logging: self.disable_logging,
            max_total_threads_per_threadgroup: None,
        })
    }

    /// The files where they were, so that findings point there, or copies if any has changed.
    fn unpack(&self, device: &Context) -> io::Result<(Source, Options)> {
        let options = self.options(device)?;
        if self.main.as_os_str().is_empty() {
            return Ok((text_source(device, &self.text(&self.main)), options));
        }
        let is_current = |path: &Path, original: &Path| read_text(path).is_ok_and(|text| text == self.text(original));
        if self.files.keys().all(|path| is_current(path, path)) {
            return Ok((Source::File(self.main.clone()), options));
        }
        let root = Key::of(self).folder("sources", MAX_UNPACKED);
        let root = root.map_or_else(|| tempfile::tempdir().map(tempfile::TempDir::keep), Ok)?;
        // No `..` is left in a normalised path, so each lands below the root.
        let moved = |path: &PathBuf| root.join(normalized(path).components().skip(1).collect::<PathBuf>());
        for path in self.files.keys().filter(|path| !is_current(&moved(path), path)) {
            let (copy, text) = (moved(path), self.text(path));
            let directory = copy.parent().unwrap_or(&root);
            fs::create_dir_all(directory)?;
            let part = tempfile::NamedTempFile::new_in(directory)?;
            fs::write(&part, text)?;
            part.persist(&copy)?;
        }
        Ok((Source::File(moved(&self.main)), Options { include: self.include.iter().map(moved).collect(), ..options }))
    }
}

impl SourceArchive {
    /// A source file, with the headers that it includes.
    pub fn of_file(path: &Path, options: &CompileOptions) -> Result<Self> {
        Self::of(&Source::File(path.into()), options).map_err(|error| unreadable(path, &error))
    }

    /// Source text that includes nothing but the standard library.
    pub fn of_text(text: &str, options: &CompileOptions) -> Self {
        Self::of(&Source::Text { name: String::new(), text: text.into() }, options).unwrap_or_default()
    }

    fn of(source: &Source, options: &CompileOptions) -> io::Result<Self> {
        Ok(Self(vec![Entry::new(source, &options.for_frontend(crate::Profile::from_env()))?]))
    }

    /// The files that it was made from.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().flat_map(|entry| entry.files.keys()).map(PathBuf::as_path).filter(|path| path.is_absolute())
    }

    /// Links another's sources to these.
    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The contents of its file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let body = serde_json::to_vec_pretty(&self.0).map_err(|error| Error::Usage(error.to_string()))?;
        Ok([HEADING, &body, ENDING].concat())
    }

    /// The reverse of [`to_bytes`](Self::to_bytes). What Apple's compiler wrote cannot be part of an archive.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let invalid = || Error::Usage("the data is not a Metal library".into());
        match bytes.strip_prefix(HEADING) {
            Some(rest) => {
                serde_json::from_slice(rest.strip_suffix(ENDING).ok_or_else(invalid)?).map(Self).map_err(|_| invalid())
            }
            None if is_binary(bytes) => {
                Err(Error::unsupported("linking what Apple's compiler wrote into another library"))
            }
            None => Err(invalid()),
        }
    }

    pub(super) fn unpack(&self, device: &Context) -> Result<Vec<Origin>> {
        let units =
            self.0.iter().map(|entry| entry.unpack(device).map(|(source, options)| Origin::Source(source, options)));
        let units = units.collect::<io::Result<_>>();
        units.map_err(|error| Error::Usage(format!("cannot unpack the library's sources: {error}")))
    }
}

pub(super) fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::Usage(format!("cannot read {}: {error}", path.display()))
}

/// The library of what a compiler has written, or the reason why that cannot be read.
#[track_caller]
pub(crate) fn built_library(device: &Context, origins: Result<Vec<Origin>>) -> Result<Library> {
    Library::open(device, origins.map_err(|error| device.recorded(error))?, &CompileOptions::default())
}

#[track_caller]
pub(crate) fn default_library(device: &Context, directory: &Path) -> Result<Library> {
    let given = env::var_os("ASSAY_DEFAULT_LIBRARY").filter(|list| !list.is_empty());
    let places: Vec<_> = given.map_or_else(|| vec![directory.into()], |list| env::split_paths(&list).collect());
    let has_extension = |path: &PathBuf, wanted| path.extension().is_some_and(|extension| extension == wanted);
    let (mut sources, mut built) = (Vec::new(), None);
    for place in &places {
        let files: Vec<_> = match fs::read_dir(place) {
            Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
            Err(_) => vec![place.clone()],
        };
        let is_built =
            |file: &&PathBuf| file.ends_with("default.metallib") || *file == place && has_extension(file, "metallib");
        if let Some(file) = files.iter().find(is_built) {
            built = Some(Origin::of_library(device, file));
        }
        sources.extend(files.into_iter().filter(|file| has_extension(file, "metal")));
    }
    sources.sort();
    // More faults can be found in the sources than in what Apple's compiler has made of them.
    let is_archive = |origins: &Result<Vec<_>>| matches!(origins.as_deref(), Ok([Origin::Source(..), ..]));
    match built {
        Some(origins) if sources.is_empty() || is_archive(&origins) => built_library(device, origins),
        _ if sources.is_empty() => {
            let places: Vec<_> = places.iter().map(|place| place.display().to_string()).collect();
            let finding = bad_call(Kind::CompileError, format!("there is no default library in {}", places.join(", ")));
            let help = "put the `.metal` files there, or a `default.metallib`, or name them in ASSAY_DEFAULT_LIBRARY";
            Err(device.recorded(finding.help(help)))
        }
        _ => Library::of_files(device, &sources, &CompileOptions::default()),
    }
}
