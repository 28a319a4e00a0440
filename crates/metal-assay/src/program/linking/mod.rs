//! Function pointers and dynamic libraries: what a pipeline links to its kernel.

mod dynamic;
mod table;

use std::sync::Arc;

use assay_engine::ConstantValues;
use assay_frontend::{LinkError, Part, Role};
use assay_module::Module;
use assay_profile::Feature;
use assay_report::{Finding, Kind, Severity};

pub use self::dynamic::DynamicLibrary;
pub use self::table::{FunctionHandle, VisibleFunctionTable};
use crate::call_site::{bad_call, call_site, misuse};
use crate::memory::Context;
use crate::{ComputePipelineDescriptor, ComputePipelineState, Error, Function, FunctionType, Result};

/// The counterpart of `MTLLinkedFunctions`. All are visible functions, and no two have one name.
#[derive(Clone, Debug, Default)]
pub struct LinkedFunctions {
    /// The functions that a table may hold, and that the kernel may declare and call by name.
    pub functions: Vec<Function>,
    /// Functions for tables and calls by name, which were made with
    /// [`compile_to_binary`](crate::FunctionDescriptor::compile_to_binary).
    pub binary_functions: Vec<Function>,
    /// The functions that are only called by name. They have no handle.
    pub private_functions: Vec<Function>,
}

/// A source that offers all that it defines, with the values of its function constants.
#[derive(Clone)]
pub(crate) struct Exports {
    pub module: Arc<Module>,
    pub constants: Arc<ConstantValues>,
}

/// What a pipeline was made from.
pub(crate) struct Linkage {
    kernel: Function,
    pub descriptor: ComputePipelineDescriptor,
    pub handles: Vec<FunctionHandle>,
}

impl Linkage {
    /// A function keeps the handle that it has in `parent`.
    #[track_caller]
    pub fn new(
        device: &Context,
        kernel: &Function,
        descriptor: &ComputePipelineDescriptor,
        parent: Option<&Self>,
    ) -> Result<Self> {
        let LinkedFunctions { functions, binary_functions, .. } = &descriptor.linked_functions;
        check_functions(device, &descriptor.linked_functions)?;
        for library in &descriptor.preloaded_libraries {
            device.check_owns(library.device(), "dynamic library")?;
        }
        if !functions.is_empty() || !binary_functions.is_empty() {
            let list = if functions.is_empty() { "`binaryFunctions`" } else { "`linkedFunctions.functions`" };
            device.require(Feature::FunctionPointers, list)?;
        }
        let handle = |function: &Function| {
            parent.and_then(|parent| parent.handle(function)).cloned().unwrap_or_else(|| FunctionHandle::new(function))
        };
        let handles = functions.iter().chain(binary_functions).map(handle).collect();
        Ok(Self { kernel: kernel.clone(), descriptor: descriptor.clone(), handles })
    }

    fn handle(&self, function: &Function) -> Option<&FunctionHandle> {
        self.handles.iter().find(|handle| handle.function.is(function))
    }

    /// The kernel, with all else in its module.
    #[track_caller]
    pub fn link(&self) -> Result<Function> {
        let (kernel, linked) = (&self.kernel, &self.descriptor.linked_functions);
        let functions: Vec<_> = linked.all().collect();
        let libraries = self.libraries();
        let depth = self.descriptor.max_call_stack_depth;
        if functions.is_empty() && libraries.is_empty() && depth <= 1 {
            return Ok(kernel.clone());
        }
        let role = |function| Role::Function {
            name: Function::name(function),
            handle: self.handle(function).map(FunctionHandle::number),
        };
        let named = functions
            .iter()
            .map(|&function| (Part { module: &function.module, role: role(function) }, &function.constants));
        let whole =
            libraries.iter().map(|library| (Part { module: &library.module, role: Role::Library }, &library.constants));
        let (parts, values): (Vec<_>, Vec<_>) = named.chain(whole).unzip();
        // The two front ends pass vectors and structures in different ways.
        if parts.iter().any(|part| part.module.is_optimised != kernel.module.is_optimised) {
            return Err(Error::unsupported("linking code from a binary library with code from source"));
        }
        if parts.iter().any(|part| part.module.has_generic_pointers != kernel.module.has_generic_pointers) {
            kernel.device.enforce(vec![mixed_versions(kernel)])?;
        }
        let result = match assay_frontend::link(&kernel.module, &parts, u32::try_from(depth).unwrap_or(u32::MAX)) {
            Ok(result) => result,
            Err(LinkError::Mismatch(part)) => return Err(mismatch(kernel, functions[part]).into()),
            Err(LinkError::Internal(message)) => return Err(Error::Internal(message)),
        };
        let is_reachable = &result.is_reachable[linked.functions.len()..];
        for (function, _) in linked.binary_functions.iter().zip(is_reachable).filter(|(_, reachable)| !**reachable) {
            kernel.device.enforce(vec![uncalled(kernel, function)])?;
        }
        let mut constants = ConstantValues::clone(&kernel.constants);
        for (place, values) in values.into_iter().enumerate() {
            constants.extend(values.iter().map(|(&index, value)| (Part::constant_index(place, index), value.clone())));
        }
        Ok(kernel.with_code(result.module, constants))
    }

