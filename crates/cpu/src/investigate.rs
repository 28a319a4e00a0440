//! Runs a dispatch as often as it takes to explain it.
//!
//! The usual run only has to notice. If it does, the buffers are put back and the dispatch runs again, on one worker
//! wherever the schedule could matter, so that the verdict is the same every time.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use assay_codegen::{Deed, Mode, Storage};
use assay_engine::{AccessKind, BuildError, Dispatch, Fault, FaultKind, Harm, Outcome, Target};
use assay_report::{Kind, Position};
use rustc_hash::FxHashMap;

use crate::findings::Findings;
use crate::pipeline::Pipeline;
use crate::plan::{Launch, Purpose};
use crate::races::{Suspects, Verdicts};
use crate::rehearsal::Rehearsed;
use crate::shadow::Backup;

/// How much longer than the timeout a slower run may take, once the usual one has ended in time.
const PATIENCE: u32 = 100;
/// Each replay shows at least one racy read to be used. Any still in question after these count as used.
const MOST_REPLAYS: usize = 12;

/// Of each allocation, in one run.
const MOST_JUDGED_PAGES: usize = 1 << 10;

/// Whether every pipeline is to follow values, which tests that variant on kernels that never need it.
pub fn starts_by_following_values() -> bool {
    std::env::var_os("ASSAY_FOLLOW_VALUES").is_some()
}

/// What a pipeline's earlier dispatches needed, so that later ones start there.
pub struct Habits {
    follows_values: AtomicBool,
    is_serial: AtomicBool,
}

impl Default for Habits {
    fn default() -> Self {
        Self { follows_values: starts_by_following_values().into(), is_serial: false.into() }
    }
}

struct Investigation<'a> {
    pipeline: &'a Pipeline,
    dispatch: &'a Dispatch<'a>,
    backup: &'a mut Backup,
    is_serial: bool,
    timeout: Option<Duration>,
    elapsed: Duration,
}

pub fn run(pipeline: &Pipeline, dispatch: &Dispatch<'_>) -> Result<Outcome, BuildError> {
    let mut backup = pipeline.pool.take_backup();
    let (timeout, elapsed) = (dispatch.timeout, Duration::ZERO);
    let outcome = Investigation { pipeline, dispatch, backup: &mut backup, is_serial: true, timeout, elapsed }.run();
    backup.clear();
    pipeline.pool.return_backup(backup);
    outcome
}

