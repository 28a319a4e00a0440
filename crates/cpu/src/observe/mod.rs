//! What a user may ask of a dispatch beside its faults: a profile, the writer of some bytes, and a recording.
//!
//! Each is a run of its own, of code that was made for it, and is undone afterwards.

mod banks;
mod profile;
mod recorder;
mod recording;
mod slice;
mod writer;

pub use self::profile::{Profiler, Traffic, lines};
pub use self::recorder::{Recorder, Tape};
pub use self::recording::{Memory, Moment, Part, Recording, Step, StepKind, Transfer, Words, Write};
pub use self::slice::Piece;
pub use self::writer::WriterFinder;
use crate::exec::Merge;

/// What such a run gives.
#[derive(Default)]
pub struct Observed {
    pub traffic: Traffic,
    /// The last threadgroup to write the bytes in question.
    pub writer: Option<[u32; 3]>,
    pub tape: Tape,
}

impl Merge for Observed {
    /// Only a profile is made by several workers.
    fn merge(&mut self, other: Self) {
        other.traffic.into_iter().for_each(|(access, costs)| *self.traffic.entry(access).or_default() += costs);
    }
}
