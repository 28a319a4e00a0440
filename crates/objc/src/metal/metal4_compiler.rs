//! Metal 4's compiler, whose descriptors are turned into those of the device's own calls.

use super::device::{Completion, complete};
use super::object::{labelled, maker_of, with_maker};
use super::prelude::*;

type Linking = Option<Id<MTL4PipelineStageDynamicLinkingDescriptor>>;
type TaskOptions = Option<Id<MTL4CompilerTaskOptions>>;

fn needed<T>(property: Option<T>, name: &str) -> Result<T> {
    property.ok_or_else(|| Failure::Invalid(format!("the descriptor's `{name}` is nil")))
}

fn function(descriptor: &Id<MTL4FunctionDescriptor>) -> Result<Id<MTLFunction>> {
    let (plain, mut inner) = (MTLFunctionDescriptor::default(), descriptor.clone());
    if let Some(specialized) = descriptor.cast::<MTL4SpecializedFunctionDescriptor>() {
        plain.specializedName.set(specialized.specializedName.get());
        plain.constantValues.set(specialized.constantValues.get());
        inner = needed(specialized.functionDescriptor.get(), "functionDescriptor")?;
    }
    let Some(named) = inner.cast::<MTL4LibraryFunctionDescriptor>() else {
        return Err(device()
            .refuse("function descriptors that do not specialise or name a function of a library")
            .into());
    };
    plain.name.set(Some(needed(named.name.get(), "name")?));
    needed(named.library.get(), "library")?.described(&plain).map(Id::new)
}

fn functions(descriptors: Option<Vec<Id<MTL4FunctionDescriptor>>>) -> Result<Option<Vec<Id<MTLFunction>>>> {
    descriptors.map(|descriptors| descriptors.iter().map(function).collect()).transpose()
}

impl MTL4LibraryDescriptor {
    fn make(&self) -> Result<Id<MTLLibrary>> {
        let library = MTLLibrary::of_source(&needed(self.source.get(), "source")?, self.options.get())?;
        Ok(labelled(Id::new(library), self.name.get()))
    }
}

impl MTL4ComputePipelineDescriptor {
    fn make(&self, linking: Linking) -> Result<Id<MTLComputePipelineState>> {
        let (plain, linked) = (MTLComputePipelineDescriptor::default(), MTLLinkedFunctions::default());
        plain
            .computeFunction
            .set(Some(function(&needed(self.computeFunctionDescriptor.get(), "computeFunctionDescriptor")?)?));
        let is_multiple = self.threadGroupSizeIsMultipleOfThreadExecutionWidth.get();
        plain.threadGroupSizeIsMultipleOfThreadExecutionWidth.set(is_multiple);
        plain.maxTotalThreadsPerThreadgroup.set(self.maxTotalThreadsPerThreadgroup.get());
        plain.requiredThreadsPerThreadgroup.set(self.requiredThreadsPerThreadgroup.get());
        plain.supportAddingBinaryFunctions.set(self.supportBinaryLinking.get());
        let support = self.supportIndirectCommandBuffers.get();
        plain.supportIndirectCommandBuffers.set(support == MTL4IndirectCommandBufferSupportState::Enabled);
        if let Some(given) = self.staticLinkingDescriptor.get() {
            linked.functions.set(functions(given.functionDescriptors.get())?);
            linked.privateFunctions.set(functions(given.privateFunctionDescriptors.get())?);
        }
        plain.linkedFunctions.set(Some(Id::new(linked)));
        if let Some(linking) = linking {
            plain.maxCallStackDepth.set(linking.maxCallStackDepth.get());
            plain.preloadedLibraries.set(linking.preloadedLibraries.get());
        }
        Ok(labelled(Id::new(plain.make()?), self.label.get()))
    }
}

/// Its work is done before the program gets it.
pub struct MTL4CompilerTask;

#[class(MTL4CompilerTask: NSObject, protocol)]
impl MTL4CompilerTask {
    fn compiler(this: AnyId) -> Option<Id<MTL4Compiler>> {
        maker_of(&this)
    }
    fn status(&self) -> MTL4CompilerTaskStatus {
        MTL4CompilerTaskStatus::Finished
    }
    fn waitUntilCompleted(&self) {}
}

fn task<T: Described>(
    compiler: &Id<MTL4Compiler>,
    made: Result<Id<T>>,
    handler: Completion<Id<T>>,
) -> Result<Id<MTL4CompilerTask>>
where
    Id<T>: Send + 'static,
{
    complete(made, move |made, error| handler.call(made, error))?;
    Ok(with_maker(Id::new(MTL4CompilerTask), compiler))
}

#[category]
impl MTL4Compiler {
    fn newLibraryWithDescriptor(
        &self,
        descriptor: Id<MTL4LibraryDescriptor>,
        _error: ErrorOut,
    ) -> Result<Id<MTLLibrary>> {
        descriptor.make()
    }
    fn newLibraryWithDescriptor(
        this: Id<MTL4Compiler>,
        descriptor: Id<MTL4LibraryDescriptor>,
        completionHandler: Completion<Id<MTLLibrary>>,
    ) -> Result<Id<MTL4CompilerTask>> {
        task(&this, descriptor.make(), completionHandler)
    }
    fn newComputePipelineStateWithDescriptor(
        &self,
        descriptor: Id<MTL4ComputePipelineDescriptor>,
        _compilerTaskOptions: TaskOptions,
        _error: ErrorOut,
    ) -> Result<Id<MTLComputePipelineState>> {
        descriptor.make(None)
    }
    fn newComputePipelineStateWithDescriptor(
        &self,
        descriptor: Id<MTL4ComputePipelineDescriptor>,
        dynamicLinkingDescriptor: Linking,
        _compilerTaskOptions: TaskOptions,
        _error: ErrorOut,
    ) -> Result<Id<MTLComputePipelineState>> {
        descriptor.make(dynamicLinkingDescriptor)
    }
    fn newComputePipelineStateWithDescriptor(
        this: Id<MTL4Compiler>,
        descriptor: Id<MTL4ComputePipelineDescriptor>,
        _compilerTaskOptions: TaskOptions,
        completionHandler: Completion<Id<MTLComputePipelineState>>,
    ) -> Result<Id<MTL4CompilerTask>> {
        task(&this, descriptor.make(None), completionHandler)
    }
}
