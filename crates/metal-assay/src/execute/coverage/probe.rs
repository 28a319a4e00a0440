//! Runs a dispatch again with one more threadgroup along an axis, on copies of its memory.
//!
//! A row pitch and a grid that is rounded down leave the same bytes unwritten. Only the kernel's guard tells them apart.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use assay_engine::{
    AccessKind, Address, Binding, ByteSet, Dispatch, Fault, FaultKind, Footprint, Memory, Outcome, Target,
};
use assay_module::ArgumentKind;

use super::pattern::Pattern;
use super::shortfall::Shortfall;
use crate::execute::Run;
use crate::execute::bind::Value;
use crate::memory::MemoryAccess;
use crate::memory::resource::Allocation;

/// Threads that the host never meant to run may loop for ever. They get this long, beside what the dispatch took.
const PATIENCE: Duration = Duration::from_secs(2);

/// What the further threads do.
pub(super) enum Verdict {
    /// They leave the skipped elements alone, or have no input.
    Intended,
    /// They write just those.
    Guarded,
    /// They write those and more, or the probe does not tell.
    Unguarded,
}

/// Probes one dispatch, at most once along each axis.
pub(super) struct Prober<'a, 'm> {
    run: &'a Run<'a>,
    outcome: &'a Outcome,
    access: &'a MemoryAccess<'m>,
    probes: [Option<Option<Probe>>; 3],
}

struct Probe {
    /// What the probe wrote, by the id of the memory that was copied.
    written: BTreeMap<u32, ByteSet>,
    faults: Vec<Fault>,
}

impl<'a, 'm> Prober<'a, 'm> {
    pub fn new(run: &'a Run<'a>, outcome: &'a Outcome, access: &'a MemoryAccess<'m>) -> Self {
        Self { run, outcome, access, probes: Default::default() }
    }

    /// Whether one more threadgroup along each of these axes would write all of the memory `id`, and do no harm.
    pub fn completes(&self, id: u32, length: u64, axes: &[usize]) -> bool {
        let probe = Probe::run(self.run, self.outcome, self.access, axes).filter(|probe| probe.faults.is_empty());
        probe.is_some_and(|probe| probe.written.get(&id).is_some_and(|written| written.count() == length))
    }

    pub fn verdict(&mut self, id: u32, pattern: &Pattern<'_>, short: &Shortfall) -> Verdict {
        let (run, outcome, axis) = (self.run, self.outcome, short.axis);
        let probe = self.probes[axis].get_or_insert_with(|| Probe::run(run, outcome, self.access, &[axis]));
        let before = footprint(outcome, id).map(|footprint| &footprint.written);
        let after = probe.as_ref().and_then(|probe| probe.written.get(&id));
        let repeats = |(before, after): &(&ByteSet, &ByteSet)| before.intersection(after) == **before;
        let (Some(probe), Some((before, after))) = (&probe, before.zip(after).filter(repeats)) else {
            // A kernel that takes its places from a counter writes as many as its data calls for.
            let counts = outcome.footprints.iter().any(|footprint| !footprint.atomic_written.is_empty());
            return if counts { Verdict::Intended } else { Verdict::Unguarded };
        };

        let first_overruns = |kind| {
            probe.faults.iter().any(|fault| {
                matches!(&fault.kind, FaultKind::OutOfBounds(access) if access.kind == kind && matches!(access.target, Target::Argument(_)))
                    && fault.thread.position_in_grid[axis] as usize == run.shape.threads.axes()[axis]
            })
        };
        let is_written = |bytes: std::ops::Range<u64>| !after.intersection(&bytes.into()).is_empty();
        let dimension = pattern.dimensions[short.dimension];
        if !pattern.ends_of_skipped(short.dimension).into_iter().all(is_written)
            || first_overruns(AccessKind::Read) && !first_overruns(AccessKind::Write)
        {
            Verdict::Intended
        } else if probe.faults.is_empty() && after.count() == before.count() / dimension.written * dimension.length {
            Verdict::Guarded
        } else {
            Verdict::Unguarded
        }
    }
}

