//! Adds instructions.

use std::cell::Cell;
use std::ffi::c_char;
use std::ptr::null_mut;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;

use crate::{BasicBlock, IntPredicate, Module, Opcode, Type, Value, c_string};

const UNNAMED: *const c_char = c"".as_ptr();

/// Adds instructions at a place in a module.
pub struct Builder<'m> {
    raw: LLVMBuilderRef,
    module: &'m Module,
    /// The block that it adds to, and the instruction that it adds before, unless it is at the end.
    place: Cell<Option<(LLVMBasicBlockRef, Option<LLVMValueRef>)>>,
}

impl<'m> Builder<'m> {
    pub(crate) fn new(module: &'m Module) -> Self {
        // SAFETY: the context lives as long as the module, which the builder borrows.
        Self { raw: unsafe { LLVMCreateBuilderInContext(module.raw_context()) }, module, place: Cell::new(None) }
    }

    /// Goes on at the end of a block, keeping the place in the source.
    pub fn go_to(&self, block: BasicBlock) {
        let raw = self.block(block);
        // SAFETY: the block is of the builder's context.
        unsafe { LLVMPositionBuilderAtEnd(self.raw, raw) };
        self.place.set(Some((raw, None)));
    }

    /// Goes on at the end of a block, with no place in the source.
    pub fn at_end(&self, block: BasicBlock) {
        self.go_to(block);
        // SAFETY: null stands for no location.
        unsafe { LLVMSetCurrentDebugLocation2(self.raw, null_mut()) }
    }

    /// Goes on before an instruction, and takes its place in the source.
    pub fn before(&self, instruction: Value) {
        instruction.expect(LLVMIsAInstruction, "an instruction");
        // SAFETY: it is an instruction in a block of the builder's context.
        unsafe { LLVMPositionBuilderBefore(self.raw, self.value(instruction)) };
        self.place.set(instruction.block().map(|block| (self.block(block), Some(instruction.raw()))));
        self.locate_like(instruction);
    }

    /// Goes on after an instruction that does not end its block.
    pub fn after(&self, instruction: Value) {
        self.before(instruction.next().expect("an instruction follows"));
    }

    /// Gives new instructions this one's place in the source.
    pub fn locate_like(&self, instruction: Value) {
        self.value(instruction);
        // SAFETY: the location is null or of the builder's context.
        unsafe { LLVMSetCurrentDebugLocation2(self.raw, instruction.location().map_or(null_mut(), |at| at.0)) }
    }

    /// Gives new instructions the place of a variable's declaration.
    pub fn locate_at(&self, variable: &crate::Variable) {
        self.value(variable.location.0);
        // SAFETY: the location is null or of the builder's context.
        unsafe { LLVMSetCurrentDebugLocation2(self.raw, variable.location.as_location().map_or(null_mut(), |at| at.0)) }
    }

    /// The raw builder, once it is known to have a place that is still there.
    fn placed(&self) -> LLVMBuilderRef {
        let (block, before) = self.place.get().expect("a builder needs a place");
        // SAFETY: it is an instruction, which the module does not free while the builder borrows that.
        let is_there = before.is_none_or(|before| unsafe { LLVMGetInstructionParent(before) } == block);
        assert!(is_there, "a builder's place has been moved or erased");
        self.raw
    }

    fn value(&self, value: Value) -> LLVMValueRef {
        value.usable_in(self.module.raw_context())
    }

    fn block(&self, block: BasicBlock) -> LLVMBasicBlockRef {
        block.usable_in(self.module.raw_context())
    }

    fn pointer(&self, value: Value) -> LLVMValueRef {
        assert!(value.ty().is_pointer(), "an operand must be a pointer");
        self.value(value)
    }

    fn integer(&self, value: Value) -> LLVMValueRef {
        assert!(value.ty().int_bits().is_some(), "an operand must be an integer");
        self.value(value)
    }

    fn integers(&self, left: Value, right: Value) -> [LLVMValueRef; 2] {
        assert!(left.ty() == right.ty(), "operands must have one type");
        [self.integer(left), self.integer(right)]
    }

    fn condition(&self, value: Value) -> LLVMValueRef {
        assert!(value.ty().int_bits() == Some(1), "a condition must be an `i1`");
        self.value(value)
    }

