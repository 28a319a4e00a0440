//! Runs a SIMD-group without compiling it. Most dispatches of a test suite end sooner than LLVM would.

mod across;
mod arithmetic;
mod attributes;

use std::sync::atomic::{Ordering::SeqCst, fence};

use assay_codegen::abi::{Context, Lanes, Region, SimdGroup, Site, SiteKind, State};
use assay_codegen::{Bytecode, Operation, Register, Step};
use assay_engine::SIMD_WIDTH;
use assay_ir::{Binary, CrossLane, Guard, Type};

use crate::lanes::{lanes, lanes_where, pack, unpack};

/// How many steps of arithmetic an access takes as long as, and each of its fields more.
const ACCESS_COST: u64 = 8;
const FIELD_COST: u64 = 4;

/// A value for each lane.
type Words = [u64; SIMD_WIDTH];

/// What the interpreter needs of the engine. Machine code gets the same through its pointer to the [`Context`].
pub trait Runtime {
    fn context(&mut self) -> &mut Context;

    fn region(&self, slot: usize) -> &Region;

    fn site(&self, number: u32) -> &Site;

    /// Does what a site says for the lanes of a mask. Returns whether the SIMD-group must stop.
    fn serve(&mut self, group: &SimdGroup, site: u32, mask: u32, origin: u32, base: i64) -> bool;

    /// The program's counters.
    fn counts(&mut self) -> &mut [u64];

    /// Charges interpreted steps to the tier-up budget.
    fn count_steps(&mut self, steps: u64);
}

/// Bytecode, ready to run.
pub struct Interpreted {
    bytecode: Bytecode,
    constants: Vec<Lanes>,
}

impl Interpreted {
    pub fn new(bytecode: Bytecode) -> Self {
        Self { constants: bytecode.constants.iter().map(|&bits| Lanes([bits; _])).collect(), bytecode }
    }

    /// Runs a SIMD-group until it ends or suspends.
    pub fn run(&self, runtime: &mut impl Runtime, frame: &mut Frame, group: &mut SimdGroup) {
        group.state = run(runtime, self, frame, group);
    }
}

/// The state of a SIMD-group that has not ended.
pub struct Frame {
    registers: Vec<Lanes>,
    /// By block: the lanes that are to run it.
    arrivals: Vec<u32>,
    next: usize,
    mask: u32,
}

/// One worker's frames. The frame of a SIMD-group that has ended is reused at once, while the cache still has it.
#[derive(Default)]
pub struct Frames {
    suspended: [Option<Frame>; SIMD_WIDTH],
    spare: Vec<Frame>,
}

struct Registers<'a> {
    constants: &'a [Lanes],
    others: &'a mut [Lanes],
}

impl Registers<'_> {
    #[inline(always)]
    fn get(&self, register: Register) -> &Words {
        match (register as usize).checked_sub(self.constants.len()) {
            Some(other) => &self.others[other].0,
            None => &self.constants[register as usize].0,
        }
    }

    #[inline(always)]
    fn get_mut(&mut self, register: Register) -> &mut Words {
        &mut self.others[register as usize - self.constants.len()].0
    }

    #[inline(always)]
    fn lanes_where(&self, condition: Register) -> u32 {
        let conditions = self.get(condition);
        lanes_where(|lane| conditions[lane] != 0)
    }
}

impl Frames {
    /// Takes out the frame of a suspended SIMD-group, or a fresh one for its start.
    pub fn take(&mut self, code: &Interpreted, group: &SimdGroup) -> Frame {
        self.suspended[group.index as usize].take().unwrap_or_else(|| {
            let frame = self.spare.pop().unwrap_or_else(|| Frame {
                registers: vec![Lanes([0; _]); code.bytecode.registers],
                arrivals: vec![0; code.bytecode.blocks],
                next: 0,
                mask: 0,
            });
            let mut frame = Frame { next: 0, ..frame };
            frame.arrivals[0] = group.mask;
            frame
        })
    }

    pub fn put_back(&mut self, frame: Frame, group: &SimdGroup) {
        match group.state {
            State::Done => self.spare.push(frame),
            _ => self.suspended[group.index as usize] = Some(frame),
        }
    }
}

