//! Has a compilation's sources read as they would on a Mac. Clang gets copies in which every token keeps its place.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use assay_report::{included_names, normalized};

use super::{implied, pytorch, tuples};
use crate::native::overlay::Overlay;
use crate::native::platform::{contains, pattern, takes_mac_path};
use crate::native::{Sdk, is_as_mac};

/// For a target that is not Apple's, clang takes `@available` and `__builtin_available` as true.
const AVAILABLE: &str = "__assay_os";
const QUESTION: &str = "(...)=__extension__({ extern int assay_is_available(const char *) \
    __asm__(\"assay_is_available\"); assay_is_available(#__VA_ARGS__) != 0; })";

/// What the names of systems become in a file that takes its Mac path. The first two are then defined.
const SYSTEMS: [(&str, &str); 4] =
    [("__APPLE__", "__ASSAY__"), ("__MACH__", "__ASSAYM"), ("__linux__", "__other__"), ("__linux", "__other")];

/// The flags that name a folder of headers, or a header that comes before the source.
const SEARCH_FLAGS: [&str; 5] = ["-I", "-iquote", "-isystem", "-idirafter", "-include"];
const EXTENSIONS: [&str; 8] = ["c", "C", "cc", "cpp", "cxx", "c++", "m", "mm"];
const FRAMEWORKS: [&str; 4] = ["Metal/", "MetalKit/", "MetalPerformanceShaders", "Foundation/Foundation.h"];

struct File {
    text: Vec<u8>,
    included: Vec<String>,
}

/// The sources and every header that a line of theirs names, whether or not a condition leaves it out.
pub struct Sources {
    files: BTreeMap<PathBuf, File>,
    searched: Vec<PathBuf>,
    /// The names that lead to a file only because a Mac ignores their case.
    aliases: BTreeMap<PathBuf, PathBuf>,
}

impl Sources {
    pub fn of(arguments: &[OsString]) -> Self {
        let words = Vec::from_iter(arguments.iter().filter_map(|argument| argument.to_str()));
        let value = |at: usize| match SEARCH_FLAGS.iter().find_map(|flag| words[at].strip_prefix(flag))? {
            "" => words.get(at + 1).map(PathBuf::from),
            joined => Some(joined.into()),
        };
        let searched = Vec::from_iter((0..words.len()).filter_map(value));
        let says_objc = words.iter().any(|word| word.trim_start_matches("-x").starts_with("objective-c"));
        let is_source = |path: &&Path| match path.extension() {
            Some(extension) if EXTENSIONS.iter().any(|it| extension == *it) => true,
            other => says_objc && other.is_some_and(|it| it == "h" || it == "txt"),
        };
        let mut pending = Vec::from_iter(arguments.iter().map(Path::new).filter(is_source).map(Path::to_owned));
        if !pending.is_empty() {
            pending.extend(searched.iter().cloned());
        }
        let mut this = Self { files: BTreeMap::new(), searched, aliases: BTreeMap::new() };
        while let Some(path) = pending.pop() {
            let Some(path) = path.is_file().then(|| normalized(&path)).filter(|it| !this.files.contains_key(it)) else {
                continue;
            };
            let Ok(text) = fs::read(&path) else { continue };
            let included = Vec::from_iter(included_names(&String::from_utf8_lossy(&text)).map(String::from));
            for name in &included {
                let found = Vec::from_iter(this.folders(&path).map(|it| it.join(name)).filter(|it| it.is_file()));
                let is_quoted = found.is_empty() && contains(&text, &format!("\"{name}\"")) && !is_in_system(name);
                let alias = is_quoted.then(|| this.folders(&path).find_map(|it| in_any_case(it, name))).flatten();
                pending.extend(found.into_iter().chain(alias.iter().map(|(_, file)| file.clone())));
                this.aliases.extend(alias);
            }
            this.files.insert(path, File { text, included });
        }
        this
    }

    fn folders<'a>(&'a self, file: &'a Path) -> impl Iterator<Item = &'a Path> {
        file.parent().into_iter().chain(self.searched.iter().map(PathBuf::as_path))
    }

    fn included(&self) -> impl Iterator<Item = &String> {
        self.files.values().flat_map(|file| &file.included)
    }

    pub fn need_frameworks(&self) -> bool {
        self.files.keys().any(|path| is_objc(path))
            || self.included().any(|name| FRAMEWORKS.iter().any(|start| name.starts_with(start)))
    }

    /// The folder of PyTorch's headers, if they include its tensors.
    pub fn pytorch(&self) -> Option<&Path> {
        self.files.keys().find_map(|path| pytorch::include_of(path))
    }

