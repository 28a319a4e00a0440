//! The model's types for the raw values of Metal's enumerations, and their conversions to its own.

use super::{doc, each, listed};
use crate::description::{API, BitField, Enumeration};
use crate::names::with_metal4_prefixes;

/// The source that `metal_assay::raw` includes.
pub fn module() -> String {
    with_metal4_prefixes(&each(&API.enumerations, |it| format!("{}{}\n", declaration(it), conversions(it))))
}

fn declaration(enumeration: &Enumeration) -> String {
    let Enumeration { name, integer, .. } = enumeration;
    let constants =
        each(enumeration.named_cases(), |case| format!("    pub const {}: Self = Self({});\n", case.rust, case.value));
    let cases = listed(enumeration.named_cases(), |case| format!("(Self::{}, {:?})", case.rust, case.swift));
    let (doc, bit_fields) = (doc(&enumeration.doc, ""), each(&enumeration.bit_fields, bit_field));
    format!(
        "{doc}#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MTL{name}(pub {integer});

impl MTL{name} {{
{constants}{bit_fields}}}

impl Enumeration for MTL{name} {{
    const CASES: &[(Self, &str)] = &[{cases}];
}}
"
    )
}

fn bit_field(BitField { name, enumeration, shift, mask }: &BitField) -> String {
    format!(
        "    pub fn {name}(self) -> MTL{enumeration} {{
        MTL{enumeration}((self.0 & {mask:#x}) >> {shift})
    }}
    pub fn with_{name}(self, value: MTL{enumeration}) -> Self {{
        Self(self.0 & !{mask:#x} | value.0 << {shift})
    }}
"
    )
}

/// An option set's are written by hand, since its bits are no cases.
fn conversions(enumeration: &Enumeration) -> String {
    if enumeration.is_options() || !enumeration.clauses.has("model") {
        return String::new();
    }
    let name = enumeration.name;
    let to_model = each(enumeration.named_cases(), |case| {
        let value = match enumeration.clauses.get("refusal").filter(|_| case.group == "refused") {
            Some(feature) => format!("Err(Unmapped::Refused({:?}))", feature.replace("{}", &case.swift)),
            None => format!("Ok(model::{name}::{})", case.rust),
        };
        format!("            Self::{} => {value},\n", case.rust)
    });
    let modelled = enumeration.named_cases().filter(|case| case.group != "refused");
    let from_model = each(modelled, |case| format!("            model::{name}::{0} => Self::{0},\n", case.rust));
    format!(
        "
impl MTL{name} {{
    pub fn model(self) -> Result<model::{name}, Unmapped> {{
        match self {{
{to_model}            Self(value) => Err(Unmapped::Unknown {{ enumeration: \"MTL{name}\", value: value as i128 }}),
        }}
    }}
}}

impl From<model::{name}> for MTL{name} {{
    fn from(value: model::{name}) -> Self {{
        match value {{
{from_model}        }}
    }}
}}
"
    )
}
