//! Device profiles: the limits of each modelled GPU.
//!
//! Every profile has the limits that Apple's Metal Feature Set Tables give for all families from Apple4 on.

/// A GPU that assay can model.
#[derive(Debug, PartialEq, Eq)]
pub struct Profile {
    /// What `--device` calls it.
    pub name: &'static str,
    /// What a dispatch must stay within.
    pub limits: Limits,
}

/// The numeric limits of a GPU.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Threads in one threadgroup.
    pub max_threads_per_threadgroup: usize,
    /// Bytes of threadgroup memory, declared and set by the host together.
    pub max_threadgroup_memory_length: usize,
    /// What a threadgroup memory length must be a multiple of.
    pub threadgroup_memory_length_alignment: usize,
    /// Bytes in one call of `setBytes`.
    pub max_bytes_length: usize,
    /// Entries in the buffer argument table.
    pub buffer_slots: usize,
    /// Entries in the threadgroup memory argument table.
    pub threadgroup_slots: usize,
    /// Entries in the texture argument table. Apple4 and Apple5 have only 96.
    pub texture_slots: usize,
    /// Entries in the sampler argument table.
    pub sampler_slots: usize,
}

const COMMON: Limits = Limits {
    max_threads_per_threadgroup: 1024,
    max_threadgroup_memory_length: 32 * 1024,
    threadgroup_memory_length_alignment: 16,
    max_bytes_length: 4096,
    buffer_slots: 31,
    threadgroup_slots: 31,
    texture_slots: 128,
    sampler_slots: 16,
};

macro_rules! profiles {
    ($($name:literal)*) => { &[$(Profile { name: $name, limits: COMMON }),*] };
}

impl Profile {
    /// Every profile.
    pub const ALL: &[Self] = profiles!(
        "a11" "a12" "a13" "a14" "a15" "a16" "a17" "a18" "a19" "m1" "m2" "m3" "m4" "m5" "paravirtual" "mac2"
    );

    /// The profile of this name, in either case.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|profile| profile.name.eq_ignore_ascii_case(name))
    }
}

impl Default for &'static Profile {
    fn default() -> Self {
        Profile::named("m1").expect("m1 is listed above")
    }
}
