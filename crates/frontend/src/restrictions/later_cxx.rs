//! Metal is C++14, or C++17 from version 4.0 on, and is compiled here as C++23.
//! What clang takes in C++14 as an extension is left alone.

use std::collections::HashSet;

use assay_report::Position;

use crate::LanguageVersion;
use crate::syntax::{Scope, Tokens};

fn message(what: &str, fix: &str) -> String {
    format!("{what} is not in the C++ on which this version of Metal is based: {fix}")
}

pub fn check(tokens: &Tokens, i: usize, version: LanguageVersion) -> Option<String> {
    let is_cxx14 = version < LanguageVersion::METAL_4_0;
    let (what, fix) = match tokens.at(i) {
        "auto" if is_cxx14 && is_template_parameter(tokens, i) => {
            ("a template parameter of type 'auto'", "name its type")
        }
        "auto" if is_function_parameter(tokens, i) => ("a parameter of type 'auto'", "write a template"),
        "float" | "half" | "bfloat" if tokens.is_word(i + 1) && is_template_parameter(tokens, i) => {
            ("a floating-point template parameter", "pass the value as an argument or a function constant")
        }
        "this" if tokens.at(i - 1) == "(" && tokens.is_word(i + 1) => {
            ("an explicit 'this' parameter", "write an ordinary method")
        }
        "operator" if is_cxx14 && tokens.spell(i + 1..i + 4) == "[ ] (" && parameter_count(tokens, i + 3) != 1 => {
            ("an 'operator[]' that does not take one index", "use 'operator()'")
        }
        "<=" if tokens.at(i + 1) == ">" && tokens.touches_previous(i + 1) => ("'<=>'", "use '<' and '=='"),
        "<=>" => ("'<=>'", "use '<' and '=='"),
        _ => return None,
    };
    Some(message(what, fix))
}

/// The error that a warning of clang stands for.
pub fn error_for(warning: &str) -> Option<String> {
    if warning.contains("from a parenthesized list of values") {
        Some(message("initialising an aggregate with parentheses", "use braces"))
    } else {
        let deduces = warning.contains("class template argument deduction");
        deduces.then(|| message("deducing a class template's arguments", "write them in '<...>'"))
    }
}

/// Where the source has `!=`, which C++20 may answer with an `operator==`. A macro's tokens all have one position.
pub fn inequalities(tokens: &Tokens) -> HashSet<Position> {
    let places = |operator| tokens.indices().filter(move |&i| tokens.at(i) == operator).map(|i| tokens.position(i));
    let has_own = tokens.indices().any(|i| tokens.at(i) == "operator" && tokens.at(i + 1) == "==");
    if has_own { &HashSet::from_iter(places("!=")) - &HashSet::from_iter(places("==")) } else { HashSet::new() }
}

/// Whether token `i` begins a parameter in the list after `template`.
fn is_template_parameter(tokens: &Tokens, i: usize) -> bool {
    let mut depth = 0;
    let opens = |&j: &usize| {
        depth += tokens.angle_step(j);
        depth > 0
    };
    matches!(tokens.at(i - 1), "<" | ",")
        && tokens.backward(i).find(opens).is_some_and(|j| tokens.at(j - 1) == "template")
}

/// A lambda's parameters may be `auto`, and its parentheses are never directly in a namespace or a class.
fn is_function_parameter(tokens: &Tokens, i: usize) -> bool {
    tokens.parent(i).is_some_and(|open| {
        tokens.at(open) == "("
            && matches!(tokens.scope(open), Scope::Namespace | Scope::Class(_))
            && !tokens.is_specifier_argument(open)
            && !(tokens.at(open - 1) == "]" && tokens.is_lambda(tokens.start(open - 1)))
    })
}

fn parameter_count(tokens: &Tokens, open: usize) -> usize {
    let mut depth = 0;
    let separates = |&i: &usize| {
        depth += tokens.angle_step(i);
        depth == 0 && tokens.at(i) == ","
    };
    tokens.forward(open + 1).filter(separates).count() + usize::from(tokens.at(open + 1) != ")")
}
