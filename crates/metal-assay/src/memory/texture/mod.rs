//! Textures. Kernels see one as the GPU address of a descriptor, which the standard library reads.

mod capabilities;
mod descriptor;
mod format;
mod mipmaps;
mod role;
mod view;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use assay_engine::AccessKind;
use bytemuck::{NoUninit, Pod};

use self::descriptor::Level;
pub use self::descriptor::{TextureDescriptor, TextureSwizzle, TextureType};
use self::format::Encoding;
pub use self::format::PixelFormat;
pub(crate) use self::mipmaps::generate_mipmaps;
pub(crate) use self::role::Role;
use crate::call_site::misuse;
use crate::memory::Context;
use crate::memory::MemoryAccess;
use crate::memory::resource::{Allocation, Backed, Blueprint, Owner};
use crate::{Buffer, DataType, Error, Resource, Result, Size};

/// A box of pixels in one slice of one mip level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The mip level.
    pub level: usize,
    /// The element of an array. For cubes, six times the element plus the face.
    pub slice: usize,
    /// Its first pixel.
    pub origin: [usize; 3],
    /// In pixels.
    pub size: Size,
}

/// Where the pixels of a [`Region`] lie in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    /// Where the first pixel lies, in bytes.
    pub offset: usize,
    /// From the start of one row to that of the next.
    pub bytes_per_row: usize,
    /// From the start of one plane to that of the next. It counts only where the region has more than one.
    pub bytes_per_image: usize,
}

/// The counterpart of `MTLTexture`.
#[derive(Clone)]
pub struct Texture(Arc<TextureState>, Option<Arc<Owner>>);

pub(crate) struct TextureState {
    descriptor: TextureDescriptor,
    levels: Vec<Level>,
    texels: Arc<Allocation>,
    /// The descriptor as kernels read it.
    header: Arc<Allocation>,
    /// For a view, its first level and slice in the texture that it was made from.
    start_in_parent: OnceLock<(usize, usize)>,
    /// The `MTLTextureUsage` that the host gave, which may have bits that change nothing here.
    usage_bits: OnceLock<usize>,
}

impl Buffer {
    /// A 2-D texture or a texture buffer whose pixels are this buffer's bytes from `offset` on.
    #[track_caller]
    pub fn make_texture(&self, descriptor: &TextureDescriptor, offset: usize, bytes_per_row: usize) -> Result<Texture> {
        match descriptor
            .fault(self.0.device.options().device)
            .or_else(|| self.texture_fault(descriptor, offset, bytes_per_row))
        {
            Some(fault) => Err(self.0.device.recorded(misuse(fault))),
            None => {
                let levels = vec![Level { offset, bytes_per_row, size: descriptor.size }];
                Texture::new(descriptor, levels, self.0.clone(), Some(self.1.clone()))
            }
        }
    }

    fn texture_fault(&self, descriptor: &TextureDescriptor, offset: usize, bytes_per_row: usize) -> Option<String> {
        let (size, pixel) = (descriptor.size, descriptor.pixel_format.bytes_per_pixel());
        let end = bytes_per_row.saturating_mul(size.height).saturating_add(offset);
        let is_flat = matches!(descriptor.texture_type, TextureType::Type2D | TextureType::TextureBuffer);
        let step = self.0.device.limits().linear_texture_alignment;
        let row_step = if descriptor.texture_type == TextureType::TextureBuffer { pixel } else { step };
        if !is_flat || descriptor.mipmap_level_count > 1 {
            Some("a texture in a buffer is a `texture2d` or a `texture_buffer`, with one mip level".to_owned())
        } else if !offset.is_multiple_of(step) || !bytes_per_row.is_multiple_of(row_step) {
            Some(format!(
                "the offset, {offset}, and the bytes per row, {bytes_per_row}, must be multiples of {step}, \
                 which is this device's `minimumLinearTextureAlignment`"
            ))
        } else if bytes_per_row < size.width * pixel || u32::try_from(bytes_per_row).is_err() {
            Some(format!("a row of {} pixels takes {} bytes, not {bytes_per_row}", size.width, size.width * pixel))
        } else if end > self.length() {
            Some(format!("the texture ends at byte {end} of a buffer of {}", self.length()))
        } else {
            None
        }
    }
}

impl Texture {
    #[track_caller]
    pub(crate) fn zeroed(device: &Context, descriptor: &TextureDescriptor) -> Result<Self> {
        Self::packed(descriptor, Allocation::new(device, Self::blueprint(device, descriptor)?, None)?)
    }

