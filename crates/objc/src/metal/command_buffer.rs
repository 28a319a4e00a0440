//! The calls of command buffers that run the program's blocks, print logs, or heed `ASSAY_HALT`.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use model::Error;

use super::COMMAND_BUFFER_DOMAIN;
use super::object::with_maker;
use super::prelude::*;
use crate::caller::call_back;
use crate::foundation::NSError;
use crate::runtime::with_pool;
use crate::session;

type Handler = Block<(Id<MTLCommandBuffer>,)>;

#[derive(Default)]
pub struct CommandBufferState {
    /// Whether the user was told why assay could not run it.
    has_told_gap: AtomicBool,
    error_options: OnceLock<MTLCommandBufferErrorOption>,
    /// Those that assay has made for its commands, which it may not retain by itself.
    pub(super) own_buffers: parking_lot::Mutex<Vec<model::Buffer>>,
}

impl CommandBufferState {
    /// Its kernels' findings do not fail a call.
    pub(super) fn ran(&self, outcome: model::Result<()>) -> Result<()> {
        match outcome {
            Ok(()) | Err(Error::Findings(_)) => Ok(()),
            Err(_) if self.has_told_gap.swap(true, Relaxed) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

fn calling(this: &Id<MTLCommandBuffer>, handler: Handler) -> impl FnOnce(&model::CommandBuffer) + Send + 'static {
    let this = this.clone();
    move |_| call_back(move || with_pool(move || drop(handler.call(this))))
}

#[category]
impl MTLCommandQueue {
    fn commandBufferWithDescriptor(
        this: Id<MTLCommandQueue>,
        descriptor: Id<MTLCommandBufferDescriptor>,
    ) -> Id<MTLCommandBuffer> {
        let (retains, log_state) = (descriptor.retainedReferences.get(), descriptor.logState.get());
        let made = this.0.make_command_buffer_with_descriptor(retains, log_state.as_ref().map(|state| &state.0));
        let object = with_maker(MTLCommandBuffer::object(made), &this);
        object.1.error_options.get_or_init(|| descriptor.errorOptions.get());
        object
    }
}

#[category]
impl MTLCommandBuffer {
    fn errorOptions(&self) -> MTLCommandBufferErrorOption {
        self.1.error_options.get().copied().unwrap_or_default()
    }
    fn addScheduledHandler(this: Id<MTLCommandBuffer>, handler: Handler) {
        this.0.add_scheduled_handler(calling(&this, handler))
    }
    fn addCompletedHandler(this: Id<MTLCommandBuffer>, handler: Handler) {
        this.0.add_completed_handler(calling(&this, handler))
    }
    fn commit(&self) -> Result<()> {
        self.1.ran(self.0.commit())
    }
    fn waitUntilCompleted(&self) -> Result<()> {
        self.1.ran(self.0.wait_until_completed())
    }
    fn status(&self) -> MTLCommandBufferStatus {
        self.0.status_halting(session::halts()).into()
    }
    fn error(&self) -> Option<NSError> {
        let (code, message) = self.0.error(session::halts())?;
        Some(NSError::new(COMMAND_BUFFER_DOMAIN, code.0 as isize, message))
    }
    fn logs(&self) -> Vec<AnyId> {
        Vec::new()
    }
}

#[category]
impl MTLLogState {
    fn addLogHandler(&self, handler: Block<(String, String, MTLLogLevel, String)>) {
        self.0.add_log_handler(move |entry| {
            let (handler, model::LogEntry { subsystem, category, level, message }) = (handler.clone(), entry.clone());
            call_back(move || with_pool(move || drop(handler.call(subsystem, category, level.into(), message))))
        })
    }
}
