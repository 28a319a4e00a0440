//! A structure of resources that a kernel takes by value becomes an argument for each member.
//!
//! `k(Inputs in) {` turns into `k(decltype(Inputs::a) in__a [[buffer(0)]]) { Inputs in{in__a};`.

use std::ops::Range;

use super::{ANNOTATION_PREFIX, Draft};
use crate::syntax::{KernelDeclaration, Scope, Tokens};

const TABLES: [&str; 4] = ["buffer", "sampler", "texture", "threadgroup"];

struct Member {
    name: usize,
    annotations: String,
}

pub fn rewrite(tokens: &Tokens, draft: &mut Draft, kernel: &KernelDeclaration) {
    let (open, body) = (kernel.identifier + 1, tokens.start(kernel.tokens.end - 1));
    if tokens.at(open) != "(" || tokens.at(body) != "{" {
        return;
    }
    let parts: Vec<_> = tokens.forward(open + 1).collect();
    for parameter in parts.split(|&i| tokens.at(i) == ",") {
        let words: Vec<_> = parameter.iter().copied().filter(|&i| tokens.at(i) != "const").collect();
        let &[class, name] = &words[..] else { continue };
        let Some(members) = members(tokens, class).filter(|_| tokens.is_word(name)) else { continue };
        let variable = |member: &Member| format!("{}__{}", tokens.at(name), tokens.at(member.name));
        let declaration = |member: &Member| {
            let (class, field) = (tokens.at(class), tokens.at(member.name));
            format!("decltype({class}::{field}) {}{}", variable(member), member.annotations)
        };
        draft.remove(parameter[0]..name);
        draft.replace(name, members.iter().map(declaration).collect::<Vec<_>>().join(", "));
        let values = members.iter().map(variable).collect::<Vec<_>>().join(", ");
        draft.insert_after(body, &format!("{} {}{{{values}}};", spell(tokens, parameter[0]..name), tokens.at(name)));
    }
}

/// The members of the structure that token `class` names, if each says by an attribute what it is bound to.
fn members(tokens: &Tokens, class: usize) -> Option<Vec<Member>> {
    let defines = |&i: &usize| {
        tokens.at(i) == tokens.at(class)
            && tokens.scope(i) == Scope::Namespace
            && (tokens.at(i - 1) == "struct" && tokens.at(i + 1) == "{"
                || tokens.at(i - 1) == "}" && tokens.at(i + 1) == ";")
    };
    let name = (1..class).rfind(defines)?;
    let brace = if tokens.at(name + 1) == "{" { name + 1 } else { tokens.start(name - 1) };
    let parts: Vec<_> = tokens.forward(brace + 1).collect();
    let declarations = parts.split(|&i| tokens.at(i) == ";").filter(|declaration| !declaration.is_empty());
    declarations.map(|declaration| member(tokens, declaration)).collect::<Option<Vec<_>>>().filter(|m| !m.is_empty())
}

fn member(tokens: &Tokens, declaration: &[usize]) -> Option<Member> {
    let &[.., name, list] = declaration else { return None };
    let attributes = tokens.attributes(list);
    let annotate = |attribute: &crate::syntax::Attribute| {
        let name = attribute.name(tokens);
        let arguments = match attribute.arguments.clone() {
            Some(index) if TABLES.contains(&name) => format!(", {}", spell(tokens, index)),
            _ => crate::Attribute::from_name(name).map(|_| String::new())?,
        };
        Some(format!(" __attribute__((annotate(\"{ANNOTATION_PREFIX}{name}\"{arguments})))"))
    };
    let annotations: String = attributes.iter().map(annotate).collect::<Option<_>>()?;
    (tokens.is_word(name) && !annotations.is_empty()).then_some(Member { name, annotations })
}

fn spell(tokens: &Tokens, range: Range<usize>) -> String {
    range.map(|i| tokens.at(i)).collect::<Vec<_>>().join(" ")
}
