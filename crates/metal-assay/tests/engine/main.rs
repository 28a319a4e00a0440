//! The engine computes the right values, and contains faulty kernels.

#[path = "../harness/mod.rs"]
mod harness;

mod accesses;
mod arithmetic;
mod atomics;
mod attributes;
mod barriers;
mod binary;
mod calls;
mod constructs;
mod contraction;
mod copies;
mod cuda;
mod fast_math;
mod faults;
mod labels;
mod lanes;
mod linking;
mod patterns;
mod races;
mod random;
mod repeats;

/// The default checks compile to other code, which must compute the same values.
const BOTH_CHECKS: [&str; 2] = ["bounds", "default"];
