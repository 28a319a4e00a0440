//! Finds the address space of a generic pointer, from its origin.

use assay_engine::{Address, Rule};
use assay_ir::IntPredicate::{Eq, Ne, Uge};
use assay_ir::{Binary, Emit, Event, Op, Type, Value};
use assay_llvm as llvm;
use assay_module::ArgumentKind;
use assay_module::address_space::{DEVICE, THREADGROUP};

use super::{Importer, Result, literal};
use crate::prepare::ARGUMENT;

/// `(pointer, space)`. A null pointer is in none.
pub fn is_in<'a>(importer: &mut Importer<'a>, call: llvm::Value<'a>) -> Result<Value> {
    let (origin, space) = (importer.value(call.operand(0))?[0], literal(importer, call, 1)? as u32);
    let is_device = importer.test_with(Uge, origin, Address::FIRST_MEMORY_ID.into());
    if space == DEVICE {
        return Ok(is_device);
    }
    let mut is_threadgroup = importer.constant(Type::BOOL, 0);
    for other in threadgroup_origins(importer, call)? {
        let is_it = importer.test(Eq, origin, other);
        is_threadgroup = importer.binary(Binary::Or, is_threadgroup, is_it);
    }
    if space == THREADGROUP {
        return Ok(is_threadgroup);
    }
    let (is_shared, is_null) =
        (importer.binary(Binary::Or, is_device, is_threadgroup), importer.test_with(Eq, origin, 0));
    let is_other = importer.binary(Binary::Or, is_shared, is_null);
    Ok(importer.test_with(Eq, is_other, 0))
}

/// `(pointer, space)`: reports a pointer that leads into another space.
pub fn expect<'a>(importer: &mut Importer<'a>, call: llvm::Value<'a>) -> Result<Value> {
    let (is_in, origin) = (is_in(importer, call)?, importer.value(call.operand(0))?[0]);
    let (is_outside, is_set) = (importer.test_with(Eq, is_in, 0), importer.test_with(Ne, origin, 0));
    let is_broken = importer.binary(Binary::And, is_outside, is_set);
    let [space, unused] = [literal(importer, call, 1)? as u64, 0].map(|number| importer.constant(Type::I64, number));
    Ok(importer.emit(Op::Notice(Event::Violation(Rule::AddressSpace)), &[is_broken, space, unused, unused], Type::Void))
}

/// Those of the whole kernel, as a loop may bring a pointer back from code that has not been imported yet.
fn threadgroup_origins<'a>(importer: &mut Importer<'a>, call: llvm::Value<'a>) -> Result<Vec<Value>> {
    if let Some(origins) = &importer.threadgroup_origins {
        return Ok(origins.clone());
    }
    let (mut work, mut origins) = (call.function().map_or(Vec::new(), llvm::Value::instructions), Vec::new());
    while let Some(value) = work.pop() {
        if value.is_global() {
            if value.ty().address_space() == Some(THREADGROUP) {
                origins.push(importer.variable(value)?[0]);
            }
        } else if value.callee_name().is_some_and(|name| name == ARGUMENT) {
            let place = literal(importer, value, 0)?;
            if matches!(importer.source.kernel.arguments[place].kind, ArgumentKind::Threadgroup { .. }) {
                origins.push(importer.argument(place)[0]);
            }
        } else if value.opcode().is_some() {
            work.extend(value.operands().filter(|operand| operand.is_constant()));
        }
    }
    origins.sort_unstable_by_key(|origin| origin.0);
    origins.dedup();
    Ok(importer.threadgroup_origins.insert(origins).clone())
}
