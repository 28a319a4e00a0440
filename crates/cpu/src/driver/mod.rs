//! Decides which passes a dispatch needs, and puts their findings together.
//!
//! The usual run only has to notice. If it does, the buffers are put back and the dispatch runs again, on one worker
//! wherever the schedule could matter, so that the verdict is the same every time.

mod fast_math;
mod joined;
mod known_races;
mod observed;
mod pass;
mod pipeline;
mod races;
pub mod repeats;
mod runner;

use std::mem::take;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use assay_codegen::Sensitivity;
use assay_engine::{Aliases, BuildError, Cause, Dispatch, Fault, FaultKind, Footprint, Memory, Outcome};
use assay_ir::AccessType;
use assay_report::Kind;

use self::joined::Joined;
pub(crate) use self::observed::Observable;
pub use self::observed::{Profiled, Recorded};
use self::pass::{Pass, Taints, Workers};
pub use self::pipeline::Pipeline;
use self::repeats::{Key, Repeat};
use self::runner::Runner;
use crate::diagnose::Diagnosis;
use crate::exec::{Backup, Overlaps, Run};

/// Once the usual run has ended in time, a slower pass gets the timeout and this many times as long as that run took.
const SLOWDOWN: u32 = 1000;
/// No pass gets more than this many timeouts.
const MAX_TIMEOUTS: u32 = 100;

/// What one pass has found.
type Findings = Run<Diagnosis>;

fn run(pipeline: &Pipeline, dispatch: &Dispatch<'_>) -> Result<Outcome, BuildError> {
    let mut backup = pipeline.pool.take_backup();
    let outcome = run_with(pipeline, dispatch, &mut backup);
    backup.clear();
    pipeline.pool.return_backup(backup);
    outcome
}

fn run_with(pipeline: &Pipeline, dispatch: &Dispatch<'_>, backup: &mut Backup) -> Result<Outcome, BuildError> {
    let is_written = |memory: &Memory| pipeline.usages.of_memory(pipeline.source(), dispatch, memory.id()).writes();
    let aliases = Aliases::of(dispatch);
    let overlaps = &Overlaps::save(&aliases, is_written);
    if overlaps.is_empty() || !pipeline.checks_more_than_bounds() {
        return Driver::new(Runner::new(pipeline, dispatch, backup, overlaps)).run();
    }
    let joined = Joined::new(dispatch, &aliases)?;
    let as_one = Dispatch { bindings: &joined.bindings(), ..*dispatch };
    let mut driver = Driver::new(Runner { is_undone: true, ..Runner::new(pipeline, &as_one, backup, overlaps) });
    let findings = driver.check_all()?;
    driver.runner.undo();
    backup.clear();

    let mut outcome = Driver::new(Runner::new(pipeline, dispatch, backup, overlaps)).run()?;
    outcome.faults = joined.merge(findings.output.faults, outcome.faults);
    Ok(outcome)
}

fn sample(pipeline: &Pipeline, dispatch: &Dispatch<'_>, max_threadgroups: u64) -> Result<Outcome, BuildError> {
    let (mut backup, overlaps) = (Backup::default(), Overlaps::save(&Aliases::of(dispatch), |_| true));
    let runner =
        Runner { is_undone: true, max_threadgroups, ..Runner::new(pipeline, dispatch, &mut backup, &overlaps) };
    let mut driver = Driver::new(runner);
    let findings = driver.check_all();
    driver.runner.undo();
    findings.map(|Run { output, report, .. }| Outcome {
        returned_early: report.evidence.returned_early,
        ..output.into_outcome()
    })
}

/// `workers` and `taints` are what the dispatch is known to need so far, and hold for each later pass.
struct Driver<'a> {
    pipeline: &'a Pipeline,
    dispatch: &'a Dispatch<'a>,
    runner: Runner<'a>,
    workers: Workers,
    taints: Taints,
}

impl<'a> Driver<'a> {
    fn new(runner: Runner<'a>) -> Self {
        let Runner { pipeline, dispatch, .. } = runner;
        Self { pipeline, dispatch, runner, workers: Workers::One, taints: Taints::Guarded }
    }

