//! Finds the call by which this thread has entered this library.
//!
//! Each binding of a buffer asks for that, and the system's unwinder takes a microsecond for each frame, since it reads
//! the tables anew. This one keeps what it has read. It knows only our own image, which cannot be unloaded under it.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::LazyLock;

use addr2line::gimli::{BaseAddresses, EhFrameHdr, NativeEndian};
use framehop::{CacheNative, ExplicitModuleSectionInfo, FrameAddress, Module, Unwinder, UnwinderNative};
use parking_lot::Mutex;

use crate::arch::unwinding_registers;

struct OwnImage {
    code: Range<u64>,
    unwinder: UnwinderNative<&'static [u8], framehop::MayAllocateDuringUnwind>,
    cache: Mutex<CacheNative<framehop::MayAllocateDuringUnwind>>,
}

static OWN_IMAGE: LazyLock<Option<OwnImage>> = LazyLock::new(|| {
    unsafe extern "C" fn visit(image: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
        // SAFETY: the loader describes an image that is loaded, and `found` is the variable below.
        let (image, found) = unsafe { (&*image, &mut *found.cast::<Option<OwnImage>>()) };
        *found = OwnImage::new(image);
        found.is_some().into()
    }
    let mut found = None::<OwnImage>;
    // SAFETY: `visit` has the signature of the callback, and the variable outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
});

impl OwnImage {
    /// `None` for any other image.
    fn new(image: &libc::dl_phdr_info) -> Option<Self> {
        // SAFETY: the loader gives this many headers.
        let headers = unsafe { std::slice::from_raw_parts(image.dlpi_phdr, image.dlpi_phnum.into()) };
        let segments = |kind| {
            let of_kind = headers.iter().filter(move |header| header.p_type == kind);
            of_kind.map(|header| image.dlpi_addr + header.p_vaddr..image.dlpi_addr + header.p_vaddr + header.p_memsz)
        };
        let holding = |address: u64| segments(libc::PT_LOAD).find(|segment| segment.contains(&address));
        let code = holding(outside_caller as *const () as u64)?;
        // SAFETY: each range is a part of a segment of this image that holds tables, which nothing writes.
        let bytes = |range: &Range<u64>| unsafe {
            std::slice::from_raw_parts(range.start as *const u8, (range.end - range.start) as usize)
        };
        let index = segments(libc::PT_GNU_EH_FRAME).next()?;
        let bases = BaseAddresses::default().set_eh_frame_hdr(index.start);
        let parsed = EhFrameHdr::new(bytes(&index), NativeEndian).parse(&bases, size_of::<usize>() as u8).ok()?;
        let start = parsed.eh_frame_ptr().direct().ok()?;
        let table = start..holding(start)?.end;
        let in_file = |range: &Range<u64>| Some(range.start - image.dlpi_addr..range.end - image.dlpi_addr);
        let sections = ExplicitModuleSectionInfo {
            eh_frame_svma: in_file(&table),
            eh_frame: Some(bytes(&table)),
            eh_frame_hdr_svma: in_file(&index),
            eh_frame_hdr: Some(bytes(&index)),
            ..<_>::default()
        };
        let mut unwinder = UnwinderNative::new();
        unwinder.add_module(Module::new(String::new(), code.clone(), image.dlpi_addr, sections));
        Some(Self { code, unwinder, cache: <_>::default() })
    }
}

/// An address inside the innermost call on this thread's stack that other code has made to the image of this function.
///
/// `None` if that is not quick to tell. [`walk`](crate::stack::walk) then finds it.
#[inline(never)]
pub fn outside_caller() -> Option<usize> {
    let image = OWN_IMAGE.as_ref()?;
    let (mut cache, (pc, registers)) = (image.cache.try_lock()?, unwinding_registers());
    // SAFETY: only frames of this image are unwound. The compiler's tables for them lead to words of the stack alone.
    let mut read = |address: u64| Ok(unsafe { (address as *const u64).read() });
    let mut frames = image.unwinder.iter_frames(pc, registers, &mut cache, &mut read);
    let mut addresses = std::iter::from_fn(|| frames.next().ok()?).map(FrameAddress::address_for_lookup);
    addresses.find(|address| !image.code.contains(address)).map(|address| address as usize)
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;

    use crate::stack::{Image, walk};

    #[test]
    fn the_caller_is_the_one_that_the_systems_unwinder_finds() {
        let own = Image::containing(super::outside_caller as *const () as usize).unwrap();
        let is_outside =
            |address| if own.holds(address) { ControlFlow::Continue(()) } else { ControlFlow::Break(address) };
        let expected = walk(|frame| is_outside(frame.address));
        assert!(expected.is_some());
        assert_eq!([super::outside_caller(), super::outside_caller()], [expected; 2]);
    }
}
