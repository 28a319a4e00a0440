//! `MPSMatrix`, and its multiplication.

use assay_kit::shaders::{MatrixLayout, Multiplication, encode_multiplication};

use super::shaders::{MPSKernel, SHADERS};
use crate::bridge::*;
use crate::foundation::NSObject;
use crate::metal::{MTLBuffer, MTLCommandBuffer, MTLDevice, MTLOrigin};
use crate::session::device;

enumeration! {
    enum MPSDataType as "MPSDataType": u32 {
        Invalid = 0, UInt8 = 8, UInt16 = 16, UInt32 = 32, UInt64 = 64,
        Float16 = 0x1000_0010, Float32 = 0x1000_0020, BFloat16 = 0x9000_0010, Bool = 0x8000_0008,
        Int8 = 0x2000_0008, Int16 = 0x2000_0010, Int32 = 0x2000_0020, Int64 = 0x2000_0040,
    }
}

#[function]
fn MPSSizeofMPSDataType(dataType: MPSDataType) -> usize {
    (dataType.0 & 0xffff) as usize / 8
}

/// The length that is recommended for a row.
fn padded_row(columns: usize, element: MPSDataType) -> usize {
    columns.saturating_mul(MPSSizeofMPSDataType(element)).saturating_add(15) & !15
}

#[properties]
pub struct MPSMatrixDescriptor {
    rows: usize,
    columns: usize,
    #[initially(1)]
    matrices: usize,
    rowBytes: usize,
    matrixBytes: usize,
    dataType: MPSDataType,
}

impl MPSMatrixDescriptor {
    fn of(numbers: [usize; 5], dataType: MPSDataType) -> Self {
        let [rows, columns, matrices, rowBytes, matrixBytes] = numbers.map(Property::new);
        Self { rows, columns, matrices, rowBytes, matrixBytes, dataType: Property::new(dataType) }
    }
}

#[class(MPSMatrixDescriptor: NSObject, properties)]
impl MPSMatrixDescriptor {
    fn matrixDescriptorWithRows(rows: usize, columns: usize, rowBytes: usize, dataType: MPSDataType) -> Self {
        Self::of([rows, columns, 1, rowBytes, rows.saturating_mul(rowBytes)], dataType)
    }
    fn matrixDescriptorWithDimensions(rows: usize, columns: usize, rowBytes: usize, dataType: MPSDataType) -> Self {
        Self::of([rows, columns, 1, rowBytes, rows.saturating_mul(rowBytes)], dataType)
    }
    fn matrixDescriptorWithRows(
        rows: usize,
        columns: usize,
        matrices: usize,
        rowBytes: usize,
        matrixBytes: usize,
        dataType: MPSDataType,
    ) -> Self {
        Self::of([rows, columns, matrices, rowBytes, matrixBytes], dataType)
    }
    fn rowBytesForColumns(columns: usize, dataType: MPSDataType) -> usize {
        padded_row(columns, dataType)
    }
    fn rowBytesFromColumns(columns: usize, dataType: MPSDataType) -> usize {
        padded_row(columns, dataType)
    }
}

pub struct MPSMatrix(Id<MTLBuffer>, MatrixLayout);

impl MPSMatrix {
    fn of(buffer: Id<MTLBuffer>, offset: usize, it: &MPSMatrixDescriptor) -> Self {
        let [rows, columns, matrices, row_bytes, matrix_bytes] =
            [&it.rows, &it.columns, &it.matrices, &it.rowBytes, &it.matrixBytes].map(Property::get);
        let (data_type, first_row, first_column) = (it.dataType.get().0, 0, 0);
        Self(
            buffer,
            MatrixLayout {
                offset,
                rows,
                columns,
                matrices,
                row_bytes,
                matrix_bytes,
                first_row,
                first_column,
                data_type,
            },
        )
    }
}

