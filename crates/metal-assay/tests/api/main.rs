//! The host API and its findings. Each faulty call has a twin that differs only by the fix.

mod argument_encoders;
mod bindings;
mod bounds;
mod call_order;
mod coverage;
mod devices;
mod dispatches;
mod endurance;
mod libraries;
mod metal4;
mod options;
mod ordering;
mod records;
mod repeats;
mod reports;
mod residency;
#[path = "../../../../tests/scenario/scenario.rs"]
mod scenario;
mod support;
mod texture_views;
mod textures;
