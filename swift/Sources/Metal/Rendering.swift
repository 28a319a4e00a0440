// The types of rendering, so that a library which also renders compiles. Making an encoder or a state is refused.

internal import CAssay
import Foundation

private let feature = "rendering"

public enum MTLLoadAction: UInt, Sendable { case dontCare, load, clear }
public enum MTLStoreAction: UInt, Sendable {
    case dontCare, store, multisampleResolve, storeAndMultisampleResolve, unknown, customSampleDepthStore
}
public enum MTLPrimitiveType: UInt, Sendable { case point, line, lineStrip, triangle, triangleStrip }
public enum MTLIndexType: UInt, Sendable { case uint16, uint32 }
public enum MTLCullMode: UInt, Sendable { case none, front, back }
public enum MTLWinding: UInt, Sendable { case clockwise, counterClockwise }
public enum MTLTriangleFillMode: UInt, Sendable { case fill, lines }
public enum MTLVertexStepFunction: UInt, Sendable { case constant, perVertex, perInstance, perPatch, perPatchControlPoint }
public enum MTLBlendOperation: UInt, Sendable { case add, subtract, reverseSubtract, min, max }
public enum MTLBlendFactor: UInt, Sendable {
    case zero, one, sourceColor, oneMinusSourceColor, sourceAlpha, oneMinusSourceAlpha, destinationColor
    case oneMinusDestinationColor, destinationAlpha, oneMinusDestinationAlpha, sourceAlphaSaturated, blendColor
    case oneMinusBlendColor, blendAlpha, oneMinusBlendAlpha
}
public enum MTLVertexFormat: UInt, Sendable {
    case invalid, uchar2, uchar3, uchar4, char2, char3, char4, uchar2Normalized, uchar3Normalized, uchar4Normalized
    case char2Normalized, char3Normalized, char4Normalized, ushort2, ushort3, ushort4, short2, short3, short4
    case ushort2Normalized, ushort3Normalized, ushort4Normalized, short2Normalized, short3Normalized, short4Normalized
    case half2, half3, half4, float, float2, float3, float4, int, int2, int3, int4, uint, uint2, uint3, uint4
    case int1010102Normalized, uint1010102Normalized, uchar4Normalized_bgra
    case uchar = 45, char, ucharNormalized, charNormalized, ushort, short, ushortNormalized, shortNormalized, half
}

public struct MTLClearColor: Sendable {
    public var red, green, blue, alpha: Double

    public init(red: Double = 0, green: Double = 0, blue: Double = 0, alpha: Double = 0) {
        (self.red, self.green, self.blue, self.alpha) = (red, green, blue, alpha)
    }
}

public func MTLClearColorMake(_ red: Double, _ green: Double, _ blue: Double, _ alpha: Double) -> MTLClearColor {
    MTLClearColor(red: red, green: green, blue: blue, alpha: alpha)
}

public struct MTLViewport: Sendable {
    public var originX, originY, width, height, znear, zfar: Double

    public init(originX: Double, originY: Double, width: Double, height: Double, znear: Double, zfar: Double) {
        (self.originX, self.originY, self.width, self.height) = (originX, originY, width, height)
        (self.znear, self.zfar) = (znear, zfar)
    }
}

public struct MTLScissorRect: Sendable {
    public var x, y, width, height: Int

    public init(x: Int, y: Int, width: Int, height: Int) {
        (self.x, self.y, self.width, self.height) = (x, y, width, height)
    }
}

/// An array of descriptors, each of which is made when it is first asked for.
public final class _MTLDescriptorArray<Element: NSObject>: NSObject {
    private var elements: [Int: Element] = [:]
    private let make: () -> Element

    init(_ make: @escaping () -> Element) {
        self.make = make
    }

    public subscript(index: Int) -> Element! {
        get {
            elements[index] = elements[index] ?? make()
            return elements[index]
        }
        set { elements[index] = newValue }
    }
}

open class MTLRenderPassAttachmentDescriptor: NSObject {
    public var texture, resolveTexture: (any MTLTexture)?
    public var loadAction = MTLLoadAction.dontCare, storeAction = MTLStoreAction.dontCare
    public var level = 0, slice = 0, depthPlane = 0
}

public final class MTLRenderPassColorAttachmentDescriptor: MTLRenderPassAttachmentDescriptor {
    public var clearColor = MTLClearColor(alpha: 1)
}

public final class MTLRenderPassDepthAttachmentDescriptor: MTLRenderPassAttachmentDescriptor {
    public var clearDepth = 1.0
}

public final class MTLRenderPassStencilAttachmentDescriptor: MTLRenderPassAttachmentDescriptor {
    public var clearStencil: UInt32 = 0
}

public final class MTLRenderPassDescriptor: NSObject {
    public let colorAttachments = _MTLDescriptorArray { MTLRenderPassColorAttachmentDescriptor() }
    public var depthAttachment: MTLRenderPassDepthAttachmentDescriptor! = .init()
    public var stencilAttachment: MTLRenderPassStencilAttachmentDescriptor! = .init()
    public var renderTargetWidth = 0, renderTargetHeight = 0, renderTargetArrayLength = 0, defaultRasterSampleCount = 0
}

