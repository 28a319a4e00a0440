//! Fuses the products that the front end has marked with their sums. That comes before equal products are merged.

use assay_llvm::{Module, Opcode, TypeKind, Value};
use assay_module::PRODUCT;

/// Variables must have been promoted, and the operators of vectors inlined.
pub fn fuse(module: &Module) {
    let builder = module.builder();
    let is_marker = |function: &Value| function.is_declaration() && function.name().starts_with(PRODUCT);
    let markers = Vec::from_iter(module.functions().into_iter().filter(is_marker));
    let product_in = |operand: Value<'_>| {
        let is_marked = operand.called_function().is_some_and(|callee| markers.contains(&callee));
        is_marked && scalar_behind(operand.operand(0)).opcode() == Some(Opcode::LLVMFMul)
    };
    let calls = Vec::from_iter(markers.iter().flat_map(|marker| marker.users()));
    for sum in calls.iter().flat_map(|call| call.users()) {
        let Some(opcode @ (Opcode::LLVMFAdd | Opcode::LLVMFSub)) = sum.opcode() else { continue };
        // Of two products, clang fuses the first.
        let Some(side) = (0..2).find(|&side| product_in(sum.operand(side))) else { continue };
        let product = scalar_behind(sum.operand(side).operand(0));
        let mut operands = [product.operand(0), product.operand(1), sum.operand(1 - side)];
        builder.before(sum);
        if opcode == Opcode::LLVMFSub {
            let negated = if side == 0 { 2 } else { 0 };
            operands[negated] = builder.negate(operands[negated]);
        }
        let name = match sum.ty().kind() {
            TypeKind::LLVMHalfTypeKind => "llvm.fma.f16",
            TypeKind::LLVMBFloatTypeKind => "llvm.fma.bf16",
            _ => "llvm.fma.f32",
        };
        sum.replace_with(builder.call(module.declare(name, sum.ty(), &[sum.ty(); 3]), &operands));
        module.erase(sum);
    }
    for call in calls {
        call.replace_with(call.operand(0));
        module.erase(call);
    }
}

/// Looks through the structures in which a vector was returned.
fn scalar_behind(scalar: Value) -> Value {
    let (mut value, mut path) = (scalar, Vec::new());
    loop {
        match value.opcode() {
            Some(Opcode::LLVMExtractValue) => (value, path) = (value.operand(0), [value.indices(), path].concat()),
            Some(Opcode::LLVMInsertValue) => match path.strip_prefix(&value.indices()[..]) {
                Some(rest) => (value, path) = (value.operand(1), rest.to_vec()),
                None if value.indices().starts_with(&path) => return scalar,
                None => value = value.operand(0),
            },
            _ => return if path.is_empty() { value } else { scalar },
        }
    }
}
