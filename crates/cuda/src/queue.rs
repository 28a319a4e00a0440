//! Launches dispatches one behind the other, waits once, and reads back what they found.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use assay_codegen::gpu::ENTRY;
use assay_engine::{Memory, Outcome, SIMD_WIDTH};
use rustc_hash::FxHashMap;

use crate::abi::{self, Bitmap, Fault, MAX_BITMAPS, MAX_FAULTS, Suspicion, Sweep};
use crate::driver::{Block, Event, Function, Gpu, Result, Shape, Stream};
use crate::outcome::{Readback, outcome};
use crate::plan::Plan;
use crate::ptx;
use crate::replica::{Addresses, Replica, Wants, with_replica};
use crate::stage::{Bases, Stage, Staged};

/// How long the host spins before it sleeps between looks, if it may be interrupted.
const SPIN: Duration = Duration::from_millis(20);

pub struct Queue {
    stream: Arc<Stream>,
    input: Block,
    results: Block,
    shadow: Block,
    faults: Block,
    bitmaps: Block,
    /// Before the first dispatch and after the last. One between each two would keep them a few microseconds apart.
    events: [Event; 2],
    sweep: Option<Function>,
}

impl Queue {
    pub fn new(stream: Arc<Stream>) -> Result<Self> {
        let (gpu, empty) = (stream.gpu, || Block::new(stream.gpu, 0));
        let faults = Block::new(gpu, (MAX_FAULTS * size_of::<Fault>()) as u64)?;
        stream.fill(faults.address, 0, faults.length)?;
        // The last page to start below the limit may have a bitmap for each kind of access.
        let bitmaps = Block::new(gpu, ((MAX_BITMAPS + 4) * size_of::<Bitmap>()) as u64)?;
        let (input, results, shadow) = (empty()?, empty()?, empty()?);
        Ok(Self {
            stream,
            input,
            results,
            shadow,
            faults,
            bitmaps,
            events: [Event::new(gpu)?, Event::new(gpu)?],
            sweep: None,
        })
    }

