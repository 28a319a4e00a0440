//! Where the debugger is in the run, and how it moves.
//!
//! The run is in order of dispatches, then of threadgroups, then of each threadgroup's steps. A step follows one
//! thread. To continue is to go to the next SIMD-group that comes to a breakpoint or a finding.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use assay_report::Position;
use metal_assay::{Finding, Grid, Inspection, Moment, Rerun, Visit};

use super::breakpoints::{Breakpoint, Breakpoints};
use super::evaluate::{self, Frame, Result};
use super::target::Target;

pub const LANES: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Back,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Motion {
    /// To the thread's next line, in any call.
    Step,
    /// To its next line in this call or in a caller.
    Next,
    /// To its next line in a caller.
    Finish,
    Continue,
}

/// Why a move has ended.
pub enum Reason {
    Step,
    Breakpoint(usize),
    /// With the number of the breakpoint, and why its condition has no value.
    BadCondition(usize, String),
    Finding(Box<Finding>),
    Paused,
    /// The thread has no more lines in this direction.
    EndOfThread(Direction),
    /// Nothing more stops the run in this direction. The place stays.
    EndOfRun(Direction),
}

pub struct Place {
    /// The index of its replay.
    pub dispatch: usize,
    pub inspection: Rc<Inspection>,
    pub at: Moment,
    /// The step that has the line. It is the moment's own, unless the thread has ended.
    step: usize,
}

impl Place {
    pub fn visit(&self) -> Visit<'_> {
        self.inspection.visit(self.step).expect("a place is made of a step")
    }

    /// The innermost call is number 0.
    pub fn frame(&self, number: usize) -> Option<Frame<'_>> {
        let stack = self.visit().stack.get(number..).filter(|stack| !stack.is_empty())?;
        Some(Frame { inspection: &self.inspection, at: self.at, stack })
    }

    pub fn position(&self) -> &Position {
        &self.visit().stack[0]
    }
}

pub struct Session {
    pub target: Target,
    pub breakpoints: Breakpoints,
    pub stops_at_findings: bool,
    /// Another thread sets this to end a move.
    pub is_paused: Arc<AtomicBool>,
    pub place: Place,
    /// Whether nothing at the place itself has been a stop yet.
    is_fresh: bool,
    rerun: (usize, Rerun),
}

fn is_own(visit: &Visit<'_>, thread: Moment) -> bool {
    visit.simdgroup == thread.simdgroup && visit.mask >> thread.lane & 1 == 1
}

/// The lines that a thread starts.
fn lines(inspection: &Inspection, thread: Moment) -> impl DoubleEndedIterator<Item = Visit<'_>> {
    (0..inspection.steps())
        .filter_map(|step| inspection.visit(step))
        .filter(move |visit| visit.is_start && is_own(visit, thread))
}

fn ordered<'a, T>(
    direction: Direction,
    all: impl DoubleEndedIterator<Item = T> + 'a,
) -> Box<dyn Iterator<Item = T> + 'a> {
    if direction == Direction::Forward { Box::new(all) } else { Box::new(all.rev()) }
}

fn inspect(rerun: &mut Rerun, threadgroup: [u32; 3]) -> Result<Rc<Inspection>> {
    rerun.inspect(threadgroup, None).map(Rc::new).map_err(|error| error.to_string())
}

/// The place where a thread starts.
fn start(dispatch: usize, inspection: Rc<Inspection>, thread: Moment) -> Result<Place> {
    let step = lines(&inspection, thread).next().map(|visit| visit.step);
    let step = step
        .ok_or_else(|| format!("the thread runs no line of `{}` whose source is known", inspection.replay.kernel()))?;
    Ok(Place { dispatch, at: Moment { step, ..thread }, step, inspection })
}

impl Session {
    /// At the first line of the first thread.
    pub fn new(target: Target, is_paused: Arc<AtomicBool>) -> Result<Self> {
        let mut rerun = target.replays[0].prepare().map_err(|error| error.to_string())?;
        let place = start(0, inspect(&mut rerun, [0; 3])?, Moment { step: 0, simdgroup: 0, lane: 0 })?;
        let breakpoints = Breakpoints::default();
        Ok(Self { target, breakpoints, stops_at_findings: true, is_paused, place, is_fresh: true, rerun: (0, rerun) })
    }

    fn inspect(&mut self, dispatch: usize, threadgroup: [u32; 3]) -> Result<Rc<Inspection>> {
        if (dispatch, threadgroup) == (self.place.dispatch, self.place.inspection.threadgroup) {
            return Ok(self.place.inspection.clone());
        } else if self.rerun.0 != dispatch {
            self.rerun = (dispatch, self.target.replays[dispatch].prepare().map_err(|error| error.to_string())?);
        }
        inspect(&mut self.rerun.1, threadgroup)
    }

