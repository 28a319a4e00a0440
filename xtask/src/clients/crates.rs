//! The clients that cargo builds.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use super::Clients;
use super::resume::{Batches, Harness};
use crate::support;

/// A published crate. Its own lock file pins what it depends on.
pub(super) struct Crate {
    pub name: &'static str,
    pub version: &'static str,
    /// Of the archive.
    pub sha256: &'static str,
}

const CANDLE_KERNELS: Crate = Crate {
    name: "candle-metal-kernels",
    version: "0.11.1",
    sha256: "6e9fdf9f3fb13fb677fec22802f85515e4bdf9a2b8fa153efb5454eced755932",
};
const CANDLE_CORE: Crate = Crate {
    name: "candle-core",
    version: "0.11.1",
    sha256: "d11c8be87cfbaef9ebb62fb3f850d1fc8e00cc1d11d393fdbe55a4d5c2cdb325",
};
const CANDLE_NN: Crate = Crate {
    name: "candle-nn",
    version: "0.11.1",
    sha256: "437fabe77547c2447c7bdf3cc946e19db29a2832440176b419f77c80b0a9a05e",
};
const CUBECL_METAL: Crate = Crate {
    name: "cubecl-metal",
    version: "0.11.0",
    sha256: "72718a72046b595e1bca5470d5c87569074ce38f98895949beccd2d85fc14def",
};

/// Full debug information takes gigabytes, and a finding needs only lines.
const SMALL_BUILD: [(&str, &str); 2] = [("CARGO_PROFILE_DEV_DEBUG", "line-tables-only"), ("CARGO_INCREMENTAL", "0")];

pub(super) fn bindings(clients: &Clients) -> Result<()> {
    let Clients { sh, assay, tests, work, .. } = clients;
    let manifest = tests.join("rust/Cargo.toml");
    Ok(cmd!(sh, "{assay} exec -- cargo test --quiet --locked --manifest-path {manifest} --target-dir {work}/cargo")
        .run()?)
}

pub(super) fn candle_kernels(clients: &Clients) -> Result<()> {
    run(clients, "candle", CANDLE_KERNELS.build(clients, &["--lib"])?, |_| true)
}

pub(super) fn candle_core(clients: &Clients) -> Result<()> {
    let mut programs = CANDLE_CORE.build(clients, &["--features", "metal", "--tests"])?;
    programs.extend(CANDLE_NN.build(clients, &["--features", "metal", "--tests"])?);
    run(clients, "candle-core", programs, |test| test.contains("metal"))
}

pub(super) fn cubecl(clients: &Clients) -> Result<()> {
    run(clients, "cubecl", CUBECL_METAL.build(clients, &["--lib"])?, |_| true)
}

/// Our own programs give right values, and the race of their twin is found, with its label and its host line.
pub(super) fn wgpu(clients: &Clients) -> Result<()> {
    let Clients { sh, assay, tests, work, .. } = clients;
    let _settings = SMALL_BUILD.map(|(name, value)| sh.push_env(name, value));
    let (_inside, target) = (sh.push_dir(tests.join("wgpu")), work.join("cargo-mac"));
    cmd!(sh, "{assay} exec --as-mac -- cargo test --quiet --locked --target-dir {target}").run()?;
    let racy = cmd!(sh, "{assay} exec --as-mac -- cargo run --quiet --locked --target-dir {target} --example racy");
    let report = racy.ignore_status().read_stderr()?;
    for part in ["error[data-race]", "`block sums`", "src/lib.rs:"] {
        ensure!(report.contains(part), "the report of the racy program lacks {part}:\n{report}");
    }
    Ok(())
}

impl Crate {
    pub fn unpack(&self, sh: &Shell, folder: &Path) -> Result<()> {
        let Self { name, version, sha256 } = self;
        let registry = support::crate_sources(sh, name, version)?.join("../../..");
        let archive = support::first_matching(&registry, &format!("cache/*/{name}-{version}.crate"))?;
        cmd!(sh, "sha256sum --check --quiet").stdin(format!("{sha256}  {}", archive.display())).run()?;
        sh.remove_path(folder)?;
        sh.create_dir(folder)?;
        Ok(cmd!(sh, "tar -xzf {archive} -C {folder} --strip-components 1").run()?)
    }

