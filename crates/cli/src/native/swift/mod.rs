//! `swift` and `swiftc` under `--as-mac`: they get assay's modules, and read each source as it would be read on a Mac.

mod sources;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use assay_cache::Key;
use include_dir::{Dir, include_dir};

use super::{Sdk, cc, hand_over, not_run, note_build, outer, status_of, unusable};
use crate::failure::Failure;
use crate::output;

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../swift/Sources");

/// Each after those that it imports.
const MODULES: [&str; 7] = ["simd", "Metal", "MetalKit", "MetalPerformanceShaders", "Accelerate", "IOKit", "os"];
/// The parts of the SDK's headers that do not need Objective-C.
const C_HEADERS: [&str; 4] = ["Accelerate", "Availability.h", "TargetConditionals.h", "simd"];
/// Flags of `swiftc` that are left out together with the argument after them.
const DROPPED_WITH_VALUE: [&str; 3] = ["-framework", "-sdk", "-target"];

pub fn write_sources(sdk: &Path) -> io::Result<()> {
    let (sources, headers) = (sdk.join("swift"), sdk.join("swift/CMac/include"));
    fs::create_dir_all(&sources)?;
    SOURCES.extract(&sources)?;
    C_HEADERS
        .iter()
        .try_for_each(|name| std::os::unix::fs::symlink(format!("../../../include/{name}"), headers.join(name)))
}

pub fn run(mut arguments: Vec<OsString>) -> Result<u8, Failure> {
    let mut swift = outer("swift")?;
    let is_script = arguments.iter().any(|argument| is_swift(argument.as_ref()));
    if !arguments.first().is_some_and(|first| ["build", "run", "test"].iter().any(|it| first == it)) {
        return if is_script { directly(swift, arguments) } else { Err(hand_over(&mut swift, arguments)) };
    }
    let value = |flag: &str| arguments.get(arguments.iter().position(|it| it == flag)? + 1).map(PathBuf::from);
    let start = assay_report::normalized(&value("--package-path").unwrap_or_else(|| ".".into()));
    let package = start.ancestors().find(|folder| folder.join("Package.swift").exists()).unwrap_or(&start);
    let scratch = value("--scratch-path").or_else(|| value("--build-path"));
    let scratch = scratch.map_or_else(|| package.join(".build"), |given| assay_report::normalized(&given));
    // The sources of dependencies must be there before the build starts.
    if fs::read_to_string(package.join("Package.swift")).is_ok_and(|manifest| manifest.contains("url:")) {
        let mut resolve = outer("swift")?;
        resolve.arg("package").arg("--package-path").arg(package).arg("--scratch-path").arg(&scratch).arg("resolve");
        if let failed @ 1.. = status_of(&mut resolve)? {
            return Ok(failed);
        }
    }
    let files = [package, &scratch.join("checkouts")].map(sources::below).concat();
    let flags = flags(&files, &scratch.join("assay"))?;
    arguments.splice(1..1, flags.into_iter().flat_map(|flag| ["-Xswiftc".into(), flag]));
    Err(hand_over(&mut swift, arguments))
}

pub fn compile(arguments: Vec<OsString>) -> Result<u8, Failure> {
    directly(outer("swiftc")?, arguments)
}

/// Runs the compiler on the files that its arguments name.
fn directly(mut compiler: Command, arguments: Vec<OsString>) -> Result<u8, Failure> {
    let files = Vec::from_iter(arguments.iter().map(Path::new).filter(|it| is_swift(it)).map(assay_report::normalized));
    if files.is_empty() && !arguments.iter().any(|argument| argument == "-o") {
        return Err(hand_over(&mut compiler, arguments));
    }
    let (scratch, mut arguments) = (tempfile::tempdir().map_err(unusable)?, arguments.into_iter());
    compiler.args(flags(&files, scratch.path())?);
    let mut for_linker = Vec::new();
    while let Some(argument) = arguments.next() {
        if argument == "-Xlinker" {
            for_linker.extend([argument].into_iter().chain(arguments.next()));
        } else if DROPPED_WITH_VALUE.iter().any(|flag| argument == *flag) {
            arguments.next();
        } else {
            // The overlay knows a file only by its whole path, and so does the search for its kernels.
            compiler.arg(if is_swift(argument.as_ref()) {
                assay_report::normalized(argument.as_ref()).into()
            } else {
                argument
            });
        }
    }
    status_of(compiler.args(cc::Flags::of(&for_linker).arguments))
}

