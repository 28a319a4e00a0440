//! The rules of Metal's API that depend on types, formats and devices, and the answers that go with them.

use super::PROGRAMS;
use crate::support::{Folder, assert_contains};

fn built() -> Folder {
    let folder = Folder::copy_of(PROGRAMS);
    folder.build("validation", "");
    folder
}

#[test]
fn each_broken_rule_is_an_error_and_its_fix_is_clean() {
    let folder = built();
    let cases = [
        ("constant-type", "m1", "api-misuse", "of type `int`"),
        ("unspecialised", "m1", "api-misuse", "is not specialised"),
        ("version", "m1", "compile-error", "needs metal3.1"),
        ("read-usage", "m1", "invalid-binding", "its usage does not allow"),
        ("write-usage", "m1", "invalid-binding", "allows only reading"),
        ("write-565", "m1", "unsupported-feature", "`b5g6r5Unorm`"),
        ("write-srgb", "mac2", "unsupported-feature", "cannot write"),
        ("read-write", "m1", "unsupported-feature", "`access::read_write`"),
        ("atomic", "m1", "invalid-binding", "`r8Uint`"),
        ("filter", "a14", "unsupported-feature", "filters a texture of `r32Float`"),
        ("texture-fence", "m1", "data-race", ""),
        ("border", "a13", "unsupported-feature", "border colours"),
        ("heap", "m1", "api-misuse", "heap with private storage"),
        ("linear", "m1", "api-misuse", "multiples of 16"),
        ("linear", "a11", "api-misuse", "multiples of 64"),
        ("wide", "m5", "api-misuse", "32768"),
        ("cubes", "m1", "api-misuse", "341"),
        ("most-threads", "m1", "invalid-dispatch", "declares 2048 threads"),
        ("library-threads", "m1", "invalid-dispatch", "at most 32"),
        ("required", "m1", "invalid-dispatch", "requires 64"),
        ("multiple", "m1", "invalid-dispatch", "a multiple of 32"),
        ("immutable", "m1", "api-misuse", "immutable"),
        ("sampler-argument", "m1", "api-misuse", "does not support argument buffers"),
        ("blit-format", "m1", "api-misuse", "`r32Float` to `rgba8Unorm`"),
        ("blit-bytes", "mac2", "api-misuse", "multiples of 4"),
        ("blit-rows", "m1", "api-misuse", "rows of 9"),
        ("queue", "m1", "api-misuse", "2 others are not committed"),
        ("far-offset", "m1", "invalid-binding", "more than 32 bits"),
    ];
    for (name, device, kind, message) in cases {
        let finding = folder.check(&format!("--device {device} -- ./validation {name} bad")).exits(1).finding(kind);
        assert_contains(finding["message"].as_str().unwrap(), &[message]);
        folder.check(&format!("--device {device} -- ./validation {name}")).finds_nothing();
    }
}

#[test]
fn options_bindings_and_views_give_their_values() {
    let folder = built();
    let printed = |arguments: &str| folder.exec(arguments).exits(0);
    assert!(printed("-- ./validation values").stdout.starts_with("1\n2\n6\n2\n10\n10\n5120\n2 1\n1 0 0\n"));
    printed("-- ./validation reflection");
    printed("-- ./validation reset");

    let logged = printed("-- ./validation logs");
    assert_eq!(logged.stdout, "0\napp math 4 value 7\n0\n0\n");
    assert!(!logged.stderr.contains("value 7"), "{}", logged.stderr);

    let facts = [("a11", "0 16 2 64"), ("a13", "0 128 2 16"), ("a17", "1 500000 2 16"), ("mac2", "1 1024 1 256")];
    for (device, want) in facts {
        assert_eq!(printed(&format!("--device {device} -- ./validation facts")).stdout.lines().next(), Some(want));
    }
}

#[test]
fn the_flags_of_xcrun_are_settings_of_their_own() {
    let folder = Folder::with_kernel(
        "#if __METAL_VERSION__ != 310 || !defined(__FAST_MATH__) || defined(__METAL_MATH_FP32_FUNCTIONS_FAST__)
         #error
         #endif",
    );
    let flags = "-fmetal-math-fp32-functions=precise -fmetal-math-mode=fast";
    folder.assay(&format!("xcrun metal -c {flags} -std=metal3.1 k.metal")).exits(0);
    folder.assay(&format!("xcrun metal -c {flags} k.metal")).exits(1);
    folder.assay("xcrun metal -c -std=metal9 k.metal").exits(2).says(&["`metal9`"]);
}

