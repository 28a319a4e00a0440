//! Acts on what generated code reports beside its accesses.

use assay_codegen::abi::{Lanes, NO_EXIT, SimdGroup, Site, SiteKind, State};
use assay_codegen::{Event, Flags, Label, Mode, NumberType, Space};
use assay_engine::{Cause, Divergence, Fault, FaultKind, Number, SIMD_WIDTH, StepKind, Use};

use crate::barriers::{self, Arrival};
use crate::bytes::set;
use crate::values::overflow;
use crate::worker::{Worker, lanes};

impl<'a> Worker<'a> {
    pub fn event(&mut self, number: u32, event: &Event, group: u32, mask: u32) {
        let site = &self.variant.sites[number as usize];
        let operand = |this: &Self, index: usize, lane: usize| this.context.data[index].0[lane];
        match *event {
            // A threadgroup's barriers come through `release_barrier`.
            Event::Barrier { flags, .. } => {
                if self.checks_barriers {
                    self.barriers.add_passed(self.context.passed_barriers);
                    self.barriers.pass_alone(Arrival { site, group, mask });
                    self.context.passes_barriers &= u32::from(!self.barriers.has_absences());
                    self.report_divergences();
                }
                if self.orders_what_is_watched(flags) {
                    self.journal_barrier(number, group);
                }
                self.judge.iter_mut().for_each(|judge| judge.timeline.pass_barrier(Some(group), flags));
            }
            Event::Fence { flags, is_device_wide } => {
                self.judge.iter_mut().for_each(|judge| judge.timeline.pass_fence(group, flags, is_device_wide));
            }
            Event::Leave { .. } => self.barriers.leave(Arrival { site, group, mask }),
            Event::Stall => self.stalls.stall(site, group, mask),
            Event::Overflow(op, bits) => self.give_labels(site, group, mask, |this, lane| {
                overflow(op, bits, [0, 1].map(|index| operand(this, index, lane) as i64))
            }),
            Event::InactiveLane => self.give_labels(site, group, mask, |this, lane| Cause::InactiveLane {
                lane: operand(this, 0, lane) as u32 % SIMD_WIDTH as u32,
            }),
            Event::Branch | Event::Address => {
                let uses: Vec<_> = lanes(mask).map(|lane| (lane, Label(operand(self, 0, lane) as u32))).collect();
                self.used(site, group, &uses, |_, _| if *event == Event::Branch { Use::Branch } else { Use::Address });
            }
            Event::DivisionByZero | Event::Narrowing { .. } | Event::NonFinite { .. } => {
                let lane = mask.trailing_zeros() as usize;
                let kind = strict_fault(event, |index| operand(self, index, lane));
                self.findings.fault(kind, &site.stack, self.thread_in(group, lane), mask.count_ones().into());
            }
            Event::InvalidCall(reason) => {
                let lane = mask.trailing_zeros() as usize;
                let kind = FaultKind::InvalidCall { reason, operands: [0, 1].map(|index| operand(self, index, lane)) };
                self.findings.fault(kind, &site.stack, self.thread_in(group, lane), mask.count_ones().into());
            }
            Event::Line => drop(self.traced_lane(group, mask).inspect(|_| self.step(&site.stack, StepKind::Line))),
        }
    }

    fn give_labels(&mut self, site: &'a Site, group: u32, mask: u32, cause: impl Fn(&Self, usize) -> Cause) {
        let mut labels = Lanes([0; SIMD_WIDTH]);
        for lane in lanes(mask) {
            let (thread, cause) = (self.thread_in(group, lane), cause(self, lane));
            set(&mut labels, lane, 4, self.values.label(site, thread, cause).0.into());
        }
        self.context.data[0] = labels;
    }

    #[inline(always)]
    pub fn start_checks(&mut self) {
        self.journal.start_threadgroup();
        if self.variant.may_suspend || self.has_served {
            self.barriers.start_threadgroup();
            self.context.passed_barriers = 0;
        }
        if std::mem::take(&mut self.has_served) {
            self.stalls.start_threadgroup();
            self.values.clear();
            self.turns.clear();
            self.stale_polls = 0;
        }
        self.judge.iter_mut().for_each(|judge| judge.start_threadgroup(self.context.threadgroup));
        if self.watches_threadgroup_memory {
            self.update_attention(true);
        }
    }

    #[inline(always)]
    fn orders_what_is_watched(&self, flags: Flags) -> bool {
        let is_watched = |space| space != Space::Threadgroup || self.watches_threadgroup_memory;
        Space::ALL.into_iter().any(|space| is_watched(space) && flags.orders(space))
    }

    /// Every thread waits at one barrier, and is about to go on.
    #[inline(always)]
    pub fn release_whole_barrier(&mut self, groups: &[SimdGroup]) {
        let barrier = groups[0].barrier;
        let first = Arrival { site: &self.variant.sites[barrier as usize], group: 0, mask: self.barriers.existing(0) };
        if self.journal.is_deferred && (!self.checks_barriers || self.barriers.pass_whole(first)) {
            let SiteKind::Event(Event::Barrier { flags, .. }) = first.site.kind else { return };
            if self.orders_what_is_watched(flags) {
                self.pass_barrier(barrier, 0);
            }
        } else {
            self.release_barrier(groups);
        }
    }

