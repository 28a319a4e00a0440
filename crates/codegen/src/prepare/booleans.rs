//! Lets a copied `bool` keep its whole byte.
//!
//! clang narrows each one that it loads, and widens it again to store it. An optimiser drops that pair, and programs that
//! move any bytes as `bool` count on it.

use assay_llvm::{Opcode, Value};

pub fn keep_bytes(function: Value) {
    for store in function.instructions().into_iter().filter(|it| it.opcode() == Some(Opcode::LLVMStore)) {
        let stored = store.operand(0);
        let bit = operand_of(stored, Opcode::LLVMZExt).filter(|bit| bit.ty().int_bits() == Some(1));
        if let Some(byte) = bit.and_then(|bit| operand_of(bit, Opcode::LLVMTrunc))
            && byte.opcode() == Some(Opcode::LLVMLoad)
            && byte.ty() == stored.ty()
        {
            store.set_operand(0, byte);
        }
    }
}

fn operand_of(value: Value, opcode: Opcode) -> Option<Value> {
    (value.opcode() == Some(opcode)).then(|| value.operand(0))
}
