//! cargo's `RUSTC_WRAPPER`: builds the crates that bind Objective-C as if for a Mac, and links them to assay.
//!
//! rustc refuses to link frameworks for Linux. A crate that asks for one is compiled from a mirror of its directory,
//! in which those files ask for a shared library instead. No source is changed.

mod mirror;
mod target;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::platform::pattern;
use super::{Sdk, hand_over, is_as_mac, note_build, status_of, unusable};
use crate::failure::Failure;

const BINDINGS: [&str; 10] = [
    "objc",
    "objc2",
    "block",
    "block2",
    "dispatch",
    "dispatch2",
    "metal",
    "core_foundation",
    "core_foundation_sys",
    "core_graphics_types",
];
/// The bindings of the rest of the system, which refuse to compile for another.
const APPLE_ONLY: [&str; 3] = ["mach", "mach2", "io_kit_sys"];
const AS_APPLE: [&str; 6] =
    ["--cfg", "target_vendor=\"apple\"", "--cfg", "target_os=\"macos\"", "-A", "explicit_builtin_cfgs_in_flags"];

pub fn run(mut arguments: Vec<OsString>) -> Result<u8, Failure> {
    if arguments.is_empty() {
        return Err(Failure::usage("this is for cargo to run, as its RUSTC_WRAPPER"));
    }
    let mut command = Command::new(arguments.remove(0));
    if is_as_mac() && arguments.iter().any(|argument| argument == "--print=cfg") {
        return target::describe(command.args(arguments));
    }
    let value = |flag: &str| {
        Some(arguments.get(arguments.iter().position(|argument| argument == flag)? + 1)?.to_string_lossy().into_owned())
    };
    let root = arguments.iter().position(|argument| argument.as_encoded_bytes().ends_with(b".rs"));
    let (Some(name), Some(output), Some(root)) = (value("--crate-name"), value("--out-dir").map(PathBuf::from), root)
    else {
        return Err(hand_over(&mut command, arguments));
    };
    let sdk = Sdk::installed()?;
    let suffix = arguments.iter().find_map(|argument| argument.to_str()?.strip_prefix("extra-filename="));
    let product =
        std::path::absolute(output.join(format!("{name}{}", suffix.unwrap_or_default()))).map_err(unusable)?;
    let (is_binding, is_for_mac) =
        (BINDINGS.contains(&&*name) || name.starts_with("objc2_"), is_as_mac() && target::is_for_mac());
    let is_build_script = name.starts_with("build_script_");
    // Such a crate can only take its path for a Mac, which may need the system's library.
    let is_forced = is_as_mac() && !is_for_mac && !is_build_script && target::lacks_dependency(&arguments);

    let source = assay_report::normalized(arguments[root].as_ref());
    let is_own = env::var_os("CARGO_PRIMARY_PACKAGE").is_some() || Path::new(&arguments[root]).is_relative();
    let framework = pattern(r#"kind\s*=\s*"framework""#);
    let change = |text: &[u8]| {
        let text = framework.replace_all(text, br#"kind = "dylib"    "#);
        match (is_binding, is_for_mac) {
            (true, _) => target::without_mach_types(text.into_owned()),
            (_, true) => target::with_darwin_libc(target::for_one_system(&text)),
            _ => text.into_owned(),
        }
    };
    // As a Mac, cargo also builds what portable crates need there, though they will not use it.
    let may_change = is_binding || is_own || is_as_mac();
    let mut changed =
        source.parent().filter(|_| may_change).map(|folder| mirror::changes(folder, change)).unwrap_or_default();
    // Another target in the same folder may lack the crate.
    if arguments.iter().any(|argument| argument.as_encoded_bytes().starts_with(b"libc=")) {
        target::add_darwin_libc(&mut changed, &source).map_err(unusable)?;
    }
    let mirror = product.with_extension("mirror");
    if !changed.is_empty() {
        mirror::make(&mirror, &changed).map_err(unusable)?;
        arguments[root] = [mirror.as_os_str(), source.as_os_str()].into_iter().collect();
        arguments.push(format!("--remap-path-prefix={}=/", mirror.display()).into());
    }
    // A build script's `cargo::rustc-link-lib=framework=Metal`.
    let as_library = |argument: OsString| {
        argument.to_str().and_then(|text| text.strip_prefix("framework=")).map_or(argument.clone(), Into::into)
    };
    let is_apples = is_binding || is_for_mac || is_forced || is_as_mac() && APPLE_ONLY.contains(&&*name);
    command.args(arguments.into_iter().map(as_library)).args(if is_apples { &AS_APPLE[..] } else { &[] });
    command.args(is_forced.then_some("-lMetal"));
    command.arg(sdk.flag("-Lnative=", "frameworks")).arg(sdk.flag("-Clink-arg=-Wl,-rpath,", "lib"));
    if is_apples {
        note_build();
    }
    let status = status_of(&mut command)?;

    // cargo must watch the real files, and not their copies.
    let dependencies = product.with_extension("d");
    if let Some(text) = (!changed.is_empty()).then(|| fs::read_to_string(&dependencies).ok()).flatten() {
        fs::write(&dependencies, text.replace(&mirror.display().to_string().replace(' ', "\\ "), ""))
            .map_err(unusable)?;
    }
    if status == 0 && is_as_mac() && is_build_script && product.exists() {
        target::wrap_build_script(&product, is_for_mac).map_err(unusable)?;
    }
    Ok(status)
}
