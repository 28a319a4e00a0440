//! From tokens to a module: rewrite, compile, repair, reflect.

use assay_module::{Diagnostic, Error, Module};

use crate::arithmetic::Rules;
use crate::clang::Compiler;
use crate::diagnostics::Problem;
use crate::emit::Emitted;
use crate::prelude::Variant;
use crate::rewrite::{self, Draft};
use crate::syntax::{EntryPoints, Tokens};
use crate::{LanguageVersion, MathMode, Options, Toolchain, diagnostics, reflect, repair, restrictions, unsupported};

/// Which kernels to compile. `Only` may name a visible function instead, or nothing at all.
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
    pub fn new(tokens: Tokens, version: LanguageVersion) -> Self {
        let entry_points = EntryPoints::find(&tokens);
        let draft = rewrite::to_cxx(&tokens, &entry_points, version);
        Self { tokens, entry_points, draft }
    }

    pub fn is_balanced(&self) -> bool {
        self.tokens.is_balanced()
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        restrictions::warnings(&self.tokens, &self.draft, &self.entry_points)
    }

    pub fn kernel_names(&self) -> Vec<String> {
        self.entry_points.kernels.iter().map(|kernel| kernel.name.clone()).collect()
    }

    pub fn visible_names(&self) -> Vec<String> {
        self.entry_points.visible.iter().map(|function| function.name.clone()).collect()
    }

    pub fn graphics_names(&self) -> Vec<String> {
        self.entry_points.graphics_names.clone()
    }

    pub fn compile(&self, toolchain: &Toolchain, options: &Options, selection: Selection) -> Result<Module, Error> {
        let (tokens, version) = (&self.tokens, options.language_version);
        unsupported::check_tokens(tokens, &self.draft, &self.entry_points.function_constants)?;
        let mut errors = restrictions::check(tokens, &self.draft, &self.entry_points, version);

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

        let mut visible = Vec::new();
        for function in &self.entry_points.visible {
            if matches!(selection, Selection::Only(name) if name == function.name) {
                rewrite::keep_visible(tokens, &mut draft, function);
                visible.push((function.name.as_str(), tokens.position(function.identifier)));
            }
        }

        let constants: Vec<_> =
            self.entry_points.function_constants.iter().map(|&i| (tokens.at(i), tokens.position(i))).collect();
        let declared = reflect::Declared {
            kernels: wanted,
            visible,
            constants,
            thread_casts: restrictions::thread_casts(tokens),
            pointers: (version >= LanguageVersion::METAL_4_1).then(|| restrictions::pointers(tokens)),
            inequalities: restrictions::inequalities(tokens),
            arithmetic: Rules::new(tokens, options),
            logs: !options.disable_logging,
        };

        let compiler = Compiler::new(toolchain, Variant::of(options))?;
        let mut repairs = repair::Repairs::default();
        loop {
            let emitted = Emitted::new(tokens, &draft);
            let (bitcode, output) = compiler.compile(&emitted.text)?;
            let mut problems = diagnostics::of_compiler(&output, &emitted);
            if repairs.apply(tokens, &mut draft, &problems) {
                continue;
            }
            let is_warning = |problem: &mut Problem| problem.is_warning;
            let warnings = problems.extract_if(.., is_warning).filter(restrictions::is_of_specification);
            let warnings = Vec::from_iter(warnings.filter_map(|problem| problem.diagnostic(tokens)));
            unsupported::check_problems(tokens, &problems, version)?;
            problems.iter_mut().for_each(|problem| restrictions::blame_version(tokens, problem, version));
            errors.extend(problems.iter().filter_map(|problem| problem.diagnostic(tokens)));
            Error::reject(errors)?;
            let bitcode =
                bitcode.ok_or_else(|| Error::Internal(format!("clang failed outside the source:\n{output}")))?;
            let mut module = reflect::module(&bitcode, &declared)?;
            module.warnings.extend(warnings);
            for limit in module.kernels.iter_mut().map(|kernel| &mut kernel.max_total_threads_per_threadgroup) {
                *limit = limit.or(options.max_total_threads_per_threadgroup);
            }
            let has_generic_pointers = declared.pointers.is_some();
            return Ok(Module { is_fast_math: options.math != MathMode::Safe, has_generic_pointers, ..module });
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::sample::select;

    use super::*;
    use crate::diagnostics::Message;

    const WORDS: &str = "( ) [ ] { } [[ ]] () {} ; , < > >> = : :: ? . * & ~ 1.0 \"a\" S x zw kernel vertex template \
        struct namespace extern typedef operator default const device threadgroup thread constant coherent asm this \
        [[kernel]] [[visible]] [[host_name(\"a\")]] [[function_constant(0)]] [[buffer()]] static_cast float \
        float2 half auto static using __attribute__((ext_vector_type(2))) << \n #";
    const ERRORS: [&str; 9] = [
        "shift count >= width of type",
        "excess elements in array initializer",
        "no viable conversion from 'S' to 'vec<float, 2>'",
        "cast from '_Float16' to '__bf16' is not allowed",
        "call to member function without an object",
        "automatic variable qualified with an address space",
        "expression is not assignable",
        "'const char[2]' address_space(4)",
        "address space",
    ];

    #[test]
    fn nonsense_is_rewritten_and_repaired_without_panicking() {
        let soups = vec(select(Vec::from_iter(WORDS.split(' '))), 1..16);
        let frames = select(&[("", ""), ("struct S {", "};"), ("void f() {", ";}"), ("f(", ");"), ("()", ";")]);
        let cases = (soups, frames, vec(select(&ERRORS), 1..16));
        assay_testing::check_many(0..6, 500, cases, |_, (soup, (before, after), errors)| {
            let (soup, version) = (soup.join(" "), LanguageVersion::new(2, 4).unwrap());
            let text = format!("{before} {soup} {after}");
            let Program { tokens, entry_points, mut draft } =
                Program::new(Tokens::new(text, |file| (file.into(), soup.as_bytes().into())), version);
            let _ = unsupported::check_tokens(&tokens, &draft, &entry_points.function_constants);
            restrictions::check(&tokens, &draft, &entry_points, version);
            restrictions::warnings(&tokens, &draft, &entry_points);
            restrictions::thread_casts(&tokens);
            restrictions::pointers(&tokens);
            for kernel in &entry_points.kernels {
                rewrite::keep_kernel(&tokens, &mut draft, kernel);
            }
            for function in &entry_points.visible {
                rewrite::keep_visible(&tokens, &mut draft, function);
            }
            let mut errors = errors.iter().cycle();
            let problem = |i| {
                let text = errors.next().unwrap().to_string();
                let ranges = Vec::from_iter(Some(i..i + 1));
                Problem { is_warning: false, error: Message { text, token: Some(i), ranges }, notes: Vec::new() }
            };
            let problems: Vec<_> = tokens.indices().map(problem).collect();
            repair::Repairs::default().apply(&tokens, &mut draft, &problems);

            let emitted = Emitted::new(&tokens, &draft);
            for i in draft.kept().filter(|&i| draft.is_verbatim(i)) {
                assert!(emitted.text.contains(tokens.at(i)), "{soup}");
            }
        });
    }
}
