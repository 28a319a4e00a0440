//! What libraries that also draw to a window link to, though their compute code never uses it.

use crate::foundation::strings;
use crate::runtime::Raw;
use crate::session::refuse_and_exit;

strings! {
    NSKeyValueChangeNewKey = "new",
    kCGColorSpaceDisplayP3 = "kCGColorSpaceDisplayP3",
    kCGColorSpaceExtendedDisplayP3 = "kCGColorSpaceExtendedDisplayP3",
    kCGColorSpaceExtendedLinearSRGB = "kCGColorSpaceExtendedLinearSRGB",
    kCGColorSpaceExtendedSRGB = "kCGColorSpaceExtendedSRGB",
    kCGColorSpaceITUR_2100_HLG = "kCGColorSpaceITUR_2100_HLG",
    kCGColorSpaceITUR_2100_PQ = "kCGColorSpaceITUR_2100_PQ",
    kCGColorSpaceSRGB = "kCGColorSpaceSRGB",
}

#[unsafe(no_mangle)]
extern "C" fn CGColorSpaceCreateWithName(_name: Raw) -> Raw {
    refuse_and_exit("a colour space of Core Graphics")
}
