//! The plain parts of Python's native module, as Rust under PyO3's attributes.

use super::{call, doc, each, is_modelled, listed, model_descriptor, model_properties, read};
use crate::description::{API, Class, Enumeration, Expression, Method, Type, Variable};
use crate::names::{rust_name, snake_case, with_metal4_prefixes};

/// The source that `assay-python` includes.
pub fn module() -> String {
    let exports = each(classes(), |class| format!("    module.add_class::<{}>()?;\n", class.name));
    let exports =
        format!("pub fn add_classes(module: &Bound<'_, PyModule>) -> PyResult<()> {{\n{exports}    Ok(())\n}}\n");
    with_metal4_prefixes(&(each(&API.enumerations, enumeration) + &each(classes(), class) + &exports))
}

/// The strings that a stub lists for an enumeration, by the name of its Rust type. `None` stands for any string.
pub fn literals(rust_type: &str) -> Option<Vec<String>> {
    let enumeration = API.enumeration(rust_type.replace("MTL4", "Metal4").trim_start_matches("MTL"));
    (!enumeration.clauses.has("python")).then(|| cases(enumeration).into_iter().map(|(_, text)| text).collect())
}

fn classes() -> impl Iterator<Item = &'static Class> {
    API.classes.iter().filter(|class| class.clauses.allow("python"))
}

/// The model's type if it has one, as Python follows the Rust API.
fn enumeration_type(name: &str) -> String {
    if is_modelled(name) { format!("model::{name}") } else { format!("raw::MTL{name}") }
}

/// The name of each case in Rust and in Python.
fn cases(enumeration: &Enumeration) -> Vec<(String, String)> {
    let cases = enumeration.named_cases().filter(|case| case.group != "refused");
    match enumeration.clauses.get("model") {
        Some(list) if enumeration.is_options() => {
            list.split_terminator(", ").map(|case| (case.to_owned(), snake_case(case))).collect()
        }
        Some(_) => cases.map(|case| (case.rust.clone(), snake_case(&case.rust))).collect(),
        None => cases.map(|case| (case.rust.clone(), snake_case(&case.swift))).collect(),
    }
}

fn enumeration(enumeration: &Enumeration) -> String {
    let cases = listed(cases(enumeration), |(rust, python)| format!("(Self::{rust}, {python:?})"));
    if cases.is_empty() {
        return cases;
    }
    let name = enumeration_type(enumeration.name);
    format!("impl Enumeration for {name} {{\n    const CASES: &[(Self, &str)] = &[{cases}];\n}}\n\n")
}

fn class(class: &Class) -> String {
    let (name, model) = (class.name, class.model());
    let doc = doc(&class.doc, "");
    let declaration = format!(
        "/// The counterpart of `MTL{name}`.
{doc}#[pyclass(frozen, module = \"metal_assay\")]
pub struct {name}(pub Handle<{model}>);

impl {name} {{
    pub fn object(py: Python<'_>, handle: Handle<{model}>) -> PyResult<Bound<'_, Self>> {{
        Bound::new(py, Self(handle))
    }}
}}

"
    );
    // A class takes the members of the ancestors that Python lacks.
    let inherited = class.lineage().skip(1).take_while(|ancestor| !ancestor.clauses.allow("python"));
    let members = each(std::iter::once(class).chain(inherited), |owner| {
        let methods = owner.methods.iter().filter(|it| it.clauses.has("python"));
        each(model_properties(owner, "python"), property) + &each(methods, |it| method(owner, it))
    });
    let declaration = if class.clauses.lists("own", "python") { "" } else { &declaration };
    format!("{declaration}#[pymethods]\nimpl {name} {{\n{members}}}\n\n")
}

fn property(property: &Variable) -> String {
    let Variable { name, kind, clauses, .. } = property;
    let attribute = if clauses.has("method") { "" } else { "    #[getter]\n" };
    let value = if clauses.has("checked") {
        format!("self.0.check(py, |this| {})?", read(property))
    } else {
        format!("{{ let this = &*self.0; {} }}", read(property))
    };
    let (doc, (declared, returned)) = (doc(&property.doc, "    "), result(kind));
    let setter = clauses.get("settable").map(|_| {
        let (run, value) = (if clauses.has("blocks") { "run" } else { "call" }, argument(kind, "value"));
        format!(
            "    #[setter]
    fn set_{name}(&self, py: Python<'_>, value: {}) -> PyResult<()> {{
        self.0.{run}(py, |this| Ok(this.set_{name}({value})))
    }}
",
            spelling(kind)
        )
    });
    format!(
        "{doc}{attribute}    pub fn {}(&self, py: Python<'_>) -> PyResult<{declared}> {{
        let result = {value};
        Ok({returned})
    }}
{}",
        rust_name(name),
        setter.unwrap_or_default(),
    )
}

