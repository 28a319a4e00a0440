//! Metal's types, from debug info.

use std::collections::HashMap;

use assay_llvm::Node;
use assay_module::{DataType, Layout, MAX_POINTER_DEPTH, Member, Pointee, Scalar};

use crate::spelling::type_name;

/// With the name of a member, names the one that holds its `[[id]]`.
pub const ID_PREFIX: &str = "__msl_id_";

/// DWARF's tags.
pub mod tag {
    pub const ARRAY: u16 = 0x01;
    pub const CLASS: u16 = 0x02;
    pub const ENUMERATION: u16 = 0x04;
    pub const MEMBER: u16 = 0x0d;
    pub const POINTER: u16 = 0x0f;
    pub const REFERENCE: u16 = 0x10;
    pub const STRUCTURE: u16 = 0x13;
    pub const TYPEDEF: u16 = 0x16;
    pub const UNION: u16 = 0x17;
    pub const INHERITANCE: u16 = 0x1c;
    pub const BASE: u16 = 0x24;
    pub const CONST: u16 = 0x26;
    pub const VOLATILE: u16 = 0x35;
    pub const RESTRICT: u16 = 0x37;
    pub const RVALUE_REFERENCE: u16 = 0x42;
}

/// The places of operands in LLVM 22's debug info nodes. Its C interface has no accessors for them.
pub mod operand {
    pub const VARIABLE_NAME: usize = 1;
    pub const VARIABLE_TYPE: usize = 3;
    pub const FUNCTION_NAME: usize = 2;
    pub const FUNCTION_TYPE: usize = 4;
    /// The return type, then the parameters' types.
    pub const SIGNATURE: usize = 5;
    pub const SCOPE: usize = 1;
    pub const NAME: usize = 2;
    pub const BASE_TYPE: usize = 5;
    pub const ELEMENTS: usize = 6;
    pub const TEMPLATE_ARGUMENTS: usize = 8;
    pub const ARGUMENT_TYPE: usize = 1;
    pub const ARGUMENT_VALUE: usize = 2;
    pub const COUNT: usize = 0;
}

/// A type without its typedefs and qualifiers.
pub struct Bare<'m> {
    /// `None` for `void`.
    pub node: Option<Node<'m>>,
    pub is_const: bool,
    /// The innermost typedef, which names a structure that has no name of its own.
    alias: String,
    /// In bytes, if a typedef sets it.
    alignment: Option<u64>,
}

impl<'m> Bare<'m> {
    pub fn of(node: Option<Node<'m>>) -> Self {
        let mut bare = Self { node, is_const: false, alias: String::new(), alignment: None };
        while let Some(node) = bare.node {
            match node.tag() {
                Some(tag::CONST) => bare.is_const = true,
                Some(tag::TYPEDEF) => {
                    bare.alias = node.text(operand::NAME);
                    bare.alignment = bare.alignment.or(stated_alignment(node));
                }
                Some(tag::VOLATILE | tag::RESTRICT) => {}
                _ => break,
            }
            bare.node = node.child(operand::BASE_TYPE);
        }
        bare
    }

    /// Whether it is const, a reference, or an array of const elements.
    pub fn is_immutable(&self) -> bool {
        let array = self.node.filter(|node| node.tag() == Some(tag::ARRAY));
        self.is_const
            || self.is_reference()
            || array.is_some_and(|array| Self::of(array.child(operand::BASE_TYPE)).is_immutable())
    }

    pub fn is_reference(&self) -> bool {
        matches!(self.node.and_then(Node::tag), Some(tag::REFERENCE | tag::RVALUE_REFERENCE))
    }

    /// What a pointer or reference leads to.
    pub fn pointee(&self) -> Option<Self> {
        let node = self.node.filter(|node| self.is_reference() || node.tag() == Some(tag::POINTER))?;
        Some(Self::of(node.child(operand::BASE_TYPE)))
    }
}

/// The return type and the parameters' types of a function.
pub fn signature(subprogram: Node) -> Vec<Option<Node>> {
    let types = subprogram.child(operand::FUNCTION_TYPE).and_then(|function| function.child(operand::SIGNATURE));
    // LLVM shows the list of a `void()` function as empty.
    types.map(Node::children).filter(|types| !types.is_empty()).unwrap_or_else(|| vec![None])
}