    #[track_caller]
    pub(crate) fn blueprint(device: &Context, descriptor: &TextureDescriptor) -> Result<Blueprint> {
        if let Some(fault) = descriptor.fault(device.options().device) {
            return Err(device.recorded(misuse(fault)));
        }
        Ok(Blueprint { length: descriptor.packed_levels().1, is_buffer: false, options: descriptor.resource_options })
    }

    /// A texture in memory that was made from its blueprint.
    pub(crate) fn packed(descriptor: &TextureDescriptor, texels: Arc<Allocation>) -> Result<Self> {
        let owner = Some(Owner::new(&texels));
        Self::new(descriptor, descriptor.packed_levels().0, texels, owner)
    }

    fn new(
        descriptor: &TextureDescriptor,
        levels: Vec<Level>,
        texels: Arc<Allocation>,
        owner: Option<Arc<Owner>>,
    ) -> Result<Self> {
        let device = &texels.device;
        let bytes = descriptor.for_kernels(texels.memory.gpu_address(), &levels, device.options().device);
        let header = texels.make_descriptor(bytes.len(), |_, header| header.copy_from_slice(&bytes))?;
        texels.texture_role.get_or_init(|| Role::Texels(descriptor.clone(), levels.clone()));
        let (descriptor, start_in_parent, usage_bits) = (descriptor.clone(), OnceLock::new(), OnceLock::new());
        let state = Arc::new(TextureState { descriptor, levels, texels, header, start_in_parent, usage_bits });
        state.header.texture_role.get_or_init(|| Role::Descriptor(Arc::downgrade(&state)));
        Ok(Self(state, owner))
    }

    /// A handle for commands to the live texture that has this `gpuResourceID`.
    pub(crate) fn with_resource_id(device: &Context, id: u64) -> Option<Self> {
        let (header, 0) = device.resolve(id)? else { return None };
        let Role::Descriptor(state) = header.texture_role.get()? else { return None };
        state.upgrade().filter(|state| !state.texels.is_released()).map(|state| Self(state, None))
    }

    /// A handle for commands, which does not keep it from being released.
    pub(crate) fn unowned(&self) -> Self {
        Self(self.0.clone(), None)
    }

    /// What it was made from.
    pub fn descriptor(&self) -> &TextureDescriptor {
        &self.0.descriptor
    }

    /// What reports call it.
    pub fn label(&self) -> Option<String> {
        self.0.header.label()
    }

    /// Sets what reports call it.
    pub fn set_label(&self, label: &str) {
        self.0.header.set_descriptor_label(&self.0.texels, label);
    }

    /// What stands for it in an argument buffer. A kernel may use it there while it is resident.
    pub fn gpu_resource_id(&self) -> u64 {
        self.0.header.gpu_address()
    }

    /// All of one slice of one mip level.
    pub fn region(&self, level: usize, slice: usize) -> Region {
        Region { level, slice, origin: [0; 3], size: self.descriptor().level_size(level) }
    }

    /// Returns what it is, and the fix, if it does not suit a type such as `texture2d<float, access::read>`.
    pub fn mismatch(&self, declared: &DataType) -> Option<(String, String)> {
        let mut words = declared.name.split(['<', ',', '>']).map(str::trim);
        let (template, scalar) = (words.next()?, words.next()?);
        let (given, format) = (self.descriptor().texture_type.name(), self.descriptor().pixel_format);
        if template.replace("depth", "texture") != given {
            return Some((format!("a `{given}`"), format!("make the texture a `{template}`, or declare a `{given}`")));
        }
        let scalars = match format.encoding() {
            Encoding::Uint => ["uint", "ushort"],
            Encoding::Sint => ["int", "short"],
            _ => ["float", "half"],
        };
        // 64-bit atomics see two 32-bit channels as one number.
        let suits = scalars.contains(&scalar) || scalar == "ulong" && format == PixelFormat::Rg32Uint;
        let [wide, narrow] = scalars;
        let help = format!("that format is accessed as `{wide}` or `{narrow}`, not as `{scalar}`");
        (!suits).then(|| (format!("a texture of `{}`", format.name()), help))
    }

