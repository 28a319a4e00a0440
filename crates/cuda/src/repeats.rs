//! Spares a dispatch its marks if it is sure to make the accesses of a clean one, as the CPU engine does.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use assay_codegen::gpu::Level;
use assay_cpu::repeats::{Key, Repeat, input_buffers};
use assay_engine::{Binding, Dispatch, Executable, Memory, Outcome};
use assay_report::Kind;

use crate::pipeline::Pipeline;
use crate::plan::Plan;

/// The clean dispatch that this one repeats, if it is queued behind `earlier`.
pub fn find(pipeline: &Pipeline, dispatch: &Dispatch<'_>, earlier: &[Plan<'_>]) -> Option<Arc<Repeat>> {
    pipeline.repeats.get(&key(pipeline, dispatch, earlier)?, dispatch)
}

/// Keeps a dispatch that the GPU has finished, and then those in `later`.
pub fn remember(plan: &Plan<'_>, outcome: &Outcome, later: &[Plan<'_>]) {
    let Plan { pipeline, dispatch, .. } = plan;
    if matches!(plan.level, Level::Footprints | Level::Detect)
        && let Some(key) = key(pipeline, dispatch, later)
    {
        pipeline.repeats.add(key, pipeline.twin.usages(), pipeline.twin.source(), dispatch, outcome);
    }
}

/// The host looks at the buffers that decide the accesses, so none of `others` may write them.
fn key(pipeline: &Pipeline, dispatch: &Dispatch<'_>, others: &[Plan<'_>]) -> Option<Key> {
    let (usages, program) = (pipeline.twin.usages(), pipeline.twin.source());
    // Only the check for hazards gathers all that a dispatch reads.
    let may_repeat = pipeline.twin.tuning().remembers_dispatches
        && pipeline.checks.contains(&Kind::Hazard)
        && pipeline.is_worth_compiling_for(dispatch)
        && !pipeline.needs().follows_addresses
        && !pipeline.tracks_taint.load(Relaxed);
    // Bytes that are read through two arguments may count for only one of them.
    let is_known = |input: &Memory| {
        let is_it =
            |binding: &&Binding<'_>| matches!(binding, Binding::Buffer { memory, .. } if memory.id() == input.id());
        dispatch.bindings.iter().filter(is_it).count() == 1
            && input.alias_address().is_none()
            && !others.iter().any(|plan| plan.written().any(|memory| memory.id() == input.id()))
    };
    (may_repeat && input_buffers(usages, program, dispatch).into_iter().all(is_known))
        .then(|| Key::of(usages, program, dispatch))?
}
