//! Hands validated dispatches to the engine.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use assay_engine::{Binding, Dispatch, Footprint, MAX_DISPATCH_TIME, Memory, Outcome, Target, Touch};
use assay_report::Kind;

use super::Launch;
use super::bind::{self, Bound};
use super::grid::Shape;
use crate::memory::resource::{Alias, Allocation};
use crate::memory::{MemoryAccess, ordering};
use crate::{Error, Result};

/// A dispatch that passed validation.
pub(super) struct Run<'a> {
    pub launch: &'a Launch,
    pub shape: Shape,
    pub bound: Bound<'a>,
}

impl Run<'_> {
    /// Lets the kernel's writes reach the aliases of the resources that it wrote.
    pub fn update_aliases(&self, outcome: &Outcome, access: &mut MemoryAccess<'_>) {
        let has_aliases = |allocation: &&Arc<Allocation>| !allocation.aliases().is_empty();
        let mut update = |allocation: &Allocation, range: Range<u64>| {
            allocation.update_aliases(range.start as usize..range.end as usize, access);
        };
        for footprint in &outcome.footprints {
            if let Some(allocation) = self.bound.resident.get(&footprint.memory).filter(has_aliases) {
                footprint
                    .written
                    .ranges()
                    .chain(footprint.atomic_written.ranges())
                    .for_each(|range| update(allocation, range));
            }
        }
        // Without the check for hazards, only the extent of the plain writes is known.
        for written in outcome.written.iter().filter(|_| outcome.footprints.is_empty()) {
            self.bound
                .allocation(&written.target)
                .into_iter()
                .for_each(|allocation| update(allocation, written.range.clone()));
        }
    }

    /// Refuses a dispatch whose accesses to the same bytes the engine has checked apart. It takes buffers that share
    /// bytes as one only where they are arguments.
    pub fn refuse_unchecked_aliases(&self, touched: &[(Arc<Allocation>, Footprint)]) -> Result<()> {
        let is_by_address = |touch: &Touch| matches!(touch.target, Target::Address(_));
        let is_unchecked = |(allocation, own): &(Arc<Allocation>, Footprint)| {
            let conflicts = |alias: Alias| {
                let other = touched.iter().find(|(other, _)| other.id() == alias.id);
                other.is_some_and(|(other, theirs)| {
                    allocation.has_bytes_in(other, alias.shift) && ordering::conflicts(theirs, own, alias.shift)
                })
            };
            own.touches.iter().any(is_by_address) && allocation.aliases().into_iter().any(conflicts)
        };
        let Some((allocation, _)) = touched.iter().find(|touched| is_unchecked(touched)) else { return Ok(()) };
        let (kernel, name) = (&self.launch.kernel().name, allocation.describe());
        let feature = format!(
            "changing bytes that one dispatch reaches through two buffers, of which one is not an argument \
             (`{kernel}` reaches {name} through an address or a texture)"
        );
        Err(Error::Unsupported { feature, position: Some(self.launch.site.clone()) })
    }

    /// Whether the host must act on its writes before another dispatch runs.
    pub fn has_aliases(&self) -> bool {
        self.bound.resident.values().any(|allocation| !allocation.aliases().is_empty())
    }

    pub fn lists(&self) -> Lists<'_> {
        let resident = || self.bound.resident.values();
        Lists {
            bindings: self.bound.bindings(),
            resident: resident().map(|allocation| allocation.memory.clone()).collect(),
            textures: resident().filter(|allocation| allocation.holds_texels()).map(|texels| texels.id()).collect(),
        }
    }

    pub fn dispatch<'a>(&self, lists: &'a Lists<'_>) -> Dispatch<'a> {
        let (launch, options) = (self.launch, self.launch.device().options());
        Dispatch {
            grid: self.shape.grid(),
            bindings: &lists.bindings,
            resident: &lists.resident,
            textures: &lists.textures,
            check_alignment: launch.checks(Kind::Misaligned),
            wants_writes: options.checks.contains(Kind::Uncovered) || self.has_aliases() || bind::limits_usage(self),
            has_strict_barriers: !options.device.barriers_ignore_returned_threads(),
            stop: crate::watch::stop_flag(),
            timeout: options.timeout,
            seed: options.seed,
        }
    }
}

/// What a dispatch borrows.
pub(super) struct Lists<'a> {
    pub bindings: Vec<Binding<'a>>,
    pub resident: Vec<Arc<Memory>>,
    textures: Vec<u32>,
}

/// Runs the first of these, and as many more as the engine likes. Kernels write device memory, so nothing else may
/// hold `access` meanwhile.
pub(super) fn start(runs: &[&Run<'_>], access: &mut MemoryAccess<'_>) -> Result<Vec<Outcome>> {
    runs.iter().flat_map(|run| run.bound.resident.values()).for_each(|allocation| access.open(allocation));
    let lists: Vec<_> = runs.iter().map(|run| run.lists()).collect();
    let queue: Vec<_> =
        runs.iter().zip(&lists).map(|(run, lists)| (&*run.launch.pipeline.executable, run.dispatch(lists))).collect();
    let first = runs[0].launch;
    let outcomes = first.device().0.engine.run(&queue).map_err(|error| Error::from_engine(error, first.kernel()))?;
    match runs.iter().zip(&outcomes).find_map(|(run, outcome)| Some((run, outcome.too_long?))) {
        Some((run, whole)) => Err(too_long(run, whole)),
        None => Ok(outcomes),
    }
}

fn too_long(run: &Run<'_>, whole: Duration) -> Error {
    let days = whole.div_duration_f64(MAX_DISPATCH_TIME).ceil();
    let (kernel, shape) = (&run.launch.kernel().name, &run.shape);
    let feature = format!("dispatches of more than a day (`{kernel}`, as {shape}, would take about {days} days)");
    Error::Unsupported { feature, position: Some(run.launch.site.clone()) }
}
