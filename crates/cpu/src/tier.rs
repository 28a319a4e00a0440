//! Decides when a kernel is worth compiling: once interpreting it has taken about as long as that would.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use assay_cache::Key;
use assay_codegen::{Layout, Op, Program};

/// What compiling takes, in the time of an interpreted step: at least, and for each operation and each access.
const LEAST_EFFORT: u64 = 1_000_000;
const OPERATION_EFFORT: u64 = 4_000;
const ACCESS_EFFORT: u64 = 100_000;

/// `always` or `never`, to test one tier alone.
const COMPILE: &str = "ASSAY_COMPILE";

/// How many more steps one variant of a kernel may be interpreted for.
pub struct Allowance {
    steps: AtomicU64,
    /// In the cache once the variant has been compiled. Its machine code is then there too, and costs next to nothing.
    mark: Key,
}

impl Allowance {
    pub fn new(program: &Program, layout: Layout) -> Self {
        let mark = Key::of((Vec::from_iter(program.operations()), program.mode, layout));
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

    pub fn end(&self) {
        self.steps.store(0, Relaxed);
        self.mark.store(&(), &[]);
    }
}
