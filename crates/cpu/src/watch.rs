//! Shows the checks each access that generated code reports, and tells that code which ones to report.

use std::ops::Range;

use assay_codegen::abi::{Action, Attention, Index, MemorySite, Region, Site, SiteKind};
use assay_codegen::{Deed, Mode, Space};
use assay_engine::{AccessKind, Address, SIMD_WIDTH, Touch};
use assay_report::Kind;

use crate::evidence::hull;
use crate::journal::{Record, lane_start};
use crate::plan::Launch;
use crate::regions::Place;
use crate::shadow::{Shadow, Track};
use crate::worker::{Worker, lanes};

/// The [`Region::track`] of memory that threads do not share, or cannot write.
pub const NO_TRACK: u32 = u32::MAX;

/// The bytes of a buffer that one access of the source has touched.
#[derive(Clone)]
pub struct Span<'a> {
    site: &'a Site,
    origin: u32,
    bytes: Range<u64>,
}

/// Gives a region its track, which two bindings of one buffer share.
pub fn track<'a>(launch: &'a Launch<'a>, shadow: &mut Shadow<'a>, region: &mut Region, slot: Option<usize>) {
    let is_threadgroup = slot.is_some_and(|slot| launch.program.slots[slot].is_threadgroup);
    let is_memory = region.origin >= Address::FIRST_MEMORY_ID;
    // Interpreting may be given up half way, so even plain code then has its buffers saved.
    if !if launch.program.mode == Mode::Plain {
        is_memory && launch.allowance.is_some()
    } else {
        is_memory || is_threadgroup
    } {
        return;
    }
    let known = shadow.tracks.iter().position(|track| track.origin == region.origin);
    let index = known.unwrap_or_else(|| {
        let (origin, length, is_polled) = (region.origin, region.readable, launch.program.polls_device_memory);
        shadow.tracks.push(match slot.filter(|_| is_threadgroup) {
            Some(slot) => {
                let mut track =
                    Track::new(origin, Space::Threadgroup, length, None, launch.usages.slots[slot], is_polled);
                track.is_used_alike =
                    launch.may_defer() && launch.usages.is_used_alike(slot, launch.program, launch.dispatch);
                track
            }
            None => {
                let Launch { dispatch, program, usages, .. } = launch;
                let space = if dispatch.textures.contains(&origin) { Space::Texture } else { Space::Device };
                let usage = usages.of_memory(program, dispatch, origin);
                let mut track = Track::new(origin, space, length, dispatch.memory(origin), usage, is_polled);
                // Another run would overwrite just the same bytes, without a look at them.
                if usage.writes() && !usage.reads() && usages.are_fixed(program, dispatch) {
                    track.forgo_saving();
                }
                track
            }
        });
        shadow.tracks.len() - 1
    });
    region.track = index as u32;
    region.saved_to = if is_threadgroup { u64::MAX } else { 0 };
    region.attention = attention(launch, &shadow.tracks[index], shadow.tracks[index].has_unwritten);
}

/// What must be reported of a track, given whether it may hold bytes that are unwritten or spoilt.
#[inline(always)]
fn attention(launch: &Launch<'_>, track: &Track<'_>, is_doubtful: bool) -> u32 {
    if track.is_excused {
        return 0;
    }
    let is_suspect = launch.is_suspect(track.origin);
    let wants_loads = track.is_paged() || launch.checks.contains(&Kind::Hazard) || launch.program.polls_device_memory;
    let wanted = [
        (Attention::Stores, true),
        (Attention::Loads, wants_loads),
        (Attention::CalmLoads, is_doubtful && launch.program.mode == Mode::Watch),
        (Attention::Taints, is_doubtful || is_suspect),
    ];
    wanted.into_iter().filter(|&(_, is_wanted)| is_wanted).map(|(attention, _)| attention as u32).sum()
}

