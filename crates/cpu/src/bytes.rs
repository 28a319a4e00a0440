//! Reads and writes of one lane's value, in an allocation or in the data of a service.

use assay_codegen::abi::Lanes;
use assay_engine::SIMD_WIDTH;

/// Where the bytes of an allocation are.
#[derive(Clone, Copy)]
pub struct Bytes {
    pub host: *mut u8,
    pub length: u64,
    pub is_writable: bool,
    /// Of a private variable, whose lanes are interleaved.
    pub granule: Option<u64>,
}

/// One lane's value, where each has `size` bytes.
pub fn get(data: &Lanes, lane: usize, size: u64) -> u64 {
    // SAFETY: there is room for 32 lanes of 8 bytes.
    unsafe { read(data.0.as_ptr().cast::<u8>().add(lane % SIMD_WIDTH * size as usize), size) }
}

pub fn set(data: &mut Lanes, lane: usize, size: u64, value: u64) {
    // SAFETY: as in `get`.
    unsafe { write(data.0.as_mut_ptr().cast::<u8>().add(lane % SIMD_WIDTH * size as usize), size, value) }
}

impl Bytes {
    fn interleaved(self, granule: u64, lane: usize, offset: u64) -> *mut u8 {
        self.host
            .wrapping_add(((offset / granule * SIMD_WIDTH as u64 + lane as u64) * granule + offset % granule) as usize)
    }

    /// # Safety
    /// The bytes are inside the allocation.
    #[inline]
    pub unsafe fn read(self, lane: usize, offset: u64, size: u64) -> u64 {
        // SAFETY: the caller's promise; a private variable has room for every lane.
        unsafe {
            let Some(granule) = self.granule else { return read(self.host.add(offset as usize), size) };
            (0..size).fold(0, |value, at| value | u64::from(*self.interleaved(granule, lane, offset + at)) << (at * 8))
        }
    }

    /// # Safety
    /// The bytes are inside the allocation, which is writable.
    #[inline]
    pub unsafe fn write(self, lane: usize, offset: u64, size: u64, value: u64) {
        // SAFETY: as in `read`.
        unsafe {
            let Some(granule) = self.granule else { return write(self.host.add(offset as usize), size, value) };
            (0..size).for_each(|at| *self.interleaved(granule, lane, offset + at) = (value >> (at * 8)) as u8);
        }
    }
}

/// # Safety
/// `size` is 1, 2, 4 or 8, and that many bytes are readable.
unsafe fn read(place: *const u8, size: u64) -> u64 {
    // SAFETY: the caller's promise.
    unsafe {
        match size {
            4 => place.cast::<u32>().read_unaligned().into(),
            2 => place.cast::<u16>().read_unaligned().into(),
            1 => place.read().into(),
            _ => place.cast::<u64>().read_unaligned(),
        }
    }
}

/// # Safety
/// `size` is 1, 2, 4 or 8, and that many bytes are writable.
unsafe fn write(place: *mut u8, size: u64, value: u64) {
    // SAFETY: the caller's promise.
    unsafe {
        match size {
            4 => place.cast::<u32>().write_unaligned(value as u32),
            2 => place.cast::<u16>().write_unaligned(value as u16),
            1 => place.write(value as u8),
            _ => place.cast::<u64>().write_unaligned(value),
        }
    }
}
