//! The allocations that a kernel names: its arguments and its variables.

use assay_engine::Address;
use assay_ir::{Emit, Op, Slot, Storage, Type, Value, slot_origin};
use assay_llvm::{self as llvm, Opcode, TypeKind};
use assay_module::address_space::THREADGROUP;
use assay_module::{ArgumentKind, Scalar};

use super::{Importer, Result};
use crate::prepare::local_name;

impl<'a> Importer<'a> {
    /// A pointer to the memory of an argument.
    pub(super) fn argument(&mut self, place: usize) -> Vec<Value> {
        let is_it = |slot: &Slot| matches!(slot.storage, Storage::Argument(other) if other == place);
        let slot = self.program.slots.iter().position(is_it).unwrap_or_else(|| {
            let storage = Storage::Argument(place);
            let is_threadgroup = matches!(self.source.kernel.arguments[place].kind, ArgumentKind::Threadgroup { .. });
            self.program.slots.push(Slot {
                name: String::new(),
                storage,
                length: 0,
                element_size: 1,
                dimensions: Vec::new(),
                scalar: None,
                is_threadgroup,
                is_coherent: self.source.kernel.arguments[place].is_coherent,
            });
            self.program.slots.len() - 1
        });
        vec![self.leaf(Op::Origin(slot), Type::I32), self.leaf(Op::Start(slot), Type::I64)]
    }

    /// A pointer to an `alloca` or a global.
    pub(super) fn variable(&mut self, variable: llvm::Value<'a>) -> Result<Vec<Value>> {
        let slot = self.slot(variable)?;
        Ok(vec![self.leaf(Op::Origin(slot), Type::I32), self.constant(Type::I64, 0)])
    }

    fn slot(&mut self, variable: llvm::Value<'a>) -> Result<usize> {
        if let Some(&slot) = self.slots.get(&variable) {
            return Ok(slot);
        }
        let symbol = variable.name();
        let (name, ty) = match (variable.value_type(), variable.allocated_type()) {
            (Some(ty), _) => (self.source.names.get(&symbol).cloned().unwrap_or_default(), ty),
            (_, Some(ty)) if variable.operand(0).as_int() == Some(1) => (local_name(&symbol), ty),
            _ => return Err(self.invalid("Metal has no variable-length arrays".to_owned())),
        };
        let (slot, length) = (self.program.slots.len(), self.source.layout.size(ty));
        if slot_origin(slot) >= Address::FIRST_MEMORY_ID {
            return Err(self.unsupported("more than 65,534 variables in memory"));
        }
        let element_size = self.source.layout.size(element_type(ty)).max(1);
        // Its place is settled once all accesses are known.
        let storage = Storage::Private { offset: 0, granule: 0 };
        let is_threadgroup = variable.is_global() && variable.ty().address_space() == Some(THREADGROUP);
        self.program.slots.push(Slot {
            name,
            storage,
            length,
            element_size,
            dimensions: dimensions(ty),
            scalar: scalar(ty),
            is_threadgroup,
            is_coherent: false,
        });
        self.slots.insert(variable, slot);
        if variable.is_global() {
            let data_type = self.source.marked.types.get(&symbol).cloned();
            self.program.debug_info.globals.extend(data_type.map(|data_type| (slot_origin(slot), data_type)));
            self.program.slots[slot].storage = self.global_storage(variable, slot)?;
        }
        Ok(slot)
    }

    fn global_storage(&mut self, global: llvm::Value<'a>, slot: usize) -> Result<Storage> {
        if self.program.slots[slot].is_threadgroup {
            return Ok(Storage::Threadgroup);
        }
        let mut bytes = vec![0; self.program.slots[slot].length as usize];
        let symbol = global.name();
        match (global.initializer(), self.source.constants.iter().find(|constant| constant.symbol == symbol)) {
            (Some(initializer), _) => self.write_constant(initializer, &mut bytes)?,
            (None, Some(constant)) => {
                self.program.unset_constants.push(constant.index);
                self.program.unset_constant_slots.push(slot);
            }
            (None, None) => return Err(self.undefined("variable", &symbol)),
        }
        Ok(Storage::Constant(bytes))
    }

