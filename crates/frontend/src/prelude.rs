//! The precompiled standard library: from this process's memory, from the cache, or built now.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use assay_cache::Key;

use crate::{Error, MathMode, Toolchain, clang};

/// The functions that the abridged library has for scalars and for vectors of floats, but not for vectors of integers.
const RARE: &str = "absdiff addsat clz ctz extract_bits hadd insert_bits madhi madsat max3 median3 min3 mulhi popcount \
    reverse_bits rhadd rotate subsat";

/// The whole library, unless that has yet to be built and the abridged one will do.
pub fn for_source(toolchain: &Toolchain, math: MathMode, text: &str) -> Result<Arc<[u8]>, Error> {
    static LOADED: LazyLock<Mutex<HashMap<Key, Arc<[u8]>>>> = LazyLock::new(Mutex::default);
    let key = |is_abridged: bool| Key::of(("prelude", toolchain.identity, math == MathMode::Safe, is_abridged));
    // The lock is held while building, so that other threads wait instead of building too.
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    let mut find = |key: Key| match loaded.get(&key) {
        Some(prelude) => Some(prelude.clone()),
        None => key.load().map(|((), prelude)| loaded.entry(key).or_insert(prelude.into()).clone()),
    };
    if let Some(whole) = find(key(false)) {
        return Ok(whole);
    }
    let is_abridged = !RARE.split(' ').any(|name| text.contains(name));
    if let Some(abridged) = is_abridged.then(|| find(key(true))).flatten() {
        return Ok(abridged);
    }
    let prelude = clang::precompile(toolchain, math, is_abridged)?;
    key(is_abridged).store(&(), &prelude);
    Ok(loaded.entry(key(is_abridged)).or_insert(prelude.into()).clone())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn the_rare_names_are_those_that_the_header_leaves_out() {
        let header = include_str!("../include/prelude/integer.h");
        let lines = header.lines().skip_while(|line| !line.starts_with("#define __ASSAY_RARE")).skip(1);
        let overloaded =
            lines.take_while(|line| line.contains("__ASSAY_VECTORS")).filter_map(|line| line.split(", ").nth(1));
        let left_out = BTreeSet::from_iter(overloaded.chain(["extract_bits", "insert_bits"]));
        assert_eq!(left_out, super::RARE.split(' ').collect());
    }
}
