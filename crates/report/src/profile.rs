//! What each line of a kernel costs, as counts.

use serde::{Deserialize, Serialize};

use crate::Position;

macro_rules! costs {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Sums over all threads.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        pub struct Costs {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl std::ops::AddAssign for Costs {
            fn add_assign(&mut self, other: Self) {
                $(self.$name += other.$name;)*
            }
        }
    };
}

costs! {
    /// How often a thread ran it.
    active_lanes,
    /// How often a lane did not, while others of its SIMD-group did.
    idle_lanes,
    /// Bytes loaded from buffers and textures.
    device_bytes_read,
    /// Bytes stored to them.
    device_bytes_written,
    /// The lines of 128 bytes that each access of a SIMD-group touched there.
    memory_lines,
    /// The fewest that would have held the same bytes.
    least_memory_lines,
    /// Bytes loaded from threadgroup memory.
    threadgroup_bytes_read,
    /// Bytes stored to it.
    threadgroup_bytes_written,
    /// The turns that each access of a SIMD-group took there, beyond the fewest for as many words.
    bank_conflicts,
    /// How often a thread came to a threadgroup barrier.
    barriers,
    /// Atomic operations.
    atomics,
    /// Floating-point operations. A fused one counts twice.
    flops,
}

/// The costs of one line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LineProfile {
    /// Its column is 0.
    #[serde(flatten)]
    pub position: Position,
    /// What it cost.
    #[serde(flatten)]
    pub costs: Costs,
}

/// All dispatches of one kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelProfile {
    /// The kernel's name.
    pub kernel: String,
    /// How many dispatches these are.
    pub dispatches: u64,
    /// The estimate of a thread's 32-bit registers, in the dispatch of the lowest occupancy.
    pub registers: u64,
    /// Bytes of threadgroup memory in that dispatch.
    pub threadgroup_memory: u64,
    /// The estimated share of a core's threads that it can fill, in percent.
    pub occupancy: u64,
    /// In the order of the source.
    pub lines: Vec<LineProfile>,
}

impl KernelProfile {
    /// The costs of all lines.
    pub fn total(&self) -> Costs {
        let mut total = Costs::default();
        self.lines.iter().for_each(|line| total += line.costs);
        total
    }

    /// Floating-point operations for each byte that it moves to or from buffers and textures, if it moves any.
    pub fn arithmetic_intensity(&self) -> Option<f64> {
        let Costs { flops, device_bytes_read, device_bytes_written, .. } = self.total();
        let bytes = device_bytes_read + device_bytes_written;
        (bytes > 0).then(|| flops as f64 / bytes as f64)
    }

    /// Counts in more dispatches.
    pub(crate) fn merge(&mut self, other: Self) {
        self.dispatches += other.dispatches;
        if other.occupancy < self.occupancy {
            (self.registers, self.threadgroup_memory) = (other.registers, other.threadgroup_memory);
            self.occupancy = other.occupancy;
        }
        for line in other.lines {
            match self.lines.binary_search_by(|known| known.position.cmp(&line.position)) {
                Ok(place) => self.lines[place].costs += line.costs,
                Err(place) => self.lines.insert(place, line),
            }
        }
    }
}
