//! `assay cc`: clang, with assay's headers and library, and without the flags that only Apple's takes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use super::{Sdk, availability, on_path, status_of};
use crate::failure::Failure;

/// Flags that are left out together with the argument after them. Every framework that assay has is linked anyway.
const DROPPED_WITH_VALUE: [&str; 5] = ["-framework", "-weak_framework", "-arch", "-isysroot", "-install_name"];
/// How other flags that are left out begin.
const DROPPED: [&str; 12] = [
    "-mmacos",
    "-mios-",
    "-mtargetos=",
    "-stdlib=libc++",
    "-lc++",
    "-fobjc-link-runtime",
    "-fmodules",
    "-fcxx-modules",
    "-Wl,-framework,",
    "-Wl,-weak_framework,",
    "-Wl,-dead_strip",
    "-Wl,-install_name,",
];
const NOT_LINKING: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

pub fn run(arguments: Vec<OsString>) -> Result<u8, Failure> {
    let sdk = Sdk::in_cache()?;
    let has_input = arguments.iter().any(|argument| argument == "-" || !argument.as_encoded_bytes().starts_with(b"-"));
    let links = has_input && !arguments.iter().any(|argument| NOT_LINKING.iter().any(|flag| argument == flag));

    let mut command = Command::new(clang()?);
    // Line tables let findings name the host's lines. The program's own flags come later, and so win.
    command.args([
        "--start-no-unused-arguments",
        "-fobjc-runtime=macosx-15.0",
        "-fblocks",
        "-gline-tables-only",
        "-isystem",
    ]);
    command.arg(sdk.path("include")).arg(sdk.flag("-L", "frameworks"));
    let no_file = |error| Failure::usage(format!("cannot use a temporary file: {error}"));
    let _copies = availability::answer(&mut command, &arguments).map_err(no_file)?;
    command.arg("--end-no-unused-arguments");
    // Modules stay off unless a source needs them, as the C library has none.
    command.args(arguments.iter().any(|argument| imports_module(Path::new(argument))).then_some("-fmodules"));
    let (mut arguments, mut rewritten) = (arguments.into_iter(), Vec::new());
    while let Some(argument) = arguments.next() {
        match argument.to_str().unwrap_or_default() {
            flag if DROPPED_WITH_VALUE.contains(&flag) => drop(arguments.next()),
            flag if DROPPED.iter().any(|start| flag.starts_with(start)) => {}
            "-dynamiclib" | "-bundle" => drop(command.arg("-shared")),
            "-o" => drop(command.arg(argument).args(arguments.next())),
            _ => match for_elf(Path::new(&argument)).map_err(no_file)? {
                Some((directory, copy)) => {
                    command.arg(copy);
                    rewritten.push(directory);
                }
                None => drop(command.arg(argument)),
            },
        }
    }
    if links {
        // Without the first flag, lld's garbage collection drops the list of categories.
        command.args([
            "-Wl,-z,nostart-stop-gc,--push-state,--as-needed",
            "-lMetal",
            "-l:libstdc++.so.6",
            "-lm",
            "-Wl,--pop-state",
        ]);
        command.arg(sdk.flag("-Wl,-rpath,", "lib")).arg(sdk.flag("-Wl,-rpath-link,", "lib/bundled"));
    }
    status_of(&mut command)
}

fn imports_module(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "m")
        && fs::read_to_string(path).is_ok_and(|text| text.lines().any(|line| line.starts_with("@import ")))
}

/// A wheel's own clang only compiles kernels, so the system's comes first.
fn clang() -> Result<PathBuf, Failure> {
    let chosen = env::var_os("ASSAY_HOST_CLANG").filter(|name| !name.is_empty()).map(PathBuf::from);
    let versions = (15..=22).rev().map(|version| format!("clang-{version}"));
    let found = chosen.or_else(|| versions.chain(["clang".into()]).find_map(on_path));
    found.ok_or_else(|| {
        Failure::usage("`assay cc` needs clang 15 or later: install the package clang, or set ASSAY_HOST_CLANG")
    })
}

/// A copy of Mach-O assembly that embeds data, as projects generate for their kernels' source, in ELF's spelling.
fn for_elf(path: &Path) -> io::Result<Option<(tempfile::TempDir, PathBuf)>> {
    let is_assembly = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("s"));
    let text = if is_assembly { fs::read_to_string(path).unwrap_or_default() } else { String::new() };
    let is_section =
        |line: &str| line.trim_start().strip_prefix(".section").is_some_and(|rest| rest.trim_start().starts_with("__"));
    if !text.lines().any(is_section) || !text.contains(".incbin") {
        return Ok(None);
    }
    // C names have no underscore in front in ELF.
    let line = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        _ if is_section(line) => ".section .rodata\n".to_owned(),
        [".globl" | ".global", name] if name.starts_with('_') => format!(".globl {0}\n.set {0}, {name}\n", &name[1..]),
        _ => format!("{line}\n"),
    };
    let directory = tempfile::tempdir()?;
    let copy = directory.path().join(path.file_name().unwrap_or_default());
    fs::write(&copy, text.lines().map(line).collect::<String>() + ".section .note.GNU-stack, \"\", @progbits\n")?;
    Ok(Some((directory, copy)))
}
