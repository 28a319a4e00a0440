//! Writes generated code to files, for work on assay itself.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The variable that names the folder.
const FOLDER: &str = "ASSAY_DUMP_IR";

/// Whether [`dump`] writes anything.
pub fn is_dumping() -> bool {
    std::env::var_os(FOLDER).is_some()
}

/// Writes the forms of one kernel's code, each with the end of its file's name.
pub fn dump(forms: &[(&str, &[u8])]) -> Result<(), String> {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let Some(folder) = std::env::var_os(FOLDER).map(PathBuf::from) else { return Ok(()) };
    let number = COUNT.fetch_add(1, Ordering::Relaxed);
    let write = |(end, bytes): &(&str, &[u8])| std::fs::write(folder.join(format!("{number}.{end}")), bytes);
    let written = std::fs::create_dir_all(&folder).and_then(|()| forms.iter().try_for_each(write));
    written.map_err(|error| format!("{FOLDER}: {error}"))
}