    /// Gives the folder of a copy, which its tests may write to.
    fn copy(&self, Clients { sh, work, .. }: &Clients) -> Result<PathBuf> {
        let workspace = work.join(format!("{}-{}", self.name, self.version));
        let (copy, part) = (workspace.join("crate"), workspace.join("part"));
        if !copy.is_dir() {
            self.unpack(sh, &part)?;
            // Without a workspace of its own, it would be taken for a stray member of ours.
            sh.write_file(workspace.join("Cargo.toml"), "[workspace]\nmembers = [\"crate\"]\nresolver = \"3\"\n")?;
            sh.copy_file(part.join("Cargo.lock"), &workspace)?;
            fs::rename(part, &copy)?;
        }
        Ok(copy)
    }

    /// Builds its tests as for a Mac.
    fn build(&self, clients: &Clients, options: &[&str]) -> Result<Vec<Program>> {
        let Clients { sh, assay, work, .. } = clients;
        let folder = self.copy(clients)?;
        let messages = cmd!(
            sh,
            "{assay} exec --as-mac -- cargo test --no-run --locked {options...} --manifest-path {folder}/Cargo.toml
             --target-dir {work}/cargo-mac --message-format json-render-diagnostics"
        );
        let messages = messages.envs(SMALL_BUILD).read()?;
        let mut programs = Vec::new();
        for line in messages.lines() {
            let message: serde_json::Value = serde_json::from_str(line)?;
            if let (Some(path), true) = (message["executable"].as_str(), message["profile"]["test"] == true) {
                let target = message["target"]["name"].as_str().context("a target has a name")?;
                programs.push(Program {
                    prefix: format!("{}/{target}/", self.name),
                    path: path.into(),
                    folder: folder.clone(),
                });
            }
        }
        programs.sort_by(|a, b| a.prefix.cmp(&b.prefix));
        Ok(programs)
    }
}

/// A program with Rust's own harness.
struct Program {
    /// Goes before the names of its tests, as those of several programs may be the same.
    prefix: String,
    path: PathBuf,
    folder: PathBuf,
}

impl Program {
    /// The tests that are not marked as ignored.
    fn tests(&self, Clients { sh, assay, .. }: &Clients) -> Result<Vec<String>> {
        let libraries = PathBuf::from(cmd!(sh, "{assay} sdk").read()?).join("lib");
        let list = |options: &[&str]| {
            let list = sh.cmd(&self.path).arg("--list").args(options).env("LD_LIBRARY_PATH", &libraries).read()?;
            let names = list.lines().filter_map(|line| line.strip_suffix(": test"));
            anyhow::Ok(names.map(|name| format!("{}{name}", self.prefix)).collect::<BTreeSet<_>>())
        };
        Ok(list(&[])?.difference(&list(&["--ignored"])?).cloned().collect())
    }
}

impl Harness for Vec<Program> {
    fn command<'a>(&self, exec: Cmd<'a>, tests: &[String]) -> Cmd<'a> {
        // Each program's output follows its prefix.
        let mut script = String::from("status=0\n");
        for Program { prefix, path, folder } in self {
            let own: Vec<_> = tests.iter().filter_map(|test| test.strip_prefix(prefix)).collect();
            if !own.is_empty() {
                let (path, folder, own) = (path.display(), folder.display(), own.join(" "));
                script +=
                    &format!("echo; echo 'program {prefix}'; cd '{folder}' && '{path}' --exact {own} || status=$?\n");
            }
        }
        exec.args(["sh", "-c", &(script + "exit $status")])
    }

    fn passed(&self, output: &str) -> BTreeSet<String> {
        let (mut prefix, mut passed) = ("", BTreeSet::new());
        for line in output.lines() {
            prefix = line.strip_prefix("program ").unwrap_or(prefix);
            if let Some(test) = line.strip_prefix("test ").and_then(|rest| rest.strip_suffix(" ... ok")) {
                passed.insert(format!("{prefix}{}", test.trim_end_matches(" - should panic")));
            }
        }
        passed
    }
}

fn run(clients: &Clients, client: &str, programs: Vec<Program>, is_wanted: fn(&str) -> bool) -> Result<()> {
    let mut tests = Vec::new();
    for program in &programs {
        tests.extend(program.tests(clients)?.into_iter().filter(|test| is_wanted(test)));
    }
    Batches { client, suite: client, options: &["--as-mac"], size: 40, harness: &programs }.run(clients, &tests)
}
