//! Tests that only raise a suspicion, and so need not be exact, but must be cheap.

use super::Widener;
use super::address::extremes;
use crate::ir::{Binary, Type, Value};
use crate::text::{Operand, Ty};

impl Widener<'_> {
    /// Notes that some lanes may have met a spoilt value. The engine looks once the SIMD-group has ended.
    fn add_suspicion(&mut self, lanes: &Operand) {
        let before = self.b.get(&self.suspicion);
        let now = self.b.binary("or", &before, lanes);
        self.b.set(&self.suspicion, &now);
    }

    pub(super) fn suspect(&mut self, condition: Value) {
        let lanes = self.lanes_where(condition);
        self.add_suspicion(&lanes);
    }

    pub(super) fn suspect_inactive(&mut self, lane: Value) {
        let is_partial = self.b.compare_with("icmp ne", &self.mask, u64::MAX);
        self.when(&is_partial, |this| {
            let (lanes, masks) = (this.vector(lane), this.b.splat(&this.mask));
            let lanes = this.b.with_constant("and", &lanes, 31);
            let bits = this.b.binary("lshr", &masks, &lanes);
            let bits = this.b.with_constant("and", &bits, 1);
            let is_inactive = this.b.compare_with("icmp eq", &bits, 0);
            let suspects = this.active_where(&is_inactive);
            this.add_suspicion(&suspects);
        });
    }

    /// A row overflows if its first lane does, or if its results wrap around. Inactive lanes may raise a suspicion too.
    pub(super) fn suspect_overflow(&mut self, op: Binary, [left, right, result]: [Value; 3]) {
        let is_constant = self.analysis.shapes.lanes(self.program, result).is_some();
        let Some(steps) = self.steps(result).filter(|_| !is_constant) else {
            let [left, right, result] = [left, right, result].map(|value| self.vector(value));
            let overflows = self.lanes_may_overflow(op, &left, &right, &result);
            let suspects = self.active_where(&overflows);
            return self.add_suspicion(&suspects);
        };
        let [lefts, rights] = [left, right].map(|operand| self.parts_like(operand, result));
        let wrapped = self.has_wrapped_steps(op, [left, right, result]);
        for ((left, right), result) in lefts.iter().zip(&rights).zip(&self.own_parts(result)) {
            let mut overflows = if wrapped { Ty::BOOL.constant(1) } else { self.b.overflows(op, left, right) };
            for step in extremes(&steps).into_iter().filter(|&step| step != 0) {
                let wraps = self.b.overflows(Binary::Add, result, &result.ty.constant(step as u64));
                overflows = self.b.binary("or", &overflows, &wraps);
            }
            let suspects = self.b.resize(&overflows, Type::I32, false);
            self.add_suspicion(&suspects);
        }
    }

    /// Whether the steps of a result are not what those of its operands give in a type of any width.
    fn has_wrapped_steps(&self, op: Binary, values: [Value; 3]) -> bool {
        let per_row = self.part_types(values[2]).len() > 1;
        let [Some(left), Some(right), Some(result)] = values.map(|value| self.analysis.shapes.steps(value, per_row))
        else {
            return true;
        };
        let factor = |value: Value| self.program.constant(value).map_or(0, |bits| self.program[value].ty.signed(bits));
        let weights = match op {
            Binary::Add => [1, 1],
            Binary::Sub => [1, -1],
            _ => [factor(values[1]), factor(values[0])],
        };
        let weighted = |step: i64, weight: i64| i128::from(step) * i128::from(weight);
        (0..result.len())
            .any(|lane| weighted(left[lane], weights[0]) + weighted(right[lane], weights[1]) != result[lane].into())
    }

    fn lanes_may_overflow(&mut self, op: Binary, left: &Operand, right: &Operand, result: &Operand) -> Operand {
        let bits = left.ty.element().bits();
        if op != Binary::Mul {
            let changed = self.b.binary("xor", left, result);
            let other = self.b.binary("xor", right, if op == Binary::Add { result } else { left });
            let both = self.b.binary("and", &changed, &other);
            return self.b.compare_with("icmp slt", &both, 0);
        }
        // Few vector units convert 64-bit integers, but a product of two that fit in 32 bits cannot overflow.
        if bits > 32 {
            let [left, right] = [left, right].map(|operand| self.b.with_constant("add", operand, 1 << 31));
            let both = self.b.binary("or", &left, &right);
            return self.b.compare_with("icmp ugt", &both, u32::MAX.into());
        }
        let [left, right] = [left, right].map(|operand| self.b.cast("sitofp", operand, Type::Float));
        let product = self.b.binary("fmul", &left, &right);
        let magnitude = self.b.intrinsic(product.ty, "fabs", &[&product]);
        self.b.compare("fcmp oge", &magnitude, &magnitude.ty.real(f64::from(bits - 1).exp2() * 0.999))
    }
}
