//! What a stand-in for a framework's Metal back end needs beyond Metal, to lend the memory of its tensors to kernels.
//!
//! No header declares these. The caller is the library that `assay cc` links into PyTorch's extensions.

use std::ffi::c_void;
use std::ptr::NonNull;

use model::filler::{fill, still_unwritten};
use model::{ByteSet, Finding, Kind, Output, ResourceOptions};

use super::buffer::BufferState;
use super::prelude::*;
use crate::foundation::Deallocator;
use crate::{caller, session};

/// Gives new memory the pattern that shows it to be unwritten.
#[function]
fn assay_fill_unwritten(mut bytes: BytesOut, length: usize) -> Result<()> {
    bytes.take(length).map(fill)
}

/// A no-copy buffer that need not be whole pages. Its bytes count as unwritten until `assay_find_unwritten` is called.
#[function]
fn assay_create_lent_buffer(
    mut bytes: BytesOut,
    length: usize,
    deallocator: Block<(*mut c_void, usize)>,
) -> Result<MTLBuffer> {
    let deallocator = Deallocator::calling(Some(deallocator), bytes, length);
    let memory = NonNull::from(bytes.take(length)?);
    // SAFETY: the caller lends the memory until the deallocator is called.
    let buffer =
        unsafe { device().make_unwatched_buffer_with_bytes_no_copy(memory, ResourceOptions::default(), deallocator) }?;
    buffer.set_unwritten((0..length as u64).into());
    Ok(MTLBuffer(buffer, BufferState::default()))
}

fn unwritten_among(buffer: &model::Buffer, contents: Bytes, bytes: ByteSet) -> Result<ByteSet> {
    let known = buffer.unwritten().intersection(&bytes);
    Ok(if known.is_empty() { known } else { still_unwritten(known, contents.take(buffer.length())?) })
}

/// Takes in what the host has written to a lent buffer's `contents`, and says whether any byte is still unwritten.
#[function]
fn assay_find_unwritten(buffer: Id<MTLBuffer>, contents: Bytes) -> Result<bool> {
    let left = unwritten_among(&buffer.0, contents, (0..buffer.0.length() as u64).into())?;
    let is_incomplete = !left.is_empty();
    buffer.0.set_unwritten(left);
    if is_incomplete {
        buffer.0.mark_as_output(Output::Shared);
    }
    Ok(is_incomplete)
}

/// Checks the framework's read of each byte from `first` to `end` of a lent buffer's `contents`.
#[function]
fn assay_check_read(buffer: Id<MTLBuffer>, contents: Bytes, first: usize, end: usize) -> Result<()> {
    buffer.0.announce_read(first..end)?;
    if !unwritten_among(&buffer.0, contents, (first as u64..end as u64).into())?.is_empty()
        && let Some(finding) = buffer.0.take_uncovered()
    {
        device().add_finding(finding.at(caller::position(), "they are read here"));
    }
    Ok(())
}

/// A new command buffer with all that is encoded in this one so far. This one and its encoder can go on.
#[function]
fn assay_create_encoded_part(commands: Id<MTLCommandBuffer>) -> Id<MTLCommandBuffer> {
    MTLCommandBuffer::object(commands.0.split_off_encoded())
}

#[function]
fn assay_has_open_encoder(commands: Id<MTLCommandBuffer>) -> bool {
    commands.0.open_encoder().is_some()
}

/// Reports an error at the program's line. With `commands`, it also shows the encoder that is open there.
#[function]
fn assay_report(kind: CText, message: CText, help: CText, commands: Option<Id<MTLCommandBuffer>>) -> Result<()> {
    let text = |text: CText| text.get().map(|text| text.to_string_lossy().into_owned());
    let kind = Kind::named(&text(kind)?).ok_or_else(|| Failure::Invalid("there is no such kind".into()))?;
    let mut finding = Finding::new(kind, text(message)?).at(caller::position(), "in this call");
    if let Some(made) = commands.and_then(|commands| commands.0.open_encoder()) {
        finding = finding.at(made, "the open encoder");
    }
    device().add_finding(finding.help(text(help)?));
    Ok(())
}

/// Ends the program with status 3.
#[function]
fn assay_refuse(feature: CText) -> Result<()> {
    session::refuse_and_exit(&feature.get()?.to_string_lossy())
}
