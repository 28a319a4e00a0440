//! Memory for the few instructions that assay writes by itself.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr;

use libc::{PROT_EXEC, PROT_READ, PROT_WRITE};
use parking_lot::Mutex;

use super::native::REACH;
use crate::memory::pages_of;

/// Bytes that [`room_for_code`] gives.
pub const ROOM: usize = 64;
/// The bytes that are mapped at a time. As many protected ones follow them.
pub const POOL: usize = 64 << 10;

/// # Safety
/// The address is from [`room_for_code`], and the code fits.
pub unsafe fn put(address: usize, code: &[u8]) {
    // SAFETY: the room is writable, and nothing runs it yet.
    unsafe { ptr::copy_nonoverlapping(code.as_ptr(), address as *mut u8, code.len()) };
    publish(address..address + code.len());
}

/// Lets `write` change these bytes of a library's code. Their pages are then also free of checks of branch targets.
///
/// # Safety
/// The bytes are code that may be changed as `write` does.
pub unsafe fn patch(bytes: Range<usize>, write: impl FnOnce()) -> Option<()> {
    let pages = pages_of(&bytes);
    // SAFETY: the pages hold code, and can be run throughout.
    let allow = |access| unsafe { libc::mprotect(pages.start as *mut c_void, pages.len(), access) } == 0;
    allow(PROT_READ | PROT_WRITE | PROT_EXEC).then(write)?;
    publish(bytes);
    allow(PROT_READ | PROT_EXEC).then_some(())
}

/// Has all processors fetch these instructions anew. That takes nothing on x86-64.
fn publish(code: Range<usize>) {
    unsafe extern "C" {
        fn __clear_cache(start: usize, end: usize);
    }
    // SAFETY: the bytes are mapped, and the call changes none.
    unsafe { __clear_cache(code.start, code.end) };
}

/// Memory that can be written and run, and is never freed. A branch reaches it from `near`.
pub fn room_for_code(near: Option<usize>) -> Option<usize> {
    /// What is left of each.
    static POOLS: Mutex<Vec<Range<usize>>> = Mutex::new(Vec::new());

    let mut pools = POOLS.lock();
    let known = pools.iter().position(|pool| !pool.is_empty() && is_near(pool.start, near));
    let place = known.or_else(|| {
        let start = map_pool(near)?;
        pools.push(start..start + POOL);
        Some(pools.len() - 1)
    })?;
    pools[place].start += ROOM;
    Some(pools[place].start - ROOM)
}

/// The address of [`POOL`] new bytes of such memory.
pub fn map_pool(near: Option<usize>) -> Option<usize> {
    const STRIDE: usize = 4 << 20;
    let map = |hint: usize| {
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a mapping that is not fixed disturbs nothing, and only that mapping is changed or removed.
        unsafe {
            let start = Some(libc::mmap(hint as *mut c_void, 2 * POOL, libc::PROT_NONE, kind, -1, 0));
            let start = start.filter(|&start| start != libc::MAP_FAILED)?;
            let serves =
                is_near(start as usize, near) && libc::mprotect(start, POOL, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
            if !serves {
                libc::munmap(start, 2 * POOL);
            }
            serves.then_some(start as usize)
        }
    };
    let base = near.unwrap_or(0) / POOL * POOL;
    let hints = (STRIDE..REACH).step_by(STRIDE).flat_map(|distance| [base.saturating_sub(distance), base + distance]);
    std::iter::once(0).chain(hints).find_map(map)
}

fn is_near(address: usize, near: Option<usize>) -> bool {
    near.is_none_or(|near| near.abs_diff(address) < REACH)
}
