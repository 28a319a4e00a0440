//! `assay devices`, and the features that a device lacks.

use serde_json::{Value, json};

use crate::support::{Folder, assert_contains, lines_in};

fn names(records: &[Value]) -> String {
    records.iter().map(|record| record["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// The devices that a surveyed kernel has this answer for.
fn with_support(kernel: &Value, support: &str) -> String {
    let devices = kernel["devices"].as_array().unwrap().iter();
    names(&Vec::from_iter(devices.filter(|device| device["support"] == support).cloned()))
}

#[test]
fn devices_are_filtered_by_name_feature_and_family() {
    let listed =
        |filter: &str| Folder::new().assay(&format!("devices {filter} --format json")).exits(0).list("devices");
    assert_eq!(listed("").len(), 16);
    assert_eq!(names(&listed("--feature 64-bit-atomics")), "m2 a17 a18 m3 m4 a19 m5 paravirtual");
    assert_eq!(names(&listed("--feature simdgroup_matrix --family mac2")), "m1 m2 m3 m4 m5 paravirtual");
    let [a13, mac2] = &listed("MAC2 --device a13 --feature simd_sum")[..] else { panic!("two devices were named") };
    assert_eq!((&a13["features"]["simd-permute"], &a13["features"]["simd-reduction"]), (&json!("yes"), &json!("no")));
    assert_eq!((&mac2["limits"]["constant_offset_alignment"], &mac2["unified_memory"]), (&json!(32), &json!(false)));
}

#[test]
fn the_table_of_devices_is_for_people() {
    let folder = Folder::new();
    let shown = folder.assay("devices a13 m2").exits(0).stdout;
    let words = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_contains(&words, &["a13 A13 Apple6 m2 M2 Apple8, Mac2, Metal3", "simd-reduction no yes", "buffer-slots 31"]);
    assert_contains(&folder.assay("devices a11 --family metal3").exits(0).stdout, &["no device matches"]);
    folder.assay("devices m9").exits(2).says(&["no device `m9`", "`paravirtual`"]);
    folder.assay("devices --feature simd-reductions").exits(2).says(&["did you mean `simd-reduction`"]);
}

#[test]
fn simd_sum_is_an_error_a_warning_or_clean_by_device() {
    let folder = Folder::copy_of("examples/gpu-families");
    let outcome = folder.run("faulty.toml").exits(1);
    let finding = outcome.finding("unsupported-feature");
    assert_eq!((lines_in(&finding, "total.metal"), outcome.list("dispatches").len()), (vec![9], 0));
    assert_contains(&finding["notes"].to_string(), &["A14"]);
    assert_eq!(
        folder.run("faulty.toml --device paravirtual").exits(0).finding("unsupported-feature")["severity"],
        "warning"
    );
    for job in ["faulty.toml --device a14", "faulty.toml --device m2", "faulty.toml --checks bounds", "fixed.toml"] {
        folder.run(job).finds_nothing();
        assert_eq!(folder.saved::<i32>("total"), [(0..32).sum::<i32>()]);
    }
}

#[test]
fn a_suppressed_feature_does_not_stop_the_pipeline() {
    let folder = Folder::copy_of("examples/gpu-families");
    folder.write("known.toml", "version = 1\n[[suppress]]\nkind = 'unsupported-feature'\n");
    assert_eq!(folder.run("faulty.toml --suppress known.toml").finds_nothing().list("dispatches").len(), 1);
}

#[test]
fn an_unknown_function_constant_makes_only_what_it_guards_a_warning() {
    let bodies = [
        ("guarded", "if (quick) data[i] = simd_sum(data[i]);", "maybe"),
        ("derived", "if (i < 9 && !slow) for (int k = 0; k < data[0]; k++) data[i] = simd_max(data[i]);", "maybe"),
        ("chosen", "data[i] = quick ? simd_sum(data[i]) : 0;", "maybe"),
        ("returned", "if (!quick) { data[i] = 0; return; } data[i] = simd_sum(data[i]);", "maybe"),
        ("in_a_loop", "for (int k = 0; k < data[0]; k++) { if (quick) data[i] = simd_sum(k); data[k]++; }", "maybe"),
        ("after", "if (quick) data[i] = 1; if (i < 9) data[i] = simd_sum(data[i]);", "no"),
        ("after_a_loop", "for (int k = 0; k < count; k++) data[k] = 1; data[i] = simd_sum(data[i]);", "no"),
        ("both", "if (quick) data[i] = simd_sum(data[i]); data[i] = simd_min(data[i]);", "no"),
        ("never", "if (sizeof(int) == 2) data[i] = simd_sum(data[i]);", "yes"),
    ];
    let kernels = bodies.map(|(name, body, _)| {
        format!("kernel void {name}(device int* data, uint i [[thread_position_in_grid]]) {{ {body} }}\n")
    });
    let folder = Folder::with_kernel(&format!(
        "constant bool quick [[function_constant(0)]];\nconstant int count [[function_constant(1)]];\n\
         constant bool slow = !quick;\n{}",
        kernels.concat()
    ));
    let surveyed = folder.assay("check k.metal --device all --format json").exits(0).list("kernels");
    for ((name, _, support), kernel) in bodies.into_iter().zip(surveyed) {
        assert!(with_support(&kernel, support).contains("a13"), "{name}: {kernel}");
    }
    let guarded =
        |more: &str| folder.assay(&format!("check k.metal --device a13 --kernel guarded --format json {more}"));
    assert_eq!(guarded("").exits(0).finding("unsupported-feature")["severity"], "warning");
    guarded("--constant quick=false").finds_nothing();
    guarded("--constant quick=true").exits(1);
}

#[test]
fn each_feature_is_told_from_its_neighbours() {
    let cases = [
        ("f[i] = exp(f[i]) + half(f[size_t(i) * 3]) + mulhi(i, i);", "", "a11"),
        ("f[i] = quad_shuffle_xor(f[i], 1);", "", "a11"),
        ("f[i] = quad_any(i > 2);", "quad-votes", "a13"),
        ("f[i] = simd_broadcast(float2(f[i]), 0).y;", "simd-permute", "a13"),
        ("f[i] = simd_any(i > 2);", "simd-permute", "a13"),
        ("f[i] = simd_shuffle_and_fill_up(f[i], 0.0f, 1);", "simd-shift-and-fill", "a14"),
        ("f[i] = simd_prefix_exclusive_sum(f[i]);", "simd-reduction", "a14"),
        ("f[i] = quad_sum(f[i]);", "quad-reduction", "a14"),
        ("simdgroup_float8x8 m; simdgroup_load(m, f); simdgroup_store(m * m, f);", "simd-matrix", "a14"),
        ("f[i] = float(bfloat(f[i]));", "bfloat", "a13"),
        ("((device bfloat*)f)[i] = 1;", "bfloat", "a13"),
        ("atomic_fetch_add_explicit((device atomic_int*)f, 1, memory_order_relaxed);", "", "a11"),
        ("atomic_fetch_add_explicit((device atomic_float*)f, 1, memory_order_relaxed);", "float-atomics", "a14"),
        ("atomic_max_explicit((device atomic_ulong*)f, i, memory_order_relaxed);", "64-bit-atomics", "m2"),
        ("((device long*)f)[i] *= 3;", "int64-math", "a11"),
        ("os_log_default.log(\"%u\", i);", "shader-logging", "a13"),
    ];
    let kernels = cases.iter().enumerate().map(|(index, (body, ..))| {
        format!("kernel void k{index}(device float* f, uint i [[thread_position_in_grid]]) {{ {body} }}\n")
    });
    let outcome = Folder::with_kernel(&String::from_iter(kernels)).assay("check k.metal --device all --format json");
    let surveyed = outcome.exits(0).list("kernels");
    assert_eq!(surveyed.len(), cases.len());
    for ((body, feature, oldest), kernel) in cases.into_iter().zip(surveyed) {
        let features = Vec::from_iter(feature.split_whitespace());
        assert_eq!((&kernel["features"], &kernel["oldest_chip"]), (&json!(features), &json!(oldest)), "{body}");
    }
}

#[test]
fn a_feature_in_a_helper_shows_the_call_too() {
    let folder = Folder::with_kernel(
        "float total(float x) { return simd_sum(x); }\nkernel void k(device float* f) {\n*f = total(*f);\n*f = simd_max(*f); }",
    );
    let finding = folder.assay("check k.metal --device a11 --format json").exits(1).finding("unsupported-feature");
    assert_eq!(lines_in(&finding, "k.metal"), [3, 5, 6]);
}

#[test]
fn mac2_takes_fourteen_constant_arguments() {
    let kernel = |name: &str, count: usize| {
        let (arguments, uses): (String, String) =
            (0..count).map(|index| (format!(", constant int& c{index}"), format!(" + c{index}"))).unzip();
        format!("kernel void {name}(device int* sum{arguments}) {{ *sum = 0{uses}; }}\n")
    };
    let folder = Folder::with_kernel(&(kernel("enough", 14) + &kernel("too_many", 15)));
    let surveyed = folder.assay("check k.metal --device all --format json").exits(0).list("kernels");
    assert_eq!(Vec::from_iter(surveyed.iter().map(|kernel| with_support(kernel, "no"))), ["", "mac2"]);
    folder.assay("check k.metal --device mac2").exits(1).says(&["`too_many` uses 15 `constant` arguments"]);
}

#[test]
fn a_barrier_after_an_early_return_is_wrong_on_mac2_alone() {
    let folder = Folder::with_kernel(
        "kernel void k(device int* data, uint i [[thread_position_in_grid]]) {\nif (i >= 40) return;\n\
         threadgroup_barrier(mem_flags::mem_device);\ndata[i] = 1; }",
    );
    let job = |threads: usize| {
        format!(
            "buffers.data = {{ type = 'int', count = 40 }}\n[[step]]\ndispatch = 'k'\nthreads = [{threads}]\n\
             threads_per_threadgroup = [64]\nbind = {{ data = 'data' }}"
        )
    };
    folder.run_text(&job(64)).finds_nothing();
    let finding = folder.run("job.toml --device mac2").exits(1).finding("barrier-divergence");
    assert_eq!(lines_in(&finding, "k.metal")[0], 5);
    folder.run_text(&format!("device = 'mac2'\n{}", job(40))).finds_nothing();
}

#[test]
fn the_families_example_shows_the_real_table() {
    let folder = Folder::copy_of("examples/gpu-families");
    let page = folder.read("README.md");
    let table = page.split("```").find_map(|block| block.strip_prefix("text\n")).unwrap();
    folder.assay("check total.metal --device all").exits(0).says(&[table]);
    folder.assay("run fixed.toml --device all").exits(2);
}
