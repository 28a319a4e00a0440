//! The ways in which a dispatch can be run: each is a variant of the code, an observer and a schedule.

use std::ops::Range;

use assay_engine::{BuildError, Target};
use assay_ir::Mode;
use assay_report::Kind;

use super::Pipeline;
use crate::detect::{BoundsOnly, Detector, Evidence, FailedGuard, GuardsOnly, Settings};
use crate::diagnose::{Diagnoser, Diagnosis, Examination, Focus, Probe, RaceDetector, Replay};
use crate::exec::{Launch, Run, Saving, Schedule};
use crate::observe::{Profiler, Recorder, WriterFinder};
use crate::tier::Tier;

/// One run of a dispatch. No other combination of code, observer and schedule can be asked for.
#[derive(Clone, Copy)]
pub enum Pass<'a> {
    /// Checks bounds alone.
    Bounds(Workers),
    /// The usual run, which only has to notice that something may be wrong.
    Detect(Workers, Taints),
    /// Runs the guards alone, as the accesses are known to be clean. It saves the pages of the memories with these ids.
    Repeat(&'a [u32]),
    /// Labels each NaN and infinity where it is made, to tell those of the kernel from those of its input.
    Nans(Workers),
    /// Taints the values that fast math may change, to see which are used.
    FastMath(Workers),
    /// Finds the races on some candidates.
    Races(Workers, Examination<'a>),
    /// Taints the racy reads, to see which are used.
    Replay(Workers, Replay<'a>),
    /// Keeps the SIMD-groups of a threadgroup about as close together as on a GPU, and checks bounds alone.
    InStep(Workers),
    /// Sees whether threadgroups wait for one another.
    Probe(Taints),
    /// Counts what each line costs. The function says which device memory counts.
    Profile(Workers, &'a (dyn Fn(&Target) -> bool + Sync)),
    /// Finds the last threadgroup to write these bytes of the memory with this id.
    FindWriter(u32, &'a Range<u64>),
    /// Records the threadgroup at this position, or only one of its SIMD-groups.
    Record([u32; 3], Option<u32>),
}

/// How many workers share the threadgroups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workers {
    /// The seed alone decides the order of everything.
    One,
    All,
}

impl Workers {
    pub fn unless(is_serial: bool) -> Self {
        if is_serial { Self::One } else { Self::All }
    }
}

/// What the code does about tainted values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taints {
    /// Guards tell that one may have arisen.
    Guarded,
    /// Each value carries its taint.
    Tracked,
}

impl<'a> Pass<'a> {
    pub fn name(self) -> &'static str {
        match self {
            Pass::Bounds(_) => "bounds",
            Pass::Detect(_, Taints::Guarded) => "detect",
            Pass::Detect(_, Taints::Tracked) => "taint",
            Pass::Repeat(_) => "repeat",
            Pass::Nans(_) => "nans",
            Pass::FastMath(_) => "fast-math",
            Pass::Races(..) => "races",
            Pass::Replay(..) => "replay",
            Pass::InStep(_) => "in-step",
            Pass::Probe(_) => "probe",
            Pass::Profile(..) => "profile",
            Pass::FindWriter(..) => "find-writer",
            Pass::Record(..) => "record",
        }
    }

    /// The variant of the kernel's code.
    pub fn mode(self) -> Mode {
        match self {
            Pass::Bounds(_) => Mode::Plain,
            Pass::Repeat(_) | Pass::Races(..) => Mode::Detect,
            Pass::Detect(_, taints) | Pass::Probe(taints) => match taints {
                Taints::Guarded => Mode::Detect,
                Taints::Tracked => Mode::Taint,
            },
            Pass::Nans(_) => Mode::TaintNans,
            Pass::FastMath(_) => Mode::TaintFastMath,
            Pass::Replay(..) => Mode::Taint,
            Pass::InStep(_) => Mode::InStep,
            Pass::Profile(..) | Pass::FindWriter(..) => Mode::Profile,
            Pass::Record(..) => Mode::Trace,
        }
    }

    pub fn schedule(self) -> Schedule {
        match self {
            Pass::Bounds(workers)
            | Pass::Detect(workers, _)
            | Pass::Nans(workers)
            | Pass::FastMath(workers)
            | Pass::Races(workers, _)
            | Pass::Replay(workers, _)
            | Pass::Profile(workers, _)
            | Pass::InStep(workers) => match workers {
                Workers::One => Schedule::Serial,
                Workers::All => Schedule::Parallel,
            },
            Pass::Repeat(_) => Schedule::Parallel,
            Pass::Probe(_) => Schedule::Backwards,
            Pass::FindWriter(..) => Schedule::Serial,
            Pass::Record(threadgroup, _) => Schedule::UpTo(threadgroup),
        }
    }

    /// Whether a representative threadgroup may let the others run code with elided checks.
    pub fn may_elide_checks(self) -> bool {
        matches!(self, Pass::Bounds(_) | Pass::Repeat(_) | Pass::Detect(_, Taints::Guarded))
    }

    pub fn saving(self, pipeline: &Pipeline, tier: &Tier) -> Saving {
        match (self, tier) {
            _ if !pipeline.tuning.takes_short_cuts => Saving::Everything,
            // No pass comes after these, but an interpreter may give up half way.
            (Pass::Bounds(_) | Pass::InStep(_), Tier::Machine { .. }) => Saving::Nothing,
            _ => Saving::WhatMatters,
        }
    }

    /// Runs a launch under the observer of this pass.
    pub fn observe(self, pipeline: &Pipeline, launch: &'a Launch<'a>) -> Result<Run<Diagnosis>, BuildError> {
        let (pool, checks) = (&pipeline.pool, |kind| pipeline.variants.checks.contains(&kind));
        let settings = Settings {
            finds_races: checks(Kind::DataRace) && matches!(self, Pass::Detect(..) | Pass::Nans(_) | Pass::FastMath(_)),
            bypasses_filter: !pipeline.tuning.takes_short_cuts,
            finds_unwritten: checks(Kind::Uninitialized),
            finds_divergence: checks(Kind::BarrierDivergence),
            wants_footprints: checks(Kind::Hazard),
            may_defer: false,
            stops_at_conflict: matches!(self, Pass::Detect(Workers::All, _)),
        };
        let focus = || match self {
            Pass::Replay(_, replay) => Focus::Replay(replay),
            Pass::Probe(_) => Focus::Probe(Probe::default()),
            _ => Focus::Nothing,
        };
        let diagnosis = |observed| Diagnosis { observed, ..Diagnosis::default() };
        match self {
            Pass::Profile(_, is_counted) => {
                Ok(pool.run(launch, || Profiler::new(launch.program, is_counted))?.map(diagnosis))
            }
            Pass::FindWriter(memory, bytes) => {
                Ok(pool.run(launch, || WriterFinder::new(memory, bytes))?.map(diagnosis))
            }
            Pass::Record(threadgroup, only) => {
                Ok(pool.run(launch, || Recorder::new(threadgroup, only))?.map(diagnosis))
            }
            Pass::Bounds(_) | Pass::InStep(_) => {
                Ok(pool.run(launch, BoundsOnly::default)?.map(|()| Diagnosis::default()))
            }
            Pass::Detect(_, Taints::Guarded) => {
                // The interpreter logs nothing, and a stall must know at once whether memory has changed.
                let may_defer = matches!(launch.tier, Tier::Machine { .. }) && !launch.program.may_stall;
                let run = pool.run(launch, || Detector::new(launch, Settings { may_defer, ..settings }))?;
                Ok(run.map(Diagnosis::from))
            }
            Pass::Repeat(updated) => {
                let run = pool.run(launch, || GuardsOnly::new(launch, updated))?;
                Ok(run.map(|FailedGuard(may_be_tainted)| Evidence::of_guards(may_be_tainted).into()))
            }
            Pass::Races(_, examination) => {
                let run =
                    pool.run(launch, || RaceDetector::new(launch, examination, pipeline.tuning.takes_short_cuts))?;
                Ok(run.map(|races| Diagnosis { races, ..Diagnosis::default() }))
            }
            Pass::Detect(_, Taints::Tracked)
            | Pass::Nans(_)
            | Pass::FastMath(_)
            | Pass::Replay(..)
            | Pass::Probe(_) => pool.run(launch, || Diagnoser::new(launch, settings, focus())),
        }
    }
}
