//! What a compiled source declares, as plain data.

use std::collections::BTreeMap;

use assay_report::Position;
use serde::{Deserialize, Serialize};

use crate::{Attribute, Diagnostic};

/// Bitcode that meets [the contract](crate::bitcode), and what it declares.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Module {
    /// LLVM bitcode.
    #[serde(skip)]
    pub bitcode: Vec<u8>,
    /// The name to report for each file that the bitcode's debug info calls otherwise.
    #[serde(skip)]
    pub file_names: BTreeMap<String, String>,
    /// The kernels defined in the bitcode.
    pub kernels: Vec<Kernel>,
    /// The function constants declared in the source.
    pub constants: Vec<FunctionConstant>,
    /// The visible function that was asked for, if one was.
    pub visible: Option<VisibleFunction>,
    /// Whether it uses a function or a variable that it does not define.
    pub has_imports: bool,
    /// Whether it was compiled in another math mode than `safe`.
    pub is_fast_math: bool,
    /// Whether it was compiled from Metal 4.1 or later, whose generic pointers change how functions are called.
    pub has_generic_pointers: bool,
    /// Whether an optimiser has run on it, so that it no longer has the form of its source.
    pub is_optimised: bool,
    /// The LLVM global of each program-scope variable with a thread attribute or a binding, and the argument that
    /// fills it.
    pub thread_variables: Vec<(String, Argument)>,
    /// What the specification forbids, and Apple's compiler may or may not take.
    pub warnings: Vec<Diagnostic>,
}

/// A `[[visible]]` function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VisibleFunction {
    /// The name that the host asks for.
    pub name: String,
    /// Its LLVM function.
    pub symbol: String,
    /// Where it is defined.
    pub position: Position,
}

/// A compute function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Kernel {
    /// The name that the host asks for.
    pub name: String,
    /// Its LLVM function.
    pub symbol: String,
    /// Where it is declared.
    pub position: Position,
    /// One per parameter of the LLVM function, in order.
    pub arguments: Vec<Argument>,
    /// The value of `[[max_total_threads_per_threadgroup]]`.
    pub max_total_threads_per_threadgroup: Option<u32>,
    /// The values of `[[required_threads_per_threadgroup]]`.
    pub required_threads_per_threadgroup: Option<[u32; 3]>,
    /// The indices of the function constants that its code names, before any is given a value.
    pub constants: Vec<u32>,
}

/// A parameter of a kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Argument {
    /// Its name; empty if it has none.
    pub name: String,
    /// Where it is declared.
    pub position: Position,
    /// How it gets its value.
    pub kind: ArgumentKind,
    /// The type pointed or referred to, or the parameter's own type if it is passed by value.
    pub data_type: DataType,
    /// The LLVM global of the `[[function_constant]]` that switches it on.
    pub condition: Option<String>,
    /// Whether it is a buffer or a texture whose writes other threadgroups can see.
    pub is_coherent: bool,
}

/// How a parameter gets its value. Implicit indices are already assigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgumentKind {
    /// A pointer or reference to `device` or `constant` memory.
    Buffer {
        /// Its buffer index.
        index: u32,
        /// In the `constant` address space.
        constant: bool,
        /// Declared without `const`.
        writable: bool,
        /// A reference, not a pointer.
        reference: bool,
    },
    /// A pointer or reference to threadgroup memory whose length the host sets.
    Threadgroup {
        /// Its threadgroup index.
        index: u32,
    },
    /// A texture, or an array of them at consecutive indices.
    Texture {
        /// Its first texture index.
        index: u32,
    },
    /// A sampler, or an array of them at consecutive indices.
    Sampler {
        /// Its first sampler index.
        index: u32,
    },
    /// A thread attribute.
    Attribute(Attribute),
}

/// A type of the language, with its layout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataType {
    /// As a user would write it, without qualifiers: `float3`, `Params`.
    pub name: String,
    /// `sizeof`; 0 for `void`.
    pub size: u64,
    /// `alignof`; 1 for `void`.
    pub alignment: u64,
    /// What it is made of.
    pub layout: Layout,
}

impl DataType {
    /// A type that the host describes.
    pub fn new(name: &str, size: u64, alignment: u64, layout: Layout) -> Self {
        Self { name: name.into(), size, alignment, layout }
    }