/// Whether a class has a base that is not the library's, whose names begin with two underscores.
pub fn is_derived(class: Node) -> bool {
    let is_class = matches!(class.tag(), Some(tag::CLASS | tag::STRUCTURE));
    let elements = is_class.then(|| class.child(operand::ELEMENTS)).flatten().map(Node::children).unwrap_or_default();
    let bases = elements.into_iter().flatten().filter(|element| element.tag() == Some(tag::INHERITANCE));
    let mut bases = bases.filter_map(|base| Bare::of(base.child(operand::BASE_TYPE)).node);
    bases.any(|base| !base.text(operand::NAME).starts_with("__"))
}

/// Describes types, each only once.
#[derive(Default)]
pub struct Types<'m> {
    /// By the node, and how many pointers have led to it.
    known: HashMap<(Node<'m>, usize), DataType>,
    depth: usize,
}

impl<'m> Types<'m> {
    pub fn describe(&mut self, bare: &Bare<'m>) -> DataType {
        let Some(node) = bare.node else {
            return DataType { name: "void".into(), size: 0, alignment: 1, layout: Layout::Opaque };
        };
        let mut described = self.known.get(&(node, self.depth)).cloned().unwrap_or_else(|| {
            let described = self.read(node);
            self.known.insert((node, self.depth), described.clone());
            described
        });
        described.alignment = bare.alignment.unwrap_or(described.alignment);
        if described.name.is_empty() {
            described.name = bare.alias.clone();
        }
        described
    }

    fn child(&mut self, node: Node<'m>, index: usize) -> DataType {
        self.describe(&Bare::of(node.child(index)))
    }

    fn read(&mut self, node: Node<'m>) -> DataType {
        let (name, size) = (type_name(&node.text(operand::NAME)), node.storage().size / 8);
        match node.tag() {
            Some(tag::BASE) => {
                let layout =
                    Scalar::named(name.strip_suffix(" long").unwrap_or(&name)).map_or(Layout::Opaque, Layout::Scalar);
                DataType { name, size, alignment: size.max(1), layout }
            }
            Some(tag::ENUMERATION) => DataType { name, ..self.child(node, operand::BASE_TYPE) },
            Some(tag::POINTER | tag::REFERENCE | tag::RVALUE_REFERENCE) => {
                let pointee = Bare::of(node.child(operand::BASE_TYPE));
                let name = pointee.node.map_or("void".into(), |node| type_name(&node.text(operand::NAME)));
                self.depth += 1;
                let data_type = (self.depth <= MAX_POINTER_DEPTH).then(|| self.describe(&pointee));
                self.depth -= 1;
                let target = data_type.map(|data_type| Pointee { data_type, writable: !pointee.is_const }.into());
                let name = if name.is_empty() { pointee.alias } else { name };
                DataType { name: name + "*", size: 8, alignment: 8, layout: Layout::Pointer(target) }
            }
            Some(tag::ARRAY) => {
                let counts = elements(node, operand::ELEMENTS).map(|range| range.integer(operand::COUNT).unwrap_or(0));
                counts.rev().fold(self.child(node, operand::BASE_TYPE), |element, count| {
                    let count = count.max(0) as u64;
                    let (base, inner) = element.name.split_at(element.name.find('[').unwrap_or(element.name.len()));
                    let name = format!("{base}[{count}]{inner}");
                    let (size, alignment) = (element.size * count, element.alignment);
                    DataType { name, size, alignment, layout: Layout::Array(element.into(), count) }
                })
            }
            _ => {
                let (members, alignment) = self.members(node);
                let layout = match node.tag() {
                    Some(tag::UNION) => Layout::Opaque,
                    _ => self.library_layout(node, &members).unwrap_or(Layout::Struct(members)),
                };
                DataType { name, size, alignment, layout }
            }
        }
    }

