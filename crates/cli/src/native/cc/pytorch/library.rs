//! The library that stands in for PyTorch's MPS back end, and the refusal of the functions that it lacks.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use assay_cache::Key;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol};

use super::PyTorch;
use crate::failure::Failure;
use crate::native::cc::{AS_CXX, clang, with_sdk};
use crate::native::platform::pattern;
use crate::native::{Sdk, status_of, unusable};

/// A process loads one library of this name, so all its extensions share one stream.
const NAME: &str = "libassay_pytorch.so";

impl PyTorch {
    /// They go after the program's own. The library is compiled if it is not current.
    pub fn link_flags(&self, sdk: &Sdk) -> Result<Vec<OsString>, Failure> {
        let sources = walkdir::WalkDir::new(sdk.path("pytorch/src")).sort_by_file_name().into_iter().flatten();
        let sources = sources.map(walkdir::DirEntry::into_path).chain([sdk.path("pytorch/include/assay/pytorch.h")]);
        let stamp = Key::of(Vec::from_iter(sources.filter_map(|path| fs::read(path).ok()))).to_string();
        let (_lock, known) = (self.lock()?, self.folder.join("stamp"));
        if fs::read_to_string(&known).ok().as_ref() != Some(&stamp) {
            self.compile_library(sdk)?;
            fs::write(known, stamp).map_err(unusable)?;
        }
        let mut flags = Vec::from(["-Wl,--push-state,--no-as-needed".into(), self.folder.join(NAME).into()]);
        // Apple's linker can leave PyTorch's symbols to be found in the process, so a build need not name its libraries.
        flags.push("-Wl,--as-needed".into());
        flags.extend(self.libraries(&["c10", "torch_cpu", "torch_python"]).map(OsString::from));
        flags.extend(["-Wl,--pop-state,-rpath".into(), "-Xlinker".into(), self.folder.clone().into()]);
        Ok(flags)
    }

    fn libraries(&self, names: &[&str]) -> impl Iterator<Item = PathBuf> {
        let folder = self.include.with_file_name("lib");
        names.iter().map(move |name| folder.join(format!("lib{name}.so"))).filter(|library| library.exists())
    }

    fn compile_library(&self, sdk: &Sdk) -> Result<(), Failure> {
        let (mut command, staged) = (with_sdk(sdk)?, self.folder.join("staged.so"));
        // Without lines of its own, a finding names the line of the extension that called it.
        command.args([AS_CXX, "-std=c++20", "-g0", "-w", "-fPIC", "-shared"]).args(self.compile_flags(sdk));
        for folder in [self.include.clone(), self.include.join("torch/csrc/api/include")] {
            command.arg("-isystem").arg(folder);
        }
        command.arg(sdk.path("pytorch/src/library.mm")).arg("-o").arg(&staged).arg(format!("-Wl,-soname,{NAME}"));
        command.args(self.libraries(&["c10", "torch_cpu"])).arg("-lMetal").arg(sdk.flag("-Wl,-rpath,", "lib"));
        if status_of(&mut command)? != 0 {
            return Err(Failure::not_yet("extensions of this version of PyTorch"));
        }
        // A running program keeps the old file.
        fs::rename(staged, self.folder.join(NAME)).map_err(unusable)
    }

    /// An object that has each function of MPS which `linked` needs and the library lacks. A call of one is refused.
    pub fn refusals(&self, linked: &Path, scratch: &Path) -> Result<Option<PathBuf>, Failure> {
        let (of_mps, known) = (pattern(r"^_ZNK?2at(6native)?3mps\w+$"), symbols(&self.folder.join(NAME), false));
        let lacking =
            symbols(linked, true).into_iter().filter(|it| of_mps.is_match(it.as_bytes()) && !known.contains(it));
        let functions = String::from_iter(lacking.map(|name| {
            format!(
                "__attribute__((visibility(\"hidden\"))) void {name}(void) {{ assay_refuse_symbol(\"{name}\"); }}\n"
            )
        }));
        if functions.is_empty() {
            return Ok(None);
        }
        let (source, object) = (scratch.join("refusals.c"), scratch.join("refusals.o"));
        fs::write(&source, format!("void assay_refuse_symbol(const char *);\n{functions}")).map_err(unusable)?;
        let status = status_of(Command::new(clang()?).args(["-c", "-fPIC"]).arg(source).arg("-o").arg(&object))?;
        Ok((status == 0).then_some(object))
    }
}

/// The dynamic symbols that a library needs, or those that it has.
fn symbols(library: &Path, undefined: bool) -> BTreeSet<String> {
    let bytes = fs::read(library).unwrap_or_default();
    let Ok(file) = ElfFile64::<Endianness>::parse(&*bytes) else { return BTreeSet::new() };
    let chosen = file.dynamic_symbols().filter(|symbol| symbol.is_undefined() == undefined);
    chosen.filter_map(|symbol| symbol.name().ok().map(String::from)).collect()
}
