//! The layouts of threads and of arguments that a kernel is compiled for.

use assay_engine::SIMD_WIDTH;

/// A buffer of this many bytes or more is large: offsets into it may not fit the 32 bits that a gather has.
pub const LARGE_BUFFER: u64 = 1 << 30;

/// How the threads of a threadgroup fall into SIMD-groups, and what is known of the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// Where their rows are.
    pub rows: Rows,
    /// Whether each is known to have all 32 lanes.
    pub is_full: bool,
    /// A bit for each slot that is bound by `setBytes`, to at least its [`fixed_extents`](crate::fixed_extents).
    pub bytes_slots: u64,
    /// Whether a buffer in reach is [large](LARGE_BUFFER).
    pub has_large_buffers: bool,
}

/// Where the rows of a SIMD-group are. A row is a run of lanes that differ in x alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rows {
    /// Every SIMD-group is made of rows of this many lanes: 8, 16 or 32.
    Of(usize),
    /// Every SIMD-group is one row, whose position in the grid is a multiple of its length.
    Aligned,
    /// Threadgroups are this wide, 8 or 16, and the rows of a SIMD-group follow one another in y.
    Tile(usize),
    /// Rows begin at any lane.
    Ragged,
}

impl Rows {
    /// The rows of a threadgroup of this size, in a dispatch whose whole threadgroups are `full_width` wide.
    pub fn of_threadgroup([x, y, z]: [u32; 3], full_width: u32) -> Self {
        match if y * z == 1 { SIMD_WIDTH } else { SIMD_WIDTH.min(1 << x.trailing_zeros()) } {
            ..8 => Self::Ragged,
            SIMD_WIDTH if full_width.is_multiple_of(SIMD_WIDTH as u32) => Self::Aligned,
            width @ ..SIMD_WIDTH
                if [x, full_width] == [width as u32; 2] && (z == 1 || x * y % SIMD_WIDTH as u32 == 0) =>
            {
                Self::Tile(width)
            }
            width => Self::Of(width),
        }
    }

    /// Ragged rows count as one, in which positions simply vary.
    pub(crate) fn width(self) -> usize {
        if let Self::Of(width) | Self::Tile(width) = self { width } else { SIMD_WIDTH }
    }

    pub(crate) fn count(self) -> usize {
        SIMD_WIDTH / self.width()
    }
}
