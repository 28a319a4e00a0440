//! One dispatch, validated and bound.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::{Memory, SIMD_WIDTH, Thread};

/// Everything that an engine needs to run a kernel once.
#[derive(Clone, Copy)]
pub struct Dispatch<'a> {
    /// The threads to run.
    pub grid: Grid,
    /// One per argument of the kernel, in order.
    pub bindings: &'a [Binding<'a>],
    /// Memory that the kernel may reach through a `gpuAddress`, beside what is bound.
    pub resident: &'a [Arc<Memory>],
    /// The ids of the bound or resident memories that hold texels, which `mem_texture` orders and `mem_device` does not.
    pub textures: &'a [u32],
    /// Whether a misaligned access is a fault. If not, it is carried out.
    pub check_alignment: bool,
    /// Whether [`Outcome::written`](crate::Outcome::written) is wanted. If not, it may be left empty.
    pub wants_writes: bool,
    /// Whether the GPU lacks the leniency of Apple's. Then [`Outcome::returned_early`](crate::Outcome::returned_early) is
    /// wanted, and each instantiation of a template has barriers of its own.
    pub has_strict_barriers: bool,
    /// How long one threadgroup may run, in the time of the processor that runs it.
    pub timeout: Option<Duration>,
    /// Another thread may set this to end the dispatch as a timeout does.
    pub stop: Option<&'a AtomicBool>,
    /// Picks the order of threadgroups and SIMD-groups; 0 is ascending order.
    pub seed: u64,
}

impl<'a> Dispatch<'a> {
    /// The memories that the dispatch can reach. One may come several times.
    pub fn memories(&self) -> impl Iterator<Item = &'a Memory> + use<'a> {
        let bound = self.bindings.iter().filter_map(|binding| match binding {
            Binding::Buffer { memory, .. } => Some(*memory),
            _ => None,
        });
        bound.chain(self.resident.iter().map(|memory| &**memory))
    }

    /// The bound or resident memory with this id.
    pub fn memory(&self, id: u32) -> Option<&'a Memory> {
        self.memories().find(|memory| memory.id() == id)
    }
}

/// The size of a dispatch. No dimension is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// Threads in each dimension. Threadgroups at the far edges are smaller where these are not multiples.
    pub threads: [u32; 3],
    /// The size of a whole threadgroup, which has at most 1024 threads.
    pub threads_per_threadgroup: [u32; 3],
}

impl Grid {
    /// Threadgroups in each dimension.
    pub fn threadgroups(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.threads[axis].div_ceil(self.threads_per_threadgroup[axis]))
    }

    /// The size of the threadgroup at a position.
    #[inline]
    pub fn threadgroup_size(&self, position: [u32; 3]) -> [u32; 3] {
        let full = self.threads_per_threadgroup;
        [0, 1, 2].map(|axis| full[axis].min(self.threads[axis] - position[axis] * full[axis]))
    }

    /// The thread in a lane of a SIMD-group.
    pub fn thread_in(&self, threadgroup: [u32; 3], group: u32, lane: usize) -> Thread {
        let ([x, y, _], index) = (self.threadgroup_size(threadgroup), group * SIMD_WIDTH as u32 + lane as u32);
        let inside = [index % x, index / x % y, index / x / y];
        self.thread_at([0, 1, 2].map(|axis| threadgroup[axis] * self.threads_per_threadgroup[axis] + inside[axis]))
    }

    /// The thread at a position in the grid.
    pub fn thread_at(&self, position_in_grid: [u32; 3]) -> Thread {
        let full = self.threads_per_threadgroup;
        Thread {
            position_in_grid,
            threadgroup: [0, 1, 2].map(|axis| position_in_grid[axis] / full[axis]),
            position_in_threadgroup: [0, 1, 2].map(|axis| position_in_grid[axis] % full[axis]),
        }
    }
}

/// The value of one argument.
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    /// A thread attribute, or an inactive argument. Any access through it is a fault.
    None,
    /// A buffer.
    Buffer {
        /// The buffer's storage.
        memory: &'a Memory,
        /// Where the argument points, in bytes.
        offset: u64,
    },
    /// The data of `setBytes`, or the handles of a texture or sampler argument.
    Bytes(&'a [u8]),
    /// Threadgroup memory of this many bytes.
    Threadgroup(u64),
}
