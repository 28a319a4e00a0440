//! Loads, stores and atomics.
//!
//! A group of accesses that is wholly inside its allocation and aligned is carried out here, and any other by the runtime.

use std::rc::Rc;

use assay_ir::{Access, AccessType, Action, Atomic, Combine, Field, Type, Value};

use super::groups::{Group, Member};
use super::tiles::{ROW_BYTES, Tile};
use super::words::{Piece, Words};
use super::{Level, SiteKind, Writer, flag, number, taints};
use crate::text::{Operand, Ty, Variable, list};

/// No allocation is aligned to more, and no instruction needs it.
const MAX_ALIGNMENT: u64 = 16;

/// Where a group's accesses go.
#[derive(Clone)]
pub struct Place {
    pub group: Rc<Group>,
    pub view: Operand,
    /// The part of their offsets that they share.
    pub base: Operand,
    action: Action,
    /// Whether they can all be carried out here.
    fits: Operand,
}

impl Place {
    /// `None` if the group happens in the place of another member.
    fn new(w: &mut Writer, value: Value) -> Option<Self> {
        let (action, access) = w.program.access(value)?;
        let group = w.groups.get(&value).cloned().unwrap_or_else(|| Group::of_one(value, access).into());
        let own = if action == Action::Load { group.members.first() } else { group.members.last() };
        let position = own.filter(|own| own.value == value)?.position;
        let [view, offset] = w.address(value);
        let base = w.b.with_constant("sub", &offset, position as u64);
        let mut this = Self { group, view, base, action, fits: flag(true) };
        this.fits = this.test(w)?;
        Some(this)
    }

    fn offset(&self, w: &mut Writer, position: i64) -> Operand {
        w.b.with_constant("add", &self.base, position as u64)
    }

    fn address(&self, w: &mut Writer, position: i64) -> Operand {
        let offset = self.offset(w, position);
        w.call(Ty::Pointer, "address", &[&self.view, &offset])
    }

    fn is_checked(&self, w: &Writer) -> bool {
        w.variant.level != Level::Unchecked
            || w.program.slot_of(w.program[self.group.members[0].value].args[0]).is_none()
    }

    fn test(&self, w: &mut Writer) -> Option<Operand> {
        let members = &self.group.members;
        // NVIDIA's GPUs trap on a vector that is aligned only to its components, which works on a Mac.
        if !self.is_checked(w) && members.iter().all(|it| it.access.least_alignment() == it.access.alignment) {
            return Some(flag(true));
        }
        let strictest = members.iter().max_by_key(|member| member.access.alignment)?;
        let offset = self.offset(w, strictest.position);
        let mut tests = vec![is_aligned(w, &offset, strictest.access.alignment)];
        if self.is_checked(w) {
            let (start, end) =
                (members.iter().map(|it| it.position).min()?, members.iter().map(|it| it.bytes().end).max()?);
            let offset = self.offset(w, start);
            tests.push(fits(w, &self.view, &offset, end.abs_diff(start), 1, AccessType::of(self.action)));
        }
        Some(w.b.all(&tests))
    }

    fn site(&self, w: &mut Writer, member: &Member) -> u32 {
        let (program, value, access_type) = (w.program, member.value, AccessType::of(self.action));
        let (atomic, slot) = (program.atomic_use(value), program.slot_of(program[value].args[0]));
        w.site(program[value].location, SiteKind::Memory { access_type, atomic, access: member.access.clone(), slot })
    }

    /// Writes both ways to make the accesses, for the active lanes. `slow` is run if they do not all fit.
    fn branch(&self, w: &mut Writer, fast: impl FnOnce(&mut Writer), slow: impl FnOnce(&mut Writer)) {
        let observed = |w: &mut Writer| {
            if w.detects() {
                self.observe(w);
            }
            fast(w);
        };
        w.when(&w.active.clone(), |w| w.usually(&self.fits, observed, slow));
    }

    /// Takes the wide way if there is one, and the offsets are aligned for it.
    fn widen(&self, w: &mut Writer, words: &Words, wide: impl FnOnce(&mut Writer), narrow: impl FnOnce(&mut Writer)) {
        let Some(alignment) = words.alignment else { return narrow(w) };
        let is_aligned = is_aligned(w, &self.base, alignment);
        // LLVM would find the two alike, and keep the narrow one.
        w.usually(&is_aligned, wide, |w| {
            w.call(Ty::I64, "unhoisted", &[&self.base]);
            narrow(w);
            w.call(Ty::I64, "unhoisted", &[&self.base]);
        });
    }

