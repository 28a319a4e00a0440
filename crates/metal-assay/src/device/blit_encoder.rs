//! Encoding copies and fills.

use std::ops::Range;

use assay_report::{Severity, counted};

use crate::call_site::{call_site, misuse};
use crate::device::submit::Encoding;
use crate::execute::{Blit, Bytes, Command};
use crate::memory::resource::Backed;
use crate::memory::texture::Rows;
use crate::{Buffer, Fence, ImageLayout, IndirectCommandBuffer, Region, Resource, Result, Tensor, Texture};

/// What the offset in a buffer that a texture is copied to should be a multiple of.
const COPY_ALIGNMENT: usize = 16;

/// The counterpart of `MTLBlitCommandEncoder`.
///
/// Its commands run one after the other. Its calls do not fail. A wrong one is a finding of the command buffer, and is skipped.
#[derive(Clone)]
pub struct BlitCommandEncoder {
    encoding: Encoding,
}

impl BlitCommandEncoder {
    pub(super) fn new(encoding: Encoding) -> Self {
        Self { encoding }
    }

    /// Copies `size` bytes between two ranges that do not overlap.
    #[track_caller]
    pub fn copy(
        &self,
        source: &Buffer,
        source_offset: usize,
        destination: &Buffer,
        destination_offset: usize,
        size: usize,
    ) {
        let range = |offset: usize| offset..offset.saturating_add(size);
        let (from, to) = (range(source_offset), range(destination_offset));
        let checked = (self.check_copy(source, &from, destination, &to))
            .and_then(|()| self.check_alignment(&[source_offset, destination_offset, size]));
        let (from, to) = (Bytes::new(&source.0, Some(from)), Bytes::new(&destination.0, Some(to)));
        self.push(checked.map(|()| Blit::Copy { from, to }));
    }

    /// Sets every byte in `range` to `value`.
    #[track_caller]
    pub fn fill(&self, buffer: &Buffer, range: Range<usize>, value: u8) {
        let checked = self.check_range(buffer, &range).and_then(|()| self.check_alignment(&[range.start, range.len()]));
        self.push(checked.map(|()| Blit::Fill(Bytes::new(&buffer.0, Some(range)), value)));
    }

    /// Copies pixels from a buffer into a region of a texture.
    #[track_caller]
    pub fn copy_buffer_to_texture(&self, source: &Buffer, layout: ImageLayout, destination: &Texture, region: Region) {
        let rows = self.check_image(source, layout, destination, region);
        self.push(
            rows.map(|rows| Blit::Copy { from: Bytes::new(&source.0, rows.ranges()), to: pixels(destination, region) }),
        );
    }

    /// Copies a region of a texture into a buffer.
    #[track_caller]
    pub fn copy_texture_to_buffer(&self, source: &Texture, region: Region, destination: &Buffer, layout: ImageLayout) {
        let rows = self.check_image(destination, layout, source, region);
        if rows.is_ok() && !layout.offset.is_multiple_of(COPY_ALIGNMENT) {
            let message = format!("a texture is copied to offset {} of a buffer", layout.offset);
            let finding = misuse(message).help(format!("Apple's tables ask for a multiple of {COPY_ALIGNMENT}"));
            self.encoding.device().add_finding(finding.severity(Severity::Warning));
        }
        self.push(
            rows.map(|rows| Blit::Copy { from: pixels(source, region), to: Bytes::new(&destination.0, rows.ranges()) }),
        );
    }

    /// Copies between regions of one size, in textures whose pixels have one size. Nothing is converted.
    #[track_caller]
    pub fn copy_texture(&self, source: &Texture, from: Region, destination: &Texture, to: Region) {
        let checked = self.check_texture_copy(source, from, destination, to);
        self.push(checked.map(|()| Blit::Copy { from: pixels(source, from), to: pixels(destination, to) }));
    }

    /// Copies whole slices of whole mip levels. Each side is a texture, with its first slice and its first level.
    #[track_caller]
    pub fn copy_texture_levels(
        &self,
        from: (&Texture, usize, usize),
        to: (&Texture, usize, usize),
        slice_count: usize,
        level_count: usize,
    ) {
        let region = |(texture, first_slice, first_level): (&Texture, usize, usize), slice, level| {
            texture.region(first_level.saturating_add(level), first_slice.saturating_add(slice))
        };
        let [own, other] = [from.0, to.0].map(|texture| texture.descriptor().pixel_format.name());
        if own.trim_end_matches("_srgb") != other.trim_end_matches("_srgb") {
            let finding = misuse(format!("the blit copies whole levels of `{own}` to `{other}`"));
            return self.push(Err(finding.help("the formats must be the same: convert in a kernel").into()));
        }
        // One past what the texture has is enough for the finding.
        let whole = from.0.descriptor();
        for level in 0..level_count.min(whole.mipmap_level_count + 1) {
            for slice in 0..slice_count.min(whole.slice_count() + 1) {
                self.copy_texture(from.0, region(from, slice, level), to.0, region(to, slice, level));
            }
        }
    }

