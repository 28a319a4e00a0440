//! A line on the terminal that shows that a long command is still at work.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use assay_report::counted;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use metal_assay::Device;
use parking_lot::Mutex;

/// A command that ends sooner shows no line.
const QUIET: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(250);

/// The line stays until this is dropped.
pub struct Progress {
    bar: ProgressBar,
    /// What the command is doing. The bar's own message would show before [`QUIET`] has passed.
    task: Arc<Mutex<String>>,
}

impl Progress {
    pub fn start(device: &Device) -> Self {
        let this = Self { bar: ProgressBar::new_spinner(), task: Arc::default() };
        if this.bar.is_hidden() {
            return this;
        }
        let (device, task) = (device.clone(), this.task.clone());
        let line = move |state: &ProgressState, line: &mut dyn Write| {
            if state.elapsed() > QUIET {
                let done = Some(device.dispatch_count() as u64).filter(|&count| count > 0);
                let done = done.map(|count| format!(", {} done", counted(count, "dispatch"))).unwrap_or_default();
                let _ = write!(line, "assay: {} s{done}: {}", state.elapsed().as_secs(), task.lock());
            }
        };
        this.bar.set_style(ProgressStyle::with_template("{line}").expect("it is valid").with_key("line", line));
        this.bar.enable_steady_tick(TICK);
        this
    }

    pub fn set(&self, task: String) {
        // A file's name must not steer the terminal.
        *self.task.lock() = task.replace(char::is_control, "");
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
