//! Runs our tests of MLX and PyTorch, and those of packages with Metal kernels, under `assay exec`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::support::{self, Suite, root};

const TESTS: &str = "python/tests/frameworks";
/// To be preloaded from the environment. Its PyTorch needs a newer one than the system's, which another package may load first.
pub const CPP_LIBRARY: &str = "lib/libstdc++.so.6";

struct Frameworks<'a> {
    sh: &'a Shell,
    environment: PathBuf,
    requirements: String,
}

/// Makes a Python environment with the frameworks, and gives its directory.
pub fn environment(sh: &Shell) -> Result<PathBuf> {
    let environment = root().join("target/frameworks");
    // PyPI's PyTorch needs gigabytes of CUDA libraries, and mps-spectro needs Python 3.12.
    support::create_conda_environment(sh, &environment, &["python=3.12", "pip", "pytorch=2.13.0=cpu_generic*"])?;
    let requirements = sh.read_file(format!("{TESTS}/requirements.txt"))?;
    support::install_requirements(sh, &environment, "requirements.txt", &requirements)?;
    Ok(environment)
}

pub fn test(sh: &Shell, chosen: &[&str]) -> Result<()> {
    let (environment, requirements) = (environment(sh)?, sh.read_file(format!("{TESTS}/requirements.txt"))?);
    support::write_launcher(&environment)?;
    support::prepend_to_path(sh, &environment.join("bin"))?;
    sh.set_var("LD_PRELOAD", environment.join(CPP_LIBRARY));
    sh.set_var("PYTHONPATH", root().join("python"));
    let suites: [Suite<Frameworks>; _] = [
        ("own", Frameworks::own),
        ("mlx-lm", Frameworks::mlx_lm),
        ("veloxquant-mlx", Frameworks::veloxquant_mlx),
        ("mps-spectro", Frameworks::mps_spectro),
        ("mps-carafe", |frameworks| frameworks.extension("mps-carafe", "0.2.1", "carafe")),
        ("mps-conv3d", |frameworks| frameworks.extension("mps-conv3d", "0.2.1", "conv3d")),
    ];
    support::run_suites(&suites, chosen, &Frameworks { sh, environment, requirements })
}

impl Frameworks<'_> {
    /// Runs pytest in a directory, with what `arguments` adds.
    fn check(&self, suite: &str, directory: &Path, arguments: impl FnOnce(Cmd) -> Cmd) -> Result<()> {
        let (sh, python) = (self.sh, self.environment.join("bin/python"));
        let (report, _inside) = (self.environment.join(format!("{suite}.json")), sh.push_dir(directory));
        let exec = cmd!(
            sh,
            "{python} -m metal_assay exec --timeout 600 --report {report} -- {python} -m pytest --quiet --disable-warnings"
        );
        arguments(exec.env_remove("ASSAY_SUPPRESS")).run()?;
        support::ensure_a_kernel_ran(sh, &report)
    }

    /// Runs a package's own tests, which are only in its source distribution.
    fn check_package(&self, name: &str, arguments: impl FnOnce(Cmd) -> Cmd) -> Result<()> {
        let requirement = self.requirements.lines().find(|line| line.starts_with(&format!("{name}==")));
        let requirement = requirement.with_context(|| format!("requirements.txt lacks {name}"))?;
        let (python, directory) = (self.environment.join("bin/python"), self.environment.join("sources").join(name));
        support::unpack_python_sources(self.sh, &python, requirement, &[], &directory)?;
        self.check(name, &directory, arguments)
    }

    /// Builds an extension of PyTorch in Objective-C++, and runs its tests, which are a script that prints its verdict.
    fn extension(&self, name: &str, version: &str, script: &str) -> Result<()> {
        let (sh, python) = (self.sh, self.environment.join("bin/python"));
        let (directory, report) =
            (self.environment.join("sources").join(name), self.environment.join(format!("{name}.json")));
        support::unpack_python_sources(
            sh,
            &python,
            &format!("{name}=={version}"),
            &["--no-build-isolation"],
            &directory,
        )?;
        let _inside = sh.push_dir(&directory);
        let _path = sh.push_env("PYTHONPATH", std::env::join_paths([root().join("python"), directory])?);
        let exec = || cmd!(sh, "{python} -m metal_assay exec --as-mac --timeout 600 --report {report} -- {python}");
        exec().args(["setup.py", "--quiet", "build_ext", "--inplace"]).run()?;
        let printed = exec().arg(format!("tests/test_{script}.py")).read()?;
        ensure!(printed.contains("ALL TESTS PASSED"), "{printed}");
        support::ensure_a_kernel_ran(sh, &report)
    }

    fn own(&self) -> Result<()> {
        let (sh, root, programs) = (self.sh, root(), self.environment.join("bin"));
        self.check("own", &root, |pytest| pytest.arg(root.join(TESTS)))?;
        Ok(cmd!(sh, "{programs}/python {root}/tests/manual.py {root}/docs/start/mlx.md").run()?)
    }

    fn mlx_lm(&self) -> Result<()> {
        let files = ["kernels", "gated_delta", "losses", "models"].map(|name| format!("tests/test_{name}.py"));
        self.check_package("mlx-lm", |pytest| {
            let pytest = pytest.args(files).args(["-k", "not TestModels or test_ssm or test_gated_delta"]);
            pytest.env("ASSAY_SUPPRESS", root().join(TESTS).join("real_errors.toml"))
        })
    }

    fn veloxquant_mlx(&self) -> Result<()> {
        let paths = [
            "metal",
            "quantizers/test_rabitq.py",
            "quantizers/test_snapkv_backends.py",
            "quantizers/test_tova_backends.py",
            "cache/test_vecinfer_fused_sdpa.py",
            "cache/test_vecinfer_metal_parity.py",
        ];
        let paths = paths.map(|path| format!("veloxquant_mlx/tests/{path}"));
        self.check_package("veloxquant-mlx", |pytest| pytest.args(["-k", "not bench"]).args(paths))
    }

    fn mps_spectro(&self) -> Result<()> {
        // The golden values are not published, and the mel tests need torchaudio.
        let ignored = ["--ignore=tests/test_golden_fixtures.py", "--ignore=tests/test_mel_frontend.py"];
        self.check_package("mps-spectro", |pytest| pytest.arg("tests").args(ignored))
    }
}
