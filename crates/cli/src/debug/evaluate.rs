//! The value of an expression in a thread.

use std::collections::BTreeSet;

use assay_report::{Position, suggest};
use metal_assay::{Inspection, Layout, Moment, Object, Thread};

use super::expression::Expression;
use crate::data::Number;

pub type Result<T> = std::result::Result<T, String>;

#[derive(Clone)]
pub enum Value {
    Number(Number),
    /// That of `thread` or of `threadgroup`.
    Position([u32; 3]),
    Object(Object),
}

/// A thread in one of its calls.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub inspection: &'a Inspection,
    pub at: Moment,
    pub stack: &'a [Position],
}

impl Frame<'_> {
    pub fn variables(&self) -> Vec<Object> {
        self.inspection.variables(self.at, self.stack)
    }

    pub fn evaluate(&self, expression: &Expression) -> Result<Value> {
        Scope { thread: self.inspection.thread(self.at), frame: Some(*self) }.value(expression)
    }

    pub fn holds(&self, condition: &Expression) -> Result<bool> {
        Scope { thread: self.inspection.thread(self.at), frame: Some(*self) }.holds(condition)
    }

    pub fn describe(&self, value: &Value) -> String {
        match value {
            Value::Number(Number::Float(number)) => format!("{:?}", *number as f32),
            Value::Number(number) => number.to_string(),
            Value::Position([x, y, z]) => format!("({x}, {y}, {z})"),
            Value::Object(object) => self.inspection.describe(self.at, object),
        }
    }
}

/// Whether a condition fails by the thread's position alone, so that the thread need not be run.
pub fn rules_out(condition: &Expression, thread: Thread) -> bool {
    Scope { thread, frame: None }.holds(condition) == Ok(false)
}

struct Scope<'a> {
    thread: Thread,
    frame: Option<Frame<'a>>,
}

impl Scope<'_> {
    fn frame(&self) -> Result<Frame<'_>> {
        self.frame.ok_or_else(String::new)
    }

    fn holds(&self, condition: &Expression) -> Result<bool> {
        Ok(self.number(condition)?.as_f64() != 0.0)
    }

    fn value(&self, expression: &Expression) -> Result<Value> {
        let truth = |holds: bool| Number::Integer(holds.into());
        Ok(Value::Number(match expression {
            Expression::Number(number) => *number,
            Expression::Name(name) => return self.named(name),
            Expression::Member(whole, name) => return self.member(self.value(whole)?, name),
            Expression::Index(operands) => return self.element(self.value(&operands[0])?, self.number(&operands[1])?),
            Expression::Unary('!', operand) => truth(!self.holds(operand)?),
            Expression::Unary(sign, operand) => match (sign, self.number(operand)?) {
                ('+', number) => number,
                ('-', Number::Float(number)) => Number::Float(-number),
                ('-', Number::Integer(number)) => Number::Integer(number.wrapping_neg()),
                (_, Number::Integer(number)) => Number::Integer(!number),
                _ => return Err("`~` needs an integer".into()),
            },
            // Either side may decide, even if the other has no value.
            Expression::Binary(operator @ ("&&" | "||"), operands) => {
                let decisive = *operator == "||";
                match self.holds(&operands[0]) {
                    Ok(left) if left == decisive => truth(decisive),
                    left => truth(if self.holds(&operands[1])? == decisive { decisive } else { left? }),
                }
            }
            Expression::Binary(operator, operands) => {
                binary(operator, self.number(&operands[0])?, self.number(&operands[1])?)?
            }
        }))
    }

    fn named(&self, name: &str) -> Result<Value> {
        // These two are keywords, so no variable hides them.
        match name {
            "thread" => return Ok(Value::Position(self.thread.position_in_grid)),
            "threadgroup" => return Ok(Value::Position(self.thread.threadgroup)),
            _ => {}
        }
        let frame = self.frame()?;
        let mut all = frame.variables();
        if all.iter().all(|object| object.name != name) {
            all.extend([false, true].into_iter().flat_map(|of_threadgroup| frame.inspection.memories(of_threadgroup)));
        }
        match (all.iter().find(|object| object.name == name), name) {
            (Some(object), _) => Ok(Value::Object(object.clone())),
            (None, "lane") => Ok(Value::Number(Number::Integer(frame.at.lane as i128))),
            (None, "simdgroup") => Ok(Value::Number(Number::Integer(frame.at.simdgroup.into()))),
            (None, _) => {
                let names = Vec::from_iter(BTreeSet::from_iter(all.iter().map(|object| &*object.name)));
                Err(format!("there is no variable `{name}` here; {}", suggest(name, &names)))
            }
        }
    }

    fn member(&self, whole: Value, name: &str) -> Result<Value> {
        let component = ["xyzw", "rgba"].iter().find_map(|names| names.find(name)).filter(|_| name.len() == 1);
        let found = match (&whole, component) {
            (Value::Object(object), _) if matches!(object.data_type.layout, Layout::Pointer(_)) => {
                return self.member(self.element(whole.clone(), Number::Integer(0))?, name);
            }
            (Value::Object(object), _) if matches!(object.data_type.layout, Layout::Struct(_)) => {
                let own = format!("{}.{name}", object.name);
                object.parts(0..u64::MAX).into_iter().find(|part| part.name == own).map(Value::Object)
            }
            (_, Some(index)) => self.element(whole, Number::Integer(index as i128)).ok(),
            (_, None) => None,
        };
        found.ok_or_else(|| format!("there is no member `{name}`"))
    }

    fn element(&self, whole: Value, index: Number) -> Result<Value> {
        let Number::Integer(index) = index else { return Err("an index is an integer".into()) };
        let found = match &whole {
            Value::Position(axes) => usize::try_from(index)
                .ok()
                .and_then(|axis| axes.get(axis))
                .map(|&it| Value::Number(Number::Integer(it.into()))),
            Value::Object(object) if matches!(object.data_type.layout, Layout::Pointer(_)) => {
                let frame = self.frame()?;
                frame.inspection.pointee(frame.at, object, index as i64).map(Value::Object)
            }
            Value::Object(object) => u32::try_from(index)
                .ok()
                .and_then(|at| object.parts(at.into()..u64::from(at) + 1).pop())
                .map(Value::Object),
            Value::Number(_) => None,
        };
        found.ok_or_else(|| format!("there is no element {index}"))
    }

    fn number(&self, expression: &Expression) -> Result<Number> {
        match self.value(expression)? {
            Value::Number(number) => Ok(number),
            Value::Position(_) => Err("a position is no number: name an axis, as in `thread.x`".into()),
            Value::Object(object) => {
                let (Layout::Scalar(scalar), frame) = (&object.data_type.layout, self.frame()?) else {
                    return Err(format!("`{}` is a `{}`, and no number", object.name, object.data_type.name));
                };
                let bytes = frame
                    .inspection
                    .bytes(frame.at, &object)
                    .ok_or_else(|| format!("`{}` has no value yet", object.name))?;
                Ok(Number::load(*scalar, &bytes))
            }
        }
    }
}

