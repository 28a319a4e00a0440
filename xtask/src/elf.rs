//! Edits what a linked program or library asks of the loader, in place.

use std::collections::BTreeSet;
use std::ffi::CStr;
use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use object::elf::{DT_NEEDED, Dyn64, STB_WEAK, Sym64, VER_NDX_GLOBAL, Vernaux, Verneed, Versym};
use object::read::elf::ElfFile64;
use object::{LittleEndian as Le, Object, ObjectSection, Pod};

/// A library that is linked but never called: the start of its name, and those of its symbols.
pub type Unused = (&'static str, &'static [&'static str]);

/// Takes away the need for the `unused` libraries, and for each symbol version that `is_too_new`. A symbol of the former
/// becomes weak, and one of the latter takes any version.
///
/// Nothing may change its size, so each entry that has to go becomes a copy of one that stays.
pub fn relax_imports(path: &Path, unused: &[Unused], is_too_new: impl Fn(&str) -> bool) -> Result<()> {
    let mut bytes = fs::read(path)?;
    let file = ElfFile64::<Le>::parse(&*bytes)?;
    let section = |name| -> Result<Range<usize>> {
        let (start, size) = file.section_by_name(name).and_then(|it| it.file_range()).context(name)?;
        Ok(start as usize..(start + size) as usize)
    };
    let (dynamic, symbols, versions) = (section(".dynamic")?, section(".dynsym")?, section(".gnu.version")?);
    let (first_need, strings) = (section(".gnu.version_r")?.start, bytes[section(".dynstr")?].to_vec());
    let text = |at: u64| CStr::from_bytes_until_nul(&strings[at as usize..]).map_or("", |it| it.to_str().unwrap_or(""));
    let is_unused = |library: u64| unused.iter().any(|(start, _)| text(library).starts_with(start));

    let needs = needs(&mut bytes, first_need);
    let stays = |it: &&Need| !is_unused(it.library.into()) && !is_too_new(text(it.version.vna_name.get(Le).into()));
    let of_libc = needs.iter().filter(stays).find(|it| text(it.library.into()) == "libc.so.6");
    let of_libc = of_libc.with_context(|| format!("{} needs no old version of libc", path.display()))?;
    let mut dropped = BTreeSet::new();
    for need in needs.iter().filter(|it| !stays(it)) {
        let model = needs.iter().filter(stays).find(|it| it.library == need.library).unwrap_or(of_libc);
        at::<Verneed<Le>>(&mut bytes, need.library_at).vn_file.set(Le, model.library);
        let version = at::<Vernaux<Le>>(&mut bytes, need.version_at);
        (version.vna_name, version.vna_hash) = (model.version.vna_name, model.version.vna_hash);
        dropped.insert(version.vna_other.get(Le));
    }
    for version in all::<Versym<Le>>(&mut bytes[versions]).iter_mut().filter(|it| dropped.contains(&it.0.get(Le))) {
        version.0.set(Le, VER_NDX_GLOBAL);
    }
    for symbol in all::<Sym64<Le>>(&mut bytes[symbols]).iter_mut().filter(|it| it.st_shndx.get(Le) == 0) {
        let name = text(symbol.st_name.get(Le).into());
        if unused.iter().flat_map(|(_, starts)| *starts).any(|start| name.starts_with(start)) {
            symbol.set_st_info(STB_WEAK, symbol.st_type());
        }
    }
    for entry in all::<Dyn64<Le>>(&mut bytes[dynamic]) {
        if entry.d_tag.get(Le) == u64::from(DT_NEEDED) && is_unused(entry.d_val.get(Le)) {
            entry.d_val.set(Le, of_libc.library.into());
        }
    }
    Ok(fs::write(path, bytes)?)
}

/// One version that is asked of one library, with the places of both in the file.
struct Need {
    library: u32,
    library_at: usize,
    version: Vernaux<Le>,
    version_at: usize,
}

fn needs(bytes: &mut [u8], mut library_at: usize) -> Vec<Need> {
    let mut needs = Vec::new();
    loop {
        let library = *at::<Verneed<Le>>(bytes, library_at);
        let mut version_at = library_at + library.vn_aux.get(Le) as usize;
        for _ in 0..library.vn_cnt.get(Le) {
            let version = *at::<Vernaux<Le>>(bytes, version_at);
            needs.push(Need { library: library.vn_file.get(Le), library_at, version, version_at });
            version_at += version.vna_next.get(Le) as usize;
        }
        match library.vn_next.get(Le) {
            0 => return needs,
            step => library_at += step as usize,
        }
    }
}

fn at<T: Pod>(bytes: &mut [u8], offset: usize) -> &mut T {
    &mut all(&mut bytes[offset..offset + size_of::<T>()])[0]
}

fn all<T: Pod>(bytes: &mut [u8]) -> &mut [T] {
    object::pod::slice_from_all_bytes_mut(bytes).expect("a table has whole entries")
}
