//! What a kernel declares.

use model::Argument as Declared;

use super::prelude::*;
use super::types::{MTLPointerType, MTLStructType, MTLType};

pub struct MTLFunctionConstant(pub model::FunctionConstant);

#[class(MTLFunctionConstant: NSObject)]
impl MTLFunctionConstant {
    fn name(&self) -> String {
        self.0.name.clone()
    }
    fn index(&self) -> usize {
        self.0.index as usize
    }
    fn r#type(&self) -> MTLDataType {
        MTLDataType::from(&self.0.data_type)
    }
    fn required(&self) -> bool {
        self.0.required
    }
}

pub struct MTLComputePipelineReflection(pub model::Function);

impl MTLComputePipelineReflection {
    fn bound<T: Described<State = MTLBinding>>(&self) -> Vec<Id<T>> {
        self.0.arguments().iter().filter_map(MTLBinding::of).map(Id::new).collect()
    }
}

#[class(MTLComputePipelineReflection: NSObject)]
impl MTLComputePipelineReflection {
    fn bindings(&self) -> Vec<Id<MTLBinding>> {
        self.bound::<MTLTextureBinding>().iter().filter_map(Id::cast).collect()
    }
    fn arguments(&self) -> Vec<Id<MTLArgument>> {
        self.bound()
    }
}

pub struct MTLBinding {
    pub declared: Declared,
    binding: Binding,
}

impl MTLBinding {
    fn of(declared: &Declared) -> Option<Self> {
        Binding::of(declared).map(|binding| Self { declared: declared.clone(), binding })
    }
}

#[class(MTLBinding: NSObject, protocol)]
impl MTLBinding {
    fn name(&self) -> String {
        self.declared.name.clone()
    }
    fn r#type(&self) -> MTLBindingType {
        self.binding.kind
    }
    fn index(&self) -> usize {
        self.binding.index as usize
    }
    fn access(&self) -> MTLBindingAccess {
        self.binding.access
    }
    fn isUsed(&self) -> bool {
        true
    }
    fn used(&self) -> bool {
        true
    }
    fn isArgument(&self) -> bool {
        true
    }
}

#[class(MTLBufferBinding: MTLBinding, protocol)]
impl MTLBinding {
    fn bufferAlignment(&self) -> usize {
        self.declared.data_type.alignment as usize
    }
    fn bufferDataSize(&self) -> usize {
        self.declared.data_type.size as usize
    }
    fn bufferDataType(&self) -> MTLDataType {
        MTLDataType::from(&self.declared.data_type)
    }
    fn bufferStructType(&self) -> Option<Id<MTLStructType>> {
        MTLType::of(&self.declared.data_type, MTLDataType::Struct)
    }
    fn bufferPointerType(&self) -> MTLPointerType {
        MTLPointerType(Some((self.declared.data_type.clone(), self.binding.access)))
    }
}

#[class(MTLThreadgroupBinding: MTLBufferBinding, protocol)]
impl MTLBinding {
    fn threadgroupMemoryAlignment(&self) -> usize {
        self.declared.data_type.alignment as usize
    }
    fn threadgroupMemoryDataSize(&self) -> usize {
        self.declared.data_type.size as usize
    }
}

#[class(MTLTextureBinding: MTLThreadgroupBinding, protocol)]
impl MTLBinding {
    fn textureType(&self) -> MTLTextureType {
        texture_of(&self.declared.data_type).map_or(MTLTextureType::Type2D, |(kind, _)| kind)
    }
    fn textureDataType(&self) -> MTLDataType {
        texture_of(&self.declared.data_type).map_or(MTLDataType::None, |(_, scalar)| scalar)
    }
    fn isDepthTexture(&self) -> bool {
        self.declared.data_type.name.contains("depth")
    }
    fn arrayLength(&self) -> usize {
        match (self.binding.kind, &self.declared.data_type.layout) {
            (MTLBindingType::Texture | MTLBindingType::Sampler, model::Layout::Array(_, count)) => *count as usize,
            _ => 1,
        }
    }
}

#[category]
impl MTLFunction {
    fn newArgumentEncoderWithBufferIndex(
        &self,
        index: usize,
        reflection: Out<Id<MTLArgument>>,
    ) -> Result<Id<MTLArgumentEncoder>> {
        let encoder = self.0.make_argument_encoder(index)?;
        let is_it = |it: &MTLBinding| it.binding.kind == MTLBindingType::Buffer && it.binding.index as usize == index;
        let argument = self.0.arguments().iter().filter_map(MTLBinding::of).find(is_it);
        argument.map_or(Ok(()), |argument| reflection.put(Id::new(argument)))?;
        Ok(MTLArgumentEncoder::object(encoder))
    }
}

#[class(MTLArgument: MTLTextureBinding, " : NSObject <MTLTextureBinding>")]
impl MTLBinding {
    fn r#type(&self) -> MTLArgumentType {
        MTLArgumentType(self.binding.kind.0 as usize)
    }
    fn isActive(&self) -> bool {
        true
    }
    fn active(&self) -> bool {
        true
    }
}
