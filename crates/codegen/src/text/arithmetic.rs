//! Operations that each lane does on its own, on scalars or on vectors. None traps or gives poison.

use assay_ir::{Binary, Cast, Combine, Math, Predicate, Type};

use super::{Builder, Operand, Ty};

impl Builder {
    pub fn predicate(&mut self, predicate: Predicate, left: &Operand, right: &Operand) -> Operand {
        match predicate {
            Predicate::Int(test) => self.compare(&format!("icmp {}", test.name()), left, right),
            Predicate::Float(test) => self.compare(&format!("fcmp {}", test.name()), left, right),
        }
    }

    pub fn math(&mut self, math: Math, args: &[&Operand]) -> Operand {
        if matches!(math, Math::Abs | Math::Ctlz | Math::Cttz) {
            // The flag says that no operand gives poison.
            return self.intrinsic(args[0].ty, math.name(), &[args[0], &Ty::BOOL.constant(0)]);
        }
        if math == Math::FmaToOdd {
            let product = self.binary("fmul", args[0], args[1]);
            return self.add_to_odd(&product, args[2]);
        }
        self.intrinsic(args[0].ty, math.name(), args)
    }

    fn add_to_odd(&mut self, left: &Operand, right: &Operand) -> Operand {
        let sum = self.binary("fadd", left, right);
        let added = self.binary("fsub", &sum, left);
        let kept = self.binary("fsub", &sum, &added);
        let errors = [self.binary("fsub", left, &kept), self.binary("fsub", right, &added)];
        let error = self.binary("fadd", &errors[0], &errors[1]);
        let [bits, error_bits] = [&sum, &error].map(|real| self.cast("bitcast", real, Type::I32));
        let signs = self.binary("xor", &bits, &error_bits);
        let is_too_far = self.with_constant("lshr", &signs, 31);
        let truncated = self.binary("sub", &bits, &is_too_far);
        let (odd, is_inexact) = (self.with_constant("or", &truncated, 1), self.compare_with("fcmp one", &error, 0));
        let bits = self.select(&is_inexact, &odd, &bits);
        self.cast("bitcast", &bits, Type::Float)
    }

    /// Whether a signed operation on scalars overflows.
    pub fn overflows(&mut self, op: Binary, left: &Operand, right: &Operand) -> Operand {
        let (name, pair) = (op.name(), format!("{{{}, i1}}", left.ty));
        let suffix = left.ty.suffix();
        let both =
            self.value(left.ty, format_args!("call {pair} @llvm.s{name}.with.overflow.{suffix}({left}, {right})"));
        self.value(Ty::BOOL, format_args!("extractvalue {pair} {}, 1", both.text))
    }

    /// Combines the bits of two values.
    pub fn combine(&mut self, combine: Combine, left: &Operand, right: &Operand) -> Operand {
        use Combine::*;
        let ty = if combine.is_float() { Type::Float } else { Type::I32 };
        let [left, right] = [left, right].map(|bits| self.cast("bitcast", bits, ty));
        let name = combine.name();
        let result = match combine {
            Add | Mul | And | Or | Xor | FAdd | FMul => self.binary(name, &left, &right),
            SMin | SMax | UMin | UMax => self.intrinsic(left.ty, name, &[&left, &right]),
            FMin => self.intrinsic(left.ty, "minimumnum", &[&left, &right]),
            FMax => self.intrinsic(left.ty, "maximumnum", &[&left, &right]),
        };
        self.cast("bitcast", &result, Type::I32)
    }

    /// A binary operation that is defined for all operands. `constant` is the bits of the right operand, if they
    /// are known.
    pub fn defined(&mut self, op: Binary, left: &Operand, right: &Operand, constant: Option<u64>) -> Operand {
        let ty = left.ty.element();
        let right = match op {
            Binary::Shl | Binary::LShr | Binary::AShr if constant.is_none_or(|count| count >= ty.bits().into()) => {
                self.with_constant("urem", right, ty.bits().into())
            }
            _ if op.may_trap(ty, constant) => self.safe_divisor(left, right, op.is_signed_division()),
            _ => right.clone(),
        };
        self.binary(op.name(), left, &right)
    }

    /// Guarded here although the source was: LLVM drops that guard where a branch makes it needless for active lanes.
    pub fn safe_divisor(&mut self, dividend: &Operand, divisor: &Operand, signed: bool) -> Operand {
        let mut traps = self.compare_with("icmp eq", divisor, 0);
        if signed {
            let lowest = self.compare_with("icmp eq", dividend, 1 << (dividend.ty.element().bits() - 1));
            let minus_one = self.compare_with("icmp eq", divisor, u64::MAX);
            let overflows = self.binary("and", &lowest, &minus_one);
            traps = self.binary("or", &traps, &overflows);
        }
        self.select(&traps, &divisor.ty.constant(1), divisor)
    }

    pub fn convert(&mut self, cast: Cast, value: &Operand, to: Type) -> Operand {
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
                let half = self.cast("bitcast", value, Type::Half);
                return self.cast("fpext", &half, to);
            }
            Cast::FloatToHalf => {
                let half = self.cast("fptrunc", value, Type::Half);
                return self.cast("bitcast", &half, to);
            }
        };
        self.cast(op, value, to)
    }

    /// LLVM's own saturating conversion goes lane by lane.
    fn saturate(&mut self, value: &Operand, to: Type, signed: bool) -> Operand {
        let highest = to.mask() >> u32::from(signed);
        let (lowest, end) = (if signed { !highest } else { 0 }, highest as f64 + 1.0);
        let result = value.ty.with(to);
        let converted = self.cast(if signed { "fptosi" } else { "fptoui" }, value, to);
        // Unordered, so that a NaN counts as too low.
        let too_low = self.compare("fcmp ule", value, &value.ty.real(lowest as i64 as f64));
        let converted = self.select(&too_low, &result.constant(lowest), &converted);
        let too_high = self.compare("fcmp oge", value, &value.ty.real(end));
        let converted = self.select(&too_high, &result.constant(highest), &converted);
        if !signed {
            return converted;
        }
        let is_nan = self.compare("fcmp uno", value, value);
        self.select(&is_nan, &result.constant(0), &converted)
    }
}
