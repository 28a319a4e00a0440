//! Marks each product that a sum in the same expression takes, which Apple's compiler fuses into one operation.
//!
//! clang could do that for scalars, but the operators of our vectors are functions.

use assay_llvm::{Builder, Module, Opcode, Type, TypeKind, Value};
use assay_module::{LIBRARY, PRODUCT};
use assay_report::Position;

use super::VECTOR_METHOD;

const VECTOR_PRODUCT: &str = "_ZN5metal9__vectorsml";
const VECTOR_SUMS: [&str; 2] = ["_ZN5metal9__vectorspl", "_ZN5metal9__vectorsmi"];
const ASSIGNING_SUMS: [&str; 2] = ["EEpL", "EEmI"];

/// Marks the products of the sums at the places where `contracts` holds. Returns whether there were any.
pub fn mark(module: &Module, contracts: impl Fn(&Position) -> bool) -> bool {
    let (builder, mut has_marked) = (module.builder(), false);
    let is_wanted = |sum: Value| sum.position().is_some_and(|at| !at.file.starts_with(LIBRARY) && contracts(&at));
    for product in module.definitions().flat_map(Value::instructions) {
        if product.opcode() == Some(Opcode::LLVMFMul) {
            let is_sum = |user: &Value| matches!(user.opcode(), Some(Opcode::LLVMFAdd | Opcode::LLVMFSub));
            if let [sum] = product.users()[..]
                && is_sum(&sum)
                && is_wanted(sum)
            {
                builder.before(sum);
                sum.set_operand(usize::from(sum.operand(0) != product), marked(module, &builder, product));
                has_marked = true;
            }
        } else if let Some((temporary, sum)) = vector_sum(product).filter(|&(_, sum)| is_wanted(sum)) {
            builder.before(sum);
            for (index, ty) in reals_in(product.ty()).into_iter().enumerate() {
                let size = module.layout().size(ty);
                let place = builder.offset(temporary, index as i64 * size as i64);
                builder.store(marked(module, &builder, builder.load(ty, place, size)), place, size);
                has_marked = true;
            }
        }
    }
    has_marked
}

fn marked<'m>(module: &'m Module, builder: &Builder<'m>, product: Value<'m>) -> Value<'m> {
    let name = format!("{PRODUCT}{}", product.ty().kind() as u32);
    builder.call(module.declare(&name, product.ty(), &[product.ty()]), &[product])
}

/// The temporary that takes the result of a vector's `*`, and the call of `+`, `-`, `+=` or `-=` that is given it.
fn vector_sum(product: Value) -> Option<(Value, Value)> {
    product.callee_name().filter(|name| name.starts_with(VECTOR_PRODUCT))?;
    let store =
        std::iter::successors(product.next(), |at| at.next()).find(|at| at.opcode() == Some(Opcode::LLVMStore))?;
    let mut temporary = store.operand(1);
    if temporary.opcode() == Some(Opcode::LLVMGetElementPtr) {
        temporary = temporary.operand(0);
    }
    if temporary.name().starts_with("tmp.coerce") {
        temporary = store.next().filter(|copy| copy.opcode() == Some(Opcode::LLVMCall))?.operand(0);
    }
    let is_sum = |name: String| {
        VECTOR_SUMS.iter().any(|sum| name.starts_with(sum))
            || name.starts_with(VECTOR_METHOD) && ASSIGNING_SUMS.iter().any(|sum| name.contains(sum))
    };
    // A variable that is initialised with a product may be passed without a copy, but has ended that expression.
    let users = if temporary.name().starts_with("agg.tmp") { temporary.users() } else { Vec::new() };
    Some((temporary, users.into_iter().find(|user| user.callee_name().is_some_and(is_sum))?))
}

fn reals_in(ty: Type) -> Vec<Type> {
    use TypeKind::*;
    match ty.part_count() {
        Some(count) => (0..count).flat_map(|index| reals_in(ty.part(index))).collect(),
        None => {
            Vec::from_iter(matches!(ty.kind(), LLVMHalfTypeKind | LLVMBFloatTypeKind | LLVMFloatTypeKind).then_some(ty))
        }
    }
}
