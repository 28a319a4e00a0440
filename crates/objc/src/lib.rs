//! `libMetal.so`: what a native Metal program links against, over the host model.
//!
//! It translates calls and holds no rule of Metal. Each class is one `impl` block under `#[class]`, from which come
//! its method table, its type encodings and its part of the headers. Metal's are generated from the description in
//! `crates/api`, and a `#[category]` adds the methods that do more than forward.

#![allow(non_snake_case, non_upper_case_globals, non_camel_case_types, reason = "the names are Apple's")]
#![allow(clippy::upper_case_acronyms, reason = "the names are Apple's")]

mod bridge;
mod caller;
mod dispatch;
mod foundation;
mod headers;
mod kit;
mod metal;
mod runtime;
mod session;
mod system;

#[global_allocator]
static ALLOCATOR: metal_assay::Allocator = metal_assay::Allocator;

/// The loader runs this before the constructors of anything that links the library.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn load() {
        bridge::register_classes();
        runtime::register_literal_classes();
        dispatch::make_main_queue();
        session::begin();
    }
    load
};
