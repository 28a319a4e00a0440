//! Runs one bound dispatch on the CPU's vector units.

use std::num::NonZeroUsize;
use std::sync::Arc;

use assay_engine::{BuildError, ConstantValues, Engine, Executable, Needs};
use assay_frontend::{Kernel, Module};

/// The CPU engine.
pub struct Cpu {}

impl Cpu {
    /// An engine that spreads threadgroups over this many threads; all cores by default.
    pub fn new(_threads: Option<NonZeroUsize>) -> Self {
        Self {}
    }
}

fn missing() -> BuildError {
    BuildError::Unsupported { feature: "running kernels".into(), position: None }
}

impl Engine for Cpu {
    fn build(&self, _: &Module, _: &Kernel, _: &ConstantValues) -> Result<Arc<dyn Executable>, BuildError> {
        Err(missing())
    }

    fn check(&self, module: &Module, _: &ConstantValues) -> Vec<Result<Needs, BuildError>> {
        module.kernels.iter().map(|_| Err(missing())).collect()
    }
}
