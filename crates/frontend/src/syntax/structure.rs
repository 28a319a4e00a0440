//! Statements, scopes and template argument lists.

use std::iter;
use std::ops::Range;

use super::Tokens;

/// What a token is directly inside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Namespace,
    /// A class body. Holds the token after the class key, which is its name if it has one.
    Class(usize),
    /// A function body, a compound statement or an initialiser list.
    Block,
    /// Parentheses or square brackets.
    Brackets,
}

impl Tokens {
    /// The tokens from `i` to the end of the brackets around it, stepping over nested brackets.
    pub fn forward(&self, i: usize) -> impl Iterator<Item = usize> {
        iter::successors(Some(i), |&i| Some(self.end(i) + 1))
            .take_while(|&i| !matches!(self.at(i), "" | ")" | "]" | "}"))
    }

    /// The tokens of `range`, stepping over nested brackets.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        self.forward(range.start).take_while(move |&i| i < range.end)
    }

    /// The tokens before `i` in its statement or brackets, last first, stepping over nested brackets.
    pub fn backward(&self, i: usize) -> impl Iterator<Item = usize> {
        let previous = |i: usize| {
            let before = i.checked_sub(1)?;
            (!matches!(self.at(before), "" | ";" | "{" | "}" | "(" | "[")).then(|| self.start(before))
        };
        iter::successors(previous(i), move |&i| previous(i))
    }

    /// The whole statement or declaration around token `i`, without its terminator.
    pub fn statement(&self, mut i: usize) -> Range<usize> {
        while let Some(parent) = self.parent(i).filter(|&parent| self.at(parent) != "{") {
            i = parent;
        }
        let last = self.forward(i).take_while(|&j| !matches!(self.at(j), ";" | "{")).last();
        self.backward(i).last().unwrap_or(i)..last.map_or(i, |last| self.end(last) + 1)
    }

    /// The `>` or `>>` that closes the `<` at `i`.
    pub fn angle_end(&self, i: usize) -> Option<usize> {
        let mut depth = 0;
        self.forward(i).take_while(|&j| self.at(j) != ";").find(|&j| {
            depth += self.angle_step(j);
            depth <= 0
        })
    }

    /// The `<` that the `>` or `>>` at `i` closes.
    pub fn angle_start(&self, i: usize) -> Option<usize> {
        let mut depth = 0;
        self.backward(i + 1).find(|&j| {
            depth += self.angle_step(j);
            depth >= 0
        })
    }

    /// By how much token `i` deepens the nesting of template arguments.
    pub fn angle_step(&self, i: usize) -> i32 {
        match self.at(i) {
            "<" => 1,
            ">" => -1,
            ">>" => -2,
            _ => 0,
        }
    }

    /// The name that ends at token `i`, before any template arguments and attributes.
    pub fn name_ending_at(&self, mut i: usize) -> usize {
        while self.at(i) == "]" && self.is_attribute_list(self.start(i)) {
            i = self.start(i) - 1;
        }
        if self.angle_step(i) < 0 { self.angle_start(i).map_or(i, |start| start - 1) } else { i }
    }

    /// The first token of the qualified name that ends with `name`.
    pub fn qualified_start(&self, mut name: usize) -> usize {
        while name > 2 && self.at(name - 1) == "::" && self.is_word(self.name_ending_at(name - 2)) {
            name = self.name_ending_at(name - 2);
        }
        name
    }

    /// Whether the `(` at `i` belongs to a specifier, not to a declarator.
    pub fn is_specifier_argument(&self, i: usize) -> bool {
        matches!(self.at(i - 1), "__attribute__" | "alignas" | "decltype" | "noexcept" | "coherent")
    }

    /// Whether the `[` at `i` follows a value, as that of a subscript does, or a declared name.
    pub fn is_subscript(&self, i: usize) -> bool {
        let follows_value = match self.at(i - 1) {
            "return" | "else" | "do" | "auto" | "operator" => false,
            previous => matches!(previous, ")" | "]") || self.is_word(i - 1),
        };
        follows_value && !self.is_attribute_list(i)
    }

    /// Whether the `[` at `i` begins a lambda.
    pub fn is_lambda(&self, i: usize) -> bool {
        let is_in_attribute = self.is_attribute_list(i) || self.is_attribute_list(i - 1);
        !(self.is_subscript(i) || is_in_attribute || matches!(self.at(i - 1), "operator" | "auto"))
            && matches!(self.at(self.end(i) + 1), "(" | "{")
    }

    pub fn scope(&self, i: usize) -> Scope {
        match self.parent(i) {
            None => Scope::Namespace,
            Some(parent) if self.at(parent) != "{" => Scope::Brackets,
            Some(brace) if self.namespace_name(brace).is_some() => Scope::Namespace,
            Some(brace) => self.class_name(brace).map_or(Scope::Block, Scope::Class),
        }
    }

    /// If the `{` at `brace` opens a namespace or an `extern "C"` block, the tokens of its name.
    pub fn namespace_name(&self, brace: usize) -> Option<Range<usize>> {
        if self.at(brace - 1).starts_with('"') && self.at(brace - 2) == "extern" {
            return Some(brace..brace);
        }
        let mut words = self.backward(brace).take_while(|&i| self.is_word(i) || self.at(i) == "::");
        words.find(|&i| self.at(i) == "namespace").map(|keyword| keyword + 1..brace)
    }

    fn class_name(&self, brace: usize) -> Option<usize> {
        let key = self.backward(brace).find(|&i| matches!(self.at(i), "struct" | "class" | "union"))?;
        let name = self.forward(key + 1).find(|&i| !matches!(self.at(i), "alignas" | "__attribute__" | "(" | "["))?;
        // The key may instead belong to a template parameter or a return type.
        (name == brace || matches!(self.at(name + 1), "{" | ":" | "<" | "final" | "::")).then_some(name)
    }

    /// The name of the class of the method whose parameter list opens at `paren`.
    pub fn class_of_method(&self, paren: usize) -> Option<&str> {
        match self.scope(paren) {
            Scope::Class(name) => self.is_word(name).then(|| self.at(name)),
            Scope::Namespace => {
                let operator = self.backward(paren).find(|&i| self.at(i) == "operator");
                let separator = self.backward(operator.unwrap_or(paren)).find(|&i| self.at(i) == "::")?;
                Some(self.at(self.name_ending_at(separator - 1)))
            }
            Scope::Block | Scope::Brackets => None,
        }
    }

    /// Whether the parameter list that opens at `paren` is that of a constructor of `class`.
    pub fn is_constructor(&self, paren: usize, class: &str) -> bool {
        let name = self.name_ending_at(paren - 1);
        self.at(name) == class && !matches!(self.at(name.saturating_sub(1)), "operator" | "~" | "=")
    }
}
