//! Turns the lines of the description into its entries. A mistake ends the build, and names its line.

use std::collections::BTreeMap;

use super::{
    Api, BitField, Case, Class, Clauses, Descriptor, Enumeration, Expression, Foreign, Form, Method, Name, Type,
    Variable,
};
use crate::outline::{self, Line, first_word, split_once, split_outside};

macro_rules! files {
    ($($name:literal),*) => {
        [$((concat!($name, ".api"), include_str!(concat!("../../description/", $name, ".api")))),*]
    };
}

const FILES: [(&str, &str); 8] =
    files!("types", "enumerations", "descriptors", "device", "resources", "pipelines", "commands", "metal4");

const SCALARS: [&str; 6] = ["bool", "u8", "u64", "usize", "f32", "f64"];
const CASE_GROUPS: [&str; 3] = ["refused", "objc_only", "swift_only"];

// The clauses that each kind of entry may have.
const OF_TYPES: &str = "objc swift c python";
const OF_ENUMERATIONS: &str = "model refusal prefix swift_prefix python not";
const OF_DESCRIPTORS: &str = "model objc";
const OF_CLASSES: &str = "abstract own not encodes";
const OF_PROPERTIES: &str = "only not objc method checked fixed settable blocks maker echo";
const OF_METHODS: &str = "= objc swift c python fails throws nonnull nil keeps query encodes blocks ignored refused";
const OF_OVERLOADS: &str = "objc swift refuses";

pub fn api() -> Api {
    let lines: Vec<_> = FILES.into_iter().flat_map(|(file, source)| outline::parse(file, source)).collect();
    let parser = Parser { keywords: lines.iter().map(|line| (heading(line).0, line.split().0)).collect() };
    let mut api = Api::default();
    for line in &lines {
        let (name, detail) = heading(line);
        match line.split().0 {
            "type" => {
                let clauses = clauses(&line.children, OF_TYPES);
                api.foreign_types.push(Foreign { name, model: detail.unwrap_or_default(), clauses });
            }
            "enum" | "options" | "error" => api.enumerations.push(enumeration(line)),
            "descriptor" => api.descriptors.push(parser.descriptor(line)),
            "class" => api.classes.push(parser.class(line)),
            other => line.fail(&format!("`{other}` is no kind of entry")),
        }
    }
    api
}

/// The name in `keyword Name: detail`, and the detail.
fn heading(line: &Line) -> (Name, Option<&'static str>) {
    split_once(line.split().1, ": ")
}

fn starting_with<'a>(line: &'a Line, words: &[&str]) -> impl Iterator<Item = &'a Line> {
    line.children.iter().filter(|child| words.contains(&child.split().0))
}

fn not_starting_with<'a>(line: &'a Line, words: &[&str]) -> impl Iterator<Item = &'a Line> {
    line.children.iter().filter(|child| !words.contains(&child.split().0))
}

fn clauses<'a>(lines: impl IntoIterator<Item = &'a Line>, allowed: &str) -> Clauses {
    let mut clauses = Vec::new();
    for line in lines {
        for (word, text) in split_outside(line.text, "; ").into_iter().map(first_word) {
            if !allowed.split(' ').any(|known| known == word) {
                line.fail(&format!("`{word}` is not one of the clauses that this entry may have: {allowed}"));
            }
            clauses.push((word, text));
        }
    }
    Clauses(clauses)
}

fn enumeration(line: &Line) -> Enumeration {
    let is_clause =
        |child: &&Line| OF_ENUMERATIONS.split(' ').any(|word| child.text.split([' ', ';']).next() == Some(word));
    let (clause_lines, case_lines): (Vec<_>, Vec<_>) = not_starting_with(line, &["bits"]).partition(is_clause);
    let clauses = clauses(clause_lines, OF_ENUMERATIONS);
    let mut cases: Vec<Case> = Vec::new();
    for line in case_lines {
        let (group, list) =
            Some(line.split()).filter(|(word, _)| CASE_GROUPS.contains(word)).unwrap_or(("", line.text));
        for (names, value) in split_outside(list, ",").into_iter().map(|case| split_once(case, " = ")) {
            let next = || cases.last().map_or(0, |last| last.value + 1);
            let value = value.map_or_else(next, |text| number(line, text));
            cases.push(Case::new(names, clauses.get("swift_prefix"), value, group));
        }
    }
    let (name, integer) = heading(line);
    let integer = integer.unwrap_or_else(|| line.fail("the integer type is missing"));
    let bit_fields = starting_with(line, &["bits"]).map(bit_field).collect();
    Enumeration { kind: line.split().0, name, doc: line.doc.clone(), integer, cases, bit_fields, clauses }
}

fn bit_field(line: &Line) -> BitField {
    let (name, rest) = heading(line);
    let parts =
        rest.and_then(|rest| rest.split_once(" = ")).and_then(|(kind, bits)| Some((kind, bits.split_once("..")?)));
    let (enumeration, (first, end)) = parts.unwrap_or_else(|| line.fail("expected `bits name: Enumeration = 4..8`"));
    let (first, end) = (number(line, first), number(line, end));
    BitField { name, enumeration, shift: first as u32, mask: (1 << end) - (1 << first) }
}

fn number(line: &Line, text: &str) -> u64 {
    let parsed = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
    parsed.unwrap_or_else(|_| line.fail(&format!("`{text}` is not a number")))
}

pub fn expression(text: &'static str) -> Expression {
    let list = |items| split_outside(items, ",").into_iter().map(expression).collect();
    if let Some(inner) = text.strip_prefix('&') {
        Expression::Address(Box::new(expression(inner)))
    } else if let Some(items) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Expression::Array(list(items))
    } else if let Some((name, arguments)) = text.strip_suffix(')').and_then(|rest| rest.split_once('(')) {
        Expression::Call(name, list(arguments))
    } else if let Some((owner, member)) = text.split_once('.') {
        Expression::Member(owner, member)
    } else {
        Expression::Word(text)
    }
}

