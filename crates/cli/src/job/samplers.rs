//! The `[samplers]` table, in the words of the language's own `sampler`.

use metal_assay::{
    CompareFunction, SamplerAddressMode, SamplerBorderColor, SamplerDescriptor, SamplerMinMagFilter, SamplerMipFilter,
    SamplerReductionMode,
};

use super::node::{Node, Result, Table};

const KEYS: &[&str] = &[
    "coord",
    "filter",
    "min_filter",
    "mag_filter",
    "mip_filter",
    "address",
    "s_address",
    "t_address",
    "r_address",
    "border_color",
    "compare_func",
    "lod_clamp",
    "reduction",
];

const FILTERS: &[(&str, SamplerMinMagFilter)] =
    &[("nearest", SamplerMinMagFilter::Nearest), ("linear", SamplerMinMagFilter::Linear)];

const MIP_FILTERS: &[(&str, SamplerMipFilter)] = &[
    ("none", SamplerMipFilter::NotMipmapped),
    ("nearest", SamplerMipFilter::Nearest),
    ("linear", SamplerMipFilter::Linear),
];

const ADDRESS_MODES: &[(&str, SamplerAddressMode)] = &[
    ("clamp_to_edge", SamplerAddressMode::ClampToEdge),
    ("clamp_to_zero", SamplerAddressMode::ClampToZero),
    ("clamp_to_border", SamplerAddressMode::ClampToBorderColor),
    ("repeat", SamplerAddressMode::Repeat),
    ("mirrored_repeat", SamplerAddressMode::MirrorRepeat),
    ("mirrored_clamp_to_edge", SamplerAddressMode::MirrorClampToEdge),
];

const BORDER_COLORS: &[(&str, SamplerBorderColor)] = &[
    ("transparent_black", SamplerBorderColor::TransparentBlack),
    ("opaque_black", SamplerBorderColor::OpaqueBlack),
    ("opaque_white", SamplerBorderColor::OpaqueWhite),
];

const COMPARE_FUNCTIONS: &[(&str, CompareFunction)] = &[
    ("never", CompareFunction::Never),
    ("less", CompareFunction::Less),
    ("less_equal", CompareFunction::LessEqual),
    ("greater", CompareFunction::Greater),
    ("greater_equal", CompareFunction::GreaterEqual),
    ("equal", CompareFunction::Equal),
    ("not_equal", CompareFunction::NotEqual),
    ("always", CompareFunction::Always),
];

const REDUCTIONS: &[(&str, SamplerReductionMode)] = &[
    ("weighted_average", SamplerReductionMode::WeightedAverage),
    ("minimum", SamplerReductionMode::Minimum),
    ("maximum", SamplerReductionMode::Maximum),
];

pub fn descriptor(table: &Table) -> Result<SamplerDescriptor> {
    table.allow(KEYS)?;
    let defaults = SamplerDescriptor::default();
    let filter = |key| table.choice(key, "filter", FILTERS);
    let address = |key| table.choice(key, "address mode", ADDRESS_MODES);
    let (both_filters, all_addresses) =
        (filter("filter")?.unwrap_or_default(), address("address")?.unwrap_or_default());
    let coordinates = table.choice("coord", "kind of coordinates", &[("normalized", true), ("pixel", false)])?;
    let (lod_min_clamp, lod_max_clamp) =
        table.optional("lod_clamp", lod_clamp)?.unwrap_or((defaults.lod_min_clamp, defaults.lod_max_clamp));
    Ok(SamplerDescriptor {
        min_filter: filter("min_filter")?.unwrap_or(both_filters),
        mag_filter: filter("mag_filter")?.unwrap_or(both_filters),
        mip_filter: table.choice("mip_filter", "mip filter", MIP_FILTERS)?.unwrap_or_default(),
        s_address_mode: address("s_address")?.unwrap_or(all_addresses),
        t_address_mode: address("t_address")?.unwrap_or(all_addresses),
        r_address_mode: address("r_address")?.unwrap_or(all_addresses),
        border_color: table.choice("border_color", "border color", BORDER_COLORS)?.unwrap_or_default(),
        normalized_coordinates: coordinates.unwrap_or(defaults.normalized_coordinates),
        compare_function: table.choice("compare_func", "compare function", COMPARE_FUNCTIONS)?.unwrap_or_default(),
        lod_min_clamp,
        lod_max_clamp,
        reduction_mode: table.choice("reduction", "reduction", REDUCTIONS)?.unwrap_or_default(),
        support_argument_buffers: true,
    })
}

fn lod_clamp(node: Node) -> Result<(f32, f32)> {
    let levels = node.items().into_iter().map(|item| Ok(item.number()?.as_f64() as f32)).collect::<Result<Vec<_>>>()?;
    match levels[..] {
        [lowest, highest] if lowest <= highest => Ok((lowest, highest)),
        _ => Err(node.mistake("expected the lowest and the highest level of detail, as in `[0, 4]`")),
    }
}
