//! The folder that a Mac's owner runs, a test of that with assay in the place of the Mac, and a check of the code for macOS.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::support::{copy, matching, prepend_to_path, root, rust_for, target, write_script};

pub fn build(sh: &Shell, assay: &str) -> Result<PathBuf> {
    let folder = target().join("mac-check");
    sh.remove_path(&folder)?;
    copy(sh, "tests/mac/run.sh", folder.join("run.sh"))?;
    let name = |path: Option<&Path>| Some(path?.file_stem()?.to_string_lossy().into_owned());
    for job in matching(&root(), "tests/cases/*/good.toml")? {
        let own = folder.join(format!("case-{}", name(job.parent()).context("a case has a folder")?));
        let case = job.with_file_name("");
        cmd!(sh, "cp -r {case} {own}").quiet().run()?;
        sh.copy_file(job, own.join("job.toml"))?;
    }
    for probe in matching(&root(), "tests/mac/*/*.metal")? {
        let own = folder.join(
            name(probe.parent())
                .zip(name(Some(&probe)))
                .map(|(kind, it)| format!("{kind}-{it}"))
                .context("a probe has a name")?,
        );
        copy(sh, probe.with_file_name("job.toml"), own.join("job.toml"))?;
        sh.copy_file(probe, own.join("probe.metal"))?;
    }
    let jobs = matching(&folder, "*/job.toml")?;
    for job in &jobs {
        let program = job.with_file_name("main.m");
        cmd!(sh, "{assay} export {job} --output {program}").quiet().run()?;
    }
    println!("{} has {} programs. Copy it to a Mac, and run `sh run.sh` in it.", folder.display(), jobs.len());
    Ok(folder)
}

pub fn test(sh: &Shell, assay: &str) -> Result<()> {
    let (folder, program) = (build(sh, assay)?, "language-mul24");
    let compare = || {
        // Some probes are faults by assay's rules.
        cmd!(sh, "{assay} exec --as-mac --device m5 -- sh {folder}/run.sh").ignore_status().ignore_stderr().run()?;
        anyhow::Ok(cmd!(sh, "{assay} compare {folder}/results.txt").ignore_status().read()?)
    };
    // This Mac keeps 24 bits of an operand.
    let planted = folder.join(program).join("main.m");
    sh.write_file(&planted, sh.read_file(&planted)?.replace("mul24(wide,", "mul24(wide & 0xffffff,"))?;
    let rows = compare()?;
    println!("{rows}");
    let differing = Vec::from_iter(rows.lines().filter_map(|row| row.strip_prefix("DIFFERS ")));
    ensure!(differing == [program], "only {program} should differ");
    build(sh, assay).map(drop)
}

/// Has the compiler check the command, and so the engine and the host model, for a Mac. Nothing is linked.
pub fn check_for_macos(sh: &Shell) -> Result<()> {
    const TRIPLE: &str = "aarch64-apple-darwin";
    prepend_to_path(sh, &rust_for(sh, TRIPLE, "1.96.0")?)?;
    // The C files of some dependencies would need Apple's headers. A check uses none of their code, so each counts as empty.
    let work = target().join("macos");
    let skips =
        r#"for word; do shift; case $word in *.c) word=/dev/null; set -- "$@" -xc ;; esac; set -- "$@" "$word"; done"#;
    write_script(sh, &work.join("clang"), &format!(r#"sh -c '{skips}; exec clang-22 -w "$@"' clang"#))?;
    let check = cmd!(sh, "cargo check --package metal-assay-cli --target {TRIPLE}").env("CARGO_TARGET_DIR", &work);
    Ok(check.env("CC_aarch64_apple_darwin", work.join("clang")).env("AR_aarch64_apple_darwin", "llvm-ar-22").run()?)
}
