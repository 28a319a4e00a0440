//! The samplers that a source declares as `constexpr`.
//!
//! In AIR a sampler is a pointer. Here that pointer's bits are the state that `texture_layout.h` describes, as they
//! are in an argument buffer. A `constexpr` sampler is a variable with Apple's own bits, whose address is replaced.

use assay_llvm::{Module, Value};

pub fn translate(module: &Module) {
    let named = module.named_metadata("air.sampler_states").into_iter().filter_map(|node| node.child(1)?.as_constant());
    for variable in Vec::from_iter(named.filter(|variable| variable.is_global())) {
        // Later versions have a second word, for options of Metal 4.
        let word = variable.initializer().and_then(|value: Value| value.part(0).unwrap_or(value).as_int());
        if let Some(word) = word {
            // SAFETY: only the variables themselves are used afterwards, and those are not freed.
            unsafe { variable.replace_in_constants_too(variable.ty().address(state(word))) }
        }
    }
}

fn state(word: u64) -> u64 {
    let field = |first: u32, bits: u32| word >> first & ((1 << bits) - 1);
    // Zero, edge, repeat, mirrored repeat, border.
    let address = |first| [4, 0, 2, 3, 5].get(field(first, 3) as usize).copied().unwrap_or(0);
    // None, less, less or equal, greater, greater or equal, equal, not equal, always, never.
    let compare = [0, 1, 3, 4, 6, 2, 5, 7].get(field(16, 4) as usize).copied().unwrap_or(0);
    let is_linear = |first| u64::from(field(first, 2) != 0);
    let filters = is_linear(9) | is_linear(11) << 1 | field(15, 1) << 2;
    let (mip_filter, border, reduction) = (field(13, 2), field(56, 2), field(58, 2));
    let nibbles = [address(0), address(3), address(6), filters, mip_filter, compare, border, reduction];
    nibbles.into_iter().rev().fold(field(24, 32), |state, nibble| state << 4 | nibble)
}
