//! `assay exec`: runs a host program, and makes one report of what it and its child processes found.

mod advice;
mod child;
mod environment;

use std::path::Path;
use std::{fs, io};

use assay_report::journal::Collected;
use metal_assay::Options;

use self::advice::Advice;
use crate::args::{self, Exec};
use crate::failure::Failure;
use crate::output::{self, Output};
use crate::{native, traces};

pub fn run(arguments: &Exec) -> Result<u8, Failure> {
    let output = Output::new(&arguments.output, arguments.options.coverage.as_deref())?;
    // A wrong option is named here, before the program starts.
    let options = args::apply(Options::default(), arguments.options.given(&arguments.output))?;
    if let Some(capture) = &arguments.capture {
        prepare_capture(capture)?;
    }
    let unusable = |error| Failure::usage(format!("cannot use a temporary directory: {error}"));
    let directory = tempfile::Builder::new().prefix("assay-exec-").tempdir().map_err(unusable)?;
    let journal = directory.path().join("journal");
    let mut command = environment::command(arguments, directory.path(), &journal).map_err(unusable)?;
    if output.takes_stdout() {
        command.stdout(io::stderr());
    }

    let program = Path::new(command.get_program()).display().to_string();
    let status =
        child::run(&mut command).map_err(|error| Failure::usage(format!("cannot run `{program}`: {error}")))?;
    let collected = collect(&journal, &options)
        .map_err(|error| Failure::usage(format!("cannot read what the program found; is the disk full? {error}")));
    let advice = Advice::new(arguments, directory.path().join(native::BUILT).exists());
    let verdict = collected.and_then(|collected| conclude(&collected, &options, &output, &advice));
    if let Some(job) = arguments.capture.as_ref().map(|capture| capture.join("job.toml")) {
        let (what, why_not) = options.dispatch.map_or_else(
            || ("the first faulty command buffer".into(), "no dispatch gave an error; `--dispatch` picks any".into()),
            |number| (format!("dispatch {number}"), format!("there was no dispatch {number}")),
        );
        output::to_stderr(&match job.exists() {
            true => format!("assay: captured {what}: `assay run {}` repeats it\n", job.display()),
            false => format!("assay: nothing was captured, as {why_not}\n"),
        });
    }
    if status == 0 {
        return verdict;
    }
    if let Err(failure) = verdict {
        failure.report();
    }
    output::to_stderr(&format!("assay: `{program}` ended with status {status}\n"));
    Ok(status)
}

fn prepare_capture(directory: &Path) -> Result<(), Failure> {
    let entries = fs::create_dir_all(directory).and_then(|()| fs::read_dir(directory));
    let mut entries = entries
        .map_err(|error| Failure::usage(format!("cannot use {} for the capture: {error}", directory.display())))?;
    entries.next().map_or(Ok(()), |_| {
        Err(Failure::usage(format!("{} is not empty: `--capture` needs a new folder", directory.display())))
    })
}

fn collect(journal: &Path, options: &Options) -> io::Result<Collected> {
    let mut collected = Collected::default();
    // The program may have made no device at all.
    collected.report.unmatched = options.filters();
    collected.read(journal)?;
    Ok(collected)
}

fn conclude(collected: &Collected, options: &Options, output: &Output<'_>, advice: &Advice) -> Result<u8, Failure> {
    let Collected { report, has_host, refused, broken, .. } = collected;
    let no_host = (!has_host && !advice.only_builds).then(|| Failure::gap(advice.unreached()));
    let failures = broken.iter().map(Failure::usage).chain(refused.iter().map(Failure::gap)).chain(no_host);
    let outcome = failures.reduce(Failure::and).map_or(Ok(()), Err);
    let is_idle = outcome.is_ok() && report.dispatches.is_empty() && !report.has_errors();

    let verdict = output.finish(report, outcome.and(traces::print(options, report)));
    if is_idle {
        output::to_stderr(&advice.idle());
    }
    verdict
}
