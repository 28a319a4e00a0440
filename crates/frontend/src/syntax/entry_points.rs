//! Finds the kernels, the visible functions, the graphics functions and the function constants, without compiling anything.

use std::collections::HashSet;
use std::ops::Range;

use super::Tokens;
use super::lexer::unescape;

const GRAPHICS: [&str; 5] = ["vertex", "fragment", "mesh", "object", "intersection"];

#[derive(Default)]
pub struct EntryPoints {
    pub kernels: Vec<KernelDeclaration>,
    pub visible: Vec<KernelDeclaration>,
    /// The declarations and instantiations of functions that no compute pipeline can use.
    pub graphics: Vec<Range<usize>>,
    /// The names by which the host can ask for those.
    pub graphics_names: Vec<String>,
    /// The token that names each function constant.
    pub function_constants: Vec<usize>,
}

/// The definition of a kernel or a visible function, or an explicit instantiation that gives one a name.
pub struct KernelDeclaration {
    /// The name that the host asks for.
    pub name: String,
    /// The token of its C++ name.
    pub identifier: usize,
    pub tokens: Range<usize>,
    pub is_instantiation: bool,
    pub has_host_name: bool,
}

impl EntryPoints {
    pub fn find(tokens: &Tokens) -> Self {
        let mut found = Self::default();
        let (mut graphics_names, mut visible_names) = (HashSet::new(), HashSet::new());
        for range in declarations(tokens) {
            let head = Head::read(tokens, range.clone());
            if head.qualifiers.is_empty() && visible_names.is_empty() {
                continue;
            }
            let identifier = head.identifier(tokens, &range);
            if head.has("function_constant") {
                found.function_constants.push(identifier);
            }
            let is_template = tokens.at(range.start) == "template";
            let is_instantiation = is_template && tokens.at(range.start + 1) != "<";
            let is_specialization = is_template && tokens.at(range.start + 2) == ">";
            let has_body = tokens.at(range.end - 1) == "}";
            let is_kernel = head.has("kernel");

            if GRAPHICS.iter().any(|qualifier| head.has(qualifier))
                || is_template && !is_kernel && graphics_names.contains(tokens.at(identifier))
            {
                graphics_names.insert(tokens.at(identifier));
                found.graphics.push(range);
                found.graphics_names.push(head.host_name.unwrap_or_else(|| qualified_name(tokens, identifier)));
                continue;
            }
            // A definition or an instantiation need not repeat the attribute of its declaration.
            let name = qualified_name(tokens, identifier);
            let is_marked = head.has("visible") || head.has("stitchable");
            let is_repeated = || visible_names.contains(&(name.clone(), head.parameter_count(tokens)));
            let is_visible = !is_kernel && head.parameters.is_some() && (is_marked || is_repeated());
            if is_visible && (is_template || !has_body) {
                visible_names.insert((name.clone(), head.parameter_count(tokens)));
            }
            let (is_entry, has_host_name) = (is_kernel || is_visible, head.host_name.is_some());
            let name = match head.host_name {
                Some(name) if is_instantiation || has_body && (is_specialization || is_entry && !is_template) => name,
                None if is_entry && has_body && !is_template => name,
                _ => continue,
            };
            let list = if is_visible { &mut found.visible } else { &mut found.kernels };
            list.push(KernelDeclaration { name, identifier, tokens: range, is_instantiation, has_host_name });
        }
        found
    }
}

/// The declarations at namespace scope. Each ends at its `;` or its body.
pub fn declarations(tokens: &Tokens) -> Vec<Range<usize>> {
    let (mut found, mut start, mut i) = (Vec::new(), 1, 1);
    while i < tokens.indices().end {
        let is_namespace_brace = tokens.at(i) == "}" || tokens.at(i) == "{" && tokens.namespace_name(i).is_some();
        let next = if is_namespace_brace { i + 1 } else { tokens.end(i) + 1 };
        if matches!(tokens.at(i), ";" | "{" | "}") {
            if !is_namespace_brace {
                found.push(start..next);
            }
            start = next;
        }
        i = next;
    }
    found
}

/// What stands outside a declaration's parentheses and body.
#[derive(Default)]
struct Head<'a> {
    /// Function qualifiers and the names of attributes.
    qualifiers: Vec<&'a str>,
    host_name: Option<String>,
    parameters: Option<usize>,
}

impl<'a> Head<'a> {
    fn read(tokens: &'a Tokens, range: Range<usize>) -> Self {
        let mut head = Self::default();
        for i in tokens.outermost(range) {
            if tokens.is_function_qualifier(i) {
                head.qualifiers.push(tokens.at(i));
            } else if tokens.at(i) == "(" && !tokens.is_specifier_argument(i) {
                head.parameters = Some(i);
            } else if tokens.angle_step(i) < 0 {
                // The parentheses so far were in template arguments.
                head.parameters = None;
            }
            for attribute in tokens.attributes(i) {
                head.qualifiers.push(attribute.name(tokens));
                if attribute.name(tokens) == "host_name" {
                    let contents = |i| tokens.at(i).strip_prefix('"')?.strip_suffix('"').map(unescape);
                    head.host_name = attribute.arguments.map(|arguments| arguments.filter_map(contents).collect());
                }
            }
        }
        head
    }

    fn has(&self, qualifier: &str) -> bool {
        self.qualifiers.contains(&qualifier)
    }

    fn parameter_count(&self, tokens: &Tokens) -> Option<usize> {
        self.parameters.map(|open| tokens.forward(open + 1).filter(|&i| tokens.at(i) == ",").count() + 1)
    }

    fn identifier(&self, tokens: &Tokens, range: &Range<usize>) -> usize {
        tokens.name_ending_at(self.parameters.unwrap_or(tokens.start(range.end - 1)) - 1).max(range.start)
    }
}

fn qualified_name(tokens: &Tokens, identifier: usize) -> String {
    let first = tokens.qualified_start(identifier);
    let spell = |range: Range<usize>| range.map(|i| tokens.at(i)).collect::<String>();
    let braces = std::iter::successors(tokens.parent(identifier), |&brace| tokens.parent(brace));
    let namespaces = braces.filter_map(|brace| tokens.namespace_name(brace)).filter(|name| !name.is_empty());
    namespaces.fold(spell(first..identifier + 1), |name, namespace| format!("{}::{name}", spell(namespace)))
}
