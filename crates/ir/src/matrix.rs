//! Which lanes hold the elements of a `simdgroup_matrix`. Each has two neighbours in a row, as `thread_elements()`
//! shows.

use assay_engine::SIMD_WIDTH;

/// Rows in a matrix, and columns.
pub const SIDE: usize = 8;

/// The row and the column of a lane's first element.
pub fn place_of(lane: usize) -> [usize; 2] {
    [lane >> 1 & 3 | lane >> 2 & 4, (lane & 1) << 1 | lane >> 1 & 4]
}

/// For each term `k` of a lane's sums: the lanes that hold `A[row][k]` and `B[k][column]`.
pub static FACTORS: [[[u8; 2]; SIMD_WIDTH]; SIDE] = {
    // A lane's bits are, from the lowest: the column's second, the row's lower two, the column's third, the row's
    // third.
    const COLUMN: usize = 0b01001;
    let (mut factors, mut at) = ([[[0; 2]; SIMD_WIDTH]; SIDE], 0);
    while at < SIDE * SIMD_WIDTH {
        let (k, lane) = (at / SIMD_WIDTH, at % SIMD_WIDTH);
        let (in_column, in_row) = (k >> 1 & 1 | (k & 4) << 1, (k & 3) << 1 | (k & 4) << 2);
        factors[k][lane] = [(lane & !COLUMN | in_column) as u8, (lane & COLUMN | in_row) as u8];
        at += 1;
    }
    factors
};
