//! Opens the pages that a system call is given, and checks the bytes that it has moved.

use std::ops::Range;

use assay_sys::Access;
use assay_sys::memory::page_size;
use assay_sys::system_calls::{self, Watcher};

use super::pages::{self, Freed, Pin};

/// Must come before a page is protected, and should come before a call blocks on it. Gives whether it has worked.
pub(super) fn prepare() -> bool {
    system_calls::intercept::<Guard>()
}

struct Guard;

impl Watcher for Guard {
    type Pin = Pin;

    fn pin(bytes: &Range<usize>) -> Option<Pin> {
        Pin::new(bytes)
    }

    fn touched(access: Access, bytes: Range<usize>) {
        super::check(access, bytes);
    }

    fn unmapping(bytes: Range<usize>) {
        free(bytes, Freed::IfProtected);
    }

    fn wants_frees() -> bool {
        pages::has_lent_regions()
    }

    fn freeing(block: Range<usize>) {
        if block.len() >= page_size() {
            free(block, Freed::Always);
        }
    }
}

fn free(bytes: Range<usize>, which: Freed) {
    if pages::may_be_watched(&bytes) {
        pages::table_if_free().map(|mut table| table.free(bytes, which));
    }
}
