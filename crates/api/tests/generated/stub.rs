//! Writes the stub of Python's native module from the signatures of its Rust, generated and hand-written alike.

use std::collections::BTreeMap;

use quote::ToTokens;
use syn::{Attribute, FnArg, GenericArgument, ImplItem, Item, Meta, PathArguments, ReturnType, Signature, Type};

const PREAMBLE: &str = r#""""Metal's compute API, with its Swift names in snake case.

An enumeration is a string, and the properties of a descriptor are keyword arguments.
"""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Self, SupportsIndex, TypeAlias, final

from numpy.typing import DTypeLike, NDArray

from ._findings import Dispatch, Finding
from ._reflection import Argument, FunctionConstant

_Path: TypeAlias = str | PathLike[str]
_Size: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Data: TypeAlias = Any  # A NumPy array or scalar, a CPU tensor, or anything with the buffer protocol.
_Constants: TypeAlias = Mapping[str, Any] | Mapping[int, Any] | Mapping[str | int, Any]
_Binding: TypeAlias = Memory | list[Memory] | Buffer | NDArray[Any] | bytes | tuple[NDArray[Any], HostType | None]

__version__: str

"#;

/// Names of Rust types, and their type in Python. Any other name is that of a class.
const TYPES: &[(&str, &str)] = &[
    ("u8 u32 u64 usize", "int"),
    ("f32 f64", "float"),
    ("str String OsString", "str"),
    ("PathBuf", "_Path"),
    ("PyAny", "Any"),
    ("PyBytes", "bytes"),
    ("PyMapping", "Mapping[str, object]"),
    ("Size Shape", "_Size"),
    ("Span", "range"),
    ("Data TypedData", "_Data"),
    ("Array", "NDArray[Any]"),
    ("DType", "DTypeLike"),
    ("Constants", "_Constants"),
    ("Arguments", "list[Argument]"),
    ("FunctionConstants", "list[FunctionConstant]"),
    ("Dispatches", "list[Dispatch]"),
    ("Findings", "list[Finding]"),
    ("Bindings", "dict[int, _Binding]"),
    ("Allocation", "Resource | Heap"),
    ("CommandBufferHandler", "Callable[[CommandBuffer], object]"),
    ("FeedbackHandler", "Callable[[Metal4CommitFeedback], object]"),
    ("EventHandler", "Callable[[], object]"),
];

pub fn of_sources(sources: impl IntoIterator<Item = String>) -> String {
    let mut items = Vec::from_iter(sources.into_iter().flat_map(|text| syn::parse_file(&text).unwrap().items));
    let inline =
        |item: &Item| if let Item::Mod(module) = item { module.content.clone().unwrap_or_default().1 } else { vec![] };
    items.extend(Vec::from_iter(items.iter().flat_map(inline)));
    let (mut functions, mut headings, mut members) = (String::new(), BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for item in &items {
        match item {
            Item::Fn(item) if attribute(&item.attrs, "pyfunction").is_some() => {
                functions += &format!("{}\n", function(&item.sig, &item.attrs, None));
            }
            // A class whose name only Rust knows is not `pub`.
            Item::Struct(item) if matches!(item.vis, syn::Visibility::Public(_)) => {
                let name = item.ident.to_string();
                headings
                    .extend(attribute(&item.attrs, "pyclass").map(|options| (name.clone(), heading(&name, &options))));
            }
            Item::Impl(item) if attribute(&item.attrs, "pymethods").is_some() => {
                let methods =
                    item.items.iter().filter_map(|it| if let ImplItem::Fn(it) = it { Some(it) } else { None });
                let name = item.self_ty.to_token_stream().to_string();
                members.entry(name).or_default().extend(methods);
            }
            _ => {}
        }
    }
    let class = |(name, heading): (&String, &String)| {
        let body: String = members[name].iter().map(|it| member(name, &it.sig, &it.attrs)).collect();
        format!("\n{heading}{}", if body.is_empty() { " ...\n".into() } else { format!("\n{body}") })
    };
    format!("{PREAMBLE}{functions}{}", String::from_iter(headings.iter().map(class)))
}

/// The text in an attribute's parentheses, without spaces.
fn attribute(attributes: &[Attribute], name: &str) -> Option<String> {
    let found = attributes.iter().find(|attribute| attribute.path().is_ident(name))?;
    Some(if let Meta::List(list) = &found.meta {
        list.tokens.to_string().replace([' ', '\n'], "")
    } else {
        String::new()
    })
}

fn heading(name: &str, options: &str) -> String {
    let base = options.split(',').find_map(|option| option.strip_prefix("extends="));
    let decorator = if options.split(',').any(|option| option == "subclass") { "" } else { "@final\n" };
    format!("{decorator}class {name}{}:", base.map(|base| format!("({base})")).unwrap_or_default())
}

fn member(class: &str, signature: &Signature, attributes: &[Attribute]) -> String {
    let (name, has) = (signature.ident.to_string(), |word| attribute(attributes, word).is_some());
    let (decorator, receiver) = match name.strip_prefix("set_") {
        _ if name.contains("repr") => return String::new(),
        _ if has("new") => (String::new(), Some("cls")),
        _ if has("staticmethod") => ("    @staticmethod\n".into(), None),
        _ if has("getter") => ("    @property\n".into(), Some("self")),
        Some(property) if has("setter") => (format!("    @{property}.setter\n"), Some("self")),
        _ => (String::new(), Some("self")),
    };
    let text = format!("{decorator}    {}\n", function(signature, attributes, receiver));
    // A static method has no `Self` in Python.
    if receiver.is_none() { text.replace("-> Self", &format!("-> {class}")) } else { text }
}

fn function(signature: &Signature, attributes: &[Attribute], receiver: Option<&str>) -> String {
    let plain = |tokens: &dyn ToTokens| tokens.to_token_stream().to_string().replace("r#", "");
    let typed = signature.inputs.iter().filter_map(|it| if let FnArg::Typed(it) = it { Some(it) } else { None });
    let typed =
        Vec::from_iter(typed.map(|it| (plain(&it.pat), &*it.ty)).filter(|(name, _)| name != "py" && name != "this"));
    let given = attribute(attributes, "pyo3")
        .and_then(|text| Some(text.strip_prefix("signature=(")?.strip_suffix(')')?.replace("r#", "")));
    let declared = given.unwrap_or_else(|| Vec::from_iter(typed.iter().map(|(name, _)| &**name)).join(","));
    let parameter = |text: &str| {
        let (name, default) = text.split_once('=').map_or((text, None), |(name, default)| (name, Some(default)));
        let Some((_, kind)) = typed.iter().find(|(known, _)| known == name) else {
            return if name == "*" { name.into() } else { format!("{name}: object") };
        };
        let default = default.map(|value| match value {
            "None" => " = None".into(),
            "false" => " = False".into(),
            _ if value.parse::<u64>().is_ok() => format!(" = {value}"),
            _ => " = ...".into(),
        });
        format!("{name}: {}{}", python_type(kind, "Sequence"), default.unwrap_or_default())
    };
    let parameters =
        Vec::from_iter(receiver.map(String::from).into_iter().chain(declared.split_terminator(',').map(parameter)));
    let name = match plain(&signature.ident) {
        _ if receiver == Some("cls") => "__new__".into(),
        name if attribute(attributes, "setter").is_some() => name.replacen("set_", "", 1),
        name => name,
    };
    let result =
        if let ReturnType::Type(_, kind) = &signature.output { python_type(kind, "list") } else { "None".into() };
    format!("def {name}({}) -> {result}: ...", parameters.join(", "))
}

/// `sequence` is what a `Vec` becomes: any sequence is taken, and a list is given.
fn python_type(kind: &Type, sequence: &str) -> String {
    let last = match kind {
        Type::Reference(reference) => return python_type(&reference.elem, sequence),
        Type::Tuple(tuple) if tuple.elems.is_empty() => return "None".into(),
        Type::Tuple(tuple) => {
            return format!(
                "tuple[{}]",
                Vec::from_iter(tuple.elems.iter().map(|it| python_type(it, sequence))).join(", ")
            );
        }
        Type::Slice(slice) if slice.elem.to_token_stream().to_string() == "u8" => return "bytes".into(),
        Type::Path(path) => path.path.segments.last().unwrap(),
        other => panic!("Python has no type for `{}`", other.to_token_stream()),
    };
    let inner = || match &last.arguments {
        PathArguments::AngleBracketed(list) => match list.args.last() {
            Some(GenericArgument::Type(inner)) => python_type(inner, sequence),
            _ => panic!("`{}` holds no type", last.ident),
        },
        _ => panic!("`{}` holds no type", last.ident),
    };
    match &*last.ident.to_string() {
        "PyResult" | "Py" | "Bound" => inner(),
        "Option" => format!("{} | None", inner()),
        "Vec" => format!("{sequence}[{}]", inner()),
        "Named" => assay_api::python::literals(&inner()).map_or("str".into(), |names| format!("Literal{names:?}")),
        name => TYPES
            .iter()
            .find(|(names, _)| names.split(' ').any(|it| it == name))
            .map_or(name, |(_, python)| python)
            .into(),
    }
}
