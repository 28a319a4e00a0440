//! The command API of Metal 4, and tensors.

use super::PROGRAMS;
use crate::support::{Folder, lines_in};

#[test]
fn a_program_runs_and_its_faults_are_found_at_their_lines() {
    let folder = Folder::copy_of(PROGRAMS);
    folder.build("metal4", "-Wno-comma").check("--device m5 -- ./metal4 none").finds_nothing();
    for (fault, kind) in [("residency", "not-resident"), ("barrier", "hazard"), ("reset", "use-after-free")] {
        let outcome = folder.check(&format!("--device m5 -- ./metal4 {fault}")).exits(1);
        let marked = folder.read("metal4.m").lines().position(|line| line.ends_with(&format!("// {fault}"))).unwrap();
        assert!(lines_in(&outcome.finding(kind), "metal4.m").contains(&(marked as i64 + 1)), "{}", outcome.stdout);
        assert_eq!(outcome.list("findings").len(), 1, "{}", outcome.stdout);
    }
}
