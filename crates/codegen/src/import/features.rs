//! Finds the uses of features that some GPUs lack.
//!
//! Blind spots: `simdgroup_matrix` values that are never multiplied, float atomics other than addition and
//! subtraction, and 64-bit math whose result is not stored as it is, which may be an address or the library's own.

use assay_engine::{CallFault, Feature};
use assay_ir::Location;
use assay_llvm::{self as llvm, Opcode, TypeKind};
use assay_module::INTRINSIC_PREFIX;

/// `__assay_fadd` in the library's `__assay_op`.
const FLOAT_ADD: u64 = 9;

pub fn feature_of(instruction: llvm::Value) -> Option<Feature> {
    let is_bfloat = |value: llvm::Value| value.ty().kind() == TypeKind::LLVMBFloatTypeKind;
    match instruction.opcode()? {
        // A phi has no place in the source, and its inputs tell.
        Opcode::LLVMPHI => None,
        _ if is_bfloat(instruction) => Some(Feature::Bfloat),
        Opcode::LLVMStore if is_bfloat(instruction.operand(0)) => Some(Feature::Bfloat),
        Opcode::LLVMStore if is_wide_math(instruction.operand(0)) => Some(Feature::Int64Math),
        Opcode::LLVMCall => feature_of_call(instruction),
        _ => None,
    }
}

fn is_wide_math(value: llvm::Value) -> bool {
    use Opcode::*;
    value.ty().int_bits() == Some(64)
        && matches!(value.opcode(), Some(LLVMAdd | LLVMSub | LLVMMul | LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem))
}

fn feature_of_call(call: llvm::Value) -> Option<Feature> {
    let literal = |index| call.arguments().nth(index).and_then(llvm::Value::as_int);
    // In the order of the library's `__assay_permute`. Every GPU can permute a quad.
    let permute = |index| {
        [None, Some(Feature::SimdPermute), Some(Feature::SimdShiftAndFill)].get(literal(index)? as usize).copied()?
    };
    match call.callee_name()?.strip_prefix(INTRINSIC_PREFIX)? {
        "ballot" => permute(1).or(Some(Feature::QuadVotes)),
        "fence" => Some(Feature::MemoryCoherence),
        // In the order of the library's `__assay_feature`.
        "needs" if literal(1) == Some(1) => {
            [Feature::TextureAtomics, Feature::CubeAtomics, Feature::BorderColors, Feature::Tensors]
                .get(literal(0)? as usize)
                .copied()
        }
        "shuffle" => permute(2),
        "reduce" | "prefix_inclusive" | "prefix_exclusive" => {
            Some(if literal(2) == Some(4) { Feature::QuadReduction } else { Feature::SimdReduction })
        }
        "matrix_multiply" => Some(Feature::SimdMatrix),
        "atomic32" if literal(0) == Some(FLOAT_ADD) => Some(Feature::FloatAtomics),
        "atomic64" => Some(Feature::Atomics64),
        "invalid_call" if literal(0) == Some(CallFault::NoTarget as u64) => Some(Feature::FunctionPointers),
        "log" => Some(Feature::ShaderLogging),
        _ => None,
    }
}

/// Where a kernel first does each thing of the library's `__assay_slot_use` with a cooperative tensor.
#[derive(Default)]
pub struct SlotUses([Option<Location>; 5]);

impl SlotUses {
    pub fn note(&mut self, kind: usize, location: Location) {
        self.0[kind % self.0.len()].get_or_insert(location);
    }

    /// The first use of a slot, if values can only come into an input or leave a result by a layout that the kernel assumes.
    pub fn assumed_layout(&self) -> Option<Location> {
        let [_, asks_index, has_empty_input, loads, stores] = self.0.map(|location| location.is_some());
        self.0[0].filter(|_| !asks_index && (has_empty_input && !loads || !stores))
    }
}