public final class MTLRenderPipelineColorAttachmentDescriptor: NSObject {
    public var pixelFormat = MTLPixelFormat.invalid, isBlendingEnabled = false
    public var rgbBlendOperation = MTLBlendOperation.add, alphaBlendOperation = MTLBlendOperation.add
    public var sourceRGBBlendFactor = MTLBlendFactor.one, sourceAlphaBlendFactor = MTLBlendFactor.one
    public var destinationRGBBlendFactor = MTLBlendFactor.zero, destinationAlphaBlendFactor = MTLBlendFactor.zero
}

public final class MTLVertexAttributeDescriptor: NSObject {
    public var format = MTLVertexFormat.invalid, offset = 0, bufferIndex = 0
}

public final class MTLVertexBufferLayoutDescriptor: NSObject {
    public var stride = 0, stepRate = 1, stepFunction = MTLVertexStepFunction.perVertex
}

public final class MTLVertexDescriptor: NSObject {
    public let attributes = _MTLDescriptorArray { MTLVertexAttributeDescriptor() }
    public let layouts = _MTLDescriptorArray { MTLVertexBufferLayoutDescriptor() }
}

public final class MTLRenderPipelineDescriptor: NSObject {
    public var label: String?
    public var vertexFunction, fragmentFunction: (any MTLFunction)?
    public var vertexDescriptor: MTLVertexDescriptor?
    public let colorAttachments = _MTLDescriptorArray { MTLRenderPipelineColorAttachmentDescriptor() }
    public var depthAttachmentPixelFormat = MTLPixelFormat.invalid, stencilAttachmentPixelFormat = MTLPixelFormat.invalid
    public var rasterSampleCount = 1, sampleCount = 1, isRasterizationEnabled = true, isAlphaToCoverageEnabled = false
}

public final class MTLDepthStencilDescriptor: NSObject {
    public var label: String?
    public var depthCompareFunction = MTLCompareFunction.always, isDepthWriteEnabled = false
}

public protocol MTLRenderPipelineState: _MTLDeviceObject {}
public protocol MTLDepthStencilState: _MTLDeviceObject {}
public protocol MTLParallelRenderCommandEncoder: MTLCommandEncoder {}
public protocol MTLDrawable: NSObjectProtocol {}

/// No object conforms to it, so none of its methods is ever called.
public protocol MTLRenderCommandEncoder: MTLCommandEncoder {
    func setRenderPipelineState(_ state: any MTLRenderPipelineState)
    func setDepthStencilState(_ state: (any MTLDepthStencilState)?)
    func setViewport(_ viewport: MTLViewport)
    func setScissorRect(_ rectangle: MTLScissorRect)
    func setCullMode(_ mode: MTLCullMode)
    func setFrontFacing(_ winding: MTLWinding)
    func setTriangleFillMode(_ mode: MTLTriangleFillMode)
    func setVertexBuffer(_ buffer: (any MTLBuffer)?, offset: Int, index: Int)
    func setVertexBufferOffset(_ offset: Int, index: Int)
    func setVertexBytes(_ bytes: UnsafeRawPointer, length: Int, index: Int)
    func setVertexTexture(_ texture: (any MTLTexture)?, index: Int)
    func setVertexSamplerState(_ sampler: (any MTLSamplerState)?, index: Int)
    func setFragmentBuffer(_ buffer: (any MTLBuffer)?, offset: Int, index: Int)
    func setFragmentBufferOffset(_ offset: Int, index: Int)
    func setFragmentBytes(_ bytes: UnsafeRawPointer, length: Int, index: Int)
    func setFragmentTexture(_ texture: (any MTLTexture)?, index: Int)
    func setFragmentTextures(_ textures: [(any MTLTexture)?], range: Range<Int>)
    func setFragmentSamplerState(_ sampler: (any MTLSamplerState)?, index: Int)
    func drawPrimitives(type: MTLPrimitiveType, vertexStart: Int, vertexCount: Int)
    func drawPrimitives(type: MTLPrimitiveType, vertexStart: Int, vertexCount: Int, instanceCount: Int)
    func drawIndexedPrimitives(
        type: MTLPrimitiveType, indexCount: Int, indexType: MTLIndexType, indexBuffer: any MTLBuffer, indexBufferOffset: Int)
    func drawIndexedPrimitives(
        type: MTLPrimitiveType, indexCount: Int, indexType: MTLIndexType, indexBuffer: any MTLBuffer, indexBufferOffset: Int,
        instanceCount: Int)
}

extension MTLDevice {
    public func makeRenderPipelineState(
        descriptor: MTLRenderPipelineDescriptor, file: StaticString = #filePath, line: UInt = #line
    ) throws -> any MTLRenderPipelineState {
        throw refusal(feature, file, line)
    }

    public func makeDepthStencilState(
        descriptor: MTLDepthStencilDescriptor, file: StaticString = #filePath, line: UInt = #line
    ) -> (any MTLDepthStencilState)? {
        refuse(feature, file, line)
        return nil
    }
}

extension MTLCommandBuffer {
    public func makeRenderCommandEncoder(
        descriptor: MTLRenderPassDescriptor, file: StaticString = #filePath, line: UInt = #line
    ) -> (any MTLRenderCommandEncoder)? {
        refuse(feature, file, line)
        return nil
    }

    public func present(_ drawable: any MTLDrawable, file: StaticString = #filePath, line: UInt = #line) {
        refuse(feature, file, line)
    }
}
