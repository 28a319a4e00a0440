//! Rejects, from the tokens, what C++ allows and Metal does not.
//!
//! Blind spot: a pointer without an address space is noticed only if it points to a built-in type, since any other
//! name may be an alias or a template parameter that carries one.

use std::collections::HashMap;

use crate::Diagnostic;
use crate::rewrite::Draft;
use crate::syntax::{ADDRESS_SPACES, EntryPoints, Scope, Tokens};

const SCALARS: [&str; 12] =
    ["bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "bfloat", "float"];
const OTHER_TYPES: [&str; 14] = [
    "void",
    "unsigned",
    "size_t",
    "int8_t",
    "uint8_t",
    "int16_t",
    "uint16_t",
    "int32_t",
    "uint32_t",
    "int64_t",
    "uint64_t",
    "atomic_int",
    "atomic_uint",
    "atomic_float",
];

pub fn check(tokens: &Tokens, draft: &Draft, entry_points: &EntryPoints) -> Vec<Diagnostic> {
    let violation = |i| Some(Diagnostic::new(violation(tokens, i)?, tokens.position(i)));
    let mut errors: Vec<_> = draft.kept().filter_map(violation).collect();
    let mut names = HashMap::new();
    for kernel in &entry_points.kernels {
        if let Some(earlier) = names.insert(&kernel.name, kernel.identifier) {
            let message = format!("there is already a kernel named '{}'", kernel.name);
            errors.push(
                Diagnostic::new(message, tokens.position(kernel.identifier))
                    .with_note("the other is here", tokens.position(earlier)),
            );
        }
    }
    errors
}

fn violation(tokens: &Tokens, i: usize) -> Option<String> {
    match tokens.at(i) {
        word @ ("double" | "goto" | "virtual") => Some(format!("'{word}' is not supported in Metal")),
        "asm" | "__asm" | "__asm__" if is_statement_start(tokens, i) => {
            Some("inline assembly is not supported in Metal".into())
        }
        word @ ("kernel" | "vertex" | "fragment") if is_declared_name(tokens, i) => {
            Some(format!("'{word}' is a keyword in Metal, and cannot name a variable"))
        }
        declarator @ ("*" | "&") if lacks_address_space(tokens, i) => {
            let kind = if declarator == "*" { "pointer" } else { "reference" };
            Some(format!("a {kind} type must name its address space: device, constant, threadgroup or thread"))
        }
        _ => None,
    }
}

fn is_statement_start(tokens: &Tokens, i: usize) -> bool {
    match tokens.at(i - 1) {
        ")" => matches!(tokens.at(tokens.start(i - 1) - 1), "if" | "for" | "while"),
        previous => matches!(previous, "" | ";" | "{" | "}" | ":" | "else" | "do"),
    }
}

fn is_declared_name(tokens: &Tokens, i: usize) -> bool {
    let type_name = tokens.backward(i).find(|&j| !matches!(tokens.at(j), "*" | "&" | "const"));
    type_name.is_some_and(|j| is_built_in_type(tokens.at(j))) && matches!(tokens.at(i + 1), "=" | ";" | "," | ")" | "[")
}

/// Whether the `*` or `&` at `i` follows a built-in type that has no address space among its specifiers.
fn lacks_address_space(tokens: &Tokens, i: usize) -> bool {
    let is_specifier = |&j: &usize| {
        tokens.is_word(j) || tokens.at(j) == "::" || tokens.at(j) == "(" && tokens.is_specifier_argument(j)
    };
    let type_name = tokens.backward(i).find(|&j| !matches!(tokens.at(j), "const" | "volatile"));
    // The names of most built-in types are not keywords: `half * 2` may multiply a variable.
    let is_declarator = matches!(tokens.at(i + 1), ")" | ">" | "," | "const")
        || tokens.is_word(i + 1) && starts_declaration(tokens, tokens.backward(i).take_while(is_specifier).last());
    type_name.is_some_and(|j| is_built_in_type(tokens.at(j)))
        && is_declarator
        && !tokens.backward(i).take_while(is_specifier).any(|j| ADDRESS_SPACES.contains(&tokens.at(j)))
}

/// Whether a statement or a parameter starts at `first`, so that the specifiers there cannot be an operand.
fn starts_declaration(tokens: &Tokens, first: Option<usize>) -> bool {
    first.is_some_and(|first| match tokens.at(first - 1) {
        _ if tokens.at(first) == "return" => false,
        "(" | "," => tokens.parent(first).is_some_and(|paren| tokens.at(paren) == "(" && is_signature(tokens, paren)),
        "{" => tokens.forward(first).any(|j| tokens.at(j) == ";"),
        previous => matches!(previous, "" | ";" | "}"),
    })
}

fn is_signature(tokens: &Tokens, paren: usize) -> bool {
    matches!(tokens.scope(paren), Scope::Namespace | Scope::Class(_))
        && !tokens.backward(paren).any(|j| matches!(tokens.at(j), ":" | "static_assert"))
        && tokens.backward(paren).all(|j| tokens.at(j) != "=" || tokens.at(j - 1) == "operator")
}

/// Scalars, vectors and matrices.
fn is_built_in_type(name: &str) -> bool {
    let is_length = |text: &str| matches!(text, "2" | "3" | "4");
    let is_shape = |shape: &str| shape.is_empty() || shape.splitn(2, 'x').all(is_length);
    let element = name.strip_prefix("packed_").unwrap_or(name);
    OTHER_TYPES.contains(&name) || SCALARS.iter().any(|scalar| element.strip_prefix(scalar).is_some_and(is_shape))
}
