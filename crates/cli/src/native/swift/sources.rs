//! Has Swift's sources read as they would on a Mac. The compiler gets copies in which every line keeps its number.

use std::path::{Path, PathBuf};
use std::{fs, io};

use regex::bytes::{Captures, Regex};
use walkdir::{DirEntry, WalkDir};

use crate::native::overlay::Overlay;
use crate::native::platform::{contains, names_metal, pattern, takes_mac_path};

/// The Swift files below a folder, but for hidden ones and those of builds.
pub fn below(folder: &Path) -> Vec<PathBuf> {
    let is_shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let files = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_shown).flatten();
    files.map(DirEntry::into_path).filter(|path| super::is_swift(path)).collect()
}

pub fn overlay(files: &[PathBuf], scratch: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(scratch)?;
    let (mut overlay, patterns) = (Overlay::new(scratch), Patterns::new());
    for file in files {
        let text = fs::read(file)?;
        let changed = patterns.as_on_a_mac(&text);
        if changed != text {
            overlay.replace(file, &changed)?;
        }
    }
    overlay.finish()
}

struct Patterns {
    import: Regex,
    system: Regex,
    optional: Regex,
    unmanaged: Regex,
    /// What Foundation has only on a Mac, and our Metal has for it.
    of_foundation: Regex,
}

impl Patterns {
    fn new() -> Self {
        Self {
            import: pattern(
                r"(?m)^([ \t]*(?:@\w+[ \t]+|public |internal |private )*import[ \t]+)(\w+)((?:\.\w+)*)[ \t]*(\r?$|;|//)",
            ),
            system: pattern(r"\b(?:os\((?:macOS|OSX|Linux)\)|arch\((?:arm64|x86_64)\))"),
            optional: pattern(r"\bcanImport\((os|OSLog|Accelerate|IOKit|simd)\b[\w.]*\)"),
            unmanaged: pattern(r"\bUnmanaged(<\s*(?:any\s+)?MTL\w+\s*>)"),
            of_foundation: pattern(r"\b(?:CFAbsoluteTime\w*|CFTimeInterval|autoreleasepool|vm_page_size)\b"),
        }
    }

    fn as_on_a_mac(&self, text: &[u8]) -> Vec<u8> {
        let import = |found: &Captures| {
            let module: &[u8] = match &found[2] {
                // On a Mac it brings AppKit, and with that Metal and simd.
                b"XCTest" => b"XCTest; import MetalKit",
                // Compute code takes only Foundation's types and the clock from these.
                b"AppKit" | b"Cocoa" | b"CoreGraphics" | b"QuartzCore" | b"Darwin" => b"Metal",
                b"Foundation" if self.of_foundation.is_match(text) => b"Foundation; import Metal",
                b"OSLog" => b"os",
                // Ours have no submodules.
                own @ (b"Metal"
                | b"MetalKit"
                | b"MetalPerformanceShaders"
                | b"Accelerate"
                | b"IOKit"
                | b"os"
                | b"simd"
                | b"Foundation") => own,
                _ => return found[0].to_vec(),
            };
            [&found[1], module, &found[4]].concat()
        };
        let changed = self.import.replace_all(text, import);
        let mut changed = self.unmanaged.replace_all(&changed, b"_MTLUnmanaged$1").into_owned();
        let is_portable = contains(text, "os(Linux)") || contains(text, "canImport(Glibc)");
        if takes_mac_path(text, is_portable) {
            let has_mac = contains(text, "os(macOS)") || names_metal(text);
            let swapped = |found: &Captures| match &found[0] {
                b"os(Linux)" => "os(macOS)".to_owned(),
                b"arch(arm64)" if has_mac => {
                    format!("arch({})", if cfg!(target_arch = "x86_64") { "x86_64" } else { "arm64" })
                }
                b"arch(x86_64)" if has_mac => "arch(s390x)".to_owned(),
                b"os(macOS)" | b"os(OSX)" => "os(Linux)".to_owned(),
                other => String::from_utf8_lossy(other).into_owned(),
            };
            changed = self.system.replace_all(&changed, swapped).into_owned();
        }
        // Our modules have what compute code needs. Other code that can do without them is better off so.
        if names_metal(&self.optional.replace_all(text, b"")) {
            changed
        } else {
            self.optional.replace_all(&changed, b"false").into_owned()
        }
    }
}
