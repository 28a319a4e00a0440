//! The matrix product of BNNS. It runs on the CPU as on a Mac, and sums in `float`.

use std::ffi::{c_int, c_void};

use half::{bf16, f16};

use crate::session::refuse_and_exit;

const FLOAT16: u32 = 0x1_0010;
const FLOAT32: u32 = 0x1_0020;
const BFLOAT16: u32 = 0x1_8010;
const ROW_MAJOR: u32 = 0x2_0000;
const COLUMN_MAJOR: u32 = 0x2_0001;

/// `BNNSNDArrayDescriptor`. Its first axis is the one along which the layout runs.
#[repr(C)]
#[derive(Clone, Copy)]
struct Array {
    _flags: u32,
    layout: u32,
    size: [usize; 8],
    stride: [usize; 8],
    _data: *mut c_void,
    data_type: u32,
    _table: *mut c_void,
    _table_type: u32,
    _scale_and_bias: [f32; 2],
}

/// `BNNSLayerParametersBroadcastMatMul`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Product {
    alpha: f32,
    beta: f32,
    transposes: [bool; 2],
    /// Each asks for a product with only one input.
    variants: [bool; 3],
    a: Array,
    b: Array,
    out: Array,
}

/// A matrix as it enters the product.
struct Matrix {
    /// Of the rows, and of the columns.
    counts: [usize; 2],
    steps: [usize; 2],
    data_type: u32,
}

impl Array {
    fn matrix(&self, is_transposed: bool) -> Matrix {
        let inner = self.stride[0].max(1);
        let outer = if self.stride[1] == 0 { inner * self.size[0] } else { self.stride[1] };
        let (mut counts, mut steps) = ([self.size[0], self.size[1]], [inner, outer]);
        if (self.layout == ROW_MAJOR) != is_transposed {
            counts.reverse();
            steps.reverse();
        }
        Matrix { counts, steps, data_type: self.data_type }
    }
}

impl Matrix {
    /// The place of each element, row by row.
    fn places(&self) -> impl Iterator<Item = usize> {
        let ([rows, columns], [down, across]) = (self.counts, self.steps);
        (0..rows).flat_map(move |row| (0..columns).map(move |column| row * down + column * across))
    }

    /// # Safety
    /// `data` holds such a matrix.
    unsafe fn read(&self, data: *const c_void) -> Vec<f32> {
        // SAFETY: each place is in the matrix.
        let element = |place| unsafe {
            match self.data_type {
                FLOAT16 => data.cast::<f16>().add(place).read().to_f32(),
                BFLOAT16 => data.cast::<bf16>().add(place).read().to_f32(),
                _ => data.cast::<f32>().add(place).read(),
            }
        };
        self.places().map(element).collect()
    }

    /// # Safety
    /// `data` has room for such a matrix.
    unsafe fn write(&self, data: *mut c_void, values: Vec<f32>) {
        // SAFETY: each place is in the matrix.
        self.places().zip(values).for_each(|(place, value)| unsafe {
            match self.data_type {
                FLOAT16 => data.cast::<f16>().add(place).write(f16::from_f32(value)),
                BFLOAT16 => data.cast::<bf16>().add(place).write(bf16::from_f32(value)),
                _ => data.cast::<f32>().add(place).write(value),
            }
        });
    }
}

impl Product {
    fn matrices(&self) -> [Matrix; 3] {
        [self.a.matrix(self.transposes[0]), self.b.matrix(self.transposes[1]), self.out.matrix(false)]
    }
}

#[unsafe(no_mangle)]
extern "C" fn BNNSFilterCreateLayerBroadcastMatMul(product: &Product, _: *const c_void) -> Option<Box<Product>> {
    let is_known = |array: Array| {
        [ROW_MAJOR, COLUMN_MAJOR].contains(&array.layout) && [FLOAT16, FLOAT32, BFLOAT16].contains(&array.data_type)
    };
    if product.variants.contains(&true) || ![product.a, product.b, product.out].into_iter().all(is_known) {
        refuse_and_exit("a product in BNNS other than that of two matrices of floats");
    }
    let [a, b, out] = product.matrices().map(|matrix| matrix.counts);
    (a[1] == b[0] && out == [a[0], b[1]]).then(|| Box::new(*product))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn BNNSFilterApplyTwoInput(
    product: Option<&Product>,
    a: *const c_void,
    b: *const c_void,
    out: *mut c_void,
) -> c_int {
    let Some(product) = product else { return -1 };
    let [left, right, result] = product.matrices();
    let ([rows, columns], depth) = (result.counts, left.counts[1]);
    // SAFETY: the program passes the matrices that it has described. The output has values only if they count.
    let (a, b, old) = unsafe { (left.read(a), right.read(b), (product.beta != 0.0).then(|| result.read(out))) };
    let mut sums = vec![0.0; rows * columns];
    for (sums, a) in sums.chunks_mut(columns.max(1)).zip(a.chunks(depth.max(1))) {
        for (a, b) in a.iter().zip(b.chunks(columns)) {
            sums.iter_mut().zip(b).for_each(|(sum, b)| *sum += a * b);
        }
    }
    sums.iter_mut().for_each(|sum| *sum *= product.alpha);
    sums.iter_mut().zip(old.into_iter().flatten()).for_each(|(sum, old)| *sum += product.beta * old);
    // SAFETY: as above.
    unsafe { result.write(out, sums) };
    0
}

#[unsafe(no_mangle)]
extern "C" fn BNNSFilterDestroy(_: Option<Box<Product>>) {}
