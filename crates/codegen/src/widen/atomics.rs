//! Atomics. Counting in all lanes is common enough to have a fast path; the engine does the rest.

use super::Widener;
use super::builder::{Operand, Ty};
use super::support::Routine;
use crate::abi::Action;
use crate::ir::{Access, Atomic, Combine, Field, Type, Value};

impl Widener<'_> {
    pub(super) fn atomic(&mut self, value: Value, atomic: Atomic) -> Operand {
        let instruction = &self.program[value];
        let size = u64::from(instruction.ty.bits() / 8);
        let access = Access { fields: vec![Field { offset: 0, size }], alignment: size, volatile: true };
        let offset = self.offset(instruction.args[1]);
        let (olds, done) = (self.b.variable(Ty::lanes(instruction.ty)), self.b.label());
        if atomic == Atomic::Update(Combine::Add) && instruction.ty == Type::I32 {
            let slow = self.b.label();
            let is_full = self.b.compare_with("icmp eq", &self.mask, u64::MAX);
            self.b.expect(&is_full, slow);
            let memory = self.shared(instruction.args[0], Action::Store, slow);
            let offsets = self.check_lanes(&memory.length, &offset, &access, slow);
            let (routine, operands) =
                (Routine::Count { shared: memory.tracked.is_some() }, self.vector(instruction.args[2]));
            let counted = self.routine(routine, operands.ty, &[&memory.host, &offsets, &operands]);
            self.b.set(&olds, &counted);
            self.b.jump(done);
            self.b.begin(slow);
        }
        self.serve_access(value, Action::Atomic(atomic), &access, &offset);
        let served = self.served_fields(value, &access).remove(0).remove(0);
        self.b.set(&olds, &served);
        self.b.jump(done);
        self.b.begin(done);
        self.b.get(&olds)
    }
}
