//! `MTKTextureLoader`.

use assay_kit::loader::{LoadOptions, load};

use crate::bridge::*;
use crate::foundation::{NSData, NSDictionary, NSError, NSNumber, NSObject, NSURL, interned, read_file, strings};
use crate::metal::{MTLCreateSystemDefaultDevice, MTLDevice, MTLTexture};
use crate::session::device;

const DOMAIN: &str = "MTKTextureLoaderErrorDomain";

strings! {
    MTKTextureLoaderErrorDomain = DOMAIN,
    MTKTextureLoaderOptionAllocateMipmaps = "MTKTextureLoaderOptionAllocateMipmaps",
    MTKTextureLoaderOptionGenerateMipmaps = "MTKTextureLoaderOptionGenerateMipmaps",
    MTKTextureLoaderOptionOrigin = "MTKTextureLoaderOptionOrigin",
    MTKTextureLoaderOptionSRGB = "MTKTextureLoaderOptionSRGB",
    MTKTextureLoaderOptionTextureCPUCacheMode = "MTKTextureLoaderOptionTextureCPUCacheMode",
    MTKTextureLoaderOptionTextureStorageMode = "MTKTextureLoaderOptionTextureStorageMode",
    MTKTextureLoaderOptionTextureUsage = "MTKTextureLoaderOptionTextureUsage",
    MTKTextureLoaderOriginBottomLeft = "MTKTextureLoaderOriginBottomLeft",
    MTKTextureLoaderOriginFlippedVertically = "MTKTextureLoaderOriginFlippedVertically",
    MTKTextureLoaderOriginTopLeft = "MTKTextureLoaderOriginTopLeft",
}

pub struct MTKTextureLoader;

fn texture(file: &[u8], options: Option<Id<NSDictionary>>) -> Result<Id<MTLTexture>> {
    let pairs = options.map(|options| options.pairs()).unwrap_or_default();
    let option = |name| pairs.get(&interned(&format!("MTKTextureLoaderOption{name}")).clone().any());
    let number = |name| option(name)?.state::<NSNumber>().map(|number| number.integer() as usize);
    let options = LoadOptions {
        usage: number("TextureUsage").unwrap_or(1),
        resource_options: number("TextureStorageMode").unwrap_or(0) << 4 | number("TextureCPUCacheMode").unwrap_or(0),
        srgb: number("SRGB").map_or(-1, |given| (given != 0).into()),
        is_flipped: option("Origin")
            .is_some_and(|origin| *origin != interned("MTKTextureLoaderOriginTopLeft").clone().any()),
        allocates_mipmaps: number("AllocateMipmaps") > Some(0),
        generates_mipmaps: number("GenerateMipmaps") > Some(0),
    };
    let unreadable = |why| Failure::Reported(NSError::new(DOMAIN, 0, format!("the image cannot be loaded: {why}")));
    load(device(), file, options)?.map(MTLTexture::object).map_err(unreadable)
}

#[class(MTKTextureLoader: NSObject)]
impl MTKTextureLoader {
    #[init]
    fn initWithDevice(_device: Id<MTLDevice>) -> Result<Self> {
        Ok(Self)
    }
    fn device(&self) -> Id<MTLDevice> {
        MTLCreateSystemDefaultDevice()
    }
    fn newTextureWithContentsOfURL(
        &self,
        url: Id<NSURL>,
        options: Option<Id<NSDictionary>>,
        _error: ErrorOut,
    ) -> Result<Id<MTLTexture>> {
        texture(&read_file(url.path())?, options)
    }
    fn newTextureWithData(
        &self,
        data: Id<NSData>,
        options: Option<Id<NSDictionary>>,
        _error: ErrorOut,
    ) -> Result<Id<MTLTexture>> {
        texture(&data.get(), options)
    }
}
