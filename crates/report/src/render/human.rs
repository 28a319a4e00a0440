//! The report for people, in the manner of rustc.

use std::collections::BTreeSet;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::source::Sources;
use crate::{EngineKind, Finding, Kind, Location, Report, Severity, counted};

/// Columns of prose. With the margin and `= help: ` before it, a line stays within 100.
const TEXT_WIDTH: usize = 86;

/// What the summary calls the checks that options can turn off.
const TOPICS: [(Kind, &str); 21] = [
    (Kind::OutOfBounds, "bounds"),
    (Kind::Misaligned, "alignment"),
    (Kind::NotResident, "residency"),
    (Kind::InvalidCall, "function pointers"),
    (Kind::Uncovered, "short grids"),
    (Kind::Assertion, "assertions"),
    (Kind::Layout, "layouts"),
    (Kind::DataRace, "races"),
    (Kind::Uninitialized, "unwritten values"),
    (Kind::InactiveLane, "inactive lanes"),
    (Kind::BarrierDivergence, "barriers"),
    (Kind::Hang, "stuck loops"),
    (Kind::IntegerOverflow, "overflow"),
    (Kind::FastMath, "fast math"),
    (Kind::Hazard, "ordering"),
    (Kind::UseAfterFree, "lifetimes"),
    (Kind::UnsupportedFeature, "chip features"),
    (Kind::RegisterPressure, "registers"),
    (Kind::DivisionByZero, "division by zero"),
    (Kind::Narrowing, "narrowing"),
    (Kind::NonFinite, "NaN and infinity"),
];

/// What optimised code no longer shows, of each check.
const LOST_IN_BINARIES: [(Kind, &str); 6] = [
    (Kind::OutOfBounds, "subscripts that stay inside their allocation"),
    (Kind::Uninitialized, "unset local variables"),
    (Kind::BarrierDivergence, "threads that skip all their remaining barriers"),
    (Kind::FastMath, "fast math's operators"),
    (Kind::Narrowing, "narrowing"),
    (Kind::NonFinite, "where a NaN or an infinity arises"),
];

const HIDDEN_BY_REUSE: &str = "unwritten values, which a cache of buffers may hide until it is turned off";

pub fn render(report: &Report, color: bool) -> String {
    let sources = Sources::of(report);
    let findings = findings(report, &sources, color).into_iter().map(|(_, text)| text + "\n\n");
    let details = [super::profile::render(report, &sources), crate::kernel::details(&report.kernels), summary(report)];
    findings.chain(details).collect()
}

/// The first finding of each cause, with its text. That shows the others of the same cause too.
pub fn findings<'a>(report: &'a Report, sources: &Sources<'_>, color: bool) -> Vec<(&'a Finding, String)> {
    let renderer = if color { Renderer::styled() } else { Renderer::plain() };
    let mut causes = Vec::<(&Finding, Finding)>::new();
    for finding in &report.findings {
        match causes.iter_mut().find(|(first, _)| first.has_cause_of(finding)) {
            Some((_, shown)) => {
                let label = format!("also here: {}", finding.message.replace('\n', " "));
                let place = Location { label, ..finding.locations[0].clone() };
                shown.locations.insert(shown.locations.len() - 1, place);
                shown.notes.extend(
                    finding.notes.iter().filter(|note| !shown.notes.contains(note)).cloned().collect::<Vec<_>>(),
                );
            }
            None => causes.push((finding, finding.clone())),
        }
    }
    causes.iter().map(|(first, shown)| (*first, renderer.render(&[group(shown, sources)]))).collect()
}

