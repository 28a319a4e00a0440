//! `[[name(arguments)]]` becomes `__attribute__((annotate("msl.name", arguments)))`.
//!
//! clang accepts an annotation on explicit instantiations too, evaluates its arguments, and keeps it in the bitcode.

use super::{ANNOTATION_PREFIX, Draft, ID_PREFIX};
use crate::syntax::{Attribute, BINDINGS, Scope, Tokens};

const STANDARD: [&str; 7] =
    ["deprecated", "fallthrough", "likely", "maybe_unused", "nodiscard", "noreturn", "unlikely"];
/// The attributes whose arguments are constant expressions that reflection needs.
const EVALUATED: [&str; 8] = [
    "buffer",
    "function_constant",
    "host_name",
    "max_total_threads_per_threadgroup",
    "required_threads_per_threadgroup",
    "sampler",
    "texture",
    "threadgroup",
];

pub fn rewrite(tokens: &Tokens, draft: &mut Draft, open: usize) {
    let is_cxx = |a: &Attribute| STANDARD.contains(&a.name(tokens)) || tokens.at(a.tokens.start + 1) == "::";
    let attributes = tokens.attributes(open);
    if attributes.iter().all(is_cxx) {
        return;
    }
    let (close, scope) = (tokens.end(open), tokens.scope(open));
    // On members and statements, attributes change neither the layout nor the result of compute code.
    if matches!(scope, Scope::Class(_) | Scope::Block) {
        if let Some(id) = attributes.iter().find(|attribute| attribute.name(tokens) == "id" && scope != Scope::Block) {
            record_id(tokens, draft, open, id);
        }
        return draft.remove(open..close + 1);
    }
    for (i, text) in [(open, "__attribute__("), (open + 1, "("), (close - 1, ")"), (close, ")")] {
        draft.replace(i, text);
    }
    let is_argument = |name| assay_module::Attribute::from_name(name).is_some() || BINDINGS.contains(&name);
    if scope == Scope::Namespace && attributes.iter().any(|attribute| is_argument(attribute.name(tokens))) {
        // The variable is filled in when a thread starts. What a pointer leads to keeps its qualifiers.
        let own = tokens.backward(open).take_while(|&i| tokens.at(i) != "*");
        let storage = tokens.backward(open).filter(|&i| tokens.at(i) == "extern");
        for i in own.filter(|&i| matches!(tokens.at(i), "const" | "constant")).chain(storage) {
            draft.remove(i..i + 1);
        }
    }
    for attribute in attributes {
        if is_cxx(&attribute) {
            draft.remove(attribute.tokens);
        } else {
            annotate(tokens, draft, attribute, scope);
        }
    }
}

/// Debug info has no place for a member's `[[id]]`, so its class ends with an empty member whose type holds it.
fn record_id(tokens: &Tokens, draft: &mut Draft, open: usize, id: &Attribute) -> Option<()> {
    let (brace, index) = (tokens.parent(open)?, tokens.spell(id.arguments.clone().filter(|index| !index.is_empty())?));
    let is_leading = !tokens.backward(open).take_while(|&i| tokens.at(i) != ":").any(|i| tokens.is_word(i));
    let end = tokens
        .forward(open)
        .find(|&i| matches!(tokens.at(i), ";" | "=" | "{") || tokens.at(i) == "," && !is_leading)?;
    let name = tokens.at(tokens.backward(end).find(|&i| tokens.is_word(i))?);
    draft.insert_before(
        tokens.end(brace),
        &format!("[[no_unique_address]] __msl_id<({index}), {open}> {ID_PREFIX}{name};"),
    );
    Some(())
}

fn annotate(tokens: &Tokens, draft: &mut Draft, attribute: Attribute, scope: Scope) {
    let (name, first) = (attribute.name(tokens), attribute.tokens.start);
    let annotation = format!("annotate(\"{ANNOTATION_PREFIX}{}\"", name.escape_default());
    let Some(arguments) = attribute.arguments.filter(|arguments| !arguments.is_empty() && EVALUATED.contains(&name))
    else {
        draft.replace(first, annotation + ")");
        return draft.remove(first + 1..attribute.tokens.end);
    };
    draft.replace(first, annotation);
    draft.replace(arguments.start - 1, ",");
    match (name, scope) {
        // A function constant has no value until a pipeline is made, and is listed even if this kernel does not use it.
        ("function_constant", Scope::Namespace) => draft.insert_before(first, "loader_uninitialized, used,"),
        // On a parameter, it names the constant that switches the parameter on.
        ("function_constant", _) => {
            draft.replace(arguments.start - 1, ", &(");
            draft.replace(arguments.end, "))");
        }
        _ => {}
    }
}
