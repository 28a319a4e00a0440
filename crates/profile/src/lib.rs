//! Device profiles: the families, features and limits of each modelled GPU.
//!
//! The source of a value is Apple's Metal Feature Set Tables, unless its comment names another.

mod family;
mod feature;
mod limits;
mod occupancy;

pub use family::GpuFamily;
pub use feature::{Feature, Support};
pub use limits::Limits;
pub use occupancy::{MAX_REGISTERS, OCCUPANCY, registers_for_threads, threads_for_registers};

use GpuFamily::{Apple4, Apple5, Apple6, Apple7, Apple8, Apple9, Apple10};

/// A GPU that assay can model.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// What `--device` calls it.
    pub name: &'static str,
    /// What people call it.
    pub chip: &'static str,
    /// What a dispatch must stay within.
    pub limits: Limits,
    class: Class,
}

/// The sorts of GPU, with the newest Apple family that each reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    Phone(GpuFamily),
    AppleSiliconMac(GpuFamily),
    /// The GPU of a macOS virtual machine. It reports Apple5, and neither Apple6 nor Metal3 (Metal.jl issue 309).
    Paravirtual,
    /// What every AMD and Intel GPU of the Mac2 family offers.
    IntelMac,
}

const fn phone(name: &'static str, chip: &'static str, family: GpuFamily) -> Profile {
    Profile { name, chip, limits: Limits::of_apple(family), class: Class::Phone(family) }
}

const fn mac(name: &'static str, chip: &'static str, family: GpuFamily) -> Profile {
    Profile { name, chip, limits: Limits::of_apple(family), class: Class::AppleSiliconMac(family) }
}

impl Profile {
    /// Every profile: Apple's chips from the oldest family to the newest, then the two that are no single chip.
    pub const ALL: &[Self] = &[
        phone("a11", "A11", Apple4),
        phone("a12", "A12", Apple5),
        phone("a13", "A13", Apple6),
        phone("a14", "A14", Apple7),
        mac("m1", "M1", Apple7),
        phone("a15", "A15", Apple8),
        phone("a16", "A16", Apple8),
        mac("m2", "M2", Apple8),
        phone("a17", "A17 Pro", Apple9),
        phone("a18", "A18", Apple9),
        mac("m3", "M3", Apple9),
        mac("m4", "M4", Apple9),
        // Unverified: no edition of the tables that we read lists the A19.
        phone("a19", "A19", Apple10),
        mac("m5", "M5", Apple10),
        // Unverified: its limits are taken to be those of the Mac that hosts it.
        Self {
            name: "paravirtual",
            chip: "Apple Paravirtual device",
            limits: Limits::of_apple(Apple7),
            class: Class::Paravirtual,
        },
        Self { name: "mac2", chip: "AMD or Intel GPU", limits: Limits::MAC2, class: Class::IntelMac },
    ];

    /// The profile of this name, in either case.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|profile| profile.name.eq_ignore_ascii_case(name))
    }

    /// The profile that `ASSAY_DEVICE` names, or else the default.
    pub fn from_env() -> &'static Self {
        std::env::var("ASSAY_DEVICE").ok().and_then(|name| Self::named(&name)).unwrap_or_default()
    }

    /// Whether no system without Metal 4 runs on it.
    pub fn came_with_metal4(&self) -> bool {
        self.family() == Apple10
    }

    /// The family that sets its features: the newest Apple family that it reports, or else Mac2.
    pub fn family(&self) -> GpuFamily {
        match self.class {
            Class::Phone(family) | Class::AppleSiliconMac(family) => family,
            Class::Paravirtual => Apple5,
            Class::IntelMac => GpuFamily::Mac2,
        }
    }

    /// Whether it is one of Apple's own chips, rather than a virtual device or a class of GPUs.
    pub fn is_apple_chip(&self) -> bool {
        matches!(self.class, Class::Phone(_) | Class::AppleSiliconMac(_))
    }

    /// Whether it runs macOS, where alone managed storage exists.
    pub fn is_mac(&self) -> bool {
        !matches!(self.class, Class::Phone(_))
    }

    /// The answer of `hasUnifiedMemory`. Without it, a managed resource has two copies that the host keeps in step.
    pub fn has_unified_memory(&self) -> bool {
        self.class != Class::IntelMac
    }

    /// The answer of `supports32BitFloatFiltering`.
    pub fn filters_32_bit_floats(&self) -> bool {
        self.is_mac() || self.supports_family(Apple9)
    }

    /// Whether it is an AMD or Intel GPU, which has fewer uses for some pixel formats.
    pub fn is_mac2(&self) -> bool {
        self.class == Class::IntelMac
    }

    /// Whether a barrier stops counting the threads that have returned. The language specification promises
    /// that for Apple silicon alone.
    pub fn barriers_ignore_returned_threads(&self) -> bool {
        self.class != Class::IntelMac
    }

    /// Whether a kernel's register use bounds its threadgroups, as in [`OCCUPANCY`]. Apple9 and later hand out
    /// registers on demand (Apple's talks on Dynamic Caching), and AMD and Intel GPUs are not modelled.
    ///
    /// The table is that of the M1 and M2. An A14 reports the same steps; that older chips do is unverified.
    pub fn registers_limit_threadgroups(&self) -> bool {
        self.class != Class::IntelMac && !self.supports_family(Apple9)
    }
}

impl Default for &'static Profile {
    fn default() -> Self {
        Profile::named("m1").expect("m1 is listed above")
    }
}
