//! The front end, through its public API and the real clang.

mod cache;
mod diagnostics;
mod positions;
mod programs;
mod reflection;
mod rejections;
mod restrictions;
mod rewrites;
mod vectors;
mod versions;

use assay_frontend::{Options, Source, Unit};
use assay_module::{Diagnostic, Error, Module, Provider};
use assay_report::Position;
use inkwell::context::Context;

const PREAMBLE: &str = "#include <metal_stdlib>\nusing namespace metal;\n";
/// Marks the place in a test's source where something is expected. It is removed before compiling.
const MARK: char = '`';

fn open(text: &str) -> Result<Unit, Error> {
    let text = PREAMBLE.to_owned() + &text.replace(MARK, "");
    Unit::open(&Source::Text { name: "test.metal".into(), text }, &Options::default())
}

#[track_caller]
fn compile(text: &str) -> Module {
    open(text).and_then(|unit| unit.compile_all()).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn failure(text: &str) -> Error {
    open(text).and_then(|unit| unit.compile_all()).err().unwrap_or_else(|| panic!("this compiled:\n{text}"))
}

/// The positions of the marks in `text`.
fn marks(text: &str) -> Vec<Position> {
    let mut positions = Vec::new();
    for (line, text) in (1..).zip(PREAMBLE.lines().chain(text.lines())) {
        for (earlier, (offset, _)) in text.match_indices(MARK).enumerate() {
            positions.push(Position { file: "test.metal".into(), line, column: (offset - earlier + 1) as u32 });
        }
    }
    positions
}

/// Checks that `text` has an error containing `message` at each mark, and no other error.
#[track_caller]
fn rejects(text: &str, message: &str) -> Vec<Diagnostic> {
    let diagnostics = match failure(text) {
        Error::Compile(diagnostics) => diagnostics,
        other => panic!("not a compile error: {other}"),
    };
    let positions: Vec<_> = diagnostics.iter().map(|diagnostic| diagnostic.position.clone()).collect();
    assert_eq!(positions, marks(text), "{diagnostics:#?}");
    assert!(diagnostics.iter().all(|diagnostic| diagnostic.message.contains(message)), "{diagnostics:#?}");
    diagnostics
}

fn parse<'c>(module: &Module, context: &'c Context) -> inkwell::module::Module<'c> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &module.bitcode).unwrap();
    let parsed = inkwell::module::Module::parse_bitcode_from_path(&file, context).unwrap();
    parsed.verify().unwrap();
    parsed
}

fn ir(module: &Module) -> String {
    parse(module, &Context::create()).to_string()
}