impl<'a> Worker<'a> {
    pub fn watch_private(&mut self, record: Record<'_, '_>, memory: &MemorySite) {
        let Some(variable) = memory.slot.map(|slot| self.privates.variable(record.group, slot)) else { return };
        let is_together = matches!(memory.index, Index::Rows(_));
        for lane in lanes(record.mask).take(if is_together { 1 } else { SIMD_WIDTH }) {
            let (start, mask) =
                (lane_start(memory, record.offsets, lane), if is_together { record.mask } else { 1 << lane });
            for field in &memory.access.fields {
                self.touch_private(
                    variable,
                    memory.action,
                    start + field.offset..start + field.offset + field.size,
                    mask,
                );
            }
        }
    }

    /// Only when watching. When following values, their taints say the same and more.
    pub fn touch_private(&mut self, variable: usize, action: Action, bytes: Range<u64>, mask: u32) {
        if action == Action::Store {
            self.privates.set(variable, bytes, mask);
        } else {
            self.context.suspicion |= self.privates.doubtful(variable, bytes) & mask;
        }
    }

    #[inline(always)]
    pub fn note_span(&mut self, site: &'a Site, id: u32, origin: u32, bytes: Range<u64>) {
        let Some(span) = self.spans.get_mut(id as usize).filter(|_| origin >= Address::FIRST_MEMORY_ID) else { return };
        match span {
            Some(span) if span.origin == origin => span.bytes = hull(&span.bytes, &bytes),
            _ => {
                let old = span.replace(Span { site, origin, bytes });
                old.into_iter().for_each(|old| self.keep_span(old));
            }
        }
    }

    #[cold]
    fn keep_span(&mut self, Span { site, origin, bytes }: Span<'_>) {
        let SiteKind::Memory(memory) = &site.kind else { return };
        let deed = Deed::of(memory.action);
        let touch = Touch {
            stack: site.stack.clone(),
            kind: if deed.writes() { AccessKind::Write } else { AccessKind::Read },
            is_atomic: deed.is_atomic(),
            target: self.regions.target(memory.slot.map_or(Place::Resident(origin), Place::Slot)),
            span: bytes,
        };
        self.findings.evidence.touch((origin, memory.id), touch);
    }

    /// Looks again at what must be reported of threadgroup memory. Once all of a variable is written, most loads need not be.
    pub fn update_attention(&mut self, is_fresh: bool) {
        for region in self.regions.slots_mut() {
            let index = region.track as usize;
            let Some(track) = self.shadow.tracks.get(index).filter(|track| track.space == Space::Threadgroup) else {
                continue;
            };
            if is_fresh || region.attention & Attention::Taints as u32 != 0 {
                let is_doubtful = is_fresh || self.values.has_taints(index) || !self.shadow.is_wholly_written(index);
                region.attention = attention(self.launch, track, is_doubtful);
            }
        }
    }

    /// The running threadgroup has written all of a threadgroup variable, though the shadow does not know yet.
    pub fn trust(&mut self, track: usize) {
        for region in self.regions.slots_mut().iter_mut().filter(|region| region.track as usize == track) {
            region.attention = attention(self.launch, &self.shadow.tracks[track], false);
        }
    }

    /// Hands over what the checks have gathered.
    pub fn gather_evidence(&mut self) {
        self.forget_memos();
        std::mem::take(&mut self.spans).into_iter().flatten().for_each(|span| self.keep_span(span));
        let evidence = &mut self.findings.evidence;
        let read_unwritten = self.shadow.read_unwritten && self.launch.checks.contains(&Kind::Uninitialized);
        evidence.is_suspect = self.context.suspicion != 0 || read_unwritten;
        evidence.threadgroups_conflict = self.shadow.threadgroups_conflict;
        evidence.verdicts = self.judge.take().map(|judge| judge.verdicts).unwrap_or_default();
        for track in &self.shadow.tracks {
            let (touched, conflicts) = track.finish();
            evidence.touched(track.origin, touched, false);
            evidence.suspect(track.origin, &conflicts);
        }
    }
}
