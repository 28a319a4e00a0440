//! Instructions and blocks.

use std::marker::PhantomData;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;

use crate::value::attribute_kind;
use crate::{IntPredicate, Module, Opcode, RealPredicate, Type, Value, text};

/// A basic block of a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BasicBlock<'m>(LLVMBasicBlockRef, PhantomData<&'m Module>);

impl<'m> BasicBlock<'m> {
    /// # Safety
    /// `raw` is a block in a function, and lives for `'m`.
    pub(crate) unsafe fn of(raw: LLVMBasicBlockRef) -> Self {
        Self(raw, PhantomData)
    }

    pub(crate) fn raw(self) -> LLVMBasicBlockRef {
        self.0
    }

    pub(crate) fn as_value(self) -> Value<'m> {
        // SAFETY: a block is a value.
        unsafe { Value::of(LLVMBasicBlockAsValue(self.0)) }
    }

    /// Its label, which may be empty.
    pub fn name(self) -> String {
        // SAFETY: a block is a value.
        unsafe { Value::of(LLVMBasicBlockAsValue(self.0)) }.name()
    }

    /// Takes its name off.
    pub fn clear_name(self) {
        // SAFETY: a block is a value, and may be without a name.
        unsafe { LLVMSetValueName2(LLVMBasicBlockAsValue(self.0), c"".as_ptr(), 0) }
    }

    /// The raw block, to be branched to or filled in this context.
    pub(crate) fn usable_in(self, context: LLVMContextRef) -> LLVMBasicBlockRef {
        self.function().ty().assert_in(context);
        self.0
    }

    /// The function that the block is in.
    pub fn function(self) -> Value<'m> {
        // SAFETY: a block is always in a function.
        unsafe { Value::of(LLVMGetBasicBlockParent(self.0)) }
    }

    /// The instructions of the block, in order.
    pub fn instructions(self) -> impl Iterator<Item = Value<'m>> {
        // SAFETY: the block is live, and its first instruction is null or its own.
        std::iter::successors(unsafe { Value::new(LLVMGetFirstInstruction(self.0)) }, |at| at.next())
    }

    /// The branch or the return that ends the block, unless it is still being built.
    pub fn terminator(self) -> Option<Value<'m>> {
        // SAFETY: the block is live, and its terminator is null or its own.
        unsafe { Value::new(LLVMGetBasicBlockTerminator(self.0)) }
    }

    /// The blocks that its terminator may lead to.
    pub fn successors(self) -> Vec<Self> {
        let Some(end) = self.terminator().map(Value::raw) else { return Vec::new() };
        // SAFETY: it is a terminator, and each index is below its count.
        unsafe { (0..LLVMGetNumSuccessors(end)).map(|index| Self::of(LLVMGetSuccessor(end, index))).collect() }
    }
}

