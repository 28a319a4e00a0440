//! What is run: a kernel, its arguments and its grid.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The contents of a buffer.
pub type Words = Vec<u32>;

/// One row of the table.
pub struct Workload {
    pub name: &'static str,
    pub kernel: &'static str,
    /// The first arguments.
    pub buffers: Vec<Words>,
    /// The arguments after the buffers.
    pub scalars: Vec<u32>,
    pub threads: [usize; 3],
    pub threadgroup: [usize; 3],
}

impl Workload {
    fn new(kernel: &'static str, threads: [usize; 3], threadgroup: [usize; 3], buffers: Vec<Words>) -> Self {
        Self { name: kernel, kernel, buffers, scalars: vec![], threads, threadgroup }
    }

    pub fn items(&self) -> usize {
        self.threads.iter().product()
    }
}

/// Eight kernels; the bitonic step is run with distant partners and with adjacent ones.
pub fn all() -> Vec<Workload> {
    const ITEMS: usize = 1 << 20;
    const SIDE: usize = 512;
    const DEPTH: usize = 256;
    let bits = |seed, count| ChaCha8Rng::seed_from_u64(seed).random_iter::<u32>().take(count);
    let floats = |seed, count| bits(seed, count).map(|bits| (bits as f32 / u32::MAX as f32).to_bits()).collect();
    let pixels = bits(0, ITEMS / 2).map(|bits| bits & 0x00ff_00ff).collect();
    let linear = |kernel, buffers| Workload::new(kernel, [ITEMS, 1, 1], [256, 1, 1], buffers);
    let square = |kernel, buffers| Workload::new(kernel, [SIDE, SIDE, 1], [16, 16, 1], buffers);
    let bitonic = |name, distance| Workload {
        name,
        scalars: vec![distance, 4096],
        ..linear("bitonic", vec![bits(0, 2 * ITEMS).collect()])
    };
    vec![
        linear("negate", vec![floats(0, ITEMS), vec![0; ITEMS]]),
        Workload::new("accum3d", [64, 32, ITEMS / 2048], [32, 4, 2], vec![floats(0, ITEMS), floats(1, ITEMS)]),
        bitonic("bitonic", 1024),
        bitonic("bitonic1", 1),
        Workload::new("dct8x8", [1024, 1024, 1], [8, 8, 1], vec![pixels, vec![0; ITEMS / 2]]),
        Workload {
            scalars: vec![DEPTH as u32],
            ..square("matmul", vec![floats(0, SIDE * DEPTH), floats(1, SIDE * DEPTH), vec![0; SIDE * SIDE]])
        },
        linear("reduce", vec![floats(0, ITEMS), vec![0; ITEMS / 256]]),
        linear("histogram", vec![bits(0, ITEMS).collect(), vec![0; 256]]),
        square("mandelbrot", vec![vec![0; SIDE * SIDE]]),
    ]
}
