//! The device, and the way from its queues and encoders to the work that runs.

mod argument_table;
mod blit_encoder;
mod compute_encoder;
mod factory;
mod metal4_encoder;
mod submit;

use std::ops::Deref;
use std::sync::Arc;

use assay_report::{Finding, Report};

pub use self::argument_table::{Metal4ArgumentTable, Metal4ArgumentTableDescriptor};
pub use self::blit_encoder::BlitCommandEncoder;
pub use self::compute_encoder::ComputeCommandEncoder;
pub use self::metal4_encoder::Metal4ComputeCommandEncoder;
use self::submit::Scheduler;
pub use self::submit::{
    CommandBuffer, CommandBufferStatus, CommandQueue, Event, Metal4CommandAllocator, Metal4CommandBuffer,
    Metal4CommandQueue, Metal4CommitFeedback, SharedEvent,
};
use crate::call_site::given_site;
use crate::execute::observe::{History, Replay};
use crate::memory::Context;
use crate::memory::ordering::{self, Clock};
use crate::{Error, Options, Result};

/// The counterpart of `MTLDevice`. It makes every other object, and keeps their findings.
#[derive(Clone)]
pub struct Device {
    context: Context,
    scheduler: Arc<Scheduler>,
    /// It holds resources, which hold the context.
    history: Arc<History>,
}

/// The context has no public method, so this only serves the crate's own code.
#[doc(hidden)]
impl Deref for Device {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl Device {
    /// A device with these options. The environment is not read.
    pub fn new(options: Options) -> Result<Self> {
        Ok(Self { context: Context::new(options)?, scheduler: Arc::default(), history: Arc::default() })
    }

    /// A new device with the options of [`Options::from_env`].
    pub fn system_default() -> Result<Self> {
        Self::new(Options::from_env()?)
    }

    /// The options that it was made with.
    pub fn options(&self) -> &Options {
        self.context.options()
    }

    /// Everything found so far.
    pub fn report(&self) -> Report {
        let (allocations, unfinished) = (self.allocations(), self.scheduler.unfinished());
        let mut report = self.0.report.lock().clone();
        unfinished.into_iter().for_each(|finding| self.add_to(&mut report, finding));
        for allocation in allocations {
            allocation.coverage.lock().findings().for_each(|finding| self.add_to(&mut report, finding));
        }
        report.unmatched = self.0.filters.unmatched();
        report
    }

    /// How many dispatches have run, without the cost of a report.
    #[doc(hidden)]
    pub fn dispatch_count(&self) -> usize {
        self.0.report.lock().dispatches.len()
    }

    /// Adds a finding of the caller's own, such as a `mismatch`.
    pub fn add_finding(&self, finding: Finding) {
        self.context.add_finding(finding);
    }

    /// The messages that kernels logged with `os_log` since the last call, by dispatch and then by thread. They
    /// are also printed, and are in the report with their threads.
    pub fn take_log(&self) -> Vec<String> {
        std::mem::take(&mut self.0.log.lock())
    }

    /// Lets patterns match a kernel by the name that the user gave it, where a framework has made up another.
    #[doc(hidden)]
    pub fn alias_kernel(&self, kernel: &str, alias: &str) {
        self.0.filters.add_alias(kernel, alias);
        self.0.journal.record(|| assay_report::journal::Event::Alias(kernel.into(), alias.into()));
        self.0.report.lock().aliases.insert(kernel.into(), alias.into());
    }

    /// A report of these findings alone, which can show their lines in the sources that this device was given.
    #[doc(hidden)]
    pub fn report_of(&self, findings: Vec<Finding>) -> Report {
        let (mut report, own) = (Report::default(), self.0.report.lock());
        (report.findings, report.aliases) = (findings, own.aliases.clone());
        (report.sources, report.source_calls) = (own.sources.clone(), own.source_calls.clone());
        report
    }

    /// The dispatches that the options have kept for a debugger, the oldest first.
    #[doc(hidden)]
    pub fn replays(&self) -> Vec<Arc<Replay>> {
        self.history.replays()
    }

    /// Adds a picture of the caller's own.
    #[doc(hidden)]
    pub fn add_picture(&self, picture: assay_report::Picture) {
        crate::execute::observe::add_picture(self, picture);
    }

    /// The error for something that a binding cannot do yet. `assay exec` learns of it, whatever the program does.
    #[doc(hidden)]
    pub fn refuse(&self, feature: impl Into<String>) -> Error {
        self.recorded(Error::Unsupported { feature: feature.into(), position: given_site() })
    }

    /// Tells `assay exec` what only the program's end shows: work that never ran, and elements that nothing wrote.
    #[doc(hidden)]
    pub fn conclude(&self) {
        let mut findings = self.scheduler.unfinished();
        for allocation in self.allocations() {
            findings.extend(std::mem::take(&mut *allocation.coverage.lock()).findings());
        }
        findings.into_iter().for_each(|finding| self.add_finding(finding));
    }

    /// The host has learnt that this work has finished, and may touch what it used.
    fn learn(&self, finished: &Clock) {
        ordering::learn(self, finished);
        self.scheduler.handlers.release(self);
    }
}
