//! The sizes of a dispatch, checked against the limits of the device and the pipeline.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use assay_engine::{Grid, Thread};
use assay_report::{Finding, Kind, Severity, counted};

use super::Launch;
use crate::call_site::misuse;
use crate::memory::Context;
use crate::memory::MemoryAccess;
use crate::memory::resource::Allocation;
use crate::program::pipeline::{LimitSource, register_pressure};
use crate::{Result, Size};

pub(super) const SILENTLY_SKIPPED: &str =
    "on a real GPU the dispatch may not run, with no error, and its outputs keep their old contents";

/// How the host gave the size of the grid.
#[derive(Clone)]
pub(crate) enum Extent {
    Threads(Size),
    Threadgroups(Size),
    Indirect(IndirectGrid),
}

/// The place of a count of threadgroups, or of a count of threads and the size of their threadgroups.
#[derive(Clone)]
pub(crate) struct IndirectGrid {
    pub allocation: Arc<Allocation>,
    pub bytes: Range<usize>,
}

impl IndirectGrid {
    /// `sizes` is how many sizes lie there.
    #[track_caller]
    pub fn new(device: &Context, allocation: &Arc<Allocation>, offset: usize, sizes: usize) -> Result<Self> {
        device.check_owns(&allocation.device, "buffer")?;
        let bytes = offset..offset.saturating_add(sizes * size_of::<[u32; 3]>());
        if offset.is_multiple_of(align_of::<u32>()) && allocation.contains(&bytes) {
            return Ok(Self { allocation: allocation.clone(), bytes });
        }
        let (name, length) = (allocation.describe(), counted(allocation.length() as u64, "byte"));
        let (what, numbers) = if sizes == 1 { ("threadgroup count", "three") } else { ("size of the grid", "six") };
        let finding = misuse(format!("the {what} cannot be read at offset {offset} of {name}, which has {length}"));
        Err(finding.help(format!("it is {numbers} 32-bit numbers, at an offset that is a multiple of 4")).into())
    }

    /// The count, and the size of the threadgroups if that counts threads.
    pub fn read(&self, access: &MemoryAccess<'_>) -> (Size, Option<Size>) {
        let size = |bytes| bytemuck::pod_read_unaligned::<[u32; 3]>(bytes).map(|count| count as usize).into();
        let (count, group) = self.allocation.bytes(self.bytes.clone(), access).split_at(size_of::<[u32; 3]>());
        (size(count), (!group.is_empty()).then(|| size(group)))
    }
}

/// The sizes of a valid dispatch.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub threads: Size,
    pub threads_per_threadgroup: Size,
    /// Whether the host counted threadgroups, so that all of them are whole.
    pub by_threadgroups: bool,
}

impl Shape {
    pub fn threadgroups(self) -> Size {
        self.threads.zip(self.threads_per_threadgroup, usize::div_ceil)
    }

    /// The size of the largest threadgroup that really runs.
    pub fn full_threadgroup(self) -> Size {
        self.threads_per_threadgroup.zip(self.threads, usize::min)
    }

    pub fn grid(self) -> Grid {
        let narrow = |size: Size| size.axes().map(|axis| axis as u32);
        Grid { threads: narrow(self.threads), threads_per_threadgroup: narrow(self.threads_per_threadgroup) }
    }

    /// Names a thread with as many coordinates as the grid has dimensions.
    pub fn describe(self, thread: &Thread) -> String {
        let point = |axes: [u32; 3]| match self.threads.rank() {
            1 => axes[0].to_string(),
            rank => format!("({})", axes.map(|axis| axis.to_string())[..rank].join(", ")),
        };
        let in_grid = point(thread.position_in_grid);
        if self.threadgroups().volume() == 1 {
            return format!("thread {in_grid}");
        }
        format!("thread {in_grid} of the grid, in threadgroup {}", point(thread.threadgroup))
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { threads, threads_per_threadgroup: group, by_threadgroups } = *self;
        let plural = |size: Size| if size.volume() == 1 { "" } else { "s" };
        let groups = self.threadgroups();
        if by_threadgroups {
            write!(f, "{groups} threadgroup{} of {group} thread{}", plural(groups), plural(group))
        } else {
            write!(f, "{threads} thread{} in threadgroups of {group}", plural(threads))
        }
    }
}

