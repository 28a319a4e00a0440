//! A preprocessed source, with the files that it depends on.

use std::borrow::Cow;
use std::path::Path;

use crate::Source;
use crate::dependencies::Files;
use crate::syntax::{self, LineMarker, Tokens};

#[derive(Debug)]
pub struct Preprocessed {
    pub source: Source,
    pub text: String,
    pub files: Files,
}

impl Preprocessed {
    /// Whether a source text may have its name as a value, as `__FILE__` gives it.
    pub fn reads_its_name(&self) -> bool {
        let Source::Text { name, .. } = &self.source else { return false };
        let words = [name, "__builtin_FILE", "__builtin_source_location", "__PRETTY_FUNCTION__"];
        let mentions = |text: &str| words.iter().any(|word| text.contains(word));
        self.text.lines().any(|line| mentions(line) && LineMarker::parse(line).is_none())
    }

    pub fn tokens(&self) -> Tokens {
        Tokens::new(self.text.clone(), |file| self.original(file))
    }

    /// The name to report for a file that clang calls `file`, and its contents as the user wrote them.
    fn original(&self, file: &str) -> (String, Cow<'_, [u8]>) {
        let content =
            |path: &Path| self.files.get(path).and_then(Option::as_deref).unwrap_or_default().as_bytes().into();
        let plain = file.strip_prefix("./").unwrap_or(file);
        match &self.source {
            Source::Text { name, text } if name == file => (name.clone(), text.as_bytes().into()),
            Source::Text { text, .. } if !self.files.contains_key(Path::new(file)) => {
                (plain.into(), quoted_from(text, file).into())
            }
            Source::File(path) if path.to_string_lossy() == file => (file.into(), content(path)),
            _ => (plain.into(), content(file.as_ref())),
        }
    }
}

/// The parts of a text that `#line` lays in `file`, on those lines. So a host says where in its own source they are.
fn quoted_from(text: &str, file: &str) -> Vec<u8> {
    const MAX_LINES: usize = 1 << 20;
    let (name, mut lines) = (format!(" {}\n", syntax::quote(file)), Vec::new());
    for (number, part) in text.split("#line ").skip(1).filter_map(|rest| rest.split_once(&name)) {
        let Some(first) = number.parse().ok().filter(|line| (1..MAX_LINES).contains(line)) else { continue };
        for (line, place) in part.lines().zip(first - 1..) {
            lines.resize(lines.len().max(place + 1), "");
            lines[place] = line;
        }
    }
    lines.join("\n").into_bytes()
}
