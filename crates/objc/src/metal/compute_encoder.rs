//! The calls of compute encoders that take the program's memory, or are refused.

use super::prelude::*;

#[category]
impl MTLComputeCommandEncoder {
    fn setBytes(&self, bytes: Bytes, length: usize, atIndex: usize) -> Result<()> {
        bytes.take(length).map(|bytes| self.0.set_bytes(bytes, atIndex))
    }
    fn executeCommandsInBuffer(
        &self,
        _commands: Id<MTLIndirectCommandBuffer>,
        _indirectBuffer: Id<MTLBuffer>,
        _indirectBufferOffset: usize,
    ) -> Result<()> {
        Err(device().refuse("a range of indirect commands that is read from a buffer").into())
    }
}
