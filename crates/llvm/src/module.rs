//! Modules, which own all that the handles refer to.

use std::cell::RefCell;
use std::ffi::CStr;
use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::rc::Rc;

use inkwell::llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2;
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::target::LLVMGetModuleDataLayout;
use inkwell::llvm_sys::transforms::pass_builder::*;
use inkwell::memory_buffer::MemoryBuffer;

use crate::{Builder, DataLayout, Linkage, Node, Type, Value, c_string, list};

/// What modules must share to be linked. It lives as long as any of them.
#[derive(Clone)]
pub struct Context(Rc<inkwell::context::Context>);

impl Default for Context {
    fn default() -> Self {
        Self(Rc::new(inkwell::context::Context::create()))
    }
}

/// A module of LLVM IR.
pub struct Module {
    /// Fields are dropped in order, so this goes before the context that it borrows.
    module: inkwell::module::Module<'static>,
    context: Context,
    /// The instructions that have been taken out, and that handles may still refer to.
    erased: RefCell<Vec<LLVMValueRef>>,
}

impl Module {
    fn read(
        context: &Context,
        bytes: &[u8],
        parse: impl FnOnce(
            &'static inkwell::context::Context,
            MemoryBuffer<'static>,
        ) -> Result<inkwell::module::Module<'static>, inkwell::support::LLVMString>,
    ) -> Result<Self, String> {
        // SAFETY: only the module keeps this reference, and it is dropped before the clone of the context beside it.
        let borrowed = unsafe { &*Rc::as_ptr(&context.0) };
        let module = parse(borrowed, MemoryBuffer::create_from_memory_range_copy(bytes, "kernel"));
        Ok(Self {
            module: module.map_err(|error| error.to_string())?,
            context: context.clone(),
            erased: <_>::default(),
        })
    }

    /// Reads bitcode.
    pub fn from_bitcode(context: &Context, bitcode: &[u8]) -> Result<Self, String> {
        Self::read(context, bitcode, |context, bytes| {
            inkwell::module::Module::parse_bitcode_from_buffer(&bytes, context)
        })
    }

    /// Reads the global variables of some bitcode, the functions in `roots`, and what those use. The other bodies are
    /// not parsed, and the variables named in `without` are left out with what only they use.
    pub fn part_of_bitcode(
        context: &Context,
        bitcode: &[u8],
        roots: &[&str],
        without: &[&str],
    ) -> Result<Self, String> {
        let buffer = ManuallyDrop::new(MemoryBuffer::create_from_memory_range_copy(bitcode, "kernel"));
        let mut raw = null_mut();
        // SAFETY: the context is live, and LLVM takes over the buffer, which is not dropped here.
        if unsafe { LLVMGetBitcodeModuleInContext2(context.0.raw(), buffer.as_mut_ptr(), &mut raw) } != 0 {
            return Err("the bitcode cannot be read".to_owned());
        }
        // SAFETY: the module is new, and is dropped before the clone of its context beside it.
        let module = unsafe { inkwell::module::Module::new(raw) };
        let mut whole = Self { module, context: context.clone(), erased: <_>::default() };
        without.iter().for_each(|name| whole.remove(name));
        // The linker takes an internal function, and parses its body, only if something uses it.
        for function in whole.definitions() {
            function.leave_comdat();
            let is_root = roots.contains(&function.name().as_str());
            function.set_linkage(if is_root { Linkage::External } else { Linkage::Internal });
        }
        let mut part = Self::from_text(context, "")?;
        // The linker would copy these itself, but inkwell would keep its pointer to the old layout.
        part.take_target_from(&whole);
        part.link(whole)?;
        Ok(part)
    }

    /// Reads and verifies textual IR.
    pub fn from_text(context: &Context, text: &str) -> Result<Self, String> {
        let this = Self::read(context, text.as_bytes(), |context, bytes| context.create_module_from_ir(bytes))?;
        this.module.verify().map_err(|error| error.to_string())?;
        Ok(this)
    }

    /// Writes the module as bitcode.
    pub fn bitcode(&mut self) -> Vec<u8> {
        self.free_erased();
        self.module.write_bitcode_to_memory().as_slice().to_vec()
    }

    /// Adds the definitions of another module of the same context.
    pub fn link(&mut self, mut other: Module) -> Result<(), String> {
        if !Rc::ptr_eq(&self.context.0, &other.context.0) {
            return Err("modules of different contexts cannot be linked".to_owned());
        }
        self.free_erased();
        other.free_erased();
        let moved = std::mem::replace(&mut other.module, self.module.get_context().create_module(""));
        self.module.link_in_module(moved).map_err(|error| error.to_string())
    }

