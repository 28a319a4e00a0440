//! What any run yields, whoever observes it, gathered so that it does not depend on which worker ran what.

use std::time::Duration;

use assay_codegen::abi::Site;
use assay_engine::{Fault, FaultKind, FaultSet, LogMessage, Outcome, Thread, Written};
use assay_report::{EngineKind, Position};

use super::Merge;
use crate::ranges::hull;

/// Log messages kept per dispatch. A real GPU's log buffer is finite too.
const MAX_MESSAGES: usize = 1 << 16;

#[derive(Default)]
pub struct Output {
    pub faults: FaultSet,
    pub timed_out: bool,
    /// What the whole grid would have taken, if the run timed out because that is too long.
    pub too_long: Option<Duration>,
    /// The steps that were interpreted.
    pub steps: u64,
    /// Whether interpreting was given up, because compiling would be quicker.
    pub is_over_budget: bool,
    /// The program's counters. Generated code holds a pointer to them, so they never move.
    pub counts: Vec<u64>,
    written: Vec<Written>,
    log: Vec<LogMessage>,
    /// Values that fast math may change. Each is a fault only once it is known to be used.
    fast_math: FaultSet,
    /// The address of each site that has added to those, with the threadgroup in which it last did.
    fast_math_sites: Vec<(usize, [u32; 3])>,
}

impl Output {
    pub fn fault(&mut self, kind: FaultKind, stack: &[Position], thread: Thread, count: u64) {
        self.faults.add(Fault { kind, stack: stack.to_vec(), thread, count });
    }

    /// Notes the first such value of each site in a threadgroup, as a compensated sum has one in each pass of its loop.
    pub fn fast_math(&mut self, kind: FaultKind, site: &Site, thread: Thread) {
        let now = (std::ptr::from_ref(site).addr(), thread.threadgroup);
        if !self.fast_math_sites.contains(&now) {
            self.fast_math_sites.retain(|(site, _)| *site != now.0);
            self.fast_math_sites.push(now);
            self.fast_math.add(Fault { kind, stack: site.stack.clone(), thread, count: 0 });
        }
    }

    pub fn take_fast_math(&mut self) -> Vec<Fault> {
        std::mem::take(&mut self.fast_math).into_sorted()
    }

    pub fn has_faults(&self) -> bool {
        !self.faults.is_empty() || !self.fast_math.is_empty()
    }

    pub(super) fn time_out(&mut self, stack: &[Position], thread: Thread) {
        self.timed_out = true;
        self.fault(FaultKind::Timeout, stack, thread, 0);
    }

    /// Takes over the timeout of a later pass, if that has had one.
    pub fn adopt_timeout(&mut self, later: Output) {
        (self.timed_out, self.too_long) = (self.timed_out || later.timed_out, self.too_long.max(later.too_long));
        let timeouts = later.faults.into_unsorted().filter(|fault| matches!(fault.kind, FaultKind::Timeout));
        timeouts.for_each(|fault| self.faults.add_once(fault));
    }

    pub(super) fn wrote(&mut self, new: Written) {
        match self.written.iter_mut().find(|known| known.target == new.target) {
            Some(known) => {
                known.range = hull(&known.range, &new.range);
                known.bytes += new.bytes;
            }
            None => self.written.push(new),
        }
    }

    pub(super) fn log(&mut self, message: LogMessage) {
        self.log.push(message);
        if self.log.len() == 2 * MAX_MESSAGES {
            self.keep_first_messages();
        }
    }

    fn keep_first_messages(&mut self) {
        self.log.sort_by_key(|message| message.thread.rank());
        self.log.truncate(MAX_MESSAGES);
    }

    pub fn into_outcome(mut self) -> Outcome {
        self.keep_first_messages();
        Outcome {
            faults: self.faults.into_sorted(),
            engine: EngineKind::Cpu,
            written: self.written,
            log: self.log,
            counts: self.counts,
            too_long: self.too_long,
            ..Outcome::default()
        }
    }
}

impl Merge for Output {
    fn merge(&mut self, other: Self) {
        self.timed_out |= other.timed_out;
        self.too_long = self.too_long.max(other.too_long);
        self.steps = self.steps.saturating_add(other.steps);
        self.is_over_budget |= other.is_over_budget;
        self.counts.iter_mut().zip(other.counts).for_each(|(total, count)| *total += count);
        other.faults.into_unsorted().for_each(|fault| self.faults.add(fault));
        other.fast_math.into_unsorted().for_each(|fault| self.fast_math.add(fault));
        other.written.into_iter().for_each(|written| self.wrote(written));
        other.log.into_iter().for_each(|message| self.log(message));
    }
}
