//! Times assay beside llama.cpp, PoCL and Oclgrind, and measures what the checks cost. docs/performance.md has the method.
//!
//! An argument keeps only the rows whose names contain it. `--gpu` starts the benchmark of the CUDA engine instead.

mod assay;
mod cliffs;
mod compile;
mod eight;
#[path = "../../metal-assay/tests/corpora/fields.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod fields;
mod ggml;
mod gpu;
mod growth;
mod limits;
mod model;
mod opencl;
mod plot;
mod real;
mod start;
mod usage;
mod workload;

use std::ffi::OsStr;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{array, env};

use anyhow::{Context, Result, ensure};

use limits::Limits;
use workload::{NAMES, Words};

/// The rows time one dispatch again and again. With this set, each costs what it would if it were new.
const FORGET_DISPATCHES: &str = "ASSAY_FORGET_DISPATCHES";

/// A compiled kernel with its buffers.
trait Runner {
    /// Dispatches it once, and waits.
    fn run(&self) -> Result<()>;
    fn contents(&self) -> Result<Vec<Words>>;
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(env::args().skip(1));
    // SAFETY: no other thread exists yet.
    unsafe { env::set_var(FORGET_DISPATCHES, "1") };
    let workload = |name: &str| NAMES.into_iter().find(|&known| known == name).context("there is no such kernel");
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["--gpu", ..] => gpu::main(&arguments[1..]),
        [eight::CHILD, name] => eight::time_on_oclgrind(workload(name)?),
        [growth::CHILD, name, times] => growth::measure_in_child(workload(name)?, times.parse()?),
        [start::CHILD, runtime] => start::run_in_child(runtime),
        _ => report(arguments.first().map_or("", String::as_str)),
    }
}

fn report(filter: &str) -> Result<()> {
    let cache = tempfile::tempdir()?;
    // SAFETY: no other thread exists yet.
    unsafe {
        opencl::THREAD_LIMITS.into_iter().for_each(|variable| env::set_var(variable, "1"));
        env::set_var("ASSAY_CACHE_DIR", cache.path());
        // The first dispatch, which is not timed, must be the one that compiles.
        env::set_var("ASSAY_COMPILE", "always");
    }
    if "model".contains(filter) {
        model::llama_cpp()?;
    }
    if "mlx-lm".contains(filter) {
        model::mlx()?;
    }
    cliffs::report(filter)?;
    compile::report(filter)?;
    let limits = Limits::measure();
    let names: Vec<_> = NAMES.into_iter().filter(|name| name.contains(filter)).collect();
    if !names.is_empty() {
        eight::report(&names, &limits)?;
        growth::report(&names)?;
    }
    ggml::report(filter, &limits)?;
    ggml::report_counting(filter)?;
    if "start".contains(filter) {
        start::report()?;
    }
    Ok(())
}

/// A command that starts this program again.
fn child(arguments: &[&str]) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.args(arguments);
    Ok(command)
}

/// The `assay` command that was built with this program.
fn assay_command() -> Result<Command> {
    Ok(as_a_user(env::current_exe()?.with_file_name("assay")))
}

/// The devices that `work` makes have pipelines that remember their dispatches.
fn remembering<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: all other threads wait for a dispatch, and read no variable.
    unsafe { env::remove_var(FORGET_DISPATCHES) };
    let result = work();
    // SAFETY: the same holds again.
    unsafe { env::set_var(FORGET_DISPATCHES, "1") };
    result
}

/// A command without the settings that this program has made for itself.
fn as_a_user(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_remove("ASSAY_COMPILE").env_remove(FORGET_DISPATCHES);
    command
}

/// Runs a program, which prints some numbers.
fn numbers<const N: usize>(command: &mut Command) -> Result<[f64; N]> {
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("{command:?} does not start"))?;
    ensure!(output.status.success(), "{command:?} failed");
    let numbers =
        String::from_utf8(output.stdout)?.split_whitespace().map(str::parse).collect::<Result<Vec<_>, _>>()?;
    numbers.try_into().ok().with_context(|| format!("{command:?} did not print {N} numbers"))
}

fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64())
}

/// On a shared host the minimum is a lucky spell, which one thread has more often than two at once.
fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The geometric mean of each column.
fn geometric_means<const N: usize>(rows: &[[f64; N]]) -> [f64; N] {
    array::from_fn(|column| rows.iter().map(|row| row[column].powf(1.0 / rows.len() as f64)).product())
}

/// Begins a table whose columns have these titles, with `|` between them.
fn heading(titles: &str) {
    println!("\n| {titles} |\n|---|{}", "--:|".repeat(titles.matches('|').count()));
}
