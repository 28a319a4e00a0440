//! The options, the findings and the memory of one device, which all its objects share.

mod features;
mod filters;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Weak};

use assay_cpu::Cpu;
use assay_cuda::{AlsoPtx, Cuda};
use assay_engine::{Address, Engine};
use assay_profile::Limits;
use assay_report::journal::Event;
use assay_report::{EngineKind, Finding, Kind, Report};
use parking_lot::{Mutex, MutexGuard};

pub(crate) use self::features::{lack, severity, with_availability};
use crate::call_site::misuse;
use crate::filters::Filters;
use crate::journal::Journal;
use crate::memory::intervals::Intervals;
use crate::memory::ordering::{Clock, Opened};
use crate::memory::residency_set::SetState;
use crate::memory::resource::{Alias, Allocation, Graveyard};
use crate::{Error, Options, Result, watch};

/// All of a device but its queues' work. The layers under `device` hold this, so that they need not know of queues.
#[derive(Clone)]
pub struct Context(pub(crate) Arc<State>);

pub(crate) struct State {
    options: Options,
    pub filters: Filters,
    pub engine: Box<dyn Engine>,
    /// It also profiles and records.
    pub cpu: Cpu,
    pub report: Mutex<Report>,
    pub journal: Journal,
    pub log: Mutex<Vec<String>>,
    /// What is alive, by the id in its `gpuAddress`.
    pub allocations: Mutex<BTreeMap<u32, Weak<Allocation>>>,
    /// The buffers whose addresses the host knows, by those.
    pub host_memory: Mutex<Intervals<Alias>>,
    pub graveyard: Mutex<Graveyard>,
    pub residency_sets: Mutex<Vec<Weak<SetState>>>,
    /// The bytes of the live heaps, and of the live resources that are in none.
    pub allocated_size: AtomicUsize,
    /// The work that the host knows to have finished.
    observed: Mutex<Clock>,
    memory: Mutex<()>,
}

/// The sole right to touch the memory of one device. A running encoder holds it, and so does a host access.
pub(crate) struct MemoryAccess<'a>(MutexGuard<'a, ()>, RefCell<Opened>);

impl MemoryAccess<'_> {
    pub fn covers(&self, device: &Context) -> bool {
        std::ptr::eq(MutexGuard::mutex(&self.0), &device.0.memory)
    }

    /// Must come before assay touches the bytes of an allocation, which may be protected from the host.
    pub fn open(&self, allocation: &Allocation) {
        self.1.borrow_mut().add(allocation);
    }

    /// Gives up the right, but keeps open what was opened.
    pub fn into_opened(self) -> Opened {
        self.1.into_inner()
    }
}

impl Context {
    /// A device with these options. The environment is not read.
    pub(crate) fn new(options: Options) -> Result<Self> {
        let cpu = Cpu::new(options.threads).with_coverage(options.coverage);
        let engine: Box<dyn Engine> = match options.engine {
            _ if options.observes() => Box::new(cpu.clone()),
            EngineKind::Cuda => Box::new(Cuda::new(cpu.clone()).map_err(|error| Error::Usage(error.to_string()))?),
            _ if std::env::var_os("ASSAY_ALSO_PTX").is_some_and(|value| !value.is_empty()) => {
                Box::new(AlsoPtx(cpu.clone()))
            }
            _ => Box::new(cpu.clone()),
        };
        let mut report = Report::default();
        report.checked = Kind::ALL.iter().copied().filter(|&kind| options.checks.contains(kind)).collect();
        let journal = Journal::from_env();
        journal.record(|| Event::Started(report.checked.clone()));
        let filters = Filters::new(&options)?;
        filters.unmatched().into_iter().for_each(|filter| journal.record(|| Event::Given(filter)));
        Ok(Self(Arc::new(State {
            filters,
            engine,
            cpu,
            options,
            report: Mutex::new(report),
            journal,
            log: Mutex::default(),
            allocations: Mutex::default(),
            host_memory: Mutex::new(Intervals::new()),
            graveyard: Mutex::default(),
            residency_sets: Mutex::default(),
            allocated_size: AtomicUsize::new(0),
            observed: Mutex::default(),
            memory: Mutex::default(),
        })))
    }

    /// The options that it was made with.
    pub(crate) fn options(&self) -> &Options {
        &self.0.options
    }

    /// Adds a finding of the caller's own, such as a `mismatch`.
    pub(crate) fn add_finding(&self, mut finding: Finding) {
        self.0.filters.rename(&mut finding);
        self.0.journal.record(|| {
            if self.suppresses(&finding) { Event::Suppressed(finding.clone()) } else { Event::Found(finding.clone()) }
        });
        if !self.suppresses(&finding) {
            watch::tell(&finding);
        }
        self.add_to(&mut self.0.report.lock(), finding);
    }

    fn suppresses(&self, finding: &Finding) -> bool {
        finding.kind != Kind::CompileError && self.matches_suppression(finding)
    }

    /// Adds a finding to a report, as suppressed if the options say so.
    pub(crate) fn add_to(&self, report: &mut Report, mut finding: Finding) {
        self.0.filters.rename(&mut finding);
        if self.suppresses(&finding) {
            report.add_suppressed(finding);
        } else {
            report.add(finding);
        }
    }

    pub(crate) fn limits(&self) -> &'static Limits {
        &self.0.options.device.limits
    }

    /// The work that the host knows to have finished.
    pub(crate) fn observed(&self) -> Clock {
        self.0.observed.lock().clone()
    }

    pub(crate) fn observe(&self, finished: &Clock) {
        self.0.observed.lock().join(finished);
    }

    pub(crate) fn lock_memory(&self) -> MemoryAccess<'_> {
        MemoryAccess(self.0.memory.lock(), RefCell::default())
    }

    pub(crate) fn allocation(&self, id: u32) -> Option<Arc<Allocation>> {
        self.0.allocations.lock().get(&id).and_then(Weak::upgrade)
    }

    /// The live memory that a GPU address leads to, and the offset there, which may lie past its end.
    pub(crate) fn resolve(&self, address: u64) -> Option<(Arc<Allocation>, usize)> {
        let Address { id, offset } = Address::decode(address);
        let allocation = self.allocation(id).filter(|allocation| !allocation.bound_contents().is_released())?;
        Some((allocation, offset.try_into().ok()?))
    }

    pub(crate) fn allocations(&self) -> Vec<Arc<Allocation>> {
        self.0.allocations.lock().values().filter_map(Weak::upgrade).collect()
    }

    /// Puts the findings of a failed call in the report, and hands the error back.
    ///
    /// They are never suppressed: the caller is left with nothing to run, and that must not look like a pass.
    pub(crate) fn recorded(&self, error: impl Into<Error>) -> Error {
        let mut error = error.into();
        if let Error::Findings(findings) = &mut error {
            findings.iter_mut().for_each(|finding| self.0.filters.rename(finding));
            for mut finding in findings.iter().cloned() {
                if self.matches_suppression(&finding) {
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

    /// Returns what messages call the memory with this id, if the host has released it.
    pub(crate) fn released_name(&self, id: u32) -> Option<String> {
        match self.allocation(id) {
            Some(allocation) => allocation.is_released().then(|| allocation.describe()),
            None => self.0.graveyard.lock().name_of(id),
        }
    }
}
