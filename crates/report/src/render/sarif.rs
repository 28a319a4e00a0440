//! The report as SARIF 2.1.0, which code scanning services and editors read.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use crate::source::{Sources, normalized, seen_from};
use crate::{Finding, Kind, Location, Report};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// What relative URIs start from.
const ROOT: &str = "SRCROOT";

/// All but the separator and the unreserved characters of RFC 3986.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn render(report: &Report, root: &Path) -> String {
    let sources = Sources::of(report);
    let mut kinds: Vec<_> = report.findings.iter().map(|finding| finding.kind).chain(report.checked.clone()).collect();
    kinds.sort();
    kinds.dedup();
    let results: Vec<_> = report.findings.iter().map(|finding| result(finding, &kinds, &sources, root)).collect();
    let mut log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "assay",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": kinds.iter().copied().map(rule).collect::<Vec<_>>(),
            }},
            // A base must end in a slash, which joining nothing adds.
            "originalUriBaseIds": {ROOT: {"uri": uri(&normalized(root).join(""))}},
            "columnKind": "unicodeCodePoints",
            "results": results,
            "properties": {"suppressed": report.suppressed_count()},
        }],
    });
    let unused = Vec::from_iter(
        report
            .unused_suppressions()
            .map(|(filter, _)| json!({"level": "warning", "message": {"text": literal(&filter.unmatched(root))}})),
    );
    if !unused.is_empty() {
        log["runs"][0]["invocations"] =
            json!([{"executionSuccessful": true, "toolConfigurationNotifications": unused}]);
    }
    format!("{log:#}\n")
}

fn rule(kind: Kind) -> Value {
    json!({
        "id": kind,
        "shortDescription": {"text": kind.summary()},
        "fullDescription": {"text": format!("{} On a real GPU: {}", kind.summary(), kind.on_a_gpu())},
        "help": {"text": kind.explanation()},
    })
}

fn result(finding: &Finding, kinds: &[Kind], sources: &Sources, root: &Path) -> Value {
    let mut locations = finding.locations.iter().enumerate().map(|(id, place)| location(id, place, sources, root));
    json!({
        "ruleId": finding.kind,
        "ruleIndex": kinds.partition_point(|&kind| kind < finding.kind),
        "level": finding.severity,
        "message": {"text": literal(&finding.plain_text([]))},
        "locations": Vec::from_iter(locations.next()),
        "relatedLocations": Vec::from_iter(locations),
        "occurrenceCount": finding.count,
        "properties": {"kernel": finding.kernel, "buffer": finding.buffer},
    })
}

fn location(id: usize, Location { position, label }: &Location, sources: &Sources, root: &Path) -> Value {
    let path = seen_from(root, &position.file);
    let mut physical = json!({"artifactLocation": {"uri": uri(&path)}});
    if path.is_relative() {
        physical["artifactLocation"]["uriBaseId"] = ROOT.into();
    }
    if position.line > 0 {
        physical["region"]["startLine"] = position.line.into();
    }
    if let Some(columns) = sources.columns(position) {
        physical["region"]["startColumn"] = columns.start.into();
        physical["region"]["endColumn"] = columns.end.into();
    }
    let mut location = json!({"id": id, "physicalLocation": physical});
    if !label.is_empty() {
        location["message"]["text"] = literal(label).into();
    }
    location
}

/// In a message, braces mark a placeholder, and `[…](…)` a link.
fn literal(text: &str) -> String {
    let text = text.replace('{', "{{").replace('}', "}}");
    if text.contains("](") { text.replace('[', "\\[").replace(']', "\\]") } else { text }
}

fn uri(path: &Path) -> String {
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED))
}
