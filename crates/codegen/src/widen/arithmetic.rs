//! Operations that each lane does on its own.

use super::Widener;
use super::support::Routine;
use crate::analysis::Shape;
use crate::ir::{Binary, Op, Type, Value};
use crate::text::{Operand, Ty};

impl Widener<'_> {
    pub(super) fn arithmetic(&mut self, value: Value) -> Vec<Operand> {
        let (program, instruction) = (self.program, &self.program[value]);
        let args: Vec<_> = instruction.args.iter().map(|&arg| self.parts_like(arg, value)).collect();
        let part = |part: usize| {
            let args: Vec<&Operand> = args.iter().map(|parts| &parts[part]).collect();
            match (&instruction.op, args[0].ty) {
                (&Op::Binary(op), Ty::Vector(ty, _)) if op.may_trap(ty, program.constant(instruction.args[1])) => {
                    self.divide(op, args[0], args[1])
                }
                _ => self.b.arithmetic(program, value, &args),
            }
        };
        (0..args[0].len()).map(part).collect()
    }

    /// Keeps finished arithmetic ahead of a load. LLVM would sink it to its use, and spill all that it is made from.
    pub(super) fn pin_before(&mut self, value: Value) {
        let instruction = &self.program[value];
        self.unused.retain(|unused| !instruction.args.contains(unused));
        let vectors = instruction.args.iter().filter(|&&arg| self.shape(arg) == Shape::Varying).count();
        match instruction.op {
            Op::Binary(_) if vectors == 2 && matches!(instruction.ty.bits(), 32 | 64) => self.unused.push(value),
            Op::Load(_) if !self.is_rehearsed(value) => {
                for unused in std::mem::take(&mut self.unused) {
                    let vector = self.vector(unused);
                    self.b.statement(format_args!("call void (...) @llvm.fake.use({vector})"));
                }
            }
            Op::Barrier => self.unused.clear(),
            _ => {}
        }
    }

    /// Vector units have no integer division.
    fn divide(&mut self, op: Binary, dividend: &Operand, divisor: &Operand) -> Operand {
        let (ty, signed) = (dividend.ty.element(), op.is_signed_division());
        let (divisor, bits) = (self.b.safe_divisor(dividend, divisor, signed), ty.bits().next_multiple_of(32));
        let [left, right] = [dividend, &divisor].map(|operand| self.b.resize(operand, Type::Int(bits), signed));
        let quotient = self.routine(Routine::Divide { bits, signed }, left.ty, &[&left, &right]);
        let quotient = self.b.resize(&quotient, ty, signed);
        if matches!(op, Binary::UDiv | Binary::SDiv) {
            return quotient;
        }
        let product = self.b.binary("mul", &quotient, &divisor);
        self.b.binary("sub", dividend, &product)
    }
}
