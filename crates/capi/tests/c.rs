//! Tests the library as a C program sees it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

fn include_directory() -> PathBuf {
    Path::new(CRATE).join("../../swift/Sources/CAssay/include")
}

/// Cargo builds the library beside the test.
fn library_directory() -> PathBuf {
    env::current_exe().unwrap().parent().unwrap().to_owned()
}

/// Without their prefix.
fn declared_functions(header: &str) -> Vec<&str> {
    let code = header.lines().filter(|line| !line.starts_with("//"));
    let mut names: Vec<_> = code.filter_map(|line| Some(line.split_once("assay_")?.1.split_once('(')?.0)).collect();
    names.sort_unstable();
    names
}

fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let (out, error) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{command:?}: {}\n{out}{error}", output.status);
    out.into_owned()
}

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file(Path::new(CRATE).join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(Path::new(CRATE).join("src/lib.rs"));
    let (builder, mut declarations) = (builder.with_src(concat!(env!("OUT_DIR"), "/generated.rs")), Vec::new());
    let kit = ["loader.rs", "shaders/matrix.rs"].map(|file| Path::new(CRATE).join("../kit/src").join(file));
    kit.iter().fold(builder, cbindgen::Builder::with_src).generate().unwrap().write(&mut declarations);
    let declarations = String::from_utf8(declarations).unwrap();
    let list: String = declared_functions(&declarations).iter().map(|name| format!(" \\\n  X({name})")).collect();
    let header = format!("{declarations}\n// Every function, for a loader.\n#define ASSAY_FUNCTIONS(X){list}\n");

    expect_test::expect_file![include_directory().join("assay.h")].assert_eq(&header);
}

#[test]
fn the_library_exports_what_the_header_declares_and_no_symbol_of_apples() {
    let library = library_directory().join("libassay.so");
    let symbols = stdout(Command::new("nm").args(["--dynamic", "--defined-only", "--just-symbols"]).arg(library));
    // The bindings to LLVM export a few wrappers.
    let mut exported: Vec<_> = symbols.lines().filter(|name| !name.starts_with("LLVM_")).collect();
    exported.sort_unstable();
    let header = fs::read_to_string(include_directory().join("assay.h")).unwrap();
    assert_eq!(exported, declared_functions(&header).iter().map(|name| format!("assay_{name}")).collect::<Vec<_>>());
}

/// Builds a program in `directory`, and returns the command that runs it.
fn built(source: &Path, directory: &Path) -> Command {
    let (program, libraries) = (directory.join("program"), library_directory());
    let mut compile = Command::new("cc");
    compile.args(["-std=c11", "-Wall", "-Werror", "-o"]).arg(&program).arg(source);
    stdout(compile.arg("-I").arg(include_directory()).arg("-L").arg(&libraries).arg("-lassay"));
    let mut command = Command::new(program);
    command.env("LD_LIBRARY_PATH", libraries);
    command
}

#[test]
fn a_c_program_gets_values_findings_and_errors() {
    let directory = tempfile::tempdir().unwrap();
    assert_eq!(stdout(&mut built(&Path::new(CRATE).join("tests/program.c"), directory.path())), "passed\n");
}

#[test]
fn the_scenario_prints_what_it_does_in_every_binding() {
    let (directory, scenario) = (tempfile::tempdir().unwrap(), Path::new(CRATE).join("../../tests/scenario"));
    let mut program = built(&scenario.join("scenario.c"), directory.path());
    let printed = ["m2", "a14"].map(|device| stdout(program.current_dir(&scenario).env("ASSAY_DEVICE", device)));
    assert_eq!(printed.concat(), fs::read_to_string(scenario.join("expected.txt")).unwrap());
}
