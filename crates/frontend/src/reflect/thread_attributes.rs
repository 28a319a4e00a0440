//! The names of the thread attributes, and the types that Metal allows them.

use crate::{Argument, ArgumentKind, Attribute, Diagnostic, Layout, Scalar};

/// Each attribute's present spelling comes before its older ones.
const NAMES: [(&str, Attribute); 20] = [
    ("dispatch_quadgroups_per_threadgroup", Attribute::DispatchQuadgroupsPerThreadgroup),
    ("dispatch_simdgroups_per_threadgroup", Attribute::DispatchSimdgroupsPerThreadgroup),
    ("dispatch_threads_per_threadgroup", Attribute::DispatchThreadsPerThreadgroup),
    ("grid_origin", Attribute::GridOrigin),
    ("grid_size", Attribute::GridSize),
    ("quadgroup_index_in_threadgroup", Attribute::QuadgroupIndexInThreadgroup),
    ("quadgroups_per_threadgroup", Attribute::QuadgroupsPerThreadgroup),
    ("simdgroup_index_in_threadgroup", Attribute::SimdgroupIndexInThreadgroup),
    ("simdgroups_per_threadgroup", Attribute::SimdgroupsPerThreadgroup),
    ("thread_index_in_quadgroup", Attribute::ThreadIndexInQuadgroup),
    ("thread_index_in_simdgroup", Attribute::ThreadIndexInSimdgroup),
    ("thread_index_in_threadgroup", Attribute::ThreadIndexInThreadgroup),
    ("thread_position_in_grid", Attribute::ThreadPositionInGrid),
    ("thread_position_in_threadgroup", Attribute::ThreadPositionInThreadgroup),
    ("threadgroup_position_in_grid", Attribute::ThreadgroupPositionInGrid),
    ("threadgroups_per_grid", Attribute::ThreadgroupsPerGrid),
    ("threads_per_grid", Attribute::ThreadsPerGrid),
    ("threads_per_simdgroup", Attribute::ThreadsPerSimdgroup),
    ("threads_per_threadgroup", Attribute::ThreadsPerThreadgroup),
    ("thread_execution_width", Attribute::ThreadsPerSimdgroup),
];

impl Attribute {
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        NAMES.iter().find(|(spelling, _)| *spelling == name).map(|&(_, attribute)| attribute)
    }

    /// Its name in the language, such as `thread_position_in_grid`.
    pub fn name(self) -> &'static str {
        NAMES.iter().find(|(_, attribute)| *attribute == self).expect("every attribute is listed").0
    }

    /// Whether it has a component for each dimension of the grid.
    fn has_dimensions(self) -> bool {
        use Attribute::*;
        matches!(
            self,
            DispatchThreadsPerThreadgroup
                | GridOrigin
                | GridSize
                | ThreadPositionInGrid
                | ThreadPositionInThreadgroup
                | ThreadgroupPositionInGrid
                | ThreadgroupsPerGrid
                | ThreadsPerGrid
                | ThreadsPerThreadgroup
        )
    }
}

pub fn check(arguments: &[Argument]) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    let mut first_with_dimensions = None;
    for argument in arguments {
        let ArgumentKind::Attribute(attribute) = argument.kind else { continue };
        let (name, data_type) = (attribute.name(), &argument.data_type.name);
        let error = |message| Diagnostic::new(message, argument.position.clone());
        let width = match argument.data_type.layout {
            Layout::Scalar(Scalar::Uint | Scalar::Ushort) => 1,
            Layout::Vector(Scalar::Uint | Scalar::Ushort, width @ (2 | 3)) if attribute.has_dimensions() => width,
            _ => {
                let vectors = if attribute.has_dimensions() { ", or a vector of two or three of them" } else { "" };
                errors.push(error(format!("[[{name}]] must be 'uint' or 'ushort'{vectors}, not '{data_type}'")));
                continue;
            }
        };
        if attribute.has_dimensions() {
            let (first, first_name, first_width) = *first_with_dimensions.get_or_insert((argument, name, width));
            if width != first_width {
                let message = format!(
                    "[[{name}]] is '{data_type}' but [[{first_name}]] is '{}': \
                     a kernel's positions and sizes must all have the same number of components",
                    first.data_type.name
                );
                errors.push(
                    error(message).with_note(format!("[[{first_name}]] is declared here"), first.position.clone()),
                );
            }
        }
    }
    errors
}
