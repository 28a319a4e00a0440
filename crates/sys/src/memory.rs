//! Pages: their protection, and mappings of the same pages at two addresses.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libc::{PROT_NONE, PROT_READ, PROT_WRITE};

/// The bytes that the system protects as one: 4, 16 or 64 KiB. A signal handler may ask.
pub fn page_size() -> usize {
    static SIZE: AtomicUsize = AtomicUsize::new(0);
    if SIZE.load(Relaxed) == 0 {
        // SAFETY: it only reads a variable of the C library.
        SIZE.store(unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize, Relaxed);
    }
    SIZE.load(Relaxed)
}

/// The whole pages that hold these bytes.
pub fn pages_of(bytes: &Range<usize>) -> Range<usize> {
    let within = page_size() - 1;
    bytes.start & !within..bytes.end.saturating_add(within) & !within
}

/// What a thread may do to a page.
#[derive(Clone, Copy)]
pub enum Permission {
    /// Each access faults.
    None,
    /// A write faults.
    Read,
    /// No access faults.
    ReadWrite,
}

/// Sets the permission of whole pages.
///
/// # Safety
/// The faults and the system calls that then meet them are handled.
pub unsafe fn protect(pages: Range<usize>, permission: Permission) {
    let flags = match permission {
        Permission::None => PROT_NONE,
        Permission::Read => PROT_READ,
        Permission::ReadWrite => PROT_READ | PROT_WRITE,
    };
    if !pages.is_empty() {
        // SAFETY: the caller has seen to what follows from it.
        unsafe { libc::mprotect(pages.start as *mut c_void, pages.len(), flags) };
    }
}

/// Whether the kernel lets this thread read the page at an address. A futex call tells without a fault.
#[cfg(target_os = "linux")]
pub fn is_readable(address: usize) -> bool {
    probe(address, libc::FUTEX_CMP_REQUEUE, 0)
}

/// Whether the kernel lets this thread write the page at an address.
#[cfg(target_os = "linux")]
pub fn is_writable(address: usize) -> bool {
    probe(address, libc::FUTEX_WAKE_OP, libc::FUTEX_OP(libc::FUTEX_OP_ADD, 0, libc::FUTEX_OP_CMP_EQ, 0))
}

#[cfg(target_os = "linux")]
fn probe(address: usize, operation: i32, operand: i32) -> bool {
    let (word, operation) = (address & !3, operation | libc::FUTEX_PRIVATE_FLAG);
    // SAFETY: the one operation compares a word and the other adds 0 to it, and neither blocks.
    let result = unsafe { libc::syscall(libc::SYS_futex, word, operation, 0usize, 0usize, word, operand) };
    result >= 0 || std::io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
}

/// Asks for huge pages where whole ones fit into these bytes. That changes no contents, and may be ignored.
pub fn ask_for_huge_pages(bytes: Range<usize>) {
    const HUGE_PAGE: usize = 2 << 20;
    let pages = bytes.start.next_multiple_of(HUGE_PAGE)..bytes.end / HUGE_PAGE * HUGE_PAGE;
    if !pages.is_empty() {
        #[cfg(target_os = "linux")]
        // SAFETY: the advice has no effect that a program can see.
        unsafe {
            libc::madvise(pages.start as *mut c_void, pages.len(), libc::MADV_HUGEPAGE)
        };
    }
}

/// Zeroed pages, which are unmapped when it is dropped.
pub struct Mapping {
    start: usize,
    length: usize,
}

impl Mapping {
    /// Two mappings of the same new pages.
    #[cfg(target_os = "linux")]
    pub fn pair(length: usize) -> Option<(Self, Self)> {
        use std::fs::File;
        use std::os::fd::{AsRawFd, FromRawFd};
        use std::ptr;

        let mapping = |start: *mut c_void| (start != libc::MAP_FAILED).then(|| Self { start: start as usize, length });
        let map = |kind, file| {
            // SAFETY: a new mapping disturbs nothing.
            mapping(unsafe {
                libc::mmap(ptr::null_mut(), length, PROT_READ | PROT_WRITE, libc::MAP_SHARED | kind, file, 0)
            })
        };
        let first = map(libc::MAP_ANONYMOUS, -1)?;
        // SAFETY: an old size of 0 asks for a second mapping, and leaves the first.
        let second = unsafe { libc::mremap(first.start as *mut c_void, 0, length, libc::MREMAP_MAYMOVE) };
        if let Some(second) = mapping(second) {
            return Some((first, second));
        }
        // qemu, which runs a container of the other processor, lacks that. A file's size may be limited, so it comes second.
        // SAFETY: the name is terminated, and nothing else owns the new descriptor.
        let file = unsafe {
            File::from_raw_fd(Some(libc::memfd_create(c"assay".as_ptr(), libc::MFD_CLOEXEC)).filter(|&made| made >= 0)?)
        };
        file.set_len(length as u64).ok()?;
        map(0, file.as_raw_fd()).zip(map(0, file.as_raw_fd()))
    }

    /// Only Linux checks a host's accesses through a mapping of its own.
    #[cfg(not(target_os = "linux"))]
    pub fn pair(_: usize) -> Option<(Self, Self)> {
        None
    }

    /// Its first byte.
    pub fn start(&self) -> NonNull<u8> {
        NonNull::new(self.start as *mut u8).expect("nothing is mapped at 0")
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: its owner is gone, and nobody may use its bytes.
        unsafe { libc::munmap(self.start as *mut c_void, self.length) };
    }
}