    /// The text of the header that is included by this name.
    pub fn text_of(&self, name: &str) -> Option<&[u8]> {
        self.files.iter().find(|(path, _)| path.ends_with(name)).map(|(_, file)| &*file.text)
    }

    /// The flags for a run of clang. `scratch` gets the copies, and must outlive the run.
    pub fn flags(&self, sdk: &Sdk, scratch: &Path) -> io::Result<Vec<OsString>> {
        let mut flags = Vec::from([AVAILABLE, "__builtin_available"].map(|name| format!("-D{name}{QUESTION}").into()));
        flags.extend(SYSTEMS[..2].iter().map(|(_, own)| format!("-D{own}=1").into()));
        let (mut overlay, mut implied, include) = (Overlay::new(scratch), BTreeSet::new(), sdk.path("include"));
        let (available, system) = (pattern(r"@available(\s*\()"), pattern(r"\b__(APPLE__|MACH__|linux__|linux)\b"));
        // conda keeps PyTorch's headers outside its package.
        let pytorch = self.pytorch();
        let is_own = |path: &Path| !is_installed(path) && pytorch.is_none_or(|it| !path.starts_with(it));
        for (path, file) in self.files.iter().filter(|(path, _)| is_own(path)) {
            let mut text = available.replace_all(&file.text, format!("{AVAILABLE}$1").as_bytes()).into_owned();
            let exists = |name: &String| {
                self.folders(path).chain([&*include]).any(|it| it.join(name).exists()) || is_in_system(name)
            };
            // One that has a path for another system, or a path that we cannot serve.
            let is_portable =
                || contains(&text, "__linux") || file.included.iter().any(|it| it.contains('/') && !exists(it));
            if is_as_mac() && contains(&text, SYSTEMS[0].0) && takes_mac_path(&text, is_portable()) {
                let own = |name: &regex::bytes::Captures| {
                    SYSTEMS.iter().find(|(known, _)| *known.as_bytes() == name[0]).map_or("", |(_, own)| own)
                };
                text = system.replace_all(&text, own).into_owned();
            }
            if pytorch.is_some() {
                text = pytorch::with_checked_casts(&text).into_owned();
            }
            if text != file.text {
                overlay.replace(path, &text)?;
            }
            implied.extend(implied::lacking(&text, &file.included));
            // Modules stay off unless a source needs them, as the C library has none.
            if path.extension().is_some_and(|it| it == "m")
                && text.split(|&it| it == b'\n').any(|it| it.starts_with(b"@import "))
            {
                flags.push("-fmodules".into());
            }
        }
        if self.files.iter().any(|(path, file)| is_own(path) && tuples::may_convert(&file.text)) {
            tuples::add_conversion(&mut overlay)?;
        }
        let in_sdk = self.included().filter(|name| name.contains('/')).filter_map(|name| in_any_case(&include, name));
        for (name, file) in self.aliases.clone().into_iter().chain(in_sdk).filter(|(name, file)| name != file) {
            overlay.alias(&name, &file);
        }
        flags.extend(implied.into_iter().flat_map(|part| ["-include".into(), sdk.path(&part).into()]));
        flags.extend(["-ivfsoverlay".into(), overlay.finish()?.into()]);
        Ok(flags)
    }
}

fn is_objc(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "m" || extension == "mm")
}

/// Whether a header belongs to a library that was built for Linux.
fn is_installed(path: &Path) -> bool {
    let is_pythons = |part: &str| part == "site-packages" || part.starts_with("python3.");
    ["/usr/include", "/usr/lib", "/usr/local/include"].iter().any(|folder| path.starts_with(folder))
        || path.iter().filter_map(|part| part.to_str()).any(is_pythons)
}

fn is_in_system(name: &str) -> bool {
    let folders = ["/usr/include".to_owned(), format!("/usr/include/{}-linux-gnu", env::consts::ARCH)];
    folders.iter().any(|folder| Path::new(folder).join(name).exists())
}

/// The path that a name has in a folder, and the file that it leads to on a Mac.
fn in_any_case(folder: &Path, name: &str) -> Option<(PathBuf, PathBuf)> {
    let file = Path::new(name).iter().try_fold(folder.to_owned(), |folder, part| {
        let alike = || fs::read_dir(&folder).ok()?.flatten().find(|it| it.file_name().eq_ignore_ascii_case(part));
        Some(folder.join(part)).filter(|exact| exact.exists()).or_else(|| alike().map(|entry| entry.path()))
    })?;
    file.is_file().then(|| (normalized(&folder.join(name)), normalized(&file)))
}