/// The shape of the dispatch, unless it is invalid or empty.
pub(super) fn validate(launch: &Launch, access: &MemoryAccess<'_>, findings: &mut Vec<Finding>) -> Option<Shape> {
    let group = launch.threads_per_threadgroup;
    let (given, group, by_threadgroups) = match &launch.extent {
        Extent::Threads(threads) => (*threads, group, false),
        Extent::Threadgroups(threadgroups) => (*threadgroups, group, true),
        Extent::Indirect(grid) => {
            let (count, own_group) = grid.read(access);
            (count, own_group.unwrap_or(group), own_group.is_none())
        }
    };
    let threads = if by_threadgroups { given.zip(group, usize::saturating_mul) } else { given };
    let name = &launch.kernel().name;
    let invalid = |message| launch.finding(Kind::InvalidDispatch, message).at(launch.site.clone(), "dispatched here");

    let limit = launch.pipeline.limit.exact;
    let finding = if group.volume() == 0 {
        invalid(format!("`{name}` is dispatched with empty threadgroups of {group} threads"))
            .help("give unused dimensions a size of 1, not 0")
            .help(SILENTLY_SKIPPED)
    } else if group.volume() > limit as u64 {
        let total = if group.rank() > 1 { format!("{group} = {}", group.volume()) } else { group.to_string() };
        let message =
            format!("`{name}` is dispatched with {total} threads per threadgroup, but allows at most {limit}");
        let finding = invalid(message);
        let finding = match launch.pipeline.limit.source {
            LimitSource::Device => finding,
            LimitSource::Attribute => {
                let label = format!("declared with `max_total_threads_per_threadgroup({limit})`");
                finding.at(launch.kernel().position.clone(), label)
            }
            LimitSource::Descriptor => finding.note("the pipeline's descriptor sets this limit"),
            LimitSource::Option => {
                finding.note("`--pipeline-limit` forces this limit, as a register-heavy kernel would")
            }
        };
        finding
            .help("use more and smaller threadgroups, sized by the pipeline's `maxTotalThreadsPerThreadgroup`")
            .help(SILENTLY_SKIPPED)
    } else if let Some(promise) = launch.pipeline.promises.broken_by(group) {
        invalid(format!("`{name}` is dispatched with threadgroups of {group}, but {promise}"))
            .help("dispatch that size, or drop the promise")
            .help("on a real GPU the results are undefined, as the compiler has relied on it")
    } else if threads.volume() == 0 {
        // A kernel that finds no work for the next one writes a count of 0 on purpose.
        if matches!(launch.extent, Extent::Indirect(..)) {
            return None;
        }
        let unit = if by_threadgroups { "threadgroups" } else { "threads" };
        invalid(format!("`{name}` is dispatched over an empty grid of {given} {unit}, so nothing runs"))
            .severity(Severity::Warning)
            .help("round the threadgroup count up, give unused dimensions a size of 1, or skip the dispatch")
            .help("Apple's API validation may stop the program here")
    } else if threads.axes().iter().any(|&axis| u32::try_from(axis).is_err()) {
        invalid(format!("`{name}` is dispatched over {threads} threads, but a thread's position has 32 bits"))
            .help("look for a negative or uninitialised size, or split the work")
    } else {
        let size = group.volume() as usize;
        if size > launch.pipeline.limit.reported() && launch.checks(Kind::RegisterPressure) {
            let warning = register_pressure(&launch.pipeline, size).at(launch.site.clone(), "dispatched here");
            findings.push(warning.help(SILENTLY_SKIPPED));
        }
        return Some(Shape { threads, threads_per_threadgroup: group, by_threadgroups });
    };
    findings.push(finding);
    None
}
