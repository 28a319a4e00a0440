//! Finds the calls of kernels.

use std::collections::HashMap;

use crate::syntax::{EntryPoints, Scope, Tokens};

/// Each call's token, with what the specification says of it. A name that another function has too is left out.
pub fn calls(tokens: &Tokens, entry_points: &EntryPoints) -> Vec<(usize, &'static str)> {
    let definitions = entry_points.kernels.iter().filter(|kernel| !kernel.is_instantiation);
    let mut kernels: HashMap<_, _> =
        definitions.map(|kernel| (tokens.at(kernel.identifier), kernel.identifier)).collect();
    let is_call = |&i: &usize| tokens.at(i + 1) == "(" && kernels.contains_key(tokens.at(i));
    let (calls, others): (Vec<_>, Vec<_>) = tokens.indices().filter(is_call).partition(|&i| {
        tokens.scope(i) == Scope::Block
            && super::is_statement_start(tokens, i)
            && tokens.at(tokens.end(i + 1) + 1) == ";"
    });
    for i in others {
        kernels.extract_if(|name, identifier| *name == tokens.at(i) && *identifier != i).for_each(drop);
    }
    let calls =
        calls.into_iter().filter(|&i| kernels.get(tokens.at(i)).is_some_and(|&kernel| !is_in(tokens, i, kernel)));
    calls.map(|i| (i, "does not let a kernel be called: move its body into a function that both call")).collect()
}

/// Whether token `i` is in the body of the function that `identifier` names. Such a call is an error elsewhere.
fn is_in(tokens: &Tokens, i: usize, identifier: usize) -> bool {
    tokens.forward(identifier).find(|&j| tokens.at(j) == "{").is_some_and(|body| (body..tokens.end(body)).contains(&i))
}
