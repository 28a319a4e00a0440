//! Where the functions of a library come from, and which front end reads them.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use assay_air::{BinaryLibrary, Labelled, is_binary};
use assay_frontend::{Options, Source, Unit};
use assay_module::Provider;

use crate::memory::Context;
use crate::program::archive::{self, unreadable};
use crate::{CompileOptions, Error, Result, SourceArchive};

pub(crate) enum Origin {
    /// A source, and how it is compiled.
    Source(Source, Options),
    Binary(Arc<BinaryLibrary>),
}

impl Origin {
    /// A file is a source, unless its first bytes or its name say that it is a library.
    pub fn of_file(device: &Context, path: &Path, options: &CompileOptions) -> Result<Vec<Self>> {
        let is_named = path.extension().is_some_and(|extension| extension == "metallib" || extension == "air");
        // What is read from a pipe would be lost.
        if is_named || path.is_file() && start_of(path).is_ok_and(|start| is_binary(&start)) {
            return Self::of_library(device, path);
        }
        Ok(vec![Self::Source(Source::File(path.into()), options.for_frontend(device.options().device))])
    }

    /// A file that Apple's compiler or `assay xcrun` has written.
    pub fn of_library(device: &Context, path: &Path) -> Result<Vec<Self>> {
        if start_of(path)?.starts_with(archive::HEADING) {
            return Self::of_data(device, &std::fs::read(path).map_err(|error| unreadable(path, &error))?);
        }
        Ok(vec![Self::Binary(BinaryLibrary::open(path).map_err(Error::from_frontend)?.into())])
    }

    /// The bytes of such a file.
    pub fn of_data(device: &Context, data: &[u8]) -> Result<Vec<Self>> {
        if data.starts_with(archive::HEADING) {
            return SourceArchive::from_bytes(data)?.unpack(device);
        }
        Ok(vec![Self::Binary(BinaryLibrary::from_bytes(data).map_err(Error::from_frontend)?.into())])
    }

    pub(super) fn provider(&self) -> std::result::Result<Arc<dyn Provider>, assay_module::Error> {
        Ok(match self {
            Self::Source(source, options) => Arc::new(Labelled(Unit::open(source, options)?)),
            Self::Binary(library) => library.clone(),
        })
    }
}

fn start_of(path: &Path) -> Result<Vec<u8>> {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(archive::HEADING.len() as u64).read_to_end(&mut start));
    read.map(|_| start).map_err(|error| unreadable(path, &error))
}