    /// Copies pixels in. `data` holds the region's rows without padding.
    #[track_caller]
    pub fn replace_region<T: NoUninit>(&self, region: Region, data: &[T]) -> Result<()> {
        let (length, given) = (self.byte_length(region).map_err(Error::Usage)?, size_of_val(data));
        if given != length {
            return Err(Error::Usage(format!("a region of {} pixels takes {length} bytes, not {given}", region.size)));
        }
        let (texels, access) = (self.texels(), &mut self.device().lock_memory());
        texels.host_access(AccessKind::Write, self.rows(region), access);
        self.store(region, bytemuck::cast_slice(data), access);
        self.rows(region).for_each(|row| texels.did_modify(row, access));
        Ok(())
    }

    /// A copy of the region's rows, without padding.
    #[track_caller]
    pub fn get_bytes<T: Pod>(&self, region: Region) -> Result<Vec<T>> {
        let length = self.byte_length(region).map_err(Error::Usage)?;
        if !length.is_multiple_of(size_of::<T>()) {
            return Err(Error::Usage(format!("{length} bytes are not whole elements of {} bytes", size_of::<T>())));
        }
        let access = &self.device().lock_memory();
        self.texels().host_access(AccessKind::Read, self.rows(region), access);
        Ok(bytemuck::pod_collect_to_vec(&self.load(region, access)))
    }

    /// Copies pixels in, from rows that may have padding.
    #[track_caller]
    pub fn replace_rows(&self, region: Region, bytes: &[u8], layout: ImageLayout) -> Result<()> {
        let rows = self.host_rows(region, layout, bytes.len())?;
        self.replace_region(region, &rows.ranges().map(|row| &bytes[row]).collect::<Vec<_>>().concat())
    }

    /// Copies pixels out, to rows that may have padding.
    #[track_caller]
    pub fn get_rows(&self, region: Region, bytes: &mut [u8], layout: ImageLayout) -> Result<()> {
        let (rows, pixels) = (self.host_rows(region, layout, bytes.len())?, self.get_bytes::<u8>(region)?);
        for (row, pixels) in rows.ranges().zip(pixels.chunks(rows.pixel * region.size.width)) {
            bytes[row].copy_from_slice(pixels);
        }
        Ok(())
    }

    /// The bytes that [`replace_rows`](Self::replace_rows) and [`get_rows`](Self::get_rows) need, or 0 where they
    /// reject the region or its layout.
    pub fn region_length(&self, region: Region, layout: ImageLayout) -> usize {
        self.host_rows(region, layout, isize::MAX as usize).map_or(0, |rows| rows.extent().end)
    }

    /// Where the rows of a region lie in `length` bytes of the host's.
    fn host_rows(&self, region: Region, layout: ImageLayout, length: usize) -> Result<Rows> {
        self.byte_length(region).map_err(Error::Usage)?;
        let (size, pixel) = (region.size, self.descriptor().pixel_format.bytes_per_pixel());
        let ImageLayout { offset: first, bytes_per_row, bytes_per_image } = layout;
        let (rows, row) = (Rows { first, pixel, size, bytes_per_row, bytes_per_image }, size.width * pixel);
        let image = bytes_per_row.saturating_mul(size.height - 1).saturating_add(row);
        let fault = if size.height > 1 && bytes_per_row < row {
            format!("`bytesPerRow` is {bytes_per_row}, but a row takes {row} bytes")
        } else if size.depth > 1 && bytes_per_image < image {
            format!("`bytesPerImage` is {bytes_per_image}, but an image takes {image} bytes")
        } else if rows.extent().end > length {
            format!("the region does not fit in {length} bytes")
        } else {
            return Ok(rows);
        };
        Err(Error::Usage(fault))
    }

    /// For a view, its first mip level in the texture that it was made from. Otherwise 0.
    pub fn parent_relative_level(&self) -> usize {
        self.0.start_in_parent.get().map_or(0, |&(level, _)| level)
    }

    /// For a view, its first slice in the texture that it was made from. Otherwise 0.
    pub fn parent_relative_slice(&self) -> usize {
        self.0.start_in_parent.get().map_or(0, |&(_, slice)| slice)
    }

    /// For a texture in a buffer, where it starts there. Otherwise 0.
    pub fn buffer_offset(&self) -> usize {
        if self.0.texels.is_buffer { self.0.levels[0].offset } else { 0 }
    }

    /// For a texture in a buffer, the bytes from one row to the next. Otherwise 0.
    pub fn buffer_bytes_per_row(&self) -> usize {
        if self.0.texels.is_buffer { self.0.levels[0].bytes_per_row } else { 0 }
    }

