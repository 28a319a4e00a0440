//! A report as text, with one module for each format but JSON, which is the report's own shape.

mod github;
mod html;
mod human;
mod lcov;
mod profile;
mod sarif;
mod trace;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::strings::{Otherwise, in_host_files};
use crate::{Position, Report};

impl Report {
    /// Each finding with its source lines, then a summary. It ends in a newline.
    pub fn to_human(&self, color: bool) -> String {
        human::render(&self.for_people(), color)
    }

    /// Each trace with its source lines, and a blank line after it. It is empty if there is none.
    pub fn traces_to_human(&self) -> String {
        if self.traces.is_empty() { String::new() } else { trace::render(&self.for_people()) }
    }

    /// A SARIF 2.1.0 log, ending in a newline. Files below `root` are named relative to it.
    pub fn to_sarif(&self, root: &Path) -> String {
        sarif::render(&in_host_files(self, Otherwise::GoToCall), root)
    }

    /// One line for each finding, and for each unused suppression. Files below `root` are named relative to it.
    pub fn to_github(&self, root: &Path) -> String {
        github::render(&in_host_files(self, Otherwise::GoToCall).gravest_first(), root)
    }

    /// One page that needs no other file, with the findings, the pictures and the annotated sources.
    pub fn to_html(&self) -> String {
        html::render(&self.for_people())
    }

    /// The coverage as the LCOV tracefile at `path`, then each source string that it needs as a file, with its path.
    pub fn to_lcov(&self, path: &Path) -> Vec<(PathBuf, Arc<str>)> {
        lcov::render(&in_host_files(self, Otherwise::Stay), path)
    }

    fn gravest_first(mut self) -> Self {
        self.findings.sort_by_key(|finding| Reverse(finding.severity));
        self
    }

    /// A source string that no file holds goes by a kernel of its own, as its number says nothing to its author.
    fn for_people(&self) -> Self {
        let mut report = in_host_files(self, Otherwise::Stay).gravest_first();
        let Self { findings, traces, profile, coverage, sources, source_calls, .. } = &mut report;
        let mut names = BTreeMap::<String, String>::new();
        let mut rename = |position: &mut Position, kernel: Option<&str>| {
            if let (Some(kernel), true) = (kernel, source_calls.contains_key(&position.file))
                && !names.contains_key(&position.file)
            {
                let numbered = (2..).map(|number| format!("<source {number} of {kernel}>"));
                let free =
                    [format!("<source of {kernel}>")].into_iter().chain(numbered).find(|it| !sources.contains_key(it));
                sources.extend(free.clone().zip(sources.get(&position.file).cloned()));
                names.extend(free.map(|name| (position.file.clone(), name)));
            }
            names.get(&position.file).inspect(|name| position.file.clone_from(name));
        };
        for finding in findings {
            let kernel = finding.kernel.as_ref().map(|kernel| self.aliases.get(kernel).unwrap_or(kernel).as_str());
            finding.locations.iter_mut().for_each(|location| rename(&mut location.position, kernel));
        }
        for trace in traces {
            trace.steps.iter_mut().for_each(|step| rename(&mut step.position, Some(&trace.kernel)));
        }
        for kernel in profile {
            kernel.lines.iter_mut().for_each(|line| rename(&mut line.position, Some(&kernel.kernel)));
        }
        coverage.maps_mut().flat_map(|map| map.positions_mut()).for_each(|position| rename(position, None));
        report
    }
}
