//! Metal 4's tensor kernels: PyTorch's attention, and two published bugs beside their fixed versions.

use metal_assay::{Finding, Kind, Options, Severity};

use crate::fields::Fields;
use crate::harness::{Gpu, assert_clean};
use crate::numbers::Float::{self, Bf16, F16, F32};
use crate::numbers::{Output, random_bytes};
use crate::packages::{self, Package};
use crate::reference::{dot, multiply, softmax, transpose};

fn open(package: &Package, file: &str, chip: &str) -> Gpu {
    let mut options = Options::from_env().unwrap();
    options.set("device", chip).unwrap();
    package.open_with(options, &package.path(file))
}

#[track_caller]
fn assert_error_at(findings: &[Finding], kind: Kind, file: &str, line: u32) {
    let first = findings.first().expect("a finding");
    let position = first.position().unwrap();
    assert_eq!((first.kind, first.severity, position.line), (kind, Severity::Error, line), "{first}");
    assert!(position.file.ends_with(file), "{first}");
}

/// Runs the kernel for a layout of slots, with ragged tiles on both axes. Gives its output and the right values.
fn attend(gpu: &Gpu, layout: &str, ty: Float, tile: usize, is_causal: bool) -> (Output, Vec<f64>) {
    let (heads, queries, keys, width) = (2, 70_usize, 77, tile - 8);
    let (q, out) = (ty.random(0, heads * queries * width), ty.output(gpu, heads * queries * width));
    let ([k, v], scale) = ([1, 2].map(|seed| ty.random(seed, keys * width)), 0.125);
    let strides = |tokens| [0, tokens * width, width];
    let fields = Fields::default()
        .integers("B H D Dv qL kL gqa_factor", [1, heads, width, width, queries, keys, heads])
        .numbers("scale", [scale])
        .array("Q_strides", strides(queries))
        .array("K_strides", strides(keys))
        .array("V_strides", strides(keys))
        .array("O_strides", strides(queries));
    let (dtype, causal) = (if ty == F16 { "half" } else { "bfloat" }, u8::from(is_causal));
    let launch = gpu.kernel(&format!("prefill_attention_mpp_{layout}_{dtype}_bd{tile}_hm0_dc{causal}_ck0_mask{dtype}"));
    let launch = launch.input(&q.bytes).input(&k.bytes).input(&v.bytes).buffer(&out.buffer).fields(&fields);
    launch.at(7).buffer(&gpu.zeros::<f32>(heads * queries)).threadgroups([queries.div_ceil(64), heads], [32, 4]);

    let values = transpose(&v.values, width);
    let rows = q.values.chunks(width).enumerate().flat_map(|(row, query)| {
        let score = |(n, key)| if is_causal && n > row % queries { f64::NEG_INFINITY } else { scale * dot(query, key) };
        multiply(&softmax(&Vec::from_iter(k.values.chunks(width).enumerate().map(score))), &values, keys)
    });
    (out, rows.collect())
}

#[test]
#[ignore = "make test-corpora"]
fn torch_attention_is_right_with_each_chips_own_layout() {
    for (chip, own, other) in [("m4", "pre_a10", "a10"), ("m5", "a10", "pre_a10")] {
        let gpu = open(&packages::torch(), "attention", chip);
        for (ty, tile, is_causal) in [(F16, 64, false), (Bf16, 128, true)] {
            let (out, want) = attend(&gpu, own, ty, tile, is_causal);
            out.assert_close(chip, &want);
        }
        let (out, want) = attend(&gpu, other, F16, 64, false);
        assert!(out.values().iter().zip(want).any(|(got, want)| (got - want).abs() > 0.1), "{other} on {chip}");
    }
}

/// A product whose K is no multiple of the tile's 32.
fn ggml_product(package: Package, file: &str) -> (Vec<Finding>, Output, Vec<f64>) {
    let gpu = &open(&package.with_macro("GGML_METAL_HAS_TENSOR", "1"), file, "m5");
    let (rows, depth, vectors) = (64, 72, 20);
    let (weights, x, out) =
        (F16.random(0, rows * depth), F32.random(1, vectors * depth), F32.output(gpu, vectors * rows));
    let fields = Fields::default()
        .tensor("0", [depth, rows, 1, 1], 2)
        .tensor("1", [depth, vectors, 1, 1], 4)
        .tensor("", [rows, vectors, 1, 1], 4)
        .integers("r2 r3", [1, 1]);
    let launch = gpu.kernel("kernel_mul_mm_f16_f32").constant(700, true).constant(701, true);
    let launch = (702..706).fold(launch, |launch, index| launch.constant(index, 1_i16)).fields(&fields);
    let launch = launch.input(&weights.bytes).input(&x.bytes).buffer(&out.buffer).threadgroup_memory(0, 4096);
    (launch.findings([32, 4], [32, 4]), out, multiply(&x.values, &weights.values, depth))
}

#[test]
#[ignore = "make test-corpora"]
fn the_tail_of_k_in_whisper_cpp_is_found_and_llama_cpp_has_fixed_it() {
    let (findings, ..) = ggml_product(packages::whisper(), "ggml-metal");
    assert_error_at(&findings, Kind::OutOfBounds, "ggml-metal.metal", 9492);

    let (findings, out, want) = ggml_product(packages::llama(), "mul_mm");
    assert_clean(&findings);
    out.assert_within("mul_mm", &want, F16.tolerance());
}

/// A quantised product with more rows than a `short` can count. The last tile is ragged.
fn mlx_product(gpu: &Gpu) -> (Vec<Finding>, Output, Vec<f64>) {
    let (rows, width) = (32_768_usize + 40, 64);
    let (codes, x, out) = (random_bytes(0, width * width), F16.random(1, rows * width), F16.output(gpu, rows * width));
    let [scales, biases] = [1.0 / 128.0, -1.0].map(|value| F16.input(vec![value; width]).bytes);
    let launch = gpu.kernel("product").input(&codes).input(&scales).input(&biases).input(&x.bytes).buffer(&out.buffer);
    let findings =
        launch.each([width, width, rows].map(|size| size as i32)).findings([32, 2 * rows.div_ceil(64), 2], [32, 2, 2]);
    let weights = Vec::from_iter(codes.iter().map(|&code| f64::from(code) / 128.0 - 1.0));
    (findings, out, multiply(&x.values, &weights, width))
}

#[test]
#[ignore = "make test-corpora"]
fn the_short_count_of_rows_in_mlex_is_found_and_mlx_has_fixed_it() {
    let (findings, ..) = mlx_product(&open(&packages::mlex(), "quantized", "m5"));
    assert_error_at(&findings, Kind::IntegerOverflow, "quantized_nax.h", 1003);

    let (findings, out, want) = mlx_product(&open(&packages::mlx_tensors(), "quantized", "m5"));
    assert_clean(&findings);
    out.assert_close("product", &want);
}
