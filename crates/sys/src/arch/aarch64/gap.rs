//! Room for a few instructions that a branch reaches from the C library.
//!
//! LLVM alone is longer than a branch reaches, so the library may have no free address near it. But it is laid out for
//! the largest pages, which leaves a gap between its code and its data.

use std::ffi::c_void;
use std::ops::Range;

use libc::{Elf64_Ehdr, Elf64_Phdr};
use parking_lot::Mutex;

use crate::arch::room::{POOL, map_pool};
use crate::memory::page_size;

/// Four instructions.
const ROOM: usize = 16;

/// The address of new room near a function of the library. It must be written with `patch`.
pub fn take(function: usize) -> Option<usize> {
    static LEFT: Mutex<Option<Range<usize>>> = Mutex::new(None);
    let mut left = LEFT.lock();
    let left = left.get_or_insert_with(|| gap_after(function).unwrap_or_default());
    if left.len() < ROOM {
        *left = map_pool(Some(function)).map(|start| start..start + POOL)?;
    }
    left.start += ROOM;
    Some(left.start - ROOM)
}

fn gap_after(function: usize) -> Option<Range<usize>> {
    // SAFETY: all zeros is a valid `Dl_info`. A library starts with its header, which leads to those of its segments.
    let (base, headers) = unsafe {
        let mut library = std::mem::zeroed::<libc::Dl_info>();
        let base = (libc::dladdr(function as *const c_void, &mut library) != 0).then_some(library.dli_fbase)?;
        let Elf64_Ehdr { e_phoff, e_phnum, .. } = *base.cast();
        (base as usize, std::slice::from_raw_parts(base.add(e_phoff as usize).cast::<Elf64_Phdr>(), e_phnum.into()))
    };
    let loaded = headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
    let mut segments = loaded.map(|it| base + it.p_vaddr as usize..base + (it.p_vaddr + it.p_memsz) as usize);
    let (code, next) = (segments.find(|segment| segment.contains(&function))?, segments.next()?);
    let whole = code.end.next_multiple_of(page_size())..next.start - next.start % page_size();
    let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
    // SAFETY: the loader has reserved these pages, and put nothing there. As they are, they may lie past the file's end.
    let replace = || unsafe { libc::mmap(whole.start as *mut c_void, whole.len(), libc::PROT_NONE, kind, -1, 0) };
    (whole.is_empty() || replace() != libc::MAP_FAILED).then(|| code.end.next_multiple_of(ROOM)..whole.end)
}
