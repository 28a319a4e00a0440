//! Runs the commands of a command buffer: validates each dispatch, hands it to the engine, and words the outcome.

pub(crate) mod arguments;
mod bind;
mod blit;
mod causes;
mod coverage;
mod faults;
mod grid;
mod indirect;
mod layout;
mod log;
mod log_state;
mod names;
pub(crate) mod observe;
mod pass;
mod place;
mod run;
mod runner;

use std::sync::Arc;

use assay_module::Kernel;
use assay_report::{Finding, Kind, Position};

pub(crate) use self::blit::{Blit, Bytes};
pub(crate) use self::grid::{Extent, IndirectGrid};
pub(crate) use self::indirect::ExecutionRange;
pub use self::indirect::{IndirectCommandBuffer, IndirectCommandBufferDescriptor, IndirectComputeCommand};
pub use self::log_state::{LogEntry, LogLevel, LogState};
pub use self::pass::DispatchType;
pub(crate) use self::pass::{Order, Part, Pass};
use self::run::Run;
pub(crate) use self::runner::Execution;
use crate::execute::arguments::Arguments;
use crate::memory::Context;
use crate::memory::ordering::Barrier;
use crate::memory::resource::Residency;
use crate::{ComputePipelineState, Size};

/// What an encoder leaves in its command buffer.
pub(crate) enum Command {
    Dispatch(Launch),
    Indirect { buffer: IndirectCommandBuffer, range: ExecutionRange, encoder: EncoderState, site: Position },
    Blit(Blit, Position),
    Barrier(Barrier),
}

/// What a dispatch takes from its encoder.
#[derive(Clone, Default)]
pub(crate) struct EncoderState {
    pub pipeline: Option<ComputePipelineState>,
    pub arguments: Arguments,
    pub residency: Arc<Residency>,
}

/// A dispatch as the host encoded it, not yet validated.
#[derive(Clone)]
pub(crate) struct Launch {
    pub pipeline: ComputePipelineState,
    pub arguments: Arguments,
    pub residency: Arc<Residency>,
    /// Binding a buffer on an encoder makes it resident. Binding it in an indirect command or an argument table does not.
    pub binds_residently: bool,
    pub extent: Extent,
    pub threads_per_threadgroup: Size,
    pub site: Position,
    /// Where its indirect command was encoded, if it is one.
    pub encoded_at: Option<Position>,
}

impl Launch {
    fn device(&self) -> &Context {
        &self.pipeline.function().device
    }

    /// Whether its buffers are those of an indirect command.
    pub fn binds_indirectly(&self) -> bool {
        self.encoded_at.is_some() && !self.binds_residently
    }

    fn is_metal4(&self) -> bool {
        self.residency.is_metal4
    }

    fn kernel(&self) -> &Kernel {
        self.pipeline.function().kernel()
    }

    fn finding(&self, kind: Kind, message: String) -> Finding {
        Finding::new(kind, message).kernel(&self.kernel().name)
    }

    /// Whether the options ask for this kind of finding in this kernel.
    fn checks(&self, kind: Kind) -> bool {
        self.device().options().checks.contains(kind) && self.device().selects(&self.kernel().name)
    }
}