    /// Adds the definitions in some textual IR.
    pub fn link_text(&mut self, text: &str) -> Result<(), String> {
        let other = Self::from_text(&self.context, text)?;
        other.take_target_from(self);
        self.link(other)
    }

    fn take_target_from(&self, other: &Self) {
        self.module.set_triple(&other.module.get_triple());
        self.module.set_data_layout(&other.module.get_data_layout());
    }

    /// Runs a pipeline of LLVM's passes, in the syntax of `opt`.
    pub fn run(&mut self, passes: &str) -> Result<(), String> {
        self.free_erased();
        // SAFETY: the module is borrowed mutably, so there are no handles.
        unsafe { self.run_keeping_handles(passes) }
    }

    /// As [`run`](Self::run), while there are handles into the module.
    ///
    /// # Safety
    /// No handle to anything that the passes delete may be used afterwards.
    pub unsafe fn run_keeping_handles(&self, passes: &str) -> Result<(), String> {
        let passes = c_string(passes);
        // SAFETY: the module is live, the pipeline is terminated, and the options outlive the run. Getting the message
        // consumes the error, and the message is copied before it is freed.
        unsafe {
            let options = LLVMCreatePassBuilderOptions();
            let error = LLVMRunPasses(self.raw(), passes.as_ptr(), null_mut(), options);
            LLVMDisposePassBuilderOptions(options);
            if error.is_null() {
                return Ok(());
            }
            let message = LLVMGetErrorMessage(error);
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            LLVMDisposeErrorMessage(message);
            Err(text)
        }
    }

    /// Takes an instruction out of its block. Whatever still uses it gets poison.
    pub fn erase(&self, instruction: Value) {
        let raw = instruction.expect(LLVMIsAInstruction, "an instruction");
        instruction.ty().assert_in(self.raw_context());
        // SAFETY: it is an instruction in a block, and each index is below its count of operands. No getter reads the
        // null operands, since an instruction without a block passes no test of its kind.
        unsafe {
            abandon_uses(raw);
            (0..LLVMGetNumOperands(raw) as u32).for_each(|index| LLVMSetOperand(raw, index, null_mut()));
            LLVMInstructionRemoveFromParent(raw);
        }
        self.erased.borrow_mut().push(raw);
    }

    fn free_erased(&mut self) {
        // SAFETY: each is in no block and has no uses. The module is borrowed mutably, so there are no handles.
        self.erased.get_mut().drain(..).for_each(|raw| unsafe { LLVMDeleteInstruction(raw) });
    }

    /// Deletes the function or the variable of this name, if there is one. Whatever still uses it gets poison.
    pub fn remove(&mut self, name: &str) {
        let (function, global) = (self.function(name).map(Value::raw), self.global(name).map(Value::raw));
        for (raw, delete) in [(function, LLVMDeleteFunction as unsafe extern "C" fn(_)), (global, LLVMDeleteGlobal)] {
            let Some(raw) = raw else { continue };
            // SAFETY: each is of the kind that its function deletes. The module is borrowed mutably, so there are no
            // handles.
            unsafe {
                abandon_uses(raw);
                delete(raw);
            }
        }
    }

