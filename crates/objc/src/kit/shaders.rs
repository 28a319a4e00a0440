//! Metal Performance Shaders: their base class, the blur, and the classes that are refused.

use std::sync::LazyLock;

use assay_kit::shaders::{Shaders, encode_gaussian_blur};

use crate::bridge::*;
use crate::foundation::NSObject;
use crate::metal::{MTLCommandBuffer, MTLCreateSystemDefaultDevice, MTLDevice, MTLTexture, label_of, labelled};
use crate::session::{self, device};

pub static SHADERS: LazyLock<Shaders> = LazyLock::new(|| Shaders::new(device()));

enumeration! {
    enum MPSImageEdgeMode as "MPSImageEdgeMode": usize { Zero = 0, Clamp = 1 }
}

#[function]
fn MPSSupportsMTLDevice(device: Option<Id<MTLDevice>>) -> bool {
    device.is_some()
}

pub struct MPSKernel;

#[class(MPSKernel: NSObject)]
impl MPSKernel {
    fn device(_this: AnyId) -> Id<MTLDevice> {
        MTLCreateSystemDefaultDevice()
    }
    fn label(this: AnyId) -> Option<Id<crate::foundation::NSString>> {
        label_of(&this)
    }
    fn setLabel(this: AnyId, label: Option<String>) {
        labelled(this, label);
    }
}

pub struct MPSImageGaussianBlur {
    sigma: f32,
    edge_mode: Property<MPSImageEdgeMode>,
}

#[class(MPSImageGaussianBlur: MPSKernel)]
impl MPSImageGaussianBlur {
    #[init]
    fn initWithDevice(_device: Id<MTLDevice>, sigma: f32) -> Result<Self> {
        Ok(Self { sigma, edge_mode: Property::default() })
    }
    fn sigma(&self) -> f32 {
        self.sigma
    }
    fn edgeMode(&self) -> MPSImageEdgeMode {
        self.edge_mode.get()
    }
    fn setEdgeMode(&self, mode: MPSImageEdgeMode) -> Result<()> {
        self.edge_mode.set(mode);
        if mode.0 <= 1 { Ok(()) } else { Err(Failure::Unsupported("edge modes other than zero and clamp".into())) }
    }
    fn encodeToCommandBuffer(
        &self,
        commands: Id<MTLCommandBuffer>,
        sourceTexture: Id<MTLTexture>,
        destinationTexture: Id<MTLTexture>,
    ) -> Result<()> {
        let (clamps, textures) =
            (self.edge_mode.get() == MPSImageEdgeMode::Clamp, [&sourceTexture.0, &destinationTexture.0]);
        Ok(encode_gaussian_blur(&SHADERS, &commands.0, self.sigma, clamps, textures)?)
    }
}

/// Classes that a program may name. Any use of one ends it with status 3.
macro_rules! refused {
    ($($name:ident)*) => {$(
        pub struct $name;

        #[class($name: NSObject)]
        impl $name {
            fn alloc() -> AnyId {
                session::refuse_and_exit(concat!("`", stringify!($name), "`"))
            }
            fn new() -> AnyId {
                session::refuse_and_exit(concat!("`", stringify!($name), "`"))
            }
        }
    )*};
}

refused! {
    MPSCommandBuffer MPSGraph MPSGraphCompilationDescriptor MPSGraphDevice MPSGraphExecutable
    MPSGraphExecutionDescriptor MPSGraphTensor MPSGraphTensorData MPSImage
    MPSImageBilinearScale MPSImageBox MPSImageConvolution MPSImageDescriptor MPSImageHistogram MPSImageLanczosScale
    MPSImageSobel MPSMatrixDecompositionCholesky MPSMatrixDecompositionLU MPSMatrixFindTopK MPSMatrixSoftMax
    MPSMatrixSolveTriangular MPSMatrixVectorMultiplication MPSNDArray MPSNDArrayDescriptor MPSTemporaryImage
    MPSTemporaryMatrix MPSVector MPSVectorDescriptor
}
