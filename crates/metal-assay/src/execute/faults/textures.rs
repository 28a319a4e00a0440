//! Uses of a texture that its pixel format does not allow.

use assay_engine::{Fault, TextureUse};
use assay_report::{Finding, Kind};

use super::{Site, located};
use crate::PixelFormat;
use crate::execute::Run;

pub(super) fn describe(run: &Run<'_>, fault: &Fault, used: TextureUse, format: u8) -> Finding {
    let (kernel, device) = (&run.launch.kernel().name, run.launch.device().options().device.name);
    let format = PixelFormat::ALL.get(usize::from(format)).map_or("?", |format| format.name());
    let (kind, message, cure) = match used {
        TextureUse::Atomic => (
            Kind::InvalidBinding,
            format!("`{kernel}` makes an atomic access to a texture of `{format}`"),
            "only `r32Uint` and `r32Sint` have atomics, and `rg32Uint` as a `ulong`",
        ),
        TextureUse::Filtered => (
            Kind::UnsupportedFeature,
            format!("`{kernel}` filters a texture of `{format}`, which `{device}` cannot"),
            "use a format of 16-bit floats, or `filter::nearest`, unless `supports32BitFloatFiltering` is true",
        ),
    };
    let site = Site::new(&fault.stack, format!("by {}", run.shape.describe(&fault.thread)));
    located(run, run.launch.finding(kind, message), [site]).help(cure).help("on a real GPU the values are undefined")
}
