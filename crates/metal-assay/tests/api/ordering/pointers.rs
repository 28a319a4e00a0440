//! The CPU's accesses through a pointer to a buffer.

use std::fs;
use std::ptr::NonNull;

use metal_assay::{Buffer, HeapType, Kind, ResourceOptions};

use super::fill;
use crate::support::Gpu;

/// Whole pages of any size.
const LENGTH: usize = 64 << 10;

#[repr(align(65536))]
struct Pages([u8; LENGTH]);

/// One of each kind.
const BUFFERS: [fn(&Gpu) -> Buffer; 4] = [
    |gpu| gpu.make_buffer(LENGTH).unwrap(),
    |gpu| gpu.make_mapped_buffer(LENGTH, ResourceOptions::default()).unwrap(),
    |gpu| gpu.heap(LENGTH, HeapType::Automatic).make_buffer(LENGTH).unwrap(),
    |gpu| {
        let mut pages = Box::new(Pages([0; _]));
        let bytes = NonNull::from(&mut pages.0[..]);
        // SAFETY: the box keeps the bytes in place.
        unsafe { gpu.make_buffer_with_bytes_no_copy(bytes, ResourceOptions::default(), pages) }.unwrap()
    },
];

#[test]
fn a_file_gets_its_bytes_and_only_those_in_flight_are_a_hazard() {
    for (make, length) in BUFFERS.into_iter().flat_map(|make| [(make, 5000), (make, 5001)]) {
        let (gpu, file) = (Gpu::new(), tempfile::NamedTempFile::new().unwrap());
        let (buffer, commands) = (make(&gpu), gpu.commands());
        fill(&commands, &buffer, 5000..5004, 1);
        commands.commit().unwrap();
        // SAFETY: the buffer is longer, and its work has run.
        let bytes = unsafe { NonNull::slice_from_raw_parts(buffer.as_ptr().unwrap(), length).as_mut() };
        bytes[..5000].fill(2);
        fs::write(&file, bytes).unwrap();
        assert_eq!(commands.wait_until_completed().is_ok(), length == 5000);
        assert_eq!(fs::read(&file).unwrap(), [&[2; 5000][..], &[1]].concat()[..length]);
        if length == 5000 { gpu.assert_clean() } else { drop(gpu.only(Kind::Hazard, &["the CPU reads", "1 byte"])) }
    }
}

#[test]
fn work_on_an_alias_counts() {
    for (byte, is_early) in [(31, false), (32, true)] {
        let gpu = Gpu::new();
        let (heap, commands) = (gpu.heap(LENGTH, HeapType::Placement), gpu.commands());
        let [low, high] = [0, 32].map(|offset| heap.make_buffer_with_offset(64, offset).unwrap());
        let pointer = low.as_ptr().unwrap();
        fill(&commands, &high, 0..4, 1);
        commands.commit().unwrap();
        // SAFETY: the buffer has the byte, and its work has run.
        assert_eq!(unsafe { pointer.add(byte).read_volatile() }, u8::from(is_early));
        assert_eq!(commands.wait_until_completed().is_err(), is_early);
    }
}

#[test]
fn pages_that_are_too_many_to_protect_apart_are_still_told_apart() {
    const PAGES: usize = 600;
    let (gpu, shift) = (Gpu::new(), assay_sys::memory::page_size().ilog2());
    let (buffer, commands) = (gpu.make_buffer(PAGES << shift).unwrap(), gpu.commands());
    let pointer = buffer.as_ptr().unwrap();
    // SAFETY: the buffer has the page, and its work has run.
    let read = |page: usize| unsafe { pointer.add(page << shift).read_volatile() };
    super::blit(&commands, |encoder| {
        (0..PAGES).step_by(2).for_each(|page| encoder.fill(&buffer, page << shift..(page << shift) + 1, 1));
    });
    commands.commit().unwrap();
    assert!((1..PAGES).step_by(2).all(|page| read(page) == 0));
    gpu.assert_clean();
    assert_eq!(read(300), 1);
    gpu.only(Kind::Hazard, &[]);
}