fn is_swift(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "swift") && path.is_file()
}

/// `scratch` gets the changed copies of `files`.
fn flags(files: &[PathBuf], scratch: &Path) -> Result<Vec<OsString>, Failure> {
    let sdk = Sdk::installed()?;
    let (modules, overlay) = (modules(&sdk)?, sources::overlay(files, scratch).map_err(unusable)?);
    let mut flags = import_flags(&sdk, &modules);
    flags.extend(["-vfsoverlay".into(), overlay.into()]);
    note_build();
    Ok(flags)
}

fn import_flags(sdk: &Sdk, modules: &Path) -> Vec<OsString> {
    let mut flags = vec![sdk.flag("-I", "swift/CAssay/include"), sdk.flag("-I", "swift/CMac/include")];
    for flag in [&["-I"][..], &["-L"], &["-Xlinker", "-rpath", "-Xlinker"]] {
        flags.extend(flag.iter().map(OsString::from).chain([modules.into()]));
    }
    if let Some(openblas) = cc::openblas() {
        let linked = ["--push-state".into(), "--as-needed".into(), openblas.into(), "--pop-state".into()];
        flags.extend(linked.into_iter().flat_map(|word: OsString| ["-Xlinker".into(), word]));
    }
    flags
}

/// The folder of our modules. Swift's are bound to their compiler, so each compiler builds them once.
fn modules(sdk: &Sdk) -> Result<PathBuf, Failure> {
    let mut question = outer("swiftc")?;
    let version = question.arg("--version").output().map_err(|error| not_run(&question, &error))?.stdout;
    let folder = sdk.path("swift-modules").join(Key::of(version).to_string());
    fs::create_dir_all(&folder).map_err(unusable)?;
    let lock = File::create(folder.join("lock")).and_then(|lock| lock.lock().map(|()| lock)).map_err(unusable)?;
    let (stamp, wanted) =
        (folder.join("stamp"), Key::of(Vec::from_iter(files(&SOURCES).iter().map(|file| file.contents()))).to_string());
    if fs::read_to_string(&stamp).is_ok_and(|known| known == wanted) {
        return Ok(folder);
    }
    output::to_stderr("assay: building the Swift modules, once for this compiler\n");
    let mut loader = Command::new(cc::clang()?);
    loader
        .args(["-c", "-fPIC", "-o", "load.o"])
        .arg(sdk.flag("-I", "swift/CAssay/include"))
        .arg(sdk.path("swift/CAssay/load.c"));
    let mut steps = vec![loader];
    for module in MODULES {
        let (mut swiftc, library) = (outer("swiftc")?, format!("assay{module}"));
        swiftc.args(["-swift-version", "6", "-parse-as-library", "-whole-module-optimization", "-suppress-warnings"]);
        swiftc.args(["-emit-module", "-emit-library", "-module-name", module, "-module-link-name", &library]);
        swiftc.args(["-o", &format!("lib{library}.so")]).args(import_flags(sdk, &folder));
        // The folder may still hold the files of an earlier version.
        let own = files(&SOURCES).into_iter().map(|file| file.path()).filter(|path| path.starts_with(module));
        swiftc.args(own.map(|path| sdk.path("swift").join(path))).args((module == "Metal").then_some("load.o"));
        steps.push(swiftc);
    }
    for mut step in steps {
        // The standard output may be what a build script reads.
        if status_of(step.current_dir(&folder).env_remove("SDKROOT").stdout(io::stderr()))? != 0 {
            return Err(Failure::usage("assay's Swift modules do not build with this compiler; they need Swift 6"));
        }
    }
    fs::write(stamp, wanted).map_err(unusable)?;
    drop(lock);
    Ok(folder)
}

fn files<'a>(folder: &'a Dir) -> Vec<&'a include_dir::File<'a>> {
    folder.files().chain(folder.dirs().flat_map(files)).collect()
}
