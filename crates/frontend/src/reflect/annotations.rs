//! Reads back the annotations that Metal's attributes were rewritten to.

use std::collections::HashMap;

use assay_llvm::{Module, Value};
use assay_report::Position;

use crate::rewrite::ANNOTATION_PREFIX;

pub struct Annotation<'m> {
    /// The attribute's name.
    pub name: String,
    /// Its first argument, evaluated.
    pub argument: Option<Value<'m>>,
    /// All its arguments, as a structure.
    pub arguments: Option<Value<'m>>,
    /// The file and line of what it is on. The column is not recorded.
    pub position: Position,
}

/// Annotations by the global, function or parameter storage that they are on.
pub type Annotations<'m> = HashMap<Value<'m>, Vec<Annotation<'m>>>;

pub fn of_globals<'m>(module: &'m Module) -> Annotations<'m> {
    let table = module.global("llvm.global.annotations");
    collect(table.and_then(Value::initializer).into_iter().flat_map(Value::operands))
}

pub fn of_parameters(function: Value) -> Annotations {
    let is_annotation = |call: &Value| call.callee_name().is_some_and(|name| name.starts_with("llvm.var.annotation"));
    collect(function.instructions().into_iter().filter(is_annotation))
}

/// A row of the global table and a call of the intrinsic have the same operands.
fn collect<'m>(records: impl Iterator<Item = Value<'m>>) -> Annotations<'m> {
    let read = |record: Value<'m>| {
        let [subject, name, file, line, arguments, ..] = record.operands().collect::<Vec<_>>()[..] else { return None };
        let annotation = Annotation {
            name: name.as_text()?.strip_prefix(ANNOTATION_PREFIX)?.into(),
            argument: arguments.without_casts().initializer().and_then(|arguments| arguments.part(0)),
            arguments: arguments.without_casts().initializer(),
            position: Position { file: file.as_text()?, line: line.as_signed()? as u32, column: 1 },
        };
        Some((subject.without_casts(), annotation))
    };
    let mut annotations = Annotations::new();
    for (subject, annotation) in records.filter_map(read) {
        annotations.entry(subject).or_default().push(annotation);
    }
    annotations
}

/// The argument of the attribute called `name`.
pub fn argument<'m>(annotations: &[Annotation<'m>], name: &str) -> Option<Value<'m>> {
    annotations.iter().find(|annotation| annotation.name == name)?.argument
}
