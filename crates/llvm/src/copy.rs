//! Copies of functions.

use std::collections::HashMap;
use std::ptr::null_mut;

use inkwell::llvm_sys::LLVMAttributeFunctionIndex;
use inkwell::llvm_sys::core::*;

use crate::{Linkage, Module, Opcode, Value, c_string};

impl Module {
    /// Adds an internal copy of a function that has no debug info and no phi. Its name starts with the original's.
    pub fn copy_function<'m>(&'m self, original: Value<'m>) -> Value<'m> {
        let raw = original.expect(LLVMIsAFunction, "a function");
        let (instructions, builder) = (original.instructions(), self.builder());
        let has_phi = instructions.iter().any(|instruction| instruction.opcode() == Some(Opcode::LLVMPHI));
        assert!(!has_phi && original.subprogram().is_none(), "`{}` cannot be copied", original.name());
        original.usable_in(self.raw_context());
        // SAFETY: it is a function of this context, and the name is terminated.
        let copy = unsafe {
            Value::of(LLVMAddFunction(self.raw(), c_string(&original.name()).as_ptr(), LLVMGlobalGetValueType(raw)))
        };
        for place in (0..=original.parameters().count() as u32).chain([LLVMAttributeFunctionIndex]) {
            // SAFETY: both functions have this place, and there is room for all its attributes.
            unsafe {
                let mut all = vec![null_mut(); LLVMGetAttributeCountAtIndex(raw, place) as usize];
                LLVMGetAttributesAtIndex(raw, place, all.as_mut_ptr());
                all.into_iter().for_each(|attribute| LLVMAddAttributeAtIndex(copy.raw(), place, attribute));
            }
        }
        let mut copies = HashMap::<Value, Value>::from_iter(original.parameters().zip(copy.parameters()));
        for block in original.blocks() {
            let new = copy.append_block();
            copies.insert(block.as_value(), new.as_value());
            builder.at_end(new);
            copies.extend(block.instructions().map(|instruction| (instruction, builder.copy_of(instruction))));
        }
        for instruction in copy.instructions() {
            let operands = Vec::from_iter(instruction.operands().enumerate());
            for (index, new) in operands.into_iter().filter_map(|(index, old)| Some((index, copies.get(&old)?))) {
                instruction.set_operand(index, *new);
            }
        }
        copy.set_linkage(Linkage::Internal);
        copy
    }
}
