//! The versions of the language, and what each added.

use std::fmt;
use std::str::FromStr;

use assay_module::Diagnostic;

use crate::syntax::Tokens;

/// The counterpart of `MTLLanguageVersion`. It is parsed from, and shown as, the value of `-std=`: `metal3.1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LanguageVersion(u16);

/// As `__METAL_VERSION__` gives them.
const VERSIONS: [u16; 13] = [100, 110, 120, 200, 210, 220, 230, 240, 300, 310, 320, 400, 410];

/// The library's names by the version that added them. A `*` stands for any ending.
const NAMES: [(u16, &str); 8] = [
    (210, "texture_buffer max3 min3 median3 fmax3 fmin3 fmedian3 simd_sum simd_product simd_min simd_max simd_ballot"),
    (
        230,
        "simdgroup_matrix simdgroup_half8x8 simdgroup_float8x8 simdgroup_load simdgroup_store simdgroup_multiply \
         simdgroup_multiply_accumulate make_filled_simdgroup_matrix visible_function_table",
    ),
    (240, "atomic_ulong atomic_min_explicit atomic_max_explicit simd_shuffle_and_fill_* quad_shuffle_and_fill_*"),
    (300, "atomic_float"),
    (310, "bfloat bfloat2 bfloat3 bfloat4 packed_bfloat2 packed_bfloat3 packed_bfloat4 simdgroup_bfloat8x8 nextafter"),
    (320, "atomic_thread_fence memory_order_seq_cst memory_coherence_* thread_scope_* os_log os_log_default"),
    (
        400,
        "tensor extents dextents tensor_inline tensor_handle cooperative_tensor execution_simdgroup* mpp int4b_format",
    ),
    (
        410,
        "memory_order_acquire memory_order_release memory_order_acq_rel interleave deinterleave addrspace_cast \
         is_device_addrspace is_thread_addrspace is_threadgroup_addrspace",
    ),
];

impl LanguageVersion {
    /// The latest version of macOS 15, and the last that is based on C++14.
    pub const METAL_3_2: Self = Self(320);
    /// The first version with tensors.
    pub const METAL_4_0: Self = Self(400);
    pub(crate) const METAL_4_1: Self = Self(410);
    pub(crate) const BFLOAT: Self = Self(310);

    /// The version with these numbers, if Metal has it.
    pub fn new(major: u16, minor: u16) -> Option<Self> {
        VERSIONS.into_iter().find(|number| (number / 100, number / 10 % 10) == (major, minor)).map(Self)
    }

    pub(crate) fn number(self) -> u16 {
        self.0
    }

    /// The version whose precompiled library serves this one.
    pub(crate) fn library(self) -> Self {
        self.max(Self::METAL_3_2)
    }

    /// The later version that added this name of the library, if this one lacks it.
    pub(crate) fn lacks(self, word: &str) -> Option<Self> {
        let is_it = |name: &str| name.strip_suffix('*').map_or(name == word, |start| word.starts_with(start));
        let mut later = NAMES.iter().filter(|(version, _)| *version > self.0);
        later.find(|(_, names)| names.split(' ').any(is_it)).map(|&(version, _)| Self(version))
    }

    /// The error for the syntax at token `i`, if this version lacks it.
    pub(crate) fn check_syntax(self, tokens: &Tokens, i: usize) -> Option<Diagnostic> {
        let what = match tokens.at(i) {
            _ if self >= Self(320) => return None,
            "[" if tokens.is_lambda(i) => "a lambda",
            "coherent" if tokens.at(i + 1) == "(" && matches!(tokens.at(i + 2), "device" | "threadgroup") => {
                "'coherent'"
            }
            _ => return None,
        };
        Some(Diagnostic::new(self.too_old_for(what, Self(320)), tokens.position(i)))
    }

    pub(crate) fn too_old_for(self, what: &str, needed: Self) -> String {
        format!("{what} needs {needed}, and this source is compiled as {self}: raise the language version")
    }
}

impl Default for LanguageVersion {
    fn default() -> Self {
        Self::METAL_3_2
    }
}

impl fmt::Display for LanguageVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "metal{}.{}", self.0 / 100, self.0 / 10 % 10)
    }
}

impl FromStr for LanguageVersion {
    type Err = String;

    /// Before 3.0, Apple's names begin with the system, as in `macos-metal2.4`.
    fn from_str(text: &str) -> Result<Self, String> {
        let name = ["macos-", "osx-", "ios-"].into_iter().find_map(|system| text.strip_prefix(system)).unwrap_or(text);
        let mut all = VERSIONS.into_iter().map(Self);
        all.find(|version| version.to_string() == name)
            .ok_or_else(|| format!("`{text}` is not a version of the language, such as `metal3.1` or `macos-metal2.4`"))
    }
}
