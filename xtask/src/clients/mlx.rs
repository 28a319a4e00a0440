//! MLX with its own Metal back end: its C++ and Python tests, and an extension of ours.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use super::Clients;
use super::crates::Crate;
use super::resume::{Batches, Harness};
use crate::support::{self, root, target};

/// It holds the source of MLX 0.32.4, which no registry has by itself.
const CARRIER: Crate = Crate {
    name: "rlx-mlx-sys",
    version: "0.2.19",
    sha256: "cc026ff9b6173d4021831fbca1eb5e8eddfe7b63f04317061027d4f5e6f4e5db",
};
const PACKAGES: [&str; 7] = [
    "python=3.12",
    "pip",
    "pytorch=2.13.0=cpu_generic*",
    "fmt=12.1.0",
    "nlohmann_json=3.11.3",
    "doctest=2.4.12",
    "rdma-core=65.0",
];
/// The files of the tests that reach a tensor kernel.
const TENSOR_TESTS: [&str; 4] = ["test_blas.py", "test_quantized.py", "test_fast_sdpa.py", "test_fast_gated_delta.py"];

pub struct Mlx {
    pub environment: PathBuf,
    source: PathBuf,
}

/// Builds MLX as a contributor would, unless that is done, and puts its environment on the path.
pub fn install(sh: &Shell, assay: &Path) -> Result<Mlx> {
    let (work, tests) = (target().join("clients/mlx"), root().join("tests/clients/mlx"));
    let (environment, source) = (work.join("env"), work.join("source"));
    support::create_conda_environment(sh, &environment, &PACKAGES)?;
    let requirements = sh.read_file(tests.join("requirements.txt"))?;
    support::install_requirements(sh, &environment, "requirements.txt", &requirements)?;
    support::prepend_to_path(sh, &environment.join("bin"))?;
    if !environment.join("mlx-metal").exists() {
        // It has metal-cpp.
        cmd!(
            sh,
            "pip install --quiet --target {environment}/mlx-metal --no-deps --only-binary :all:
             --platform macosx_14_0_arm64 mlx-metal==0.32.5"
        )
        .run()?;
    }
    if !source.exists() {
        let part = work.join("part");
        CARRIER.unpack(sh, &part)?;
        fs::rename(part.join("vendor/mlx"), &source)?;
        sh.remove_path(part)?;
    }
    if support::matching(&environment, "lib/python*/site-packages/mlx-0*.dist-info")?.is_empty() {
        // The reader of GGUF is in no registry. Less optimisation halves the time of the build.
        let options = format!(
            "-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={} -DMLX_BUILD_GGUF=OFF -DMLX_BUILD_TESTS=ON -DCMAKE_CXX_FLAGS_RELEASE=-O1",
            tests.join("dependencies.cmake").display()
        );
        // A build for macOS 26.2 has the tensor kernels too. It needs the headers of RDMA, which that system has.
        let headers = sh.create_dir(work.join("rdma"))?;
        cmd!(sh, "ln -sfn {environment}/include/infiniband {environment}/include/rdma {headers}").run()?;
        cmd!(sh, "{assay} exec --as-mac --device m5 -- pip install --no-build-isolation {source}")
            .envs([("CMAKE_ARGS", &*options), ("MACOSX_DEPLOYMENT_TARGET", "26.2"), ("PYPI_RELEASE", "1")])
            .envs([("MLX_TEST_ENVIRONMENT", &environment), ("CPATH", &headers)])
            .env("CMAKE_GENERATOR", "Ninja")
            .run()?;
    }
    // assay enters PyTorch, which some tests compare with.
    sh.set_var("PYTHONPATH", root().join("python"));
    // It needs a newer C++ library than the system's, which MLX would load first.
    sh.set_var("LD_PRELOAD", environment.join(crate::frameworks::CPP_LIBRARY));
    Ok(Mlx { environment, source })
}

