//! The expressions of conditions and of `print`: those of C++, without calls, casts and assignments.

use std::iter::Peekable;
use std::sync::LazyLock;

use regex::Regex;

use crate::data::Number;

/// This bounds the depth of recursion too.
const MAX_TOKENS: usize = 256;

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

#[derive(Clone, Debug)]
pub enum Expression {
    Number(Number),
    Name(String),
    Member(Box<Self>, String),
    Index(Box<[Self; 2]>),
    Unary(char, Box<Self>),
    Binary(&'static str, Box<[Self; 2]>),
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self, String> {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            let number = r"0[xX][0-9a-zA-Z]+|\.?[0-9](?:[eE][-+]|[0-9a-zA-Z.])*";
            Regex::new(&format!(r"{number}|[_a-zA-Z\x{{80}}-\x{{10ffff}}][_0-9a-zA-Z\x{{80}}-\x{{10ffff}}]*|->|&&|\|\||<<|>>|[=!<>]=|[^ \t\r\n]")).expect("it is valid")
        });
        let tokens = Vec::from_iter(TOKEN.find_iter(text).map(|token| token.as_str()));
        if tokens.len() > MAX_TOKENS {
            return Err(format!("an expression may have {MAX_TOKENS} tokens at most"));
        }
        let mut parser = Parser(tokens.into_iter().peekable());
        let whole = parser.binary(0)?;
        parser.0.next().map_or(Ok(whole), |token| Err(unexpected(Some(token))))
    }
}

fn unexpected(token: Option<&str>) -> String {
    match token {
        Some("=") => "a value cannot be changed; to compare, write `==`".into(),
        Some(token) => format!("`{token}` is not expected here; an expression has no calls and no casts"),
        None => "the expression ends too soon".into(),
    }
}

struct Parser<'a>(Peekable<std::vec::IntoIter<&'a str>>);

impl Parser<'_> {
    /// With the operators that are at least as tight as those of a level.
    fn binary(&mut self, level: usize) -> Result<Expression, String> {
        let mut left = self.unary()?;
        let find = |token: &&str| {
            (level..OPERATORS.len()).find_map(|own| Some((own, *OPERATORS[own].iter().find(|it| *it == token)?)))
        };
        while let Some((own, operator)) = self.0.peek().and_then(find) {
            self.0.next();
            left = Expression::Binary(operator, [left, self.binary(own + 1)?].into());
        }
        Ok(left)
    }

    fn closed_by(&mut self, end: &str) -> Result<Expression, String> {
        let inner = self.binary(0)?;
        self.0.next_if_eq(&end).map(|_| inner).ok_or_else(|| unexpected(self.0.next()))
    }

    fn unary(&mut self) -> Result<Expression, String> {
        let mut value = match self.0.next() {
            Some("*") => return Ok(Expression::Index([self.unary()?, Expression::Number(Number::Integer(0))].into())),
            Some(sign @ ("-" | "+" | "!" | "~")) => {
                return Ok(Expression::Unary(sign.as_bytes()[0].into(), self.unary()?.into()));
            }
            Some("(") => self.closed_by(")")?,
            Some(word @ ("true" | "false")) => Expression::Number(Number::Integer((word == "true").into())),
            Some(word) if is_name(word) => Expression::Name(word.into()),
            other => Expression::Number(other.and_then(number).ok_or_else(|| unexpected(other))?),
        };
        while let Some(token) = self.0.next_if(|token| [".", "->", "["].contains(token)) {
            value = match token {
                "[" => Expression::Index([value, self.closed_by("]")?].into()),
                _ => {
                    let name = self.0.next_if(|word| is_name(word)).ok_or_else(|| unexpected(self.0.next()))?;
                    Expression::Member(value.into(), name.into())
                }
            };
        }
        Ok(value)
    }
}

fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

/// Metal has no `double`, so a literal is a `float`.
fn number(word: &str) -> Option<Number> {
    let word = word.to_ascii_lowercase();
    let digits = word.trim_end_matches(['u', 'l']);
    let integer = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
    let float = || word.trim_end_matches(['f', 'h']).parse::<f32>().ok().map(|value| Number::Float(value.into()));
    integer.ok().map(|value| Number::Integer(value.into())).or_else(float)
}
