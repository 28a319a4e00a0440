//! Findings as data, their explanations, and the renderers.

mod explanation;
mod finding;
mod human;
mod kind;
mod position;
mod report;

pub use finding::{Finding, Location, Severity};
pub use human::counted;
pub use kind::Kind;
pub use position::Position;
pub use report::{DispatchRecord, KernelRecord, Report};
