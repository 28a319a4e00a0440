//! The calls by which the source's branches, lines and variables show in a run.

use assay_ir::{Counter, Emit, Event, Op, Type};
use assay_llvm as llvm;

use super::{Importer, Result, literal};
use crate::prepare::{COUNTER, LINE, REPEAT, VARIABLE};

/// Returns whether the call is one of those.
pub fn import<'a>(importer: &mut Importer<'a>, call: llvm::Value<'a>, name: &str) -> Result<bool> {
    match name {
        LINE => importer.notice_always(Event::Line),
        REPEAT => importer.notice_always(Event::Repeat(literal(importer, call, 0)?)),
        VARIABLE => {
            let args = [vec![importer.constant(Type::BOOL, 1)], importer.value(call.operand(1))?].concat();
            importer.emit(Op::Notice(Event::Variable(literal(importer, call, 0)?)), &args, Type::Void);
        }
        _ if call.has_bundle(COUNTER) => {
            let number = call.operand(0).as_int().ok_or_else(|| importer.unsupported("counting in this code"))? as u32;
            let counter = Counter { number, weight: 1, is_per_simdgroup: !call.operand(2).is_zero() };
            let condition = importer.scalar(call.operand(1))?;
            if importer.program.constant(condition) != Some(0) {
                importer.emit(Op::Count(counter), &[condition], Type::Void);
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}
