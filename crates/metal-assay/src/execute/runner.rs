//! Runs the commands of an encoder one after the other, and gathers what they find.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use assay_engine::{Access, AccessKind, Fault, FaultKind, Outcome, Target};
use assay_report::journal::Event;
use assay_report::{DispatchRecord, Finding, Kind, Position};

use super::observe::{self, History, Observation};
use super::{Blit, Bytes, Command, Extent, Launch, Run, bind, causes, coverage, faults, grid, layout, names, run};
use crate::execute::{ExecutionRange, Pass};
use crate::memory::MemoryAccess;
use crate::memory::ordering::{Actor, Barrier, Party, Timeline};
use crate::memory::resource::Allocation;
use crate::watch::check_interrupt;
use crate::{ComputePipelineState, DispatchType, Error, LogState, ResidencySet, Result};

/// What a running command buffer keeps from one encoder to the next.
pub(crate) struct Execution {
    residency_sets: Vec<ResidencySet>,
    log_state: Option<LogState>,
    /// The first kernel that could have made a real GPU abandon the command buffer.
    culprit: Option<String>,
    /// Pipelines that are not run again, as each run would take the whole timeout.
    timed_out: Vec<ComputePipelineState>,
    /// Whether assay met something that it cannot run.
    has_stopped: bool,
    history: Arc<History>,
    capture: CaptureOne,
}

