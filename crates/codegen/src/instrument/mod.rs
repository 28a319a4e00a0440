//! Adds to a program what the checks beyond bounds need. Each [`Mode`] gives one variant of a kernel's code.
//!
//! As in a sanitizer, the passes only add instructions beside the kernel's own, so every variant computes the same
//! values. They come in two strengths. The usual run ([`Mode::Detect`]) has cheap [`guards`] that may fail without
//! cause. If one does, the engine runs the dispatch again with [`taints`] ([`Mode::Taint`]), which decides.
//!
//! Races need no pass: the back ends report each access to the engine, and [`barriers`] only spares it some.

mod barriers;
mod checks;
mod choices;
mod counts;
mod editor;
mod fast_math;
mod guards;
mod hashes;
mod iterations;
mod magnitudes;
mod nans;
mod records;
mod retries;
mod rules;
mod stalls;
mod taints;

use std::collections::BTreeSet;

use assay_ir::{CrossLane, Emit, Event, Mode, Op, Program, Type};
use assay_report::Kind;

use self::editor::Editor;
use crate::passes::{PassManager, dead};

/// Whether a NaN that is made and stored is looked for. That comes with the check for unwritten values, since
/// [`Kind::NonFinite`] asks for every NaN and infinity.
pub fn finds_stored_nans(checks: &BTreeSet<Kind>) -> bool {
    checks.contains(&Kind::Uninitialized)
}

/// Makes the variant of a program for a mode, which looks for these kinds.
pub fn instrument(source: &Program, mode: Mode, checks: &BTreeSet<Kind>) -> Program {
    let mut manager = PassManager::new("lower", source.clone());
    run_passes(&mut manager, mode, checks);
    manager.finish(&format!("{mode:?}").to_lowercase())
}

pub(crate) fn run_passes(manager: &mut PassManager, variant: Mode, checks: &BTreeSet<Kind>) {
    // Four variants only add a little to another.
    let mode = match variant {
        Mode::InStep | Mode::Profile => Mode::Plain,
        Mode::TaintNans | Mode::TaintFastMath => Mode::Taint,
        Mode::Plain | Mode::Detect | Mode::Taint | Mode::Trace => variant,
    };
    let (tracks_nans, tracks_fast_math) = (variant == Mode::TaintNans, variant == Mode::TaintFastMath);
    if !tracks_fast_math {
        let notices = matches!(variant, Mode::Detect | Mode::Taint) && checks.contains(&Kind::FastMath);
        manager.run("fast math", |program| fast_math::lower(program, notices));
    }
    manager.run("number accesses", |program| {
        (program.mode, program.keeps_step) = (mode, variant == Mode::InStep);
        program.is_undone = variant == Mode::Profile;
        (program.tracks_nans, program.tracks_fast_math) = (tracks_nans, tracks_fast_math);
        program.access_ids = program.instructions().filter(|&value| program[value].op.is_access()).zip(0..).collect();
    });
    // A load is only known to be free of races while all threads meet at the same barriers.
    if mode != Mode::Plain && (checks.contains(&Kind::BarrierDivergence) || !checks.contains(&Kind::DataRace)) {
        manager.run("race-free loads", barriers::find_race_free_loads);
    }
    if mode != Mode::Plain && checks.contains(&Kind::Hang) {
        manager.run("stalls", stalls::mark);
    }
    let detects = matches!(mode, Mode::Detect | Mode::Taint);
    if detects && checks.contains(&Kind::BarrierDivergence) {
        manager.run("exits", barriers::mark_exits);
        manager.run("iterations", iterations::mark);
    }
    if detects && mode == variant && finds_stored_nans(checks) {
        manager.run("stored NaNs", nans::test_stores);
    }
    manager.run("checks", |program| checks::lower(program, checks));
    if mode == Mode::Detect {
        manager.run("guards", |program| guards::insert(program, checks));
    }
    if mode == Mode::Trace {
        manager.run("blocks", mark_blocks);
    }
    if variant == Mode::Profile {
        manager.run("costs", counts::add_costs);
    }
    if manager.program().counters() > 0 {
        manager.run("join counts", counts::join);
    }
    if detects {
        manager.run("taints", |program| taints::track(program, checks));
    }
    manager
        .run("drop markers", |program| drop_markers(program, checks, detects && checks.contains(&Kind::Uninitialized)));
    manager.run("dead", dead::remove);
}

/// Drops what this variant does not listen to.
fn drop_markers(program: &mut Program, checks: &BTreeSet<Kind>, keeps_declarations: bool) {
    program.drop_checks(|_, _| true);
    let is_plain = program.mode == Mode::Plain;
    let Program { values, blocks, .. } = program;
    for block in blocks {
        block.body.retain(|&value| match values[value].op {
            Op::Declare { .. } => keeps_declarations,
            Op::Notice(Event::Barrier { .. } | Event::Fence { .. } | Event::TextureFence) => !is_plain,
            Op::Notice(Event::Violation(rule)) => checks.contains(&rule.kind()),
            _ => true,
        });
    }
}

/// With the blocks that each lane has run and the lanes that it has read, a recording tells where each value came from.
fn mark_blocks(program: &mut Program) {
    let mut editor = Editor::new(program);
    for block in editor.program.block_ids() {
        let phis = editor.program.phis(block).count();
        let rest = editor.program[block].body.split_off(phis);
        editor.append(block, |editor| editor.notice_always(Event::Enter(block)));
        editor.continue_with(rest, |editor, value| {
            if editor.program[value].op == Op::CrossLane(CrossLane::Shuffle) {
                let args = [editor.constant(Type::BOOL, 1), editor.program[value].args[1]];
                editor.emit(Op::Notice(Event::Shuffle(value)), &args, Type::Void);
            }
            editor.keep(value);
        });
    }
}
