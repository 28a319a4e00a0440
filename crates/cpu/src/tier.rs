//! Decides when a kernel is worth compiling: once interpreting it has taken about as long as that would. Its
//! [rehearsed](crate::rehearsal) code follows once that would have saved as much.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use assay_cache::Key;
use assay_codegen::{Layout, Op, Program};

/// What compiling takes, in the time of an interpreted step: at least, and for each operation and each access.
const LEAST_EFFORT: u64 = 1_000_000;
const OPERATION_EFFORT: u64 = 4_000;
const ACCESS_EFFORT: u64 = 100_000;

/// The time of machine code in which its rehearsed variant would save that of an interpreted step.
const SAVES_A_STEP: Duration = Duration::from_nanos(80);

/// `always` or `never`, to test one tier alone.
const COMPILE: &str = "ASSAY_COMPILE";

/// How many more steps one variant of a kernel may be interpreted for, or may lose to its rehearsed code.
pub struct Allowance {
    steps: AtomicU64,
    /// In the cache once the variant has been compiled. Its machine code is then there too, and costs next to nothing.
    mark: Key,
}

impl Allowance {
    pub fn new(program: &Program, layout: Layout, is_rehearsed: bool) -> Self {
        let mark = Key::of((Vec::from_iter(program.operations()), program.mode, layout, is_rehearsed));
        let effort = |op: &Op| if op.is_access() { ACCESS_EFFORT } else { OPERATION_EFFORT };
        let steps = match std::env::var(COMPILE).as_deref() {
            Ok("always") => 0,
            Ok("never") => u64::MAX,
            _ if mark.load::<()>().is_some() => 0,
            _ => LEAST_EFFORT + program.operations().map(effort).sum::<u64>(),
        };
        Self { steps: steps.into(), mark }
    }

    /// 0 if it is to be compiled.
    pub fn left(&self) -> u64 {
        self.steps.load(Relaxed)
    }

    pub fn spend(&self, steps: u64) {
        let _ = self.steps.fetch_update(Relaxed, Relaxed, |left| Some(left.saturating_sub(steps)));
    }

    /// Machine code has run for this long.
    pub fn spend_time(&self, time: Duration) {
        self.spend((time.as_nanos() / SAVES_A_STEP.as_nanos()) as u64);
        if self.left() == 0 {
            self.end();
        }
    }

    pub fn end(&self) {
        self.steps.store(0, Relaxed);
        self.mark.store(&(), &[]);
    }
}
