//! The report as one page. It has no script, and maud escapes all that users wrote.

use std::collections::BTreeMap;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{human, profile, trace};
use crate::coverage::File;
use crate::source::Sources;
use crate::{Costs, Finding, Kind, Picture, Position, Report, Subject};

const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
/// Of a file without counts, this many lines are shown on either side of a finding.
const CONTEXT: u32 = 10;

pub fn render(report: &Report) -> String {
    let sources = Sources::of(report);
    let files = Vec::from_iter(sources.iter().filter(|(_, text)| !text.is_empty()));
    let anchor =
        |at: &Position| Some(format!("#s{}-{}", files.iter().position(|(file, _)| *file == at.file)?, at.line));
    let pictures = Vec::from_iter(report.pictures.iter().filter(|picture| is_of_interest(picture, report)));
    let coverage = report.coverage.files();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width";
                title { "assay report" }
                style { (PreEscaped(include_str!("html.css"))) }
            }
            body {
                h1 { "assay report" }
                pre { (human::summary(report)) }
                @if !report.findings.is_empty() { h2 { "Findings" } }
                @for (finding, text) in human::findings(report, &sources, false) {
                    article class=(finding.severity) {
                        @if let Some((at, link)) = finding.position().and_then(|at| Some((at, anchor(at)?))) {
                            a href=(link) { (at) }
                        }
                        pre { (text) }
                    }
                }
                @if !pictures.is_empty() { h2 { "Pictures" } }
                @for picture in pictures { (figure(picture)) }
                @if !report.log.is_empty() {
                    h2 { "Log" }
                    pre { @for record in &report.log { (record) } }
                }
                @if !report.traces.is_empty() {
                    h2 { "Traces" }
                    pre { (trace::render(report)) }
                }
                @if !report.profile.is_empty() { h2 { "Profile" } }
                @for kernel in &report.profile {
                    h3 { (kernel.kernel) }
                    ul { @for fact in profile::facts(kernel) { li { (fact) } } }
                }
                @if !files.is_empty() { h2 { "Sources" } }
                @for (number, (file, text)) in files.iter().enumerate() {
                    h3 { (file) }
                    div.source { (listing(report, number, file, text, coverage.get(file))) }
                }
            }
        }
    };
    page.into_string() + "\n"
}

/// Most buffers that are partly written are meant to be.
fn is_of_interest(picture: &Picture, report: &Report) -> bool {
    let Subject::Unwritten(name) = &picture.subject else { return true };
    let is_about_it = |finding: &Finding| {
        matches!(finding.kind, Kind::Uncovered | Kind::Uninitialized | Kind::Mismatch)
            && finding.buffer.as_ref() == Some(name)
    };
    report.findings.iter().any(is_about_it)
}

fn figure(Picture { subject, size: [columns, rows], png }: &Picture) -> Markup {
    let caption = match subject {
        Subject::Texture(name) => format!("The texture {name}, of {columns} x {rows} pixels."),
        Subject::Wrong(name) => format!("The wrong elements of {name} are red, in rows of {columns}."),
        Subject::Unwritten(name) => {
            format!("The elements of {name} that no kernel wrote are red, in rows of {columns}.")
        }
    };
    html! { figure { img src={ "data:image/png;base64," (png) } alt=(caption); figcaption { (caption) } } }
}

/// A file's lines, each with its counts and its findings.
fn listing(report: &Report, number: usize, file: &str, text: &str, coverage: Option<&File>) -> Markup {
    let mut costs = BTreeMap::<_, Costs>::new();
    for line in report.profile.iter().flat_map(|kernel| &kernel.lines).filter(|line| line.position.file == file) {
        *costs.entry(line.position.line).or_default() += line.costs;
    }
    let costs = BTreeMap::from_iter(costs.iter().map(|(&line, costs)| (line, profile::cells(costs))));
    let has_cells = |&column: &usize| costs.values().any(|cells| !cells[column].is_empty());
    // Coverage gives the count of threads too.
    let columns = Vec::from_iter((usize::from(coverage.is_some())..profile::TITLES.len()).filter(has_cells));
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for finding in &report.findings {
        for (place, at) in finding.locations.iter().map(|it| &it.position).enumerate().filter(|(_, at)| at.file == file)
        {
            found.entry(at.line).or_default().extend((place == 0).then_some(finding));
        }
    }
    let is_shown = |&(line, _): &(u32, &str)| {
        coverage.is_some()
            || !costs.is_empty()
            || found.range(line.saturating_sub(CONTEXT)..=line + CONTEXT).next().is_some()
    };
    html! {
        table {
            tr {
                @if coverage.is_some() { th { "threads" } th { "branches" } }
                @for &column in &columns { th { (profile::TITLES[column]) } }
                th { "line" } th { "source" }
            }
            @for (line, code) in (1..).zip(text.lines()).filter(is_shown) {
                tr id={ "s" (number) "-" (line) } {
                    @if let Some(coverage) = coverage { (counts(coverage, line)) }
                    @for &column in &columns { td { @if let Some(cells) = costs.get(&line) { (cells[column]) } } }
                    td { (line) }
                    td {
                        (code)
                        @for finding in found.get(&line).into_iter().flatten() {
                            div class={ "found " (finding.severity) } { (finding.severity) "[" (finding.kind) "]: " (finding.message) }
                        }
                    }
                }
            }
        }
    }
}

fn counts(coverage: &File, line: u32) -> Markup {
    let ways =
        Vec::from_iter(coverage.branches.get(&line).into_iter().flat_map(|conditions| conditions.values().flatten()));
    let (count, taken) = (coverage.lines.get(&line), ways.iter().filter(|&&&count| count > 0).count());
    html! {
        td class=[count.map(|&count| if count == 0 { "missed" } else { "run" })] { @if let Some(count) = count { (count) } }
        @if ways.is_empty() {
            td {}
        } @else {
            td class=(if taken == ways.len() { "run" } else { "partly" }) { (taken) " of " (ways.len()) }
        }
    }
}