    fn sized(&self, ty: Type) -> LLVMTypeRef {
        assert!(ty.is_sized(), "memory only holds types with a size");
        ty.assert_in(self.module.raw_context())
    }

    /// A variable on the stack.
    pub fn alloca(&self, of: Type, name: &str) -> Value<'m> {
        // SAFETY: the builder is placed, the type is sized, and the name is terminated.
        unsafe { aligned(LLVMBuildAlloca(self.placed(), self.sized(of), c_string(name).as_ptr()), 16) }
    }

    /// Loads a value.
    pub fn load(&self, of: Type, pointer: Value, alignment: u64) -> Value<'m> {
        // SAFETY: the builder is placed, and a sized type is loaded through a pointer.
        unsafe { aligned(LLVMBuildLoad2(self.placed(), self.sized(of), self.pointer(pointer), UNNAMED), alignment) }
    }

    /// Stores a value, and gives the store.
    pub fn store(&self, value: Value, pointer: Value, alignment: u64) -> Value<'m> {
        self.sized(value.ty());
        // SAFETY: the builder is placed, and a sized value is stored through a pointer.
        unsafe { aligned(LLVMBuildStore(self.placed(), self.value(value), self.pointer(pointer)), alignment) }
    }

    /// Copies bytes between places that do not overlap.
    pub fn copy(&self, to: Value, from: Value, bytes: u64, alignment: u32) {
        assert!(alignment.is_power_of_two(), "an alignment is a power of two");
        let ([to, from], bytes) = ([to, from].map(|end| self.pointer(end)), self.module.int(64).constant(bytes));
        // SAFETY: the builder is placed, both ends are pointers, and the length is an integer.
        unsafe { LLVMBuildMemCpy(self.placed(), to, alignment, from, alignment, bytes.raw()) };
    }

    /// The address of an element of an array of `of`.
    pub fn element(&self, of: Type, array: Value, index: Value) -> Value<'m> {
        let (of, array, mut index) = (self.sized(of), self.pointer(array), self.integer(index));
        // SAFETY: the builder is placed, and one integer indexes a pointer to a sized type.
        unsafe { Value::of(LLVMBuildGEP2(self.placed(), of, array, &mut index, 1, UNNAMED)) }
    }

    /// The pointer, moved on by some bytes.
    pub fn offset(&self, pointer: Value, bytes: i64) -> Value<'m> {
        self.element(self.module.int(8), pointer, self.module.int(64).constant(bytes as u64))
    }

    /// Adds, subtracts or multiplies two integers, or combines their bits.
    pub fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value<'m> {
        use Opcode::*;
        assert!(matches!(opcode, LLVMAdd | LLVMSub | LLVMMul | LLVMAnd | LLVMOr | LLVMXor), "{opcode:?} is not built");
        let [left, right] = self.integers(left, right);
        // SAFETY: the builder is placed, and the operator takes two integers of one type.
        unsafe { Value::of(LLVMBuildBinOp(self.placed(), opcode, left, right, UNNAMED)) }
    }

    /// Changes the sign of a real number.
    pub fn negate(&self, real: Value) -> Value<'m> {
        use crate::TypeKind::*;
        assert!(matches!(
            real.ty().kind(),
            LLVMHalfTypeKind | LLVMBFloatTypeKind | LLVMFloatTypeKind | LLVMDoubleTypeKind
        ));
        // SAFETY: the builder is placed, and the operand is a real number.
        unsafe { Value::of(LLVMBuildFNeg(self.placed(), self.value(real), UNNAMED)) }
    }

    /// Whether two integers are equal.
    pub fn equal(&self, left: Value, right: Value) -> Value<'m> {
        let [left, right] = self.integers(left, right);
        // SAFETY: the builder is placed, and the operands are integers of one type.
        unsafe { Value::of(LLVMBuildICmp(self.placed(), IntPredicate::LLVMIntEQ, left, right, UNNAMED)) }
    }

    /// One of two integers.
    pub fn select(&self, condition: Value, yes: Value, no: Value) -> Value<'m> {
        let [yes, no] = self.integers(yes, no);
        // SAFETY: the builder is placed, and an `i1` picks between values of one type.
        unsafe { Value::of(LLVMBuildSelect(self.placed(), self.condition(condition), yes, no, UNNAMED)) }
    }

    /// Truncates or extends an integer.
    pub fn resize(&self, value: Value, to: Type, is_signed: bool) -> Value<'m> {
        assert!(to.int_bits().is_some(), "an integer is resized to an integer");
        // SAFETY: the builder is placed, and both types are integers.
        unsafe {
            Value::of(LLVMBuildIntCast2(self.placed(), self.integer(value), self.sized(to), is_signed.into(), UNNAMED))
        }
    }

    /// A number's bits as another type of its width.
    pub fn reinterpret(&self, value: Value, to: Type) -> Value<'m> {
        assert!(to.number_bits().is_some() && to.number_bits() == value.ty().number_bits(), "the widths differ");
        // SAFETY: the builder is placed, and both types are numbers of one width.
        unsafe { Value::of(LLVMBuildBitCast(self.placed(), self.value(value), self.sized(to), UNNAMED)) }
    }

    /// Converts a pointer to another address space, or to an integer.
    pub fn cast_pointer(&self, pointer: Value, to: Type) -> Value<'m> {
        assert!(to.is_pointer() || to.int_bits().is_some(), "a pointer becomes a pointer or an integer");
        // SAFETY: the builder is placed, and a pointer is cast to a pointer or an integer.
        unsafe { Value::of(LLVMBuildPointerCast(self.placed(), self.pointer(pointer), self.sized(to), UNNAMED)) }
    }

    /// The pointer of this type that has an integer's bits.
    pub fn address(&self, bits: Value, to: Type) -> Value<'m> {
        assert!(to.is_pointer(), "an address is a pointer");
        // SAFETY: the builder is placed, and an integer is converted to a pointer.
        unsafe { Value::of(LLVMBuildIntToPtr(self.placed(), self.integer(bits), self.sized(to), UNNAMED)) }
    }

    /// The raw vector, and the index of one of its components.
    fn component(&self, vector: Value, index: u64) -> [LLVMValueRef; 2] {
        assert!(vector.ty().is_vector() && Some(index) < vector.ty().part_count(), "there is no component {index}");
        [self.value(vector), self.module.int(64).constant(index).raw()]
    }

    /// A component of a vector.
    pub fn extract(&self, vector: Value, index: u64) -> Value<'m> {
        let [vector, index] = self.component(vector, index);
        // SAFETY: the builder is placed, and the vector has this component.
        unsafe { Value::of(LLVMBuildExtractElement(self.placed(), vector, index, UNNAMED)) }
    }

    /// A vector with one component replaced.
    pub fn insert(&self, vector: Value, component: Value, index: u64) -> Value<'m> {
        let [raw, index] = self.component(vector, index);
        assert!(vector.ty().part(0) == component.ty(), "a component has another type");
        // SAFETY: the builder is placed, and the vector has a component of this type here.
        unsafe { Value::of(LLVMBuildInsertElement(self.placed(), raw, self.value(component), index, UNNAMED)) }
    }

    /// The raw function and its signature, if it takes these arguments.
    fn callable(&self, function: Value, arguments: &[Value]) -> (LLVMValueRef, LLVMTypeRef) {
        let signature = function.value_type().filter(|_| function.is_function()).expect("only a function is called");
        let fits = function.parameters().map(Value::ty).eq(arguments.iter().map(|argument| argument.ty()));
        assert!(fits, "`{}` takes other arguments", function.name());
        (self.value(function), signature.0)
    }

    /// Calls a function.
    pub fn call(&self, function: Value, arguments: &[Value]) -> Value<'m> {
        let (function, signature) = self.callable(function, arguments);
        let mut raw = Vec::from_iter(arguments.iter().map(|&argument| self.value(argument)));
        // SAFETY: the builder is placed, and the function is given an argument of the right type for each parameter.
        unsafe {
            Value::of(LLVMBuildCall2(self.placed(), signature, function, raw.as_mut_ptr(), raw.len() as u32, UNNAMED))
        }
    }

    /// Calls a function that has no parameters, with these operands in a bundle.
    pub fn call_with_bundle(&self, function: Value, tag: &str, operands: &[Value]) {
        let ((function, signature), builder) = (self.callable(function, &[]), self.placed());
        let mut raw = Vec::from_iter(operands.iter().map(|&operand| self.value(operand)));
        // SAFETY: the builder is placed, the lengths are those of the tag and the vector, and the call copies the
        // bundle before that is freed.
        unsafe {
            let mut bundle =
                LLVMCreateOperandBundle(tag.as_ptr().cast(), tag.len(), raw.as_mut_ptr(), raw.len() as u32);
            LLVMBuildCallWithOperandBundles(builder, signature, function, null_mut(), 0, &mut bundle, 1, UNNAMED);
            LLVMDisposeOperandBundle(bundle);
        }
    }

    /// Returns a result, or `None` from a function that has none.
    pub fn ret(&self, result: Option<Value>) {
        // SAFETY: the builder is placed, and null stands for no result.
        unsafe { LLVMBuildRet(self.placed(), result.map_or(null_mut(), |result| self.value(result))) };
    }

    /// Jumps to a block, and gives the jump.
    pub fn jump(&self, to: BasicBlock) -> Value<'m> {
        // SAFETY: the builder is placed, and the block is of its context.
        unsafe { Value::of(LLVMBuildBr(self.placed(), self.block(to))) }
    }

    /// Branches to one of two blocks.
    pub fn branch(&self, condition: Value, yes: BasicBlock, no: BasicBlock) {
        // SAFETY: the builder is placed, and an `i1` picks between blocks of its context.
        unsafe { LLVMBuildCondBr(self.placed(), self.condition(condition), self.block(yes), self.block(no)) };
    }

    /// A `switch` that has no cases yet.
    pub fn switch(&self, value: Value, otherwise: BasicBlock) -> Value<'m> {
        // SAFETY: the builder is placed, the value is an integer, and the block is of its context.
        unsafe { Value::of(LLVMBuildSwitch(self.placed(), self.integer(value), self.block(otherwise), 0)) }
    }

    /// Adds an instruction that is like another, and has the same operands.
    pub(crate) fn copy_of(&self, instruction: Value) -> Value<'m> {
        instruction.expect(LLVMIsAInstruction, "an instruction");
        // SAFETY: the builder is placed, and the clone of an instruction is in no block yet.
        unsafe {
            let (builder, clone) = (self.placed(), LLVMInstructionClone(self.value(instruction)));
            LLVMInsertIntoBuilderWithName(builder, clone, c_string(&instruction.name()).as_ptr());
            Value::of(clone)
        }
    }

    /// Puts a copy of an instruction right after it. That must be no phi and no terminator.
    pub fn duplicate(&self, instruction: Value) -> Value<'m> {
        instruction.expect(LLVMIsAInstruction, "an instruction");
        self.after(instruction);
        self.locate_like(instruction);
        let (raw, name) = (self.value(instruction), c_string(&instruction.name()));
        // SAFETY: it is an instruction of the builder's context, and its copy is in a block before anything sees it.
        unsafe {
            let copy = LLVMInstructionClone(raw);
            LLVMInsertIntoBuilderWithName(self.placed(), copy, name.as_ptr());
            Value::of(copy)
        }
    }

    /// Moves an instruction to the end of the builder's block. It takes the builder's place in the source, if any.
    pub fn adopt(&self, instruction: Value) {
        assert!(matches!(self.place.get(), Some((_, None))), "an instruction is only moved to the end of a block");
        instruction.expect(LLVMIsAInstruction, "an instruction");
        let (raw, name) = (self.value(instruction), c_string(&instruction.name()));
        // SAFETY: the instruction is in a block, and is in the builder's before anything else can look at it.
        unsafe {
            LLVMInstructionRemoveFromParent(raw);
            LLVMInsertIntoBuilderWithName(self.raw, raw, name.as_ptr());
        }
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        // SAFETY: the builder is owned, and not used again.
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}

/// # Safety
/// `raw` is an `alloca`, a load or a store that lives for `'m`.
unsafe fn aligned<'m>(raw: LLVMValueRef, alignment: u64) -> Value<'m> {
    let alignment = u32::try_from(alignment).ok().filter(|bytes| bytes.is_power_of_two());
    // SAFETY: those instructions have an alignment, which is a power of two.
    unsafe {
        LLVMSetAlignment(raw, alignment.expect("an alignment is a power of two"));
        Value::of(raw)
    }
}
