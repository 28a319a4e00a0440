//! All that a run found.

use serde::Serialize;

use crate::Finding;

/// All that a run found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// One per kind and source position, in the order in which they were first seen.
    pub findings: Vec<Finding>,
    /// One per executed dispatch.
    pub dispatches: Vec<DispatchRecord>,
    /// One per kernel that was checked without running.
    pub kernels: Vec<KernelRecord>,
}

/// A dispatch that ran.
#[derive(Clone, Debug, Serialize)]
pub struct DispatchRecord {
    /// The kernel's name.
    pub kernel: String,
    /// Threads in the grid.
    pub threads: u64,
    /// Wall time with checks, without compiling.
    pub seconds: f64,
}

/// A kernel that was checked without running.
#[derive(Clone, Debug, Serialize)]
pub struct KernelRecord {
    /// Its name.
    pub name: String,
    /// Whether a pipeline can be made of it.
    pub ok: bool,
    /// The largest threadgroup that it may be dispatched with.
    pub max_total_threads_per_threadgroup: usize,
}

impl Report {
    /// Whether any finding is an error.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    /// The findings in the manner of rustc, then a summary.
    pub fn to_human(&self, _color: bool) -> String {
        todo!()
    }

    /// The JSON report.
    pub fn to_json(&self) -> String {
        todo!()
    }
}
