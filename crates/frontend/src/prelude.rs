//! The precompiled standard library: from this process's memory, from the cache, or built now.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use assay_cache::Key;
use assay_module::Error;

use crate::{LanguageVersion, MathFloatingPointFunctions, Options, Toolchain, clang};

/// The options on which the library depends.
#[derive(Clone, Copy, Hash)]
pub struct Variant {
    pub functions: MathFloatingPointFunctions,
    pub version: LanguageVersion,
    pub has_apple10_layout: bool,
}

impl Variant {
    pub fn of(options: &Options) -> Self {
        let version = options.language_version.library();
        let has_apple10_layout = options.has_apple10_layout && version >= LanguageVersion::METAL_4_0;
        Self { functions: options.math_functions, version, has_apple10_layout }
    }
}

/// The functions that the abridged library has for scalars alone.
const RARE: &str = "absdiff acos addsat asin atan atanh clz cospi ctz divide exp10 extract_bits fdim fmax3 fmedian3 \
    fmin3 hadd insert_bits log10 madhi madsat max3 median3 min3 mulhi popcount powr reverse_bits rhadd rotate sinpi subsat \
    tanpi";

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// The whole library, unless that has yet to be built and the abridged one will do.
pub fn for_source(toolchain: &Toolchain, variant: Variant, text: &str) -> Result<Arc<[u8]>, Error> {
    static LOADED: LazyLock<Mutex<HashMap<Key, Arc<[u8]>>>> = LazyLock::new(Mutex::default);
    let key = |is_abridged: bool| Key::of(("prelude", toolchain.identity, variant, is_abridged));
    // The lock is held while building, so that other threads wait instead of building too.
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    let mut find = |key: Key| match loaded.get(&key) {
        Some(prelude) => Some(prelude.clone()),
        None => key.load().map(|((), prelude)| loaded.entry(key).or_insert(prelude.into()).clone()),
    };
    if let Some(whole) = find(key(false)) {
        return Ok(whole);
    }
    let rare: HashSet<_> = words(RARE).collect();
    let is_abridged = !words(text).any(|word| rare.contains(word.trim_start_matches("__metal_")));
    if let Some(abridged) = is_abridged.then(|| find(key(true))).flatten() {
        return Ok(abridged);
    }
    let prelude = clang::precompile(toolchain, variant, is_abridged)?;
    key(is_abridged).store(&(), &prelude);
    Ok(loaded.entry(key(is_abridged)).or_insert(prelude.into()).clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rare_names_are_those_that_the_headers_leave_out() {
        let headers = [include_str!("../include/prelude/integer.h"), include_str!("../include/prelude/math.h")];
        let macros = headers.map(|header| header.split_once("#define __ASSAY_RARE").unwrap().1.replace("\\\n", ""));
        let named = macros.iter().flat_map(|text| words(text.lines().next().unwrap()));
        let functions = named.filter(|word| word.starts_with(|first: char| first.is_ascii_lowercase()));
        assert_eq!(HashSet::<&str>::from_iter(functions.chain(["extract_bits", "insert_bits"])), words(RARE).collect());
    }
}
