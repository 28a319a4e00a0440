//! One report from many processes: each appends lines of JSON to a file as things happen, so a crash loses nothing.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{
    DispatchRecord, Filter, Finding, KernelProfile, Kind, LogRecord, Picture, Position, Report, Trace, coverage,
};

/// The environment variable that names the file.
pub const JOURNAL: &str = "ASSAY_JOURNAL";
/// The variable that names a second such file, for the pytest plugin. Unlike the first, it changes nothing else.
pub const PYTEST_JOURNAL: &str = "ASSAY_PYTEST_JOURNAL";

/// Something that happened.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    /// A host that can reach assay has started. A device gives the kinds that it looks for.
    Started(Vec<Kind>),
    /// The device's name for source text that is not a file, the text, and the call that compiles it.
    Source(String, String, Position),
    /// A framework's name for a kernel, and the user's.
    Alias(String, String),
    /// A finding.
    Found(Finding),
    /// A finding that a suppression file leaves out.
    Suppressed(Finding),
    /// A device was given a kernel pattern or a suppression.
    Given(Filter),
    /// A kernel pattern or a suppression matched for the first time.
    Matched(Filter),
    /// A dispatch ran.
    Dispatched(DispatchRecord),
    /// A thread was traced. Here and below, dispatches are counted by the device.
    Traced(Trace),
    /// An element was traced.
    TracedElement(Vec<Trace>),
    /// A dispatch logged these messages.
    Logged(Vec<LogRecord>),
    /// A pipeline that counts was made. The number is the device's.
    Mapped(usize, coverage::Map),
    /// A dispatch of the pipeline with this number ended with these counters.
    Counted(usize, Vec<u64>),
    /// A dispatch was profiled.
    Profiled(KernelProfile),
    /// A picture was drawn.
    Drawn(Picture),
    /// The program asked for something that assay cannot do.
    Refused(String),
    /// The installation is wrong.
    Broken(String),
}

/// A line of the file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    /// Tells devices apart, also across processes.
    #[serde(default)]
    pub device: String,
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
}

impl Entry {
    /// The entry as JSON, ending in a newline.
    pub fn to_line(&self) -> String {
        serde_json::to_string(self).expect("an entry has only string keys") + "\n"
    }
}

/// All that a file tells.
#[derive(Debug, Default)]
pub struct Collected {
    /// The findings and dispatches of every device.
    pub report: Report,
    /// Whether any process could have reached assay.
    pub has_host: bool,
    /// Each different [`Event::Refused`].
    pub refused: Vec<String>,
    /// Each different [`Event::Broken`].
    pub broken: Vec<String>,
    /// The report's name for each device's sources, as every device counts them from 1.
    names: HashMap<(String, String), String>,
    /// The report's place for each device's dispatches.
    dispatches: HashMap<String, Vec<usize>>,
    /// The report's number for each device's pipelines.
    pipelines: HashMap<(String, usize), usize>,
    /// The filters that some device has matched.
    matched: Vec<Filter>,
}

impl Collected {
    /// Takes in a whole file.
    pub fn read(&mut self, journal: &Path) -> io::Result<()> {
        BufReader::new(File::open(journal)?).split(b'\n').try_for_each(|line| Ok(self.add(&line?)?))
    }

    fn add(&mut self, line: &[u8]) -> serde_json::Result<()> {
        let Entry { device, event } = serde_json::from_slice(line)?;
        let Self { report, names, dispatches, .. } = self;
        let dispatches = dispatches.entry(device.clone()).or_default();
        let place_of = |dispatch: usize| dispatches.get(dispatch).copied().unwrap_or_default();
        let rename = |position: &mut Position| {
            if let Some(name) = names.get(&(device.clone(), position.file.clone())) {
                position.file.clone_from(name);
            }
        };
        let renamed = |mut finding: Finding| {
            finding.locations.iter_mut().for_each(|location| rename(&mut location.position));
            finding
        };
        let placed = |mut trace: Trace| {
            trace.steps.iter_mut().for_each(|step| rename(&mut step.position));
            Trace { dispatch: place_of(trace.dispatch), ..trace }
        };
        match event {
            Event::Started(kinds) => {
                self.has_host = true;
                kinds.into_iter().for_each(|kind| add_once(&mut report.checked, kind));
            }
            Event::Source(name, text, call) => {
                names.insert((device, name), report.name_source(&text, call));
            }
            Event::Alias(kernel, name) => drop(report.aliases.insert(kernel, name)),
            Event::Found(finding) => report.add(renamed(finding)),
            Event::Suppressed(finding) => report.add_suppressed(renamed(finding)),
            Event::Given(filter) if self.matched.contains(&filter) => {}
            Event::Given(filter) => add_once(&mut report.unmatched, filter),
            Event::Matched(filter) => {
                report.unmatched.retain(|other| *other != filter);
                add_once(&mut self.matched, filter);
            }
            Event::Dispatched(dispatch) => {
                dispatches.push(report.dispatches.len());
                report.dispatches.push(dispatch);
            }
            Event::Traced(trace) => report.traces.push(placed(trace)),
            Event::TracedElement(traces) => report.set_element_traces(traces.into_iter().map(placed).collect()),
            Event::Logged(mut records) => {
                records.iter_mut().for_each(|record| record.dispatch = place_of(record.dispatch));
                report.add_log(records);
            }
            Event::Mapped(pipeline, mut map) => {
                map.positions_mut().for_each(rename);
                self.pipelines.insert((device, pipeline), report.coverage.add(&map));
            }
            Event::Counted(pipeline, counts) => {
                self.pipelines.get(&(device, pipeline)).inspect(|&&pipeline| report.coverage.count(pipeline, &counts));
            }
            Event::Profiled(mut profile) => {
                profile.lines.iter_mut().for_each(|line| rename(&mut line.position));
                profile.lines.sort_by(|one, other| one.position.cmp(&other.position));
                report.add_profile(profile);
            }
            Event::Drawn(picture) => report.add_picture(picture),
            Event::Refused(message) => add_once(&mut self.refused, message),
            Event::Broken(message) => add_once(&mut self.broken, message),
        }
        Ok(())
    }
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
