//! One run of a dispatch: what it is for, and all that its workers share.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use assay_codegen::{Mode, Program, Usages};
use assay_engine::Dispatch;
use assay_report::Kind;
use rustc_hash::FxHashMap;

use crate::pipeline::Sizes;
use crate::races::{Load, Pair, RacyBytes, Suspects};
use crate::regions::Constants;
use crate::rehearsal::Rehearsed;
use crate::shadow::Backup;

pub struct Launch<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub program: &'a Program,
    pub constants: &'a Constants,
    pub usages: &'a Usages,
    pub checks: &'a BTreeSet<Kind>,
    pub sizes: Sizes,
    pub rehearsed: Option<Rehearsed>,
    pub purpose: Purpose<'a>,
    /// Whether one worker must run it all.
    pub is_serial: bool,
    /// If the code is interpreted: the steps after which that is given up.
    pub allowance: Option<u64>,
    pub timeout: Option<Duration>,
    pub backup: &'a Backup,
    /// Set by a worker that has given up, so that none waits for it.
    pub is_stopped: AtomicBool,
}

impl Launch<'_> {
    /// Whether the journal may be read late. If not, each access is dealt with as it happens.
    pub fn may_defer(&self) -> bool {
        let is_usual = self.program.mode == Mode::Watch && matches!(self.purpose, Purpose::Results);
        is_usual && !self.program.may_stall && self.allowance.is_none()
    }

    pub fn is_suspect(&self, origin: u32) -> bool {
        match self.purpose {
            Purpose::Judge { suspects, .. } | Purpose::Replay { suspects, .. } => suspects.contains_key(&origin),
            _ => false,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// To get the results, and to notice anything suspect.
    Results,
    /// To see whether threadgroups wait for one another: they run backwards, and polls see only their own writes.
    Probe,
    /// To follow the thread at this position in the grid.
    Trace([u32; 3]),
    /// To find the races on these bytes.
    Judge { suspects: &'a Suspects, threadgroups_conflict: bool },
    /// To see which racy reads matter. `undecided` gives the label's index for each pair that is still in question.
    Replay {
        suspects: &'a Suspects,
        racy_reads: &'a FxHashMap<Load, Vec<RacyBytes>>,
        undecided: &'a FxHashMap<Pair, usize>,
    },
}
