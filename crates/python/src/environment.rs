//! Looks at the environment before each dispatch, in one pass: `getenv` would make one for each variable.

use std::ffi::{CStr, c_char};

use metal_assay::Options;
use pyo3::Python;

unsafe extern "C" {
    static environ: *const *const c_char;
}

/// The `NAME=value` of each option's variable that has a value, in order, with a 0 between them.
pub fn option_variables(_attached: Python<'_>) -> Vec<u8> {
    let mut settings = Vec::new();
    // SAFETY: it is null, or a list of C strings that ends with null. Python changes it only in an attached thread.
    unsafe {
        let mut next = environ;
        while let Some(&entry) = next.as_ref().filter(|entry| !entry.is_null()) {
            if *entry as u8 == b'A' {
                settings.push(CStr::from_ptr(entry).to_bytes());
            }
            next = next.add(1);
        }
    }
    settings.retain(|setting| {
        let is_of = |name: &str| matches!(setting.strip_prefix(name.as_bytes()), Some([b'=', _, ..]));
        Options::variables().any(is_of)
    });
    settings.sort_unstable();
    settings.join(&0)
}
