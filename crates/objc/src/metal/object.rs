//! What the objects of a device share: a label, and the object that made them.

use super::device::MTLCreateSystemDefaultDevice;
use super::prelude::*;
use crate::foundation::NSString;

// The addresses of these are the keys of attached objects.
static LABEL: u8 = 0;
static MAKER: u8 = 0;

/// What Metal declares anew in each protocol.
pub struct MTLDeviceObject;

#[class(MTLDeviceObject: NSObject, protocol)]
impl MTLDeviceObject {
    fn device(_this: AnyId) -> Id<MTLDevice> {
        MTLCreateSystemDefaultDevice()
    }
    fn label(this: AnyId) -> Option<Id<NSString>> {
        label_of(&this)
    }
    fn setLabel(this: AnyId, label: Option<String>) {
        labelled(this, label);
    }
}

pub fn label_of(object: &AnyId) -> Option<Id<NSString>> {
    object.attached(&raw const LABEL as usize)?.cast()
}

/// Gives an object a label, which reports use if it is a resource.
pub fn labelled<T>(object: Id<T>, label: Option<String>) -> Id<T> {
    if let (Some(label), Some(allocation)) = (&label, object.cast()) {
        MTLAllocation::model(&allocation).iter().for_each(|allocation| allocation.set_label(label));
    }
    object.attach(&raw const LABEL as usize, label.map(|label| Id::<NSString>::new(NSString::new(label)).any()));
    object
}

/// Makes an object keep the one that made it, such as a heap or a queue.
pub fn with_maker<T, U>(object: Id<T>, maker: &Id<U>) -> Id<T> {
    object.attach(&raw const MAKER as usize, Some(maker.clone().any()));
    object
}

/// Returns the nearest object of a class among an object's maker, that one's maker, and so on.
pub fn maker_of<T: Described>(object: &AnyId) -> Option<Id<T>> {
    let maker = object.attached(&raw const MAKER as usize)?;
    maker.cast().or_else(|| maker_of(&maker))
}