    /// Gives the outcomes of the first plans, and why the next one was undone if it was. Either all plans detect or
    /// none does, as only those that do can be held back.
    pub fn run(&mut self, plans: &[Plan<'_>]) -> Result<(Vec<Outcome>, Option<Suspicion>)> {
        let mut memories = FxHashMap::<u32, (&Memory, Wants)>::default();
        for plan in plans {
            for &(memory, usage) in &plan.memories {
                let wants = &mut memories.entry(memory.id()).or_insert((memory, Wants::default())).1;
                wants.mirror |= plan.detects() && usage.writes();
                wants.taints |= plan.has_taints();
            }
        }
        let prepare = |(&id, &(memory, wants)): (&u32, &(&Memory, Wants))| {
            Ok((id, with_replica(&self.stream, memory, |replica| replica.prepare(memory, wants))?))
        };
        let replicas = memories.iter().map(prepare).collect::<Result<_>>()?;
        let stage = self.stage(plans, &replicas)?;
        let launched = self.launch(plans, &stage);
        launched.and(self.wait(&stage, plans[0].dispatch.stop))?;
        let (state, readback) = self.read_back(&stage)?;

        let count = match (state.suspect, state.congested) {
            (0, 0) => plans.len(),
            (0, last) => last as usize,
            (undone, _) => undone as usize - 1,
        };
        let start = |staged: &Staged| {
            Duration::from_nanos(bytemuck::pod_read_unaligned(&readback.results[staged.started.clone()]))
        };
        let end = start(&stage.dispatches[0]) + self.events[1].since(&self.events[0])?;
        let mut outcomes = Vec::new();
        for (index, plan) in plans[..count].iter().enumerate() {
            let mut outcome = outcome(plan, &stage.dispatches[index], index as u32 + 1, &readback);
            outcome.elapsed =
                stage.dispatches.get(index + 1).map_or(end, start).saturating_sub(start(&stage.dispatches[index]));
            self.note_writes(plan, &mut outcome)?;
            outcomes.push(outcome);
        }
        for &(memory, _) in memories.values() {
            with_replica(&self.stream, memory, |replica| {
                if state.suspect != 0 {
                    replica.forget_taints();
                }
                if memory.is_exposed() { replica.download(memory, 0..memory.length() as u64) } else { Ok(()) }
            })?;
        }
        let suspicion = if state.suspicion == Suspicion::Taint as u32 { Suspicion::Taint } else { Suspicion::Trouble };
        Ok((outcomes, (state.suspect != 0).then_some(suspicion)))
    }

    /// Lays the dispatches out, in memory that has room for them.
    fn stage(&mut self, plans: &[Plan<'_>], replicas: &FxHashMap<u32, Addresses>) -> Result<Stage> {
        loop {
            let [input, results, shadow, faults, bitmaps] =
                [&self.input, &self.results, &self.shadow, &self.faults, &self.bitmaps].map(|block| block.address);
            let stage = Stage::new(plans, Bases { input, results, shadow, faults, bitmaps }, replicas);
            let lengths = [stage.input.len().next_power_of_two(), stage.results_length.next_power_of_two()];
            let lengths = lengths.map(|length| length as u64).into_iter().chain([stage.shadow_length]);
            let blocks = [&mut self.input, &mut self.results, &mut self.shadow].into_iter().zip(lengths);
            let mut has_moved = false;
            for (block, length) in blocks.filter(|(block, length)| block.length < *length) {
                // The old one goes first, as there may be no room for both.
                *block = Block::new(self.stream.gpu, 0)?;
                *block = Block::new(self.stream.gpu, length)?;
                self.stream.fill(block.address, 0, length)?;
                has_moved = true;
            }
            if !has_moved {
                return Ok(stage);
            }
        }
    }

    fn launch(&mut self, plans: &[Plan<'_>], stage: &Stage) -> Result<()> {
        let gpu = self.stream.gpu;
        if self.sweep.is_none() && plans[0].detects() {
            self.sweep = Some(Function::load(gpu, &ptx::sweep(gpu.capability.min(ptx::USUAL_ARCHITECTURE))?, ENTRY)?);
        }
        self.stream.upload(self.input.address, &stage.input)?;
        self.stream.fill(self.results.address, 0, stage.results_length as u64)?;
        self.stream.record(&self.events[0])?;
        for (plan, staged) in plans.iter().zip(&stage.dispatches) {
            for plan in std::iter::once(plan).chain(plan.representative.as_deref()) {
                // SAFETY: the code was compiled for a frame and this many regions.
                unsafe { self.stream.launch(&plan.code.function, plan.shape, &staged.parameter) }?;
            }
            self.sweep(staged)?;
        }
        self.stream.record(&self.events[1])
    }

    fn sweep(&self, staged: &Staged) -> Result<()> {
        const WARPS: u32 = 8;
        let (Some(sweep), Some(&pages)) = (&self.sweep, staged.swept.iter().max()) else { return Ok(()) };
        let Gpu { multiprocessors, .. } = self.stream.gpu;
        let grid = [(pages as u32).div_ceil(WARPS).clamp(1, 8 * multiprocessors), staged.swept.len() as u32, 1];
        let shape = Shape { grid, block: [WARPS * SIMD_WIDTH as u32, 1, 1], shared_bytes: 0 };
        (u64::from(staged.shadows.is_empty())..=1).try_for_each(|copies| {
            // SAFETY: this is its parameter.
            unsafe { self.stream.launch(sweep, shape, bytemuck::bytes_of(&Sweep { frame: staged.frame, copies })) }
        })
    }

    /// Kernels time out by themselves, but only the host sees an interrupt.
    fn wait(&self, stage: &Stage, stop: Option<&AtomicBool>) -> Result<()> {
        let started = Instant::now();
        while let Some(stop) = stop.filter(|_| self.stream.is_busy()) {
            if stop.load(Relaxed) {
                let beside = Stream::new(self.stream.gpu)?;
                // A word above 1 would give the days that a grid needs.
                let stops = 1u32.to_le_bytes().repeat(stage.stops.len() / size_of::<u32>());
                beside.upload(self.results.address + stage.stops.start as u64, &stops)?;
                beside.wait()?;
            }
            if started.elapsed() > SPIN {
                std::thread::sleep(SPIN / 100);
            }
        }
        self.stream.wait()
    }

    fn read_back(&self, stage: &Stage) -> Result<(abi::Queue, Readback)> {
        let (mut first, mut bitmaps) = (None, Vec::new());
        loop {
            let results = self.stream.download::<u8>(self.results.address, stage.results_length)?;
            let state: abi::Queue = bytemuck::pod_read_unaligned(&results[..size_of::<abi::Queue>()]);
            let first = *first.get_or_insert(state);
            if state.bitmaps > 0 {
                bitmaps.extend(self.stream.download::<Bitmap>(self.bitmaps.address, state.bitmaps as usize)?);
            }
            if state.congested == 0 {
                bitmaps.sort_by_key(|bitmap| bitmap.shadow);
                return Ok((first, Readback { results, bitmaps, faults: self.take_faults(state)? }));
            }
            let emptied = abi::Queue { congested: 0, bitmaps_wanted: 0, bitmaps: 0, ..state };
            self.stream.upload(self.results.address, bytemuck::bytes_of(&emptied))?;
            self.sweep(&stage.dispatches[state.congested as usize - 1])?;
        }
    }

    fn take_faults(&self, state: abi::Queue) -> Result<Vec<Fault>> {
        if state.faults == 0 {
            return Ok(Vec::new());
        }
        let mut faults = self.stream.download::<Fault>(self.faults.address, MAX_FAULTS)?;
        self.stream.fill(self.faults.address, 0, self.faults.length)?;
        faults.retain(|fault| fault.dispatch() != 0);
        // Where two sites share a line, the CPU would have met the earlier one first.
        faults.sort_by_key(|fault| (fault.site(), fault.origin()));
        Ok(faults)
    }

    /// Takes what a dispatch wrote out of the unwritten bytes, and leaves it the footprints that were asked for.
    fn note_writes(&self, plan: &Plan<'_>, outcome: &mut Outcome) -> Result<()> {
        for memory in plan.written() {
            let footprint = outcome.footprints.iter().find(|footprint| footprint.memory == memory.id());
            let note = |replica: &mut Replica| {
                if !plan.detects() {
                    std::mem::take(&mut *memory.unwritten());
                    replica.note_unseen_writes(memory);
                }
                for bytes in footprint.into_iter().flat_map(|footprint| [&footprint.written, &footprint.atomic_written])
                {
                    memory.unwritten().remove(bytes);
                    replica.note_writes(bytes, plan.has_taints());
                }
                Ok(())
            };
            with_replica(&self.stream, memory, note)?;
        }
        outcome.footprints.retain(|_| plan.checks(assay_report::Kind::Hazard));
        Ok(())
    }
}
