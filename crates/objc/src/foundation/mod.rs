//! The parts of Foundation that compute programs use.

mod array;
mod core;
mod data;
mod dictionary;
mod error;
mod files;
mod format;
mod locks;
mod number;
mod object;
mod process;
mod scanner;
mod set;
mod string;

pub use self::data::{Deallocator, NSData};
pub use self::dictionary::NSDictionary;
pub use self::error::{INVALID_ARGUMENT, NSError, raise};
pub use self::files::{NSBundle, NSURL, attempt, read_file, write_file};
pub use self::locks::monitor_of;
pub use self::number::NSNumber;
pub use self::object::{NSObject, description_of};
pub use self::process::NSDate;
pub(crate) use self::string::strings;
pub use self::string::{Literal, NSString, interned, literal_state};
use crate::bridge::{AnyId, Argument, Failure, Result, enumeration, plain, returned_as_object};
use crate::runtime::Raw;

pub const NOT_FOUND: usize = isize::MAX as usize;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct NSRange {
    pub location: usize,
    pub length: usize,
}

plain!(NSRange = "NSRange", "{_NSRange=QQ}";);

impl NSRange {
    pub fn range(self) -> std::ops::Range<usize> {
        self.location..self.location.saturating_add(self.length)
    }

    /// Raises an exception unless it lies in something of this length.
    fn within(self, length: usize) -> Result<std::ops::Range<usize>> {
        let range = self.range();
        if range.end <= length {
            Ok(range)
        } else {
            Err(Failure::Exception("NSRangeException", format!("{range:?} is outside 0..{length}")))
        }
    }
}

fn index_within(index: usize, length: usize) -> Result<usize> {
    NSRange { location: index, length: 1 }.within(length).map(|range| range.start)
}

enumeration! {
    enum NSComparisonResult as "NSOrdered": isize { Ascending = -1, Same = 0, Descending = 1 }
}

impl From<std::cmp::Ordering> for NSComparisonResult {
    fn from(ordering: std::cmp::Ordering) -> Self {
        Self(ordering as isize)
    }
}

/// Objects under the name of a collection's type parameter.
macro_rules! parameters {
    ($($name:ident)*) => {$(
        pub struct $name(AnyId);
        returned_as_object!($name, stringify!($name), |wrapped: $name| wrapped.0);
        impl Argument for $name {
            unsafe fn from_raw(raw: Raw) -> Result<Self> {
                // SAFETY: the caller promises the same.
                unsafe { AnyId::from_raw(raw) }.map(Self)
            }
        }
    )*};
}

parameters!(ObjectType KeyType);

fn unwrapped(objects: Vec<ObjectType>) -> impl Iterator<Item = AnyId> {
    objects.into_iter().map(|object| object.0)
}
