//! Metal Performance Shaders, as kernels, so that their accesses and their order are checked like the program's own.

mod blur;
mod matrix;

use metal_assay::{CompileOptions, ComputePipelineState, Device, MathMode, Result};
use parking_lot::Mutex;

pub use self::blur::encode_gaussian_blur;
pub use self::matrix::{MatrixLayout, Multiplication, encode_multiplication};

/// The pipelines of one device, by their kernels and macros.
pub struct Shaders {
    device: Device,
    pipelines: Mutex<Vec<(String, ComputePipelineState)>>,
}

impl Shaders {
    /// Nothing is compiled until it is used.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), pipelines: Mutex::default() }
    }

    fn pipeline(&self, source: &str, name: &str, macros: &[(&str, &str)]) -> Result<ComputePipelineState> {
        let (key, mut pipelines) = (format!("{name}{macros:?}"), self.pipelines.lock());
        if let Some((_, known)) = pipelines.iter().find(|(known, _)| *known == key) {
            return Ok(known.clone());
        }
        let defines = macros.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let options = CompileOptions { defines, math: MathMode::Safe, ..CompileOptions::default() };
        let function = self.device.make_library(source, &options)?.make_function(name)?;
        let pipeline = self.device.make_compute_pipeline_state(&function)?;
        pipelines.push((key, pipeline.clone()));
        Ok(pipeline)
    }
}
