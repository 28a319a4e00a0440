//! Adds what a profile needs, and keeps counting cheap.

use assay_engine::Address;
use assay_ir::{Binary, Cast, Combine, Cost, Counter, CrossLane, Emit, Event, Math, Op, Program, Type, Value};
use rustc_hash::FxHashMap;

use super::editor::Editor;

/// Counts each operation on floats and each barrier, and tells the engine of each access to memory that threads share.
pub fn add_costs(program: &mut Program) {
    let (mut editor, mut counters) = (Editor::new(program), FxHashMap::default());
    for block in editor.program.block_ids() {
        editor.rewrite(block, |editor, value| {
            let (op, location) = (editor.program[value].op.clone(), editor.program[value].location);
            let (cost, weight) = if op == Op::Barrier { (Cost::Barriers, 1) } else { (Cost::Flops, flops(&op)) };
            if weight > 0 {
                let number = *counters.entry((location, cost)).or_insert_with(|| {
                    editor.program.costs.push((location, cost));
                    editor.program.counters() as u32 - 1
                });
                let always = editor.constant(Type::BOOL, 1);
                editor.emit(Op::Count(Counter { number, weight, is_per_simdgroup: false }), &[always], Type::Void);
            } else if op.is_access() {
                announce(editor, value);
            }
            editor.keep(value);
        });
    }
}

/// What an operation counts in each lane.
fn flops(op: &Op) -> u32 {
    match op {
        Op::Binary(binary) => binary.is_float().into(),
        Op::Math(Math::Fma | Math::FmaToOdd) => 2,
        Op::Math(Math::Sqrt) => 1,
        Op::CrossLane(CrossLane::MatrixMultiply(_)) => 2 * assay_ir::matrix::SIDE as u32,
        Op::CrossLane(op) => matches!(op.combination(), Some((Combine::FAdd | Combine::FMul, _))).into(),
        _ => 0,
    }
}

fn announce(editor: &mut Editor<'_>, access: Value) {
    let [origin, offset] = [0, 1].map(|index| editor.program[access].args[index]);
    let place = match editor.program.slot_of(origin).map(|slot| &editor.program.slots[slot]) {
        Some(slot) if slot.is_private() || slot.is_constant() => return,
        Some(_) => offset,
        None => {
            let id = editor.cast(Cast::ZExt, origin, Type::I64);
            let start = editor.with_constant(Binary::Shl, id, Address::OFFSET_BITS.into());
            let start = editor.with_constant(Binary::Add, start, Address::BIAS as u64);
            editor.binary(Binary::Add, start, offset)
        }
    };
    let always = editor.constant(Type::BOOL, 1);
    editor.emit(Op::Notice(Event::Access(access)), &[always, place], Type::Void);
}

/// Joins the additions of a block to one counter, as an unrolled loop has many.
pub fn join(program: &mut Program) {
    for block in program.block_ids() {
        let (mut firsts, mut body) = (FxHashMap::default(), std::mem::take(&mut program[block].body));
        body.retain(|&value| {
            let Op::Count(added) = program[value].op else { return true };
            let condition = program[value].args[0];
            let key = (added.number, program.constant(condition).ok_or(condition));
            let first = *firsts.entry(key).or_insert(value);
            if let (Op::Count(counter), true) = (&mut program[first].op, first != value) {
                counter.weight += added.weight;
            }
            first == value
        });
        program[block].body = body;
    }
}
