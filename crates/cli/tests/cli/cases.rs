//! The cases in `tests/cases`, which `tests/cases/README.md` describes.

use std::fs;

use serde::Deserialize;
use serde_json::Value;

use crate::support::{Folder, Outcome, lines_in, repository};

#[derive(Deserialize)]
struct Verdict {
    kind: Vec<String>,
    severity: String,
    lines: Vec<i64>,
    checks: String,
}

impl Verdict {
    fn is_given_by(&self, finding: &Value) -> bool {
        self.kind.iter().any(|kind| finding["kind"] == **kind)
            && (finding["severity"] == "error" || finding["severity"] == *self.severity)
            && (self.lines.is_empty() || lines_in(finding, ".metal").iter().any(|line| self.lines.contains(line)))
    }
}

/// Runs `job` in each case that has it, and fails with all that `judge` rejects.
fn each_case(job: &str, judge: impl Fn(&Folder) -> (bool, Outcome)) {
    let entries = fs::read_dir(repository().join("tests/cases")).unwrap().map(Result::unwrap);
    let names =
        entries.filter(|entry| entry.path().join(job).exists()).map(|entry| entry.file_name().into_string().unwrap());
    let judged: Vec<_> = names.map(|name| (judge(&Folder::copy_of(&format!("tests/cases/{name}"))), name)).collect();
    let failed = judged.iter().filter(|((passed, _), _)| !passed);
    let failed: String =
        failed.map(|((_, outcome), name)| format!("== {name}\n{}{}", outcome.stdout, outcome.stderr)).collect();
    assert!(!judged.is_empty() && failed.is_empty(), "{failed}");
}

#[test]
fn bad_jobs_give_their_verdicts() {
    each_case("bad.toml", |case| {
        let verdict: Verdict = toml::from_str(&case.read("case.toml")).unwrap();
        let outcome = case.assay(&format!("run bad.toml --format json --checks {}", verdict.checks));
        let passed = matches!(outcome.status, Some(0 | 1))
            && outcome.list("findings").iter().any(|found| verdict.is_given_by(found));
        (passed, outcome)
    });
}

#[test]
fn good_jobs_give_their_values_and_no_alarm() {
    each_case("good.toml", |case| {
        assert!(case.read("good.toml").contains("[expect]"));
        let outcome = case.run("good.toml");
        let passed =
            outcome.status == Some(0) && outcome.list("findings").iter().all(|found| found["severity"] == "note");
        (passed, outcome)
    });
}

#[test]
#[ignore = "it compiles each case four times over"]
fn tracing_counting_and_profiling_change_no_verdict_and_no_value() {
    let verdict = |outcome: &Outcome| {
        let findings =
            outcome.list("findings").into_iter().map(|found| [found["kind"].clone(), found["locations"].clone()]);
        (outcome.status, Vec::from_iter(findings))
    };
    for job in ["bad.toml", "good.toml"] {
        each_case(job, |case| {
            let [plain, observed] = ["", "--coverage lcov.info --profile --trace-thread 0"]
                .map(|options| case.assay(&format!("run {job} --format json --engine cpu {options}")));
            (observed.status < Some(2) && verdict(&plain) == verdict(&observed), observed)
        });
    }
}
