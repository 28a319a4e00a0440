//! Render passes that only clear their colour attachments, which is how portable libraries give a new texture its zeros.
//!
//! Such a pass becomes a blit. Its encoder has no call that draws, so each of those is refused by name.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::prelude::*;

enumeration! {
    enum MTLLoadAction as "MTLLoadAction": usize { DontCare = 0, Load = 1, Clear = 2 }
    enum MTLStoreAction as "MTLStoreAction": usize { DontCare = 0, Store = 1 }
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct MTLClearColor([f64; 4]);

plain!(MTLClearColor = "MTLClearColor", "{?=dddd}";);

impl Default for MTLClearColor {
    fn default() -> Self {
        Self([0.0, 0.0, 0.0, 1.0])
    }
}

#[properties]
pub struct MTLRenderPassColorAttachmentDescriptor {
    texture: Option<Id<MTLTexture>>,
    level: usize,
    slice: usize,
    depthPlane: usize,
    clearColor: MTLClearColor,
    loadAction: MTLLoadAction,
    storeAction: MTLStoreAction,
}

#[class(MTLRenderPassColorAttachmentDescriptor: NSObject, properties)]
impl MTLRenderPassColorAttachmentDescriptor {}

impl MTLRenderPassColorAttachmentDescriptor {
    /// Gives the buffer that the blit reads, if there is anything to clear.
    fn clear(&self, blits: &model::BlitCommandEncoder) -> Result<Option<model::Buffer>> {
        let Some(texture) = self.texture.get().filter(|_| self.loadAction.get() == MTLLoadAction::Clear) else {
            return Ok(None);
        };
        let mut region = texture.0.region(self.level.get(), self.slice.get());
        (region.origin[2], region.size.depth) = (self.depthPlane.get(), 1);
        let pixel = Vec::from_iter(texture.0.descriptor().pixel_format.encode(self.clearColor.get().0));
        let pixels = device().make_buffer_with_data(&pixel.repeat(region.size.width * region.size.height))?;
        blits.copy_buffer_to_texture(&pixels, layout(0, pixel.len() * region.size.width, 0), &texture.0, region);
        Ok(Some(pixels))
    }
}

#[derive(Default)]
pub struct MTLRenderPassColorAttachmentDescriptorArray(
    Mutex<BTreeMap<usize, Id<MTLRenderPassColorAttachmentDescriptor>>>,
);

#[class(MTLRenderPassColorAttachmentDescriptorArray: NSObject, default)]
impl MTLRenderPassColorAttachmentDescriptorArray {
    fn objectAtIndexedSubscript(&self, index: usize) -> Id<MTLRenderPassColorAttachmentDescriptor> {
        self.0.lock().entry(index).or_insert_with(|| Id::new(Default::default())).clone()
    }
}

pub struct MTLRenderPassDescriptor(Id<MTLRenderPassColorAttachmentDescriptorArray>);

impl Default for MTLRenderPassDescriptor {
    fn default() -> Self {
        Self(Id::new(Default::default()))
    }
}

#[class(MTLRenderPassDescriptor: NSObject, default)]
impl MTLRenderPassDescriptor {
    fn renderPassDescriptor() -> Self {
        Self::default()
    }
    fn colorAttachments(&self) -> Id<MTLRenderPassColorAttachmentDescriptorArray> {
        self.0.clone()
    }
}

pub struct AssayRenderCommandEncoder(model::BlitCommandEncoder);

#[class(AssayRenderCommandEncoder: NSObject)]
impl AssayRenderCommandEncoder {
    fn setLabel(&self, _label: Option<String>) {}
    fn endEncoding(&self) {
        self.0.end_encoding()
    }
}

#[category]
impl MTLCommandBuffer {
    fn renderCommandEncoderWithDescriptor(&self, descriptor: Id<MTLRenderPassDescriptor>) -> Result<AnyId> {
        let blits = self.0.make_blit_command_encoder();
        for attachment in descriptor.0.0.lock().values() {
            self.1.own_buffers.lock().extend(attachment.clear(&blits)?);
        }
        Ok(Id::<AssayRenderCommandEncoder>::new(AssayRenderCommandEncoder(blits)).any())
    }
}
