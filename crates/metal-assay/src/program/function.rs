//! Compiled kernels and visible functions, and the function constants that specialise them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use assay_engine::ConstantValues;
use assay_module::{Argument, FunctionConstant, Kernel, Layout, Module};
use assay_report::{Position, counted};
use bytemuck::NoUninit;

use crate::call_site::misuse;
use crate::memory::Context;
use crate::program::linking::Exports;
use crate::{DynamicLibrary, Result};

/// The counterpart of `MTLFunctionConstantValues`. As in Metal, a value that no constant takes is ignored.
#[derive(Clone, Debug, Default)]
pub struct FunctionConstantValues {
    by_index: BTreeMap<u32, Given>,
    by_name: BTreeMap<String, Given>,
}

#[derive(Clone, Debug)]
struct Given {
    bytes: Vec<u8>,
    /// As the language spells it, if the host has named it.
    type_name: Option<&'static str>,
}

impl FunctionConstantValues {
    /// No values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the constant with this index to a scalar, or to the components of a vector.
    pub fn set_at_index<T: NoUninit>(&mut self, value: &[T], index: u32) -> &mut Self {
        self.set_typed(bytemuck::cast_slice(value), None, None, index)
    }

    /// Sets the constant with this name. That overrides a value for its index.
    pub fn set_with_name<T: NoUninit>(&mut self, value: &[T], name: &str) -> &mut Self {
        self.set_typed(bytemuck::cast_slice(value), None, Some(name), 0)
    }

    /// Sets the constant with `name`, or without one that with `index`, to a value of the type that the host names.
    #[doc(hidden)]
    pub fn set_typed(
        &mut self,
        bytes: &[u8],
        type_name: Option<&'static str>,
        name: Option<&str>,
        index: u32,
    ) -> &mut Self {
        let given = Given { bytes: bytes.to_vec(), type_name };
        match name {
            Some(name) => self.by_name.insert(name.to_owned(), given),
            None => self.by_index.insert(index, given),
        };
        self
    }

    /// The values of the module's constants, each as long as its type.
    #[track_caller]
    pub(crate) fn resolve(&self, module: &Module) -> Result<ConstantValues> {
        let mut values = ConstantValues::new();
        for FunctionConstant { name, index, data_type, position, .. } in &module.constants {
            let Some(given) = self.by_name.get(name).or_else(|| self.by_index.get(index)) else { continue };
            let (value, is_used) = (&given.bytes, module.kernels.iter().any(|kernel| kernel.constants.contains(index)));
            let declared = match data_type.layout {
                Layout::Vector(scalar, components) => format!("{scalar:?}{components}"),
                Layout::Scalar(scalar) => format!("{scalar:?}"),
                _ => String::new(),
            };
            if let Some(other) = given.type_name.filter(|given| is_used && !given.eq_ignore_ascii_case(&declared)) {
                let message = format!("function constant `{name}` is given a value of type `{other}`");
                let finding = misuse(message).at(position.clone(), format!("declared as `{}`", data_type.name));
                return Err(finding.help("pass the declared `MTLDataType`: Metal converts no value, and fails").into());
            }
            let unpadded = match data_type.layout {
                Layout::Vector(scalar, components) => scalar.size() * u64::from(components),
                _ => data_type.size,
            };
            let length = value.len() as u64;
            if length != data_type.size && length != unpadded {
                let (given, declared) = (counted(length, "byte"), counted(data_type.size, "byte"));
                let message = format!("function constant `{name}` is given {given}, but its type takes {declared}");
                let finding = misuse(message).at(position.clone(), format!("declared as `{}`", data_type.name));
                return Err(finding.help("pass a value of the declared type: Metal does not convert it").into());
            }
            let mut value = value.clone();
            value.resize(data_type.size as usize, 0);
            values.insert(*index, value);
        }
        Ok(values)
    }
}

/// The counterpart of `MTLFunctionDescriptor`.
#[derive(Clone, Debug, Default)]
pub struct FunctionDescriptor {
    /// The name of a kernel or a visible function in the library.
    pub name: String,
    /// What to call a visible function instead, so that several specialisations of it can be linked together.
    pub specialized_name: Option<String>,
    /// The values of its function constants.
    pub constant_values: FunctionConstantValues,
    /// Whether it is for [`binary_functions`](crate::LinkedFunctions::binary_functions).
    pub compile_to_binary: bool,
}

/// The counterpart of `MTLFunctionType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionType {
    /// A pipeline can be made of the function.
    Kernel,
    /// The function can be linked to a pipeline.
    Visible,
}

/// The counterpart of `MTLFunction`: a compiled kernel or visible function, with the values of its function constants.
#[derive(Clone)]
pub struct Function {
    pub(crate) device: Context,
    /// The compiled code, which holds no other kernel.
    pub(crate) module: Arc<Module>,
    pub(crate) constants: Arc<ConstantValues>,
    pub(crate) name: Arc<str>,
    pub(crate) is_binary: bool,
    /// Whether it was asked for by its name alone, with no `MTLFunctionConstantValues`, not even empty ones.
    pub(crate) is_unspecialised: bool,
    /// The other sources of its library, if it needs anything from them.
    pub(crate) siblings: Arc<[Exports]>,
    /// What its library was compiled against.
    pub(crate) libraries: Arc<[DynamicLibrary]>,
    pub(crate) origin: Option<Arc<crate::program::library::Origin>>,
}

impl Function {
    /// The name that the host asked for, or its specialised name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a kernel or a visible function.
    pub fn function_type(&self) -> FunctionType {
        if self.module.visible.is_some() { FunctionType::Visible } else { FunctionType::Kernel }
    }

    /// A kernel's parameters, in order, with their indices and types. A visible function has none to bind.
    pub fn arguments(&self) -> &[Argument] {
        self.module.kernels.first().map_or(&[], |kernel| &kernel.arguments)
    }

    /// The function constants that its source declares.
    pub fn function_constants(&self) -> &[FunctionConstant] {
        &self.module.constants
    }

    /// Only for one that is a kernel.
    pub(crate) fn kernel(&self) -> &Kernel {
        &self.module.kernels[0]
    }

    pub(crate) fn position(&self) -> &Position {
        self.module.visible.as_ref().map_or_else(|| &self.kernel().position, |visible| &visible.position)
    }

    /// Whether the two were made alike.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.module, &other.module) && (&self.name, &self.constants) == (&other.name, &other.constants)
    }

    pub(crate) fn with_code(&self, module: Module, constants: ConstantValues) -> Self {
        Self { module: Arc::new(module), constants: Arc::new(constants), ..self.clone() }
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Function").field(&self.name).finish()
    }
}
