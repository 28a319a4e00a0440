//! Recognises valid Metal that assay cannot run, so that it is refused by name and not blamed on the user.

use std::collections::HashSet;

use assay_module::Error;

use crate::diagnostics::Problem;
use crate::rewrite::{self, Draft};
use crate::syntax::{BINDINGS, Scope, Tokens};
use crate::{LanguageVersion, restrictions};

const RAY_TRACING: &str = "ray tracing";
const SPARSE_TEXTURES: &str = "sparse textures";
const IMAGEBLOCKS: &str = "imageblocks";
const COMMAND_ENCODING: &str = "encoding indirect commands in a kernel";

/// The feature of the header that the preprocessor's `message` says is missing.
pub fn missing_header(message: &str) -> Option<&'static str> {
    match message.strip_prefix('\'')?.split_once("' file not found")?.0.split('/').next()? {
        "metal_raytracing" => Some(RAY_TRACING),
        "metal_imageblocks" => Some(IMAGEBLOCKS),
        "CoreImage" | "MetalPerformanceShaders" | "RealityKit" | "SceneKit" | "SwiftUI" => {
            Some("the shader headers of Apple's frameworks")
        }
        _ => None,
    }
}

/// Whether an error of clang says that it does not know a name.
pub fn is_about_unknown_name(error: &str) -> bool {
    ["no template named", "unknown type name", "undeclared identifier", "no member named"]
        .iter()
        .chain(&["no type named", "expected namespace name"])
        .any(|phrase| error.contains(phrase))
}

/// Refuses the source if clang stumbled over a part of the standard library that we lack.
pub fn check_problems(tokens: &Tokens, problems: &[Problem], version: LanguageVersion) -> Result<(), Error> {
    let refusal = problems.iter().find_map(|problem| {
        let (text, token) = (&problem.error.text, problem.error.token?);
        let feature = is_about_unknown_name(text).then(|| library_feature(tokens, token)).flatten();
        Some(Error::unsupported(
            feature.or_else(|| later_feature(tokens, token, text, version))?,
            tokens.position(token),
        ))
    });
    refusal.map_or(Ok(()), Err)
}

/// The feature of Metal 4 that an error is about.
fn later_feature(tokens: &Tokens, i: usize, error: &str, version: LanguageVersion) -> Option<&'static str> {
    let mentions = |name: &str| tokens.statement(i).any(|j| tokens.at(j) == name);
    if error.starts_with("no matching constructor") && error.contains("sampler'") && mentions("bias") {
        return Some("Metal 4's `bias` in a sampler");
    }
    match tokens.at(i) {
        _ if version < LanguageVersion::METAL_4_1 => None,
        _ if mentions("new") && error.contains("address space") => {
            Some("Metal 4.1's placement `new` with a result that is not generic")
        }
        name => (tokens.at(i - 1) == "." && (name == "read" || name.starts_with("block_read"))
            || error.starts_with("too many arguments") && mentions("read"))
        .then_some("Metal 4.1's further ways to read a texture"),
    }
}

fn library_feature(tokens: &Tokens, i: usize) -> Option<&'static str> {
    // A misspelt variable may well be called `intersector`, but is not used as a type.
    let is_type = matches!(tokens.at(i + 1), "<" | "::") || tokens.is_word(i + 1);
    match tokens.at(i) {
        "raytracing" | "intersection_function_table" | "intersection_query" => Some(RAY_TRACING),
        "intersector" if is_type => Some(RAY_TRACING),
        "imageblock" | "threadgroup_imageblock" => Some(IMAGEBLOCKS),
        "texture2d_ms" | "texture2d_ms_array" | "depth2d_ms" | "depth2d_ms_array" => Some("multisample textures"),
        "sparse_color" if is_type => Some(SPARSE_TEXTURES),
        "sparse_read" | "sparse_sample" | "sparse_sample_compare" | "sparse_gather" | "sparse_gather_compare"
            if tokens.at(i - 1) == "." =>
        {
            Some(SPARSE_TEXTURES)
        }
        "command_buffer" | "compute_command" | "render_command" if is_type => Some(COMMAND_ENCODING),
        "compute_pipeline_state" | "render_pipeline_state" if is_type => Some(COMMAND_ENCODING),
        name => (is_type && name.ends_with("acceleration_structure")).then_some(RAY_TRACING),
    }
}

/// Refuses what the tokens alone give away.
pub fn check_tokens(tokens: &Tokens, draft: &Draft, function_constants: &[usize]) -> Result<(), Error> {
    let function_constants: HashSet<_> = function_constants.iter().map(|&i| tokens.at(i)).collect();
    for i in draft.kept() {
        let refuse = |feature| Err(Error::unsupported(feature, tokens.position(i)));
        // Any other label could give any symbol any signature, assay's own too.
        let is_label =
            matches!(tokens.at(i), "asm" | "__asm" | "__asm__") && !restrictions::is_statement_start(tokens, i);
        if is_label && !tokens.at(i + 2).starts_with("\"air.") {
            return refuse("`asm` labels that name no function of AIR");
        }
        for attribute in tokens.attributes(i) {
            let is_binding = BINDINGS.contains(&attribute.name(tokens));
            if is_binding && tokens.scope(i) == Scope::Namespace && tokens.backward(i).any(|j| tokens.at(j) == "&") {
                return refuse("references, as opposed to pointers, that are bound at program scope");
            }
            if is_binding
                && attribute.arguments.into_iter().flatten().any(|j| function_constants.contains(tokens.at(j)))
            {
                return refuse("function constants as argument indices");
            }
        }
    }
    for i in tokens.indices().filter(|&i| matches!(tokens.at(i), "constant" | "threadgroup")) {
        if let Some(class) = rewrite::overridden_constructor(tokens, i)
            && let Some(variable) = tokens.indices().find(|&j| is_constructed(tokens, j, tokens.at(i), class))
        {
            let feature = "constructors whose bodies differ by address space";
            return Err(Error::unsupported(feature, tokens.position(variable)));
        }
    }
    Ok(())
}

/// Whether token `name` declares a variable of `class` that is constructed in `space`, not copied there.
fn is_constructed(tokens: &Tokens, name: usize, space: &str, class: &str) -> bool {
    let type_name = tokens.name_ending_at(name - 1);
    if !tokens.is_word(name) || tokens.at(type_name) != class || tokens.scope(name) == Scope::Brackets {
        return false;
    }
    let Some(next) = tokens.forward(name + 1).find(|&i| tokens.at(i) != "[") else { return false };
    tokens.backward(name).any(|i| tokens.at(i) == space)
        && match tokens.at(next) {
            "=" => tokens.at(next + 1) != class,
            ";" | "," => space == "constant",
            _ => true,
        }
}