impl Probe {
    /// None if it cannot run, or does not end.
    fn run(run: &Run<'_>, outcome: &Outcome, access: &MemoryAccess<'_>, axes: &[usize]) -> Option<Self> {
        let mut grid = run.shape.grid();
        for &axis in axes {
            grid.threads[axis] = grid.threads[axis].checked_add(run.shape.full_threadgroup().axes()[axis] as u32)?;
        }
        let copies = Copies::of(run, outcome, access)?;

        let arguments = run.launch.kernel().arguments.iter().zip(&run.bound.values);
        let handles: Vec<Option<Vec<u64>>> = arguments
            .map(|(argument, value)| match (argument.kind, value) {
                (ArgumentKind::Texture { .. }, Value::Handles(handles)) => {
                    Some(handles.iter().map(|&handle| copies.address(handle)).collect())
                }
                _ => None,
            })
            .collect();
        let bindings = run.bound.bindings().into_iter().zip(&handles).map(|given| match given {
            (_, Some(handles)) => Binding::Bytes(bytemuck::cast_slice(handles)),
            (Binding::Buffer { memory, offset }, _) => Binding::Buffer { memory: &copies.0[&memory.id()], offset },
            (other, _) => other,
        });
        let holds_texels = |id: &u32| run.bound.resident[id].holds_texels();
        let dispatch = Dispatch {
            grid,
            bindings: &bindings.collect::<Vec<_>>(),
            resident: &copies.0.values().cloned().collect::<Vec<_>>(),
            textures: &copies.0.iter().filter(|(id, _)| holds_texels(id)).map(|(_, it)| it.id()).collect::<Vec<_>>(),
            check_alignment: false,
            wants_writes: false,
            has_strict_barriers: false,
            timeout: Some(PATIENCE + 8 * outcome.elapsed),
            stop: crate::watch::stop_flag(),
            seed: 0,
        };
        let executable = run.launch.pipeline.for_footprints()?;
        let mut probed = run.launch.device().0.engine.run(&[(executable, dispatch)]).ok()?.pop()?;
        if probed.faults.iter().any(|fault| matches!(fault.kind, FaultKind::Timeout)) {
            return None;
        }
        let written = copies.0.iter().filter_map(|(&id, copy)| {
            let footprint = probed.footprints.iter_mut().find(|footprint| footprint.memory == copy.id())?;
            Some((id, std::mem::take(&mut footprint.written)))
        });
        Some(Self { written: written.collect(), faults: probed.faults })
    }
}

/// Copies of memories, by the id of the original. The probe gets no others, so the host sees no change.
struct Copies(BTreeMap<u32, Arc<Memory>>);

impl Copies {
    fn of(run: &Run<'_>, outcome: &Outcome, access: &MemoryAccess<'_>) -> Option<Self> {
        let buffers = run.bound.values.iter().filter_map(|value| match value {
            Value::Buffer { allocation, .. } => Some(allocation.id()),
            _ => None,
        });
        let textures = run.launch.arguments.textures.values();
        let textures = textures.flat_map(|set| [set.value.texels().id(), id_in(set.value.gpu_resource_id())]);
        let originals: BTreeMap<u32, &Arc<Allocation>> =
            buffers.chain(textures).filter_map(|id| Some((id, run.bound.resident.get(&id)?))).collect();
        let blank = originals.iter().map(|(&id, original)| Some((id, Memory::zeroed(original.length())?.into())));
        let copies = Self(blank.collect::<Option<_>>()?);

        for (id, original) in originals {
            if original.is_descriptor() {
                // A texture's descriptor starts with the address of its pixels.
                let mut bytes = original.bytes(0..original.length(), access).to_vec();
                let texels = &mut bytes[..size_of::<u64>()];
                texels.copy_from_slice(&copies.address(bytemuck::pod_read_unaligned(texels)).to_le_bytes());
                copies.fill(id, 0, &bytes);
            } else if let Some(footprint) = footprint(outcome, id) {
                // The further threads read less far on than those before them did. The rest may be a large pool.
                let sets = [&footprint.read, &footprint.atomic_read, &footprint.atomic_written];
                for read in sets.into_iter().filter_map(ByteSet::hull) {
                    let end = (2 * read.end - read.start + ByteSet::PAGE).min(original.length() as u64);
                    let bytes = read.start.min(end) as usize..end as usize;
                    copies.fill(id, bytes.start, original.bytes(bytes, access));
                }
            }
        }
        Some(copies)
    }

    fn fill(&self, id: u32, offset: usize, bytes: &[u8]) {
        let copy = &self.0[&id];
        assert!(offset + bytes.len() <= copy.length(), "a copy is as long as its original");
        copy.claim(offset..offset + bytes.len(), AccessKind::Write);
        // SAFETY: the copy holds this range, and no dispatch has it yet.
        unsafe { copy.as_ptr().add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }

    /// The address of the copy of the memory at `original`, or null.
    fn address(&self, original: u64) -> u64 {
        self.0.get(&id_in(original)).map_or(0, |copy| copy.gpu_address())
    }
}

fn id_in(address: u64) -> u32 {
    (address >> Address::OFFSET_BITS) as u32
}

fn footprint(outcome: &Outcome, id: u32) -> Option<&Footprint> {
    outcome.footprints.iter().find(|footprint| footprint.memory == id)
}
