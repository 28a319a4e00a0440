//! Breakpoints.

use std::path::Path;

use assay_report::Position;

use super::expression::Expression;
use super::target::Target;

pub struct Breakpoint {
    pub number: usize,
    /// The first line with code from the one that was asked for on.
    pub position: Position,
    pub condition: Option<(String, Expression)>,
    /// Whether any thread comes to it.
    pub is_reached: bool,
}

impl Breakpoint {
    pub fn is_at(&self, position: &Position) -> bool {
        self.position.line == position.line && self.position.file == position.file
    }
}

#[derive(Default)]
pub struct Breakpoints {
    pub all: Vec<Breakpoint>,
    made: usize,
}

impl Breakpoints {
    pub fn add(&mut self, target: &Target, path: &Path, line: u32, condition: &str) -> Result<&Breakpoint, String> {
        let condition = Some(condition.trim()).filter(|text| !text.is_empty());
        let condition =
            condition.map(|text| Expression::parse(text).map(|parsed| (text.to_owned(), parsed))).transpose()?;
        let files = Vec::from_iter(target.lines.iter().filter(|(file, _)| target.is_file(file, path)));
        let (file, lines) = match files[..] {
            [] => return Err(format!("no kernel that has run has code in {}", path.display())),
            [one] => one,
            _ => return Err(format!("several files are named {}: give more of the path", path.display())),
        };
        let (&line, &is_reached) =
            lines.range(line..).next().ok_or_else(|| format!("there is no code from line {line} on"))?;
        self.made += 1;
        let position = Position { file: file.clone(), line, column: 0 };
        self.all.push(Breakpoint { number: self.made, position, condition, is_reached });
        Ok(&self.all[self.all.len() - 1])
    }
}
