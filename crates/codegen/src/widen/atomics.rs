//! Atomics. Counting in all lanes is common enough to have a fast path; the engine does the rest.

use std::mem::offset_of;

use super::Widener;
use super::support::Routine;
use crate::abi::{Action, Context};
use crate::ir::{Access, Atomic, Combine, Type, Value};
use crate::text::{Operand, Ty};

impl Widener<'_> {
    pub(super) fn atomic(&mut self, value: Value, atomic: Atomic) -> Operand {
        let instruction = &self.program[value];
        let access = Access::atomic(instruction.ty);
        let offset = self.offset(instruction.args[1]);
        let (olds, done) = (self.b.variable(Ty::lanes(instruction.ty)), self.b.label());
        if atomic == Atomic::Update(Combine::Add) && instruction.ty == Type::I32 {
            let slow = self.b.label();
            let is_full = self.b.compare_with("icmp eq", &self.mask, u64::MAX);
            self.b.expect(&is_full, slow);
            let memory = self.shared(value, Action::Store, slow);
            let offsets = self.check_lanes(&memory.length, &offset, &access, slow);
            let (operands, [alone, shared]) = (self.vector(instruction.args[2]), [(); 2].map(|()| self.b.label()));
            let is_alone = match memory.tracked {
                Some(_) => self.b.fixed(Ty::I32, &self.context, offset_of!(Context, is_alone)),
                None => Ty::I32.constant(1),
            };
            let is_alone = self.b.compare_with("icmp ne", &is_alone, 0);
            let gives_olds = self.program.instructions().any(|user| self.program[user].args.contains(&value));
            self.b.branch(&is_alone, alone, shared);
            for (way, shared) in [(alone, false), (shared, true)] {
                self.b.begin(way);
                let counted = self.routine(
                    Routine::Count { shared, gives_olds },
                    operands.ty,
                    &[&memory.host, &offsets, &operands],
                );
                self.b.set(&olds, &counted);
                self.b.jump(done);
            }
            self.b.begin(slow);
        }
        self.serve_access(value, Action::Atomic(atomic), &access, &offset);
        let served = self.served(value, [instruction.ty]).remove(0).remove(0);
        self.b.set(&olds, &served);
        self.b.jump(done);
        self.b.begin(done);
        self.b.get(&olds)
    }
}
