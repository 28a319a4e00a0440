//! The elements of a resource that dispatches should have written and did not. `execute::coverage` finds them.

use std::ops::Range;

use assay_engine::ByteSet;
use assay_report::Finding;

/// How a framework made a buffer for the results of a dispatch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    /// It has no values, so the dispatch must write all of it.
    Empty,
    /// It has an initial value, so the dispatch may write any part.
    Filled,
    /// It has no values, and other dispatches and the host may write it too.
    /// See [`take_uncovered`](crate::Buffer::take_uncovered).
    Shared,
}

/// The skipped parts of one resource. They stay here, out of the report, while later work may still write them.
#[derive(Default)]
pub(crate) struct Coverage {
    pub output: Option<Output>,
    /// The finding of a shared output, for its framework to take.
    pub deferred: Option<Finding>,
    pub gaps: Vec<Gap>,
    /// The extent of the dispatches that began past the first byte. A host may deal with the remainder first.
    pub remainders: Option<Range<u64>>,
    /// The identity of the last dispatches that stopped short on purpose.
    pub intended: Vec<u64>,
    /// The extent of what dispatches have read or written, if it is an untracked buffer.
    pub used: Option<Range<u64>>,
}

pub(crate) struct Gap {
    pub bytes: ByteSet,
    /// The identity of the dispatch that left it.
    pub dispatch: u64,
    pub finding: Finding,
}

impl Coverage {
    /// Forgets the gaps that a write to `bytes` reaches.
    pub fn cover(&mut self, bytes: &Range<usize>) {
        self.gaps.retain(|gap| gap.bytes.intersection(&(bytes.start as u64..bytes.end as u64).into()).is_empty());
    }

    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        self.gaps.iter().map(|gap| gap.finding.clone())
    }
}