    pub(crate) fn may_be_read(&self) -> bool {
        /// `shaderRead` and `shaderAtomic`. No bit at all allows everything.
        const READING: usize = 1 | 32;
        let by_bits = self.0.usage_bits.get().map(|&bits| bits == 0 || bits & READING != 0);
        by_bits.unwrap_or(self.descriptor().usage != crate::ResourceUsage::Write)
    }

    pub(crate) fn usage_bits(&self) -> &OnceLock<usize> {
        &self.0.usage_bits
    }

    pub(crate) fn device(&self) -> &Context {
        &self.0.texels.device
    }

    pub(crate) fn texels(&self) -> &Arc<Allocation> {
        &self.0.texels
    }

    /// Where the rows of these mip levels lie, in all slices.
    pub(crate) fn rows_of_levels(&self, levels: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let slices = move |level| (0..self.descriptor().slice_count()).map(move |slice| self.region(level, slice));
        levels.flat_map(slices).flat_map(|region| self.rows(region))
    }

    /// The bytes of a region's pixels, or why it is not a part of this texture.
    pub(crate) fn byte_length(&self, region: Region) -> Result<usize, String> {
        let Region { level, slice, origin, size } = region;
        let (levels, slices) = (self.0.levels.len(), self.descriptor().slice_count());
        if level >= levels || slice >= slices {
            return Err(format!(
                "a texture of {levels} levels and {slices} slices has no level {level}, slice {slice}"
            ));
        }
        let whole = self.0.levels[level].size;
        if size.volume() == 0 || size.zip(origin.into(), usize::saturating_add).zip(whole, usize::max) != whole {
            return Err(format!("{size} pixels at {origin:?} are not a region of level {level}, which has {whole}"));
        }
        Ok(size.volume() as usize * self.descriptor().pixel_format.bytes_per_pixel())
    }

    /// The pixels of a valid region.
    pub(crate) fn load(&self, region: Region, access: &MemoryAccess<'_>) -> Vec<u8> {
        let bytes = self.0.texels.bytes(0..self.0.texels.length(), access);
        self.rows(region).map(|row| &bytes[row]).collect::<Vec<_>>().concat()
    }

    /// Sets the pixels of a valid region.
    pub(crate) fn store(&self, region: Region, pixels: &[u8], access: &mut MemoryAccess<'_>) {
        for (index, row) in self.rows(region).enumerate() {
            let pixels = &pixels[index * row.len()..][..row.len()];
            self.0.texels.write(row, access, |row| row.copy_from_slice(pixels));
        }
    }

    /// Where the rows of a valid region lie.
    pub(crate) fn rows(&self, region: Region) -> impl Iterator<Item = Range<usize>> {
        let (level, pixel) = (&self.0.levels[region.level], self.descriptor().pixel_format.bytes_per_pixel());
        let [x, y, z] = region.origin;
        let first = level.offset + (region.slice + z) * level.bytes_per_image() + y * level.bytes_per_row + x * pixel;
        Rows {
            first,
            pixel,
            size: region.size,
            bytes_per_row: level.bytes_per_row,
            bytes_per_image: level.bytes_per_image(),
        }
        .ranges()
    }
}

/// Where the rows of a box of pixels lie in memory.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub first: usize,
    /// Bytes in a pixel.
    pub pixel: usize,
    pub size: Size,
    pub bytes_per_row: usize,
    pub bytes_per_image: usize,
}

impl Rows {
    pub fn ranges(self) -> impl Iterator<Item = Range<usize>> {
        (0..self.size.depth).flat_map(move |z| (0..self.size.height).map(move |y| self.row(y, z)))
    }

    /// From the first byte of the first row to the end of the last. The box is not empty.
    pub fn extent(self) -> Range<usize> {
        self.first..self.row(self.size.height - 1, self.size.depth - 1).end
    }

    fn row(self, y: usize, z: usize) -> Range<usize> {
        let skipped = z.saturating_mul(self.bytes_per_image).saturating_add(y.saturating_mul(self.bytes_per_row));
        let start = self.first.saturating_add(skipped);
        start..start.saturating_add(self.size.width * self.pixel)
    }
}

impl Resource for Texture {}

impl Backed for Texture {
    fn contents(&self) -> &Arc<Allocation> {
        &self.0.texels
    }
}