/// Integers do not wrap, and the rest is done in `float`.
fn binary(operator: &str, left: Number, right: Number) -> Result<Number> {
    let (x, y) = (left.as_f64() as f32, right.as_f64() as f32);
    let integers = if let (Number::Integer(x), Number::Integer(y)) = (left, right) { Some((x, y)) } else { None };
    let order = integers.map_or(x.partial_cmp(&y), |(x, y)| Some(x.cmp(&y)));
    let truth =
        |holds: fn(std::cmp::Ordering) -> bool| Some(Number::Integer(order.map_or(operator == "!=", holds).into()));
    let result = match (operator, integers) {
        ("==", _) => truth(|order| order.is_eq()),
        ("!=", _) => truth(|order| order.is_ne()),
        ("<", _) => truth(|order| order.is_lt()),
        ("<=", _) => truth(|order| order.is_le()),
        (">", _) => truth(|order| order.is_gt()),
        (">=", _) => truth(|order| order.is_ge()),
        (_, Some((x, y))) => match operator {
            "+" => x.checked_add(y),
            "-" => x.checked_sub(y),
            "*" => x.checked_mul(y),
            "/" => x.checked_div(y),
            "%" => x.checked_rem(y),
            "&" => Some(x & y),
            "|" => Some(x | y),
            "^" => Some(x ^ y),
            "<<" => y.try_into().ok().and_then(|by| x.checked_shl(by)),
            _ => y.try_into().ok().and_then(|by| x.checked_shr(by)),
        }
        .map(Number::Integer),
        ("+", None) => Some(Number::Float((x + y).into())),
        ("-", None) => Some(Number::Float((x - y).into())),
        ("*", None) => Some(Number::Float((x * y).into())),
        ("/", None) => Some(Number::Float((x / y).into())),
        _ => None,
    };
    result.ok_or_else(|| format!("`{left} {operator} {right}` has no value"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const THREAD: Thread =
        Thread { position_in_grid: [37, 2, 0], threadgroup: [1, 2, 0], position_in_threadgroup: [5, 0, 0] };

    fn value(text: &str) -> Result<f64> {
        Scope { thread: THREAD, frame: None }.number(&Expression::parse(text)?).map(Number::as_f64)
    }

    #[test]
    fn operators_bind_as_in_c() {
        let cases = [
            ("1 + 2 * 3 - 4 - 1", 2.0),
            ("thread.x % 32 == 5 && threadgroup[1] == 2u", 1.0),
            ("6 & 2 == 2", 0.0),
            ("1 << 2 + 1 | 0x10", 24.0),
            ("-7 / 2", -3.0),
            ("!(1 > 2) + ~0", 0.0),
            ("1e-1f + .5 > 0.6", 0.0),
            ("0.0 / 0.0 != 0.0 / 0.0", 1.0),
        ];
        cases.into_iter().for_each(|(text, want)| assert_eq!(value(text), Ok(want), "{text}"));
    }

    #[test]
    fn bad_expressions_have_no_value() {
        for text in [
            "",
            "1 +",
            "(1",
            "1 2",
            "thread = 1",
            "thread",
            "thread.w",
            "1 / 0",
            "1 << -1",
            "1.0 % 2",
            "f(1)",
            &"(".repeat(9999),
        ] {
            assert!(value(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_position_alone_rules_a_thread_out() {
        let is_out = |text| rules_out(&Expression::parse(text).unwrap(), THREAD);
        assert_eq!(
            ["i > 2 && thread.x == 5", "thread.x == 5 || i > 2", "thread.x == 37 && i", "lane == 0"].map(is_out),
            [true, false, false, false]
        );
    }
}
