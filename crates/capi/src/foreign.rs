//! The pointers that C hands over, and the text that it is handed.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{self, NonNull};
use std::slice;

use metal_assay::{Error, Result};

use crate::object::{Object, expect, given};

/// Null, or UTF-8 that ends in a zero and lasts for the call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    pub fn lend(text: &CStr) -> Self {
        Self(text.as_ptr())
    }

    pub fn optional(self) -> Option<String> {
        // SAFETY: the header asks for null or a C string.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_string_lossy().into_owned())
    }

    pub fn get(self) -> Result<String> {
        self.optional().ok_or_else(|| null("a string"))
    }
}

/// Null, or UTF-8 that ends in a zero, for `assay_free_text`.
#[repr(transparent)]
pub struct OwnedText(*mut c_char);

impl Default for OwnedText {
    fn default() -> Self {
        Self(ptr::null_mut())
    }
}

impl From<String> for OwnedText {
    fn from(text: String) -> Self {
        Self(c_string(&text).into_raw())
    }
}

/// Frees a text that assay gave, if it is not null.
#[unsafe(no_mangle)]
pub extern "C" fn assay_free_text(text: OwnedText) {
    if !text.0.is_null() {
        // SAFETY: it came from `CString::into_raw`, and the caller gives it up.
        drop(unsafe { CString::from_raw(text.0) });
    }
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Memory that may be read during the call.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Bytes {
    start: *const c_void,
    length: usize,
}

impl Bytes {
    pub fn get(&self) -> Result<&[u8]> {
        // SAFETY: the header asks for that many readable bytes.
        unsafe { elements(self.start.cast(), self.length) }
    }
}

/// Memory that may be read and written during the call.
#[repr(C)]
pub struct MutableBytes {
    start: *mut c_void,
    length: usize,
}

impl MutableBytes {
    pub fn pointer(&self) -> Result<NonNull<[u8]>> {
        check_length::<u8>(self.length)?;
        let start = NonNull::new(self.start.cast()).ok_or_else(|| null("memory"))?;
        Ok(NonNull::slice_from_raw_parts(start, self.length))
    }

    pub fn get(&mut self) -> Result<&mut [u8]> {
        // SAFETY: the header asks for that many writable bytes.
        self.pointer().map(|mut bytes| unsafe { bytes.as_mut() })
    }
}

/// Null, or memory of a buffer.
#[derive(Default)]
#[repr(transparent)]
pub struct Pointer(Option<NonNull<c_void>>);

impl From<NonNull<u8>> for Pointer {
    fn from(pointer: NonNull<u8>) -> Self {
        Self(Some(pointer.cast()))
    }
}

/// An array of strings.
#[repr(C)]
pub struct Texts {
    start: *const Text,
    count: usize,
}

impl Texts {
    pub fn get<T: From<String>>(&self) -> Result<Vec<T>> {
        // SAFETY: the header asks for that many strings.
        unsafe { elements(self.start, self.count) }?.iter().map(|text| text.get().map(T::from)).collect()
    }
}

/// An array of objects.
#[repr(C)]
pub struct Objects {
    start: *const *const Object,
    count: usize,
}

impl Objects {
    /// Returns each as what `view` makes of it, which must be a `name`.
    pub fn each<T: ?Sized>(&self, name: &str, view: fn(&Object) -> Option<&T>) -> Result<Vec<&T>> {
        self.slice()?.iter().map(|&object| expect(object, name, view)).collect()
    }

    pub fn get<T: Clone + 'static>(&self) -> Result<Vec<T>> {
        self.slice()?.iter().map(|&object| given(object).cloned()).collect()
    }

    fn slice(&self) -> Result<&[Option<&Object>]> {
        // SAFETY: the header asks for that many live objects, and an optional reference is laid out as a pointer.
        unsafe { elements(self.start.cast(), self.count) }
    }
}

/// The value of a function constant, for its name or, if that is null, for its index.
#[repr(C)]
pub struct Constant {
    pub name: Text,
    pub index: u32,
    pub value: Bytes,
    /// Its `MTLDataType`, or 0 to check only its length.
    pub data_type: usize,
}

/// An `MTLFunctionConstantValues`.
#[repr(C)]
pub struct Constants {
    start: *const Constant,
    count: usize,
}

impl Constants {
    pub fn get(&self) -> Result<&[Constant]> {
        // SAFETY: the header asks for that many constants.
        unsafe { elements(self.start, self.count) }
    }
}

/// A function that is called exactly once, on any thread. `happened` is false if what it waits for never will.
#[repr(C)]
pub struct Handler {
    function: Option<unsafe extern "C" fn(context: *mut c_void, happened: bool)>,
    context: *mut c_void,
}

// SAFETY: the header says that any thread may call it.
unsafe impl Send for Handler {}
// SAFETY: a shared reference only gives the context, which any thread may use.
unsafe impl Sync for Handler {}

impl Handler {
    pub fn context(&self) -> *mut c_void {
        self.context
    }

    pub fn call(mut self) {
        self.finish(true);
    }

    fn finish(&mut self, happened: bool) {
        if let Some(function) = self.function.take() {
            // SAFETY: the caller gave the two together, and `take` makes this the only call.
            unsafe { function(self.context, happened) }
        }
    }
}

impl Drop for Handler {
    fn drop(&mut self) {
        self.finish(false);
    }
}

pub fn null(what: &str) -> Error {
    Error::Usage(format!("null is given for {what}"))
}

/// A negative count of the caller's arrives as a huge one.
fn check_length<T>(count: usize) -> Result<()> {
    let fits = std::alloc::Layout::array::<T>(count).is_ok();
    fits.then_some(()).ok_or_else(|| Error::Usage(format!("{} is not a valid length", count.cast_signed())))
}

/// # Safety
/// Unless `start` is null, `count` elements may be read there for `'a`.
pub unsafe fn elements<'a, T>(start: *const T, count: usize) -> Result<&'a [T]> {
    check_length::<T>(count)?;
    match (count, start.is_null()) {
        (0, _) => Ok(&[]),
        (_, true) => Err(null("memory")),
        // SAFETY: the caller promises it.
        (_, false) => Ok(unsafe { slice::from_raw_parts(start, count) }),
    }
}
