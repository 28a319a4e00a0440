internal import CAssay
import Foundation

extension MTLTextureDescriptor {
    public class func texture2DDescriptor(pixelFormat: MTLPixelFormat, width: Int, height: Int, mipmapped: Bool)
        -> MTLTextureDescriptor
    {
        let descriptor = MTLTextureDescriptor()
        (descriptor.pixelFormat, descriptor.width, descriptor.height) = (pixelFormat, width, height)
        if mipmapped {
            let device = Device.shared
            descriptor.mipmapLevelCount = device.access {
                api.full_mipmap_level_count($0, device.handle, width, height)
            }
        }
        return descriptor
    }

    public class func textureCubeDescriptor(pixelFormat: MTLPixelFormat, size: Int, mipmapped: Bool)
        -> MTLTextureDescriptor
    {
        let descriptor = texture2DDescriptor(pixelFormat: pixelFormat, width: size, height: size, mipmapped: mipmapped)
        descriptor.textureType = .typeCube
        return descriptor
    }

    public class func textureBufferDescriptor(
        with pixelFormat: MTLPixelFormat, width: Int, resourceOptions: MTLResourceOptions = [], usage: MTLTextureUsage
    ) -> MTLTextureDescriptor {
        let descriptor = texture2DDescriptor(pixelFormat: pixelFormat, width: width, height: 1, mipmapped: false)
        (descriptor.textureType, descriptor.resourceOptions, descriptor.usage) = (
            .typeTextureBuffer, resourceOptions, usage
        )
        return descriptor
    }

    func raw(_ loans: Loans) -> AssayTextureDescriptor {
        AssayTextureDescriptor(
            texture_type: (sampleCount > 1 ? .type2DMultisample : textureType).raw,
            pixel_format: loans.text(caseName(pixelFormat)), size: MTLSizeMake(width, height, depth).raw,
            mipmap_level_count: mipmapLevelCount, array_length: arrayLength, usage: usage.raw,
            resource_options: resourceOptions.raw, swizzle: swizzle.bits)
    }
}
