//! `--coverage`. The counts are derived by hand from 64 threads.

use std::process::Command;

use crate::support::{Folder, Outcome, assert_contains};

const KERNEL: &str = "\
uint twice(uint v) {
    return 2 * v;
}
kernel void unused(device uint* x) {
    *x = 1;
}
constant constexpr bool is_fancy = false;
kernel void k(device uint* x, uint i [[thread_position_in_grid]]) {
    uint sum = 0;
    for (uint n = 0; n < i % 4; n++)
        sum += twice(n);
    if (is_fancy)
        sum = 7;
    if (i >= 48)
        return;
    switch (i % 3) {
        case 0: sum += 1; break;
        default: sum += x[i];
    }
    x[i] = sum;
}";

fn folder() -> Folder {
    let folder = Folder::with_body("", "");
    folder.write("k.metal", format!("{KERNEL}\n"));
    folder
}

#[test]
fn each_line_and_branch_has_its_threads() {
    let folder = folder();
    folder.assay("run job.toml --coverage lcov.info").exits(0).says(&["coverage: "]);
    let text = folder.read("lcov.info");
    // Sixteen threads each make 0, 1, 2 and 3 passes: 96 in all, and 160 tests of the condition.
    let lines = [
        "DA:2,96",
        "DA:5,0",
        "DA:9,64",
        "DA:10,160",
        "DA:11,96",
        "DA:14,64",
        "DA:15,16",
        "DA:17,16",
        "DA:18,32",
        "DA:20,48",
    ];
    let branches = ["BRDA:10,0,0,96", "BRDA:10,0,1,64", "BRDA:14,0,0,16", "BRDA:14,0,1,48"];
    for expected in lines.iter().chain(&branches).chain(&["FNDA:96,twice", "FNDA:0,unused", "FNDA:64,k"]) {
        assert!(text.lines().any(|line| line == *expected), "{expected} is not in:\n{text}");
    }
    assert!(text.lines().filter_map(|line| line.strip_prefix("DA:13,")).all(|count| count == "0"), "{text}");
}

#[test]
fn counts_are_merged_over_dispatches_and_processes() {
    let folder = folder();
    folder.edit("job.toml", "dispatch = 'k',", "dispatch = 'k', repeat = 2,");
    folder.write(
        "twice.sh",
        "\"$1\" run job.toml --coverage own.info && \"$1\" run job.toml --seed 3 --coverage own.info",
    );
    let mut command = folder.command();
    let own = command.get_program().to_owned();
    Outcome::of(command.args(["exec", "--coverage", "all.info", "--", "sh", "twice.sh"]).arg(own)).exits(0);
    assert_contains(&folder.read("own.info"), &["DA:11,192\n"]);
    assert_contains(&folder.read("all.info"), &["DA:11,384\n", "BRDA:14,0,0,64\n"]);
}

#[test]
fn genhtml_reads_it() {
    let folder = folder();
    folder.assay("run job.toml --coverage lcov.info").exits(0);
    let text = folder.read("lcov.info");
    let total = |key| text.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    let arguments = ["--branch-coverage", "-o", "html", "lcov.info"];
    let outcome = Outcome::of(Command::new("genhtml").args(arguments).current_dir(folder.path(""))).exits(0);
    let totals = [
        format!("({} of {} lines)", total("LH:"), total("LF:")),
        format!("({} of {} branches)", total("BRH:"), total("BRF:")),
    ];
    assert_contains(&outcome.stdout, &[&totals[0], &totals[1], "(2 of 3 functions)"]);
    assert_eq!(outcome.stderr, "");
}

#[test]
fn a_source_is_not_taken_for_the_file() {
    let folder = folder();
    folder.assay("run job.toml --coverage k.metal").exits(2).says(&["names a source"]);
    assert_eq!(folder.read("k.metal").trim_end(), KERNEL);
}
