//! Runs each command buffer as soon as its queue and its events allow, on the thread whose call allowed it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use assay_report::{Finding, Kind, Position, Severity};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::command_buffer::Shared;
use super::event::Wait;
use super::handlers::Handlers;
use super::host_thread::working;
use super::{CommandBuffer, CommandBufferStatus, Event};
use crate::capture::Capture;
use crate::execute::{Execution, Pass};
use crate::memory::ordering::{Opened, Stamp};
use crate::watch::check_interrupt;
use crate::{Device, Error, Options, ResidencySet};

/// How often a waiting host looks for what wakes nobody: the release of an event, or of an enqueued command buffer.
const POLL: Duration = Duration::from_millis(20);

/// A part of a command buffer.
pub(super) enum Item {
    Pass(Pass),
    Wait(Wait),
    Signal(Event, u64),
}

impl Item {
    pub fn is_work(&self) -> bool {
        matches!(self, Self::Pass(pass) if !pass.commands.is_empty())
    }
}

/// A committed command buffer that has not completed.
pub(super) struct Submission {
    buffer: CommandBuffer,
    /// What is left of it.
    items: VecDeque<Item>,
    execution: Execution,
    /// With the residency sets, while a capture is wanted.
    capture: Option<Box<(Capture, Vec<ResidencySet>)>>,
}

impl Submission {
    pub fn new(buffer: &CommandBuffer, items: VecDeque<Item>, residency_sets: Vec<ResidencySet>) -> Self {
        let capture = Capture::if_wanted(buffer.device()).map(|capture| Box::new((capture, residency_sets.clone())));
        Self {
            buffer: buffer.clone(),
            items,
            capture,
            execution: Execution::new(
                residency_sets,
                buffer.0.log_state.clone(),
                buffer.device().history.clone(),
                Capture::one,
            ),
        }
    }

    fn blocker(&self) -> Option<&Wait> {
        match self.items.front() {
            Some(Item::Wait(wait)) if wait.reached().is_none() => Some(wait),
            _ => None,
        }
    }

    /// Runs up to a wait that is not over, and says whether it did anything. `encoders` counts those that have run.
    fn advance(&mut self, encoders: &mut u64) -> bool {
        self.buffer.start();
        let (queue, left) = (self.buffer.0.queue.clone(), self.items.len());
        // Buffers stay open from one encoder to the next, as protecting many pages takes long.
        let mut opened = Opened::default();
        while self.blocker().is_none()
            && let Some(item) = self.items.pop_front()
        {
            match item {
                Item::Pass(pass) => self.run(pass, encoders, &mut opened),
                Item::Signal(event, value) => event.signal(value, queue.0.order.lock().done.clone()),
                Item::Wait(wait) => {
                    let (signalled, mut order) = (wait.reached().unwrap_or_default(), queue.0.order.lock());
                    order.awaited.join(&signalled);
                    order.done.join(&signalled);
                }
            }
        }
        self.items.len() < left
    }

    fn run(&mut self, pass: Pass, encoders: &mut u64, opened: &mut Opened) {
        let buffer = &self.buffer;
        if self.execution.has_stopped() {
            return;
        }
        let (device, queue) = (buffer.device(), &buffer.0.queue.0);
        let (is_metal4, report) = (pass.part.is_some(), Arc::downgrade(&buffer.0.report));
        let stamp = Arc::new(Stamp { number: *encoders, queue: queue.id, is_metal4, report });
        *encoders += 1;
        let mut access = device.lock_memory();
        let timeline = pass.begin(device, &stamp, &mut queue.order.lock());
        buffer.note(Error::Findings(pass.claim_resources(&stamp, buffer.retained_references())));
        let more_follows = self.items.iter().any(Item::is_work);
        let earlier = self.capture.as_deref_mut().map(|(capture, sets)| {
            let earlier = buffer.findings().len();
            capture.before(&pass, sets, &stamp, &access);
            earlier
        });
        self.execution.run(pass, timeline, &mut access, more_follows, &|error| buffer.note(error));
        if let Some(((capture, _), earlier)) = self.capture.as_deref_mut().zip(earlier) {
            capture.after(device, buffer.findings().into_iter().skip(earlier).find(Finding::is_error), &access);
        }
        opened.absorb(access.into_opened());
    }

