//! Links the functions and libraries of a pipeline into its kernel's module, so that an engine sees one program.
//!
//! Each part keeps its own helpers and function constants. Only a name that a module declares without defining is
//! looked for in the others, and the first part that has it serves. A name that none has stays undefined.

mod reach;
mod symbols;

use std::iter;

use assay_llvm::{Context, Linkage, Module as Code, Type, Value};
use assay_module::{CALL_STACK_DEPTH, Error, FunctionConstant, HANDLE, Module};

pub use self::reach::used_by;
pub use self::symbols::imports;
use self::symbols::{Exports, suffixed};
use crate::reflect::{annotations, thread_variables};

/// A module to link to a kernel.
pub struct Part<'a> {
    /// Its code.
    pub module: &'a Module,
    /// What it offers.
    pub role: Role<'a>,
}

/// What a [`Part`] offers.
#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// Its visible function.
    Function {
        /// The name by which declarations find it.
        name: &'a str,
        /// The value of a pointer to it, which is not 0, if a table may hold it.
        handle: Option<u32>,
    },
    /// All that it defines without `static`, by symbol.
    Library,
}

impl Part<'_> {
    /// The index that a function constant of the part at `place` has in the linked module.
    pub fn constant_index(place: usize, index: u32) -> u32 {
        (place as u32 + 1) << 16 | index
    }
}

/// A kernel with its parts.
pub struct Linked {
    /// All of the code.
    pub module: Module,
    /// For each part that is a function, whether the kernel has a way to call it.
    pub is_reachable: Vec<bool>,
}

/// Why modules cannot be linked.
#[derive(Debug)]
pub enum LinkError {
    /// The function of the part at this place is declared elsewhere with other parameters.
    Mismatch(usize),
    /// A fault in assay itself.
    Internal(String),
}

/// Links `parts` to the kernels of `main`.
pub fn link(main: &Module, parts: &[Part], max_call_stack_depth: u32) -> Result<Linked, LinkError> {
    let context = Context::default();
    let parse = |module: &Module| Code::from_bitcode(&context, &module.bitcode).map_err(LinkError::Internal);
    let mut code = parse(main)?;
    let others = parts.iter().map(|part| parse(part.module)).collect::<Result<Vec<_>, _>>()?;
    let mut exports = Exports::default();
    for (place, (part, other)) in parts.iter().zip(&others).enumerate() {
        exports.add(other, part, place);
    }
    iter::once(&code).chain(&others).try_for_each(|module| exports.resolve(module))?;

    let (mut module, mut variables) = (main.clone(), Vec::new());
    for (place, (part, other)) in parts.iter().zip(others).enumerate() {
        if let (Role::Function { handle: Some(handle), .. }, Some(visible)) = (part.role, &part.module.visible)
            && let Some(function) = other.function(&suffixed(&visible.symbol, place))
        {
            function.set_string_attribute(HANDLE, &handle.to_string());
        }
        code.link(other).map_err(LinkError::Internal)?;
        module.constants.extend(part.module.constants.iter().map(|constant| FunctionConstant {
            symbol: suffixed(&constant.symbol, place),
            index: Part::constant_index(place, constant.index),
            ..constant.clone()
        }));
        module.file_names.extend(part.module.file_names.clone());
        variables.extend(part.module.thread_variables.iter().map(|(symbol, of)| (suffixed(symbol, place), of.clone())));
    }
    for kernel in module.kernels.iter_mut().filter(|_| !variables.is_empty()) {
        thread_variables::wrap(&code, kernel, &variables);
    }
    code.add_setting(CALL_STACK_DEPTH, max_call_stack_depth).map_err(LinkError::Internal)?;

    let is_reachable = reach::functions(&code, &module.kernels, parts);
    Ok(Linked { module: Module { bitcode: code.bitcode(), ..module }, is_reachable })
}

/// Gives a body that does nothing to each visible function that is only declared, as a pipeline would link one.
pub fn with_stand_ins(main: &Module) -> Result<Module, Error> {
    let mut code = Code::from_bitcode(&Context::default(), &main.bitcode).map_err(Error::Internal)?;
    let annotations = annotations::of_globals(&code);
    let is_visible = |function: &Value| annotations.get(function).into_iter().flatten().any(|a| a.name == "visible");
    // Optimised code has lost its annotations, and imports nothing else.
    for function in imports(&code).filter(|import| import.is_function() && (main.is_optimised || is_visible(import))) {
        let (builder, result) = (code.builder(), function.value_type().and_then(Type::result));
        function.set_linkage(Linkage::Internal);
        builder.at_end(function.append_block());
        builder.ret(result.filter(|result| !result.is_void()).map(Type::zero));
    }
    Ok(Module { bitcode: code.bitcode(), ..main.clone() })
}
