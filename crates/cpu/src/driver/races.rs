//! The passes that explain race candidates: which of them are races, and which racy reads are used.

use std::mem::take;

use assay_engine::{AccessKind, Address, BuildError, ByteSet, Fault, FaultKind, Harm, Target};
use assay_ir::Storage;
use assay_report::Position;
use rustc_hash::{FxHashMap, FxHashSet};

use super::known_races::Key;
use super::{Driver, Findings, Pass, Taints, Workers};
use crate::detect::Candidates;
use crate::diagnose::{Examination, Pair, Races, Replay};

/// Each replay shows at least one racy read to be used. Any still in question after this many count as used.
const MAX_REPLAYS: usize = 12;
/// A page's history takes about this many bytes.
const HISTORY_SIZE: usize = 20 * ByteSet::PAGE as usize;
/// Where the histories of all threadgroups are kept, an allocation is examined in at most this many parts, of at least
/// this many pages.
const MAX_PARTS: usize = 12;
const MIN_PART: usize = 512;

/// The findings so far, and whether memory holds what their run has left.
struct Progress {
    findings: Findings,
    is_run_whole: bool,
    /// Whether any dispatch with the same digests would have the same races.
    follows_digests: bool,
    /// As in [`Replay`].
    unlisted: FxHashSet<u32>,
    /// How many pages of each allocation are examined in one run.
    part: usize,
}

impl Progress {
    fn new(findings: Findings, candidates: &Candidates) -> Self {
        let pages = |bytes: &ByteSet| bytes.pages().map(|run| (run.end - run.start) / ByteSet::PAGE).sum::<u64>();
        let most = candidates.values().map(pages).max().unwrap_or(0) as usize;
        let is_split = findings.report.evidence.threadgroups_conflict;
        let part = if is_split { most.div_ceil(MAX_PARTS).max(MIN_PART) } else { most };
        Self { findings, is_run_whole: true, follows_digests: true, unlisted: FxHashSet::default(), part }
    }
}

