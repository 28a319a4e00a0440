//! Generated contents.

use std::iter;

use metal_assay::Scalar;
use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Number;

/// The elements of a buffer, without end.
pub type Fill = Box<dyn Iterator<Item = Number>>;

pub fn iota() -> Fill {
    Box::new((0..).map(Number::Integer))
}

/// Any integers, or floats in [0, 1). They depend on `seed` and `name` alone, so that editing one buffer of a job
/// leaves the others as they were.
pub fn random(scalar: Scalar, seed: u64, name: &str) -> Fill {
    let mut generator = ChaCha8Rng::seed_from_u64(seed);
    generator.set_stream(name.bytes().fold(0, |hash: u64, byte| hash.wrapping_mul(257) ^ u64::from(byte)));
    Box::new(iter::repeat_with(move || {
        let bits = generator.next_u64();
        // No more digits than the type has, or some would round up to 1.
        let fraction = |digits: u32| Number::Float((bits >> (64 - digits)) as f64 / f64::from(1 << digits));
        match scalar {
            Scalar::Bool => Number::Integer((bits & 1).into()),
            Scalar::Half => fraction(half::f16::MANTISSA_DIGITS),
            Scalar::Bfloat => fraction(half::bf16::MANTISSA_DIGITS),
            Scalar::Float => fraction(f32::MANTISSA_DIGITS),
            _ => Number::Integer(bits.into()),
        }
    }))
}
