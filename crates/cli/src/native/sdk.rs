//! The directory of headers, libraries and tools that stands in for Apple's SDK. The command unpacks it when needed.

use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_int};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, io};

use assay_cache::Key;
use include_dir::{Dir, include_dir};

use super::{cc, libraries, on_path, swift};
use crate::failure::Failure;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/sdk");

const MAX_INSTALLATIONS: u64 = 16;

/// The names by which programs link what is all in `libMetal.so`.
const FRAMEWORKS: [&str; 19] = [
    "Accelerate",
    "AppKit",
    "Cocoa",
    "CoreServices",
    "CoreVideo",
    "ImageIO",
    "MetalPerformanceShadersGraph",
    "Metal",
    "MetalKit",
    "MetalPerformanceShaders",
    "Foundation",
    "CoreFoundation",
    "CoreGraphics",
    "QuartzCore",
    "IOKit",
    "IOSurface",
    "System",
    "objc",
    "dispatch",
];

/// Also marks a folder as one of stand-ins.
pub const RUSTC_WRAPPER: &str = "assay-rustc";

/// Each script in `bin`, and the arguments of `assay` that it stands for.
const TOOLS: [(&str, &str); 8] = [
    ("assay", ""),
    ("assay-cc", "cc"),
    ("assay-c++", "cc --driver-mode=g++"),
    ("assay-compiler", "tool compiler"),
    (RUSTC_WRAPPER, "tool rustc"),
    ("xcrun", "xcrun"),
    ("metal", "xcrun metal"),
    ("metallib", "xcrun metallib"),
];
/// The compilers that `bin` stands in for.
pub const COMPILERS: [&str; 6] = ["cc", "c++", "clang", "clang++", "gcc", "g++"];
/// The tools that `mac` stands in for.
const MAC_TOOLS: &str =
    "arch cmake codesign dsymutil install_name_tool sw_vers swift swiftc sysctl uname xcode-select xcodebuild zsh";
/// The distributions of PyObjC that the Python modules stand in for, which pip cannot install on Linux.
const PYOBJC: &str = "pyobjc pyobjc_core pyobjc_framework_Cocoa pyobjc_framework_Metal pyobjc_framework_MetalKit \
    pyobjc_framework_MetalPerformanceShaders pyobjc_framework_libdispatch";

pub struct Sdk(PathBuf);

impl Sdk {
    /// Each installation has one place, so that what was built against it outlives an upgrade, and the cache.
    pub fn installed() -> Result<Self, Failure> {
        let advice = "assay's headers and libraries need a place: set XDG_DATA_HOME to a directory of your own";
        let key = Key::of(own_file());
        let folder = key.data_folder("sdk", MAX_INSTALLATIONS).or_else(|| key.folder("sdk", MAX_INSTALLATIONS));
        Self::at(folder.ok_or_else(|| Failure::usage(advice))?)
    }

    pub fn at(root: PathBuf) -> Result<Self, Failure> {
        let sdk = Self(root);
        sdk.update().map_err(|error| {
            Failure::usage(format!("cannot unpack assay's headers and libraries in {}: {error}", sdk.0.display()))
        })?;
        Ok(sdk)
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    pub fn path(&self, part: &str) -> PathBuf {
        self.0.join(part)
    }

    /// A flag that ends with the path of a part.
    pub fn flag(&self, flag: &str, part: &str) -> OsString {
        [OsStr::new(flag), self.path(part).as_os_str()].into_iter().collect()
    }

    fn update(&self) -> io::Result<()> {
        let own = fs::metadata(own_file())?;
        let stamp = format!("{} {:?}\n", own.len(), own.modified()?);
        let is_current = || fs::read_to_string(self.path("stamp")).is_ok_and(|known| known == stamp);
        if is_current() {
            return Ok(());
        }
        fs::create_dir_all(&self.0)?;
        let lock = File::create(self.path("lock"))?;
        lock.lock()?;
        if !is_current() {
            let staged = tempfile::tempdir_in(&self.0)?;
            stage(staged.path())?;
            install(staged.path(), &self.0)?;
            fs::write(self.path("stamp"), stamp)?;
        }
        Ok(())
    }
}

fn stage(root: &Path) -> io::Result<()> {
    FILES.extract(root)?;
    ["bin", "mac", "lib/bundled", "frameworks"].iter().try_for_each(|part| fs::create_dir_all(root.join(part)))?;
    libraries::write(&root.join("lib"))?;
    for framework in FRAMEWORKS {
        symlink("../lib/libMetal.so", root.join(format!("frameworks/lib{framework}.so")))?;
    }
    link_bundled_llvm(&root.join("lib/bundled"))?;

    let script = |folder: &str, name: &str, line: String| {
        let path = root.join(folder).join(name);
        fs::write(&path, format!("#!/bin/sh\n{line} \"$@\"\n"))?;
        fs::set_permissions(path, fs::Permissions::from_mode(0o755))
    };
    let command = own_command()?;
    TOOLS.iter().try_for_each(|(name, arguments)| script("bin", name, format!("exec {command} {arguments}")))?;
    COMPILERS.iter().try_for_each(|name| script("bin", name, format!("exec {command} tool compiler {name}")))?;
    script("bin", "assay-env", "PATH=$(dirname \"$0\"):$PATH exec".into())?;
    MAC_TOOLS.split(' ').try_for_each(|name| script("mac", name, format!("exec {command} tool {name}")))?;
    // cargo remembers a wrapper's answers by its path.
    script("mac", RUSTC_WRAPPER, format!("exec {command} tool rustc"))?;
    for name in PYOBJC.split_whitespace() {
        let folder = root.join(format!("python/distributions/{name}-11.1.dist-info"));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("METADATA"), format!("Metadata-Version: 2.1\nName: {name}\nVersion: 11.1\n"))?;
    }
    cc::implied::write_wrappers(root)?;
    swift::write_sources(root)?;
    write_headers(&root.join("lib/libMetal.so"), root)
}

