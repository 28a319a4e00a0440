//! Where reports and files go.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use metal_assay::Report;

use crate::args::{Format, OutputOptions};
use crate::failure::Failure;

/// The report's format and destination, checked before any work is done.
pub struct Output<'a> {
    format: Format,
    file: Option<&'a Path>,
    coverage: Option<&'a Path>,
}

impl<'a> Output<'a> {
    pub fn new(options: &'a OutputOptions, coverage: Option<&'a Path>) -> Result<Self, Failure> {
        let file = options.report.as_deref();
        // As in `assay check --report a.metal b.metal`, where the report's own name was forgotten.
        let is_input = |file: &&Path| file.extension().is_some_and(|end| end == "metal" || end == "toml");
        for (option, file) in [("report", file), ("coverage", coverage)] {
            if let Some(file) = file.filter(is_input).map(Path::display) {
                return Err(Failure::usage(format!(
                    "`--{option} {file}` names a source or a job; give the {option} its own file"
                )));
            }
        }
        Ok(Self { format: options.format(), file, coverage })
    }

    /// Delivers the report, and gives the exit status.
    pub fn finish(&self, report: &Report, outcome: Result<(), Failure>) -> Result<u8, Failure> {
        // A merge of this report with others must not pass either.
        let cut_short = outcome.as_ref().err().map(|failure| {
            let mut report = report.clone();
            report.failure = Some(failure.into());
            report
        });
        let report = cut_short.as_ref().unwrap_or(report);
        let outcome = outcome.and_then(|()| report.unmatched_kernel().map_or(Ok(()), |why| Err(Failure::usage(why))));
        // A clean report of a run that was cut short would read as a pass.
        let shows_trouble = !report.findings.is_empty() || report.kernels.iter().any(|kernel| !kernel.ok);
        let delivered = if outcome.is_ok() || shows_trouble { self.deliver(report) } else { Ok(()) };
        match (outcome, delivered) {
            (Err(first), Err(second)) => Err(first.and(second)),
            (outcome, delivered) => outcome.and(delivered).map(|()| u8::from(report.has_errors())),
        }
    }

    /// Whether the report needs standard output to itself.
    pub fn takes_stdout(&self) -> bool {
        self.format != Format::Human && self.file.is_none()
    }

    fn deliver(&self, report: &Report) -> Result<(), Failure> {
        if self.takes_stdout() {
            to_stdout(&self.render(report))?;
        } else {
            to_stderr(&report.to_human(true));
        }
        self.file.map_or(Ok(()), |file| write_file(file, |out| out.write_all(self.render(report).as_bytes())))?;
        self.coverage.map_or(Ok(()), |file| write_coverage(report, file))
    }

    fn render(&self, report: &Report) -> String {
        // GitHub finds a file by its path in the repository, wherever the step runs.
        let root = PathBuf::from(std::env::var_os("GITHUB_WORKSPACE").unwrap_or_default()).join(".");
        match self.format {
            Format::Human => report.to_human(false),
            Format::Json => report.to_json(),
            Format::Sarif => report.to_sarif(&root),
            Format::Github => report.to_github(&root),
            Format::Html => report.to_html(),
        }
    }
}

pub fn write_coverage(report: &Report, file: &Path) -> Result<(), Failure> {
    report.to_lcov(file).iter().try_for_each(|(path, text)| write_file(path, |out| out.write_all(text.as_bytes())))
}

/// Colours are dropped unless a terminal takes them.
pub fn to_stderr(text: &str) {
    // With standard error gone there is nowhere left to complain, and the exit status still tells.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

pub fn to_stdout(text: &str) -> Result<(), Failure> {
    match text.trim_end().lines().try_for_each(|line| writeln!(io::stdout(), "{line}")) {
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
