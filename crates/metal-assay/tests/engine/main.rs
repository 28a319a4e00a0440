//! The engine computes the right values, and contains faulty kernels.

#[path = "../harness/mod.rs"]
mod harness;

mod arithmetic;
mod atomics;
mod attributes;
mod barriers;
mod calls;
mod constructs;
mod copies;
mod cuda;
mod faults;
mod lanes;
mod linking;
mod patterns;
mod races;
mod random;
mod repeats;

use std::env;
use std::ops::Range;

/// The default checks compile to other code, which must compute the same values.
const BOTH_CHECKS: [&str; 2] = ["bounds", "default"];

/// The seeds of the programs to generate.
fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(text) = env::var("ASSAY_TEST_SEEDS") else { return default };
    let range = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    range.expect("ASSAY_TEST_SEEDS should look like 100..200")
}
