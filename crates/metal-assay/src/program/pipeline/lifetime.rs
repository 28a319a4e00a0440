//! When a pipeline counts as released, and the work of Metal 4 that needed it then.

use std::sync::Arc;

use assay_report::{Finding, Kind, Position};
use parking_lot::Mutex;

use crate::call_site::given_site;
use crate::memory::Context;
use crate::memory::ordering::Stamp;

/// A reference that Metal would count. The host's handles have one, and Metal 4's encoders have none.
pub(super) struct Owner(pub Arc<Lifetime>);

pub(crate) struct Lifetime {
    device: Context,
    kernel: String,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    is_released: bool,
    released_at: Option<Position>,
    /// The last dispatch of each queue to use it.
    users: Vec<(Arc<Stamp>, Position)>,
}

impl Lifetime {
    pub(super) fn new(device: &Context, kernel: &str) -> Arc<Self> {
        Arc::new(Self { device: device.clone(), kernel: kernel.to_owned(), state: Mutex::default() })
    }

    /// Notes that a running encoder needs it, for the dispatch at `site`. Gives the finding if it is already gone.
    pub fn add_user(&self, stamp: &Arc<Stamp>, site: &Position) -> Option<Finding> {
        let mut state = self.state.lock();
        if state.is_released {
            return self.released(&state, site);
        }
        state.users.retain(|(user, _)| user.queue != stamp.queue);
        state.users.push((stamp.clone(), site.clone()));
        None
    }

    fn released(&self, state: &State, used_at: &Position) -> Option<Finding> {
        let message = format!("the pipeline of `{}` is released while a command buffer still needs it", self.kernel);
        let mut finding =
            Finding::new(Kind::UseAfterFree, message).kernel(&self.kernel).at(used_at.clone(), "needed for this call");
        if let Some(released_at) = &state.released_at {
            finding = finding.at(released_at.clone(), "released here");
        }
        let finding = finding.help("Metal 4 keeps nothing alive for the work: hold it until that has completed");
        self.device.options().checks.contains(Kind::UseAfterFree).then_some(finding)
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        let (device, mut state) = (&self.0.device, self.0.state.lock());
        (state.is_released, state.released_at) = (true, given_site());
        let users = std::mem::take(&mut state.users);
        if let Some((user, site)) = users.iter().find(|(user, _)| !device.observed().contains(user.number))
            && let Some(finding) = self.0.released(&state, site)
        {
            user.add_finding(device, finding);
        }
    }
}
