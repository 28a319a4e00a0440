//! Runs bound dispatches on an NVIDIA GPU.
//!
//! The GPU explains faults of bounds, calls and time by itself. Races, tainted values and divergent barriers it only
//! detects: it then undoes the dispatch, which the CPU engine runs again, so that the verdict and the values are that
//! engine's. `runtime/` holds the C++ that each kernel is linked with.

mod abi;
mod also_ptx;
mod changes;
mod driver;
mod harmless;
mod outcome;
mod pipeline;
mod plan;
mod ptx;
mod queue;
mod repeats;
mod replica;
mod stage;

use std::any::Any;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use assay_codegen::gpu;
pub use assay_codegen::gpu::Level;
use assay_cpu::Cpu;
use assay_engine::{ByteSet, ConstantValues, Dispatch, Engine, Executable, FaultSet, Memory, Needs, Outcome};
use assay_ir::Program;
use assay_module::{Kernel, Module};
use assay_report::Kind;
use parking_lot::Mutex;

use crate::abi::Suspicion;
pub use crate::also_ptx::AlsoPtx;
use crate::driver::{Gpu, Result, Stream};
use crate::harmless::Harmless;
use crate::pipeline::Pipeline;
use crate::plan::Plan;
use crate::queue::Queue;
use crate::replica::with_replica;

/// Dispatches that are launched before the host waits.
const QUEUE_LENGTH: usize = 256;
/// Each page that a dispatch may touch has a byte in the results, and the host waits once there are this many.
const MAX_QUEUED_PAGES: u64 = 1 << 24;

/// The CUDA engine.
pub struct Cuda {
    cpu: Cpu,
    stream: Arc<Stream>,
    /// Made for the first dispatch, and again after an error, which may have left anything in its memory.
    queue: Mutex<Option<Queue>>,
}

impl Cuda {
    /// An engine on the first GPU that the driver shows. `cpu` explains what that notices.
    pub fn new(cpu: Cpu) -> Result<Self> {
        Ok(Self { cpu, stream: Arc::new(Stream::new(Gpu::get()?)?), queue: Mutex::default() })
    }

    /// The first dispatches, as far as they can be queued together. There is none if the CPU must run the first.
    fn plans<'a>(&self, queue: &'a [(&'a dyn Executable, Dispatch<'a>)]) -> Result<Vec<Plan<'a>>> {
        let (mut plans, mut pages) = (Vec::<Plan<'_>>::new(), 0);
        for (executable, dispatch) in queue {
            let plan = match Plan::new(self.stream.gpu, pipeline_of(*executable), dispatch, None, &plans) {
                Ok(Some(plan)) if plans.first().is_none_or(|first| first.detects() == plan.detects()) => plan,
                Err(error) if plans.is_empty() => return Err(error),
                _ => break,
            };
            pages += plan.shadowed().map(|(memory, _)| memory.length() as u64 / ByteSet::PAGE).sum::<u64>();
            let is_last = pages > MAX_QUEUED_PAGES || plan.pipeline.was_suspect.load(Relaxed);
            plans.push(plan);
            if is_last {
                break;
            }
        }
        Ok(plans)
    }

    /// Runs a dispatch that has been undone.
    fn explain(&self, pipeline: &Pipeline, dispatch: &Dispatch<'_>) -> Result<Outcome> {
        if let Some(harmless) = Harmless::find(pipeline, dispatch)?
            && let Some(plan) = Plan::new(self.stream.gpu, pipeline, dispatch, Some(&harmless), &[])?
            && let Some(outcome) = self.run_on_gpu(&[plan])?.0.pop()
        {
            let mut faults = FaultSet::default();
            outcome.faults.into_iter().chain(harmless.races).for_each(|fault| faults.add(fault));
            return Ok(Outcome { faults: faults.into_sorted(), ..outcome });
        }
        pipeline.run_on_cpu(dispatch)
    }

    fn run_on_gpu(&self, plans: &[Plan<'_>]) -> Result<(Vec<Outcome>, Option<Suspicion>)> {
        let mut kept = self.queue.lock();
        let mut queue = kept.take().map_or_else(|| Queue::new(self.stream.clone()), Ok)?;
        queue.run(plans).inspect(|_| *kept = Some(queue))
    }
}

