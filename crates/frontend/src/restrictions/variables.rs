//! Where a variable of each address space may be declared.

use std::iter::successors;

use assay_module::Diagnostic;

use super::PlainTypes;
use crate::rewrite::declared_object;
use crate::syntax::{ADDRESS_SPACES, EntryPoints, Scope, Tokens, declarations};

/// The error for a local variable whose specifier is token `i`.
pub fn check_local(tokens: &Tokens, entry_points: &EntryPoints, i: usize) -> Option<String> {
    if !matches!(tokens.at(i), "threadgroup" | "constant" | "static") || tokens.scope(i) != Scope::Block {
        return None;
    }
    let is_specifier = |j| tokens.is_word(j) && !matches!(tokens.at(j), "typedef" | "using" | "return" | "extern");
    let name = declared_object(tokens, i + 1).filter(|_| tokens.backward(i).all(is_specifier))?;
    let has = |word| tokens.backward(name).any(|j| tokens.at(j) == word);
    let name = tokens.at(name);
    match tokens.at(i) {
        "threadgroup" if !is_in_kernel(tokens, entry_points, i) => Some(format!(
            "the threadgroup variable '{name}' is not in a kernel: declare it there, and pass a pointer to this function"
        )),
        "constant" if !has("constexpr") => Some(format!(
            "the local variable '{name}' cannot be in the constant address space: write 'const', or move it to program scope"
        )),
        "static" if !has("constexpr") && !has("constant") => Some(format!(
            "the local variable '{name}' cannot be static: remove the word, or move it to program scope as 'constant'"
        )),
        _ => None,
    }
}

/// A template need not say that it is a kernel, if its instantiations do.
fn is_in_kernel(tokens: &Tokens, entry_points: &EntryPoints, i: usize) -> bool {
    let mut enclosing = successors(tokens.parent(i), |&open| tokens.parent(open));
    let Some(body) = enclosing.find(|&open| tokens.scope(open) == Scope::Namespace) else { return false };
    let is_marked = |j| tokens.at(j) == "kernel" || tokens.attributes(j).iter().any(|a| a.name(tokens) == "kernel");
    let is_named = |j| {
        matches!(tokens.at(j + 1), "(" | "<")
            && entry_points.kernels.iter().any(|kernel| tokens.at(kernel.identifier) == tokens.at(j))
    };
    tokens.backward(body).any(is_marked) || tokens.backward(body).any(is_named)
}

/// The errors for constants that name no address space. A mutable variable is found in the bitcode.
pub fn check_program_scope(tokens: &Tokens, types: &PlainTypes) -> Vec<Diagnostic> {
    let check = |first: usize| {
        let is_value = |i: usize| tokens.at(i).starts_with(|first: char| first.is_ascii_digit() || first == '-');
        let with_arguments = || {
            let open = tokens.forward(first).find(|&i| !tokens.is_word(i) && tokens.at(i) != "::")?;
            (tokens.at(open) == "(" && is_value(open + 1)).then_some(open - 1)
        };
        let name = declared_object(tokens, first).or_else(with_arguments)?;
        let has = |words: &[&str]| (first..name).any(|i| words.contains(&tokens.at(i)));
        let is_plain = (first..name).any(|i| types.contains(tokens.at(i)) || tokens.at(i) == "auto");
        let is_other = has(&["typedef", "using", "template", "extern", "struct", "class", "enum", "sampler"])
            || (first..name + 2).any(|i| tokens.is_attribute_list(i));
        (is_plain && has(&["const", "constexpr"]) && !has(&ADDRESS_SPACES) && !is_other).then(|| {
            let message = format!(
                "'{}' is at program scope, so it must be in the constant address space: add 'constant'",
                tokens.at(name)
            );
            Diagnostic::new(message, tokens.position(name))
        })
    };
    declarations(tokens).into_iter().filter_map(|declaration| check(declaration.start)).collect()
}
