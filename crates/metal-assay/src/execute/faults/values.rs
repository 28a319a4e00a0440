//! Values that must not matter: unwritten, read from an inactive lane, or overflowed.
//!
//! The first location is where the value arose, as that is where the fix goes, and as one origin has many uses.

use assay_engine::{Access, Cause, Fault, SIMD_WIDTH, Tainted, Thread, Use};
use assay_report::{Finding, Kind, counted};

use super::{Site, located, numbers, simdgroup_and_lane, threadgroup_size};
use crate::execute::Run;
use crate::execute::place::{Place, Storage};

const WRAPS: &str =
    "on a real GPU the result is undefined: it usually wraps, but the compiler may assume that it does not";

/// The words for where a value came from.
struct Origin {
    kind: Kind,
    /// What the message calls the value.
    value: String,
    label: String,
    buffer: Option<String>,
    cure: String,
    on_a_gpu: &'static str,
}

pub(super) fn describe(run: &Run<'_>, fault: &Fault, tainted: &Tainted) -> Finding {
    let thread = &tainted.origin.thread;
    let Origin { kind, value, label, buffer, cure, on_a_gpu } = match &tainted.cause {
        Cause::Unset { name } => unset(name),
        Cause::NoResult => Origin {
            value: "a function that returned no value".to_owned(),
            label: "the function ends here without `return`".to_owned(),
            cure: "return a value on every path".into(),
            ..unset("")
        },
        Cause::PendingCopy => Origin {
            value: "the target of an asynchronous copy that is still in flight".to_owned(),
            label: "this copy's target is read before the wait for its event".to_owned(),
            cure: "wait for the copy's event first, and pass a barrier after that if other SIMD-groups read the target"
                .into(),
            on_a_gpu: "on a real GPU the read gets the old contents or the new, with no error",
            ..unset("")
        },
        Cause::Unwritten(access) => unwritten(run, thread, access),
        Cause::InactiveLane { lane } => inactive_lane(run, thread, *lane),
        Cause::Overflow { operator, operands, bits } => overflow(run, thread, *operator, *operands, *bits),
        Cause::NoSuchLane { lane, width } => no_such_lane(run, thread, *lane, *width),
        Cause::OverflowAcrossLanes { operator, estimate, result } => {
            overflow_across_lanes(run, thread, *operator, *estimate, *result)
        }
        Cause::NonFinite { operands, infinity, .. } => {
            let element = if let Use::Stored(access) = &tainted.used_as {
                Place::of(run, access).element
            } else {
                "memory".to_owned()
            };
            return numbers::stored_nan(run, fault, &tainted.origin, operands, infinity.as_deref(), &element);
        }
    };
    let (action, used) = match &tainted.used_as {
        Use::Stored(access) => {
            let element = Place::of(run, access).element;
            (format!("computes {element}"), format!("the value is stored in {element} by"))
        }
        Use::Branch => ("decides a branch".to_owned(), "the value decides a branch of".to_owned()),
        Use::Address => ("computes an address".to_owned(), "the value is used in an address by".to_owned()),
    };
    let mut finding = run.launch.finding(kind, format!("`{}` {action} from {value}", run.launch.kernel().name));
    finding.buffer = buffer;
    let used = Site::new(&fault.stack, format!("{used} {}", run.shape.describe(&fault.thread)));
    located(run, finding, [Site::new(&tainted.origin.stack, label), used]).help(cure).help(on_a_gpu)
}

fn unset(name: &str) -> Origin {
    let variable = if name.is_empty() { "a variable".to_owned() } else { format!("`{name}`") };
    Origin {
        kind: Kind::Uninitialized,
        value: format!("{variable}, which is not set"),
        label: "declared here, and read before all of it is set".to_owned(),
        buffer: (!name.is_empty()).then(|| name.to_owned()),
        cure: "give it a value where it is declared (`= {}` zeroes all of it), or on every path to its use".to_owned(),
        on_a_gpu: "on a real GPU it holds whatever was in the register, and the compiler may assume that this never happens",
    }
}

fn unwritten(run: &Run<'_>, thread: &Thread, access: &Access) -> Origin {
    let place = Place::of(run, access);
    let (cure, on_a_gpu) = if place.storage.is_threadgroup() {
        let threads = u64::from(threadgroup_size(run, thread).iter().product::<u32>());
        let full = run.shape.full_threadgroup();
        let cure = if threads < full.volume() {
            let size = crate::Size::from(threadgroup_size(run, thread).map(|axis| axis as usize));
            let shape = if full.rank() > 1 { format!(", as {size} in place of {full}") } else { String::new() };
            format!(
                "this threadgroup is at the edge of the grid and has only {}{shape}: read no more than they wrote, \
                 or dispatch whole threadgroups and guard the excess",
                counted(threads, "thread")
            )
        } else {
            "write every element before the barrier that precedes this read, or read only those that are written; \
             a thread without data should store the identity, such as 0, and not return early"
                .to_owned()
        };
        (
            cure,
            "a real GPU does not clear threadgroup memory: it holds what an earlier threadgroup left, often 0 in a small test",
        )
    } else if place.storage == Storage::Variable {
        (
            "set every element that is read (`= {}` zeroes the whole variable)".to_owned(),
            "on a real GPU it holds whatever earlier work left there",
        )
    } else {
        (
            format!(
                "fill {} before this dispatch, or read only the part that was written; \
                 a structure that is stored partly set leaves its other members unwritten",
                place.name
            ),
            "on a real GPU it holds whatever that memory was last used for, which is often 0 in a small test",
        )
    };
    Origin {
        kind: Kind::Uninitialized,
        value: format!("{}, which nothing has written", place.element),
        label: format!("{} is read by {}", place.element, run.shape.describe(thread)),
        buffer: place.buffer,
        cure,
        on_a_gpu,
    }
}

