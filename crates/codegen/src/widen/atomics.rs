//! Atomics. Counting in all lanes is common enough to have a fast path; the engine does the rest.

use std::mem::offset_of;

use assay_ir::{Access, Action, Atomic, Combine, Type, Value};

use super::support::Routine;
use super::widener::Widener;
use super::{address, bounds, service};
use crate::abi::Context;
use crate::text::{Operand, Ty};

pub fn atomic(w: &mut Widener, value: Value, atomic: Atomic) -> Operand {
    let instruction = &w.program[value];
    let access = Access::atomic(instruction.ty);
    let offset = address::offset(w, instruction.args[1]);
    let (olds, done) = (w.b.variable(Ty::lanes(instruction.ty)), w.b.label());
    // The engine counts the items that are taken from a work queue as progress.
    let takes_work = w.program.atomic_use(value).takes_work;
    if atomic == Atomic::Update(Combine::Add) && instruction.ty == Type::I32 && !takes_work {
        let slow = w.b.label();
        let is_full = w.b.compare_with("icmp eq", &w.mask, u64::MAX);
        w.b.expect(&is_full, slow);
        let memory = bounds::shared_memory(w, value, Action::Store, slow);
        let (base, offsets) = bounds::check_lanes(w, (&memory.length, memory.is_large), &offset, &access, slow);
        let host = w.b.offset(&memory.host, &base);
        let (operands, [alone, shared]) = (w.vector(instruction.args[2]), [(); 2].map(|()| w.b.label()));
        let is_alone = match memory.tracked {
            Some(_) => w.b.fixed(Ty::I32, &w.context, offset_of!(Context, is_alone)),
            None => Ty::I32.constant(1),
        };
        let is_alone = w.b.compare_with("icmp ne", &is_alone, 0);
        let gives_olds = w.program.instructions().any(|user| w.program[user].args.contains(&value));
        w.b.branch(&is_alone, alone, shared);
        for (way, shared) in [(alone, false), (shared, true)] {
            w.b.begin(way);
            let counted = w.routine(Routine::Count { shared, gives_olds }, operands.ty, &[&host, &offsets, &operands]);
            w.b.set(&olds, &counted);
            w.b.jump(done);
        }
        w.b.begin(slow);
    }
    service::serve_access(w, value, Action::Atomic(atomic), &access, &offset);
    let served = service::served(w, value, [instruction.ty]).remove(0).remove(0);
    w.b.set(&olds, &served);
    w.b.jump(done);
    w.b.begin(done);
    w.b.get(&olds)
}
