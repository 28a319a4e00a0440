//! The commits of Metal 4's queues, and their feedback.

use parking_lot::Mutex;

use super::QUEUE_DOMAIN;
use super::command_buffer::CommandBufferState;
use super::prelude::*;
use crate::caller::call_back;
use crate::dispatch::OS_dispatch_queue;
use crate::foundation::NSError;
use crate::runtime::with_pool;
use crate::session;

type FeedbackHandler = Block<(Id<MTL4CommitFeedback>,)>;

/// The dispatch queue for its handlers, if the program has chosen one.
pub type Metal4CommandQueueState = Option<Id<OS_dispatch_queue>>;

#[derive(Default)]
pub struct MTL4CommitOptions(Mutex<Vec<FeedbackHandler>>);

#[class(MTL4CommitOptions: NSObject, default)]
impl MTL4CommitOptions {
    fn addFeedbackHandler(&self, handler: FeedbackHandler) {
        self.0.lock().push(handler);
    }
}

impl MTL4CommandQueue {
    fn submit(&self, command_buffers: Vec<Id<MTL4CommandBuffer>>, handlers: Vec<FeedbackHandler>) -> Result<()> {
        let command_buffers = Vec::from_iter(command_buffers.iter().map(|commands| commands.0.clone()));
        let outcome = if handlers.is_empty() {
            self.0.commit(&command_buffers)
        } else {
            let queue = self.1.clone();
            self.0.commit_with_feedback_handler(&command_buffers, move |feedback| {
                let call = move || {
                    let feedback = MTL4CommitFeedback::object(feedback);
                    handlers.iter().for_each(|handler| drop(handler.call(feedback.clone())));
                };
                call_back(move || {
                    with_pool(move || match queue {
                        Some(queue) => queue.submit(call),
                        None => call(),
                    })
                })
            })
        };
        CommandBufferState::default().ran(outcome.map(drop))
    }
}

#[category]
impl MTL4CommandQueue {
    fn commit(&self, command_buffers: In<Id<MTL4CommandBuffer>>, count: usize) -> Result<()> {
        self.submit(command_buffers.take(count)?, Vec::new())
    }
    fn commit(
        &self,
        command_buffers: In<Id<MTL4CommandBuffer>>,
        count: usize,
        options: Id<MTL4CommitOptions>,
    ) -> Result<()> {
        let handlers = options.0.lock().clone();
        self.submit(command_buffers.take(count)?, handlers)
    }
}

#[category]
impl MTL4CommitFeedback {
    fn error(&self) -> Option<NSError> {
        self.0.error(session::halts()).map(|(code, message)| NSError::new(QUEUE_DOMAIN, code.0, message))
    }
}