#[multiversion::multiversion(targets("x86_64+avx2+fma+f16c+bmi1+bmi2+lzcnt+popcnt"))]
fn run<R: Runtime>(runtime: &mut R, code: &Interpreted, frame: &mut Frame, group: &mut SimdGroup) -> State {
    let Frame { registers, arrivals, next, mask } = frame;
    let mut registers = Registers { constants: &code.constants, others: registers };
    while let Some(step) = code.bytecode.steps.get(*next) {
        *next += 1;
        runtime.count_steps(1);
        match *step {
            Step::Enter { block, end } => {
                *mask = std::mem::take(&mut arrivals[block]);
                if *mask == 0 {
                    *next = end;
                }
            }
            Step::Edge { to, condition, ref copies } => {
                let taken = match condition {
                    Some((condition, true)) => *mask & registers.lanes_where(condition),
                    Some((condition, false)) => *mask & !registers.lanes_where(condition),
                    None => *mask,
                };
                for &[from, phi] in if taken == 0 { &[][..] } else { copies } {
                    let (new, old) = (*registers.get(from), registers.get_mut(phi));
                    if taken == group.mask { *old = new } else { lanes(taken).for_each(|lane| old[lane] = new[lane]) }
                }
                arrivals[to] |= taken;
            }
            Step::Repeat { header, .. } if arrivals[header] == 0 => {}
            Step::Repeat { header, start, site, may_spin } => {
                *next = start;
                runtime.context().fuel -= 1;
                if runtime.context().fuel == 0 {
                    match runtime.serve(group, site, arrivals[header], 0, 0) {
                        true => return State::Done,
                        false if may_spin => return State::Spinning,
                        false => {}
                    }
                }
            }
            Step::Compute { op, from, operands, result: (result, ty) } => {
                let operand = |index: usize| registers.get(operands[index]);
                let words = match op {
                    Operation::Copy => *operand(0),
                    Operation::Binary(op) => arithmetic::binary(op, ty, operand(0), operand(1)),
                    Operation::Compare(predicate) => arithmetic::compare(predicate, from, operand(0), operand(1)),
                    Operation::Cast(cast) => arithmetic::convert(cast, from, ty, operand(0)),
                    Operation::Select => arithmetic::select(operand(0), operand(1), operand(2)),
                    Operation::Math(op) => arithmetic::math(op, ty, [operand(0), operand(1), operand(2)]),
                    Operation::Attribute(attribute, axis) => {
                        attributes::value(runtime.context(), group, attribute, axis)
                    }
                    Operation::Origin(slot) => [runtime.region(slot).origin.into(); _],
                    Operation::Start(slot) => [runtime.region(slot).start; _],
                    Operation::CrossLane(CrossLane::Ballot) => [(*mask & registers.lanes_where(operands[0])).into(); _],
                    Operation::CrossLane(CrossLane::Shuffle) => across::shuffle(operand(0), operand(1), *mask),
                    Operation::CrossLane(CrossLane::Reduce(combine, width)) => {
                        across::reduce(combine, width, operand(0), *mask)
                    }
                    Operation::CrossLane(CrossLane::Prefix { combine, width, inclusive }) => {
                        across::prefix(combine, width, inclusive, operand(0), *mask)
                    }
                    Operation::CrossLane(CrossLane::MatrixMultiply(element)) => {
                        across::matrix_multiply(element, [0, 1, 2, 3, 4].map(operand))
                    }
                    Operation::Fence => {
                        fence(SeqCst);
                        continue;
                    }
                    Operation::Count(counter) => {
                        let lanes = (*mask & registers.lanes_where(operands[0])).count_ones();
                        let count = if counter.is_per_simdgroup { lanes.min(1) } else { lanes };
                        runtime.counts()[counter.number as usize] += u64::from(count) * u64::from(counter.weight);
                        continue;
                    }
                    Operation::Guard(guard) => {
                        runtime.context().failed_guards |=
                            *mask & failing_lanes(guard, from, [0, 1].map(operand), *mask);
                        continue;
                    }
                };
                *registers.get_mut(result) = words;
            }
            Step::Access { site, origins, offsets, ref inputs, ref outputs } => {
                let has_origins = matches!(&runtime.site(site).kind, SiteKind::Memory(memory) if memory.has_origins);
                let context = runtime.context();
                if has_origins {
                    pack(&mut context.origins, registers.get(origins), 4);
                }
                context.indices.0 = *registers.get(offsets);
                for (row, &(input, ty)) in context.data.iter_mut().zip(inputs) {
                    pack(row, registers.get(input), ty.bits() / 8);
                }
                runtime.serve(group, site, *mask, registers.get(origins)[0] as u32, 0);
                for &(row, (output, ty)) in outputs {
                    *registers.get_mut(output) = unpack(&runtime.context().data[row], ty.bits() / 8);
                }
                runtime.count_steps(ACCESS_COST + FIELD_COST * (inputs.len() + outputs.len()) as u64);
            }
            Step::Notice { site, condition, ref operands, labels, stalls } => {
                let told = *mask & condition.map_or(u32::MAX, |condition| registers.lanes_where(condition));
                if told != 0 {
                    for (row, &(operand, ty)) in runtime.context().data.iter_mut().zip(operands) {
                        row.0 = registers.get(operand).map(|bits| ty.signed(bits) as u64);
                    }
                    runtime.serve(group, site, told, 0, 0);
                }
                if let Some(labels) = labels {
                    *registers.get_mut(labels) = if told == 0 { [0; _] } else { unpack(&runtime.context().data[0], 4) };
                }
                if stalls && told != 0 {
                    return State::Spinning;
                }
            }
            Step::Arrive { site } => (group.barrier, group.waiting) = (site, *mask),
            Step::Suspend(state) => return state,
        }
    }
    State::Done
}

/// The lanes in which a guard fails.
#[inline(always)]
fn failing_lanes(guard: Guard, ty: Type, [left, right]: [&Words; 2], mask: u32) -> u32 {
    let overflows = |exact: fn(i64, i64) -> Option<i64>, lane: usize| {
        exact(ty.signed(left[lane]), ty.signed(right[lane])).is_none_or(|result| ty.signed(result as u64) != result)
    };
    match guard {
        Guard::Condition => lanes_where(|lane| left[lane] != 0),
        Guard::InactiveLane => lanes_where(|lane| mask >> (left[lane] % SIMD_WIDTH as u64) & 1 == 0),
        Guard::Overflow(Binary::Add) => lanes_where(|lane| overflows(i64::checked_add, lane)),
        Guard::Overflow(Binary::Sub) => lanes_where(|lane| overflows(i64::checked_sub, lane)),
        Guard::Overflow(_) => lanes_where(|lane| overflows(i64::checked_mul, lane)),
    }
}