    /// Every SIMD-group has ended or waits, and those that wait are about to go on.
    #[inline(never)]
    pub fn release_barrier(&mut self, groups: &[SimdGroup]) {
        let sites = &self.variant.sites;
        let waiting = groups.iter().filter(|group| group.state == State::AtBarrier);
        let Some(lowest) = waiting.clone().min_by_key(|group| group.index) else { return };
        let arrival = |group: &SimdGroup| Arrival {
            site: &sites[group.barrier as usize],
            group: group.index,
            mask: group.waiting,
        };
        let (first, waiting) = (arrival(lowest), waiting.map(arrival));
        let SiteKind::Event(Event::Barrier { flags, .. }) = first.site.kind else { return };
        let is_with_the_rest = |group: &SimdGroup| {
            group.state == State::AtBarrier && group.barrier == lowest.barrier && group.waiting == group.mask
        };
        if self.checks_barriers && !(groups.iter().all(is_with_the_rest) && self.barriers.pass_whole(first)) {
            self.barriers.add_passed(self.context.passed_barriers);
            self.barriers.pass_together(first, waiting.clone());
            self.report_divergences();
        }
        if self.launch.program.mode == Mode::Trace
            && let Some(arrival) =
                waiting.into_iter().find(|arrival| self.traced_lane(arrival.group, arrival.mask).is_some())
        {
            self.step(&arrival.site.stack, StepKind::Barrier);
        }
        self.stalls.pass_barrier();
        self.judge.iter_mut().for_each(|judge| judge.timeline.pass_barrier(None, flags));
        self.pass_barrier(lowest.barrier, first.group);
    }

    #[inline(always)]
    fn pass_barrier(&mut self, site: u32, lowest_group: u32) {
        self.journal_barrier(site, lowest_group);
        if !self.journal.is_deferred {
            self.read_journal();
            self.update_attention(false);
        } else {
            self.trust_what_is_filled();
        }
    }

    #[inline(always)]
    pub fn end_checks(&mut self, groups: &[SimdGroup]) {
        self.close_journal();
        if !self.is_stopped && self.barriers.has_absences() {
            for group in groups.iter().filter(|group| group.exit != NO_EXIT) {
                let site = &self.variant.sites[group.exit as usize];
                self.barriers.leave(Arrival { site, group: group.index, mask: group.mask });
            }
            self.barriers.end_threadgroup();
            self.report_divergences();
        }
    }

    fn report_divergences(&mut self) {
        while let Some(divergence) = self.barriers.found.pop() {
            let (absence, other, has_returned) = match divergence {
                barriers::Divergence::Elsewhere(absence, other) => (absence, Some(other), false),
                barriers::Divergence::Skipped(absence) => (absence, None, false),
                barriers::Divergence::Returned(absence) => (absence, None, true),
            };
            let lowest = |group, mask: u32| self.thread_in(group, mask.trailing_zeros() as usize);
            let (waiting, absent) = (absence.waiting, lowest(absence.group, absence.mask));
            let (thread, count) = (lowest(waiting.group, waiting.mask), absence.mask.count_ones().into());
            let returned_early = &mut self.findings.evidence.returned_early;
            if has_returned && returned_early.as_ref().is_some_and(|known| known.thread.rank() <= thread.rank()) {
                continue;
            }
            let other_barrier = other.map(|other| other.stack.clone());
            let kind = FaultKind::BarrierDivergence(Box::new(Divergence {
                orders_nothing: matches!(waiting.site.kind, SiteKind::Event(Event::Barrier { flags: Flags(0), .. })),
                is_simdgroup: waiting.barrier().1,
                absent,
                other_barrier,
            }));
            let fault = Fault { kind, stack: waiting.site.stack.clone(), thread, count };
            if has_returned { *returned_early = Some(fault) } else { self.findings.faults.add(fault) }
        }
    }
}

/// What an opt-in check has found in one lane.
fn strict_fault(event: &Event, operand: impl Fn(usize) -> u64) -> FaultKind {
    let real = |index| f64::from(f32::from_bits(operand(index) as u32));
    let number = |index, ty| match ty {
        NumberType::Integer { is_signed: true, .. } => Number::Integer((operand(index) as i64).into()),
        NumberType::Integer { bits, .. } => Number::Integer((operand(index) & u64::MAX >> (64 - bits)).into()),
        _ => Number::Real(real(index)),
    };
    let name = |ty| match ty {
        NumberType::Integer { bits, is_signed } => {
            let names = [["uchar", "ushort", "uint", "ulong"], ["char", "short", "int", "long"]];
            names[usize::from(is_signed)][bits.div_ceil(8).ilog2() as usize]
        }
        NumberType::Half => "half",
        NumberType::Bfloat => "bfloat",
        NumberType::Float => "float",
    };
    match *event {
        Event::Narrowing { from, to } => {
            FaultKind::Narrowing { value: number(0, from), result: number(1, to), to: name(to) }
        }
        Event::NonFinite { operands } => {
            FaultKind::NonFinite { operands: (1..=operands).map(real).collect(), result: real(0) }
        }
        _ => FaultKind::DivisionByZero,
    }
}
