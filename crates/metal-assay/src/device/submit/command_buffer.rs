//! Command buffers, and the order in which their calls must come.

use std::collections::{BTreeMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use assay_report::{Finding, Kind, Position, Report, Severity};
use parking_lot::{Mutex, MutexGuard};

use super::host_thread::HostThread;
use super::polls::Polls;
use super::schedule::{Item, Submission};
use super::{CommandQueue, Encoding, Event, handlers};
use crate::call_site::{call_site, misuse};
use crate::execute::Pass;
use crate::memory::ordering::Clock;
use crate::memory::resource::{Owner, Residency};
use crate::watch::check_interrupt;
use crate::{BlitCommandEncoder, ComputeCommandEncoder, Device, DispatchType, Error, LogState, ResidencySet, Result};

/// The counterpart of `MTLCommandBufferStatus`, with its numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum CommandBufferStatus {
    /// The command buffer has no place in its queue yet.
    #[default]
    NotEnqueued,
    /// The command buffer has a place in its queue.
    Enqueued,
    /// The command buffer waits for those before it in its queue.
    Committed,
    /// The command buffer has started, and waits for an event or is not yet seen to have completed.
    Scheduled,
    /// The command buffer has run. As on a real GPU, that does not say that its kernels were right.
    Completed,
    /// The command buffer was given up: assay could not run it, or it waited in vain.
    Error,
}

/// The counterpart of `MTLCommandBuffer`.
#[derive(Clone)]
pub struct CommandBuffer(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub queue: CommandQueue,
    made: Position,
    retains: bool,
    pub log_state: Option<LogState>,
    pub state: Mutex<State>,
    /// What encoding and running found.
    pub report: Arc<Mutex<Report>>,
    /// Why assay could not run it.
    failure: Mutex<Option<Error>>,
}

/// With the call that added it.
type Handler = (Box<dyn FnOnce(&CommandBuffer) + Send>, Position);

#[derive(Default)]
pub(super) struct State {
    pub items: VecDeque<Item>,
    /// How many encoders were made.
    pub encoders: usize,
    /// The number of the encoder that is open, and where it was made.
    pub open: Option<(usize, Position)>,
    /// The encoders that were ended for the host, which has been told so, and may still end them itself.
    pub ended_for_host: Vec<usize>,
    /// By the ids of their memory.
    pub retained: BTreeMap<u32, Arc<Owner>>,
    residency_sets: Vec<ResidencySet>,
    status: CommandBufferStatus,
    scheduled_handlers: Vec<Handler>,
    completed_handlers: Vec<Handler>,
    /// What its completion shows to have finished.
    done: Clock,
    polls: Polls,
    /// When it was committed and when it finished, by [`uptime`]. Each is 0 until then.
    times: (f64, f64),
    /// How many handlers the device had been given by then.
    handlers_posted: u64,
    /// The thread that ran the last of it.
    finisher: Option<HostThread>,
}

