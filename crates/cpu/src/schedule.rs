//! Spreads a dispatch's threadgroups over threads.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use assay_engine::BuildError;
use assay_report::Kind;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder, Yield};

use crate::findings::Findings;
use crate::plan::{Launch, Purpose};
use crate::shadow::Backup;
use crate::stretch::Stretches;
use crate::worker::Worker;

/// Generated code keeps its spilled vectors on the stack.
const LEAST_STACK: usize = 4 << 20;
const STACK: usize = 64 << 20;
/// Threads that a worker takes at a time, at most: few enough to share the work and to notice a timeout.
const BATCH_THREADS: u64 = 1 << 14;
/// Those of a stretch: few enough that its journal stays in the processor's first cache.
const STRETCH_THREADS: u64 = 1 << 12;
/// How long the caller stays awake for the last helper, and a helper for the next dispatch.
/// Waking up would take about as long.
const LONGEST_SPIN: Duration = Duration::from_micros(200);

pub struct Pool {
    threads: usize,
    /// The calling thread works too, so this has one fewer. If it cannot be had, the caller works alone.
    helpers: OnceLock<Option<ThreadPool>>,
    /// Kept for its memory.
    spare_backup: Mutex<Option<Box<Backup>>>,
}

impl Pool {
    pub fn new(threads: usize) -> Self {
        Self { threads, helpers: OnceLock::new(), spare_backup: Mutex::default() }
    }

    pub fn take_backup(&self) -> Box<Backup> {
        self.spare_backup.lock().unwrap_or_else(PoisonError::into_inner).take().unwrap_or_default()
    }

    pub fn return_backup(&self, backup: Box<Backup>) {
        *self.spare_backup.lock().unwrap_or_else(PoisonError::into_inner) = Some(backup);
    }

    pub fn run(&self, launch: &Launch<'_>) -> Result<(Findings, Duration), BuildError> {
        let grid = launch.dispatch.grid;
        let total = grid.threadgroups().into_iter().fold(1u64, |total, count| total.saturating_mul(count.into()));
        let is_serial = total == 1 || launch.is_serial || launch.usages.is_contended(launch.program, launch.dispatch);
        let helpers = if is_serial { None } else { self.helpers() };
        let workers = helpers.map_or(1, |pool| pool.current_num_threads() as u64 + 1).min(total);
        let group_threads = grid.threads_per_threadgroup.into_iter().map(u64::from).product::<u64>();
        let finest = (total / (workers * 32)).max(1);
        let is_backwards = matches!(launch.purpose, Purpose::Probe);
        // A seed orders single threadgroups.
        let longest = if is_backwards || launch.dispatch.seed != 0 { 1 } else { STRETCH_THREADS / group_threads };
        let stretches = Stretches::new(grid.threadgroups(), longest.clamp(1, finest));
        let (total, most) = (stretches.count, BATCH_THREADS / group_threads / stretches.longest());
        // Batches shrink, so that the workers end together.
        let batch_end = |first: u64| stretches.batch_end(first, ((total - first) / (workers * 4)).min(most));
        let order = Order::new(total, launch.dispatch.seed);
        let stretch = |turn| stretches.at(order.at(if is_backwards { total - 1 - turn } else { turn }));

        let started = Instant::now();
        let deadline = launch.timeout.and_then(|timeout| started.checked_add(timeout));
        let (next, ended) = (AtomicU64::new(0), AtomicU64::new(0));
        let work = || {
            // It is large: moving it out of the result takes a tenth of a small dispatch.
            let worker = &mut Worker::new(launch, deadline, workers == 1);
            let worker = worker.as_mut().map_err(|error| error.clone())?;
            let take = || next.fetch_update(Relaxed, Relaxed, |first| (first < total).then(|| batch_end(first)));
            while take().is_ok_and(|first| worker.run((first..batch_end(first)).map(stretch))) {}
            Ok(worker.finish())
        };
        let own_share = || stacker::maybe_grow(LEAST_STACK, STACK, work);
        let mut others: Vec<Result<Findings, BuildError>> = (1..workers).map(|_| Ok(Findings::default())).collect();
        let mut findings = match helpers {
            Some(pool) => pool.in_place_scope(|scope| {
                for share in &mut others {
                    scope.spawn(|_| {
                        *share = work();
                        rayon::spawn(linger);
                        ended.fetch_add(1, Relaxed);
                    });
                }
                let (findings, start) = (own_share(), Instant::now());
                while ended.load(Relaxed) + 1 < workers && start.elapsed() < LONGEST_SPIN {
                    std::thread::yield_now();
                }
                findings
            }),
            None => own_share(),
        }?;
        for other in others {
            findings.absorb(other?, launch.checks.contains(&Kind::DataRace));
        }
        Ok((findings, started.elapsed()))
    }

    fn helpers(&self) -> Option<&ThreadPool> {
        let start = || (self.threads > 1).then(|| pool(self.threads - 1)).flatten();
        self.helpers.get_or_init(start).as_ref()
    }

    /// Maps batches of items on all threads. Each batch repeats some work, and a large one takes much memory.
    pub fn map_batches<T: Sync, U: Send>(&self, items: &[T], map: impl Fn(&[T]) -> Vec<U> + Sync) -> Vec<U> {
        let size = items.len().div_ceil(self.threads).clamp(4, 128);
        match (items.len() > size).then(|| pool(self.threads)).flatten() {
            Some(pool) => pool.install(|| items.par_chunks(size).flat_map_iter(&map).collect()),
            None => items.chunks(size).flat_map(map).collect(),
        }
    }
}

/// Keeps a helper awake until it has other work, or has waited long enough.
fn linger() {
    let start = Instant::now();
    while start.elapsed() < LONGEST_SPIN && rayon::yield_now() == Some(Yield::Idle) {
        std::thread::yield_now();
    }
}

fn pool(threads: usize) -> Option<ThreadPool> {
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(STACK)
        .thread_name(|index| format!("assay-{index}"))
        .build()
        .ok()
}

/// A permutation that a seed picks, without a table.
pub struct Order {
    count: u64,
    first: u64,
    step: u64,
}

impl Order {
    pub fn new(count: u64, seed: u64) -> Self {
        let mixed = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let is_coprime = |&step: &u64| {
            std::iter::successors(Some((step, count)), |&(a, b)| (b != 0).then(|| (b, a % b))).last() == Some((1, 0))
        };
        let step = ((mixed >> 32) % count..count).find(is_coprime).unwrap_or(1);
        Self { count, first: (mixed >> 8) % count, step }
    }

    pub fn at(&self, turn: u64) -> u64 {
        if (self.first, self.step) == (0, 1) {
            return turn;
        }
        ((u128::from(turn) * u128::from(self.step) + u128::from(self.first)) % u128::from(self.count)) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::Order;

    #[test]
    fn every_order_is_a_permutation_and_seed_zero_ascends() {
        for (count, seed) in (1..70).flat_map(|count| (0..9).map(move |seed| (count, seed))) {
            let order = Order::new(count, seed);
            let mut turns: Vec<_> = (0..count).map(|turn| order.at(turn)).collect();
            if seed != 0 {
                turns.sort_unstable();
            }
            assert_eq!(turns, Vec::from_iter(0..count), "{count} threadgroups, seed {seed}");
        }
    }
}
