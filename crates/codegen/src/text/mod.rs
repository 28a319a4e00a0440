//! Writes LLVM IR as text. LLVM's parser turns a mistake into an error, where its builder API would crash.

mod arithmetic;

use std::fmt::{self, Display, Write};
use std::rc::Rc;

use assay_engine::SIMD_WIDTH;
use assay_ir::Type;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;

/// The attribute of a function in which subnormal floats count as zero, and its value.
pub const FLUSHING: (&str, &str) = ("denormal-fp-math-f32", "preserve-sign,preserve-sign");

/// Parses and verifies what a back end wrote, for an engine to compile.
pub fn parse<'c>(context: &'c Context, text: &str) -> Result<Module<'c>, String> {
    let buffer = MemoryBuffer::create_from_memory_range_copy(text.as_bytes(), "kernel");
    let module = context.create_module_from_ir(buffer).map_err(|error| error.to_string())?;
    module.verify().map_err(|error| error.to_string())?;
    Ok(module)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ty {
    Scalar(Type),
    Vector(Type, usize),
    Pointer,
}

impl Ty {
    pub const VOID: Ty = Ty::Scalar(Type::Void);
    pub const BOOL: Ty = Ty::Scalar(Type::BOOL);
    pub const I32: Ty = Ty::Scalar(Type::I32);
    pub const I64: Ty = Ty::Scalar(Type::I64);

    /// A value for each lane.
    pub const fn lanes(element: Type) -> Ty {
        Ty::Vector(element, SIMD_WIDTH)
    }

    pub fn element(self) -> Type {
        match self {
            Ty::Scalar(element) | Ty::Vector(element, _) => element,
            Ty::Pointer => Type::I64,
        }
    }

    pub fn length(self) -> usize {
        if let Ty::Vector(_, length) = self { length } else { 1 }
    }

    /// As many values, of another type.
    pub fn with(self, element: Type) -> Ty {
        if let Ty::Vector(_, length) = self { Ty::Vector(element, length) } else { Ty::Scalar(element) }
    }

    /// Its part of the name of an overloaded intrinsic.
    pub fn suffix(self) -> String {
        match self {
            Ty::Scalar(Type::Int(bits)) => format!("i{bits}"),
            Ty::Scalar(float) => format!("f{}", float.bits()),
            Ty::Vector(element, length) => format!("v{length}{}", Ty::Scalar(element).suffix()),
            Ty::Pointer => "p0".to_owned(),
        }
    }

    /// A constant with these bits in every element.
    pub fn constant(self, bits: u64) -> Operand {
        let element = self.element();
        let scalar = match element {
            Type::Double => format!("0x{bits:016X}"),
            Type::Float if f32::from_bits(bits as u32).is_finite() => {
                format!("0x{:016X}", f64::from(f32::from_bits(bits as u32)).to_bits())
            }
            Type::Float => format!("bitcast (i32 {} to float)", bits as u32),
            Type::BOOL => (bits & 1 == 1).to_string(),
            _ => element.signed(bits).to_string(),
        };
        let is_vector = matches!(self, Ty::Vector(..));
        Operand::new(self, if is_vector { format!("splat ({} {scalar})", Ty::Scalar(element)) } else { scalar })
    }

    /// A constant with this number in every element of a float or double type.
    pub fn real(self, number: f64) -> Operand {
        self.constant(if self.element() == Type::Float { (number as f32).to_bits().into() } else { number.to_bits() })
    }
}

impl Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Ty::Scalar(scalar) => scalar.fmt(out),
            Ty::Vector(element, length) => write!(out, "<{length} x {}>", Ty::Scalar(element)),
            Ty::Pointer => out.write_str("ptr"),
        }
    }
}

/// A constant or a result. It prints with its type.
#[derive(Clone, PartialEq)]
pub struct Operand {
    pub ty: Ty,
    pub text: Rc<str>,
}

impl Operand {
    pub fn new(ty: Ty, text: impl Into<Rc<str>>) -> Self {
        Self { ty, text: text.into() }
    }

    pub fn is_constant(&self) -> bool {
        !self.text.starts_with('%')
    }

    /// A constant vector of integers.
    pub fn sequence(element: Type, items: impl IntoIterator<Item = i64>) -> Self {
        let items: Vec<_> = items.into_iter().map(|item| Ty::Scalar(element).constant(item as u64)).collect();
        Self::new(Ty::Vector(element, items.len()), format!("<{}>", list(&items)))
    }
}

impl Display for Operand {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.ty, self.text)
    }
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

#[derive(Clone, Copy)]
pub struct Label(u32);

impl Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "%b{}", self.0)
    }
}

/// Mutable storage that LLVM promotes to SSA form.
#[derive(Clone)]
pub struct Variable {
    pointer: Operand,
    ty: Ty,
}

impl Variable {
    pub fn ty(&self) -> Ty {
        self.ty
    }
}

/// A place between two statements.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Position(usize);

/// The body of one function.
#[derive(Default)]
pub struct Builder {
    variables: String,
    body: String,
    insertions: Vec<(Position, String)>,
    names: u32,
}

