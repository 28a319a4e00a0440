//! Runs one bound dispatch on the CPU's vector units.
//!
//! The SIMD-groups of a threadgroup take turns in generated code or in the interpreter. A threadgroup belongs to one
//! worker, and workers are threads.
//!
//! Each folder knows only those below it:
//!
//! - `driver` decides which passes a dispatch needs.
//! - `diagnose` explains a fault: the precise race detector, taint tracking, probes and traces.
//! - `detect` notices in the usual run that something may be wrong.
//! - `exec` runs threadgroups, and reports what happens to an observer from one of the two above.
//! - `tier` has the interpreter, the JIT, and the budget that decides between them.

mod atomic;
mod detect;
mod diagnose;
mod driver;
mod exec;
mod lanes;
mod ranges;
mod tier;
mod tuning;

use std::any::Any;
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::Arc;

use assay_codegen::{Layout, Rows, Specialisation, Unset, sheltered};
use assay_engine::{BuildError, ConstantValues, Dispatch, Engine, Executable, Needs, Outcome};
use assay_ir::{Mode, Program};
use assay_module::{Kernel, Module};
use assay_report::Kind;

pub use assay_codegen::end_plainly_without_memory;

pub use crate::driver::Pipeline;
use crate::exec::Pool;
use crate::tier::jit;
pub use crate::tuning::{Compile, Tuning};

/// How many kernels of a module are checked together at least, and in about how many batches at most.
const MIN_BATCH: usize = 4;
const MAX_BATCHES: usize = 24;

/// The CPU engine.
pub struct Cpu {
    pool: Arc<Pool>,
    tuning: Tuning,
}

impl Cpu {
    /// An engine that spreads threadgroups over this many threads; all cores by default.
    pub fn new(threads: Option<NonZeroUsize>) -> Self {
        Self::with_tuning(threads, Tuning::from_env())
    }

    /// An engine whose tuning does not come from the environment.
    pub fn with_tuning(threads: Option<NonZeroUsize>, tuning: Tuning) -> Self {
        let threads = threads.or_else(|| std::thread::available_parallelism().ok());
        Self { pool: Arc::new(Pool::new(threads.map_or(1, NonZeroUsize::get))), tuning: tuning.normalised() }
    }

    /// Does what [`Engine::build`] does, for another engine that has this one explain what it notices.
    pub fn pipeline(
        &self,
        module: &Module,
        kernel: &Kernel,
        values: &ConstantValues,
        checks: &BTreeSet<Kind>,
    ) -> Result<Pipeline, BuildError> {
        let program = assay_codegen::lower_one(module, kernel, values, checks, false)?;
        Ok(Pipeline::new(kernel, program, checks, self.pool.clone(), self.tuning))
    }

    /// Does what [`Engine::check`] does, with `verify` in place of this engine's own last pass.
    pub fn check_with(
        &self,
        module: &Module,
        values: &ConstantValues,
        verify: impl Fn(&Kernel, &Program) -> Result<(), BuildError> + Sync,
    ) -> Vec<Result<Needs, BuildError>> {
        let check = |kernel: &Kernel, program: Result<Program, BuildError>| {
            let program = program?;
            verify(kernel, &program).map(|()| assay_codegen::needs(&program, kernel))
        };
        let batch = |kernels: &[Kernel]| {
            let specialisation =
                Specialisation { values, unset: Unset::Unknown, checks: &BTreeSet::new(), unrolls: false };
            let lower = || assay_codegen::lower(module, &Vec::from_iter(kernels), specialisation, check);
            sheltered(lower).unwrap_or_else(|error| vec![Err(error); kernels.len()])
        };
        // LLVM's passes are much faster on what fits the processor's caches, but each batch reads the module's tables.
        let size = (module.kernels.len() / MAX_BATCHES).max(MIN_BATCH);
        self.pool.map_chunks(&module.kernels, |kernels| kernels.chunks(size).flat_map(batch).collect())
    }
}

impl Engine for Cpu {
    fn build(
        &self,
        module: &Module,
        kernel: &Kernel,
        values: &ConstantValues,
        checks: &BTreeSet<Kind>,
    ) -> Result<Arc<dyn Executable>, BuildError> {
        Ok(Arc::new(self.pipeline(module, kernel, values, checks)?))
    }

    fn check(&self, module: &Module, values: &ConstantValues) -> Vec<Result<Needs, BuildError>> {
        self.check_with(module, values, |_, program| {
            // Every program can be widened, so this finds only faults of assay itself.
            if self.tuning.compile != Compile::Always {
                return Ok(());
            }
            let instrumented = assay_codegen::instrument(program, Mode::Detect, &Kind::ALL.iter().copied().collect());
            let layout = Layout {
                rows: Rows::Of(assay_engine::SIMD_WIDTH),
                is_full: false,
                bytes_slots: 0,
                has_large_buffers: false,
            };
            jit::verify(&assay_codegen::widen(&instrumented, layout, &[]).ir)
        })
    }

    fn run(&self, queue: &[(&dyn Executable, Dispatch<'_>)]) -> Result<Vec<Outcome>, BuildError> {
        let run = |(executable, dispatch): &(&dyn Executable, Dispatch<'_>)| {
            let pipeline = (*executable as &dyn Any).downcast_ref::<Pipeline>();
            pipeline.expect("a pipeline runs on the engine that built it").run(dispatch)
        };
        queue.iter().take(1).map(run).collect()
    }
}
