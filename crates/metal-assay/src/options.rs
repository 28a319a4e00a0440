//! How a device runs and what it checks.

use std::collections::BTreeSet;
use std::env::{self, VarError};
use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use assay_profile::Profile;
use assay_report::{EngineKind, Kind, Severity};
use glob::Pattern;

use crate::trace_options::range;
use crate::{Element, Error, Result, Suppressions, TraceFilter};

/// Long enough for a large matrix product on two cores, short enough to wait for.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// The options that [`Options::set`] knows.
const NAMES: &[&str] = &[
    "device",
    "engine",
    "checks",
    "threads",
    "seed",
    "timeout",
    "kernel",
    "suppress",
    "trace-thread",
    "trace-element",
    "trace-lines",
    "trace-variables",
    "trace-passes",
    "dispatch",
    "coverage",
    "profile",
    "pictures",
    "pipeline-limit",
];

/// How a device runs and what it checks.
#[derive(Clone, Debug)]
pub struct Options {
    /// The GPU to model.
    pub device: &'static Profile,
    /// Where kernels run.
    pub engine: EngineKind,
    /// What to look for in kernels.
    pub checks: Checks,
    /// CPU threads; all cores by default.
    pub threads: Option<NonZeroUsize>,
    /// Picks the order of threadgroups and SIMD-groups; 0 is ascending order.
    pub seed: u64,
    /// The CPU time that one threadgroup may take before its dispatch is a `hang`; 30 seconds by default.
    pub timeout: Option<Duration>,
    /// A glob: only kernels whose names match are checked. The others still run.
    pub kernel: Option<String>,
    /// Findings to leave out.
    pub suppress: Suppressions,
    /// A `thread_position_in_grid`. What that thread does in each checked kernel goes to [`Report::traces`].
    ///
    /// [`Report::traces`]: crate::Report::traces
    pub trace_thread: Option<[u32; 3]>,
    /// Where this element's last value came from goes there too.
    pub trace_element: Option<Element>,
    /// What the traces keep.
    pub trace_filter: TraceFilter,
    /// The one dispatch to trace or to capture, counted from 1 among those of the checked kernels.
    pub dispatch: Option<NonZeroUsize>,
    /// Whether [`Report::coverage`](crate::Report::coverage) is filled.
    pub coverage: bool,
    /// Whether [`Report::profile`](crate::Report::profile) is filled.
    pub profile: bool,
    /// Whether pictures are drawn, for [`Report::to_html`](crate::Report::to_html).
    pub pictures: bool,
    /// Whether the dispatches are kept for a debugger.
    #[doc(hidden)]
    pub keeps_dispatches: bool,
    /// Lowers `maxTotalThreadsPerThreadgroup` of every pipeline to this, to test that the host respects it.
    pub pipeline_limit: Option<NonZeroUsize>,
    /// The severity of `uncovered` for a grid that is short. A note by default, as frameworks pad and pool their buffers.
    pub uncovered: Severity,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            device: Default::default(),
            engine: EngineKind::Cpu,
            checks: Checks::default(),
            threads: None,
            seed: 0,
            timeout: Some(DEFAULT_TIMEOUT),
            kernel: None,
            suppress: Suppressions::default(),
            trace_thread: None,
            trace_element: None,
            trace_filter: TraceFilter::default(),
            dispatch: None,
            coverage: false,
            profile: false,
            pictures: false,
            keeps_dispatches: false,
            pipeline_limit: None,
            uncovered: Severity::Note,
        }
    }
}

impl Options {
    /// The defaults, overridden by `ASSAY_DEVICE` and the like. An empty variable counts as unset.
    pub fn from_env() -> Result<Self> {
        let mut options = Self::default();
        for (name, variable) in NAMES.iter().zip(Self::variables()) {
            let result = match env::var(variable) {
                Ok(value) if !value.is_empty() => options.set(name, &value),
                Ok(_) | Err(VarError::NotPresent) => Ok(()),
                Err(error) => Err(Error::Usage(error.to_string())),
            };
            result.map_err(|error| match error {
                Error::Usage(message) => Error::Usage(format!("{variable}: {message}")),
                other => other,
            })?;
        }
        Ok(options)
    }

