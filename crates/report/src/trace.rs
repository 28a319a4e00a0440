//! One thread's path through a kernel.

use serde::{Deserialize, Serialize};

use crate::Position;

/// What one thread did in one dispatch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trace {
    /// The kernel's name.
    pub kernel: String,
    /// Its `thread_position_in_grid`.
    pub thread: [u32; 3],
    /// The place of the dispatch in [`Report::dispatches`](crate::Report::dispatches).
    pub dispatch: usize,
    /// The element that it wrote, with its value, if the steps are those that fed that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub element: Option<String>,
    /// The lines that it ran, in order. Those of an element go back in time, and have each line once.
    pub steps: Vec<TraceStep>,
}

/// One visit to a line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TraceStep {
    /// Where.
    #[serde(flatten)]
    pub position: Position,
    /// Its loads, stores, barriers and new values there, such as `load x[3] = 1.5` or `sum = 4.0`.
    pub events: Vec<String>,
}
