//! What faulty programs are told.

use super::PROGRAMS;
use crate::support::{Folder, assert_contains, lines_in};

fn faulty() -> Folder {
    let folder = Folder::copy_of(PROGRAMS);
    folder.build("faulty", "");
    folder
}

#[test]
fn findings_name_the_line_of_the_host_and_its_label() {
    let folder = faulty();
    let cases = [
        ("early-read", "hazard", "the CPU reads `numbers`"),
        ("early-copy", "hazard", "the CPU writes `numbers`"),
        ("nil", "api-misuse", "`function` is nil"),
    ];
    for (mistake, kind, message) in cases {
        let finding = folder.check(&format!("-- ./faulty {mistake}")).exits(1).finding(kind);
        let marked = folder.read("faulty.m").lines().position(|line| line.ends_with(&format!("// {mistake}"))).unwrap();
        assert_eq!(lines_in(&finding, "faulty.m"), [marked as i64 + 1]);
        assert_contains(finding["message"].as_str().unwrap(), &[message]);
    }
    assert_eq!(folder.exec("-- ./faulty early-read").stdout, "5\n");
    assert_contains(&folder.exec("-- ./faulty bad-source").exits(1).stdout, &["3 ", "oops"]);
}

#[test]
fn a_fault_sets_the_status_only_with_halt_and_is_reported_from_any_process() {
    let folder = faulty();
    assert_eq!(folder.exec("-- ./faulty overrun").exits(1).stdout, "4 0\n");
    assert_eq!(folder.exec("--halt -- ./faulty overrun").exits(1).stdout, "5 3\n");
    folder.check("-- ./faulty child").exits(1).finding("out-of-bounds");
    folder.alone("faulty", "overrun").exits(1).says(&["error[out-of-bounds]"]);
    // A fault of the program's own still ends it.
    folder.exec("-- ./faulty crash").exits(128 + libc::SIGSEGV);
}

#[test]
fn what_assay_lacks_is_refused_by_name() {
    let folder = faulty();
    let selector = "`-[MTLDevice newDepthStencilStateWithDescriptor:]`";
    folder.exec("-- ./faulty rendering").exits(3).says(&[selector, "faulty.m:"]);
    folder.alone("faulty", "rendering").exits(3).says(&[selector]);
}

#[test]
fn a_capture_repeats_the_finding() {
    let folder = faulty();
    for (mistake, kind) in
        [("overrun", "out-of-bounds"), ("sampling-overrun", "out-of-bounds"), ("not-resident", "not-resident")]
    {
        let found = folder.check(&format!("--capture {mistake} -- ./faulty {mistake}")).exits(1).finding(kind);
        let repeated = folder.run(&format!("{mistake}/job.toml")).exits(1).finding(kind);
        assert_eq!(
            (&repeated["message"], lines_in(&repeated, "kernels.metal")),
            (&found["message"], lines_in(&found, "kernels.metal"))
        );
        let values = folder.saved::<u8>("numbers");
        match mistake {
            "overrun" => assert_eq!(values[..4], 35i32.to_le_bytes()),
            "sampling-overrun" => assert_eq!(values[..4], 0.5f32.to_le_bytes()),
            _ => {}
        }
    }
    folder.exec("--capture overrun -- ./faulty overrun").exits(2).says(&["not empty"]);
    folder.exec("--capture none -- ./faulty nil").exits(1).says(&["nothing was captured"]);
}

#[test]
fn a_binary_library_is_opened_by_its_url_and_as_the_default() {
    let folder = Folder::copy_of(super::PROGRAMS);
    let library = folder.build("faulty", "").add_binary_library();
    folder.exec("-- ./faulty apple-library").exits(1).says(&["out-of-bounds", "`values", "%value = load float"]);
    let as_default =
        folder.assay_with(&[("ASSAY_DEFAULT_LIBRARY", "apple.metallib")], "exec -- ./faulty apple-default");
    as_default.exits(1).says(&["out-of-bounds"]);
    folder.write("apple.metallib", &library[..100]);
    folder.exec("-- ./faulty apple-library").exits(2).says(&["apple.metallib is truncated"]);
}
