//! The few functions of Mach, Core Foundation and the C library of macOS that compute programs call.

use std::ffi::{CStr, c_char, c_int, c_void};

use assay_kit::system::{Release, Value};

use crate::bridge::CText;
use crate::foundation::{NSDate, interned};
use crate::runtime::{Raw, objc_autorelease, objc_release, objc_retain};

const KERN_NO_SPACE: c_int = 3;

/// In seconds. This is also the clock of `GPUStartTime`.
pub fn uptime() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` may be written.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

/// The headers of Mach-O images, which programs only pass to `getsectiondata`.
#[unsafe(no_mangle)]
static _mh_execute_header: [u32; 8] = [0; 8];
#[unsafe(no_mangle)]
static _mh_dylib_header: [u32; 8] = [0; 8];

pub fn release() -> Release {
    Release::of(metal_assay::Profile::from_env())
}

/// Answers `@available`, given the text of its arguments.
#[unsafe(no_mangle)]
unsafe extern "C" fn assay_is_available(systems: *const c_char) -> c_int {
    // SAFETY: the macro that makes the call passes a string literal.
    let systems = unsafe { CStr::from_ptr(systems) }.to_string_lossy();
    let is_later = |system: &str| match system.split_whitespace().collect::<Vec<_>>()[..] {
        ["macOS" | "macos" | "macosx" | "macOSApplicationExtension", version] => {
            version.split(['.', '_']).map(|number| number.parse().unwrap_or(0)).gt(release().numbers)
        }
        _ => false,
    };
    c_int::from(!systems.split(',').any(is_later))
}

#[unsafe(no_mangle)]
extern "C" fn CACurrentMediaTime() -> f64 {
    uptime()
}

/// In nanoseconds.
#[unsafe(no_mangle)]
pub extern "C" fn mach_absolute_time() -> u64 {
    (uptime() * 1e9) as u64
}

#[unsafe(no_mangle)]
extern "C" fn mach_timebase_info(ratio: &mut [u32; 2]) -> c_int {
    *ratio = [1, 1];
    0
}

#[unsafe(no_mangle)]
extern "C" fn CFAbsoluteTimeGetCurrent() -> f64 {
    NSDate::now().0
}

#[unsafe(no_mangle)]
extern "C" fn vm_allocate(_task: u32, address: &mut *mut c_void, size: usize, _flags: c_int) -> c_int {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    *address = if size == 0 {
        std::ptr::null_mut()
    } else {
        // SAFETY: a new mapping disturbs nothing.
        unsafe { libc::mmap(std::ptr::null_mut(), size, access, kind, -1, 0) }
    };
    if *address == libc::MAP_FAILED { KERN_NO_SPACE } else { 0 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn vm_deallocate(_task: u32, address: *mut c_void, size: usize) -> c_int {
    // SAFETY: the program is done with these pages.
    c_int::from(size > 0 && unsafe { libc::munmap(address, size) } != 0)
}

#[unsafe(no_mangle)]
extern "C" fn arc4random() -> u32 {
    let mut bytes = [0; 4];
    // SAFETY: it writes at most these bytes.
    unsafe { libc::getrandom(bytes.as_mut_ptr().cast(), bytes.len(), 0) };
    u32::from_ne_bytes(bytes)
}

#[unsafe(no_mangle)]
extern "C" fn arc4random_uniform(bound: u32) -> u32 {
    let wide = u64::from(arc4random()) << 32 | u64::from(arc4random());
    wide.checked_rem(bound.into()).unwrap_or(0) as u32
}

#[unsafe(no_mangle)]
extern "C" fn pthread_main_np() -> c_int {
    // glibc 2.28 has no `gettid`.
    // SAFETY: these calls have no preconditions.
    c_int::from(unsafe { libc::syscall(libc::SYS_gettid) == libc::c_long::from(libc::getpid()) })
}

pub fn processor_count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sysctlbyname(
    name: *const c_char,
    value: *mut u8,
    length: &mut usize,
    _: *mut c_void,
    _: usize,
) -> c_int {
    // SAFETY: the program passes a string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    let bytes =
        Value::named(crate::session::device().options().device, &name).map(|it| it.to_bytes()).ok_or(libc::ENOENT);
    // SAFETY: `value` is null or has room for `length` bytes, and `errno` is this thread's.
    unsafe {
        match bytes
            .and_then(|bytes| if value.is_null() || bytes.len() <= *length { Ok(bytes) } else { Err(libc::ENOMEM) })
        {
            Ok(bytes) => {
                if !value.is_null() {
                    value.copy_from(bytes.as_ptr(), bytes.len());
                }
                *length = bytes.len();
                0
            }
            Err(code) => {
                assay_sys::c_library::set_errno(code);
                -1
            }
        }
    }
}

/// The calls of Core Foundation and dispatch that count references, as their objects are ordinary ones.
macro_rules! counting {
    ($($name:ident = $target:ident $(-> $result:ty)?,)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name(object: Raw) $(-> $result)? {
            // SAFETY: the contract is the same.
            unsafe { $target(object) }
        }
    )*};
}

counting! {
    CFRetain = objc_retain -> Raw,
    CFRelease = objc_release,
    CFAutorelease = objc_autorelease -> Raw,
    dispatch_retain = objc_retain -> Raw,
    dispatch_release = objc_release,
}

#[unsafe(no_mangle)]
extern "C" fn __CFStringMakeConstantString(text: CText) -> Raw {
    text.get().map_or(std::ptr::null_mut(), |text| interned(&text.to_string_lossy()).as_raw())
}
