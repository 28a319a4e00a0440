//! The text form of a program, for snapshots, dumps and the verifier's messages.
//!
//! ```text
//! slot0 = argument 0
//! block0:
//!     v1: i32 = thread_position_in_grid.x
//!     v2: i64 = zext v1
//!     v4: i64 = mul v2, 4
//!     store {4} align 4 slot0, v4, 7
//!     return
//! ```
//!
//! Constants and origins are written where they are used. `{4, 4@4}` lists the size and the offset of each field of an
//! access. What the program's tables say of an instruction follows a `;`, and so does its line with `{:#}`.

use std::fmt::{self, Display, Formatter};

use crate::{
    Access, Atomic, Block, Cast, Check, CrossLane, Event, Guard, Op, Predicate, Program, Record, Slot, Storage, Type,
    Value,
};

impl Display for Program {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for (index, slot) in self.slots.iter().enumerate() {
            writeln!(out, "slot{index} = {slot}")?;
        }
        for block in self.block_ids() {
            let data = &self[block];
            match &data.predecessors[..] {
                [] => writeln!(out, "{block}:")?,
                from => writeln!(out, "{block}: ; from {}", list(from))?,
            }
            for &value in data.body.iter().filter(|&&value| !matches!(self[value].op, Op::Constant(_) | Op::Origin(_)))
            {
                writeln!(out, "    {}", instruction(self, value, out.alternate()))?;
            }
            match (data.condition, &data.successors[..]) {
                (Some(condition), to) => writeln!(out, "    branch {}, {}", operand(self, condition), list(to))?,
                (None, []) => writeln!(out, "    return")?,
                (None, to) => writeln!(out, "    jump {}", list(to))?,
            }
        }
        Ok(())
    }
}

pub(crate) fn instruction(program: &Program, value: Value, with_line: bool) -> String {
    let data = &program[value];
    let result = match data.ty {
        Type::Void if matches!(data.op, Op::Load(_) | Op::LoadTaint { .. }) => format!("{value} = "),
        Type::Void => String::new(),
        ty => format!("{value}: {ty} = "),
    };
    let text = format!("{result}{} {}", data.op, list(data.args.iter().map(|&arg| operand(program, arg))));
    let mut notes = notes(program, value);
    let position = program.locations.get(data.location.0 as usize).and_then(|stack| stack.first());
    notes.extend(position.filter(|_| with_line).map(|position| format!("line {}", position.line)));
    if notes.is_empty() { text.trim_end().to_owned() } else { format!("{} ; {}", text.trim_end(), list(notes)) }
}

fn notes(program: &Program, value: Value) -> Vec<String> {
    let (record, atomic) = (program.records.get(&value), program.atomic_uses.get(&value));
    let flags = [
        (program.signed.contains(&value), "signed"),
        (record == Some(&Record::Copy), "record"),
        (record == Some(&Record::Part), "part of a record"),
        (program.race_free_loads.contains(&value), "race-free"),
        (program.waits.contains(&value), "busy wait"),
        (atomic.is_some_and(|atomic| atomic.is_guarded), "guarded"),
        (atomic.is_some_and(|atomic| atomic.takes_work), "takes work"),
        (atomic.is_some_and(|atomic| atomic.is_plain), "counts as plain"),
    ];
    let role = atomic.map(|atomic| format!("{:?}", atomic.role).to_lowercase());
    role.into_iter().chain(flags.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned())).collect()
}

fn operand(program: &Program, value: Value) -> String {
    let Some(data) = program.values.get(value.0 as usize) else { return value.to_string() };
    match (&data.op, data.ty) {
        (&Op::Constant(bits), Type::BOOL) => (bits == 1).to_string(),
        (&Op::Constant(bits), Type::Float) => format!("{:?}", f32::from_bits(bits as u32)),
        (&Op::Constant(bits), Type::Double) => format!("{:?}", f64::from_bits(bits)),
        (&Op::Constant(bits), ty) if ty.signed(bits).unsigned_abs() > 0xffff => format!("{bits:#x}"),
        (&Op::Constant(bits), ty) => ty.signed(bits).to_string(),
        (Op::Origin(slot), _) => format!("slot{slot}"),
        _ => value.to_string(),
    }
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}

impl Display for Value {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "v{}", self.0)
    }
}

impl Display for Block {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "block{}", self.0)
    }
}

/// Types are spelled as in LLVM.
impl Display for Type {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Type::Void => out.write_str("void"),
            Type::Int(bits) => write!(out, "i{bits}"),
            Type::Half => out.write_str("half"),
            Type::Float => out.write_str("float"),
            Type::Double => out.write_str("double"),
        }
    }
}

impl Display for Slot {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Slot { name, length, .. } = self;
        match self.storage {
            Storage::Argument(place) if self.is_threadgroup => write!(out, "threadgroup argument {place}"),
            Storage::Argument(place) => write!(out, "argument {place}"),
            Storage::Threadgroup => write!(out, "threadgroup {name:?}, {length} bytes"),
            Storage::Constant(_) => write!(out, "constant {name:?}, {length} bytes"),
            Storage::Private { offset, granule } => {
                write!(out, "private {name:?}, {length} bytes at {offset}, granule {granule}")
            }
        }
    }
}

