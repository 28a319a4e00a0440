//! The buffers, textures and samplers of a captured job.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use assay_engine::Address;
use half::f16;
use toml::{Table, Value};

use super::{number, size, table};
use crate::memory::Context;
use crate::memory::MemoryAccess;
use crate::memory::resource::Allocation;
use crate::{SamplerState, Texture};

#[derive(Default)]
pub(super) struct Resources {
    /// By the `gpuAddress` of a buffer or the `gpuResourceID` of a texture.
    names: BTreeMap<u64, String>,
    buffers: Table,
    textures: Table,
    samplers: Table,
    /// By file name: a NumPy type, and the elements.
    files: BTreeMap<String, (&'static str, Vec<u8>)>,
    pub omitted: BTreeSet<&'static str>,
}

impl Resources {
    /// The label, as far as a file's name can hold it, with a number if that is needed to tell it apart.
    fn name(&mut self, key: u64, label: Option<String>, kind: &str) -> String {
        let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
        let label =
            label.filter(|label| !label.is_empty()).map(|label| label.chars().take(64).map(plain).collect::<String>());
        let is_free = |name: &String| !self.names.values().any(|taken| taken == name);
        let name = label
            .clone()
            .filter(is_free)
            .unwrap_or_else(|| format!("{}-{}", label.as_deref().unwrap_or(kind), self.names.len()));
        self.names.insert(key, name.clone());
        name
    }

    /// The name of a buffer. A texture has one only if it is also bound.
    pub fn memory(&mut self, allocation: &Arc<Allocation>, access: &MemoryAccess<'_>) -> Option<String> {
        let key = allocation.memory.gpu_address();
        if let Some(name) = self.names.get(&key) {
            return Some(name.clone());
        }
        if !allocation.is_buffer {
            self.omitted.insert("textures that are reached through argument buffers");
            return None;
        }
        let name = self.name(key, allocation.label(), "buffer");
        let unwritten = allocation.memory.unwritten().count();
        let mut entry = if unwritten == allocation.length() as u64 {
            table([("type", "uchar".into()), ("count", number(allocation.length())), ("fill", "uninitialized".into())])
        } else {
            self.omitted.extend((unwritten > 0).then_some("which bytes of a partly written buffer were never written"));
            self.contents(&name, &allocation.device, allocation.bytes(0..allocation.length(), access), access)
        };
        entry.extend(allocation.tracker.is_none().then(|| ("hazard_tracking".into(), "untracked".into())));
        self.buffers.insert(name.clone(), entry.into());
        Some(name)
    }

    fn contents(&mut self, name: &str, device: &Context, bytes: &[u8], access: &MemoryAccess<'_>) -> Table {
        let (file, addresses) = (format!("{name}.npy"), self.addresses(device, bytes, access));
        self.files.insert(file.clone(), ("|u1", bytes.into()));
        let mut entry = table([("file", file.into())]);
        entry.extend((!addresses.is_empty()).then(|| ("addresses".into(), addresses.into())));
        entry
    }

    /// The words that hold addresses which the host has asked for. They are different in every run.
    fn addresses(&mut self, device: &Context, bytes: &[u8], access: &MemoryAccess<'_>) -> Vec<Table> {
        let target = |word: &[u8]| {
            let Address { id, offset } = Address::decode(bytemuck::pod_read_unaligned(word));
            let offset = u64::try_from(offset).ok()?;
            let allocation =
                device.allocation(Some(id).filter(|&id| id >= Address::FIRST_MEMORY_ID && offset < 1 << 34)?)?;
            (allocation.is_addressed() && offset <= allocation.length() as u64).then_some((allocation, offset as usize))
        };
        let words = bytes.chunks_exact(size_of::<u64>()).enumerate();
        let found = words.filter_map(|(place, word)| {
            let (allocation, offset) = target(word)?;
            let name = self.memory(&allocation, access)?;
            Some(table([("at", number(place * size_of::<u64>())), ("buffer", name.into()), ("offset", number(offset))]))
        });
        found.collect()
    }

