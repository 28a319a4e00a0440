//! Gives a variable that is declared without a value one that LLVM cannot see through.
//!
//! LLVM would take such a variable to hold whatever is convenient, and no trace of the bug would be left. clang has
//! marked each declaration with a store of zeros.

use assay_ir::{UnsetKind, UnsetVariable};
use assay_llvm::{Builder, Module, Opcode, Type, Value};

use super::entry::pure;
use super::source_position;

/// Followed by a width, `iN (i32 variable)`: what a variable holds before it is set.
pub const UNSET: &str = "assay.unset.";

pub fn mark(module: &Module, function: Value, variables: &mut Vec<UnsetVariable>) {
    let builder = module.builder();
    for instruction in function.instructions() {
        let (value, pointer) = match instruction.opcode() {
            Some(Opcode::LLVMStore) => (0, 1),
            Some(Opcode::LLVMCall) => (1, 0),
            _ => continue,
        };
        if !instruction.has_marker("annotation") {
            continue;
        }
        let ty = instruction.operand(value).ty();
        match source_position(instruction) {
            None => module.erase(instruction),
            // A pointer stays null, and so is reported where it is used.
            Some(_) if ty.is_pointer() || ty.part_count().is_some() => {}
            Some(position) => {
                builder.before(instruction);
                let variable = UnsetVariable {
                    kind: UnsetKind::Named(local_name(&instruction.operand(pointer).name())),
                    position,
                };
                instruction.set_operand(value, unset(module, &builder, ty, variable, variables));
            }
        }
    }
    mark_result(module, &builder, function, variables);
}

/// A function that runs off its end returns what clang's variable for the result holds.
fn mark_result(module: &Module, builder: &Builder, function: Value, variables: &mut Vec<UnsetVariable>) -> Option<()> {
    let result = function.blocks().next()?.instructions().next().filter(|first| first.name() == "retval")?;
    let (ty, end) = (result.allocated_type()?, function.blocks().last()?.terminator()?);
    let position = source_position(end).filter(|_| !ty.is_pointer() && ty.part_count().is_none())?;
    builder.after(result);
    builder.store(
        unset(module, builder, ty, UnsetVariable { kind: UnsetKind::Result, position }, variables),
        result,
        1,
    );
    Some(())
}

fn unset<'m>(
    module: &Module,
    builder: &Builder<'m>,
    ty: Type,
    variable: UnsetVariable,
    variables: &mut Vec<UnsetVariable>,
) -> Value<'m> {
    let (bits, word) = (ty.int_bits().unwrap_or(module.layout().store_size(ty) as u32 * 8), module.int(32));
    let function = pure(module, &format!("{UNSET}{bits}"), module.int(bits), &[word]);
    variables.push(variable);
    builder.reinterpret(builder.call(function, &[word.constant(variables.len() as u64 - 1)]), ty)
}

/// The variable whose declaration this is, if it is one that still fills memory.
pub fn declared_by(call: Value) -> Option<usize> {
    let fill = call.callee_name().filter(|name| name.starts_with("llvm.memset")).map(|_| call.operand(1))?;
    fill.callee_name().filter(|name| name.starts_with(UNSET))?;
    Some(fill.operand(0).as_int()? as usize)
}

/// The name in the source. Passes add suffixes after a dot, and clang's own temporaries have names too.
pub fn local_name(symbol: &str) -> String {
    let name = symbol.split('.').next().unwrap_or_default();
    let is_temporary = symbol.contains(".tmp") || name.starts_with("__") || name == "retval";
    if is_temporary { String::new() } else { name.to_owned() }
}
