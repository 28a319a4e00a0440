//! The observer of a dispatch that makes just the accesses of an earlier one, which was clean.
//!
//! Only what depends on values can differ, and the code's own guards and traps notice that.

use assay_codegen::abi::{Attention, Region, SimdGroup, Site, SiteKind};
use assay_ir::Event;

use super::BoundsOnly;
use super::filter::words_from;
use super::log::{MAX_RECORD, Record};
use crate::exec::{Arrival, Executor, Launch, Merge, Observer};

/// Stores are logged only so that their pages are saved, and the log is emptied unread when it has this many words.
const LOG_WORDS: usize = 1 << 9;

/// Whether a tainted value, a stored NaN or a value that fast math may change has arisen, or may have.
pub struct FailedGuard(pub bool);

impl Merge for FailedGuard {
    fn merge(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

pub struct GuardsOnly<'a> {
    bounds: BoundsOnly,
    /// The ids of the memories of which a second run would read what this one writes.
    updated: &'a [u32],
    needs_second_run: bool,
    /// Only the capacity is used.
    log: Vec<u64>,
    /// For each slot, a count of no tainted bytes.
    no_taints: Vec<u32>,
}

impl<'a> GuardsOnly<'a> {
    pub fn new(launch: &Launch<'_>, updated: &'a [u32]) -> Self {
        let log = Vec::with_capacity(if updated.is_empty() { 0 } else { LOG_WORDS + MAX_RECORD });
        let no_taints = vec![0; launch.program.slots.len()];
        Self { bounds: BoundsOnly::default(), updated, needs_second_run: false, log, no_taints }
    }
}

impl<'a> Observer<'a> for GuardsOnly<'a> {
    type Report = FailedGuard;

    fn start(&mut self, exec: &mut Executor<'a>) {
        exec.context.cursor = self.log.as_mut_ptr();
        exec.context.limit = exec.context.cursor.wrapping_add(LOG_WORDS);
    }

    fn map_region(&mut self, region: &mut Region, _: Option<usize>) {
        region.attention = if self.updated.contains(&region.origin) { Attention::Stores as u32 } else { 0 };
    }

    fn private_taint_counts(&self, _: u32) -> *const u32 {
        self.no_taints.as_ptr()
    }

    fn resize(&mut self, exec: &mut Executor<'a>) {
        self.bounds.resize(exec);
    }

    #[inline(always)]
    fn start_threadgroup(&mut self, exec: &mut Executor<'a>) {
        self.bounds.start_threadgroup(exec);
    }

    #[inline(always)]
    fn may_miss_barriers(&self) -> bool {
        true
    }

    unsafe fn attend(&mut self, exec: &mut Executor<'a>, last: *mut u64, region: &mut Region) -> bool {
        // SAFETY: the caller's promise, and nothing is logged while the record is in use.
        let record = Record::first(unsafe { words_from(last, &exec.context) }, exec.sites());
        if let SiteKind::Memory(memory) = &record.site.kind {
            super::save(exec, record, memory, region);
        }
        exec.context.cursor = self.log.as_mut_ptr();
        true
    }

    #[inline(always)]
    fn start_service(&mut self, exec: &Executor<'a>, site: &'a Site) {
        self.bounds.start_service(exec, site);
    }

    fn event(&mut self, exec: &mut Executor<'a>, number: u32, event: &'a Event, arrival: Arrival<'a>) {
        self.needs_second_run |= matches!(event, Event::StoredNan | Event::FastMath(_));
        self.bounds.event(exec, number, event, arrival);
    }

    #[inline(always)]
    fn end_threadgroup(&mut self, exec: &mut Executor<'a>, groups: &[SimdGroup]) {
        self.bounds.end_threadgroup(exec, groups);
    }

    fn finish(&mut self, exec: &Executor<'a>) -> FailedGuard {
        FailedGuard(self.needs_second_run || exec.context.failed_guards != 0)
    }
}
