//! What cargo, build scripts and sources are told of the target under `--as-mac`.
//!
//! cargo hears of Linux and of macOS at once, so that it builds the dependencies for both. Each crate then hears of one.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs, io};

use cargo_platform::{Cfg, Platform};
use regex::bytes::Regex;

use crate::failure::Failure;
use crate::native::platform::{contains, names_metal, pattern, takes_mac_path};
use crate::native::sdk::quoted;
use crate::native::{AS_MAC, not_run};
use crate::output;

const FOR_CARGO: &str = "target_os=\"macos\"\ntarget_vendor=\"apple\"\ntarget_arch=\"aarch64\"";
const FOR_LINUX: &str = "unix\ntarget_family=\"unix\"\ntarget_os=\"linux\"\ntarget_vendor=\"unknown\"\n\
    target_env=\"gnu\"\ntarget_pointer_width=\"64\"\ntarget_endian=\"little\"";
/// What shows, in a manifest from a registry, that a crate has code for Metal.
const METAL_IN_MANIFEST: [&str; 4] = ["\nmetal = ", "\nmsl", "dependencies.metal]", "dependencies.objc2-metal]"];
/// The types that `libc` has only for Apple's systems, and those that they stand for.
const MACH_TYPES: [(&str, &str); 4] = [
    ("boolean_t|cpu_subtype_t|cpu_type_t|integer_t|kern_return_t|vm_prot_t", "c_int"),
    ("mach_msg_type_number_t|mach_port_t|natural_t|task_t|thread_t|vm_map_t", "c_uint"),
    ("mach_vm_address_t|mach_vm_size_t|vm_address_t|vm_offset_t|vm_size_t", "c_ulong"),
    ("malloc_zone_t", "c_void"),
];
const DARWIN_MODULE: &str = "__assay_libc";
const DARWIN_LIBC: &str = include_str!("darwin_libc.rs.in");
const DARWIN_NAMES: [&str; 5] = ["sysctlbyname", "qos_class", "pthread_main_np", "mach_absolute_time", "arc4random"];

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
    let name = env::var_os("CARGO_PKG_NAME").unwrap_or_default();
    !is_downloaded
        || names_metal(name.as_encoded_bytes())
        || METAL_IN_MANIFEST.iter().any(|sign| contains(&manifest, sign))
}

/// Whether cargo has left out a dependency that the crate needs on Linux, as its condition rules out a Mac.
pub fn lacks_dependency(arguments: &[OsString]) -> bool {
    let manifest = env::var_os("CARGO_MANIFEST_DIR").map(|folder| Path::new(&folder).join("Cargo.toml"));
    let manifest = manifest.and_then(|path| fs::read_to_string(path).ok()).filter(|text| text.contains("not("));
    let Some(manifest) = manifest.and_then(|text| text.parse::<toml::Table>().ok()) else { return false };
    let linux = format!("{FOR_LINUX}\ntarget_arch=\"{}\"", env::consts::ARCH);
    let holds = |condition: &str, settings: &str| {
        let settings: Vec<Cfg> = settings.lines().filter_map(|setting| setting.parse().ok()).collect();
        condition.parse::<Platform>().is_ok_and(|platform| platform.matches("", &settings))
    };
    let is_given = |name: &str| {
        let start = format!("{}=", name.replace('-', "_"));
        arguments.iter().any(|argument| argument.as_encoded_bytes().starts_with(start.as_bytes()))
    };
    let tables = manifest.get("target").and_then(toml::Value::as_table).into_iter().flatten();
    tables
        .filter(|(condition, _)| holds(condition, &linux) && !holds(condition, &format!("{linux}\n{FOR_CARGO}")))
        .filter_map(|(_, tables)| tables.get("dependencies")?.as_table())
        .flatten()
        .any(|(name, details)| details.get("optional") != Some(&true.into()) && !is_given(name))
}

/// `libc` is built for Linux, but bindings name Mach's types in their signatures.
pub fn without_mach_types(text: Vec<u8>) -> Vec<u8> {
    static PATTERNS: LazyLock<[(Regex, String); 4]> = LazyLock::new(|| {
        MACH_TYPES.map(|(names, own)| (pattern(&format!(r"\blibc::(?:{names})\b")), format!("libc::{own}")))
    });
    if !contains(&text, "libc::") {
        return text;
    }
    PATTERNS.iter().fold(text, |text, (names, own)| names.replace_all(&text, own.as_bytes()).into_owned())
}

/// Sends a file that names what `libc` has only on Apple's systems to a module that has that too.
pub fn with_darwin_libc(text: Vec<u8>) -> Vec<u8> {
    if !contains(&text, "libc::") || !DARWIN_NAMES.iter().any(|name| contains(&text, name)) {
        return text;
    }
    pattern(r"(^|[^\w:])(?:::)?libc::")
        .replace_all(&text, format!("${{1}}crate::{DARWIN_MODULE}::").as_bytes())
        .into_owned()
}

/// Appends that module to the root of a crate, if a file needs it.
pub fn add_darwin_libc(changed: &mut BTreeMap<PathBuf, Vec<u8>>, root: &Path) -> io::Result<()> {
    if changed.values().any(|text| contains(text, DARWIN_MODULE)) {
        let mut text = changed.remove(root).map_or_else(|| fs::read(root), Ok)?;
        text.extend(format!("\n#[allow(warnings, unsafe_code)]\nmod {DARWIN_MODULE} {{\n{DARWIN_LIBC}}}\n").bytes());
        changed.insert(root.into(), text);
    }
    Ok(())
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
