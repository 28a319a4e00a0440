//! The ways of making a pipeline.

use super::device::{Completion, complete};
use super::object::labelled;
use super::prelude::*;
use super::reflection::MTLComputePipelineReflection;
use crate::foundation::NSError;

type ReflectedCompletion =
    Block<(Option<MTLComputePipelineState>, Option<MTLComputePipelineReflection>, Option<NSError>)>;

type Functions = Option<Vec<Id<MTLFunction>>>;

fn unwrapped(functions: Functions) -> Vec<model::Function> {
    functions.iter().flatten().map(|function| function.0.clone()).collect()
}

#[derive(Default)]
pub struct MTLPipelineBufferDescriptorArray(
    parking_lot::Mutex<std::collections::BTreeMap<usize, Id<MTLPipelineBufferDescriptor>>>,
);

#[class(MTLPipelineBufferDescriptorArray: NSObject, default)]
impl MTLPipelineBufferDescriptorArray {
    fn objectAtIndexedSubscript(&self, index: usize) -> Id<MTLPipelineBufferDescriptor> {
        self.0.lock().entry(index).or_insert_with(|| Id::new(Default::default())).clone()
    }
    fn setObject(&self, descriptor: Id<MTLPipelineBufferDescriptor>, atIndexedSubscript: usize) {
        self.0.lock().insert(atIndexedSubscript, descriptor);
    }
}

impl MTLPipelineBufferDescriptorArray {
    fn immutable(&self) -> Vec<usize> {
        let descriptors = self.0.lock();
        descriptors
            .iter()
            .filter(|(_, it)| it.mutability.get() == MTLMutability::Immutable)
            .map(|(&index, _)| index)
            .collect()
    }
}

impl MTLComputePipelineDescriptor {
    pub(super) fn make(&self) -> Result<MTLComputePipelineState> {
        let function = self
            .computeFunction
            .get()
            .ok_or_else(|| Failure::Invalid("the descriptor's `computeFunction` is nil".into()))?;
        let linked = self.linkedFunctions.get().map(|linked| model::LinkedFunctions {
            functions: unwrapped(linked.functions.get()),
            binary_functions: unwrapped(linked.binaryFunctions.get()),
            private_functions: unwrapped(linked.privateFunctions.get()),
        });
        let descriptor = model::ComputePipelineDescriptor {
            support_indirect_command_buffers: self.supportIndirectCommandBuffers.get(),
            max_total_threads_per_threadgroup: Some(self.maxTotalThreadsPerThreadgroup.get())
                .filter(|&threads| threads > 0),
            linked_functions: linked.unwrap_or_default(),
            preloaded_libraries: self
                .preloadedLibraries
                .get()
                .iter()
                .flatten()
                .map(|library| library.0.clone())
                .collect(),
            support_adding_binary_functions: self.supportAddingBinaryFunctions.get(),
            max_call_stack_depth: self.maxCallStackDepth.get(),
            thread_group_size_is_multiple_of_thread_execution_width: self
                .threadGroupSizeIsMultipleOfThreadExecutionWidth
                .get(),
            required_threads_per_threadgroup: Some(self.requiredThreadsPerThreadgroup.get().into()),
            immutable_buffers: self.buffers.get().immutable(),
        };
        Ok(MTLComputePipelineState(device().make_compute_pipeline_state_with_descriptor(&function.0, &descriptor)?))
    }
}

