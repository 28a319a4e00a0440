//! What is debugged: a job that has run, and its sources. A program is captured as a job first.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use assay_report::{Position, normalized, read_text};
use metal_assay::{Options, Replay, Report};
use tempfile::TempDir;

use crate::args::{self, Debug};
use crate::failure::Failure;
use crate::{job, native};

pub struct Target {
    pub report: Report,
    /// It is not empty.
    pub replays: Vec<Arc<Replay>>,
    /// For each file, the lines that have code, and whether a thread has run each.
    pub lines: BTreeMap<String, BTreeMap<u32, bool>>,
    capture: Option<TempDir>,
}

impl Target {
    /// What a program prints goes to `show`.
    pub fn run(arguments: &Debug, show: &dyn Fn(&str)) -> Result<Self, Failure> {
        let given = || arguments.device.given().chain(arguments.dispatch.as_deref().map(|number| ("dispatch", number)));
        args::apply(Options::default(), given())?;
        let capture = arguments.job.is_none().then(|| capture(arguments, given().collect(), show)).transpose()?;
        let path = capture.as_ref().map(|folder| folder.path().join("job.toml")).or_else(|| arguments.job.clone());
        let options = |own| {
            // These have picked the capture's dispatches already.
            let given = given().filter(|(name, _)| capture.is_none() || !["kernel", "dispatch"].contains(name));
            args::apply(Options { keeps_dispatches: true, coverage: true, ..own }, given)
        };
        let (device, outcome) = job::run_file(&path.unwrap_or_default(), options, None)?;
        let (mut report, replays) = (device.report(), device.replays());
        let coverage = std::mem::take(&mut report.coverage);
        if capture.is_none() || replays.is_empty() {
            show(&report.to_human(true));
        }
        outcome?;
        if replays.is_empty() {
            let why = report.unmatched_kernel().unwrap_or_else(|| "no such dispatch has run".into());
            return Err(Failure::usage(format!("there is nothing to debug: {why}")));
        }
        let lines = coverage.files().into_iter().map(|(name, file)| {
            (name.to_owned(), file.lines.iter().map(|(&line, &count)| (line, count > 0)).collect())
        });
        Ok(Self { lines: lines.collect(), report, replays, capture })
    }

    /// The end of the path that the program had for a file that the capture has copied.
    fn copied_from(&self, file: &str) -> Option<PathBuf> {
        Some(Path::new(file).strip_prefix(self.capture.as_ref()?.path()).ok()?.components().skip(1).collect())
    }

    /// Whether the user's path, which may be only the end of one, stands for a file.
    pub fn is_file(&self, file: &str, path: &Path) -> bool {
        let is_copy = self.copied_from(file).is_some_and(|end| end.file_name().is_some() && path.ends_with(end));
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| normalized(path));
        is_copy || normalized(file.as_ref()).ends_with(path) || real(file.as_ref()) == real(path)
    }

    /// A copy goes by its original, if that is here.
    pub fn path(&self, file: &str) -> PathBuf {
        let is_same = |original: &PathBuf| {
            read_text(original).is_ok_and(|text| read_text(file.as_ref()).is_ok_and(|copy| copy == text))
        };
        self.copied_from(file).filter(is_same).unwrap_or_else(|| file.into())
    }

    pub fn name(&self, position: &Position) -> String {
        format!(
            "{}:{}",
            self.copied_from(&position.file).unwrap_or_else(|| (&position.file).into()).display(),
            position.line
        )
    }
}

fn capture(arguments: &Debug, mut given: Vec<(&str, &str)>, show: &dyn Fn(&str)) -> Result<TempDir, Failure> {
    if arguments.dispatch.is_none() && given.iter().any(|(name, _)| *name == "kernel") {
        given.push(("dispatch", "1"));
    }
    let run = || {
        let folder = tempfile::Builder::new().prefix("assay-debug-").tempdir()?;
        let (printed, writer) = io::pipe()?;
        let mut command = Command::new("sh");
        command.args(["-c", &format!("exec {} \"$@\"", native::own_command()?), "assay"]);
        command.args(["exec", "--capture"]).arg(folder.path()).args(arguments.as_mac.then_some("--as-mac"));
        command.args(given.iter().map(|(name, value)| format!("--{name}={value}"))).arg("--").args(&arguments.command);
        // Standard input has the debugger's commands.
        let mut child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
        drop::<Command>(command);
        for line in BufReader::new(printed).split(b'\n') {
            let line = String::from_utf8_lossy(&line?).into_owned();
            if !line.starts_with("assay: captured ") {
                show(&(line + "\n"));
            }
        }
        child.wait().map(|_| folder)
    };
    let folder = run().map_err(|error: io::Error| Failure::usage(format!("cannot run the program: {error}")))?;
    if !folder.path().join("job.toml").exists() {
        return Err(Failure::usage(
            "there is nothing to debug: name a dispatch that the program makes with --kernel and --dispatch",
        ));
    }
    Ok(folder)
}
