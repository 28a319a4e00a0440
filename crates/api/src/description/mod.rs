//! The description as data. `description/README.md` explains each entry and clause.

mod parse;

use std::sync::LazyLock;

use crate::names::{pascal_case, swift_case};

pub static API: LazyLock<Api> = LazyLock::new(parse::api);

pub type Name = &'static str;

#[derive(Default)]
pub struct Api {
    pub foreign_types: Vec<Foreign>,
    pub enumerations: Vec<Enumeration>,
    pub descriptors: Vec<Descriptor>,
    pub classes: Vec<Class>,
}

impl Api {
    pub fn foreign(&self, name: &str) -> &Foreign {
        self.foreign_types.iter().find(|it| it.name == name).expect("the parser has resolved each type")
    }

    pub fn enumeration(&self, name: &str) -> &Enumeration {
        self.enumerations.iter().find(|it| it.name == name).unwrap_or_else(|| panic!("no enumeration is `{name}`"))
    }

    pub fn descriptor(&self, name: &str) -> &Descriptor {
        self.descriptors.iter().find(|it| it.name == name).expect("the parser has resolved each type")
    }

    pub fn class(&self, name: &str) -> &Class {
        self.classes.iter().find(|it| it.name == name).expect("the parser has resolved each type")
    }
}

/// The words under an entry, each with the text that follows it.
#[derive(Clone, Default)]
pub struct Clauses(Vec<(Name, &'static str)>);

impl Clauses {
    pub fn get(&self, word: &str) -> Option<&'static str> {
        self.0.iter().find(|(known, _)| *known == word).map(|(_, text)| *text)
    }

    pub fn has(&self, word: &str) -> bool {
        self.get(word).is_some()
    }

    /// Whether a clause such as `own objc swift` names this binding.
    pub fn lists(&self, word: &str, binding: &str) -> bool {
        self.get(word).is_some_and(|bindings| bindings.split(' ').any(|listed| listed == binding))
    }

    /// Whether `only` and `not` leave the entry in this binding.
    pub fn allow(&self, binding: &str) -> bool {
        !self.lists("not", binding) && (!self.has("only") || self.lists("only", binding))
    }
}

#[derive(Clone, PartialEq)]
pub enum Type {
    /// A number or `bool`, by its name in Rust.
    Scalar(Name),
    String,
    Foreign(Name),
    Enumeration(Name),
    Descriptor(Name),
    Class(Name),
    Optional(Box<Type>),
    Array(Box<Type>),
}

impl Type {
    /// The type itself, or what it holds if it is optional.
    pub fn required(&self) -> &Self {
        if let Self::Optional(inner) = self { inner } else { self }
    }
}

/// A default, or an argument that an overload or a `c` clause passes on.
#[derive(Clone)]
pub enum Expression {
    /// A parameter, a literal, or one of `this`, `nil`, `new` and `max`.
    Word(&'static str),
    /// `descriptor.field`, `device.property` or `Enumeration.Case`.
    Member(Name, Name),
    /// A call of a helper that the binding defines.
    Call(Name, Vec<Expression>),
    Array(Vec<Expression>),
    Address(Box<Expression>),
}

/// A type that each binding defines for itself.
pub struct Foreign {
    pub name: Name,
    pub model: &'static str,
    clauses: Clauses,
}

impl Foreign {
    pub fn spelling(&self, binding: &str) -> &'static str {
        self.clauses.get(binding).unwrap_or_else(|| panic!("the type `{}` has no `{binding}` clause", self.name))
    }
}

pub struct Enumeration {
    /// `enum`, `options` or `error`.
    pub kind: Name,
    pub name: Name,
    pub doc: Vec<&'static str>,
    pub integer: Name,
    pub cases: Vec<Case>,
    pub bit_fields: Vec<BitField>,
    pub clauses: Clauses,
}

impl Enumeration {
    pub fn is_options(&self) -> bool {
        self.kind == "options"
    }

    /// The cases that have a name in Swift, and so in Rust and Python.
    pub fn named_cases(&self) -> impl Iterator<Item = &Case> {
        self.cases.iter().filter(|case| case.group != "objc_only")
    }

    pub fn case(&self, objc: &str) -> &Case {
        let found = self.cases.iter().find(|case| case.objc == objc);
        found.unwrap_or_else(|| panic!("`{}` has no case `{objc}`", self.name))
    }
}

pub struct Case {
    /// What follows the prefix in Objective-C.
    pub objc: Name,
    pub swift: String,
    pub rust: String,
    pub value: u64,
    /// Empty, or `refused`, `objc_only` or `swift_only`.
    pub group: Name,
}

impl Case {
    /// `names` is the name in Objective-C, and after a slash the one in Swift if that is irregular.
    fn new(names: Name, swift_prefix: Option<&str>, value: u64, group: Name) -> Self {
        let (objc, irregular) = names.split_once('/').map_or((names, None), |(objc, swift)| (objc, Some(swift)));
        let plain = irregular.map_or_else(|| swift_case(objc), str::to_owned);
        let swift = swift_prefix.map_or_else(|| plain.clone(), |prefix| format!("{prefix}{objc}"));
        let rust = pascal_case(if objc.starts_with(char::is_numeric) { &swift } else { &plain });
        Self { objc, swift, rust, value, group }
    }
}

/// An enumeration that lies in some bits of an option set.
pub struct BitField {
    pub name: Name,
    pub enumeration: Name,
    pub shift: u32,
    /// In its place.
    pub mask: u64,
}

/// A parameter, or a property of a descriptor or of a class.
#[derive(Clone)]
pub struct Variable {
    pub name: Name,
    pub kind: Type,
    /// The text after `=`: a default, or for the property of a class the Rust that reads it.
    pub value: Option<&'static str>,
    pub doc: Vec<&'static str>,
    pub clauses: Clauses,
}

impl Variable {
    pub fn default(&self) -> Option<Expression> {
        self.value.map(parse::expression)
    }
}

pub struct Descriptor {
    pub name: Name,
    /// Its superclass, which has no properties.
    pub parent: Option<Name>,
    pub fields: Vec<Variable>,
    /// The fields that the model's descriptor lacks, as they change nothing here.
    pub hints: Vec<Variable>,
    pub clauses: Clauses,
}

impl Descriptor {
    pub fn properties(&self) -> impl Iterator<Item = &Variable> {
        self.fields.iter().chain(&self.hints)
    }

    /// The bit fields of its option sets, each with the property that holds it.
    pub fn bit_fields(&self) -> impl Iterator<Item = (&Variable, &'static BitField)> {
        self.properties().flat_map(|property| {
            let fields =
                if let Type::Enumeration(name) = property.kind { &*API.enumeration(name).bit_fields } else { &[] };
            fields.iter().map(move |field| (property, field))
        })
    }
}

pub struct Class {
    pub name: Name,
    pub doc: Vec<&'static str>,
    /// Another class, or `DeviceObject` for one that only has a device and a label.
    pub parent: Option<Name>,
    pub properties: Vec<Variable>,
    pub methods: Vec<Method>,
    pub clauses: Clauses,
}

impl Class {
    pub fn is_abstract(&self) -> bool {
        self.clauses.has("abstract")
    }

    /// The class itself, then its described ancestors.
    pub fn lineage(&self) -> impl Iterator<Item = &Class> {
        std::iter::successors(Some(self), |class| API.classes.iter().find(|it| Some(it.name) == class.parent))
    }

    /// The classes whose instances are instances of this one.
    pub fn concrete_classes(&self) -> impl Iterator<Item = &'static Class> {
        API.classes.iter().filter(|it| !it.is_abstract() && it.lineage().any(|ancestor| ancestor.name == self.name))
    }

    /// Its type in the model.
    pub fn model(&self) -> String {
        self.clauses
            .get("abstract")
            .map_or_else(|| format!("model::{}", self.name), |name| format!("(dyn {name} + 'static)"))
    }
}

