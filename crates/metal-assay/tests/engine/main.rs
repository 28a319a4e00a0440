//! The engine computes the right values, and contains faulty kernels.

#[path = "../harness/mod.rs"]
mod harness;

mod arithmetic;
mod atomics;
mod attributes;
mod barriers;
mod constructs;
mod copies;
mod faults;
mod lanes;
mod random;
