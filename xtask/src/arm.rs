//! Builds for aarch64 Linux on an x86-64 machine, and tests the result under qemu.
//!
//! The programs that assay starts, such as clang, stay those of this machine, and are told to make code for aarch64.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::cross::{Cross, Emulator};
use crate::python;
use crate::support::{self, Suite, matching, root, target};

/// The tests of the command that need no tool for aarch64 but clang.
const OF_THE_COMMAND: &str = "cases:: ui:: examples:: trace:: debug:: tiers:: images:: native::faults native::early native::validation native::metal4";

/// These ask `/proc` what a thread sleeps in, and under qemu that names a system call by its number on x86-64.
const ASK_THE_KERNEL: [&str; 2] = [
    "--skip=a_wait_on_another_thread_counts_once_the_committer_waits_for_that_thread",
    "--skip=a_handler_serves_as_a_wait_only_once_the_host_waits_for_it",
];

struct Arm<'a> {
    sh: &'a Shell,
    cross: &'a Cross,
    emulator: Emulator,
}

impl<'a> Arm<'a> {
    fn new(sh: &'a Shell, cross: &'a Cross) -> Result<Self> {
        let clang = cross.work.join("bin/clang");
        cross.write_compiler(sh, &clang, &format!("--sysroot='{}'", cross.system.display()))?;
        sh.set_var("ASSAY_HOST_CLANG", clang);
        sh.set_var("QEMU_LD_PREFIX", &cross.system);
        Ok(Self { sh, cross, emulator: Emulator::new(sh, cross.processor)? })
    }

