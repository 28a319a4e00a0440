//! What to say of a command that ran no kernel.

use std::path::Path;

use crate::args::Exec;

/// The programs that build unless an argument asks for more, even when all is up to date.
const BUILDERS: [&str; 6] = ["cmake", "gmake", "make", "meson", "ninja", "xcodebuild"];
/// The first words of the arguments that ask for more.
const RUNS: [&str; 6] = ["test", "tests", "check", "run", "bench", "benchmark"];

pub struct Advice {
    program: String,
    as_mac: bool,
    pub only_builds: bool,
}

impl Advice {
    /// `has_built` says whether anything was compiled against assay.
    pub fn new(Exec { command, as_mac, .. }: &Exec, has_built: bool) -> Self {
        let program = Path::new(&command[0]).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let words = Vec::from_iter(command[1..].iter().map(|word| word.to_string_lossy()));
        let runs = |word: &str| word.split(['-', '_']).next().is_some_and(|first| RUNS.contains(&first));
        let only_builds = match &*program {
            "ctest" => false,
            "cargo" | "swift" => {
                let action = words.iter().find(|word| !word.starts_with(['-', '+']));
                action
                    .is_some_and(|action| ["b", "build", "check", "clippy", "install", "package"].contains(&&**action))
                    || words.iter().any(|word| word == "--no-run")
            }
            name if BUILDERS.contains(&name) => !words.iter().any(|word| runs(word)),
            _ => has_built,
        };
        Self { program, as_mac: *as_mac, only_builds }
    }

    fn is_python(&self) -> bool {
        self.program.starts_with("py")
    }

    /// No process loaded assay.
    pub fn unreached(&self) -> String {
        let cure = match &*self.program {
            _ if self.is_python() => "run Python without -I, -E and -S",
            "cargo" | "swift" if !self.as_mac => "pass --as-mac, if its Metal code is only compiled for macOS",
            "cargo" | "swift" => "see that what ran calls Metal, and that the feature or the target for it is chosen",
            _ if self.as_mac => "build it anew under `assay exec --as-mac`, if it is left from another build",
            _ => "build it under `assay exec`, with --as-mac if the build asks for macOS",
        };
        format!("`{}` never reached assay, so nothing was checked: {cure}", self.program)
    }

    /// Nothing was dispatched.
    pub fn idle(&self) -> String {
        let what = if self.only_builds {
            "note: the command ran no Metal kernel, so nothing was checked; run what it has built under `assay exec` too"
        } else {
            "warning: the program ran no Metal kernel, so nothing was checked; it may have fallen back to other code"
        };
        let cure = match (self.as_mac, self.is_python()) {
            (false, _) => "  if the project asks whether it is on macOS, pass --as-mac\n",
            (true, true) => "  if an installed package asks `platform` for macOS, name it in ASSAY_MAC_FOR\n",
            (true, false) => "",
        };
        format!("{what}\n{cure}")
    }
}
