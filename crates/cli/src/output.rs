//! Where reports and files go.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::ExitCode;

use metal_assay::Report;

use crate::args::{Format, OutputOptions};
use crate::failure::Failure;

/// The report's format and destination, checked before any work is done.
pub struct Output<'a> {
    json: bool,
    file: Option<&'a Path>,
}

impl<'a> Output<'a> {
    pub fn new(options: &'a OutputOptions) -> Result<Self, Failure> {
        let file = options.report.as_deref();
        let json = match options.format {
            None => file.is_some(),
            Some(Format::Human) => false,
            Some(Format::Json) => true,
            Some(Format::Sarif) => return Err(Failure::not_yet("`--format sarif`")),
            Some(Format::Github) => return Err(Failure::not_yet("`--format github`")),
        };
        // As in `assay check --report a.metal b.metal`, where the report's own name was forgotten.
        let is_input = |file: &&Path| file.extension().is_some_and(|end| end == "metal" || end == "toml");
        if let Some(file) = file.filter(is_input) {
            let file = file.display();
            return Err(Failure::usage(format!(
                "`--report {file}` names a source or a job; give the report its own file"
            )));
        }
        Ok(Self { json, file })
    }

    /// Delivers the report, and gives the exit status.
    pub fn finish(&self, report: &Report, outcome: Result<(), Failure>) -> Result<ExitCode, Failure> {
        // A clean report of a run that was cut short would read as a pass.
        let shows_trouble = !report.findings.is_empty() || report.kernels.iter().any(|kernel| !kernel.ok);
        let delivered = if outcome.is_ok() || shows_trouble { self.deliver(report) } else { Ok(()) };
        match (outcome, delivered) {
            (Err(first), Err(second)) => Err(first.and(second)),
            (outcome, delivered) => outcome.and(delivered).map(|()| ExitCode::from(u8::from(report.has_errors()))),
        }
    }

    fn deliver(&self, report: &Report) -> Result<(), Failure> {
        if self.json && self.file.is_none() {
            return to_stdout(&report.to_json());
        }
        to_stderr(&report.to_human(true));
        let Some(file) = self.file else { return Ok(()) };
        let text = if self.json { report.to_json() } else { report.to_human(false) };
        write_file(file, |out| out.write_all(text.as_bytes()))
    }
}

/// Colours are dropped unless a terminal takes them.
pub fn to_stderr(text: &str) {
    // With standard error gone there is nowhere left to complain, and the exit status still tells.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn to_stdout(text: &str) -> Result<(), Failure> {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::usage(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Replaces a file whole or not at all, and makes its directory.
pub fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    let fill = |file: &File| {
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        out.flush()
    };
    let replace = || {
        // A device or a pipe cannot be replaced, and a link is meant to be followed.
        if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return fill(&File::create(path)?);
        }
        let directory = path.parent().unwrap_or(path);
        fs::create_dir_all(directory)?;
        let draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(directory)?;
        fill(draft.as_file())?;
        draft.persist(path)?;
        Ok(())
    };
    replace().map_err(|error: io::Error| Failure::usage(format!("cannot write {}: {error}", path.display())))
}
