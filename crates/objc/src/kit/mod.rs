//! The frameworks beside Metal that compute programs touch.

mod bnns;
mod io_kit;
mod loader;
mod matrix;
mod presentation;
mod shaders;
