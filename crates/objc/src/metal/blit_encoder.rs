//! The copies of blit encoders that take options, none of which is about a format that assay has.

use super::prelude::*;

fn refuse(options: MTLBlitOption) -> Result<()> {
    if options.0 == 0 { Ok(()) } else { Err(device().refuse("the options of a blit").into()) }
}

#[category]
impl MTLBlitCommandEncoder {
    #[expect(clippy::too_many_arguments, reason = "the selector has them")]
    fn copyFromBuffer(
        &self,
        source: Id<MTLBuffer>,
        sourceOffset: usize,
        sourceBytesPerRow: usize,
        sourceBytesPerImage: usize,
        sourceSize: MTLSize,
        toTexture: Id<MTLTexture>,
        destinationSlice: usize,
        destinationLevel: usize,
        destinationOrigin: MTLOrigin,
        options: MTLBlitOption,
    ) -> Result<()> {
        let rows = layout(sourceOffset, sourceBytesPerRow, sourceBytesPerImage);
        let region = region(destinationLevel, destinationSlice, destinationOrigin, sourceSize);
        refuse(options).map(|()| self.0.copy_buffer_to_texture(&source.0, rows, &toTexture.0, region))
    }
    #[expect(clippy::too_many_arguments, reason = "the selector has them")]
    fn copyFromTexture(
        &self,
        source: Id<MTLTexture>,
        sourceSlice: usize,
        sourceLevel: usize,
        sourceOrigin: MTLOrigin,
        sourceSize: MTLSize,
        toBuffer: Id<MTLBuffer>,
        destinationOffset: usize,
        destinationBytesPerRow: usize,
        destinationBytesPerImage: usize,
        options: MTLBlitOption,
    ) -> Result<()> {
        let rows = layout(destinationOffset, destinationBytesPerRow, destinationBytesPerImage);
        let region = region(sourceLevel, sourceSlice, sourceOrigin, sourceSize);
        refuse(options).map(|()| self.0.copy_texture_to_buffer(&source.0, region, &toBuffer.0, rows))
    }
}
