//! The frameworks beside Metal that compute programs touch.

mod io_kit;
mod loader;
mod matrix;
mod shaders;
