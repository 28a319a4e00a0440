//! The files that positions name.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::{Position, Report, read_text};

/// The text of each file that a report points at. It is empty where the file cannot be read.
pub(crate) struct Sources<'a>(BTreeMap<&'a str, Arc<str>>);

/// The file of each position in a report.
pub(crate) fn files_of(report: &Report) -> impl Iterator<Item = &str> {
    let locations = report.findings.iter().flat_map(|finding| &finding.locations);
    let steps = report.traces.iter().flat_map(|trace| &trace.steps);
    let lines = report.profile.iter().flat_map(|kernel| &kernel.lines).map(|line| &line.position);
    let positions = locations.map(|it| &it.position).chain(steps.map(|step| &step.position)).chain(lines);
    positions.map(|position| position.file.as_str()).chain(report.coverage.files().into_keys())
}

impl<'a> Sources<'a> {
    pub fn of(report: &'a Report) -> Self {
        let mut sources = BTreeMap::new();
        for file in files_of(report) {
            let read = || read_text(file.as_ref()).unwrap_or_default().into();
            sources.entry(file).or_insert_with(|| report.sources.get(file).cloned().unwrap_or_else(read));
        }
        Self(sources)
    }

    pub fn text(&self, file: &str) -> &str {
        &self.0[file]
    }

    /// Each file with its text.
    pub fn iter(&self) -> impl Iterator<Item = (&'a str, &str)> {
        self.0.iter().map(|(&file, text)| (file, &**text))
    }

    /// The bytes to underline: the word at the position, or else its one character.
    pub fn span(&self, position: &Position) -> Option<Range<usize>> {
        let mut lines = self.text(&position.file).split_inclusive('\n');
        let line_start: usize = lines.by_ref().take(position.line.checked_sub(1)? as usize).map(str::len).sum();
        let line = lines.next()?.trim_end();
        let indent = line.len() - line.trim_start().len();
        let column = Some(position.column.saturating_sub(1) as usize).filter(|&column| line.is_char_boundary(column));
        let column = column.unwrap_or(indent).max(indent);
        let rest = &line[column..];
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let length = word.max(rest.chars().next().map_or(0, char::len_utf8));
        Some(line_start + column..line_start + column + length)
    }

    /// The columns to underline, counted from 1 in Unicode code points.
    pub fn columns(&self, position: &Position) -> Option<Range<usize>> {
        let (text, span) = (self.text(&position.file), self.span(position)?);
        let start = 1 + text[..span.start].chars().rev().take_while(|&c| c != '\n').count();
        Some(start..start + text[span].chars().count())
    }
}

/// The absolute path without `.` and `..`. Links are kept, as users know their files by those names.
pub fn normalized(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        if component == Component::ParentDir {
            result.pop();
        } else {
            result.push(component);
        }
    }
    result
}

/// Relative to `root` if the file lies below it, and else absolute.
pub(crate) fn seen_from(root: &Path, file: &str) -> PathBuf {
    let path = normalized(Path::new(file));
    path.strip_prefix(normalized(root)).unwrap_or(&path).to_owned()
}
