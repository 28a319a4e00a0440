//! What the host model asks of an engine, and what it gets back.
//!
//! An engine knows nothing of encoders or wording: it runs one bound dispatch and returns plain data.

mod dispatch;
mod memory;
mod outcome;

use std::collections::BTreeMap;
use std::sync::Arc;

use assay_frontend::{Kernel, Module};
use assay_report::Position;

pub use dispatch::{Binding, Dispatch, Grid};
pub use memory::{Address, Memory};
pub use outcome::{Access, AccessKind, Fault, FaultKind, LogMessage, Outcome, Target, Thread, Written};

/// Threads in a SIMD-group.
pub const SIMD_WIDTH: usize = 32;

/// The bytes of each function constant that was set, by its index.
pub type ConstantValues = BTreeMap<u32, Vec<u8>>;

/// A place where kernels run.
pub trait Engine: Send + Sync {
    /// Specialises one kernel. Machine code may be left until a dispatch needs it.
    fn build(
        &self,
        module: &Module,
        kernel: &Kernel,
        constants: &ConstantValues,
    ) -> Result<Arc<dyn Executable>, BuildError>;

    /// Takes every kernel of the module through all passes, short of machine code. A function constant
    /// without a value counts as unknown. The results are in the order of `module.kernels`.
    fn check(&self, module: &Module, constants: &ConstantValues) -> Vec<Result<Needs, BuildError>>;
}

/// A specialised kernel.
pub trait Executable: Send + Sync {
    /// What a dispatch must provide.
    fn needs(&self) -> &Needs;

    /// Runs to the end or to the timeout. A bad read gives 0 and a bad write is dropped.
    fn run(&self, dispatch: &Dispatch<'_>) -> Result<Outcome, BuildError>;
}

/// What a specialised kernel needs from a dispatch.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// Per argument of the kernel: whether the specialised code still uses it.
    pub active: Vec<bool>,
    /// Bytes of the threadgroup variables that the kernel declares.
    pub static_threadgroup_memory: u64,
    /// The indices of function constants that were not set, yet whose value is used. They read as 0.
    pub unset_constants: Vec<u32>,
}

/// Why a kernel cannot run.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BuildError {
    /// The user's fault: Apple's tools would refuse it too.
    #[error("{message}")]
    Invalid {
        /// What is wrong.
        message: String,
        /// Where, if known.
        position: Option<Position>,
    },
    /// Valid Metal that assay cannot run yet.
    #[error("{feature}")]
    Unsupported {
        /// The name of what is missing.
        feature: String,
        /// Where it is used, if known.
        position: Option<Position>,
    },
    /// A fault of assay itself.
    #[error("{0}")]
    Internal(String),
}
