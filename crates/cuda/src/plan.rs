//! How one dispatch is to run on the GPU.

use std::sync::Arc;

use assay_codegen::Usage;
use assay_codegen::gpu::{Level, Variant};
use assay_engine::{Aliases, Binding, Dispatch, Executable, Footprint, Grid, Memory, SIMD_WIDTH};
use assay_ir::{AccessType, Program, Slot, Storage};
use assay_report::Kind;

use crate::abi::MAX_REPRESENTATIVES;
use crate::driver::{Gpu, Result, Shape};
use crate::harmless::Harmless;
use crate::pipeline::{Loaded, Pipeline, variant};
use crate::repeats;

/// CUDA's limits.
const MAX_BLOCKS: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
const MAX_BLOCK_DEPTH: u32 = 64;
/// Threads without a loop never look at the clock, and this many take seconds.
const MAX_THREADS: u64 = 1 << 38;
/// With coarser granules than this, hardly a kernel would seem free of races.
const MAX_SHARED_SHIFT: u32 = 4;
/// The runtime may move bytes of shared memory within a row of all banks.
const BANKS_BYTES: u64 = 128;

pub struct Plan<'a> {
    pub pipeline: &'a Pipeline,
    pub program: &'a Program,
    pub dispatch: &'a Dispatch<'a>,
    pub level: Level,
    pub code: Arc<Loaded>,
    pub shape: Shape,
    pub is_folded: bool,
    /// The length of the data in shared memory.
    pub shared_bytes: u64,
    pub shared_shift: u32,
    /// What the kernel can reach, by id.
    pub memories: Vec<(&'a Memory, Usage)>,
    /// The run of the threadgroups that check threadgroup memory for all, if the code does not.
    pub representative: Option<Box<Plan<'a>>>,
    /// The races that are not to be noticed.
    pub harmless: Option<&'a Harmless>,
    /// What it will touch, if it repeats a clean dispatch.
    pub footprints: Option<Vec<Footprint>>,
}

impl<'a> Plan<'a> {
    /// For a dispatch that is queued behind `earlier`. `None` if it must run on the CPU.
    pub fn new(
        gpu: &'static Gpu,
        pipeline: &'a Pipeline,
        dispatch: &'a Dispatch<'a>,
        harmless: Option<&'a Harmless>,
        earlier: &[Self],
    ) -> Result<Option<Self>> {
        if harmless.is_none()
            && let Some(repeat) = repeats::find(pipeline, dispatch, earlier)
        {
            let plan = Self::at_level(gpu, pipeline, dispatch, Level::Repeat, None)?;
            return Ok(plan.map(|plan| Self { footprints: Some(repeat.footprints(dispatch)), ..plan }));
        }
        let level = if harmless.is_some() { Level::Footprints } else { pipeline.level(dispatch) };
        let Some(mut plan) = Self::at_level(gpu, pipeline, dispatch, level, harmless)? else { return Ok(None) };
        // The CPU has been the representative of a dispatch with harmless races.
        if level == Level::Footprints && harmless.is_none() && plan.program.slots.iter().any(|slot| slot.is_threadgroup)
        {
            let Some(mut first) = Self::at_level(gpu, pipeline, dispatch, Level::Representative, None)? else {
                return Ok(None);
            };
            (first.shape.grid, plan.shared_shift) = ([MAX_REPRESENTATIVES as u32, 1, 1], first.shared_shift);
            plan.representative = Some(first.into());
        }
        Ok(Some(plan))
    }

    fn at_level(
        gpu: &'static Gpu,
        pipeline: &'a Pipeline,
        dispatch: &'a Dispatch<'a>,
        level: Level,
        harmless: Option<&'a Harmless>,
    ) -> Result<Option<Self>> {
        let (program, usages) = pipeline.program(level);
        // Each memory has a replica of its own, so a write to one would not reach its alias.
        let is_written = |memory: &Memory| usages.of_memory(program, dispatch, memory.id()).writes();
        let are_apart = Aliases::of(dispatch).iter().all(|aliases| aliases.contested(is_written).is_empty());
        let layout = Layout::of(dispatch.grid).filter(|_| are_apart && pipeline.suits_gpu(dispatch));
        let Some(Layout { grid, block, is_direct, is_folded }) = layout else { return Ok(None) };
        let variant = variant(program, level, is_direct, block.iter().product(), gpu.capability);
        let code =
            pipeline.load(gpu, Variant { is_in_lockstep: harmless.is_some_and(|it| it.needs_lockstep), ..variant })?;

        let shared_bytes = code.shared_bytes + dispatch.bindings.iter().map(shared_length).sum::<u64>();
        let shared_bytes = shared_bytes.next_multiple_of(BANKS_BYTES);
        let shared_slots = program.slots.iter().zip(&usages.slots).filter(|(slot, _)| slot.is_threadgroup);
        let finest = shared_slots.fold(Usage::NONE, |all, (_, &usage)| all.and(usage)).granule_shift;
        let with_shadow = |shift: u32| {
            if level >= Level::Representative { 2 * shared_bytes + 8 * (shared_bytes >> shift) } else { shared_bytes }
        };
        let Some(shared_shift) = (finest..=MAX_SHARED_SHIFT).find(|&shift| with_shadow(shift) <= gpu.max_shared_bytes)
        else {
            return Ok(None);
        };
        let shape = Shape { grid, block, shared_bytes: with_shadow(shared_shift) as u32 };

        let bound = program.slots.iter().filter_map(|slot| buffer_of(dispatch, slot));
        let mut memories: Vec<_> =
            if pipeline.needs().follows_addresses { dispatch.memories().collect() } else { bound.collect() };
        memories.sort_by_key(|memory| memory.id());
        memories.dedup_by_key(|memory| memory.id());
        let with_usage = |memory: &'a Memory| (memory, usages.of_memory(program, dispatch, memory.id()));
        let memories = memories.into_iter().map(with_usage).collect();
        Ok(Some(Self {
            pipeline,
            program,
            dispatch,
            level,
            code,
            shape,
            is_folded,
            shared_bytes,
            shared_shift,
            memories,
            representative: None,
            harmless,
            footprints: None,
        }))
    }