/// Any instruction.
impl<'m> Value<'m> {
    /// The block that an instruction is in.
    pub fn block(self) -> Option<BasicBlock<'m>> {
        // SAFETY: it is an instruction in a block.
        self.as_a(LLVMIsAInstruction).map(|raw| unsafe { BasicBlock::of(LLVMGetInstructionParent(raw)) })
    }

    /// The function that an instruction is in.
    pub fn function(self) -> Option<Self> {
        self.block().map(BasicBlock::function)
    }

    /// The instruction after this one in its block.
    pub fn next(self) -> Option<Self> {
        // SAFETY: it is an instruction in a block, and the next is null or in that block.
        unsafe { Self::new(LLVMGetNextInstruction(self.as_a(LLVMIsAInstruction)?)) }
    }

    /// Gives an instruction another operand of the same type.
    pub fn set_operand(self, index: usize, value: Value) {
        let raw = self.expect(LLVMIsAInstruction, "an instruction");
        assert!(self.operand(index).ty() == value.ty(), "an operand changes its type");
        // SAFETY: it is an instruction with an operand of this type at this index.
        unsafe { LLVMSetOperand(raw, index as u32, value.usable_in(self.context())) }
    }

    /// Drops the promises of an instruction whose breach would be undefined behaviour.
    pub fn drop_flags(self) {
        use Opcode::*;
        let Some(raw) = self.as_a(LLVMIsAInstruction) else { return };
        // SAFETY: each flag is only cleared on the opcodes that have it.
        unsafe {
            match self.opcode() {
                Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl) => {
                    LLVMSetNSW(raw, 0);
                    LLVMSetNUW(raw, 0);
                }
                Some(LLVMUDiv | LLVMSDiv | LLVMLShr | LLVMAShr) => LLVMSetExact(raw, 0),
                Some(LLVMGetElementPtr) => LLVMGEPSetNoWrapFlags(raw, 0),
                _ => {}
            }
        }
    }

    /// Its fast-math flags; none if it is not an instruction that can have any.
    pub fn fast_math_flags(self) -> u32 {
        // SAFETY: the flags are read only from an instruction that can have them.
        unsafe { if self.takes_fast_math_flags() { LLVMGetFastMathFlags(self.raw()) } else { 0 } }
    }

    /// Replaces the fast-math flags of an instruction, if it can have any.
    pub fn set_fast_math_flags(self, flags: u32) {
        if self.takes_fast_math_flags() {
            // SAFETY: it is an instruction that can have them.
            unsafe { LLVMSetFastMathFlags(self.raw(), flags) }
        }
    }

    fn takes_fast_math_flags(self) -> bool {
        // SAFETY: any value may be asked.
        self.is_instruction() && unsafe { LLVMCanValueUseFastMathFlags(self.raw()) } != 0
    }

    /// Whether it is an instruction that adds, subtracts or multiplies integers.
    pub fn may_overflow(self) -> bool {
        matches!(self.opcode(), Some(Opcode::LLVMAdd | Opcode::LLVMSub | Opcode::LLVMMul)) && self.is_instruction()
    }

    /// Whether it is an addition, a subtraction or a multiplication with `nsw`.
    pub fn has_signed_flag(self) -> bool {
        // SAFETY: these opcodes have the flag.
        self.may_overflow() && unsafe { LLVMGetNSW(self.raw()) } != 0
    }

    /// Whether it is an instruction that shifts left, with `nsw`.
    pub fn is_signed_shift(self) -> bool {
        // SAFETY: this opcode has the flag.
        self.opcode() == Some(Opcode::LLVMShl) && self.is_instruction() && unsafe { LLVMGetNSW(self.raw()) } != 0
    }

    /// Sets or clears the `nsw` of an addition, a subtraction or a multiplication.
    pub fn set_signed_flag(self, is_present: bool) {
        assert!(self.may_overflow(), "this instruction has no `nsw`");
        // SAFETY: these opcodes have the flag.
        unsafe { LLVMSetNSW(self.raw(), is_present.into()) }
    }

    /// The predicate of an `icmp`.
    pub fn int_predicate(self) -> Option<IntPredicate> {
        // SAFETY: it is an `icmp`.
        self.as_a(LLVMIsAICmpInst).map(|raw| unsafe { LLVMGetICmpPredicate(raw) })
    }

    /// The predicate of an `fcmp`.
    pub fn float_predicate(self) -> Option<RealPredicate> {
        // SAFETY: it is an `fcmp`.
        self.as_a(LLVMIsAFCmpInst).map(|raw| unsafe { LLVMGetFCmpPredicate(raw) })
    }

    /// The path of an `extractvalue` or an `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        let raw = self.as_a(LLVMIsAExtractValueInst).or_else(|| self.as_a(LLVMIsAInsertValueInst));
        // SAFETY: both opcodes have as many indices as they say, and at least one.
        let indices = |raw| unsafe { std::slice::from_raw_parts(LLVMGetIndices(raw), LLVMGetNumIndices(raw) as usize) };
        raw.map(indices).unwrap_or_default().to_vec()
    }
}

