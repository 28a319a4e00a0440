//! The line of a Python program that calls through `ctypes`.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use metal_assay::Position;

type Object = *mut c_void;

macro_rules! api {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        /// The functions of the interpreter that has loaded this library.
        struct Api {
            $($name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        fn api() -> Option<&'static Api> {
            static API: OnceLock<Option<Api>> = OnceLock::new();
            // SAFETY: each has this signature in every Python that has it.
            let find = || unsafe {
                Some(Api { $($name: std::mem::transmute::<*mut c_void, Option<unsafe extern "C" fn($($parameter),*) $(-> $result)?>>(
                    libc::dlsym(libc::RTLD_DEFAULT, concat!(stringify!($name), "\0").as_ptr().cast()),
                )?,)* })
            };
            API.get_or_init(find).as_ref()
        }
    };
}

api! {
    Py_IsInitialized() -> c_int;
    PyGILState_Ensure() -> c_int;
    PyGILState_Release(c_int);
    PyGC_Disable() -> c_int;
    PyGC_Enable() -> c_int;
    PyThreadState_Get() -> Object;
    PyThreadState_GetFrame(Object) -> Object;
    PyFrame_GetBack(Object) -> Object;
    PyFrame_GetCode(Object) -> Object;
    PyFrame_GetLineNumber(Object) -> c_int;
    PyObject_GetAttrString(Object, *const c_char) -> Object;
    PyUnicode_AsUTF8(Object) -> *const c_char;
    PyErr_Clear();
    Py_DecRef(Object);
}

/// An address in the interpreter's code, if this process has one.
pub fn interpreter() -> Option<usize> {
    api().map(|api| api.Py_IsInitialized as usize)
}

/// Whether a call has come from Python. A program may link an interpreter and never start it.
static HAS_CALLED: AtomicBool = AtomicBool::new(false);

/// Whether the interpreter that has made calls no longer runs.
pub fn has_ended() -> bool {
    // SAFETY: it may be asked at any time.
    HAS_CALLED.load(Ordering::Relaxed) && api().is_some_and(|api| unsafe { (api.Py_IsInitialized)() } == 0)
}

/// Whether the file is a bridge, which sends every message of a program from the same few lines.
fn is_bridge(file: &str) -> bool {
    file.ends_with("/objc.py") || ["/metal_assay/", "-packages/torch/"].iter().any(|part| file.contains(part))
}

pub fn position() -> Option<Position> {
    let api = api()?;
    // SAFETY: the interpreter runs, this thread holds its lock meanwhile, and each new reference is dropped once.
    unsafe {
        if (api.Py_IsInitialized)() == 0 {
            return None;
        }
        HAS_CALLED.store(true, Ordering::Relaxed);
        let lock = (api.PyGILState_Ensure)();
        // A collection could release objects, and so enter the host model again while it holds locks.
        let collects = (api.PyGC_Disable)() != 0;
        let (mut frame, mut found) = ((api.PyThreadState_GetFrame)((api.PyThreadState_Get)()), None);
        while !frame.is_null() {
            let code = (api.PyFrame_GetCode)(frame);
            let name = (api.PyObject_GetAttrString)(code, c"co_filename".as_ptr());
            match (api.PyUnicode_AsUTF8)(name).as_ref().map(|text| CStr::from_ptr(text).to_string_lossy()) {
                Some(file) if is_bridge(&file) => {}
                Some(file) => {
                    found = Some(Position {
                        file: file.into(),
                        line: (api.PyFrame_GetLineNumber)(frame) as u32,
                        column: 1,
                    });
                }
                None => (api.PyErr_Clear)(),
            }
            let outer = if found.is_some() { std::ptr::null_mut() } else { (api.PyFrame_GetBack)(frame) };
            for object in [name, code, std::mem::replace(&mut frame, outer)] {
                (api.Py_DecRef)(object);
            }
        }
        if collects {
            (api.PyGC_Enable)();
        }
        (api.PyGILState_Release)(lock);
        found
    }
}