fn inactive_lane(run: &Run<'_>, thread: &Thread, lane: u32) -> Origin {
    let (simdgroup, own_lane) = simdgroup_and_lane(run, thread);
    let (width, threads) = (SIMD_WIDTH as u32, threadgroup_size(run, thread).iter().product::<u32>());
    let lanes = threads.saturating_sub(simdgroup * width).min(width);
    let cure = if lane >= lanes {
        format!(
            "this SIMD-group has only {}: dispatch whole threadgroups of a multiple of {width} threads, \
             or use the value only where that lane exists",
            counted(lanes.into(), "lane")
        )
    } else {
        format!(
            "lane {lane} has returned or taken another branch: make the call with all lanes active, \
             and give those without data the identity of the operation"
        )
    };
    Origin {
        kind: Kind::InactiveLane,
        value: format!("the value of lane {lane}, which is not active"),
        label: format!("lane {lane} is read by lane {own_lane}, which is {}", run.shape.describe(thread)),
        buffer: None,
        cure,
        on_a_gpu: "on a real GPU the value is undefined: some give 0, which hides the fault in a sum but not in a minimum",
    }
}

fn no_such_lane(run: &Run<'_>, thread: &Thread, lane: u32, width: u32) -> Origin {
    let group = if width == SIMD_WIDTH as u32 { "SIMD-group" } else { "quad-group" };
    let own_lane = simdgroup_and_lane(run, thread).1 % width;
    Origin {
        kind: Kind::InactiveLane,
        value: format!("the value of lane {lane}, which a {group} does not have"),
        label: format!("lane {lane} is read by lane {own_lane}, which is {}", run.shape.describe(thread)),
        buffer: None,
        cure: format!("a {group} has {width} lanes: keep the lane's index, or the mask, below that"),
        on_a_gpu: "on a real GPU the value is undefined: it may be that of another lane",
    }
}

pub(super) fn missing_lanes(run: &Run<'_>, fault: &Fault, active: u32) -> Finding {
    let (simdgroup, width) = (simdgroup_and_lane(run, &fault.thread).0, SIMD_WIDTH as u32);
    let threads = threadgroup_size(run, &fault.thread).iter().product::<u32>();
    let (lanes, absent) = (threads.saturating_sub(simdgroup * width).min(width), active.trailing_ones());
    let cure = match lanes < width {
        true => format!(
            "this SIMD-group has only {}: dispatch whole threadgroups of a multiple of {width} threads",
            counted(lanes.into(), "lane")
        ),
        false => format!(
            "lane {absent} has returned or taken another branch: make the call with all lanes, \
             and guard by SIMD-group, not by thread"
        ),
    };
    let (kernel, count) = (&run.launch.kernel().name, active.count_ones());
    let message = format!("`{kernel}` calls a `simdgroup_matrix` function with {count} of {width} lanes");
    let label = format!("called by {}, without lane {absent}", run.shape.describe(&fault.thread));
    located(run, run.launch.finding(Kind::InactiveLane, message), [Site::new(&fault.stack, label)])
        .help(cure)
        .help("on a real GPU the result is undefined, as each lane holds two elements of the matrix")
}

fn overflow_across_lanes(run: &Run<'_>, thread: &Thread, operator: char, estimate: f64, result: i32) -> Origin {
    let name = if operator == '+' { "sum" } else { "product" };
    Origin {
        kind: Kind::IntegerOverflow,
        value: format!("a {name} across lanes, which overflows `int`"),
        label: format!("the {name} is about {estimate:.3e} and wraps to {result}, in {}", run.shape.describe(thread)),
        buffer: None,
        cure: "combine floats, or the halves of each value apart; if it is meant to wrap, compute in `uint`".to_owned(),
        on_a_gpu: WRAPS,
    }
}

fn overflow(run: &Run<'_>, thread: &Thread, operator: char, operands: [i64; 2], bits: u32) -> Origin {
    let [left, right] = operands.map(i128::from);
    let exact = match operator {
        '+' => left + right,
        '-' => left - right,
        _ => left * right,
    };
    let (name, widen) = match bits {
        64 => ("long", "keep the operands smaller".to_owned()),
        _ => (
            "int",
            format!("widen an operand first, as in `long(a) {operator} b`, since widening the result is too late"),
        ),
    };
    Origin {
        kind: Kind::IntegerOverflow,
        value: format!("{left} {operator} {right}, which overflows `{name}`"),
        label: format!("{exact} does not fit in {bits} signed bits, in {}", run.shape.describe(thread)),
        buffer: None,
        cure: format!("{widen}; if it is meant to wrap, compute in `u{name}`"),
        on_a_gpu: WRAPS,
    }
}