    fn run(mut self) -> Result<Outcome, BuildError> {
        let (Pipeline { usages, hints, tuning, .. }, program) = (self.pipeline, self.pipeline.source());
        // Only the check for hazards gathers all that a dispatch reads.
        let may_repeat = tuning.remembers_dispatches
            && self.checks(Kind::Hazard)
            && self.runner.overlaps.is_empty()
            && !hints.tracks_taints.load(Relaxed);
        let Some(key) = may_repeat.then(|| Key::of(usages, program, self.dispatch)).flatten() else {
            return self.run_passes();
        };
        if let Some(repeat) = hints.repeats.get(&key, self.dispatch) {
            return self.repeat(&repeat)?.map_or_else(|| self.run_passes(), Ok);
        }
        let outcome = self.run_passes()?;
        if self.taints == Taints::Guarded {
            hints.repeats.add(key, usages, program, self.dispatch, &outcome);
        }
        Ok(outcome)
    }

    /// Runs a dispatch that makes the accesses of a clean one. `None` if a guard has failed.
    fn repeat(&mut self, repeat: &Repeat) -> Result<Option<Outcome>, BuildError> {
        let Run { output, report, .. } = self.runner.run(Pass::Repeat(&repeat.updated(self.dispatch)))?;
        if report.evidence.may_be_tainted && !output.timed_out {
            return Ok(None);
        }
        let footprints = repeat.footprints(self.dispatch);
        footprints.iter().for_each(|footprint| self.note_writes(footprint));
        Ok(Some(Outcome { elapsed: self.runner.elapsed, footprints, ..output.into_outcome() }))
    }

    fn run_passes(&mut self) -> Result<Outcome, BuildError> {
        let Run { output, report: Diagnosis { mut evidence, .. }, .. } = match self.pipeline.checks_more_than_bounds() {
            true => self.check_all().inspect(|Run { report, .. }| {
                report.evidence.footprints.values().for_each(|footprint| self.note_writes(footprint));
                self.dispatch.memories().for_each(|memory| report.unset_bits.leave_in(memory));
            })?,
            false => self.check_bounds()?,
        };
        Ok(Outcome {
            elapsed: self.runner.elapsed,
            returned_early: evidence.returned_early.take(),
            footprints: if self.checks(Kind::Hazard) { evidence.into_footprints() } else { Vec::new() },
            ..output.into_outcome()
        })
    }

    fn checks(&self, kind: Kind) -> bool {
        self.pipeline.variants.checks.contains(&kind)
    }

    fn use_all_workers_unless(&mut self, is_serial: bool) {
        self.workers = Workers::unless(is_serial || !self.pipeline.tuning.takes_short_cuts);
    }

    fn check_bounds(&mut self) -> Result<Findings, BuildError> {
        self.use_all_workers_unless(self.pipeline.usages.sensitivity != Sensitivity::None);
        // Nothing tells which bytes the kernel writes, so all that it may write count as written.
        for (memory, usage) in self.pipeline.usage_of_memories(self.dispatch) {
            if usage.writes() {
                take(&mut *memory.unwritten());
            }
        }
        self.runner.run(Pass::Bounds(self.workers))
    }

    fn check_all(&mut self) -> Result<Findings, BuildError> {
        if self.pipeline.hints.tracks_taints.load(Relaxed) {
            self.taints = Taints::Tracked;
        }
        let waits = self.find_waits()?;
        let mut findings = self.detect()?;
        let nans = self.find_stored_nans(&findings)?;
        let fast_math = self.find_used_fast_math(&mut findings)?;
        if !findings.output.timed_out && !findings.report.evidence.race_candidates.is_empty() {
            findings = self.find_races(findings)?;
        }
        waits.into_iter().chain(nans).chain(fast_math).for_each(|fault| findings.output.faults.add_once(fault));
        Ok(findings)
    }

    fn note_writes(&self, Footprint { memory, written, atomic_written, .. }: &Footprint) {
        let unwritten = self.dispatch.memory(*memory).map(Memory::unwritten);
        if let Some(mut unwritten) = unwritten.filter(|unwritten| !unwritten.is_empty()) {
            [written, atomic_written].into_iter().for_each(|written| unwritten.remove(written));
        }
    }

