//! The functions of the C API. cbindgen writes the header from these and from the hand-written ones.

use super::{call, doc, each, is_modelled, model_descriptor, model_properties, read};
use crate::description::{API, Class, Descriptor, Method, Type, Variable, c_name};
use crate::names::{camel_case, snake_case, with_metal4_prefixes};

/// The source that `assay-capi` includes.
pub fn module() -> String {
    let descriptors = each(API.descriptors.iter().filter(|it| it.clauses.has("model")), descriptor);
    let functions = each(&API.classes, |class| {
        let setters = model_properties(class, "c").filter(|it| it.clauses.has("settable"));
        downcast(class) + &each(setters, |it| setter(class, it)) + &each(&class.methods, |it| function(class, it))
    });
    let numbers = properties("number", "u64", |kind, value| match kind {
        Type::Scalar("f64") => None,
        Type::Scalar(_) | Type::Foreign("ResourceID") => Some(format!("{value} as u64")),
        Type::Foreign("Size") => Some(format!("{value}.width as u64")),
        Type::Enumeration(name) => Some(format!("raw::MTL{name}::from({value}).0 as u64")),
        _ => None,
    });
    let others = properties("json", "serde_json::Value", |kind, value| match kind {
        Type::Foreign("Size") => Some(format!("serde_json::json!(<[usize; 3]>::from({value}))")),
        Type::Scalar("f64") | Type::String | Type::Optional(_) | Type::Array(_) => {
            Some(format!("serde_json::json!({value})"))
        }
        _ => None,
    });
    with_metal4_prefixes(&(descriptors + &functions + &numbers + &others))
}

/// A function that reads any property for which `convert` has an answer, by its name in Metal.
fn properties(function: &str, result: &str, convert: impl Fn(&Type, String) -> Option<String>) -> String {
    let of_class = |class: &Class| {
        let arm = |it: &Variable| {
            let value = convert(&it.kind, read(it));
            value.map(|value| format!("            {:?} => return Some({value}),\n", camel_case(it.name)))
        };
        let arms: String = model_properties(class, "c").filter_map(arm).collect();
        if arms.is_empty() {
            return arms;
        }
        let downcast = snake_case(class.name);
        format!(
            "    if let Some(this) = as_{downcast}(object) {{
        match property {{
{arms}            _ => {{}}
        }}
    }}
"
        )
    };
    let classes = each(&API.classes, of_class);
    format!("pub fn {function}(object: &Object, property: &str) -> Option<{result}> {{\n{classes}    None\n}}\n\n")
}

fn downcast(class: &Class) -> String {
    let tests = each(class.concrete_classes(), |it| {
        format!("    if let Some(it) = object.as_a::<{}>() {{\n        return Some(it);\n    }}\n", it.model())
    });
    let (name, model) = (snake_case(class.name), class.model());
    format!("pub fn as_{name}(object: &Object) -> Option<&{model}> {{\n{tests}    None\n}}\n\n")
}

fn descriptor(descriptor: &Descriptor) -> String {
    let name = descriptor.name;
    let fields = each(&descriptor.fields, |it| format!("    {}: {},\n", it.name, spelling(&it.kind)));
    let model = model_descriptor(descriptor, |it| argument(&it.kind, &format!("self.{}", it.name)));
    format!(
        "/// An `MTL{name}`.
#[repr(C)]
pub struct {name} {{
{fields}}}

impl {name} {{
    fn model(&self, device: &model::Device) -> Result<model::{name}> {{
        Ok({model})
    }}
}}

"
    )
}

fn setter(class: &Class, property: &Variable) -> String {
    let method = Method {
        name: format!("set_{}", property.name),
        doc: property.doc.clone(),
        parameters: vec![Variable { name: "value", ..property.clone() }],
        result: None,
        body: None,
        clauses: property.clauses.clone(),
        forms: Vec::new(),
    };
    exported(class, &method, &method.name)
}

