//! What the host model asks of an engine, and what it gets back.
//!
//! An engine knows nothing of encoders or wording: it runs one bound dispatch and returns plain data.

mod aliases;
mod byte_set;
mod call;
mod debug_info;
mod dispatch;
mod fault;
mod fault_set;
mod memory;
mod needs;
mod outcome;
pub mod ranges;
mod role;
mod rule;

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use assay_module::{Kernel, Module};
use assay_report::{Kind, Position};

pub use aliases::Aliases;
pub use byte_set::{ByteSet, PageBits};
pub use call::{CallFault, FunctionPointer, TableEntry};
pub use debug_info::{DebugInfo, Lines, Variable};
pub use dispatch::{Binding, Dispatch, Grid};
pub use fault::{
    ArrayKind, Cause, Divergence, Fault, FaultKind, Harm, Number, Party, Race, Reliance, Stuck, Subscripted, Tainted,
    TextureUse, Use, Wait,
};
pub use fault_set::FaultSet;
pub use memory::{Address, Memory, Replica};
pub use needs::{Feature, FeatureUse, Live, Needs, Pressure};
pub use outcome::{Access, AccessKind, Footprint, LogCall, LogMessage, Outcome, Target, Thread, Touch, Written};
pub use role::Role;
pub use rule::Rule;

/// Threads in a SIMD-group.
pub const SIMD_WIDTH: usize = 32;

/// A dispatch that has a timeout is refused if, at its measured rate, it would take longer than this.
pub const MAX_DISPATCH_TIME: std::time::Duration = std::time::Duration::from_secs(24 * 60 * 60);

/// The bytes of each function constant that was set, by its index.
pub type ConstantValues = BTreeMap<u32, Vec<u8>>;

/// A place where kernels run.
pub trait Engine: Send + Sync {
    /// Specialises one kernel. Machine code may be left until a dispatch needs it.
    ///
    /// `checks` are the kinds to look for; `hazard` asks for footprints, and `hang` for loops that are stuck. The
    /// timeout holds whatever they are, and so do bounds on the CPU. Faults of other kinds may be reported too.
    fn build(
        &self,
        module: &Arc<Module>,
        kernel: &Kernel,
        constants: &ConstantValues,
        checks: &BTreeSet<Kind>,
    ) -> Result<Arc<dyn Executable>, BuildError>;

    /// Takes every kernel of the module through all passes, short of machine code. A function constant
    /// without a value counts as unknown. The results are in the order of `module.kernels`.
    fn check(&self, module: &Module, constants: &ConstantValues) -> Vec<Result<Needs, BuildError>>;

    /// How many dispatches are worth handing to [`Engine::run`] at once.
    fn queue_length(&self) -> usize {
        1
    }

    /// Runs the first of these dispatches, and perhaps more of them in order, and gives the outcome of each that ran.
    ///
    /// Each runs to its end or to its timeout. A bad read gives 0 and a bad write is dropped. After a timeout, later
    /// dispatches of that kernel among these may do nothing. The executables must be this engine's own.
    fn run(&self, queue: &[(&dyn Executable, Dispatch<'_>)]) -> Result<Vec<Outcome>, BuildError>;

    /// Copies bytes where the engine keeps them. `false` leaves that to the host.
    fn copy(&self, _from: &Memory, _bytes: Range<u64>, _to: &Memory, _offset: u64) -> bool {
        false
    }

    /// Fills bytes where the engine keeps them. `false` leaves that to the host.
    fn fill(&self, _memory: &Memory, _bytes: Range<u64>, _value: u8) -> bool {
        false
    }
}

/// A specialised kernel.
pub trait Executable: Any + Send + Sync {
    /// What a dispatch must provide.
    fn needs(&self) -> &Needs;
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
        /// Where the feature is used, if known.
        position: Option<Position>,
    },
    /// The machine cannot run the kernel: a GPU is missing, has failed or is full.
    #[error("{0}")]
    Machine(String),
    /// A fault of assay itself.
    #[error("{0}")]
    Internal(String),
}

/// LLVM gives its failures as text.
impl From<String> for BuildError {
    fn from(message: String) -> Self {
        Self::Internal(message)
    }
}
