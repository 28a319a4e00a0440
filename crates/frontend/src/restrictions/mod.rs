//! Rejects what C++ allows and Metal does not. What only the specification forbids is a warning.

mod bfloat;
mod kernels;
mod later_cxx;
mod pointers;
mod variables;

use std::collections::HashMap;

use assay_module::Diagnostic;

pub use self::later_cxx::inequalities;
use self::pointers::PlainTypes;
pub use self::pointers::{Declarations, Pointers, member_key, pointers, thread_casts};
use crate::diagnostics::Problem;
use crate::rewrite::Draft;
use crate::syntax::{EntryPoints, Scope, Tokens};
use crate::{LanguageVersion, unsupported};

/// How each warning begins, also those that the standard library has clang give.
pub const SPECIFICATION: &str = "Metal's specification";

pub fn is_of_specification(problem: &Problem) -> bool {
    problem.error.text.starts_with(SPECIFICATION)
}

/// Makes an error of a warning of clang that marks what Metal rejects.
pub fn promote_warning(problem: &mut Problem) {
    let text = &problem.error.text;
    if problem.is_warning
        && let Some(message) = bfloat::error_for(text).or_else(|| later_cxx::error_for(text))
    {
        (problem.is_warning, problem.error.text) = (false, message);
        problem.notes.retain(|note| !note.text.contains("deduction guide"));
    }
}

/// Rewords an error about a name that the library has only in a later version of the language.
pub fn blame_version(tokens: &Tokens, problem: &mut Problem, version: LanguageVersion) {
    let word = problem.error.token.map_or("", |token| tokens.at(token));
    let text = &problem.error.text;
    // A misspelt variable may well be called `tensor`, but is no template.
    let is_missing = text.contains(&format!("'__msl_{word}'"))
        || unsupported::is_about_unknown_name(text)
            && (!matches!(word, "tensor" | "extents") || problem.error.token.is_some_and(|i| tokens.at(i + 1) == "<"));
    if let Some(needed) = version.lacks(word).filter(|_| is_missing) {
        problem.error.text = version.too_old_for(&format!("'{word}'"), needed);
    }
}

pub fn warnings(tokens: &Tokens, draft: &Draft, entry_points: &EntryPoints) -> Vec<Diagnostic> {
    let keyword = |i| match tokens.at(i) {
        "register" => Some((i, "has no 'register': remove the word")),
        "noexcept" if tokens.at(i + 1) == "(" && !is_after_parameters(tokens, i) => {
            Some((i, "has no 'noexcept' operator: nothing throws, so write 'true'"))
        }
        _ => None,
    };
    let found = draft.kept().filter_map(keyword).chain(kernels::calls(tokens, entry_points));
    found.map(|(i, what)| Diagnostic::new(format!("{SPECIFICATION} {what}"), tokens.position(i))).collect()
}

fn is_after_parameters(tokens: &Tokens, i: usize) -> bool {
    tokens.at(i - 1) == ")" || tokens.is_word(i - 1) && tokens.at(i - 1) != "return"
}

pub fn check(tokens: &Tokens, draft: &Draft, entry_points: &EntryPoints, version: LanguageVersion) -> Vec<Diagnostic> {
    let types = PlainTypes::find(tokens);
    let violation = |i| {
        let message = violation(tokens, &types, i, version)
            .or_else(|| variables::check_local(tokens, entry_points, i))
            .or_else(|| later_cxx::check(tokens, i, version));
        message.map(|message| Diagnostic::new(message, tokens.position(i)))
    };
    let mut errors: Vec<_> = draft.kept().filter_map(violation).collect();
    errors.extend(tokens.indices().filter_map(|i| version.check_syntax(tokens, i)));
    errors.extend(variables::check_program_scope(tokens, &types));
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

fn violation(tokens: &Tokens, types: &PlainTypes, i: usize, version: LanguageVersion) -> Option<String> {
    match tokens.at(i) {
        word @ ("double" | "goto" | "virtual") => Some(format!("'{word}' is not supported in Metal")),
        "long" if tokens.at(i + 1) == "long" => {
            Some("'long long' is not supported in Metal: 'long' has 64 bits".into())
        }
        "asm" | "__asm" | "__asm__" if is_statement_start(tokens, i) => {
            Some("inline assembly is not supported in Metal".into())
        }
        word @ ("kernel" | "vertex" | "fragment") if is_declared_name(tokens, types, i) => {
            Some(format!("'{word}' is a keyword in Metal, and cannot name a variable"))
        }
        "half" if is_declared_name(tokens, types, i) || is_assigned_name(tokens, i) => {
            Some("'half' is a type in Metal, and cannot name a variable: choose another name".into())
        }
        declarator @ ("*" | "&")
            if version < LanguageVersion::METAL_4_1 && pointers::lacks_address_space(tokens, types, i) =>
        {
            let kind = if declarator == "*" { "pointer" } else { "reference" };
            Some(format!("a {kind} type must name its address space: device, constant, threadgroup or thread"))
        }
        _ if bfloat::is_float_initializer(tokens, i) => Some(bfloat::MESSAGE.into()),
        _ => None,
    }
}

pub fn is_statement_start(tokens: &Tokens, i: usize) -> bool {
    match tokens.at(i - 1) {
        ")" => matches!(tokens.at(tokens.start(i - 1) - 1), "if" | "for" | "while"),
        previous => matches!(previous, "" | ";" | "{" | "}" | ":" | "else" | "do"),
    }
}

fn is_declared_name(tokens: &Tokens, types: &PlainTypes, i: usize) -> bool {
    let type_name = tokens.backward(i).find(|&j| !matches!(tokens.at(j), "*" | "&" | "const"));
    type_name.is_some_and(|j| types.contains(tokens.at(j))) && matches!(tokens.at(i + 1), "=" | ";" | "," | ")" | "[")
}

/// Whether token `i` is given a value in a declaration of any type, as in `auto half = n / 2`.
fn is_assigned_name(tokens: &Tokens, i: usize) -> bool {
    tokens.at(i + 1) == "=" && tokens.scope(i) == Scope::Block && tokens.at(i - 1) != "using"
}
