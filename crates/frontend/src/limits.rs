//! What a source may cost, and clang held to that. docs/limits.md states these.

use std::env;
use std::io::{self, Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use assay_module::Error;
use assay_report::MAX_TEXT;

use crate::syntax::Tokens;

const MAX_NESTING: usize = 1024;
/// clang recurses once for each operator of an expression. A larger stack would run into its other mappings.
const STACK: u64 = 100 << 20;

const SECONDS: &str = "ASSAY_CLANG_SECONDS";
const MEBIBYTES: &str = "ASSAY_CLANG_MEBIBYTES";

/// For one run of clang, unless the variables say otherwise.
#[derive(Clone, Copy)]
pub struct Budget {
    seconds: u64,
    mebibytes: u64,
    output: u64,
}

pub const PREPROCESSING: Budget = Budget { seconds: 10, mebibytes: 1024, output: MAX_TEXT };
pub const DISASSEMBLING: Budget = Budget { seconds: 30, mebibytes: 2048, output: 1 << 30 };
pub const COMPILING: Budget = Budget { seconds: 120, mebibytes: 4096, output: u64::MAX - 1 };

pub fn too_long() -> Error {
    Error::Limit(format!("sources of more than {} MiB, with their headers and macros expanded,", MAX_TEXT >> 20))
}

/// Turns a failure to read or write `path` into an error. A file that is too large is past a limit of assay's.
pub fn io_error(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Error {
    move |source| match source.kind() {
        io::ErrorKind::FileTooLarge => too_long(),
        _ => Error::Io { path: path.into(), source },
    }
}

pub fn check_nesting(tokens: &Tokens) -> Result<(), Error> {
    let mut depths = vec![0; tokens.indices().end];
    for i in tokens.indices() {
        depths[i] = tokens.parent(i).map_or(0, |parent| depths[parent] + 1);
        if depths[i] > MAX_NESTING {
            return Err(Error::unsupported(
                &format!("brackets nested more than {MAX_NESTING} deep"),
                tokens.position(i),
            ));
        }
    }
    Ok(())
}

/// What a run of clang has left.
pub struct Ran {
    /// Whether it found no errors.
    pub succeeded: bool,
    pub output: Vec<u8>,
    pub messages: String,
}

pub fn run(command: &mut Command, budget: Budget) -> Result<Ran, Error> {
    let (seconds, mebibytes) = (setting(SECONDS, budget.seconds)?, setting(MEBIBYTES, budget.mebibytes)?);
    let program = command.get_program().display().to_string();
    let broken = |error: io::Error| Error::Toolchain(format!("{program} does not run: {error}"));
    let mut log = tempfile::tempfile().map_err(io_error(env::temp_dir()))?;
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1").stdout(Stdio::piped()).stderr(log.try_clone().map_err(broken)?);
    let (started, mut child) = (Instant::now(), command.spawn().map_err(broken)?);
    // Setting these before it starts would take a `fork`, which is slow in a large process.
    assay_sys::process::restrict(&child, seconds, mebibytes.saturating_mul(1 << 20), STACK);

    let (mut output, mut messages) = (Vec::new(), Vec::new());
    let read = child.stdout.take().expect("it is piped").take(budget.output + 1).read_to_end(&mut output);
    let is_too_long = output.len() as u64 > budget.output;
    if is_too_long {
        let _ = child.kill();
    }
    let status = child.wait().map_err(broken)?;
    read.and_then(|_| log.rewind()).and_then(|()| log.take(MAX_TEXT).read_to_end(&mut messages)).map_err(broken)?;
    let messages = String::from_utf8_lossy(&messages).into_owned();
    let past =
        |amount, variable| Error::Limit(format!("sources for which clang needs more than {amount} ({variable})"));
    let limit = inherited_mebibytes();
    // Short of memory, clang fails to load, aborts, crashes, or cannot open a file.
    let may_lack_memory = status.signal() != Some(libc::SIGKILL)
        && (status.code() != Some(1) || messages.contains("Cannot allocate memory"));
    match status.code() {
        _ if is_too_long => Err(too_long()),
        Some(0) => Ok(Ran { succeeded: true, output, messages }),
        _ if messages.contains("No space left on device") => {
            Err(io_error(env::temp_dir())(io::ErrorKind::StorageFull.into()))
        }
        _ if limit < mebibytes && may_lack_memory => Err(Error::Toolchain(format!(
            "clang ran out of memory under a limit of {limit} MiB; raise it (`ulimit -v`, `ulimit -d`)"
        ))),
        Some(1) => Ok(Ran { succeeded: false, output, messages }),
        _ if status.signal() == Some(libc::SIGKILL) && started.elapsed().as_secs_f64() > seconds as f64 - 0.5 => {
            Err(past(format!("{seconds} s"), SECONDS))
        }
        _ if ["out of memory", "bad_alloc"].iter().any(|words| messages.contains(words)) => {
            Err(past(format!("{mebibytes} MiB"), MEBIBYTES))
        }
        _ => Err(Error::Internal(format!("clang ended with {status}"))),
    }
}

/// The memory that the user's limits leave to a child process.
fn inherited_mebibytes() -> u64 {
    let current = |resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: the call only writes the limit.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur
    };
    current(libc::RLIMIT_AS).min(current(libc::RLIMIT_DATA)) >> 20
}

fn setting(variable: &str, default: u64) -> Result<u64, Error> {
    let Some(text) = env::var(variable).ok().filter(|text| !text.is_empty()) else { return Ok(default) };
    let number = text.parse().ok().filter(|&number| number > 0);
    number.ok_or_else(|| Error::Toolchain(format!("{variable}: `{text}` is not a whole number above 0")))
}
