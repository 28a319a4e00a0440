//! What kernels log.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::printable;

/// One call of `os_log`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogRecord {
    /// The kernel's name.
    pub kernel: Arc<str>,
    /// The place of the dispatch in [`Report::dispatches`](crate::Report::dispatches).
    pub dispatch: usize,
    /// The caller's `thread_position_in_grid`.
    pub thread: [u32; 3],
    /// The formatted text.
    pub message: String,
}

/// One line for each of the message's.
impl fmt::Display for LogRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kernel, [x, y, z]) = (printable(&self.kernel), self.thread);
        let mut lines = self.message.trim_end_matches('\n').split('\n');
        lines.try_for_each(|line| writeln!(f, "log: thread ({x}, {y}, {z}) of `{kernel}`: {}", printable(line)))
    }
}
