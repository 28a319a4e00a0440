//! What cargo, build scripts and sources are told of the target under `--as-mac`.
//!
//! cargo hears of Linux and of macOS at once, so that it builds the dependencies for both. Each crate then hears of one.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use crate::failure::Failure;
use crate::native::platform::{contains, pattern, takes_mac_path};
use crate::native::sdk::quoted;
use crate::native::{AS_MAC, not_run};
use crate::output;

const FOR_CARGO: &str = "target_os=\"macos\"\ntarget_vendor=\"apple\"\ntarget_arch=\"aarch64\"";
/// What shows, in a manifest from a registry, that a crate has code for Metal.
const METAL_IN_MANIFEST: [&str; 3] = ["\nmetal = ", "dependencies.metal]", "dependencies.objc2-metal]"];

/// Runs cargo's question for the target's settings, which come last in the answer.
pub fn describe(rustc: &mut Command) -> Result<u8, Failure> {
    let answer =
        rustc.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output().map_err(|error| not_run(rustc, &error))?;
    output::to_stdout(&(String::from_utf8_lossy(&answer.stdout) + FOR_CARGO))?;
    Ok(answer.status.code().unwrap_or(1) as u8)
}

/// Whether the crate that is being compiled is the user's, or another's that uses Metal.
pub fn is_for_mac() -> bool {
    let Some(folder) = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from) else { return false };
    let is_downloaded =
        folder.join(".cargo-checksum.json").exists() || folder.ancestors().any(|it| it.join(".cargo-ok").exists());
    let manifest = fs::read(folder.join("Cargo.toml")).unwrap_or_default();
    !is_downloaded || METAL_IN_MANIFEST.iter().any(|sign| contains(&manifest, sign))
}

/// rustc cannot unset its own target, so a file loses the conditions for one of the two systems.
pub fn for_one_system(text: &[u8]) -> Vec<u8> {
    if !contains(text, "target_") {
        return text.to_vec();
    }
    let linux = pattern(r#"(target_os\s*=\s*)"linux""#);
    if !takes_mac_path(text, linux.is_match(text) || contains(text, "libc::")) {
        return pattern(r#"(target_(?:os|vendor)\s*=\s*)"(?:macos|apple)""#)
            .replace_all(text, br#"$1"other""#)
            .into_owned();
    }
    let text = linux.replace_all(text, br#"$1"other""#);
    if contains(&text, "arch::aarch64") || contains(&text, "asm!") {
        return text.into_owned();
    }
    // Beside macOS, that processor stands for Apple's GPU.
    let silicon = pattern(r#""macos",\s*target_arch\s*=\s*"aarch64"|"aarch64",\s*target_os\s*=\s*"macos""#);
    let own = |found: &regex::bytes::Captures| String::from_utf8_lossy(&found[0]).replace("aarch64", env::consts::ARCH);
    silicon.replace_all(&text, own).into_owned()
}

/// Puts a script in the place of a build script that has just been compiled, as cargo would name both systems to it.
pub fn wrap_build_script(program: &Path, is_for_mac: bool) -> io::Result<()> {
    let (real, processor) = (std::path::absolute(program.with_extension("real"))?, env::consts::ARCH);
    fs::rename(program, &real)?;
    let system = if is_for_mac {
        let triple = format!("{processor}-apple-darwin");
        format!("export CARGO_CFG_TARGET_OS=macos CARGO_CFG_TARGET_VENDOR=apple TARGET={triple} HOST={triple}")
    } else {
        format!("export CARGO_CFG_TARGET_OS=linux CARGO_CFG_TARGET_VENDOR=unknown; unset {AS_MAC} CMAKE_TOOLCHAIN_FILE")
    };
    let settings = format!("if [ \"${AS_MAC}\" = 1 ]; then export CARGO_CFG_TARGET_ARCH={processor}; {system}; fi");
    fs::write(program, format!("#!/bin/sh\n{settings}\nexec {} \"$@\"\n", quoted(&real)))?;
    fs::set_permissions(program, fs::Permissions::from_mode(0o755))
}