/// The fields of a descriptor become keyword arguments, whose defaults are the model's.
fn method(class: &Class, method: &Method) -> String {
    let (mut signature, mut keywords, mut parameters, mut arguments) =
        (Vec::new(), String::new(), String::new(), String::new());
    for parameter @ Variable { name, kind, .. } in &method.parameters {
        if let Type::Descriptor(descriptor) = kind {
            let descriptor = API.descriptor(descriptor);
            keywords = format!("*{}", each(&descriptor.fields, |it| format!(", {} = None", it.name)));
            let value = |it: &Variable| format!("{0}.map_or(default.{0}, |it| {1})", it.name, argument(&it.kind, "it"));
            arguments += &format!("        let default = model::{}::default();\n", descriptor.name);
            arguments += &format!("        let {name} = &{};\n", model_descriptor(descriptor, value));
            continue;
        }
        signature.push(match parameter.default() {
            Some(Expression::Member(owner, case)) => {
                format!("{name} = Named({}::{})", enumeration_type(owner), API.enumeration(owner).case(case).rust)
            }
            _ => (*name).into(),
        });
        parameters += &format!(", {name}: {}", spelling(kind));
        arguments += &format!("        let {name} = {};\n", argument(kind, name));
    }
    for (_, field) in
        method.forms[0].descriptor_properties().filter(|(_, it)| keywords.contains(&format!(" {} =", it.name)))
    {
        parameters += &format!(", {}: Option<{}>", field.name, spelling(&field.kind));
    }
    signature.extend((!keywords.is_empty()).then_some(keywords));
    let call = if method.fails() { call(method) } else { format!("Ok({})", call(method)) };
    let outcome = if method.clauses.has("blocks") {
        format!("run(py, |this| {call})")
    } else if method.clauses.has("encodes") || class.clauses.has("encodes") {
        format!("encode(py, |this| {})", super::call(method))
    } else {
        format!("call(py, |this| {call})")
    };
    let (declared, returned) = method.result.as_ref().map_or(("()".into(), "result".into()), result);
    format!(
        "{}    #[pyo3(signature = ({}))]
    pub fn {}<'py>(&self, py: Python<'py>{parameters}) -> PyResult<{declared}> {{
{arguments}        let result = self.0.{outcome}?;
        Ok({returned})
    }}
",
        doc(&method.doc, "    "),
        signature.join(", "),
        method.name,
    )
}

fn spelling(kind: &Type) -> String {
    match kind {
        Type::Scalar(name) | Type::Descriptor(name) => (*name).into(),
        Type::String => "String".into(),
        Type::Foreign(name) => API.foreign(name).spelling("python").into(),
        Type::Enumeration(name) => format!("Named<{}>", enumeration_type(name)),
        Type::Class(name) if API.class(name).clauses.allow("python") => format!("&{name}"),
        Type::Class(name) => format!("{name}<'py>"),
        Type::Optional(inner) => format!("Option<{}>", spelling(inner)),
        Type::Array(element) => match **element {
            Type::Class(name) => format!("Vec<Py<{name}>>"),
            _ => format!("Vec<{}>", spelling(element)),
        },
    }
}

/// Converts a value of Python's to the model's.
fn argument(kind: &Type, value: &str) -> String {
    match kind {
        Type::Scalar(_) | Type::Descriptor(_) | Type::Foreign("ResourceID") => value.into(),
        Type::String => format!("&{value}"),
        Type::Foreign(_) | Type::Enumeration(_) => format!("{value}.0"),
        Type::Class(name) if API.class(name).is_abstract() => format!("{value}.model()"),
        Type::Class(_) => format!("&*{value}.0"),
        Type::Optional(inner) => format!("{value}.map(|it| {})", argument(inner, "it")),
        Type::Array(_) => format!("&{value}.iter().map(|it| (*it.get().0).clone()).collect::<Vec<_>>()"),
    }
}

/// The declared type of a result, and its conversion from `result`.
fn result(kind: &Type) -> (String, String) {
    let object = |name| (format!("Bound<'py, {name}>"), format!("{name}::object(py, self.0.sibling(result))"));
    match (kind, kind.required()) {
        (Type::Scalar(name), _) => (spelling(kind), format!("result as {name}")),
        (Type::Enumeration(_), _) => (spelling(kind), "Named(result)".into()),
        (Type::Foreign("Size"), _) => ("(usize, usize, usize)".into(), "<[usize; 3]>::from(result).into()".into()),
        (Type::Class(name), _) => (object(name).0, object(name).1 + "?"),
        (_, Type::Class(name)) => {
            (format!("Option<{}>", object(name).0), format!("result.map(|result| {}).transpose()?", object(name).1))
        }
        (Type::Optional(_), _) => (spelling(kind), "result.map(Into::into)".into()),
        _ => (spelling(kind), "result.into()".into()),
    }
}
