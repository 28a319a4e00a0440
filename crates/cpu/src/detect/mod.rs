//! What the usual run notices, as cheaply as it can: race candidates, reads of unwritten memory, barrier divergence,
//! loops that are stuck, and the bytes that a dispatch touches.
//!
//! [`Detector`] is the observer that hands each event to the checker that it concerns. Only divergence, stuck loops and
//! traps are faults at once. The rest is [`Evidence`], on which the driver runs the dispatch again to explain it.

mod attention;
mod barriers;
mod bounds_only;
mod evidence;
mod filter;
mod guards_only;
mod log;
mod private;
mod representative;
mod shadow;
mod spans;
mod stalls;
mod texture_fences;
mod traps;

use std::ops::Range;

use assay_codegen::abi::{Index, MemorySite, Region, SimdGroup, Site, SiteKind};
use assay_engine::{ByteSet, SIMD_WIDTH};
use assay_ir::{Action, Event, Flags, Mode, Space};

pub use self::attention::space_of;
use self::barriers::Barriers;
pub use self::barriers::{arrival, lowest_waiting};
pub use self::bounds_only::BoundsOnly;
pub use self::evidence::{Candidates, Evidence};
use self::filter::Filter;
pub use self::filter::words_from;
pub use self::guards_only::{FailedGuard, GuardsOnly};
use self::log::lane_start;
pub use self::log::{MAX_RECORD, Record};
pub use self::private::PrivateShadow;
use self::representative::Representatives;
use self::shadow::AccessInfo;
pub use self::shadow::{Digest, Shadow, reads};
use self::stalls::Stalls;
pub use self::texture_fences::{TextureFences, fenced_textures};
use crate::exec::{Arrival, Backing, Executor, LaneAccess, Launch, Observer, UNSHARED};
use crate::lanes::lanes;
use crate::ranges::{NOTHING, hull};

/// What a [`Detector`] looks for, and how.
#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub finds_races: bool,
    /// Whether every byte of shared memory is to be a race candidate, so that the filter decides nothing.
    pub bypasses_filter: bool,
    pub finds_unwritten: bool,
    pub finds_divergence: bool,
    pub wants_footprints: bool,
    /// Whether the access log may be read late. If not, each access is dealt with as it happens.
    pub may_defer: bool,
    /// Whether the run ends once two threadgroups conflict, since it must then be made again on one worker.
    pub stops_at_conflict: bool,
}

pub struct Detector<'a> {
    pub filter: Filter<'a>,
    pub privates: PrivateShadow,
    barriers: Barriers<'a>,
    stalls: Stalls<'a>,
    representatives: Representatives,
    launch: &'a Launch<'a>,
    settings: Settings,
    evidence: Evidence,
    /// Whether the running threadgroup may become the representative of its size.
    is_representative: bool,
    /// Whether a service may have left something that the next threadgroup must not find.
    has_served: bool,
    resumptions: u64,
}

impl<'a> Detector<'a> {
    #[inline(always)]
    pub fn new(launch: &'a Launch<'a>, settings: Settings) -> Self {
        Self {
            filter: Filter::new(launch, settings),
            privates: PrivateShadow::new(launch.program, launch.simdgroups()),
            barriers: Barriers::new(launch.dispatch.has_strict_barriers),
            stalls: Stalls::default(),
            representatives: Representatives::default(),
            launch,
            settings,
            evidence: Evidence::default(),
            is_representative: false,
            has_served: false,
            resumptions: 0,
        }
    }

    /// Notes an access to a shared allocation that is about to be made lane by lane, and that counts as `action`. The
    /// filter must have caught up.
    pub fn touch(&mut self, exec: &Executor<'a>, access: &LaneAccess<'a>, allocation: usize, action: Action) {
        let Filter { shadow, spans, .. } = &mut self.filter;
        if shadow.allocations[allocation].is_elided {
            return;
        }
        let info = AccessInfo::new(allocation, action, access.memory.is_race_free, access.group);
        if shadow.allocations[allocation].space == Space::Threadgroup && !access.memory.is_race_free {
            shadow.digest.add(u64::from(access.memory.id) << 32 | u64::from(access.group) << 24 | allocation as u64);
            shadow.digest.add(access.mask.into());
            lanes(access.mask).for_each(|lane| shadow.digest.add(access.start(lane) as u64));
        }
        let span = match access.as_checked() {
            Some((base, offsets)) => touch_lanes(shadow, info, access, base, &offsets),
            None => access.pieces().fold(NOTHING, |span, (field, lane)| {
                hull(&span, &shadow.touch_lane(info, lane, access.offset(lane, field), field.size))
            }),
        };
        if !span.is_empty() {
            spans.note(access.site, access.memory.id, access.origin, span);
        }
        if self.launch.program.may_stall {
            self.stalls.before_access(exec, access, action, shadow.allocations[allocation].space);
        }
    }

    /// A barrier that orders nothing still decides what harm a race on threadgroup memory does.
    #[inline(always)]
    fn logs_barrier(&self, flags: Flags) -> bool {
        self.filter.checks_threadgroup_memory || flags.orders(Space::Device) || flags.orders(Space::Texture)
    }

