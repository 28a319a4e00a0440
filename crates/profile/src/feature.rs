//! The features that some GPUs lack.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::GpuFamily::{self, Apple4, Apple6, Apple7, Apple9, Apple10};
use crate::{Class, Profile};

/// Whether a GPU has a feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Support {
    /// The GPU has the feature.
    Yes,
    /// The GPU's families do not promise the feature, yet it may work.
    Maybe,
    /// The GPU lacks the feature.
    No,
}

impl Support {
    /// As tables spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Yes => "yes",
            Self::Maybe => "maybe",
            Self::No => "no",
        }
    }
}

/// One row of the feature table.
struct Row {
    name: &'static str,
    summary: &'static str,
    since: GpuFamily,
    mac2: Support,
}

macro_rules! features {
    ($($feature:ident $name:literal $since:ident $mac2:ident $summary:literal,)*) => {
        /// Something that a kernel or a host may use, and that some GPUs lack.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Feature {
            $(#[doc = concat!("Support for ", $summary, ".")] $feature,)*
        }

        impl Feature {
            /// Every feature.
            pub const ALL: &[Self] = &[$(Self::$feature),*];

            fn row(self) -> Row {
                match self {
                    $(Self::$feature => Row { name: $name, summary: $summary, since: $since, mac2: Support::$mac2 },)*
                }
            }
        }
    };
}

// The columns: the name, the first modelled Apple family, the Mac2 family, and the words for a message.
features! {
    // A Mac2 GPU has 64-bit math only if it is also in Metal3.
    Int64Math "int64-math" Apple4 Maybe "64-bit integer math",
    SimdPermute "simd-permute" Apple6 Yes "SIMD-scoped permute operations",
    Bfloat "bfloat" Apple6 Yes "the `bfloat` type",
    ArgumentBuffersTier2 "argument-buffers-tier2" Apple6 Yes "tier 2 argument buffers",
    FunctionPointers "function-pointers" Apple6 Maybe "function pointers in compute pipelines",
    DynamicLibraries "dynamic-libraries" Apple6 Yes "dynamic libraries",
    ResidencySets "residency-sets" Apple6 No "residency sets",
    ShaderLogging "shader-logging" Apple6 No "shader logging",
    QuadVotes "quad-votes" Apple6 Yes "quad-scoped votes",
    TextureAtomics "texture-atomics" Apple6 Yes "texture atomics",
    WritableTextureArrays "writable-texture-arrays" Apple6 Yes "arrays of writable textures",
    MemoryCoherence "memory-coherence" Apple6 No "memory coherence and fences",
    BorderColors "border-colors" Apple7 Yes "the border colours of samplers",
    SimdReduction "simd-reduction" Apple7 Yes "SIMD-scoped reduction operations",
    QuadReduction "quad-reduction" Apple7 Yes "quad-scoped reduction operations",
    FloatAtomics "float-atomics" Apple7 Yes "floating-point atomics",
    SimdMatrix "simd-matrix" Apple7 No "SIMD-scoped matrix operations",
    Tensors "tensors" Apple7 No "tensors and their operations",
    Metal4Commands "metal4-commands" Apple7 No "the command API of Metal 4",
    // The tables say Apple8, but the scans of MLX and PyTorch call these functions on the M1 with no guard.
    SimdShiftAndFill "simd-shift-and-fill" Apple7 No "SIMD shift and fill",
    Atomics64 "64-bit-atomics" Apple9 No "64-bit atomics",
    CubeAtomics "cube-atomics" Apple10 No "atomics on cube textures",
}

impl Feature {
    /// What `assay devices --feature` calls it.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The names of the commonest functions, types and host calls that need it.
    pub fn uses(self) -> &'static [&'static str] {
        match self {
            Self::Int64Math => &["long", "ulong"],
            Self::SimdPermute => &[
                "simd_shuffle",
                "simd_shuffle_down",
                "simd_shuffle_up",
                "simd_shuffle_xor",
                "simd_broadcast",
                "simd_ballot",
            ],
            Self::Bfloat | Self::TextureAtomics | Self::WritableTextureArrays | Self::CubeAtomics => &[],
            Self::QuadVotes => &["quad_ballot", "quad_all", "quad_any"],
            Self::MemoryCoherence => &["coherent", "atomic_thread_fence"],
            Self::BorderColors => &["clamp_to_border"],
            Self::ArgumentBuffersTier2 => &["gpuAddress"],
            Self::FunctionPointers => &["visible_function_table"],
            Self::DynamicLibraries => &["makeDynamicLibrary"],
            Self::ResidencySets => &["makeResidencySet"],
            Self::ShaderLogging => &["os_log"],
            Self::SimdReduction => &[
                "simd_sum",
                "simd_product",
                "simd_min",
                "simd_max",
                "simd_prefix_inclusive_sum",
                "simd_prefix_exclusive_sum",
            ],
            Self::QuadReduction => &["quad_sum", "quad_product", "quad_min", "quad_max"],
            Self::FloatAtomics => &["atomic_float"],
            Self::SimdMatrix => &["simdgroup_matrix", "simdgroup_multiply", "simdgroup_multiply_accumulate"],
            Self::SimdShiftAndFill => &["simd_shuffle_and_fill_down", "simd_shuffle_and_fill_up"],
            Self::Tensors => &["tensor", "matmul2d", "convolution2d"],
            Self::Metal4Commands => &["makeMTL4CommandQueue"],
            Self::Atomics64 => &["atomic_ulong"],
        }
    }

    /// The first Apple family in which every chip has it.
    pub fn family(self) -> GpuFamily {
        self.row().since
    }

    /// The oldest chip that has it.
    pub fn first_chip(self) -> &'static Profile {
        let first = Profile::ALL.iter().find(|profile| profile.support(self) == Support::Yes);
        first.expect("the newest chip has every feature")
    }
}

/// The words for it in a sentence.
impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.row().summary)
    }
}

impl Profile {
    /// Whether it has a feature.
    pub fn support(&self, feature: Feature) -> Support {
        match (self.class, feature) {
            _ if self.supports_family(feature.family()) => Support::Yes,
            (Class::AppleSiliconMac(GpuFamily::Apple8), Feature::Atomics64) => Support::Yes,
            (Class::Phone(_) | Class::AppleSiliconMac(_), _) => Support::No,
            // Metal.jl's tests skip these two on it. Otherwise it runs more than it reports (Metal.jl issue 309).
            (Class::Paravirtual, Feature::ResidencySets | Feature::ShaderLogging) => Support::No,
            (Class::Paravirtual, _) => Support::Maybe,
            (Class::IntelMac, _) => feature.row().mac2,
        }
    }
}
