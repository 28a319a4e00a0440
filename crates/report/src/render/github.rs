//! The report as workflow commands, which GitHub Actions shows as annotations.

use std::path::Path;

use crate::source::{Sources, seen_from};
use crate::{Finding, Report, Severity, counted};

pub fn render(report: &Report, root: &Path) -> String {
    let sources = Sources::of(report);
    let suppressed = report.suppressed_count() as u64;
    let notice =
        (suppressed > 0).then(|| format!("::notice title=assay::{} suppressed\n", counted(suppressed, "finding")));
    let unused = report.unused_suppressions().map(|(filter, position)| {
        let file = escape_property(&seen_from(root, &position.file).to_string_lossy());
        let text = escape_data(&filter.unmatched(root));
        format!("::warning file={file},line={},title=assay::{text}\n", position.line)
    });
    report.findings.iter().map(|finding| command(finding, &sources, root)).chain(notice).chain(unused).collect()
}

fn command(finding: &Finding, sources: &Sources, root: &Path) -> String {
    let name = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "notice",
    };
    let mut properties = String::new();
    if let Some(position) = finding.position() {
        let file = escape_property(&seen_from(root, &position.file).to_string_lossy());
        properties += &format!("file={file},line={},", position.line);
        if let Some(columns) = sources.columns(position) {
            properties += &format!("col={},endColumn={},", columns.start, columns.end);
        }
    }
    // An annotation has one place, and the log shows none, so the text names them all.
    let places = finding.locations.iter().map(|location| match location.label.as_str() {
        "" => location.position.to_string(),
        label => format!("{}: {label}", location.position),
    });
    let text = escape_data(&finding.plain_text(places.chain(finding.repeats())));
    format!("::{name} {properties}title={}::{text}\n", finding.kind)
}

fn escape_data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
