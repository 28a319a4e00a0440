//! Writes into the bitcode what Apple's compiler does, or may do, with the user's floating-point operators.

mod contraction;
mod fast_math;
mod pragmas;

use assay_llvm::Module;

pub use self::pragmas::Rules;
use crate::FpContract;

/// How the symbol of each operator of vectors begins, and that of each of their methods.
const VECTOR_OPERATOR: &str = "_ZN5metal9__vectors";
pub const VECTOR_METHOD: &str = "_ZNH5metal9__vectors13__vector_base";

/// Returns whether the module has changed.
pub fn mark(module: &Module, rules: &Rules) -> bool {
    fast_math::mark(module, |at| rules.at(at).mode)
        | contraction::mark(module, |at| rules.at(at).contract == FpContract::On)
}
