//! Arithmetic that loses its value. It is often meant, so most of these are warnings, and are looked for only on request.
//! A NaN that is stored and a count that is cut are always looked for.

use assay_engine::{Fault, Number, Party};
use assay_report::{Finding, Kind, Position, Severity};

use super::{Site, located};
use crate::execute::Run;

/// The largest finite `half`.
const HALF_MAX: f64 = half::f16::MAX.to_f64_const();

const KEEP_IN_DOMAIN: &str = "keep the operands in the function's domain: avoid 0 / 0 and roots or logarithms of \
    negative numbers, and use `precise::tanh` for large inputs";
const SPREADS: &str = "on a real GPU it spreads through later results, and fast math assumes that it never occurs";

pub(super) fn division_by_zero(run: &Run<'_>, fault: &Fault) -> Finding {
    warning(run, fault, Kind::DivisionByZero, "divides an integer by zero", "the divisor is 0")
        .help("test the divisor first, or clamp it with `max(divisor, 1)`")
        .help("a real GPU does not trap, and the result is unspecified")
}

pub(super) fn narrowing(run: &Run<'_>, fault: &Fault, value: Number, result: Number, to: &str) -> Finding {
    let on_a_gpu = match (value, result) {
        (Number::Integer(_), Number::Integer(_)) => {
            "a real GPU drops the high bits too; if that is meant, mask them first"
        }
        (Number::Real(_), Number::Integer(_)) => "on a real GPU the result may be another one, with no error",
        (_, Number::Real(_)) => "a real GPU loses the value too, with no error",
    };
    let (value, result) = (number(value), number(result));
    let action = format!("converts {value} to `{to}`, which cannot hold it");
    warning(run, fault, Kind::Narrowing, &action, &format!("{value} becomes {result}"))
        .help(format!("use a wider type than `{to}`, or clamp the value before it is converted"))
        .help(on_a_gpu)
}

pub(super) fn count(run: &Run<'_>, fault: &Fault, value: Number, result: Number, to: &str) -> Finding {
    let (value, result) = (number(value), number(result));
    let action = format!("cuts a count of {value} to `{to}` before it is bounded");
    warning(run, fault, Kind::IntegerOverflow, &action, &format!("{value} becomes {result}"))
        .severity(Severity::Error)
        .help(format!("bound the count first, as in `{to}(min(int(TILE), rows - first))`, or keep it in an `int`"))
        .help("a real GPU drops the high bits too, so a large input has tiles that are left out or cut short")
}

pub(super) fn non_finite(run: &Run<'_>, fault: &Fault, operands: &[f64], result: f64) -> Finding {
    let cure = if result.is_nan() {
        KEEP_IN_DOMAIN.to_owned()
    } else if operands.contains(&0.0) {
        "an operand is 0: test for that, or add a small epsilon".to_owned()
    } else {
        format!(
            "the result is too large for its type: compute in `float`, as `half` ends at {HALF_MAX}, \
             or scale the values, as by subtracting the maximum before `exp`"
        )
    };
    let from = match operands.iter().map(|&operand| real(operand)).collect::<Vec<_>>().join(" and ") {
        list if list.is_empty() => "finite values".to_owned(),
        list => list,
    };
    let result = real(result);
    warning(run, fault, Kind::NonFinite, &format!("makes {result} from {from}"), &format!("this gives {result}"))
        .help(cure)
        .help(SPREADS)
}

/// A NaN that was made at `origin`, and stored in `element`. `infinity` is where finite values gave an operand.
pub(super) fn stored_nan(
    run: &Run<'_>,
    fault: &Fault,
    origin: &Party,
    operands: &[f64],
    infinity: Option<&[Position]>,
    element: &str,
) -> Finding {
    let from = match operands.iter().map(|&operand| real(operand)).collect::<Vec<_>>().join(" and ") {
        list if list.is_empty() => "the values of several lanes".to_owned(),
        list => list,
    };
    let message = format!("`{}` makes NaN from finite values, and stores it in {element}", run.launch.kernel().name);
    let made =
        Site::new(&origin.stack, format!("this gives NaN from {from} in {}", run.shape.describe(&origin.thread)));
    let stored = Site::new(&fault.stack, format!("it is stored in {element} by {}", run.shape.describe(&fault.thread)));
    let sites = [made, stored].into_iter().chain(infinity.map(|stack| Site::new(stack, "the infinity is made here")));
    let cure = match infinity {
        Some(_) => format!(
            "avoid the infinity: test for a divisor of 0, compute in `float`, as `half` ends at {HALF_MAX}, \
             or scale the values, as by subtracting the maximum before `exp`"
        ),
        None => KEEP_IN_DOMAIN.to_owned(),
    };
    located(run, run.launch.finding(Kind::NonFinite, message).severity(Severity::Warning), sites)
        .help(cure)
        .help(SPREADS)
}

pub(super) fn warning(run: &Run<'_>, fault: &Fault, kind: Kind, action: &str, label: &str) -> Finding {
    let finding = run.launch.finding(kind, format!("`{}` {action}", run.launch.kernel().name));
    let site = Site::new(&fault.stack, format!("{label} in {}", run.shape.describe(&fault.thread)));
    located(run, finding.severity(Severity::Warning), [site])
}

fn number(number: Number) -> String {
    match number {
        Number::Integer(value) => value.to_string(),
        Number::Real(value) => real(value),
    }
}

/// Metal has no type wider than `float`, so further digits would be noise.
pub(super) fn real(value: f64) -> String {
    match value {
        f64::INFINITY => "infinity".to_owned(),
        f64::NEG_INFINITY => "-infinity".to_owned(),
        _ => format!("{:?}", value as f32),
    }
}
