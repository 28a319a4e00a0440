//! The enumerations, descriptors and classes of `libMetal.so`, as Rust under the attributes of `assay-objc-macros`.
//!
//! Those derive the method tables and the headers from it, as they do from the hand-written methods.

use super::{call, each, is_modelled, listed, model_descriptor, model_properties, read};
use crate::description::{API, Class, Descriptor, Enumeration, Expression, Form, Method, Type, Variable};
use crate::names::{camel_case, rust_name, upper_first, with_metal4_prefixes};

/// The source that `assay-objc` includes.
pub fn module() -> String {
    let types = each(&API.enumerations, enumeration) + &each(&API.descriptors, descriptor);
    with_metal4_prefixes(&(types + &each(&API.classes, class)))
}

fn enumeration(enumeration: &Enumeration) -> String {
    let (Enumeration { name, integer, .. }, is_options) = (enumeration, enumeration.is_options());
    let prefix = enumeration.clauses.get("prefix").map_or_else(|| format!("MTL{name}"), str::to_owned);
    let constants = listed(enumeration.cases.iter().filter(|case| case.group != "swift_only"), |case| {
        let prefix = if case.objc.starts_with("MTL") { "" } else { &prefix };
        format!("(\"{prefix}{}\", {})", case.objc, case.value)
    });
    format!("declare_enumeration!(MTL{name}: {integer}, \"\", {is_options}, &[{constants}]);\n")
}

fn descriptor(descriptor: &Descriptor) -> String {
    let (name, parent) = (descriptor.name, descriptor.parent.map_or("NSObject".into(), |it| format!("MTL{it}")));
    let fields = each(descriptor.properties(), |it| {
        let initially = it.default().map(|value| format!("#[initially({})] ", default(&it.kind, &value)));
        // Metal gives nil for an array that was never set.
        let kind = if let Type::Array(_) = it.kind { Type::Optional(it.kind.clone().into()) } else { it.kind.clone() };
        format!("    {}{}: {},\n", initially.unwrap_or_default(), property_name(it.name), spelling(&kind))
    });
    let factory = descriptor.clauses.get("objc").map(|name| format!("    fn {name}() -> Self {{ Self::default() }}\n"));
    let accessors = each(descriptor.bit_fields(), |(options, field)| {
        let (options, getter, part) = (property_name(options.name), camel_case(field.name), field.name);
        format!(
            "    fn {getter}(&self) -> MTL{kind} {{ self.{options}.get().{part}() }}
    fn set{}(&self, value: MTL{kind}) {{ self.{options}.set(self.{options}.get().with_{part}(value)) }}
",
            upper_first(&getter),
            kind = field.enumeration,
        )
    });
    let conversion = descriptor.clauses.get("model").map(|_| {
        let model =
            model_descriptor(descriptor, |it| argument(&it.kind, &format!("self.{}.get()", property_name(it.name))));
        format!("impl MTL{name} {{\n    fn model(&self) -> Result<model::{name}> {{\n        Ok({model})\n    }}\n}}\n")
    });
    format!(
        "
#[properties]
pub struct MTL{name} {{
{fields}}}

#[class(MTL{name}: {parent}, properties)]
impl MTL{name} {{
{}{accessors}}}
{}",
        factory.unwrap_or_default(),
        conversion.unwrap_or_default(),
    )
}

fn default(kind: &Type, value: &Expression) -> String {
    match (value, kind) {
        (Expression::Word("new"), Type::Optional(_)) => "Some(Id::new(Default::default()))".into(),
        (Expression::Word("new"), _) => "Id::new(Default::default())".into(),
        (Expression::Word("max"), _) => format!("{}::MAX", spelling(kind)),
        (Expression::Member("device", property), _) => format!("device().{property}()"),
        _ => expression(value),
    }
}