/// Calls.
impl<'m> Value<'m> {
    /// What a call calls: a function, a pointer or inline assembly.
    pub fn callee(self) -> Option<Self> {
        // SAFETY: it is a call, whose callee is the module's.
        self.as_a(LLVMIsACallInst).map(|raw| unsafe { Self::of(LLVMGetCalledValue(raw)) })
    }

    /// The function that a call names.
    pub fn called_function(self) -> Option<Self> {
        self.callee().filter(|callee| callee.is_function())
    }

    /// The name of what a call calls.
    pub fn callee_name(self) -> Option<String> {
        self.callee().map(Self::name)
    }

    /// The signature that a call expects.
    pub fn called_type(self) -> Option<Type<'m>> {
        // SAFETY: it is a call.
        self.as_a(LLVMIsACallInst).map(|raw| unsafe { Type::of(LLVMGetCalledFunctionType(raw)) })
    }

    /// The arguments of a call.
    pub fn arguments(self) -> impl Iterator<Item = Self> {
        // SAFETY: it is a call.
        let count = self.as_a(LLVMIsACallInst).map_or(0, |raw| unsafe { LLVMGetNumArgOperands(raw) });
        self.operands().take(count as usize)
    }

    /// The `align` of a call's pointer argument.
    pub fn argument_alignment(self, index: u32) -> Option<u64> {
        // SAFETY: it is a call. The attribute is null, or is `align`, which has a number.
        unsafe {
            let attribute =
                LLVMGetCallSiteEnumAttribute(self.as_a(LLVMIsACallInst)?, index + 1, attribute_kind("align"));
            (!attribute.is_null()).then(|| LLVMGetEnumAttributeValue(attribute))
        }
    }

    /// Replaces the `align` of a call's pointer argument. It does nothing to any other value.
    pub fn set_argument_alignment(self, index: u32, alignment: u64) {
        let Some(call) = self.as_a(LLVMIsACallInst).filter(|_| self.argument_alignment(index).is_some()) else {
            return;
        };
        // SAFETY: it is a call whose argument has the attribute, which takes a power of two.
        unsafe {
            let value = LLVMCreateEnumAttribute(self.context(), attribute_kind("align"), alignment.next_power_of_two());
            LLVMRemoveCallSiteEnumAttribute(call, index + 1, attribute_kind("align"));
            LLVMAddCallSiteAttribute(call, index + 1, value);
        }
    }

    /// Forbids or allows inlining at a call, whatever its callee asks for.
    pub fn set_no_inline(self, is_present: bool) {
        let (raw, kind) = (self.expect(LLVMIsACallInst, "a call"), attribute_kind("noinline"));
        let place = inkwell::llvm_sys::LLVMAttributeFunctionIndex;
        // SAFETY: it is a call, and the attribute is complete with the value 0.
        unsafe {
            match is_present {
                true => LLVMAddCallSiteAttribute(raw, place, LLVMCreateEnumAttribute(self.context(), kind, 0)),
                false => LLVMRemoveCallSiteEnumAttribute(raw, place, kind),
            }
        }
    }

    /// Whether this is a call whose first operand bundle has this tag.
    pub fn has_bundle(self, tag: &str) -> bool {
        // SAFETY: it is a call with a bundle. The bundle's copy is freed after its tag has been copied.
        self.as_a(LLVMIsACallInst).is_some_and(|raw| unsafe {
            LLVMGetNumOperandBundles(raw) != 0 && {
                let (bundle, mut length) = (LLVMGetOperandBundleAtIndex(raw, 0), 0);
                let own = text(LLVMGetOperandBundleTag(bundle, &mut length), length);
                LLVMDisposeOperandBundle(bundle);
                own == tag
            }
        })
    }
}

/// Memory.
impl<'m> Value<'m> {
    fn as_access(self) -> Option<LLVMValueRef> {
        self.as_a(LLVMIsALoadInst).or_else(|| self.as_a(LLVMIsAStoreInst))
    }

