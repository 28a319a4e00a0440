//! The types that reflection describes.

use model::{DataType, Layout, Member};

use super::prelude::*;

pub struct MTLType(DataType);

impl MTLType {
    /// The object for a type, if it is of the kind that `T` describes.
    pub fn of<T: Described<State = Self>>(data_type: &DataType, kind: MTLDataType) -> Option<Id<T>> {
        (MTLDataType::from(data_type) == kind).then(|| Id::new(Self(data_type.clone())))
    }

    fn element(&self) -> &DataType {
        if let Layout::Array(element, _) = &self.0.layout { element } else { &self.0 }
    }

    fn all_members(&self) -> Vec<Id<MTLStructMember>> {
        let Layout::Struct(members) = &self.0.layout else { return Vec::new() };
        numbered(members).map(|(id, member)| Id::new(MTLStructMember(member.clone(), id))).collect()
    }
}

#[class(MTLType: NSObject)]
impl MTLType {
    fn dataType(&self) -> MTLDataType {
        MTLDataType::from(&self.0)
    }
}

#[class(MTLStructType: MTLType)]
impl MTLType {
    fn members(&self) -> Vec<Id<MTLStructMember>> {
        self.all_members()
    }
    fn memberByName(&self, name: String) -> Option<Id<MTLStructMember>> {
        self.all_members().into_iter().find(|member| member.0.name == name)
    }
}

#[class(MTLArrayType: MTLType)]
impl MTLType {
    fn arrayLength(&self) -> usize {
        if let Layout::Array(_, count) = self.0.layout { count as usize } else { 0 }
    }
    fn stride(&self) -> usize {
        self.element().size as usize
    }
    fn argumentIndexStride(&self) -> usize {
        id_count(self.element()) as usize
    }
    fn elementType(&self) -> MTLDataType {
        MTLDataType::from(self.element())
    }
    fn elementStructType(&self) -> Option<Id<MTLStructType>> {
        MTLType::of(self.element(), MTLDataType::Struct)
    }
    fn elementArrayType(&self) -> Option<Id<MTLArrayType>> {
        MTLType::of(self.element(), MTLDataType::Array)
    }
    fn elementTextureReferenceType(&self) -> Option<Id<MTLTextureReferenceType>> {
        MTLType::of(self.element(), MTLDataType::Texture)
    }
    fn elementPointerType(&self) -> Option<MTLPointerType> {
        MTLPointerType::of_member(self.element())
    }
}

#[class(MTLTextureReferenceType: MTLType)]
impl MTLType {
    fn textureType(&self) -> MTLTextureType {
        texture_of(&self.0).map_or(MTLTextureType::Type2D, |(kind, _)| kind)
    }
    fn textureDataType(&self) -> MTLDataType {
        texture_of(&self.0).map_or(MTLDataType::None, |(_, scalar)| scalar)
    }
    fn access(&self) -> MTLBindingAccess {
        MTLBindingAccess::from(&self.0)
    }
    fn isDepthTexture(&self) -> bool {
        self.0.name.starts_with("depth")
    }
}

/// What a pointer leads to, and what may be done with that. Reflection follows only so many pointers.
pub struct MTLPointerType(pub Option<(DataType, MTLBindingAccess)>);

impl MTLPointerType {
    fn of_member(data_type: &DataType) -> Option<Self> {
        let Layout::Pointer(pointee) = &data_type.layout else { return None };
        let access = |writable| if writable { MTLBindingAccess::ReadWrite } else { MTLBindingAccess::ReadOnly };
        Some(Self(pointee.as_ref().map(|it| (it.data_type.clone(), access(it.writable)))))
    }

    fn known(&self) -> Result<&(DataType, MTLBindingAccess)> {
        self.0.as_ref().ok_or_else(|| device().refuse("reflection through more than three pointers").into())
    }
}

#[class(MTLPointerType: NSObject)]
impl MTLPointerType {
    fn dataType(&self) -> MTLDataType {
        MTLDataType::Pointer
    }
    fn elementType(&self) -> Result<MTLDataType> {
        Ok(MTLDataType::from(&self.known()?.0))
    }
    fn access(&self) -> Result<MTLBindingAccess> {
        Ok(self.known()?.1)
    }
    fn alignment(&self) -> Result<usize> {
        Ok(self.known()?.0.alignment as usize)
    }
    fn dataSize(&self) -> Result<usize> {
        Ok(self.known()?.0.size as usize)
    }
    fn elementIsArgumentBuffer(&self) -> Result<bool> {
        Ok(self.known()?.0.holds_resources())
    }
    fn elementStructType(&self) -> Result<Option<Id<MTLStructType>>> {
        Ok(MTLType::of(&self.known()?.0, MTLDataType::Struct))
    }
    fn elementArrayType(&self) -> Result<Option<Id<MTLArrayType>>> {
        Ok(MTLType::of(&self.known()?.0, MTLDataType::Array))
    }
}

/// With its first id in an argument buffer.
pub struct MTLStructMember(Member, u64);

#[class(MTLStructMember: NSObject)]
impl MTLStructMember {
    fn name(&self) -> String {
        self.0.name.clone()
    }
    fn offset(&self) -> usize {
        self.0.offset as usize
    }
    fn argumentIndex(&self) -> usize {
        self.1 as usize
    }
    fn dataType(&self) -> MTLDataType {
        MTLDataType::from(&self.0.data_type)
    }
    fn structType(&self) -> Option<Id<MTLStructType>> {
        MTLType::of(&self.0.data_type, MTLDataType::Struct)
    }
    fn arrayType(&self) -> Option<Id<MTLArrayType>> {
        MTLType::of(&self.0.data_type, MTLDataType::Array)
    }
    fn textureReferenceType(&self) -> Option<Id<MTLTextureReferenceType>> {
        MTLType::of(&self.0.data_type, MTLDataType::Texture)
    }
    fn pointerType(&self) -> Option<MTLPointerType> {
        MTLPointerType::of_member(&self.0.data_type)
    }
}
