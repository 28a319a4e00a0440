//! Findings as data, their explanations, and the renderers.

mod position;

pub use position::Position;
