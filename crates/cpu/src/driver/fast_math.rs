//! Keeps only those values that fast math may change which the kernel goes on to use.

use std::collections::HashMap;
use std::mem::take;
use std::sync::{Mutex, PoisonError};

use assay_engine::{BuildError, Fault};
use assay_ir::Location;
use assay_report::Position;

use super::{Driver, Findings, Pass};

/// For each place that a dispatch with a finding has noticed, whether its value was used. A dispatch that notices only
/// such places, and a used one among them, has a finding too, and needs no second run to tell.
#[derive(Default)]
pub struct KnownUses(Mutex<HashMap<Vec<Position>, bool>>);

impl Driver<'_> {
    /// Takes the faults of fast math out of a run's findings, and gives those whose values are used.
    pub(super) fn find_used_fast_math(&mut self, findings: &mut Findings) -> Result<Vec<Fault>, BuildError> {
        let mut faults = findings.output.take_fast_math();
        if faults.is_empty() || findings.output.timed_out {
            return Ok(Vec::new());
        }
        let pipeline = self.pipeline;
        let mut known = pipeline.hints.fast_math.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let uses: Option<Vec<_>> = faults.iter().map(|fault| known.get(&fault.stack)).collect();
        if !uses.is_some_and(|uses| uses.contains(&&true)) {
            let mut run = self.runner.run(Pass::FastMath(self.workers))?;
            let stack = |index: usize| pipeline.source().stack(Location(index as u32));
            let used = Vec::from_iter(take(&mut run.report.used_labels).into_iter().map(stack));
            findings.output.adopt_timeout(run.output);
            // A fault stands for every call of its function, and may have the stack of another than the one used.
            let is_used = |fault: &Fault| used.iter().any(|stack| stack.first() == fault.stack.first());
            known = faults.iter().map(|fault| (fault.stack.clone(), is_used(fault))).collect();
            if !used.is_empty() {
                pipeline.hints.fast_math.0.lock().unwrap_or_else(PoisonError::into_inner).extend(known.clone());
            }
        }
        faults.retain(|fault| known[&fault.stack]);
        Ok(faults)
    }
}
