//! `cargo xtask`: the chores behind the make targets.
//!
//! A chore runs in the root of the checkout, and names the checkout's files relative to that.

mod arm;
mod bench;
mod clients;
mod cross;
mod demo;
mod elf;
mod frameworks;
mod gpu_bundle;
mod install;
mod llvm;
mod mac_check;
mod python;
mod support;
mod wheel;

use std::env;
use std::process::ExitCode;

use anyhow::{Result, bail};
use xshell::Shell;

const USAGE: &str = "\
usage: cargo xtask CHORE

  develop [OPTIONS OF CARGO BUILD]  Builds the Python module into python/, for use from target/venv.
  lint-python                       Runs ruff on all Python, and mypy on the package.
  demo ASSAY                        Runs a faulty example and then its fix, with that command.
  bench [--all] [KERNEL]            Runs the benchmark, or its rows whose names hold that word.
  wheel [OPTIONS OF MATURIN BUILD]  Builds a wheel that brings its own clang and LLVM.
  dist PROFILE [PROCESSOR...]       Builds a wheel and an archive for glibc 2.28, for x86_64 and aarch64.
  test-install WAY...               Installs assay as users do: wheel, pip or cargo.
  test-dist [PROCESSOR...]          Runs what `dist` has built on Debian 11, and with glibc 2.28.
  check-macos                       Has the compiler check the command for macOS.
  mac-check ASSAY                   Makes the folder of programs that a Mac runs for `assay compare`.
  test-mac-check ASSAY              Runs that folder under assay, with a planted difference.
  test-arm [SUITE...]               Tests aarch64 under qemu: pages, bits, command, api, engine, library or python.
  test-frameworks [SUITE...]        Tests MLX and PyTorch: own, mlx-lm, veloxquant-mlx or mps-spectro.
  test-clients [--all] [CLIENT...]  Tests published programs: metal-cpp, rust, candle, tinygrad or llama.cpp.
  gpu-bundle [--bench]              Packs the CUDA engine's tests, or its benchmark, for a machine with no cargo or LLVM.";

fn main() -> ExitCode {
    let arguments = Vec::from_iter(env::args().skip(1));
    match run(&Vec::from_iter(arguments.iter().map(String::as_str))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &[&str]) -> Result<()> {
    env::set_current_dir(support::root())?;
    let sh = &Shell::new()?;
    // cargo has put its debug build on this path, where programs would find that libMetal.so before their own.
    let libraries = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let others = env::split_paths(&libraries).filter(|directory| !directory.starts_with(support::target()));
    sh.set_var("LD_LIBRARY_PATH", env::join_paths(others)?);

    match arguments {
        ["develop", options @ ..] => python::develop(sh, options),
        ["lint-python"] => python::lint(sh),
        ["demo", assay] => demo::run(sh, assay),
        ["bench", "--all", kernel @ ..] if kernel.len() < 2 => bench::run(sh, kernel.first().copied(), true),
        ["bench", kernel @ ..] if kernel.len() < 2 => bench::run(sh, kernel.first().copied(), false),
        ["wheel", options @ ..] => wheel::build(sh, options),
        ["test-install", ways @ ..] if !ways.is_empty() => install::test(sh, ways),
        ["dist", profile, processors @ ..] => wheel::distribute(sh, profile, processors),
        ["test-dist", processors @ ..] => install::test_distribution(sh, processors),
        ["check-macos"] => mac_check::check_for_macos(sh),
        ["mac-check", assay] => mac_check::build(sh, assay).map(drop),
        ["test-mac-check", assay] => mac_check::test(sh, assay),
        ["test-arm", suites @ ..] => arm::test(sh, suites),
        ["test-frameworks", suites @ ..] => frameworks::test(sh, suites),
        ["test-clients", "--all", clients @ ..] => clients::test(sh, clients, true),
        ["test-clients", clients @ ..] => clients::test(sh, clients, false),
        ["gpu-bundle"] => gpu_bundle::build(sh, gpu_bundle::Programs::Tests),
        ["gpu-bundle", "--bench"] => gpu_bundle::build(sh, gpu_bundle::Programs::Benchmark),
        _ => bail!("{USAGE}"),
    }
}
