//! Jobs whose checks are costly, each beside itself without checks. Times are those of a whole process, on all its threads.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::{assay_command, heading, median, usage};

const ROUNDS: usize = 3;

struct Job {
    /// The kernel's `N`.
    size: usize,
    /// The type, the length and the fill of the buffers `x` and `y`.
    buffers: Vec<(&'static str, usize, &'static str)>,
    threads: usize,
    threadgroup: usize,
    repeat: usize,
}

const RANDOM: &str = "'random'";
const ZERO: &str = "0";

/// Each kernel of kernels/cliffs.metal, whether its verdict is an error, and its job for so many times the least work.
type Cliff = (&'static str, bool, fn(usize) -> Job);
const CLIFFS: [Cliff; 9] = [
    ("tree_refit", false, |times| Job {
        threadgroup: 128,
        ..Job::new(times << 18, &[("uint", times << 19, ZERO), ("uint", times << 18, ZERO)])
    }),
    ("racy_histogram", true, |times| Job::new(times << 20, &[("uint", times << 20, RANDOM), ("uint", 256, ZERO)])),
    ("reverse_in_place", false, |times| Job::new((10 * times) << 20, &[("float", (10 * times) << 20, RANDOM)])),
    ("lockstep_sum", false, |times| {
        Job::new(times << 22, &[("float", times << 22, RANDOM), ("float", times << 14, ZERO)])
    }),
    ("bodies_in_place", true, |times| {
        let bodies = (times << 24).isqrt().next_multiple_of(256);
        Job::new(bodies, &[("float", 4 * bodies, RANDOM)])
    }),
    ("permutation", false, |times| {
        Job::new(times << 22, &[("uint", times << 22, RANDOM), ("uint", times << 22, ZERO)])
    }),
    ("sieve", false, |times| Job {
        threads: (times << 20).isqrt() - 2,
        threadgroup: 64,
        ..Job::new(times << 20, &[("uchar", times << 20, ZERO)])
    }),
    ("tiny_dispatches", false, |times| Job {
        threadgroup: 64,
        repeat: times * 10_000,
        ..Job::new(64, &[("float", 1 << 28, ZERO)])
    }),
    ("discarded_halo", false, |times| {
        Job::new(times << 22, &[("float", times << 22, RANDOM), ("float", times << 22, ZERO)])
    }),
];

impl Job {
    fn new(size: usize, buffers: &[(&'static str, usize, &'static str)]) -> Self {
        Self { size, buffers: buffers.to_vec(), threads: size, threadgroup: 256, repeat: 1 }
    }

    fn text(&self, kernel: &str) -> String {
        let Self { size, buffers, threads, threadgroup, repeat } = self;
        let named = || ["x", "y"].into_iter().zip(buffers);
        let buffers = named()
            .map(|(name, (ty, count, fill))| format!("{name} = {{ type = '{ty}', count = {count}, fill = {fill} }}\n"));
        let bindings = Vec::from_iter(named().map(|(name, _)| format!("{name} = '{name}'"))).join(", ");
        format!(
            "source = 'cliffs.metal'\ndefines = {{ N = {size} }}\n[buffers]\n{}[[step]]\ndispatch = '{kernel}'\n\
             threads = [{threads}]\nthreads_per_threadgroup = [{threadgroup}]\nrepeat = {repeat}\nbind = {{ {bindings} }}\n",
            String::from_iter(buffers)
        )
    }
}

pub fn report(filter: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("cliffs.metal"), include_str!("../kernels/cliffs.metal"))?;
    let mut ratios = Vec::new();
    for (name, is_error, job) in CLIFFS.into_iter().filter(|(name, ..)| format!("cliff-{name}").contains(filter)) {
        if ratios.is_empty() {
            heading(
                "Job | Unchecked, ms | Default, ms | Default / unchecked | Unchecked, MiB | Default, MiB | Unchecked time at 10x | Time at 10x | Memory at 10x",
            );
        }
        let measure = |times: usize, checks: &str| {
            let path = folder.path().join("job.toml");
            fs::write(&path, job(times).text(name))?;
            warm_usage(&path, checks, is_error && checks != "none")
        };
        let [[none, none_memory], [default, memory], [long_none, _], [long, long_memory]] =
            [measure(1, "none")?, measure(1, "default")?, measure(10, "none")?, measure(10, "default")?];
        print!("| {name} | {:.0} | {:.0} | {:.1} ", none * 1e3, default * 1e3, default / none);
        print!("| {none_memory:.0} | {memory:.0} | {:.1}x ", long_none / none);
        println!("| {:.1}x | {:.1}x |", long / default, long_memory / memory);
        ratios.push(default / none);
    }
    if !ratios.is_empty() {
        println!("| mean | | | {:.1} | | | | | |", ratios.iter().sum::<f64>() / ratios.len() as f64);
    }
    Ok(())
}

/// The median CPU seconds of a warm run, and its peak resident MiB.
fn warm_usage(job: &Path, checks: &str, is_error: bool) -> Result<[f64; 2]> {
    let mut command = assay_command()?;
    command.arg("run").arg(job).args(["--checks", checks]);
    let runs = (0..=ROUNDS).map(|_| usage::measure(&mut command, is_error.into())).collect::<Result<Vec<_>>>()?;
    Ok([0, 1].map(|column| median(runs[1..].iter().map(|run| run[column]).collect())))
}
