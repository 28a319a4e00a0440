//! Operations that each lane does on its own.

use super::Widener;
use super::builder::{Operand, Ty};
use super::support::Routine;
use crate::ir::{Binary, Cast, Op, Predicate, Type, Value};

impl Widener<'_> {
    pub(super) fn arithmetic(&mut self, value: Value) -> Vec<Operand> {
        let instruction = &self.program[value];
        let args: Vec<_> = instruction.args.iter().map(|&arg| self.parts_like(arg, value)).collect();
        let part = |part: usize| {
            let args: Vec<&Operand> = args.iter().map(|parts| &parts[part]).collect();
            match instruction.op {
                Op::Binary(op) => self.binary(op, args[0], args[1], instruction.args[1]),
                Op::Compare(Predicate::Int(test)) => self.b.compare(&format!("icmp {test}"), args[0], args[1]),
                Op::Compare(Predicate::Float(test)) => self.b.compare(&format!("fcmp {test}"), args[0], args[1]),
                Op::Cast(cast) => self.cast(cast, args[0], instruction.ty),
                // The flag says that no operand gives poison.
                Op::Math(name @ ("abs" | "ctlz" | "cttz")) => {
                    self.b.intrinsic(args[0].ty, name, &[args[0], &Ty::BOOL.constant(0)])
                }
                Op::Math(name) => self.b.intrinsic(args[0].ty, name, &args),
                _ => self.b.select(args[0], args[1], args[2]),
            }
        };
        (0..args[0].len()).map(part).collect()
    }

    fn binary(&mut self, op: Binary, left: &Operand, right: &Operand, right_value: Value) -> Operand {
        let name = format!("{op:?}").to_lowercase();
        let ty = left.ty.element();
        let constant = self.program.constant(right_value).map(|bits| ty.signed(bits));
        match op {
            Binary::Shl | Binary::LShr | Binary::AShr
                if !constant.is_some_and(|count| (0..ty.bits().into()).contains(&count)) =>
            {
                let count = self.b.with_constant("urem", right, ty.bits().into());
                self.b.binary(&name, left, &count)
            }
            Binary::UDiv | Binary::SDiv | Binary::URem | Binary::SRem
                if constant.is_none_or(|divisor| divisor <= 0) =>
            {
                let signed = matches!(op, Binary::SDiv | Binary::SRem);
                let divisor = self.safe_divisor(left, right, signed);
                if matches!(left.ty, Ty::Scalar(_)) {
                    return self.b.binary(&name, left, &divisor);
                }
                let quotient = self.divide_lanes(left, &divisor, signed);
                if matches!(op, Binary::UDiv | Binary::SDiv) {
                    return quotient;
                }
                let product = self.b.binary("mul", &quotient, &divisor);
                self.b.binary("sub", left, &product)
            }
            _ => self.b.binary(&name, left, right),
        }
    }

    /// Guarded here although the source was: LLVM drops that guard where a branch makes it needless for active lanes.
    fn safe_divisor(&mut self, dividend: &Operand, divisor: &Operand, signed: bool) -> Operand {
        let mut traps = self.b.compare_with("icmp eq", divisor, 0);
        if signed {
            let lowest = self.b.compare_with("icmp eq", dividend, 1 << (dividend.ty.element().bits() - 1));
            let minus_one = self.b.compare_with("icmp eq", divisor, u64::MAX);
            let overflows = self.b.binary("and", &lowest, &minus_one);
            traps = self.b.binary("or", &traps, &overflows);
        }
        self.b.select(&traps, &divisor.ty.constant(1), divisor)
    }

    /// Vector units have no integer division.
    fn divide_lanes(&mut self, dividend: &Operand, divisor: &Operand, signed: bool) -> Operand {
        let ty = dividend.ty.element();
        let bits = ty.bits().next_multiple_of(32);
        let [dividend, divisor] = [dividend, divisor].map(|operand| self.b.resize(operand, Type::Int(bits), signed));
        let quotient = self.routine(Routine::Divide { bits, signed }, dividend.ty, &[&dividend, &divisor]);
        self.b.resize(&quotient, ty, signed)
    }

    fn cast(&mut self, cast: Cast, value: &Operand, to: Type) -> Operand {
        let op = match cast {
            Cast::Trunc => "trunc",
            Cast::ZExt => "zext",
            Cast::SExt => "sext",
            Cast::Bits => "bitcast",
            Cast::IntToFloat { signed: true } => "sitofp",
            Cast::IntToFloat { signed: false } => "uitofp",
            Cast::Resize if to == Type::Double => "fpext",
            Cast::Resize => "fptrunc",
            Cast::FloatToInt { signed } => return self.saturate(value, to, signed),
            Cast::HalfToFloat => {
                let half = self.b.cast("bitcast", value, Type::Half);
                return self.b.cast("fpext", &half, to);
            }
            Cast::FloatToHalf => {
                let half = self.b.cast("fptrunc", value, Type::Half);
                return self.b.cast("bitcast", &half, to);
            }
        };
        self.b.cast(op, value, to)
    }

    /// LLVM's own saturating conversion goes lane by lane.
    fn saturate(&mut self, value: &Operand, to: Type, signed: bool) -> Operand {
        let highest = to.mask() >> u32::from(signed);
        let (lowest, end) = (if signed { !highest } else { 0 }, highest as f64 + 1.0);
        let result = value.ty.with(to);
        let converted = self.b.cast(if signed { "fptosi" } else { "fptoui" }, value, to);
        // Unordered, so that a NaN counts as too low.
        let too_low = self.b.compare("fcmp ule", value, &value.ty.real(lowest as i64 as f64));
        let converted = self.b.select(&too_low, &result.constant(lowest), &converted);
        let too_high = self.b.compare("fcmp oge", value, &value.ty.real(end));
        let converted = self.b.select(&too_high, &result.constant(highest), &converted);
        if !signed {
            return converted;
        }
        let is_nan = self.b.compare("fcmp uno", value, value);
        self.b.select(&is_nan, &result.constant(0), &converted)
    }
}
