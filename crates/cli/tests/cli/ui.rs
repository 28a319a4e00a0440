//! The kernels in `tests/ui`, whose README describes the markers.

use serde_json::Value;

use crate::support::{Folder, files_in, repository};

/// What a marker says of its line.
#[derive(Debug)]
struct Marker {
    file: String,
    line: usize,
    /// `error`, `warning` or `note`; `None` for a later location of a finding.
    severity: Option<&'static str>,
    kind: String,
    /// Parts of the finding's text.
    words: Vec<String>,
}

impl Marker {
    fn parse(file: &str, line: usize, text: &str) -> Self {
        let (head, words) = text.split_once(':').unwrap_or((text, ""));
        let (role, kind) = head.trim().split_once(' ').unwrap();
        let severity = match role {
            "ERROR" => Some("error"),
            "WARN" => Some("warning"),
            "NOTE" => Some("note"),
            "ALSO" => None,
            _ => panic!("{file}:{line}: unknown marker {role}"),
        };
        let words = words.split("...").map(|part| part.trim().to_owned()).collect();
        Self { file: file.to_owned(), line, severity, kind: kind.to_owned(), words }
    }

    fn matches(&self, finding: &Value) -> bool {
        let is_here = |location: &Value| location["file"] == self.file && location["line"] == self.line;
        let (first, later) = finding["locations"].as_array().unwrap().split_first().unwrap();
        let is_placed = match self.severity {
            Some(severity) => finding["severity"] == severity && is_here(first),
            None => later.iter().any(is_here),
        };
        let text = finding.to_string();
        is_placed && finding["kind"] == self.kind && self.words.iter().all(|words| text.contains(words))
    }
}

fn markers(directory: &str) -> Vec<Marker> {
    let mut markers = Vec::new();
    for path in files_in(directory) {
        let file = path.file_name().unwrap().to_str().unwrap();
        for (index, line) in std::fs::read_to_string(&path).unwrap().lines().enumerate() {
            markers.extend(line.split("//~").skip(1).map(|text| Marker::parse(file, index + 1, text)));
        }
    }
    markers
}

/// The verdict must not depend on the order in which threads run.
const SEEDS: [u64; 2] = [0, 7];

fn check(name: &str, checks: &str) {
    let directory = format!("tests/ui/{name}");
    let (folder, markers) = (Folder::copy_of(&directory), markers(&directory));
    let run = |seed: u64| format!("run job.toml --report report.json --checks {checks} --seed {seed}");
    let findings = || {
        let report: Value = serde_json::from_str(&folder.read("report.json")).unwrap();
        report["findings"].as_array().unwrap().clone()
    };
    assert!(!markers.is_empty());
    for seed in SEEDS {
        let has_error = markers.iter().any(|marker| marker.severity == Some("error"));
        let outcome = folder.assay(&run(seed)).exits(has_error.into());
        let findings = findings();
        let is_marked =
            |finding: &Value| markers.iter().any(|marker| marker.severity.is_some() && marker.matches(finding));
        let unmarked = findings.iter().filter(|finding| !is_marked(finding));
        let unmarked =
            unmarked.map(|finding| format!("not marked: {} at {}\n", finding["message"], finding["locations"][0]));
        let unmet = markers.iter().filter(|marker| !findings.iter().any(|finding| marker.matches(finding)));
        let problems: String = unmarked.chain(unmet.map(|marker| format!("not found: {marker:?}\n"))).collect();
        assert!(problems.is_empty(), "{}\nwith seed {seed}:\n{problems}", outcome.stderr);
    }

    folder.add(&format!("{directory}/fixed"));
    for seed in SEEDS {
        let outcome = folder.assay(&run(seed)).exits(0);
        assert!(findings().is_empty(), "the twin, with seed {seed}:\n{}", outcome.stderr);
    }
}

macro_rules! suites {
    ($($name:ident $checks:literal)*) => {
        $(#[test]
        fn $name() {
            check(stringify!($name), $checks);
        })*

        #[test]
        fn every_directory_is_run() {
            for entry in repository().join("tests/ui").read_dir().unwrap().map(Result::unwrap) {
                let is_listed = [$(stringify!($name)),*].iter().any(|name| entry.file_name() == *name);
                assert!(is_listed || entry.path().is_file(), "{entry:?} is not listed");
            }
        }
    };
}

suites! {
    atomics "default"
    barriers "default"
    coherence "default"
    coverage "default"
    fast_math "default"
    generic_pointers "default"
    hangs "default"
    harmless_races "default"
    host_calls "default"
    idioms "default"
    inactive_lanes "default"
    layouts "default"
    memory "default"
    nans "default"
    numbers "all"
    orders "default"
    overflow "default"
    publication "default"
    published "default"
    published_frameworks "default"
    races "default"
    records "default"
    repeats "default"
    simd_functions "default"
    subscripts "default"
    tensors "default"
    texture_races "default"
    uninitialized "default"
    wrapping "default"
}
