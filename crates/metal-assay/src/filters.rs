//! The kernel pattern and the suppressions of a device, and which of them have matched nothing.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use std::sync::OnceLock;
use std::{env, process};

use assay_report::journal::JOURNAL;
use assay_report::{Filter, Finding};
use glob::Pattern;
use parking_lot::Mutex;

use crate::options::kernel_pattern;
use crate::{Options, Result};

pub(crate) struct Filters {
    kernels: Option<Pattern>,
    /// The names that users gave to kernels which a framework names otherwise.
    aliases: Mutex<HashMap<String, BTreeSet<String>>>,
    unmatched: Mutex<Vec<Filter>>,
}

impl Filters {
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self {
            kernels: options.kernel.as_deref().map(kernel_pattern).transpose()?,
            aliases: Mutex::default(),
            unmatched: Mutex::new(options.filters()),
        })
    }

    pub fn unmatched(&self) -> Vec<Filter> {
        self.unmatched.lock().clone()
    }

    pub fn add_alias(&self, kernel: &str, alias: &str) {
        self.aliases.lock().entry(kernel.into()).or_default().insert(alias.into());
    }

    /// The user's name for a kernel.
    pub fn name_of(&self, kernel: &str) -> String {
        self.aliases.lock().get(kernel).and_then(BTreeSet::first).map_or(kernel, |alias| alias).into()
    }

    /// Has a finding's text call its kernel by the user's name.
    pub fn rename(&self, finding: &mut Finding) {
        if let Some(kernel) = finding.kernel.clone().filter(|kernel| self.aliases.lock().contains_key(kernel)) {
            finding.rename(&kernel, &self.name_of(&kernel));
        }
    }

    pub fn selects(&self, kernel: &str) -> bool {
        self.kernels.as_ref().is_none_or(|glob| self.is_named(kernel, glob))
    }

    /// Counts a filter as used, and says whether that is its first match.
    pub fn note_match(&self, filter: &Filter) -> bool {
        let mut unmatched = self.unmatched.lock();
        let Some(place) = unmatched.iter().position(|other| other == filter) else { return false };
        unmatched.remove(place);
        OF_PROCESS.get().inspect(|(_, unmatched)| unmatched.lock().retain(|other| other != filter));
        true
    }

    pub fn is_named(&self, kernel: &str, glob: &Pattern) -> bool {
        glob.matches(kernel) || self.aliases.lock().get(kernel).into_iter().flatten().any(|alias| glob.matches(alias))
    }
}

impl Options {
    /// Its kernel pattern and each of its suppressions.
    #[doc(hidden)]
    pub fn filters(&self) -> Vec<Filter> {
        self.kernel.iter().cloned().map(Filter::Kernel).chain(self.suppress.filters().cloned()).collect()
    }
}

/// The filters of the environment that no device has matched, with the process that is to name them.
static OF_PROCESS: OnceLock<(u32, Mutex<Vec<Filter>>)> = OnceLock::new();

/// For a binding whose programs print no report, before it makes a device with these options of the environment.
///
/// When the process ends, it names the filters that matched nothing. A kernel pattern among them turns an exit status
/// of 0 into 2. Under `assay exec` that command does both.
pub fn name_unmatched_at_exit(options: &Options) {
    if env::var_os(JOURNAL).is_none_or(|path| path.is_empty())
        && let filters = options.filters()
        && !filters.is_empty()
        && OF_PROCESS.set((process::id(), Mutex::new(filters))).is_ok()
    {
        assay_sys::process::at_exit(name_unmatched);
    }
}

fn name_unmatched(status: i32) -> i32 {
    let Some((_, unmatched)) = OF_PROCESS.get().filter(|(owner, _)| *owner == process::id()) else { return status };
    let unmatched = unmatched.lock().clone();
    let is_error = |filter: &Filter| matches!(filter, Filter::Kernel(_));
    for filter in &unmatched {
        let _ = writeln!(io::stderr(), "{}: {filter}", if is_error(filter) { "error" } else { "warning" });
    }
    if status == 0 && unmatched.iter().any(is_error) { 2 } else { status }
}
