//! The enumerations, descriptors and classes of the Swift package. Its methods forward to the C API.

use std::collections::BTreeMap;

use super::{doc, each, listed};
use crate::description::{
    API, Class, Descriptor, Enumeration, Expression, Form, Method, Name, Type, Variable, c_forwarding, c_name,
};
use crate::names::{camel_case, snake_case, swift_name, with_metal4_prefixes};

/// Metal's methods are in protocol extensions, since only there can these default to the caller's.
const SITE: &str = "file: StaticString = #filePath, line: UInt = #line";

/// The name and the text of each file, without the notice that it is generated.
pub fn files() -> [(&'static str, String); 3] {
    let imports = "internal import CAssay\nimport Foundation\n";
    let enumerations = API.enumerations.iter().filter(|it| it.clauses.allow("swift"));
    [
        ("Enumerations.swift", each(enumerations, enumeration)),
        ("Descriptors.swift", format!("\n{imports}{}", each(&API.descriptors, descriptor))),
        ("Classes.swift", format!("\n{imports}{}", each(&API.classes, class))),
    ]
    .map(|(name, text)| (name, with_metal4_prefixes(&text)))
}

fn enumeration(enumeration: &Enumeration) -> String {
    let (name, doc) = (format!("MTL{}", enumeration.name), doc(&enumeration.doc, ""));
    let integer = match enumeration.integer {
        "isize" => "Int",
        "u8" => "UInt8",
        _ => "UInt",
    };
    let cases = |line: &dyn Fn(String, u64) -> String| {
        each(enumeration.named_cases(), |it| line(swift_name(&it.swift), it.value))
    };
    match enumeration.kind {
        "enum" => {
            let cases = cases(&|case, value| format!("    case {case} = {value}\n"));
            format!("\n{doc}public enum {name}: {integer}, Sendable {{\n{cases}}}\n")
        }
        "options" => {
            let options = cases(&|case, value| match value {
                0 => format!("    public static let {case}: Self = []\n"),
                _ => format!("    public static let {case} = Self(rawValue: {value})\n"),
            });
            let bit_fields = each(&enumeration.bit_fields, |field| {
                let (kind, mask, shift) = (Type::Enumeration(field.enumeration), field.mask, field.shift);
                format!(
                    "
    var {}: {} {{
        get {{ {} }}
        set {{ self = Self(rawValue: rawValue & ~{mask:#x} | newValue.rawValue << {shift}) }}
    }}
",
                    camel_case(field.name),
                    spelling(&kind),
                    result(&kind, &format!("(rawValue & {mask:#x}) >> {shift}")),
                )
            });
            format!(
                "
{doc}public struct {name}: OptionSet, Hashable, Sendable {{
    public let rawValue: {integer}
    public init(rawValue: {integer}) {{ self.rawValue = rawValue }}

{options}{bit_fields}}}
"
            )
        }
        _ => {
            let codes = cases(&|case, value| format!("        case {case} = {value}\n"));
            let constants = cases(&|case, _| format!("    public static let {case} = Code.{case}\n"));
            format!(
                "
public let {name}Domain = \"{name}Domain\"

{doc}public struct {name}: _MTLError {{
    public enum Code: {integer}, Sendable {{
{codes}    }}

{constants}    public static let errorDomain = {name}Domain

    public let code: Code
    public let description: String

    init(_ code: Code, _ description: String) {{
        (self.code, self.description) = (code, description)
    }}
}}

/// Lets `catch` name a code.
public func ~= (code: {name}.Code, error: any Error) -> Bool {{
    (error as? {name})?.code == code
}}
"
            )
        }
    }
}

fn descriptor(descriptor: &Descriptor) -> String {
    let name = descriptor.name;
    let properties = each(descriptor.properties(), |it| {
        format!("    open var {}: {} = {}\n", camel_case(it.name), spelling(&it.kind), default(it))
    });
    let accessors = each(descriptor.bit_fields(), |(options, field)| {
        let (options, part) = (camel_case(options.name), camel_case(field.name));
        format!(
            "
    open var {part}: MTL{} {{
        get {{ {options}.{part} }}
        set {{ {options}.{part} = newValue }}
    }}
",
            field.enumeration
        )
    });
    let assignments = each(descriptor.properties(), |it| format!("        {0} = other.{0}\n", camel_case(it.name)));
    let raw = descriptor.clauses.get("model").map(|_| {
        let field = |it: &Variable| format!("\n            {}: {}", it.name, argument(&it.kind, &camel_case(it.name)));
        let fields = listed(&descriptor.fields, field).replace(", \n", ",\n");
        format!("\n    func raw(_ loans: Loans) -> Assay{name} {{\n        Assay{name}({fields})\n    }}\n")
    });
    let (parent, modifier) =
        descriptor.parent.map_or(("NSObject, NSCopying".into(), ""), |it| (format!("MTL{it}"), " override"));
    format!(
        "
open class MTL{name}: {parent} {{
{properties}{accessors}
    open{modifier} func copy(with zone: NSZone? = nil) -> Any {{
        let copy = MTL{name}()
        copy.assign(self)
        return copy
    }}

    func assign(_ other: MTL{name}) {{
{assignments}    }}
{}}}
",
        raw.unwrap_or_default()
    )
}

fn default(variable: &Variable) -> String {
    match (variable.default(), &variable.kind) {
        (Some(Expression::Word("new")), kind) => format!("{}()", spelling(kind.required())),
        (Some(Expression::Word("max")), _) => ".greatestFiniteMagnitude".into(),
        (Some(Expression::Member("device", name)), kind) => {
            result(kind, &format!("Device.shared.number({:?})", camel_case(name)))
        }
        (Some(value), _) => expression(&value, &BTreeMap::new()),
        (None, Type::Scalar("bool")) => "false".into(),
        (None, Type::Scalar(_)) => "0".into(),
        (None, Type::Enumeration(name)) if !API.enumeration(name).is_options() => first_case(name),
        (None, Type::Optional(_)) => "nil".into(),
        (None, kind @ Type::Foreign(_)) => format!("{}()", spelling(kind)),
        (None, _) => "[]".into(),
    }
}

fn first_case(enumeration: &str) -> String {
    format!("MTL{enumeration}.{}", API.enumeration(enumeration).cases[0].swift)
}

fn class(class: &Class) -> String {
    let name = class.name;
    let parent = match class.parent {
        None => "_MTLObject".into(),
        Some("DeviceObject") => "_MTLDeviceObject".into(),
        Some(parent) => format!("MTL{parent}"),
    };
    let mut text = format!("\npublic protocol MTL{name}: {parent} {{}}\n");
    if !class.is_abstract() && !class.clauses.lists("own", "swift") {
        text += &format!("\nfinal class {name}: Object, MTL{name}, @unchecked Sendable {{}}\n");
    }
    let members = each(class.properties.iter().filter(|it| it.clauses.allow("swift")), property)
        + &each(&class.methods, |it| each(&it.forms, |form| method(it, form)));
    if !members.is_empty() {
        text += &format!("\nextension MTL{name} {{\n{}}}\n", members.trim_start_matches('\n'));
    }
    text
}

fn property(property: &Variable) -> String {
    let (Variable { kind, clauses, .. }, name) = (property, camel_case(property.name));
    let mut value = match (kind, kind.required()) {
        (Type::Optional(_), Type::Class(class)) => format!("maker({class}.self)"),
        (Type::Class(class), _) => format!("maker({class}.self)!"),
        _ if clauses.has("echo") => {
            let mut fields = API.descriptors.iter().flat_map(Descriptor::properties);
            let field =
                fields.find(|it| it.name == property.name).expect("a descriptor has the property that is echoed");
            format!("echo({name:?}) ?? {}", default(field))
        }
        (Type::Scalar("bool"), _) => format!("number({name:?}) != 0"),
        (Type::Scalar("f64") | Type::String | Type::Optional(_) | Type::Array(_), _) => format!("describe({name:?})"),
        (Type::Foreign("Size"), _) => result(kind, &format!("describe({name:?})")),
        _ if clauses.has("fixed") => result(kind, &format!("fixed({name:?})")),
        _ => result(kind, &format!("number({name:?})")),
    };
    if clauses.has("settable") {
        let set = format!("access {{ api.set_{}($0, handle, {}) }}", property.name, argument(kind, "newValue"));
        value = format!("\n        get {{ {value} }}\n        set {{ {set} }}\n   ");
    }
    let head = if clauses.has("method") { format!("func {name}() ->") } else { format!("var {name}:") };
    format!("{}    public {head} {} {{ {value} }}\n", doc(&property.doc, "    "), spelling(kind)).replace("{ \n", "{\n")
}

fn method(method: &Method, form: &Form) -> String {
    let Some(signature) = form.clauses.get("swift") else { return String::new() };
    let (name, labels) = signature.trim_end_matches(')').split_once('(').expect("a Swift name has parentheses");
    assert_eq!(labels.matches(':').count(), form.parameters.len(), "`{signature}` needs a label for each parameter");
    let declared = labels.split(':').zip(&form.parameters).map(|(label, parameter)| {
        let own = camel_case(parameter.name);
        let names = if label == own { own } else { format!("{label} {own}") };
        let default = parameter.value.map(|_| format!(" = {}", default(parameter))).unwrap_or_default();
        format!("{names}: {}{default}", spelling(&parameter.kind))
    });
    let has = |word| method.clauses.has(word);
    let parameters = listed(declared.chain((!has("ignored") && !has("query")).then(|| SITE.into())), |text| text);
    let (attribute, result) = match &method.result {
        None => ("", String::new()),
        Some(kind @ Type::Class(_)) if !has("throws") && !has("nonnull") => ("", format!(" -> ({})?", spelling(kind))),
        Some(kind @ (Type::Scalar(_) | Type::Enumeration(_))) if !has("query") => {
            ("    @discardableResult\n", format!(" -> {}", spelling(kind)))
        }
        Some(kind) => ("", format!(" -> {}", spelling(kind))),
    };
    let throws = if has("throws") { " throws" } else { "" };
    let body = each(body(method, form), |line| format!("        {line}\n"));
    let body = if body.is_empty() { body } else { format!("\n{body}    ") };
    format!("\n{attribute}    public func {name}({parameters}){throws}{result} {{{body}}}\n")
}

fn body(method: &Method, form: &Form) -> Vec<String> {
    let has = |word| method.clauses.has(word);
    match method.clauses.get("refused") {
        Some(feature) if has("throws") => return vec![format!("throw refusal({feature:?}, file, line)")],
        Some(feature) => {
            let nothing = method.result.iter().map(|_| "return nil".into());
            return std::iter::once(format!("refuse({feature:?}, file, line)")).chain(nothing).collect();
        }
        None if has("ignored") => return Vec::new(),
        None => {}
    }
    let refused = form.parameters.iter().filter(|it| form.clauses.get("refuses") == Some(it.name));
    let mut lines: Vec<_> = refused
        .map(|it| {
            format!("guard {}.isEmpty else {{ return refuse(\"`{}`\", file, line) }}", it.name, spelling(&it.kind))
        })
        .collect();
    let run = if has("query") {
        "access"
    } else if has("throws") {
        "try attempt(file, line)"
    } else {
        "call(file, line)"
    };
    let mut call = format!("{run} {{ {} }}", c_call(method, form));
    if call.contains("loans") {
        call = format!("{}lending {{ loans in {call} }}", if has("throws") { "try " } else { "" });
    }
    match (&method.result, &form.repeated[..]) {
        (None, []) => lines.push(call),
        (None, [first, .., last]) => {
            let (array, range) = (camel_case(first.name), camel_case(last.name));
            lines.extend([
                format!("for (place, index) in zip({array}.indices, {range}) {{"),
                format!("    {call}"),
                "}".into(),
            ]);
        }
        (None, [array]) => {
            lines.extend([
                format!("for place in {}.indices {{", camel_case(array.name)),
                format!("    {call}"),
                "}".into(),
            ]);
        }
        (Some(kind), _) => {
            lines.extend([format!("let result = {call}"), format!("return {}", returned(method, form, kind))])
        }
    }
    lines
}

/// What a method returns, once `result` holds what the C function gave.
fn returned(method: &Method, form: &Form, kind: &Type) -> String {
    let Type::Class(class) = kind.required() else { return result(kind, "result") };
    let mut changes = each(form.descriptor_properties(), |(descriptor, property)| match camel_case(property.name) {
        name if name == "label" => format!(".labelled({descriptor}.label)"),
        name if property.clauses.has("echo") => format!(".echoing({name:?}, {descriptor}.{name})"),
        _ => String::new(),
    });
    changes += if method.clauses.has("keeps") { ".keeping(self)" } else { "" };
    if method.clauses.has("throws") {
        format!("{class}(result, file, line){changes}")
    } else if method.clauses.has("nonnull") {
        let what = snake_case(class).replace('_', " ");
        format!("{class}(required(result, {what:?}, file, line), file, line){changes}")
    } else {
        format!("result.map {{ {class}($0, file, line){changes} }}")
    }
}

fn c_call(method: &Method, form: &Form) -> String {
    let element = |it: &Variable| match it.kind {
        Type::Array(_) => (it.name, format!("{}[place]", camel_case(it.name))),
        _ => (it.name, "index".into()),
    };
    let elements = form.repeated.iter().map(element).collect();
    let given = method.parameters.iter().zip(&form.arguments);
    let values: BTreeMap<_, _> = given.map(|(it, value)| (it.name, expression(value, &elements))).collect();
    let (function, arguments) = c_forwarding(method).unwrap_or_else(|| {
        let name = c_name(method).unwrap_or_else(|| panic!("`{}` needs a `c` clause for Swift", method.name));
        let words = std::iter::once("this").chain(method.parameters.iter().map(|it| it.name));
        (name.to_owned().leak(), words.map(Expression::Word).collect())
    });
    let arguments = each(&arguments, |value| {
        let text = expression(value, &values);
        let parameter = method.parameters.iter().find(|it| matches!(value, Expression::Word(word) if *word == it.name));
        format!(", {}", parameter.map_or_else(|| text.clone(), |it| argument(&it.kind, &text)))
    });
    format!("api.{function}($0{arguments})")
}

/// `values` has the text of the names that do not stand for themselves.
fn expression(value: &Expression, values: &BTreeMap<Name, String>) -> String {
    let list = |items: &[Expression]| listed(items, |item| expression(item, values));
    match value {
        Expression::Word("this") => "handle".into(),
        Expression::Word(word) => values.get(word).cloned().unwrap_or_else(|| camel_case(word)),
        Expression::Member(owner, case) if owner.starts_with(char::is_uppercase) => {
            format!("MTL{owner}.{}", API.enumeration(owner).case(case).swift)
        }
        Expression::Member(descriptor, field) => format!("{descriptor}.{}", camel_case(field)),
        Expression::Call(helper, arguments) => format!("{helper}({})", list(arguments)),
        Expression::Array(items) if items.is_empty() => "[]".into(),
        Expression::Array(items) => format!("loans.objects([{}])", list(items)),
        Expression::Address(inner) => format!("loans.array([{}])", expression(inner, values)),
    }
}

fn spelling(kind: &Type) -> String {
    match kind {
        Type::Scalar("usize") => "Int".into(),
        Type::Scalar("bool") => "Bool".into(),
        Type::Scalar("f32") => "Float".into(),
        Type::Scalar("f64") => "Double".into(),
        Type::Scalar(unsigned) => format!("UInt{}", &unsigned[1..]),
        Type::String => "String".into(),
        Type::Foreign(name) => API.foreign(name).spelling("swift").into(),
        Type::Enumeration(name) | Type::Descriptor(name) => format!("MTL{name}"),
        Type::Class(name) => format!("any MTL{name}"),
        Type::Optional(inner) if matches!(**inner, Type::Class(_)) => format!("({})?", spelling(inner)),
        Type::Optional(inner) => format!("{}?", spelling(inner)),
        Type::Array(element) => format!("[{}]", spelling(element)),
    }
}

/// Converts a value of Swift's to the C API's.
fn argument(kind: &Type, value: &str) -> String {
    match kind {
        Type::Scalar(_) | Type::String | Type::Foreign("Region" | "ImageLayout") => value.into(),
        Type::Foreign(_) | Type::Enumeration(_) => format!("{value}.raw"),
        Type::Descriptor(_) => format!("{value}.raw(loans)"),
        Type::Class(_) => format!("{value}.handle"),
        Type::Optional(_) => format!("{value}?.handle"),
        Type::Array(_) => format!("loans.objects({value})"),
    }
}

/// Converts a value of the C API's to Swift's. After a failure that is zero, which some enumerations lack.
fn result(kind: &Type, value: &str) -> String {
    let name = spelling(kind);
    match kind {
        Type::Scalar("bool") => value.into(),
        Type::Scalar(_) => format!("{name}(truncatingIfNeeded: {value})"),
        Type::Enumeration(enumeration) => {
            let made = format!("{name}(rawValue: .init(truncatingIfNeeded: {value}))");
            if API.enumeration(enumeration).is_options() {
                made
            } else {
                format!("{made} ?? {}", first_case(enumeration))
            }
        }
        _ => format!("{name}(raw: {value})"),
    }
}
