//! The sources of a captured job.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::{fs, io};

use assay_frontend::{Options, Source};
use assay_report::normalized;
use toml::{Table, Value};

use super::table;
use crate::Function;
use crate::program::archive::Entry;
use crate::program::library::Origin;

#[derive(Default)]
pub(super) struct Sources {
    sources: Vec<(Source, Options)>,
    /// The modules of the kernels that come from binary libraries.
    modules: Vec<Vec<u8>>,
}

impl Sources {
    pub fn add(&mut self, function: &Function) {
        match function.origin.as_deref() {
            Some(Origin::Source(source, options)) => {
                let is_known = self.sources.iter().any(|known| (&known.0, &known.1) == (source, options));
                self.sources.extend((!is_known).then(|| (source.clone(), options.clone())));
            }
            Some(Origin::Binary(library)) => {
                self.modules.extend(library.air(function.name()).ok().filter(|air| !self.modules.contains(air)));
            }
            None => {}
        }
    }

    /// Copies each with its headers, and gives the job's keys for them.
    pub fn write(&self, directory: &Path) -> io::Result<Table> {
        let (mut sources, mut include) = (Vec::new(), Vec::new());
        for (number, origin) in self.sources.iter().enumerate() {
            let entry = Entry::new(&origin.0, &origin.1)?;
            let whole =
                |path: &PathBuf| normalized(if path.as_os_str().is_empty() { Path::new("source.metal") } else { path });
            let mut root = whole(&entry.main);
            while !entry.files.keys().all(|path| whole(path).parent().is_some_and(|parent| parent.starts_with(&root)))
                && root.pop()
            {}
            let folder = PathBuf::from(format!("source-{}", number + 1));
            let moved = |path: &PathBuf| Some(folder.join(whole(path).strip_prefix(&root).ok()?));
            for (path, copy) in entry.files.keys().filter_map(|path| Some((path, directory.join(moved(path)?)))) {
                fs::create_dir_all(copy.parent().unwrap_or(directory))?;
                fs::write(copy, entry.text(path))?;
            }
            include.extend(entry.include.iter().filter_map(moved).filter(|path| directory.join(path).is_dir()));
            let mut main = moved(&entry.main).unwrap_or_default();
            // A job has one set of macros, and each source may have had its own.
            if !entry.defines.is_empty() {
                let defines: String =
                    entry.defines.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect();
                let outer = folder.with_extension("metal");
                fs::write(directory.join(&outer), format!("{defines}#include \"{}\"\n", main.display()))?;
                main = outer;
            }
            sources.push(main);
        }
        for (module, number) in self.modules.iter().zip(1..) {
            let name = PathBuf::from(format!("kernel-{number}.air"));
            fs::write(directory.join(&name), module)?;
            sources.push(name);
        }
        let list =
            |paths: Vec<PathBuf>| Value::from(paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>());
        let options = self.sources.last().map(|origin| origin.1.clone()).unwrap_or_default();
        let name = |setting: &dyn Debug| Value::from(format!("{setting:?}").to_lowercase());
        Ok(table([
            ("source", list(sources)),
            ("include", list(include)),
            ("math", name(&options.math)),
            ("math_functions", name(&options.math_functions)),
            ("fp_contract", name(&options.fp_contract)),
            ("std", options.language_version.to_string().into()),
        ]))
    }
}
