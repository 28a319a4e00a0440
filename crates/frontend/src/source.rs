//! What to compile, and how.

use std::path::PathBuf;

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
    /// Which variants of the math functions are the default.
    pub math: MathMode,
    /// Whether products and sums are fused, where no pragma says otherwise.
    pub fp_contract: FpContract,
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
    /// Math functions are those of `metal::fast`.
    #[default]
    Fast,
    /// Math functions are those of `metal::fast`.
    Relaxed,
    /// Math functions are those of `metal::precise`.
    Safe,
}
