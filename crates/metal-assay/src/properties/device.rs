//! What a device says of itself.

use std::sync::atomic::Ordering;

use assay_profile::{Feature, GpuFamily, Support};

use crate::raw::{
    Enumeration, MTLArgumentBuffersTier, MTLCounterSamplingPoint, MTLDeviceLocation, MTLFeatureSet, MTLGPUFamily,
    MTLReadWriteTextureTier, MTLResourceOptions, SizeAndAlign,
};
use crate::{Device, Size};

impl Device {
    /// The modelled GPU's name, such as `Apple M2`.
    pub fn name(&self) -> String {
        let profile = self.options().device;
        if profile.is_apple_chip() { format!("Apple {}", profile.chip) } else { profile.chip.into() }
    }

    /// Metal's `architecture.name`, such as `applegpu_g14g`.
    ///
    /// Hosts pick tile sizes by the generation and the last letter. The generations after the M4's are extrapolated.
    pub fn architecture_name(&self) -> String {
        let profile = self.options().device;
        let generation = match profile.family() {
            _ if !profile.is_apple_chip() => return profile.name.into(),
            GpuFamily::Apple9 if matches!(profile.name, "m4" | "a18") => 16,
            GpuFamily::Apple10 => 17,
            family => family as usize + 13 - GpuFamily::Apple7 as usize,
        };
        format!("applegpu_g{generation}{}", if profile.is_mac() { 'g' } else { 'p' })
    }

    /// Whether the modelled GPU is in this family.
    pub fn supports_family(&self, family: GpuFamily) -> bool {
        self.options().device.supports_family(family)
    }

    /// Whether the CPU and the modelled GPU share their memory.
    pub fn has_unified_memory(&self) -> bool {
        self.options().device.has_unified_memory()
    }

    /// The bytes of its live heaps, and of its live resources that are in no heap. Views add nothing.
    pub fn current_allocated_size(&self) -> usize {
        self.0.allocated_size.load(Ordering::Relaxed)
    }

    /// The largest threadgroup along each axis.
    pub fn max_threads_per_threadgroup(&self) -> Size {
        [self.limits().max_threads_per_threadgroup; 3].into()
    }

    /// The bytes of threadgroup memory that a dispatch may use.
    pub fn max_threadgroup_memory_length(&self) -> usize {
        self.limits().max_threadgroup_memory_length
    }
}

