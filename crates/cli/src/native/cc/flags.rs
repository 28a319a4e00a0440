//! Turns the flags of Apple's clang and its linker into those of Linux.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

/// What only Apple's linker takes, with the number of values. The compiler takes these too, and passes them on.
const APPLES_LINKER: [(&str, usize); 30] = [
    ("-all_load", 0),
    ("-arch", 1),
    ("-bind_at_load", 0),
    ("-bundle_loader", 1),
    ("-compatibility_version", 1),
    ("-current_version", 1),
    ("-dead_strip", 0),
    ("-dead_strip_dylibs", 0),
    ("-exported_symbol", 1),
    ("-exported_symbols_list", 1),
    ("-flat_namespace", 0),
    ("-force_load", 1),
    ("-framework", 1),
    ("-headerpad_max_install_names", 0),
    ("-install_name", 1),
    ("-ld_classic", 0),
    ("-macos_version_min", 1),
    ("-macosx_version_min", 1),
    ("-no_compact_unwind", 0),
    ("-no_deduplicate", 0),
    ("-no_fixup_chains", 0),
    ("-no_warn_duplicate_libraries", 0),
    ("-platform_version", 3),
    ("-search_paths_first", 0),
    ("-sectcreate", 3),
    ("-stack_size", 1),
    ("-syslibroot", 1),
    ("-undefined", 1),
    ("-unexported_symbols_list", 1),
    ("-weak_framework", 1),
];
/// Flags that are left out together with the argument after them.
const DROPPED_WITH_VALUE: [&str; 4] = ["-isysroot", "-iframework", "-index-store-path", "-index-unit-output-path"];
/// How other flags begin that are left out, and that show a build to be for a Mac.
const APPLES: [&str; 9] = [
    "-mmacos",
    "-mios-",
    "-mtargetos=",
    "-mcpu=apple-",
    "-march=armv",
    "-fobjc-link-runtime",
    "-fpascal-strings",
    "-fembed-bitcode",
    "--sysroot=/Applications/",
];
/// How those begin that Linux has too, for a library or for modules that are not used here.
const UNUSED: [&str; 4] = ["-stdlib=libc++", "-lc++", "-fmodules", "-fcxx-modules"];
const NOT_LINKING: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

#[derive(Default)]
pub struct Flags {
    pub arguments: Vec<OsString>,
    /// The segment, the section and the file of each `-sectcreate`.
    pub sections: Vec<[String; 3]>,
    /// Whether one of them is for Objective-C, or for Apple's tools alone.
    pub is_apples: bool,
    pub links: bool,
    pub needs_blas: bool,
    loads_all: bool,
}

impl Flags {
    pub fn of(all: &[OsString]) -> Self {
        let has_input = all.iter().any(|argument| argument == "-" || !argument.as_encoded_bytes().starts_with(b"-"));
        let links = has_input && !all.iter().any(|argument| NOT_LINKING.iter().any(|flag| argument == flag));
        // A flag of the linker and its values may each have their own `-Wl,`.
        let (mut this, mut given, mut for_linker) = (Self { links, ..Self::default() }, all.iter(), Vec::new());
        while let Some(argument) = given.next() {
            let flag = argument.to_str().unwrap_or_default();
            let mut values =
                |count| Vec::from_iter(given.by_ref().take(count).map(|it| it.to_string_lossy().into_owned()));
            if flag == "-Xlinker" {
                for_linker.extend(values(1));
            } else if let Some(list) = flag.strip_prefix("-Wl,") {
                for_linker.extend(list.split(',').map(String::from));
            } else if let Some(count) = values_of(flag).or((flag == "-rpath").then_some(1)) {
                for_linker.extend([flag.to_owned()].into_iter().chain(values(count)));
            } else {
                this.add_for_linker(for_linker.drain(..));
                this.add(argument, &mut given, all);
            }
        }
        this.add_for_linker(for_linker.into_iter());
        if this.loads_all {
            this.arguments.insert(0, "-Wl,--whole-archive".into());
            this.arguments.push("-Wl,--no-whole-archive".into());
        }
        this
    }

