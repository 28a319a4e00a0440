//! Builds the benchmark and its peers, and runs it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::support::{crate_sources, is_newer, target};
use crate::{clients, frameworks, python};

const MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

pub fn run(sh: &Shell, kernel: Option<&str>, all_cases: bool) -> Result<()> {
    cmd!(sh, "cargo build --release --package assay-bench --package metal-assay-cli").run()?;
    let (target, venv) = (target(), python::environment(sh, &["bench"])?);
    let candle = crate_sources(sh, "candle-metal-kernels", "0.11.1")?.join("src/metal_src");
    let bench = cmd!(sh, "{target}/release/assay-bench {kernel...}").env("ASSAY_BENCH_CANDLE", candle);
    let mut bench = bench.env("ASSAY_BENCH_GGML", build_ggml(sh, &venv)?);
    if "model".contains(kernel.unwrap_or_default()) {
        bench = bench.env("ASSAY_BENCH_MODEL", build_model(sh)?);
    }
    if "mlx-lm".contains(kernel.unwrap_or_default()) {
        bench = bench.env("ASSAY_BENCH_MLX", build_mlx(sh)?);
    }
    bench.run()?;
    if all_cases {
        clients::time_llama_cpp(sh)?;
    }
    if kernel.is_none() {
        python::develop(sh, &["--profile", "python", "--package", "assay-python"])?;
        cmd!(sh, "{venv}/bin/python crates/bench/dispatch.py").run()?;
    }
    Ok(())
}

/// Builds the peer for the real kernels, which is ggml's CPU back end tuned for this machine, and gives its directory.
fn build_ggml(sh: &Shell, venv: &Path) -> Result<PathBuf> {
    let (work, driver) = (target().join("ggml"), Path::new("crates/bench/kernels/ggml.c"));
    if is_newer(&work.join("peer"), driver) {
        return Ok(work);
    }
    let llama = crate_sources(sh, "llama-cpp-sys-2", "0.1.161")?.join("llama.cpp");
    cmd!(
        sh,
        "{venv}/bin/cmake -S {llama} -B {work}/build --log-level ERROR -DCMAKE_BUILD_TYPE=Release -DGGML_NATIVE=ON
         -DGGML_OPENMP=OFF -DGGML_CCACHE=OFF -DLLAMA_BUILD_COMMON=OFF -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_TOOLS=OFF
         -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_SERVER=OFF -DLLAMA_BUILD_APP=OFF"
    )
    .ignore_stdout()
    .run()?;
    let jobs = std::thread::available_parallelism()?.to_string();
    cmd!(sh, "{venv}/bin/cmake --build {work}/build --target ggml-cpu --parallel {jobs}").ignore_stdout().run()?;
    cmd!(sh, "ln -sfn {llama}/ggml/src {work}/src").run()?;
    cmd!(
        sh,
        "cc -O2 -I {llama}/ggml/include {driver} -L {work}/build/bin -Wl,-rpath,{work}/build/bin
         -lggml-cpu -lggml-base -lm -o {work}/peer"
    )
    .run()?;
    Ok(work)
}

/// Builds a program on llama.cpp with both its back ends, converts the model with its script, and gives their directory.
fn build_model(sh: &Shell) -> Result<PathBuf> {
    let (work, llama) = (target().join("model"), clients::llama_cpp_sources(sh)?);
    if !work.join("build.ninja").exists() {
        let assay = target().join("release/assay");
        let sdk = cmd!(sh, "{assay} sdk").read()?;
        cmd!(
            sh,
            "cmake -G Ninja -S crates/bench/model -B {work} --toolchain {sdk}/toolchain.cmake --log-level WARNING -DLLAMA={llama}
             -DCMAKE_BUILD_TYPE=Release -DGGML_METAL=ON -DGGML_NATIVE=ON -DGGML_OPENMP=OFF -DGGML_CCACHE=OFF"
        )
        .run()?;
    }
    cmd!(sh, "cmake --build {work} -- --quiet").run()?;
    if !work.join("model.gguf").exists() {
        let environment = frameworks::environment(sh)?;
        let _library = sh.push_env("LD_PRELOAD", environment.join(frameworks::CPP_LIBRARY));
        let weights = weights(sh)?;
        let convert = cmd!(sh, "{environment}/bin/python {llama}/convert_hf_to_gguf.py {weights} --outtype q8_0");
        convert.arg("--outfile").arg(work.join("part.gguf")).output()?;
        std::fs::rename(work.join("part.gguf"), work.join("model.gguf"))?;
    }
    Ok(work)
}

/// Gives a directory with the weights, MLX's wheel for Linux, and MLX as it is built with its Metal back end.
fn build_mlx(sh: &Shell) -> Result<PathBuf> {
    let metal = clients::mlx::install(&sh.clone(), &target().join("release/assay"))?.environment;
    let work = sh.create_dir(target().join("mlx-lm"))?;
    for (name, place) in [("weights", weights(sh)?), ("cpu", frameworks::environment(sh)?), ("metal", metal)] {
        cmd!(sh, "ln -sfn {place} {work}/{name}").run()?;
    }
    Ok(work)
}

fn weights(sh: &Shell) -> Result<PathBuf> {
    let (folder, environment) = (target().join("model/weights"), frameworks::environment(sh)?);
    if !folder.join("model.safetensors").exists() {
        let files = ["--include", "*.json", "--include", "*.txt", "--include", "model.safetensors"];
        cmd!(sh, "{environment}/bin/hf download {MODEL} --local-dir {folder} {files...}").run()?;
    }
    Ok(folder)
}