impl Investigation<'_> {
    fn run(mut self) -> Result<Outcome, BuildError> {
        let trace = match self.dispatch.trace {
            Some(thread) => self.attempt(Mode::Trace, Purpose::Trace(thread))?.evidence.trace,
            None => Vec::new(),
        };
        let findings = if self.pipeline.is_watched() { self.watch()? } else { self.run_plainly()? };
        Ok(Outcome { trace, ..findings.into_outcome(self.elapsed, self.pipeline.checks.contains(&Kind::Hazard)) })
    }

    fn attempt(&mut self, mode: Mode, purpose: Purpose<'_>) -> Result<Findings, BuildError> {
        let allowance = self.pipeline.allowance(mode, &self.dispatch.grid, false);
        if let steps @ 1.. = allowance.left() {
            let (findings, elapsed) = self.launch(mode, purpose, Some(steps), None)?;
            let is_interrupted = self.dispatch.stop.is_some_and(|stop| stop.load(Relaxed));
            // Machine code may yet end in time.
            if is_interrupted || !(findings.evidence.effort == u64::MAX || findings.evidence.timed_out) {
                allowance.spend(findings.evidence.effort.min(steps - 1));
                self.elapsed += elapsed;
                return Ok(findings);
            }
            allowance.end();
        }
        let (pipeline, grid) = (self.pipeline, &self.dispatch.grid);
        let slots =
            if matches!(purpose, Purpose::Results) { pipeline.rehearsable(mode, self.dispatch) } else { Vec::new() };
        let allowance = (!slots.is_empty()).then(|| pipeline.allowance(mode, grid, true));
        let is_due = allowance.as_ref().is_some_and(|allowance| allowance.left() == 0);
        let rehearsed = is_due.then(|| pipeline.rehearsed(mode, grid, slots)).transpose()?;
        let (findings, elapsed) = self.launch(mode, purpose, None, rehearsed)?;
        allowance.filter(|_| !is_due).inspect(|allowance| allowance.spend_time(elapsed));
        self.elapsed += elapsed;
        Ok(findings)
    }

    fn launch(
        &mut self,
        mode: Mode,
        purpose: Purpose<'_>,
        allowance: Option<u64>,
        rehearsed: Option<Rehearsed>,
    ) -> Result<(Findings, Duration), BuildError> {
        let Self { pipeline, dispatch, is_serial, timeout, .. } = *self;
        self.backup.restore(|id| dispatch.memory(id));
        pipeline.pool.run(&Launch {
            dispatch,
            program: pipeline.program(mode),
            constants: &pipeline.constants,
            usages: &pipeline.usages,
            checks: &pipeline.checks,
            sizes: pipeline.sizes(mode, &dispatch.grid, allowance.is_some())?,
            rehearsed,
            purpose,
            is_serial,
            allowance,
            timeout,
            backup: self.backup,
            is_stopped: AtomicBool::new(false),
        })
    }

    fn run_plainly(&mut self) -> Result<Findings, BuildError> {
        self.is_serial = false;
        // Nothing tells which bytes it writes, so all that it may write count as written.
        for (memory, usage) in self.pipeline.usage_of_memories(self.dispatch) {
            if usage.writes() {
                std::mem::take(&mut *memory.unwritten());
            }
        }
        self.attempt(Mode::Plain, Purpose::Results)
    }

    fn watch(&mut self) -> Result<Findings, BuildError> {
        let (habits, has_several) = (&self.pipeline.habits, self.dispatch.grid.threadgroups() != [1; 3]);
        let mut mode = if habits.follows_values.load(Relaxed) { Mode::Follow } else { Mode::Watch };
        let mut waits = Vec::new();
        if has_several && self.pipeline.program(mode).polls_device_memory {
            waits = self.attempt(mode, Purpose::Probe)?.faults.into_unsorted().collect();
            waits.retain(|fault| matches!(fault.kind, FaultKind::Stuck(_)));
        }
        let has_atomics = self.pipeline.usage_of_memories(self.dispatch).any(|(_, usage)| usage.has(Deed::AtomicWrite));
        self.is_serial = !has_several || habits.is_serial.load(Relaxed);
        let mut findings = self.attempt(mode, Purpose::Results)?;
        self.timeout = self.timeout.map(|timeout| timeout.saturating_mul(PATIENCE));
        let mut depends_on_schedule = false;
        while !findings.evidence.timed_out {
            let evidence = &findings.evidence;
            let must_follow = evidence.is_suspect && mode == Mode::Watch;
            let is_troubled = must_follow || !evidence.suspects.is_empty() || !findings.faults.is_empty();
            depends_on_schedule = evidence.is_stuck || evidence.threadgroups_conflict || (has_atomics && is_troubled);
            if must_follow {
                mode = Mode::Follow;
                habits.follows_values.store(true, Relaxed);
            } else if self.is_serial || !depends_on_schedule {
                break;
            }
            self.is_serial |= depends_on_schedule;
            findings = self.attempt(mode, Purpose::Results)?;
        }
        if has_several {
            habits.is_serial.store(depends_on_schedule, Relaxed);
        }
        if !findings.evidence.timed_out && !findings.evidence.suspects.is_empty() {
            findings = self.judge(mode, findings)?;
        }
        waits.into_iter().for_each(|wait| findings.faults.add_once(wait));
        for memory in self.dispatch.memories() {
            if let Some(touched) = findings.evidence.footprints.get(&memory.id()) {
                let mut unwritten = memory.unwritten();
                [&touched.written, &touched.atomic_written].into_iter().for_each(|written| unwritten.remove(written));
            }
        }
        Ok(findings)
    }

    /// Finds the races on the bytes that a run suspects. A history takes far more memory than its bytes, so many bytes
    /// are judged a part at a time, until a part has an error.
    fn judge(&mut self, mode: Mode, mut findings: Findings) -> Result<Findings, BuildError> {
        let (mut rest, threadgroups_conflict) =
            (std::mem::take(&mut findings.evidence.suspects), findings.evidence.threadgroups_conflict);
        let mut races = Vec::new();
        let is_error = |fault: &Fault| matches!(&fault.kind, FaultKind::Race(race) if race.harm == Harm::ChangesResult);
        while !rest.is_empty() && !races.iter().any(is_error) {
            let suspects =
                &rest.iter_mut().map(|(&origin, bytes)| (origin, bytes.take_pages(MOST_JUDGED_PAGES))).collect();
            rest.retain(|_, bytes| !bytes.is_empty());
            findings = self.attempt(mode, Purpose::Judge { suspects, threadgroups_conflict })?;
            let mut verdicts = std::mem::take(&mut findings.evidence.verdicts);
            if !verdicts.racy_reads.is_empty() {
                findings = self.follow_racy_reads(suspects, &mut verdicts, mode == Mode::Follow)?;
            }
            races.extend(verdicts.races.into_values());
        }
        // Running each SIMD-group up to its barrier lets one overwrite what the next has yet to read. A GPU's keep
        // close enough that this rarely happens, so the program gets those values, and the report has the race.
        if races.iter().any(|race| is_error(race) && self.overwrites_threadgroup_read(race)) {
            self.attempt(Mode::InStep, Purpose::Results)?;
        }
        races.into_iter().for_each(|race| findings.faults.add(race));
        Ok(findings)
    }

    fn overwrites_threadgroup_read(&self, fault: &Fault) -> bool {
        let FaultKind::Race(race) = &fault.kind else { return false };
        let slots = &self.pipeline.program(Mode::Watch).slots;
        race.other_access.kind == AccessKind::Read
            && match race.access.target {
                Target::Variable { address_space, .. } => address_space == "threadgroup",
                Target::Argument(place) => slots
                    .iter()
                    .any(|slot| slot.is_threadgroup && matches!(slot.storage, Storage::Argument(at) if at == place)),
                Target::Address(_) => false,
            }
    }

    /// Replays the dispatch with the racy reads spoilt, and makes errors of those that are used. Where two spoilt
    /// values meet only one label goes on, so this repeats until none is left that hides another. `has_others` if
    /// values are spoilt for other reasons too.
    fn follow_racy_reads(
        &mut self,
        suspects: &Suspects,
        verdicts: &mut Verdicts,
        has_others: bool,
    ) -> Result<Findings, BuildError> {
        let mut indices = FxHashMap::<[Option<Position>; 2], usize>::default();
        let mut undecided = FxHashMap::default();
        let mut in_question: Vec<_> =
            verdicts.races.iter().filter(|((_, harm), _)| *harm == Harm::DiscardedRead).collect();
        in_question.sort_by_key(|((pair, _), _)| *pair);
        for (&(pair, _), fault) in in_question {
            let next = indices.len();
            undecided.insert(pair, *indices.entry(positions(fault)).or_insert(next));
        }
        let mut replays = 0;
        let findings = loop {
            let purpose = Purpose::Replay { suspects, racy_reads: &verdicts.racy_reads, undecided: &undecided };
            let findings = self.attempt(Mode::Follow, purpose)?;
            let used = &findings.evidence.used_races;
            replays += 1;
            undecided.retain(|_, index| used.is_empty() || (!used.contains(index) && replays < MOST_REPLAYS));
            if used.is_empty() || (undecided.is_empty() && !has_others) {
                break findings;
            }
        };
        for (&(pair, harm), fault) in &mut verdicts.races {
            if let (Harm::DiscardedRead, FaultKind::Race(race)) = (harm, &mut fault.kind)
                && !undecided.contains_key(&pair)
            {
                race.harm = Harm::ChangesResult;
            }
        }
        Ok(findings)
    }
}

/// Where the two sides of a race are.
fn positions(fault: &Fault) -> [Option<Position>; 2] {
    let other = if let FaultKind::Race(race) = &fault.kind { race.other.stack.first() } else { None };
    [fault.stack.first().cloned(), other.cloned()]
}
