//! The listeners and the handles of shared events.

use super::object::label_of;
use super::prelude::*;
use crate::caller::call_back;
use crate::dispatch::OS_dispatch_queue;
use crate::foundation::NSString;
use crate::runtime::with_pool;

#[category]
impl MTLSharedEvent {
    fn notifyListener(
        this: Id<MTLSharedEvent>,
        listener: Id<MTLSharedEventListener>,
        atValue: u64,
        block: Block<(Id<MTLSharedEvent>, u64)>,
    ) {
        let event = this.clone();
        let submit = move || with_pool(|| listener.0.submit(move || drop(block.call(event, atValue))));
        this.0.notify(atValue, move || call_back(submit));
    }
    fn newSharedEventHandle(this: Id<MTLSharedEvent>) -> MTLSharedEventHandle {
        MTLSharedEventHandle(this)
    }
}

/// It cannot be archived, so it stays in its process.
pub struct MTLSharedEventHandle(pub Id<MTLSharedEvent>);

#[class(MTLSharedEventHandle: NSObject)]
impl MTLSharedEventHandle {
    fn label(&self) -> Option<Id<NSString>> {
        label_of(&self.0.clone().any())
    }
}

pub struct MTLSharedEventListener(Id<OS_dispatch_queue>);

#[class(MTLSharedEventListener: NSObject)]
impl MTLSharedEventListener {
    #[init]
    fn init() -> Result<Self> {
        Ok(Self(Id::new(OS_dispatch_queue::new(c"listener", false))))
    }
    #[init]
    fn initWithDispatchQueue(queue: Id<OS_dispatch_queue>) -> Result<Self> {
        Ok(Self(queue))
    }
    fn sharedListener() -> Id<MTLSharedEventListener> {
        shared!(MTLSharedEventListener(Id::new(OS_dispatch_queue::new(c"listener", false))))
    }
    fn dispatchQueue(&self) -> Id<OS_dispatch_queue> {
        self.0.clone()
    }
}