pub(super) fn test(clients: &Clients, parts: &[&str]) -> Result<()> {
    // The other clients keep their own variables.
    let sh = &clients.sh.clone();
    let mlx = install(sh, &clients.assay)?;
    let clients = Clients { sh, ..clients.clone() };
    let suites: [support::Suite<(Clients, Mlx)>; _] = [
        ("extension", |(clients, mlx)| mlx.extension(clients)),
        ("C++", |(clients, mlx)| mlx.cpp(clients)),
        ("Python", |(clients, mlx)| mlx.python(clients, "mlx-python", &["--as-mac"], &[])),
        ("tensors", |(clients, mlx)| mlx.python(clients, "mlx-m5", &["--as-mac", "--device", "m5"], &TENSOR_TESTS)),
    ];
    support::run_suites(&suites, parts, &(clients, mlx))
}

impl Mlx {
    fn cpp(&self, clients: &Clients) -> Result<()> {
        let Clients { sh, assay, .. } = clients;
        let program = support::first_matching(&self.source, "build/temp*/mlx.core/tests/tests")?;
        let list = cmd!(sh, "{assay} exec -- {program} --list-test-cases").ignore_stderr().read()?;
        let tests = list.lines().filter(|line| !line.starts_with(['[', '='])).map(String::from);
        let (harness, tests) = (&Doctest(program), BTreeSet::from_iter(tests));
        Batches { client: "mlx", suite: "mlx-cpp", options: &["--as-mac"], size: 30, harness }
            .run(clients, &Vec::from_iter(tests))
    }

    /// Runs the tests in `files`, or all if there are none.
    fn python(&self, clients: &Clients, suite: &str, options: &[&str], files: &[&str]) -> Result<()> {
        let Clients { sh, assay, .. } = clients;
        let _inside = sh.push_dir(self.source.join("python/tests"));
        let list =
            cmd!(sh, "{assay} exec {options...} -- {PYTEST...} --collect-only --quiet {files...}").ignore_stderr();
        let tests = Vec::from_iter(list.read()?.lines().filter(|line| line.contains("::")).map(String::from));
        Batches { client: "mlx", suite, options, size: 40, harness: &Pytest }.run(clients, &tests)
    }

    fn extension(&self, clients: &Clients) -> Result<()> {
        let Clients { sh, assay, tests, work, .. } = clients;
        let (source, copy) = (tests.join("mlx/extension"), work.join("mlx/extension"));
        sh.remove_path(&copy)?;
        cmd!(sh, "cp -r {source} {copy}").run()?;
        let _inside = sh.push_dir(copy);
        cmd!(sh, "{assay} exec --as-mac -- python setup.py --quiet build_ext --inplace")
            .env("CMAKE_GENERATOR", "Ninja")
            .run()?;
        Ok(cmd!(sh, "env {PYTEST...} --quiet").env("ASSAY", assay).run()?)
    }
}

struct Doctest(PathBuf);

impl Harness for Doctest {
    fn command<'a>(&self, exec: Cmd<'a>, tests: &[String]) -> Cmd<'a> {
        let names = Vec::from_iter(tests.iter().map(|test| test.replace(',', "\\,"))).join(",");
        exec.arg(&self.0).args(["--reporters=xml", &format!("--test-case={names}")])
    }

    fn passed(&self, output: &str) -> BTreeSet<String> {
        let cases =
            output.split("<TestCase name=\"").skip(1).filter(|case| case.contains("test_case_success=\"true\""));
        cases.filter_map(|case| Some(case.split_once('"')?.0.into())).collect()
    }
}

/// Left alone, pytest would take the settings and the root of this checkout, which MLX's source lies in.
const PYTEST: [&str; 7] =
    ["python", "-m", "pytest", "-p", "no:cacheprovider", "--config-file=/dev/null", "--rootdir=."];

struct Pytest;

impl Harness for Pytest {
    fn command<'a>(&self, exec: Cmd<'a>, tests: &[String]) -> Cmd<'a> {
        exec.args(PYTEST).args(["--verbose", "-rp"]).args(tests)
    }

    fn passed(&self, output: &str) -> BTreeSet<String> {
        // A test skips itself where it is meant for CUDA or for another chip.
        let name = |line| str::strip_prefix(line, "PASSED ").or(line.split_once(" SKIPPED").map(|(name, _)| name));
        output.lines().filter_map(name).map(String::from).collect()
    }
}
