//! The preprocessor by itself, for build scripts that run `metal -E`.

use assay_module::{Error, LIBRARY};

use crate::syntax::LineMarker;
use crate::{Options, Source, Toolchain, clang};

/// A source with its macros and includes expanded.
pub struct Expanded(String);

impl Expanded {
    /// Runs the preprocessor.
    pub fn of(source: &Source, options: &Options) -> Result<Self, Error> {
        let expansion = clang::preprocess(&Toolchain::find()?, source, options)?;
        expansion.outcome.map(|_| Self(expansion.text))
    }

    /// The text, with the markers that say where each line came from.
    pub fn text(&self) -> &str {
        &self.0
    }

    /// The text without markers or empty lines, as `-P` gives it.
    pub fn plain_text(&self) -> String {
        let is_kept = |line: &&str| !line.trim().is_empty() && LineMarker::parse(line).is_none();
        Vec::from_iter(self.0.lines().filter(is_kept)).join("\n")
    }

    /// Each header that was entered and its depth, as `-H` lists them. The standard library has no files to list.
    pub fn headers(&self) -> Vec<(usize, String)> {
        let (mut depth, mut headers) = (0usize, Vec::new());
        for marker in self.0.lines().filter_map(LineMarker::parse) {
            depth = (depth + usize::from(marker.enters)).saturating_sub(marker.returns.into());
            if marker.enters && !marker.file.starts_with(LIBRARY) && !marker.file.starts_with('<') {
                headers.push((depth, marker.file));
            }
        }
        headers
    }
}
