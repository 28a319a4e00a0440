//! Metal's plain structures, and their conversions to and from the model's.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::NonNull;

use metal_assay::raw::{SizeAndAlign, SwizzleChannels};
use metal_assay::{ImageLayout, Region, Size, TextureSwizzle};

use crate::bridge::plain;
use crate::foundation::NSRange;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct MTLSize([usize; 3]);

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct MTLOrigin(pub [usize; 3]);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct MTLRegion(pub MTLOrigin, pub MTLSize);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct MTLResourceID(u64);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct MTLSizeAndAlign(usize, usize);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct MTLTextureSwizzleChannels([u8; 4]);

impl Default for MTLTextureSwizzleChannels {
    fn default() -> Self {
        SwizzleChannels::from(TextureSwizzle::IDENTITY).into()
    }
}

#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Pointer(*mut c_void);

plain! {
    MTLSize = "MTLSize", "{?=QQQ}";
    MTLOrigin = "MTLOrigin", "{?=QQQ}";
    MTLRegion = "MTLRegion", "{?={?=QQQ}{?=QQQ}}";
    MTLResourceID = "MTLResourceID", "{MTLResourceID=Q}";
    MTLSizeAndAlign = "MTLSizeAndAlign", "{?=QQ}";
    MTLTextureSwizzleChannels = "MTLTextureSwizzleChannels", "{?=CCCC}";
    Pointer = "void *", "^v";
}

macro_rules! conversions {
    ($($value:ident: $from:ty => $to:ty = $converted:expr;)*) => {$(
        impl From<$from> for $to {
            fn from($value: $from) -> Self {
                $converted
            }
        }
    )*};
}

conversions! {
    size: MTLSize => Size = size.0.into();
    size: Size => MTLSize = Self(size.into());
    range: NSRange => Range<usize> = range.range();
    swizzle: MTLTextureSwizzleChannels => SwizzleChannels = Self(swizzle.0);
    swizzle: SwizzleChannels => MTLTextureSwizzleChannels = Self(swizzle.0);
    id: u64 => MTLResourceID = Self(id);
    id: MTLResourceID => u64 = id.0;
    room: SizeAndAlign => MTLSizeAndAlign = Self(room.size, room.align);
    pointer: NonNull<u8> => Pointer = Self(pointer.as_ptr().cast());
}

pub fn region(level: usize, slice: usize, origin: MTLOrigin, size: MTLSize) -> Region {
    Region { level, slice, origin: origin.0, size: size.into() }
}

pub fn layout(offset: usize, bytes_per_row: usize, bytes_per_image: usize) -> ImageLayout {
    ImageLayout { offset, bytes_per_row, bytes_per_image }
}
