//! A whole language model through a framework's Metal back end, beside its own CPU back end. Both get one thread.

use std::env;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::{assay_command, heading, median};

/// The directory that `cargo xtask bench` makes, with `generate` from model/generate.c, and `model.gguf`.
const DIRECTORY: &str = "ASSAY_BENCH_MODEL";
/// The one that it makes for MLX, with `weights`, and the Python environments `cpu` and `metal`.
const MLX_DIRECTORY: &str = "ASSAY_BENCH_MLX";
/// The back ends take this many turns. In each, the first rounds compile, and the others are timed.
const TURNS: usize = 2;
const WARMING_ROUNDS: usize = 2;
const ROUNDS: usize = 3;

pub fn llama_cpp() -> Result<()> {
    let directory = env::var_os(DIRECTORY).map(PathBuf::from).context("`make bench` builds llama.cpp")?;
    report("SmolLM2-135M, q8_0", &|_| ["generate", "model.gguf"].map(|name| directory.join(name)).into())
}

pub fn mlx() -> Result<()> {
    let directory = env::var_os(MLX_DIRECTORY).map(PathBuf::from).context("`make bench` builds MLX")?;
    let script = PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/model/generate.py"));
    let program =
        |back_end: &str| vec![directory.join(back_end).join("bin/python"), script.clone(), directory.join("weights")];
    report("SmolLM2-135M, mlx-lm", &program)
}

/// Gives the program for a back end, with its first arguments.
type Program<'a> = &'a dyn Fn(&str) -> Vec<PathBuf>;

fn report(title: &str, program: Program) -> Result<()> {
    // By back end, and for the prompt and a token.
    let (mut times, mut texts) = ([const { [const { Vec::new() }; 2] }; 3], Vec::new());
    for _ in 0..TURNS {
        for (times, checks) in times.iter_mut().zip([None, Some("none"), Some("default")]) {
            let output = generate(program, checks)?;
            let mut lines = output.lines();
            for line in lines.by_ref().take(WARMING_ROUNDS + ROUNDS).skip(WARMING_ROUNDS) {
                for (times, seconds) in times.iter_mut().zip(line.split(' ')) {
                    times.push(seconds.parse()?);
                }
            }
            texts.push(String::from_iter(lines));
        }
    }
    ensure!(!texts[0].is_empty() && texts.iter().all(|text| *text == texts[0]), "the back ends disagree: {texts:?}");
    heading(&format!("{title} | CPU back end, ms | Unchecked, ms | Default, ms | Unchecked / CPU | Default / CPU"));
    let times = times.map(|times| times.map(|times| median(times) * 1e3));
    for (row, name) in ["A prompt of 64 tokens", "Each further token"].into_iter().enumerate() {
        let [cpu, unchecked, default] = times.map(|times| times[row]);
        println!(
            "| {name} | {cpu:.1} | {unchecked:.1} | {default:.1} | {:.1} | {:.1} |",
            unchecked / cpu,
            default / cpu
        );
    }
    Ok(())
}

/// Runs the Metal back end with these checks, or else the CPU's.
fn generate(program: Program, checks: Option<&str>) -> Result<String> {
    let mut command = if checks.is_some() { assay_command()? } else { Command::new("env") };
    if let Some(checks) = checks {
        command.args(["exec", "--threads", "1", "--checks", checks, "--"]);
    }
    let back_end = if checks.is_some() { "metal" } else { "cpu" };
    command.args(program(back_end)).args([back_end, &(WARMING_ROUNDS + ROUNDS).to_string()]);
    command.env("OPENBLAS_NUM_THREADS", "1");
    let output = command.stderr(Stdio::piped()).output()?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}
