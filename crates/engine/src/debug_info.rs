//! What a kernel's source declares, for a trace or a debugger.

use std::collections::BTreeMap;

use assay_module::DataType;
use assay_report::Position;
use serde::{Deserialize, Serialize};

/// The variables, functions and loops of the user's code.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DebugInfo {
    /// Locals and parameters.
    pub variables: Vec<Variable>,
    /// Each with its name.
    pub functions: Vec<(String, Lines)>,
    /// Each from its keyword to its end.
    pub loops: Vec<Lines>,
    /// The types of the threadgroup and program-scope variables, by the origins of pointers into them.
    pub globals: BTreeMap<u32, DataType>,
}

impl DebugInfo {
    /// All the positions in it.
    pub fn positions_mut(&mut self) -> impl Iterator<Item = &mut Position> {
        let scopes = self.variables.iter_mut().map(|variable| &mut variable.scope);
        let all = scopes.chain(self.functions.iter_mut().map(|(_, lines)| lines)).chain(&mut self.loops);
        all.map(|lines| &mut lines.start)
    }
}

/// A local variable or a parameter.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// For a reference, that of a pointer.
    pub data_type: DataType,
    /// From its declaration to the end of its block.
    pub scope: Lines,
    /// Whether it stands for what it points to.
    pub is_reference: bool,
    /// Whether it has its value before it is declared, as a parameter that is passed in memory does.
    pub is_given: bool,
}

/// Some consecutive lines of a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lines {
    /// A position in the first.
    pub start: Position,
    /// The number of the last.
    pub last: u32,
}

impl Lines {
    /// Whether a position is in one of them.
    pub fn contains(&self, position: &Position) -> bool {
        (self.start.line..=self.last).contains(&position.line) && self.start.file == position.file
    }
}
