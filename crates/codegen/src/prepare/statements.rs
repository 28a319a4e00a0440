//! Tells which of clang's instructions stand for code that the user wrote.

use assay_llvm::{BasicBlock, Module, Opcode, Value};
use assay_module::LIBRARY;
use assay_report::Position;

/// The user's functions. What clang writes by itself, such as a copy constructor, has no code of a statement.
pub fn functions(module: &Module) -> Vec<Value<'_>> {
    let is_written = |function: &Value| {
        let info = function.subprogram().filter(|info| !info.is_artificial());
        info.is_some() && function.blocks().any(|block| !of(block).is_empty())
    };
    module.definitions().filter(is_written).collect()
}

pub fn position(instruction: Value) -> Option<Position> {
    instruction.position().filter(|at| at.line != 0 && !at.file.starts_with(LIBRARY))
}

/// The instructions of a block that have a line.
pub fn of(block: BasicBlock<'_>) -> Vec<(Value<'_>, Position)> {
    let is_code = |instruction: &Value| !matches!(instruction.opcode(), Some(Opcode::LLVMPHI | Opcode::LLVMAlloca));
    let located = |instruction| Some((instruction, position(instruction)?));
    let all = Vec::from_iter(block.instructions().filter(is_code).filter_map(located));
    // Where ways meet, clang puts a lone jump on the last line of one of them.
    let is_jump = |end: Value| end.opcode() == Some(Opcode::LLVMBr) && end.condition().is_none();
    let name = block.name();
    let is_meeting =
        matches!(all[..], [(end, _)] if is_jump(end)) && (name.contains(".end") || name.contains(".epilog"));
    if is_meeting { Vec::new() } else { all }
}
