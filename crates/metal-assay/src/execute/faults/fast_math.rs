//! Results that rest on something that fast math does not promise.

use assay_engine::{Fault, Reliance};
use assay_report::{Finding, Kind};

use super::numbers::{real, warning};
use crate::execute::Run;

const SAFE_MODE: &str = "put `#pragma METAL fp math_mode(safe)` at the top of this function, or compile in safe mode";
const REGROUPS: &str = "Apple's compiler regroups sums unless the math mode is safe";
const ASSUMES_FINITE: &str = "in fast mode Apple's compiler assumes that no value is NaN or infinite";

pub(super) fn describe(run: &Run<'_>, fault: &Fault, reliance: Reliance, operands: [f64; 2]) -> Finding {
    let [a, b] = operands.map(real);
    let (action, label, cure, on_a_gpu) = match reliance {
        Reliance::Cancellation => (
            "uses a rounding error that fast math may cancel",
            format!("the terms cancel on paper, and leave {a}"),
            SAFE_MODE.to_owned(),
            format!("{REGROUPS}, so this may be 0"),
        ),
        Reliance::Rounding => (
            "rounds with a constant that fast math may cancel",
            format!("{a} becomes {b}"),
            format!("round with `rint`, or {SAFE_MODE}"),
            format!("{REGROUPS}, so this may stay {a}"),
        ),
        Reliance::Absorption { .. } => (
            "adds a small term that fast math may lose",
            format!("{a} is too small to change {b}, and counts only after the subtraction"),
            SAFE_MODE.to_owned(),
            format!("{REGROUPS}, so the term may be added first"),
        ),
        Reliance::Identity => (
            "uses a NaN from an operation that fast math may remove",
            format!("{a} gives NaN"),
            format!("test with `isfinite`, or {SAFE_MODE}"),
            format!("{ASSUMES_FINITE}, so this may be 0"),
        ),
        Reliance::SelfComparison => (
            "tests for NaN with a comparison that fast math may remove",
            "NaN is compared with itself".to_owned(),
            format!("test with `isnan`, or {SAFE_MODE}"),
            format!("{ASSUMES_FINITE}, so every value may equal itself"),
        ),
        Reliance::InfinityComparison => (
            "tests for infinity with a comparison that fast math may remove",
            format!("{a} is compared with `INFINITY`"),
            format!("test with `isinf` or `isfinite`, use `FLT_MAX` as the mark, or {SAFE_MODE}"),
            format!("{ASSUMES_FINITE}, so every value may count as less than `INFINITY`"),
        ),
        Reliance::Atan2 => (
            "calls the fast `atan2` for a point on an axis",
            format!("y is {a} and x is {b}"),
            "call `precise::atan2`".to_owned(),
            "the fast function is built from y / x, and a Mac may give NaN or an angle that is off by pi".to_owned(),
        ),
        Reliance::Pow => (
            "calls the fast `pow` with a base that has no logarithm",
            format!("{a} is raised to the power of {b}"),
            "call `precise::pow`, or multiply, as in `x * x`".to_owned(),
            "the fast function is exp2(y * log2(x)), so a Mac may give NaN".to_owned(),
        ),
    };
    warning(run, fault, Kind::FastMath, action, &label).help(cure).help(on_a_gpu)
}