    /// Whether it detects races, tainted values and divergent barriers.
    pub fn detects(&self) -> bool {
        self.level >= Level::Repeat
    }

    /// The memories that it may write.
    pub fn written(&self) -> impl Iterator<Item = &'a Memory> {
        self.memories.iter().filter(|(_, usage)| usage.writes()).map(|&(memory, _)| memory)
    }

    pub fn checks(&self, kind: Kind) -> bool {
        self.pipeline.checks.contains(&kind)
    }

    /// Whether its buffers' taints are read and kept.
    pub fn has_taints(&self) -> bool {
        self.detects() && self.checks(Kind::Uninitialized)
    }

    /// Spans are widened by about a thousandth of a buffer at a time, or the threads would queue for them. Only the spans
    /// tell apart the writes through two arguments, so those are exact.
    pub fn span_slack(&self, memory: &Memory) -> u64 {
        let (program, usages) = self.pipeline.program(self.level);
        let is_its = |slot: &Slot| buffer_of(self.dispatch, slot).is_some_and(|bound| bound.id() == memory.id());
        let writers = program.slots.iter().zip(&usages.slots).filter(|(slot, usage)| usage.writes() && is_its(slot));
        if writers.count() > 1 { 0 } else { (memory.length().next_power_of_two() as u64 - 1) >> 10 }
    }

    /// The memories whose accesses are marked.
    pub fn shadowed(&self) -> impl Iterator<Item = (&'a Memory, Usage)> {
        let is_read = |usage: Usage| usage.has(AccessType::Read) || usage.has(AccessType::AtomicRead);
        let is_shadowed = move |usage: Usage| usage.writes() || (self.checks(Kind::Hazard) && is_read(usage));
        self.memories.iter().copied().filter(move |&(_, usage)| self.level >= Level::Footprints && is_shadowed(usage))
    }
}

/// The buffer that is bound to a slot, if one is.
pub fn buffer_of<'a>(dispatch: &Dispatch<'a>, slot: &Slot) -> Option<&'a Memory> {
    let Storage::Argument(place) = slot.storage else { return None };
    if let Binding::Buffer { memory, .. } = dispatch.bindings[place] { Some(memory) } else { None }
}

/// The shared memory that an argument takes up.
pub fn shared_length(binding: &Binding<'_>) -> u64 {
    if let Binding::Threadgroup(length) = binding { length.next_multiple_of(16) } else { 0 }
}

/// A Metal grid as a CUDA one. The runtime's `position_in` leads back.
#[derive(Debug, PartialEq)]
struct Layout {
    grid: [u32; 3],
    block: [u32; 3],
    is_direct: bool,
    is_folded: bool,
}

impl Layout {
    fn of(grid: Grid) -> Option<Self> {
        let (counts, full) = (grid.threadgroups(), grid.threads_per_threadgroup);
        let (threadgroups, threads) =
            (counts.into_iter().try_fold(1u32, u32::checked_mul)?, full.into_iter().product::<u32>());
        if threadgroups > MAX_BLOCKS[0] || u64::from(threadgroups) * u64::from(threads) > MAX_THREADS {
            return None;
        }
        let is_folded = counts.into_iter().zip(MAX_BLOCKS).any(|(count, most)| count > most);
        let is_uniform = (0..3).all(|axis| grid.threads[axis].is_multiple_of(full[axis]));
        let in_warps = threads.next_multiple_of(SIMD_WIDTH as u32);
        let is_direct = !is_folded && is_uniform && in_warps == threads && full[2] <= MAX_BLOCK_DEPTH;
        let (grid, block) =
            (if is_folded { [threadgroups, 1, 1] } else { counts }, if is_direct { full } else { [in_warps, 1, 1] });
        Some(Self { grid, block, is_direct, is_folded })
    }
}

#[cfg(test)]
mod tests {
    use super::{Grid, Layout};

    #[test]
    fn only_whole_warps_within_the_limits_of_cuda_are_launched_directly() {
        let layout = |threads, threads_per_threadgroup| {
            Layout::of(Grid { threads, threads_per_threadgroup })
                .map(|layout| (layout.grid, layout.block, layout.is_direct))
        };
        assert_eq!(layout([64, 32, 1], [16, 16, 1]), Some(([4, 2, 1], [16, 16, 1], true)));
        assert_eq!(layout([65, 32, 1], [16, 16, 1]), Some(([5, 2, 1], [256, 1, 1], false)));
        assert_eq!(layout([10, 14, 1], [5, 7, 1]), Some(([2, 2, 1], [64, 1, 1], false)));
        assert_eq!(layout([1, 1, 128], [1, 1, 128]), Some(([1, 1, 1], [128, 1, 1], false)));
        assert_eq!(layout([64, 70_000, 1], [32, 1, 1]), Some(([140_000, 1, 1], [32, 1, 1], false)));
        assert_eq!(layout([u32::MAX; 3], [32, 1, 1]), None);
    }
}