fn function(class: &Class, method: &Method) -> String {
    c_name(method).map(|name| exported(class, method, name)).unwrap_or_default()
}

fn exported(class: &Class, method: &Method, name: &str) -> String {
    let parameters = each(&method.parameters, |it| format!(", {}: {}", it.name, spelling(&it.kind)));
    let arguments =
        each(&method.parameters, |it| format!("        let {} = {};\n", it.name, argument(&it.kind, it.name)));
    let (declared, returned) = match &method.result {
        Some(kind @ (Type::Class(_) | Type::Optional(_))) => (" -> Made".into(), result(kind)),
        Some(kind) => (format!(" -> {}", spelling(kind)), result(kind)),
        None => (String::new(), "result".into()),
    };
    // In Metal such a call has no way to fail, so its usage errors are findings.
    let may_be_misused = method.fails() || method.parameters.iter().any(|it| it.kind == Type::Foreign("Bytes"));
    let is_checked = may_be_misused && method.result.is_none() && !method.clauses.has("blocks");
    let (run, attempt) = (if is_checked { "check" } else { "on_any" }, if method.fails() { "?" } else { "" });
    let (doc, this, call) = (doc(&method.doc, ""), argument(&Type::Class(class.name), "Some(object)"), call(method));
    let (receiver, _) = class.name.rsplit_once(char::is_uppercase).unwrap_or_default();
    let receiver = match class.name[receiver.len()..].to_lowercase() {
        word if method.parameters.iter().any(|it| it.name == word) || word == "state" => snake_case(class.name),
        word => word,
    };
    format!(
        "{doc}#[unsafe(no_mangle)]
pub extern \"C\" fn assay_{name}(call: &mut Call, {receiver}: Option<&Object>{parameters}){declared} {{
    call.{run}({receiver}, |object| {{
        let (this, device) = ({this}, &object.device);
{arguments}        let result = {call}{attempt};
        Ok({returned})
    }})
}}

"
    )
}

fn spelling(kind: &Type) -> &'static str {
    match kind {
        Type::Scalar(name) | Type::Descriptor(name) => name,
        Type::String => "Text",
        Type::Foreign(name) => API.foreign(name).spelling("c"),
        Type::Enumeration(_) => "usize",
        Type::Class(_) | Type::Optional(_) => "Option<&Object>",
        Type::Array(_) => "Objects",
    }
}

/// Converts a value of C's to the model's.
fn argument(kind: &Type, value: &str) -> String {
    match kind {
        Type::Scalar(_) => value.into(),
        Type::String => format!("&{value}.get()?"),
        Type::Foreign("Bytes" | "Extents") => format!("{value}.get()?"),
        Type::Foreign(name) => format!("<{}>::from({value})", API.foreign(name).model),
        Type::Enumeration(name) if is_modelled(name) => {
            format!("raw::MTL{name}({value} as _).model().map_err(|unmapped| unmapped.error(device))?")
        }
        Type::Enumeration(name) => format!("raw::MTL{name}({value} as _)"),
        Type::Descriptor(_) => format!("&{value}.model(device)?"),
        Type::Class(name) => format!("expect({value}, {name:?}, as_{})?", snake_case(name)),
        Type::Optional(inner) => format!("if {value}.is_some() {{ Some({}) }} else {{ None }}", argument(inner, value)),
        Type::Array(element) => match **element {
            Type::Class(name) if API.class(name).is_abstract() => {
                format!("&{value}.each({name:?}, as_{})?", snake_case(name))
            }
            _ => format!("&{value}.get()?"),
        },
    }
}

/// Converts `result` from the model's type to C's.
fn result(kind: &Type) -> String {
    match kind {
        Type::Enumeration(name) => format!("raw::MTL{name}::from(result).0 as usize"),
        Type::Class(_) => "object.sibling(result)".into(),
        Type::Optional(_) => "result.and_then(|made| object.sibling(made))".into(),
        _ => "result.into()".into(),
    }
}
