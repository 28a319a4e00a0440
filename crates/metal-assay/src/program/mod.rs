//! The way from source to a pipeline: libraries, their functions, linking, and the layouts of their arguments.

pub(crate) mod archive;
pub(crate) mod argument_encoder;
mod function;
pub(crate) mod library;
mod linking;
pub(crate) mod pipeline;

pub use self::archive::SourceArchive;
pub use self::argument_encoder::ArgumentEncoder;
pub use self::function::{Function, FunctionConstantValues, FunctionDescriptor, FunctionType};
pub use self::library::{CheckOptions, CompileOptions, Library, toolchain};
pub use self::linking::{DynamicLibrary, FunctionHandle, LinkedFunctions, VisibleFunctionTable};
pub use self::pipeline::{ComputePipelineDescriptor, ComputePipelineState};
