//! The cache and the search for clang. Both follow the environment, so each step is a process of its own.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use assay_frontend::{MathMode, Options, Source, Toolchain, Unit};
use assay_module::Provider;
use tempfile::TempDir;

const MAIN: &str = "#include <size.h>\nkernel void k(device TYPE* p) {}";

/// What the other tests start: prints the type of the kernel's argument, or the error.
#[test]
#[ignore = "a part of the other tests"]
fn child() {
    let options = Options { include: vec!["first".into(), "second".into()], ..Options::default() };
    match Unit::open(&Source::File("main.metal".into()), &options).and_then(|unit| unit.compile("k")) {
        Ok(module) => eprint!("{}", module.kernels[0].arguments[0].data_type.name),
        Err(error) => eprint!("{error}"),
    }
}

/// A directory with a source, a cache, and a clang that logs its runs.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("main.metal", MAIN);
        project.write("second/size.h", "#define TYPE int");
        let (log, clang) = (project.path("log"), Toolchain::probe().unwrap().clang);
        project.clang(&format!("echo >> {log:?}; exec {clang:?} \"$@\""));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn clang(&self, script: &str) {
        self.write("clang", &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path("clang"), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn start(&self) -> Child {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", "cache::child", "--ignored", "--nocapture"]).current_dir(&self.0);
        command.env("ASSAY_CACHE_DIR", self.path("cache")).env("ASSAY_CLANG", self.path("clang"));
        command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn run(&self) -> String {
        finish(self.start())
    }

    fn clang_runs(&self) -> usize {
        fs::read(self.path("log")).unwrap().len()
    }
}

fn finish(child: Child) -> String {
    String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap()
}

#[test]
fn the_cache_is_shared_exact_and_survives_damage() {
    let project = Project::new();
    assert_eq!([project.start(), project.start()].map(finish), ["int", "int"]);

    let cold = project.clang_runs();
    assert_eq!(project.run(), "int");
    assert_eq!(project.clang_runs(), cold, "a warm run starts no clang");

    project.write("second/size.h", "#define TYPE half");
    assert_eq!(project.run(), "half", "a header was changed");
    project.write("first/size.h", "#define TYPE uint");
    assert_eq!(project.run(), "uint", "a new header hides the old one");

    for entry in fs::read_dir(project.path("cache/entries")).unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        fs::write(path, bytes).unwrap();
    }
    assert_eq!(project.run(), "uint", "every entry was damaged");
}

#[test]
fn an_error_is_kept_until_a_header_mends_it() {
    let computed = "#define QUOTE(name) #name\n#include QUOTE(size.h)\nkernel void k(device TYPE* p) {}";
    let project = Project::new();
    let run_twice = || {
        let (first, cold) = (project.run(), project.clang_runs());
        assert_eq!((project.run(), project.clang_runs()), (first.clone(), cold), "a warm run starts no clang");
        first
    };
    for main in [MAIN, computed] {
        project.write("main.metal", main);
        fs::remove_file(project.path("second/size.h")).unwrap();
        assert!(run_twice().contains("'size.h' file not found"));
        project.write("second/size.h", "#include \"inner.h\"");
        assert!(run_twice().contains("'inner.h' file not found"));
        project.write("second/inner.h", "#define WRONG 1");
        assert!(run_twice().contains("TYPE"));
        project.write("second/size.h", "#include \"inner.h\"\n#if WRONG\n#error wrong\n#endif\n#define TYPE int");
        assert!(run_twice().ends_with("wrong"));
        project.write("second/inner.h", "#define WRONG 0");
        assert_eq!(run_twice(), "int");
        project.write("first/size.h", "#define TYPE uint");
        assert_eq!(run_twice(), "uint");

        let cold = project.clang_runs();
        fs::remove_file(project.path("first/size.h")).unwrap();
        assert_eq!((project.run().as_str(), project.clang_runs()), ("int", cold), "earlier contents are still known");
        fs::remove_file(project.path("second/inner.h")).unwrap();
    }
}

#[test]
fn a_test_for_a_header_that_a_macro_names_follows_the_files() {
    let project = Project::new();
    let choice = "#if __has_include(NAME)\n#define TYPE half\n#else\n#define TYPE int\n#endif";
    project.write("second/size.h", &format!("#define NAME <extra.h>\n{choice}"));
    assert_eq!(project.run(), "int");
    project.write("first/extra.h", "");
    assert_eq!(project.run(), "half");
}

#[test]
fn a_text_sees_the_name_that_it_is_given() {
    for name in ["a.metal", "longer.metal"] {
        let text = "struct S { char name[sizeof(__FILE__)]; };\nkernel void k(device S* p) {}";
        let unit = Unit::open(&Source::Text { name: name.into(), text: text.into() }, &Options::default()).unwrap();
        assert_eq!(unit.compile("k").unwrap().kernels[0].arguments[0].data_type.size, name.len() as u64 + 1);
    }
}

#[test]
fn a_rare_function_takes_vectors_although_the_first_source_did_without_it() {
    for (ty, call) in [("uint4", "popcount(*p)"), ("float3", "__metal_acos(*p)")] {
        let project = Project::new();
        assert_eq!(project.run(), "int");
        let header = "#include <metal_stdlib>\nusing namespace metal;";
        project.write("main.metal", &format!("{header}\nkernel void k(device {ty}* p) {{ *p = {call}; }}"));
        assert_eq!(project.run(), ty);
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    let project = Project::new();
    // Permissions would not stop root.
    project.write("cache", "a file in the directory's place");
    assert_eq!(project.run(), "int");
}

#[test]
fn a_wrong_clang_is_named() {
    let project = Project::new();
    project.clang("echo 19.1.7");
    assert!(project.run().ends_with("is version `19.1.7`, not clang 22"));
    fs::remove_file(project.path("clang")).unwrap();
    assert!(project.run().starts_with("ASSAY_CLANG names"));
}

#[test]
fn options_are_part_of_the_key() {
    let text = "#if __FAST_MATH__\nkernel void NAME() {}\n#endif";
    let source = Source::Text { name: "options.metal".into(), text: text.into() };
    let names = |name: &str, math| {
        let options = Options { defines: vec![("NAME".into(), name.into())], math, ..Options::default() };
        Unit::open(&source, &options).unwrap().kernel_names().join(" ")
    };
    assert_eq!([names("a", MathMode::Fast), names("b", MathMode::Fast), names("b", MathMode::Safe)], ["a", "b", ""]);
}

#[test]
fn a_kill_at_any_time_leaves_nothing_wrong() {
    let project = Project::new();
    assert_eq!(project.run(), "int");
    for (round, name) in ["half", "uint", "char", "long"].into_iter().cycle().take(12).enumerate() {
        project.write("second/size.h", &format!("#define TYPE {name} // {round}"));
        let mut child = project.start();
        std::thread::sleep(std::time::Duration::from_millis(10 * round as u64));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert_eq!(project.run(), name);
    }
    for entry in fs::read_dir(project.path("cache/entries")).unwrap().map(Result::unwrap) {
        let file = fs::File::options().write(true).open(entry.path()).unwrap();
        file.set_len(file.metadata().unwrap().len() / 2).unwrap();
    }
    assert_eq!(project.run(), "long", "every entry was cut short");
}

#[test]
fn the_cache_is_private_or_is_not_used() {
    let project = Project::new();
    assert_eq!(project.run(), "int");
    let entries = project.path("cache/entries");
    assert_eq!(fs::metadata(&entries).unwrap().permissions().mode() & 0o777, 0o700);
    fs::set_permissions(entries, fs::Permissions::from_mode(0o777)).unwrap();
    let cold = project.clang_runs();
    assert_eq!((project.run().as_str(), project.clang_runs()), ("int", 2 * cold));
}
