//! Makes `target/gpu-bundle`: the CUDA engine's tests or its benchmark, for a machine with no cargo, LLVM or network.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::llvm;
use crate::support::{copy, is_newer, matching, target};

/// The test programs that `scripts/gpu-bundle-run` starts.
const SUITES: [&str; 5] = ["api", "cli", "corpora", "engine", "stdlib"];
/// Below `target/tmp`, where the corpora suite unpacks them.
const PACKAGES: [&str; 4] = [
    "candle-metal-kernels-*/**/*",
    "llama-cpp-sys-2-0.1.161/llama.cpp/ggml/src/ggml-metal/**/*",
    "llama-cpp-sys-2-0.1.161/llama.cpp/ggml/src/ggml-common.h",
    "mlx-metal-*/mlx/include/mlx/backend/metal/**/*",
];

/// The two are built in different profiles and share no code, so a bundle stays smaller with only one.
pub enum Programs {
    Tests,
    Benchmark,
}

pub fn build(sh: &Shell, programs: Programs) -> Result<()> {
    let (bundle, scratch) = (sh.create_dir(target().join("gpu-bundle"))?, sh.create_temp_dir()?);
    let work = scratch.path();

    // This takes minutes, so it is kept for as long as clang is the same.
    if !is_newer(&bundle.join("llvm.tar.xz"), &Path::new("/").join(llvm::FILES[0].0)) {
        llvm::gather(sh, Path::new("/"), &work.join("llvm"))?
            .iter()
            .try_for_each(|file| erase_unwind_tables(sh, file))?;
        pack(sh, work, &["llvm"], &["--x86", "--lzma2=preset=6,dict=64MiB"], &bundle.join("llvm.tar.xz"))?;
    }
    let bin = sh.create_dir(work.join("bin"))?;
    gather_tests(sh, &bin)?;
    gather_sources(sh, work)?;
    if let Programs::Benchmark = programs {
        SUITES.iter().try_for_each(|suite| sh.remove_path(bin.join(suite)))?;
        let target = target();
        cmd!(sh, "cargo build --release --workspace").run()?;
        cmd!(sh, "strip -o {bin}/assay-bench {target}/release/assay-bench").run()?;
    }
    // The programs share most of their code. The dictionary holds them all, and `--x86` would make the copies differ.
    let folders = ["bin", "crates", "examples", "packages", "tests"];
    pack(sh, work, &folders, &["--lzma2=preset=6,dict=192MiB"], &bundle.join("tests.tar.xz"))?;
    sh.copy_file("scripts/gpu-bundle-run", bundle.join("run"))?;

    let size: u64 = matching(&bundle, "*.xz")?.iter().flat_map(|file| file.metadata()).map(|file| file.len()).sum();
    println!("gpu-bundle: copy {} ({} MiB) to the GPU's machine, and start its run", bundle.display(), size >> 20);
    Ok(())
}

/// LLVM throws no exceptions, and zeros take no room in an archive.
fn erase_unwind_tables(sh: &Shell, library: &Path) -> Result<()> {
    let file = File::options().write(true).open(library)?;
    for line in cmd!(sh, "objdump --section-headers {library}").read()?.lines() {
        if let [_, ".eh_frame" | ".eh_frame_hdr", size, _, _, offset, ..] = Vec::from_iter(line.split_whitespace())[..]
        {
            file.write_all_at(&vec![0; usize::from_str_radix(size, 16)?], u64::from_str_radix(offset, 16)?)?;
        }
    }
    Ok(())
}

/// The build is that of `make test`, so that little is compiled again.
fn gather_tests(sh: &Shell, directory: &Path) -> Result<()> {
    let messages = cmd!(sh, "cargo test --workspace --no-run --message-format json-render-diagnostics").read()?;
    let executables =
        Vec::from_iter(messages.split("\"executable\":\"").skip(1).filter_map(|rest| rest.split('"').next()));
    for suite in SUITES {
        let program = executables.iter().find(|path| path.contains(&format!("/deps/{suite}-")));
        let program = program.with_context(|| format!("cargo built no suite {suite}"))?;
        cmd!(sh, "strip -o {directory}/{suite} {program}").run()?;
    }
    let target = target();
    Ok(cmd!(sh, "strip -o {directory}/assay {target}/debug/assay").run()?)
}

fn gather_sources(sh: &Shell, work: &Path) -> Result<()> {
    cmd!(sh, "{work}/bin/corpora --quiet --ignored packages::").env_remove("CARGO_MANIFEST_DIR").run()?;
    let packages = target().join("tmp");
    for pattern in PACKAGES {
        let is_source = |file: &&PathBuf| file.extension().is_some_and(|end| end == "metal" || end == "h");
        for file in matching(&packages, pattern)?.iter().filter(is_source) {
            copy(sh, file, work.join("packages").join(file.strip_prefix(&packages)?))?;
        }
    }
    let corpora = "crates/metal-assay/tests/corpora";
    let files =
        cmd!(sh, "git ls-files -z tests examples crates/cli/explain {corpora}/instances {corpora}/programs").read()?;
    files.split_terminator('\0').try_for_each(|file| copy(sh, file, work.join(file)))
}

fn pack(sh: &Shell, work: &Path, folders: &[&str], filters: &[&str], archive: &Path) -> Result<()> {
    cmd!(sh, "tar -C {work} -cf {work}/part.tar --sort=name {folders...}").run()?;
    cmd!(sh, "xz --force -T1 {filters...} {work}/part.tar").run()?;
    Ok(cmd!(sh, "mv {work}/part.tar.xz {archive}").run()?)
}