    /// The alignment of a load or a store.
    pub fn alignment(self) -> Option<u64> {
        // SAFETY: it is a load or a store.
        self.as_access().map(|raw| unsafe { LLVMGetAlignment(raw) }.into())
    }

    /// Sets the alignment of a load or a store. It does nothing to any other value.
    pub fn set_alignment(self, alignment: u32) {
        // SAFETY: it is a load or a store, and the alignment is a power of two.
        self.as_access().inspect(|&raw| unsafe { LLVMSetAlignment(raw, alignment.next_power_of_two()) });
    }

    /// Whether it is a volatile load or store.
    pub fn is_volatile(self) -> bool {
        // SAFETY: it is a load or a store.
        self.as_access().is_some_and(|raw| unsafe { LLVMGetVolatile(raw) } != 0)
    }

    /// The type that an `alloca` holds.
    pub fn allocated_type(self) -> Option<Type<'m>> {
        // SAFETY: it is an `alloca`.
        self.as_a(LLVMIsAAllocaInst).map(|raw| unsafe { Type::of(LLVMGetAllocatedType(raw)) })
    }

    /// What the base of a `getelementptr` points to.
    pub fn indexed_type(self) -> Option<Type<'m>> {
        let is_gep = self.opcode() == Some(Opcode::LLVMGetElementPtr);
        // SAFETY: it is a `getelementptr`, and LLVM takes the instruction and the constant alike.
        is_gep.then(|| unsafe { Type::of(LLVMGetGEPSourceElementType(self.raw())) })
    }

    /// What a `getelementptr` points to.
    pub fn element_type(self) -> Option<Type<'m>> {
        let source = self.indexed_type()?;
        self.operands().skip(2).try_fold(source, |ty, index| ty.get_part(index.as_int().unwrap_or(0)))
    }
}

/// Control flow.
impl<'m> Value<'m> {
    /// The value that a phi has for each block.
    pub fn incoming(self) -> Vec<(BasicBlock<'m>, Self)> {
        let Some(raw) = self.as_a(LLVMIsAPHINode) else { return Vec::new() };
        // SAFETY: it is a phi, and each index is below its count.
        unsafe {
            let pair = |at| (BasicBlock::of(LLVMGetIncomingBlock(raw, at)), Self::of(LLVMGetIncomingValue(raw, at)));
            (0..LLVMCountIncoming(raw)).map(pair).collect()
        }
    }

    /// What a conditional branch tests.
    pub fn condition(self) -> Option<Self> {
        let raw = self.as_a(LLVMIsABranchInst)?;
        // SAFETY: it is a branch, and is only asked for a condition if it has one.
        unsafe { (LLVMIsConditional(raw) != 0).then(|| Self::of(LLVMGetCondition(raw))) }
    }

    /// The value of each case of a switch, in the order of the successors after the default.
    pub fn cases(self) -> Vec<Self> {
        let raw = self.expect(LLVMIsASwitchInst, "a switch");
        // SAFETY: it is a switch, and each successor but the first has a case.
        unsafe { (1..LLVMGetNumSuccessors(raw)).map(|index| Self::of(LLVMGetSwitchCaseValue(raw, index))).collect() }
    }

    /// Redirects one edge of a terminator.
    pub fn set_successor(self, place: usize, to: BasicBlock) {
        let raw = self.expect(LLVMIsATerminatorInst, "a terminator");
        // SAFETY: it is a terminator, and the index is below its count.
        unsafe {
            assert!(place < LLVMGetNumSuccessors(raw) as usize, "there is no successor {place}");
            LLVMSetSuccessor(raw, place as u32, to.usable_in(self.context()));
        }
    }

    /// Adds a case to a `switch`.
    pub fn add_case(self, number: u64, to: BasicBlock) {
        let raw = self.expect(LLVMIsASwitchInst, "a switch");
        // SAFETY: it is a `switch`, and the case is a constant of the type that it tests.
        unsafe { LLVMAddCase(raw, self.operand(0).ty().constant(number).raw(), to.usable_in(self.context())) }
    }
}
