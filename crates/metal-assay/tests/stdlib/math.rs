//! Math functions keep to the specification's error bounds, against `f64`.

use std::f64::consts::PI;

use half::f16;
use metal_assay::{CompileOptions, Device, Kind, MathFloatingPointFunctions, MathMode};
use rand::Rng;

use crate::harness::{Gpu, succeed};
use crate::support::{check_conditions, evaluate, random};

/// A call on `x`, `y` and `z`, the bound for a precise float in ulps, and the true value.
type Case = (&'static str, f64, fn(f64, f64, f64) -> f64);
const ROUNDED: f64 = 0.5;

const UNARY: &[Case] = &[
    ("exp(x)", 4.0, |x, _, _| x.exp()),
    ("exp2(x)", 4.0, |x, _, _| x.exp2()),
    ("exp10(x)", 4.0, |x, _, _| 10f64.powf(x)),
    ("log(x)", 4.0, |x, _, _| x.ln()),
    ("log2(x)", 2.0, |x, _, _| x.log2()),
    ("log10(x)", 4.0, |x, _, _| x.log10()),
    ("sin(x)", 4.0, |x, _, _| x.sin()),
    ("cos(x)", 4.0, |x, _, _| x.cos()),
    ("sincos(x, second)", 4.0, |x, _, _| x.sin()),
    ("sincos(x, second) * 0 + second", 4.0, |x, _, _| x.cos()),
    ("tan(x)", 6.0, |x, _, _| x.tan()),
    ("sinpi(x)", 4.0, |x, _, _| sinpi(x)),
    ("cospi(x)", 4.0, |x, _, _| cospi(x)),
    ("tanpi(x)", 6.0, |x, _, _| sinpi(x) / cospi(x)),
    ("asin(x)", 4.0, |x, _, _| x.asin()),
    ("acos(x)", 4.0, |x, _, _| x.acos()),
    ("atan(x)", 5.0, |x, _, _| x.atan()),
    ("sinh(x)", 4.0, |x, _, _| x.sinh()),
    ("cosh(x)", 4.0, |x, _, _| x.cosh()),
    ("tanh(x)", 5.0, |x, _, _| x.tanh()),
    ("asinh(x)", 4.0, |x, _, _| x.asinh()),
    ("acosh(x)", 4.0, |x, _, _| x.acosh()),
    ("atanh(x)", 5.0, |x, _, _| x.abs().atanh().copysign(x)),
    ("sqrt(x)", ROUNDED, |x, _, _| x.sqrt()),
    ("rsqrt(x)", ROUNDED, |x, _, _| 1.0 / x.sqrt()),
    ("fabs(x)", 0.0, |x, _, _| x.abs()),
    ("abs(x)", 0.0, |x, _, _| x.abs()),
    ("floor(x)", 0.0, |x, _, _| x.floor()),
    ("ceil(x)", 0.0, |x, _, _| x.ceil()),
    ("trunc(x)", 0.0, |x, _, _| x.trunc()),
    ("round(x)", 0.0, |x, _, _| x.round()),
    ("rint(x)", 0.0, |x, _, _| x.round_ties_even()),
    ("fract(x)", 1.0, |x, _, _| if x.is_infinite() { 0.0 } else { (x - x.floor()).min(1.0 - f64::EPSILON) + 0.0 * x }),
    ("modf(x, second)", 0.0, |x, _, _| if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x)),
    ("frexp(x, exponent)", 0.0, |x, _, _| if x.is_normal() { x / (x.abs().log2().floor() + 1.0).exp2() } else { x }),
    ("ldexp(frexp(x, exponent), exponent)", 0.0, |x, _, _| x),
    ("ldexp(x, -20)", ROUNDED, |x, _, _| x / 1_048_576.0),
    ("ldexp(x, INT_MAX)", 0.0, |x, _, _| x * 1e200),
    ("sign(x)", 0.0, |x, _, _| if x.is_nan() { 0.0 } else { f64::from(x != 0.0).copysign(x) }),
    ("saturate(x) + 0", 0.0, |x, _, _| if x > 0.0 { x.min(1.0) } else { 0.0 }),
];

