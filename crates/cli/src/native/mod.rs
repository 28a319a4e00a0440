//! The tools that build native programs against assay: `assay sdk`, `assay cc`, `assay xcrun` and cargo's wrapper.

mod availability;
pub mod cc;
mod libraries;
pub mod rustc;
mod sdk;
pub mod xcrun;

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use self::sdk::Sdk;
use crate::failure::Failure;
use crate::output;

pub const C_LIBRARY: &str = "lib/libassay.so";

pub fn print_sdk(part: Option<&str>) -> Result<u8, Failure> {
    let sdk = Sdk::in_cache()?;
    output::to_stdout(&part.map_or_else(|| sdk.root().into(), |part| sdk.path(part)).display().to_string()).map(|()| 0)
}

/// Runs a compiler, and gives its status as a shell does.
fn status_of(command: &mut Command) -> Result<u8, Failure> {
    let status = command.status();
    let status =
        status.map_err(|error| Failure::usage(format!("cannot run `{}`: {error}", command.get_program().display())))?;
    Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8)
}

fn on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).map(|directory| directory.join(&name)).find(|candidate| candidate.is_file())
}
