//! Routines that are too long to repeat at each use. Their text is in the `.ll` files here, with `$NAME` for blanks.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem::offset_of;

use assay_engine::SIMD_WIDTH;

use super::Widener;
use super::runs::Runs;
use crate::abi::Region;
use crate::ir::Type;
use crate::text::{Builder, Operand, Ty};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Routine {
    /// Of this many bytes per lane.
    Gather(u64),
    /// Of four words per lane. It gives all lanes' first words, then their second, and so on.
    GatherQuads,
    /// Of one vector, from this many rows.
    Load(Runs, usize),
    /// Of this many bytes per lane.
    Scatter(u64),
    /// An atomic addition in every lane, to memory that other workers share or not.
    Count {
        shared: bool,
        gives_olds: bool,
    },
    NoteWrites,
    /// Not code, but the contents of a constant, for LLVM to read what it can at once.
    Table(usize, Vec<u8>),
    Span,
    Permute,
    Divide {
        bits: u32,
        signed: bool,
    },
}

impl Widener<'_> {
    pub(super) fn routine(&mut self, routine: Routine, result: Ty, arguments: &[&Operand]) -> Operand {
        let name = routine.name();
        self.support.extend(std::iter::successors(Some(routine), Routine::callee));
        self.b.call(result, &name, arguments)
    }

    /// The address of a slot, if it is a small constant.
    pub(super) fn table(&mut self, slot: usize) -> Option<Operand> {
        let table = Routine::Table(slot, self.program.slots[slot].small_contents()?.to_vec());
        let address = Operand::new(Ty::Pointer, table.name());
        self.support.insert(table);
        Some(address)
    }
}

impl Routine {
    /// The other routine that it calls, if any.
    fn callee(&self) -> Option<Routine> {
        match *self {
            Routine::Divide { bits: 64, signed } => Some(Routine::Divide { bits: 32, signed }),
            _ => None,
        }
    }

    fn name(&self) -> String {
        match *self {
            Routine::GatherQuads => "@gather.quads".to_owned(),
            Routine::Load(ref runs, rows) => {
                format!("@load.{rows}.{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(runs))
            }
            Routine::Gather(size) => format!("@gather.{size}"),
            Routine::Scatter(size) => format!("@scatter.{size}"),
            Routine::Count { shared, gives_olds } => format!("@count.{shared}.{gives_olds}"),
            Routine::Table(slot, _) => format!("@table.{slot}"),
            Routine::NoteWrites => "@note_writes".to_owned(),
            Routine::Span => "@span".to_owned(),
            Routine::Permute => "@permute".to_owned(),
            Routine::Divide { bits, signed } => format!("@{}div.{bits}", sign(signed)),
        }
    }

    pub fn definition(&self) -> String {
        let sized = |text: &str, size: u64| {
            let steps = Operand::sequence(Type::I32, (0..SIMD_WIDTH as i64).map(|lane| lane * size as i64));
            text.replace("$BITS", &(size * 8).to_string())
                .replace("$STEPS", &steps.text)
                .replace("$AHEAD", &super::shared::AHEAD.to_string())
        };
        let text = match *self {
            Routine::GatherQuads => gather_quads(),
            Routine::Load(ref runs, rows) => load(runs, rows),
            Routine::Gather(size) => sized(&include_str!("gather.ll").replace("$FETCH", &fetch_ahead()), size),
            Routine::Scatter(size) => sized(include_str!("scatter.ll"), size),
            Routine::Count { shared, gives_olds } => count(shared, gives_olds),
            Routine::Table(_, ref bytes) => {
                let text: String = bytes.iter().map(|byte| format!("\\{byte:02X}")).collect();
                format!("$NAME = private constant [{} x i8] c\"{text}\", align 64\n", bytes.len())
            }
            Routine::NoteWrites => include_str!("note_writes.ll")
                .replace("$FROM", &offset_of!(Region, written_from).to_string())
                .replace("$TO", &offset_of!(Region, written_to).to_string())
                .replace("$BYTES", &offset_of!(Region, written_bytes).to_string()),
            Routine::Span => include_str!("span.ll").to_owned(),
            Routine::Permute => include_str!("permute.ll").to_owned(),
            Routine::Divide { bits: 32, signed } => include_str!("divide_32.ll").replace("$S", sign(signed)),
            Routine::Divide { signed, .. } => include_str!("divide_64.ll").replace("$S", sign(signed)),
        };
        text.replace("$NAME", &self.name()).replace("$ACTIVE", &active_lanes())
    }
}

/// Instructions that make the vector `%active` from the bits of `%mask`.
fn active_lanes() -> String {
    let mut b = Builder::default();
    let active = b.unpack(&Operand::new(Ty::I32, "%mask"));
    b.finish().replace(&*active.text, "%active")
}

/// Instructions that fetch ahead of some lanes of `%places`.
fn fetch_ahead() -> String {
    let fetch = |lane| {
        format!(
            "  %place.{lane} = extractelement <32 x ptr> %places, i32 {lane}
  %ahead.{lane} = getelementptr i8, ptr %place.{lane}, i32 $AHEAD
  call void @llvm.prefetch.p0(ptr %ahead.{lane}, i32 0, i32 3, i32 1)\n"
        )
    };
    (0..SIMD_WIDTH).step_by(8).map(fetch).collect()
}

fn sign(signed: bool) -> &'static str {
    if signed { "s" } else { "u" }
}

