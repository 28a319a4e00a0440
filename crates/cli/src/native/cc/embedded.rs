//! Files that a build embeds in its program, such as a library of kernels, in ELF's spelling.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

const NO_STACK: &str = ".section .note.GNU-stack, \"\", @progbits\n";

/// A copy of Mach-O assembly that embeds data.
pub fn for_elf(path: &Path, scratch: &Path) -> io::Result<Option<PathBuf>> {
    let is_assembly = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("s"));
    let text = if is_assembly { fs::read_to_string(path).unwrap_or_default() } else { String::new() };
    let is_section =
        |line: &str| line.trim_start().strip_prefix(".section").is_some_and(|rest| rest.trim_start().starts_with("__"));
    if !text.lines().any(is_section) || !text.contains(".incbin") {
        return Ok(None);
    }
    // C names have no underscore in front in ELF.
    let line = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        _ if is_section(line) => ".section .rodata\n".to_owned(),
        [".globl" | ".global", name] if name.starts_with('_') => format!(".globl {0}\n.set {0}, {name}\n", &name[1..]),
        _ => format!("{line}\n"),
    };
    // The object is named after it, and two inputs may have one name.
    let copy = tempfile::tempdir_in(scratch)?.keep().join(path.file_name().unwrap_or_default());
    fs::write(&copy, text.lines().map(line).collect::<String>() + NO_STACK).map(|()| Some(copy))
}

/// Assembly for the sections of `-sectcreate`, with the list of them that `mach-o/getsect.h` searches.
pub fn sections(sections: &[[String; 3]], scratch: &Path) -> io::Result<Option<PathBuf>> {
    if sections.is_empty() {
        return Ok(None);
    }
    let mut text = String::from(NO_STACK);
    for words in sections {
        let [segment, name, file] = words.each_ref().map(|word| word.replace('\\', r"\\").replace('"', "\\\""));
        let _ = writeln!(
            text,
            ".data\n1: .asciz \"{segment}\"\n2: .asciz \"{name}\"\n.balign 16\n3: .incbin \"{file}\"\n4:"
        );
        text += ".section assay_sections, \"aw\"\n.balign 8\n.quad 1b, 2b, 3b, 4b - 3b\n";
    }
    let path = scratch.join("sections.s");
    fs::write(&path, text).map(|()| Some(path))
}