#[category]
impl MTLComputePipelineDescriptor {
    fn insertLibraries(&self) -> Option<Vec<Id<MTLDynamicLibrary>>> {
        self.preloadedLibraries.get()
    }
    fn setInsertLibraries(&self, libraries: Option<Vec<Id<MTLDynamicLibrary>>>) {
        self.preloadedLibraries.set(libraries)
    }
    fn reset(&self) {
        let Self {
            label,
            computeFunction,
            threadGroupSizeIsMultipleOfThreadExecutionWidth,
            maxTotalThreadsPerThreadgroup,
            requiredThreadsPerThreadgroup,
            supportIndirectCommandBuffers,
            linkedFunctions,
            preloadedLibraries,
            supportAddingBinaryFunctions,
            maxCallStackDepth,
            shaderValidation,
            buffers,
        } = Self::default();
        self.label.set(label.get());
        self.computeFunction.set(computeFunction.get());
        self.threadGroupSizeIsMultipleOfThreadExecutionWidth.set(threadGroupSizeIsMultipleOfThreadExecutionWidth.get());
        self.maxTotalThreadsPerThreadgroup.set(maxTotalThreadsPerThreadgroup.get());
        self.requiredThreadsPerThreadgroup.set(requiredThreadsPerThreadgroup.get());
        self.supportIndirectCommandBuffers.set(supportIndirectCommandBuffers.get());
        self.linkedFunctions.set(linkedFunctions.get());
        self.preloadedLibraries.set(preloadedLibraries.get());
        self.supportAddingBinaryFunctions.set(supportAddingBinaryFunctions.get());
        self.maxCallStackDepth.set(maxCallStackDepth.get());
        self.shaderValidation.set(shaderValidation.get());
        self.buffers.set(buffers.get());
    }
}

impl MTLComputePipelineState {
    fn of(function: &MTLFunction) -> Result<Self> {
        Ok(Self(device().make_compute_pipeline_state(&function.0)?))
    }

    fn reflection(&self) -> MTLComputePipelineReflection {
        MTLComputePipelineReflection(self.0.function().clone())
    }
}

fn complete_reflected(result: Result<MTLComputePipelineState>, handler: ReflectedCompletion) -> Result<()> {
    complete(result, move |made, error| {
        let reflection = made.as_ref().map(MTLComputePipelineState::reflection);
        handler.call(made, reflection, error)
    })
}

fn reflected(
    pipeline: MTLComputePipelineState,
    reflection: &Out<MTLComputePipelineReflection>,
) -> Result<MTLComputePipelineState> {
    reflection.put(pipeline.reflection()).map(|()| pipeline)
}

#[category]
impl MTLDevice {
    fn newComputePipelineStateWithFunction(
        &self,
        function: Id<MTLFunction>,
        _error: ErrorOut,
    ) -> Result<MTLComputePipelineState> {
        MTLComputePipelineState::of(&function)
    }
    fn newComputePipelineStateWithFunction(
        &self,
        function: Id<MTLFunction>,
        _options: MTLPipelineOption,
        reflection: Out<MTLComputePipelineReflection>,
        _error: ErrorOut,
    ) -> Result<MTLComputePipelineState> {
        reflected(MTLComputePipelineState::of(&function)?, &reflection)
    }
    fn newComputePipelineStateWithFunction(
        &self,
        function: Id<MTLFunction>,
        completionHandler: Completion<MTLComputePipelineState>,
    ) -> Result<()> {
        complete(MTLComputePipelineState::of(&function), move |made, error| completionHandler.call(made, error))
    }
    fn newComputePipelineStateWithFunction(
        &self,
        function: Id<MTLFunction>,
        _options: MTLPipelineOption,
        completionHandler: ReflectedCompletion,
    ) -> Result<()> {
        complete_reflected(MTLComputePipelineState::of(&function), completionHandler)
    }
    fn newComputePipelineStateWithDescriptor(
        &self,
        descriptor: Id<MTLComputePipelineDescriptor>,
        _options: MTLPipelineOption,
        reflection: Out<MTLComputePipelineReflection>,
        _error: ErrorOut,
    ) -> Result<Id<MTLComputePipelineState>> {
        Ok(labelled(Id::new(reflected(descriptor.make()?, &reflection)?), descriptor.label.get()))
    }
    fn newComputePipelineStateWithDescriptor(
        &self,
        descriptor: Id<MTLComputePipelineDescriptor>,
        _options: MTLPipelineOption,
        completionHandler: ReflectedCompletion,
    ) -> Result<()> {
        complete_reflected(descriptor.make(), completionHandler)
    }
}