    /// The sizes and offsets of its target.
    pub fn layout(&self) -> DataLayout<'_> {
        // SAFETY: the module is live and owns its layout, which the result borrows.
        unsafe { DataLayout::new(LLVMGetModuleDataLayout(self.raw())) }
    }

    /// Its functions, declared or defined.
    pub fn functions(&self) -> Vec<Value<'_>> {
        // SAFETY: the module is live, and its list holds only functions.
        unsafe {
            list(LLVMGetFirstFunction(self.raw()), |at| LLVMGetNextFunction(at)).map(|at| Value::of(at)).collect()
        }
    }

    /// The functions that have a body.
    pub fn definitions(&self) -> impl Iterator<Item = Value<'_>> {
        self.functions().into_iter().filter(|function| !function.is_declaration())
    }

    /// Its global variables.
    pub fn globals(&self) -> Vec<Value<'_>> {
        // SAFETY: the module is live, and its list holds only variables.
        unsafe { list(LLVMGetFirstGlobal(self.raw()), |at| LLVMGetNextGlobal(at)).map(|at| Value::of(at)).collect() }
    }

    /// The function of this name.
    pub fn function(&self, name: &str) -> Option<Value<'_>> {
        // SAFETY: the module is live and the name is terminated. The result is null or the module's.
        unsafe { Value::new(LLVMGetNamedFunction(self.raw(), c_string(name).as_ptr())) }
    }

    /// The functions that have these names. A name, unlike a handle, can be kept across a pass.
    pub fn functions_named(&self, names: &[String]) -> Vec<Value<'_>> {
        names.iter().filter_map(|name| self.function(name)).collect()
    }

    /// The global variable of this name.
    pub fn global(&self, name: &str) -> Option<Value<'_>> {
        // SAFETY: the module is live and the name is terminated. The result is null or the module's.
        unsafe { Value::new(LLVMGetNamedGlobal(self.raw(), c_string(name).as_ptr())) }
    }

    /// The function of this name, declared if it is new.
    pub fn declare(&self, name: &str, result: Type, parameters: &[Type]) -> Value<'_> {
        self.function(name).unwrap_or_else(|| self.add_function(name, result, parameters))
    }

    /// A new function without a body. If its name is taken, it gets another.
    pub fn add_function(&self, name: &str, result: Type, parameters: &[Type]) -> Value<'_> {
        let own = |ty: &Type| ty.assert_in(self.raw_context());
        let mut parameters = Vec::from_iter(parameters.iter().map(own));
        // SAFETY: the types are of the module's context, the count is the vector's, and the name is terminated.
        unsafe {
            let signature = LLVMFunctionType(own(&result), parameters.as_mut_ptr(), parameters.len() as u32, 0);
            Value::of(LLVMAddFunction(self.raw(), c_string(name).as_ptr(), signature))
        }
    }

    /// A new variable, without a value.
    pub fn add_global(&self, name: &str, of: Type) -> Value<'_> {
        assert!(of.is_sized(), "a variable needs a size");
        // SAFETY: the type is sized and of the module's context, and the name is terminated.
        unsafe { Value::of(LLVMAddGlobal(self.raw(), of.assert_in(self.raw_context()), c_string(name).as_ptr())) }
    }

    /// The nodes of the named metadata.
    pub fn named_metadata(&self, name: &str) -> Vec<Node<'_>> {
        // SAFETY: each node is the module's.
        let handle = |node| Node(unsafe { Value::of(inkwell::values::AsValueRef::as_value_ref(&node)) });
        self.module.get_global_metadata(name).into_iter().map(handle).collect()
    }

    /// The number in the named metadata.
    pub fn setting(&self, name: &str) -> Option<u64> {
        self.named_metadata(name).first()?.child(0)?.0.as_int()
    }

    /// Drops all debug info.
    pub fn strip_debug_info(&mut self) {
        self.free_erased();
        self.module.strip_debug_info();
    }

    /// The context that another module must have to be linked to this one.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Adds named metadata that holds a number.
    pub fn add_setting(&self, name: &str, number: u32) -> Result<(), String> {
        let context = self.module.get_context();
        let node = context.metadata_node(&[context.i32_type().const_int(number.into(), false).into()]);
        self.module.add_global_metadata(name, &node).map_err(|error| error.to_string())
    }

    /// The type of integers of this width.
    pub fn int(&self, bits: u32) -> Type<'_> {
        self.void().int(bits)
    }

    /// The type of pointers in the default address space.
    pub fn pointer(&self) -> Type<'_> {
        // SAFETY: the context is live, and owns the type.
        unsafe { Type::of(LLVMPointerTypeInContext(self.raw_context(), 0)) }
    }

    /// The result type of a function that has no result.
    pub fn void(&self) -> Type<'_> {
        // SAFETY: the context is live, and owns the type.
        unsafe { Type::of(LLVMVoidTypeInContext(self.raw_context())) }
    }

    /// A builder that has no place yet.
    pub fn builder(&self) -> Builder<'_> {
        Builder::new(self)
    }

    pub(crate) fn raw_context(&self) -> LLVMContextRef {
        self.context.0.raw()
    }

    pub(crate) fn raw(&self) -> LLVMModuleRef {
        self.module.as_mut_ptr()
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.free_erased();
    }
}

/// Points the uses of a value at poison.
///
/// # Safety
/// `raw` is a live instruction, function or global variable.
unsafe fn abandon_uses(raw: LLVMValueRef) {
    // SAFETY: such a value has a list of uses, and poison of its own type may take its place in any of them.
    unsafe {
        if !LLVMGetFirstUse(raw).is_null() {
            LLVMReplaceAllUsesWith(raw, LLVMGetPoison(LLVMTypeOf(raw)));
        }
    }
}
