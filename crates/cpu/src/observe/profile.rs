//! Counts the bytes, the memory lines and the bank conflicts of each access.

use std::collections::BTreeMap;

use assay_codegen::abi::{SimdGroup, Site};
use assay_engine::{Address, SIMD_WIDTH, Target};
use assay_ir::{Access, Action, Cost, Event, Program, Value};
use assay_report::{Costs, LineProfile, Position};
use rustc_hash::FxHashMap;

use super::Observed;
use super::banks::{self, Fit, LINE};
use crate::exec::{Arrival, Executor, Observer};
use crate::lanes::lanes_where;

/// The costs of each access.
pub type Traffic = FxHashMap<Value, Costs>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Space {
    Device,
    Threadgroup,
    Uncounted,
}

/// One access of the program. Most have the same pattern each time, only shifted, so the fits of the last are kept.
struct Counted {
    action: Action,
    access: Access,
    bytes: u64,
    /// `None` if its address must tell.
    space: Option<Space>,
    costs: Costs,
    /// The mask and the space of the last pattern, and each lane's distance from the first.
    pattern: (u32, Space, [u64; SIMD_WIDTH]),
    /// By the first lane's offset in its line. One that takes nothing is not known yet.
    fits: [Fit; LINE as usize],
}

pub struct Profiler<'a> {
    /// Whether the traffic of some device memory counts.
    is_counted: &'a (dyn Fn(&Target) -> bool + Sync),
    spaces: FxHashMap<u32, Space>,
    /// By value.
    accesses: Vec<Option<Box<Counted>>>,
}

impl<'a> Profiler<'a> {
    pub fn new(program: &Program, is_counted: &'a (dyn Fn(&Target) -> bool + Sync)) -> Self {
        Self { is_counted, spaces: FxHashMap::default(), accesses: program.values.iter().map(|_| None).collect() }
    }

    fn space_of_slot(&self, program: &Program, slot: usize) -> Space {
        match program.slots.get(slot).map(|slot| (slot.is_threadgroup, slot.target())) {
            Some((true, _)) => Space::Threadgroup,
            Some((_, target @ Target::Argument(_))) if (self.is_counted)(&target) => Space::Device,
            _ => Space::Uncounted,
        }
    }

    fn space_of_origin(&mut self, program: &Program, origin: u32) -> Space {
        self.spaces.get(&origin).copied().unwrap_or_else(|| {
            let space = match origin < Address::FIRST_MEMORY_ID {
                true => self.space_of_slot(program, (origin as usize).wrapping_sub(1)),
                false if (self.is_counted)(&Target::Address(origin)) => Space::Device,
                false => Space::Uncounted,
            };
            *self.spaces.entry(origin).or_insert(space)
        })
    }

    #[cold]
    fn first_sight(&self, program: &Program, value: Value) -> Option<Box<Counted>> {
        let (action, access) = program.access(value)?;
        Some(Box::new(Counted {
            space: program.slot_of(program[value].args[0]).map(|slot| self.space_of_slot(program, slot)),
            bytes: access.bytes(),
            action,
            access,
            costs: Costs::default(),
            pattern: (0, Space::Uncounted, [0; _]),
            fits: [Fit::default(); _],
        }))
    }
}

impl Counted {
    #[inline(always)]
    fn add(&mut self, space: Space, offsets: &[u64; SIMD_WIDTH], mask: u32) {
        if space == Space::Uncounted {
            return;
        }
        let first = offsets[mask.trailing_zeros() as usize];
        if (mask, space) != (self.pattern.0, self.pattern.1) || !is_shifted(offsets, first, &self.pattern.2, mask) {
            self.pattern = (mask, space, offsets.map(|offset| offset.wrapping_sub(first)));
            self.fits = [Fit::default(); _];
        }
        let fit = &mut self.fits[(first % LINE) as usize];
        if fit.taken == 0 {
            let find = if space == Space::Device { banks::in_device_memory } else { banks::in_threadgroup_memory };
            *fit = find(&self.access, offsets, mask);
        }
        let (costs, lanes) = (&mut self.costs, u64::from(mask.count_ones()));
        let read = if crate::detect::reads(self.action) { lanes * self.bytes } else { 0 };
        let written = if self.action.writes() { lanes * self.bytes } else { 0 };
        costs.atomics += if matches!(self.action, Action::Atomic(_)) { lanes } else { 0 };
        if space == Space::Device {
            costs.device_bytes_read += read;
            costs.device_bytes_written += written;
            costs.memory_lines += u64::from(fit.taken);
            costs.least_memory_lines += u64::from(fit.least);
        } else {
            costs.threadgroup_bytes_read += read;
            costs.threadgroup_bytes_written += written;
            costs.bank_conflicts += u64::from(fit.taken - fit.least);
        }
    }
}

