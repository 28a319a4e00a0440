//! Barriers that only some threads of a group come to.

use assay_engine::{Divergence, Fault};
use assay_report::{Finding, Kind, Severity};

use super::{Site, located};
use crate::execute::Run;

pub(super) fn describe(run: &Run<'_>, fault: &Fault, divergence: &Divergence) -> Finding {
    if divergence.is_operation {
        return super::rules::partial_scope(run, fault, divergence);
    }
    let ignores_returned = run.launch.device().options().device.barriers_ignore_returned_threads();
    let (barrier, group, severity, on_a_gpu) = if divergence.is_simdgroup {
        let on_a_gpu = "Metal leaves this undefined, although lanes that run in lockstep have nothing to wait for";
        ("simdgroup_barrier", "SIMD-group", Severity::Warning, on_a_gpu)
    } else if divergence.orders_nothing && divergence.other_barrier.is_none() && ignores_returned {
        let on_a_gpu = "Metal leaves this undefined, although Apple's GPUs go on once the other threads have ended";
        ("threadgroup_barrier", "threadgroup", Severity::Warning, on_a_gpu)
    } else {
        let on_a_gpu = "a real GPU may hang, or pair the wrong barriers and carry on with stale data";
        ("threadgroup_barrier", "threadgroup", Severity::Error, on_a_gpu)
    };
    let (waiting, absent) = (run.shape.describe(&fault.thread), run.shape.describe(&divergence.absent));
    let kernel = &run.launch.kernel().name;
    let counts_returned = !divergence.is_simdgroup && !ignores_returned;
    let skips = if counts_returned { "returns or goes past" } else { "goes past" };
    let (message, sites) = match &divergence.other_barrier {
        Some(other) => (
            format!("threads of one {group} of `{kernel}` wait at different calls of `{barrier}`"),
            vec![
                Site::new(&fault.stack, format!("{waiting} waits here")),
                Site::new(other, format!("{absent} waits here instead")),
            ],
        ),
        None => (
            format!("only some threads of a {group} of `{kernel}` come to this `{barrier}`"),
            vec![Site::new(&fault.stack, format!("{waiting} waits here, but {absent} {skips}"))],
        ),
    };
    let mut finding = run.launch.finding(Kind::BarrierDivergence, message).severity(severity);
    if counts_returned && divergence.other_barrier.is_none() {
        finding =
            finding.note("unlike Apple's GPUs, this one may wait for threads that have returned: do not return early");
    }
    located(run, finding, sites)
        .help(format!(
            "every thread of the {group} must come to the same barrier equally often: move it out of the branch, \
             or give the loop the same number of turns in every thread and guard only the work"
        ))
        .help(on_a_gpu)
}
