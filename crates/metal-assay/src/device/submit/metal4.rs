//! Metal 4's queues and command buffers.
//!
//! A command buffer records into one of the earlier API, whose contents `commit` moves to the queue.

use std::sync::Arc;

use assay_report::{Finding, Kind, Position};
use parking_lot::Mutex;

use super::allocator::{AllocatorState, Metal4CommandAllocator, released};
use super::{CommandBuffer, CommandBufferStatus, CommandQueue, Encoding, Event};
use crate::call_site::{bad_call, call_site, misuse};
use crate::execute::Pass;
use crate::{Device, Error, LogState, Metal4ComputeCommandEncoder, ResidencySet, Result};

/// A queue of the earlier API that has no limit to its command buffers.
fn plain_queue(device: &Device) -> CommandQueue {
    CommandQueue::new(device, 0, None)
}

/// The counterpart of `MTL4CommandBuffer`, which can be encoded again and again. It keeps nothing alive.
///
/// A wrong call is a finding in the device's report.
#[derive(Clone)]
pub struct Metal4CommandBuffer {
    /// Nothing is committed to it.
    recorder: CommandQueue,
    recording: Arc<Mutex<Option<Recording>>>,
}

struct Recording {
    commands: CommandBuffer,
    allocator: Arc<Mutex<AllocatorState>>,
    /// How often that had been reset when it ended. `None` until then.
    ended_at: Option<u64>,
    begun: Position,
}

impl Drop for Recording {
    fn drop(&mut self) {
        if self.ended_at.is_none() {
            self.allocator.lock().serving = None;
        }
    }
}

impl Metal4CommandBuffer {
    pub(crate) fn new(device: &Device) -> Self {
        Self { recorder: plain_queue(device), recording: Arc::default() }
    }

    fn device(&self) -> &Device {
        &self.recorder.0.device
    }

    /// Starts afresh, without its earlier commands and residency sets.
    #[track_caller]
    pub fn begin_command_buffer(&self, allocator: &Metal4CommandAllocator) {
        self.begin_command_buffer_with_options(allocator, None);
    }

    /// The same, and its kernels log to `log_state`.
    #[track_caller]
    pub fn begin_command_buffer_with_options(&self, allocator: &Metal4CommandAllocator, log_state: Option<&LogState>) {
        let (device, begun) = (self.device(), call_site());
        if let Err(error) = device.check_owns(&allocator.0.device, "allocator") {
            device.recorded(error);
        }
        let earlier = self.recording.lock().take();
        if let Some(earlier) = earlier.filter(|earlier| earlier.ended_at.is_none()) {
            let finding =
                misuse("a command buffer is begun, but has not ended").at(earlier.begun.clone(), "begun here");
            earlier.commands.note(finding.help("call `endCommandBuffer` first").into());
        }
        let commands = CommandBuffer::new(&self.recorder, false, log_state.cloned());
        let other = allocator.0.state.lock().serving.replace(begun.clone());
        if let Some(other) = other {
            let finding = misuse("an allocator is given to a command buffer while it serves another")
                .at(other, "the other is begun here")
                .help("call `endCommandBuffer` on that one first, or give each its own allocator");
            commands.note(finding.into());
        }
        *self.recording.lock() =
            Some(Recording { commands, allocator: allocator.0.state.clone(), ended_at: None, begun });
    }

    /// Ends it, which must come before `commit`. Its allocator can then serve another.
    #[track_caller]
    pub fn end_command_buffer(&self) {
        let Some(commands) = self.open("`endCommandBuffer` is called") else { return };
        commands.close_encoder(&mut commands.0.state.lock(), "the command buffer is ended");
        if let Some(recording) = &mut *self.recording.lock() {
            let mut allocator = recording.allocator.lock();
            (allocator.serving, recording.ended_at) = (None, Some(allocator.resets));
        }
    }

    /// Opens an encoder for dispatches, copies and fills.
    #[track_caller]
    pub fn make_compute_command_encoder(&self) -> Metal4ComputeCommandEncoder {
        // The commands of a misplaced encoder are never committed.
        let commands = self.open("an encoder is made").unwrap_or(CommandBuffer::new(&self.recorder, false, None));
        Metal4ComputeCommandEncoder::new(Encoding::open(&commands, Pass::of_part()))
    }

    /// Makes a set resident for its commands, until it is begun again.
    #[track_caller]
    pub fn use_residency_set(&self, set: &ResidencySet) {
        if let Some(commands) = self.open("a residency set is used") {
            commands.use_residency_set(set);
        }
    }

    /// What it records into, for a call that needs it to be open.
    #[track_caller]
    fn open(&self, call: &str) -> Option<CommandBuffer> {
        let open = self.recording.lock().as_ref().filter(|it| it.ended_at.is_none()).map(|it| it.commands.clone());
        if open.is_none() {
            let finding = misuse(format!("{call} for a command buffer that is not being encoded"));
            self.device()
                .add_finding(finding.help("call `beginCommandBufferWithAllocator` first, for each submission"));
        }
        open
    }