    /// Copies the slices and the levels that both textures have, from the first level at which their sizes agree.
    #[track_caller]
    pub fn copy_whole_texture(&self, source: &Texture, destination: &Texture) {
        let (from, to) = (source.descriptor(), destination.descriptor());
        let [first_from, first_to] = [(from, to), (to, from)].map(|(own, other)| {
            (0..own.mipmap_level_count).find(|&level| own.level_size(level) == other.size).unwrap_or(0)
        });
        let slice_count = from.slice_count().min(to.slice_count());
        let level_count = (from.mipmap_level_count - first_from).min(to.mipmap_level_count - first_to);
        self.copy_texture_levels((source, 0, first_from), (destination, 0, first_to), slice_count, level_count);
    }

    /// Copies between slices that have as many elements, of one type. Each side is a tensor, an origin and dimensions.
    #[track_caller]
    pub fn copy_tensor(&self, from: (&Tensor, &[usize], &[usize]), to: (&Tensor, &[usize], &[usize])) {
        let [from_row, to_row] = [from.2, to.2].map(|dimensions| dimensions.first().copied().unwrap_or(1));
        let run = || (1..=from_row.min(to_row)).rev().find(|run| from_row % run == 0 && to_row % run == 0);
        let bytes = |(tensor, origin, dimensions): (&Tensor, _, _)| {
            Bytes::new(tensor.contents(), tensor.runs(origin, dimensions, run().unwrap_or(1)))
        };
        self.push(self.check_tensor_copy(from, to).map(|()| Blit::Copy { from: bytes(from), to: bytes(to) }));
    }

    /// Empties a range of indirect commands.
    #[track_caller]
    pub fn reset_commands_in_buffer(&self, buffer: &IndirectCommandBuffer, range: Range<usize>) {
        let checked = buffer.check_execution(self.encoding.device(), &range);
        self.push(checked.map(|()| Blit::Commands { from: None, to: buffer.clone(), range }));
    }

    /// Copies a range of indirect commands to those from `index` on.
    #[track_caller]
    pub fn copy_commands(
        &self,
        source: &IndirectCommandBuffer,
        range: Range<usize>,
        destination: &IndirectCommandBuffer,
        index: usize,
    ) {
        let (device, target) = (self.encoding.device(), index..index.saturating_add(range.len()));
        let checked = source.check_execution(device, &range).and(destination.check_execution(device, &target));
        let from = Some((source.clone(), range.start));
        self.push(checked.map(|()| Blit::Commands { from, to: destination.clone(), range: target }));
    }

    /// Fills every mip level but the first with the mean of the pixels above it.
    #[track_caller]
    pub fn generate_mipmaps(&self, texture: &Texture) {
        self.push(self.check_mipmaps(texture).map(|()| Blit::Mipmaps(texture.unowned())));
    }

    /// Brings what the GPU wrote in a managed resource to the CPU's copy.
    #[track_caller]
    pub fn synchronize(&self, resource: &impl Resource) {
        let contents = resource.contents();
        let checked =
            self.encoding.device().check_owns(&contents.device, "resource").and(contents.check_managed("synchronize"));
        self.push(checked.map(|()| Blit::Synchronize(contents.clone())));
    }

    /// Lets encoders that wait for the fence later follow this one.
    #[track_caller]
    pub fn update_fence(&self, fence: &Fence) {
        self.encoding.update_fence(fence);
    }

    /// Makes this encoder follow those that updated the fence earlier.
    #[track_caller]
    pub fn wait_for_fence(&self, fence: &Fence) {
        self.encoding.wait_for_fence(fence);
    }

    /// Ends the encoder. That must come before the next encoder, and before `commit`.
    #[track_caller]
    pub fn end_encoding(&self) {
        self.encoding.end();
    }

    #[track_caller]
    fn push(&self, blit: Result<Blit>) {
        let site = call_site();
        blit.iter().flat_map(Blit::resources).for_each(|(allocation, _)| self.encoding.retain(allocation));
        self.encoding.encode(blit, |blit, pass| {
            blit.resources().into_iter().for_each(|(allocation, writes)| pass.declare(allocation, writes, &site));
            pass.commands.push(Command::Blit(blit, site));
        });
    }

    /// The bytes of the region's pixels.
    #[track_caller]
    fn check_region(&self, texture: &Texture, region: Region) -> Result<usize> {
        self.encoding.device().check_owns(texture.device(), "texture")?;
        match texture.byte_length(region) {
            Ok(length) => Ok(length),
            Err(fault) => Err(misuse(fault).into()),
        }
    }

