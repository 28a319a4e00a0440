//! The modelled GPU, and the findings that gather on it.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use assay_cpu::Cpu;
use assay_cuda::{Cuda, Rehearsal};
use assay_engine::Engine;
use assay_profile::Limits;
use assay_report::journal::Event;
use assay_report::{EngineKind, Finding, Kind, Report};
use glob::Pattern;
use parking_lot::{Mutex, MutexGuard};

use crate::call_site::misuse;
use crate::journal::Journal;
use crate::options::kernel_pattern;
use crate::ordering::Clock;
use crate::residency_set::SetState;
use crate::resource::{Allocation, Graveyard};
use crate::submit::Scheduler;
use crate::{Error, Options, Result, watch};

/// The counterpart of `MTLDevice`. It makes every other object, and keeps their findings.
#[derive(Clone)]
pub struct Device(pub(crate) Arc<DeviceState>);

pub(crate) struct DeviceState {
    options: Options,
    kernels: Pattern,
    pub engine: Box<dyn Engine>,
    pub report: Mutex<Report>,
    pub journal: Journal,
    pub log: Mutex<Vec<String>>,
    /// What is alive, by the id in its `gpuAddress`.
    pub allocations: Mutex<BTreeMap<u32, Weak<Allocation>>>,
    pub graveyard: Mutex<Graveyard>,
    pub residency_sets: Mutex<Vec<Weak<SetState>>>,
    pub scheduler: Scheduler,
    /// The work that the host knows to have finished.
    observed: Mutex<Clock>,
    memory: Mutex<()>,
}

/// The sole right to touch the memory of one device. A running encoder holds it, and so does a host access.
pub(crate) struct MemoryAccess<'a>(MutexGuard<'a, ()>);

impl MemoryAccess<'_> {
    pub fn covers(&self, device: &Device) -> bool {
        std::ptr::eq(MutexGuard::mutex(&self.0), &device.0.memory)
    }
}

impl Device {
    /// A device with these options. The environment is not read.
    pub fn new(options: Options) -> Result<Self> {
        let cpu = Cpu::new(options.threads);
        let engine: Box<dyn Engine> = match options.engine {
            EngineKind::Cuda => Box::new(Cuda::new(cpu).map_err(|error| Error::Usage(error.to_string()))?),
            _ if std::env::var_os("ASSAY_ALSO_PTX").is_some_and(|value| !value.is_empty()) => Box::new(Rehearsal(cpu)),
            _ => Box::new(cpu),
        };
        let mut report = Report::default();
        report.checked = Kind::ALL.iter().copied().filter(|&kind| options.checks.contains(kind)).collect();
        let journal = Journal::from_env();
        journal.record(|| Event::Started(report.checked.clone()));
        Ok(Self(Arc::new(DeviceState {
            kernels: kernel_pattern(options.kernel.as_deref().unwrap_or("*"))?,
            engine,
            options,
            report: Mutex::new(report),
            journal,
            log: Mutex::default(),
            allocations: Mutex::default(),
            graveyard: Mutex::default(),
            residency_sets: Mutex::default(),
            scheduler: Scheduler::default(),
            observed: Mutex::default(),
            memory: Mutex::default(),
        })))
    }

    /// A new device with the options of [`Options::from_env`].
    pub fn system_default() -> Result<Self> {
        Self::new(Options::from_env()?)
    }

    /// The options that it was made with.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// Everything found so far.
    pub fn report(&self) -> Report {
        let (allocations, unfinished) = (self.allocations(), self.0.scheduler.unfinished());
        let mut report = self.0.report.lock().clone();
        unfinished.into_iter().for_each(|finding| self.add_to(&mut report, finding));
        for allocation in allocations {
            allocation.coverage.lock().findings().for_each(|finding| self.add_to(&mut report, finding));
        }
        report
    }

    /// How many dispatches have run, without the cost of a report.
    #[doc(hidden)]
    pub fn dispatch_count(&self) -> usize {
        self.0.report.lock().dispatches.len()
    }

    /// Adds a finding of the caller's own, such as a `mismatch`.
    pub fn add_finding(&self, finding: Finding) {
        self.0.journal.record(|| {
            if self.suppresses(&finding) { Event::Suppressed(finding.clone()) } else { Event::Found(finding.clone()) }
        });
        if !self.suppresses(&finding) {
            watch::tell(&finding);
        }
        self.add_to(&mut self.0.report.lock(), finding);
    }

    fn suppresses(&self, finding: &Finding) -> bool {
        finding.kind != Kind::CompileError && self.options().suppress.matches(finding)
    }

    /// Adds a finding to a report, as suppressed if the options say so.
    pub(crate) fn add_to(&self, report: &mut Report, finding: Finding) {
        if self.suppresses(&finding) {
            report.add_suppressed(finding);
        } else {
            report.add(finding);
        }
    }

    /// The messages that kernels logged with `os_log` since the last call, by dispatch and then by thread.
    pub fn take_log(&self) -> Vec<String> {
        std::mem::take(&mut self.0.log.lock())
    }

    pub(crate) fn limits(&self) -> &'static Limits {
        &self.0.options.device.limits
    }

    /// Whether the kernel glob selects this kernel.
    pub(crate) fn selects(&self, kernel: &str) -> bool {
        self.0.kernels.as_str() == "*" || self.0.kernels.matches(kernel)
    }

    /// The work that the host knows to have finished.
    pub(crate) fn observed(&self) -> Clock {
        self.0.observed.lock().clone()
    }

    pub(crate) fn observe(&self, finished: &Clock) {
        self.0.observed.lock().join(finished);
    }

    pub(crate) fn lock_memory(&self) -> MemoryAccess<'_> {
        MemoryAccess(self.0.memory.lock())
    }

    pub(crate) fn allocation(&self, id: u32) -> Option<Arc<Allocation>> {
        self.0.allocations.lock().get(&id).and_then(Weak::upgrade)
    }

    fn allocations(&self) -> Vec<Arc<Allocation>> {
        self.0.allocations.lock().values().filter_map(Weak::upgrade).collect()
    }

    /// Puts the findings of a failed call in the report, and hands the error back.
    ///
    /// They are never suppressed: the caller is left with nothing to run, and that must not look like a pass.
    pub(crate) fn recorded(&self, error: impl Into<Error>) -> Error {
        let error = error.into();
        if let Error::Findings(findings) = &error {
            for mut finding in findings.iter().cloned() {
                if self.options().suppress.matches(&finding) {
                    finding = finding.note("this cannot be suppressed, as it keeps the code from running");
                }
                self.0.journal.record(|| Event::Found(finding.clone()));
                watch::tell(&finding);
                self.0.report.lock().add(finding);
            }
        } else if let Error::Unsupported { .. } | Error::Internal(_) = &error {
            self.0.journal.record(|| Event::Refused(error.to_string()));
        }
        error
    }

    /// Refuses an object that `owner`, another device, made.
    #[track_caller]
    pub(crate) fn check_owns(&self, owner: &Self, what: &str) -> Result<()> {
        if Arc::ptr_eq(&self.0, &owner.0) {
            return Ok(());
        }
        Err(misuse(format!("the {what} belongs to another device")).help("make both from one device").into())
    }
}
