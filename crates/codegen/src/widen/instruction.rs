//! Picks the code for each operation.

use assay_ir::{Guard, Op, Value};

use super::widener::Widener;
use super::{arithmetic, atomics, attributes, events, guards, lanes, memory, service, taints, turns};
use crate::abi::State;
use crate::text::Ty;

pub fn write(w: &mut Widener, value: Value) {
    let args = &w.program[value].args;
    arithmetic::pin_before(w, value);
    let parts = match &w.program[value].op {
        Op::Phi => w.phis[&value].iter().map(|variable| w.b.get(variable)).collect(),
        Op::Unset(_) => vec![Ty::Scalar(w.program[value].ty).constant(0)],
        Op::Padding(_) => w.parts_like(args[0], value),
        Op::Check(_) => unreachable!("no variant has checks of the source"),
        Op::Notice(event) => events::notice(w, value, event),
        Op::Constant(bits) => vec![Ty::Scalar(w.program[value].ty).constant(*bits)],
        Op::Attribute(attribute, axis) => attributes::attribute(w, value, *attribute, *axis),
        Op::Origin(_) | Op::Start(_) | Op::Field(_) => return,
        Op::Binary(op) => arithmetic::binary(w, value, *op),
        Op::Compare(test) => arithmetic::each_part(w, value, |w, args| w.b.predicate(*test, args[0], args[1])),
        Op::Cast(cast) => arithmetic::each_part(w, value, |w, args| w.b.convert(*cast, args[0], w.program[value].ty)),
        Op::Select => arithmetic::each_part(w, value, |w, args| w.b.select(args[0], args[1], args[2])),
        Op::Math(math) => arithmetic::each_part(w, value, |w, args| w.b.math(*math, args)),
        Op::Atomic(atomic) => vec![atomics::atomic(w, value, *atomic)],
        Op::CrossLane(op) => vec![lanes::cross_lane(w, value, *op)],
        Op::Load(access) => return memory::load(w, value, access),
        Op::Store(access) => return memory::store(w, value, access),
        Op::Barrier => return turns::suspend(w, State::AtBarrier, None),
        Op::Fence => return w.b.statement("fence seq_cst"),
        Op::LogArgument | Op::Log(_) => return service::log(w, value),
        Op::Count(counter) => return events::count(w, args[0], *counter),
        Op::Declare { .. } => return taints::declare(w, value),
        Op::LoadTaint { access, .. } => return taints::load(w, value, access),
        Op::StoreTaint { access, accumulates } => return taints::store(w, value, access, *accumulates),
        Op::Guard(Guard::Condition) => return guards::condition(w, args[0]),
        Op::Guard(Guard::InactiveLane) => return guards::inactive_lane(w, args[0]),
        Op::Guard(Guard::Overflow(op)) => return guards::overflow(w, *op, [args[0], args[1], args[2]]),
    };
    w.parts[value] = w.hold(parts);
}
