//! Findings as data, their explanations, and the renderers.

mod explanation;
mod filter;
mod finding;
pub mod journal;
mod kernel;
mod kind;
mod position;
mod render;
mod report;
mod source;
mod table;
mod text;
mod trace;
mod wording;

pub use filter::Filter;
pub use finding::{Finding, Location, MAX_RACE_COUNT, Severity};
pub use kernel::{DeviceRecord, KernelRecord, LiveRecord, PressureRecord, RegisterRecord, Survey};
pub use kind::Kind;
pub use position::Position;
pub use report::{DispatchRecord, EngineKind, Report};
pub use source::normalized;
pub use table::table;
pub use text::{MAX_TEXT, decode, included_names, read_text};
pub use trace::{Trace, TraceStep};
pub use wording::{HOW_TO_REPORT, counted, suggest};