    fn observe(&self, w: &mut Writer) {
        let (program, mut runs) = (w.program, Vec::<(_, i64, i64)>::new());
        for member in self.group.members.iter().filter(|member| !program.race_free_loads.contains(&member.value)) {
            let kind = (
                self.site(w, member),
                program.access_type(member.value, self.action),
                w.overwritten.contains(&member.value),
            );
            for piece in member.access.pieces() {
                let start = member.position + piece.offset as i64;
                match runs.iter_mut().find(|run| run.0 == kind && run.2 == start) {
                    Some(run) => run.2 += piece.size as i64,
                    None => runs.push((kind, start, start + piece.size as i64)),
                }
            }
        }
        for ((site, access_type, is_overwritten), start, end) in runs {
            let [size, access_type, site] = [(end - start) as usize, access_type as usize, site as usize].map(number);
            let offset = self.offset(w, start);
            w.call_with_thread(
                Ty::VOID,
                "observe",
                &[&self.view, &offset, &size, &access_type, &site, &flag(is_overwritten)],
            );
        }
        taints::observe(w, self, self.action);
    }

    /// A field's pointer and alignment, as the end of an instruction.
    fn field(&self, w: &mut Writer, member: &Member, field: &Field) -> String {
        let within = field.offset % member.access.alignment.min(MAX_ALIGNMENT);
        let unit = self.address(w, member.position + (field.offset - within) as i64);
        format!("{}, align {}", w.b.at(&unit, within as usize), field_alignment(&member.access, field))
    }

    fn load_fields(&self, w: &mut Writer) -> Vec<Operand> {
        let slot = w.program.slot_of(w.program[self.group.members[0].value].args[0]);
        let marker = if slot.is_some_and(|slot| w.is_constant_slot(slot)) { ", !invariant.load !{}" } else { "" };
        let load = |(member, field): (&Member, &Field)| {
            let (place, ty) = (self.field(w, member, field), Ty::Scalar(field.ty()));
            w.b.value(ty, format_args!("load {}{ty}, {place}{marker}", volatile(&member.access)))
        };
        self.fields().map(load).collect()
    }

    fn fields(&self) -> impl Iterator<Item = (&Member, &Field)> {
        self.group.members.iter().flat_map(|member| member.access.fields.iter().map(move |field| (member, field)))
    }

    /// Has the runtime carry out the accesses, whose fields are in the views' data.
    fn stray(&self, w: &mut Writer) {
        // These are the runtime's `Site`s.
        let mut words = Vec::new();
        for member @ Member { access, position, .. } in &self.group.members {
            let (site, access_type, count) =
                (self.site(w, member).into(), AccessType::of(self.action) as u64, access.fields.len() as u64);
            words.extend([
                site,
                access_type,
                *position as u32 as u64,
                access.extent(),
                access.alignment,
                access.least_alignment(),
                count,
            ]);
            words.extend(
                access.fields.iter().flat_map(|it| [it.offset, it.size, access.unit(it).start, access.unit(it).end]),
            );
        }
        let (name, items) = (
            format!("sites.{}", self.group.members[0].value.0),
            list(words.iter().map(|&word| Ty::I32.constant(word))),
        );
        let (sites, data) = (w.constant(&name, format!("[{} x i32] [{items}]", words.len())), w.views.data.clone());
        w.call_with_thread(
            Ty::VOID,
            "stray",
            &[&self.view, &self.base, &sites, &number(self.group.members.len()), &data],
        );
    }

    fn words(&self, w: &Writer) -> Words {
        let slot = w.program.slot_of(w.program[self.group.members[0].value].args[0]);
        let is_worth_it = self.group.tiles.is_empty() && slot.is_some_and(|slot| !w.is_constant_slot(slot));
        Words::new(&self.group, is_worth_it && w.variant.level.is_for_speed())
    }
}

pub fn load(w: &mut Writer, value: Value) {
    let Some(place) = Place::new(w, value) else { return };
    let (group, words) = (&place.group, place.words(w));
    let pieces = zeros(w, words.pieces().map(|piece| piece.ty()));
    if group.tiles.is_empty() {
        load_pieces(w, &place, &words, &pieces);
    } else {
        load_tiles(w, &place, &words, &pieces);
    }
    let fields = get_fields(w, &words, &pieces);
    let mut fields = fields.into_iter();
    for member in &group.members {
        w.fields.insert(member.value, fields.by_ref().take(member.access.fields.len()).collect());
    }
}

fn get_fields(w: &mut Writer, words: &Words, pieces: &[Variable]) -> Vec<Operand> {
    let values = Vec::from_iter(pieces.iter().map(|piece| w.b.get(piece)));
    words.split(&mut w.b, &values)
}

fn set_fields(w: &mut Writer, words: &Words, pieces: &[Variable], fields: &[Operand]) {
    pieces.iter().zip(words.join(&mut w.b, fields)).for_each(|(piece, value)| w.b.set(piece, &value));
}