#[class(MPSMatrix: NSObject)]
impl MPSMatrix {
    #[init]
    fn initWithBuffer(buffer: Id<MTLBuffer>, descriptor: Id<MPSMatrixDescriptor>) -> Result<Self> {
        Ok(Self::of(buffer, 0, &descriptor))
    }
    #[init]
    fn initWithBuffer(buffer: Id<MTLBuffer>, offset: usize, descriptor: Id<MPSMatrixDescriptor>) -> Result<Self> {
        Ok(Self::of(buffer, offset, &descriptor))
    }
    #[init]
    fn initWithDevice(_device: Id<MTLDevice>, descriptor: Id<MPSMatrixDescriptor>) -> Result<Self> {
        let length = descriptor.matrices.get().saturating_mul(descriptor.matrixBytes.get());
        Ok(Self::of(
            MTLBuffer::object(device().make_mapped_buffer(length, metal_assay::StorageMode::Shared)?),
            0,
            &descriptor,
        ))
    }
    fn data(&self) -> Id<MTLBuffer> {
        self.0.clone()
    }
    fn offset(&self) -> usize {
        self.1.offset
    }
    fn rows(&self) -> usize {
        self.1.rows
    }
    fn columns(&self) -> usize {
        self.1.columns
    }
    fn matrices(&self) -> usize {
        self.1.matrices
    }
    fn rowBytes(&self) -> usize {
        self.1.row_bytes
    }
    fn matrixBytes(&self) -> usize {
        self.1.matrix_bytes
    }
    fn dataType(&self) -> MPSDataType {
        MPSDataType(self.1.data_type)
    }
}

#[properties]
pub struct MPSMatrixMultiplication {
    leftMatrixOrigin: MTLOrigin,
    rightMatrixOrigin: MTLOrigin,
    resultMatrixOrigin: MTLOrigin,
    batchStart: usize,
    batchSize: usize,
    transposeLeft: bool,
    transposeRight: bool,
    resultRows: usize,
    resultColumns: usize,
    interiorColumns: usize,
    #[initially(1.0)]
    alpha: f64,
    beta: f64,
}

impl MPSMatrixMultiplication {
    fn of(extent: [usize; 3]) -> Self {
        let [resultRows, resultColumns, interiorColumns] = extent.map(Property::new);
        Self { resultRows, resultColumns, interiorColumns, ..Self::default() }
    }
}

#[class(MPSMatrixMultiplication: MPSKernel, properties)]
impl MPSMatrixMultiplication {
    #[init]
    fn initWithDevice(
        _device: Id<MTLDevice>,
        resultRows: usize,
        resultColumns: usize,
        interiorColumns: usize,
    ) -> Result<Self> {
        Ok(Self::of([resultRows, resultColumns, interiorColumns]))
    }
    #[init]
    fn initWithDevice(
        _device: Id<MTLDevice>,
        transposeLeft: bool,
        transposeRight: bool,
        resultRows: usize,
        resultColumns: usize,
        interiorColumns: usize,
        alpha: f64,
        beta: f64,
    ) -> Result<Self> {
        let ([transposeLeft, transposeRight], [alpha, beta]) =
            ([transposeLeft, transposeRight].map(Property::new), [alpha, beta].map(Property::new));
        Ok(Self {
            transposeLeft,
            transposeRight,
            alpha,
            beta,
            ..Self::of([resultRows, resultColumns, interiorColumns])
        })
    }
    fn encodeToCommandBuffer(
        &self,
        commands: Id<MTLCommandBuffer>,
        leftMatrix: Id<MPSMatrix>,
        rightMatrix: Id<MPSMatrix>,
        resultMatrix: Id<MPSMatrix>,
    ) -> Result<()> {
        let settings = Multiplication {
            rows: self.resultRows.get(),
            columns: self.resultColumns.get(),
            interior_columns: self.interiorColumns.get(),
            batch_start: self.batchStart.get(),
            batch_size: self.batchSize.get(),
            alpha: self.alpha.get(),
            beta: self.beta.get(),
            transpose_left: self.transposeLeft.get(),
            transpose_right: self.transposeRight.get(),
        };
        let parts = [
            (&leftMatrix, &self.leftMatrixOrigin),
            (&rightMatrix, &self.rightMatrixOrigin),
            (&resultMatrix, &self.resultMatrixOrigin),
        ];
        let matrices = parts.map(|(matrix, origin)| {
            let [first_row, first_column, _] = origin.get().0;
            (&matrix.0.0, MatrixLayout { first_row, first_column, ..matrix.1 })
        });
        Ok(encode_multiplication(&SHADERS, &commands.0, settings, matrices)?)
    }
}
