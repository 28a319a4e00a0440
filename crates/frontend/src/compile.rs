//! From tokens to a module: rewrite, compile, repair, reflect.

use crate::clang::Compiler;
use crate::emit::Emitted;
use crate::rewrite::{self, Draft};
use crate::syntax::{EntryPoints, Tokens};
use crate::{Error, MathMode, Module, Toolchain, diagnostics, reflect, repair, restrictions, unsupported};

/// Which kernels to compile.
#[derive(Clone, Copy, Hash)]
pub enum Selection<'a> {
    All,
    Only(&'a str),
}

/// A source rewritten as C++, with all of its kernels.
pub struct Program {
    tokens: Tokens,
    entry_points: EntryPoints,
    draft: Draft,
}

impl Program {
    pub fn new(tokens: Tokens) -> Self {
        let entry_points = EntryPoints::find(&tokens);
        let draft = rewrite::to_cxx(&tokens, &entry_points);
        Self { tokens, entry_points, draft }
    }

    pub fn is_balanced(&self) -> bool {
        self.tokens.is_balanced()
    }

    pub fn kernel_names(&self) -> Vec<String> {
        self.entry_points.kernels.iter().map(|kernel| kernel.name.clone()).collect()
    }

    pub fn compile(&self, toolchain: &Toolchain, math: MathMode, selection: Selection) -> Result<Module, Error> {
        let tokens = &self.tokens;
        unsupported::check_tokens(tokens, &self.draft, &self.entry_points.function_constants)?;
        let mut errors = restrictions::check(tokens, &self.draft, &self.entry_points);

        let mut draft = self.draft.clone();
        let mut wanted = Vec::new();
        for kernel in &self.entry_points.kernels {
            match selection {
                Selection::Only(name) if name != kernel.name => rewrite::omit_kernel(tokens, &mut draft, kernel),
                _ => {
                    rewrite::keep_kernel(tokens, &mut draft, kernel);
                    wanted.push((kernel.name.as_str(), tokens.position(kernel.identifier)));
                }
            }
        }

        let constants: Vec<_> =
            self.entry_points.function_constants.iter().map(|&i| (tokens.at(i), tokens.position(i))).collect();

        let compiler = Compiler::new(toolchain, math)?;
        let mut repairs = repair::Repairs::default();
        loop {
            let emitted = Emitted::new(tokens, &draft);
            let output = match compiler.compile(&emitted.text)? {
                Ok(bitcode) => {
                    return Error::reject(errors).and_then(|()| reflect::module(&bitcode, &wanted, &constants));
                }
                Err(output) => output,
            };
            let problems = diagnostics::of_compiler(&output, &emitted);
            if !repairs.apply(tokens, &mut draft, &problems) {
                unsupported::check_problems(tokens, &problems)?;
                errors.extend(problems.iter().filter_map(|problem| problem.diagnostic(tokens)));
                Error::reject(errors)?;
                return Err(Error::Internal(format!("clang failed outside the source:\n{output}")));
            }
        }
    }
}
