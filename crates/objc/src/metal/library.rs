//! Libraries and their functions.

use std::collections::BTreeMap;

use model::{CompileOptions, FunctionConstantValues, FunctionDescriptor};
use parking_lot::Mutex;

use super::device::{Completion, complete};
use super::prelude::*;
use super::reflection::MTLFunctionConstant;
use crate::dispatch::OS_dispatch_data;
use crate::foundation::{NSBundle, NSDictionary, NSString, NSURL, attempt, description_of, read_file, write_file};

#[category]
impl MTLDevice {
    fn newDefaultLibrary(&self) -> Result<MTLLibrary> {
        MTLLibrary::default_of(&NSBundle::main())
    }
    fn newDefaultLibraryWithBundle(&self, bundle: Id<NSBundle>, _error: ErrorOut) -> Result<MTLLibrary> {
        MTLLibrary::default_of(&bundle)
    }
    fn newLibraryWithFile(&self, path: String, _error: ErrorOut) -> Result<MTLLibrary> {
        MTLLibrary::of_file(&path)
    }
    fn newLibraryWithURL(&self, url: Id<NSURL>, _error: ErrorOut) -> Result<MTLLibrary> {
        MTLLibrary::of_file(&url.path())
    }
    fn newLibraryWithData(&self, data: Id<OS_dispatch_data>, _error: ErrorOut) -> Result<MTLLibrary> {
        MTLLibrary::of_data(&data.get())
    }
    fn newLibraryWithSource(
        &self,
        source: String,
        options: Option<Id<MTLCompileOptions>>,
        _error: ErrorOut,
    ) -> Result<MTLLibrary> {
        MTLLibrary::of_source(&source, options)
    }
    fn newLibraryWithSource(
        &self,
        source: String,
        options: Option<Id<MTLCompileOptions>>,
        completionHandler: Completion<MTLLibrary>,
    ) -> Result<()> {
        complete(MTLLibrary::of_source(&source, options), move |made, error| completionHandler.call(made, error))
    }
    fn newDynamicLibraryWithURL(&self, url: Id<NSURL>, _error: ErrorOut) -> Result<MTLDynamicLibrary> {
        MTLDynamicLibrary::serialized_at(&url)
    }
}

#[category]
impl MTLCompileOptions {
    fn fastMathEnabled(&self) -> bool {
        self.mathMode.get() == MTLMathMode::Fast
    }
    fn setFastMathEnabled(&self, is_fast: bool) {
        self.mathMode.set(if is_fast { MTLMathMode::Fast } else { MTLMathMode::Safe });
        self.mathFloatingPointFunctions.set(MTLMathFloatingPointFunctions((!is_fast).into()));
    }
}

impl MTLCompileOptions {
    fn model(&self) -> Result<CompileOptions> {
        let macros = self.preprocessorMacros.get().map(|macros| macros.pairs()).unwrap_or_default();
        Ok(CompileOptions {
            defines: macros
                .iter()
                .map(|(name, value)| (description_of(Some(name)), description_of(Some(value))))
                .collect(),
            math: self.mathMode.get().model()?,
            math_functions: self.mathFloatingPointFunctions.get().model()?,
            language_version: Some(self.languageVersion.get().model()?),
            disable_logging: !self.enableLogging.get(),
            max_total_threads_per_threadgroup: u32::try_from(self.maxTotalThreadsPerThreadgroup.get())
                .ok()
                .filter(|&threads| threads > 0),
            install_name: self.installName.get().filter(|_| self.libraryType.get() == MTLLibraryType::Dynamic),
            libraries: self.libraries.get().iter().flatten().map(|library| library.0.clone()).collect(),
            ..CompileOptions::default()
        })
    }
}

#[derive(Clone, Default)]
pub struct MTLFunctionConstantValues(Property<FunctionConstantValues>);

impl MTLFunctionConstantValues {
    fn change(&self, change: impl FnOnce(&mut FunctionConstantValues) -> &mut FunctionConstantValues) {
        let mut values = self.0.get();
        change(&mut values);
        self.0.set(values);
    }

    fn set(&self, values: Bytes, kind: MTLDataType, indices: NSRange) -> Result<()> {
        // A vector of three has padding, which a lone value need not.
        let SizeAndAlign { size: length, align: stride } = kind.size_and_align()?;
        for (place, index) in indices.range().take(1 << 16).enumerate() {
            let value = &values.take(place * stride + length)?[place * stride..];
            self.change(|all| all.set_typed(value, kind.name(), None, u32::try_from(index).unwrap_or(u32::MAX)));
        }
        Ok(())
    }
}

