//! Types, and constants of them.

use std::ffi::CStr;
use std::marker::PhantomData;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;

use crate::{Module, TypeKind, Value};

/// LLVM's limit on the width of an integer.
const MAX_INT_BITS: u32 = 1 << 23;

/// A type of LLVM's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type<'m>(pub(crate) LLVMTypeRef, PhantomData<&'m Module>);

impl<'m> Type<'m> {
    /// # Safety
    /// `raw` is a type whose context lives for `'m`.
    pub(crate) unsafe fn of(raw: LLVMTypeRef) -> Self {
        Self(raw, PhantomData)
    }

    pub(crate) fn context(self) -> LLVMContextRef {
        // SAFETY: any type has a context.
        unsafe { LLVMGetTypeContext(self.0) }
    }

    pub(crate) fn assert_in(self, context: LLVMContextRef) -> LLVMTypeRef {
        assert!(self.context() == context, "a handle belongs to another context");
        self.0
    }

    /// The type of integers of this width, in the same context.
    pub(crate) fn int(self, bits: u32) -> Self {
        assert!((1..=MAX_INT_BITS).contains(&bits), "LLVM has no integers of {bits} bits");
        // SAFETY: the context is live, and the width is one that LLVM has.
        unsafe { Self::of(LLVMIntTypeInContext(self.context(), bits)) }
    }

    /// Which kind of type it is.
    pub fn kind(self) -> TypeKind {
        // SAFETY: any type has a kind.
        unsafe { LLVMGetTypeKind(self.0) }
    }

    /// Whether it is a pointer.
    pub fn is_pointer(self) -> bool {
        self.kind() == TypeKind::LLVMPointerTypeKind
    }

    /// Whether it is a structure.
    pub fn is_struct(self) -> bool {
        self.kind() == TypeKind::LLVMStructTypeKind
    }

    /// Whether it is an array.
    pub fn is_array(self) -> bool {
        self.kind() == TypeKind::LLVMArrayTypeKind
    }

    /// Whether it is a vector.
    pub fn is_vector(self) -> bool {
        self.kind() == TypeKind::LLVMVectorTypeKind
    }

    /// Whether it is `void`.
    pub fn is_void(self) -> bool {
        self.kind() == TypeKind::LLVMVoidTypeKind
    }

    /// The name of a structure. Empty for any other type.
    pub fn name(self) -> String {
        // SAFETY: it is a structure, whose name is null or terminated.
        unsafe {
            let name = self.is_struct().then(|| LLVMGetStructName(self.0)).filter(|name| !name.is_null());
            name.map(|name| CStr::from_ptr(name).to_string_lossy().into_owned()).unwrap_or_default()
        }
    }

    /// Whether it is a union, which only clang's name for it tells.
    pub fn is_union(self) -> bool {
        self.name().starts_with("union.")
    }

    /// Whether memory can hold it.
    pub fn is_sized(self) -> bool {
        // SAFETY: any type may be asked.
        unsafe { LLVMTypeIsSized(self.0) != 0 }
    }

    /// The width of an integer.
    pub fn int_bits(self) -> Option<u32> {
        // SAFETY: it is an integer.
        (self.kind() == TypeKind::LLVMIntegerTypeKind).then(|| unsafe { LLVMGetIntTypeWidth(self.0) })
    }

    /// The width of an integer, a `half`, a `bfloat`, a float or a double.
    pub(crate) fn number_bits(self) -> Option<u32> {
        match self.kind() {
            TypeKind::LLVMHalfTypeKind | TypeKind::LLVMBFloatTypeKind => Some(16),
            TypeKind::LLVMFloatTypeKind => Some(32),
            TypeKind::LLVMDoubleTypeKind => Some(64),
            _ => self.int_bits(),
        }
    }

    /// The address space of a pointer.
    pub fn address_space(self) -> Option<u32> {
        // SAFETY: it is a pointer.
        self.is_pointer().then(|| unsafe { LLVMGetPointerAddressSpace(self.0) })
    }

    /// How many members a structure has, or how many elements an array or a vector has.
    pub fn part_count(self) -> Option<u64> {
        // SAFETY: each arm asks for the count of its own kind.
        unsafe {
            match self.kind() {
                TypeKind::LLVMStructTypeKind => Some(LLVMCountStructElementTypes(self.0).into()),
                TypeKind::LLVMArrayTypeKind => Some(LLVMGetArrayLength2(self.0)),
                TypeKind::LLVMVectorTypeKind => Some(LLVMGetVectorSize(self.0).into()),
                _ => None,
            }
        }
    }

    /// The type of a structure's member, or of any element of an array or a vector.
    pub fn get_part(self, index: u64) -> Option<Self> {
        let count = self.part_count()?;
        // SAFETY: it is a structure and the index is below its count, or else it is an array or a vector.
        unsafe {
            match self.is_struct() {
                true => (index < count).then(|| Self::of(LLVMStructGetTypeAtIndex(self.0, index as u32))),
                false => Some(Self::of(LLVMGetElementType(self.0))),
            }
        }
    }

    /// As [`get_part`](Self::get_part), but it panics if there is no such part.
    pub fn part(self, index: u64) -> Self {
        self.get_part(index).unwrap_or_else(|| panic!("a type has no part {index}"))
    }

    /// The type of the first member or element, if there is one.
    pub fn first_part(self) -> Option<Self> {
        self.part_count().filter(|&count| count > 0).and_then(|_| self.get_part(0))
    }

    /// The result of a function's type.
    pub fn result(self) -> Option<Self> {
        // SAFETY: it is a function's type.
        (self.kind() == TypeKind::LLVMFunctionTypeKind).then(|| unsafe { Self::of(LLVMGetReturnType(self.0)) })
    }

    /// The type of arrays of it.
    pub fn array(self, length: u64) -> Self {
        assert!(self.is_sized(), "an element needs a size");
        // SAFETY: a sized type may be an element.
        unsafe { Self::of(LLVMArrayType2(self.0, length)) }
    }

    /// The constant all of whose bits are 0.
    pub fn zero(self) -> Value<'m> {
        assert!(self.is_sized(), "only a sized type has a zero");
        // SAFETY: a sized type has a null value.
        unsafe { Value::of(LLVMConstNull(self.0)) }
    }

    /// The constant of this integer type with the bits that fit.
    pub fn constant(self, bits: u64) -> Value<'m> {
        let unused = 64u32.saturating_sub(self.int_bits().expect("only an integer is made from a number"));
        // SAFETY: it is an integer, and the value fits.
        unsafe { Value::of(LLVMConstInt(self.0, bits << unused >> unused, 0)) }
    }

    /// The constant of this pointer type with these bits.
    pub fn address(self, bits: u64) -> Value<'m> {
        assert!(self.is_pointer(), "only a pointer is made from an address");
        // SAFETY: a constant integer is converted to a pointer.
        unsafe { Value::of(LLVMConstIntToPtr(self.int(64).constant(bits).raw(), self.0)) }
    }
}