#[doc(hidden)]
impl Device {
    /// Returns this machine's memory in bytes, which stands for that of the modelled one.
    pub fn memory_size() -> usize {
        // SAFETY: these only read settings.
        unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as usize * libc::sysconf(libc::_SC_PAGESIZE) as usize }
    }

    pub fn recommended_max_working_set_size(&self) -> usize {
        Self::memory_size() / 4 * 3
    }

    pub fn max_buffer_length(&self) -> usize {
        Self::memory_size() / 2
    }

    pub fn maximum_concurrent_compilation_task_count(&self) -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    pub fn supports_raw_family(&self, family: MTLGPUFamily) -> bool {
        GpuFamily::ALL.iter().any(|&known| known as isize == family.0 && self.supports_family(known))
    }

    /// A feature set is an older name of a family, whose number it holds: `iOS_GPUFamily4_v2` is of Apple4.
    pub fn supports_feature_set(&self, set: MTLFeatureSet) -> bool {
        let family = match set.name().and_then(|name| name.split_once("_GPUFamily")) {
            Some(("iOS", rest)) => MTLGPUFamily::named(&format!("apple{}", &rest[..1])),
            Some((_, rest)) => MTLGPUFamily::named(&format!("mac{}", &rest[..1])),
            None => (set == MTLFeatureSet::MacOSReadWriteTextureTier2).then_some(MTLGPUFamily::Mac2),
        };
        family.is_some_and(|family| self.supports_raw_family(family))
    }

    pub fn argument_buffers_support(&self) -> MTLArgumentBuffersTier {
        if self.has(Feature::ArgumentBuffersTier2) {
            MTLArgumentBuffersTier::Tier2
        } else {
            MTLArgumentBuffersTier::Tier1
        }
    }

    pub fn max_argument_buffer_sampler_count(&self) -> usize {
        self.limits().max_argument_buffer_samplers
    }

    pub fn read_write_texture_support(&self) -> MTLReadWriteTextureTier {
        if self.options().device.is_mac2() { MTLReadWriteTextureTier::Tier1 } else { MTLReadWriteTextureTier::Tier2 }
    }

    pub fn supports_function_pointers(&self) -> bool {
        self.has(Feature::FunctionPointers)
    }

    pub fn supports_dynamic_libraries(&self) -> bool {
        self.has(Feature::DynamicLibraries)
    }

    pub fn supports_32_bit_float_filtering(&self) -> bool {
        self.options().device.filters_32_bit_floats()
    }

    pub fn supports_raytracing(&self) -> bool {
        false
    }

    pub fn supports_bc_texture_compression(&self) -> bool {
        false
    }

    pub fn supports_shader_barycentric_coordinates(&self) -> bool {
        self.supports_family(GpuFamily::Apple7) || self.options().device.is_mac2()
    }

    /// Apple's own GPUs lack that format.
    pub fn is_depth24_stencil8_pixel_format_supported(&self) -> bool {
        self.options().device.is_mac2()
    }

    /// Amplification came with Apple6, for two views. Larger counts are not modelled.
    pub fn supports_vertex_amplification_count(&self, count: usize) -> bool {
        count == 1 || count == 2 && self.supports_family(GpuFamily::Apple6)
    }

    pub fn supports_texture_sample_count(&self, count: usize) -> bool {
        count == 1
    }

    pub fn supports_counter_sampling(&self, _point: MTLCounterSamplingPoint) -> bool {
        false
    }

    /// Returns the version that a new `MTLCompileOptions` has.
    pub fn default_tensor_usage(&self) -> crate::raw::MTLTensorUsage {
        crate::TensorDescriptor::new(Default::default(), &[]).usage.into()
    }

    pub fn default_language_version(&self) -> crate::raw::MTLLanguageVersion {
        let is_metal4 =
            crate::program::library::default_language(self.options().device) >= crate::LanguageVersion::METAL_4_0;
        crate::raw::MTLLanguageVersion(if is_metal4 { 0x40000 } else { 0x30002 })
    }

    /// Returns the options that a new `MTLTextureDescriptor` has.
    pub fn default_texture_options(&self) -> MTLResourceOptions {
        if self.options().device.is_mac() {
            MTLResourceOptions::StorageModeManaged
        } else {
            MTLResourceOptions::StorageModeShared
        }
    }

    /// Returns what the rows of a texture in a buffer must be aligned to.
    pub fn minimum_linear_texture_alignment(&self) -> usize {
        self.limits().linear_texture_alignment
    }

    /// Returns what resources in a heap are told to be aligned to.
    pub fn heap_alignment(&self) -> usize {
        256
    }

    pub fn heap_buffer_size_and_align(&self, length: usize) -> SizeAndAlign {
        let align = self.heap_alignment();
        SizeAndAlign { size: length.checked_next_multiple_of(align).unwrap_or(length), align }
    }

    pub fn registry_id(&self) -> u64 {
        1
    }

    pub fn location(&self) -> MTLDeviceLocation {
        MTLDeviceLocation::BuiltIn
    }

    pub fn location_number(&self) -> usize {
        0
    }

    pub fn peer_group_id(&self) -> u64 {
        0
    }

    pub fn max_transfer_rate(&self) -> u64 {
        0
    }

    pub fn is_low_power(&self) -> bool {
        false
    }

    pub fn is_headless(&self) -> bool {
        false
    }

    pub fn is_removable(&self) -> bool {
        false
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.options().device.support(feature) == Support::Yes
    }
}
