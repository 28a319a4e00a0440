//! Compiled kernels, and the function constants that specialise them.

use std::collections::BTreeMap;
use std::sync::Arc;

use assay_engine::ConstantValues;
use assay_frontend::{Argument, FunctionConstant, Kernel, Layout, Module};
use assay_report::counted;
use bytemuck::NoUninit;

use crate::call_site::misuse;
use crate::{Device, Error, Result};

/// The counterpart of `MTLFunctionConstantValues`. As in Metal, a value that no constant takes is ignored.
#[derive(Clone, Debug, Default)]
pub struct FunctionConstantValues {
    by_index: BTreeMap<u32, Vec<u8>>,
    by_name: BTreeMap<String, Vec<u8>>,
}

impl FunctionConstantValues {
    /// No values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the constant with this index to a scalar, or to the components of a vector.
    pub fn set_at_index<T: NoUninit>(&mut self, value: &[T], index: u32) -> &mut Self {
        self.by_index.insert(index, bytemuck::cast_slice(value).to_vec());
        self
    }

    /// Sets the constant with this name. That overrides a value for its index.
    pub fn set_with_name<T: NoUninit>(&mut self, value: &[T], name: &str) -> &mut Self {
        self.by_name.insert(name.to_owned(), bytemuck::cast_slice(value).to_vec());
        self
    }

    /// The values of the module's constants, each as long as its type.
    #[track_caller]
    pub(crate) fn resolve(&self, module: &Module) -> Result<ConstantValues> {
        let mut values = ConstantValues::new();
        for FunctionConstant { name, index, data_type, position, .. } in &module.constants {
            let Some(value) = self.by_name.get(name).or_else(|| self.by_index.get(index)) else { continue };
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

/// The counterpart of `MTLFunction`: a compiled kernel, with the values of its function constants.
#[derive(Clone)]
pub struct Function {
    pub(crate) device: Device,
    pub(crate) module: Arc<Module>,
    pub(crate) constants: Arc<ConstantValues>,
    /// Its place in `module.kernels`.
    index: usize,
}

impl Function {
    pub(crate) fn new(device: &Device, module: Arc<Module>, name: &str, constants: ConstantValues) -> Result<Self> {
        let index = module.kernels.iter().position(|kernel| kernel.name == name);
        let index = index.ok_or_else(|| Error::Internal(format!("the module compiled for `{name}` lacks it")))?;
        Ok(Self { device: device.clone(), module, constants: Arc::new(constants), index })
    }

    /// The name that the host asked for.
    pub fn name(&self) -> &str {
        &self.kernel().name
    }

    /// Its parameters, in order, with their indices and types.
    pub fn arguments(&self) -> &[Argument] {
        &self.kernel().arguments
    }

    /// The function constants that its source declares.
    pub fn function_constants(&self) -> &[FunctionConstant] {
        &self.module.constants
    }

    pub(crate) fn kernel(&self) -> &Kernel {
        &self.module.kernels[self.index]
    }
}
