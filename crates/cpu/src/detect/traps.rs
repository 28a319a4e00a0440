//! The events that are faults by themselves: generated code has made the whole test, as under UndefinedBehaviorSanitizer.
//!
//! No state is kept, so every observer reports them. A trap is blind to whether the faulty result is ever used.

use assay_engine::{FaultKind, Number};
use assay_ir::{Event, NumberType};

use crate::exec::{Arrival, Executor};
use crate::lanes::lanes_where;

/// Records the fault that an event stands for, if it stands for one.
pub fn report(exec: &mut Executor<'_>, event: &Event, arrival: Arrival<'_>) {
    let lane = arrival.lowest_lane();
    let kind = match *event {
        Event::Subscript(ref array, kind) => {
            let walking = lanes_where(|lane| array.is_walked_by(exec.operand(0, lane) as i64));
            for mask in [arrival.mask & walking, arrival.mask & !walking].into_iter().filter(|&mask| mask != 0) {
                let arrival = Arrival { mask, ..arrival };
                let index = exec.operand(0, arrival.lowest_lane()) as i64;
                exec.fault(FaultKind::Subscript { array: array.clone(), index, kind }, arrival);
            }
            return;
        }
        Event::MissingLanes => FaultKind::MissingLanes { active: arrival.mask },
        Event::InvalidCall(reason) => {
            FaultKind::InvalidCall { reason, operands: [0, 1].map(|index| exec.operand(index, lane)) }
        }
        Event::InvalidTexture(used) => FaultKind::InvalidTexture { used, format: exec.operand(0, lane) as u8 },
        Event::Violation(rule) => {
            FaultKind::Violation { rule, operands: [0, 1, 2].map(|index| exec.operand(index, lane) as i64) }
        }
        Event::DivisionByZero => FaultKind::DivisionByZero,
        Event::Narrowing { from, to, is_count } => FaultKind::Narrowing {
            value: number(exec, 0, lane, from),
            result: number(exec, 1, lane, to),
            to: name(to),
            is_count,
        },
        Event::NonFinite { operands } => FaultKind::NonFinite {
            operands: (1..=operands).map(|index| exec.real_operand(index, lane)).collect(),
            result: exec.real_operand(0, lane),
        },
        Event::FastMath(reliance) => {
            let kind = FaultKind::FastMath { reliance, operands: [0, 1].map(|index| exec.real_operand(index, lane)) };
            let thread = exec.thread_in(arrival.group, lane);
            return exec.output.fast_math(kind, arrival.site, thread);
        }
        // Each of these belongs to a checker that keeps state.
        Event::Barrier { .. }
        | Event::Pass { .. }
        | Event::Fence { .. }
        | Event::TextureFence
        | Event::Leave { .. }
        | Event::Stall
        | Event::Overflow(..)
        | Event::InactiveLane
        | Event::NoSuchLane(_)
        | Event::OverflowAcrossLanes(_)
        | Event::LeavesFinite { .. }
        | Event::StoredNan
        | Event::Branch
        | Event::Address
        | Event::Line
        | Event::Repeat(_)
        | Event::Variable(_)
        | Event::Enter(_)
        | Event::Shuffle(_)
        | Event::Access(_) => return,
    };
    exec.fault(kind, arrival);
}

fn number(exec: &Executor<'_>, index: usize, lane: usize, ty: NumberType) -> Number {
    let operand = exec.operand(index, lane);
    match ty {
        NumberType::Integer { is_signed: true, .. } => Number::Integer((operand as i64).into()),
        NumberType::Integer { bits, .. } => Number::Integer((operand & u64::MAX >> (64 - bits)).into()),
        _ => Number::Real(exec.real_operand(index, lane)),
    }
}

fn name(ty: NumberType) -> &'static str {
    match ty {
        NumberType::Integer { bits, is_signed } => {
            let names = [["uchar", "ushort", "uint", "ulong"], ["char", "short", "int", "long"]];
            names[usize::from(is_signed)][bits.div_ceil(8).ilog2() as usize]
        }
        NumberType::Half => "half",
        NumberType::Bfloat => "bfloat",
        NumberType::Float => "float",
    }
}