struct Parser {
    /// The keyword that declares each name.
    keywords: BTreeMap<Name, Name>,
}

impl Parser {
    fn kind(&self, line: &Line, text: &'static str) -> Type {
        if let Some(inner) = text.strip_suffix('?') {
            return Type::Optional(Box::new(self.kind(line, inner)));
        }
        if let Some(element) = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            return Type::Array(Box::new(self.kind(line, element)));
        }
        match self.keywords.get(text).copied() {
            Some("type") => Type::Foreign(text),
            Some("descriptor") => Type::Descriptor(text),
            Some("class") => Type::Class(text),
            Some(_) => Type::Enumeration(text),
            None if text == "String" => Type::String,
            None if SCALARS.contains(&text) => Type::Scalar(text),
            None => line.fail(&format!("`{text}` is no type of the description")),
        }
    }

    /// Reads `name: Type`, or `name: Type = value`.
    fn variable(&self, line: &Line, text: &'static str) -> Variable {
        let (declaration, value) = split_once(text, " = ");
        let (name, kind) = declaration.split_once(": ").unwrap_or_else(|| line.fail("expected `name: Type`"));
        Variable { name, kind: self.kind(line, kind), value, doc: Vec::new(), clauses: Clauses::default() }
    }

    fn properties(&self, owner: &Line, keyword: &str) -> Vec<Variable> {
        let property = |line: &Line| Variable {
            doc: line.doc.clone(),
            clauses: clauses(&line.children, OF_PROPERTIES),
            ..self.variable(line, line.split().1)
        };
        starting_with(owner, &[keyword]).map(property).collect()
    }

    /// Reads `name(parameters)`.
    fn signature(&self, line: &Line, text: &'static str) -> (Name, Vec<Variable>) {
        let parts = text.strip_suffix(')').and_then(|rest| rest.split_once('('));
        let (name, list) = parts.unwrap_or_else(|| line.fail("expected parameters in parentheses"));
        (name, split_outside(list, ",").into_iter().map(|parameter| self.variable(line, parameter)).collect())
    }

    fn descriptor(&self, line: &Line) -> Descriptor {
        let (fields, hints) = (self.properties(line, "var"), self.properties(line, "hint"));
        let clauses = clauses(not_starting_with(line, &["var", "hint"]), OF_DESCRIPTORS);
        let (name, parent) = heading(line);
        Descriptor { name, parent, fields, hints, clauses }
    }

    fn class(&self, line: &Line) -> Class {
        let ((name, parent), properties) = (heading(line), self.properties(line, "var"));
        let methods = starting_with(line, &["fn"]).map(|line| self.method(line)).collect();
        let clauses = clauses(not_starting_with(line, &["var", "fn"]), OF_CLASSES);
        Class { name, doc: line.doc.clone(), parent, properties, methods, clauses }
    }

    fn method(&self, line: &Line) -> Method {
        let (declaration, body) = split_once(line.split().1, " = ");
        let (signature, result) = split_once(declaration, " -> ");
        let (name, parameters) = self.signature(line, signature);
        let clauses = clauses(not_starting_with(line, &["overload"]), OF_METHODS);
        let own = form(line, &parameters, parameters.clone(), None, clauses.clone());
        let overloads = starting_with(line, &["overload"]).map(|line| self.overload(line, &parameters));
        Method {
            name: name.to_owned(),
            doc: line.doc.clone(),
            result: result.map(|result| self.kind(line, result)),
            body: body.or(clauses.get("=")),
            forms: std::iter::once(own).chain(overloads).collect(),
            parameters,
            clauses,
        }
    }

    fn overload(&self, line: &Line, declared: &[Variable]) -> Form {
        let (signature, arguments) = split_once(line.split().1, " => ");
        let arguments = arguments.map(|list| match expression(list) {
            Expression::Call("", arguments) => arguments,
            _ => line.fail("expected arguments in parentheses"),
        });
        form(line, declared, self.signature(line, signature).1, arguments, clauses(&line.children, OF_OVERLOADS))
    }
}

/// Without `arguments`, the parameters are passed on in their order, and those of another type are repeated.
fn form(
    line: &Line,
    declared: &[Variable],
    parameters: Vec<Variable>,
    arguments: Option<Vec<Expression>>,
    clauses: Clauses,
) -> Form {
    let differing =
        parameters.iter().zip(declared).filter(|(own, theirs)| arguments.is_none() && own.kind != theirs.kind);
    let repeated = differing.map(|(own, _)| own.clone()).collect();
    let arguments = arguments.unwrap_or_else(|| parameters.iter().map(|it| Expression::Word(it.name)).collect());
    if arguments.len() != declared.len() {
        line.fail(&format!("the method takes {} arguments, and is given {}", declared.len(), arguments.len()));
    }
    Form { parameters, arguments, repeated, clauses }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "a.api:2: `Bufer` is no type")]
    fn an_unknown_type_names_its_line() {
        Parser { keywords: BTreeMap::new() }.class(&outline::parse("a.api", "class A\n    var b: Bufer\n")[0]);
    }

    #[test]
    #[should_panic(expected = "a.api:3: `swfit` is not one of the clauses")]
    fn an_unknown_clause_names_its_line() {
        let lines = outline::parse("a.api", "class A\n    fn f()\n        c; swfit f()\n");
        Parser { keywords: BTreeMap::new() }.class(&lines[0]);
    }
}
