//! Times the eight kernels on the CUDA engine, beside their twins under nvcc and compute-sanitizer, and then four
//! real ones beside PyTorch.
//!
//! The arguments are the folder of llama.cpp's `ggml/src`, `--quick` to leave the sanitizers out, and a word that keeps
//! only the rows whose names hold it.

mod twins;

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use metal_assay::{EngineKind, Options};

use self::twins::Twins;
use crate::assay::{Assay, ensure_clean};
use crate::real::{self, Loaded, Weights};
use crate::workload::{NAMES, Workload};
use crate::{Runner, geometric_means, heading, median, numbers, remembering, seconds};

/// Dispatches per command buffer, and launches per wait.
const QUEUED: usize = 64;
const ROUNDS: usize = 5;
/// Threadgroups of a real kernel, along each axis, whose results are compared with the CPU engine's.
const COMPARED: usize = 2;

pub fn main(arguments: &[String]) -> Result<()> {
    let llama = arguments.first().context("the folder of llama.cpp's sources is missing")?;
    let is_quick = arguments.iter().any(|argument| argument == "--quick");
    let filter = arguments[1..].iter().find(|argument| !argument.starts_with("--")).map_or("", String::as_str);
    let twins = Twins::build()?;
    let plain = twins.time(None, QUEUED, ROUNDS)?;
    let names: Vec<_> = NAMES.into_iter().filter(|&name| plain.contains_key(name) && name.contains(filter)).collect();
    let ours = names.iter().map(|name| measure(name)).collect::<Result<Vec<_>>>()?;
    // racecheck takes over a minute for one launch of `matmul`.
    let [memcheck, racecheck] = [("memcheck", 3), ("racecheck", 1)]
        .map(|(tool, rounds)| (!is_quick).then(|| twins.time(Some(tool), 1, rounds)).transpose());
    let tools = [memcheck?, racecheck?];

    let row = |(name, [none, bounds, default, repeated]): (&&str, [f64; 4])| {
        let [memcheck, racecheck] = [0, 1].map(|tool| tools[tool].as_ref().map_or(f64::NAN, |times| times[*name]));
        [plain[*name], none, memcheck, bounds, racecheck, default, repeated].map(|seconds| seconds * 1e6)
    };
    let rows: Vec<_> = names.iter().zip(ours).map(row).collect();
    let mean = geometric_means(&rows);
    println!("Microseconds per dispatch of 2^24 threads.");
    heading(
        "Kernel | nvcc | Unchecked | Ratio | memcheck | Bounds | Ratio | racecheck | Default | Ratio | Default / unchecked \
         | Repeated | Repeated / unchecked",
    );
    for (name, [nvcc, none, memcheck, bounds, racecheck, default, repeated]) in
        names.into_iter().zip(rows).chain([("geometric mean", mean)])
    {
        print!("| {name} | {nvcc:.0} | {none:.0} | {:.2} ", none / nvcc);
        print!("| {memcheck:.0} | {bounds:.0} | {:.1} ", memcheck / bounds);
        print!("| {racecheck:.0} | {default:.0} | {:.0} | {:.1} ", racecheck / default, default / none);
        println!("| {repeated:.0} | {:.1} |", repeated / none);
    }
    report_real(Path::new(llama), 2.0 * f64::from(1 << 30) / plain["copy"], filter)
}

fn report_real(sources: &Path, bandwidth: f64, filter: &str) -> Result<()> {
    let (rows, tokens, heads, length) = (14_336, 512, 32, 2048);
    let sizes = [rows, real::WIDTH, tokens, heads, length, real::HEAD_WIDTH].map(|size| size.to_string());
    let [product, attention] =
        numbers(Command::new("python3").args(["-c", include_str!("../../kernels/peers.py")]).args(sizes))?;
    println!("\nA copy within the GPU reads and writes {:.0} GB/s.", bandwidth / 1e9);
    heading(
        "Kernel | Peer | Unchecked | Ratio | GB/s | TFLOP/s | Bounds | Default | Default / unchecked | Repeated | Repeated / unchecked",
    );
    // The first is the output layer, which is too large for the GPU's cache. Its peer is a copy.
    let kernels = [
        (real::mat_vec(128_256), None),
        (real::mat_mat(Weights::F16, rows, tokens), Some(product)),
        (real::tensor_mat_mat(Weights::F16, rows, tokens), Some(product)),
        (real::attention(length, heads), Some(attention)),
    ];
    for (kernel, peer) in kernels.iter().filter(|(kernel, _)| kernel.title.contains(filter)) {
        let reference = Loaded::new(kernel, sources, Options { checks: "bounds".parse()?, ..Options::default() })?;
        reference.run(kernel.threadgroups.map(|count| count.min(COMPARED)), 1)?;
        let [none, bounds, default, repeated] = each_level(|options| {
            let loaded = Loaded::new(kernel, sources, options)?;
            // The second may be a repeat, which has code of its own.
            for _ in 0..2 {
                loaded.run(kernel.threadgroups, 1)?;
                loaded.ensure_like(&reference.output.to_vec(), 1e-3)?;
            }
            let seconds = seconds_each(|count| loaded.run(kernel.threadgroups, count))?;
            ensure_clean(&loaded.device).map(|()| seconds)
        })?;
        let (bytes, operations) = (kernel.bytes() as f64, kernel.operations as f64);
        let peer = peer.unwrap_or(bytes / bandwidth);
        print!("| {} | {:.3} ms | {:.3} ms | {:.1} ", kernel.title, peer * 1e3, none * 1e3, none / peer);
        print!("| {:.0} | {:.1} ", bytes / none / 1e9, operations / none / 1e12);
        print!("| {:.2} ms | {:.2} ms | {:.1} ", bounds * 1e3, default * 1e3, default / none);
        println!("| {:.2} ms | {:.1} |", repeated * 1e3, repeated / none);
    }
    Ok(())
}

/// Seconds per dispatch: unchecked, with bounds checked, with the default checks, and with those as a repeat.
fn each_level(time: impl Fn(Options) -> Result<f64>) -> Result<[f64; 4]> {
    let with = |checks: &str| {
        let options = Options { engine: EngineKind::Cuda, checks: checks.parse()?, ..Options::default() };
        time(options).with_context(|| format!("with checks `{checks}`"))
    };
    Ok([with("none")?, with("bounds")?, with("default")?, remembering(|| with("default"))?])
}

fn measure(name: &'static str) -> Result<[f64; 4]> {
    let side = if Workload::new(name, 64, 1).items() == 64 * 64 { 1 << 12 } else { 1 << 13 };
    let workload = &Workload::new(name, side, 1);
    let reference = Assay::new(workload, "bounds", 0)?;
    // The second may be a repeat, which has code of its own.
    reference.run_many(2)?;
    each_level(|options| {
        let runner = Assay::on(workload, options)?;
        runner.run().and_then(|()| runner.run())?;
        ensure!(runner.contents()? == reference.contents()?, "the engines disagree on {name}");
        let seconds = seconds_each(|count| runner.run_many(count))?;
        runner.ensure_clean().map(|()| seconds)
    })
}

/// The median wall time, from encoding to the end of the wait, divided by the number of dispatches.
fn seconds_each(run: impl Fn(usize) -> Result<()>) -> Result<f64> {
    let round = |count| seconds(|| run(count)).map(|all| all / count as f64);
    // A slow kernel needs fewer to hide the wait.
    let count = ((0.1 / round(1)?) as usize).clamp(1, QUEUED);
    Ok(median((0..ROUNDS).map(|_| round(count)).collect::<Result<_>>()?))
}
