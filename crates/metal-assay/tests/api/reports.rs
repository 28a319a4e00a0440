//! The text of reports, and how findings merge.

use metal_assay::{Finding, Kind, Position, called_from};

use crate::support::{Gpu, NEGATE, NUMBER};

/// Keeps the positions of these tests' own calls out of the snapshots.
fn from_host(calls: impl FnOnce()) {
    called_from(Position { file: "Host.swift".into(), line: 12, column: 9 }, calls);
}

#[test]
fn an_overrun() {
    let gpu = Gpu::new();
    from_host(|| gpu.run(NEGATE, &[&gpu.words("x", 1000), &gpu.words("y", 1024)], 4, 256));
    let mut report = gpu.report();
    insta::assert_snapshot!("overrun", report.to_human(false));
    report.dispatches[0].seconds = 0.0;
    insta::assert_snapshot!("overrun_json", report.to_json());
}

#[test]
fn host_faults() {
    let gpu = Gpu::new();
    from_host(|| {
        gpu.run(NEGATE, &[&gpu.words("x", 4)], 1, 4);
        gpu.run(NUMBER, &[&gpu.words("y", 123456)], 120, 1024);
        gpu.run(NUMBER, &[&gpu.words("y", 2048)], 1, 2048);
    });
    insta::assert_snapshot!("host_faults", gpu.report().to_human(false));
}

#[test]
fn a_clean_run_says_what_was_checked() {
    let gpu = Gpu::with(&[("checks", "bounds")]);
    gpu.run(NUMBER, &[&gpu.words("y", 4)], 1, 4);
    insta::assert_snapshot!("clean", gpu.report().to_human(false));
}

#[test]
fn one_position_has_one_finding_that_names_each_buffer() {
    let gpu = Gpu::new();
    for label in ["first", "second", "second"] {
        gpu.run(NUMBER, &[&gpu.words(label, 30)], 1, 32);
    }
    let finding = gpu.only(Kind::OutOfBounds, &["`first`", "`second`"]);
    assert_eq!((finding.count, finding.notes.len()), (6, 1));
}

#[test]
fn any_position_can_be_rendered() {
    let gpu = Gpu::new();
    gpu.library(" // größe\n\n");
    for (line, column) in [(0, 0), (2, 0), (2, 30), (2, 31), (2, 999), (3, 1), (99, 1)] {
        let position = Position { file: "<source 1>".into(), line, column };
        gpu.add_finding(Finding::new(Kind::Mismatch, "differs").at(position, "here"));
    }
    assert_eq!(gpu.report().to_human(false).matches("here").count(), 7);
}
