//! How a library is compiled.

use std::path::PathBuf;

use assay_frontend::{Expanded, FpContract, LanguageVersion, MathFloatingPointFunctions, MathMode, Source};

use crate::{DynamicLibrary, Error, GpuFamily, Profile, Result};

/// The counterpart of `MTLCompileOptions`.
#[derive(Clone, Debug, Default)]
pub struct CompileOptions {
    /// Directories to search for headers, in order.
    pub include: Vec<PathBuf>,
    /// Macros and their values.
    pub defines: Vec<(String, String)>,
    /// What the compiler may assume of floating-point operators.
    pub math: MathMode,
    /// Whether math functions without a namespace are the `fast::` or the `precise::` ones.
    pub math_functions: MathFloatingPointFunctions,
    /// Whether a product and a sum in one expression are fused.
    pub fp_contract: FpContract,
    /// The version of the language. By default it is the latest that the device's system has.
    pub language_version: Option<LanguageVersion>,
    /// Makes `os_log` do nothing, as it does in Metal without `enableLogging`.
    pub disable_logging: bool,
    /// The largest threadgroup of each kernel that declares none.
    pub max_total_threads_per_threadgroup: Option<u32>,
    /// Makes the library one of dynamic type, for [`make_dynamic_library`](crate::Device::make_dynamic_library).
    pub install_name: Option<String>,
    /// Where the functions that its sources only declare are looked for, in order.
    pub libraries: Vec<DynamicLibrary>,
}

impl CompileOptions {
    /// The options of Apple's compiler with these flags, each joined to its value as in `-DTILE=8`. A flag that changes
    /// nothing in assay is passed over.
    #[doc(hidden)]
    pub fn of_flags<'a>(flags: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        use MathFloatingPointFunctions::{Fast, Precise};
        let mut options = Self { disable_logging: true, ..Self::default() };
        for flag in flags {
            match flag.split_once('=').unwrap_or((flag, "")) {
                ("-fno-fast-math", _) => (options.math, options.math_functions) = (MathMode::Safe, Precise),
                ("-ffast-math", _) => (options.math, options.math_functions) = (MathMode::Fast, Fast),
                ("-fmetal-math-mode", "safe") => options.math = MathMode::Safe,
                ("-fmetal-math-mode", "relaxed") => options.math = MathMode::Relaxed,
                ("-fmetal-math-mode", "fast") => options.math = MathMode::Fast,
                ("-fmetal-math-fp32-functions", "precise") => options.math_functions = Precise,
                ("-fmetal-math-fp32-functions", "fast") => options.math_functions = Fast,
                ("-ffp-contract", "off") => options.fp_contract = FpContract::Off,
                ("-ffp-contract", "on" | "fast") => options.fp_contract = FpContract::On,
                (name @ ("-fmetal-math-mode" | "-fmetal-math-fp32-functions" | "-ffp-contract"), value) => {
                    return Err(Error::Usage(format!("`{value}` is not a value of `{name}`")));
                }
                ("-std" | "--std", version) => options.language_version = Some(version.parse().map_err(Error::Usage)?),
                ("-fmetal-enable-logging", _) => options.disable_logging = false,
                _ => options.apply_preprocessor_flag(flag),
            }
        }
        Ok(options)
    }

    fn apply_preprocessor_flag(&mut self, flag: &str) {
        match flag.split_at_checked(2) {
            Some(("-I", directory)) => self.include.push(directory.into()),
            Some(("-U", name)) => self.defines.retain(|(defined, _)| defined != name),
            Some(("-D", definition)) => self.define(definition),
            _ => {}
        }
    }

    /// Adds a macro from `NAME=VALUE`, or from `NAME` with the value 1.
    #[doc(hidden)]
    pub fn define(&mut self, definition: &str) {
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        self.defines.push((name.into(), value.into()));
    }

    /// Runs the preprocessor alone.
    #[doc(hidden)]
    pub fn expand(&self, source: &Source) -> Result<Expanded> {
        Expanded::of(source, &self.for_frontend(Profile::from_env())).map_err(Error::from_frontend)
    }

    pub(crate) fn for_frontend(&self, profile: &Profile) -> assay_frontend::Options {
        assay_frontend::Options {
            include: self.include.clone(),
            defines: self.defines.clone(),
            math: self.math,
            math_functions: self.math_functions,
            fp_contract: self.fp_contract,
            language_version: self.language_version.unwrap_or(default_language(profile)),
            has_apple10_layout: has_apple10_layout(profile),
            disable_logging: self.disable_logging,
            max_total_threads_per_threadgroup: self.max_total_threads_per_threadgroup,
        }
    }
}

pub(crate) fn default_language(profile: &Profile) -> LanguageVersion {
    if profile.came_with_metal4() { LanguageVersion::METAL_4_0 } else { LanguageVersion::METAL_3_2 }
}

pub(crate) fn has_apple10_layout(profile: &Profile) -> bool {
    profile.supports_family(GpuFamily::Apple10)
}