/// Adding 0 hides the sign of a zero, where the specification leaves it open.
const OTHERS: &[Case] = &[
    ("pow(x, y)", 16.0, |x, y, _| x.powf(y)),
    ("powr(x, y)", 16.0, |x, y, _| (y * x.ln()).exp()),
    ("atan2(x, y)", 6.0, |x, y, _| x.atan2(y)),
    ("fmod(x, y)", 0.0, |x, y, _| x % y),
    ("divide(x, y)", ROUNDED, |x, y, _| x / y),
    ("copysign(x, y)", 0.0, |x, y, _| x.copysign(y)),
    ("fdim(x, y)", ROUNDED, |x, y, _| if x <= y { 0.0 } else { x - y }),
    ("step(x, y)", 0.0, |x, y, _| if y < x { 0.0 } else { 1.0 }),
    ("fma(x, y, z)", ROUNDED, f64::mul_add),
    ("fmax(x, y) + 0", 0.0, |x, y, _| x.max(y) + 0.0),
    ("fmin(x, y) + 0", 0.0, |x, y, _| x.min(y) + 0.0),
    ("max(x, y) + 0", 0.0, |x, y, _| x.max(y) + 0.0),
    ("min(x, y) + 0", 0.0, |x, y, _| x.min(y) + 0.0),
    ("fmax3(x, y, z) + 0", 0.0, |x, y, z| x.max(y).max(z) + 0.0),
    ("fmin3(x, y, z) + 0", 0.0, |x, y, z| x.min(y).min(z) + 0.0),
    ("clamp(x, y, z) + 0", 0.0, |x, y, z| x.max(y).min(z) + 0.0),
];

fn sinpi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    let folded = if turn < 0.5 { turn } else { (1.0 - turn).max(turn - 2.0) };
    (folded * PI).sin() * x.signum()
}

fn cospi(x: f64) -> f64 {
    sinpi(0.5 - x.abs() % 2.0) + 0.0
}

/// A floating-point format, by its digits and the exponents of its smallest and largest normal numbers.
struct Format(i32, i32, i32);
const FLOAT: Format = Format(24, -126, 127);
const HALF: Format = Format(11, -14, 15);

/// A subnormal float counts as zero. No `half` is that small.
fn flushed(x: f64) -> f64 {
    if x.abs() < f32::MIN_POSITIVE.into() { 0f64.copysign(x) } else { x }
}

impl Format {
    fn ulps(&self, got: f64, want: f64) -> f64 {
        // A result within the bound of the smallest normal number may fall on either side of it.
        let least = f64::from(f32::MIN_POSITIVE).copysign(want);
        let as_least = if got == 0.0 { self.distance(least, want) } else { f64::INFINITY };
        self.distance(got, want).min(self.distance(flushed(got), flushed(want))).min(as_least)
    }

    fn distance(&self, got: f64, want: f64) -> f64 {
        let Self(digits, lowest, highest) = *self;
        if got.is_nan() || want.is_nan() {
            return if got.is_nan() == want.is_nan() { 0.0 } else { f64::INFINITY };
        }
        if got.is_sign_negative() != want.is_sign_negative() {
            return f64::INFINITY;
        }
        // Infinity counts as the number after the largest.
        let [got, want] = [got, want].map(|x| x.abs().min(2f64.powi(highest + 1)));
        (got - want).abs() / 2f64.powi((want.log2().floor() as i32).clamp(lowest, highest) + 1 - digits)
    }
}

