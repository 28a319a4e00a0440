//! The private compiler service, which some hosts call in the place of `newLibraryWithSource:`.
//!
//! What it "compiles" is an archive of the source, which comes back through `newLibraryWithData:`.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use metal_assay::{CompileOptions, SourceArchive};

use crate::runtime::BlockLayout;
use crate::session;

const COMPILE: c_int = 13;

type Reply = unsafe extern "C" fn(*mut BlockLayout, c_int, *const u8, usize, *const c_char);

#[unsafe(no_mangle)]
extern "C" fn MTLCodeGenServiceCreate(_name: *const c_char) -> *mut c_void {
    ptr::dangling_mut()
}

#[unsafe(no_mangle)]
extern "C" fn MTLCodeGenServiceDestroy(_service: *mut c_void) {}

/// A request is two lengths, then the source and the command line, each ended by NUL.
fn compile(request: &[u8]) -> Option<Vec<u8>> {
    let (lengths, texts) = request.split_first_chunk::<16>()?;
    let (source, flags) = texts.split_at_checked(usize::from_le_bytes(*lengths.first_chunk()?))?;
    let [source, flags] = [source, flags].map(|text| String::from_utf8_lossy(text).trim_end_matches('\0').to_owned());
    let options = CompileOptions::of_flags(flags.split_whitespace()).ok()?;
    // The third and fourth numbers are the lengths of this header and of the warnings.
    let header = [0u32, 0, 16, 0].map(u32::to_le_bytes).concat();
    Some([header, SourceArchive::of_text(&source, &options).to_bytes().ok()?].concat())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn MTLCodeGenServiceBuildRequest(
    _service: *mut c_void,
    _: *mut c_void,
    kind: c_int,
    request: *const u8,
    length: usize,
    reply: *mut BlockLayout,
) {
    // SAFETY: the host passes this many bytes, and a block that may be no more than its function, so it is not copied.
    unsafe {
        let Some(library) = (kind == COMPILE).then(|| compile(std::slice::from_raw_parts(request, length))).flatten()
        else {
            session::refuse_and_exit(&format!("this request of type {kind} to `MTLCodeGenServiceBuildRequest`"))
        };
        let invoke = std::mem::transmute::<*const (), Reply>((&raw const (*reply).invoke).read());
        invoke(reply, 0, library.as_ptr(), library.len(), ptr::null());
    }
}
