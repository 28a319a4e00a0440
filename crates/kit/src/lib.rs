//! What compute programs use beside Metal, once for all bindings. It is written on the public host API.

pub mod image;
pub mod loader;
pub mod shaders;
pub mod system;
