//! `assay merge`.

use serde_json::Value;

use crate::support::{Folder, assert_contains, repository};

/// Threads 0 and 1 overrun in two parts, and a third part is clean.
fn parts() -> Folder {
    let folder = Folder::with_body("", "x[i + (i < 2 ? SHIFT : 0)] = 1;");
    folder.write("known.toml", "version = 1\n[[suppress]]\nkind = 'hang'");
    for (name, shift, options) in
        [("a", 64, "--suppress known.toml"), ("b", 100, "--checks bounds --suppress known.toml"), ("clean", 0, "")]
    {
        folder.write("part.toml", format!("defines.SHIFT = {shift}\n{}", folder.read("job.toml")));
        folder
            .assay(&format!("run part.toml --coverage part.info --report {name}.json {options}"))
            .exits((shift > 0).into());
    }
    folder
}

#[test]
fn parts_give_one_verdict_in_any_format() {
    let folder = parts();
    let outcome = folder.assay("merge a.json b.json clean.json a.json --format json --coverage all.info").exits(1);
    assert_eq!((outcome.list("findings").len(), &outcome.finding("out-of-bounds")["count"]), (1, &4.into()));
    assert_eq!(outcome.list("dispatches").len(), 3);
    assert!(!outcome.list("checked").contains(&Value::from("data-race")) && !outcome.stdout.contains("unmatched"));
    assert_contains(&folder.read("all.info"), &["DA:4,192\n"]);
    folder.assay("merge a.json b.json").exits(1).says(&["1 error in 2 dispatches", "matched nothing", "x[i + (i < 2"]);
    assert!(folder.assay("merge a.json --format github").stdout.starts_with("::error file=k.metal,line=4"));
    folder.assay("merge clean.json --report again.json").exits(0);
    folder.assay("merge again.json").exits(0).says(&["no findings in 1 dispatch"]);
}

#[test]
fn a_part_that_was_cut_short_does_not_pass() {
    let folder = Folder::with_body("", "x[i + 64] = 1;");
    folder.assay("run job.toml --report part.json --trace-thread 99").exits(2);
    folder.assay("merge part.json").exits(2).says(&["the run of part.json was cut short", "outside the grid"]);
}

#[test]
fn the_reports_of_check_and_of_the_first_release_are_read() {
    let folder = Folder::with_body("", "x[i] = simd_sum(i);");
    folder.assay("check k.metal --device all --registers --report checked.json").exits(0);
    folder.assay("merge checked.json").exits(0).says(&["oldest", "a14", "peak at k.metal"]);
    let stored = repository().join("tests/stored/job/report.json");
    assert!(!folder.assay(&format!("merge {} --format json", stored.display())).list("dispatches").is_empty());
}

#[test]
fn a_wrong_file_is_named() {
    let folder = Folder::new();
    for (text, why) in
        [("", "no JSON report"), ("{\"version\": 1}", "no JSON report"), ("{\"version\": 2}", "version 2")]
    {
        folder.write("part.json", text);
        folder.assay("merge part.json").exits(2).says(&["part.json", why]);
    }
    folder.assay("merge missing.json").exits(2).says(&["missing.json"]);
    folder.assay("merge part.json --report part.json").exits(2).says(&["its own file"]);
}
