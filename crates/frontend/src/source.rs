//! What to compile, and how.

use std::path::PathBuf;

use crate::LanguageVersion;

/// A translation unit.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A file. Positions spell its path as it is given here.
    File(PathBuf),
    /// A string. Its quoted includes are looked up in the working directory.
    Text {
        /// What positions call it.
        name: String,
        /// The source code.
        text: String,
    },
}

/// The counterpart of `MTLCompileOptions`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// Directories to search for headers, as with `-I`.
    pub include: Vec<PathBuf>,
    /// Names and values of macros, as with `-D`.
    pub defines: Vec<(String, String)>,
    /// What the compiler may assume of floating-point operators, where no pragma says otherwise.
    pub math: MathMode,
    /// Which math functions a name without a namespace means.
    pub math_functions: MathFloatingPointFunctions,
    /// Whether products and sums are fused, where no pragma says otherwise.
    pub fp_contract: FpContract,
    /// The version of the language.
    pub language_version: LanguageVersion,
    /// Whether cooperative tensors have the layout of Apple10, as opposed to that of the chips before it.
    pub has_apple10_layout: bool,
    /// Whether `os_log` does nothing.
    pub disable_logging: bool,
    /// The largest threadgroup of each kernel that declares none.
    pub max_total_threads_per_threadgroup: Option<u32>,
}

/// The counterpart of `-ffp-contract`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum FpContract {
    /// A product and a sum in one expression are rounded once.
    #[default]
    On,
    /// Each operator rounds.
    Off,
}

/// The counterpart of `MTLMathMode`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MathMode {
    /// Sums may be regrouped, and no value may be NaN or infinite.
    #[default]
    Fast,
    /// Sums may be regrouped.
    Relaxed,
    /// Each operator is computed as it is written.
    Safe,
}

/// The counterpart of `MTLMathFloatingPointFunctions`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MathFloatingPointFunctions {
    /// Those of `metal::fast`.
    #[default]
    Fast,
    /// Those of `metal::precise`.
    Precise,
}
