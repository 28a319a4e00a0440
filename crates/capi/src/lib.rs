//! `libassay.so`: the host API as C functions, declared in `swift/Sources/CAssay/include/assay.h`.
//!
//! It only translates: what Metal allows is decided in `metal-assay`. The functions that just forward are generated
//! from the description in `crates/api`. It exports no symbol of Apple's, so it can share a process with Swift's own
//! Dispatch and Foundation.
//!
//! The pointer types of `foreign` cannot be made in Rust, and the header states what C must put in them. That is why
//! the functions need not be `unsafe`.

mod access;
mod argument_encoder;
mod buffer;
mod call;
mod compute_encoder;
mod device;
mod foreign;
mod handlers;
mod heap;
mod kit;
mod library;
mod object;
mod pipeline;
mod reflection;
mod structures;
mod tensor;
mod texture;

#[allow(dead_code, unused_variables, clippy::all, reason = "each function has the same form, whatever its types")]
mod generated {
    use metal_assay::raw::{self, Allocation as _};
    use metal_assay::{self as model, Result};

    use crate::call::Call;
    use crate::foreign::{Bytes, Objects, Pointer, Text};
    use crate::object::{Made, Object, expect};
    use crate::structures::{Range, Size, SizeAndAlign};
    use crate::tensor::{Extents, TensorDescriptor};
    use crate::texture::{ImageLayout, Region, TextureDescriptor};

    include!(concat!(env!("OUT_DIR"), "/generated.rs"));
}

#[global_allocator]
static ALLOCATOR: metal_assay::Allocator = metal_assay::Allocator;