    fn emulating(&self, program: impl AsRef<Path>) -> Cmd<'a> {
        self.emulator.command(self.sh, program)
    }

    /// The build is optimised, as qemu is slow enough.
    fn build(&self) -> Result<()> {
        let (triple, tests) =
            (&self.cross.triple, ["api", "cli", "engine", "stdlib"].map(|name| format!("--test={name}")));
        let members = ["--workspace", "--exclude", "xtask", "--exclude", "assay-bench", "--lib", "--bins"];
        cmd!(self.sh, "cargo build --release --target {triple} {members...} {tests...}").run()?;
        Ok(cmd!(self.sh, "cargo build --release --target {triple} --package assay-sys --tests").run()?)
    }

    fn built(&self, name: &str) -> PathBuf {
        self.cross.work.join(&self.cross.triple).join("release").join(name)
    }

    /// The test programs with these names.
    fn programs(&self, package: &str, names: &[&str], filters: &[&str], variables: &[(&str, &str)]) -> Result<()> {
        for name in names {
            let mut programs = matching(&self.built("deps"), &format!("{name}-????????????????"))?;
            programs.sort_by_key(|path| path.metadata().and_then(|metadata| metadata.modified()).ok());
            let (program, folder) =
                (programs.pop().with_context(|| format!("{name} is not built"))?, root().join("crates").join(package));
            let _inside = self.sh.push_dir(&folder);
            self.emulating(program)
                .args(filters)
                .args(ASK_THE_KERNEL)
                .env("CARGO_MANIFEST_DIR", &folder)
                .envs(variables.iter().copied())
                .run()?;
        }
        Ok(())
    }

    fn on_both_tiers(&self, package: &str, names: &[&str], filters: &[&str]) -> Result<()> {
        ["never", "always"]
            .into_iter()
            .try_for_each(|tier| self.programs(package, names, filters, &[("ASSAY_COMPILE", tier)]))
    }

    /// Page protection, with each size of page.
    fn pages(&self) -> Result<()> {
        self.programs("sys", &["assay_sys"], &[], &[])?;
        let arm = Self { emulator: Emulator::with_any_pages(self.sh, self.cross.processor)?, ..*self };
        ["4096", "16384", "65536"].into_iter().try_for_each(|size| {
            arm.programs("metal-assay", &["api"], &["ordering::pointers"], &[("QEMU_PAGESIZE", size)])
        })
    }

    /// Each case gives the status, the findings and the buffers that it gives with the build for this machine.
    fn same_bits(&self, native: &Path) -> Result<()> {
        let (sh, scratch) = (self.sh, self.sh.create_temp_dir()?);
        let jobs =
            [matching(&root(), "tests/cases/*/good.toml")?, matching(&root(), "tests/cases/*/bad.toml")?].concat();
        let mut differing = Vec::new();
        for (job, tier) in jobs.iter().flat_map(|job| [(job, "never"), (job, "always")]) {
            let result = |command: Cmd| -> Result<_> {
                let saved = scratch.path().join("saved");
                sh.remove_path(&saved)?;
                let command =
                    command.arg("run").arg(job).args(["--threads", "1", "--format", "github", "--save"]).arg(&saved);
                let output = command.env("ASSAY_COMPILE", tier).ignore_status().output()?;
                let buffers = matching(&saved, "*")?
                    .into_iter()
                    .map(|file| fs::read(file).map(with_unsigned_nans))
                    .collect::<Result<Vec<_>, _>>()?;
                Ok((output.status.code(), output.stdout, buffers))
            };
            if result(sh.cmd(native).quiet())? != result(self.emulating(self.built("assay")))? {
                differing.push(format!("{} ({tier})", job.display()));
            }
        }
        ensure!(differing.is_empty(), "these differ from x86-64:\n{}", differing.join("\n"));
        println!("{} jobs give the same on both tiers", jobs.len());
        Ok(())
    }

    fn python(&self) -> Result<()> {
        let (sh, site) = (self.sh, self.cross.work.join("python"));
        let tools = python::environment(sh, &[])?.join("bin");
        if !site.join("pytest").exists() {
            let platform = [
                "--python-version=3.11",
                "--only-binary=:all:",
                "--platform=manylinux_2_28_aarch64",
                "--platform=manylinux2014_aarch64",
            ];
            cmd!(
                sh,
                "{tools}/pip install --quiet --target {site} {platform...} numpy ml_dtypes pytest pytest-xdist debugpy"
            )
            .run()?;
            cmd!(sh, "{tools}/maturin pep517 write-dist-info --metadata-directory {site}").output()?;
        }
        cmd!(sh, "cp -r python/metal_assay {site}").run()?;
        sh.copy_file(self.built("libassay_python.so"), site.join("metal_assay/_native.abi3.so"))?;
        let python = self.cross.system.join("usr/bin/python3");
        support::write_script(sh, &python.with_file_name("assay"), &format!("'{}' -m metal_assay", python.display()))?;
        let packages = self.cross.system.join("usr/lib/python3/dist-packages");
        sh.write_file(packages.join("assay.pth"), format!("{}\n", site.display()))?;
        // The first build whole projects with this machine's tools. Under qemu, `posix_spawn` does not tell of a failure.
        let chosen = "not test_manual and not test_a_missing_program";
        Ok(self.emulating(python).args(["-m", "pytest", "-k", chosen]).run()?)
    }
}

/// The NaN that an operation makes is negative on x86-64, and positive on aarch64. Metal leaves its sign open.
fn with_unsigned_nans(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.chunks_exact_mut(4).filter(|word| *word == [0, 0, 0xc0, 0xff]).for_each(|word| word[3] = 0x7f);
    bytes
}

pub fn test(sh: &Shell, chosen: &[&str]) -> Result<()> {
    let native = sh.var_os("ASSAY").map_or_else(|| target().join("release/assay"), PathBuf::from);
    let cross = Cross::new(sh, "aarch64")?;
    let arm = Arm::new(sh, &cross)?;
    arm.build()?;
    let suites: [Suite<(Arm, PathBuf)>; 7] = [
        ("pages", |(arm, _)| arm.pages()),
        ("bits", |(arm, native)| arm.same_bits(native)),
        ("command", |(arm, _)| arm.on_both_tiers("cli", &["cli"], &Vec::from_iter(OF_THE_COMMAND.split(' ')))),
        ("api", |(arm, _)| arm.on_both_tiers("metal-assay", &["api"], &[])),
        ("engine", |(arm, _)| arm.on_both_tiers("metal-assay", &["engine"], &[])),
        ("library", |(arm, _)| arm.on_both_tiers("metal-assay", &["stdlib"], &[])),
        ("python", |(arm, _)| arm.python()),
    ];
    support::run_suites(&suites, chosen, &(arm, native))
}
