//! Why a source gave no module.

use std::collections::HashSet;
use std::path::PathBuf;
use std::{fmt, io};

use assay_report::Position;
use serde::{Deserialize, Serialize};

/// Why a source gave no module.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The source is not valid Metal. Holds at least one diagnostic.
    #[error("{}", .0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))]
    Compile(Vec<Diagnostic>),
    /// The source has no kernel of this name.
    #[error("there is no kernel named `{0}`")]
    NoSuchKernel(String),
    /// Valid Metal that assay cannot run.
    #[error("{}:{}:{}: assay does not support {feature}", position.file, position.line, position.column)]
    Unsupported {
        /// Its name, such as "ray tracing".
        feature: String,
        /// Where it is first used.
        position: Position,
    },
    /// The source is past one of assay's limits. Holds the name of such sources.
    #[error("assay does not support {0}")]
    Limit(String),
    /// A binary library is damaged, or is none at all.
    #[error("{0}")]
    Library(String),
    /// A program that the front end runs, such as clang, is missing or does not work.
    #[error("{0}")]
    Toolchain(String),
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// A fault in assay itself.
    #[error("internal error in the front end: {0}")]
    Internal(String),
}

impl Error {
    /// Refuses a feature by name.
    pub fn unsupported(feature: &str, position: Position) -> Self {
        Self::Unsupported { feature: feature.into(), position }
    }

    /// Fails with `diagnostics`, if there are any.
    pub fn reject(diagnostics: Vec<Diagnostic>) -> Result<(), Self> {
        // Each instantiation of a template repeats its errors.
        let mut seen = HashSet::new();
        let distinct: Vec<_> =
            diagnostics.into_iter().filter(|d| seen.insert((d.position.clone(), d.message.clone()))).collect();
        if distinct.is_empty() { Ok(()) } else { Err(Self::Compile(distinct)) }
    }
}

/// One error in the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// Where, in the user's own files.
    pub position: Position,
    /// Related places.
    pub notes: Vec<Note>,
}

/// A remark on a [`Diagnostic`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// The remark.
    pub message: String,
    /// Where, unless that is inside the standard library.
    pub position: Option<Position>,
}

impl Diagnostic {
    /// An error without notes.
    pub fn new(message: impl Into<String>, position: Position) -> Self {
        Self { message: message.into(), position, notes: Vec::new() }
    }

    /// Adds a note at a related place.
    pub fn with_note(mut self, message: impl Into<String>, position: Position) -> Self {
        self.notes.push(Note { message: message.into(), position: Some(position) });
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = |p: &Position| format!("{}:{}:{}: ", p.file, p.line, p.column);
        write!(f, "{}error: {}", at(&self.position), self.message)?;
        for note in &self.notes {
            write!(f, "\n{}note: {}", note.position.as_ref().map(at).unwrap_or_default(), note.message)?;
        }
        Ok(())
    }
}
