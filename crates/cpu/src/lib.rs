//! Runs one bound dispatch on the CPU's vector units.
//!
//! The SIMD-groups of a threadgroup take turns in generated code or in the interpreter. A threadgroup belongs to one
//! worker, and workers are threads.

mod access;
mod atomic;
mod barriers;
mod bytes;
mod events;
mod evidence;
mod findings;
mod interpret;
mod investigate;
mod jit;
mod journal;
mod observe;
mod pipeline;
mod plan;
mod races;
mod regions;
mod rehearsal;
mod schedule;
mod shadow;
mod simdgroups;
mod stalls;
mod stretch;
mod tier;
mod values;
mod watch;
mod worker;

use std::any::Any;
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::Arc;

use assay_codegen::{Layout, Mode, Program, Rows, Specialisation, Unset, sheltered};
use assay_engine::{BuildError, ConstantValues, Dispatch, Engine, Executable, Needs, Outcome};
use assay_frontend::{Kernel, Module};
use assay_report::Kind;

pub use crate::investigate::starts_by_following_values;
pub use crate::pipeline::Pipeline;
use crate::schedule::Pool;

/// The CPU engine.
pub struct Cpu {
    pool: Arc<Pool>,
}

impl Cpu {
    /// An engine that spreads threadgroups over this many threads; all cores by default.
    pub fn new(threads: Option<NonZeroUsize>) -> Self {
        let threads = threads.or_else(|| std::thread::available_parallelism().ok());
        Self { pool: Arc::new(Pool::new(threads.map_or(1, NonZeroUsize::get))) }
    }

    /// As [`Engine::build`], for an engine that has this one explain what it notices.
    pub fn pipeline(
        &self,
        module: &Module,
        kernel: &Kernel,
        values: &ConstantValues,
        checks: &BTreeSet<Kind>,
    ) -> Result<Pipeline, BuildError> {
        let program = assay_codegen::lower_one(module, kernel, values, checks, false)?;
        Ok(Pipeline::new(kernel, program, checks, self.pool.clone()))
    }

    /// As [`Engine::check`], with `verify` in place of this engine's own last pass.
    pub fn check_with(
        &self,
        module: &Module,
        values: &ConstantValues,
        verify: impl Fn(&Kernel, &Program) -> Result<(), BuildError> + Sync,
    ) -> Vec<Result<Needs, BuildError>> {
        let check = |kernel: &Kernel, program: Result<Program, BuildError>| {
            let program = program?;
            verify(kernel, &program).map(|()| program.needs(kernel))
        };
        let batch = |kernels: &[Kernel]| {
            let specialisation =
                Specialisation { values, unset: Unset::Unknown, checks: &BTreeSet::new(), unrolls: false };
            let lower = || assay_codegen::lower(module, &Vec::from_iter(kernels), specialisation, check);
            sheltered(lower).unwrap_or_else(|error| vec![Err(error); kernels.len()])
        };
        self.pool.map_batches(&module.kernels, batch)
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
            let watched = program.instrument(Mode::Watch, &Kind::ALL.iter().copied().collect());
            let layout = Layout { rows: Rows::Of(assay_engine::SIMD_WIDTH), is_full: false };
            jit::verify(&assay_codegen::widen(&watched, layout, &[]).ir)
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
