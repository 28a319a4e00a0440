//! Tells `assay exec` what a device does, if the program runs under it.

use std::fs::File;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;
use std::{env, process};

use assay_report::journal::{Entry, Event, JOURNAL, PYTEST_JOURNAL};

/// One device's voice in the files that all processes share.
pub(crate) struct Journal(Option<(&'static [File], String)>);

impl Journal {
    /// There is none outside `assay exec` and pytest, or in a process that has outlived them.
    pub fn from_env() -> Self {
        static FILES: OnceLock<Vec<File>> = OnceLock::new();
        static DEVICES: AtomicU64 = AtomicU64::new(0);
        let open = |variable| File::options().append(true).open(env::var_os(variable)?).ok();
        let files = FILES.get_or_init(|| [JOURNAL, PYTEST_JOURNAL].into_iter().filter_map(open).collect());
        Self((!files.is_empty()).then(|| {
            // The time is there because process ids are reused.
            let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
            (&files[..], format!("{}.{time}.{}", process::id(), DEVICES.fetch_add(1, Ordering::Relaxed)))
        }))
    }

    pub fn record(&self, event: impl FnOnce() -> Event) {
        let Some((files, device)) = &self.0 else { return };
        let line = Entry { device: device.clone(), event: event() }.to_line();
        // One write to a file that is open for appending, so the lines of several processes do not mix.
        if let Err(error) = files.iter().try_for_each(|mut file| file.write_all(line.as_bytes())) {
            eprintln!("assay: cannot record findings for `assay exec`, so the run would look clean: {error}");
            process::exit(2);
        }
    }
}
