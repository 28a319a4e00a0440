//! The numeric limits of a GPU.

use crate::GpuFamily;

/// The numeric limits of a GPU.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Threads in one threadgroup. A pipeline may allow fewer.
    pub max_threads_per_threadgroup: usize,
    /// Bytes of threadgroup memory, declared and set by the host together.
    pub max_threadgroup_memory_length: usize,
    /// What a threadgroup memory length must be a multiple of.
    pub threadgroup_memory_length_alignment: usize,
    /// Bytes in one call of `setBytes`.
    pub max_bytes_length: usize,
    /// Entries in the buffer argument table.
    pub buffer_slots: usize,
    /// Entries in the threadgroup memory argument table.
    pub threadgroup_slots: usize,
    /// Entries in the texture argument table.
    pub texture_slots: usize,
    /// Entries in the sampler argument table.
    pub sampler_slots: usize,
    /// Arguments of one kernel in the `constant` address space.
    pub max_constant_arguments: usize,
    /// What the offset of a buffer must be a multiple of, for an argument in the `constant` address space.
    pub constant_offset_alignment: usize,
    /// Commands in one indirect command buffer, where there is a limit.
    pub max_indirect_commands: Option<usize>,
    /// Residency sets on one command queue.
    pub max_residency_sets_per_queue: usize,
    /// Pixels along a side of a 1-D, 2-D or cube texture.
    pub max_texture_side: usize,
    /// Samplers that argument buffers may hold.
    pub max_argument_buffer_samplers: usize,
    /// What the offset and the rows of a texture in a buffer must be multiples of.
    pub linear_texture_alignment: usize,
    /// What the offsets and the size of a blit's copy or fill of a buffer must be multiples of.
    pub blit_alignment: usize,
}

impl Limits {
    pub(crate) const MAC2: Self = Self {
        max_constant_arguments: 14,
        constant_offset_alignment: 32,
        max_indirect_commands: Some(16384),
        // Measured on an AMD 5300M and an Intel 630.
        linear_texture_alignment: 256,
        // From Apple's documents, as Metal.jl's issue 349 quotes them.
        blit_alignment: 4,
        ..Self::of_apple(GpuFamily::Apple7)
    };

    pub(crate) const fn of_apple(family: GpuFamily) -> Self {
        Self {
            max_threads_per_threadgroup: 1024,
            max_threadgroup_memory_length: 32 * 1024,
            threadgroup_memory_length_alignment: 16,
            max_bytes_length: 4096,
            buffer_slots: 31,
            threadgroup_slots: 31,
            texture_slots: if matches!(family, GpuFamily::Apple4 | GpuFamily::Apple5) { 96 } else { 128 },
            sampler_slots: 16,
            max_constant_arguments: 31,
            constant_offset_alignment: 4,
            max_indirect_commands: None,
            max_residency_sets_per_queue: 32,
            max_texture_side: if matches!(family, GpuFamily::Apple10) { 32768 } else { 16384 },
            max_argument_buffer_samplers: match family {
                GpuFamily::Apple4 | GpuFamily::Apple5 => 16,
                GpuFamily::Apple6 => 128,
                GpuFamily::Apple9 | GpuFamily::Apple10 => 500_000,
                _ => 1024,
            },
            // An iPhone 8 has been reported to demand 64.
            linear_texture_alignment: if matches!(family, GpuFamily::Apple4) { 64 } else { 16 },
            blit_alignment: 1,
        }
    }
}
