//! What the options ask of a dispatch beside its faults: traces, coverage, a profile, pictures and a debugger.

mod accesses;
mod element;
mod inspection;
mod pictures;
mod profile;
mod replay;
mod thread;
mod values;

use std::collections::VecDeque;
use std::sync::Arc;

use assay_engine::Outcome;
use assay_report::journal::Event;
use assay_report::{KernelProfile, Trace};
use parking_lot::Mutex;

pub use self::inspection::{Inspection, Object, Visit};
pub(crate) use self::pictures::add_picture;
pub use self::replay::{Replay, Rerun, Stop};
use super::Run;
use crate::Result;
use crate::memory::MemoryAccess;
pub use assay_cpu::Moment;

/// The dispatches that are kept hold at most this many bytes of copies, unless one alone has more.
const MAX_KEPT_BYTES: usize = 2 << 30;
const MAX_KEPT: usize = 10_000;

/// What a device remembers of its dispatches for that.
#[derive(Default)]
pub(crate) struct History(Mutex<State>);

#[derive(Default)]
struct State {
    /// How many dispatches of the checked kernels have started.
    selected: usize,
    /// Each with the bytes of the copies that it was the first to need.
    kept: VecDeque<(Arc<Replay>, usize)>,
    copies: replay::Copies,
    pictures: pictures::Pictures,
}

/// What has been seen of a dispatch before it runs.
#[derive(Default)]
pub(super) struct Observation {
    /// Whether the options name this very dispatch.
    pub is_picked: bool,
    is_traced: bool,
    trace: Option<Trace>,
    profile: Option<KernelProfile>,
    replay: Option<(Replay, usize)>,
}

impl History {
    pub fn replays(&self) -> Vec<Arc<Replay>> {
        self.0.lock().kept.iter().map(|(replay, _)| replay.clone()).collect()
    }

    pub(super) fn before(&self, run: &Run<'_>, access: &MemoryAccess<'_>) -> Result<Observation> {
        let (device, options) = (run.launch.device(), run.launch.device().options());
        if !options.observes() {
            return Ok(Observation::default());
        }
        let (mut state, is_selected) = (self.0.lock(), device.selects(&run.launch.kernel().name));
        state.selected += usize::from(is_selected);
        let is_picked = is_selected && options.dispatch.is_some_and(|wanted| wanted.get() == state.selected);
        let is_traced = is_picked || is_selected && options.dispatch.is_none();
        // Any dispatch may turn out to have fed the element.
        let is_kept = options.trace_element.is_some() || options.keeps_dispatches && is_traced;
        run.bound.resident.values().for_each(|allocation| access.open(allocation));
        let thread = options.trace_thread.filter(|_| is_traced);
        Ok(Observation {
            is_picked,
            is_traced,
            trace: thread.map_or(Ok(None), |thread| thread::trace(run, thread))?,
            profile: (options.profile && is_selected).then(|| profile::of(run)).transpose()?,
            replay: is_kept.then(|| Replay::with_contents(run, &mut state.copies, access)).transpose()?,
        })
    }

    /// `number` is the dispatch's place in the report.
    pub(super) fn after(
        &self,
        run: &Run<'_>,
        observation: Observation,
        number: usize,
        outcome: &Outcome,
        stops: Vec<Stop>,
        access: &MemoryAccess<'_>,
    ) -> Result<()> {
        let device = run.launch.device();
        let (journal, report) = (&device.0.journal, &device.0.report);
        if let Some(pipeline) = run.launch.pipeline.counted_as {
            journal.record(|| Event::Counted(pipeline, outcome.counts.clone()));
            report.lock().coverage.count(pipeline, &outcome.counts);
        }
        if let Some(trace) = observation.trace.map(|trace| Trace { dispatch: number, ..trace }) {
            journal.record(|| Event::Traced(trace.clone()));
            report.lock().traces.push(trace);
        }
        if let Some(profile) = observation.profile {
            journal.record(|| Event::Profiled(profile.clone()));
            report.lock().add_profile(profile);
        }
        if device.options().pictures {
            self.0.lock().pictures.draw(run, outcome, access);
        }
        let Some((replay, bytes)) = observation.replay else { return Ok(()) };
        self.keep(replay.finished(number, outcome, stops, access), bytes);
        if let Some(wanted) = device.options().trace_element.as_ref().filter(|_| observation.is_traced)
            && let traces = element::trace(&self.replays(), wanted)?
            && !traces.is_empty()
        {
            journal.record(|| Event::TracedElement(traces.clone()));
            report.lock().set_element_traces(traces);
        }
        Ok(())
    }

    fn keep(&self, replay: Replay, bytes: usize) {
        let kept = &mut self.0.lock().kept;
        kept.push_back((replay.into(), bytes));
        let mut total: usize = kept.iter().map(|(_, bytes)| bytes).sum();
        while kept.len() > MAX_KEPT || kept.len() > 1 && total > MAX_KEPT_BYTES {
            total -= kept.pop_front().map_or(0, |(_, bytes)| bytes);
        }
    }
}
