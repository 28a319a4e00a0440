//! Loads and stores. Each gets one fast path, picked by the shape of its address, behind a test that all of it is
//! inside its region and aligned. If the test fails, the engine takes over and finds out which lanes are at fault.

use assay_ir::{Access, Action, Field, Mode, Type, Value};

use super::runs::WORD;
use super::widener::Widener;
use super::{address, bounds, private, service, shared, turns};
use crate::abi::State;
use crate::analysis::Shape;
use crate::text::{Operand, Ty};

/// What a load gives, if it is from a constant at places that are known now.
fn look_up(w: &Widener, load: Value, access: &Access) -> Option<Vec<Vec<Operand>>> {
    let (program, args) = (w.program, &w.program[load].args);
    let table = program.slots[program.slot_of(args[0])?].small_contents()?;
    let offsets = w.analysis.shapes.lanes(program, args[1])?;
    let is_fine = |&offset: &u64| offset.is_multiple_of(access.alignment) && offset < table.len() as u64;
    let is_varying = w.shape(load) == Shape::Varying;
    let field = |field: &Field| {
        let element = |offset: u64| {
            let bytes = table.get((offset + field.offset) as usize..)?.get(..field.size as usize)?;
            Some(bytes.iter().rfold(0, |bits, &byte| bits << 8 | i64::from(byte)))
        };
        Some(vec![Operand::sequence(field.ty(), offsets.map(element).into_iter().collect::<Option<Vec<_>>>()?)])
    };
    let is_known = is_varying && program.mode != Mode::Trace && offsets.iter().all(is_fine);
    is_known.then(|| access.fields.iter().map(field).collect())?
}

pub fn load(w: &mut Widener, load: Value, access: &Access) {
    if let Some(fields) = look_up(w, load, access) {
        return w.set_fields(load, fields);
    }
    if w.is_in_bytes(load) {
        return;
    }
    let offset = address::offset(w, w.program[load].args[1]);
    let types = w.part_types(load);
    let words = shared::as_words(w, load, access).filter(|_| w.program.private_slot(load).is_none());
    let variables: Vec<_> = words
        .as_ref()
        .unwrap_or(access)
        .fields
        .iter()
        .flat_map(|field| types.iter().map(|ty| ty.with(field.ty())))
        .map(|ty| w.b.variable(ty))
        .collect();
    let (slow, done) = (w.b.label(), w.b.label());
    let finish = |w: &mut Widener, fields: Vec<Vec<Operand>>| {
        variables.iter().zip(fields.concat()).for_each(|(variable, part)| w.b.set(variable, &part));
        w.b.jump(done);
    };
    let fields = match private::variable_of(w, load, slow) {
        Some(private) => private::load(w, &private, &offset, access, slow),
        None => {
            let memory = bounds::shared_memory(w, load, Action::Load, slow);
            if let Some(walk) = address::guessed_walk(w, load, &offset, access) {
                bounds::try_guess(w, (&memory.length, &offset), (&walk, access), slow, |w, starts| {
                    let run = shared::rows_in(w, &memory, &offset, starts, &walk).remove(0);
                    let field = w.b.load(Ty::lanes(access.fields[0].ty()), &run);
                    finish(w, vec![vec![field]]);
                });
            }
            shared::load(w, load, &memory, &offset, access, slow)
        }
    };
    finish(w, fields);
    w.b.begin(slow);
    service::serve_access(w, load, Action::Load, access, &offset);
    let mut fields = service::served(w, load, access.fields.iter().map(|field| field.ty()));
    if words.is_some() {
        fields = fields.chunks(WORD as usize).map(|bytes| vec![join_bytes(w, bytes)]).collect();
    }
    finish(w, fields);
    w.b.begin(done);
    let mut fields: Vec<Vec<_>> =
        variables.chunks(types.len()).map(|parts| parts.iter().map(|part| w.b.get(part)).collect()).collect();
    if words.is_some() {
        fields = fields.iter().flat_map(|word| split_word(w, &word[0])).collect();
    }
    w.set_fields(load, fields);
}

fn join_bytes(w: &mut Widener, bytes: &[Vec<Operand>]) -> Operand {
    (0..).zip(bytes).fold(Ty::lanes(Type::I32).constant(0), |word, (at, byte)| {
        let wide = w.b.resize(&byte[0], Type::I32, false);
        let raised = w.b.with_constant("shl", &wide, at * 8);
        w.b.binary("or", &word, &raised)
    })
}

fn split_word(w: &mut Widener, word: &Operand) -> Vec<Vec<Operand>> {
    let byte = |at| {
        let lowered = w.b.with_constant("lshr", word, at * 8);
        vec![w.b.resize(&lowered, Type::Int(8), false)]
    };
    (0..WORD).map(byte).collect()
}

pub fn store(w: &mut Widener, store: Value, access: &Access) {
    let args = &w.program[store].args;
    if w.program.waits_before(store) {
        turns::suspend(w, State::Spinning, None);
        w.mask = w.mask_of(w.block);
    }
    let offset = address::offset(w, args[1]);
    let (slow, done) = (w.b.label(), w.b.label());
    match private::variable_of(w, store, slow) {
        Some(private) => private::store(w, &private, &offset, access, &args[2..], slow),
        None => {
            let memory = bounds::shared_memory(w, store, Action::Store, slow);
            if let Some(walk) = address::guessed_walk(w, store, &offset, access) {
                bounds::try_guess(w, (&memory.length, &offset), (&walk, access), slow, |w, starts| {
                    let (run, values) =
                        (shared::rows_in(w, &memory, &offset, starts, &walk).remove(0), w.vector(args[2]));
                    w.b.store(&values, &run);
                    shared::note_row_writes(w, &memory, access, starts, &walk);
                    w.b.jump(done);
                });
            }
            shared::store(w, &memory, &offset, access, &args[2..], slow);
        }
    }
    w.b.jump(done);
    w.b.begin(slow);
    service::serve_access(w, store, Action::Store, access, &offset);
    w.b.jump(done);
    w.b.begin(done);
}
