//! Real kernels, unedited, against references computed here in `f64`.
//!
//! The packages are downloaded on first use. `make test-corpora` runs the ignored tests too.

#[path = "../harness/mod.rs"]
mod harness;

mod fields;
mod ggml;
mod numbers;
mod packages;
mod reference;
mod translators;

mod attention;
mod binaries;
mod convolution;
mod gemm;
mod mutants;
mod norms;
mod oracle;
mod quantized;
mod reductions;
mod registers;
mod rope;
mod scan;
mod sort;
mod sweep;
mod tensors;
mod transforms;
mod translated;

impl harness::Launch<'_> {
    /// Binds the next argument. The function constants must be set by now.
    pub fn fields(self, fields: &fields::Fields) -> Self {
        let bytes = fields.encode(&self.next_type());
        self.bytes(&bytes)
    }
}
