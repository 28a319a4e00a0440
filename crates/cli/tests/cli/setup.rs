//! `scripts/setup` on made-up machines, whose every command that could change something is a mock that logs its call.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::support::{Folder, Outcome, assert_contains, repository};

struct Machine(Folder);

impl Machine {
    /// Root, with a C compiler and Rust, and without LLVM.
    fn new(system: &str, version: &str) -> Self {
        let machine = Self(Folder::new());
        machine.0.write("os-release", format!("ID={system}\nVERSION_ID=\"{version}\"\n"));
        machine.0.write("log", "");
        machine.0.write("llvm-c/Core.h", "");
        for logged in ["apt-get", "curl", "cc", "cargo"] {
            machine.mock(logged, &format!("echo {logged} \"$@\" >> log"));
        }
        machine.mock("install", "read -r line; echo install \"$@\" \"$line\" >> log");
        machine.mock("uname", "echo Linux x86_64");
        machine.mock("id", "echo 0");
        machine.mock("rustc", "echo rustc 1.100.0");
        for tool in ["cut", "dirname", "env", "grep", "head", "sed", "sort"] {
            symlink(format!("/usr/bin/{tool}"), machine.0.path(&format!("bin/{tool}"))).unwrap();
        }
        machine
    }

    fn mock(&self, name: &str, script: &str) {
        // A file that was just written cannot be executed while a child that another test forked holds it open.
        self.0.write(&format!("mocks/{name}"), script);
        fs::create_dir_all(self.0.path("bin")).unwrap();
        let _ = symlink(repository().join("crates/cli/tests/cli/mock"), self.0.path(&format!("bin/{name}")));
    }

    fn remove(&self, name: &str) {
        fs::remove_file(self.0.path(&format!("bin/{name}"))).unwrap();
    }

    fn set_up(&self) -> Outcome {
        let mut command = Command::new(repository().join("scripts/setup"));
        Outcome::of(
            command.current_dir(self.0.path("")).env("PATH", self.0.path("bin")).env("OS_RELEASE", "./os-release"),
        )
    }

    fn log(&self) -> String {
        self.0.read("log")
    }
}

#[test]
fn a_complete_machine_is_left_alone() {
    let machine = Machine::new("arch", "");
    machine.mock("clang", "echo clang version 22.1.0");
    machine.mock("llvm-config-22", "echo .");
    machine.set_up().exits(0);
    assert_eq!(machine.log(), "");
}

#[test]
fn debian_installs_its_own_packages() {
    let machine = Machine::new("debian", "12");
    machine.mock("clang", "echo clang version 14.0.6");
    machine.remove("cc");
    machine.set_up().exits(0);
    assert_contains(&machine.log(), &["apt-get update", "clang-22 llvm-22-dev build-essential\n"]);
    assert!(!machine.log().contains("curl"));
}

#[test]
fn sudo_is_for_those_who_are_not_root() {
    let machine = Machine::new("debian", "13");
    machine.mock("id", "echo 1000");
    machine.set_up().exits(2).says(&["needs root"]);
    machine.mock("sudo", "echo sudo \"$@\" >> log");
    machine.set_up().exits(0);
    assert!(machine.log().lines().count() == 2 && machine.log().lines().all(|line| line.starts_with("sudo ")));
}

#[test]
fn ubuntu_adds_the_repository_of_llvm() {
    let machine = Machine::new("ubuntu", "24.04");
    machine.set_up().exits(0);
    assert_contains(
        &machine.log(),
        &["signed-by=/etc/apt/keyrings/llvm.asc", "llvm-toolchain-noble-22", "clang-22 llvm-22-dev"],
    );
}

#[test]
fn other_systems_are_told_what_to_install() {
    let machine = Machine::new("fedora", "43");
    machine.set_up().exits(2).says(&["clang-22 llvm-22-dev"]);
    machine.mock("uname", "echo Darwin arm64");
    machine.set_up().exits(2).says(&["aarch64 Linux only", "container"]);
    assert_eq!(machine.log(), "");
}

#[test]
fn an_old_rust_is_named_and_a_missing_one_installed() {
    let machine = Machine::new("debian", "12");
    machine.mock("rustc", "echo rustc 1.63.0");
    machine.set_up().exits(2).says(&[env!("CARGO_PKG_RUST_VERSION"), "1.63.0", "rustup"]);
    assert!(!machine.log().contains("rustc-web"));
    machine.remove("rustc");
    machine.remove("cargo");
    machine.set_up().exits(2).says(&["none was found"]);
    assert_contains(&machine.log(), &["rustc-web cargo-web"]);
}
