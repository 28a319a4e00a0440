//! Narrow floats, and the operations that C++ leaves undefined but a GPU survives.

use std::fmt::Debug;

use bytemuck::Pod;
use half::{bf16, f16};
use metal_assay::{Kind, Options};

use crate::BOTH_CHECKS;
use crate::harness::{Gpu, assert_clean, assert_same};

/// The value of `expression` for each pair `a`, `b`: one pair per lane, then the same pair in all lanes, which the
/// engine computes as scalars. Both are run with and without the default checks.
fn evaluate<T: Pod, R: Pod>(types: [&str; 2], expression: &str, pairs: &[[T; 2]]) -> Vec<Vec<R>> {
    let [input, output] = types;
    let kernel = |name, attribute| {
        format!(
            "kernel void {name}(device const {input}* in, device {output}* out, uint i [[{attribute}]]) {{
                {input} a = in[2 * i], b = in[2 * i + 1];
                out[i] = {expression};
            }}"
        )
    };
    let source = kernel("varying", "thread_position_in_grid") + &kernel("uniform", "threadgroup_position_in_grid");
    let results = BOTH_CHECKS.map(|checks| {
        let gpu = Gpu::with_options(Options { checks: checks.parse().unwrap(), ..Options::default() }, &source);
        [("varying", 64), ("uniform", 1)].map(|(name, threadgroup)| {
            let out = gpu.zeros::<R>(pairs.len());
            let mut findings =
                gpu.kernel(name).input(pairs.as_flattened()).buffer(&out).findings(pairs.len(), threadgroup);
            // Some expressions overflow on purpose.
            findings.retain(|finding| finding.kind != Kind::IntegerOverflow);
            assert_clean(&findings);
            out.to_vec()
        })
    });
    results.concat()
}

/// Compares on every pair of the values.
#[track_caller]
fn check<T: Pod, R: Pod + PartialEq + Debug>(
    types: [&str; 2],
    expression: &str,
    values: &[T],
    want: impl Fn(T, T) -> R,
) {
    let pairs: Vec<_> = values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect();
    for got in evaluate(types, expression, &pairs) {
        assert_same(expression, &got, pairs.iter().map(|&[a, b]| want(a, b)));
    }
}

fn fractions() -> impl Iterator<Item = f32> {
    (1..40).map(|n: i32| (n * 7919 % 1013 - 500) as f32 / 37.0).chain([3e-6, 1e-3])
}

#[test]
fn half_rounds_after_each_operation() {
    let values: Vec<_> = fractions().map(f16::from_f32).collect();
    check(["half"; 2], "(a + b) * a / b - 0.1h", &values, |a, b| (a + b) * a / b - f16::from_f32(0.1));
    check(["half", "float"], "a < b ? a : -b", &values, |a, b| f32::from(if a < b { a } else { -b }));
}

#[test]
fn bfloat_rounds_after_each_operation() {
    let values: Vec<_> = fractions().map(bf16::from_f32).collect();
    check(["bfloat"; 2], "(a + b) * a / b", &values, |a, b| (a + b) * a / b);
    check(["bfloat", "half"], "half(a < b ? a : -b)", &values, |a, b| f16::from_f32(if a < b { a } else { -b }.into()));
}

#[test]
fn narrowing_rounds_ties_to_even() {
    let values =
        [1.0, 0.5f32.powi(8), 3.0 * 0.5f32.powi(8), 0.5f32.powi(11), 3.0 * 0.5f32.powi(11), 65519.0, 3e-8, -0.0];
    check(["float", "ushort"], "as_type<ushort>(half(a + b))", &values, |a, b| f16::from_f32(a + b).to_bits());
    check(["float", "ushort"], "as_type<ushort>(bfloat(a + b))", &values, |a, b| bf16::from_f32(a + b).to_bits());
}

#[test]
fn float_to_integer_saturates() {
    let values =
        [0.0, -0.9, 1.9, -1.0, 200.5, -129.0, 7e4, 2147483648.0, -3e9, 5e9, 1e19, -1e30, f32::INFINITY, f32::NAN];
    check(["float", "uchar"], "uchar(a)", &values, |a, _| a as u8);
    check(["float", "short"], "short(a)", &values, |a, _| a as i16);
    check(["float", "int"], "int(a)", &values, |a, _| a as i32);
    check(["float", "uint"], "uint(a)", &values, |a, _| a as u32);
    check(["float", "long"], "long(a)", &values, |a, _| a as i64);
    check(["float", "ulong"], "ulong(a)", &values, |a, _| a as u64);
    check(["half", "char"], "char(a)", &values.map(f16::from_f32), |a, _| a.to_f32() as i8);
    check(["float", "int"], "int(1e30f) - int(NAN)", &[0f32], |_, _| i32::MAX);
}

#[test]
fn shift_counts_wrap() {
    let values = [1, -1, 5, 31, 32, 33, 63, 64, 100, i32::MIN, 0x1234_5678];
    check(["int"; 2], "(a << b) ^ (a >> b) ^ (uint(a) >> b) * 3", &values, |a, b| {
        a.wrapping_shl(b as u32) ^ a.wrapping_shr(b as u32) ^ (a as u32).wrapping_shr(b as u32).wrapping_mul(3) as i32
    });
    check(["long"; 2], "(a << b) ^ (a >> b)", &values.map(i64::from), |a, b| {
        a.wrapping_shl(b as u32) ^ a.wrapping_shr(b as u32)
    });
    check(["int"; 2], "a << 35", &values, |a, _| a << 3);
}

/// The language leaves the quotient by 0 open, so those lanes need only leave the others alone.
#[test]
fn division_never_traps() {
    let values = [0, 1, -1, 7, -7, 100_003, i32::MAX, i32::MIN];
    let expression = "(a / b ^ a % b * 5) * (b != 0)";
    check(["int"; 2], expression, &values, |a, b| {
        if b == 0 { 0 } else { a.wrapping_div(b) ^ a.wrapping_rem(b).wrapping_mul(5) }
    });
    check(["uint"; 2], expression, &values.map(|n| n as u32), |a, b| {
        a.checked_div(b).map_or(0, |quotient| quotient ^ (a % b).wrapping_mul(5))
    });
    check(["long"; 2], expression, &[0, -1, 3, 1 << 40, i64::MAX, i64::MIN], |a, b| {
        if b == 0 { 0 } else { a.wrapping_div(b) ^ a.wrapping_rem(b).wrapping_mul(5) }
    });
    check(["int"; 2], "b == 7 ? (a / 0 & 0) + 1 : 2", &values, |_, b| if b == 7 { 1 } else { 2 });
}

#[test]
fn only_an_approximate_result_keeps_its_precision_in_a_half_expression() {
    let gpu = Gpu::new(
        "kernel void k(device const float* x, device half* out) {
            half kept = half(precise::tanh(x[3]));
            out[0] = 1.0h + half(precise::tanh(x[0]));
            out[1] = 1.0h + kept;
            out[2] = 1.0h + half(x[1]);
            out[3] = 0.001h * half(precise::exp(x[2]));
        }",
    );
    let (x, out) = (1.880_859_4_f32, gpu.zeros::<f16>(4));
    gpu.kernel("k").input(&[x, x.tanh(), 12.0, x]).buffer(&out).threads(1, 1);
    let [once, twice] = [x.tanh(), f16::from_f32(x.tanh()).to_f32()].map(|tanh| f16::from_f32(1.0 + tanh));
    assert_ne!(once, twice);
    assert_same("out", &out.to_vec(), [once, twice, twice, f16::INFINITY]);
}
