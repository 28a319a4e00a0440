//! The `assay` command, driven as a user drives it.

mod bindings;
mod cases;
mod commands;
mod examples;
mod job_data;
mod job_mistakes;
mod setup;
mod support;
mod textures;
