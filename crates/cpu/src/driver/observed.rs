//! Runs a dispatch only to observe it, and leaves its memory as it was.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use assay_engine::{Aliases, BuildError, Dispatch, Target};
use assay_ir::{Mode, Program};
use assay_report::LineProfile;

use super::runner::Runner;
use super::{Findings, Pass, Pipeline};
use crate::exec::{Backup, Overlaps};
use crate::observe::{self, Recording};

fn run_undone(pipeline: &Pipeline, dispatch: &Dispatch<'_>, pass: Pass<'_>) -> Result<Findings, BuildError> {
    let (mut backup, overlaps) = (Backup::default(), Overlaps::save(&Aliases::of(dispatch), |_| true));
    let mut runner = Runner { is_undone: true, ..Runner::new(pipeline, dispatch, &mut backup, &overlaps) };
    // These runs are slower than the usual one, which is there to find a hang.
    runner.timeout = runner.timeout.map(|timeout| timeout.saturating_mul(4));
    let findings = runner.run(pass);
    runner.undo();
    findings
}

/// A kernel whose accesses and blocks can be counted.
pub struct Profiled(pub(crate) Pipeline);

impl Profiled {
    /// The costs of each line. `is_counted` says which arguments and addresses count as device memory.
    pub fn profile(
        &self,
        dispatch: &Dispatch<'_>,
        is_counted: &(dyn Fn(&Target) -> bool + Sync),
    ) -> Result<Vec<LineProfile>, BuildError> {
        let workers = super::Workers::unless(self.0.usages.sensitivity != assay_codegen::Sensitivity::None);
        let Findings { output, report, .. } = run_undone(&self.0, dispatch, Pass::Profile(workers, is_counted))?;
        Ok(observe::lines(self.0.variants.program(Mode::Profile), &report.observed.traffic, &output.counts))
    }

    /// The last threadgroup to write any of these bytes of the memory with this id.
    pub fn last_writer(
        &self,
        dispatch: &Dispatch<'_>,
        memory: u32,
        bytes: &Range<u64>,
    ) -> Result<Option<[u32; 3]>, BuildError> {
        Ok(run_undone(&self.0, dispatch, Pass::FindWriter(memory, bytes))?.report.observed.writer)
    }
}

/// A kernel whose lines and variables can be recorded.
pub struct Recorded {
    pipeline: Pipeline,
    program: OnceLock<Arc<Program>>,
}

impl Recorded {
    pub(crate) fn new(pipeline: Pipeline) -> Self {
        Self { pipeline, program: OnceLock::new() }
    }

    /// Records a threadgroup, or one of its SIMD-groups.
    pub fn record(
        &self,
        dispatch: &Dispatch<'_>,
        threadgroup: [u32; 3],
        simdgroup: Option<u32>,
    ) -> Result<Recording, BuildError> {
        let Findings { output, report, .. } =
            run_undone(&self.pipeline, dispatch, Pass::Record(threadgroup, simdgroup))?;
        let program = self.program.get_or_init(|| self.pipeline.variants.program(Mode::Trace).clone().into());
        let mut recording = Recording::new(program.clone(), report.observed.tape);
        recording.is_truncated |= output.timed_out;
        Ok(recording)
    }
}
