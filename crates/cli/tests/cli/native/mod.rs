//! Programs that `assay cc` builds against libMetal.

mod as_mac;
mod early;
mod examples;
mod faults;
mod filters;
mod frameworks;
mod metal4;
mod system;
mod tools;
mod validation;
mod xcode;

use std::process::Command;

use crate::support::{Folder, Outcome};

const PROGRAMS: &str = "crates/cli/tests/cli/native/programs";

impl Folder {
    /// Builds `NAME.m` as `NAME`. The headers must give no warning.
    #[track_caller]
    fn build(&self, name: &str, flags: &str) -> &Self {
        self.assay(&format!(
            "cc -fobjc-arc -Wall -Werror -Wno-unused-function {flags} {name}.m -framework Metal -o {name}"
        ))
        .exits(0);
        self
    }

    fn exec(&self, arguments: &str) -> Outcome {
        self.assay(&format!("exec --report report.json {arguments}"))
    }

    /// For the JSON report, on standard output.
    fn check(&self, arguments: &str) -> Outcome {
        self.assay(&format!("exec --format json {arguments}"))
    }

    /// Runs a program without `assay exec`.
    fn alone(&self, name: &str, arguments: &str) -> Outcome {
        let mut command = Command::new(self.path(name));
        // cargo's search path would come before the program's own, and may hold the library of an older build.
        Outcome::of(command.args(arguments.split(' ')).current_dir(self.path("")).env_remove("LD_LIBRARY_PATH"))
    }
}

#[test]
fn the_language_works_optimised_and_as_objective_cpp() {
    let folder = Folder::copy_of(PROGRAMS);
    for flags in ["-O0", "-O2 -x objective-c++ -Wl,--gc-sections"] {
        folder.build("runtime", flags).alone("runtime", "").exits(0);
    }
}

#[test]
fn foundation_and_dispatch_work() {
    Folder::copy_of(PROGRAMS).build("foundation", "").alone("foundation", "").exits(0).says(&["] all 5\n"]);
}

#[test]
fn correct_programs_get_their_values_and_no_finding() {
    let outcome = Folder::copy_of(PROGRAMS).build("correct", "-x objective-c++").check("-- ./correct").finds_nothing();
    assert_eq!(outcome.list("dispatches").len(), 48);
}

#[test]
fn the_scenario_prints_what_it_does_in_every_binding() {
    let folder = Folder::copy_of("tests/scenario");
    folder.build("scenario", "");
    let printed = ["m2", "a14"].map(|device| folder.exec(&format!("--device {device} -- ./scenario")).exits(0).stdout);
    assert_eq!(printed.concat(), std::fs::read_to_string(folder.path("expected.txt")).unwrap());
}

#[test]
fn sources_that_come_in_another_order_are_not_compiled_again_and_get_their_new_names() {
    let folder = Folder::copy_of(PROGRAMS);
    folder.build("sources", "");
    let run = |bodies: &str| {
        let (outcome, has_compiled) = crate::warm::run(&folder, &format!("exec --format json -- ./sources {bodies}"));
        assert!(!outcome.stdout.contains("<text"), "{}", outcome.stdout);
        let is_in = |kind, file| !crate::support::lines_in(&outcome.finding(kind), file).is_empty();
        let source = |kind| ["<source 1>", "<source 2>"].into_iter().position(|file| is_in(kind, file));
        (source("out-of-bounds"), source("compile-error"), has_compiled)
    };
    assert_eq!(run("x[1]=0; oops;"), (Some(0), Some(1), true));
    assert_eq!(run("oops; x[1]=0;"), (Some(1), Some(0), false));
}
