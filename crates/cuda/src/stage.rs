//! Lays out what the dispatches of one queue are given, and where they leave their results.

use std::ops::Range;

use assay_codegen::Usage;
use assay_codegen::gpu::Level;
use assay_engine::{Binding, ByteSet, Executable, Memory};
use assay_ir::{AccessType, Space, Storage, slot_origin};
use assay_report::Kind;
use bytemuck::Pod;
use rustc_hash::FxHashMap;

use crate::abi::{
    DIRECT_ARGUMENTS, Frame, FrameOption, MAX_REPRESENTATIVES, Queue, Region, Representative, SPAN_COPIES, Shadow,
    Span, UPDATED,
};
use crate::plan::{Plan, shared_length};
use crate::replica::Addresses;

/// Enough for any access.
const ALIGNMENT: usize = 16;
/// The most threadgroups that a cell tells apart in 22 bits, as one number means several.
const FEW_THREADGROUPS: u64 = (1 << 22) - 1;
/// With more runs of pages than this, the sweep copies all between them too.
const MAX_RUNS: usize = 4;

/// Where the engine's own memory is.
#[derive(Clone, Copy)]
pub struct Bases {
    pub input: u64,
    /// The results start as zeros, with the [`Queue`], and are read back whole.
    pub results: u64,
    /// The shadow is zeros between dispatches, so each may use all of it.
    pub shadow: u64,
    pub faults: u64,
    pub bitmaps: u64,
}

pub struct Stage {
    bases: Bases,
    pub input: Vec<u8>,
    pub results_length: usize,
    pub shadow_length: u64,
    /// The place in the results of the words that end loops.
    pub stops: Range<usize>,
    pub dispatches: Vec<Staged>,
    shadow_count: u32,
}

pub struct Staged {
    pub parameter: Vec<u8>,
    pub frame: u64,
    /// The places of these two in the results.
    pub spans: Range<usize>,
    pub started: Range<usize>,
    /// For each of the plan's shadowed memories: its number, and the place of its pages in the results.
    pub shadows: Vec<(u32, Range<usize>)>,
    /// How many pages each of [`Frame::shadows`] has.
    pub swept: Vec<u64>,
}

