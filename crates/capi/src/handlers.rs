//! The handlers of command buffers, commits, events and log states.

use std::ffi::{CString, c_char, c_void};

use metal_assay::{CommandBuffer, LogEntry, LogState, Metal4CommandQueue, SharedEvent};

use crate::call::Call;
use crate::foreign::{Handler, Objects};
use crate::object::{Made, Object};

/// Calls `handler` on another thread when a command buffer starts.
#[unsafe(no_mangle)]
pub extern "C" fn assay_add_scheduled_handler(call: &mut Call, commands: Option<&Object>, handler: Handler) {
    call.tell(commands, |commands: &CommandBuffer| commands.add_scheduled_handler(|_| handler.call()));
}

/// Calls `handler` on another thread when a command buffer has completed.
#[unsafe(no_mangle)]
pub extern "C" fn assay_add_completed_handler(call: &mut Call, commands: Option<&Object>, handler: Handler) {
    call.tell(commands, |commands: &CommandBuffer| commands.add_completed_handler(|_| handler.call()));
}

/// Calls `handler` on another thread once a shared event reaches `value`.
#[unsafe(no_mangle)]
pub extern "C" fn assay_notify(call: &mut Call, event: Option<&Object>, value: u64, handler: Handler) {
    call.tell(event, |event: &SharedEvent| event.notify(value, || handler.call()));
}

/// A function that is called on another thread for each message that a kernel logs. `level` is an `MTLLogLevel`.
#[repr(C)]
pub struct LogHandler {
    function: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            subsystem: *const c_char,
            category: *const c_char,
            level: usize,
            message: *const c_char,
        ),
    >,
    /// Its context is that of `function`. It is called, with false, when there will be no more messages.
    end: Handler,
}

impl LogHandler {
    fn call(&self, entry: &LogEntry) {
        let text = |text: &str| CString::new(text.replace('\0', "")).unwrap_or_default();
        let [subsystem, category, message] = [&entry.subsystem, &entry.category, &entry.message].map(|it| text(it));
        let (context, level) = (self.end.context(), entry.level as usize);
        if let Some(function) = self.function {
            // SAFETY: the caller gave the function and the context together, and the texts outlive the call.
            unsafe { function(context, subsystem.as_ptr(), category.as_ptr(), level, message.as_ptr()) }
        }
    }
}

/// Adds a handler to a log state.
#[unsafe(no_mangle)]
pub extern "C" fn assay_add_log_handler(call: &mut Call, state: Option<&Object>, handler: LogHandler) {
    call.tell(state, |state: &LogState| state.add_log_handler(move |entry| handler.call(entry)));
}

/// A function that is called on another thread with the feedback of a commit, which it must release.
#[repr(C)]
pub struct FeedbackHandler {
    /// Null for none.
    function: Option<unsafe extern "C" fn(context: *mut c_void, feedback: Made)>,
    /// Its context is that of `function`. It is called, with false, once that will not be called again.
    end: Handler,
}

impl FeedbackHandler {
    fn call(self, feedback: Made) {
        if let Some(function) = self.function {
            // SAFETY: the caller gave the function and the context together.
            unsafe { function(self.end.context(), feedback) }
        }
    }
}

/// Runs command buffers of Metal 4, at once if their queue waits for nothing. Their findings do not fail the call.
#[unsafe(no_mangle)]
pub extern "C" fn assay_metal4_commit(
    call: &mut Call,
    queue: Option<&Object>,
    commands: Objects,
    handler: FeedbackHandler,
) {
    call.on_any(queue, |object| {
        let (queue, commands, device) = (object.get::<Metal4CommandQueue>()?, commands.get()?, object.device.clone());
        if handler.function.is_none() {
            return queue.commit(&commands).map(drop);
        }
        queue.commit_with_feedback_handler(&commands, move |it| handler.call(Object::made(&device, it))).map(drop)
    });
}