    /// Moves its commands to a queue. A command buffer that is not ready gives an empty one, with the finding.
    #[track_caller]
    fn hand_to(&self, queue: &CommandQueue) -> CommandBuffer {
        let refuse = |error: Error| {
            let empty = CommandBuffer::new(queue, false, None);
            empty.note(error);
            empty
        };
        if let Err(error) = queue.0.device.check_owns(self.device(), "command buffer") {
            return refuse(error);
        }
        let recording = self.recording.lock().take();
        let Some(recording) = recording else {
            let finding = misuse("a command buffer is committed that has not been begun since its last commit");
            return refuse(finding.help("encode it again, from `beginCommandBufferWithAllocator` on").into());
        };
        let commands = recording.commands.move_to(queue);
        let mut allocator = recording.allocator.lock();
        let reset = allocator.last_reset.clone().filter(|_| recording.ended_at.is_some_and(|it| it < allocator.resets));
        allocator.committed.retain(|(earlier, _)| earlier.0.queue.0.id != queue.0.id);
        allocator.committed.push((commands.clone(), call_site()));
        let is_released = allocator.is_released;
        drop(allocator);
        if recording.ended_at.is_none() {
            commands.0.state.lock().open = None;
            let finding = misuse("a command buffer is committed before it has ended");
            commands
                .note(finding.at(recording.begun.clone(), "begun here").help("call `endCommandBuffer` first").into());
        } else if let Some(reset) = reset {
            let finding = bad_call(Kind::UseAfterFree, "a command buffer is committed after its allocator was reset")
                .at(reset, "reset here")
                .help("its commands lie in the allocator's memory: reset that only once they have run");
            commands.note(finding.into());
        } else if is_released && self.device().options().checks.contains(Kind::UseAfterFree) {
            commands.note(released(call_site()).into());
        }
        commands
    }
}

/// The counterpart of `MTL4CommandQueue`. Only barriers, fences and events order its work.
#[derive(Clone)]
pub struct Metal4CommandQueue(CommandQueue);

impl Metal4CommandQueue {
    pub(crate) fn new(device: &Device) -> Self {
        Self(plain_queue(device))
    }

    /// Runs the command buffers before it returns, or as soon as the events that the queue waits for allow.
    ///
    /// The host must still wait before it touches what they use. Findings do not fail it, but are in the feedback and in the
    /// device's report. It fails where assay could not run a command.
    #[track_caller]
    pub fn commit(&self, command_buffers: &[Metal4CommandBuffer]) -> Result<Metal4CommitFeedback> {
        let feedback = self.gather(command_buffers);
        feedback.commit().map(|()| feedback)
    }

    /// The same, and calls `handler` on another thread once they have completed and the host waits, by whatever means.
    #[track_caller]
    pub fn commit_with_feedback_handler(
        &self,
        command_buffers: &[Metal4CommandBuffer],
        handler: impl FnOnce(Metal4CommitFeedback) + Send + 'static,
    ) -> Result<Metal4CommitFeedback> {
        let feedback = self.gather(command_buffers);
        let given = feedback.clone();
        feedback.last().add_completed_handler(move |_| handler(given));
        feedback.commit().map(|()| feedback)
    }

    #[track_caller]
    fn gather(&self, command_buffers: &[Metal4CommandBuffer]) -> Metal4CommitFeedback {
        let mut all = Vec::new();
        for commands in command_buffers {
            all.push(commands.hand_to(&self.0));
        }
        if all.is_empty() {
            all.push(CommandBuffer::new(&self.0, false, None));
        }
        Metal4CommitFeedback(all.into())
    }

    /// Raises an event to `value` once all earlier work of the queue has finished.
    #[track_caller]
    pub fn signal_event(&self, event: &Event, value: u64) -> Result<()> {
        let commands = CommandBuffer::new(&self.0, false, None);
        commands.encode_signal_event(event, value);
        commands.commit()
    }

    /// Holds back all later work of the queue until an event's value is at least `value`.
    #[track_caller]
    pub fn wait_for_event(&self, event: &Event, value: u64) -> Result<()> {
        let commands = CommandBuffer::new(&self.0, false, None);
        commands.encode_wait_for_event(event, value);
        commands.commit()
    }

    /// Makes a set resident for the command buffers that are committed from now on.
    #[track_caller]
    pub fn add_residency_set(&self, set: &ResidencySet) {
        self.0.add_residency_set(set);
    }

    /// Undoes [`add_residency_set`](Self::add_residency_set).
    pub fn remove_residency_set(&self, set: &ResidencySet) {
        self.0.remove_residency_set(set);
    }
}

/// The counterpart of `MTL4CommitFeedback`. Asking it anything does not count as a wait.
#[derive(Clone)]
pub struct Metal4CommitFeedback(pub(crate) Arc<[CommandBuffer]>);

impl Metal4CommitFeedback {
    /// What encoding and running the command buffers has found so far, warnings and notes included.
    pub fn findings(&self) -> Vec<Finding> {
        self.0.iter().flat_map(CommandBuffer::findings).collect()
    }

    /// Fails with the errors so far. If the work has run, a failure counts as a wait, as the host then lets go of what it used.
    #[track_caller]
    pub fn check(&self) -> Result<()> {
        let errors = Vec::from_iter(self.findings().into_iter().filter(Finding::is_error));
        if errors.is_empty() {
            return Ok(());
        }
        if self.last().has_reached(CommandBufferStatus::Completed) {
            // It could only fail with some of the same errors.
            self.last().wait_until_completed().ok();
        }
        Err(Error::Findings(errors))
    }

    /// When they were committed, in seconds since the machine started.
    pub fn gpu_start_time(&self) -> f64 {
        self.0[0].gpu_start_time()
    }

    /// When they finished on the CPU, or 0 before that. That says nothing about a GPU's speed.
    pub fn gpu_end_time(&self) -> f64 {
        self.last().gpu_end_time()
    }

    fn last(&self) -> &CommandBuffer {
        self.0.last().expect("a commit has one at least")
    }

    /// One that fails does not keep the others from running.
    #[track_caller]
    fn commit(&self) -> Result<()> {
        let mut outcome = Ok(());
        for commands in self.0.iter() {
            outcome = outcome.and(commands.commit());
        }
        outcome
    }
}
