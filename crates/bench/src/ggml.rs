//! llama.cpp's Metal kernels on one core, beside its own CPU back end.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use metal_assay::Options;

use crate::assay::ensure_clean;
use crate::limits::Limits;
use crate::real::{self, Kernel, Loaded, Weights};
use crate::{heading, median, numbers, seconds};

/// The directory that `cargo xtask bench` makes: `src` is ggml's source, and `peer` is kernels/ggml.c.
const DIRECTORY: &str = "ASSAY_BENCH_GGML";
const ROUNDS: usize = 11;
/// As a share of the largest result. ggml rounds the other factor of a Q4 product to 8 bits.
const TOLERANCE: f32 = 2e-2;

type Row = (&'static str, fn() -> Kernel);
const KERNELS: [Row; 4] = [
    ("llama-mat-vec", || real::mat_vec(14_336)),
    ("llama-mat-mat", || real::mat_mat(Weights::Q4, 1024, 128)),
    ("llama-mat-mat-tensor", || real::tensor_mat_mat(Weights::Q4, 1024, 128)),
    ("llama-attention", || real::attention(512, 8)),
];

pub fn directory() -> Result<PathBuf> {
    env::var_os(DIRECTORY).map(PathBuf::from).context("`make bench` builds ggml")
}

pub fn report(filter: &str, limits: &Limits) -> Result<()> {
    for (row, (_, make)) in KERNELS.iter().filter(|(name, _)| name.contains(filter)).enumerate() {
        let directory = directory()?;
        if row == 0 {
            heading(
                "Kernel | ggml, ms | Unchecked, ms | Default, ms | Unchecked / ggml | Default / ggml | Unchecked / limit | Compile, s",
            );
        }
        let kernel = &make();
        let [ggml, unchecked, default, compile] = measure(kernel, &directory)?;
        let limit = limits.seconds(kernel.bytes(), kernel.operations);
        print!("| {} | {:.1} | {:.1} | {:.1} ", kernel.title, ggml * 1e3, unchecked * 1e3, default * 1e3);
        println!("| {:.1} | {:.1} | {:.1} | {compile:.1} |", unchecked / ggml, default / ggml, unchecked / limit);
    }
    Ok(())
}

/// Seconds on ggml, without checks, with the default ones, and from source to machine code for those.
fn measure(kernel: &Kernel, directory: &Path) -> Result<[f64; 4]> {
    let load = |checks: &str| {
        let options = Options { checks: checks.parse()?, threads: 1.try_into().ok(), ..Options::default() };
        let loaded = Loaded::new(kernel, &directory.join("src"), options)?;
        loaded.run([1, 1], 1).map(|()| loaded)
    };
    let start = std::time::Instant::now();
    let checked = load("default")?;
    let (compile, unchecked) = (start.elapsed().as_secs_f64(), load("none")?);

    let files = tempfile::tempdir()?;
    for (index, bytes) in kernel.inputs.iter().enumerate() {
        fs::write(files.path().join(index.to_string()), bytes)?;
    }
    let mut peer = Command::new(directory.join("peer"));
    peer.current_dir(&files).args(kernel.for_ggml.split(' '));
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        times[0].extend(numbers::<1>(&mut peer)?);
        for (times, loaded) in times[1..].iter_mut().zip([&unchecked, &checked]) {
            times.push(seconds(|| loaded.run(kernel.threadgroups, 1))?);
        }
    }
    let wanted: Vec<f32> = bytemuck::pod_collect_to_vec(&fs::read(files.path().join("result"))?);
    ensure!(wanted.len() == kernel.output_floats, "ggml gave {} results for {}", wanted.len(), kernel.title);
    [&unchecked, &checked].into_iter().try_for_each(|loaded| loaded.ensure_like(&wanted, TOLERANCE))?;
    ensure_clean(&checked.device)?;
    let [ggml, unchecked, default] = times.map(median);
    Ok([ggml, unchecked, default, compile])
}

/// What coverage and the profile add to a run with the default checks.
pub fn report_counting(filter: &str) -> Result<()> {
    for (row, (_, make)) in KERNELS.iter().filter(|(name, _)| format!("counting-{name}").contains(filter)).enumerate() {
        if row == 0 {
            heading("Kernel | Default, ms | With coverage / default | With the profile / default");
        }
        let (kernel, sources) = (&make(), directory()?.join("src"));
        let load = |(coverage, profile)| {
            let loaded = Loaded::new(
                kernel,
                &sources,
                Options { coverage, profile, threads: 1.try_into().ok(), ..Options::default() },
            )?;
            loaded.run(kernel.threadgroups, 1).map(|()| loaded)
        };
        let all = [(false, false), (true, false), (false, true)].map(load).into_iter().collect::<Result<Vec<_>>>()?;
        let mut times = [const { Vec::new() }; 3];
        for _ in 0..ROUNDS {
            for (times, loaded) in times.iter_mut().zip(&all) {
                times.push(seconds(|| loaded.run(kernel.threadgroups, 1))?);
            }
        }
        all.iter().try_for_each(|loaded| loaded.ensure_like(&all[0].output.to_vec(), 0.0))?;
        let [default, coverage, profile] = times.map(median);
        println!("| {} | {:.1} | {:.2} | {:.2} |", kernel.title, default * 1e3, coverage / default, profile / default);
    }
    Ok(())
}