    fn write_constant(&mut self, constant: llvm::Value<'a>, bytes: &mut [u8]) -> Result<()> {
        let (layout, ty) = (self.source.layout, constant.ty());
        if constant.is_undefined() || constant.is_zero() {
            return Ok(());
        }
        if let Some(count) = ty.part_count() {
            let mut parts = (0..count).filter_map(|index| Some((layout.part_offset(ty, index), constant.part(index)?)));
            return parts.try_for_each(|(offset, part)| self.write_constant(part, &mut bytes[offset as usize..]));
        }
        let size = (layout.store_size(ty) as usize).min(8);
        bytes[..size].copy_from_slice(&self.constant_bits(constant)?.to_le_bytes()[..size]);
        Ok(())
    }

    /// A number, or the address of another constant.
    fn constant_bits(&mut self, constant: llvm::Value<'a>) -> Result<u64> {
        if let Some(bits) = constant.as_bits() {
            return Ok(bits);
        }
        if constant.is_global() {
            return Ok(Address { id: slot_origin(self.slot(constant)?), offset: 0 }.encode());
        }
        let bytes = match constant.opcode() {
            Some(Opcode::LLVMGetElementPtr) => self.source.layout.gep_terms(constant).map_or(0, |(bytes, _)| bytes),
            Some(Opcode::LLVMAddrSpaceCast | Opcode::LLVMPtrToInt | Opcode::LLVMIntToPtr) => 0,
            None if constant.is_zero() => return Ok(0),
            _ if constant.is_function() => return Err(self.unsupported("function pointers")),
            _ => return Err(self.unsupported("this kind of constant initialiser")),
        };
        Ok(self.constant_bits(constant.operand(0))?.wrapping_add_signed(bytes))
    }
}

/// What an index into a variable counts: the innermost elements of arrays, else the components of a vector.
fn element_type<'m>(ty: llvm::Type<'m>) -> llvm::Type<'m> {
    let parts = |ty: llvm::Type<'m>| (0..ty.part_count().unwrap_or(0).min(4)).map(move |index| ty.part(index));
    let is_uniform = |ty: llvm::Type<'m>| {
        ty.part_count().is_some_and(|count| count <= 4) && parts(ty).all(|part| part == ty.part(0))
    };
    let inner = |ty: &llvm::Type<'m>| parts(*ty).next().filter(|_| ty.is_array() || is_uniform(*ty));
    let path: Vec<_> = std::iter::successors(Some(ty), inner).collect();
    let in_array = path.iter().rposition(|ty| ty.is_array()).and_then(|array| path.get(array + 1));
    in_array.or(path.last()).copied().unwrap_or(ty)
}

/// The lengths of the arrays that lead straight to [`element_type`].
fn dimensions(ty: llvm::Type) -> Vec<u64> {
    let path: Vec<_> = std::iter::successors(Some(ty), |ty| ty.is_array().then(|| ty.part(0))).collect();
    let arrays = path.split_last().filter(|&(&element, _)| element == element_type(ty)).map(|(_, arrays)| arrays);
    arrays.unwrap_or_default().iter().filter_map(|array| array.part_count()).collect()
}

/// The one type of all numbers in a variable.
fn scalar(ty: llvm::Type) -> Option<Scalar> {
    if let Some(count) = ty.part_count() {
        let distinct = if ty.is_struct() { count } else { 1 };
        return (0..distinct).map(|index| scalar(ty.part(index))).reduce(|a, b| a.filter(|_| a == b))?;
    }
    match (ty.kind(), ty.int_bits()) {
        (TypeKind::LLVMFloatTypeKind, _) => Some(Scalar::Float),
        (TypeKind::LLVMHalfTypeKind, _) => Some(Scalar::Half),
        (TypeKind::LLVMBFloatTypeKind, _) => Some(Scalar::Bfloat),
        (_, Some(8)) => Some(Scalar::Char),
        (_, Some(16)) => Some(Scalar::Short),
        (_, Some(32)) => Some(Scalar::Int),
        (_, Some(64)) => Some(Scalar::Long),
        _ => None,
    }
}
