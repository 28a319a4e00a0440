//! Installs assay as its users do, each time into a fresh place outside the checkout, and runs an example there.
//!
//! `wheel` takes the wheel of `make wheel`, and `pip` and `cargo` build HEAD.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use xshell::{Shell, cmd};

use crate::cross::{self, Cross, Emulator, PROCESSORS};
use crate::python;
use crate::support::{self, first_matching, matching, root};

fn write_examples(sh: &Shell, work: &Path) -> Result<()> {
    let (root, readme) = (root(), sh.read_file("README.md")?);
    let example = readme.split("```").find_map(|block| block.strip_prefix("python\n"));
    sh.write_file(work.join("example.py"), example.context("README.md has no Python example")?)?;
    cmd!(sh, "cp -r {root}/examples/indirect-accumulate {work}/job").run()?;
    Ok(cmd!(sh, "cp -r {root}/examples/objc-negate {work}/objc").run()?)
}

pub fn test(sh: &Shell, ways: &[&str]) -> Result<()> {
    let (root, scratch) = (root(), sh.create_temp_dir()?);
    let work = &scratch.path().canonicalize()?;
    write_examples(sh, work)?;
    let _inside = sh.push_dir(work);

    for &way in ways {
        // Nothing is compiled yet, so clang has to run.
        sh.set_var("ASSAY_CACHE_DIR", work.join(format!("cache-{way}")));
        // cargo never looks for changes in a checkout from git, and would take the crates of another build for its own.
        let build = |command: xshell::Cmd| command.env_remove("CARGO_TARGET_DIR").run();
        match way {
            "wheel" => from_wheel(sh)?,
            "pip" => {
                cmd!(sh, "python3 -m venv pip").run()?;
                build(cmd!(sh, "{work}/pip/bin/pip install --quiet git+file://{root}"))?;
                cmd!(sh, "{work}/pip/bin/python example.py").run()?;
            }
            "cargo" => {
                build(cmd!(sh, "cargo install --quiet --locked --root cargo --git file://{root} metal-assay-cli"))?
            }
            _ => bail!("there is no way to install called {way}"),
        }
        let assay = work.join(way).join("bin/assay");
        cmd!(sh, "{assay} run job/fixed.toml").run()?;
        cmd!(sh, "{assay} cc -fobjc-arc objc/fixed.m -o objc/fixed").run()?;
        cmd!(sh, "{assay} exec -- objc/fixed").run()?;
        println!("test-install: {way} passed");
    }
    Ok(())
}

fn from_wheel(sh: &Shell) -> Result<()> {
    let (work, wheel) = (sh.current_dir(), first_matching(&root(), "target/wheels/*.whl")?);
    cmd!(sh, "python3 -m venv wheel").run()?;
    cmd!(sh, "{work}/wheel/bin/pip install --quiet {wheel}").run()?;
    // The loader's log shows whether the system's LLVM is used.
    let example = cmd!(sh, "{work}/wheel/bin/python example.py").env("PATH", "/nonexistent");
    example.env("LD_DEBUG", "files").env("LD_DEBUG_OUTPUT", work.join("loaded")).run()?;
    let log = matching(&work, "loaded.*")?.into_iter().map(|file| sh.read_file(file)).collect::<Result<String, _>>()?;
    let loaded = Vec::from_iter(log.lines().filter_map(|line| Some(line.split_once("calling init: ")?.1)));
    ensure!(loaded.iter().any(|path| path.contains("libclang-cpp")), "clang did not run");
    for path in loaded.into_iter().filter(|path| path.contains("libLLVM") || path.contains("libclang")) {
        ensure!(PathBuf::from(path).starts_with(work.join("wheel")), "the system's {path} was loaded");
    }
    Ok(())
}

