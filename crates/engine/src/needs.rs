//! What a kernel asks of the device and of each dispatch.

pub use assay_profile::Feature;
use assay_report::Position;

/// What a specialised kernel needs from a dispatch.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// Per argument of the kernel: whether the specialised code still uses it.
    pub active: Vec<bool>,
    /// Bytes of the threadgroup variables that the kernel declares.
    pub static_threadgroup_memory: u64,
    /// The indices of function constants that were not set, yet whose value is used. They read as 0.
    pub unset_constants: Vec<u32>,
    /// Whether the kernel reaches memory through a pointer that it has loaded, made from an integer, or chosen as it runs.
    pub follows_addresses: bool,
    /// One per feature and source line: by feature, and the certain uses first.
    pub features: Vec<FeatureUse>,
    /// A use of a cooperative tensor's slot, if the kernel takes for granted which element that holds.
    pub assumed_layout: Option<Position>,
    /// What its counters mean. It has none unless the engine was asked for coverage.
    pub coverage: assay_report::coverage::Map,
    /// Where an Apple GPU would hold the most in registers. It is an estimate.
    pub peak: Pressure,
    /// The threadgroup barrier at which the most is held in registers, if the kernel has any.
    pub barrier: Option<Pressure>,
}

/// A use of something that some GPUs lack.
#[derive(Clone, Debug)]
pub struct FeatureUse {
    /// What is used.
    pub feature: Feature,
    /// The position of the use, then the calls that led there.
    pub stack: Vec<Position>,
    /// False if a function constant whose value is unknown may switch the use off.
    pub is_certain: bool,
}

/// What one thread holds in registers at one point.
#[derive(Clone, Debug, Default)]
pub struct Pressure {
    /// The 32-bit registers that the thread takes, with those that the GPU's compiler keeps for itself.
    pub registers: usize,
    /// The point in the source.
    pub position: Position,
    /// The values that are still needed there.
    pub live: Vec<Live>,
}

/// Values that come from one place.
#[derive(Clone, Debug)]
pub struct Live {
    /// The variable that holds the values, if the code still tells.
    pub name: Option<String>,
    /// Where the values are computed, then the calls that led there.
    pub stack: Vec<Position>,
    /// Bytes of register that the values take together.
    pub bytes: usize,
}
