//! When a resource counts as released or purged, and the work that needed it then.
//!
//! The memory itself stays until the last command that names it has run, so a faulty program still gets its values.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use assay_report::{Finding, Kind, Position};

use super::Allocation;
use crate::PurgeableState;
use crate::call_site::{call_site, given_site};
use crate::memory::Context;
use crate::memory::ordering::Stamp;

const FAILS: &str = "a real GPU may fail the command buffer, or touch whatever has taken the memory's place";

/// How many released resources a device can still name.
const MAX_BURIED: usize = 4096;

/// A reference that Metal would count. The host's handles have one, and so do retaining command buffers.
pub(crate) struct Owner {
    allocation: Arc<Allocation>,
    /// `None` for a resource whose bytes are its heap's.
    _charge: Option<Charge>,
}

impl Owner {
    pub fn new(allocation: &Arc<Allocation>) -> Arc<Self> {
        let charge = allocation.placement.is_none().then(|| Charge::new(&allocation.device, allocation.length()));
        let owner = Arc::new(Self { allocation: allocation.clone(), _charge: charge });
        allocation.lifetime.lock().owner = Some(Arc::downgrade(&owner));
        owner
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let (allocation, mut lifetime) = (&self.allocation, self.allocation.lifetime.lock());
        lifetime.ended_at = given_site();
        let observed = allocation.device.observed();
        let user = lifetime.users.iter().find(|user| !user.retains && !observed.contains(user.stamp.number));
        if let Some(user) = user
            && let Some(finding) = lifetime.released(allocation, &user.stamp, &user.site)
        {
            user.stamp.add_finding(&allocation.device, finding);
        }
    }
}

/// Bytes that count towards a device's `currentAllocatedSize` until this is dropped.
pub(crate) struct Charge(Context, usize);

impl Charge {
    pub fn new(device: &Context, bytes: usize) -> Self {
        device.0.allocated_size.fetch_add(bytes, Ordering::Relaxed);
        Self(device.clone(), bytes)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.0.0.allocated_size.fetch_sub(self.1, Ordering::Relaxed);
    }
}

#[derive(Default)]
pub(super) struct Lifetime {
    /// `None` for memory that only assay knows of.
    owner: Option<Weak<Owner>>,
    purgeable: PurgeableState,
    /// The call that released it or made it purgeable, if that is known.
    ended_at: Option<Position>,
    /// The last encoder of each queue to use it, unless the host has waited for that.
    users: Vec<User>,
    /// Whether the host has asked for its address, which may then outlive it.
    is_addressed: bool,
}

struct User {
    stamp: Arc<Stamp>,
    site: Position,
    retains: bool,
}

impl Lifetime {
    fn is_released(&self) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.strong_count() == 0)
    }

    fn is_purgeable(&self) -> bool {
        matches!(self.purgeable, PurgeableState::Volatile | PurgeableState::Empty)
    }

    fn released(&self, allocation: &Allocation, user: &Stamp, used_at: &Position) -> Option<Finding> {
        let help = if user.is_metal4 {
            "Metal 4 keeps nothing alive for the work: hold it, or leave it in its residency set, until that has completed"
        } else {
            "nothing keeps it alive for the work: hold it until the command buffer has completed, \
             as in a completion handler, or use a command buffer that retains its references"
        };
        self.finding(allocation, "released", used_at, help)
    }

    fn purged(&self, allocation: &Allocation, used_at: &Position) -> Option<Finding> {
        let help =
            "the system may discard it at any time: keep it `nonVolatile` until the command buffer has completed";
        self.finding(allocation, "made purgeable", used_at, help)
    }

    fn finding(&self, allocation: &Allocation, event: &str, used_at: &Position, help: &str) -> Option<Finding> {
        let message = format!("{} is {event} while a command buffer still needs it", allocation.describe());
        let mut finding = Finding::new(Kind::UseAfterFree, message).at(used_at.clone(), "needed for this call");
        if let Some(ended_at) = &self.ended_at {
            finding = finding.at(ended_at.clone(), format!("{event} here"));
        }
        finding.buffer = allocation.label();
        allocation.device.options().checks.contains(Kind::UseAfterFree).then(|| finding.help(help).help(FAILS))
    }
}

impl Allocation {
    /// A new reference, unless it is released.
    pub(crate) fn owner(&self) -> Option<Arc<Owner>> {
        self.lifetime.lock().owner.as_ref()?.upgrade()
    }

    pub(crate) fn is_released(&self) -> bool {
        self.lifetime.lock().is_released()
    }

    pub(crate) fn is_addressed(&self) -> bool {
        self.lifetime.lock().is_addressed
    }

    /// Its address, for the host.
    pub(crate) fn gpu_address(&self) -> u64 {
        self.lifetime.lock().is_addressed = true;
        self.memory.gpu_address()
    }

    /// Notes that a running encoder needs it, for the call at `site`. Gives the finding if it is already gone.
    pub(crate) fn add_user(&self, stamp: &Arc<Stamp>, site: &Position, retains: bool) -> Option<Finding> {
        let (mut lifetime, observed) = (self.lifetime.lock(), self.device.observed());
        if lifetime.is_released() {
            return lifetime.released(self, stamp, site);
        }
        lifetime.users.retain(|user| user.stamp.queue != stamp.queue && !observed.contains(user.stamp.number));
        lifetime.users.push(User { stamp: stamp.clone(), site: site.clone(), retains });
        lifetime.is_purgeable().then(|| lifetime.purged(self, site))?
    }

    #[track_caller]
    pub(super) fn set_purgeable_state(&self, state: PurgeableState) -> PurgeableState {
        if state == PurgeableState::Empty {
            self.discard(0..self.length(), &mut self.device.lock_memory());
        }
        let mut lifetime = self.lifetime.lock();
        let earlier = lifetime.purgeable;
        // What was discarded stays so, until the host takes it back.
        if state == PurgeableState::KeepCurrent || (earlier, state) == (PurgeableState::Empty, PurgeableState::Volatile)
        {
            return earlier;
        }
        lifetime.purgeable = state;
        lifetime.ended_at = lifetime.is_purgeable().then_some(call_site());
        let observed = self.device.observed();
        if lifetime.is_purgeable()
            && let Some(user) = lifetime.users.iter().find(|user| !observed.contains(user.stamp.number))
            && let Some(finding) = lifetime.purged(self, &user.site)
        {
            user.stamp.add_finding(&self.device, finding);
        }
        earlier
    }

    /// Leaves its name behind, for a kernel that follows its address.
    pub(super) fn bury(&self) {
        if self.lifetime.lock().is_addressed {
            let graves = &mut self.device.0.graveyard.lock().0;
            if graves.len() == MAX_BURIED {
                graves.pop_front();
            }
            graves.push_back((self.id(), self.describe()));
        }
    }
}

/// The last resources to be released whose addresses the host has had: their ids, and what messages call them.
#[derive(Default)]
pub(crate) struct Graveyard(VecDeque<(u32, String)>);

impl Graveyard {
    /// Returns what messages called the memory with this id.
    pub fn name_of(&self, id: u32) -> Option<String> {
        self.0.iter().rfind(|(buried, _)| *buried == id).map(|(_, name)| name.clone())
    }
}
