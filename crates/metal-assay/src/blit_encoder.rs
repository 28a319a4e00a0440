//! Encoding copies and fills.

use std::ops::Range;

use assay_report::counted;

use crate::call_site::misuse;
use crate::command_buffer::Encoding;
use crate::device::MemoryAccess;
use crate::execute::Command;
use crate::{Buffer, CommandBuffer, Result};

/// The counterpart of `MTLBlitCommandEncoder`.
///
/// Its calls do not fail. A wrong one is a finding of the command buffer, and is skipped.
#[derive(Clone)]
pub struct BlitCommandEncoder {
    encoding: Encoding,
}

impl CommandBuffer {
    /// Opens a blit encoder.
    #[track_caller]
    pub fn make_blit_command_encoder(&self) -> BlitCommandEncoder {
        BlitCommandEncoder { encoding: self.open_encoder() }
    }
}

impl BlitCommandEncoder {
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
        let checked = self.check_copy(source, &from, destination, &to);
        let (source, destination) = (source.0.clone(), destination.0.clone());
        self.push(checked, move |access| {
            let bytes = source.bytes(access)[from].to_vec();
            destination.bytes_mut(to, access).copy_from_slice(&bytes);
        });
    }

    /// Sets every byte in `range` to `value`.
    #[track_caller]
    pub fn fill(&self, buffer: &Buffer, range: Range<usize>, value: u8) {
        let allocation = buffer.0.clone();
        self.push(self.check_range(buffer, &range), move |access| allocation.bytes_mut(range, access).fill(value));
    }

    /// Ends the encoder. That must come before the next encoder, and before `commit`.
    #[track_caller]
    pub fn end_encoding(&self) {
        self.encoding.end();
    }

    #[track_caller]
    fn push(&self, checked: Result<()>, blit: impl FnOnce(&mut MemoryAccess<'_>) + Send + 'static) {
        self.encoding.push(checked.map(|()| Command::Blit(Box::new(blit))));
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
