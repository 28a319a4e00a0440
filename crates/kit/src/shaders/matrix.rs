//! `MPSMatrixMultiplication`.

use metal_assay::{Buffer, CommandBuffer, Error, Result};

use super::Shaders;

/// As in the kernel.
const ROWS_PER_THREAD: usize = 8;
const THREADS: usize = 32;

/// An `MPSMatrix` in its buffer, and where the part starts that a kernel uses.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MatrixLayout {
    /// In bytes.
    pub offset: usize,
    /// Of one matrix.
    pub rows: usize,
    /// Of one matrix.
    pub columns: usize,
    /// How many the buffer holds.
    pub matrices: usize,
    /// From one row to the next.
    pub row_bytes: usize,
    /// From one matrix to the next.
    pub matrix_bytes: usize,
    /// The `x` of the kernel's origin for it.
    pub first_row: usize,
    /// The `y` of that.
    pub first_column: usize,
    /// An `MPSDataType`.
    pub data_type: u32,
}

/// The settings of an `MPSMatrixMultiplication`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Multiplication {
    /// Of the result.
    pub rows: usize,
    /// Of the result.
    pub columns: usize,
    /// The length of each sum.
    pub interior_columns: usize,
    /// The first matrix of a batch.
    pub batch_start: usize,
    /// 0 for all that follow.
    pub batch_size: usize,
    /// The factor of the product.
    pub alpha: f64,
    /// The factor of what the result holds before.
    pub beta: f64,
    /// Whether the left matrix is transposed.
    pub transpose_left: bool,
    /// Whether the right one is.
    pub transpose_right: bool,
}

/// Encodes `result = alpha * left * right + beta * result`. A usage error says what a Mac would assert.
pub fn encode_multiplication(
    shaders: &Shaders,
    commands: &CommandBuffer,
    settings: Multiplication,
    matrices: [(&Buffer, MatrixLayout); 3],
) -> Result<()> {
    let Multiplication { rows, columns, interior_columns: inner, batch_start, .. } = settings;
    let count = match settings.batch_size {
        0 => matrices[2].1.matrices.saturating_sub(batch_start),
        given => given,
    };
    let uses = [
        ("left", settings.transpose_left, [rows, inner]),
        ("right", settings.transpose_right, [inner, columns]),
        ("result", false, [rows, columns]),
    ];
    let (mut macros, mut shapes) = (Vec::new(), Vec::new());
    for (((_, matrix), (name, is_transposed, extent)), type_macro) in
        matrices.iter().zip(uses).zip(["LEFT", "RIGHT", "RESULT"])
    {
        let (scalar, size) = match matrix.data_type {
            0x1000_0020 => ("float", 4),
            0x1000_0010 => ("half", 2),
            other => {
                return Err(shaders.device.refuse(format!("`MPSMatrixMultiplication` of the data type {other:#x}")));
            }
        };
        let extent = if is_transposed { [extent[1], extent[0]] } else { extent };
        matrix
            .check(size, extent, batch_start.saturating_add(count))
            .map_err(|why| Error::Usage(format!("the {name} matrix {why}")))?;
        let (row, batch) = (matrix.row_bytes / size, if matrix.matrices > 1 { matrix.matrix_bytes / size } else { 0 });
        let start =
            [(matrix.offset / size, 1), (batch_start, batch), (matrix.first_row, row), (matrix.first_column, 1)];
        let start = start.iter().fold(0usize, |sum, (count, step)| sum.saturating_add(count.saturating_mul(*step)));
        shapes.push([start, row, batch].map(|number| number as u64));
        macros.push((type_macro, scalar));
    }
    let truth = |holds| if holds { "1" } else { "0" };
    macros.extend([
        ("TRANSPOSE_LEFT", truth(settings.transpose_left)),
        ("TRANSPOSE_RIGHT", truth(settings.transpose_right)),
    ]);
    if rows == 0 || columns == 0 || count == 0 {
        return Ok(());
    }
    let pipeline = shaders.pipeline(include_str!("matrix.metal"), "MPSMatrixMultiplication", &macros)?;
    let encoder = commands.make_compute_command_encoder();
    encoder.set_compute_pipeline_state(&pipeline);
    matrices.iter().enumerate().for_each(|(index, (buffer, _))| encoder.set_buffer(buffer, 0, index));
    encoder.set_bytes(&shapes.concat(), 3);
    encoder.set_bytes(&[rows, columns, inner, 0].map(|number| number as u32), 4);
    encoder.set_bytes(&[settings.alpha as f32, settings.beta as f32], 5);
    encoder.dispatch_threads([columns, rows.div_ceil(ROWS_PER_THREAD), count], [THREADS, 4, 1]);
    encoder.end_encoding();
    Ok(())
}

impl MatrixLayout {
    /// One matrix serves a whole batch.
    fn check(&self, size: usize, [rows, columns]: [usize; 2], batch_end: usize) -> std::result::Result<(), String> {
        let needed = [self.first_row.saturating_add(rows), self.first_column.saturating_add(columns)];
        if needed[0] > self.rows || needed[1] > self.columns {
            Err(format!("is {} × {}, but the product needs {} × {}", self.rows, self.columns, needed[0], needed[1]))
        } else if self.row_bytes / size < self.columns {
            Err(format!("has {} columns of {size} bytes, but its `rowBytes` is {}", self.columns, self.row_bytes))
        } else if !(self.offset | self.row_bytes | self.matrix_bytes).is_multiple_of(size) {
            Err(format!("has an offset, `rowBytes` or `matrixBytes` that is no multiple of {size}"))
        } else if self.matrices > 1 && batch_end > self.matrices {
            Err(format!("has {} matrices, but the batch ends at {batch_end}", self.matrices))
        } else {
            Ok(())
        }
    }
}
