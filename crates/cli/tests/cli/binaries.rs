//! Binary libraries on the command line, in jobs and in captures.

use assay_llvm::{Context, Module};
use assay_testing::metallib;

use crate::support::Folder;

const JOB: &str = r#"source = "apple.metallib"
buffers.values = { type = "float", count = 64, fill = "iota" }
step = [{ dispatch = "reverse", threads = [64], threads_per_threadgroup = [64], bind = { values = "values", factor = 2.0 } }]
"#;

impl Folder {
    /// Writes `apple.metallib`, which has the kernels `reverse` and `tensors`.
    pub fn add_binary_library(&self) -> Vec<u8> {
        let reverse = include_str!("../../../../tests/air/reverse.ll");
        let tensors = reverse.replace("@reverse", "@tensors").replace("air.wg.barrier", "air.slice_private_tensor");
        let modules = [reverse, &tensors].map(|text| Module::from_text(&Context::default(), text).unwrap().bitcode());
        let library = metallib(&[("reverse", &modules[0]), ("tensors", &modules[1])]);
        self.write("apple.metallib", &library);
        library
    }
}

#[test]
fn check_takes_the_chosen_kernels_of_a_library_or_of_a_mach_o_file() {
    let folder = Folder::new();
    let library = folder.add_binary_library();
    folder.write("libapp.dylib", [b"\xcf\xfa\xed\xfe and some code", &library[..], &library].concat());
    for file in ["apple.metallib", "libapp.dylib"] {
        folder
            .assay(&format!("check {file}"))
            .exits(3)
            .says(&["1 of 2 kernels did not pass", "tensors (in `tensors`)"]);
        let surveyed = folder.assay(&format!("check {file} --kernel rev* --device all --format json")).exits(0);
        assert_eq!(Vec::from_iter(surveyed.list("kernels").iter().map(|kernel| &kernel["name"])), ["reverse"]);
    }
    folder.write("text.metallib", "kernel void k() {}");
    folder.assay("check text.metallib").exits(2).says(&["text.metallib is not a Metal library"]);
}

#[test]
fn check_takes_an_archive_of_sources_too() {
    let folder = Folder::with_kernel("kernel void k(device float* x) { *x = 1; }");
    folder.assay("xcrun metal k.metal -o ours.metallib").exits(0);
    folder.assay("check ours.metallib").exits(0).says(&["1 kernel"]);
}

#[test]
fn a_job_runs_a_binary_kernel_and_its_capture_repeats_the_fault() {
    let folder = Folder::new();
    folder.add_binary_library();
    folder.write("job.toml", JOB);
    folder.assay("run job.toml --save out").exits(0).says(&["not checked in binary libraries"]);
    assert_eq!(folder.saved::<f32>("values"), Vec::from_iter((0..64).rev().map(|i| i as f32 * 2.0)));
    folder.edit("job.toml", "count = 64", "count = 60");
    folder.assay_with(&[("ASSAY_CAPTURE", "captured")], "run job.toml").exits(1).says(&["%value = load float"]);
    std::fs::remove_file(folder.path("apple.metallib")).unwrap();
    folder.assay("run captured/job.toml").exits(1).says(&["out-of-bounds", "%value = load float"]);
}