/// Whether the lanes of a mask have these distances from `first`.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn is_shifted(offsets: &[u64; SIMD_WIDTH], first: u64, distances: &[u64; SIMD_WIDTH], mask: u32) -> bool {
    let difference = |lane: usize| offsets[lane].wrapping_sub(first) ^ distances[lane];
    match mask {
        u32::MAX => (0..SIMD_WIDTH).fold(0, |all, lane| all | difference(lane)) == 0,
        _ => mask & lanes_where(|lane| difference(lane) != 0) == 0,
    }
}

impl<'a> Observer<'a> for Profiler<'a> {
    type Report = Observed;

    fn resize(&mut self, _: &mut Executor<'a>) {}

    fn start_threadgroup(&mut self, _: &mut Executor<'a>) {}

    fn may_miss_barriers(&self) -> bool {
        true
    }

    #[inline(always)]
    fn start_service(&mut self, _: &Executor<'a>, _: &'a Site) {}

    #[inline(always)]
    fn event(&mut self, exec: &mut Executor<'a>, _: u32, event: &'a Event, arrival: Arrival<'a>) {
        let (&Event::Access(value), 1..) = (event, arrival.mask) else { return };
        let (program, places) = (exec.launch.program, &exec.context.data[0].0);
        let Some(mut counted) = self.accesses[value.0 as usize].take().or_else(|| self.first_sight(program, value))
        else {
            return;
        };
        let mut rest = arrival.mask;
        while rest != 0 {
            let origin = |lane: usize| Address::decode(places[lane]).id;
            let (space, mask) = counted.space.map_or_else(
                || {
                    let first = origin(rest.trailing_zeros() as usize);
                    (self.space_of_origin(program, first), rest & lanes_where(|lane| origin(lane) == first))
                },
                |space| (space, rest),
            );
            counted.add(space, places, mask);
            rest ^= mask;
        }
        self.accesses[value.0 as usize] = Some(counted);
    }

    fn end_threadgroup(&mut self, _: &mut Executor<'a>, _: &[SimdGroup]) {}

    fn finish(&mut self, _: &Executor<'a>) -> Observed {
        let accesses =
            (0..).zip(&self.accesses).filter_map(|(value, counted)| Some((Value(value), counted.as_ref()?.costs)));
        Observed { traffic: accesses.collect(), ..Observed::default() }
    }
}

/// Adds up a run of the variant that profiles, by line.
pub fn lines(program: &Program, traffic: &Traffic, counts: &[u64]) -> Vec<LineProfile> {
    let mut lines = BTreeMap::<_, Costs>::new();
    let mut add = |at: &Position, costs| *lines.entry(Position { column: 0, ..at.clone() }).or_default() += costs;
    for (at, blocks) in &program.coverage.lines {
        let busiest = blocks.iter().flatten().map(|&threads| [0, 1].map(|next| counts[threads as usize + next])).max();
        let [active_lanes, simdgroups] = busiest.unwrap_or_default();
        add(at, Costs { active_lanes, idle_lanes: simdgroups * SIMD_WIDTH as u64 - active_lanes, ..Costs::default() });
    }
    for (&(location, cost), &count) in program.costs.iter().zip(&counts[program.coverage.counters..]) {
        let (flops, barriers) = if cost == Cost::Flops { (count, 0) } else { (0, count) };
        add(&program.stack(location)[0], Costs { flops, barriers, ..Costs::default() });
    }
    traffic.iter().for_each(|(&access, &costs)| add(&program.stack(program[access].location)[0], costs));
    let lines = lines.into_iter().filter(|(_, costs)| *costs != Costs::default());
    lines.map(|(position, costs)| LineProfile { position, costs }).collect()
}