#[test]
fn an_archive_without_the_newer_settings_keeps_its_meaning() {
    let folder = Folder::copy_of(PROGRAMS);
    let source =
        r#"kernel void add(device int* data, constant int& amount) { data[3] = metal::tanh(amount * 10.0f) == 1; }"#;
    let entry = serde_json::json!([{ "main": "", "files": { "": [source] }, "include": [], "defines": [], "math": 2 }]);
    std::fs::remove_file(folder.path("kernels.metal")).unwrap();
    folder.write("default.metallib", format!("MTLB assay sources 1\n{entry}\nENDT"));
    assert_eq!(folder.build("faulty", "").exec("-- ./faulty early-read").stdout, "1\n");
}

#[test]
fn jobs_and_checks_choose_the_language_and_the_arithmetic() {
    let folder = Folder::with_kernel(
        "kernel void k(device float* v) { v[1] = v[0] * v[0] - 1; v[2] = isnan(tanh(v[0] + 50)); v[3] = __METAL_VERSION__; }",
    );
    let x = 1.0 + 12f32.exp2().recip();
    let cases = [
        ("", [x.mul_add(x, -1.0), 1.0, 320.0]),
        ("math = 'safe'\nstd = 'metal3.0'", [x.mul_add(x, -1.0), 0.0, 300.0]),
        ("math = 'safe'\nmath_functions = 'fast'\nfp_contract = 'off'", [x * x - 1.0, 1.0, 320.0]),
    ];
    for (keys, [fused, is_nan, version]) in cases {
        folder.write(
            "job.toml",
            format!(
                "source = 'k.metal'\n{keys}
                buffers.v = {{ type = 'float', values = [{x:?}, 0, 0, 0] }}
                step = [{{ dispatch = 'k', threads = [1], threads_per_threadgroup = [1], bind.v = 'v' }}]
                expect.v = {{ values = [{x:?}, {fused:?}, {is_nan}, {version}], atol = 0, rtol = 0 }}"
            ),
        );
        folder.run("job.toml").finds_nothing();
    }
    folder.assay("check --std metal3.1 k.metal").exits(0);
    folder.assay("check --std metal4.1 k.metal").exits(0);
}

#[test]
fn a_survey_knows_the_features_of_textures_votes_and_fences() {
    let folder = Folder::with_kernel(
        "kernel void vote(device bool* o) { *o = quad_any(*o); }
         kernel void atomics(texture2d<uint, access::read_write> t) { t.atomic_fetch_add(0, 1); }
         kernel void cube(texturecube<uint, access::read_write> t) { t.atomic_fetch_add(0, 0, 1); }
         kernel void arrayed(array<texture2d<float, access::write>, 2> t) { t[1].write(1, 0); }
         kernel void fence(device int* o) { atomic_thread_fence(mem_flags::mem_device, memory_order_seq_cst); }
         kernel void shared(coherent(device) device int* o) { *o = 1; }
         kernel void border(device float4* o, texture2d<float> t) {
             constexpr sampler s(address::clamp_to_border);
             *o = t.sample(s, 2);
         }
         kernel void edge(device float4* o, texture2d<float> t, sampler s) { *o = t.sample(s, 2); }",
    );
    let kernels = folder.assay("check k.metal --device all --format json").exits(0).list("kernels");
    let oldest = Vec::from_iter(kernels.iter().map(|kernel| kernel["oldest_chip"].as_str().unwrap()));
    assert_eq!(oldest, ["a13", "a13", "a19", "a13", "a13", "a13", "a14", "a11"]);
}

#[test]
fn a_header_that_asks_for_a_later_system_is_told_no() {
    let folder = Folder::copy_of(PROGRAMS);
    folder.write("lib/inner.h", "static int is_later(void) { if (@available(macOS 26, *)) return 1; return 0; }");
    folder.write("lib/outer.h", "#import \"../lib/inner.h\"\n");
    folder.write("asks.m", "#import <Metal/Metal.h>\n#import <outer.h>\nint main(void) { return 40 + is_later(); }");
    let program = folder.build("asks", "-I lib").path("asks");
    assert_eq!(std::process::Command::new(program).status().unwrap().code(), Some(40));
}
