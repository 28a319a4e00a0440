//! `[[name(arguments), ...]]`.

use std::ops::Range;

use super::Tokens;

/// One item of an attribute list.
pub struct Attribute {
    /// All of its tokens, the first of which is its name.
    pub tokens: Range<usize>,
    /// The tokens between its parentheses.
    pub arguments: Option<Range<usize>>,
}

impl Attribute {
    pub fn name<'a>(&self, tokens: &'a Tokens) -> &'a str {
        tokens.at(self.tokens.start)
    }
}

impl Tokens {
    /// Whether an attribute list opens at `i`.
    pub fn is_attribute_list(&self, i: usize) -> bool {
        self.at(i) == "[" && self.at(i + 1) == "[" && self.end(i + 1) > i + 1 && self.end(i + 1) + 1 == self.end(i)
    }

    /// The items of the attribute list that opens at `i`; none if there is no such list.
    pub fn attributes(&self, i: usize) -> Vec<Attribute> {
        if !self.is_attribute_list(i) {
            return Vec::new();
        }
        let parts: Vec<_> = self.forward(i + 2).collect();
        let attribute = |item: &[usize]| {
            let (&first, &last) = (item.first()?, item.last()?);
            let arguments = (self.at(last) == "(").then(|| last + 1..self.end(last));
            Some(Attribute { tokens: first..self.end(last) + 1, arguments })
        };
        parts.split(|&part| self.at(part) == ",").filter_map(attribute).collect()
    }

    /// Whether token `i` is `kernel`, `vertex` or `fragment`, used to qualify a function.
    pub fn is_function_qualifier(&self, i: usize) -> bool {
        matches!(self.at(i), "kernel" | "vertex" | "fragment")
            && (self.is_word(i + 1) || self.is_attribute_list(i + 1))
            && !matches!(self.at(i - 1), "struct" | "class" | "namespace" | "::")
            && self.scope(i) == super::Scope::Namespace
    }
}
