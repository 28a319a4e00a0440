//! Runs a dispatch only to observe it, and leaves its memory as it was.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use assay_engine::{Aliases, BuildError, Dispatch, Fault, FaultKind, Target};
use assay_ir::{Mode, Program};
use assay_report::LineProfile;

use super::runner::Runner;
use super::{Findings, Pass, Pipeline, Taints, Workers};
use crate::exec::{Backup, Overlaps};
use crate::observe::{self, Recording};

/// How long a threadgroup is observed before it is suspected of hanging.
const PATIENCE: Duration = Duration::from_secs(1);
/// How many times the usual timeout it gets once it is known to end.
const SLOWDOWN: u32 = 10;

/// A kernel's code for observers, and the same with the check for stuck loops, which those lack.
pub(crate) struct Observable {
    pub pipeline: Pipeline,
    pub for_hangs: Pipeline,
}

impl Observable {
    fn run(&self, dispatch: &Dispatch<'_>, pass: Pass<'_>) -> Result<Findings, BuildError> {
        let first = run_undone(&self.pipeline, dispatch, pass, Some(PATIENCE))?;
        if !first.output.timed_out {
            return Ok(first);
        }
        let checked =
            run_undone(&self.for_hangs, dispatch, Pass::Detect(Workers::One, Taints::Guarded), dispatch.timeout)?;
        let is_hang = |fault: &Fault| matches!(fault.kind, FaultKind::Stuck(_) | FaultKind::Timeout);
        if checked.output.into_outcome().faults.iter().any(is_hang) {
            return Ok(first);
        }
        run_undone(&self.pipeline, dispatch, pass, dispatch.timeout.map(|timeout| timeout.saturating_mul(SLOWDOWN)))
    }
}

fn run_undone(
    pipeline: &Pipeline,
    dispatch: &Dispatch<'_>,
    pass: Pass<'_>,
    timeout: Option<Duration>,
) -> Result<Findings, BuildError> {
    let (mut backup, overlaps) = (Backup::default(), Overlaps::save(&Aliases::of(dispatch), |_| true));
    let mut runner = Runner { is_undone: true, timeout, ..Runner::new(pipeline, dispatch, &mut backup, &overlaps) };
    let findings = runner.run(pass);
    runner.undo();
    findings
}

/// A kernel whose accesses and blocks can be counted.
pub struct Profiled(pub(crate) Observable);

impl Profiled {
    /// The costs of each line. `is_counted` says which arguments and addresses count as device memory.
    pub fn profile(
        &self,
        dispatch: &Dispatch<'_>,
        is_counted: &(dyn Fn(&Target) -> bool + Sync),
    ) -> Result<Vec<LineProfile>, BuildError> {
        let workers = Workers::unless(self.0.pipeline.usages.sensitivity != assay_codegen::Sensitivity::None);
        let Findings { output, report, .. } = self.0.run(dispatch, Pass::Profile(workers, is_counted))?;
        Ok(observe::lines(self.0.pipeline.variants.program(Mode::Profile), &report.observed.traffic, &output.counts))
    }

    /// The last threadgroup to write any of these bytes of the memory with this id.
    pub fn last_writer(
        &self,
        dispatch: &Dispatch<'_>,
        memory: u32,
        bytes: &Range<u64>,
    ) -> Result<Option<[u32; 3]>, BuildError> {
        Ok(self.0.run(dispatch, Pass::FindWriter(memory, bytes))?.report.observed.writer)
    }
}

/// A kernel whose lines and variables can be recorded.
pub struct Recorded {
    code: Observable,
    program: OnceLock<Arc<Program>>,
}

impl Recorded {
    pub(crate) fn new(code: Observable) -> Self {
        Self { code, program: OnceLock::new() }
    }

    /// Records a threadgroup, or one of its SIMD-groups.
    pub fn record(
        &self,
        dispatch: &Dispatch<'_>,
        threadgroup: [u32; 3],
        simdgroup: Option<u32>,
    ) -> Result<Recording, BuildError> {
        let Findings { output, report, .. } = self.code.run(dispatch, Pass::Record(threadgroup, simdgroup))?;
        let program = self.program.get_or_init(|| self.code.pipeline.variants.program(Mode::Trace).clone().into());
        let mut recording = Recording::new(program.clone(), report.observed.tape);
        recording.is_truncated |= output.timed_out;
        Ok(recording)
    }
}
