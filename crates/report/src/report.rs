//! All that a run found.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::coverage::Coverage;
use crate::{Filter, Finding, KernelProfile, KernelRecord, Kind, LogRecord, Picture, Position, Trace};

const MAX_FINDINGS: usize = 1000;
const MAX_LOG_RECORDS: usize = 100_000;
const MAX_PICTURES: usize = 256;

/// All that a run found.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// One per kind and source position, in the order in which they were first seen.
    pub findings: Vec<Finding>,
    /// How often a finding was left out because there were 1,000 already. Errors displace the others.
    #[serde(skip_serializing_if = "is_zero")]
    pub omitted: u64,
    /// The findings that a suppression file leaves out. The JSON report has only their number.
    #[serde(skip)]
    pub suppressed: Vec<Finding>,
    /// That number, summed over the reports that were merged into this one.
    #[serde(skip)]
    pub(crate) suppressed_elsewhere: usize,
    /// Why the run is no verdict, if it was cut short.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub failure: Option<crate::json::Failure>,
    /// The kernel pattern and the suppressions that have matched nothing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unmatched: Vec<Filter>,
    /// One per executed dispatch.
    pub dispatches: Vec<DispatchRecord>,
    /// One per kernel that was checked without running.
    pub kernels: Vec<KernelRecord>,
    /// The kinds that were looked for. The report says nothing about the others.
    pub checked: Vec<Kind>,
    /// One per dispatch in which a thread was traced.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub traces: Vec<Trace>,
    /// The first 100,000 messages that kernels logged, by dispatch and then by thread.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<LogRecord>,
    /// How many more there were.
    #[serde(skip_serializing_if = "is_zero")]
    pub log_omitted: u64,
    /// The lines and branches that ran, if the options ask for them.
    #[serde(skip_serializing_if = "Coverage::is_empty")]
    pub coverage: Coverage,
    /// One per kernel that ran, if the options ask for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub profile: Vec<KernelProfile>,
    /// For the HTML report.
    #[serde(skip)]
    pub pictures: Vec<Picture>,
    /// The names that users gave to kernels which a framework names otherwise.
    #[serde(skip)]
    pub aliases: BTreeMap<String, String>,
    /// The host call that first compiled each of the sources that are not files.
    #[serde(skip)]
    pub source_calls: BTreeMap<String, Position>,
    /// The text of sources that are not files, by the name that positions give them.
    #[serde(skip)]
    pub sources: BTreeMap<String, Arc<str>>,
}

/// A dispatch that ran.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DispatchRecord {
    /// The kernel's name.
    pub kernel: Arc<str>,
    /// Threads in the grid.
    pub threads: u64,
    /// Wall time with checks, without compiling.
    pub seconds: f64,
    /// Where its results come from. The CUDA engine leaves a dispatch to the CPU if that must explain it.
    pub engine: EngineKind,
    /// Whether the kernel is from one of Apple's binary libraries, in which some faults can no longer be found.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_binary: bool,
    /// Whether it overwrote an untracked buffer that an earlier dispatch had used, as with a framework's cache of
    /// buffers. What it leaves unwritten there still counts as written.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reuses_buffer: bool,
}

/// A place where kernels run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EngineKind {
    /// This machine's processors.
    #[default]
    Cpu,
    /// An NVIDIA GPU.
    Cuda,
}

impl Report {
    /// Whether any finding is an error.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(Finding::is_error)
    }

    /// Adds a finding, or counts it in with the one of the same kind and position.
    pub fn add(&mut self, finding: Finding) {
        self.omitted += u64::from(!merge_into(&mut self.findings, finding));
    }

    /// Adds a suppressed finding, or counts it in with the one of the same kind and position.
    pub fn add_suppressed(&mut self, finding: Finding) {
        merge_into(&mut self.suppressed, finding);
    }

    /// Keeps source text that is not a file, and gives its name: `<source 1>` for the first, and so on.
    pub fn name_source(&mut self, source: &str, call: Position) -> String {
        let known = self.sources.iter().find(|(_, text)| ***text == *source).map(|(name, _)| name.clone());
        let name = known.unwrap_or_else(|| format!("<source {}>", self.sources.len() + 1));
        self.sources.entry(name.clone()).or_insert_with(|| Arc::from(source));
        self.source_calls.entry(name.clone()).or_insert(call);
        name
    }

    /// Adds the messages of a dispatch, as far as there is room.
    pub fn add_log(&mut self, records: Vec<LogRecord>) {
        let room = MAX_LOG_RECORDS - self.log.len();
        self.log_omitted += records.len().saturating_sub(room) as u64;
        self.log.extend(records.into_iter().take(room));
    }

    /// Adds the traces of an element, in place of those for its earlier value.
    pub fn set_element_traces(&mut self, traces: Vec<Trace>) {
        self.traces.retain(|trace| trace.element.is_none());
        self.traces.extend(traces);
    }

    /// Counts a profile in with that of its kernel.
    pub fn add_profile(&mut self, profile: KernelProfile) {
        match self.profile.iter_mut().find(|known| known.kernel == profile.kernel) {
            Some(known) => known.merge(profile),
            None => self.profile.push(profile),
        }
    }

    /// Adds a picture, in place of any other of its subject.
    pub fn add_picture(&mut self, picture: Picture) {
        self.pictures.retain(|known| known.subject != picture.subject);
        self.pictures.drain(..(self.pictures.len() + 1).saturating_sub(MAX_PICTURES));
        self.pictures.push(picture);
    }

    /// The JSON report, ending in a newline.
    pub fn to_json(&self) -> String {
        crate::json::write(self)
    }

    pub(crate) fn suppressed_count(&self) -> usize {
        self.suppressed.len() + self.suppressed_elsewhere
    }

    /// The positions of its findings, traces, profile and coverage.
    pub(crate) fn positions_mut(&mut self) -> impl Iterator<Item = &mut Position> {
        let found = self.findings.iter_mut().flat_map(|finding| &mut finding.locations).map(|it| &mut it.position);
        let traced = self.traces.iter_mut().flat_map(|trace| &mut trace.steps).map(|step| &mut step.position);
        let profiled = self.profile.iter_mut().flat_map(|kernel| &mut kernel.lines).map(|line| &mut line.position);
        found.chain(traced).chain(profiled).chain(self.coverage.maps_mut().flat_map(|map| map.positions_mut()))
    }
}

/// Returns whether there was room.
fn merge_into(findings: &mut Vec<Finding>, finding: Finding) -> bool {
    if let Some(earlier) = findings.iter_mut().find(|earlier| earlier.is_same_as(&finding)) {
        earlier.merge(finding);
    } else if findings.len() < MAX_FINDINGS {
        findings.push(finding);
    } else {
        if let Some(milder) = findings.iter().rposition(|other| other.severity < finding.severity) {
            findings.remove(milder);
            findings.push(finding);
        }
        return false;
    }
    true
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Severity;

    #[test]
    fn a_full_report_counts_what_it_leaves_out_and_keeps_errors() {
        let mut report = Report::default();
        (0..1500).for_each(|n| report.add(Finding::new(Kind::Hazard, n.to_string()).severity(Severity::Warning)));
        report.add(Finding::new(Kind::Hazard, "late"));
        assert_eq!((report.findings.len(), report.omitted, report.has_errors()), (1000, 501, true));
        assert!(report.to_human(false).contains("501 more left out"));
    }
}
