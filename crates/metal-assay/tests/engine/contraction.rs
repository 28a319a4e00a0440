//! A product and a sum in one expression are rounded once, and no others.

use half::{bf16, f16};

use crate::harness::{Gpu, assert_same};

/// `a * b` is inexact and `c` nearly cancels it, so each way of rounding gives another result.
fn operands() -> Vec<[f32; 3]> {
    let triple = |index: u32| {
        let [a, b] = [index * 7 + 3, index * 11 + 5].map(|number| 1.0 + (number as f32).sqrt() / 64.0);
        [a, b, -(a * b) + (index % 3) as f32 / 4096.0]
    };
    (0..96).map(triple).collect()
}

/// Runs statements that set `r` from `a`, `b` and `c`, which have the type `T`.
#[track_caller]
fn check(types: &[&str], before: &str, statements: &str, want: impl Fn(f32, f32, f32) -> f32) {
    for ty in types {
        let gpu = Gpu::new(&format!(
            "typedef {ty} T;
            float last(float x) {{ return x; }}
            template <int N> float last(vec<float, N> x) {{ return x[N - 1]; }}
            float last(packed_float3 x) {{ return x.z; }}
            {before}
            kernel void k(device const packed_float3* in, device float* out, uint i [[thread_position_in_grid]]) {{
                T a = in[i].x, b = in[i].y, c = in[i].z, r;
                {statements};
                out[i] = last(r);
            }}"
        ));
        let (operands, out) = (operands(), gpu.zeros::<f32>(96));
        gpu.kernel("k").input(&operands).buffer(&out).threads(96, 32);
        assert_same(&format!("{ty}: {statements}"), &out.to_vec(), operands.iter().map(|&[a, b, c]| want(a, b, c)));
    }
}

const ALL: [&str; 4] = ["float", "float3", "float4", "packed_float3"];
const TWO: [&str; 2] = ["float", "float2"];

#[test]
fn one_expression_is_fused() {
    assert!(operands().iter().any(|&[a, b, c]| a.mul_add(b, c) != a * b + c));
    check(&ALL, "", "r = a * b + c", f32::mul_add);
    check(&ALL, "", "r = c; r += a * b", f32::mul_add);
    check(&TWO, "", "r = c + (a * b)", f32::mul_add);
    check(&TWO, "", "r = -c; r -= a * b", |a, b, c| (-a).mul_add(b, -c));
    check(&TWO, "", "T d = -c; r = a * b - d", f32::mul_add);
}

#[test]
fn of_two_products_the_first_is_fused() {
    check(&TWO, "", "r = a * b + c * 1.5f", |a, b, c| a.mul_add(b, c * 1.5));
}

#[test]
fn two_statements_are_not_fused() {
    check(&ALL, "", "T p = a * b; r = p + c", |a, b, c| a * b + c);
    check(&TWO, "T times(T x, T y) { return x * y; }", "r = times(a, b) + c", |a, b, c| a * b + c);
    check(&TWO, "#define ERROR T p = a * b; r = a * b - p", "ERROR", |a, b, _| a.mul_add(b, -(a * b)));
}

#[test]
fn a_pragma_holds_to_the_end_of_its_block() {
    let apart = |a: f32, b: f32, c: f32| a * b + c;
    check(&TWO, "#pragma METAL fp contract(off)", "r = a * b + c", apart);
    check(&TWO, "", "{\n#pragma METAL fp contract(off)\nr = a * b + c; }", apart);
    check(&TWO, "", "{\n#pragma METAL fp contract(off)\nr = a; } r = r * b + c", f32::mul_add);
    check(
        &TWO,
        "#pragma METAL fp contract(off)",
        "{ _Pragma(\"METAL fp contract(on)\") r = a * b + c; }",
        f32::mul_add,
    );
}

#[test]
fn narrow_types_are_rounded_once() {
    let gpu = Gpu::new(
        "template <typename T> kernel void k(device const T* in, device T* out, uint i [[thread_position_in_grid]]) {
            out[i] = in[3 * i] * in[3 * i + 1] + in[3 * i + 2];
        }
        template [[host_name(\"halves\")]] kernel void k(device const half*, device half*, uint);
        template [[host_name(\"bfloats\")]] kernel void k(device const bfloat*, device bfloat*, uint);",
    );
    // Each product lies halfway between two results, and the tiny term decides. A float would lose it.
    let halves = [[48.0, 683.0, 1e-7], [48.0, 683.0, -1e-7], [48.0, 685.0, -1e-7]];
    let out = gpu.zeros::<f16>(3);
    gpu.kernel("halves").input(&halves.map(|operands| operands.map(f16::from_f32))).buffer(&out).threads(3, 3);
    assert_same("halves", &out.to_vec(), [32800.0, 32768.0, 32864.0].map(f16::from_f32));
    let bfloats = [[3.0, 87.0, 1e-9], [3.0, 87.0, -1e-9]];
    let out = gpu.zeros::<bf16>(2);
    gpu.kernel("bfloats").input(&bfloats.map(|operands| operands.map(bf16::from_f32))).buffer(&out).threads(2, 2);
    assert_same("bfloats", &out.to_vec(), [262.0, 260.0].map(bf16::from_f32));
}