    fn has_several_threadgroups(&self) -> bool {
        self.dispatch.grid.threadgroups() != [1; 3]
    }

    /// Finds the loops that wait for another threadgroup.
    fn find_waits(&mut self) -> Result<Vec<Fault>, BuildError> {
        let pass = Pass::Probe(self.taints);
        if !self.has_several_threadgroups() || !self.pipeline.variants.program(pass.mode()).polls_device_memory {
            return Ok(Vec::new());
        }
        let faults = self.runner.run(pass)?.output.faults.into_unsorted();
        Ok(faults.filter(|fault| matches!(fault.kind, FaultKind::Stuck(_))).collect())
    }

    /// Makes the usual run, and repeats it with taints tracked or on one worker for as long as it asks for either.
    fn detect(&mut self) -> Result<Findings, BuildError> {
        let (hints, has_several) = (&self.pipeline.hints, self.has_several_threadgroups());
        let has_atomics =
            self.pipeline.usage_of_memories(self.dispatch).any(|(_, usage)| usage.has(AccessType::AtomicWrite));
        // Whether such a dispatch has a fault at all may depend on the schedule, so the seed alone must decide that.
        let sensitivity = self.pipeline.usages.sensitivity;
        let follows_atomics = sensitivity == Sensitivity::Control || hints.shares_atomics.load(Relaxed);
        self.use_all_workers_unless(!has_several || follows_atomics || hints.is_serial.load(Relaxed));
        let mut findings = self.runner.run(Pass::Detect(self.workers, self.taints))?;
        if self.workers == Workers::All && findings.report.evidence.threadgroups_conflict && !findings.output.timed_out
        {
            // That run was cut short.
            self.workers = Workers::One;
            findings = self.runner.run(Pass::Detect(self.workers, self.taints))?;
        }
        let extra = self.runner.elapsed.saturating_mul(SLOWDOWN);
        let extended = |timeout: Duration| timeout.saturating_add(extra).min(timeout.saturating_mul(MAX_TIMEOUTS));
        self.runner.timeout = self.runner.timeout.map(extended);
        let mut depends_on_schedule = false;
        while !findings.output.timed_out {
            let evidence = &findings.report.evidence;
            let must_track = evidence.may_be_tainted && self.taints == Taints::Guarded;
            let has_anomaly = must_track
                || !evidence.race_candidates.is_empty()
                || !findings.report.unset_bits.is_empty()
                || findings.output.has_faults();
            depends_on_schedule =
                evidence.stuck_after.is_some() || evidence.threadgroups_conflict || (has_atomics && has_anomaly);
            if sensitivity == Sensitivity::Contents && evidence.workers_share_atomics {
                depends_on_schedule = true;
                hints.shares_atomics.store(true, Relaxed);
            }
            if must_track {
                self.taints = Taints::Tracked;
                hints.tracks_taints.store(true, Relaxed);
            } else if self.workers == Workers::One || !depends_on_schedule {
                break;
            }
            if depends_on_schedule {
                self.workers = Workers::One;
            }
            findings = self.runner.run(Pass::Detect(self.workers, self.taints))?;
        }
        if has_several {
            hints.is_serial.store(depends_on_schedule, Relaxed);
        }
        Ok(findings)
    }

    /// Finds which of the NaNs that a run has stored were made from finite values.
    fn find_stored_nans(&mut self, findings: &Findings) -> Result<Vec<Fault>, BuildError> {
        let is_unguarded = !self.pipeline.tuning.takes_short_cuts && self.checks(Kind::Uninitialized);
        if !(findings.report.evidence.has_stored_nan || is_unguarded) || findings.output.timed_out {
            return Ok(Vec::new());
        }
        let is_wanted = |fault: &Fault| match &fault.kind {
            FaultKind::Tainted(tainted) => matches!(tainted.cause, Cause::NonFinite { .. }),
            kind => matches!(kind, FaultKind::Timeout),
        };
        Ok(self.runner.run(Pass::Nans(self.workers))?.output.faults.into_unsorted().filter(is_wanted).collect())
    }
}