impl Builder {
    pub fn position(&self) -> Position {
        Position(self.body.len())
    }

    /// Adds statements at an earlier position.
    pub fn insert(&mut self, position: Position, write: impl FnOnce(&mut Self)) {
        let body = std::mem::take(&mut self.body);
        write(self);
        self.insertions.push((position, std::mem::replace(&mut self.body, body)));
    }

    /// All its statements, with the variables first.
    pub fn finish(mut self) -> String {
        self.insertions.sort_by_key(|(position, _)| position.0);
        let (mut text, mut done) = (self.variables, 0);
        for (Position(at), statements) in self.insertions {
            text.extend([&self.body[std::mem::replace(&mut done, at)..at], &statements]);
        }
        text + &self.body[done..]
    }

    pub fn statement(&mut self, text: impl Display) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.body, "  {text}");
    }

    fn name(&mut self, ty: Ty) -> Operand {
        self.names += 1;
        Operand::new(ty, format!("%v{}", self.names))
    }

    pub fn value(&mut self, ty: Ty, text: impl Display) -> Operand {
        let result = self.name(ty);
        self.statement(format_args!("{} = {text}", result.text));
        result
    }

    pub fn variable(&mut self, ty: Ty) -> Variable {
        let pointer = self.name(Ty::Pointer);
        let _ = writeln!(self.variables, "  {} = alloca {ty}", pointer.text);
        Variable { pointer, ty }
    }

    /// A pointer to this many bytes on the stack.
    pub fn reserve(&mut self, bytes: u64) -> Operand {
        let pointer = self.name(Ty::Pointer);
        let _ = writeln!(self.variables, "  {} = alloca [{bytes} x i8], align 16", pointer.text);
        pointer
    }

    pub fn get(&mut self, variable: &Variable) -> Operand {
        self.value(variable.ty, format_args!("load {}, {}", variable.ty, variable.pointer))
    }

    pub fn set(&mut self, variable: &Variable, value: &Operand) {
        self.statement(format_args!("store {value}, {}", variable.pointer));
    }

    pub fn clear(&mut self, variable: &Variable) {
        self.set(variable, &variable.ty.constant(0));
    }

    pub fn label(&mut self) -> Label {
        self.names += 1;
        Label(self.names)
    }

    pub fn begin(&mut self, label: Label) {
        let _ = writeln!(self.body, "b{}:", label.0);
    }

    pub fn jump(&mut self, to: Label) {
        self.statement(format_args!("br label {to}"));
    }

    pub fn branch(&mut self, condition: &Operand, yes: Label, no: Label) {
        self.statement(format_args!("br {condition}, label {yes}, label {no}"));
    }

    /// Goes on if the condition holds, as it nearly always does.
    pub fn expect(&mut self, condition: &Operand, otherwise: Label) {
        let next = self.label();
        self.statement(format_args!(
            "br {condition}, label {next}, label {otherwise}, !prof !{{!\"branch_weights\", i32 2000, i32 1}}"
        ));
        self.begin(next);
    }

    pub fn binary(&mut self, op: &str, left: &Operand, right: &Operand) -> Operand {
        self.value(left.ty, format_args!("{op} {left}, {}", right.text))
    }

    pub fn with_constant(&mut self, op: &str, left: &Operand, right: u64) -> Operand {
        self.binary(op, left, &left.ty.constant(right))
    }

    /// `test` is, for example, `icmp ult`.
    pub fn compare(&mut self, test: &str, left: &Operand, right: &Operand) -> Operand {
        self.value(left.ty.with(Type::BOOL), format_args!("{test} {left}, {}", right.text))
    }

    pub fn compare_with(&mut self, test: &str, left: &Operand, right: u64) -> Operand {
        self.compare(test, left, &left.ty.constant(right))
    }

    /// Whether every condition holds.
    pub fn all(&mut self, conditions: &[Operand]) -> Operand {
        conditions
            .iter()
            .cloned()
            .reduce(|all, next| self.binary("and", &all, &next))
            .unwrap_or_else(|| Ty::BOOL.constant(1))
    }

    pub fn select(&mut self, condition: &Operand, yes: &Operand, no: &Operand) -> Operand {
        self.value(yes.ty, format_args!("select {condition}, {yes}, {no}"))
    }

    /// Converts each element.
    pub fn cast(&mut self, op: &str, value: &Operand, to: Type) -> Operand {
        let to = value.ty.with(to);
        if to == value.ty { value.clone() } else { self.value(to, format_args!("{op} {value} to {to}")) }
    }

    pub fn resize(&mut self, value: &Operand, to: Type, signed: bool) -> Operand {
        let extend = if signed { "sext" } else { "zext" };
        self.cast(if to.bits() < value.ty.element().bits() { "trunc" } else { extend }, value, to)
    }

    /// A bit per lane, from a vector of conditions.
    pub fn pack(&mut self, conditions: &Operand) -> Operand {
        self.value(Ty::I32, format_args!("bitcast {conditions} to i32"))
    }

    /// A vector of conditions, from a bit per lane. Without mask registers, LLVM may do a plain cast bit by bit.
    pub fn unpack(&mut self, mask: &Operand) -> Operand {
        self.unpack_lanes(mask, 0..SIMD_WIDTH)
    }

    /// A vector of conditions, from the bits of these lanes in this order.
    pub fn unpack_lanes(&mut self, mask: &Operand, lanes: impl Iterator<Item = usize>) -> Operand {
        let bits = Operand::sequence(Type::I32, lanes.map(|lane| 1 << lane));
        let masks = self.repeat(mask, bits.ty.length());
        let own = self.binary("and", &masks, &bits);
        self.compare_with("icmp ne", &own, 0)
    }

    pub fn extract(&mut self, vector: &Operand, lane: &Operand) -> Operand {
        self.value(Ty::Scalar(vector.ty.element()), format_args!("extractelement {vector}, {lane}"))
    }

    /// Picks from the elements of both vectors, the second's after the first's.
    pub fn shuffle(&mut self, first: &Operand, second: &Operand, picks: impl IntoIterator<Item = usize>) -> Operand {
        let picks = Operand::sequence(Type::I32, picks.into_iter().map(|pick| pick as i64));
        self.value(picks.ty.with(first.ty.element()), format_args!("shufflevector {first}, {second}, {picks}"))
    }

    pub fn pick(&mut self, vector: &Operand, picks: impl IntoIterator<Item = usize>) -> Operand {
        self.shuffle(vector, &Operand::new(vector.ty, "poison"), picks)
    }

    /// Picks from the elements of several vectors of 32. It takes them in one at a time, as LLVM would go lane by lane
    /// through a shuffle of more.
    pub fn pick_among(&mut self, vectors: &[Operand], picks: &[usize]) -> Operand {
        let first = picks[0] / SIMD_WIDTH;
        let mut picked = self.pick(&vectors[first], (0..SIMD_WIDTH).map(|at| picks[at % picks.len()] % SIMD_WIDTH));
        for (index, vector) in vectors.iter().enumerate() {
            let own = |at: usize| picks.get(at).filter(|&pick| pick / SIMD_WIDTH == index);
            if index != first && (0..SIMD_WIDTH).any(|at| own(at).is_some()) {
                let next = (0..SIMD_WIDTH).map(|at| own(at).map_or(at, |pick| SIMD_WIDTH + pick % SIMD_WIDTH));
                picked = self.shuffle(&picked, vector, next);
            }
        }
        if picks.len() == SIMD_WIDTH { picked } else { self.pick(&picked, 0..picks.len()) }
    }

    pub fn repeat(&mut self, scalar: &Operand, length: usize) -> Operand {
        let ty = Ty::Vector(scalar.ty.element(), length);
        let first = self.value(ty, format_args!("insertelement {ty} poison, {scalar}, i32 0"));
        self.value(ty, format_args!("shufflevector {first}, {ty} poison, <{length} x i32> zeroinitializer"))
    }

    pub fn splat(&mut self, scalar: &Operand) -> Operand {
        self.repeat(scalar, SIMD_WIDTH)
    }

    /// Joins vectors of one length, whose number is a power of two.
    pub fn concatenate(&mut self, parts: &[Operand]) -> Operand {
        if let [whole] = parts {
            return whole.clone();
        }
        let (first, second) = parts.split_at(parts.len() / 2);
        let (first, second) = (self.concatenate(first), self.concatenate(second));
        self.shuffle(&first, &second, 0..first.ty.length() * 2)
    }

    pub fn offset(&mut self, pointer: &Operand, bytes: &Operand) -> Operand {
        self.value(Ty::Pointer, format_args!("getelementptr i8, {pointer}, {bytes}"))
    }

    pub fn at(&mut self, pointer: &Operand, bytes: usize) -> Operand {
        if bytes == 0 { pointer.clone() } else { self.offset(pointer, &Ty::I64.constant(bytes as u64)) }
    }

    pub fn load(&mut self, ty: Ty, pointer: &Operand) -> Operand {
        self.value(ty, format_args!("load {ty}, {pointer}, align 1"))
    }

    /// Loads a member that does not change while the SIMD-group runs.
    pub fn fixed(&mut self, ty: Ty, structure: &Operand, offset: usize) -> Operand {
        let pointer = self.at(structure, offset);
        self.value(ty, format_args!("load {ty}, {pointer}, align 1, !invariant.load !{{}}"))
    }

    pub fn store(&mut self, value: &Operand, pointer: &Operand) {
        self.statement(format_args!("store {value}, {pointer}, align 1"));
    }

    /// `callee` is `@name` or a pointer.
    pub fn call(&mut self, ty: Ty, callee: &str, arguments: &[&Operand]) -> Operand {
        let call = format!("call {ty} {callee}({})", list(arguments));
        if ty == Ty::VOID {
            self.statement(call);
            return Operand::new(ty, "");
        }
        self.value(ty, call)
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument. LLVM's parser declares it.
    pub fn intrinsic(&mut self, ty: Ty, name: &str, arguments: &[&Operand]) -> Operand {
        let callee = format!("@llvm.{name}.{}", arguments[0].ty.suffix());
        self.call(ty, &callee, arguments)
    }
}
