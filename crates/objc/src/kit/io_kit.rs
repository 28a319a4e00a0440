//! IOKit's registry, in which programs look for the number of the GPU's cores. It holds the GPU alone.

use std::ffi::{c_char, c_int, c_void};
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;

use crate::bridge::{AnyId, Argument, Id};
use crate::foundation::{NSDictionary, NSNumber, NSString};
use crate::runtime::Raw;
use crate::session::device;

const GPU: u32 = 1;
const CLASSES: [&str; 4] = ["IOAccelerator", "AGXAccelerator", "IOGPU", "IOGraphicsAccelerator2"];
const CLASS_KEY: &str = "IOProviderClass";

/// The iterators that have yet to give the GPU.
static PENDING: Mutex<Vec<u32>> = Mutex::new(Vec::new());
static NEXT: AtomicU32 = AtomicU32::new(GPU + 1);

fn text(text: &str) -> AnyId {
    Id::<NSString>::new(NSString::new(text.to_owned())).any()
}

fn properties() -> NSDictionary {
    let cores = assay_kit::system::gpu_core_count(device().options().device);
    let cores = cores.map(|count| (text("gpu-core-count"), Id::<NSNumber>::new(NSNumber::Integer(count.into())).any()));
    cores.into_iter().chain([(text("model"), text(&device().name()))]).collect()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn IOServiceMatching(class: *const c_char) -> Raw {
    // SAFETY: the program passes a string.
    let class = unsafe { std::ffi::CStr::from_ptr(class) }.to_string_lossy();
    Id::<NSDictionary>::new([(text(CLASS_KEY), text(&class))].into_iter().collect()).leak()
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn IOServiceGetMatchingService(_port: u32, matching: Raw) -> u32 {
    // SAFETY: the program gives up a dictionary, or passes null.
    let pairs = unsafe { Id::<NSDictionary>::adopt(matching) }.map(|it| it.pairs()).unwrap_or_default();
    if pairs.get(&text(CLASS_KEY)).is_some_and(|class| CLASSES.map(text).contains(class)) { GPU } else { 0 }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn IOServiceGetMatchingServices(port: u32, matching: Raw, iterator: &mut u32) -> c_int {
    *iterator = NEXT.fetch_add(1, Ordering::Relaxed);
    // SAFETY: the contract is the same.
    let is_found = unsafe { IOServiceGetMatchingService(port, matching) } == GPU;
    PENDING.lock().extend(is_found.then_some(*iterator));
    0
}

#[unsafe(no_mangle)]
extern "C" fn IOIteratorNext(iterator: u32) -> u32 {
    PENDING.lock().extract_if(.., |known| *known == iterator).next().map_or(0, |_| GPU)
}

#[unsafe(no_mangle)]
extern "C" fn IOObjectRelease(object: u32) -> c_int {
    IOIteratorNext(object);
    0
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn IORegistryEntryCreateCFProperty(entry: u32, key: Raw, _: *const c_void, _: u32) -> Raw {
    // SAFETY: the program passes a string object.
    let key = unsafe { AnyId::from_raw(key) }.ok().filter(|_| entry == GPU);
    key.and_then(|key| properties().pairs().swap_remove(&key)).map_or(ptr::null_mut(), Id::leak)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn IORegistryEntrySearchCFProperty(
    entry: u32,
    _plane: *const c_char,
    key: Raw,
    allocator: *const c_void,
    options: u32,
) -> Raw {
    // SAFETY: the contract is the same.
    unsafe { IORegistryEntryCreateCFProperty(entry, key, allocator, options) }
}

#[unsafe(no_mangle)]
extern "C" fn IORegistryEntryCreateCFProperties(entry: u32, all: &mut Raw, _: *const c_void, _: u32) -> c_int {
    *all = if entry == GPU { Id::<NSDictionary>::new(properties()).leak() } else { ptr::null_mut() };
    c_int::from(entry != GPU)
}