    /// Releases a barrier with all the work that any may need.
    #[inline(never)]
    fn release_any_barrier(&mut self, exec: &mut Executor<'a>, groups: &[SimdGroup]) {
        let Some((lowest, _)) = lowest_waiting(exec.sites(), groups) else { return };
        if self.settings.finds_divergence {
            self.barriers.pass_together(exec, groups, lowest);
        }
        self.stalls.pass_barrier();
        self.filter.pass_barrier(exec, lowest.barrier, lowest.index);
    }

    fn end_representative(&mut self, exec: &mut Executor<'a>) {
        self.filter.end_batch(exec);
        if self.filter.shadow.is_clean() {
            self.representatives.accept(exec);
            self.filter.set_elision(&mut exec.regions, true);
        }
    }
}

impl<'a> Observer<'a> for Detector<'a> {
    type Report = Evidence;

    fn start(&mut self, exec: &mut Executor<'a>) {
        let log = &mut self.filter.log;
        exec.context.cursor = log.start();
        exec.context.limit = if self.settings.may_defer { log.limit() } else { log.start() };
        self.filter.shadow.slot_allocations.reserve_exact(exec.regions.slots().len());
    }

    fn map_region(&mut self, region: &mut Region, slot: Option<usize>) {
        self.filter.map_region(self.launch, self.settings, region, slot);
    }

    fn private_taint_counts(&self, group: u32) -> *const u32 {
        self.privates.counts(group)
    }

    fn resize(&mut self, exec: &mut Executor<'a>) {
        self.barriers.resize(exec.context.threads_per_threadgroup);
        self.representatives.choose_code(exec);
        let elides = self.representatives.has_clean(exec);
        self.filter.set_elision(&mut exec.regions, elides);
    }

    #[inline(always)]
    fn start_threadgroup(&mut self, exec: &mut Executor<'a>) {
        let filter = &mut self.filter;
        filter.log.start_threadgroup();
        if exec.may_suspend() || self.has_served {
            self.barriers.start_threadgroup();
            exec.context.passed_barriers = 0;
        }
        if std::mem::take(&mut self.has_served) {
            self.stalls.start_threadgroup();
        }
        if filter.checks_threadgroup_memory {
            filter.update_attention(&mut exec.regions, true);
        }
        self.is_representative = !self.representatives.has_clean(exec) && filter.shadow.is_clean();
        if self.is_representative {
            self.representatives.start();
            // No later log will be like this one, and reading it at each barrier spares the loads of what is filled.
            filter.log.is_deferred &= !filter.shadow.allocations.iter().any(|shadow| shadow.is_used_alike);
        }
    }

    #[inline(always)]
    fn may_miss_barriers(&self) -> bool {
        self.filter.log.is_deferred && !self.filter.checks_threadgroup_memory && !self.barriers.has_absences()
    }

    #[inline(always)]
    unsafe fn attend(&mut self, exec: &mut Executor<'a>, last: *mut u64, region: &mut Region) -> bool {
        // SAFETY: the caller's promise, and the record is not used once more has been logged.
        let record = Record::first(unsafe { words_from(last, &exec.context) }, exec.sites());
        let SiteKind::Memory(memory) = &record.site.kind else { return true };
        if region.allocation == UNSHARED {
            exec.context.cursor = last;
            exec.context.failed_guards |= self.privates.touch_logged(record, memory);
            return true;
        } else if self.launch.program.polls_device_memory && may_be_flag(memory) {
            exec.context.cursor = last;
            return false;
        }
        if memory.action.writes() {
            self.stalls.note_change();
            save(exec, record, memory, region);
        }
        if exec.context.cursor > exec.context.limit {
            self.filter.catch_up(exec);
        }
        true
    }

    #[inline(always)]
    fn start_service(&mut self, exec: &Executor<'a>, site: &'a Site) {
        self.has_served = true;
        self.representatives.note_service(exec, site);
    }

    fn before_access(&mut self, exec: &mut Executor<'a>, access: &LaneAccess<'a>) -> bool {
        match access.backing {
            Backing::Shared(allocation) => {
                self.filter.catch_up(exec);
                self.touch(exec, access, allocation, access.memory.atomic.counts_as(access.memory.action));
            }
            // Code that tracks taints says the same and more through those.
            Backing::Private(slot) if self.launch.program.mode == Mode::Detect => {
                exec.context.failed_guards |= self.privates.touch_lanes(slot, access);
            }
            Backing::Private(_) | Backing::Other => {}
        }
        true
    }

    fn atomic_changed(&mut self, access: &LaneAccess<'a>, lane: usize) {
        self.stalls.note_atomic_change(access, lane);
    }

    fn declare(&mut self, group: &SimdGroup, mask: u32, slot: usize, bytes: Range<u64>, _: usize) {
        // Lanes that this SIMD-group lacks may be left from a larger threadgroup.
        self.privates.update(self.privates.variable(group.index, slot), bytes, |lanes| lanes & group.mask | mask);
    }

    fn event(&mut self, exec: &mut Executor<'a>, number: u32, event: &'a Event, arrival: Arrival<'a>) {
        match *event {
            // A threadgroup's barriers come through `release_barrier`.
            Event::Barrier { flags, .. } => {
                if self.settings.finds_divergence {
                    self.barriers.pass_alone(exec, arrival);
                }
                if self.logs_barrier(flags) {
                    self.filter.log_barrier(exec, number, arrival.group);
                }
            }
            Event::Pass { .. } => self.barriers.note_pass(exec, arrival),
            Event::Leave { .. } => self.barriers.leave(arrival),
            Event::Stall => self.stalls.stall(arrival, exec.operand(0, arrival.lowest_lane()) != 0),
            Event::StoredNan => self.evidence.has_stored_nan = true,
            Event::Fence { .. } | Event::TextureFence => {
                if let Some(textures) = fenced_textures(exec, event) {
                    self.filter.catch_up(exec);
                    let shadow = &mut self.filter.shadow;
                    shadow.texture_fences.pass(&textures, arrival, shadow.clock.tick());
                }
            }
            _ => traps::report(exec, event, arrival),
        }
    }

    #[inline(always)]
    fn release_barrier(&mut self, exec: &mut Executor<'a>, groups: &[SimdGroup], is_whole: bool) {
        if is_whole && self.filter.log.is_deferred {
            let (number, site) = (groups[0].barrier, &exec.sites()[groups[0].barrier as usize]);
            if !self.settings.finds_divergence || self.barriers.pass_whole(site) {
                if matches!(site.kind, SiteKind::Event(Event::Barrier { flags, .. }) if self.logs_barrier(flags)) {
                    self.filter.pass_barrier(exec, number, 0);
                }
                return;
            }
        }
        self.release_any_barrier(exec, groups);
    }

    fn resume_loops(&mut self, exec: &mut Executor<'a>, groups: &[SimdGroup]) {
        self.resumptions += 1;
        if let Some(fault) = self.stalls.find_stuck(exec, &self.barriers, groups) {
            exec.output.faults.add(fault);
            self.evidence.stuck_after = Some(self.resumptions);
            exec.stop();
        }
    }

    #[inline(always)]
    fn end_threadgroup(&mut self, exec: &mut Executor<'a>, groups: &[SimdGroup]) {
        self.filter.end_threadgroup(exec);
        if !exec.is_stopped() && self.barriers.has_absences() {
            self.barriers.end_threadgroup(exec, groups);
        }
        if self.is_representative {
            self.end_representative(exec);
        }
        if self.settings.stops_at_conflict && self.filter.shadow.threadgroups_conflict {
            exec.stop();
        }
    }

    fn end_batch(&mut self, exec: &mut Executor<'a>) {
        self.filter.end_batch(exec);
    }

    fn finish(&mut self, exec: &Executor<'a>) -> Evidence {
        self.filter.forget_memos();
        let shadow = &mut self.filter.shadow;
        let mut evidence = Evidence {
            racy_threadgroups: std::mem::take(&mut shadow.racy_threadgroups),
            may_be_tainted: exec.context.failed_guards != 0 || (shadow.read_unwritten && self.settings.finds_unwritten),
            threadgroups_conflict: shadow.threadgroups_conflict,
            returned_early: self.barriers.returned_early.take(),
            touches: self.filter.spans.finish(),
            ..std::mem::take(&mut self.evidence)
        };
        for allocation in &shadow.allocations {
            let (touched, candidates) = allocation.finish();
            evidence.add_footprint(allocation.origin, touched);
            evidence.add_candidates(allocation.origin, &candidates);
            if self.settings.finds_races && self.settings.bypasses_filter {
                evidence.add_candidates(allocation.origin, &ByteSet::from(0..allocation.length));
                evidence.threadgroups_conflict = true;
            }
        }
        // Only the footprints of other workers are left to compare with these.
        evidence.finds_races = self.settings.finds_races;
        evidence
    }
}

/// Saves what a logged store is about to overwrite, and tells generated code how far it may go on by itself.
#[inline(always)]
fn save(exec: &mut Executor<'_>, record: Record<'_, '_>, memory: &MemorySite, region: &mut Region) {
    let starts = lanes(record.mask).map(|lane| lane_start(memory, record.offsets, lane));
    if let Some(saved) = exec.regions.save(region.allocation as usize, starts, memory.access.extent()) {
        (region.saved_from, region.saved_to) = (saved.start, saved.end);
    }
}

/// Whether an access may be part of a wait, so that the engine must see what it reads or whether it changes anything.
fn may_be_flag(memory: &MemorySite) -> bool {
    memory.access.volatile
        || (memory.action.writes() && matches!(&memory.index, Index::Rows(walk) if walk.stride == Some(0)))
}

#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
fn touch_lanes(
    shadow: &mut Shadow,
    info: AccessInfo,
    access: &LaneAccess,
    base: u64,
    offsets: &[u32; SIMD_WIDTH],
) -> Range<u64> {
    shadow.touch_lanes(info, &access.memory.access, base, offsets, access.mask)
}