impl Engine for Cuda {
    fn build(
        &self,
        module: &Arc<Module>,
        kernel: &Kernel,
        constants: &ConstantValues,
        checks: &BTreeSet<Kind>,
    ) -> Result<Arc<dyn Executable>> {
        let twin = self.cpu.pipeline(module, kernel, constants, checks)?;
        Ok(Arc::new(Pipeline::new(twin, module, kernel, constants, checks)))
    }

    fn check(&self, module: &Module, constants: &ConstantValues) -> Vec<Result<Needs>> {
        self.cpu.check_with(module, constants, |kernel, program| {
            ptx(kernel, program, &BTreeSet::new(), Level::Unchecked, false).map(drop)
        })
    }

    fn queue_length(&self) -> usize {
        QUEUE_LENGTH
    }

    fn run(&self, queue: &[(&dyn Executable, Dispatch<'_>)]) -> Result<Vec<Outcome>> {
        loop {
            let plans = self.plans(queue)?;
            if plans.is_empty() {
                return queue
                    .iter()
                    .take(1)
                    .map(|(first, dispatch)| pipeline_of(*first).run_on_cpu(dispatch))
                    .collect();
            }
            let (mut outcomes, suspicion) = self.run_on_gpu(&plans)?;
            for (index, (plan, outcome)) in plans.iter().zip(&outcomes).enumerate() {
                repeats::remember(plan, outcome, &plans[index + 1..]);
                plan.pipeline.was_suspect.store(false, Relaxed);
                plan.pipeline.dispatches.fetch_add(1, Relaxed);
            }
            match suspicion.map(|suspicion| (suspicion, &plans[outcomes.len()])) {
                Some((_, plan)) if plan.level == Level::Footprints => plan.pipeline.needs_cells.store(true, Relaxed),
                Some((Suspicion::Taint, plan)) if matches!(plan.level, Level::Repeat | Level::Detect) => {
                    plan.pipeline.tracks_taint.store(true, Relaxed);
                }
                Some((_, plan)) => {
                    plan.pipeline.was_suspect.store(true, Relaxed);
                    outcomes.push(self.explain(plan.pipeline, plan.dispatch)?);
                }
                None => {}
            }
            if !outcomes.is_empty() {
                return Ok(outcomes);
            }
        }
    }

    fn copy(&self, from: &Memory, bytes: Range<u64>, to: &Memory, offset: u64) -> bool {
        let (stream, length) = (&self.stream, bytes.end - bytes.start);
        let overlaps = from.id() == to.id() && offset.abs_diff(bytes.start) < length;
        if overlaps || to.is_exposed() || from.replica().is_none() {
            return false;
        }
        let Ok(Some(source)) = with_replica(stream, from, |replica| replica.source(from, bytes)) else { return false };
        let copy = |address| stream.copy(address, source, length);
        with_replica(stream, to, |replica| replica.overwrite(offset..offset + length, copy)).is_ok()
    }

    fn fill(&self, memory: &Memory, bytes: Range<u64>, value: u8) -> bool {
        let length = bytes.end - bytes.start;
        let fill = |address| self.stream.fill(address, value, length);
        let is_on_gpu = memory.replica().is_some() && !memory.is_exposed();
        is_on_gpu && with_replica(&self.stream, memory, |replica| replica.overwrite(bytes, fill)).is_ok()
    }
}

fn pipeline_of(executable: &dyn Executable) -> &Pipeline {
    (executable as &dyn Any).downcast_ref().expect("a pipeline runs on the engine that built it")
}

/// The PTX of a kernel. It needs no GPU. `is_direct` if it is only for uniform threadgroups of whole SIMD-groups.
pub fn ptx(
    kernel: &Kernel,
    program: &Program,
    checks: &BTreeSet<Kind>,
    level: Level,
    is_direct: bool,
) -> Result<String> {
    let code =
        gpu::write(program, kernel, checks, pipeline::variant(program, level, is_direct, 256, ptx::USUAL_ARCHITECTURE));
    ptx::kernel(&code, level, ptx::USUAL_ARCHITECTURE)
}
