//! Tests the code generator where there is no GPU.

use std::collections::BTreeSet;
use std::sync::Arc;

use assay_codegen::sheltered;
use assay_cpu::Cpu;
use assay_engine::{ConstantValues, Dispatch, Engine, Executable, Needs, Outcome};
use assay_module::{Kernel, Module};
use assay_report::Kind;

use crate::Level;
use crate::driver::Result;

/// The CPU engine, which fails to build any kernel that does not also become PTX.
pub struct AlsoPtx(pub Cpu);

impl Engine for AlsoPtx {
    fn build(
        &self,
        module: &Arc<Module>,
        kernel: &Kernel,
        constants: &ConstantValues,
        checks: &BTreeSet<Kind>,
    ) -> Result<Arc<dyn Executable>> {
        let pipeline = self.0.pipeline(module, kernel, constants, checks)?;
        sheltered(|| crate::ptx(kernel, pipeline.source(), checks, Level::Detect, false))?;
        Ok(Arc::new(pipeline))
    }

    fn check(&self, module: &Module, constants: &ConstantValues) -> Vec<Result<Needs>> {
        self.0.check(module, constants)
    }

    fn run(&self, queue: &[(&dyn Executable, Dispatch<'_>)]) -> Result<Vec<Outcome>> {
        self.0.run(queue)
    }
}
