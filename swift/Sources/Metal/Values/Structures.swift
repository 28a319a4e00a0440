// Metal's plain structures.

internal import CAssay

public struct MTLSize: Sendable {
    public var width = 0
    public var height = 0
    public var depth = 0

    public init() {}

    public init(width: Int, height: Int, depth: Int) {
        (self.width, self.height, self.depth) = (width, height, depth)
    }
}

public struct MTLOrigin: Sendable {
    public var x = 0
    public var y = 0
    public var z = 0

    public init() {}

    public init(x: Int, y: Int, z: Int) {
        (self.x, self.y, self.z) = (x, y, z)
    }
}

public struct MTLRegion: Sendable {
    public var origin = MTLOrigin()
    public var size = MTLSize()

    public init() {}

    public init(origin: MTLOrigin, size: MTLSize) {
        (self.origin, self.size) = (origin, size)
    }
}

public struct MTLSizeAndAlign: Sendable {
    public var size = 0
    public var align = 0

    public init() {}

    public init(size: Int, align: Int) {
        (self.size, self.align) = (size, align)
    }
}

public struct MTLResourceID: Sendable {
    public var _impl: UInt64 = 0

    public init() {}

    public init(_impl: UInt64) {
        self._impl = _impl
    }
}

public struct MTLPackedFloat3: Sendable {
    public var x: Float = 0
    public var y: Float = 0
    public var z: Float = 0

    public init() {}

    public init(x: Float, y: Float, z: Float) {
        (self.x, self.y, self.z) = (x, y, z)
    }
}

public struct MTLDispatchThreadgroupsIndirectArguments: Sendable {
    public var threadgroupsPerGrid: (UInt32, UInt32, UInt32) = (0, 0, 0)

    public init() {}

    public init(threadgroupsPerGrid: (UInt32, UInt32, UInt32)) {
        self.threadgroupsPerGrid = threadgroupsPerGrid
    }
}

public struct MTLIndirectCommandBufferExecutionRange: Sendable {
    public var location: UInt32 = 0
    public var length: UInt32 = 0

    public init() {}

    public init(location: UInt32, length: UInt32) {
        (self.location, self.length) = (location, length)
    }
}

public typealias MTLGPUAddress = UInt64

public func MTLSizeMake(_ width: Int, _ height: Int, _ depth: Int) -> MTLSize {
    MTLSize(width: width, height: height, depth: depth)
}

public func MTLOriginMake(_ x: Int, _ y: Int, _ z: Int) -> MTLOrigin {
    MTLOrigin(x: x, y: y, z: z)
}

public func MTLRegionMake1D(_ x: Int, _ width: Int) -> MTLRegion {
    MTLRegionMake2D(x, 0, width, 1)
}

public func MTLRegionMake2D(_ x: Int, _ y: Int, _ width: Int, _ height: Int) -> MTLRegion {
    MTLRegionMake3D(x, y, 0, width, height, 1)
}

public func MTLRegionMake3D(_ x: Int, _ y: Int, _ z: Int, _ width: Int, _ height: Int, _ depth: Int) -> MTLRegion {
    MTLRegion(origin: MTLOriginMake(x, y, z), size: MTLSizeMake(width, height, depth))
}

public func MTLPackedFloat3Make(_ x: Float, _ y: Float, _ z: Float) -> MTLPackedFloat3 {
    MTLPackedFloat3(x: x, y: y, z: z)
}

extension MTLSize {
    init(raw axes: [Int]) { self.init(width: axes[0], height: axes[1], depth: axes[2]) }
    var raw: AssaySize { AssaySize(width: width, height: height, depth: depth) }
}

extension MTLSizeAndAlign {
    init(raw: AssaySizeAndAlign) { self.init(size: raw.size, align: raw.align) }
}

extension MTLResourceID {
    init(raw: UInt64) { self.init(_impl: raw) }
    var raw: UInt64 { _impl }
}

func region(_ level: Int, _ slice: Int, _ origin: MTLOrigin, _ size: MTLSize) -> AssayRegion {
    AssayRegion(level: level, slice: slice, origin: MTLSizeMake(origin.x, origin.y, origin.z).raw, size: size.raw)
}

func layout(_ offset: Int, _ bytesPerRow: Int, _ bytesPerImage: Int) -> AssayImageLayout {
    AssayImageLayout(offset: offset, bytes_per_row: bytesPerRow, bytes_per_image: bytesPerImage)
}