    fn add(&mut self, argument: &OsString, rest: &mut std::slice::Iter<OsString>, all: &[OsString]) {
        let flag = argument.to_str().unwrap_or_default();
        let begins = |starts: &[&str]| starts.iter().any(|start| flag.starts_with(start));
        let is_for_apple = |triple: &OsString| triple.to_string_lossy().contains("-apple-");
        self.needs_blas |= flag.ends_with("libAccelerate.so") || flag == "-lAccelerate";
        self.is_apples |= self.needs_blas || begins(&["-fobjc-", "-fblocks", "-ObjC", "objective-c", "-xobjective-c"]);
        let replacement = match flag {
            "-o" | "-Xclang" => return self.arguments.extend([argument].into_iter().chain(rest.next()).cloned()),
            "-dynamiclib" | "-bundle" => Some("-shared".into()),
            "-mcpu=native" => Some("-march=native".into()),
            // Apple's clang has no OpenMP, so builds link it by hand.
            "-lomp" => return self.arguments.push("-fopenmp".into()),
            "-target" if rest.as_slice().first().is_some_and(is_for_apple) => rest.next().and(None),
            _ if DROPPED_WITH_VALUE.contains(&flag) => rest.next().and(None),
            _ if begins(&APPLES) || begins(&["--target="]) && is_for_apple(argument) => None,
            _ if begins(&UNUSED) => return,
            _ => match flag.strip_prefix("-l").and_then(|name| dylib(name, all)) {
                None => return self.arguments.push(argument.clone()),
                found => found,
            },
        };
        self.is_apples = true;
        self.arguments.extend(replacement);
    }

    fn add_for_linker(&mut self, words: impl Iterator<Item = String>) {
        let mut words = words.flat_map(|word| response_file(&word).unwrap_or_else(|| vec![word]));
        while let Some(word) = words.next() {
            // To the compiler, `-U` means something else.
            let count = values_of(&word).or((word == "-U").then_some(1));
            self.is_apples |= count.is_some();
            let kept = match (word.as_str(), &Vec::from_iter(words.by_ref().take(count.unwrap_or(0)))[..]) {
                _ if count.is_none() => {
                    vec![word.replace("@loader_path", "$ORIGIN").replace("@executable_path", "$ORIGIN")]
                }
                ("-force_load", [archive]) => {
                    vec!["--whole-archive".into(), archive.clone(), "--no-whole-archive".into()]
                }
                (flag, values) => {
                    self.loads_all |= flag == "-all_load";
                    // Every other framework that assay has is linked anyway.
                    self.needs_blas |= matches!(values, [name] if name == "Accelerate" || name == "vecLib");
                    self.sections.extend(<[_; 3]>::try_from(values.to_vec()).ok().filter(|_| flag == "-sectcreate"));
                    Vec::new()
                }
            };
            self.arguments.extend(kept.into_iter().flat_map(|word| ["-Xlinker".into(), word.into()]));
        }
    }
}

/// The words of the file, for `@FILE`.
fn response_file(word: &str) -> Option<Vec<String>> {
    shlex::split(&fs::read_to_string(word.strip_prefix('@')?).ok()?)
}

fn values_of(flag: &str) -> Option<usize> {
    APPLES_LINKER.iter().find(|(known, _)| *known == flag).map(|&(_, count)| count)
}

/// The library that `-lNAME` means, if the build has named it as on a Mac.
fn dylib(name: &str, all: &[OsString]) -> Option<OsString> {
    let folder = |(place, flag): (usize, &OsString)| match flag.to_str()?.strip_prefix("-L")? {
        "" => all.get(place + 1).cloned(),
        joined => Some(joined.into()),
    };
    let files = all.iter().enumerate().filter_map(folder).map(|it| Path::new(&it).join(format!("lib{name}.dylib")));
    files.filter(|file| file.exists()).find_map(|file| std::path::absolute(file).ok()).map(Into::into)
}
