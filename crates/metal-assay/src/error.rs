//! Why a call failed: the user's code, the call itself, or a gap in assay.

use assay_engine::BuildError;
use assay_module::Diagnostic;
use assay_report::{Finding, HOW_TO_REPORT, Kind, Position};

/// The result of a call of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Errors in the user's code. They are in [`Device::report`](crate::Device::report) too.
    #[error("{}", .0.iter().map(Finding::to_string).collect::<Vec<_>>().join("\n"))]
    Findings(Vec<Finding>),
    /// The call, an option or the installation is wrong.
    #[error("{0}")]
    Usage(String),
    /// Valid Metal that assay cannot run yet.
    #[error("{}assay does not support {feature} yet", position.as_ref().map(|at| format!("{at}: ")).unwrap_or_default())]
    Unsupported {
        /// The name of what is missing.
        feature: String,
        /// Where it is used, if known.
        position: Option<Position>,
    },
    /// A fault of assay itself.
    #[error("internal error in assay, not in your code: {0}; {HOW_TO_REPORT}")]
    Internal(String),
    /// The program was interrupted, as by Ctrl-C in Python.
    #[error("the work was interrupted")]
    Interrupted,
}

impl Error {
    /// The exit status of a command that ends with this error: 1 for findings, 2 for usage, 3 for a gap in assay.
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Findings(_) => 1,
            Self::Usage(_) => 2,
            Self::Unsupported { .. } | Self::Internal(_) => 3,
            Self::Interrupted => 130,
        }
    }

    pub(crate) fn unsupported(feature: impl Into<String>) -> Self {
        Self::Unsupported { feature: feature.into(), position: None }
    }

    pub(crate) fn from_frontend(error: assay_module::Error) -> Self {
        use assay_module::Error as Frontend;
        match error {
            Frontend::Compile(diagnostics) => Self::Findings(diagnostics.into_iter().map(compile_error).collect()),
            Frontend::NoSuchKernel(_) => Finding::new(Kind::CompileError, error.to_string()).into(),
            Frontend::Unsupported { feature, position } => Self::Unsupported { feature, position: Some(position) },
            Frontend::Limit(sources) => Self::unsupported(sources),
            Frontend::Library(_) | Frontend::Toolchain(_) | Frontend::Io { .. } => Self::Usage(error.to_string()),
            Frontend::Internal(message) => Self::Internal(message),
        }
    }

    pub(crate) fn from_engine(error: BuildError, kernel: &assay_module::Kernel) -> Self {
        let or_kernel = |position: Option<Position>| position.unwrap_or_else(|| kernel.position.clone());
        match error {
            BuildError::Invalid { message, position } => {
                Finding::new(Kind::CompileError, message).kernel(&kernel.name).at(or_kernel(position), "").into()
            }
            BuildError::Unsupported { feature, position } => {
                Self::Unsupported { feature, position: Some(or_kernel(position)) }
            }
            BuildError::Machine(message) => Self::Usage(message),
            BuildError::Internal(message) => Self::Internal(format!("kernel `{}`: {message}", kernel.name)),
        }
    }
}

impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        Self::Findings(vec![finding])
    }
}

/// What `unwrap` and a failing `main` print, so it is text for people, help included.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self::Findings(findings) = self else { return write!(f, "{self}") };
        for finding in findings {
            write!(f, "\n{finding}")?;
            finding.notes.iter().try_for_each(|note| write!(f, "\n  note: {note}"))?;
            finding.help.lines().try_for_each(|line| write!(f, "\n  help: {line}"))?;
        }
        Ok(())
    }
}

pub(crate) fn compile_error(diagnostic: Diagnostic) -> Finding {
    let finding = Finding::new(Kind::CompileError, diagnostic.message).at(diagnostic.position, "");
    diagnostic.notes.into_iter().fold(finding, |finding, note| match note.position {
        Some(position) => finding.at(position, note.message),
        None => finding.note(note.message),
    })
}
