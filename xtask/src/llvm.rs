//! clang and its libraries, which a wheel and the GPU bundle carry.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::elf::{self, Unused};
use crate::support::{copy, first_matching};

/// A solver, a line editor, the reader of Windows manifests, and the calls of LLVM's own interpreter.
const UNUSED: [Unused; 4] =
    [("libz3.", &["Z3_"]), ("libedit.", &["el_", "history"]), ("libxml2.", &["xml"]), ("libffi.", &["ffi_"])];
/// Each file as Debian places it, with its package. Every manylinux system has the other libraries that these need.
pub const FILES: [(&str, &str); 4] = [
    ("usr/lib/llvm-22/bin/clang", "clang-22"),
    ("usr/lib/llvm-22/lib/libclang-cpp.so.22.1", "libclang-cpp22"),
    ("usr/lib/*-linux-gnu/libLLVM.so.22.1", "libllvm22"),
    ("usr/lib/*-linux-gnu/libzstd.so.1", "libzstd1"),
];
/// The newest symbol versions of manylinux_2_28.
const NEWEST: [(&str, &[u32]); 3] = [("GLIBC", &[2, 28]), ("GLIBCXX", &[3, 4, 24]), ("CXXABI", &[1, 3, 11])];
const COMPATIBILITY: &str = "libassay_compat.so";

/// Copies them from the system below `system` into one directory. Kernels include only assay's own headers, so clang
/// needs no more.
pub fn gather(sh: &Shell, system: &Path, directory: &Path) -> Result<Vec<PathBuf>> {
    let gather = |(pattern, _): (&str, &str)| {
        let from = first_matching(system, pattern)?;
        let to = directory.join(from.file_name().unwrap_or_default());
        copy(sh, from, &to)?;
        elf::relax_imports(&to, &UNUSED, |_| false).map(|()| to)
    };
    FILES.into_iter().map(gather).collect()
}

/// Makes Debian 12's files run with glibc 2.28 and the C++ library of its time. `compiler` links against that glibc.
pub fn backport(sh: &Shell, files: &[PathBuf], compiler: &Path) -> Result<()> {
    let (library, names) = (files[0].with_file_name(COMPATIBILITY), files[0].with_file_name("names"));
    // glibc 2.34 has taken these three into libc, and the files no longer name them.
    cmd!(
        sh,
        "{compiler} -O2 -shared -fPIC -fexceptions xtask/src/compat.c -o {library} -Wl,-soname,{COMPATIBILITY}
         -Wl,--no-as-needed -lpthread -ldl -lrt"
    )
    .run()?;
    let symbols = cmd!(sh, "llvm-nm-22 --dynamic --defined-only --just-symbol-name {library}").read()?;
    let replaced = symbols.lines().filter_map(|symbol| symbol.strip_prefix("assay_"));
    sh.write_file(&names, String::from_iter(replaced.map(|name| format!("{name} assay_{name}\n"))))?;
    for file in files {
        elf::relax_imports(file, &[], is_too_new)?;
        cmd!(sh, "patchelf --rename-dynamic-symbols {names} {file}").run()?;
        cmd!(sh, "patchelf --add-needed {COMPATIBILITY} {file}").run()?;
    }
    Ok(sh.remove_path(names)?)
}

fn is_too_new(version: &str) -> bool {
    let (name, number) = version.split_once('_').unwrap_or_default();
    let number = Vec::from_iter(number.split('.').flat_map(str::parse::<u32>));
    NEWEST.iter().any(|&(known, newest)| known == name && *number > *newest)
}
