//! The contract on a [`Module`](crate::Module)'s bitcode: what a front end must write, and an engine may rely on.
//!
//! - **Target.** The bitcode is valid for LLVM 22, with the data layout of `nvptx64`. Pointers have 64 bits, and their
//!   address spaces are those of [`address_space`]. Every function and global has a name.
//! - **No promises.** The code generator drops the flags whose breach is undefined, such as `nuw` and `inbounds`, and
//!   reads `nsw` as "this operation is signed". Any other promise, such as `!tbaa`, `!range` or `nonnull`, must be
//!   absent, or LLVM could reason a bug away.
//! - **Fast math.** `reassoc` marks a sum that a GPU's compiler may regroup, and `nnan` an operation of which it may
//!   assume that all values are finite. An engine only checks what rests on that, and computes as if they were absent.
//!   It takes subnormal `float` and `bfloat` values as zero.
//! - **Kernels.** [`Kernel::symbol`](crate::Kernel::symbol) names a function that returns `void` and has one parameter
//!   for each [`Argument`](crate::Argument). A buffer is a pointer. Anything else is passed by value, or as a pointer
//!   to its bytes.
//! - **Globals.** A threadgroup variable is a global in the threadgroup address space. A function constant is the
//!   global that its `symbol` names. The functions in `llvm.global_ctors` run in each thread before the kernel, and
//!   each thread gets its own copy of any other global that is not constant.
//! - **Intrinsics.** What LLVM cannot say is a call of a function whose name starts with [`INTRINSIC_PREFIX`]. The
//!   source front end declares them all in `assay_intrinsics.h`. Any other function must be defined, by the module or
//!   by one that is linked to it.
//! - **Positions.** Each instruction has a debug location, which reports quote and which tells barriers apart. Code
//!   whose file starts with [`LIBRARY`] is reported at the place that calls it.
//!
//! Some checks need more, and find less without it: a store with `!annotation` marks a variable that is declared
//! without a value, and the names of values and structures give the names in reports. Unless the module
//! [is optimised](crate::Module::is_optimised), its blocks are in the order of the source. If it is, it has no
//! arithmetic on vectors.

/// The number of each of Metal's address spaces. The default one contains the others.
#[expect(missing_docs, reason = "named as in Metal")]
pub mod address_space {
    pub const THREAD: u32 = 0;
    pub const DEVICE: u32 = 1;
    pub const THREADGROUP: u32 = 3;
    pub const CONSTANT: u32 = 4;

    /// Metal's keyword for it.
    pub fn name(address_space: u32) -> &'static str {
        match address_space {
            DEVICE => "device",
            THREADGROUP => "threadgroup",
            CONSTANT => "constant",
            _ => "thread",
        }
    }
}

/// How the name of each function that an engine provides begins.
pub const INTRINSIC_PREFIX: &str = "__assay_";
/// Followed by a number for its type, `T (T)`: gives its operand. If that is a product, a sum that takes the result is
/// fused with it.
pub const PRODUCT: &str = "__assay_product.";
/// The directory of the standard library's headers, in debug info and line markers.
pub const LIBRARY: &str = "/<metal>/";
/// The LLVM attribute of a function that a table may hold. Its value is the function's handle, in decimal.
pub const HANDLE: &str = "assay.handle";
/// The named LLVM metadata that holds the pipeline's `maxCallStackDepth`. Without it, that is 1.
pub const CALL_STACK_DEPTH: &str = "assay.max_call_stack_depth";

/// The name in the source, with its namespace, of what a symbol stands for.
pub fn demangle(symbol: &str) -> String {
    let symbol = symbol.split('.').next().unwrap_or(symbol);
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let name = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    name.and_then(|name| name.demangle_with_options(&options).ok()).unwrap_or_else(|| symbol.to_owned())
}