    /// The binding for the data of `setBytes`.
    pub fn bytes(&mut self, device: &Context, bytes: &[u8], access: &MemoryAccess<'_>) -> Value {
        if self.addresses(device, bytes, access).is_empty() {
            return table([("type", "uchar".into()), ("values", bytes.to_vec().into())]).into();
        }
        let name = self.name(self.names.len() as u64, None, "bytes");
        let entry = self.contents(&name, device, bytes, access);
        self.buffers.insert(name.clone(), entry.into());
        name.into()
    }

    pub fn texture(&mut self, texture: &Texture, access: &MemoryAccess<'_>) -> String {
        if let Some(name) = self.names.get(&texture.gpu_resource_id()) {
            return name.clone();
        }
        let (name, descriptor) =
            (self.name(texture.gpu_resource_id(), texture.label(), "texture"), texture.descriptor());
        let (format, file) = (descriptor.pixel_format, format!("{name}.npy"));
        let pixels: Vec<_> =
            (0..descriptor.slice_count()).flat_map(|slice| texture.load(texture.region(0, slice), access)).collect();
        let stored = if format.name().starts_with("a8") { 3..4 } else { 0..format.channel_count() };
        let values =
            pixels.chunks(format.bytes_per_pixel()).flat_map(|pixel| format.decode(pixel)[stored.clone()].to_vec());
        self.files.insert(file.clone(), ("<f8", values.flat_map(f64::to_le_bytes).collect()));
        self.omitted
            .extend((descriptor.mipmap_level_count > 1).then_some("mip levels past the first, which are generated"));
        self.omitted.extend((descriptor.swizzle != crate::TextureSwizzle::IDENTITY).then_some("a texture's swizzle"));
        let entry = table([
            ("type", descriptor.texture_type.name().into()),
            ("format", format.name().into()),
            ("size", size(descriptor.size)),
            ("array_length", number(descriptor.array_length)),
            ("mipmap_level_count", number(descriptor.mipmap_level_count)),
            ("file", file.into()),
        ]);
        self.textures.insert(name.clone(), entry.into());
        name
    }

    /// Reads the fields that `SamplerState::new` has packed.
    pub fn sampler(&mut self, sampler: &SamplerState) -> String {
        const ADDRESS: &[&str] = &[
            "clamp_to_edge",
            "mirrored_clamp_to_edge",
            "repeat",
            "mirrored_repeat",
            "clamp_to_zero",
            "clamp_to_border",
        ];
        const COMPARE: &[&str] =
            &["never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always"];
        let bits = sampler.bits();
        let field = |first_bit: u32, words: &[&str]| {
            Value::from(words[(bits >> first_bit) as usize % words.len().next_power_of_two()])
        };
        let entry = table([
            ("s_address", field(0, ADDRESS)),
            ("t_address", field(4, ADDRESS)),
            ("r_address", field(8, ADDRESS)),
            ("mag_filter", field(12, &["nearest", "linear"])),
            ("min_filter", field(13, &["nearest", "linear"])),
            ("coord", field(14, &["normalized", "pixel"])),
            ("mip_filter", field(16, &["none", "nearest", "linear"])),
            ("compare_func", field(20, COMPARE)),
            ("border_color", field(24, &["transparent_black", "opaque_black", "opaque_white"])),
            ("reduction", field(28, &["weighted_average", "minimum", "maximum"])),
            (
                "lod_clamp",
                [32, 48].map(|first_bit| f16::from_bits((bits >> first_bit) as u16).to_f64()).to_vec().into(),
            ),
        ]);
        let name = format!("sampler-{bits:x}");
        self.samplers.insert(name.clone(), entry.into());
        name
    }

    /// Writes their files, and gives the job's tables.
    pub fn write(&self, directory: &Path) -> io::Result<Table> {
        for (name, (kind, bytes)) in &self.files {
            let count = bytes.len() / if *kind == "<f8" { size_of::<f64>() } else { 1 };
            let header =
                format!("{:117}\n", format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({count},), }}"));
            fs::write(
                directory.join(name),
                [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), bytes].concat(),
            )?;
        }
        let tables = [("buffers", &self.buffers), ("textures", &self.textures), ("samplers", &self.samplers)];
        Ok(tables
            .into_iter()
            .filter(|(_, table)| !table.is_empty())
            .map(|(key, table)| (key.into(), table.clone().into()))
            .collect())
    }
}
