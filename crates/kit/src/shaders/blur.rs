//! `MPSImageGaussianBlur`.

use metal_assay::{CommandBuffer, Error, Result, Texture};

use super::Shaders;

/// The weights end this many standard deviations out, where they are below a ten-thousandth of the largest.
const REACH: f32 = 4.5;

/// Encodes a blur. Outside the source are zeros, or with `clamps` its edge. The two textures may be one.
pub fn encode_gaussian_blur(
    shaders: &Shaders,
    commands: &CommandBuffer,
    sigma: f32,
    clamps: bool,
    [source, destination]: [&Texture; 2],
) -> Result<()> {
    if !(0.0..=4096.0).contains(&sigma) {
        return Err(Error::Usage(format!("`sigma` is {sigma}, which is not from 0 to 4096")));
    }
    let radius = (sigma * REACH).ceil() as i32;
    let weight = |step: i32| if step == 0 { 1.0 } else { (-0.5 * (f64::from(step) / f64::from(sigma)).powi(2)).exp() };
    let total: f64 = (-radius..=radius).map(weight).sum();
    let weights = Vec::from_iter((-radius..=radius).map(|step| (weight(step) / total) as f32));
    let (width, heights) =
        (destination.descriptor().size.width, [source, destination].map(|it| it.descriptor().size.height));
    let (weights, rows) =
        (shaders.device.make_buffer_with_data(&weights)?, shaders.device.make_buffer(16 * width * heights[0])?);

    let encoder = commands.make_compute_command_encoder();
    encoder.set_buffer(&rows, 0, 0);
    encoder.set_buffer(&weights, 0, 1);
    encoder.set_bytes(&[width as i32, heights[0] as i32, radius, clamps.into()], 2);
    let passes =
        [("MPSImageGaussianBlur_rows", source, heights[0]), ("MPSImageGaussianBlur_columns", destination, heights[1])];
    let encoded = passes.into_iter().try_for_each(|(name, texture, height)| {
        encoder.set_compute_pipeline_state(&shaders.pipeline(include_str!("blur.metal"), name, &[])?);
        encoder.set_texture(texture, 0);
        encoder.dispatch_threads([width, height], [32, 4]);
        Ok(())
    });
    encoder.end_encoding();
    // The command buffer may not retain them.
    commands.add_completed_handler(move |_| drop((weights, rows)));
    encoded
}
