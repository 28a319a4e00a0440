//! How encoded work gets to run: queues, command buffers, and what makes one wait for another.

mod allocator;
mod command_buffer;
mod encoding;
mod event;
mod handlers;
mod host_thread;
mod metal4;
mod polls;
mod queue;
mod schedule;
mod waiting;

pub use self::allocator::Metal4CommandAllocator;
pub use self::command_buffer::{CommandBuffer, CommandBufferStatus};
pub(crate) use self::encoding::Encoding;
pub use self::event::{Event, SharedEvent};
pub use self::metal4::{Metal4CommandBuffer, Metal4CommandQueue, Metal4CommitFeedback};
pub use self::queue::CommandQueue;
pub(crate) use self::schedule::Scheduler;