impl Driver<'_> {
    /// Adds the races on the candidates of a run to its findings. Parts after one that has an error are left out.
    pub(super) fn find_races(&mut self, mut findings: Findings) -> Result<Findings, BuildError> {
        let evidence = &mut findings.report.evidence;
        let (mut rest, none) = (take(&mut evidence.race_candidates), Candidates::default());
        let representatives =
            evidence.racy_threadgroups.representatives().filter(|_| self.pipeline.tuning.takes_short_cuts);
        let is_in_threadgroup_memory = rest.keys().all(|&origin| origin < Address::FIRST_MEMORY_ID);
        let key = representatives
            .as_ref()
            .filter(|_| is_in_threadgroup_memory && self.pipeline.tuning.remembers_dispatches)
            .map(|all| Key::new(&self.pipeline.usages, self.pipeline.source(), self.dispatch, all));
        let known_races = &self.pipeline.hints.known_races;
        if let Some(known) = key.as_ref().and_then(|key| known_races.get(key)) {
            known.into_iter().for_each(|race| findings.output.faults.add(race));
            return Ok(findings);
        }
        let base = Examination {
            representatives: representatives.as_deref(),
            candidates: &none,
            threadgroups_conflict: evidence.threadgroups_conflict,
            stuck_after: evidence.stuck_after,
            lists_all_but: None,
        };
        // The example of a race is from the first threadgroup that has one. Workers can agree on that only without a seed.
        if self.dispatch.seed != 0 {
            self.workers = Workers::One;
        }
        let (mut progress, mut faults) = (Progress::new(findings, &rest), Vec::new());
        while !rest.is_empty() && !progress.findings.output.timed_out && !faults.iter().any(is_error) {
            let candidates =
                &rest.iter_mut().map(|(&origin, bytes)| (origin, bytes.take_pages(progress.part))).collect();
            rest.retain(|_, bytes| !bytes.is_empty());
            faults.extend(self.explain(Examination { candidates, ..base }, &mut progress)?);
        }
        // Running each SIMD-group up to its barrier lets one overwrite what the next has yet to read. A GPU's keep
        // close enough that this rarely happens, so the program gets those values, and the report has the race.
        let is_overtaken = faults.iter().any(|race| is_error(race) && self.overwrites_threadgroup_read(race));
        if is_overtaken && !progress.findings.output.timed_out {
            // With other values the kernel may overrun, or never end.
            let (in_step, output) =
                (self.runner.run(Pass::InStep(self.workers))?.output, &mut progress.findings.output);
            output.too_long = in_step.too_long;
            in_step.faults.into_unsorted().for_each(|fault| output.faults.add_once(fault));
        } else if !progress.is_run_whole {
            self.examine(base, &mut progress)?;
        }
        if progress.follows_digests && !progress.findings.output.timed_out && !faults.iter().any(is_error) {
            key.into_iter().for_each(|key| known_races.insert(key, faults.clone()));
        }
        faults.into_iter().for_each(|race| progress.findings.output.faults.add(race));
        Ok(progress.findings)
    }

    /// A sample of a pair's races is enough to show an error. If it shows none but could have, all must be examined.
    fn explain(&mut self, examination: Examination<'_>, progress: &mut Progress) -> Result<Vec<Fault>, BuildError> {
        let mut races = self.examine(examination, progress)?;
        let depend_on_values = Vec::from_iter(races.depend_on_values());
        progress.follows_digests &= !races.is_beyond_digests && depend_on_values.is_empty();
        if examination.representatives.is_some_and(|all| all.iter().any(|&(_, stands_for, _)| stands_for > 1)) {
            races.sampled.extend(depend_on_values);
        }
        let mut used = self.replay(examination.candidates, &races, progress)?;
        // Only the list of all its racy reads tells which of a load's unwritten bytes the race explains.
        let needs_no_list = |pair: &Pair| self.taints == Taints::Guarded || races.has_many_reads(*pair);
        let mut errors: FxHashSet<_> = used.iter().copied().filter(needs_no_list).collect();
        errors.extend(races.faults.keys().filter(|(_, harm)| *harm == Harm::ChangesResult).map(|(pair, _)| pair));
        if !races.sampled.is_subset(&errors) && !progress.findings.output.timed_out {
            races.racy_reads = FxHashMap::default();
            let mut all = self.examine(
                Examination { representatives: None, lists_all_but: Some(&errors), ..examination },
                progress,
            )?;
            used.extend(self.replay(examination.candidates, &all, progress)?);
            // A sample ends a pair's examination, after which it may have had a race of another harm.
            all.faults.retain(|key, _| !(used.contains(&key.0) && races.faults.contains_key(key)));
            races.faults.extend(all.faults);
        }
        let faults = races.faults.into_iter().map(|((pair, harm), mut example)| {
            if let (Harm::DiscardedRead, FaultKind::Race(race)) = (harm, &mut example.fault.kind)
                && used.contains(&pair)
            {
                race.harm = Harm::ChangesResult;
            }
            example.fault
        });
        Ok(faults.collect())
    }

    fn examine(&mut self, examination: Examination<'_>, progress: &mut Progress) -> Result<Races, BuildError> {
        let run = self.runner.run(Pass::Races(self.workers, examination))?;
        progress.is_run_whole = true;
        // Parts bound memory, so it is no use to make their histories smaller than what each run needs besides.
        progress.part = progress.part.max(run.report.races.publications_size / HISTORY_SIZE);
        progress.findings.output.adopt_timeout(run.output);
        Ok(run.report.races)
    }

    /// Replays the dispatch with the racy reads tainted, and gives the pairs whose reads are used. Where two tainted
    /// values meet only one label goes on, so this repeats until none is left that hides another.
    fn replay(
        &mut self,
        candidates: &Candidates,
        races: &Races,
        progress: &mut Progress,
    ) -> Result<FxHashSet<Pair>, BuildError> {
        if races.racy_reads.is_empty() || progress.findings.output.timed_out {
            return Ok(FxHashSet::default());
        }
        let mut in_question: Vec<_> =
            races.faults.iter().filter(|((_, harm), _)| *harm == Harm::DiscardedRead).collect();
        in_question.sort_by_key(|((pair, _), _)| *pair);
        let (mut indices, mut undecided) = (FxHashMap::default(), FxHashMap::default());
        for &(&(pair, _), example) in &in_question {
            let next = indices.len();
            undecided.insert(pair, *indices.entry(positions(&example.fault)).or_insert(next));
        }
        for count in 1.. {
            let replay = Replay {
                candidates,
                racy_reads: &races.racy_reads,
                undecided: &undecided,
                unlisted: &progress.unlisted,
            };
            let mut run = self.runner.run(Pass::Replay(self.workers, replay))?;
            let used = take(&mut run.report.used_labels);
            progress.is_run_whole = !(replay.is_decided(&used) && self.has_several_threadgroups());
            undecided.retain(|&pair, index| {
                let is_undecided = used.is_empty() || (!used.contains(index) && count < MAX_REPLAYS);
                progress.unlisted.extend((!is_undecided && races.has_many_reads(pair)).then_some(pair.1));
                is_undecided
            });
            // Only a replay knows which unwritten bytes a race explains.
            if used.is_empty() && self.taints == Taints::Tracked {
                progress.findings = run;
            } else {
                progress.findings.output.adopt_timeout(run.output);
            }
            let is_done = used.is_empty() || (undecided.is_empty() && self.taints == Taints::Guarded);
            if is_done || progress.findings.output.timed_out {
                break;
            }
        }
        Ok(in_question.into_iter().map(|((pair, _), _)| *pair).filter(|pair| !undecided.contains_key(pair)).collect())
    }

    fn overwrites_threadgroup_read(&self, fault: &Fault) -> bool {
        let FaultKind::Race(race) = &fault.kind else { return false };
        let slots = &self.pipeline.source().slots;
        race.other_access.kind == AccessKind::Read
            && match race.access.target {
                Target::Variable { address_space, .. } => address_space == "threadgroup",
                Target::Argument(place) => slots
                    .iter()
                    .any(|slot| slot.is_threadgroup && matches!(slot.storage, Storage::Argument(at) if at == place)),
                Target::Address(_) => false,
            }
    }
}

fn is_error(fault: &Fault) -> bool {
    matches!(&fault.kind, FaultKind::Race(race) if race.harm == Harm::ChangesResult)
}

/// Where the two sides of a race are.
fn positions(fault: &Fault) -> [Option<Position>; 2] {
    let other = if let FaultKind::Race(race) = &fault.kind { race.other.stack.first() } else { None };
    [fault.stack.first().cloned(), other.cloned()]
}
