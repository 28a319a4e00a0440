//! `--suppress`.

use serde_json::Value;

use crate::support::{Folder, Outcome, assert_contains};

/// Two kernels that overrun at one place.
fn project() -> Folder {
    let folder = Folder::with_kernel(
        "#include \"vendor/lib/put.h\"
         kernel void theirs(device int* out) { put(out); }
         kernel void ours(device int* out) { put(out); }",
    );
    folder.write("vendor/lib/put.h", "inline void put(device int* out) { out[1] = 1; }");
    let step = |name| format!("{{ dispatch = '{name}', threads = [1], threads_per_threadgroup = [1], bind.0 = 'n' }}");
    let steps = format!("step = [{}, {}]", step("theirs"), step("ours"));
    folder.write("job.toml", format!("source = 'k.metal'\nbuffers.n = {{ type = 'int', count = 1 }}\n{steps}"));
    folder
}

fn run_with(folder: &Folder, rule: &str) -> Outcome {
    folder.write("ci/known.toml", format!("version = 1\n[[suppress]]\n{rule}"));
    folder.assay("run job.toml --suppress ci/known.toml --format json")
}

#[test]
fn a_finding_must_match_every_key_of_a_rule() {
    let folder = project();
    for (rule, status) in [
        ("kind = ['hang', 'out-of-bounds']\nreason = 'known'", 0),
        ("file = '*.h'", 0),
        ("file = '../vendor/'", 0),
        ("file = '**/lib/*.h'\nkernel = '*rs'", 0),
        ("file = 'put.h'\nline = [7, 1]", 0),
        ("file = 'put.h'\nline = 2", 1),
        ("file = 'vendor/**'", 1),
        ("file = '../*.h'", 1),
        ("file = 'job.toml'", 1),
        ("file = '*.h'\nkind = 'misaligned'", 1),
    ] {
        let report: Value = serde_json::from_str(&run_with(&folder, rule).exits(status).stdout).unwrap();
        assert_eq!(report["suppressed"], 1 - status, "{rule}");
    }
}

#[test]
fn another_kernel_at_the_same_place_is_still_reported() {
    let finding = run_with(&project(), "kernel = 'their?'").exits(1).finding("out-of-bounds");
    assert!(finding["kernel"] == "ours" && finding["count"] == 1, "{finding}");
}

#[test]
fn suppressed_findings_are_counted() {
    let folder = project();
    run_with(&folder, "kind = 'out-of-bounds'").finds_nothing();
    let run =
        |format| folder.assay_with(&[("ASSAY_SUPPRESS", "ci/known.toml"), ("ASSAY_FORMAT", format)], "run job.toml");
    run("human").exits(0).says(&["no findings (1 suppressed) in 2 dispatches"]);
    assert_eq!(run("github").exits(0).stdout, "::notice title=assay::1 finding suppressed\n");
    assert_contains(&run("sarif").exits(0).stdout, &["\"suppressed\": 1"]);
}

#[test]
fn code_that_cannot_run_does_not_pass() {
    let folder = project();
    folder.write("vendor/lib/put.h", "inline void put(device int* out) { out[1] = missing; }");
    let finding = run_with(&folder, "file = '*'").exits(1).finding("compile-error");
    assert_contains(&finding["notes"].to_string(), &["cannot be suppressed"]);
    folder.assay("check k.metal --suppress ci/known.toml").exits(1);
}

#[test]
fn mistakes_have_a_position_and_a_suggestion() {
    let folder = project();
    for (rule, place, suggestion) in [
        ("kind = 'out-of-bound'", "3:8", "did you mean `out-of-bounds`?"),
        ("kernal = 'k'", "3:1", "did you mean `kernel`?"),
        ("kind = 'compile-error'", "3:8", "leave that source or kernel out"),
        ("file = ['a', '[b']", "3:14", "globs look like"),
        ("kernel = 3", "3:10", "expected a string"),
        ("kernel = []", "3:10", "leave `kernel` out"),
        ("kind = hang", "3:8", "the file is TOML"),
        ("reason = 'all'", "2:1", "give it a `kind`"),
    ] {
        run_with(&folder, rule).exits(2).says(&[&format!("ci/known.toml:{place}: "), suggestion]);
    }
    for (text, why) in [("", "1:1: `version` is missing"), ("version = 2\nnew = 1", "1:11: this assay reads only")] {
        folder.write("known.toml", text);
        folder.assay("check k.metal --suppress known.toml").exits(2).says(&[why]);
    }
    folder.assay("run job.toml --suppress absent.toml").exits(2).says(&["cannot read", "absent.toml"]);
}

#[test]
fn a_rule_that_matched_nothing_is_named_in_every_report() {
    let folder = project();
    let rules = "kind = 'out-of-bounds'\n[[suppress]]\nkernel = 'ours'\n[[suppress]]\nkind = 'hang'\nkernel = ['gone']";
    let unmatched = run_with(&folder, rules).finds_nothing().list("unmatched");
    assert!(unmatched.len() == 1 && unmatched[0]["suppression"]["line"] == 6, "{unmatched:?}");

    let named = "the suppression at ci/known.toml:6 matched nothing: kind = 'hang', kernel = ['gone']";
    let run = |format| folder.assay(&format!("run job.toml --suppress ci/known.toml --format {format}")).exits(0);
    run("human").says(&[named]);
    assert_contains(&run("github").stdout, &["::warning file=ci/known.toml,line=6,", named]);
    assert_contains(&run("sarif").stdout, &[named]);
    folder.assay("check k.metal --suppress ci/known.toml").exits(0).says(&[named, "known.toml:2"]);
    assert!(!run_with(&folder, "kernel = '*'").exits(0).stdout.contains("unmatched"));
}

#[test]
fn a_kernel_pattern_must_match_something() {
    let folder = project();
    folder.assay("run job.toml --kernel our").exits(2).says(&["`--kernel our`", "`ours`, `theirs`"]);
    folder.assay("run job.toml --kernel ours").exits(1);
    // A dispatch that is refused has matched, and a compile error may be why nothing did.
    folder.edit("job.toml", "threads_per_threadgroup = [1]", "threads_per_threadgroup = [2048]");
    folder.assay("run job.toml --kernel ours").exits(1).says(&["invalid-dispatch"]);
    folder.write("vendor/lib/put.h", "missing");
    folder.assay("run job.toml --kernel ours").exits(1).says(&["compile-error"]);
}
