//! Metal Performance Shaders, the texture loader, and the facts of the system.

use assay_kit::loader::{self, LoadOptions};
use assay_kit::shaders::{self, MatrixLayout, Multiplication, Shaders};
use assay_kit::system;
use metal_assay::{Device, Error};

use crate::call::Call;
use crate::foreign::{Bytes, MutableBytes, Text};
use crate::object::{Made, Object, given};

/// What keeps the pipelines of the performance shaders. One serves all calls on its device.
#[unsafe(no_mangle)]
pub extern "C" fn assay_make_performance_shaders(call: &mut Call, device: Option<&Object>) -> Made {
    call.make(device, |device: &Device| Ok(Shaders::new(device)))
}

/// Encodes an `MPSMatrixMultiplication`.
#[unsafe(no_mangle)]
pub extern "C" fn assay_encode_matrix_multiplication(
    call: &mut Call,
    shaders: Option<&Object>,
    command_buffer: Option<&Object>,
    settings: Multiplication,
    left: Matrix,
    right: Matrix,
    result: Matrix,
) {
    call.check(shaders, |shaders| {
        let [left, right, result] =
            [&left, &right, &result].map(|it| given(it.buffer).map(|buffer| (buffer, it.layout)));
        shaders::encode_multiplication(shaders.get()?, given(command_buffer)?, settings, [left?, right?, result?])
    });
}

/// An `MPSMatrix`.
#[repr(C)]
pub struct Matrix<'a> {
    buffer: Option<&'a Object>,
    layout: MatrixLayout,
}

/// Encodes an `MPSImageGaussianBlur`. With `clamps`, its edge mode is to clamp, and else it is zero.
#[unsafe(no_mangle)]
pub extern "C" fn assay_encode_gaussian_blur(
    call: &mut Call,
    shaders: Option<&Object>,
    command_buffer: Option<&Object>,
    sigma: f32,
    clamps: bool,
    source: Option<&Object>,
    destination: Option<&Object>,
) {
    call.check(shaders, |shaders| {
        let textures = [given(source)?, given(destination)?];
        shaders::encode_gaussian_blur(shaders.get()?, given(command_buffer)?, sigma, clamps, textures)
    });
}

/// A texture from the bytes of an image file. If they are no image, the call is faulty and has no finding.
#[unsafe(no_mangle)]
pub extern "C" fn assay_load_texture(
    call: &mut Call,
    device: Option<&Object>,
    file: Bytes,
    options: LoadOptions,
) -> Made {
    call.make(device, |device: &Device| {
        loader::load(device, file.get()?, options)?.map_err(|_| Error::Findings(Vec::new()))
    })
}

/// The registry's `gpu-core-count`, or 0 for a device without one.
#[unsafe(no_mangle)]
pub extern "C" fn assay_gpu_core_count(call: &mut Call, device: Option<&Object>) -> u32 {
    call.on(device, |device: &Device| Ok(system::gpu_core_count(device.options().device).unwrap_or(0)))
}

/// The length of the value of a name of `sysctl`, or 0 if there is none. It is copied to `value` if it fits.
#[unsafe(no_mangle)]
pub extern "C" fn assay_system_value(
    call: &mut Call,
    device: Option<&Object>,
    name: Text,
    mut value: MutableBytes,
) -> usize {
    call.on(device, |device: &Device| {
        let bytes =
            system::Value::named(device.options().device, &name.get()?).map(|it| it.to_bytes()).unwrap_or_default();
        value.get()?.get_mut(..bytes.len()).into_iter().for_each(|room| room.copy_from_slice(&bytes));
        Ok(bytes.len())
    })
}
