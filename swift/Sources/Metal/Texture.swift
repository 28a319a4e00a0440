internal import CAssay
import Foundation

public struct MTLTextureSwizzleChannels: Sendable {
    public var red = MTLTextureSwizzle.red
    public var green = MTLTextureSwizzle.green
    public var blue = MTLTextureSwizzle.blue
    public var alpha = MTLTextureSwizzle.alpha

    public init() {}

    public init(red: MTLTextureSwizzle, green: MTLTextureSwizzle, blue: MTLTextureSwizzle, alpha: MTLTextureSwizzle) {
        (self.red, self.green, self.blue, self.alpha) = (red, green, blue, alpha)
    }

    /// From red in the lowest byte.
    var bits: UInt32 { [alpha, blue, green, red].reduce(0) { $0 << 8 | UInt32($1.rawValue) } }
}

extension MTLTexture {
    public var swizzle: MTLTextureSwizzleChannels {
        let bits = number("swizzleBits")
        let channel = { (place: Int) in MTLTextureSwizzle(rawValue: UInt8(truncatingIfNeeded: bits >> (8 * place))) ?? .zero }
        return .init(red: channel(0), green: channel(1), blue: channel(2), alpha: channel(3))
    }

    public func makeTextureView(
        pixelFormat: MTLPixelFormat, textureType: MTLTextureType, levels: Range<Int>, slices: Range<Int>,
        swizzle: MTLTextureSwizzleChannels, file: StaticString = #filePath, line: UInt = #line
    ) -> (any MTLTexture)? {
        var bits = swizzle.bits
        let made = call(file, line) {
            api.make_texture_view_with_swizzle(
                $0, handle, caseName(pixelFormat), textureType.raw, levels.raw, slices.raw, &bits)
        }
        return made.map { Texture($0, file, line).keeping(self) }
    }

    public func replace(
        region: MTLRegion, mipmapLevel level: Int, withBytes pixelBytes: UnsafeRawPointer, bytesPerRow: Int,
        file: StaticString = #filePath, line: UInt = #line
    ) {
        replace(
            region: region, mipmapLevel: level, slice: 0, withBytes: pixelBytes, bytesPerRow: bytesPerRow,
            bytesPerImage: 0, file: file, line: line)
    }

    public func replace(
        region: MTLRegion, mipmapLevel level: Int, slice: Int, withBytes pixelBytes: UnsafeRawPointer, bytesPerRow: Int,
        bytesPerImage: Int, file: StaticString = #filePath, line: UInt = #line
    ) {
        let region = Metal.region(level, slice, region.origin, region.size)
        let rows = layout(0, bytesPerRow, bytesPerImage)
        let length = call(file, line) { api.region_length($0, handle, region, rows) }
        let bytes = AssayBytes(start: pixelBytes, length: length)
        call(file, line) { api.replace_region($0, handle, region, bytes, rows) }
    }

    public func getBytes(
        _ pixelBytes: UnsafeMutableRawPointer, bytesPerRow: Int, from region: MTLRegion, mipmapLevel level: Int,
        file: StaticString = #filePath, line: UInt = #line
    ) {
        getBytes(
            pixelBytes, bytesPerRow: bytesPerRow, bytesPerImage: 0, from: region, mipmapLevel: level, slice: 0,
            file: file, line: line)
    }

    public func getBytes(
        _ pixelBytes: UnsafeMutableRawPointer, bytesPerRow: Int, bytesPerImage: Int, from region: MTLRegion,
        mipmapLevel level: Int, slice: Int, file: StaticString = #filePath, line: UInt = #line
    ) {
        let region = Metal.region(level, slice, region.origin, region.size)
        let rows = layout(0, bytesPerRow, bytesPerImage)
        let length = call(file, line) { api.region_length($0, handle, region, rows) }
        let bytes = AssayMutableBytes(start: pixelBytes, length: length)
        call(file, line) { api.get_bytes($0, handle, region, bytes, rows) }
    }
}
