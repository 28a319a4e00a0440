//! Fences, which order encoders.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::memory::Context;
use crate::memory::ordering::Clock;

/// The counterpart of `MTLFence`. An encoder that waits for it follows the encoders that updated it earlier.
///
/// Both calls hold for the whole of their encoder, wherever in it they are made.
#[derive(Clone)]
pub struct Fence(pub(crate) Arc<FenceState>);

pub(crate) struct FenceState {
    pub device: Context,
    /// The encoders that updated it, and all that precedes them.
    pub updated: Mutex<Clock>,
    /// The same for Metal 4, where a fence counts within one queue, by that queue's id.
    pub updated_in_queue: Mutex<BTreeMap<u64, Clock>>,
}

impl Fence {
    pub(crate) fn new(device: &Context) -> Self {
        Self(Arc::new(FenceState {
            device: device.clone(),
            updated: Mutex::default(),
            updated_in_queue: Mutex::default(),
        }))
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
