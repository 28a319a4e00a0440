//! Runs the passes of one dispatch, each from the memory that the dispatch began with, and in the tier that is due.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use assay_engine::{BuildError, ByteSet, Dispatch};
use assay_log::log;

use super::{Findings, Pass, Pipeline};
use crate::exec::{Backup, Launch, Overlaps, Saving};
use crate::tier::Tier;

pub struct Runner<'a> {
    pub pipeline: &'a Pipeline,
    pub dispatch: &'a Dispatch<'a>,
    pub backup: &'a mut Backup,
    pub overlaps: &'a Overlaps,
    /// Whether the last pass is undone too.
    pub is_undone: bool,
    /// As [`Launch::max_threadgroups`].
    pub max_threadgroups: u64,
    pub timeout: Option<Duration>,
    /// The time of the passes so far, without compiling and without runs that were given up.
    pub elapsed: Duration,
}

impl<'a> Runner<'a> {
    pub fn new(
        pipeline: &'a Pipeline,
        dispatch: &'a Dispatch<'a>,
        backup: &'a mut Backup,
        overlaps: &'a Overlaps,
    ) -> Self {
        let (timeout, elapsed) = (dispatch.timeout, Duration::ZERO);
        Self { pipeline, dispatch, backup, overlaps, is_undone: false, max_threadgroups: u64::MAX, timeout, elapsed }
    }

    /// Puts back what the passes so far have saved.
    pub fn undo(&mut self) {
        self.backup.restore(|id| self.dispatch.memory(id));
        self.overlaps.restore();
    }

    pub fn run(&mut self, pass: Pass<'_>) -> Result<Findings, BuildError> {
        if let Pass::Record(..) = pass {
            return self.launch(pass, Tier::Interpreter { budget: u64::MAX });
        }
        let findings = match self.interpret(pass)? {
            Some(findings) => findings,
            None => self.run_compiled(pass)?,
        };
        self.elapsed += findings.elapsed;
        Ok(findings)
    }

    /// Returns `None` if the budget is used up, before the run or during it.
    fn interpret(&mut self, pass: Pass<'_>) -> Result<Option<Findings>, BuildError> {
        let budget = self.pipeline.variants.budget(pass.mode(), self.dispatch, false);
        let steps @ 1.. = budget.left() else { return Ok(None) };
        let findings = self.launch(pass, Tier::Interpreter { budget: steps })?;
        let is_interrupted = self.dispatch.stop.is_some_and(|stop| stop.load(Relaxed));
        // After a timeout, machine code may yet end in time.
        if !is_interrupted && (findings.output.is_over_budget || findings.output.timed_out) {
            log!(kernel = self.pipeline.name, pass = pass.name(), budget = steps, "gave up interpreting");
            budget.end();
            return Ok(None);
        }
        budget.spend(findings.output.steps.min(steps - 1));
        Ok(Some(findings))
    }

    fn run_compiled(&mut self, pass: Pass<'_>) -> Result<Findings, BuildError> {
        let (pipeline, dispatch, mode) = (self.pipeline, self.dispatch, pass.mode());
        let slots = if pass.may_elide_checks() { pipeline.elidable_slots(mode, dispatch) } else { Vec::new() };
        let budget = (!slots.is_empty()).then(|| pipeline.variants.budget(mode, dispatch, true));
        let is_due = budget.as_ref().is_some_and(|budget| budget.left() == 0);
        let elided = is_due.then(|| pipeline.variants.elided(mode, dispatch, slots)).transpose()?;
        let findings = self.launch(pass, Tier::Machine { elided })?;
        budget.filter(|_| !is_due).inspect(|budget| budget.spend_time(findings.elapsed));
        Ok(findings)
    }

    fn launch(&mut self, pass: Pass<'_>, tier: Tier) -> Result<Findings, BuildError> {
        let Self { pipeline, dispatch, timeout, .. } = *self;
        self.undo();
        let launch = Launch {
            dispatch,
            program: pipeline.variants.program(pass.mode()),
            constants: &pipeline.constants,
            usages: &pipeline.usages,
            sizes: pipeline.variants.sizes(pass.mode(), dispatch, &tier)?,
            schedule: pass.schedule(),
            max_threadgroups: self.max_threadgroups,
            saving: if self.is_undone { Saving::Everything } else { pass.saving(pipeline, &tier) },
            tier,
            timeout,
            backup: self.backup,
            is_stopped: AtomicBool::new(false),
        };
        let findings = pass.observe(pipeline, &launch)?;
        let evidence = &findings.report.evidence;
        log!(
            kernel = pipeline.name,
            pass = pass.name(),
            tier = launch.tier.name(),
            schedule = ?launch.schedule,
            elapsed = ?findings.elapsed,
            timed_out = findings.output.timed_out.then_some(true),
            may_be_tainted = evidence.may_be_tainted.then_some(true),
            stored_nan = evidence.has_stored_nan.then_some(true),
            race_candidates = evidence.race_candidates.values().map(ByteSet::count).reduce(u64::saturating_add),
            threadgroups_conflict = evidence.threadgroups_conflict.then_some(true),
            workers_share_atomics = evidence.workers_share_atomics.then_some(true),
            "ran"
        );
        Ok(findings)
    }
}
