//! The variables by which a program, and the tools that it starts, find assay.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use assay_kit::system::Release;
use assay_report::journal::JOURNAL;
use metal_assay::Profile;

use crate::args::Exec;
use crate::native::{self, AS_MAC, COMPILERS, Sdk};

/// Every Python that starts with this on its path runs it first.
const SITE_CUSTOMIZE: &str = include_str!("sitecustomize.py");
/// For a Python that lacks `metal_assay`.
const PLATFORM: &str = include_str!("../../../../python/metal_assay/frameworks/_platform.py");

pub fn command(arguments: &Exec, directory: &Path, journal: &Path) -> io::Result<Command> {
    File::create(journal)?;
    fs::write(directory.join("sitecustomize.py"), SITE_CUSTOMIZE)?;
    fs::write(directory.join("_assay_platform.py"), PLATFORM)?;

    let mut command = Command::new(&arguments.command[0]);
    command.args(&arguments.command[1..]);
    command.env(JOURNAL, journal).env("PYTHONPATH", prefixed("PYTHONPATH", [directory.into()])?);
    // Without a place of their own the libraries go with this run. A program that needs none runs in any case.
    if let Ok(sdk) = Sdk::installed().or_else(|_| Sdk::at(directory.join("sdk"))) {
        add_tools(&mut command, &sdk, arguments.as_mac)?;
    }
    if let Some(capture) = &arguments.capture {
        command.env("ASSAY_CAPTURE", std::path::absolute(capture)?);
    }
    if arguments.halt {
        command.env("ASSAY_HALT", "1");
    }
    // For the scripts that answer as a Mac does.
    let named = arguments.options.given(&arguments.output).find(|(name, _)| *name == "device");
    let release = Release::of(named.and_then(|(_, device)| Profile::named(device)).unwrap_or_default());
    command.env("ASSAY_MACOS", release.macos).env("ASSAY_DARWIN", release.darwin);
    // The report is ours to write.
    command.env_remove("ASSAY_FORMAT").env_remove("ASSAY_REPORT");
    for (name, value) in arguments.options.given(&arguments.output) {
        // The program may change its directory.
        let value = if name == "suppress" { std::path::absolute(value)?.into() } else { OsString::from(value) };
        command.env(format!("ASSAY_{}", name.to_uppercase().replace('-', "_")), value);
    }
    Ok(command)
}

fn add_tools(command: &mut Command, sdk: &Sdk, as_mac: bool) -> io::Result<()> {
    let folders = as_mac.then(|| sdk.path("mac")).into_iter().chain([sdk.path("bin")]);
    command.env("ASSAY_SDK", sdk.root()).env("PATH", prefixed("PATH", folders)?);
    command.env("LD_LIBRARY_PATH", prefixed("LD_LIBRARY_PATH", [sdk.path("lib")])?);
    if variable("ASSAY_LIBRARY").is_none() {
        command.env("ASSAY_LIBRARY", sdk.path(native::C_LIBRARY));
    }
    command.env("CC", compiler("CC", "cc")).env("CXX", compiler("CXX", "c++"));
    if as_mac {
        command.env(AS_MAC, "1").env("CMAKE_TOOLCHAIN_FILE", sdk.path("mac.cmake"));
        // The second wrapper changes nothing, but cargo keeps what is built with it apart from a build for Linux.
        command.env("RUSTC_WRAPPER", sdk.path("mac/assay-rustc")).env("RUSTC_WORKSPACE_WRAPPER", "/usr/bin/env");
    } else if variable("RUSTC_WRAPPER").is_none() || Path::new(command.get_program()).ends_with("cargo") {
        command.env("RUSTC_WRAPPER", sdk.path("bin/assay-rustc"));
    }
    Ok(())
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

fn prefixed(name: &str, first: impl IntoIterator<Item = PathBuf>) -> io::Result<OsString> {
    let inherited = variable(name);
    env::join_paths(first.into_iter().chain(inherited.iter().flat_map(env::split_paths))).map_err(io::Error::other)
}

/// The user's own compiler, behind a stand-in unless it already leads to one.
fn compiler(name: &str, usual: &str) -> OsString {
    let Some(own) = variable(name) else { return usual.into() };
    let text = own.to_string_lossy();
    let (program, rest) = text.split_once(' ').unwrap_or((&text, ""));
    // A further word that is no flag is a compiler behind a launcher, or the `cc` of `assay cc`.
    let is_left =
        COMPILERS.contains(&program) || program.contains("assay-") || !rest.is_empty() && !rest.starts_with('-');
    if is_left { own.clone() } else { format!("assay-compiler {text}").into() }
}
