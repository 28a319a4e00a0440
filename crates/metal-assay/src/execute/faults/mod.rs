//! Puts the engine's faults into words.

mod barriers;
mod calls;
mod fast_math;
mod hangs;
mod memory;
mod numbers;
mod races;
mod roots;
mod rules;
mod textures;
mod values;

use assay_engine::{Access, AccessKind, Fault, FaultKind, SIMD_WIDTH, Thread};
use assay_report::{Finding, Kind, Position};

use super::Run;
use super::place::{Place, Storage};

/// The findings that the options ask for, root causes first, each with its fault.
pub(super) fn findings<'f>(run: &Run<'_>, faults: &'f [Fault]) -> Vec<(&'f Fault, Finding)> {
    let described = faults.iter().map(|fault| (fault, describe(run, fault)));
    let wanted = described.filter(|(fault, finding)| match finding.kind {
        // A dispatch that was cut short must never look like a pass.
        _ if is_hang(fault) => true,
        // A stale pointer is outside all memory, so bounds checks must not pass it.
        Kind::UseAfterFree => run.launch.checks(Kind::UseAfterFree) || run.launch.checks(Kind::OutOfBounds),
        kind => run.launch.checks(kind),
    });
    roots::sift(run, wanted.collect())
}

/// Whether a real GPU may abandon the command buffer for this fault.
pub(super) fn may_abort(run: &Run<'_>, fault: &Fault) -> bool {
    match &fault.kind {
        FaultKind::OutOfBounds(access) => matches!(Place::of(run, access).storage, Storage::Buffer | Storage::Bytes),
        FaultKind::Unmapped(_) => true,
        _ => is_hang(fault),
    }
}

fn describe(run: &Run<'_>, fault: &Fault) -> Finding {
    let finding = match &fault.kind {
        FaultKind::OutOfBounds(access) => memory::out_of_bounds(run, fault, access),
        FaultKind::Subscript { array, index, kind } => memory::subscript(run, fault, array, *index, *kind),
        FaultKind::MissingLanes { active } => values::missing_lanes(run, fault, *active),
        FaultKind::Misaligned(access) => memory::misaligned(run, fault, access),
        FaultKind::MisalignedVector(access) => memory::misaligned_vector(run, fault, access),
        FaultKind::ReadOnly(access) => memory::read_only(run, fault, access),
        FaultKind::Unmapped(access) => memory::unmapped(run, fault, access),
        FaultKind::Race(race) => races::describe(run, fault, race),
        FaultKind::Tainted(tainted) => values::describe(run, fault, tainted),
        FaultKind::BarrierDivergence(divergence) => barriers::describe(run, fault, divergence),
        FaultKind::InvalidCall { reason, operands } => calls::describe(run, fault, *reason, *operands),
        FaultKind::InvalidTexture { used, format } => textures::describe(run, fault, *used, *format),
        FaultKind::Violation { rule, operands } => rules::describe(run, fault, *rule, *operands),
        FaultKind::Timeout => hangs::timeout(run, fault),
        FaultKind::Stuck(stuck) => hangs::stuck(run, fault, stuck),
        FaultKind::FastMath { reliance, operands } => fast_math::describe(run, fault, *reliance, *operands),
        FaultKind::DivisionByZero => numbers::division_by_zero(run, fault),
        FaultKind::Narrowing { value, result, to, is_count: true } => numbers::count(run, fault, *value, *result, to),
        FaultKind::Narrowing { value, result, to, .. } => numbers::narrowing(run, fault, *value, *result, to),
        FaultKind::NonFinite { operands, result } => numbers::non_finite(run, fault, operands, *result),
    };
    let finding = finding.count(if is_hang(fault) { 1 } else { fault.count });
    match run.launch.device().options().seed {
        0 => finding,
        seed => finding.note(format!("found with seed {seed}; repeat it with `--seed {seed}`")),
    }
}

fn is_hang(fault: &Fault) -> bool {
    matches!(fault.kind, FaultKind::Timeout | FaultKind::Stuck(_))
}

/// A place in the kernel with the calls that led there, and the part that it plays in a finding.
struct Site<'a> {
    stack: &'a [Position],
    label: String,
}

impl<'a> Site<'a> {
    fn new(stack: &'a [Position], label: impl Into<String>) -> Self {
        Self { stack, label: label.into() }
    }
}

/// Adds the sites, then the calls that led to them, then the dispatch.
fn located<'a>(run: &Run<'_>, mut finding: Finding, sites: impl IntoIterator<Item = Site<'a>>) -> Finding {
    let mut calls = Vec::new();
    for Site { stack, label } in sites {
        finding = finding.at(stack.first().unwrap_or(&run.launch.kernel().position).clone(), label);
        for call in stack.iter().skip(1) {
            if !calls.contains(&call) {
                calls.push(call);
            }
        }
    }
    let finding = calls.into_iter().fold(finding, |finding, call| finding.at(call.clone(), "called from here"));
    finding.at(run.launch.site.clone(), format!("dispatched here, as {}", run.shape))
}

fn verb(access: &Access) -> &'static str {
    match access.kind {
        AccessKind::Read => "reads",
        AccessKind::Write => "writes",
    }
}

fn participle(access: &Access) -> &'static str {
    match access.kind {
        AccessKind::Read => "read",
        AccessKind::Write => "written",
    }
}

/// The threads in each dimension of this thread's threadgroup, which is smaller at the far edges of the grid.
fn threadgroup_size(run: &Run<'_>, thread: &Thread) -> [u32; 3] {
    let grid = run.shape.grid();
    [0, 1, 2].map(|axis| {
        let full = grid.threads_per_threadgroup[axis];
        full.min(grid.threads[axis].saturating_sub(thread.threadgroup[axis].saturating_mul(full)))
    })
}

/// `simdgroup_index_in_threadgroup` and `thread_index_in_simdgroup`.
fn simdgroup_and_lane(run: &Run<'_>, thread: &Thread) -> (u32, u32) {
    let ([x, y, z], [width, height, _]) = (thread.position_in_threadgroup, threadgroup_size(run, thread));
    let index = (z * height + y) * width + x;
    (index / SIMD_WIDTH as u32, index % SIMD_WIDTH as u32)
}
