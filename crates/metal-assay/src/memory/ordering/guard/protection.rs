//! Which pages of one buffer are closed to the host.

use std::ops::Range;

use assay_engine::ranges::hull;
use assay_sys::memory::page_size;

/// How many runs of pages a buffer protects apart at first. The kernel allows a process only so many.
const MAX_RUNS: usize = 128;

/// Ascending runs of pages.
type Runs = Vec<Range<usize>>;

/// The pages that are closed to one kind of access.
#[derive(Default)]
pub(super) struct Closed {
    /// The pages on which the access could be a hazard.
    needed: Runs,
    /// The needed pages and, if their runs are too many, some of the gaps between them.
    runs: Runs,
}

impl Closed {
    pub fn new(needed: Runs) -> Self {
        Self { runs: joined(&needed), needed }
    }

    pub fn runs(&self) -> &[Range<usize>] {
        &self.runs
    }

    /// Opens the gap that holds this address, if it was closed only to save runs. Gives the pages that may have changed.
    fn open_gap(&mut self, address: usize) -> Option<Range<usize>> {
        let holder = |runs: &Runs| runs.partition_point(|run| run.end <= address);
        let next = holder(&self.needed);
        let gap = self.needed.get(next.checked_sub(1)?)?.end..self.needed.get(next)?.start;
        if !gap.contains(&address) || !self.runs.get(holder(&self.runs))?.contains(&address) {
            return None;
        }
        let mut changed = gap.clone();
        if self.runs.len() >= 2 * MAX_RUNS {
            self.runs = joined(&self.needed);
            changed = self.needed.first()?.start..self.needed.last()?.end;
        }
        let place = holder(&self.runs);
        let run = self.runs[place].clone();
        self.runs.splice(place..=place, [run.start..gap.start, gap.end..run.end]);
        Some(changed)
    }
}

/// The runs with as many of the shortest gaps filled as leaves no more than [`MAX_RUNS`].
fn joined(runs: &Runs) -> Runs {
    let mut runs = runs.clone();
    for gap in std::iter::once(0).chain((0..).map(|doublings| page_size() << doublings)) {
        runs.dedup_by(|next, run| {
            let is_near = next.start <= run.end + gap;
            run.end = if is_near { next.end } else { run.end };
            is_near
        });
        if runs.len() <= MAX_RUNS {
            break;
        }
    }
    runs
}

/// Runs of pages, by what the host may not do to them.
#[derive(Default)]
pub(super) struct Protection {
    pub unwritable: Closed,
    pub unreadable: Closed,
}

impl PartialEq for Protection {
    fn eq(&self, other: &Self) -> bool {
        self.unwritable.runs == other.unwritable.runs && self.unreadable.runs == other.unreadable.runs
    }
}

impl Protection {
    pub fn runs(&self) -> impl Iterator<Item = &Range<usize>> {
        self.unwritable.runs.iter().chain(&self.unreadable.runs)
    }

    pub fn hull(&self) -> Option<Range<usize>> {
        self.runs().cloned().reduce(|one, other| hull(&one, &other))
    }

    /// Opens what is closed around this address without need. Gives the pages that may have changed.
    pub fn open_gaps(&mut self, address: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        [self.unwritable.open_gap(address), self.unreadable.open_gap(address)].into_iter().flatten()
    }

    /// Opens all, and frees nothing, as the allocator may be running.
    pub fn clear(&mut self) {
        self.unwritable.runs.clear();
        self.unreadable.runs.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::{Closed, MAX_RUNS, page_size};

    #[test]
    fn a_gap_opens_and_no_needed_page_does() {
        let needed: Vec<_> = (1..2000).map(|run| 3 * run * page_size()..(3 * run + 1) * page_size()).collect();
        let mut closed = Closed::new(needed.clone());
        let is_closed = |closed: &Closed, address| closed.runs().iter().any(|run| run.contains(&address));
        for run in &needed[..needed.len() - 1] {
            assert_eq!(closed.open_gap(run.start), None);
            assert!(closed.open_gap(run.end + page_size()).is_some_and(|changed| changed.contains(&run.end)));
            assert!(!is_closed(&closed, run.end) && closed.runs().len() <= 2 * MAX_RUNS);
            assert!(is_closed(&closed, run.start) && is_closed(&closed, run.end + 2 * page_size()));
        }
        assert!(needed.iter().all(|run| is_closed(&closed, run.start)));
    }
}
