//! Why a command could not reach a verdict.

use std::fmt::{self, Display};

use annotate_snippets::{Group, Level, Renderer};
use assay_report::json;

use crate::output;

const USAGE: u8 = 2;
const GAP: u8 = 3;

#[derive(Debug)]
pub struct Failure {
    status: u8,
    text: String,
}

impl Failure {
    /// The call, the job file or the installation is wrong.
    pub fn usage(message: impl Display) -> Self {
        Self::titled(USAGE, message)
    }

    /// A wrong call or job file, shown with a source excerpt or help.
    pub fn annotated(group: Group) -> Self {
        Self { status: USAGE, text: Renderer::styled().render(&[group]) }
    }

    /// The fault is assay's.
    pub fn gap(message: impl Display) -> Self {
        Self::titled(GAP, message)
    }

    pub fn not_yet(feature: &str) -> Self {
        Self::gap(format_args!("assay does not support {feature} yet"))
    }

    fn titled(status: u8, message: impl Display) -> Self {
        Self { status, ..Self::annotated(Group::with_title(Level::ERROR.secondary_title(message.to_string()))) }
    }

    /// Joins two failures. A wrong call comes first, as the user can mend it.
    pub fn and(self, other: Self) -> Self {
        Self { status: self.status.min(other.status), text: format!("{}\n{}", self.text, other.text) }
    }

    pub fn report(&self) -> u8 {
        output::to_stderr(&format!("{}\n", self.text));
        self.status
    }
}

impl From<json::Failure> for Failure {
    fn from(json::Failure { status, message }: json::Failure) -> Self {
        let lines = Vec::from_iter(message.lines().map(assay_report::printable));
        Self::titled(status.clamp(USAGE, GAP), lines.join("\n"))
    }
}

impl From<&Failure> for json::Failure {
    fn from(failure: &Failure) -> Self {
        Self { status: failure.status, message: failure.to_string() }
    }
}

/// Without colours.
impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        anstream::adapter::strip_str(&self.text).fmt(f)
    }
}

impl From<metal_assay::Error> for Failure {
    fn from(error: metal_assay::Error) -> Self {
        Self::titled(error.exit_code(), error)
    }
}

/// Findings are in the device's report already, and a run goes on after them.
pub fn unless_findings<T>(result: metal_assay::Result<T>) -> metal_assay::Result<Option<T>> {
    match result {
        Err(metal_assay::Error::Findings(_)) => Ok(None),
        other => other.map(Some),
    }
}
