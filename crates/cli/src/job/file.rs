//! A job file's text, and places in it.

use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Snippet};
use metal_assay::Position;
use toml::de::DeTable;

use super::node::{Mistake, Node, Result};
use crate::failure::Failure;

pub struct JobFile<'a> {
    pub path: &'a Path,
    text: String,
    line_starts: Vec<usize>,
}

impl<'a> JobFile<'a> {
    pub fn read(path: &'a Path) -> std::result::Result<Self, Failure> {
        let name = path.display();
        if path.extension().is_some_and(|extension| extension == "metal") {
            return Err(Failure::usage(format!(
                "`assay run` takes a job file; to compile a source, use `assay check {name}`"
            )));
        }
        let text =
            assay_report::read_text(path).map_err(|error| Failure::usage(format!("cannot read {name}: {error}")))?;
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(index, _)| index + 1)).collect();
        Ok(Self { path, text, line_starts })
    }

    pub fn parse(&self) -> Result<DeTable<'_>> {
        DeTable::parse(&self.text).map(toml::Spanned::into_inner).map_err(|error| {
            let mistake = Mistake::new(error.span().unwrap_or_default(), error.message());
            // The parser takes a bare word for a misspelt `true`, `false`, `inf` or `nan`.
            match self.text.get(mistake.span.clone()) {
                Some(word) if error.message().starts_with("invalid") && word.starts_with(char::is_alphabetic) => {
                    mistake.help(format!("a string needs quotes: `\"{word}\"`"))
                }
                _ => mistake,
            }
        })
    }

    pub fn position(&self, span: &Range<usize>) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= span.start);
        let column = span.start - self.line_starts[line - 1] + 1;
        Position { file: self.path.display().to_string(), line: line as u32, column: column as u32 }
    }

    /// Makes host calls whose findings point at `span`.
    pub fn calling<R>(&self, span: &Range<usize>, calls: impl FnOnce() -> R) -> R {
        metal_assay::called_from(self.position(span), calls)
    }

    /// The file or directory that a node names, relative to the job file.
    pub fn existing_path(&self, node: Node) -> Result<PathBuf> {
        let path = self.path.parent().unwrap_or(self.path).join(node.name()?.text);
        match path.metadata() {
            Ok(_) => Ok(path),
            Err(error) => Err(node
                .mistake(format!("cannot read {}: {error}", path.display()))
                .help("paths are relative to the job file")),
        }
    }

    /// The files that one name, or a list of names, stands for. Each must exist.
    pub fn existing_paths(&self, node: Node) -> Result<Vec<PathBuf>> {
        node.items().into_iter().map(|node| self.existing_path(node)).collect()
    }

    /// Loads the file that a node names.
    pub fn load<T>(&self, node: Node, load: impl FnOnce(&Path) -> std::result::Result<T, String>) -> Result<T> {
        let path = self.existing_path(node)?;
        load(&path).map_err(|why| node.mistake(format!("cannot load {}: {why}", path.display())))
    }

    pub fn blame(&self, mistake: Mistake) -> Failure {
        let excerpt = Snippet::source(&self.text)
            .path(self.path.display().to_string())
            .annotation(AnnotationKind::Primary.span(mistake.span));
        let help = mistake.help.map(|help| Level::HELP.message(help));
        Failure::annotated(Level::ERROR.primary_title(mistake.message).element(excerpt).elements(help))
    }
}