pub fn summary(report: &Report) -> String {
    let tally: Vec<_> = [Severity::Error, Severity::Warning, Severity::Note]
        .into_iter()
        .map(|severity| (severity, report.findings.iter().filter(|finding| finding.severity == severity).count()))
        .filter(|&(_, count)| count > 0)
        .map(|(severity, count)| counted(count as u64, &severity.to_string()))
        .collect();
    let tally = if tally.is_empty() { "no findings".to_owned() } else { tally.join(", ") };
    let tally = match report.omitted {
        0 => tally,
        omitted => format!("{tally} and {omitted} more left out"),
    };
    let tally = match report.suppressed_count() {
        0 => tally,
        suppressed => format!("{tally} ({suppressed} suppressed)"),
    };
    let failed = report.kernels.iter().filter(|kernel| !kernel.ok).count();
    let mut text = match (report.dispatches.len() as u64, report.kernels.len() as u64) {
        // "No findings" would read as a pass.
        (0, kernels) if failed > 0 && report.findings.is_empty() => {
            format!("assay: {failed} of {} did not pass; nothing was run\n", counted(kernels, "kernel"))
        }
        (0, 0) => format!("assay: {tally}; nothing was run\n"),
        (0, kernels) => format!("assay: {tally} in {}; nothing was run\n", counted(kernels, "kernel")),
        (dispatches, _) => format!("assay: {tally} in {}\n{}", counted(dispatches, "dispatch"), scope(report)),
    };
    text.extend(super::lcov::summary(&report.coverage).map(|summary| format!("  {summary}\n")));
    text.extend(report.unused_suppressions().map(|(filter, _)| format!("  warning: {filter}\n")));
    let kinds: BTreeSet<_> = report.findings.iter().map(|finding| finding.kind).collect();
    if !kinds.is_empty() {
        let commands: Vec<_> = kinds.iter().map(|kind| format!("`assay explain {kind}`")).collect();
        text += &wrap(&format!("  for more, run {}", commands.join(" or ")), "    ");
        text.push('\n');
    }
    text
}

/// What a clean run does and does not vouch for.
fn scope(report: &Report) -> String {
    let topics = |checked: bool| {
        TOPICS.iter().filter(move |(kind, _)| report.checked.contains(kind) == checked).map(|&(_, topic)| topic)
    };
    let line = |title: &str, topics: Vec<&str>| match topics.join(", ") {
        list if list.is_empty() => list,
        list => wrap(&format!("  {title}: {list}"), "    ") + "\n",
    };
    let on_gpu = report.dispatches.iter().filter(|dispatch| dispatch.engine == EngineKind::Cuda).count();
    let places = format!("{on_gpu} on the GPU, {} on the CPU", report.dispatches.len() - on_gpu);
    let missed = (on_gpu > 0 && report.checked.contains(&Kind::Hang)).then_some("waits that happen to end");
    let has_binary = report.dispatches.iter().any(|dispatch| dispatch.is_binary);
    let lost = LOST_IN_BINARIES.iter().filter(|(kind, _)| has_binary && report.checked.contains(kind));
    let is_hidden =
        report.checked.contains(&Kind::Uninitialized) && report.dispatches.iter().any(|it| it.reuses_buffer);
    line("ran", Vec::from_iter((on_gpu > 0).then_some(&*places)))
        + &line("checked", ["host calls"].into_iter().chain(topics(true)).collect())
        + &line("not checked", topics(false).chain(missed).collect())
        + &line("not checked in binary libraries", lost.map(|&(_, topic)| topic).collect())
        + &line("not checked in reused buffers", Vec::from_iter(is_hidden.then_some(HIDDEN_BY_REUSE)))
}

fn group<'a>(finding: &'a Finding, sources: &'a Sources<'_>) -> Group<'a> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let mut group = Group::with_title(level.primary_title(finding.message.replace('\n', " ")).id(finding.kind.name()));

    let mut unquoted = Vec::new();
    let mut role = AnnotationKind::Primary;
    for locations in finding.locations.chunk_by(|a, b| a.position.file == b.position.file) {
        let file = locations[0].position.file.as_str();
        let mut annotations = Vec::new();
        for Location { position, label } in locations {
            match sources.span(position) {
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
            group = group.element(Snippet::source(sources.text(file)).path(file).annotations(annotations));
        }
    }

    let notes = unquoted.into_iter().chain(finding.repeats()).chain(finding.notes.iter().cloned());
    group
        .elements(notes.map(|note| Level::NOTE.message(wrap(&note, ""))))
        .elements(finding.help.lines().map(|line| Level::HELP.message(wrap(line, ""))))
}

/// Breaks lines at spaces only, so that names and paths stay whole.
fn wrap(text: &str, indent: &str) -> String {
    let options = textwrap::Options::new(TEXT_WIDTH).subsequent_indent(indent);
    let text = crate::printable(text);
    textwrap::fill(&text, options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation))
}
