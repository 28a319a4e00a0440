//! A binary library whose functions are lowered on demand.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use assay_cache::Key;
use assay_frontend::Toolchain;
use assay_module::{Diagnostic, Error, Module, Provider};
use sha2::{Digest, Sha256};

use crate::assembly::Assembly;
use crate::container::{self, Function};
use crate::folder::Folder;
use crate::{lower, positions, reflect};

/// A `.metallib`, a Mach-O file that embeds some, or one module of AIR. It is `Send` and `Sync`.
///
/// Opening it reads only the list of functions. What is made of each is cached on disk.
pub struct BinaryLibrary {
    /// What messages call it.
    name: String,
    bytes: Bytes,
    functions: HashMap<String, Function>,
    kernel_names: Vec<String>,
    visible_names: Vec<String>,
    key: Key,
    folder: Folder,
}

enum Bytes {
    /// A map would end the process if the file were cut short, as a build that replaces it does.
    File(File, PathBuf),
    Memory(Vec<u8>),
}

impl BinaryLibrary {
    /// Lists the functions of a file.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let failed = |source| Error::Io { path: path.into(), source };
        let (name, file) = (path.display().to_string(), File::open(path).map_err(failed)?);
        // SAFETY: the map is only read, every place in it is checked, and it is gone once the list has been read.
        let map = unsafe { memmap2::Mmap::map(&file) }.map_err(failed)?;
        Self::new(list(&name, &map)?, name, Bytes::File(file, path.into()))
    }

    /// Lists the functions in the bytes of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let name = "the data".to_owned();
        Self::new(list(&name, bytes)?, name, Bytes::Memory(bytes.to_vec()))
    }

    fn new(mut listed: Vec<Function>, name: String, bytes: Bytes) -> Result<Self, Error> {
        // A universal file has each function once for each of its processors.
        let mut seen = HashSet::new();
        listed.retain(|function| seen.insert(function.name.clone()));
        let names =
            |is_kernel| listed.iter().filter(|it| it.is_kernel == is_kernel).map(|it| it.name.clone()).collect();
        let (kernel_names, visible_names, key) = (names(true), names(false), Key::of(&listed));
        let functions = listed.into_iter().map(|function| (function.name.clone(), function)).collect();
        Ok(Self { name, bytes, functions, kernel_names, visible_names, key, folder: Folder::of(key)? })
    }

    /// The AIR of a function, which by itself is a file that [`open`](Self::open) takes.
    pub fn air(&self, name: &str) -> Result<Vec<u8>, Error> {
        let function = self.functions.get(name).ok_or_else(|| Error::NoSuchKernel(name.into()))?;
        let air = self.read(&function.module)?;
        if function.hash.is_some_and(|hash| hash != *Sha256::digest(&air)) {
            return Err(self.damaged(name, "does not match its hash"));
        }
        if !container::is_bitcode(&air) {
            return Err(Error::Limit(format!("compressed functions in binary libraries, such as `{name}`,")));
        }
        Ok(air)
    }

    fn read(&self, range: &Range<u64>) -> Result<Vec<u8>, Error> {
        match &self.bytes {
            Bytes::Memory(all) => Ok(all[range.start as usize..range.end as usize].to_vec()),
            Bytes::File(file, path) => {
                let mut bytes = vec![0; (range.end - range.start) as usize];
                file.read_exact_at(&mut bytes, range.start).map(|()| bytes).map_err(|source| match source.kind() {
                    io::ErrorKind::UnexpectedEof => Error::Library(format!("{} has changed while open", self.name)),
                    _ => Error::Io { path: path.clone(), source },
                })
            }
        }
    }

    fn damaged(&self, function: &str, how: &str) -> Error {
        Error::Library(format!("{} is damaged: the code of `{function}` {how}", self.name))
    }

    /// The module, and the files that its positions name.
    fn lower(&self, function: &Function, air: &[u8]) -> Result<(Module, Vec<PathBuf>), Error> {
        let mut assembly = Assembly::of(air)?;
        let sources = function.sources.as_ref().map(|range| self.read(range)).transpose()?;
        let files = positions::add(&mut assembly, &self.folder, &function.name, sources.as_deref())?;
        let module = lower::function(&assembly, &function.name)?;
        if module.visible.is_some() == function.is_kernel {
            return Err(Error::Library("is of another kind than the list says".into()));
        }
        Ok((module, files))
    }
}

fn list(name: &str, file: &[u8]) -> Result<Vec<Function>, Error> {
    if !container::is_bitcode(file) {
        return container::functions(file).map_err(|what| Error::Library(format!("{name} {what}")));
    }
    let names = Assembly::of(file).and_then(|assembly| Ok(reflect::function_names(&assembly.parse()?)));
    let names = names.map_err(|error| match error {
        Error::Library(how) => Error::Library(format!("{name} is damaged: its code {how}")),
        other => other,
    })?;
    let (module, hash, constants) = (0..file.len() as u64, Some(Sha256::digest(file).into()), Some(Key::of(())));
    let whole = Function { module, hash, constants, ..Function::default() };
    Ok(names.into_iter().map(|(name, is_kernel)| Function { name, is_kernel, ..whole.clone() }).collect())
}

impl Provider for BinaryLibrary {
    fn warnings(&self) -> &[Diagnostic] {
        &[]
    }

    fn kernel_names(&self) -> &[String] {
        &self.kernel_names
    }

    fn visible_names(&self) -> &[String] {
        &self.visible_names
    }

    fn has_separate_kernels(&self) -> bool {
        true
    }

    fn compile(&self, name: &str) -> Result<Module, Error> {
        let (air, function) = (self.air(name)?, &self.functions[name]);
        let compiler = (env!("AIR_FINGERPRINT"), Toolchain::find()?.identity());
        let key = Key::of((compiler, self.key, &self.folder.0, name, &air));
        if let Some(((module, files), bitcode)) = key.load::<(Module, Vec<PathBuf>)>()
            && files.iter().all(|file| file.exists())
        {
            return Ok(Module { bitcode, ..module });
        }
        let lowered = self.lower(function, &air).map_err(|error| match error {
            Error::Library(how) => self.damaged(name, &how),
            other => other,
        })?;
        key.store(&lowered, &lowered.0.bitcode);
        Ok(lowered.0)
    }

    fn compile_all(&self) -> Result<Module, Error> {
        let (mut sets, mut names, mut all) = (HashSet::new(), HashSet::new(), Module::default());
        let is_new = |name: &&String| self.functions[*name].constants.is_some_and(|set| sets.insert(set));
        for name in self.kernel_names.iter().chain(&self.visible_names).filter(is_new) {
            match self.compile(name) {
                Ok(module) => {
                    all.constants.extend(module.constants.into_iter().filter(|it| names.insert(it.name.clone())))
                }
                // The kernel is refused once it is asked for.
                Err(Error::Unsupported { .. } | Error::Limit(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(all)
    }

    fn compile_exports(&self) -> Result<Module, Error> {
        Err(Error::Limit("binary libraries as dynamic libraries, or beside sources that need their functions,".into()))
    }
}
