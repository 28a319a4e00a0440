//! Findings as data, their explanations, and the renderers.

pub mod coverage;
mod explanation;
mod filter;
mod finding;
pub mod journal;
pub mod json;
mod kernel;
mod kind;
mod log;
mod picture;
mod position;
mod profile;
mod render;
mod report;
mod source;
mod strings;
mod table;
mod text;
mod trace;
mod wording;

pub use filter::Filter;
pub use finding::{Finding, Location, MAX_RACE_COUNT, Severity};
pub use kernel::{DeviceRecord, KernelRecord, LiveRecord, PressureRecord, RegisterRecord, Survey};
pub use kind::Kind;
pub use log::LogRecord;
pub use picture::{Picture, Subject};
pub use position::Position;
pub use profile::{Costs, KernelProfile, LineProfile};
pub use report::{DispatchRecord, EngineKind, Report};
pub use source::normalized;
pub use table::table;
pub use text::{MAX_TEXT, decode, included_names, printable, read_text};
pub use trace::{Trace, TraceStep};
pub use wording::{HOW_TO_REPORT, counted, suggest};
