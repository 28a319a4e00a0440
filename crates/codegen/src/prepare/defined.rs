//! Gives Metal's meaning to what LLVM treats as undefined, so that no pass can reason a bug away.

use assay_llvm::{Builder, FunctionAttribute, Module, Opcode, Value};
use assay_module::COHERENT;

use super::MARK_COHERENT;
use crate::text::FLUSHING;

pub fn define_behaviour(module: &Module, function: Value) {
    use Opcode::*;
    function.set_attribute(FunctionAttribute::NullPointerIsValid, true);
    function.set_attribute(FunctionAttribute::MustProgress, false);
    function.set_string_attribute(FLUSHING.0, FLUSHING.1);
    let builder = module.builder();
    for instruction in function.instructions() {
        super::signed::flag_to_marker(instruction);
        super::fast_math::disarm(instruction);
        instruction.drop_flags();
        builder.before(instruction);
        match instruction.opcode() {
            Some(LLVMShl | LLVMLShr | LLVMAShr) => wrap_shift(&builder, instruction),
            Some(LLVMUDiv | LLVMURem) => guard_division(&builder, instruction, false),
            Some(LLVMSDiv | LLVMSRem) => guard_division(&builder, instruction, true),
            Some(LLVMCall) => drop_annotation(module, &builder, instruction),
            Some(LLVMAlloca) => start_as_null(&builder, instruction),
            Some(LLVMBr) => drop_unroll_request(instruction),
            _ => {}
        }
    }
}

/// Only the low bits of a shift count are used.
fn wrap_shift(builder: &Builder, shift: Value) {
    if let Some(bits) = shift.ty().int_bits().filter(|bits| bits.is_power_of_two()) {
        shift.set_operand(1, builder.binary(Opcode::LLVMAnd, shift.operand(1), shift.ty().constant((bits - 1).into())));
    }
}

/// A division by zero, or of the lowest number by -1, gives some value and goes on.
fn guard_division(builder: &Builder, division: Value, signed: bool) {
    let (ty, divisor) = (division.ty(), division.operand(1));
    let Some(bits) = ty.int_bits().filter(|&bits| bits <= 64) else { return };
    if divisor.as_signed().is_some_and(|divisor| divisor > 0) {
        return;
    }
    let mut traps = builder.equal(divisor, ty.constant(0));
    if signed {
        let lowest = builder.equal(division.operand(0), ty.constant(1 << (bits - 1)));
        let overflows = builder.binary(Opcode::LLVMAnd, lowest, builder.equal(divisor, ty.constant(u64::MAX)));
        traps = builder.binary(Opcode::LLVMOr, traps, overflows);
    }
    division.set_operand(1, builder.select(traps, ty.constant(1), divisor));
}

/// LLVM drops an access through a pointer that was never set, and all that follows. A null one is reported.
fn start_as_null(builder: &Builder, variable: Value) {
    if let Some(pointer) = variable.allocated_type().filter(|ty| ty.is_pointer()) {
        builder.after(variable);
        builder.store(pointer.zero(), variable, 8);
    }
}

/// Annotations have served reflection, and would keep variables in memory. Assumptions may be false.
fn drop_annotation(module: &Module, builder: &Builder, call: Value) {
    let name = call.callee_name().unwrap_or_default();
    if name.starts_with("llvm.ptr.annotation") {
        let mut member = call.operand(0);
        if call.operand(1).as_text().is_some_and(|text| text == COHERENT) {
            let mark = super::entry::pure(module, MARK_COHERENT, module.pointer(), &[module.pointer()]);
            let marked = builder.call(mark, &[builder.cast_pointer(member, module.pointer())]);
            member = builder.cast_pointer(marked, member.ty());
        }
        call.replace_with(member);
    } else if !name.starts_with("llvm.var.annotation") && name != "llvm.assume" {
        return;
    }
    module.erase(call);
}

/// Unrolling serves a GPU's registers. Here a private array is as fast, and far quicker to compile.
fn drop_unroll_request(branch: Value) {
    if !branch.loop_hints().iter().any(|hint| hint == "llvm.loop.unroll.disable") {
        branch.set_marker("llvm.loop", false);
    }
}