    /// The members of a structure and of its bases, and its alignment.
    fn members(&mut self, node: Node<'m>) -> (Vec<Member>, u64) {
        let (mut members, mut alignment, mut is_packed) = (Vec::new(), 1, false);
        for element in elements(node, operand::ELEMENTS) {
            let (storage, name) = (element.storage(), element.text(operand::NAME));
            let is_base = element.tag() == Some(tag::INHERITANCE);
            if !is_base && element.tag() != Some(tag::MEMBER) || storage.is_static {
                continue;
            }
            if let Some(subject) = name.strip_prefix(ID_PREFIX) {
                let holder = element.child(operand::BASE_TYPE);
                let id = holder.and_then(|holder| {
                    elements(holder, operand::TEMPLATE_ARGUMENTS).next()?.integer(operand::ARGUMENT_VALUE)
                });
                if let Some(member) = members.iter_mut().rfind(|member: &&mut Member| member.name == subject) {
                    member.id = id.and_then(|id| u32::try_from(id).ok());
                }
                continue;
            }
            let mut data_type = self.child(element, operand::BASE_TYPE);
            alignment = alignment.max(stated_alignment(element).unwrap_or(data_type.alignment));
            // LLVM keeps a base's offset in bits too.
            let offset = storage.offset / 8;
            if storage.is_bit_field {
                let size = (storage.offset % 8 + storage.size).div_ceil(8);
                data_type = DataType { size, alignment: 1, layout: Layout::Opaque, ..data_type };
            }
            is_packed |= !offset.is_multiple_of(data_type.alignment);
            match data_type.layout {
                Layout::Struct(inner) if is_base || name.is_empty() => {
                    members.extend(inner.into_iter().map(|member| Member { offset: offset + member.offset, ..member }));
                }
                _ => members.push(Member { name, offset, id: None, data_type }),
            }
        }
        // Debug info does not record `packed`, but a layout that needs it gives it away.
        is_packed |= !(node.storage().size / 8).is_multiple_of(alignment);
        (members, stated_alignment(node).unwrap_or(if is_packed { 1 } else { alignment }))
    }

    /// The layout of a type that the standard library implements as a structure.
    fn library_layout(&mut self, node: Node<'m>, members: &[Member]) -> Option<Layout> {
        let template = library_name(node)?;
        let arguments: Vec<_> = elements(node, operand::TEMPLATE_ARGUMENTS).collect();
        let mut element = || Some(self.child(*arguments.first()?, operand::ARGUMENT_TYPE));
        let length = || arguments.get(1)?.integer(operand::ARGUMENT_VALUE);
        match template.as_str() {
            // Their template argument is an array of the components.
            "__vec" | "__packed_vec" => {
                let Layout::Array(component, count) = element()?.layout else { return None };
                let Layout::Scalar(scalar) = component.layout else { return None };
                Some(Layout::Vector(scalar, count as u32))
            }
            "array" => Some(Layout::Array(element()?.into(), length()? as u64)),
            "matrix" | "atomic" => Some(members.first()?.data_type.layout.clone()),
            _ => Resource::named(&template).map(|_| Layout::Opaque),
        }
    }
}

/// What is bound to an argument that is passed by value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    Texture,
    Sampler,
    FunctionTable,
    Tensor,
}

impl Resource {
    fn named(library_name: &str) -> Option<Self> {
        match library_name {
            "tensor" => Some(Self::Tensor),
            "sampler" => Some(Self::Sampler),
            "visible_function_table" => Some(Self::FunctionTable),
            name => (name.starts_with("texture") || name.starts_with("depth")).then_some(Self::Texture),
        }
    }

    /// The resource that a type is, or is an array of.
    pub fn of(bare: &Bare) -> Option<Self> {
        let node = bare.node?;
        match library_name(node)?.as_str() {
            "array" => {
                Self::of(&Bare::of(elements(node, operand::TEMPLATE_ARGUMENTS).next()?.child(operand::ARGUMENT_TYPE)))
            }
            name => Self::named(name),
        }
    }
}

/// The name of a class in the namespace `metal`, without template arguments.
fn library_name(node: Node) -> Option<String> {
    let in_library = matches!(node.child(operand::SCOPE)?.text(operand::NAME).as_str(), "metal" | "__vectors");
    node.text(operand::NAME).split('<').next().filter(|_| in_library).map(str::to_owned)
}

fn elements(node: Node, list: usize) -> impl DoubleEndedIterator<Item = Node> {
    node.child(list).map(Node::children).unwrap_or_default().into_iter().flatten()
}

fn stated_alignment(node: Node) -> Option<u64> {
    Some(node.storage().alignment / 8).filter(|&alignment| alignment > 0)
}