fn class(class: &Class) -> String {
    let (name, model) = (class.name, class.model());
    let parent = class.parent.map_or("NSObject".into(), |parent| format!("MTL{parent}"));
    // The second field is what the hand-written methods keep.
    let (own, initial) = if class.clauses.lists("own", "objc") {
        (format!(", pub {name}State"), ", Default::default()")
    } else {
        Default::default()
    };
    let state = if class.is_abstract() {
        format!("pub struct MTL{name};\n")
    } else {
        format!(
            "pub struct MTL{name}(pub {model}{own});

impl MTL{name} {{
    pub fn object(model: {model}) -> Id<Self> {{ Id::new(Self(model{initial})) }}
}}
"
        )
    };
    let downcasts = each(class.concrete_classes(), |it| {
        format!("        if let Some(state) = object.state::<MTL{}>() {{ return Ok(&state.0); }}\n", it.name)
    });
    let makers = class.properties.iter().filter(|it| it.clauses.has("maker"));
    let members = each(model_properties(class, "objc"), |it| property(class, it))
        + &each(makers, maker)
        + &each(&class.methods, |it| each(&it.forms, |form| method(class, it, form)));
    format!(
        "
{state}
impl MTL{name} {{
    pub fn model(object: &Id<Self>) -> Result<&{model}> {{
{downcasts}        Err(Failure::Invalid(\"an `MTL{name}` was not made by a device\".into()))
    }}
}}

#[class(MTL{name}: {parent}, protocol)]
impl MTL{name} {{
{members}}}
"
    )
}

fn property_name(name: &str) -> String {
    rust_name(&camel_case(name))
}

fn getter_name(property: &Variable) -> String {
    property.clauses.get("objc").map_or_else(|| property_name(property.name), str::to_owned)
}

fn property(class: &Class, property: &Variable) -> String {
    let (receiver, kind) = (format!("this: Id<MTL{}>", class.name), &property.kind);
    let this = format!("let this = MTL{}::model(&this)?;", class.name);
    let (declared, returned) = result(kind);
    let getter = |name: String| {
        format!(
            "    fn {name}({receiver}) -> Result<{declared}> {{ {this} let result = {}; Ok({returned}) }}\n",
            read(property)
        )
    };
    // The dot syntax names a flag without its `is`.
    let alias = property.name.strip_prefix("is_").filter(|_| !property.clauses.has("method"));
    let setter = property.clauses.get("settable").map(|_| {
        let (name, value) = (upper_first(&camel_case(property.name)), argument(kind, "value"));
        let body = format!("{this} Ok(this.set_{}({value}))", property.name);
        format!("    fn set{name}({receiver}, value: {}) -> Result<()> {{ {body} }}\n", spelling(kind))
    });
    getter(getter_name(property)) + &each(alias, |name| getter(camel_case(name))) + &setter.unwrap_or_default()
}

fn maker(property: &Variable) -> String {
    let kind = spelling(property.kind.required());
    format!("    fn {}(this: AnyId) -> Option<{kind}> {{ maker_of(&this) }}\n", getter_name(property))
}

/// A selector may have a `count:` after an array, and may leave out the last parameters if they have defaults.
fn method(class: &Class, method: &Method, form: &Form) -> String {
    let Some(selector) = form.clauses.get("objc") else { return String::new() };
    let keywords: Vec<_> = selector.split_terminator(':').collect();
    let (mut parameters, mut declared, mut given) = (form.parameters.iter(), String::new(), Vec::new());
    let range = form.repeated.iter().find(|it| it.kind == Type::Foreign("Range"));
    for (place, &keyword) in keywords.iter().enumerate().filter(|_| selector.contains(':')) {
        if keyword == "count" {
            declared += ", count: usize";
            continue;
        }
        let parameter = parameters.next().unwrap_or_else(|| panic!("`{selector}` has too many keywords"));
        // The selector's first keyword is the name of the function, and its others are those of the parameters.
        let name = if place == 0 { camel_case(parameter.name) } else { keyword.into() };
        let kind = match &parameter.kind {
            Type::Array(element) if range.is_some() || keywords.contains(&"count") => {
                format!("In<{}>", spelling(element))
            }
            // Nothing reads the argument, so it may be nil.
            Type::String if method.clauses.has("ignored") => "Option<String>".into(),
            other => spelling(other),
        };
        declared += &format!(", {name}: {kind}");
        given.push((parameter.name, name, kind));
    }
    if method.clauses.has("throws") {
        declared += ", _error: ErrorOut";
    }
    let head = format!("    fn {}(this: Id<MTL{}>{declared})", keywords[0], class.name);
    if method.clauses.has("ignored") {
        return format!("{head} {{}}\n");
    }
    let length = range.map_or("count".into(), |range| format!("{}.length", range.name));
    let mut body = bind(given.iter().map(|(own, name, _)| (*own, name.clone())));
    for (array, ..) in given.iter().filter(|(.., kind)| kind.starts_with("In<")) {
        body += &format!("        let {array} = {array}.take({length})?;\n");
    }
    body += &format!("        let (receiver, this) = (&this, MTL{}::model(&this)?);\n", class.name);
    let (result, returned) = method.result.as_ref().map_or(("()".into(), "result".into()), result);
    if form.repeated.is_empty() {
        body += &format!("{}        Ok({returned})\n", forward(method, form));
    } else {
        let elements = each(&form.repeated, |it| {
            let element = if Some(it.name) == range.map(|range| range.name) {
                ".location.saturating_add(place)"
            } else {
                "[place].clone()"
            };
            format!("        let {0} = {0}{element};\n", it.name)
        });
        body += &format!(
            "        for place in 0..{length} {{\n{elements}{}        }}\n        Ok(())\n",
            forward(method, form)
        );
    }
    format!("{head} -> Result<{result}> {{\n{body}    }}\n")
}

/// One `let`, so that no value sees another's new name.
fn bind<'a>(values: impl Iterator<Item = (&'a str, String)>) -> String {
    let (names, values): (String, String) = values.map(|(name, value)| (format!("{name},"), value + ",")).unzip();
    if names.is_empty() { names } else { format!("        let ({names}) = ({values});\n") }
}