/// Runs what `make dist` has built on Debian 11, with no LLVM and no compiler, and again with glibc 2.28 in its place.
pub fn test_distribution(sh: &Shell, chosen: &[&str]) -> Result<()> {
    for processor in PROCESSORS.into_iter().filter(|it| chosen.is_empty() || chosen.contains(it)) {
        let (cross, scratch) = (Cross::new(&sh.clone(), processor)?, sh.create_temp_dir()?);
        let (system, old_system) = (&scratch.path().join("debian"), &cross.old_system);
        cross::unpack_debian(sh, processor, "bullseye", "coreutils,libstdc++6,zlib1g", system)?;
        install_distribution(sh, processor, &sh.create_dir(system.join("opt"))?)?;
        let emulator = &Emulator::new(sh, processor)?;
        run_inside(sh, emulator, system, "2.31", "")?;

        cmd!(sh, "cp -a --remove-destination {old_system}/lib64 {system}").run()?;
        cmd!(sh, "ln -sf ../lib64/ld-2.28.so {system}/lib/ld-linux-aarch64.so.1").run()?;
        run_inside(
            sh,
            emulator,
            system,
            "2.28",
            &format!("/lib64:/lib/{processor}-linux-gnu:/usr/lib/{processor}-linux-gnu"),
        )?;
        println!("test-dist: {processor} passed");
    }
    Ok(())
}

/// Python is conda-forge's, as that of Debian 11 is too old.
fn install_distribution(sh: &Shell, processor: &str, directory: &Path) -> Result<()> {
    let built = |end| first_matching(&root(), &format!("target/dist/*{processor}*.{end}"));
    let (wheel, archive, tools) = (built("whl")?, built("tar.gz")?, python::environment(sh, &["wheel"])?.join("bin"));
    let (shown, tag) = (cmd!(sh, "{tools}/auditwheel show {wheel}").read()?, format!("manylinux_2_28_{processor}"));
    ensure!(shown.contains(&format!("\"{tag}\"")), "auditwheel does not confirm {tag}:\n{shown}");
    write_examples(sh, directory)?;
    cmd!(sh, "tar -xf {archive} -C {directory} --strip-components 1").run()?;
    let _for_it = sh.push_env("CONDA_SUBDIR", cross::conda_platform(processor));
    support::create_conda_environment(sh, &directory.join("python"), &["python=3.11"])?;
    let options = ["--quiet", "--python-version=3.11", "--only-binary=:all:", "--platform", &tag];
    Ok(cmd!(sh, "{tools}/pip install {options...} --target {directory}/site {wheel}").run()?)
}

fn run_inside(sh: &Shell, emulator: &Emulator, system: &Path, glibc: &str, libraries: &str) -> Result<()> {
    // The loader finds the libraries beside a program through /proc.
    let enter = "mkdir -p $0/dev $0/proc $0/tmp; mount --rbind /dev $0/dev; mount --rbind /proc $0/proc; exec unshare --root=$0 --wd=/opt \"$@\"";
    let is_that_glibc = format!("import os; assert os.confstr('CS_GNU_LIBC_VERSION') == 'glibc {glibc}'");
    let load_metal = "import ctypes; ctypes.CDLL('libMetal.so').MTLCreateSystemDefaultDevice()";
    let commands: [&[&str]; _] = [
        &["python/bin/python", "-c", &is_that_glibc],
        &["python/bin/python", "example.py"],
        &["bin/assay", "run", "job/fixed.toml"],
        &["bin/assay", "exec", "--", "python/bin/python", "-c", load_metal],
    ];
    for (number, command) in commands.into_iter().enumerate() {
        let variables = ["PYTHONPATH=site", "ASSAY_COMPILE=always", &format!("LD_LIBRARY_PATH={libraries}")];
        // Nothing is compiled yet, so clang has to run.
        let home = format!("HOME=/tmp/{glibc}-{number}");
        let start = emulator.command(sh, "sh").args(["-ec", enter]).arg(system);
        let model = format!("QEMU_CPU={}", emulator.model());
        start.args(["/usr/bin/env", "-i", &home, &model]).args(variables).args(command).run()?;
    }
    Ok(())
}