fn load_pieces(w: &mut Writer, place: &Place, words: &Words, pieces: &[Variable]) {
    let wide = |w: &mut Writer| {
        let mut pieces = pieces.iter();
        for run in &words.runs {
            let (start, ty) = (place.address(w, run[0].position), Ty::Vector(run[0].ty(), run.len()));
            let all = w.b.value(ty, format_args!("load {ty}, {start}, align {}", run.len() as i64 * run[0].size));
            for (index, piece) in (0..run.len()).zip(&mut pieces) {
                let value = w.b.extract(&all, &number(index));
                w.b.set(piece, &value);
            }
        }
    };
    let narrow = |w: &mut Writer| {
        let fields = place.load_fields(w);
        set_fields(w, words, pieces, &fields);
    };
    let slow = |w: &mut Writer| {
        place.stray(w);
        let field = |(index, field): (usize, &Piece)| {
            let slot = w.b.at(&w.views.data, 4 * index);
            let word = w.b.value(Ty::I32, format_args!("load i32, {slot}"));
            w.b.resize(&word, field.ty(), false)
        };
        let fields = Vec::from_iter(words.fields.iter().enumerate().map(field));
        set_fields(w, words, pieces, &fields);
    };
    place.branch(w, |w| place.widen(w, words, wide, narrow), slow);
}

/// The lanes share the work, so they take the quick way all together or not at all.
fn load_tiles(w: &mut Writer, place: &Place, words: &Words, pieces: &[Variable]) {
    let (tiles, first) = (&place.group.tiles, &place.group.tiles[0]);
    let [start, end] =
        [i64::min, i64::max].map(|pick| tiles.iter().map(|tile| tile.position).fold(first.position, pick));
    let corner = ["row_of_lane", "column_of_lane"].into_iter().zip(first.steps).fold(
        place.offset(w, start),
        |at, (name, step)| {
            let index = w.call(Ty::I64, name, &[]);
            let bytes = w.b.with_constant("mul", &index, step as u64);
            w.b.binary("sub", &at, &bytes)
        },
    );
    let extent = (end - start + 7 * first.stride() + ROW_BYTES) as u64;
    let fits = match place.is_checked(w) {
        true => fits(w, &place.view, &corner, extent, ROW_BYTES as u64, AccessType::Read),
        false => is_aligned(w, &corner, ROW_BYTES as u64),
    };
    let fits = w.b.all(&[fits, place.fits.clone(), w.active.clone()]);
    let (all_fit, results) = (w.call(Ty::BOOL, "all", &[&fits]), zeros(w, tiles.iter().map(|_| Type::I32)));
    let together = |w: &mut Writer| {
        // These are dropped unless something else uses the elements.
        let fields = place.load_fields(w);
        set_fields(w, words, pieces, &fields);
        for (four, results) in tiles.chunks(4).zip(results.chunks(4)) {
            let [d0, d1, d2, d3] =
                [0, 1, 2, 3].map(|index| number((four[index % four.len()].position - start) as usize));
            let member = place.group.members.iter().find(|member| member.value == four[0].elements[0].0);
            let site = number(member.map_or(0, |member| place.site(w, member)) as usize);
            let (stride, transposes, loaded) =
                (number(first.stride() as usize), flag(first.transposes()), w.b.reserve(16));
            let arguments = [&place.view, &corner, &stride, &d0, &d1, &d2, &d3, &transposes, &site, &loaded];
            w.call_with_thread(Ty::VOID, "load_tiles", &arguments);
            for (index, result) in results.iter().enumerate() {
                let word = w.b.at(&loaded, 4 * index);
                let word = w.b.load(Ty::I32, &word);
                w.b.set(result, &word);
            }
        }
    };
    let apart = |w: &mut Writer| {
        let base = w.call(Ty::I64, "unhoisted", &[&place.base]);
        load_pieces(w, &Place { base, ..place.clone() }, words, pieces);
        let fields = get_fields(w, words, pieces);
        for (Tile { factor, .. }, (halves, result)) in tiles.iter().zip(fields.as_chunks().0.iter().zip(&results)) {
            let tile = w.tile_from(factor.side, <[Operand; 2]>::clone(halves));
            w.b.set(result, &tile);
        }
    };
    w.usually(&all_fit, together, apart);
    for (tile, result) in tiles.iter().zip(&results) {
        let value = w.b.get(result);
        w.products.factors.insert(tile.factor, value);
    }
}