    /// An array of it.
    pub fn array(self, count: u32) -> Self {
        let (name, count) = (format!("{}[{count}]", self.name), count.into());
        Self { name, size: self.size * count, alignment: self.alignment, layout: Layout::Array(self.into(), count) }
    }

    /// The structure of an argument buffer, whose members have these ids, types and least alignments.
    pub fn of_arguments(arguments: impl IntoIterator<Item = (u32, Self, u64)>) -> Self {
        let (mut members, mut end, mut alignment) = (Vec::new(), 0u64, 1);
        for (id, data_type, least) in arguments {
            let own = data_type.alignment.max(least);
            let offset = end.next_multiple_of(own);
            (end, alignment) = (offset + data_type.size, own.max(alignment));
            members.push(Member { name: format!("argument {id}"), offset, id: Some(id), data_type });
        }
        Self::new("arguments", end.next_multiple_of(alignment), alignment, Layout::Struct(members))
    }

    /// Whether it is, or has a part that is, a pointer, a texture, a sampler or a function table.
    pub fn holds_resources(&self) -> bool {
        match &self.layout {
            Layout::Pointer(_) | Layout::Opaque => true,
            Layout::Array(element, _) => element.holds_resources(),
            Layout::Struct(members) => members.iter().any(|member| member.data_type.holds_resources()),
            Layout::Scalar(_) | Layout::Vector(..) => false,
        }
    }

    /// Whether it is a `visible_function_table`. As an argument, that is a buffer: the table's own memory.
    pub fn is_function_table(&self) -> bool {
        self.layout == Layout::Opaque && self.name.starts_with("visible_function_table<")
    }

    /// Whether it is a `tensor`. As an argument, that is a buffer: the tensor's descriptor.
    pub fn is_tensor(&self) -> bool {
        self.layout == Layout::Opaque && self.name.starts_with("tensor<")
    }
}

/// What a type is made of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    /// A scalar, or an enumeration or atomic of one.
    Scalar(Scalar),
    /// A vector or packed vector with this many components.
    Vector(Scalar, u32),
    /// An array, or a matrix as its columns.
    Array(Box<DataType>, u64),
    /// A structure's members, those of its bases included.
    Struct(Vec<Member>),
    /// A pointer, which the host writes as a `gpuAddress`. Past [`MAX_POINTER_DEPTH`], what it leads to is unknown.
    Pointer(Option<Box<Pointee>>),
    /// `void`, a union, a texture, a sampler or a function table.
    Opaque,
}

/// How many pointers reflection follows. A structure may point to itself, and each level multiplies a description.
pub const MAX_POINTER_DEPTH: usize = 3;

/// What a pointer leads to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pointee {
    /// Its type.
    pub data_type: DataType,
    /// Whether it is declared without `const`.
    pub writable: bool,
}

/// A member of a structure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    /// Its name.
    pub name: String,
    /// Bytes from the start of the structure.
    pub offset: u64,
    /// The value of its `[[id]]`, if it has one.
    pub id: Option<u32>,
    /// Its type.
    pub data_type: DataType,
}

/// The scalar types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the specification's own names")]
pub enum Scalar {
    Bool,
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Half,
    Bfloat,
    Float,
}

impl Scalar {
    /// The scalar that the language calls this.
    pub fn named(name: &str) -> Option<Self> {
        use Scalar::*;
        let all = [Bool, Char, Uchar, Short, Ushort, Int, Uint, Long, Ulong, Half, Bfloat, Float];
        all.into_iter().find(|scalar| format!("{scalar:?}").to_lowercase() == name)
    }

    /// `sizeof`.
    pub fn size(self) -> u64 {
        match self {
            Self::Bool | Self::Char | Self::Uchar => 1,
            Self::Short | Self::Ushort | Self::Half | Self::Bfloat => 2,
            Self::Int | Self::Uint | Self::Float => 4,
            Self::Long | Self::Ulong => 8,
        }
    }
}

/// A program-scope `[[function_constant(index)]]`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionConstant {
    /// Its name in the source.
    pub name: String,
    /// Its LLVM global.
    pub symbol: String,
    /// Its index.
    pub index: u32,
    /// Whether the source never asks if it is defined.
    pub required: bool,
    /// A scalar or a vector.
    pub data_type: DataType,
    /// Where it is declared.
    pub position: Position,
}

/// The annotation of a parameter or a member that is `coherent(device)`.
pub const COHERENT: &str = "msl.coherent";
