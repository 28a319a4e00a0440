//! Builds PyTorch's extensions for MPS against a PyTorch that has only the CPU.
//!
//! The extension is compiled with changed copies of a few headers, by which a tensor can say that it is on MPS. It is
//! linked with a library that has the MPS stream, and that is compiled once for each PyTorch from the SDK's `pytorch`.

mod headers;
mod library;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use assay_cache::Key;

pub(super) use self::headers::{UTILITIES, with_checked_casts};
use crate::failure::Failure;
use crate::native::platform::{contains, pattern};
use crate::native::{Sdk, unusable};
use crate::output;

/// In the SDK. It has a folder for each PyTorch, under a key.
const BUILDS: &str = "pytorch/builds";
/// With the key, the name of a symbol in each object that was compiled for that PyTorch.
const MARK: &str = "assay_pytorch_";
/// In such a folder, the file that names PyTorch's headers.
const ORIGIN: &str = "origin";

const RAISED: &str = "assay: warning: this PyTorch's OperationUtils.h needs C++20, which is used in the place of C++17. \
    On a Mac, pass -std=c++20 or use an older PyTorch\n";

pub(super) struct PyTorch {
    /// Its own folder of headers.
    include: PathBuf,
    key: String,
    /// Holds what is made for it.
    folder: PathBuf,
}

/// The folder of headers of an installed PyTorch, if this is the file that declares its tensors.
pub(super) fn include_of(file: &Path) -> Option<&Path> {
    let include = file.ancestors().nth(3).filter(|_| file.ends_with(headers::TENSOR))?;
    include.with_file_name("lib").join("libtorch_cpu.so").exists().then_some(include)
}

impl PyTorch {
    /// Makes the copies of its headers.
    pub fn at(sdk: &Sdk, include: &Path) -> Result<Self, Failure> {
        let copies = headers::changed(include)?;
        let library = fs::metadata(include.with_file_name("lib").join("libtorch_cpu.so")).map_err(unusable)?;
        let key = Key::of((include, library.len())).to_string();
        let this = Self { include: include.into(), folder: sdk.path(BUILDS).join(&key), key };
        let _lock = this.lock()?;
        for (name, text) in copies.into_iter().chain([(ORIGIN, include.as_os_str().as_bytes().into())]) {
            let path = this.folder.join(name);
            // A new time stamp would have the extension compiled again.
            if fs::read(&path).ok().as_ref() != Some(&text) {
                path.parent()
                    .map_or(Ok(()), fs::create_dir_all)
                    .and_then(|()| fs::write(&path, text))
                    .map_err(unusable)?;
            }
        }
        Ok(this)
    }

    /// The one that an object or an archive among these arguments was compiled for.
    pub fn of_objects(sdk: &Sdk, arguments: &[OsString]) -> Option<Self> {
        let builds = sdk.path(BUILDS);
        let mark = builds.exists().then(|| pattern(&format!("{MARK}([0-9a-f]{{16}})")))?;
        let is_object = |path: &&Path| path.extension().is_some_and(|extension| extension == "o" || extension == "a");
        arguments.iter().map(Path::new).filter(is_object).find_map(|object| {
            let key = String::from_utf8(mark.captures(&fs::read(object).ok()?)?[1].to_vec()).ok()?;
            let include = OsString::from_vec(fs::read(builds.join(&key).join(ORIGIN)).ok()?).into();
            Some(Self { include, folder: builds.join(&key), key })
        })
    }

    /// They go before the program's own.
    pub fn compile_flags(&self, sdk: &Sdk) -> [OsString; 4] {
        let copies = [OsStr::new("-I"), self.folder.as_os_str()].into_iter().collect();
        // PyTorch's libraries have the unchanged inline functions under the same names.
        let hidden = "-fvisibility-inlines-hidden".into();
        [copies, sdk.flag("-I", "pytorch/include"), format!("-DASSAY_PYTORCH_MARK={MARK}{}", self.key).into(), hidden]
    }

    fn lock(&self) -> Result<File, Failure> {
        let file = fs::create_dir_all(&self.folder).and_then(|()| File::create(self.folder.join("lock")));
        file.and_then(|file| file.lock().map(|()| file)).map_err(unusable)
    }
}

/// The flag for a source that asks for C++17, as those for an older PyTorch do, and includes a header that now needs more.
pub(super) fn newer_standard(utilities: &[u8], arguments: &[OsString]) -> Option<String> {
    let standard = arguments.iter().rev().find_map(|argument| argument.to_str()?.strip_prefix("-std="))?;
    let dialect = standard.strip_suffix("17").filter(|_| contains(utilities, ".contains("))?;
    output::to_stderr(RAISED);
    Some(format!("-std={dialect}20"))
}