impl Display for Access {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let fields = self.fields.iter().map(|field| match field.offset {
            0 => field.size.to_string(),
            offset => format!("{}@{offset}", field.size),
        });
        let flag = |is_set, name| if is_set { name } else { "" };
        let (volatile, coherent) = (flag(self.volatile, "volatile "), flag(self.coherent, "coherent "));
        write!(out, "{volatile}{coherent}{{{}}} align {}", list(fields), self.alignment)
    }
}

impl Display for Op {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Op::Constant(bits) => write!(out, "constant {bits:#x}"),
            Op::Attribute(attribute, axis) => match ["x", "y", "z"].get(*axis).filter(|_| attribute.has_dimensions()) {
                Some(axis) => write!(out, "{}.{axis}", attribute.name()),
                None => out.write_str(attribute.name()),
            },
            Op::Origin(slot) => write!(out, "origin slot{slot}"),
            Op::Start(slot) => write!(out, "start slot{slot}"),
            Op::Phi => out.write_str("phi"),
            Op::Binary(binary) => out.write_str(binary.name()),
            Op::Compare(Predicate::Int(predicate)) => write!(out, "icmp.{}", predicate.name()),
            Op::Compare(Predicate::Float(predicate)) => write!(out, "fcmp.{}", predicate.name()),
            Op::Cast(cast) => out.write_str(cast_name(*cast)),
            Op::Select => out.write_str("select"),
            Op::Math(math) => write!(out, "math.{}", math.name()),
            Op::CrossLane(op) => op.fmt(out),
            Op::Load(access) => write!(out, "load {access}"),
            Op::Field(index) => write!(out, "field.{index}"),
            Op::Store(access) => write!(out, "store {access}"),
            Op::Atomic(Atomic::Load) => out.write_str("atomic.load"),
            Op::Atomic(Atomic::Store) => out.write_str("atomic.store"),
            Op::Atomic(Atomic::Exchange) => out.write_str("atomic.exchange"),
            Op::Atomic(Atomic::CompareExchange) => out.write_str("atomic.compare_exchange"),
            Op::Atomic(Atomic::Update(combine)) => write!(out, "atomic.{}", combine.name()),
            Op::Barrier => out.write_str("barrier"),
            Op::Fence => out.write_str("fence"),
            Op::Count(counter) => {
                write!(
                    out,
                    "count{}({} += {})",
                    if counter.is_per_simdgroup { ".once" } else { "" },
                    counter.number,
                    counter.weight
                )
            }
            Op::LogArgument => out.write_str("log_argument"),
            Op::Log(call) => write!(out, "log({:?})", call.format),
            Op::Unset(variable) => write!(out, "unset({variable})"),
            Op::Declare { size, variable } => write!(out, "declare({variable}, {size} bytes)"),
            Op::Padding(mask) => write!(out, "padding({mask:#x})"),
            Op::Check(Check::Subscript(array, _)) => write!(out, "check.subscript({}[{}])", array.name, array.length),
            Op::Check(Check::AllLanes) => out.write_str("check.all_lanes"),
            Op::Check(Check::LaneId(width)) => write!(out, "check.lane_id({width})"),
            Op::Check(Check::FastMath(reliance)) => write!(out, "check.fast_math({reliance:?})"),
            Op::Check(Check::Result(ty)) => write!(out, "check.result({ty:?})"),
            Op::Notice(Event::Subscript(array, _)) => write!(out, "notice Subscript({}[{}])", array.name, array.length),
            Op::Notice(event) => write!(out, "notice {event:?}"),
            Op::Guard(Guard::Condition) => out.write_str("guard"),
            Op::Guard(Guard::InactiveLane) => out.write_str("guard.inactive_lane"),
            Op::Guard(Guard::Overflow(binary)) => write!(out, "guard.overflow.{}", binary.name()),
            Op::LoadTaint { access, is_per_lane } => {
                write!(out, "load_taint{} {access}", if *is_per_lane { ".per_lane" } else { "" })
            }
            Op::StoreTaint { access, accumulates } => {
                write!(out, "store_taint{} {access}", if *accumulates { ".accumulate" } else { "" })
            }
        }
    }
}

impl Display for CrossLane {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            CrossLane::Ballot => out.write_str("ballot"),
            CrossLane::Shuffle => out.write_str("shuffle"),
            CrossLane::Reduce(combine, width) => write!(out, "reduce.{}({width})", combine.name()),
            CrossLane::Prefix { combine, width, inclusive } => {
                write!(out, "prefix_{}.{}({width})", if inclusive { "inclusive" } else { "exclusive" }, combine.name())
            }
            CrossLane::MatrixMultiply(element) => write!(out, "matrix_multiply.{element}"),
        }
    }
}

fn cast_name(cast: Cast) -> &'static str {
    match cast {
        Cast::Trunc => "trunc",
        Cast::ZExt => "zext",
        Cast::SExt => "sext",
        Cast::Bits => "bitcast",
        Cast::FloatToInt { signed: true } => "fptosi",
        Cast::FloatToInt { signed: false } => "fptoui",
        Cast::IntToFloat { signed: true } => "sitofp",
        Cast::IntToFloat { signed: false } => "uitofp",
        Cast::Resize => "fresize",
        Cast::HalfToFloat => "half_to_float",
        Cast::FloatToHalf => "float_to_half",
    }
}