/// Returns the seconds on the monotonic clock, which hosts compare Metal's times with. `Instant` hides them.
fn uptime() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` may be written.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

impl Drop for Shared {
    fn drop(&mut self) {
        let has_work = self.state.get_mut().items.iter().any(Item::is_work);
        if has_work && self.report.lock().findings.is_empty() {
            let finding = Finding::new(Kind::ApiMisuse, "a command buffer is released without being committed")
                .severity(Severity::Warning)
                .at(self.made.clone(), "made here")
                .help("call `commit`: without it nothing runs, and the outputs keep their old contents");
            self.queue.0.device.add_finding(finding);
        }
    }
}

impl CommandBuffer {
    #[track_caller]
    pub(super) fn new(queue: &CommandQueue, retains: bool, log_state: Option<LogState>) -> Self {
        let (state, report, failure) = Default::default();
        Self(Arc::new(Shared { queue: queue.clone(), made: call_site(), retains, log_state, state, report, failure }))
    }

    /// Opens a blit encoder.
    #[track_caller]
    pub fn make_blit_command_encoder(&self) -> BlitCommandEncoder {
        BlitCommandEncoder::new(Encoding::open(self, Pass::new(DispatchType::Serial)))
    }

    /// Opens a serial compute encoder.
    #[track_caller]
    pub fn make_compute_command_encoder(&self) -> ComputeCommandEncoder {
        self.make_compute_command_encoder_with_dispatch_type(DispatchType::Serial)
    }

    /// Opens a serial or a concurrent compute encoder.
    #[track_caller]
    pub fn make_compute_command_encoder_with_dispatch_type(
        &self,
        dispatch_type: DispatchType,
    ) -> ComputeCommandEncoder {
        ComputeCommandEncoder::new(Encoding::open(self, Pass::new(dispatch_type)), dispatch_type, Residency::default())
    }

    /// Whether it keeps alive what its commands use.
    pub fn retained_references(&self) -> bool {
        self.0.retains
    }

    /// Makes a set resident for all its commands.
    #[track_caller]
    pub fn use_residency_set(&self, set: &ResidencySet) {
        let mut state = self.state_before_commit("a residency set is given to");
        match self.device().check_owns(set.device(), "residency set") {
            Ok(()) => state.residency_sets.push(set.clone()),
            Err(error) => self.note(error),
        }
    }

    /// Raises an event to `value` once all earlier work of the queue has finished.
    #[track_caller]
    pub fn encode_signal_event(&self, event: &Event, value: u64) {
        self.encode_event(event, Item::Signal(event.clone(), value));
    }

    /// Holds back all later work of the queue until an event's value is at least `value`.
    #[track_caller]
    pub fn encode_wait_for_event(&self, event: &Event, value: u64) {
        self.encode_event(event, Item::Wait(event.wait_for(value)));
    }

    /// Calls `handler` on another thread when it starts.
    #[track_caller]
    pub fn add_scheduled_handler(&self, handler: impl FnOnce(&Self) + Send + 'static) {
        self.state_before_commit("a handler is added to").scheduled_handlers.push((Box::new(handler), call_site()));
    }

    /// Calls `handler` on another thread once it has completed and the host waits, by whatever means.
    ///
    /// From that call on, the host counts as having waited for it.
    #[track_caller]
    pub fn add_completed_handler(&self, handler: impl FnOnce(&Self) + Send + 'static) {
        self.state_before_commit("a handler is added to").completed_handlers.push((Box::new(handler), call_site()));
    }

    /// Takes its place in its queue. Command buffers that are enqueued or committed later do not start before it.
    #[track_caller]
    pub fn enqueue(&self) {
        let (device, site) = (self.device(), call_site());
        let mut is_first = false;
        device.scheduler.change(device, |schedule| {
            let mut state = self.0.state.lock();
            is_first = state.status == CommandBufferStatus::NotEnqueued;
            if is_first {
                state.status = CommandBufferStatus::Enqueued;
                schedule.reserve(self, site);
            }
        });
        if !is_first {
            let finding = misuse("the command buffer is enqueued, but already has its place in the queue");
            self.note(finding.help("call `enqueue` once, and before `commit`").into());
        }
    }

    /// Runs the commands before it returns, or as soon as the command buffers and events that they wait for allow.
    ///
    /// The host must still wait before it touches what they use. Findings do not fail it: they come from
    /// [`wait_until_completed`](Self::wait_until_completed). It fails where assay could not run a command.
    #[track_caller]
    pub fn commit(&self) -> Result<()> {
        let mut state = self.0.state.lock();
        if state.status >= CommandBufferStatus::Committed {
            let help = "a command buffer runs once: make a new one for each submission";
            self.note(misuse("the command buffer is committed a second time").help(help).into());
            return Ok(());
        }
        (state.status, state.times.0) = (CommandBufferStatus::Committed, uptime());
        self.close_encoder(&mut state, "the command buffer is committed");
        let mut residency_sets = std::mem::take(&mut state.residency_sets);
        residency_sets.extend(self.0.queue.0.residency_sets.lock().iter().cloned());
        residency_sets.extend(ResidencySet::requested(self.device()));
        let submission = Submission::new(self, std::mem::take(&mut state.items), residency_sets);
        drop(state);
        self.device().scheduler.change(self.device(), |schedule| schedule.submit(submission));
        self.failure()
    }

    /// Moves the commands and handlers that it has so far to a new command buffer. An open encoder goes on in this one.
    #[doc(hidden)]
    #[track_caller]
    pub fn split_off_encoded(&self) -> Self {
        let earlier = Self::new(&self.0.queue, self.0.retains, self.0.log_state.clone());
        let (mut from, mut to) = (self.0.state.lock(), earlier.0.state.lock());
        to.items = std::mem::take(&mut from.items);
        to.retained = std::mem::take(&mut from.retained);
        to.scheduled_handlers = std::mem::take(&mut from.scheduled_handlers);
        to.completed_handlers = std::mem::take(&mut from.completed_handlers);
        to.residency_sets.clone_from(&from.residency_sets);
        if let Some(Item::Pass(pass)) = to.items.back().filter(|_| from.open.is_some()) {
            from.items.push_back(Item::Pass(Pass::new(pass.dispatch_type)));
            // The encoder may still have them bound.
            from.retained.clone_from(&to.retained);
        }
        drop((from, to));
        earlier
    }

    /// Moves all that it has recorded to a new command buffer of this queue, which retains nothing.
    #[track_caller]
    pub(super) fn move_to(&self, queue: &CommandQueue) -> Self {
        let moved = Self::new(queue, false, self.0.log_state.clone());
        std::mem::swap(&mut *self.0.state.lock(), &mut *moved.0.state.lock());
        std::mem::swap(&mut *self.0.report.lock(), &mut *moved.0.report.lock());
        std::mem::swap(&mut *self.0.failure.lock(), &mut *moved.0.failure.lock());
        moved
    }

    /// Whether the host has learnt that it has finished.
    pub(super) fn is_known_to_have_finished(&self) -> bool {
        self.has_finished() && self.device().observed().includes(&self.0.state.lock().done)
    }

    /// Where the encoder that is open was made.
    #[doc(hidden)]
    pub fn open_encoder(&self) -> Option<Position> {
        self.0.state.lock().open.as_ref().map(|(_, made)| made.clone())
    }

    /// How far it has come. Seeing that it has completed counts as a wait for it.
    ///
    /// As on a GPU, a host that has not waited must ask more than a few times before it sees that.
    pub fn status(&self) -> CommandBufferStatus {
        let mut state = self.0.state.lock();
        let (status, done) = (state.status, state.done.clone());
        if status == CommandBufferStatus::Completed && !state.polls.may_tell(self.device(), &done) {
            return CommandBufferStatus::Scheduled;
        }
        drop(state);
        let handlers = &self.device().scheduler.handlers;
        handlers.after(|| handlers.learn_in_order(self.device(), &done));
        status
    }

    /// Whether a wait for it would return at once. Unlike [`status`](Self::status), this does not count as one.
    #[doc(hidden)]
    pub fn has_finished(&self) -> bool {
        self.has_reached(CommandBufferStatus::Completed)
    }

    /// Whether it was given up. Unlike [`status`](Self::status), this does not show it to have completed.
    #[doc(hidden)]
    pub fn is_given_up(&self) -> bool {
        self.has_reached(CommandBufferStatus::Error)
    }

    /// When it was committed, in seconds since the machine started, or 0 before that.
    pub fn gpu_start_time(&self) -> f64 {
        self.0.state.lock().times.0
    }

    /// When it finished on the CPU, or 0 before that. That says nothing about a GPU's speed.
    pub fn gpu_end_time(&self) -> f64 {
        self.0.state.lock().times.1
    }

    /// Waits until it has started. That does not let the host touch what it uses.
    #[track_caller]
    pub fn wait_until_scheduled(&self) {
        self.wait_until(CommandBufferStatus::Scheduled);
    }

    /// Waits for it, for those before it in its queue, and for its handlers.
    ///
    /// Fails with [`Error::Findings`] if encoding or running the commands found errors. The device stays usable. Where
    /// the wait outlasts [`Options::timeout`](crate::Options::timeout) with no work running, it fails with a `hang`.
    #[track_caller]
    pub fn wait_until_completed(&self) -> Result<()> {
        self.wait_until(CommandBufferStatus::Completed);
        check_interrupt()?;
        let state = self.0.state.lock();
        let (done, handlers, finisher) = (state.done.clone(), state.handlers_posted, state.finisher.clone());
        drop(state);
        if let Some(thread) = finisher.filter(|thread| !thread.is_current()) {
            self.device().scheduler.handlers.let_catch_up(self.device(), thread, &done, call_site());
            check_interrupt()?;
        }
        self.device().scheduler.handlers.learn_in_order(self.device(), &done);
        self.device().scheduler.handlers.wait(handlers);
        self.failure()?;
        let errors: Vec<_> = self.findings().into_iter().filter(Finding::is_error).collect();
        if errors.is_empty() { Ok(()) } else { Err(Error::Findings(errors)) }
    }

    /// What encoding and running it has found so far, warnings and notes included.
    pub fn findings(&self) -> Vec<Finding> {
        self.0.report.lock().findings.clone()
    }

    #[track_caller]
    fn wait_until(&self, status: CommandBufferStatus) {
        if self.has_reached(CommandBufferStatus::Committed) {
            return self.device().scheduler.wait_for_command_buffer(self, status, call_site());
        }
        let finding = misuse("the host waits for a command buffer that was not committed");
        self.note(finding.help("call `commit` first: on a real device this waits for ever").into());
    }

    #[track_caller]
    fn encode_event(&self, event: &Event, item: Item) {
        let mut state = self.state_before_commit("an event is encoded in");
        self.close_encoder(&mut state, "an event is encoded");
        match event.check_device(self.device()) {
            Ok(()) => state.items.push_back(item),
            Err(error) => self.note(error),
        }
    }

    pub(super) fn device(&self) -> &Device {
        &self.0.queue.0.device
    }

    pub(super) fn has_reached(&self, status: CommandBufferStatus) -> bool {
        self.0.state.lock().status >= status
    }

    pub(crate) fn failure(&self) -> Result<()> {
        self.0.failure.lock().clone().map_or(Ok(()), Err)
    }

    /// Its state, for a call that must come before `commit`.
    #[track_caller]
    pub(super) fn state_before_commit(&self, call: &str) -> MutexGuard<'_, State> {
        let state = self.0.state.lock();
        if state.status >= CommandBufferStatus::Committed {
            let finding = misuse(format!("{call} a command buffer that was already committed"));
            self.note(finding.help("do that before `commit`, or make a new command buffer: this has no effect").into());
        }
        state
    }

    /// Ends an encoder that the host should have ended before `event`.
    #[track_caller]
    pub(super) fn close_encoder(&self, state: &mut State, event: &str) {
        if let Some((number, made)) = state.open.take() {
            state.ended_for_host.push(number);
            let finding = misuse(format!("{event} while an encoder is still open")).at(made, "the open encoder");
            self.note(finding.help("call `endEncoding` first: on a real device this stops the program").into());
        }
    }

    pub(super) fn note(&self, error: Error) {
        match error {
            Error::Findings(findings) => {
                for finding in findings {
                    self.device().add_finding(finding.clone());
                    self.device().add_to(&mut self.0.report.lock(), finding);
                }
            }
            other => drop(self.0.failure.lock().get_or_insert(self.device().recorded(other))),
        }
    }

    /// Marks it as started. Its handlers are called only the first time.
    pub(super) fn start(&self) {
        let mut state = self.0.state.lock();
        state.status = CommandBufferStatus::Scheduled;
        self.post(std::mem::take(&mut state.scheduled_handlers), &Clock::default());
    }

    pub(super) fn finish(&self, status: CommandBufferStatus) {
        let mut state = self.0.state.lock();
        state.retained.clear();
        state.times.1 = uptime();
        state.polls.note_finished();
        state.finisher = Some(HostThread::current());
        state.done = self.0.queue.0.order.lock().done.clone();
        if let Some(deliver) = self.0.log_state.as_ref().and_then(LogState::delivery) {
            state.completed_handlers.insert(0, (Box::new(|_| deliver()), self.0.made.clone()));
        }
        self.post(std::mem::take(&mut state.completed_handlers), &state.done);
        (state.status, state.handlers_posted) = (status, self.device().scheduler.handlers.posted());
    }

    /// `after` is the work that their calls show to have finished.
    fn post(&self, handlers: Vec<Handler>, after: &Clock) {
        for (handler, site) in handlers {
            let this = self.clone();
            let call = Box::new(move || {
                if catch_unwind(AssertUnwindSafe(|| handler(&this))).is_err() {
                    this.note(Error::Usage("a handler of the command buffer panicked".to_owned()));
                }
            });
            self.device().scheduler.handlers.post(self.device(), handlers::Handler { call, site }, after);
        }
    }
}