/// Runs the cases on `rows` of the Metal type `name`. `excess` says how far a result is outside its bound.
#[track_caller]
fn check<T: bytemuck::Pod + Into<f64>>(
    name: &str,
    namespace: &str,
    cases: &[Case],
    rows: &[[T; 3]],
    excess: impl Fn(&Case, f64, f64, f64) -> f64,
) {
    let setup = format!("{name} x = in[0], y = in[1], z = in[2], second; int exponent;");
    let calls = cases.iter().map(|case| format!("{namespace}::{}", case.0));
    let mut failures = vec![];
    for (case, results) in cases.iter().zip(evaluate::<T, T, 3>((name, name), &setup, calls, rows)) {
        let outcomes = rows.iter().zip(results).map(|(row, got)| {
            let ([x, y, z], got) = (row.map(|x| flushed(x.into())), got.into());
            let want = case.2(x, y, z);
            (excess(case, x, got, want), [x, y, z], got, want)
        });
        let (excess, row, got, want) = outcomes.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        if excess > 1e-6 {
            failures.push(format!("{} is {got:?}, not {want:?}, for {row:?}: {excess} ulps too far", case.0));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Edges of the format and of the functions' ranges, and the floats nearest to a multiple of pi / 2.
fn special_floats() -> Vec<f32> {
    let edges = [0.0, 1e-45, f32::MIN_POSITIVE, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 10.0, 8_388_608.0, f32::MAX];
    let ranges = [38.53184, 44.36142, 87.33654, 88.72283, 89.41599, 103.97208, 126.0, 128.0, 149.0, 1.8446744e19];
    let turns = [std::f32::consts::PI, 252.89821, 16_367_173.0 * 2f32.powi(72), 16_367_173.0 * 2f32.powi(73)];
    let near = [&edges[..], &ranges, &turns].concat().into_iter().flat_map(|x| [x.next_down(), x, x.next_up()]);
    near.flat_map(|x| [x, -x]).chain([f32::NAN]).collect()
}

/// Every pair of special values, then random ones: of any size, and of the sizes that kernels use.
fn float_rows() -> Vec<[f32; 3]> {
    let (special, mut random) = (special_floats(), random());
    let mut rows: Vec<_> = special.iter().flat_map(|&x| special.iter().map(move |&y| [x, y, -x * y])).collect();
    let any = |bits| Some(f32::from_bits(bits)).filter(|x| !x.is_nan()).unwrap_or(f32::NAN);
    rows.extend((0..20_000).map(|_| [0; 3].map(|_| any(random.random()))));
    for size in [1.0, 4.0, 150.0] {
        rows.extend((0..15_000).map(|_| [0; 3].map(|_| random.random_range(-size..size) as f32)));
    }
    rows
}

#[test]
fn precise_floats() {
    let cases = [UNARY, OTHERS].concat();
    check("float", "precise", &cases, &float_rows(), |case, _, got, want| FLOAT.ulps(got, want) - case.1);
}

/// They keep the precise bounds, which are tighter than their own, apart from what is listed here.
#[test]
fn fast_floats() {
    check("float", "fast", UNARY, &float_rows(), |&(call, bound, _), x, got, want| {
        let overflows = |exponent: f64| (exponent.exp() as f32).is_infinite();
        let (want, bound) = match call.split('(').next().unwrap() {
            "sinh" | "cosh" if overflows(x.abs()) => (want * f64::INFINITY, 0.0),
            "asinh" | "acosh" if ((x * x) as f32).is_infinite() => (want * f64::INFINITY, 0.0),
            "tanh" if overflows(2.0 * x) => (f64::NAN, 0.0),
            "rsqrt" => (want, 2.0),
            "tan" if x.abs() > 100.0 => return 0.0,
            "sin" | "cos" | "sincos" if x.abs() > 100.0 && x.is_finite() => {
                return (got - want).abs() / (3e-7 + x.abs() * 1e-15) - 1.0
                    + f64::from(got.abs() > 1.0 || got.is_nan());
            }
            _ => (want, bound),
        };
        FLOAT.ulps(got, want) - bound
    });
}

#[test]
fn every_half() {
    let mut random = random();
    let quiet = |bits| Some(f16::from_bits(bits)).filter(|x| !x.is_nan()).unwrap_or(f16::NAN);
    let rows: Vec<_> = (0..=u16::MAX).map(|x| [x, random.random(), random.random()].map(quiet)).collect();
    let cases = [UNARY, OTHERS].concat();
    check("half", "metal", &cases, &rows, |case, _, got, want| HALF.ulps(got, want) - case.1.min(1.0));
}

#[test]
fn neighbours_exponents_and_classes() {
    let special = Vec::from_iter(special_floats().into_iter().filter(|x| !x.is_subnormal()));
    let rows: Vec<_> = special.iter().flat_map(|&x| special.iter().map(move |&y| [x, y])).collect();
    type Reference = fn(f32, f32) -> i32;
    let cases: [(&str, Reference); 9] = [
        ("isunordered(x, y) ? isnan(nextafter(x, y)) : as_type<int>(nextafter(x, y))", |x, y| {
            let next = [y, x.next_up(), x.next_down()][usize::from(x < y) + 2 * usize::from(x > y)];
            if x.is_nan() || y.is_nan() { 1 } else { next.to_bits() as i32 }
        }),
        ("ilogb(x)", |x, _| if x.is_nan() { i32::MIN } else { f64::from(x).abs().log2().floor() as i32 }),
        ("isnan(x)", |x, _| x.is_nan().into()),
        ("isinf(x)", |x, _| x.is_infinite().into()),
        ("isfinite(x)", |x, _| x.is_finite().into()),
        ("isnormal(x)", |x, _| x.is_normal().into()),
        ("signbit(x)", |x, _| x.is_sign_negative().into()),
        ("isordered(x, y)", |x, y| x.partial_cmp(&y).is_some().into()),
        ("isinf(bfloat2(x, y)).y", |_, y| half::bf16::from_f32(y).is_infinite().into()),
    ];
    let results = evaluate::<f32, i32, 2>(("float", "int"), "float x = in[0], y = in[1];", cases.map(|c| c.0), &rows);
    for ((call, want), got) in cases.iter().zip(results) {
        crate::harness::assert_same(call, &got, rows.iter().map(|&[x, y]| want(x, y)));
    }
}

/// Programs compare these with `==` or truncate them, although no bound promises it.
#[test]
fn values_that_programs_expect_to_be_exact() {
    check_conditions(
        "float zero = in[0], one = zero + 1;",
        &[
            "exp(zero) == 1 && precise::exp(zero) == 1 && exp2(10 * one) == 1024 && exp10(3 * one) == 1000",
            "log(one) == 0 && log2(1024 * one) == 10 && log10(1000 * one) == 3",
            "cos(zero) == 1 && sin(M_PI_2_F * one) == 1 && cospi(one) == -1 && acos(one) == 0",
            "cosh(zero) == 1 && tanh(20 * one) == 1 && tanh(-100 * one) == -1",
            "pow(10 * one, 3) == 1000 && pow(-3 * one, 3) == -27 && pow(81 * one, 0.5) == 9",
            "fract(-1e-20 * one) < 1 && fract(half(-1e-5 * one)) < 1",
            "nextafter(half(one), 2.0h) == 1 + HALF_EPSILON && nextafter(half(zero), -1.0h) == -0x1p-24h",
            // The sum is just under a tie between two halves, and on it as a float.
            "fma(half(1.5 * one), 1.0009765625h, -0x1p-24h) == 1.5009765625h",
            "mix(2 * one, 6, 0.25) == 3 && smoothstep(1, 3, 2 * one) == 0.5 && smoothstep(1, 3, 9 * one) == 1",
            "median3(one, 7.0, 3.0) == 3 && fmedian3(5 * one, 7, 3) == 5",
            "max3(one, 7.0, 3.0) == 7 && min3(one, 7.0, 3.0) == 1",
            "__metal_tanh(50 * one, __METAL_PRECISE_MATH__) == 1 && isnan(__metal_tanh(50 * one, __METAL_FAST_MATH__))",
        ],
    );
}

#[test]
fn vectors_go_by_component() {
    check_conditions(
        "float4 v = float4(0.5, -1.25, 3, 40) + in[0], c; int4 e; half3 h = half3(v.xyz), whole;",
        &[
            "all(exp(v) == float4(exp(v.x), exp(v.y), exp(v.z), exp(v.w)))",
            "all(precise::atan2(v.xy, v.zw) == float2(precise::atan2(v.x, v.z), precise::atan2(v.y, v.w)))",
            "all(clamp(v, 0, 5) == float4(0.5, 0, 3, 5)) && all(fma(h, 2, 1) == half3(2, -1.5, 7))",
            "all(frexp(v, e) == float4(0.5, -0.625, 0.75, 0.625)) && all(e == int4(0, 1, 2, 6))",
            "all(modf(h, whole) == half3(0.5, -0.25, 0)) && all(whole == half3(0, -1, 3))",
            "all(sincos(v, c) == sin(v)) && all(c == cos(v))",
            "all(ldexp(v.xy, int2(1, 2)) == float2(1, -5)) && all(ilogb(h) == int3(-1, 0, 1))",
            "all(select(v, 0, v > 1) == float4(0.5, -1.25, 0, 0)) && any(signbit(h)) && !all(signbit(h))",
        ],
    );
}

#[test]
fn the_functions_are_a_setting_apart_from_the_math_mode() {
    use {MathFloatingPointFunctions as Functions, MathMode::*};
    for (math, math_functions, is_nan) in
        [(Fast, Functions::Fast, true), (Safe, Functions::Fast, true), (Fast, Functions::Precise, false)]
    {
        let device = Device::system_default().unwrap();
        let source = "kernel void squash(device float* x) { *x = metal::tanh(*x); }";
        let library =
            succeed(device.make_library(source, &CompileOptions { math, math_functions, ..CompileOptions::default() }));
        let gpu = Gpu { device, library };
        let x = gpu.buffer(&[50f32]);
        let findings = gpu.kernel("squash").buffer(&x).findings(1, 1);
        assert!(findings.iter().map(|finding| finding.kind).eq(is_nan.then_some(Kind::NonFinite)), "{math:?}");
        assert_eq!(x.to_vec::<f32>()[0].is_nan(), is_nan, "{math:?}");
    }
}

#[test]
fn subnormal_floats_and_bfloats_count_as_zero_and_halves_do_not() {
    check_conditions(
        "uint zero = in[0]; float tiny = as_type<float>(zero + 5), least = as_type<float>(zero + 0x800000), one = zero + 1;
         bfloat small = as_type<bfloat>(ushort(zero + 5)); half low = as_type<half>(ushort(zero + 5));",
        &[
            "tiny == 0 && !(tiny > 0) && !(-tiny < 0) && !bool(tiny)",
            "as_type<uint>(least * (one / 2)) == 0 && as_type<uint>(tiny + tiny) == 0 && tiny * 1e30f == 0",
            "as_type<uint>(-least / (4 * one)) == 0x80000000 && as_type<uint>(fma(least, one / 2, tiny)) == 0",
            "ceil(tiny) == 0 && floor(-tiny) == 0 && sqrt(tiny) == 0 && isinf(log(tiny)) && isinf(one / tiny)",
            "as_type<uint>(simd_sum(tiny + tiny)) == 0",
            "small == 0.0bf && as_type<ushort>(small + small) == 0",
            "low > 0 && as_type<ushort>(low + low) == 10 && as_type<ushort>(half(0x1p-24f * one)) == 1",
            // A copy is no arithmetic.
            "as_type<uint>(select(one, tiny, zero == 0)) == 5",
        ],
    );
}
