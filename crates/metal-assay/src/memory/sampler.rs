//! Samplers. Kernels see one as 64 bits of state, laid out as `__sampler_field` in the standard library says.

use std::fmt;

use assay_report::Severity;
use half::f16;

use crate::call_site::misuse;
use crate::memory::Context;

/// The counterpart of `MTLSamplerMinMagFilter`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SamplerMinMagFilter {
    /// The nearest pixel.
    #[default]
    Nearest,
    /// A blend of the pixels around.
    Linear,
}

/// The counterpart of `MTLSamplerMipFilter`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SamplerMipFilter {
    /// Always level 0.
    #[default]
    NotMipmapped,
    /// The nearest level.
    Nearest,
    /// A blend of two levels.
    Linear,
}

/// The counterpart of `MTLSamplerAddressMode`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "Metal's own names")]
pub enum SamplerAddressMode {
    #[default]
    ClampToEdge,
    MirrorClampToEdge,
    Repeat,
    MirrorRepeat,
    ClampToZero,
    ClampToBorderColor,
}

/// The counterpart of `MTLSamplerBorderColor`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "Metal's own names")]
pub enum SamplerBorderColor {
    #[default]
    TransparentBlack,
    OpaqueBlack,
    OpaqueWhite,
}

/// The counterpart of `MTLSamplerReductionMode`: how a linear filter combines its pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "Metal's own names")]
pub enum SamplerReductionMode {
    #[default]
    WeightedAverage,
    Minimum,
    Maximum,
}

/// The counterpart of `MTLCompareFunction`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "Metal's own names")]
pub enum CompareFunction {
    #[default]
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    Always,
}

/// The counterpart of `MTLSamplerDescriptor`, with its defaults.
#[derive(Clone, Debug, PartialEq)]
pub struct SamplerDescriptor {
    /// Where a pixel is smaller than a sample.
    pub min_filter: SamplerMinMagFilter,
    /// Where a pixel is larger than a sample.
    pub mag_filter: SamplerMinMagFilter,
    /// Between mip levels.
    pub mip_filter: SamplerMipFilter,
    /// Beyond the edges along x.
    pub s_address_mode: SamplerAddressMode,
    /// Beyond the edges along y.
    pub t_address_mode: SamplerAddressMode,
    /// Beyond the edges along z.
    pub r_address_mode: SamplerAddressMode,
    /// For [`SamplerAddressMode::ClampToBorderColor`].
    pub border_color: SamplerBorderColor,
    /// Whether coordinates run from 0 to 1, and not over pixels.
    pub normalized_coordinates: bool,
    /// For `sample_compare`.
    pub compare_function: CompareFunction,
    /// The lowest level of detail.
    pub lod_min_clamp: f32,
    /// The highest level of detail.
    pub lod_max_clamp: f32,
    /// How a linear filter combines its pixels.
    pub reduction_mode: SamplerReductionMode,
    /// Whether an argument buffer may hold it.
    pub support_argument_buffers: bool,
}

impl Default for SamplerDescriptor {
    fn default() -> Self {
        Self {
            min_filter: Default::default(),
            mag_filter: Default::default(),
            mip_filter: Default::default(),
            s_address_mode: Default::default(),
            t_address_mode: Default::default(),
            r_address_mode: Default::default(),
            border_color: Default::default(),
            normalized_coordinates: true,
            compare_function: Default::default(),
            lod_min_clamp: 0.0,
            lod_max_clamp: f32::MAX,
            reduction_mode: Default::default(),
            support_argument_buffers: false,
        }
    }
}

/// The counterpart of `MTLSamplerState`.
#[derive(Clone)]
pub struct SamplerState {
    bits: u64,
    supports_argument_buffers: bool,
    device: Context,
}

impl PartialEq for SamplerState {
    fn eq(&self, other: &Self) -> bool {
        self.bits == other.bits
    }
}

impl Eq for SamplerState {}

impl fmt::Debug for SamplerState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("SamplerState").field(&self.bits).finish()
    }
}

impl SamplerState {
    pub(crate) fn new(device: &Context, descriptor: &SamplerDescriptor) -> Self {
        let fields = [
            (0, descriptor.s_address_mode as u64),
            (4, descriptor.t_address_mode as u64),
            (8, descriptor.r_address_mode as u64),
            (12, descriptor.mag_filter as u64),
            (13, descriptor.min_filter as u64),
            (14, u64::from(!descriptor.normalized_coordinates)),
            (16, descriptor.mip_filter as u64),
            (20, descriptor.compare_function as u64),
            (24, descriptor.border_color as u64),
            (28, descriptor.reduction_mode as u64),
        ];
        let bits = fields.into_iter().map(|(first_bit, value)| value << first_bit).sum();
        Self { bits, supports_argument_buffers: descriptor.support_argument_buffers, device: device.clone() }
            .with_lod_clamps(descriptor.lod_min_clamp, descriptor.lod_max_clamp)
    }

    /// What stands for it in an argument buffer.
    #[track_caller]
    pub fn gpu_resource_id(&self) -> u64 {
        // A binding may ask for the id and never use it.
        self.check_support("is asked for its `gpuResourceID`", Severity::Warning);
        self.bits
    }

    pub(crate) fn with_resource_id(device: &Context, bits: u64) -> Self {
        Self { bits, supports_argument_buffers: true, device: device.clone() }
    }

    pub(crate) fn bits(&self) -> u64 {
        self.bits
    }

    #[track_caller]
    pub(crate) fn check_support(&self, used: &str, severity: Severity) {
        if !self.supports_argument_buffers {
            let finding = misuse(format!("a sampler that does not support argument buffers {used}")).severity(severity);
            self.device.add_finding(finding.help("set `supportArgumentBuffers` in its descriptor"));
        }
    }

    /// Returns this state with other limits to its level of detail, which are its upper 32 bits.
    pub(crate) fn with_lod_clamps(&self, lowest: f32, highest: f32) -> Self {
        let level = |clamp: f32| u64::from(f16::from_f32(clamp.clamp(0.0, f16::MAX.to_f32())).to_bits());
        Self { bits: self.bits & u64::from(u32::MAX) | level(lowest) << 32 | level(highest) << 48, ..self.clone() }
    }
}
