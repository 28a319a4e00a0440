//! Where the messages of `os_log` go: to the report, and to a log state's handlers or else to standard error.

use std::sync::Arc;

use assay_engine::LogMessage;
use assay_report::LogRecord;
use assay_report::journal::Event;
use parking_lot::Mutex;

use super::{Launch, log};

/// How many messages wait for [`Device::take_log`](crate::Device::take_log) at most. Most hosts never ask.
const MAX_UNTAKEN: usize = 1 << 20;

/// The counterpart of `MTLLogLevel`, with its numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "Metal's own names")]
pub enum LogLevel {
    #[default]
    Undefined,
    Debug,
    Info,
    Notice,
    Error,
    Fault,
}

/// What a log handler is given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogEntry {
    /// The first name that the kernel's `os_log` object was made with.
    pub subsystem: String,
    /// The second.
    pub category: String,
    /// Which of its methods was called.
    pub level: LogLevel,
    /// The formatted text.
    pub message: String,
}

type Handler = Arc<dyn Fn(&LogEntry) + Send + Sync>;

/// The counterpart of `MTLLogState`.
#[derive(Clone)]
pub struct LogState(Arc<State>);

struct State {
    level: LogLevel,
    handlers: Mutex<Vec<Handler>>,
    /// A handler may call Metal, so it cannot be called while a kernel's command buffer runs.
    pending: Mutex<Vec<LogEntry>>,
}

impl LogState {
    pub(crate) fn new(level: LogLevel) -> Self {
        Self(Arc::new(State { level, handlers: Mutex::default(), pending: Mutex::default() }))
    }

    /// Has `handler` called for each message, on another thread, when its command buffer has completed.
    pub fn add_log_handler(&self, handler: impl Fn(&LogEntry) + Send + Sync + 'static) {
        self.0.handlers.lock().push(Arc::new(handler));
    }

    /// Keeps a message for the handlers, unless its level is too low. Without a handler, it is handed back.
    fn take(&self, message: &LogMessage, text: String) -> Option<String> {
        use LogLevel::*;
        let level = [Undefined, Debug, Info, Notice, Error, Fault][usize::from(message.call.level).min(Fault as usize)];
        if level < self.0.level || self.0.handlers.lock().is_empty() {
            return (level >= self.0.level).then_some(text);
        }
        let (subsystem, category) = (message.call.subsystem.clone(), message.call.category.clone());
        self.0.pending.lock().push(LogEntry { subsystem, category, level, message: text });
        None
    }

    /// What calls the handlers for the messages so far, if there are any.
    pub(crate) fn delivery(&self) -> Option<impl FnOnce() + Send + use<>> {
        let (entries, handlers) = (std::mem::take(&mut *self.0.pending.lock()), self.0.handlers.lock().clone());
        (!entries.is_empty())
            .then_some(move || entries.iter().for_each(|entry| handlers.iter().for_each(|handler| handler(entry))))
    }
}

/// Hands on what a dispatch has logged. `dispatch` is its place in the report.
pub(super) fn deliver(launch: &Launch, dispatch: usize, messages: &[LogMessage], state: Option<&LogState>) {
    if messages.is_empty() {
        return;
    }
    let (device, mut records, mut printed) = (launch.device(), Vec::new(), String::new());
    let kernel = Arc::<str>::from(device.0.filters.name_of(launch.pipeline.function().name()));
    for message in messages {
        let (text, thread) = (log::format(&message.call.format, &message.arguments), message.thread.position_in_grid);
        let record = LogRecord { kernel: kernel.clone(), dispatch, thread, message: text.clone() };
        if let Some(text) = state.map_or(Some(text.clone()), |state| state.take(message, text)) {
            printed += &record.to_string();
            let mut untaken = device.0.log.lock();
            if untaken.len() < MAX_UNTAKEN {
                untaken.push(text);
            }
        }
        records.push(record);
    }
    // A kernel must not fail for want of standard error.
    let _ = std::io::Write::write_all(&mut std::io::stderr(), printed.as_bytes());
    device.0.journal.record(|| Event::Logged(records.clone()));
    device.0.report.lock().add_log(records);
}
