//! The descriptors of textures, and the calls that copy pixels through the program's pointers.

use super::object::with_maker;
use super::prelude::*;

impl MTLTextureDescriptor {
    fn flat(kind: MTLTextureType, format: MTLPixelFormat, [width, height]: [usize; 2], is_mipmapped: bool) -> Self {
        let levels = if is_mipmapped { full_mipmap_level_count(width, height) } else { 1 };
        let [width, height, mipmapLevelCount] = [width, height, levels].map(Property::new);
        let (textureType, pixelFormat) = (Property::new(kind), Property::new(format));
        Self { textureType, pixelFormat, width, height, mipmapLevelCount, ..Self::default() }
    }

    pub fn model(&self) -> Result<TextureDescriptor> {
        Ok(TextureDescriptor::new(
            self.textureType.get(),
            self.pixelFormat.get(),
            [self.width.get(), self.height.get(), self.depth.get()].into(),
            [self.mipmapLevelCount.get(), self.arrayLength.get(), self.sampleCount.get()],
            self.usage.get(),
            self.swizzle.get().into(),
            self.resourceOptions.get(),
        )?)
    }
}

#[category]
impl MTLTextureDescriptor {
    fn texture2DDescriptorWithPixelFormat(
        format: MTLPixelFormat,
        width: usize,
        height: usize,
        mipmapped: bool,
    ) -> Self {
        Self::flat(MTLTextureType::Type2D, format, [width, height], mipmapped)
    }
    fn textureCubeDescriptorWithPixelFormat(format: MTLPixelFormat, size: usize, mipmapped: bool) -> Self {
        Self::flat(MTLTextureType::Cube, format, [size; 2], mipmapped)
    }
    fn textureBufferDescriptorWithPixelFormat(
        format: MTLPixelFormat,
        width: usize,
        resourceOptions: MTLResourceOptions,
        usage: MTLTextureUsage,
    ) -> Self {
        let (usage, resourceOptions) = (Property::new(usage), Property::new(resourceOptions));
        Self { usage, resourceOptions, ..Self::flat(MTLTextureType::TextureBuffer, format, [width, 1], false) }
    }
}

impl MTLTexture {
    fn copy_in(&self, region: model::Region, bytes: Bytes, layout: model::ImageLayout) -> Result<()> {
        Ok(self.0.replace_rows(region, bytes.take(self.0.region_length(region, layout))?, layout)?)
    }

    fn copy_out(&self, region: model::Region, mut bytes: BytesOut, layout: model::ImageLayout) -> Result<()> {
        Ok(self.0.get_rows(region, bytes.take(self.0.region_length(region, layout))?, layout)?)
    }
}

#[category]
impl MTLTexture {
    fn swizzle(&self) -> MTLTextureSwizzleChannels {
        SwizzleChannels::from(self.0.descriptor().swizzle).into()
    }
    fn newTextureViewWithPixelFormat(
        this: Id<MTLTexture>,
        format: MTLPixelFormat,
        textureType: MTLTextureType,
        levels: NSRange,
        slices: NSRange,
        swizzle: MTLTextureSwizzleChannels,
    ) -> Result<Id<MTLTexture>> {
        let (format, kind, swizzle) = (format.model()?, textureType.model()?, SwizzleChannels::from(swizzle).model()?);
        let view = this.0.make_texture_view_with_swizzle(format, kind, levels.into(), slices.into(), swizzle)?;
        Ok(with_maker(MTLTexture::object(view), &this))
    }
    fn allowGPUOptimizedContents(&self) -> bool {
        true
    }
    fn compressionType(&self) -> MTLTextureCompressionType {
        MTLTextureCompressionType::Lossless
    }
    fn replaceRegion(&self, part: MTLRegion, mipmapLevel: usize, withBytes: Bytes, bytesPerRow: usize) -> Result<()> {
        self.copy_in(region(mipmapLevel, 0, part.0, part.1), withBytes, layout(0, bytesPerRow, 0))
    }
    fn replaceRegion(
        &self,
        part: MTLRegion,
        mipmapLevel: usize,
        slice: usize,
        withBytes: Bytes,
        bytesPerRow: usize,
        bytesPerImage: usize,
    ) -> Result<()> {
        self.copy_in(region(mipmapLevel, slice, part.0, part.1), withBytes, layout(0, bytesPerRow, bytesPerImage))
    }
    fn getBytes(&self, bytes: BytesOut, bytesPerRow: usize, fromRegion: MTLRegion, mipmapLevel: usize) -> Result<()> {
        self.copy_out(region(mipmapLevel, 0, fromRegion.0, fromRegion.1), bytes, layout(0, bytesPerRow, 0))
    }
    fn getBytes(
        &self,
        bytes: BytesOut,
        bytesPerRow: usize,
        bytesPerImage: usize,
        fromRegion: MTLRegion,
        mipmapLevel: usize,
        slice: usize,
    ) -> Result<()> {
        let region = region(mipmapLevel, slice, fromRegion.0, fromRegion.1);
        self.copy_out(region, bytes, layout(0, bytesPerRow, bytesPerImage))
    }
}
