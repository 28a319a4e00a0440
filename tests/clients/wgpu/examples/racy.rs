//! The twin of the test `block_sums`, without the barrier between its steps.

fn main() {
    let sums = wgpu_programs::Gpu::with(wgpu::Features::empty()).block_sums(&[1; 1024], "");
    println!("{sums:?}");
}