/// Calls the model with the arguments of a form, and leaves what it gives in `result`.
fn forward(method: &Method, form: &Form) -> String {
    let label = form.descriptor_properties().find(|(_, property)| property.name == "label");
    let mut text = each(label, |(descriptor, _)| format!("        let label = {descriptor}.label.get();\n"));
    text += &bind(method.parameters.iter().zip(&form.arguments).map(|(it, value)| (it.name, expression(value))));
    text += &each(&method.parameters, |it| format!("        let {} = {};\n", it.name, argument(&it.kind, it.name)));
    text += &format!("        let result = {}{};\n", call(method), if method.fails() { "?" } else { "" });
    if let Some(Type::Class(name)) = method.result.as_ref().map(Type::required) {
        let mut made = format!("MTL{name}::object(made)");
        if method.clauses.has("keeps") {
            made = format!("with_maker({made}, receiver)");
        }
        if label.is_some() {
            made = format!("labelled({made}, label)");
        }
        text += &match method.result {
            Some(Type::Optional(_)) => format!("        let result = result.map(|made| {made});\n"),
            _ => format!("        let result = {{ let made = result; {made} }};\n"),
        };
    }
    text
}

fn expression(value: &Expression) -> String {
    match value {
        Expression::Word(word) => (*word).into(),
        Expression::Member(owner, case) if owner.starts_with(char::is_uppercase) => {
            format!("MTL{owner}::{}", API.enumeration(owner).case(case).rust)
        }
        Expression::Member(descriptor, field) => format!("{descriptor}.{}.get()", property_name(field)),
        Expression::Call(helper, arguments) => format!("{helper}({})", listed(arguments, expression)),
        Expression::Array(_) | Expression::Address(_) => panic!("only a `c` clause takes arrays and addresses"),
    }
}

fn spelling(kind: &Type) -> String {
    match kind {
        Type::Scalar(name) => (*name).into(),
        Type::String => "String".into(),
        Type::Foreign(name) => API.foreign(name).spelling("objc").into(),
        Type::Enumeration(name) => format!("MTL{name}"),
        Type::Descriptor(name) | Type::Class(name) => format!("Id<MTL{name}>"),
        Type::Optional(inner) => format!("Option<{}>", spelling(inner)),
        Type::Array(element) => format!("Vec<{}>", spelling(element)),
    }
}

/// Converts a value of Objective-C's to the model's.
fn argument(kind: &Type, value: &str) -> String {
    match kind {
        Type::String => format!("&{value}"),
        Type::Foreign(name) => format!("<{}>::from({value})", API.foreign(name).model),
        Type::Enumeration(name) if is_modelled(name) => format!("{value}.model()?"),
        Type::Scalar(_) | Type::Enumeration(_) => value.into(),
        Type::Descriptor(_) => format!("&{value}.model()?"),
        Type::Class(name) => format!("MTL{name}::model(&{value})?"),
        Type::Optional(inner) => {
            format!("match &{value} {{ Some(it) => Some({}), None => None }}", argument(inner, "it"))
        }
        Type::Array(element) => {
            let Type::Class(name) = **element else { panic!("only an array of objects can reach the model") };
            let owned = if API.class(name).is_abstract() { "" } else { ".cloned()" };
            format!("&{value}.iter().map(|it| MTL{name}::model(it){owned}).collect::<Result<Vec<_>>>()?")
        }
    }
}

/// The declared type of a result, and its conversion from `result`.
fn result(kind: &Type) -> (String, String) {
    match kind {
        // Programs keep the text of a name for longer than their autorelease pool lives.
        Type::String => ("Id<NSString>".into(), "interned(&result).clone()".into()),
        Type::Optional(inner) if **inner == Type::String => (spelling(kind), "result.map(String::from)".into()),
        Type::Scalar(name) => (spelling(kind), format!("result as {name}")),
        _ => (spelling(kind), "result.into()".into()),
    }
}
