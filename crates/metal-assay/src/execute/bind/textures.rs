//! Texture and sampler arguments.

use std::collections::BTreeMap;

use assay_engine::Target;
use assay_module::{Argument, DataType, Layout};
use assay_profile::Profile;
use assay_report::{Finding, Kind};

use super::{Binder, VALIDATION_STOPS, Value, labelled};
use crate::execute::Run;
use crate::execute::arguments::Set;
use crate::execute::place::argument_name;
use crate::{ResourceUsage, SamplerState, Texture, TextureDescriptor, TextureSwizzle, TextureType};

impl<'a> Binder<'a, '_> {
    pub(super) fn textures(&mut self, argument: &Argument, first: usize) -> Option<Value<'a>> {
        let table = &self.launch.arguments.textures;
        let (data_type, count) = elements(argument);
        for (_, Set { value: texture, site }) in table.range(first..first + count) {
            if let Some((given, help)) = texture.mismatch(data_type) {
                let message = format!("{} is given {given}", argument_name(argument, texture.label()));
                let finding = self
                    .finding(Kind::InvalidBinding, argument, message, format!("declared as `{}`", data_type.name))
                    .at(site.clone(), "bound here")
                    .help(help)
                    .help(format!("{VALIDATION_STOPS}; without it the values are undefined"));
                return self.refuse(labelled(finding, texture.texels()));
            }
            if let Some((kind, fault, help)) = unfit(texture, data_type, self.launch.device().options().device) {
                let message = format!("{} {fault}", argument_name(argument, texture.label()));
                let finding = self
                    .finding(kind, argument, message, format!("declared as `{}`", data_type.name))
                    .at(site.clone(), "bound here")
                    .help(help)
                    .help(format!("{VALIDATION_STOPS}; without it the values are undefined"));
                return self.refuse(labelled(finding, texture.texels()));
            }
        }
        self.handles(argument, "texture", table, first, Texture::gpu_resource_id)
    }

    pub(super) fn samplers(&mut self, argument: &Argument, first: usize) -> Option<Value<'a>> {
        self.handles(argument, "sampler", &self.launch.arguments.samplers, first, SamplerState::bits)
    }

    /// An array may be bound in part. The rest of it is null.
    fn handles<T>(
        &mut self,
        argument: &Argument,
        name: &'static str,
        table: &BTreeMap<usize, Set<T>>,
        first: usize,
        handle: fn(&T) -> u64,
    ) -> Option<Value<'a>> {
        let indices = first..first + elements(argument).1;
        self.check_slots(argument, name, table, indices.clone())?;
        if table.range(indices.clone()).next().is_none() {
            let finding = self
                .missing(argument, name, first, table.keys().collect())
                .help(format!(
                    "bind a {name} at index {first}; indirect commands can reach one only in an argument buffer"
                ))
                .help(format!("{VALIDATION_STOPS}; without it the kernel may read zeros"));
            return self.refuse(finding);
        }
        Some(Value::Handles(indices.map(|index| table.get(&index).map_or(0, |set| handle(&set.value))).collect()))
    }
}

/// Why a texture of the right type does not allow the declared access, and the fix.
fn unfit(texture: &Texture, declared: &DataType, profile: &Profile) -> Option<(Kind, String, &'static str)> {
    let TextureDescriptor { pixel_format: format, texture_type, swizzle, .. } = *texture.descriptor();
    let (writes, reads) = (declared.name.contains("write"), !declared.name.contains("access::write"));
    let lack = |what: &str| format!("has the format `{}`, which `{}` cannot {what}", format.name(), profile.name);
    let is_for_atomics = declared.name.contains("<ulong");
    Some(if reads && !texture.may_be_read() {
        (Kind::InvalidBinding, "is read, but its usage does not allow that".into(), "add `shaderRead` to its usage")
    } else if writes && swizzle != TextureSwizzle::IDENTITY {
        (Kind::InvalidBinding, "is swizzled, so it cannot be written".into(), "write through a view without a swizzle")
    } else if writes && !format.is_writable_on(profile) {
        (Kind::UnsupportedFeature, lack("write in a kernel"), "write a format such as `rgba8Unorm` or `r32Float`")
    } else if reads
        && writes
        && !is_for_atomics
        && !format.is_read_write_on(profile, texture_type == TextureType::TextureBuffer)
    {
        let help = "read one texture and write another, or use a format of the device's `readWriteTextureSupport`, \
            such as `r32Float`";
        (Kind::UnsupportedFeature, lack("use with `access::read_write`"), help)
    } else {
        return None;
    })
}

/// The type of one texture or sampler of the argument, and how many it has.
fn elements(argument: &Argument) -> (&DataType, usize) {
    match &argument.data_type.layout {
        Layout::Array(element, count) => (element, *count as usize),
        _ => (&argument.data_type, 1),
    }
}

/// The finding for a write to `target`, if that is a bound texture whose descriptor does not allow writing.
pub(super) fn written_without_usage(run: &Run<'_>, target: &Target) -> Option<Finding> {
    let Target::Address(id) = *target else { return None };
    let aliases: Vec<_> = run.launch.arguments.textures.values().filter(|set| set.value.texels().id() == id).collect();
    if aliases.iter().any(|set| set.value.descriptor().usage != ResourceUsage::Read) {
        return None;
    }
    let Set { value: texture, site } = aliases.first()?;
    let (kernel, name) = (&run.launch.kernel().name, texture.texels().describe());
    let finding = run
        .launch
        .finding(Kind::InvalidBinding, format!("`{kernel}` writes {name}, a texture whose usage allows only reading"))
        .at(site.clone(), "bound here")
        .help("add `shaderWrite` to the usage in its descriptor")
        .help(format!("{VALIDATION_STOPS}; without it the writes may be lost"));
    Some(labelled(finding, texture.texels()))
}