/// Moves in what has changed, file by file: a running program keeps its library, and a build its time stamps.
fn install(staged: &Path, root: &Path) -> io::Result<()> {
    fs::create_dir_all(root)?;
    for entry in fs::read_dir(staged)? {
        let entry = entry?;
        let (from, to, kind) = (entry.path(), root.join(entry.file_name()), entry.file_type()?);
        if kind.is_dir() {
            install(&from, &to)?;
        } else if kind.is_symlink() || fs::read(&to).ok() != Some(fs::read(&from)?) {
            fs::rename(from, to)?;
        }
    }
    Ok(())
}

/// The library holds the description of the API, so it writes the headers.
fn write_headers(library: &Path, root: &Path) -> io::Result<()> {
    let [library, root] = [library, root].map(|path| CString::new(path.as_os_str().as_bytes()));
    // SAFETY: the library is our own, and its function has this signature.
    unsafe {
        let handle = libc::dlopen(library?.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL);
        let function = if handle.is_null() { handle } else { libc::dlsym(handle, c"assay_write_headers".as_ptr()) };
        if function.is_null() {
            return Err(io::Error::other(CStr::from_ptr(libc::dlerror()).to_string_lossy()));
        }
        match std::mem::transmute::<*mut libc::c_void, unsafe extern "C" fn(*const c_char) -> c_int>(function)(
            root?.as_ptr(),
        ) {
            0 => Ok(()),
            code => Err(io::Error::from_raw_os_error(code)),
        }
    }
}

/// The executable, or the Python package's native module.
fn own_file() -> PathBuf {
    mapped_files()
        .find(|(range, _)| range.contains(&(own_file as *const () as usize)))
        .map(|(_, path)| path)
        .unwrap_or_default()
}

fn mapped_files() -> impl Iterator<Item = (std::ops::Range<usize>, PathBuf)> {
    let parse = |line: &str| {
        let (start, end) = line.split(' ').next()?.split_once('-')?;
        let [start, end] = [start, end].map(|address| usize::from_str_radix(address, 16).ok());
        Some((start?..end?, line[line.find('/')?..].into()))
    };
    let maps = String::from_utf8_lossy(&fs::read("/proc/self/maps").unwrap_or_default()).into_owned();
    maps.lines().filter_map(parse).collect::<Vec<_>>().into_iter()
}

/// A path as one word of a shell.
pub fn quoted(path: &Path) -> String {
    format!("'{}'", path.display().to_string().replace('\'', r"'\''"))
}

/// How a shell runs this command. A Python is named as it was started, since its real path would lose its environment.
pub fn own_command() -> io::Result<String> {
    let executable = env::current_exe()?;
    if own_file() == executable {
        return Ok(quoted(&executable));
    }
    let line = fs::read("/proc/self/cmdline")?;
    let started = Path::new(OsStr::from_bytes(line.split(|&byte| byte == 0).next().unwrap_or_default()));
    let python = if started.components().count() > 1 { std::path::absolute(started).ok() } else { on_path(started) };
    Ok(format!("{} -m metal_assay", quoted(&python.unwrap_or(executable))))
}

/// A wheel brings LLVM under a name of its own, such as `libLLVM-0a1b2c3d.so.22.1`. Our libraries ask for the usual one.
fn link_bundled_llvm(directory: &Path) -> io::Result<()> {
    let is_llvm = |path: &PathBuf| path.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libLLVM"));
    let llvm = mapped_files().map(|(_, path)| path).find(is_llvm);
    let Some(bundle) =
        llvm.as_deref().and_then(Path::parent).filter(|bundle| bundle.extension() == Some("libs".as_ref()))
    else {
        return Ok(());
    };
    for entry in fs::read_dir(bundle)? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name().to_string_lossy().into_owned()))?;
        symlink(&path, directory.join(&name))?;
        if let Some((_, version)) = name.split_once('.').filter(|(stem, _)| stem.starts_with("libLLVM-")) {
            symlink(&path, directory.join(format!("libLLVM.{version}")))?;
        }
    }
    Ok(())
}
