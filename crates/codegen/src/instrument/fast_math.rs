//! Tests whether an operation that fast math may change has values with which that matters.
//!
//! The usual run tells the engine of each place where it does. Another variant then taints those values, to see which
//! are used: a program may well compute `atan2(0, 0)` and then select something else.

use assay_engine::Reliance;
use assay_ir::FloatPredicate::{Oeq, Oge, Ogt, Olt, One, Ueq, Uno};
use assay_ir::{
    Binary, Check, Emit, Event, FloatPredicate, IntPredicate, Label, LabelKind, Math, Op, Predicate, Program, Type,
    Value,
};

use super::editor::Editor;
use super::rules::Taint;

/// A term that regrouping would absorb matters if it is at least this part of the result.
const LEAST_SHARE: f32 = 1.0 / 4096.0;
/// A computed term that is smaller counts as the tail of a decaying value, not as a correction.
const LEAST_COMPUTED: f32 = 1.0 / 65536.0;

/// Replaces each check with its notice, or with nothing.
pub fn lower(program: &mut Program, notices: bool) {
    if !program.operations().any(|op| matches!(op, Op::Check(Check::FastMath(_)))) {
        return;
    }
    let mut editor = Editor::new(program);
    for block in editor.program.block_ids().filter(|_| notices) {
        editor.rewrite(block, |editor, value| {
            editor.keep(value);
            if let Op::Check(Check::FastMath(reliance)) = editor.program[value].op {
                let [a, b] = [1, 2].map(|index| editor.bits_of(editor.program[value].args[index]));
                let holds = matters(editor, value, reliance);
                editor.emit(Op::Notice(Event::FastMath(reliance)), &[holds, a, b], Type::Void);
            }
        });
    }
    program.drop_checks(|_, check| matches!(check, Check::FastMath(_)));
}

/// The taint of a check's result. Its label names the location of the first check that mattered, which is the cause.
pub fn taint(editor: &mut Editor<'_>, check: Value, reliance: Reliance, carried: Taint) -> Taint {
    let label = Label::new(LabelKind::InQuestion, editor.program[check].location.0 as usize);
    let [label, none] = [label.0, 0].map(|label| editor.constant(Type::I32, label.into()));
    let holds = matters(editor, check, reliance);
    let label = editor.select(holds, label, none);
    let own = editor.labelled(label, editor.program[check].ty);
    let both = editor.union(carried, own);
    let clean = editor.constant(editor.program[carried.bits].ty, 0);
    let is_first = editor.emit(Op::Compare(Predicate::Int(IntPredicate::Eq)), &[carried.bits, clean], Type::BOOL);
    Taint { label: editor.select(is_first, own.label, carried.label), ..both }
}

fn matters(editor: &mut Editor<'_>, check: Value, reliance: Reliance) -> Value {
    let [value, a, b] = [0, 1, 2].map(|index| editor.program[check].args[index]);
    let against = |editor: &mut Editor<'_>, test: FloatPredicate, real, number: f32| {
        let number = editor.constant(Type::Float, number.to_bits().into());
        editor.test_reals(test, real, number)
    };
    let size = |editor: &mut Editor<'_>, real| editor.emit(Op::Math(Math::FAbs), &[real], Type::Float);
    match reliance {
        Reliance::Cancellation => against(editor, One, a, 0.0),
        Reliance::Rounding => editor.test_reals(One, a, b),
        Reliance::Absorption { is_computed } => {
            let [term, minuend, result] = [a, b, value].map(|real| size(editor, real));
            let regrouped = editor.binary(Binary::FAdd, minuend, term);
            let share = editor.with_constant(Binary::FMul, result, LEAST_SHARE.to_bits().into());
            let (is_absorbed, counts) =
                (editor.test_reals(Oeq, regrouped, minuend), editor.test_reals(Ogt, term, share));
            let is_large = against(editor, Oge, term, if is_computed { LEAST_COMPUTED } else { 0.0 });
            let both = editor.binary(Binary::And, is_absorbed, counts);
            editor.binary(Binary::And, both, is_large)
        }
        Reliance::Identity => editor.test_reals(Uno, b, b),
        Reliance::SelfComparison => editor.test_reals(Uno, a, a),
        Reliance::InfinityComparison => editor.test_reals(Ueq, a, b),
        Reliance::Atan2 => {
            let (is_level, is_left) = (against(editor, Oeq, a, 0.0), against(editor, Olt, b, 0.0));
            let (is_upright, is_behind) = (against(editor, Oeq, b, 0.0), editor.binary(Binary::And, is_level, is_left));
            editor.binary(Binary::Or, is_upright, is_behind)
        }
        // With any other exponent, a negative base gives NaN in the precise function too.
        Reliance::Pow => {
            let whole = editor.emit(Op::Math(Math::Trunc), &[b], Type::Float);
            let (is_negative, is_whole) = (against(editor, Olt, a, 0.0), editor.test_reals(Oeq, whole, b));
            let [no_base, no_exponent] = [a, b].map(|real| against(editor, Oeq, real, 0.0));
            let [one, other] = [(is_negative, is_whole), (no_base, no_exponent)]
                .map(|(first, second)| editor.binary(Binary::And, first, second));
            editor.binary(Binary::Or, one, other)
        }
    }
}
