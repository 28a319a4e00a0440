//! What one core can do at most.

use std::hint::black_box;
use std::time::Instant;

pub struct Limits {
    /// Bytes that are read or written.
    bytes_per_second: f64,
    /// Multiplications, additions or fused pairs of them, on floats.
    operations_per_second: f64,
}

/// As much as a kernel of the benchmark reads, so that the same caches serve it.
const COPIED: usize = 4 << 20;
const PASSES: usize = 1 << 20;

impl Limits {
    pub fn measure() -> Self {
        let best = |work: &mut dyn FnMut() -> usize| {
            let rate = |_| {
                let start = Instant::now();
                work() as f64 / start.elapsed().as_secs_f64()
            };
            (0..30).map(rate).fold(0.0, f64::max)
        };
        let (from, mut to) = (vec![1u8; COPIED], vec![2u8; COPIED]);
        let bytes_per_second = best(&mut || {
            black_box(&mut to).copy_from_slice(black_box(&from));
            2 * COPIED
        });
        let operations_per_second = best(&mut multiply::<96>).max(best(&mut multiply::<192>));
        let [bytes, operations] = [bytes_per_second, operations_per_second].map(|rate| rate / 1e9);
        println!("One core copies at {bytes:.1} GB/s, and does {operations:.1} billion operations on floats a second.");
        Self { bytes_per_second, operations_per_second }
    }

    /// The least time for this work. A product and a sum count as one operation.
    pub fn seconds(&self, bytes: usize, operations: usize) -> f64 {
        (bytes as f64 / self.bytes_per_second).max((operations / 2) as f64 / self.operations_per_second)
    }
}

/// Keeps every vector unit busy, if `N` floats fit in the registers. Returns the number of operations.
#[cfg(target_arch = "x86_64")]
fn multiply<const N: usize>() -> usize {
    #[target_feature(enable = "avx512f")]
    fn with_avx512<const N: usize>() -> usize {
        passes::<N>()
    }
    #[target_feature(enable = "avx2")]
    fn with_avx2<const N: usize>() -> usize {
        passes::<N>()
    }
    // SAFETY: each is called only where the machine has its feature.
    unsafe {
        match (is_x86_feature_detected!("avx512f"), is_x86_feature_detected!("avx2")) {
            (true, _) => with_avx512::<N>(),
            (_, true) => with_avx2::<N>(),
            _ => passes::<N>(),
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
use passes as multiply;

#[inline(always)]
fn passes<const N: usize>() -> usize {
    let (mut products, factor) = (black_box([1f32; N]), black_box(-1f32));
    for _ in 0..PASSES {
        for product in &mut products {
            *product *= factor;
        }
    }
    black_box(products);
    N * PASSES
}
