//! `assay export` and `assay compare`, with assay in the place of the Mac. `make test-mac-check` runs all cases and probes.

use std::fs;

use crate::support::{Folder, assert_contains, files_in, repository};

const KERNELS: &str = r#"#include "parts/gain.h"
#include "parts/GAIN.h"
constant bool doubles [[function_constant(3)]];
struct Scene { device const float* input; texture2d<float> photo; sampler smooth; };
kernel void shade(constant Scene& scene, device float* y, constant float& bias, uint i [[thread_position_in_grid]]) {
    float sampled = scene.photo.sample(scene.smooth, float2(0.5f)).x;
    y[i] = (gain(scene.input[i]) + sampled + bias) * (doubles ? 2 : 1);
}
float sum(float, float);
kernel void add(device float* y, constant float& bias, uint i [[thread_position_in_grid]]) { y[i] = sum(y[i], bias); }
kernel void paint(texture2d<float, access::write> image, uint2 at [[thread_position_in_grid]]) { image.write(at.x * 0.5f, at); }"#;

const JOB: &str = r#"source = ["k.metal", "sum.metal"]
defines = { GAIN = 3 }
buffers = { 'x"??)' = { type = "float", values = [9, 1, 2] }, y = { type = "float", count = 2 } }
textures.photo = { format = "r16Float", size = [2, 1], values = [2, 4] }
textures.image = { format = "r8Unorm", size = [2, 1] }
samplers.smooth = { filter = "linear" }
step = [
    { use = ['x"??)', "photo", "y"] },
    { dispatch = "shade", threads = [2], threads_per_threadgroup = [2], constants.doubles = true, bind = { y = "y", bias = 0.5, scene = { input = { buffer = 'x"??)', offset = 4 }, photo = "photo", smooth = "smooth" } } },
    { commit = true },
    { use = ["y"] },
    { dispatch = "add", threadgroups = [1], threads_per_threadgroup = [2], indirect = true, bind = { y = "y", bias = 10 } },
    { dispatch = "paint", threads = [2], threads_per_threadgroup = [2], bind.image = "image" },
    { commit = true, repeat = 2 },
]
expect.y = { values = [33, 39] }
expect.image = { values = [0, 0.49], atol = 0.02 }"#;

fn exported() -> Folder {
    let folder = Folder::new();
    folder.write("all/k.metal", format!("#include <metal_stdlib>\nusing namespace metal;\n{KERNELS}"));
    folder.write("all/parts/gain.h", "#pragma once\nfloat gain(float x) { return GAIN * x; }\n");
    folder.write("all/sum.metal", "float sum(float x, float y) { return x + y; }");
    folder.write("all/job.toml", JOB);
    folder.assay("export all/job.toml --output all/main.m").exits(0);
    folder
}

#[test]
fn a_program_needs_no_other_file_and_checks_its_expectations() {
    let folder = exported();
    folder.assay("run all/job.toml").exits(0);
    folder.edit("all/job.toml", "[33, 39]", "[33, 40]");
    folder.assay("export all/job.toml -o wrong.m").exits(0);
    fs::rename(folder.path("all/main.m"), folder.path("right.m")).unwrap();
    fs::remove_dir_all(folder.path("all")).unwrap();
    for (name, status, printed) in
        [("right", 0, "expectation of y: holds"), ("wrong", 1, "element 1 is 39 where 40 is expected")]
    {
        folder.assay(&format!("cc -fobjc-arc {name}.m -framework Metal -o {name}")).exits(0);
        let outcome = folder.assay(&format!("exec -- ./{name}")).exits(status).says(&["no findings in 5 dispatches"]);
        assert_contains(&outcome.stdout, &[printed, "expectation of image: holds"]);
    }
}

#[test]
fn the_round_finds_a_planted_difference() {
    let folder = exported();
    fs::copy(repository().join("tests/mac/run.sh"), folder.path("run.sh")).unwrap();
    folder.assay("exec --as-mac --device m2 -- sh run.sh").exits(0);
    assert_contains(
        &folder.assay("compare results.txt").exits(0).stdout,
        &["against assay's `m2`", "0 of 2 rows differ"],
    );
    folder.edit("results.txt", "of y: holds", "of y: differs");
    folder.edit("results.txt", " 1008", "");
    assert_contains(
        &folder.assay("compare results.txt").exits(1).stdout,
        &["DIFFERS families", "DIFFERS all\n  expectation of y\n"],
    );
    folder.edit("results.txt", "Apple M2", "Apple M99");
    folder.assay("compare results.txt").exits(3).says(&["Apple M99"]);
}

#[test]
fn what_cannot_be_exported_is_refused_by_name() {
    let folder = Folder::with_body("[[visible]] int f() { return 1; }", "");
    folder.assay("export job.toml -o job.toml").exits(2).says(&["end the name"]);
    folder.edit("job.toml", "dispatch = 'k',", "dispatch = 'k', functions = ['f'],");
    folder.assay("export job.toml").exits(3).says(&["linked functions"]);
}

#[test]
fn each_row_of_what_may_differ_has_a_probe() {
    for page in ["language", "tensors"] {
        let text = fs::read_to_string(repository().join(format!("docs/{page}.md"))).unwrap();
        let probes = String::from_iter(
            files_in(&format!("tests/mac/{page}")).iter().map(|file| fs::read_to_string(file).unwrap()),
        );
        let rows = text
            .split_once("may differ from Apple")
            .unwrap()
            .1
            .lines()
            .filter_map(|line| line.strip_prefix("| "))
            .skip(1);
        let rows = Vec::from_iter(rows.map(|row| format!("// {}\n", row.split(" | ").next().unwrap())));
        assert!(rows.len() >= 4);
        rows.iter().for_each(|row| assert!(probes.contains(row), "{page} has no probe for {row}"));
    }
}
