//! Runs one bound dispatch on the CPU's vector units.
//!
//! The SIMD-groups of a threadgroup take turns in generated code or in the interpreter. A threadgroup belongs to one
//! worker, and workers are threads.
//!
//! Each folder knows only those below it:
//!
//! - `driver` decides which passes a dispatch needs.
//! - `diagnose` explains a fault: the precise race detector, taint tracking and probes.
//! - `observe` profiles and records.
//! - `detect` notices in the usual run that something may be wrong.
//! - `exec` runs threadgroups, and reports what happens to an observer from one of the three above.
//! - `tier` has the interpreter, the JIT, and the budget that decides between them.

mod atomic;
mod detect;
mod diagnose;
mod driver;
mod exec;
mod lanes;
mod observe;
mod ranges;
mod tier;
mod tuning;

use std::any::Any;
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::Arc;

use assay_codegen::{Layout, Marks, Rows, Specialisation, Unset, sheltered};
use assay_engine::{BuildError, ConstantValues, Dispatch, Engine, Executable, Needs, Outcome, Rule};
use assay_ir::{Mode, Program};
use assay_module::{Kernel, Module};
use assay_report::Kind;

pub use assay_codegen::{coverage_map, end_plainly_without_memory};

pub use crate::driver::{Pipeline, Profiled, Recorded, repeats};
use crate::exec::Pool;
pub use crate::observe::{Memory, Moment, Part, Piece, Recording, Step, StepKind, Transfer, Words, Write};
use crate::tier::jit;
pub use crate::tuning::{Compile, Tuning};

/// How many kernels of a module are checked together at least, and in about how many batches at most.
const MIN_BATCH: usize = 4;
const MAX_BATCHES: usize = 24;

/// The CPU engine.
#[derive(Clone)]
pub struct Cpu {
    pool: Arc<Pool>,
    tuning: Tuning,
    counts_branches: bool,
}

impl Cpu {
    /// An engine that spreads threadgroups over this many threads; all cores by default.
    pub fn new(threads: Option<NonZeroUsize>) -> Self {
        Self::with_tuning(threads, Tuning::from_env())
    }

    /// An engine whose tuning does not come from the environment.
    pub fn with_tuning(threads: Option<NonZeroUsize>, tuning: Tuning) -> Self {
        let threads = threads.or_else(|| std::thread::available_parallelism().ok());
        Self {
            pool: Arc::new(Pool::new(threads.map_or(1, NonZeroUsize::get))),
            tuning: tuning.normalised(),
            counts_branches: false,
        }
    }

    /// The same engine, whose kernels count their branches if this is set.
    pub fn with_coverage(self, counts_branches: bool) -> Self {
        Self { counts_branches, ..self }
    }

    /// Makes a kernel's code for profiles.
    pub fn for_profiles(
        &self,
        module: &Module,
        kernel: &Kernel,
        values: &ConstantValues,
    ) -> Result<Profiled, BuildError> {
        self.marked(module, kernel, values, Marks::Blocks, &BTreeSet::new()).map(Profiled)
    }

    /// Makes a kernel's code for recordings.
    pub fn for_recordings(
        &self,
        module: &Module,
        kernel: &Kernel,
        values: &ConstantValues,
    ) -> Result<Recorded, BuildError> {
        let rules = Rule::ALL.iter().map(|rule| rule.kind()).collect();
        self.marked(module, kernel, values, Marks::Variables, &rules).map(Recorded::new)
    }

    fn marked(
        &self,
        module: &Module,
        kernel: &Kernel,
        values: &ConstantValues,
        marks: Marks,
        noticed: &BTreeSet<Kind>,
    ) -> Result<driver::Observable, BuildError> {
        let program = assay_codegen::lower_one(module, kernel, values, &BTreeSet::new(), false, marks)?;
        let make = |program, checks| Pipeline::new(kernel, program, checks, self.pool.clone(), self.tuning);
        Ok(driver::Observable {
            pipeline: make(program.clone(), noticed),
            for_hangs: make(program, &[Kind::Hang].into()),
        })
    }

    /// Does what [`Engine::build`] does, for another engine that has this one explain what it notices.
    pub fn pipeline(
        &self,
        module: &Module,
        kernel: &Kernel,
        values: &ConstantValues,
        checks: &BTreeSet<Kind>,
    ) -> Result<Pipeline, BuildError> {
        let lower = |marks| assay_codegen::lower_one(module, kernel, values, checks, false, marks);
        let make = |program| Pipeline::new(kernel, program, checks, self.pool.clone(), self.tuning);
        if !self.counts_branches {
            return lower(Marks::None).map(make);
        }
        // The host sizes its threadgroups by the estimate of registers, which counters must not change.
        let (plain, mut pipeline) = (assay_codegen::needs(&lower(Marks::None)?, kernel), make(lower(Marks::Branches)?));
        (pipeline.needs.peak, pipeline.needs.barrier) = (plain.peak, plain.barrier);
        Ok(pipeline)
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
            let specialisation = Specialisation {
                values,
                unset: Unset::Unknown,
                checks: &BTreeSet::new(),
                unrolls: false,
                marks: Marks::None,
            };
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
        module: &Arc<Module>,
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
