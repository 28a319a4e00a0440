//! The eight small kernels, beside PoCL and Oclgrind.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use anyhow::{Result, ensure};
use opencl3::device::Device;

use crate::assay::Assay;
use crate::limits::Limits;
use crate::opencl::{self, OpenCl};
use crate::workload::{VARIANT, Workload};
use crate::{Runner, child, geometric_means, heading, median, numbers, plot, remembering, seconds};

/// Makes this program call [`time_on_oclgrind`].
pub const CHILD: &str = "--oclgrind";

/// The runners take turns, so that a busy spell of the machine does not fall on one alone.
const ROUNDS: usize = 15;
const REPEATS: usize = 3;
const SIDE: usize = 1024;
const OCLGRIND_SIDE: usize = 64;

pub fn report(names: &[&'static str], limits: &Limits) -> Result<()> {
    let device = opencl::device(opencl::POCL)?;
    println!("Nanoseconds per thread on {}, with PoCL {}.", device.name()?, device.driver_version()?);
    let times = names.iter().map(|name| measure(name, &device, limits)).collect::<Result<Vec<_>>>()?;
    let rows = || names.iter().copied().zip(times.iter().copied());
    let mean = geometric_means(&Vec::from_iter(rows().filter(|row| row.0 != VARIANT).map(|row| row.1)));

    heading(
        "Kernel | Oclgrind | PoCL | Unchecked | Default | Repeated | Oclgrind / default | PoCL / default | PoCL / repeated | Default / unchecked \
         | Two threads | Two copies | Unchecked / limit",
    );
    for (name, [oclgrind, pocl, unchecked, default, two, repeated, copies, limit]) in
        rows().chain([("geometric mean", mean)])
    {
        print!("| {name} | {oclgrind:.0} | {pocl:.2} | {unchecked:.2} | {default:.2} | {repeated:.2} ");
        print!("| {:.0} | {:.2} | {:.2} ", oclgrind / default, pocl / default, pocl / repeated);
        println!(
            "| {:.2} | {:.2} | {:.2} | {:.1} |",
            default / unchecked,
            default / two,
            default / copies,
            unchecked / limit
        );
    }
    plot::write(&Vec::from_iter(
        rows().map(|(name, [oclgrind, pocl, unchecked, default, ..])| (name, [oclgrind, pocl, default, unchecked])),
    ))
}

/// On Oclgrind, on PoCL, on assay without checks, with the default ones, the same on two threads, as a repeat and in two copies,
/// and the limit.
fn measure(name: &'static str, device: &Device, limits: &Limits) -> Result<[f64; 8]> {
    let workload = &Workload::new(name, SIDE, 1);
    let checked = Assay::new(workload, "default", 1)?;
    let runners: [&dyn Runner; 5] = [
        &OpenCl::new(workload, device)?,
        &Assay::new(workload, "none", 1)?,
        &checked,
        &Assay::new(workload, "default", 2)?,
        &remembering(|| Assay::new(workload, "default", 1))?,
    ];
    runners.iter().try_for_each(|runner| runner.run())?;
    let results = runners[0].contents()?;
    for runner in &runners[1..] {
        ensure!(runner.contents()? == results, "assay and PoCL disagree on {name}");
    }
    let copy = Assay::new(workload, "default", 1)?;
    copy.run()?;
    let mut times = [const { Vec::new() }; 6];
    for _ in 0..ROUNDS {
        for (runner, times) in runners.iter().zip(&mut times) {
            for _ in 0..REPEATS {
                times.push(seconds(|| runner.run())?);
            }
        }
        times[5].push(side_by_side([&checked, &copy])?);
    }
    checked.ensure_clean()?;
    let [oclgrind] = numbers(child(&[CHILD, name])?.envs(opencl::OCLGRIND_SETTINGS))?;
    let per_thread = |seconds: f64| seconds * 1e9 / workload.items() as f64;
    let [pocl, unchecked, default, two, repeated, copies] = times.map(median).map(per_thread);
    let limit = limits.seconds(workload.moved_bytes(), workload.operations(&results));
    Ok([oclgrind, pocl, unchecked, default, two, repeated, copies, per_thread(limit)])
}

/// The seconds per dispatch of two runners that share nothing but the machine.
fn side_by_side([one, other]: [&Assay<'_>; 2]) -> Result<f64> {
    let finished = AtomicUsize::new(0);
    let rate = |runner: &Assay<'_>| -> Result<f64> {
        let times: Result<_> = (0..REPEATS).map(|_| seconds(|| runner.run())).collect();
        finished.fetch_add(1, Relaxed);
        // The slower one must not have the machine to itself.
        while finished.load(Relaxed) < 2 {
            runner.run()?;
        }
        Ok(median(times?).recip())
    };
    thread::scope(|scope| {
        let other = scope.spawn(|| rate(other));
        Ok((rate(one)? + other.join().expect("a dispatch does not panic")?).recip())
    })
}

/// Prints the nanoseconds per thread of the quicker of two dispatches.
pub fn time_on_oclgrind(name: &'static str) -> Result<()> {
    let workload = &Workload::new(name, OCLGRIND_SIDE, 1);
    let runner = OpenCl::new(workload, &opencl::device(opencl::OCLGRIND)?)?;
    println!("{}", seconds(|| runner.run())?.min(seconds(|| runner.run())?) * 1e9 / workload.items() as f64);
    Ok(())
}
