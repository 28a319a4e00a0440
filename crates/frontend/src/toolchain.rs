//! Finding clang.

use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use assay_cache::Key;
use assay_module::Error;

/// The clang that compiles kernels.
#[derive(Clone, Debug)]
pub struct Toolchain {
    /// The executable.
    pub clang: PathBuf,
    /// Its version, such as `22.1.0`.
    pub version: String,
    /// Changes when the executable or this crate does, and is part of every cache key.
    pub(crate) identity: Key,
}

impl Toolchain {
    /// Finds clang 22 and runs it. Looks at `$ASSAY_CLANG`, beside the LLVM that is loaded, where a wheel has it, for
    /// `clang-22` on the path, then in `/usr/lib/llvm-22/bin`.
    pub fn probe() -> Result<Self, Error> {
        let (clang, identity) = locate()?;
        Ok(Self { version: version(&clang)?, clang, identity })
    }

    /// Like [`Self::probe`], but does not run an executable that has been seen before.
    pub fn find() -> Result<Self, Error> {
        let (clang, identity) = locate()?;
        if let Some((version, _)) = identity.load() {
            return Ok(Self { clang, version, identity });
        }
        Self::probe().inspect(|toolchain| toolchain.identity.store(&toolchain.version, &[]))
    }

    /// Changes when the executable or this crate does.
    pub fn identity(&self) -> Key {
        self.identity
    }
}

fn locate() -> Result<(PathBuf, Key), Error> {
    match env::var_os("ASSAY_CLANG").filter(|name| !name.is_empty()) {
        Some(name) => executable(name.as_ref()).ok_or_else(|| {
            Error::Toolchain(format!("ASSAY_CLANG names `{}`, which is not an executable", name.display()))
        }),
        None => {
            let bundled = assay_llvm::library().map(|library| library.with_file_name("clang"));
            let places = bundled.into_iter().chain(["clang-22", "/usr/lib/llvm-22/bin/clang"].map(PathBuf::from));
            places.into_iter().find_map(|name| executable(&name)).ok_or_else(|| {
                Error::Toolchain("clang 22 was not found: install the package clang-22, or set ASSAY_CLANG".into())
            })
        }
    }
}

fn executable(name: &Path) -> Option<(PathBuf, Key)> {
    let identify = |path: PathBuf| {
        let metadata = fs::metadata(&path).ok().filter(|m| m.is_file() && m.permissions().mode() & 0o111 != 0)?;
        let identity = Key::of((
            env!("FRONTEND_FINGERPRINT"),
            fs::canonicalize(&path).ok()?,
            metadata.len(),
            metadata.modified().ok(),
        ));
        Some((path::absolute(path).ok()?, identity))
    };
    if name.components().count() > 1 {
        return identify(name.into());
    }
    env::split_paths(&env::var_os("PATH")?).find_map(|directory| identify(directory.join(name)))
}

fn version(clang: &Path) -> Result<String, Error> {
    let fail = |reason: String| Error::Toolchain(format!("{} {reason}", clang.display()));
    let output = Command::new(clang).arg("-dumpversion").output().map_err(|e| fail(format!("does not run: {e}")))?;
    if !output.status.success() {
        return Err(fail(format!("does not run ({}): {}", output.status, String::from_utf8_lossy(&output.stderr))));
    }
    let version = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    if version.starts_with("22.") { Ok(version) } else { Err(fail(format!("is version `{version}`, not clang 22"))) }
}
