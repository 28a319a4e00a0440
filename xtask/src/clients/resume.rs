//! Runs a long suite in batches under `assay exec`, and goes on where an earlier run stopped.
//!
//! A test passes if its harness says so, in a run that has no error. A batch that does not pass is split until each
//! failure stands alone, so a crash costs no other test its verdict. Outcomes are kept for one build of assay.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, cmd};

use super::Clients;
use crate::support;

/// A test program.
pub trait Harness {
    /// Appends the program that runs just these tests to `assay exec --`.
    fn command<'a>(&self, exec: Cmd<'a>, tests: &[String]) -> Cmd<'a>;

    /// The tests that passed, according to the program's standard output.
    fn passed(&self, output: &str) -> BTreeSet<String>;
}

pub struct Batches<'a> {
    /// Names `CLIENT.toml`, which suppresses its real errors, if it has any.
    pub client: &'a str,
    /// Names `SUITE-failures.toml`, which gives the reason for each test that is known to fail, if there is any.
    pub suite: &'a str,
    /// Further options of `assay exec`.
    pub options: &'a [&'a str],
    pub size: usize,
    pub harness: &'a dyn Harness,
}

struct Run<'a> {
    clients: &'a Clients<'a>,
    batches: &'a Batches<'a>,
    suppressions: Option<PathBuf>,
    results: PathBuf,
    /// The reason for each test that is known to fail.
    known: BTreeMap<String, String>,
    /// The log of each test that has failed.
    failed: BTreeMap<String, PathBuf>,
    has_dispatched: bool,
}

impl Batches<'_> {
    /// Fails unless a kernel ran, and the tests that fail are just those that are known to.
    pub(super) fn run(&self, clients: &Clients, tests: &[String]) -> Result<()> {
        let suppressions = Some(clients.tests.join(format!("{}.toml", self.client))).filter(|path| path.exists());
        let results = results_folder(clients, self.suite, suppressions.as_deref())?;
        let known = known_failures(&clients.tests.join(format!("{}-failures.toml", self.suite)), tests)?;
        // Those run alone, which spares splitting their batches.
        let (alone, others): (Vec<_>, Vec<_>) = tests.iter().cloned().partition(|test| known.contains_key(test));
        let failed = BTreeMap::new();
        let mut run = Run { clients, batches: self, suppressions, results, known, failed, has_dispatched: false };
        let mut done = 0;
        for batch in others.chunks(self.size).chain(alone.chunks(1)) {
            run.settle(batch)?;
            done += batch.len();
            println!("{done} of {} tests have run, and {} failed", tests.len(), run.failed.len());
        }
        run.conclude(tests.len())
    }
}

impl Run<'_> {
    fn settle(&mut self, tests: &[String]) -> Result<()> {
        if tests.is_empty() {
            return Ok(());
        }
        let (passed, log) = self.outcome(tests)?;
        let open: Vec<_> = tests.iter().filter(|&test| !passed.contains(test)).cloned().collect();
        if let ([test], false) = (tests, open.is_empty()) {
            self.failed.insert(test.clone(), log);
            return Ok(());
        }
        let (first, second) = open.split_at(open.len() / 2);
        self.settle(first)?;
        self.settle(second)
    }

    /// The tests of a batch that passed, and its log.
    fn outcome(&mut self, tests: &[String]) -> Result<(BTreeSet<String>, PathBuf)> {
        let Clients { sh, assay, .. } = self.clients;
        let Batches { options, harness, .. } = *self.batches;
        let file = self.results.join(digest((options, harness.command(cmd!(sh, "env"), tests).to_string())));
        let [report, output, log, record] = ["json", "out", "log", "passed"].map(|kind| file.with_extension(kind));
        if !record.exists() {
            let suppress = self.suppressions.iter().flat_map(|path| [Path::new("--suppress"), path]);
            let exec = cmd!(sh, "{assay} exec --timeout 600 {options...} {suppress...} --report {report} --");
            sh.remove_path(&report)?;
            let mut program = Command::from(harness.command(exec, tests));
            let status =
                program.stdin(Stdio::null()).stdout(File::create(&output)?).stderr(File::create(&log)?).status()?;
            let findings =
                sh.read_file(&report).with_context(|| format!("there is no report: see {}", log.display()))?;
            let mut passed = harness.passed(&String::from_utf8_lossy(&fs::read(&output)?));
            let all_passed = tests.iter().all(|test| passed.contains(test));
            // Nothing tells which test has caused an error, a refusal or a crash at the end.
            if !status.success() && (all_passed || has_error(&findings)?) {
                passed.clear();
            }
            // A new failure is tried again by the next run, as its cause may lie outside assay.
            if matches!(tests, [test] if !passed.contains(test) && !self.known.contains_key(test)) {
                return Ok((passed, log));
            }
            let part = file.with_extension("part");
            sh.write_file(&part, Vec::from_iter(passed).join("\n"))?;
            fs::rename(part, &record)?;
        }
        self.has_dispatched |= support::ensure_a_kernel_ran(sh, &report).is_ok();
        Ok((sh.read_file(record)?.lines().map(String::from).collect(), log))
    }

    fn conclude(&self, total: usize) -> Result<()> {
        let mut surprises = 0;
        for (test, log) in &self.failed {
            match self.known.get(test) {
                Some(reason) => println!("{test} fails: {reason}"),
                None => {
                    surprises += 1;
                    println!("{test} FAILED: see {} and its .out", log.display());
                }
            }
        }
        for test in self.known.keys().filter(|&test| !self.failed.contains_key(test)) {
            surprises += 1;
            println!("{test} PASSED, but is listed as a failure");
        }
        println!("{} of {total} tests pass", total - self.failed.len());
        ensure!(surprises == 0, "{surprises} tests did not end as expected");
        ensure!(self.has_dispatched, "no kernel ran");
        Ok(())
    }
}

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// The folder for this build of assay and these suppressions. Those of others are removed.
fn results_folder(clients: &Clients, suite: &str, suppressions: Option<&Path>) -> Result<PathBuf> {
    let all = clients.work.join(format!("{suite}-results"));
    let folder = all.join(digest((fs::read(&clients.assay)?, suppressions.map(fs::read).transpose()?)));
    if !folder.exists() {
        clients.sh.remove_path(all)?;
    }
    Ok(clients.sh.create_dir(folder)?)
}

/// Reads a table of globs for tests, each with the reason why they fail.
fn known_failures(path: &Path, tests: &[String]) -> Result<BTreeMap<String, String>> {
    let mut known = BTreeMap::new();
    let text = if path.exists() { fs::read_to_string(path)? } else { String::new() };
    for (pattern, reason) in text.parse::<toml::Table>()? {
        let reason = reason.as_str().with_context(|| format!("{}: `{pattern}` needs a reason", path.display()))?;
        let glob = glob::Pattern::new(&pattern)?;
        known.extend(tests.iter().filter(|test| glob.matches(test)).map(|test| (test.clone(), reason.to_owned())));
    }
    Ok(known)
}

fn has_error(report: &str) -> Result<bool> {
    let report: serde_json::Value = serde_json::from_str(report)?;
    let findings = report["findings"].as_array().context("the report has no list of findings")?;
    Ok(findings.iter().any(|finding| finding["severity"] == "error"))
}