/// A function that only reads through its parameters.
fn reader(parameters: &[Operand], b: Builder, result: &Operand) -> String {
    let parameters = Vec::from_iter(parameters.iter().map(Operand::to_string)).join(", ");
    let attributes = "noinline nounwind willreturn memory(argmem: read)";
    format!("define internal {} $NAME({parameters}) {attributes} {{\n{}  ret {result}\n}}\n", result.ty, b.finish())
}

fn load(runs: &Runs, rows: usize) -> String {
    let rows = Vec::from_iter((0..rows).map(|row| Operand::new(Ty::Pointer, format!("%row.{row}"))));
    let mut b = Builder::default();
    let vector = runs.load(&mut b, &rows).remove(0);
    reader(&rows, b, &vector)
}

/// Inactive lanes read what an active one does.
fn gather_quads() -> String {
    let parameters = [(Ty::Pointer, "%host"), (Ty::lanes(Type::I32), "%offsets"), (Ty::I32, "%mask")];
    let parameters = parameters.map(|(ty, name)| Operand::new(ty, name));
    let ([host, offsets, mask], mut b) = (&parameters, Builder::default());
    let lowest = b.intrinsic(Ty::I32, "cttz", &[mask, &Ty::BOOL.constant(1)]);
    let inside = b.extract(offsets, &lowest);
    let (active, inside) = (b.unpack(mask), b.splat(&inside));
    let safe = b.select(&active, offsets, &inside);
    let quad = |lane: usize| {
        let offset = b.extract(&safe, &Ty::I32.constant(lane as u64));
        let place = b.offset(host, &offset);
        b.load(Ty::Vector(Type::I32, 4), &place)
    };
    let quads = Vec::from_iter((0..SIMD_WIDTH).map(quad));
    let vectors = Vec::from_iter(quads.chunks(SIMD_WIDTH / 4).map(|quads| b.concatenate(quads)));
    let word = |word| b.pick_among(&vectors, &Vec::from_iter((0..SIMD_WIDTH).map(|lane| lane * 4 + word)));
    let words = Vec::from_iter((0..4).map(word));
    let all = b.concatenate(&words);
    reader(&parameters, b, &all)
}

/// Adds each lane's operand to the word at its offset, which has been checked. It may return the old values.
fn count(shared: bool, gives_olds: bool) -> String {
    let ty = Ty::lanes(Type::I32);
    let [host, offsets, operands] =
        [(Ty::Pointer, "%host"), (ty, "%offsets"), (ty, "%operands")].map(|(ty, name)| Operand::new(ty, name));
    let mut b = Builder::default();
    // Lanes are quicker to take from memory than from vectors.
    let arrays = [&offsets, &operands].map(|vector| {
        let array = b.reserve(4 * SIMD_WIDTH as u64);
        b.statement(format_args!("store volatile {vector}, {array}, align 16"));
        array
    });
    let olds = (0..SIMD_WIDTH).fold(ty.constant(0), |olds, lane| {
        let [offset, operand] = arrays.each_ref().map(|array| {
            let place = b.at(array, 4 * lane);
            b.value(Ty::I32, format_args!("load volatile i32, {place}"))
        });
        let offset = b.resize(&offset, Type::I64, false);
        let place = b.offset(&host, &offset);
        let old = if shared {
            b.value(Ty::I32, format_args!("atomicrmw add {place}, {operand} monotonic, align 4"))
        } else {
            let old = b.load(Ty::I32, &place);
            let new = b.binary("add", &old, &operand);
            b.store(&new, &place);
            old
        };
        if gives_olds { b.value(ty, format_args!("insertelement {olds}, {old}, i32 {lane}")) } else { olds }
    });
    format!(
        "define internal {ty} $NAME({host}, {offsets}, {operands}) noinline nounwind {{\n{}  ret {olds}\n}}\n",
        b.finish()
    )
}
