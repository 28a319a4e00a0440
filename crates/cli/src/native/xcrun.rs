//! `assay xcrun`: stands in for the tools that build scripts run. A "compiled" library is an archive of its sources.

use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use metal_assay::{CompileOptions, Device, SourceArchive};

use super::{COMPILERS, Sdk, cc, hand_over, note_build, on_path};
use crate::failure::{Failure, unless_findings};
use crate::output;

/// Flags of `metal` whose value is the next argument.
const WITH_VALUE: [&str; 12] =
    ["-o", "-I", "-D", "-U", "-x", "-MF", "-MT", "-target", "-arch", "-isysroot", "-isystem", "-include"];
/// How the flags begin that would change the library in a way that an archive cannot hold.
const REFUSED: [&str; 5] = ["-include", "-dynamiclib", "-install_name", "-l", "-E"];

pub fn run(arguments: Vec<OsString>) -> Result<u8, Failure> {
    let (mut arguments, mut finds) = (arguments.into_iter(), false);
    let answer = |text: &str| output::to_stdout(text).map(|()| 0);
    while let Some(argument) = arguments.next() {
        match argument.to_string_lossy().trim_start_matches('-') {
            "sdk" | "toolchain" => drop(arguments.next()),
            "show-sdk-version" | "show-sdk-platform-version" => return answer(assay_kit::system::MACOS),
            "show-sdk-path" | "show-sdk-platform-path" => return super::print_sdk(None),
            "f" | "find" => finds = true,
            "r" | "run" | "n" | "no-cache" | "v" | "verbose" | "l" | "log" => {}
            tool if finds && (["metal", "metallib"].contains(&tool) || COMPILERS.contains(&tool)) => {
                return answer(&Sdk::installed()?.path("bin").join(tool).display().to_string());
            }
            "metal" | "metallib" => return archive(arguments.map(|argument| argument.to_string_lossy().into_owned())),
            "clang" | "cc" => return cc::run(arguments.collect()),
            "clang++" | "c++" => {
                return cc::run([cc::AS_CXX.into()].into_iter().chain(arguments).collect());
            }
            // Such as `ar` or `swiftc`.
            tool => {
                let own = Some(Sdk::installed()?.path("mac").join(tool)).filter(|stand_in| stand_in.is_file());
                let found = own.or_else(|| on_path(tool)).filter(|_| argument == tool);
                let found = found.ok_or_else(|| Failure::not_yet(&format!("`xcrun {}`", argument.display())))?;
                return if finds {
                    answer(&found.display().to_string())
                } else {
                    Err(hand_over(&mut Command::new(found), arguments))
                };
            }
        }
    }
    Err(Failure::usage("`xcrun` needs a tool, as in `xcrun metal -c kernels.metal -o kernels.air`"))
}

/// Does what `metal` and `metallib` do.
pub(super) fn archive(arguments: impl Iterator<Item = String>) -> Result<u8, Failure> {
    note_build();
    let (mut flags, mut inputs, mut output, mut only_compiles) = (Vec::new(), Vec::new(), None, false);
    for argument in joined(arguments)? {
        match &*argument {
            "--version" | "-v" if inputs.is_empty() => {
                return output::to_stdout("assay's stand-in for Apple metal version 32023").map(|()| 0);
            }
            "-c" => only_compiles = true,
            flag if flag.starts_with("-o") => output = Some(PathBuf::from(&flag[2..])),
            flag if flag.starts_with('-') && flag != "-" => flags.push(argument),
            input => inputs.push(PathBuf::from(input)),
        }
    }
    if inputs.is_empty() {
        return Err(Failure::usage("`xcrun metal` and `xcrun metallib` need input files"));
    }
    let options = options_of(flags)?;
    // As with clang, each input then gets an output of its own.
    let is_separate = only_compiles && output.is_none();
    let mut whole = SourceArchive::default();
    for input in &inputs {
        let Some(part) = read(input, &options)? else { return Ok(1) };
        if is_separate {
            write(&Path::new(input.file_name().unwrap_or_default()).with_extension("air"), &part)?;
        }
        whole.append(part);
    }
    if !is_separate {
        write(&output.unwrap_or_else(|| "default.metallib".into()), &whole)?;
    }
    Ok(0)
}

/// Each flag with its value as one word.
fn joined(mut words: impl Iterator<Item = String>) -> Result<Vec<String>, Failure> {
    let mut all = Vec::new();
    while let Some(mut word) = words.next() {
        if WITH_VALUE.contains(&&*word) {
            word += &words.next().ok_or_else(|| Failure::usage(format!("`{word}` needs a value")))?;
        }
        all.push(word);
    }
    Ok(all)
}

/// What the flags of `metal` ask for.
pub(super) fn options_of(flags: Vec<String>) -> Result<CompileOptions, Failure> {
    let flags = Vec::from_iter(joined(flags.into_iter())?.iter().map(|flag| flag.replacen("-isystem", "-I", 1)));
    if let Some(flag) = flags.iter().find(|flag| REFUSED.iter().any(|start| flag.starts_with(start))) {
        return Err(Failure::not_yet(&format!("`xcrun metal {flag}`")));
    }
    Ok(CompileOptions::of_flags(flags.iter().map(String::as_str))?)
}

/// `None` if a source has errors, which are printed.
fn read(input: &Path, options: &CompileOptions) -> Result<Option<SourceArchive>, Failure> {
    let mut bytes = Vec::new();
    let is_piped = input == Path::new("-");
    let done = if is_piped {
        std::io::stdin().read_to_end(&mut bytes)
    } else {
        fs::File::open(input).and_then(|mut file| file.read_to_end(&mut bytes))
    };
    done.map_err(|error| Failure::usage(format!("cannot read {}: {error}", input.display())))?;
    let is_built = input.extension().is_some_and(|extension| extension == "air" || extension == "metallib");
    if is_built || bytes.starts_with(b"MTLB") {
        return Ok(Some(SourceArchive::from_bytes(&bytes)?));
    }
    let archive = if is_piped {
        SourceArchive::of_text(&assay_report::decode(&bytes), options)
    } else {
        SourceArchive::of_file(input, options)?
    };
    let device = Device::system_default()?;
    if unless_findings(device.make_library_with_data(&archive.to_bytes()?).and_then(|library| library.precompile()))?
        .is_none()
    {
        output::to_stderr(&device.report().to_human(true));
        return Ok(None);
    }
    Ok(Some(archive))
}

fn write(path: &Path, archive: &SourceArchive) -> Result<(), Failure> {
    let bytes = archive.to_bytes()?;
    if path == Path::new("-") {
        let written = std::io::Write::write_all(&mut std::io::stdout(), &bytes);
        return written.map_err(|error| Failure::usage(format!("cannot write to standard output: {error}")));
    }
    output::write_file(path, |file| file.write_all(&bytes))
}
