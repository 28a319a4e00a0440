//! Metal's options and descriptors, which say more than the model's do, and the objects that are made from them.

use std::sync::atomic::Ordering;

use super::{
    MTLCPUCacheMode, MTLLanguageVersion, MTLPixelFormat, MTLResourceOptions, MTLTextureSwizzle, MTLTextureType,
    MTLTextureUsage, Unmapped,
};
use crate::memory::resource::Backed;
use crate::{
    Buffer, Device, Heap, HeapDescriptor, HeapType, LanguageVersion, Resource, Result, Size, StorageMode, Texture,
    TextureSwizzle,
};

/// The model's options, and the cache mode, which changes nothing but is told back to the host.
#[derive(Clone, Copy)]
pub struct ResourceOptions {
    pub model: crate::ResourceOptions,
    is_write_combined: bool,
}

impl MTLResourceOptions {
    pub fn model(self) -> Result<ResourceOptions, Unmapped> {
        let (storage_mode, hazard_tracking_mode) = (self.storage_mode().model()?, self.hazard_tracking_mode().model()?);
        Ok(ResourceOptions {
            model: crate::ResourceOptions { storage_mode, hazard_tracking_mode },
            is_write_combined: self.cpu_cache_mode() == MTLCPUCacheMode::WriteCombined,
        })
    }
}

impl ResourceOptions {
    /// Gives the cache mode to a buffer that was made with these options.
    pub fn mark(self, buffer: Buffer) -> Buffer {
        buffer.0.is_write_combined.store(self.is_write_combined, Ordering::Relaxed);
        buffer
    }
}

/// Makes a buffer of zeros, for a host that reaches it through `contents`.
pub fn make_buffer(device: &Device, length: usize, options: ResourceOptions) -> Result<Buffer> {
    device.make_mapped_buffer(length, options.model).map(|buffer| options.mark(buffer))
}

/// Makes a buffer with a copy of `bytes`, for a host that reaches it through `contents`.
pub fn make_buffer_with_bytes(device: &Device, bytes: &[u8], options: ResourceOptions) -> Result<Buffer> {
    let buffer = make_buffer(device, bytes.len(), options)?;
    buffer.write(0, bytes)?;
    if buffer.storage_mode() == StorageMode::Managed {
        buffer.did_modify_range(0..bytes.len())?;
    }
    Ok(buffer)
}

pub fn make_heap(device: &Device, size: usize, heap_type: HeapType, options: ResourceOptions) -> Result<Heap> {
    let crate::ResourceOptions { storage_mode, hazard_tracking_mode } = options.model;
    let heap = device.make_heap(&HeapDescriptor { size, heap_type, storage_mode, hazard_tracking_mode })?;
    heap.is_write_combined().store(options.is_write_combined, Ordering::Relaxed);
    Ok(heap)
}

/// Makes a buffer in a heap. `offset` is for a placement heap, and `None` comes of a heap that is full.
pub fn make_heap_buffer(
    heap: &Heap,
    length: usize,
    options: impl Into<Option<ResourceOptions>>,
    offset: Option<usize>,
) -> Result<Option<Buffer>> {
    options.into().map_or(Ok(()), |options| heap.check_storage_mode(options.model.storage_mode))?;
    match offset {
        Some(offset) => heap.make_buffer_with_offset(length, offset).map(Some),
        None => heap.if_room(length, || heap.make_buffer(length)),
    }
}

/// Does the same for a texture.
pub fn make_heap_texture(
    heap: &Heap,
    descriptor: &TextureDescriptor,
    offset: Option<usize>,
) -> Result<Option<Texture>> {
    heap.check_storage_mode(descriptor.options.model.storage_mode)?;
    match offset {
        Some(offset) => descriptor.make(|it| heap.make_texture_with_offset(it, offset)).map(Some),
        None => heap.if_room(descriptor.model.byte_length(), || descriptor.make(|it| heap.make_texture(it))),
    }
}

/// The counterpart of `MTLTextureSwizzleChannels`.
#[derive(Clone, Copy)]
pub struct SwizzleChannels(pub [u8; 4]);

impl SwizzleChannels {
    pub fn model(self) -> Result<[TextureSwizzle; 4], Unmapped> {
        let [red, green, blue, alpha] = self.0.map(|raw| MTLTextureSwizzle(raw).model());
        Ok([red?, green?, blue?, alpha?])
    }
}

impl From<[TextureSwizzle; 4]> for SwizzleChannels {
    fn from(swizzle: [TextureSwizzle; 4]) -> Self {
        Self(swizzle.map(|channel| MTLTextureSwizzle::from(channel).0))
    }
}

/// The model's descriptor, and what a texture only tells back to the host.
pub struct TextureDescriptor {
    pub model: crate::TextureDescriptor,
    usage: MTLTextureUsage,
    options: ResourceOptions,
}

impl TextureDescriptor {
    /// The counts are those of the mipmap levels, of the array's elements and of the samples in a pixel.
    pub fn new(
        texture_type: MTLTextureType,
        pixel_format: MTLPixelFormat,
        size: Size,
        [mipmap_level_count, array_length, sample_count]: [usize; 3],
        usage: MTLTextureUsage,
        swizzle: SwizzleChannels,
        options: MTLResourceOptions,
    ) -> Result<Self, Unmapped> {
        let texture_type = if sample_count == 1 { texture_type } else { MTLTextureType::Type2DMultisample };
        let options = options.model()?;
        let model = crate::TextureDescriptor {
            texture_type: texture_type.model()?,
            pixel_format: pixel_format.model()?,
            size,
            mipmap_level_count,
            array_length,
            usage: usage.model(),
            swizzle: swizzle.model()?,
            resource_options: options.model,
        };
        Ok(Self { model, usage, options })
    }

    /// Has a device, a heap or a buffer make the texture. The last two keep their own cache mode.
    pub fn make(&self, make: impl FnOnce(&crate::TextureDescriptor) -> Result<Texture>) -> Result<Texture> {
        let texture = make(&self.model)?;
        texture.usage_bits().get_or_init(|| self.usage.0);
        if !texture.contents().is_buffer {
            texture.contents().is_write_combined.store(self.options.is_write_combined, Ordering::Relaxed);
        }
        Ok(texture)
    }
}

/// Returns the number of levels from an image of this size down to one pixel.
pub fn full_mipmap_level_count(width: usize, height: usize) -> usize {
    width.max(height).max(1).ilog2() as usize + 1
}

impl MTLLanguageVersion {
    /// Returns the version that the value stands for.
    pub fn model(self) -> std::result::Result<LanguageVersion, Unmapped> {
        let version = u16::try_from(self.0 >> 16).ok().and_then(|major| LanguageVersion::new(major, self.0 as u16));
        version.ok_or(Unmapped::Unknown { enumeration: "MTLLanguageVersion", value: self.0 as i128 })
    }
}