    /// Gives it up. Its events are still signalled, so that one mistake gives one finding.
    fn abandon(mut self, finding: &Finding) {
        self.items.retain(|item| matches!(item, Item::Signal(..)));
        self.advance(&mut 0);
        self.buffer.device().add_to(&mut self.buffer.0.report.lock(), finding.clone());
        self.buffer.finish(CommandBufferStatus::Error);
    }
}

/// A place in a queue.
enum Slot {
    /// By a call of `enqueue`.
    Reserved(Weak<Shared>, Position),
    Committed(Submission),
}

impl Slot {
    fn holds(&self, buffer: &CommandBuffer) -> bool {
        match self {
            Self::Reserved(reserved, _) => reserved.as_ptr() == Arc::as_ptr(&buffer.0),
            Self::Committed(submission) => Arc::ptr_eq(&submission.buffer.0, &buffer.0),
        }
    }

    /// Whether it blocks its queue, and nothing is left that could end that.
    fn is_hopeless(&self) -> bool {
        matches!(self, Self::Committed(submission) if submission.blocker().is_some_and(Wait::is_hopeless))
    }

    /// The `hang` of those that wait for it, at the head of its queue.
    fn finding(&self) -> Option<Finding> {
        match self {
            Self::Committed(submission) => submission.blocker().map(Wait::finding),
            Self::Reserved(_, site) => Some(
                Finding::new(Kind::Hang, "a command buffer waits behind one that is enqueued and not committed")
                    .at(site.clone(), "enqueued here")
                    .help("commit every command buffer that is enqueued: until then the rest of its queue cannot start")
                    .help("on a real device this waits for ever"),
            ),
        }
    }
}

/// The command buffers that have a place in a queue and have not completed.
#[derive(Default)]
pub(super) struct Schedule {
    /// By the queue's id. None is empty.
    queues: BTreeMap<u64, VecDeque<Slot>>,
    /// How many encoders have run.
    encoders: u64,
}

impl Schedule {
    pub fn reserve(&mut self, buffer: &CommandBuffer, site: Position) {
        self.queue_of(buffer).push_back(Slot::Reserved(Arc::downgrade(&buffer.0), site));
    }

    pub fn submit(&mut self, submission: Submission) {
        let slots = self.queue_of(&submission.buffer);
        match slots.iter_mut().find(|slot| slot.holds(&submission.buffer)) {
            Some(reserved) => *reserved = Slot::Committed(submission),
            None => slots.push_back(Slot::Committed(submission)),
        }
    }

    fn queue_of(&mut self, buffer: &CommandBuffer) -> &mut VecDeque<Slot> {
        self.queues.entry(buffer.0.queue.0.id).or_default()
    }

    /// Runs all that can run.
    fn run(&mut self) {
        let mut has_advanced = true;
        while std::mem::take(&mut has_advanced) {
            for slots in self.queues.values_mut() {
                while let Some(slot) = slots.front_mut() {
                    match slot {
                        Slot::Reserved(buffer, _) if buffer.strong_count() > 0 => break,
                        Slot::Reserved(..) => {}
                        Slot::Committed(submission) => {
                            has_advanced |= submission.advance(&mut self.encoders);
                            if !submission.items.is_empty() {
                                break;
                            }
                            let has_failed = submission.buffer.failure().is_err();
                            let status =
                                if has_failed { CommandBufferStatus::Error } else { CommandBufferStatus::Completed };
                            submission.buffer.finish(status);
                        }
                    }
                    slots.pop_front();
                }
            }
        }
        self.queues.retain(|_, slots| !slots.is_empty());
    }

