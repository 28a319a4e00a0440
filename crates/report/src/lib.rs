//! Findings as data, their explanations, and the renderers.

mod finding;
mod kind;
mod position;
mod report;

pub use finding::{Finding, Location, Severity};
pub use kind::Kind;
pub use position::Position;
pub use report::{DispatchRecord, KernelRecord, Report};