    /// The environment variables that [`Options::from_env`] reads.
    #[doc(hidden)]
    pub fn variables() -> impl Iterator<Item = &'static str> {
        static VARIABLES: LazyLock<Vec<String>> = LazyLock::new(|| {
            NAMES.iter().map(|name| format!("ASSAY_{}", name.to_uppercase().replace('-', "_"))).collect()
        });
        VARIABLES.iter().map(String::as_str)
    }

    /// Sets an option from the text that the command takes: `set("device", "m2")`. A timeout of 0 is none.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let invalid =
            |expected: &str| Error::Usage(format!("`{value}` is not valid for `{name}`: expected {expected}"));
        match name {
            "device" => {
                let names = || Profile::ALL.iter().map(|profile| profile.name).collect::<Vec<_>>().join(", ");
                self.device = Profile::named(value).ok_or_else(|| invalid(&format!("one of {}", names())))?;
            }
            "engine" => {
                self.engine = match value.to_lowercase().as_str() {
                    "cpu" => EngineKind::Cpu,
                    "cuda" => EngineKind::Cuda,
                    _ => return Err(invalid("cpu or cuda")),
                };
            }
            "checks" => self.checks = value.parse()?,
            "threads" => self.threads = Some(value.parse().map_err(|_| invalid("a whole number above 0"))?),
            "pipeline-limit" => {
                self.pipeline_limit = Some(value.parse().map_err(|_| invalid("a number of threads above 0"))?);
            }
            "seed" => self.seed = value.parse().map_err(|_| invalid("a whole number"))?,
            "timeout" => {
                let timeout = value.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                let timeout = timeout.ok_or_else(|| invalid("seconds, or 0 for no timeout"))?;
                self.timeout = (!timeout.is_zero()).then_some(timeout);
            }
            "kernel" => self.kernel = Some(kernel_pattern(value)?.to_string()),
            "suppress" => self.suppress = Suppressions::read(value)?,
            "trace-thread" => {
                self.trace_thread = Some(position(value).ok_or_else(|| invalid("X, X,Y or X,Y,Z, in whole numbers"))?);
            }
            "trace-element" => {
                self.trace_element = Some(value.parse().map_err(|()| invalid("a name and an index, as in y[60]"))?)
            }
            "trace-lines" => {
                let lines = value.split(',').map(range).collect::<Option<_>>();
                self.trace_filter.lines = lines.ok_or_else(|| invalid("lines and ranges, as in 7,20-25"))?;
            }
            "trace-variables" => {
                self.trace_filter.variables = value.split(',').map(|name| name.trim().into()).collect()
            }
            "trace-passes" => {
                let passes =
                    value.split_once(':').and_then(|(line, passes)| Some((line.trim().parse().ok()?, range(passes)?)));
                self.trace_filter.passes =
                    Some(passes.ok_or_else(|| invalid("a loop's line and its passes, as in 34:1-2"))?);
            }
            "dispatch" => self.dispatch = Some(value.parse().map_err(|_| invalid("a whole number above 0"))?),
            // The commands take a file for the first, in the same variable.
            "coverage" => self.coverage = is_on(value),
            "profile" => self.profile = is_on(value),
            "pictures" => self.pictures = is_on(value),
            _ => return Err(Error::Usage(format!("there is no option `{name}`; there are {}", NAMES.join(", ")))),
        }
        Ok(())
    }

    /// Whether anything is asked of a dispatch beside its faults. Only the CPU engine can answer.
    pub(crate) fn observes(&self) -> bool {
        let traces = self.trace_thread.is_some() || self.trace_element.is_some() || self.keeps_dispatches;
        traces || self.dispatch.is_some() || self.coverage || self.profile
    }
}

fn is_on(text: &str) -> bool {
    !["0", "false", "no", "off"].contains(&&*text.to_lowercase())
}

/// Coordinates that are left out are 0.
fn position(text: &str) -> Option<[u32; 3]> {
    let mut position = [0; 3];
    for (axis, number) in text.split(',').enumerate() {
        *position.get_mut(axis)? = number.trim().parse().ok()?;
    }
    Some(position)
}

pub(crate) fn kernel_pattern(glob: &str) -> Result<Pattern> {
    Pattern::new(glob).map_err(|error| Error::Usage(format!("`{glob}` is not a valid kernel glob: {}", error.msg)))
}

/// The kinds of finding to look for in kernels. Host calls are always validated, and the timeout always holds.
///
/// It is parsed from `default`, `all`, `bounds`, `none`, or kinds separated by commas.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checks {
    kinds: BTreeSet<Kind>,
    /// Whether `non-finite` stands for every NaN and infinity that is made, and not only for a NaN that is stored.
    is_strict: bool,
}

impl Checks {
    const ALWAYS: [Kind; 5] =
        [Kind::CompileError, Kind::InvalidBinding, Kind::InvalidDispatch, Kind::ApiMisuse, Kind::Mismatch];
    const BOUNDS: [Kind; 4] = [Kind::OutOfBounds, Kind::Misaligned, Kind::NotResident, Kind::InvalidCall];

    /// Whether this kind is looked for. `hang` stands for loops that are stuck, as the timeout needs no check.
    pub fn contains(&self, kind: Kind) -> bool {
        self.kinds.contains(&kind)
    }

    /// What the engine must look for in a kernel. One that is not selected still leaves its footprints, as it may
    /// be the other side of a hazard, and still stays in bounds on a GPU.
    pub(crate) fn for_engine(&self, is_selected: bool) -> BTreeSet<Kind> {
        let is_wanted = |kind: &Kind| is_selected || matches!(kind, Kind::Hazard | Kind::OutOfBounds);
        let needs_footprints = self.contains(Kind::Uncovered) || self.contains(Kind::Layout);
        let kinds = self.kinds.iter().copied().filter(|&kind| self.is_strict || kind != Kind::NonFinite);
        kinds.filter(is_wanted).chain(needs_footprints.then_some(Kind::Hazard)).collect()
    }
}

impl Default for Checks {
    fn default() -> Self {
        Self { kinds: Kind::ALL.iter().copied().filter(|kind| !kind.is_opt_in()).collect(), is_strict: false }
    }
}

impl FromStr for Checks {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (mut kinds, mut defaults) = (Self::ALWAYS.to_vec(), BTreeSet::new());
        for word in text.split(',').map(str::trim) {
            match word.to_lowercase().as_str() {
                "default" => defaults = Self::default().kinds,
                "all" => kinds.extend(Kind::ALL),
                "bounds" => kinds.extend(Self::BOUNDS),
                "none" => {}
                _ => kinds.push(Kind::named(word).ok_or_else(|| {
                    let names = Kind::ALL.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", ");
                    Error::Usage(format!(
                        "`{word}` is not a check: expected default, all, bounds, none, or some of {names}"
                    ))
                })?),
            }
        }
        Ok(Self { is_strict: kinds.contains(&Kind::NonFinite), kinds: kinds.into_iter().chain(defaults).collect() })
    }
}
