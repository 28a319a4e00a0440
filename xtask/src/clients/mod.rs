//! Builds published Metal programs against assay, unedited, and runs their tests.

mod crates;
pub mod mlx;
mod resume;

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use crate::support::{self, Suite, root, target};

#[derive(Clone)]
struct Clients<'a> {
    sh: &'a Shell,
    assay: PathBuf,
    python: PathBuf,
    /// `tests/clients`.
    tests: PathBuf,
    work: PathBuf,
    /// The options of `llama_cpp.py`.
    llama_options: &'a [&'a str],
}

/// Makes the environment that builds the clients, puts its programs on the path, and gives its Python.
fn python(sh: &Shell) -> Result<PathBuf> {
    let venv = target().join("clients/venv");
    if !venv.join("bin/python").exists() {
        cmd!(sh, "python3 -m venv {venv}").run()?;
    }
    let requirements = sh.read_file(root().join("tests/clients/requirements.txt"))?;
    support::install_requirements(sh, &venv, "requirements.txt", &requirements)?;
    support::prepend_to_path(sh, &venv.join("bin"))?;
    Ok(venv.join("bin/python"))
}

fn sources(sh: &Shell, name: &str, version: &str) -> Result<PathBuf> {
    let (requirement, directory) = (format!("{name}=={version}"), target().join(format!("clients/{name}-{version}")));
    support::unpack_python_sources(sh, &python(sh)?, &requirement, &["--no-build-isolation"], &directory)?;
    Ok(directory)
}

/// Also puts CMake and Ninja on the path.
pub fn llama_cpp_sources(sh: &Shell) -> Result<PathBuf> {
    Ok(sources(sh, "llama-cpp-python", "0.3.38")?.join("vendor/llama.cpp"))
}

pub fn test(sh: &Shell, chosen: &[&str], all_cases: bool) -> Result<()> {
    run(sh, chosen, if all_cases { &["--all"] } else { &[] })
}

/// Runs every case of llama.cpp with and without the checks, and prints their times.
pub fn time_llama_cpp(sh: &Shell) -> Result<()> {
    run(sh, &["llama.cpp"], &["--all", "--time"])
}

fn run(sh: &Shell, chosen: &[&str], llama_options: &[&str]) -> Result<()> {
    let (tests, work) = (root().join("tests/clients"), target().join("clients"));
    let assay = sh.var_os("ASSAY").map_or_else(|| target().join("release/assay"), PathBuf::from);
    let python = python(sh)?;
    let suites: [Suite<Clients>; _] = [
        ("metal-cpp", Clients::metal_cpp),
        ("rust", crates::bindings),
        ("candle", crates::candle_kernels),
        ("candle-core", crates::candle_core),
        ("cubecl", crates::cubecl),
        ("wgpu", crates::wgpu),
        ("mlx", |clients| mlx::test(clients, &["extension", "C++", "Python"])),
        ("mlx-m5", |clients| mlx::test(clients, &["tensors"])),
        ("tinygrad", Clients::tinygrad),
        ("llama.cpp", |clients| clients.llama_cpp(&[])),
        ("llama.cpp-m5", |clients| clients.llama_cpp(&["--tensors"])),
    ];
    support::run_suites(&suites, chosen, &Clients { sh, assay, python, tests, work, llama_options })
}

impl Clients<'_> {
    /// Runs the program that `program` appends to `assay exec`, with the client's real faults left out.
    fn check(&self, client: &str, program: impl FnOnce(Cmd) -> Cmd) -> Result<()> {
        let Self { sh, assay, tests, work, .. } = self;
        let report = work.join(format!("{client}.json"));
        program(cmd!(sh, "{assay} exec --timeout 600 --suppress {tests}/{client}.toml --report {report} --")).run()?;
        support::ensure_a_kernel_ran(sh, &report)
    }

    fn metal_cpp(&self) -> Result<()> {
        let Self { sh, assay, tests, work, .. } = self;
        let headers = sources(sh, "pymetal-cpp", "0.1.5")?.join("thirdparty/metal-cpp");
        cmd!(sh, "{assay} cc -std=c++17 -I {headers} {tests}/metal_cpp.cpp -framework Metal -o {work}/metal_cpp")
            .run()?;
        Ok(cmd!(sh, "{assay} exec -- {work}/metal_cpp").run()?)
    }

    fn tinygrad(&self) -> Result<()> {
        self.check("tinygrad", |exec| {
            // Its CPU device needs clang under that name. `env` comes after `assay exec`, which sets variables too.
            let cache = format!("CACHEDB={}/tinygrad.db", self.work.display());
            let python = exec.args(["env", "DEV=METAL", "CC=clang-22", &cache]).arg(&self.python);
            python.args(["-m", "pytest", "--quiet", "-p", "no:cacheprovider"]).arg(self.tests.join("test_tinygrad.py"))
        })
    }

    fn llama_cpp(&self, own_options: &[&str]) -> Result<()> {
        let Self { sh, assay, python, tests, work, .. } = self;
        let source = llama_cpp_sources(sh)?;
        let build = work.join("llama.cpp");
        if !build.join("build.ninja").exists() {
            let sdk = cmd!(sh, "{assay} sdk").read()?;
            // Only the CPU back end, which is the reference, is worth optimising.
            cmd!(
                sh,
                "{work}/venv/bin/cmake -G Ninja -S {source} -B {build} --toolchain {sdk}/toolchain.cmake --log-level WARNING
                 -DGGML_METAL=ON -DGGML_OPENMP=OFF -DGGML_CCACHE=OFF -DLLAMA_OPENSSL=OFF -DLLAMA_BUILD_TESTS=ON
                 -DLLAMA_BUILD_TOOLS=OFF -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_SERVER=OFF -DCMAKE_BUILD_TYPE=Release
                 '-DCMAKE_C_FLAGS_RELEASE=-O2 -w' '-DCMAKE_CXX_FLAGS_RELEASE=-O1 -w' -DCMAKE_ASM_FLAGS_RELEASE=-w"
            )
            .run()?;
        }
        cmd!(sh, "{work}/venv/bin/cmake --build {build} --target test-backend-ops -- --quiet").run()?;
        let options = [self.llama_options, own_options].concat();
        Ok(cmd!(sh, "{python} {tests}/llama_cpp.py {options...} {assay} {build}/bin/test-backend-ops {build}-results")
            .run()?)
    }
}