#[class(MTLFunctionConstantValues: NSObject, default, " : NSObject <NSCopying>")]
impl MTLFunctionConstantValues {
    fn setConstantValue(&self, value: Bytes, r#type: MTLDataType, atIndex: usize) -> Result<()> {
        self.set(value, r#type, NSRange { location: atIndex, length: 1 })
    }
    fn setConstantValues(&self, values: Bytes, r#type: MTLDataType, withRange: NSRange) -> Result<()> {
        self.set(values, r#type, withRange)
    }
    fn setConstantValue(&self, value: Bytes, r#type: MTLDataType, withName: String) -> Result<()> {
        value
            .take(r#type.size_and_align()?.size)
            .map(|value| self.change(|all| all.set_typed(value, r#type.name(), Some(&withName), 0)))
    }
    fn reset(&self) {
        self.0.set(FunctionConstantValues::new())
    }
    fn copyWithZone(&self, _zone: Zone) -> Self {
        self.clone()
    }
}

impl MTLLibrary {
    pub(super) fn of_source(source: &str, options: Option<Id<MTLCompileOptions>>) -> Result<Self> {
        let options = options.map_or_else(|| MTLCompileOptions::default().model(), |options| options.model())?;
        let library = device().make_library(source, &options)?;
        library.precompile()?;
        Ok(Self(library))
    }

    fn of_data(data: &[u8]) -> Result<Self> {
        Ok(Self(device().make_library_with_data(data)?))
    }

    fn of_file(path: &str) -> Result<Self> {
        attempt(path, std::fs::File::open)?;
        Ok(Self(device().make_library_with_url(path.as_ref())?))
    }

    fn default_of(bundle: &NSBundle) -> Result<Self> {
        Ok(Self(device().make_default_library(&bundle.0)?))
    }

    fn function(&self, name: &str, values: Option<Id<MTLFunctionConstantValues>>) -> Result<MTLFunction> {
        Ok(MTLFunction(
            self.0.make_function_with_constants(name, &values.map(|values| values.0.get()).unwrap_or_default())?,
        ))
    }

    pub(super) fn described(&self, descriptor: &MTLFunctionDescriptor) -> Result<MTLFunction> {
        Ok(MTLFunction(self.0.make_function_with_descriptor(&FunctionDescriptor {
            name: descriptor.name.get().unwrap_or_default(),
            specialized_name: descriptor.specializedName.get(),
            constant_values: descriptor.constantValues.get().map(|values| values.0.get()).unwrap_or_default(),
            compile_to_binary: descriptor.options.get().0 & MTLFunctionOptions::CompileToBinary.0 != 0,
        })?))
    }
}

#[category]
impl MTLLibrary {
    fn newFunctionWithName(&self, name: String) -> Result<Option<MTLFunction>> {
        Ok(self.0.find_function(&name)?.map(MTLFunction))
    }
    fn newFunctionWithName(
        &self,
        name: String,
        constantValues: Option<Id<MTLFunctionConstantValues>>,
        _error: ErrorOut,
    ) -> Result<MTLFunction> {
        self.function(&name, constantValues)
    }
    fn newFunctionWithName(
        &self,
        name: String,
        constantValues: Option<Id<MTLFunctionConstantValues>>,
        completionHandler: Completion<MTLFunction>,
    ) -> Result<()> {
        complete(self.function(&name, constantValues), move |made, error| completionHandler.call(made, error))
    }
    fn newFunctionWithDescriptor(
        &self,
        descriptor: Id<MTLFunctionDescriptor>,
        _error: ErrorOut,
    ) -> Result<MTLFunction> {
        self.described(&descriptor)
    }
    fn newFunctionWithDescriptor(
        &self,
        descriptor: Id<MTLFunctionDescriptor>,
        completionHandler: Completion<MTLFunction>,
    ) -> Result<()> {
        complete(self.described(&descriptor), move |made, error| completionHandler.call(made, error))
    }
}

#[category]
impl MTLFunction {
    fn functionConstantsDictionary(&self) -> NSDictionary {
        let entry = |constant: &model::FunctionConstant| {
            (
                Id::<NSString>::new(NSString::new(&constant.name)).any(),
                Id::<MTLFunctionConstant>::new(MTLFunctionConstant(constant.clone())).any(),
            )
        };
        self.0.function_constants().iter().map(entry).collect()
    }
}

/// The libraries that this process has serialised, by the text that it wrote for them.
static SERIALIZED: Mutex<BTreeMap<Vec<u8>, model::DynamicLibrary>> = Mutex::new(BTreeMap::new());

impl MTLDynamicLibrary {
    fn serialized_at(url: &NSURL) -> Result<Self> {
        let library = SERIALIZED.lock().get(&read_file(url.path())?).cloned();
        Ok(Self(library.ok_or_else(|| device().refuse("dynamic libraries that another process has written"))?))
    }
}

#[category]
impl MTLDynamicLibrary {
    fn serializeToURL(&self, url: Id<NSURL>, _error: ErrorOut) -> Result<bool> {
        let mut serialized = SERIALIZED.lock();
        let text = format!("assay's dynamic library {} of process {}\n", serialized.len(), std::process::id());
        serialized.insert(text.clone().into(), self.0.clone());
        write_file(&url.path(), text.as_bytes())
    }
}
