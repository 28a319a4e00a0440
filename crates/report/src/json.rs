//! The JSON report: writing one, reading one back, and merging several.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    DispatchRecord, Filter, Finding, KernelProfile, KernelRecord, Kind, LogRecord, Position, Report, Trace, coverage,
};

/// Raised when a field changes its meaning or goes away.
const VERSION: u32 = 1;

/// Why a run was cut short.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// The exit status, 2 or 3.
    pub status: u8,
    /// What was printed.
    pub message: String,
}

/// A source that is no file, and the call that compiled it.
#[derive(Serialize, Deserialize)]
struct Source {
    text: Arc<str>,
    call: Position,
}

pub(crate) fn write(report: &Report) -> String {
    #[derive(Serialize)]
    struct Written<'a> {
        version: u32,
        #[serde(flatten)]
        report: &'a Report,
        suppressed: usize,
        #[serde(skip_serializing_if = "BTreeMap::is_empty")]
        sources: BTreeMap<&'a str, Source>,
    }
    let named = crate::source::files_of(report);
    let source = |name| {
        Some((name, Source { text: report.sources.get(name)?.clone(), call: report.source_calls.get(name)?.clone() }))
    };
    let sources = named.filter_map(source).collect();
    let written = Written { version: VERSION, report, suppressed: report.suppressed_count(), sources };
    serde_json::to_string_pretty(&written).expect("a report has only string keys") + "\n"
}

/// What a report has. The fields with a default are left out where they are empty, or by an earlier release.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
struct Read {
    findings: Vec<Finding>,
    dispatches: Vec<DispatchRecord>,
    kernels: Vec<KernelRecord>,
    #[serde(default)]
    checked: Vec<Kind>,
    #[serde(default)]
    suppressed: usize,
    #[serde(default)]
    omitted: u64,
    #[serde(default)]
    unmatched: Vec<Filter>,
    #[serde(default)]
    traces: Vec<Trace>,
    #[serde(default)]
    log: Vec<LogRecord>,
    #[serde(default)]
    log_omitted: u64,
    #[serde(default)]
    coverage: BTreeMap<String, coverage::File>,
    #[serde(default)]
    profile: Vec<KernelProfile>,
    #[serde(default)]
    sources: BTreeMap<String, Source>,
    failure: Option<Failure>,
}

/// One report of several.
#[derive(Default)]
pub struct Merged {
    /// All that they have.
    pub report: Report,
    count: usize,
}

impl Merged {
    /// Takes in the text of a report. A kernel's record borrows its words from that.
    pub fn add(&mut self, name: &str, text: &'static str) -> Result<(), String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let not_a_report = |error| format!("it is no JSON report of assay: {error}");
        let Versioned { version } = serde_json::from_str(text).map_err(not_a_report)?;
        if version != VERSION {
            return Err(format!("it is a report of version {version}, and this assay reads version {VERSION}"));
        }
        let read: Read = serde_json::from_str(text).map_err(not_a_report)?;
        let (all, is_first) = (&mut self.report, self.count == 0);
        self.count += 1;

        let mut own =
            Report { findings: read.findings, traces: read.traces, profile: read.profile, ..Report::default() };
        read.coverage.into_iter().for_each(|(name, file)| own.coverage.add_file(&name, file));
        // Each run numbers its source strings from 1.
        let names =
            BTreeMap::from_iter(read.sources.into_iter().map(|(own, it)| (own, all.name_source(&it.text, it.call))));
        for position in own.positions_mut().filter(|position| position.file.starts_with("<source ")) {
            let unknown = || format!("{} in {name}>", position.file.trim_end_matches('>'));
            position.file = names.get(&position.file).cloned().unwrap_or_else(unknown);
        }
        own.findings.into_iter().for_each(|finding| all.add(finding));
        own.profile.into_iter().for_each(|profile| all.add_profile(profile));
        all.coverage.append(own.coverage);

        let before = all.dispatches.len();
        all.traces
            .extend(own.traces.into_iter().map(|it| Trace { dispatch: it.dispatch.saturating_add(before), ..it }));
        all.add_log(
            read.log.into_iter().map(|it| LogRecord { dispatch: it.dispatch.saturating_add(before), ..it }).collect(),
        );
        // A kind counts as checked if every part that ran something has looked for it.
        if all.dispatches.is_empty() && all.kernels.is_empty() {
            all.checked = read.checked;
        } else if !read.dispatches.is_empty() || !read.kernels.is_empty() {
            let checked = BTreeSet::from_iter(read.checked);
            all.checked.retain(|kind| checked.contains(kind));
        }
        all.dispatches.extend(read.dispatches);
        all.kernels.extend(read.kernels);
        all.unmatched.retain(|filter| read.unmatched.contains(filter));
        all.unmatched.extend(read.unmatched.into_iter().filter(|_| is_first));
        all.omitted = all.omitted.saturating_add(read.omitted);
        all.log_omitted = all.log_omitted.saturating_add(read.log_omitted);
        all.suppressed_elsewhere = all.suppressed_elsewhere.saturating_add(read.suppressed);
        let failure = read
            .failure
            .map(|it| Failure { message: format!("the run of {name} was cut short:\n{}", it.message), ..it });
        all.failure = all.failure.take().or(failure);
        Ok(())
    }
}