    #[track_caller]
    fn check_image(&self, buffer: &Buffer, layout: ImageLayout, texture: &Texture, region: Region) -> Result<Rows> {
        self.check_region(texture, region)?;
        let (size, pixel) = (region.size, texture.descriptor().pixel_format.bytes_per_pixel());
        let ImageLayout { offset: first, bytes_per_row, bytes_per_image } = layout;
        if size.height > 1 && bytes_per_row < size.width * pixel
            || size.depth > 1 && bytes_per_image < bytes_per_row.max(size.width * pixel).saturating_mul(size.height)
        {
            let message =
                format!("{size} pixels do not fit rows of {bytes_per_row} bytes and images of {bytes_per_image}");
            return Err(misuse(message).help(format!("strides are in bytes, and a pixel takes {pixel}")).into());
        }
        if [first, bytes_per_row, bytes_per_image].iter().any(|bytes| !bytes.is_multiple_of(pixel)) {
            let message = format!(
                "the blit has the offset {first}, rows of {bytes_per_row} and images of {bytes_per_image} bytes"
            );
            return Err(misuse(message)
                .help(format!("each must be a multiple of {pixel}, the bytes of a pixel"))
                .into());
        }
        let rows = Rows { first, pixel, size, bytes_per_row, bytes_per_image };
        self.check_range(buffer, &rows.extent())?;
        Ok(rows)
    }

    #[track_caller]
    fn check_texture_copy(&self, source: &Texture, from: Region, destination: &Texture, to: Region) -> Result<()> {
        if self.check_region(source, from)? == self.check_region(destination, to)? && from.size == to.size {
            return Ok(());
        }
        let [from, to] = [(source, from), (destination, to)].map(|(texture, region)| {
            format!("{} pixels of `{}`", region.size, texture.descriptor().pixel_format.name())
        });
        Err(misuse(format!("the blit copies {from} to {to}")).help("a blit neither scales nor converts").into())
    }

    #[track_caller]
    fn check_tensor_copy(&self, from: (&Tensor, &[usize], &[usize]), to: (&Tensor, &[usize], &[usize])) -> Result<()> {
        for (tensor, origin, dimensions) in [from, to] {
            self.encoding.device().check_owns(&tensor.contents().device, "tensor")?;
            if let Some(fault) = tensor.slice_fault(origin, dimensions) {
                return Err(misuse(fault).into());
            }
        }
        let [from, to] = [from, to].map(|(tensor, _, dimensions)| {
            let count = counted(dimensions.iter().product::<usize>() as u64, "element");
            format!("{count} of `{}`", tensor.descriptor().data_type.name())
        });
        if from == to {
            return Ok(());
        }
        Err(misuse(format!("the blit copies {from} to {to}")).help("a blit may reshape, but does not convert").into())
    }

    #[track_caller]
    fn check_mipmaps(&self, texture: &Texture) -> Result<()> {
        self.encoding.device().check_owns(texture.device(), "texture")?;
        let (format, levels) = (texture.descriptor().pixel_format, texture.descriptor().mipmap_level_count);
        if levels == 1 {
            Err(misuse("mipmaps are generated for a texture that has one level").help("set `mipmapLevelCount`").into())
        } else if format.is_integer() {
            Err(misuse(format!("mipmaps cannot be generated for `{}`, an integer format", format.name())).into())
        } else {
            Ok(())
        }
    }

    #[track_caller]
    fn check_copy(&self, source: &Buffer, from: &Range<usize>, destination: &Buffer, to: &Range<usize>) -> Result<()> {
        self.check_range(source, from)?;
        self.check_range(destination, to)?;
        if source.0.id() == destination.0.id() && from.start < to.end && to.start < from.end {
            let message = format!("the blit copies bytes {from:?} of {} to {to:?}, which overlap", source.0.describe());
            return Err(misuse(message).help("the result is undefined: copy through another buffer").into());
        }
        Ok(())
    }

    #[track_caller]
    fn check_alignment(&self, numbers: &[usize]) -> Result<()> {
        let profile = self.encoding.device().options().device;
        let step = profile.limits.blit_alignment;
        let Some(number) = numbers.iter().find(|number| !number.is_multiple_of(step)) else { return Ok(()) };
        let message =
            format!("the blit has an offset or a size of {number}, but `{}` needs multiples of {step}", profile.name);
        Err(misuse(message).help("round the range, or move the odd bytes in a kernel").into())
    }

    #[track_caller]
    fn check_range(&self, buffer: &Buffer, range: &Range<usize>) -> Result<()> {
        self.encoding.device().check_owns(&buffer.0.device, "buffer")?;
        if buffer.0.contains(range) {
            return Ok(());
        }
        let length = counted(buffer.length() as u64, "byte");
        let mut finding =
            misuse(format!("the blit touches bytes {range:?} of {}, which has {length}", buffer.0.describe()));
        finding.buffer = buffer.label();
        Err(finding.help("offsets and sizes are in bytes, and must stay inside the buffer").into())
    }
}

fn pixels(texture: &Texture, region: Region) -> Bytes {
    Bytes::new(texture.texels(), texture.rows(region))
}
