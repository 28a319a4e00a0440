//! The tools that build native programs against assay: `assay sdk`, `assay cc`, and those on the path of `assay exec`.

pub mod cc;
mod libraries;
mod metal;
mod overlay;
mod platform;
mod rustc;
mod sdk;
mod swift;
mod system;
pub mod xcode;
pub mod xcrun;

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use assay_report::journal::JOURNAL;

pub use self::sdk::{COMPILERS, Sdk, own_command};
use crate::failure::Failure;
use crate::output;

pub const C_LIBRARY: &str = "lib/libassay.so";
/// It is `1` where a build is to take its Mac path.
pub const AS_MAC: &str = "ASSAY_AS_MAC";
/// The file beside the journal that says that something was compiled against assay.
pub const BUILT: &str = "built";

pub fn print_sdk(part: Option<&str>) -> Result<u8, Failure> {
    let sdk = Sdk::installed()?;
    output::to_stdout(&part.map_or_else(|| sdk.root().into(), |part| sdk.path(part)).display().to_string()).map(|()| 0)
}

/// Runs the stand-in for the tool that the first argument names.
pub fn tool(mut arguments: Vec<OsString>) -> Result<u8, Failure> {
    let name = if arguments.is_empty() { OsString::new() } else { arguments.remove(0) };
    match name.to_str().unwrap_or_default() {
        "compiler" => cc::stand_in(arguments),
        "rustc" => rustc::run(arguments),
        // The builds of dependencies inherit the path, but are not to take this for a Mac.
        name if !is_as_mac() => Err(hand_over(&mut outer(name)?, arguments)),
        "swift" => swift::run(arguments),
        "swiftc" => swift::compile(arguments),
        "xcodebuild" => xcode::build(&words(&arguments)),
        name => system::run(name, &words(&arguments)),
    }
}

fn is_as_mac() -> bool {
    env::var_os(AS_MAC).is_some_and(|value| value == "1")
}

fn note_build() {
    // Without the note, `assay exec` is only stricter.
    let _ = env::var_os(JOURNAL).map(|journal| std::fs::write(Path::new(&journal).with_file_name(BUILT), ""));
}

fn words(arguments: &[OsString]) -> Vec<String> {
    arguments.iter().map(|argument| argument.to_string_lossy().into_owned()).collect()
}

fn unusable(error: std::io::Error) -> Failure {
    Failure::usage(format!("cannot write the files of a build: {error}"))
}

/// Runs a compiler, and gives its status as a shell does.
fn status_of(command: &mut Command) -> Result<u8, Failure> {
    let status = command.status().map_err(|error| not_run(command, &error))?;
    Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8)
}

/// Replaces this process, and so returns only if it cannot.
fn hand_over(command: &mut Command, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Failure {
    let error = command.args(arguments).exec();
    not_run(command, &error)
}

fn not_run(command: &Command, error: &std::io::Error) -> Failure {
    Failure::usage(format!("cannot run `{}`: {error}", command.get_program().display()))
}

/// The program that one of our stand-ins hides.
fn outer(name: &str) -> Result<Command, Failure> {
    on_path(name).map(Command::new).ok_or_else(|| Failure::usage(format!("`{name}` is not installed")))
}

/// The path, without the stand-ins of any assay.
fn outer_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).filter(|directory| !directory.join(sdk::RUSTC_WRAPPER).exists()).collect()
}

fn on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    outer_path().into_iter().map(|directory| directory.join(&name)).find(|candidate| candidate.is_file())
}