pub fn store(w: &mut Writer, value: Value) {
    let Some(place) = &Place::new(w, value) else { return };
    let values_of =
        |w: &Writer, member: &Member| Vec::from_iter(w.program[member.value].args[2..].iter().map(|&it| w.operand(it)));
    let (words, fields) = (&place.words(w), Vec::from_iter(place.group.members.iter().flat_map(|it| values_of(w, it))));
    let wide = |w: &mut Writer| {
        let mut pieces = words.join(&mut w.b, &fields).into_iter();
        for run in &words.runs {
            let (start, ty) = (place.address(w, run[0].position), Ty::Vector(run[0].ty(), run.len()));
            let all = (0..run.len()).zip(&mut pieces).fold(Operand::new(ty, "poison"), |all, (index, piece)| {
                w.b.value(ty, format_args!("insertelement {all}, {piece}, i32 {index}"))
            });
            w.b.statement(format_args!("store {all}, {start}, align {}", run.len() as i64 * run[0].size));
        }
    };
    let narrow = |w: &mut Writer| {
        for ((member, field), value) in place.fields().zip(&fields) {
            let target = place.field(w, member, field);
            w.b.statement(format_args!("store {}{value}, {target}", volatile(&member.access)));
        }
    };
    let slow = |w: &mut Writer| {
        for (index, field) in fields.iter().enumerate() {
            let (word, slot) = (w.b.resize(field, Type::I32, false), w.b.at(&w.views.data, 4 * index));
            w.b.statement(format_args!("store {word}, {slot}"));
        }
        place.stray(w);
    };
    place.branch(w, |w| place.widen(w, words, wide, narrow), slow);
}

pub fn atomic(w: &mut Writer, value: Value, atomic: Atomic) -> Operand {
    const ORDER: &str = "syncscope(\"device\") monotonic";
    let instruction = &w.program[value];
    let (ty, size) = (Ty::Scalar(instruction.ty), instruction.ty.bits() / 8);
    let (result, operand) = (zeros(w, [instruction.ty]).remove(0), w.operand(instruction.args[2]));
    let place = Place::new(w, value).expect("an atomic is in no group");
    let fast = |w: &mut Writer| {
        let object = place.address(w, 0);
        let old = match atomic {
            Atomic::Load => w.b.value(ty, format_args!("load atomic {ty}, {object} {ORDER}, align {size}")),
            Atomic::Store => {
                return w.b.statement(format_args!("store atomic {operand}, {object} {ORDER}, align {size}"));
            }
            Atomic::Exchange => w.b.value(ty, format_args!("atomicrmw xchg {object}, {operand} {ORDER}")),
            Atomic::CompareExchange => {
                let expected = w.operand(instruction.args[3]);
                let both = w.b.value(ty, format_args!("cmpxchg {object}, {expected}, {operand} {ORDER} monotonic"));
                w.b.value(ty, format_args!("extractvalue {{{ty}, i1}} {}, 0", both.text))
            }
            Atomic::Update(combine) => {
                let name = combine.name();
                let name = if matches!(combine, Combine::SMin | Combine::SMax) { &name[1..] } else { name };
                let operand =
                    w.b.cast("bitcast", &operand, if combine.is_float() { Type::Float } else { instruction.ty });
                let old = w.b.value(operand.ty, format_args!("atomicrmw {name} {object}, {operand} {ORDER}"));
                w.b.cast("bitcast", &old, instruction.ty)
            }
        };
        w.b.set(&result, &old);
    };
    place.branch(w, fast, |w| place.stray(w));
    w.b.get(&result)
}

fn is_aligned(w: &mut Writer, offset: &Operand, alignment: u64) -> Operand {
    let excess = w.b.with_constant("and", offset, alignment - 1);
    w.b.compare_with("icmp eq", &excess, 0)
}

pub fn fits(
    w: &mut Writer,
    view: &Operand,
    offset: &Operand,
    extent: u64,
    alignment: u64,
    kind: AccessType,
) -> Operand {
    let [extent, alignment, kind] = [extent, alignment, kind as u64].map(|number| Ty::I32.constant(number));
    w.call(Ty::BOOL, "fits", &[view, offset, &extent, &alignment, &kind])
}

/// A variable of each type, which holds 0 unless the access happens.
pub fn zeros(w: &mut Writer, types: impl IntoIterator<Item = Type>) -> Vec<Variable> {
    let variables = Vec::from_iter(types.into_iter().map(|ty| w.b.variable(Ty::Scalar(ty))));
    variables.iter().for_each(|variable| w.b.clear(variable));
    variables
}

pub fn field_alignment(access: &Access, field: &Field) -> u64 {
    1 << (access.alignment | field.offset | MAX_ALIGNMENT).trailing_zeros()
}

pub fn volatile(access: &Access) -> &'static str {
    if access.volatile { "volatile " } else { "" }
}
