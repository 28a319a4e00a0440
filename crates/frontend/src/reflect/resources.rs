//! What the specification asks of the resources that a kernel takes and declares.

use std::collections::HashSet;

use assay_llvm::{Type, Value};
use assay_module::{ArgumentKind, DataType, Diagnostic, Kernel, Layout};

use crate::restrictions::SPECIFICATION;

const MAX_SAMPLERS: u64 = 16;

/// `used` has the functions and globals that the kernel reaches.
pub fn warnings(kernel: &Kernel, used: &HashSet<Value>) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    for argument in &kernel.arguments {
        let warning = |rule| Diagnostic::new(format!("{SPECIFICATION} {rule}"), argument.position.clone());
        warnings.extend(broken_rule(&argument.data_type, &mut HashSet::new()).map(warning));
    }
    let globals = used.iter().filter(|value| value.is_global() && value.is_read_only());
    let states: HashSet<_> =
        globals.filter_map(|global| global.initializer()).filter(|state| is_sampler(state.ty())).collect();
    let bound = kernel.arguments.iter().filter(|argument| matches!(argument.kind, ArgumentKind::Sampler { .. }));
    let count = states.len() as u64 + bound.map(|argument| argument.data_type.size / 8).sum::<u64>();
    if count > MAX_SAMPLERS {
        let message = format!(
            "{SPECIFICATION} allows a kernel {MAX_SAMPLERS} samplers, the 'constexpr' ones included, and this has \
             {count}: share some, or put them in an argument buffer"
        );
        warnings.push(Diagnostic::new(message, kernel.position.clone()));
    }
    warnings
}

pub fn is_sampler(ty: Type) -> bool {
    ty.name() == "struct.metal::sampler"
}

fn broken_rule<'a>(data_type: &'a DataType, seen: &mut HashSet<&'a str>) -> Option<&'static str> {
    if !seen.insert(&data_type.name) {
        return None;
    }
    match &data_type.layout {
        Layout::Array(element, _) => return broken_rule(element, seen),
        Layout::Struct(members) if !members.is_empty() => {
            return members.iter().find_map(|member| broken_rule(&member.data_type, seen));
        }
        _ => {}
    }
    let (template, rest) = data_type.name.split_once('<')?;
    let element = rest.split([',', '>']).next()?;
    let is_one_of = |types: &str| types.split(' ').any(|name| name == element);
    let (is_sampled, is_written) = (rest.contains("access::sample"), rest.contains("write"));
    match template {
        "atomic" if !is_one_of("bool int uint ulong float") => {
            Some("has atomics only of 'bool', 'int', 'uint', 'ulong' and 'float': use one of those")
        }
        "texture_buffer" if is_sampled => Some("does not sample a 'texture_buffer': use 'access::read'"),
        _ if template.starts_with("depth") && element != "float" => Some("has depth textures only of 'float'"),
        _ if template.starts_with("depth") && is_written => Some("does not write a depth texture: use a 'texture2d'"),
        _ if !template.starts_with("texture") => None,
        _ if element == "ulong" && is_sampled => Some("does not sample a texture of 'ulong': use 'access::read'"),
        _ if !is_one_of("half float short ushort int uint ulong") => Some(
            "has textures only of 'half', 'float', 'short', 'ushort', 'int' and 'uint': use the next wider of those",
        ),
        _ => None,
    }
}
