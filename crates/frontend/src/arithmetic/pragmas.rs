//! The pragmas that change the rules of floating-point arithmetic, from where they stand to the end of their block.

use std::collections::HashMap;

use assay_report::Position;

use crate::syntax::Tokens;
use crate::{FpContract, MathMode, Options};

/// The rules of arithmetic at some place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Arithmetic {
    pub mode: MathMode,
    pub contract: FpContract,
}

/// The rules of the options, and the places at which a pragma has changed them.
pub struct Rules {
    usual: Arithmetic,
    changed: HashMap<Position, Arithmetic>,
}

impl Rules {
    pub fn new(tokens: &Tokens, options: &Options) -> Self {
        let usual = Arithmetic { mode: options.math, contract: options.fp_contract };
        let (mut now, mut changed) = (usual, HashMap::new());
        let mut pragmas = tokens.pragmas().iter().filter(|(_, text)| usual.after(text).is_some()).peekable();
        // The rules to go back to, each with the token at which its block ends.
        let mut outer: Vec<(usize, Arithmetic)> = Vec::new();
        for i in pragmas.peek().map_or(0..0, |(first, _)| *first..tokens.indices().end) {
            while let Some((_, text)) = pragmas.next_if(|(next_token, _)| *next_token <= i) {
                let block = if tokens.at(i) == "}" { Some(tokens.start(i)) } else { tokens.parent(i) };
                outer.extend(
                    block.filter(|&open| tokens.namespace_name(open).is_none()).map(|open| (tokens.end(open), now)),
                );
                now = now.after(text).unwrap_or(now);
            }
            while let Some((_, before)) = outer.pop_if(|(end, _)| *end <= i) {
                now = before;
            }
            if now != usual {
                changed.insert(tokens.position(i), now);
            }
        }
        Self { usual, changed }
    }

    pub fn at(&self, position: &Position) -> Arithmetic {
        self.changed.get(position).copied().unwrap_or(self.usual)
    }
}

impl Arithmetic {
    /// The rules after a pragma, if it is about them.
    fn after(self, pragma: &str) -> Option<Self> {
        let words = pragma.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let with_contract = |contract| Some(Self { contract, ..self });
        let with_mode = |mode| Some(Self { mode, ..self });
        match Vec::from_iter(words.filter(|word| !word.is_empty()).skip(1))[..] {
            ["METAL" | "clang", "fp", "contract", "off"] | ["STDC", "FP_CONTRACT", "OFF"] => {
                with_contract(FpContract::Off)
            }
            ["METAL" | "clang", "fp", "contract", "on" | "fast"] | ["STDC", "FP_CONTRACT", "ON" | "DEFAULT"] => {
                with_contract(FpContract::On)
            }
            ["METAL", "fp", "math_mode", "fast"] => with_mode(MathMode::Fast),
            ["METAL", "fp", "math_mode", "relaxed"] => with_mode(MathMode::Relaxed),
            ["METAL", "fp", "math_mode", "safe"] => with_mode(MathMode::Safe),
            _ => None,
        }
    }
}
