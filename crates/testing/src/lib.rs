//! Runs a property test on the same values every time, and shrinks a value that fails.
//!
//! Each test has its own range of seeds, and `ASSAY_TEST_SEEDS=100..200` replaces that range.

mod metallib;

use std::cell::RefCell;
use std::ops::Range;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner, basic_result_cache};

pub use self::metallib::metallib;

/// Each step of shrinking may compile a kernel, and CI must still end.
const MAX_SHRINK_MILLISECONDS: u32 = 60_000;

/// Tests one value for each seed. The test is given the seed too, and fails by panicking.
#[track_caller]
pub fn check<S: Strategy>(default_seeds: Range<u64>, strategy: S, test: impl FnMut(u64, S::Value)) {
    check_many(default_seeds, 1, strategy, test);
}

/// Tests `cases` values for each seed, which suits a test that takes microseconds.
#[track_caller]
pub fn check_many<S: Strategy>(default_seeds: Range<u64>, cases: u32, strategy: S, test: impl FnMut(u64, S::Value)) {
    let test = RefCell::new(test);
    for seed in seeds().unwrap_or(default_seeds) {
        let mut runner = TestRunner::new(Config {
            cases,
            rng_seed: RngSeed::Fixed(seed),
            failure_persistence: None,
            max_shrink_iters: u32::MAX - 1,
            max_shrink_time: MAX_SHRINK_MILLISECONDS,
            result_cache: basic_result_cache,
            ..Config::default()
        });
        let outcome = runner.run(&strategy, |value| {
            test.borrow_mut()(seed, value);
            Ok(())
        });
        if let Err(failure) = outcome {
            panic!("{failure}\nASSAY_TEST_SEEDS={seed}..{} repeats this", seed + 1);
        }
    }
}

fn seeds() -> Option<Range<u64>> {
    let text = std::env::var("ASSAY_TEST_SEEDS").ok()?;
    let range = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    Some(range.expect("ASSAY_TEST_SEEDS should look like 100..200"))
}

/// A list of about three quarters of `max` items, which unlike `vec(item, min..max)` can shrink to none.
pub fn up_to<S: Strategy>(max: usize, item: S) -> impl Strategy<Value = Vec<S::Value>> {
    (vec(prop::bool::weighted(0.75), max), vec(item, max))
        .prop_map(|(kept, items)| kept.into_iter().zip(items).filter_map(|(kept, item)| kept.then_some(item)).collect())
}

/// A seed for a generator that is no strategy. It never shrinks, as a smaller seed gives nothing simpler.
pub fn seed() -> impl Strategy<Value = u64> {
    any::<u64>().no_shrink()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_gives_the_same_value_every_time() {
        let values = || {
            let mut values = Vec::new();
            check(0..8, seed(), |_, value| values.push(value));
            values
        };
        assert_eq!(values(), values());
        assert!(values().windows(2).all(|pair| pair[0] != pair[1]));
    }

    #[test]
    fn a_failure_shrinks_to_the_item_that_causes_it() {
        let run = || check(0..8, up_to(40, 0..1000), |_, items| assert!(items.iter().all(|&item| item < 500)));
        let message = *std::panic::catch_unwind(run).unwrap_err().downcast::<String>().unwrap();
        assert!(message.contains("[\n    500,\n]\nASSAY_TEST_SEEDS="), "{message}");
    }
}