pub struct Method {
    pub name: String,
    pub doc: Vec<&'static str>,
    pub parameters: Vec<Variable>,
    pub result: Option<Type>,
    /// The Rust that calls the model, if that is not the method of the same name.
    pub body: Option<&'static str>,
    pub clauses: Clauses,
    /// The method as it is declared, then its overloads.
    pub forms: Vec<Form>,
}

impl Method {
    pub fn fails(&self) -> bool {
        self.clauses.has("fails") || self.clauses.has("throws")
    }
}

/// One way in which Objective-C or Swift spells a method.
pub struct Form {
    pub parameters: Vec<Variable>,
    /// One for each parameter of the method.
    pub arguments: Vec<Expression>,
    /// The arrays and ranges among its parameters. The method is called once for each of their elements.
    pub repeated: Vec<Variable>,
    pub clauses: Clauses,
}

impl Form {
    /// The properties of its descriptors, each with the name of its parameter.
    pub fn descriptor_properties(&self) -> impl Iterator<Item = (Name, &'static Variable)> {
        let descriptors = self.parameters.iter().filter_map(|it| match it.kind {
            Type::Descriptor(name) => Some((it.name, API.descriptor(name))),
            _ => None,
        });
        descriptors.flat_map(|(name, descriptor)| descriptor.properties().map(move |property| (name, property)))
    }
}

/// The name and the arguments of the C function that a `c` clause calls, if it is not one of the method's own.
pub fn c_forwarding(method: &Method) -> Option<(Name, Vec<Expression>)> {
    match parse::expression(method.clauses.get("c")?) {
        Expression::Call(name, arguments) => Some((name, arguments)),
        _ => None,
    }
}

/// The name of a method's own C function, without the prefix.
pub fn c_name(method: &Method) -> Option<&str> {
    let name = method.clauses.get("c").filter(|_| c_forwarding(method).is_none())?;
    Some(if name.is_empty() { &method.name } else { name })
}
