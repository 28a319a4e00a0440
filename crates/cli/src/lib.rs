//! The `assay` command: it translates arguments and job files into host calls, and prints what those find.

mod args;
mod check;
mod compare;
mod data;
mod debug;
mod devices;
mod doctor;
mod exec;
mod explain;
mod failure;
mod job;
#[cfg(test)]
mod manual;
mod merge;
mod native;
mod output;
mod progress;
mod traces;

use std::ffi::OsString;
use std::path::Path;
use std::{io, panic};

use args::Command;
use assay_report::journal::Collected;
use failure::Failure;
use metal_assay::Report;

/// Runs the command with these arguments, of which the first is its own name, and gives the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    metal_assay::end_plainly_without_memory();
    let arguments: Vec<_> = arguments.into_iter().collect();
    let outcome = panic::catch_unwind(|| dispatch(Command::from_arguments(arguments)));
    let outcome = outcome.unwrap_or_else(|_| Err(metal_assay::Error::Internal("it panicked".into()).into()));
    outcome.unwrap_or_else(|failure| failure.report())
}

/// The report that a journal holds.
pub fn read_journal(journal: &Path) -> io::Result<Report> {
    let mut collected = Collected::default();
    collected.read(journal).map(|()| collected.report)
}

/// Writes what `--coverage` does. The error is for the user.
pub fn write_coverage(report: &Report, file: &Path) -> Result<(), String> {
    output::write_coverage(report, file).map_err(|failure| failure.to_string())
}

fn dispatch(command: Command) -> Result<u8, Failure> {
    match command {
        Command::Run(arguments) => job::run(&arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Explain { kind } => explain::run(kind.as_deref()),
        Command::Doctor => doctor::run(),
        Command::Exec(arguments) => exec::run(&arguments),
        Command::Debug(arguments) => debug::run(&arguments),
        Command::Merge(arguments) => merge::run(&arguments),
        Command::Export { job, output } => job::export(&job, output.as_deref()),
        Command::Compare { results } => compare::run(&results),
        Command::Cc(passed) => native::cc::run(passed.arguments),
        Command::Xcrun(passed) => native::xcrun::run(passed.arguments),
        Command::Tool(passed) => native::tool(passed.arguments),
        Command::Sdk { c_library } => native::print_sdk(c_library.then_some(native::C_LIBRARY)),
        Command::Completions { shell } => output::to_stdout(&Command::completions(shell)).map(|()| 0),
        Command::Devices(arguments) => devices::run(&arguments),
    }
}