impl Stage {
    pub fn new(plans: &[Plan<'_>], bases: Bases, replicas: &FxHashMap<u32, Addresses>) -> Self {
        let mut stage = Self {
            bases,
            input: Vec::new(),
            results_length: size_of::<Queue>(),
            shadow_length: 0,
            stops: 0..0,
            dispatches: Vec::new(),
            shadow_count: 0,
        };
        stage.stops = stage.reserve(plans.len() * size_of::<u32>());
        for plan in plans {
            let first_alike = plans.iter().take_while(|other| !std::ptr::eq(other.pipeline, plan.pipeline)).count();
            stage.add(plan, first_alike, replicas);
        }
        stage
    }

    fn next_input(&mut self) -> u64 {
        self.input.resize(self.input.len().next_multiple_of(ALIGNMENT), 0);
        self.bases.input + self.input.len() as u64
    }

    fn put<T: Pod>(&mut self, items: &[T]) -> u64 {
        let address = self.next_input();
        self.input.extend(bytemuck::cast_slice(items));
        address
    }

    fn reserve(&mut self, bytes: usize) -> Range<usize> {
        let start = self.results_length.next_multiple_of(ALIGNMENT);
        self.results_length = start + bytes;
        start..self.results_length
    }

    fn add(&mut self, plan: &Plan<'_>, first_alike: usize, replicas: &FxHashMap<u32, Addresses>) {
        let (bases, dispatch) = (self.bases, plan.dispatch);
        let (mut shadow_length, mut staged_shadows) = (0, Vec::new());
        let shadow = |(memory, usage): (&Memory, Usage)| {
            let (replica, page_count) = (replicas[&memory.id()], (memory.length() as u64).div_ceil(ByteSet::PAGE));
            // Only cells tell an atomic read from a plain one. Memory that is not written is its own mirror.
            let mirror = if usage.writes() {
                replica.mirror
            } else {
                replica.data * u64::from(usage.has(AccessType::AtomicRead))
            };
            let (granules, pages) = (bases.shadow + shadow_length, self.reserve(page_count as usize));
            let count = (page_count * ByteSet::PAGE) >> usage.unit_shift;
            let plane_words = if plan.level == Level::Footprints { count / u64::from(u32::BITS) } else { 0 };
            shadow_length += match (plane_words, mirror) {
                (0, 0) => count,
                (0, _) => count * 8,
                (_, 0) => count / 8,
                (_, _) => count / 8 * (UPDATED as u64 + 1),
            };
            staged_shadows.push((self.shadow_count, pages.clone()));
            self.shadow_count += 1;
            Shadow {
                data: replica.data,
                mirror,
                granules,
                pages: bases.results + pages.start as u64,
                page_count,
                plane_words,
                span_slack: plan.span_slack(memory),
                shift: usage.unit_shift,
                space: if dispatch.textures.contains(&memory.id()) { Space::Texture } else { Space::Device } as u32,
                number: self.shadow_count - 1,
                has_one_value: plan.harmless.is_some_and(|it| it.rewritten.contains(&memory.id())).into(),
            }
        };
        let shadows: Vec<_> = plan.shadowed().map(shadow).chain(known_writes(plan, replicas)).collect();
        self.shadow_length = self.shadow_length.max(shadow_length);
        let (list, shadows) = (&shadows, self.put(&shadows));
        let shadowed: Vec<_> = plan.shadowed().map(|(memory, _)| memory.id()).collect();
        let buffer = |memory: &Memory| {
            let taints = if plan.has_taints() { replicas[&memory.id()].taints } else { 0 };
            let (origin, length) = (memory.id(), memory.length() as u64);
            let region = Region {
                base: replicas[&origin].data,
                taints,
                readable: length,
                writable: length,
                origin,
                ..Region::default()
            };
            let Ok(index) = shadowed.binary_search(&memory.id()) else { return region };
            let Shadow { granules: planes, plane_words, shift, .. } = list[index];
            Region { shadow: shadows + (index * size_of::<Shadow>()) as u64, planes, plane_words, shift, ..region }
        };

        let (arguments, reachable) = self.regions(plan, buffer);
        let representatives = self.reserve(MAX_REPRESENTATIVES * size_of::<Representative>());
        let site_count = if staged_shadows.is_empty() { 0 } else { plan.code.sites.len() };
        let (spans, started) =
            (self.reserve(site_count * SPAN_COPIES * size_of::<Span>()), self.reserve(size_of::<u64>()));
        let options = [
            (FrameOption::FindsRaces, plan.checks(Kind::DataRace)),
            (FrameOption::ChecksAlignment, dispatch.check_alignment),
            (FrameOption::WantsEarlyReturns, dispatch.has_strict_barriers),
            (FrameOption::IsFolded, plan.is_folded),
            (
                FrameOption::HasManyThreadgroups,
                dispatch.grid.threadgroups().map(u64::from).iter().product::<u64>() > FEW_THREADGROUPS,
            ),
        ];
        let frame = Frame {
            queue: bases.results,
            faults: bases.faults,
            bitmaps: bases.bitmaps,
            spans: bases.results + spans.start as u64,
            is_stopped: bases.results + (self.stops.start + first_alike * size_of::<u32>()) as u64,
            started: bases.results + started.start as u64,
            shadows,
            timeout: dispatch.timeout.and_then(|timeout| timeout.as_nanos().try_into().ok()).unwrap_or(u64::MAX),
            threads: dispatch.grid.threads,
            full_size: dispatch.grid.threads_per_threadgroup,
            threadgroups: dispatch.grid.threadgroups(),
            number: self.dispatches.len() as u32 + 1,
            options: options.into_iter().filter_map(|(option, is_on)| is_on.then_some(option as u32)).sum(),
            site_count: site_count as u32,
            representatives: bases.results + representatives.start as u64,
            arguments: self.put(&arguments),
            reachable: self.put(&reachable),
            reachable_count: reachable.len() as u32 - 1,
            shared_bytes: plan.shared_bytes as u32,
            shared_shift: plan.shared_shift,
            _padding: 0,
            in_memory: self.next_input(),
        };
        self.put(&[frame]);
        let direct = &arguments[..arguments.len().min(DIRECT_ARGUMENTS)];
        let parameter = [bytemuck::bytes_of(&frame), bytemuck::cast_slice(direct)].concat();
        let swept = list.iter().map(|shadow| shadow.page_count).collect();
        self.dispatches.push(Staged {
            parameter,
            frame: frame.in_memory,
            spans,
            started,
            shadows: staged_shadows,
            swept,
        });
    }

    /// The regions for [`Frame::arguments`] and for [`Frame::reachable`].
    fn regions(&mut self, plan: &Plan<'_>, buffer: impl Fn(&Memory) -> Region) -> (Vec<Region>, Vec<Region>) {
        let (mut arguments, mut reachable, mut shared) = (Vec::new(), Vec::new(), plan.code.shared_bytes);
        for (index, slot) in plan.program.slots.iter().enumerate() {
            let Storage::Argument(place) = slot.storage else { continue };
            let (binding, empty) =
                (plan.dispatch.bindings[place], Region { origin: slot_origin(index), ..<_>::default() });
            arguments.push(match binding {
                Binding::None => empty,
                Binding::Buffer { memory, offset } => Region { start: offset, ..buffer(memory) },
                Binding::Threadgroup(length) => Region { start: shared, readable: length, ..empty },
                Binding::Bytes(bytes) => {
                    reachable.push(Region { base: self.put(bytes), readable: bytes.len() as u64, ..empty });
                    reachable[reachable.len() - 1]
                }
            });
            shared += shared_length(&binding);
        }
        if plan.pipeline.needs().follows_addresses {
            reachable.extend(plan.memories.iter().map(|(memory, _)| buffer(memory)));
        } else {
            reachable.clear();
        }
        reachable.push(Region::default());
        (arguments, reachable)
    }
}

/// The runs of pages that a repeated dispatch writes, for the sweep to copy.
fn known_writes(plan: &Plan<'_>, replicas: &FxHashMap<u32, Addresses>) -> Vec<Shadow> {
    let mut shadows = Vec::new();
    for footprint in plan.footprints.iter().flatten() {
        let Addresses { data, mirror, .. } = replicas[&footprint.memory];
        for bytes in [&footprint.written, &footprint.atomic_written] {
            let are_many = bytes.pages().nth(MAX_RUNS).is_some();
            let runs = if are_many { Vec::from_iter(bytes.hull()) } else { bytes.pages().collect() };
            shadows.extend(runs.into_iter().map(|run| {
                let start = run.start - run.start % ByteSet::PAGE;
                let page_count = (run.end - start).div_ceil(ByteSet::PAGE);
                Shadow { data: data + start, mirror: mirror + start, page_count, ..Shadow::default() }
            }));
        }
    }
    shadows
}
