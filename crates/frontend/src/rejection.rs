//! The errors that the cache may keep: those that follow from the source alone, and not from the machine's state.

use assay_module::{Diagnostic, Error};
use assay_report::Position;
use serde::{Deserialize, Serialize};

/// How clang says that the system would not let it read a header that exists.
const FAILED_READS: [&str; 3] = ["cannot open file", "error opening file", "error reading"];

#[derive(Serialize, Deserialize)]
pub enum Rejection {
    Compile(Vec<Diagnostic>),
    Unsupported { feature: String, position: Position },
}

impl Rejection {
    pub fn of(error: &Error) -> Option<Self> {
        match error {
            Error::Compile(diagnostics) => Some(Self::Compile(diagnostics.clone())),
            Error::Unsupported { feature, position } => {
                Some(Self::Unsupported { feature: feature.clone(), position: position.clone() })
            }
            Error::NoSuchKernel(_)
            | Error::Limit(_)
            | Error::Library(_)
            | Error::Toolchain(_)
            | Error::Io { .. }
            | Error::Internal(_) => None,
        }
    }

    /// A result as the cache holds it, unless another attempt could end otherwise.
    pub fn keepable<T>(result: Result<T, &Error>) -> Option<Result<T, Self>> {
        let is_of_io = |error: &Diagnostic| FAILED_READS.iter().any(|start| error.message.starts_with(start));
        match result {
            Ok(value) => Some(Ok(value)),
            Err(Error::Compile(errors)) if errors.iter().any(is_of_io) => None,
            Err(error) => Self::of(error).map(Err),
        }
    }
}

impl From<Rejection> for Error {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Compile(diagnostics) => Self::Compile(diagnostics),
            Rejection::Unsupported { feature, position } => Self::Unsupported { feature, position },
        }
    }
}
