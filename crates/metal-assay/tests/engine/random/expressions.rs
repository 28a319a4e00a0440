//! Makes the values, conditions and addresses of a program.

use rand::Rng;
use rand::seq::IndexedRandom;

use super::ast::*;
use super::generate::Generator;

/// How a value is meant to differ across a SIMD-group. The engine has a fast path for the first two.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    Uniform,
    /// A thread's number, scaled and shifted.
    Linear,
    Varying,
}

pub fn uint(value: usize) -> Expression {
    Expression::Constant(UINT, value as i128)
}

pub fn cast(ty: Type, value: Expression) -> Expression {
    Expression::Cast(ty, value.into())
}

pub fn binary(ty: Type, operator: Operator, a: Expression, b: Expression) -> Expression {
    Expression::Binary(ty, operator, [a, b].into())
}

impl Generator {
    pub fn any_value(&mut self, depth: u32) -> Expression {
        let (ty, spread) = (self.any_type(), self.any_spread());
        self.value(ty, spread, depth)
    }

    pub fn value(&mut self, ty: Type, spread: Spread, depth: u32) -> Expression {
        if spread == Spread::Linear {
            return cast(ty, self.linear());
        }
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty, spread) };
        match self.below(16) {
            0..=6 => self.arithmetic(ty, spread, depth),
            7 => {
                let inner = self.any_type();
                cast(ty, self.value(inner, spread, depth))
            }
            8 => {
                let condition = self.condition(spread, depth);
                Expression::Select(condition.into(), self.operands(ty, spread, depth).into())
            }
            9..=12 => cast(ty, Expression::Load(self.readable_place(spread, depth).into())),
            13 if !self.helpers.is_empty() && self.random.random_bool(0.4) => {
                let helper = self.below(self.helpers.len());
                let arguments = (0..self.helpers[helper].parameters).map(|_| self.value(INT, spread, 0));
                cast(ty, Expression::Call(helper, arguments.collect()))
            }
            _ => self.leaf(ty, spread),
        }
    }

    /// A `uint` with only these bits.
    pub fn masked(&mut self, spread: Spread, mask: usize, depth: u32) -> Expression {
        binary(UINT, Operator::And, self.value(UINT, spread, depth), uint(mask))
    }

    fn operands(&mut self, ty: Type, spread: Spread, depth: u32) -> [Expression; 2] {
        let other = self.any_spread().min(spread);
        [self.value(ty, spread, depth), self.value(ty, other, depth)]
    }

    fn arithmetic(&mut self, ty: Type, spread: Spread, depth: u32) -> Expression {
        use Operator::*;
        let operator = self
            .pick(&[Add, Add, Subtract, Multiply, Divide, Remainder, And, Or, Xor, ShiftLeft, ShiftRight, Min, Max]);
        let [a, b] = self.operands(ty, spread, depth);
        let constant = |value: u32| Expression::Constant(ty, value.into());
        let b = match operator {
            Divide | Remainder => binary(ty, Add, binary(ty, And, b, constant(63)), constant(1)),
            ShiftLeft | ShiftRight => binary(ty, And, b, constant(ty.bits - 1)),
            _ => b,
        };
        binary(ty, operator, a, b)
    }

    fn leaf(&mut self, ty: Type, spread: Spread) -> Expression {
        let variable = self.variable_where(|other| (other == Spread::Uniform) == (spread == Spread::Uniform));
        match (self.below(8), variable) {
            (0..=4, Some(variable)) => cast(ty, variable),
            (0..=6, _) if self.scope.in_kernel => cast(ty, Expression::Given(self.given(spread))),
            _ => {
                let any = i128::from(self.random.random::<u64>());
                Expression::Constant(ty, ty.wrap(self.pick(&[1, 2, 3, 31, -1, -7, 1 << (ty.bits - 1), any, any])))
            }
        }
    }

    fn variable_where(&mut self, fits: impl Fn(Spread) -> bool) -> Option<Expression> {
        let variables = self.scope.variables.iter().enumerate().filter(|(_, (_, spread))| fits(*spread));
        let variables: Vec<_> = variables.map(|(variable, _)| Expression::Variable(variable)).collect();
        variables.choose(&mut self.random).cloned()
    }

    fn given(&mut self, spread: Spread) -> Given {
        let (axis, parameter) = (self.pick(&[0, 0, 0, 1, 1, 2]), self.below(4));
        if spread == Spread::Uniform {
            return self.pick(&[Given::Parameter(parameter), Given::Threadgroup(axis), Given::Simdgroup]);
        }
        let local = Given::PositionInThreadgroup(axis);
        self.pick(&[Given::Id, Given::Id, Given::Position(axis), local, Given::IndexInThreadgroup, Given::Lane])
    }

    /// A small `uint`.
    fn linear(&mut self) -> Expression {
        let base = match self.variable_where(|spread| spread == Spread::Linear) {
            Some(variable) if self.random.random() => cast(UINT, variable),
            _ if self.scope.in_kernel => Expression::Given(self.given(Spread::Linear)),
            _ => cast(UINT, cast(UCHAR, Expression::Variable(0))),
        };
        let scaled = match self.pick(&[1, 1, 1, 2, 3, 4]) {
            1 => base,
            stride => binary(UINT, Operator::Multiply, base, uint(stride)),
        };
        binary(UINT, Operator::Add, scaled, self.masked(Spread::Uniform, 255, 0))
    }

    pub fn condition(&mut self, spread: Spread, depth: u32) -> Condition {
        use Comparison::*;
        let inner = depth.saturating_sub(1);
        let other = self.any_spread().min(spread);
        match self.below(12) {
            0 if depth > 0 => Condition::And([self.condition(other, inner), self.condition(spread, inner)].into()),
            1 if depth > 0 => Condition::Or([self.condition(spread, inner), self.condition(other, inner)].into()),
            2 if depth > 0 => Condition::Not(self.condition(spread, inner).into()),
            3..=4 if spread != Spread::Uniform => {
                Condition::Compare(self.pick(&[Less, Greater]), self.linear(), uint(self.below(300)))
            }
            5..=6 => {
                let ty = self.any_type();
                let [a, b] = self.operands(ty, spread, inner);
                Condition::Compare(self.pick(&[Less, LessOrEqual, Greater]), a, b)
            }
            _ => Condition::Compare(self.pick(&[Equal, NotEqual, Greater]), self.masked(spread, 3, inner), uint(1)),
        }
    }

    pub fn rare_condition(&mut self) -> Condition {
        Condition::Compare(Comparison::Equal, self.masked(Spread::Varying, 7, 1), uint(5))
    }

    fn readable_place(&mut self, spread: Spread, depth: u32) -> Place {
        match self.below(8) {
            0..=1 => self.private_place(spread, depth),
            2 if self.scope.in_kernel && spread != Spread::Uniform => {
                let spread = self.any_spread();
                self.own_place(spread, depth)
            }
            3..=4 => Place::Element(self.device_pointer(spread, depth), self.masked(spread, 7, 0)),
            _ => Place::Element(Pointer::Input(self.below(INPUTS.len())), self.input_index(spread, depth)),
        }
    }

    fn input_index(&mut self, spread: Spread, depth: u32) -> Expression {
        if spread == Spread::Uniform {
            return self.masked(spread, INPUT_LENGTH - 1, depth);
        }
        let linear = self.linear();
        let near_end = uint(INPUT_LENGTH - self.below(300));
        match self.below(12) {
            0..=3 if self.careless => match self.below(3) {
                0 => binary(UINT, Operator::Add, linear, near_end),
                _ => cast(self.pick(&[INT, UINT]), binary(UINT, Operator::Subtract, linear, uint(self.below(300)))),
            },
            0..=4 => cast(self.pick(&[UINT, INT, ULONG]), linear),
            5 => binary(UINT, Operator::Subtract, uint(INPUT_LENGTH - 1), linear),
            6..=7 => cast(self.pick(&[UCHAR, USHORT]), binary(UINT, Operator::Add, linear, near_end)),
            8 => binary(UINT, Operator::Remainder, linear, uint(self.pick(&[8, 16, 32, 37, 64]))),
            9 => binary(UINT, Operator::Divide, linear, uint(self.pick(&[2, 8, 32, 37]))),
            _ => self.masked(spread, INPUT_LENGTH - 1, depth),
        }
    }

    pub fn own_place(&mut self, spread: Spread, depth: u32) -> Place {
        let slot = self.masked(spread, SLOTS - 1, depth);
        if self.random.random() { Place::Row(slot) } else { Place::Column(slot) }
    }

    pub fn private_place(&mut self, spread: Spread, depth: u32) -> Place {
        if self.random.random_bool(0.3) {
            return Place::Element(Pointer::Cursor(Cursor::Private), self.masked(spread, SLOTS / 2 - 1, depth));
        }
        let limit = if self.careless { SLOTS + 2 } else { SLOTS };
        let index = binary(UINT, Operator::Remainder, self.value(UINT, spread, depth), uint(limit));
        Place::Element(Pointer::Array(self.below(ARRAYS)), index)
    }

    pub fn device_pointer(&mut self, spread: Spread, depth: u32) -> Pointer {
        match self.below(6) {
            0..=1 if depth > 0 => {
                let pointers = [self.device_pointer(spread, depth - 1), self.device_pointer(spread, depth - 1)];
                Pointer::Select(self.condition(spread, 0).into(), pointers.into())
            }
            0..=3 => Pointer::Offset(Pointer::Cursor(Cursor::Device).into(), self.masked(spread, 15, 0)),
            _ => Pointer::Offset(Pointer::Input(self.below(2)).into(), self.input_index(spread, 0)),
        }
    }

    pub fn private_pointer(&mut self, spread: Spread, depth: u32) -> Pointer {
        match self.below(6) {
            0..=2 if depth > 0 => {
                let pointers = [self.private_pointer(spread, depth - 1), self.private_pointer(spread, depth - 1)];
                Pointer::Select(self.condition(spread, 0).into(), pointers.into())
            }
            3 if self.careless => Pointer::Offset(Pointer::Cursor(Cursor::Private).into(), uint(1)),
            _ => Pointer::Offset(Pointer::Array(self.below(ARRAYS)).into(), self.masked(spread, SLOTS / 2 - 1, 0)),
        }
    }
}
