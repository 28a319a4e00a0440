//! Libraries and their functions.

use metal_assay::raw::{
    Enumeration, MTLDataType, MTLLanguageVersion, MTLMathFloatingPointFunctions, MTLMathMode, Unmapped,
};
use metal_assay::{Device, FunctionConstantValues, FunctionDescriptor, Library, Result};

use crate::call::Call;
use crate::foreign::{Constants, Objects, Text, Texts};
use crate::object::{Made, Object};

/// An `MTLCompileOptions`.
#[repr(C)]
pub struct CompileOptions {
    /// Directories to search for headers.
    include: Texts,
    /// Macros, each as `NAME=VALUE`.
    defines: Texts,
    math_mode: usize,
    /// Null unless the library is of dynamic type.
    install_name: Text,
    /// Dynamic libraries.
    libraries: Objects,
    math_functions: usize,
    /// 0 for the default.
    language_version: usize,
    enable_logging: bool,
    /// 0 for no limit.
    max_total_threads_per_threadgroup: u32,
}

impl CompileOptions {
    fn model(&self, device: &Device) -> Result<metal_assay::CompileOptions> {
        let refuse = |unmapped: Unmapped| unmapped.error(device);
        let version = (self.language_version != 0).then(|| MTLLanguageVersion(self.language_version).model());
        let mut options = metal_assay::CompileOptions {
            include: self.include.get()?,
            math: MTLMathMode(self.math_mode as isize).model().map_err(refuse)?,
            math_functions: MTLMathFloatingPointFunctions(self.math_functions as isize).model().map_err(refuse)?,
            language_version: version.transpose().map_err(refuse)?,
            disable_logging: !self.enable_logging,
            max_total_threads_per_threadgroup: Some(self.max_total_threads_per_threadgroup).filter(|&most| most != 0),
            install_name: self.install_name.optional(),
            libraries: self.libraries.get()?,
            ..<_>::default()
        };
        self.defines.get::<String>()?.iter().for_each(|definition| options.define(definition));
        Ok(options)
    }
}

/// A library of source text. A small one is compiled at once, and a large one as its functions are asked for.
#[unsafe(no_mangle)]
pub extern "C" fn assay_make_library(
    call: &mut Call,
    device: Option<&Object>,
    source: Text,
    options: CompileOptions,
) -> Made {
    call.make(device, |device: &Device| {
        let library = device.make_library(&source.get()?, &options.model(device)?)?;
        library.precompile().map(|()| library)
    })
}

/// A library of source files. A function is compiled when it is asked for.
#[unsafe(no_mangle)]
pub extern "C" fn assay_make_library_from_files(
    call: &mut Call,
    device: Option<&Object>,
    paths: Texts,
    options: CompileOptions,
) -> Made {
    call.make(device, |device: &Device| {
        device.make_library_from_files(&paths.get::<String>()?, &options.model(device)?)
    })
}

/// A function that is asked for by its name alone, and so is not specialised. Null if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn assay_find_function(call: &mut Call, library: Option<&Object>, name: Text) -> Made {
    call.on_any(library, |maker| {
        Ok(maker.get::<Library>()?.find_function(&name.get()?)?.and_then(|it| maker.sibling(it)))
    })
}

/// A kernel or a visible function. `specialized_name` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn assay_make_function(
    call: &mut Call,
    library: Option<&Object>,
    name: Text,
    constants: Constants,
    specialized_name: Text,
    compile_to_binary: bool,
) -> Made {
    call.make(library, |library: &Library| {
        let mut constant_values = FunctionConstantValues::new();
        for constant in constants.get()? {
            let type_name = MTLDataType(constant.data_type).name().filter(|_| constant.data_type != 0);
            constant_values.set_typed(
                constant.value.get()?,
                type_name,
                constant.name.optional().as_deref(),
                constant.index,
            );
        }
        let (name, specialized_name) = (name.get()?, specialized_name.optional());
        library.make_function_with_descriptor(&FunctionDescriptor {
            name,
            specialized_name,
            constant_values,
            compile_to_binary,
        })
    })
}
