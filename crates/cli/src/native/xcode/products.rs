//! Builds one target: its library of kernels, and its tool or its library.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use super::project::Target;
use crate::failure::Failure;
use crate::native::{cc, metal, status_of, swift, unusable};

const C_FAMILY: [&str; 8] = ["c", "cc", "cpp", "cxx", "m", "mm", "s", "S"];

/// The status of a step that has failed, and has said why, or a failure that is yet to be told.
pub enum Stop {
    Status(u8),
    Failure(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        unusable(error).into()
    }
}

pub fn done(status: Result<u8, Failure>) -> Result<(), Stop> {
    Some(status?).filter(|&status| status != 0).map_or(Ok(()), |status| Err(Stop::Status(status)))
}

pub fn folder(target: &Target) -> PathBuf {
    target.settings.get("BUILT_PRODUCTS_DIR").into()
}

pub fn intermediates(target: &Target) -> PathBuf {
    folder(target).join(".intermediates").join(target.module_name())
}

pub fn is_library(target: &Target) -> bool {
    target.kind.starts_with("library") || target.kind.starts_with("framework")
}

/// Why the target's code cannot be built here.
pub fn obstacle(target: &Target) -> Option<String> {
    let has = |extensions| target.sources_in(extensions).next().is_some();
    if let Some(package) = target.packages.first() {
        Some(format!("it needs the package product `{package}`"))
    } else if has(&["swift"]) && has(&["m", "mm"]) {
        Some("it mixes Swift and Objective-C".into())
    } else {
        None
    }
}

/// Links the kernels of all these targets into one library.
pub fn kernels(targets: &[&Target], library: &Path) -> Result<(), Stop> {
    let mut parts = Vec::new();
    for target in targets {
        for (source, number) in target.sources_in(&["metal"]).zip(0..) {
            fs::create_dir_all(intermediates(target))?;
            let part = intermediates(target).join(format!("{number}.air")).display().to_string();
            let own = [source.path.display().to_string(), "-o".into(), part.clone()];
            done(metal::run(target.metal_flags(source).into_iter().chain(own)))?;
            parts.push(part);
        }
    }
    if parts.is_empty() {
        return Ok(());
    }
    done(metal::run(parts.into_iter().chain(["-o".into(), library.display().to_string()])))
}

pub fn copy_resources(target: &Target, to: &Path) -> io::Result<()> {
    for (from, below) in &target.copied {
        let to = to.join(below.trim_start_matches('/')).join(from.file_name().unwrap_or_default());
        for entry in walkdir::WalkDir::new(from).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
            let copy =
                if entry.depth() == 0 { to.clone() } else { to.join(entry.path().strip_prefix(from).unwrap_or(from)) };
            fs::create_dir_all(copy.with_file_name(""))?;
            // Products may go in the project's own folder, and a copy onto itself would empty the file.
            if fs::canonicalize(&copy).ok() != Some(fs::canonicalize(entry.path())?) {
                fs::copy(entry.path(), copy)?;
            }
        }
    }
    Ok(())
}

/// Compiles the files that are not Swift or Metal.
pub fn objects(target: &Target) -> Result<Vec<PathBuf>, Stop> {
    fs::create_dir_all(intermediates(target))?;
    let compile = |(source, number): (&super::project::Source, usize)| {
        let object = intermediates(target).join(format!("{number}.o"));
        let own: [OsString; 4] = ["-c".into(), source.path.clone().into(), "-o".into(), object.clone().into()];
        done(cc::run(target.c_flags(source).into_iter().map(Into::into).chain(own).collect())).map(|()| object)
    };
    target.sources_in(&C_FAMILY).zip(0..).map(compile).collect()
}

fn product(target: &Target) -> PathBuf {
    let name = target.settings.get("PRODUCT_NAME");
    folder(target).join(match &*target.kind {
        "tool" => name,
        "library.static" if target.sources_in(&["swift"]).next().is_none() => format!("lib{name}.a"),
        _ => format!("lib{name}.dylib"),
    })
}

/// `libraries` have been built.
pub fn code(target: &Target, libraries: &[&Target]) -> Result<(), Stop> {
    let (product, folder, objects) = (product(target), folder(target), objects(target)?);
    if is_library(target) {
        // For `#import <Name/Header.h>`.
        let headers = folder.join("include").join(target.settings.get("PRODUCT_NAME"));
        fs::create_dir_all(folder.join("include"))?;
        let own = target.sources.first().and_then(|source| source.path.parent()).filter(|_| !headers.exists());
        own.map_or(Ok(()), |own| std::os::unix::fs::symlink(own, headers))?;
    }
    if super::project::has_extension(&product, &["a"]) {
        return done(status_of(Command::new("ar").arg("rcs").arg(product).args(objects)));
    }
    let inputs = objects.into_iter().chain(libraries.iter().rev().map(|library| self::product(library)));
    let mut arguments = Vec::from_iter(["-o".into(), product.into()].into_iter().chain(inputs.map(OsString::from)));
    let swift = Vec::from_iter(target.sources_in(&["swift"]).map(|source| OsString::from(&source.path)));
    if swift.is_empty() {
        arguments.extend(is_library(target).then(|| "-shared".into()));
        arguments.extend(target.link_flags().into_iter().map(Into::into));
        return done(cc::run(arguments));
    }
    // swiftc takes an input by its extension, and does not know a Mac's for a library.
    let is_dylib = |argument: &OsString| super::project::has_extension(argument.as_ref(), &["dylib"]);
    let inputs = arguments
        .split_off(2)
        .into_iter()
        .flat_map(|it| is_dylib(&it).then(|| "-Xlinker".into()).into_iter().chain([it]));
    arguments.extend(Vec::from_iter(inputs));
    let own = [
        target.settings.get("SWIFT_OPTIMIZATION_LEVEL"),
        "-suppress-warnings".into(),
        "-module-name".into(),
        target.module_name(),
    ];
    arguments.extend(
        own.into_iter().chain(target.swift_flags()).map(OsString::from).chain(["-I".into(), folder.clone().into()]),
    );
    if is_library(target) {
        let module = folder.join(target.module_name()).with_extension("swiftmodule");
        arguments.extend(["-emit-library".into(), "-emit-module-path".into(), module.into()]);
    }
    if !swift.iter().any(|file| Path::new(file).ends_with("main.swift")) {
        arguments.push("-parse-as-library".into());
    }
    arguments.extend(target.sources_in(&["cc", "cpp", "cxx"]).next().map(|_| "-lstdc++".into()));
    done(swift::compile([arguments, swift].concat()))
}
