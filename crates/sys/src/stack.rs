//! Walks this thread's stack, and finds the image and the source lines of an address in code.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::ControlFlow;

use addr2line::Loader;
use parking_lot::Mutex;

type Visit<'a> = &'a mut dyn FnMut(Frame, usize) -> bool;

#[expect(improper_ctypes, reason = "the unwinder only hands the closure back")]
unsafe extern "C" {
    fn _Unwind_Backtrace(step: extern "C" fn(*mut c_void, &mut Visit<'_>) -> c_int, visit: &mut Visit<'_>) -> c_int;
    fn _Unwind_GetIPInfo(frame: *mut c_void, is_exact: &mut c_int) -> usize;
    fn _Unwind_GetCFA(frame: *mut c_void) -> usize;
    fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
    fn _Unwind_FindEnclosingFunction(address: usize) -> usize;
}

/// A call that has not returned.
#[derive(Clone, Copy)]
pub struct Frame {
    /// An address inside the instruction that it is at, which is a call unless a signal has interrupted it.
    pub address: usize,
    /// Where its function starts.
    pub function: usize,
}

/// Visits the frames, the innermost first, until `visit` breaks. It allocates nothing.
///
/// The unwinder is called directly, as only it tells an interrupted frame from one that has made a call.
pub fn walk<R>(mut visit: impl FnMut(Frame) -> ControlFlow<R>) -> Option<R> {
    extern "C" fn step(frame: *mut c_void, visit: &mut Visit<'_>) -> c_int {
        const CONTINUE: c_int = 0;
        const STOP: c_int = 4;
        let mut is_exact = 0;
        // SAFETY: the unwinder has just passed this frame.
        let (address, function, stack) =
            unsafe { (_Unwind_GetIPInfo(frame, &mut is_exact), _Unwind_GetRegionStart(frame), _Unwind_GetCFA(frame)) };
        // A return address may already belong to the next line.
        let address = address.saturating_sub(usize::from(is_exact == 0));
        if visit(Frame { address, function }, stack) { STOP } else { CONTINUE }
    }
    let (mut result, mut last) = (None, None);
    let mut is_done = |frame: Frame, stack| {
        // A wrong unwind table can make a frame its own caller.
        if last.replace((frame.address, stack)) == Some((frame.address, stack)) {
            return true;
        }
        result = visit(frame).break_value();
        result.is_some()
    };
    // SAFETY: `step` only reads the frames, and the closure outlives the call.
    unsafe { _Unwind_Backtrace(step, &mut (&mut is_done as Visit<'_>)) };
    result
}

/// Where the function that holds this address starts, or 0.
pub(crate) fn function_at(address: usize) -> usize {
    // SAFETY: it only reads the tables of the loaded images. It takes a return address.
    unsafe { _Unwind_FindEnclosingFunction(address + 1) }
}

/// A program or a library that is loaded. It is the start of glibc's `link_map`.
#[repr(C)]
pub struct Image {
    bias: usize,
    path: *const c_char,
}

/// A place in a source file. Its numbers are 0 where they are not known.
pub struct Line {
    /// The path that the compiler recorded.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1.
    pub column: u32,
}

/// The debug information that has been read, by the image's path.
struct DebugInfo(BTreeMap<String, Option<Loader>>);

// SAFETY: a loader's counted references never leave it, and the lock lets one thread at a time use it.
unsafe impl Send for DebugInfo {}

static DEBUG_INFO: Mutex<DebugInfo> = Mutex::new(DebugInfo(BTreeMap::new()));

impl Image {
    /// The image of an address in running code.
    pub fn containing(address: usize) -> Option<&'static Self> {
        const RTLD_DL_LINKMAP: c_int = 2;
        // SAFETY: both results have room. An image that holds running code stays loaded.
        unsafe {
            let (mut info, mut image) = (std::mem::zeroed(), std::ptr::null_mut());
            libc::dladdr1(address as *const c_void, &mut info, &mut image, RTLD_DL_LINKMAP);
            image.cast::<Self>().as_ref()
        }
    }

    /// Whether the address lies in this image.
    pub fn holds(&self, address: usize) -> bool {
        Self::containing(address).is_some_and(|image| std::ptr::eq(image, self))
    }

    /// The file that it was loaded from.
    pub fn path(&self) -> String {
        // SAFETY: the loader keeps a name for each image, which is empty for the executable.
        match unsafe { CStr::from_ptr(self.path) }.to_string_lossy() {
            path if path.is_empty() => std::env::current_exe().unwrap_or_default().display().to_string(),
            path => path.into_owned(),
        }
    }

    /// An address as the image's file has it.
    pub fn offset(&self, address: usize) -> usize {
        address - self.bias
    }

    /// A line for each call that is inlined at an address, the innermost first. There are none without debug information.
    pub fn lines_at(&self, address: usize) -> Vec<Line> {
        let (mut known, mut lines) = (DEBUG_INFO.lock(), Vec::new());
        let loader = known.0.entry(self.path()).or_insert_with_key(|path| Loader::new(path).ok());
        let mut frames = loader.as_ref().and_then(|loader| loader.find_frames(self.offset(address) as u64).ok());
        while let Some(frame) = frames.as_mut().and_then(|frames| frames.next().ok()?) {
            lines.extend(frame.location.and_then(|at| {
                Some(Line { file: at.file?.to_owned(), line: at.line.unwrap_or(0), column: at.column.unwrap_or(0) })
            }));
        }
        lines
    }
}
