//! The headers that Apple's libraries include by the way, and that sources come to rely on.

use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

/// The folder of the SDK that has a wrapper for each.
const FOLDER: &str = "implied";

/// Each header, and the names that ask for it. Those of C++ count only in a file that names `std`.
const HEADERS: [(&str, &str); 22] = [
    (
        "algorithm",
        "all_of any_of clamp copy_if count_if fill fill_n find_if for_each generate is_sorted lower_bound max_element \
         min_element minmax_element none_of nth_element partial_sort remove_if reverse shuffle sort stable_sort \
         transform unique upper_bound",
    ),
    ("array", "array"),
    (
        "assay_cmath",
        "acosf asinf atan2f atanf ceilf cosf coshf expf fabsf floorf fmodf ldexpf log10f \
         logf powf sinf sinhf sqrtf tanf tanhf",
    ),
    ("atomic", "atomic"),
    ("chrono", "chrono"),
    ("climits", "CHAR_BIT INT_MAX INT_MIN LONG_MAX UINT_MAX"),
    ("cmath", "abs ceil cos exp fabs floor isfinite isinf isnan log2 pow round sin sqrt tanh"),
    ("cstdint", "int16_t int32_t int64_t int8_t uint16_t uint32_t uint64_t uint8_t uintptr_t"),
    ("cstring", "memcmp memcpy memmove memset strcmp strcpy strlen strncmp"),
    ("functional", "function"),
    ("limits", "numeric_limits"),
    ("memory", "make_shared make_unique shared_ptr unique_ptr"),
    ("mutex", "lock_guard mutex"),
    ("optional", "optional"),
    ("stdexcept", "invalid_argument logic_error out_of_range runtime_error"),
    ("string", "string to_string"),
    ("tuple", "tie tuple"),
    ("unordered_map", "unordered_map"),
    ("utility", "exchange"),
    ("vector", "vector"),
    ("mach/mach_time.h", "clock_gettime_nsec_np"),
    ("pthread/qos.h", "pthread_set_qos_class_self_np"),
];

fn is_cxx(header: &str) -> bool {
    !header.ends_with(".h")
}

fn wrapper(header: &str) -> String {
    format!("{FOLDER}/{}", header.replace('/', "_"))
}

/// One run of clang may compile several languages, so each wrapper tests for its own.
pub fn write_wrappers(sdk: &Path) -> io::Result<()> {
    fs::create_dir_all(sdk.join(FOLDER))?;
    HEADERS.iter().try_for_each(|(header, _)| {
        let test =
            if is_cxx(header) { "defined(__cplusplus) && __cplusplus >= 201103L" } else { "!defined(__ASSEMBLER__)" };
        fs::write(sdk.join(wrapper(header)), format!("#if {test}\n#include <{header}>\n#endif\n"))
    })
}

/// The wrappers, as parts of the SDK, of the headers that a text uses and does not include.
pub fn lacking(text: &[u8], included: &[String]) -> Vec<String> {
    let words: HashSet<_> = text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_').collect();
    let is_lacking = |(header, names): &&(&str, &str)| {
        (!is_cxx(header) || words.contains(&b"std"[..]))
            && !included.iter().any(|name| name == header)
            && names.split_whitespace().any(|name| words.contains(name.as_bytes()))
    };
    HEADERS.iter().filter(is_lacking).map(|(header, _)| wrapper(header)).collect()
}