    /// Goes to the first line of the first thread of a dispatch.
    pub fn select_dispatch(&mut self, dispatch: usize) -> Result<()> {
        self.place = start(dispatch, self.inspect(dispatch, [0; 3])?, Moment { step: 0, simdgroup: 0, lane: 0 })?;
        self.is_fresh = true;
        Ok(())
    }

    /// Goes to another thread, on the same pass of this line if it makes one, and otherwise to its start.
    pub fn select_thread(&mut self, position: [u32; 3]) -> Result<()> {
        let grid = self.place.inspection.replay.grid();
        if (0..3).any(|axis| position[axis] >= grid.threads[axis]) {
            let [x, y, z] = grid.threads;
            return Err(format!("the grid has {x} × {y} × {z} threads, counted from 0"));
        }
        let thread = grid.thread_at(position);
        let inspection = self.inspect(self.place.dispatch, thread.threadgroup)?;
        let ((simdgroup, lane), here) = (inspection.simdgroup_and_lane(&thread), self.place.visit());
        let other = Moment { simdgroup, lane, ..self.place.at };
        if Rc::ptr_eq(&inspection, &self.place.inspection) && is_own(&here, other) {
            self.place.at = other;
            return Ok(());
        }
        let is_here = |visit: &Visit<'_>| {
            visit.stack[0].line == here.stack[0].line
                && visit.stack[0].file == here.stack[0].file
                && visit.stack[1..] == here.stack[1..]
        };
        let passes = lines(&self.place.inspection, self.place.at)
            .filter(is_here)
            .take_while(|visit| visit.step <= here.step)
            .count();
        let step = lines(&inspection, other).filter(is_here).nth(passes.saturating_sub(1)).map(|visit| visit.step);
        self.place = match step {
            Some(step) => Place { inspection, at: Moment { step, ..other }, step, dispatch: self.place.dispatch },
            None => start(self.place.dispatch, inspection, other)?,
        };
        Ok(())
    }

    pub fn go(&mut self, motion: Motion, direction: Direction) -> Result<Reason> {
        let reason = if motion == Motion::Continue { self.resume(direction) } else { self.step(motion, direction) };
        self.is_fresh = false;
        self.is_paused.store(false, Relaxed);
        reason
    }

    fn step(&mut self, motion: Motion, direction: Direction) -> Result<Reason> {
        let (inspection, thread, depth) =
            (self.place.inspection.clone(), self.place.at, self.place.visit().stack.len());
        let findings = self.findings(&inspection);
        let steps =
            if direction == Direction::Forward { thread.step + 1..inspection.steps() } else { 0..self.place.step };
        for visit in
            ordered(direction, steps).filter_map(|step| inspection.visit(step)).filter(|visit| is_own(visit, thread))
        {
            let has_arrived = match motion {
                Motion::Next => visit.stack.len() <= depth,
                Motion::Finish => visit.stack.len() < depth,
                _ => true,
            };
            let stop = self.stop_at(&inspection, &visit, &findings, 1 << thread.lane).map(|(_, reason)| reason);
            if let Some(reason) = stop.or((visit.is_start && has_arrived).then_some(Reason::Step)) {
                (self.place.step, self.place.at.step) = (visit.step, visit.step);
                return Ok(reason);
            }
        }
        if direction == Direction::Forward {
            check_whole(&inspection)?;
            // The values after its last line are still to be seen.
            let last = (0..inspection.steps())
                .rfind(|&step| inspection.visit(step).is_some_and(|visit| is_own(&visit, thread)));
            self.place.at.step = last.map_or(thread.step, |step| step + 1);
            self.place.step = lines(&inspection, thread)
                .rfind(|visit| visit.stack.len() == 1)
                .map_or(self.place.step, |visit| visit.step);
        }
        Ok(Reason::EndOfThread(direction))
    }

    fn resume(&mut self, direction: Direction) -> Result<Reason> {
        let (first, group, step) = (self.place.dispatch, self.place.inspection.threadgroup, self.place.at.step);
        let is_forward = direction == Direction::Forward;
        for dispatch in ordered(direction, if is_forward { first..self.target.replays.len() } else { 0..first + 1 }) {
            let replay = self.target.replays[dispatch].clone();
            let [width, height, depth] = replay.grid().threadgroups().map(u64::from);
            let (count, own) = (
                width * height * depth,
                (u64::from(group[2]) * height + u64::from(group[1])) * width + u64::from(group[0]),
            );
            let groups = if dispatch != first {
                0..count
            } else if is_forward {
                own..count
            } else {
                0..own + 1
            };
            // Which breakpoints are in this kernel shows once a threadgroup has run.
            let mut numbers =
                Vec::from_iter(self.breakpoints.all.iter().filter(|it| it.is_reached).map(|it| it.number));
            for index in ordered(direction, groups) {
                let threadgroup =
                    [index % width, index / width % height, index / width / height].map(|axis| axis as u32);
                let has_finding =
                    self.stops_at_findings && replay.stops.iter().any(|stop| stop.thread.threadgroup == threadgroup);
                let mut wanted = self.breakpoints.all.iter().filter(|it| numbers.contains(&it.number));
                if self.is_paused.load(Relaxed) {
                    return Ok(Reason::Paused);
                } else if !has_finding && !wanted.any(|breakpoint| may_stop(breakpoint, replay.grid(), threadgroup)) {
                    continue;
                }
                let inspection = self.inspect(dispatch, threadgroup)?;
                numbers.retain(|&number| {
                    self.breakpoints
                        .all
                        .iter()
                        .any(|it| it.number == number && inspection.function(&it.position).is_some())
                });
                let steps = match (dispatch, index) == (first, own) {
                    true if is_forward => {
                        step + usize::from(!self.is_fresh && step == self.place.step)..inspection.steps()
                    }
                    true => 0..step,
                    false => 0..inspection.steps(),
                };
                let findings = self.findings(&inspection);
                for visit in ordered(direction, steps).filter_map(|step| inspection.visit(step)) {
                    if let Some((lane, reason)) = self.stop_at(&inspection, &visit, &findings, u32::MAX) {
                        let at = Moment { step: visit.step, simdgroup: visit.simdgroup, lane };
                        self.place = Place { dispatch, inspection: inspection.clone(), at, step: visit.step };
                        return Ok(reason);
                    }
                }
                check_whole(&inspection)?;
            }
        }
        Ok(Reason::EndOfRun(direction))
    }

    fn findings(&self, inspection: &Inspection) -> Vec<(Moment, Finding)> {
        let own = inspection
            .replay
            .stops
            .iter()
            .filter(|stop| self.stops_at_findings && stop.thread.threadgroup == inspection.threadgroup);
        own.filter_map(|stop| Some((inspection.moment_of(stop)?, stop.finding.clone()))).collect()
    }

    /// Whether one of some lanes stops at a step. The lane that was followed so far goes first.
    fn stop_at(
        &self,
        inspection: &Inspection,
        visit: &Visit<'_>,
        findings: &[(Moment, Finding)],
        mask: u32,
    ) -> Option<(usize, Reason)> {
        if let Some((at, finding)) = findings.iter().find(|(at, _)| at.step == visit.step && mask >> at.lane & 1 == 1) {
            return Some((at.lane, Reason::Finding(finding.clone().into())));
        }
        self.breakpoints.all.iter().filter(|breakpoint| visit.is_start && breakpoint.is_at(&visit.stack[0])).find_map(
            |breakpoint| {
                let lanes = [self.place.at.lane]
                    .into_iter()
                    .chain(0..LANES)
                    .filter(|lane| (visit.mask & mask) >> lane & 1 == 1);
                lanes.into_iter().find_map(|lane| {
                    let frame = Frame {
                        inspection,
                        at: Moment { step: visit.step, simdgroup: visit.simdgroup, lane },
                        stack: visit.stack,
                    };
                    match breakpoint.condition.as_ref().map_or(Ok(true), |(_, condition)| frame.holds(condition)) {
                        Ok(holds) => holds.then_some((lane, Reason::Breakpoint(breakpoint.number))),
                        Err(why) => Some((lane, Reason::BadCondition(breakpoint.number, why))),
                    }
                })
            },
        )
    }
}

/// Whether the positions of a threadgroup's threads leave a breakpoint's condition open.
fn may_stop(breakpoint: &Breakpoint, grid: Grid, threadgroup: [u32; 3]) -> bool {
    let Some((_, condition)) = &breakpoint.condition else { return true };
    let count = grid.threadgroup_size(threadgroup).iter().product::<u32>() as usize;
    (0..count).any(|index| {
        !evaluate::rules_out(condition, grid.thread_in(threadgroup, (index / LANES) as u32, index % LANES))
    })
}

fn check_whole(inspection: &Inspection) -> Result<()> {
    if inspection.is_truncated() {
        return Err("assay does not support going further in a threadgroup than 1 GiB of its steps yet".into());
    }
    Ok(())
}
