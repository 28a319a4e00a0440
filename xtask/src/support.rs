//! What several chores need: places, files, and published sources.

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use xshell::{Shell, cmd};

/// The checkout. cargo names it at run time, as checkouts that share a target directory share this program too.
pub fn root() -> PathBuf {
    let mut directory = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo runs this program"));
    directory.pop();
    directory
}

/// Where cargo builds.
pub fn target() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// The paths below `directory` that a glob matches, in order.
pub fn matching(directory: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&directory.to_string_lossy()));
    Ok(glob::glob(&pattern)?.collect::<Result<_, _>>()?)
}

pub fn first_matching(directory: &Path, pattern: &str) -> Result<PathBuf> {
    matching(directory, pattern)?
        .into_iter()
        .next()
        .with_context(|| format!("{} has no {pattern}", directory.display()))
}

/// Copies a file, and makes the directories above the copy.
pub fn copy(sh: &Shell, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
    sh.create_dir(to.as_ref().parent().context("a file has a directory")?)?;
    Ok(sh.copy_file(from, to)?)
}

/// Whether `made` exists, and was written after `source`.
pub fn is_newer(made: &Path, source: &Path) -> bool {
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    modified(made) > modified(source)
}

/// The first of these programs that is on the path.
pub fn find_program(names: &[&str]) -> Option<PathBuf> {
    let directories = Vec::from_iter(env::split_paths(&env::var_os("PATH")?));
    names
        .iter()
        .flat_map(|name| directories.iter().map(move |directory| directory.join(name)))
        .find(|path| path.is_file())
}

pub fn prepend_to_path(sh: &Shell, directory: &Path) -> Result<()> {
    let path = sh.var_os("PATH").unwrap_or_default();
    sh.set_var("PATH", env::join_paths([directory.to_owned()].into_iter().chain(env::split_paths(&path)))?);
    Ok(())
}

/// Gives a Python environment the `assay` command, as pip would.
pub fn write_launcher(environment: &Path) -> Result<()> {
    let python = environment.join("bin/python");
    write_script(&Shell::new()?, &environment.join("bin/assay"), &format!("\"{}\" -m metal_assay", python.display()))
}

/// Writes a program that runs a shell's command with its own arguments added.
pub fn write_script(sh: &Shell, path: &Path, command: &str) -> Result<()> {
    let text = format!("#!/bin/sh\nexec {command} \"$@\"\n");
    // A build script may watch its time stamp.
    if sh.read_file(path).ok().as_ref() != Some(&text) {
        sh.write_file(path, text)?;
    }
    Ok(fs::set_permissions(path, Permissions::from_mode(0o755))?)
}

/// Installs a version of Rust, with its library for a target. Gives its programs' folder.
pub fn rust_for(sh: &Shell, triple: &str, version: &str) -> Result<PathBuf> {
    let environment = target().join("rust").join(triple);
    create_conda_environment(sh, &environment, &[&format!("rust={version}"), &format!("rust-std-{triple}={version}")])?;
    Ok(environment.join("bin"))
}

/// Makes an environment of conda-forge's packages, unless it exists.
pub fn create_conda_environment(sh: &Shell, environment: &Path, packages: &[&str]) -> Result<()> {
    if !environment.join("conda-meta").exists() {
        let conda = find_program(&["micromamba", "mamba", "conda"]);
        let conda = conda.context("install micromamba, which fetches the packages of conda-forge")?;
        cmd!(sh, "{conda} create --quiet --yes --prefix {environment} --channel conda-forge {packages...}").run()?;
    }
    Ok(())
}

/// Installs requirements in a Python environment, unless the file `record` there shows that it has been done.
pub fn install_requirements(sh: &Shell, environment: &Path, record: &str, requirements: &str) -> Result<()> {
    let record = environment.join(record);
    if sh.read_file(&record).ok().as_deref() != Some(requirements) {
        let pip = cmd!(sh, "{environment}/bin/python -m pip install --quiet --disable-pip-version-check");
        pip.args(["--requirement", "/dev/stdin"]).stdin(requirements).run()?;
        sh.write_file(record, requirements)?;
    }
    Ok(())
}

/// Unpacks the source distribution for a requirement such as `name==1.0` as `directory`, unless that exists.
pub fn unpack_python_sources(
    sh: &Shell,
    python: &Path,
    requirement: &str,
    options: &[&str],
    directory: &Path,
) -> Result<()> {
    if !directory.is_dir() {
        let (name, _) = requirement.split_once("==").context("a requirement has a version")?;
        let part = directory.with_file_name(format!("{name}.part"));
        sh.remove_path(&part)?;
        cmd!(
            sh,
            "{python} -m pip download --quiet --no-deps --no-binary {name} {options...} --dest {part} {requirement}"
        )
        .run()?;
        let archive = first_matching(&part, "*.tar.gz")?;
        cmd!(sh, "tar -xzf {archive} -C {part} --strip-components 1").run()?;
        fs::rename(part, directory)?;
    }
    Ok(())
}

/// Has cargo unpack a crate in its own cache, and gives that directory.
pub fn crate_sources(sh: &Shell, name: &str, version: &str) -> Result<PathBuf> {
    // Inside a workspace, cargo would look for the crate in the lock file.
    let _outside = sh.push_dir("/");
    cmd!(sh, "cargo info --quiet {name}@{version}").ignore_stdout().run()?;
    let home = sh.var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    first_matching(&home.context("cargo has no home")?, &format!("registry/src/*/{name}-{version}"))
}

/// A suite whose tests all fell back to the CPU, or were skipped, has tested nothing.
pub fn ensure_a_kernel_ran(sh: &Shell, report: &Path) -> Result<()> {
    ensure!(sh.read_file(report)?.contains("\"seconds\""), "no kernel ran");
    Ok(())
}

/// A name, and how to run it.
pub type Suite<T> = (&'static str, fn(&T) -> Result<()>);

/// Runs the chosen suites, or all if none is chosen. One that fails does not stop the rest.
pub fn run_suites<T>(suites: &[Suite<T>], chosen: &[&str], context: &T) -> Result<()> {
    if let Some(unknown) = chosen.iter().find(|&chosen| suites.iter().all(|(name, _)| name != chosen)) {
        bail!("there is no suite {unknown}");
    }
    let mut failed = Vec::new();
    for &(name, run) in suites.iter().filter(|(name, _)| chosen.is_empty() || chosen.contains(name)) {
        println!("== {name}");
        if let Err(error) = run(context) {
            eprintln!("{name}: {error:#}");
            failed.push(name);
        }
    }
    ensure!(failed.is_empty(), "failed: {}", failed.join(" "));
    Ok(())
}