    /// Reports what blocks a command buffer, and gives up on it and on those before it.
    fn abandon(&mut self, buffer: &CommandBuffer, site: Position) {
        let slots = self.queue_of(buffer);
        let (Some(finding), Some(last)) =
            (slots.front().and_then(Slot::finding), slots.iter().position(|slot| slot.holds(buffer)))
        else {
            return;
        };
        let finding = finding.at(site, "the host waits here");
        let behind = slots.split_off(last + 1);
        for slot in std::mem::take(slots) {
            match slot {
                Slot::Committed(submission) => submission.abandon(&finding),
                reserved => slots.push_back(reserved),
            }
        }
        slots.extend(behind);
        buffer.device().add_finding(finding);
    }
}

/// A device's schedule, and the means to wait for it.
#[derive(Default)]
pub(crate) struct Scheduler {
    schedule: Mutex<Schedule>,
    changed: Condvar,
    queues: AtomicU64,
    pub handlers: Handlers,
}

impl Scheduler {
    pub(super) fn next_queue(&self) -> u64 {
        self.queues.fetch_add(1, Ordering::Relaxed)
    }

    /// Makes a change, and runs what it has freed.
    pub(super) fn change(&self, device: &Device, change: impl FnOnce(&mut Schedule)) {
        let run = || {
            let mut schedule = self.schedule.lock();
            change(&mut schedule);
            schedule.run();
            drop(schedule);
            self.changed.notify_all();
            self.handlers.limit(device);
        };
        working(|| self.handlers.after(run));
    }

    /// Returns once the command buffer has this status, if need be by giving it up.
    pub(super) fn wait_for_command_buffer(&self, buffer: &CommandBuffer, status: CommandBufferStatus, site: Position) {
        let is_stuck = |schedule: &Schedule| {
            schedule.queues.get(&buffer.0.queue.0.id).and_then(VecDeque::front).is_some_and(Slot::is_hopeless)
        };
        if buffer.has_reached(status) {
            return;
        }
        let mut schedule = self.wait(buffer.device(), |schedule| buffer.has_reached(status) || is_stuck(schedule));
        if !buffer.has_reached(status) && check_interrupt().is_ok() {
            schedule.abandon(buffer, site);
            schedule.run();
            self.changed.notify_all();
        }
    }

    /// Whether the wait was over within `timeout`. `None` if assay gave up first.
    pub(super) fn wait_for_event(&self, device: &Device, wait: &Wait, timeout: Duration) -> Option<bool> {
        let start = Instant::now();
        let is_over = || wait.reached().is_some() || start.elapsed() >= timeout;
        drop(self.wait(device, |_| is_over()));
        is_over().then(|| wait.reached().is_some())
    }

    /// Waits until `is_over`, or until no work has run for the device's timeout.
    ///
    /// Only another thread can end such a wait, and whether one will cannot be told from the calls so far.
    fn wait(&self, device: &Device, is_over: impl Fn(&Schedule) -> bool) -> MutexGuard<'_, Schedule> {
        let patience = device.options().timeout.or_else(|| Options::default().timeout).unwrap_or_default();
        let mut schedule = self.schedule.lock();
        let (mut encoders, mut idle_since) = (schedule.encoders, Instant::now());
        loop {
            schedule.run();
            if schedule.encoders != encoders {
                (encoders, idle_since) = (schedule.encoders, Instant::now());
            }
            if is_over(&schedule) || idle_since.elapsed() >= patience || check_interrupt().is_err() {
                return schedule;
            }
            self.changed.wait_for(&mut schedule, POLL);
        }
    }

    /// A finding for each queue with committed work that has not run, so that it does not look as if it had passed.
    pub fn unfinished(&self) -> Vec<Finding> {
        let schedule = self.schedule.lock();
        let blocked =
            schedule.queues.values().filter(|slots| slots.iter().any(|slot| matches!(slot, Slot::Committed(_))));
        let finding = |head: &Slot| {
            let finding = head.finding()?;
            let note = "it has not run by the time of this report, but a later call may still free it";
            Some(if head.is_hopeless() { finding } else { finding.severity(Severity::Warning).note(note) })
        };
        blocked.filter_map(|slots| finding(slots.front()?)).collect()
    }
}
