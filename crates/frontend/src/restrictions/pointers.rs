//! Finds pointers and references that name no address space. `thread` means nothing to clang, so it cannot tell.
//!
//! Blind spot: those to a template parameter, which may stand for a `thread` type, or to an alias of one.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use assay_report::Position;

use crate::syntax::{ADDRESS_SPACES, Scope, Tokens};

const SCALARS: &str = "bool char uchar short ushort int uint long ulong half bfloat float";
const OTHERS: &str = "void unsigned size_t int8_t uint8_t int16_t uint16_t int32_t uint32_t int64_t uint64_t \
    atomic_int atomic_uint atomic_float array atomic matrix vec";
const SHAPES: [&str; 13] = ["", "2", "3", "4", "2x2", "2x3", "2x4", "3x2", "3x3", "3x4", "4x2", "4x3", "4x4"];

/// The names of types that are known to carry no address space: the built-in ones, the source's classes, and
/// aliases of those.
pub struct PlainTypes(HashSet<String>);

impl PlainTypes {
    pub fn find(tokens: &Tokens) -> Self {
        let mut names: HashSet<_> = OTHERS.split_whitespace().map(String::from).collect();
        for scalar in SCALARS.split(' ') {
            names.extend(
                SHAPES.iter().flat_map(|shape| [format!("{scalar}{shape}"), format!("packed_{scalar}{shape}")]),
            );
        }
        // Each alias with the tokens of what it stands for; none for a template parameter.
        let mut aliases: Vec<(usize, Range<usize>)> = Vec::new();
        for i in tokens.indices() {
            match (tokens.at(i), tokens.at(i + 2)) {
                ("struct" | "class", "{" | ":") => names.extend([tokens.at(i + 1).into()]),
                ("typename" | "class", "," | ">" | "=") => aliases.push((i + 1, 0..0)),
                ("using", "=") => aliases.push((i + 1, i + 3..tokens.statement(i).end)),
                ("typedef", "{") => names.extend([tokens.at(tokens.end(i + 2) + 1).into()]),
                ("typedef", _) if tokens.at(i + 1) != "struct" => {
                    let (statement, name) = (tokens.statement(i), tokens.statement(i).end - 1);
                    aliases.push((name, if statement.start == i { i + 1..name } else { 0..0 }));
                }
                _ => {}
            }
        }
        // Scopes are not tracked, so a name is plain only if it is wherever it is declared.
        aliases.retain(|&(alias, _)| tokens.is_word(alias));
        names.extend(aliases.iter().map(|&(alias, _)| tokens.at(alias).into()));
        loop {
            let is_plain = |meaning: &Range<usize>| {
                let is_plain_word =
                    |i| names.contains(tokens.at(i)) || matches!(tokens.at(i), "const" | "metal" | "::");
                !meaning.is_empty() && meaning.clone().all(is_plain_word)
            };
            let not_plain: Vec<_> = aliases.extract_if(.., |(_, meaning)| !is_plain(meaning)).collect();
            if not_plain.is_empty() {
                return Self(names);
            }
            for (alias, _) in not_plain {
                names.remove(tokens.at(alias));
            }
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(name)
    }
}

/// Whether the `*` or `&` at `i` follows a plain type that has no address space among its specifiers.
pub fn lacks_address_space(tokens: &Tokens, types: &PlainTypes, i: usize) -> bool {
    let Some(last) = tokens.backward(i).find(|&j| !matches!(tokens.at(j), "const" | "volatile")) else { return false };
    let name = tokens.name_ending_at(last);
    if !tokens.is_word(name) || !types.contains(tokens.at(name)) {
        return false;
    }
    let is_specifier = |&j: &usize| {
        tokens.is_word(j)
            || matches!(tokens.at(j), "::" | "[")
            || tokens.at(j) == "(" && tokens.is_specifier_argument(j)
    };
    let first = tokens.backward(name).take_while(is_specifier).last().unwrap_or(name);
    // With template arguments in a qualified name, the start of the type has not been found.
    if tokens.at(first) == "::" || (first..name).any(|j| ADDRESS_SPACES.contains(&tokens.at(j))) {
        return false;
    }
    // The names of most types are not keywords: `half * n` may multiply a variable.
    matches!(tokens.at(i + 1), ")" | ">" | "," | "const")
        || tokens.is_word(i + 1)
            && matches!(tokens.at(i + 2), "=" | ";" | "," | ")" | "[" | "(")
            && starts_declaration(tokens, first)
}

/// Whether a statement or a parameter starts at `first`, so that the specifiers there cannot be an operand.
fn starts_declaration(tokens: &Tokens, first: usize) -> bool {
    match tokens.at(first - 1) {
        _ if tokens.at(first) == "return" => false,
        "(" | "," => tokens.parent(first).is_some_and(|paren| tokens.at(paren) == "(" && is_signature(tokens, paren)),
        "{" => tokens.forward(first).any(|j| tokens.at(j) == ";"),
        ";" => tokens.scope(first) != Scope::Brackets,
        previous => matches!(previous, "" | "}"),
    }
}

fn is_signature(tokens: &Tokens, paren: usize) -> bool {
    let starts_expression = |j: usize| match tokens.at(j) {
        ":" | "static_assert" => true,
        other => other == "=" && tokens.at(j - 1) != "operator",
    };
    matches!(tokens.scope(paren), Scope::Namespace | Scope::Class(_)) && !tokens.backward(paren).any(starts_expression)
}

/// The positions that clang may give to a cast to a `thread` pointer or reference: those of the cast, of the `*` and
/// `(` before it, and of the start of its operand.
pub fn thread_casts(tokens: &Tokens) -> HashSet<Position> {
    let cast = |space: usize| {
        let open = space - 1 - usize::from(tokens.at(space - 1) == "const");
        let (first, close) = match tokens.at(open) {
            "(" => (open, tokens.end(open)),
            "<" if tokens.at(open - 1).ends_with("_cast") => (open - 1, tokens.angle_end(open)?),
            _ => return None,
        };
        let operand = (close + 1..).find(|&i| !matches!(tokens.at(i), "(" | "&"))?;
        let before = (1..first).rev().take_while(|&i| matches!(tokens.at(i), "*" | "("));
        let is_cast = matches!(tokens.at(close - 1), "*" | "&") && tokens.is_word(operand);
        // The tokens of a macro share a position, which then says nothing.
        (is_cast && tokens.position(first) != tokens.position(operand)).then(|| before.chain([first, operand]))
    };
    tokens
        .indices()
        .filter(|&i| tokens.at(i) == "thread")
        .filter_map(cast)
        .flatten()
        .map(|i| tokens.position(i))
        .collect()
}

/// From Metal 4.1 on, `thread` and generic pointers both exist, and look the same to clang.
pub struct Pointers {
    pub thread: Declarations,
    pub generic: Declarations,
    /// The files and lines that may cast to a `thread` pointer, which leaves no trace in the bitcode.
    pub cast_lines: HashSet<(String, u32)>,
}

/// What is declared as one kind of pointer or reference.
#[derive(Default)]
pub struct Declarations {
    /// The positions of variables and parameters.
    pub variables: HashSet<Position>,
    /// Classes and their members, as [`member_key`] gives them.
    pub members: HashSet<(String, String)>,
    /// The functions that return one, by their names and the starts of their lines.
    pub functions: HashSet<(String, Position)>,
}

/// LLVM numbers the values that are named after a member, so the digits at the end say nothing.
pub fn member_key(class: &str, member: &str) -> (String, String) {
    (class.into(), member.trim_end_matches(|it: char| it.is_ascii_digit()).into())
}

impl Declarations {
    /// Adds what the `*` or `&` at `declarator` declares, if it does. Its type starts at or before `start`.
    fn add(&mut self, tokens: &Tokens, start: usize, declarator: usize) {
        let Some(name) = tokens.forward(declarator + 1).find(|&i| tokens.at(i) != "const") else { return };
        let position = tokens.position(name);
        // The tokens of a macro share a position, which then says nothing.
        if !matches!(tokens.at(declarator), "*" | "&" | "&&")
            || !tokens.is_word(name)
            || position == tokens.position(start)
        {
            return;
        }
        match (tokens.scope(name), tokens.at(name + 1)) {
            (Scope::Namespace | Scope::Class(_), "(") => {
                self.functions.insert((tokens.at(name).into(), Position { column: 1, ..position }))
            }
            (Scope::Class(class), _) => self.members.insert(member_key(tokens.at(class), tokens.at(name))),
            _ => self.variables.insert(position),
        };
    }
}

pub fn pointers(tokens: &Tokens) -> Pointers {
    let (mut thread, mut generic) = (Declarations::default(), Declarations::default());
    let (types, mut cast_lines, mut members) = (PlainTypes::find(tokens), HashSet::new(), HashMap::<_, usize>::new());
    for i in tokens.indices() {
        let mut is_cast = tokens.at(i).ends_with("_cast");
        match (tokens.at(i), tokens.scope(i)) {
            ("thread", _) => {
                let ends_type =
                    |&i: &usize| matches!(tokens.at(i), "*" | "&" | "&&" | "," | ";" | "=" | "(" | "{" | ">");
                let Some(declarator) = tokens.outermost(i..tokens.statement(i).end).find(ends_type) else { continue };
                is_cast = tokens.at(declarator + 1) == ")";
                thread.add(tokens, i, declarator);
            }
            ("*" | "&", _) if i > 0 && lacks_address_space(tokens, &types, i) => generic.add(tokens, i - 1, i),
            (name, Scope::Class(class))
                if tokens.is_word(i) && matches!(tokens.at(i + 1), ";" | "," | "=" | "{" | "[") =>
            {
                *members.entry(member_key(tokens.at(class), name)).or_default() += 1;
            }
            _ => {}
        }
        cast_lines.extend(is_cast.then(|| tokens.position(i)).map(|at| (at.file, at.line)));
    }
    // Members that share a key, as in two specialisations of a class, cannot be told apart.
    for declared in [&mut thread, &mut generic] {
        declared.members.retain(|key| members.get(key) == Some(&1));
    }
    Pointers { thread, generic, cast_lines }
}
