// Much compute code imports MetalKit only to get Metal and simd. Its views and meshes are not here.
@_spi(Frameworks) @_exported import Metal
@_exported import simd

open class MTKTextureLoader: NSObject {
    public enum Option: Hashable, Sendable {
        case allocateMipmaps, generateMipmaps, SRGB, origin, textureUsage, textureStorageMode, textureCPUCacheMode
    }

    public enum Origin: String, Sendable {
        case topLeft, bottomLeft, flippedVertically
    }

    public let device: any MTLDevice

    public init(device: any MTLDevice) {
        self.device = device
    }

    public func newTexture(URL url: URL, options: [Option: Any]? = nil, file: StaticString = #filePath, line: UInt = #line)
        throws -> any MTLTexture
    {
        try newTexture(data: Data(contentsOf: url), options: options, file: file, line: line)
    }

    public func newTexture(data: Data, options: [Option: Any]? = nil, file: StaticString = #filePath, line: UInt = #line)
        throws -> any MTLTexture
    {
        func number(_ option: Option) -> Int? {
            (options?[option] as? NSNumber)?.intValue
        }
        let origin = options?[.origin].flatMap { $0 as? Origin ?? ($0 as? String).flatMap(Origin.init) } ?? .topLeft
        let texture = device._loadTexture(
            data, usage: number(.textureUsage) ?? 1,
            resourceOptions: (number(.textureStorageMode) ?? 0) << 4 | (number(.textureCPUCacheMode) ?? 0),
            isSRGB: number(.SRGB).map { $0 != 0 }, isFlipped: origin != .topLeft,
            mipmaps: (number(.allocateMipmaps) == 1, number(.generateMipmaps) == 1), file, line)
        guard let texture else {
            let reason = [NSLocalizedDescriptionKey: "the image cannot be loaded"]
            throw NSError(domain: "MTKTextureLoaderErrorDomain", code: 0, userInfo: reason)
        }
        return texture
    }

    public func newTexture(
        name: String, scaleFactor: CGFloat, bundle: Bundle?, options: [Option: Any]? = nil, file: StaticString = #filePath,
        line: UInt = #line
    ) throws -> any MTLTexture {
        _refuse("textures from asset catalogs", file, line)
    }
}
