//! The calls of Core Foundation by which C reads a number, a string or a dictionary. Its objects are Foundation's.

use std::ffi::{c_char, c_void};
use std::ptr;

use super::{NSDictionary, NSNumber, NSString, description_of};
use crate::bridge::{AnyId, Id};
use crate::runtime::Raw;

/// As in `CFBase.h`.
const NUMBER: usize = 1;
const STRING: usize = 2;
const DICTIONARY: usize = 3;

/// # Safety
/// The pointer is null or an object.
unsafe fn object(raw: Raw) -> Option<AnyId> {
    // SAFETY: the caller promises the same.
    unsafe { Id::retain(raw) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn CFGetTypeID(value: Raw) -> usize {
    // SAFETY: the program passes an object.
    match unsafe { object(value) } {
        Some(it) if it.cast::<NSNumber>().is_some() => NUMBER,
        Some(it) if it.cast::<NSString>().is_some() => STRING,
        Some(it) if it.cast::<NSDictionary>().is_some() => DICTIONARY,
        _ => 0,
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn CFNumberGetValue(number: Raw, kind: isize, value: *mut c_void) -> u8 {
    // SAFETY: the program passes an object.
    let Some(number) = unsafe { object(number) }.and_then(|it| it.state::<NSNumber>().copied()) else { return 0 };
    let bytes = match kind {
        1 | 7 => Vec::from((number.integer() as i8).to_ne_bytes()),
        2 | 8 => (number.integer() as i16).to_ne_bytes().into(),
        3 | 9 => (number.integer() as i32).to_ne_bytes().into(),
        5 | 12 => (number.real() as f32).to_ne_bytes().into(),
        6 | 13 | 16 => number.real().to_ne_bytes().into(),
        _ => (number.integer() as i64).to_ne_bytes().into(),
    };
    // SAFETY: the program has room for the type that it names.
    unsafe { value.copy_from(bytes.as_ptr().cast(), bytes.len()) };
    1
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn CFStringGetCString(string: Raw, buffer: *mut c_char, size: isize, _encoding: u32) -> u8 {
    // SAFETY: the program passes an object.
    let text =
        unsafe { object(string) }.map(|it| description_of(Some(&it)) + "\0").filter(|it| it.len() as isize <= size);
    // SAFETY: the program has room for `size` bytes.
    text.map(|text| unsafe { buffer.copy_from(text.as_ptr().cast(), text.len()) }).is_some().into()
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn CFDictionaryGetValue(dictionary: Raw, key: Raw) -> Raw {
    // SAFETY: the program passes objects.
    let given = unsafe { object(dictionary).and_then(|it| it.cast::<NSDictionary>()).zip(object(key)) };
    given.and_then(|(all, key)| all.pairs().get(&key).map(Id::as_raw)).unwrap_or(ptr::null_mut())
}
