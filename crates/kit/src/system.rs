//! What `sysctl` and the I/O registry say of the modelled Mac.

use std::fmt;

use metal_assay::{Device, Profile};

/// The release of macOS that assay claims to be.
pub struct Release {
    /// Its numbers.
    pub numbers: [u32; 3],
    /// As `sw_vers` gives it.
    pub macos: &'static str,
    /// The version of its kernel.
    pub darwin: &'static str,
    /// The name of its build.
    pub build: &'static str,
}

impl Release {
    /// That of the modelled device.
    pub fn of(profile: &Profile) -> Self {
        if profile.came_with_metal4() {
            Self { numbers: [26, 4, 0], macos: "26.4", darwin: "25.4.0", build: "25E246" }
        } else {
            Self { numbers: [15, 0, 0], macos: "15.0", darwin: "24.0.0", build: "24A335" }
        }
    }
}

/// An answer, with the type that it has in C.
pub enum Value {
    /// An `int`.
    Int(u32),
    /// An `int64_t`.
    Long(u64),
    /// A string.
    Text(String),
}

impl Value {
    /// The value of a name of `sysctl`. The processors and the memory are this machine's.
    pub fn named(profile: &Profile, name: &str) -> Option<Self> {
        let processors = std::thread::available_parallelism().map_or(1, usize::from) as u32;
        Some(match name.replace("perflevel0.", "").trim_end_matches("_max") {
            "hw.ncpu" | "hw.activecpu" | "hw.physicalcpu" | "hw.logicalcpu" | "machdep.cpu.core_count" => {
                Self::Int(processors)
            }
            "hw.nperflevels" | "hw.optional.arm64" => Self::Int(1),
            "sysctl.proc_translated" => Self::Int(0),
            "hw.memsize" => Self::Long(Device::memory_size() as u64),
            "hw.cachelinesize" => Self::Long(128),
            "hw.machine" => Self::Text("arm64".into()),
            "hw.model" => Self::Text("Mac".into()),
            "kern.osproductversion" => Self::Text(Release::of(profile).macos.into()),
            "kern.osrelease" => Self::Text(Release::of(profile).darwin.into()),
            "kern.ostype" => Self::Text("Darwin".into()),
            "machdep.cpu.brand_string" if profile.is_apple_chip() => Self::Text(format!("Apple {}", profile.chip)),
            "machdep.cpu.brand_string" => Self::Text(profile.chip.into()),
            _ => return None,
        })
    }

    /// As `sysctlbyname` gives it.
    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Int(value) => value.to_ne_bytes().into(),
            Self::Long(value) => value.to_ne_bytes().into(),
            Self::Text(text) => [text.as_bytes(), b"\0"].concat(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(out),
            Self::Long(value) => value.fmt(out),
            Self::Text(text) => text.fmt(out),
        }
    }
}

/// The registry's `gpu-core-count`, for the full version of the base chip. Only Apple's own chips have one.
pub fn gpu_core_count(profile: &Profile) -> Option<u32> {
    Some(match profile.name {
        "a11" => 3,
        "a12" | "a13" | "a14" => 4,
        "a15" | "a16" | "a18" | "a19" => 5,
        "a17" => 6,
        "m1" => 8,
        "m2" | "m3" | "m4" | "m5" => 10,
        _ => return None,
    })
}
