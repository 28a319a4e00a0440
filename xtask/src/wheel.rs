//! Builds wheels and archives that bring their own clang and LLVM, with their licences.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::cross::{Cross, PROCESSORS};
use crate::support::{copy, find_program, first_matching, prepend_to_path, root};
use crate::{llvm, python};

/// PyPI's limit.
const MAX_BYTES: u64 = 100_000_000;
const COMMON_LICENCES: &str = "/usr/share/common-licenses/";
/// Where auditwheel puts libraries. assay looks for clang beside its LLVM.
const LIBRARIES: &str = "metal_assay.libs";

/// A wheel in `target/wheels`, for this machine's processor and glibc.
pub fn build(sh: &Shell, options: &[&str]) -> Result<()> {
    find_program(&["dpkg"]).context("the wheel is built on Debian or Ubuntu, whose packages have the licences")?;
    let (options, scratch) =
        (if options.is_empty() { &["--profile", "python"] } else { options }, sh.create_temp_dir()?);
    let wheel = wheel(sh, None, options, scratch.path())?;
    sh.remove_path("target/wheels")?;
    publish(sh, &wheel, "target/wheels")
}

/// A wheel and an archive in `target/dist` for each of these processors, or for both. They need glibc 2.28.
pub fn distribute(sh: &Shell, profile: &str, chosen: &[&str]) -> Result<()> {
    ensure!(chosen.iter().all(|it| PROCESSORS.contains(it)), "the processors are {}", PROCESSORS.join(" and "));
    for processor in PROCESSORS.into_iter().filter(|it| chosen.is_empty() || chosen.contains(it)) {
        let (sh, scratch) = (&sh.clone(), sh.create_temp_dir()?);
        let cross = Cross::new(sh, processor)?;
        let options = ["--profile", profile, "--target", &cross.triple];
        let wheel = wheel(sh, Some(&cross), &options, scratch.path())?;
        publish(sh, &wheel, "target/dist")?;
        // With the module's package selected too, both share the features of their dependencies, and so their build.
        cmd!(sh, "cargo build {options...} --package assay-python --package metal-assay-cli --bin assay").run()?;
        let command = cross.work.join(&cross.triple).join(profile).join("assay");
        publish(sh, &archive(sh, &wheel, &command, processor, scratch.path())?, "target/dist")?;
    }
    Ok(())
}

fn wheel(sh: &Shell, cross: Option<&Cross>, options: &[&str], work: &Path) -> Result<PathBuf> {
    let tools = python::environment(sh, &["wheel"])?.join("bin");
    prepend_to_path(sh, &tools)?;
    cmd!(sh, "{tools}/maturin build --auditwheel skip --strip --out {work}/plain {options...}").run()?;
    let plain = first_matching(work, "plain/*.whl")?;
    cmd!(sh, "{tools}/wheel unpack --dest {work}/tree {plain}").run()?;
    let tree = first_matching(work, "tree/*")?;

    let (system, bundled) = (cross.map_or(Path::new("/"), |cross| &cross.system), work.join("llvm"));
    let files = llvm::gather(sh, system, &bundled)?;
    cross.iter().try_for_each(|cross| llvm::backport(sh, &files, &cross.compiler))?;
    copy(sh, bundled.join("clang"), tree.join(LIBRARIES).join("clang"))?;
    copy_licences(sh, system, &first_matching(&tree, "*.dist-info")?.join("licenses/bundled"))?;

    let packed = sh.create_dir(work.join("packed"))?;
    cmd!(sh, "{tools}/wheel pack --dest-dir {packed} {tree}").run()?;
    let packed = first_matching(&packed, "*.whl")?;
    // auditwheel picks the tag, as it can be told only those of this machine's processor.
    cmd!(sh, "{tools}/auditwheel repair --wheel-dir {work}/repaired {packed}").env("LD_LIBRARY_PATH", bundled).run()?;
    first_matching(work, if cross.is_some() { "repaired/*manylinux_2_28_*.whl" } else { "repaired/*.whl" })
}

/// The command, with the libraries and the licences of a wheel.
fn archive(sh: &Shell, wheel: &Path, command: &Path, processor: &str, work: &Path) -> Result<PathBuf> {
    cmd!(sh, "wheel unpack --dest {work}/whole {wheel}").run()?;
    let (tree, name) =
        (first_matching(work, "whole/*")?, format!("assay-{}-{processor}-linux", env!("CARGO_PKG_VERSION")));
    let (folder, licences) = (work.join(&name), first_matching(&tree, "*.dist-info/licenses")?);
    let program = sh.create_dir(folder.join("bin"))?.join("assay");
    cmd!(sh, "mv {tree}/{LIBRARIES} {licences} {folder}").run()?;
    cmd!(sh, "llvm-strip-22 -o {program} {command}").run()?;
    let llvm = first_matching(&folder.join(LIBRARIES), "libLLVM*")?;
    let (llvm, search_path) = (llvm.file_name().unwrap_or_default(), format!("$ORIGIN/../{LIBRARIES}"));
    cmd!(sh, "patchelf --replace-needed libLLVM.so.22.1 {llvm} {program}").run()?;
    cmd!(sh, "patchelf --force-rpath --set-rpath {search_path} {program}").run()?;
    cmd!(sh, "tar -C {work} --owner=0 --group=0 -czf {work}/{name}.tar.gz {name}").run()?;
    Ok(work.join(name + ".tar.gz"))
}

fn publish(sh: &Shell, file: &Path, directory: &str) -> Result<()> {
    let (size, path) = (file.metadata()?.len(), Path::new(directory).join(file.file_name().unwrap_or_default()));
    ensure!(size < MAX_BYTES, "{} has {size} bytes, and the limit is {MAX_BYTES}", path.display());
    copy(sh, file, root().join(&path))?;
    println!("{}: {} MB", path.display(), size / 1_000_000);
    Ok(())
}

fn copy_licences(sh: &Shell, system: &Path, directory: &Path) -> Result<()> {
    let mut common = BTreeSet::new();
    for (_, package) in llvm::FILES {
        let licence = sh.read_binary_file(system.join("usr/share/doc").join(package).join("copyright"))?;
        sh.write_file(directory.join(package), &licence)?;
        // Debian's files refer to the text of common licences.
        for rest in String::from_utf8_lossy(&licence).split(COMMON_LICENCES).skip(1) {
            let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c)).next().unwrap_or_default();
            common.insert(name.trim_end_matches(['.', '-']).to_owned());
        }
    }
    for name in common.into_iter().filter(|name| !name.is_empty()) {
        copy(sh, system.join(&COMMON_LICENCES[1..]).join(&name), directory.join("common-licenses").join(name))?;
    }
    Ok(())
}
