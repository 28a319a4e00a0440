//! Reports, and their findings as the values of `_findings.py`.

use std::path::{Path, PathBuf};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

use crate::values::{Dispatches, Findings};

/// All that a device has found.
#[pyclass(frozen, module = "metal_assay")]
pub struct Report(metal_assay::Report);

impl Report {
    pub fn new(py: Python<'_>, mut report: metal_assay::Report) -> PyResult<Self> {
        add_python_sources(py, &mut report)?;
        Ok(Self(report))
    }
}

#[pymethods]
impl Report {
    /// Of all the processes that have written to a journal.
    #[staticmethod]
    fn _of_journal(path: PathBuf) -> PyResult<Self> {
        Ok(Self(assay_cli::read_journal(&path)?))
    }

    #[getter]
    fn findings(&self, py: Python<'_>) -> PyResult<Findings> {
        findings(py, self.0.clone())
    }

    #[getter]
    fn dispatches<'py>(&self, py: Python<'py>) -> PyResult<Dispatches<'py>> {
        let class = py.import("metal_assay._findings")?.getattr("Dispatch")?;
        let dispatch = |record: &metal_assay::DispatchRecord| {
            let engine = serde_json::to_value(record.engine).unwrap_or_default();
            class.call1((&*record.kernel, record.threads, record.seconds, engine.as_str()))
        };
        self.0.dispatches.iter().map(dispatch).collect()
    }

    #[getter]
    fn has_errors(&self) -> bool {
        self.0.has_errors()
    }

    #[pyo3(signature = (color = false))]
    fn to_human(&self, color: bool) -> String {
        self.0.to_human(color)
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn to_sarif(&self, root: PathBuf) -> String {
        self.0.to_sarif(&root)
    }

    fn to_github(&self, root: PathBuf) -> String {
        self.0.to_github(&root)
    }

    fn to_html(&self) -> String {
        self.0.to_html()
    }

    fn traces_to_human(&self) -> String {
        self.0.traces_to_human()
    }

    /// Writes the coverage as LCOV.
    fn write_coverage(&self, path: PathBuf) -> PyResult<()> {
        assay_cli::write_coverage(&self.0, &path).map_err(PyOSError::new_err)
    }

    fn __repr__(&self) -> String {
        self.0.to_human(false)
    }

    fn _repr_html_<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        let (py, text) = (this.py(), this.get().to_human(false));
        py.import("metal_assay._findings")?.call_method1("report_html", (this.get().findings(py)?, summary(&text)))
    }
}

/// The findings of a report, each with its text.
pub fn findings(py: Python<'_>, mut report: metal_assay::Report) -> PyResult<Vec<Py<PyAny>>> {
    add_python_sources(py, &mut report)?;
    let class = py.import("metal_assay._findings")?.getattr("Finding")?;
    // The profile would come between a finding and the summary.
    report.profile.clear();
    let findings = std::mem::take(&mut report.findings).into_iter();
    let convert = |finding: metal_assay::Finding| {
        let fields = from_json(py, serde_json::to_string(&finding))?;
        report.findings = vec![finding];
        let text = report.to_human(false);
        let text = text[..text.len() - summary(&text).len()].trim_end();
        Ok(class.call_method1("_from_json", (fields, text))?.unbind())
    };
    findings.map(convert).collect()
}

/// The plain Python value of serialized data.
pub fn from_json(py: Python<'_>, json: serde_json::Result<String>) -> PyResult<Bound<'_, PyAny>> {
    py.import("json")?.call_method1("loads", (json.expect("findings and reflection have only string keys"),))
}

/// The last paragraph of a human report.
fn summary(text: &str) -> &str {
    text.rsplit_once("\n\n").map_or(text, |(_, summary)| summary)
}

/// The cells of a notebook are not files, but Python knows their text.
fn add_python_sources(py: Python<'_>, report: &mut metal_assay::Report) -> PyResult<()> {
    for location in report.findings.iter().flat_map(|finding| &finding.locations) {
        let file = &location.position.file;
        if !report.sources.contains_key(file) && !Path::new(file).exists() {
            let lines: Vec<String> = py.import("linecache")?.call_method1("getlines", (file,))?.extract()?;
            report.sources.extend((!lines.is_empty()).then(|| (file.clone(), lines.concat().into())));
        }
    }
    Ok(())
}
