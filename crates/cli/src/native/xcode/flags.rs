//! The flags that a target's settings stand for.

use std::path::Path;

use super::project::{Source, Target, has_extension};

/// The first version of macOS and of iOS with each version of the language.
const LANGUAGES: [(&str, [u32; 2], u32); 10] = [
    ("metal4.1", [27, 0], 27),
    ("metal4.0", [26, 0], 26),
    ("metal3.2", [15, 0], 18),
    ("metal3.1", [14, 0], 17),
    ("metal3.0", [13, 0], 16),
    ("macos-metal2.4", [12, 0], 15),
    ("macos-metal2.3", [11, 0], 14),
    ("macos-metal2.2", [10, 15], 13),
    ("macos-metal2.1", [10, 14], 12),
    ("macos-metal2.0", [0, 0], 0),
];

fn each(flag: &str, values: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<String> {
    values.into_iter().map(|value| format!("{flag}{}", value.as_ref().display())).collect()
}

/// A flag with the value of a setting, unless that is empty or leaves the choice to the compiler.
fn with(flag: &str, value: String) -> Vec<String> {
    Vec::from_iter((!["", "compiler-default"].contains(&&*value)).then(|| format!("{flag}{value}")))
}

impl Target {
    pub fn sources_in<'a>(&'a self, extensions: &'a [&str]) -> impl Iterator<Item = &'a Source> {
        self.sources.iter().filter(|source| has_extension(&source.path, extensions))
    }

    pub fn module_name(&self) -> String {
        self.settings.get("PRODUCT_MODULE_NAME").replace(|letter: char| !letter.is_alphanumeric(), "_")
    }

    pub fn metal_flags(&self, source: &Source) -> Vec<String> {
        let settings = &self.settings;
        let searched = ["MTL_HEADER_SEARCH_PATHS", "HEADER_SEARCH_PATHS", "USER_HEADER_SEARCH_PATHS"];
        [
            each("-I", searched.map(|name| settings.folders(name)).concat()),
            each("-I", &self.header_folders),
            each("-D", settings.words("MTL_PREPROCESSOR_DEFINITIONS")),
            with("-std=", self.language().unwrap_or_default()),
            Vec::from_iter((settings.get("MTL_FAST_MATH") == "NO").then(|| "-fno-fast-math".into())),
            with("-fmetal-math-mode=", settings.get("MTL_MATH_MODE").to_lowercase()),
            with("-fmetal-math-fp32-functions=", settings.get("MTL_MATH_FP32_FUNCTIONS").to_lowercase()),
            settings.words("MTL_COMPILER_FLAGS"),
            source.flags.clone(),
        ]
        .concat()
    }

    /// Unless a version is named, it is the latest that the oldest supported system has.
    fn language(&self) -> Option<String> {
        if let Some((major, minor)) =
            self.settings.get("MTL_LANGUAGE_REVISION").strip_prefix("Metal").and_then(|it| it.split_at_checked(1))
        {
            return Some(format!("metal{major}.{minor}"));
        }
        let version = |system: &str| {
            let text = self.settings.get(&format!("{system}_DEPLOYMENT_TARGET"));
            let mut numbers = text.split('.').map(|number| number.parse::<u32>().ok());
            Some([numbers.next()??, numbers.next().flatten().unwrap_or(0)])
        };
        let language = match version("IPHONEOS").filter(|_| self.settings.get("SDKROOT") == "iphoneos") {
            Some([ios, _]) => LANGUAGES.iter().find(|language| language.2 <= ios),
            None => version("MACOSX").and_then(|macos| LANGUAGES.iter().find(|language| language.1 <= macos)),
        };
        language.map(|language| language.0.into())
    }

    fn preprocessor_flags(&self) -> Vec<String> {
        let settings = &self.settings;
        [
            each("-iquote", settings.folders("USER_HEADER_SEARCH_PATHS").iter().chain(&self.header_folders)),
            each("-I", settings.folders("HEADER_SEARCH_PATHS")),
            each("-isystem", settings.folders("SYSTEM_HEADER_SEARCH_PATHS")),
            with("-I", settings.expand("$(BUILT_PRODUCTS_DIR)/include")),
            each("-D", settings.words("GCC_PREPROCESSOR_DEFINITIONS")),
        ]
        .concat()
    }

    pub fn c_flags(&self, source: &Source) -> Vec<String> {
        let (settings, is_cxx) = (&self.settings, has_extension(&source.path, &["cc", "cpp", "cxx", "mm"]));
        let has_arc = settings.get("CLANG_ENABLE_OBJC_ARC") == "YES" && has_extension(&source.path, &["m", "mm"]);
        let own = Some(settings.words("OTHER_CPLUSPLUSFLAGS")).filter(|own| is_cxx && !own.is_empty());
        let prefix = Some(settings.get("GCC_PREFIX_HEADER")).filter(|name| !name.is_empty());
        [
            vec!["-fPIC".into(), "-w".into()],
            with("-O", settings.get("GCC_OPTIMIZATION_LEVEL")),
            with("-std=", settings.get(if is_cxx { "CLANG_CXX_LANGUAGE_STANDARD" } else { "GCC_C_LANGUAGE_STANDARD" })),
            Vec::from_iter(has_arc.then(|| "-fobjc-arc".into())),
            each("-include", prefix),
            self.preprocessor_flags(),
            own.unwrap_or_else(|| settings.words("OTHER_CFLAGS")),
            source.flags.clone(),
        ]
        .concat()
    }

    /// Without the optimisation, which a package sets by itself.
    pub fn swift_flags(&self) -> Vec<String> {
        let settings = &self.settings;
        let version = if settings.get("SWIFT_VERSION").starts_with('6') { "6" } else { "5" };
        let header = Some(settings.get("SWIFT_OBJC_BRIDGING_HEADER")).filter(|name| !name.is_empty());
        let header = header.map(|name| Path::new(&settings.get("SRCROOT")).join(name).display().to_string());
        [
            vec!["-swift-version".into(), version.into()],
            each("-D", settings.words("SWIFT_ACTIVE_COMPILATION_CONDITIONS")),
            header.into_iter().flat_map(|header| ["-import-objc-header".into(), header]).collect(),
            self.preprocessor_flags().into_iter().flat_map(|flag| ["-Xcc".into(), flag]).collect(),
            settings.words("OTHER_SWIFT_FLAGS"),
        ]
        .concat()
    }

    pub fn link_flags(&self) -> Vec<String> {
        let library = |path: &std::path::PathBuf| match path.file_stem().map(|stem| stem.to_string_lossy().into_owned())
        {
            Some(name) if has_extension(path, &["framework"]) => vec!["-framework".into(), name],
            Some(name) if !path.exists() => vec![format!("-l{}", name.trim_start_matches("lib"))],
            _ => vec![path.display().to_string()],
        };
        // Xcode links a framework that a source imports.
        let implied = ["-framework", "Accelerate"].map(String::from).into();
        let listed = self.linked.iter().flat_map(library).collect();
        [
            each("-L", self.settings.folders("LIBRARY_SEARCH_PATHS")),
            listed,
            implied,
            self.settings.words("OTHER_LDFLAGS"),
        ]
        .concat()
    }
}
