//! Command queues.

use std::sync::{Arc, Weak};
use std::thread::{self, ThreadId};

use parking_lot::Mutex;

use super::command_buffer::{CommandBuffer, Shared};
use crate::call_site::misuse;
use crate::execute::Order;
use crate::{CommandBufferStatus, Device, LogState, ResidencySet};

/// The counterpart of `MTLCommandQueue`. Its command buffers start in the order in which they were enqueued.
#[derive(Clone)]
pub struct CommandQueue(pub(super) Arc<QueueState>);

pub(super) struct QueueState {
    pub device: Device,
    pub id: u64,
    pub order: Mutex<Order>,
    pub residency_sets: Mutex<Vec<ResidencySet>>,
    log_state: Option<LogState>,
    max_command_buffer_count: usize,
    /// Those that were not committed when the last was made, each with the thread that made it.
    uncommitted: Mutex<Vec<(Weak<Shared>, ThreadId)>>,
}

impl CommandQueue {
    pub(crate) fn new(device: &Device, max_command_buffer_count: usize, log_state: Option<LogState>) -> Self {
        Self(Arc::new(QueueState {
            device: device.clone(),
            id: device.scheduler.next_queue(),
            order: Mutex::default(),
            residency_sets: Mutex::default(),
            log_state,
            max_command_buffer_count,
            uncommitted: Mutex::default(),
        }))
    }

    /// An empty command buffer. It keeps alive what its commands use.
    #[track_caller]
    pub fn make_command_buffer(&self) -> CommandBuffer {
        self.make_command_buffer_with_descriptor(true, None)
    }

    /// An empty command buffer that keeps nothing alive: the host must, until it has completed.
    #[track_caller]
    pub fn make_command_buffer_with_unretained_references(&self) -> CommandBuffer {
        self.make_command_buffer_with_descriptor(false, None)
    }

    /// An empty command buffer of either kind. Its kernels log to `log_state`, or else to the queue's.
    #[track_caller]
    pub fn make_command_buffer_with_descriptor(
        &self,
        retains_references: bool,
        log_state: Option<&LogState>,
    ) -> CommandBuffer {
        let made = CommandBuffer::new(self, retains_references, log_state.or(self.0.log_state.as_ref()).cloned());
        let (mut open, limit, thread) =
            (self.0.uncommitted.lock(), self.0.max_command_buffer_count, thread::current().id());
        let is_open = |shared| !CommandBuffer(shared).has_reached(CommandBufferStatus::Committed);
        open.retain(|(shared, _)| shared.upgrade().is_some_and(is_open));
        if open.len() < limit {
            open.push((Arc::downgrade(&made.0), thread));
        } else if limit > 0 && open.iter().all(|(_, maker)| *maker == thread) {
            let finding =
                misuse(format!("a command buffer is made while the queue's {limit} others are not committed"))
                    .help("commit the earlier ones first, or make the queue with a larger `maxCommandBufferCount`")
                    .help("on a real device the call waits for one of them to complete, and so for ever");
            self.0.device.add_finding(finding);
        }
        made
    }

    /// Makes a set resident for the command buffers that are committed from now on.
    #[track_caller]
    pub fn add_residency_set(&self, set: &ResidencySet) {
        let device = &self.0.device;
        if let Err(error) = device.check_owns(set.device(), "residency set") {
            device.recorded(error);
            return;
        }
        let (mut sets, limit) = (self.0.residency_sets.lock(), device.limits().max_residency_sets_per_queue);
        sets.retain(|known| !known.is(set));
        if sets.len() >= limit {
            let finding = misuse(format!("a command queue has at most {limit} residency sets"));
            device.add_finding(finding.help("put more resources in each set"));
        }
        sets.push(set.clone());
    }

    /// Undoes [`add_residency_set`](Self::add_residency_set).
    pub fn remove_residency_set(&self, set: &ResidencySet) {
        self.0.residency_sets.lock().retain(|known| !known.is(set));
    }
}
