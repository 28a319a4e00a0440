//! Times the same kernels on PoCL and on assay. An argument keeps only the rows whose names contain it.

mod assay;
mod pocl;
mod workload;

use std::env;
use std::time::Instant;

use anyhow::{Result, ensure};
use opencl3::device::Device;

use assay::Assay;
use pocl::Pocl;
use workload::{Words, Workload};

/// The runners take turns, so that a busy spell of the machine does not fall on one alone.
const ROUNDS: usize = 12;
const REPEATS: usize = 4;

/// A compiled kernel with its buffers.
trait Runner {
    /// Dispatches it once, and waits.
    fn run(&self) -> Result<()>;
    fn contents(&self) -> Result<Vec<Words>>;
}

fn main() -> Result<()> {
    for variable in pocl::THREAD_LIMITS {
        // SAFETY: no other thread exists yet.
        unsafe { env::set_var(variable, "1") };
    }
    let filter = env::args().nth(1).unwrap_or_default();
    let workloads: Vec<_> = workload::all().into_iter().filter(|workload| workload.name.contains(&filter)).collect();
    ensure!(!workloads.is_empty(), "no kernel's name contains `{filter}`");
    let device = pocl::device()?;
    println!("Nanoseconds per item on {}, with PoCL {}.\n", device.name()?, device.driver_version()?);
    println!("| Kernel         |     PoCL | assay, 1 thread | assay, 2 threads | PoCL / assay | 1 / 2 threads |");
    println!("|----------------|---------:|----------------:|-----------------:|-------------:|--------------:|");
    let mut products = [1.0; 3];
    for workload in &workloads {
        let times = measure(workload, &device)?;
        print_row(workload.name, times);
        products.iter_mut().zip(times).for_each(|(product, time)| *product *= time);
    }
    print_row("geometric mean", products.map(|product| product.powf(1.0 / workloads.len() as f64)));
    Ok(())
}

fn print_row(name: &str, [pocl, one, two]: [f64; 3]) {
    println!("| {name:14} | {pocl:8.2} | {one:15.2} | {two:16.2} | {:12.2} | {:13.2} |", pocl / one, one / two);
}

/// The median nanoseconds per item on PoCL, and on assay with one thread and with two.
fn measure(workload: &Workload, device: &Device) -> Result<[f64; 3]> {
    let runners: [&dyn Runner; 3] =
        [&Pocl::new(workload, device, true)?, &Assay::new(workload, 1)?, &Assay::new(workload, 2)?];
    // assay never fuses operations, so only a PoCL that does not either gives the same bits.
    let reference = Pocl::new(workload, device, false)?;
    reference.run()?;
    // The first dispatch compiles.
    runners.iter().try_for_each(|runner| runner.run())?;
    for runner in &runners[1..] {
        ensure!(runner.contents()? == reference.contents()?, "assay and PoCL disagree on {}", workload.name);
    }
    let mut times = [const { Vec::new() }; 3];
    for which in (0..runners.len()).cycle().take(ROUNDS * runners.len()) {
        for _ in 0..REPEATS {
            let start = Instant::now();
            runners[which].run()?;
            times[which].push(start.elapsed().as_nanos() as f64 / workload.items() as f64);
        }
    }
    // On a shared host the minimum is a lucky spell, which one thread has more often than two at once.
    Ok(times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    }))
}
