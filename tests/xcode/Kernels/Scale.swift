import Metal.MTLDevice
import os

#if os(macOS)
    public func scaled(_ values: [UInt32]) throws -> [UInt32] {
        Logger().info("scaling \(values.count, privacy: .public) values")
        let device = MTLCreateSystemDefaultDevice()!
        let function = device.makeDefaultLibrary()!.makeFunction(name: "scale")!
        let buffer = device.makeBuffer(bytes: values, length: 4 * values.count)!
        let commands = device.makeCommandQueue()!.makeCommandBuffer()!
        let encoder = commands.makeComputeCommandEncoder()!
        encoder.setComputePipelineState(try device.makeComputePipelineState(function: function))
        encoder.setBuffer(buffer, offset: 0, index: 2)
        encoder.dispatchThreads(MTLSizeMake(values.count, 1, 1), threadsPerThreadgroup: MTLSizeMake(4, 1, 1))
        encoder.endEncoding()
        commands.commit()
        commands.waitUntilCompleted()
        return Array(UnsafeBufferPointer(start: buffer.contents().assumingMemoryBound(to: UInt32.self), count: values.count))
    }

    /// It only has to compile.
    func draw(with encoder: MTLRenderCommandEncoder) {
        encoder.drawPrimitives(type: .triangle, vertexStart: 0, vertexCount: 3)
    }
#endif
