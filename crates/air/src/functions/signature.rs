//! The operands of an AIR function, in Metal's terms.

use assay_llvm::{Type, TypeKind, Value};
use assay_module::address_space::{CONSTANT, DEVICE, THREAD, THREADGROUP};

use super::PREFIX;

/// The elements of a `simdgroup_matrix`.
pub const MATRIX: u64 = 64;

/// An operand or a result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Void,
    /// A scalar or a vector: its scalar type, and how many of those it has.
    Numbers(&'static str, u64),
    /// With its address space.
    Pointer(&'static str),
}

impl Operand {
    /// How many components of a vector count. A lane's share of a matrix is its first two elements.
    pub fn used(count: u64) -> u64 {
        if count == MATRIX { 2 } else { count }
    }

    pub fn scalar(self) -> Option<&'static str> {
        if let Self::Numbers(scalar, _) = self { Some(scalar) } else { None }
    }

    pub fn count(self) -> Option<u64> {
        if let Self::Numbers(_, count) = self { Some(count) } else { None }
    }

    /// Its type in Metal, if it is made of numbers.
    pub fn name(self) -> Option<String> {
        let Self::Numbers(scalar, count) = self else { return None };
        Some(if count == 1 { scalar.to_owned() } else { format!("vec<{scalar}, {}>", Self::used(count)) })
    }

    fn of(ty: Type, is_unsigned: bool) -> Option<Self> {
        if let Some(space) = ty.address_space() {
            let spaces = [(THREAD, "thread"), (DEVICE, "device"), (THREADGROUP, "threadgroup"), (CONSTANT, "constant")];
            return spaces.into_iter().find(|&(number, _)| number == space).map(|(_, name)| Self::Pointer(name));
        }
        let (scalar, sign) = (innermost(ty), usize::from(is_unsigned));
        let name = match (scalar.kind(), scalar.int_bits()) {
            (TypeKind::LLVMVoidTypeKind, _) => return Some(Self::Void),
            (TypeKind::LLVMHalfTypeKind, _) => "half",
            (TypeKind::LLVMBFloatTypeKind, _) => "bfloat",
            (TypeKind::LLVMFloatTypeKind, _) => "float",
            (_, Some(1)) => "bool",
            (_, Some(8)) => ["char", "uchar"][sign],
            (_, Some(16)) => ["short", "ushort"][sign],
            (_, Some(32)) => ["int", "uint"][sign],
            (_, Some(64)) => ["long", "ulong"][sign],
            _ => return None,
        };
        Some(Self::Numbers(name, count_of(scalar, ty))).filter(|it| it.count() <= Some(MATRIX))
    }
}

/// The type of the first scalar in a value.
pub fn innermost(ty: Type) -> Type {
    ty.first_part().map_or(ty, innermost)
}

/// How many of these scalars a value has. A pixel comes with a byte, and a vector of the source may have padding.
fn count_of(scalar: Type, ty: Type) -> u64 {
    match ty.part_count() {
        Some(count) if ty.is_struct() => {
            (0..count).map(|index| count_of(scalar, ty.part(index))).fold(0, u64::saturating_add)
        }
        Some(count) => count.saturating_mul(count_of(scalar, ty.part(0))),
        None => (ty == scalar).into(),
    }
}

pub struct Signature {
    /// The words of its name between dots, after `air`.
    pub words: Vec<String>,
    pub operands: Vec<Operand>,
    pub result: Operand,
    /// Whether the function in Metal writes its result through a pointer.
    has_parts: bool,
}

impl Signature {
    pub fn of(function: Value) -> Option<Self> {
        let symbol = function.name();
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '_' || letter == '.';
        let name = symbol.strip_prefix(PREFIX).filter(|name| name.chars().all(is_plain))?;
        let words = Vec::from_iter(name.split('.').map(str::to_owned));
        // An integer has no sign in LLVM, so the name gives it. A conversion has that of its result first.
        let mut signs = words.iter().filter(|word| ["s", "u", "f"].contains(&word.as_str())).map(|word| word == "u");
        let result_is_unsigned = signs.next().unwrap_or(false);
        let is_unsigned = signs.next().unwrap_or(result_is_unsigned);
        let operand = |(place, value): (usize, Value)| match function.copied_type(place) {
            Some(copied) => Operand::of(copied, is_unsigned).filter(|it| it.count() > Some(1)),
            None => Operand::of(value.ty(), is_unsigned).filter(|it| (it.count() > Some(1)) == value.ty().is_vector()),
        };
        let operands = function.parameters().enumerate().map(operand).collect::<Option<_>>()?;
        let result = function.value_type()?.result()?;
        let has_parts = result.part_count().is_some();
        Some(Self { words, operands, result: Operand::of(result, result_is_unsigned)?, has_parts })
    }

    pub fn tests_a_pointer(&self) -> bool {
        matches!((&self.operands[..], self.result), ([Operand::Pointer(_)], Operand::Numbers("bool", 1)))
    }

    pub fn is_coherent(&self) -> bool {
        self.words.iter().any(|word| word == "device_coherent" || word == "system_coherent")
    }

    /// Whether the function in Metal also takes the thread's record of its copies, as `copies`.
    pub fn is_asynchronous(&self) -> bool {
        self.words[0].starts_with("simdgroup_async_copy") || self.words[0] == "wait_simdgroup_events"
    }

    /// Whether it is an asynchronous copy whose target is device memory.
    pub fn copies_to_device(&self) -> bool {
        let target = self.operands.iter().find(|operand| matches!(operand, Operand::Pointer(_)));
        self.is_asynchronous() && target == Some(&Operand::Pointer("device"))
    }

    /// The names of the scalars of an operand.
    pub fn scalars(&self, place: usize) -> Vec<String> {
        let count = self.operands.get(place).map_or(0, |operand| operand.count().map_or(1, Operand::used));
        (0..count).map(|index| format!("a{place}_{index}")).collect()
    }

    /// An operand as an expression.
    pub fn argument(&self, place: usize) -> Option<String> {
        let scalars = self.scalars(place).join(", ");
        Some(match *self.operands.get(place)? {
            vector @ Operand::Numbers(_, 2..) => format!("{}({scalars})", vector.name()?),
            _ => scalars,
        })
    }

    /// The function of this name that gives the value of `expression`, on one line.
    pub fn definition(&self, name: &str, expression: &str) -> String {
        let mut parameters = Vec::new();
        for (place, operand) in self.operands.iter().enumerate() {
            let ty = match operand {
                Operand::Pointer(space) => format!("{space} void*"),
                other => other.scalar().unwrap_or("void").to_owned(),
            };
            parameters.extend(self.scalars(place).into_iter().map(|scalar| format!("{ty} {scalar}")));
        }
        parameters.extend(self.is_asynchronous().then(|| "thread air::Copies& copies".to_owned()));
        let (result, body) = match self.result {
            Operand::Void => ("void", format!("{expression};")),
            Operand::Pointer(_) => ("ulong", format!("return {expression};")),
            Operand::Numbers(scalar, _) if !self.has_parts => (scalar, format!("return {expression};")),
            Operand::Numbers(scalar, count) => {
                parameters.push(format!("thread {scalar}* result"));
                let part = |index| if count == 1 { "value".to_owned() } else { format!("value[{index}]") };
                let stores = (0..Operand::used(count)).map(|index| format!(" result[{index}] = {};", part(index)));
                ("void", format!("auto value = {expression};{}", String::from_iter(stores)))
            }
        };
        format!("extern \"C\" {result} {name}({}) {{ {body} }}", parameters.join(", "))
    }
}
