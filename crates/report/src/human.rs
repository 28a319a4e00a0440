//! The report for people, in the manner of rustc.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::{Finding, Kind, Location, Position, Report, Severity};

type Sources<'a> = BTreeMap<&'a str, Option<Arc<str>>>;

/// What the summary calls the checks that options can turn off, or that do not exist yet.
const TOPICS: [(Kind, &str); 10] = [
    (Kind::OutOfBounds, "bounds"),
    (Kind::Misaligned, "alignment"),
    (Kind::NotResident, "residency"),
    (Kind::Uncovered, "coverage"),
    (Kind::DataRace, "races"),
    (Kind::Uninitialized, "unwritten values"),
    (Kind::BarrierDivergence, "barriers"),
    (Kind::IntegerOverflow, "overflow"),
    (Kind::Hazard, "ordering"),
    (Kind::UnsupportedFeature, "chip features"),
];

/// A number and its noun: "1 byte", "2 bytes".
pub fn counted(count: u64, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}

impl Report {
    /// Each finding with its source lines, then a summary. It ends in a newline.
    pub fn to_human(&self, color: bool) -> String {
        let renderer = if color { Renderer::styled() } else { Renderer::plain() };
        let mut sources = Sources::new();
        for location in self.findings.iter().flat_map(|finding| &finding.locations) {
            let file = location.position.file.as_str();
            sources.entry(file).or_insert_with(|| self.source(file));
        }
        let findings = self.findings.iter().map(|finding| renderer.render(&[group(finding, &sources)]) + "\n\n");
        findings.chain([self.summary()]).collect()
    }

    fn source(&self, file: &str) -> Option<Arc<str>> {
        let read = || Some(String::from_utf8_lossy(&std::fs::read(file).ok()?).into());
        self.sources.get(file).cloned().or_else(read)
    }

    fn summary(&self) -> String {
        let tally: Vec<_> = [Severity::Error, Severity::Warning, Severity::Note]
            .into_iter()
            .map(|severity| (severity, self.findings.iter().filter(|finding| finding.severity == severity).count()))
            .filter(|&(_, count)| count > 0)
            .map(|(severity, count)| counted(count as u64, &severity.to_string()))
            .collect();
        let tally = if tally.is_empty() { "no findings".to_owned() } else { tally.join(", ") };
        let mut text = match (self.dispatches.len() as u64, self.kernels.len() as u64) {
            (0, 0) => format!("assay: {tally}; nothing was run\n"),
            (0, kernels) => format!("assay: {tally} in {}; nothing was run\n", counted(kernels, "kernel")),
            (dispatches, _) => format!("assay: {tally} in {}\n{}", counted(dispatches, "dispatch"), self.scope()),
        };
        let kinds: BTreeSet<_> = self.findings.iter().map(|finding| finding.kind).collect();
        if !kinds.is_empty() {
            let commands: Vec<_> = kinds.iter().map(|kind| format!("`assay explain {kind}`")).collect();
            text += &format!("  for more, run {}\n", commands.join(" or "));
        }
        text
    }

    /// What a clean run does and does not vouch for.
    fn scope(&self) -> String {
        let topics = |checked: bool| {
            TOPICS.iter().filter(move |(kind, _)| self.checked.contains(kind) == checked).map(|&(_, topic)| topic)
        };
        let checked: Vec<_> = ["host calls"].into_iter().chain(topics(true)).collect();
        format!("  checked: {}\n  not checked: {}\n", checked.join(", "), topics(false).collect::<Vec<_>>().join(", "))
    }
}

fn group<'a>(finding: &'a Finding, sources: &'a Sources<'_>) -> Group<'a> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let mut group = Group::with_title(level.primary_title(&finding.message).id(finding.kind.name()));

    let mut unquoted = Vec::new();
    let mut role = AnnotationKind::Primary;
    for locations in finding.locations.chunk_by(|a, b| a.position.file == b.position.file) {
        let file = locations[0].position.file.as_str();
        let source = sources[file].as_deref().unwrap_or_default();
        let mut annotations = Vec::new();
        for Location { position, label } in locations {
            match span(source, position) {
                Some(span) => annotations.push(role.span(span).label((!label.is_empty()).then_some(label))),
                None => {
                    if role == AnnotationKind::Primary {
                        let origin = Origin::path(file).line(position.line as usize);
                        group = group.element(origin.char_column(position.column as usize));
                    }
                    unquoted.extend((!label.is_empty()).then(|| format!("{position}: {label}")));
                }
            }
            role = AnnotationKind::Context;
        }
        if !annotations.is_empty() {
            group = group.element(Snippet::source(source).path(file).annotations(annotations));
        }
    }

    let repeats = (finding.count > 1).then(|| format!("this happened {}", counted(finding.count - 1, "more time")));
    let notes = unquoted.into_iter().chain(repeats).chain(finding.notes.iter().cloned());
    group
        .elements(notes.map(|note| Level::NOTE.message(note)))
        .elements(finding.help.lines().map(|line| Level::HELP.message(line)))
}

/// The bytes to underline: the word at the position, or else its one character.
fn span(source: &str, position: &Position) -> Option<Range<usize>> {
    let mut lines = source.split_inclusive('\n');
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