    /// In the order in which they are searched: a function's own library, preloaded libraries, then the others.
    fn libraries(&self) -> Vec<&Exports> {
        let functions = || [&self.kernel].into_iter().chain(self.descriptor.linked_functions.all());
        let importers = || functions().filter(|function| function.module.has_imports);
        if importers().next().is_none() {
            return Vec::new();
        }
        let mut dynamic: Vec<_> = self.descriptor.preloaded_libraries.iter().collect();
        dynamic.extend(importers().flat_map(|function| &*function.libraries));
        let own = dynamic.iter().flat_map(|library| library.exports());
        let all = importers().flat_map(|function| &*function.siblings).chain(own);
        let mut distinct: Vec<&Exports> = Vec::new();
        for exports in all.chain(dynamic.iter().flat_map(|library| library.dependencies())) {
            if !distinct
                .iter()
                .any(|other| Arc::ptr_eq(&other.module, &exports.module) && other.constants == exports.constants)
            {
                distinct.push(exports);
            }
        }
        distinct
    }
}

impl LinkedFunctions {
    fn all(&self) -> impl Iterator<Item = &Function> {
        self.functions.iter().chain(&self.binary_functions).chain(&self.private_functions)
    }
}

impl ComputePipelineState {
    /// What a table holds to call this function. `None` unless it is among the pipeline's
    /// [`functions`](LinkedFunctions::functions) or [`binary_functions`](LinkedFunctions::binary_functions).
    pub fn function_handle(&self, function: &Function) -> Option<FunctionHandle> {
        self.linkage.handle(function).cloned()
    }

    /// A pipeline with these binary functions too. The handles and tables of this one are valid there.
    #[track_caller]
    pub fn make_compute_pipeline_state_with_additional_binary_functions(&self, functions: &[Function]) -> Result<Self> {
        let Linkage { kernel, descriptor, .. } = &*self.linkage;
        let device = &kernel.device;
        if !descriptor.support_adding_binary_functions {
            let finding = misuse(format!(
                "binary functions are added to a pipeline of `{}` that does not support it",
                kernel.name()
            ));
            let help = "set `supportAddingBinaryFunctions` in the descriptor of the first pipeline";
            return Err(device.recorded(finding.kernel(kernel.name()).help(help)));
        }
        let mut descriptor = descriptor.clone();
        descriptor.linked_functions.binary_functions.extend_from_slice(functions);
        Self::new(device, kernel, &descriptor, Some(&self.linkage)).map_err(|error| device.recorded(error))
    }
}

#[track_caller]
fn check_functions(device: &Context, linked: &LinkedFunctions) -> Result<()> {
    for (place, function) in linked.all().enumerate() {
        let name = function.name();
        device.check_owns(&function.device, "function")?;
        if function.function_type() != FunctionType::Visible {
            let finding = misuse(format!("`{name}` is linked to a pipeline, but it is a kernel"));
            return Err(finding.help("only a `[[visible]]` function can be linked").into());
        }
        if linked.all().take(place).any(|other| other.name() == name) {
            let finding = misuse(format!("two linked functions are named `{name}`"));
            return Err(finding.help("list it once, or give each specialisation its own `specializedName`").into());
        }
    }
    let Some(function) = linked.binary_functions.iter().find(|function| !function.is_binary) else { return Ok(()) };
    let finding =
        misuse(format!("`{}` is among the binary functions, but was not compiled to binary", function.name()));
    Err(finding.help("make it with the option `compileToBinary`, or list it in `functions`").into())
}

#[track_caller]
fn mismatch(kernel: &Function, function: &Function) -> Finding {
    bad_call(
        Kind::CompileError,
        format!("`{}` is declared with other parameters than it is defined with", function.name()),
    )
    .kernel(kernel.name())
    .at(function.position().clone(), "defined here")
    .help("declare it in a header that both sources include")
}

#[track_caller]
fn mixed_versions(kernel: &Function) -> Finding {
    let name = kernel.name();
    bad_call(
        Kind::ApiMisuse,
        format!("the pipeline of `{name}` links code of Metal 4.1 with code of an earlier version"),
    )
    .kernel(name)
    .help("compile the kernel and all that it links with one language version")
    .help("generic pointers change how functions are called, so a real GPU may give wrong results, with no error")
}

#[track_caller]
fn uncalled(kernel: &Function, function: &Function) -> Finding {
    let (kernel, name) = (kernel.name(), function.name());
    Finding::new(
        Kind::ApiMisuse,
        format!("the binary function `{name}` is linked to `{kernel}`, which has no way to call it"),
    )
    .severity(Severity::Warning)
    .kernel(kernel)
    .at(function.position().clone(), "nothing calls this")
    .at(call_site(), "linked here")
    .help("give the kernel a `visible_function_table` and call through it, or leave the function out")
    .help("this is legal, but making such a pipeline has been reported to crash on a real device")
}
