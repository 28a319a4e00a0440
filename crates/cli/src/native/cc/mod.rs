//! `assay cc`: clang, with assay's headers and library, and without the flags that only Apple's takes.

mod embedded;
mod flags;
pub(super) mod implied;
mod pytorch;
mod sources;
mod tuples;

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(super) use self::flags::Flags;
use self::pytorch::PyTorch;
use self::sources::Sources;
use super::{Sdk, hand_over, is_as_mac, note_build, on_path, outer_path, status_of, unusable};
use crate::failure::Failure;
use crate::output;

pub const AS_CXX: &str = "--driver-mode=g++";

const NO_OPENBLAS: &str = "assay: the BLAS and LAPACK of Accelerate need OpenBLAS: install the package libopenblas0\n";

pub fn run(arguments: Vec<OsString>) -> Result<u8, Failure> {
    let flags = Flags::of(&arguments);
    compile(&flags, &Sources::of(&flags.arguments))
}

/// Runs in the place of the compiler that the first argument names. What does not need a Mac is left to that one.
pub fn stand_in(arguments: Vec<OsString>) -> Result<u8, Failure> {
    let (compiler, arguments) = arguments.split_first().ok_or_else(|| Failure::usage("name a compiler"))?;
    let mut flags = Flags::of(arguments);
    let sources = Sources::of(&flags.arguments);
    let links_pytorch =
        || flags.links && Sdk::installed().is_ok_and(|sdk| PyTorch::of_objects(&sdk, arguments).is_some());
    let prefers_clang = is_as_mac() || sources.pytorch().is_some() || links_pytorch();
    let is_ordinary = !flags.is_apples && !sources.need_frameworks() && (!prefers_clang || clang().is_err());
    if let Some(own) = on_path(compiler).filter(|_| is_ordinary) {
        // It may be a wrapper too, and look for the next compiler on the path.
        return Err(hand_over(
            Command::new(own).env("PATH", env::join_paths(outer_path()).unwrap_or_default()),
            arguments,
        ));
    }
    if compiler.to_string_lossy().contains("++") {
        flags.arguments.insert(0, AS_CXX.into());
    }
    compile(&flags, &sources)
}

fn compile(flags: &Flags, sources: &Sources) -> Result<u8, Failure> {
    let (sdk, scratch) = (Sdk::installed()?, tempfile::tempdir().map_err(unusable)?);
    let mut command = with_sdk(&sdk)?;
    command.arg("--start-no-unused-arguments");
    let pytorch = sources.pytorch().map(|include| PyTorch::at(&sdk, include)).transpose()?;
    command.args(pytorch.iter().flat_map(|pytorch| pytorch.compile_flags(&sdk)));
    // On a Mac, `-std=c11` hides neither POSIX nor `M_PI`.
    command.args(is_as_mac().then_some("-D_DEFAULT_SOURCE="));
    command.args(sources.flags(&sdk, scratch.path()).map_err(unusable)?).arg("--end-no-unused-arguments");
    for (place, argument) in flags.arguments.iter().enumerate() {
        let is_output = place > 0 && flags.arguments[place - 1] == "-o";
        let copy =
            if is_output { None } else { embedded::for_elf(argument.as_ref(), scratch.path()).map_err(unusable)? };
        command.arg(copy.as_deref().map_or(&**argument, Path::as_os_str));
    }
    command.args(sources.text_of(pytorch::UTILITIES).and_then(|text| pytorch::newer_standard(text, &flags.arguments)));
    let pytorch = flags.links.then(|| pytorch.or_else(|| PyTorch::of_objects(&sdk, &flags.arguments))).flatten();
    if let Some(pytorch) = &pytorch {
        command.arg("-xnone").args(pytorch.link_flags(&sdk)?);
    }
    let openblas = openblas().filter(|_| flags.needs_blas);
    if flags.links {
        let sections = embedded::sections(&flags.sections, scratch.path()).map_err(unusable)?;
        command.args(sections.into_iter().flat_map(|file| ["-xassembler".into(), file]));
        // Without the first flag, lld's garbage collection drops the list of categories.
        command.args(["-Wl,-z,nostart-stop-gc,--push-state,--as-needed", "-lMetal", "-l:libstdc++.so.6", "-lm"]);
        command.args(openblas.iter().flat_map(|library| [Path::new("-Xlinker"), library])).arg("-Wl,--pop-state");
        command.arg(sdk.flag("-Wl,-rpath,", "lib")).arg(sdk.flag("-Wl,-rpath-link,", "lib/bundled"));
        // On a Mac a library also has the search paths of what loads it, and so finds those that lie beside it.
        command.args(
            (is_as_mac() && flags.arguments.iter().any(|flag| flag == "-shared")).then_some("-Wl,-rpath,$ORIGIN"),
        );
    }
    note_build();
    let status = status_of(&mut command)?;
    if status != 0 && flags.links && flags.needs_blas && openblas.is_none() {
        output::to_stderr(NO_OPENBLAS);
    }
    if let Some((pytorch, linked)) = pytorch.zip(flags.arguments.iter().skip_while(|flag| *flag != "-o").nth(1))
        && status == 0
        && let Some(refusals) = pytorch.refusals(linked.as_ref(), scratch.path())?
    {
        return status_of(command.arg("-xnone").arg(refusals));
    }
    Ok(status)
}

/// clang, for Objective-C and the SDK's headers.
fn with_sdk(sdk: &Sdk) -> Result<Command, Failure> {
    let mut command = Command::new(clang()?);
    // Line tables let findings name the host's lines. The program's own flags come later, and so win.
    command.args(["--start-no-unused-arguments", "-fobjc-runtime=macosx-15.0", "-fblocks", "-gline-tables-only"]);
    // metal-cpp calls methods of null pointers, which are messages to nil. This clang would take that for unreachable.
    command.arg("-fno-delete-null-pointer-checks");
    // As on a Mac. metal-cpp picks its calling convention by the macro.
    command.args(if cfg!(target_arch = "aarch64") { &["-fsigned-char", "-D__arm64__"][..] } else { &[] });
    command.arg("-isystem").arg(sdk.path("include")).arg(sdk.flag("-L", "frameworks"));
    command.arg("--end-no-unused-arguments");
    Ok(command)
}

/// A wheel's own clang only compiles kernels, so the system's comes first.
pub(super) fn clang() -> Result<PathBuf, Failure> {
    let chosen = env::var_os("ASSAY_HOST_CLANG").filter(|name| !name.is_empty()).map(PathBuf::from);
    let versions = (15..=22).rev().map(|version| format!("clang-{version}"));
    let found = chosen.map(|name| on_path(&name).unwrap_or(name));
    found.or_else(|| versions.chain(["clang".into()]).find_map(on_path)).ok_or_else(|| {
        Failure::usage("`assay cc` needs clang 15 or later: install the package clang, or set ASSAY_HOST_CLANG")
    })
}

/// The library by its version, which needs no package for development.
pub(super) fn openblas() -> Option<PathBuf> {
    let own = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let system = [format!("/usr/lib/{}-linux-gnu", env::consts::ARCH), "/usr/lib64".into(), "/usr/lib".into()];
    let folders = env::split_paths(&own).chain(system.map(PathBuf::from));
    folders.map(|folder| folder.join("libopenblas.so.0")).find(|library| library.exists())
}