/// Is given the dispatch that the options pick, just before it runs.
pub(crate) type CaptureOne = fn(&Launch, &[ResidencySet], &MemoryAccess<'_>);

impl Execution {
    pub fn new(
        residency_sets: Vec<ResidencySet>,
        log_state: Option<LogState>,
        history: Arc<History>,
        capture: CaptureOne,
    ) -> Self {
        Self { residency_sets, log_state, culprit: None, timed_out: Vec::new(), has_stopped: false, history, capture }
    }

    pub fn has_stopped(&self) -> bool {
        self.has_stopped
    }

    fn has_timed_out(&self, launch: &Launch) -> bool {
        self.timed_out.iter().any(|pipeline| Arc::ptr_eq(&pipeline.executable, &launch.pipeline.executable))
    }

    /// Runs an encoder's commands in order. It goes on after a finding, and stops only where assay cannot go on.
    pub fn run(
        &mut self,
        pass: Pass,
        timeline: Timeline,
        access: &mut MemoryAccess<'_>,
        more_follows: bool,
        note: &dyn Fn(Error),
    ) {
        let mut runner = Runner { execution: self, access, timeline, findings: Vec::new(), note };
        if let Err(error) = runner.run_all(pass.commands.into_iter().map(Ok), pass.dispatch_type, more_follows) {
            self.has_stopped = true;
            note(error);
        }
    }
}

/// Whether a command can be validated before those ahead of it have run.
fn may_be_queued(command: &Result<Command>) -> bool {
    match command {
        Ok(Command::Dispatch(launch)) => !matches!(launch.extent, Extent::Indirect(..)),
        command => matches!(command, Ok(Command::Barrier(_))),
    }
}

/// Runs one encoder.
struct Runner<'a, 'm> {
    execution: &'a mut Execution,
    access: &'a mut MemoryAccess<'m>,
    timeline: Timeline,
    /// The findings of the command that is running. They are handed on after each, to be merged.
    findings: Vec<Finding>,
    note: &'a dyn Fn(Error),
}

impl Runner<'_, '_> {
    fn run_all(
        &mut self,
        commands: impl IntoIterator<Item = Result<Command>>,
        dispatch_type: DispatchType,
        is_followed: bool,
    ) -> Result<()> {
        let mut commands = commands.into_iter().peekable();
        while let Some(command) = commands.next() {
            let result = match command {
                Ok(Command::Dispatch(launch)) => {
                    let length = launch.device().0.engine.queue_length();
                    let mut batch = vec![Command::Dispatch(launch)];
                    let queued = std::iter::from_fn(|| commands.next_if(may_be_queued)?.ok());
                    batch.extend(queued.take(length - 1));
                    self.run_batch(&batch, dispatch_type, is_followed || commands.peek().is_some())?;
                    continue;
                }
                Ok(Command::Indirect { buffer, range, encoder, site }) => {
                    let chosen = range.read(self.access);
                    let mut read = vec![buffer.bytes(chosen.clone()).touched(AccessKind::Read)];
                    if let ExecutionRange::Indirect(allocation, bytes) = &range {
                        self.check_resident(allocation, "the range of indirect commands is read from", &site);
                        read.push(Bytes::new(allocation, Some(bytes.clone())).touched(AccessKind::Read));
                    }
                    let party = Party { actor: Actor::IndirectCommands, site: site.clone() };
                    self.findings.extend(self.timeline.record(party, read));
                    let inner = buffer.commands(chosen, &encoder, &site, self.timeline.stamp());
                    self.run_all(inner, DispatchType::Concurrent, is_followed || commands.peek().is_some())
                }
                Ok(Command::Blit(blit, site)) => {
                    self.blit(blit, site);
                    Ok(())
                }
                Ok(Command::Barrier(barrier)) => {
                    self.timeline.barrier(&barrier);
                    Ok(())
                }
                Err(error) => Err(error),
            };
            self.end_command(result, dispatch_type)?;
        }
        Ok(())
    }

    fn end_command(&mut self, result: Result<()>, dispatch_type: DispatchType) -> Result<()> {
        (self.note)(Error::Findings(std::mem::take(&mut self.findings)));
        match result {
            Err(found @ Error::Findings(_)) => (self.note)(found),
            other => other?,
        }
        if dispatch_type == DispatchType::Serial {
            self.timeline.barrier(&Barrier::ALL);
        }
        Ok(())
    }

    /// Runs dispatches and barriers. All are validated first, so that the engine need not wait for each.
    fn run_batch(&mut self, batch: &[Command], dispatch_type: DispatchType, is_followed: bool) -> Result<()> {
        let mut findings = vec![Vec::new(); batch.len()];
        let runs: Vec<_> =
            batch.iter().zip(&mut findings).map(|(command, findings)| self.validate(command, findings)).collect();
        let mut outcomes = VecDeque::new();
        for (place, (command, findings)) in batch.iter().zip(findings).enumerate() {
            let result = match command {
                Command::Dispatch(launch) if self.execution.has_timed_out(launch) => {
                    runs[place].iter().for_each(|_| drop(outcomes.pop_front()));
                    Ok(())
                }
                Command::Dispatch(launch) => {
                    self.findings.extend(findings);
                    if self.timeline.stamp().is_metal4 {
                        self.findings.extend(launch.pipeline.lifetime.add_user(self.timeline.stamp(), &launch.site));
                    }
                    let more_follows = is_followed || place + 1 < batch.len();
                    let result = self.dispatch(launch, &runs[place..], &mut outcomes, more_follows);
                    self.name_pipeline(&launch.pipeline);
                    result
                }
                Command::Barrier(barrier) => {
                    self.timeline.barrier(barrier);
                    Ok(())
                }
                _ => unreachable!("only dispatches and barriers are queued"),
            };
            self.end_command(result, dispatch_type)?;
        }
        Ok(())
    }

    /// A generated kernel may have a name such as `main_`, so that only the label tells which one it is.
    fn name_pipeline(&mut self, pipeline: &ComputePipelineState) {
        let label = pipeline.label.lock();
        let Some(label) = label.as_ref().filter(|&label| !label.is_empty() && **label != *pipeline.function().name)
        else {
            return;
        };
        for finding in &mut self.findings {
            finding.notes.push(format!("the pipeline's label is `{label}`"));
        }
    }

    fn validate<'c>(&self, command: &'c Command, findings: &mut Vec<Finding>) -> Option<Run<'c>> {
        let Command::Dispatch(launch) = command else { return None };
        let shape = grid::validate(launch, self.access, findings);
        let bound = bind::validate(launch, &self.execution.residency_sets, findings);
        let run = Run { launch, shape: shape?, bound: bound? };
        findings.extend(layout::check_types(&run, self.access));
        Some(run)
    }

    /// In Metal 4, even the memory that a command names must be in a residency set.
    fn check_resident(&mut self, allocation: &Allocation, action: &str, site: &Position) {
        let needs_set = self.timeline.stamp().is_metal4 && !allocation.holds_commands.load(Ordering::Relaxed);
        let is_checked = allocation.device.options().checks.contains(Kind::NotResident) && !allocation.is_released();
        if needs_set && is_checked && !self.execution.residency_sets.iter().any(|set| set.holds(allocation)) {
            let message = format!("{action} {}, but that is not resident", allocation.describe());
            let finding = Finding::new(Kind::NotResident, message).at(site.clone(), "in this call");
            self.findings.push(causes::not_in_a_set(bind::labelled(finding, allocation)));
        }
    }

    fn blit(&mut self, blit: Blit, site: Position) {
        for (allocation, writes) in blit.resources() {
            self.check_resident(allocation, if writes { "a blit writes" } else { "a blit reads" }, &site);
        }
        let synchronized = if let Blit::Synchronize(allocation) = &blit { Some(allocation.clone()) } else { None };
        self.findings.extend(self.timeline.record(Party { actor: Actor::Blit, site }, blit.run(self.access)));
        if let Some(managed) = synchronized.as_ref().and_then(|allocation| allocation.managed.as_ref()) {
            managed.lock().synchronize();
        }
    }

    /// `runs` are this one's and those after it. `outcomes` are those of the first of them, if they have run already.
    fn dispatch(
        &mut self,
        launch: &Launch,
        runs: &[Option<Run<'_>>],
        outcomes: &mut VecDeque<Outcome>,
        more_follows: bool,
    ) -> Result<()> {
        let mut touched = Vec::new();
        if let Some(run) = &runs[0] {
            let mut observation = Observation::default();
            if outcomes.is_empty() {
                observation = self.execution.history.before(run, self.access)?;
                if observation.is_picked {
                    (self.execution.capture)(launch, &self.execution.residency_sets, self.access);
                }
                let mut queue: Vec<_> =
                    runs.iter().flatten().take_while(|run| !self.execution.has_timed_out(run.launch)).collect();
                queue.truncate(queue.iter().position(|run| run.has_aliases()).map_or(usize::MAX, |last| last + 1));
                *outcomes = run::start(&queue, self.access)?.into();
                check_interrupt()?;
            }
            let mut outcome = outcomes.pop_front().expect("an engine runs one at least");
            let (number, stops) = self.conclude(run, &mut outcome, more_follows);
            self.execution.history.after(run, observation, number, &outcome, stops, self.access)?;
            let footprints = outcome.footprints.into_iter();
            touched.extend(
                footprints
                    .filter_map(|footprint| Some((run.bound.resident.get(&footprint.memory)?.clone(), footprint))),
            );
            // Nothing writes a texture's descriptor.
            touched.retain(|(allocation, _)| !allocation.is_descriptor());
            run.refuse_unchecked_aliases(&touched)?;
        }
        if let Extent::Indirect(grid) = &launch.extent {
            self.check_resident(&grid.allocation, "the size of a dispatch is read from", &launch.site);
            touched.push(Bytes::new(&grid.allocation, Some(grid.bytes.clone())).touched(AccessKind::Read));
        }
        let actor =
            Actor::Kernel { module: launch.pipeline.function().module.clone(), indirect: launch.encoded_at.clone() };
        self.findings.extend(self.timeline.record(Party { actor, site: launch.site.clone() }, touched));
        Ok(())
    }

    /// Reports on a dispatch that has run. Gives its place in the report, and where a debugger is to stop.
    fn conclude(&mut self, run: &Run<'_>, outcome: &mut Outcome, more_follows: bool) -> (usize, Vec<observe::Stop>) {
        let (launch, shape) = (run.launch, run.shape);
        let device = launch.device();
        if !device.options().device.barriers_ignore_returned_threads() {
            outcome.faults.extend(outcome.returned_early.take());
        }
        let record = DispatchRecord {
            kernel: launch.pipeline.function().name.clone(),
            threads: shape.threads.volume(),
            seconds: outcome.elapsed.as_secs_f64(),
            engine: outcome.engine,
            is_binary: launch.pipeline.function().module.is_optimised,
            reuses_buffer: coverage::note_use(run, outcome),
        };
        device.note_kernel(&record.kernel);
        device.0.journal.record(|| Event::Dispatched(record.clone()));
        let number = {
            let dispatches = &mut device.0.report.lock().dispatches;
            dispatches.push(record);
            dispatches.len() - 1
        };
        super::log_state::deliver(launch, number, &outcome.log, self.execution.log_state.as_ref());
        coverage::update(run, outcome, self.access);
        self.findings.extend(bind::check_usage(run, outcome));
        self.findings.extend(layout::check_strides(run, outcome, self.access));
        let stops = self.report_faults(run, outcome, more_follows);
        // After an error, that is the likely reason why an output is incomplete.
        if !self.findings.iter().any(Finding::is_error) {
            self.findings.extend(coverage::check_outputs(run, outcome));
        }
        run.update_aliases(outcome, self.access);
        (number, stops)
    }

    /// Whether the fault is at memory that a residency set would hold, had it been committed.
    fn awaits_commit(&self, fault: &Fault) -> bool {
        let FaultKind::Unmapped(Access { target: Target::Address(id), .. }) = fault.kind else { return false };
        self.execution.residency_sets.iter().any(|set| set.awaits_commit(id))
    }

    fn report_faults(&mut self, run: &Run<'_>, outcome: &Outcome, more_follows: bool) -> Vec<observe::Stop> {
        let (kernel, mut stops) = (&run.launch.kernel().name, Vec::new());
        if !outcome.faults.is_empty() {
            names::name_members(run, self.access);
        }
        for (fault, mut finding) in faults::findings(run, &outcome.faults) {
            let timed_out = matches!(fault.kind, FaultKind::Timeout);
            if self.awaits_commit(fault) {
                finding = finding.note(causes::AWAITS_COMMIT);
            }
            if let Some(culprit) = self.execution.culprit.as_ref().filter(|&culprit| culprit != kernel) {
                finding = finding.note(format!("`{culprit}` faulted earlier in this command buffer: fix that first"));
            } else if faults::may_abort(run, fault) {
                self.execution.culprit = Some(kernel.clone());
                if more_follows {
                    finding = finding.help(
                        "a real GPU may drop the rest of the command buffer after this fault, \
                         so the work that follows would seem to do nothing although the fault is here",
                    );
                }
            }
            if timed_out {
                self.execution.timed_out.push(run.launch.pipeline.clone());
                if more_follows {
                    finding = finding.note("later dispatches of this pipeline in this command buffer are skipped");
                }
            }
            stops.extend(observe::Stop::at(run, fault, &finding));
            self.findings.push(finding);
        }
        stops
    }
}
