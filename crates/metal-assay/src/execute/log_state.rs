//! Log states: where the messages of `os_log` go, if the host asks for them.

use std::sync::Arc;

use assay_engine::LogMessage;
use parking_lot::Mutex;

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
    pub(super) fn take(&self, message: &LogMessage, text: String) -> Option<String> {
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
