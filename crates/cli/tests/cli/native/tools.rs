//! The stand-ins for Apple's build tools, and the module for Python scripts.

use std::fs;

use super::PROGRAMS;
use crate::support::{Folder, lines_in};

#[test]
fn a_library_that_xcrun_built_outlives_its_sources() {
    let folder = Folder::copy_of(PROGRAMS);
    folder.write("include/amount.h", "#define TIMES_TEN(x) (x * FACTOR)\n");
    folder.write("src/add.metal", "#include \"amount.h\"\nkernel void add(device int* data, constant int& amount) { data[3] = TIMES_TEN(amount); }\n");
    folder.write("src/other.metal", "kernel void other(device int* data) { *data = 1; }\n");
    let script = "xcrun -sdk macosx metal -O2 -c src/add.metal -I include -DFACTOR=10 -o add.air && xcrun metal -c src/other.metal \
                  && xcrun metallib add.air other.air -o default.metallib && assay cc -fobjc-arc faulty.m -o faulty";
    folder.write("build.sh", script);
    folder.exec("-- sh build.sh").exits(0);
    for directory in ["src", "include"] {
        fs::remove_dir_all(folder.path(directory)).unwrap();
    }
    assert_eq!(folder.exec("-- ./faulty early-read").stdout, "50\n");
}

#[test]
fn xcrun_reports_errors() {
    let folder = Folder::with_kernel("kernel void k() { oops; }");
    folder.assay("xcrun metal -c k.metal").exits(1).says(&["error[compile-error]", "k.metal:3"]);
    assert!(!folder.path("k.air").exists());
    folder.assay("xcrun metal absent.metal").exits(2).says(&["absent.metal"]);
}

#[test]
fn metal_preprocesses_and_lists_the_headers_that_it_entered() {
    let folder = Folder::with_kernel("#include \"a.h\"\n#include \"c.h\"\nint x = TWICE(N) + __METAL_VERSION__;");
    folder.write("a.h", "#include \"b.h\"\n#if 0\n#include \"c.h\"\n#endif\n");
    folder.write("b.h", "#define TWICE(x) x * 2\n");
    folder.write("c.h", "#include <metal_math>\n");
    let expanded = folder.assay("xcrun metal -E -P -H -DN=4 -std=metal3.1 k.metal").exits(0);
    assert!(expanded.stdout.ends_with("\nint x = 4 * 2 + 310;\n") && !expanded.stdout.contains('#'));
    assert_eq!(expanded.stderr, ". ./a.h\n.. ./b.h\n. ./c.h\n");
    folder.write("b.h", "#error no\n");
    folder.assay("xcrun metal -E k.metal").exits(1).says(&["b.h:1"]);
}

#[test]
fn make_builds_a_library_again_when_a_header_has_changed() {
    let folder = Folder::with_kernel("#include \"the value.h\"\nkernel void k(device int* out) { *out = VALUE; }");
    folder.write("the value.h", "#define VALUE 1\n");
    folder.write("Makefile", "k.air: k.metal\n\txcrun metal -MMD -MP -c k.metal -o k.air\n-include k.d\n");
    folder.exec("-- make").exits(0);
    folder.write("the value.h", "#define VALUE oops\n");
    folder.exec("-- make").exits(2).says(&["error[compile-error]", "oops"]);
}

#[test]
fn a_missing_default_library_is_explained() {
    let folder = Folder::copy_of(PROGRAMS);
    fs::rename(folder.path("kernels.metal"), folder.path("kernels.txt")).unwrap();
    folder
        .build("faulty", "")
        .exec("-- ./faulty none")
        .exits(1)
        .says(&["there is no default library", "ASSAY_DEFAULT_LIBRARY"]);
}

#[test]
fn data_embedded_for_mach_o_links() {
    let folder = Folder::new();
    folder.write("text.txt", "four");
    folder.write(
        "text.s",
        ".section __DATA,__text\n.globl _start_of\n_start_of:\n.incbin \"text.txt\"\n.globl _end_of\n_end_of:\n",
    );
    folder.write("main.c", "extern char start_of[], end_of[];\nint main(void) { return end_of - start_of; }\n");
    folder.assay("cc -arch arm64 -mmacosx-version-min=14.0 main.c text.s -o main").exits(0);
    folder.alone("main", "").exits(4);
}

#[test]
fn a_pyobjc_script_runs() {
    let folder = Folder::copy_of(PROGRAMS);
    let outcome = folder.check("-- python3 script.py").exits(1).says(&["all is as expected"]);
    let marked = folder.read("script.py").lines().position(|line| line.ends_with("# early")).unwrap();
    assert_eq!(outcome.list("findings").len(), 2);
    assert_eq!(lines_in(&outcome.finding("hazard"), "script.py")[0], marked as i64 + 1);
}
