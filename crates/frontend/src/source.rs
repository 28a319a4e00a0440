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
