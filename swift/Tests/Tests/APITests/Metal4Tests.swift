import Metal
import XCTest

final class Metal4Tests: XCTestCase {
    func testATensorGoesThroughAnArgumentTable() throws {
        let (compiler, text) = (try device.makeCompiler(descriptor: MTL4CompilerDescriptor()), MTL4LibraryDescriptor())
        text.source = """
            #include <metal_tensor>
            using namespace metal;
            kernel void k(tensor<device int, dextents<int, 2>> t, device int* x, uint2 i [[thread_position_in_grid]]) {
                t[i.x, i.y] += x[i.y];
            }
            """
        text.options = MTLCompileOptions()
        text.options?.languageVersion = .version4_0
        let (function, descriptor) = (MTL4LibraryFunctionDescriptor(), MTL4ComputePipelineDescriptor())
        (function.name, function.library) = ("k", try compiler.makeLibrary(descriptor: text))
        descriptor.computeFunctionDescriptor = function
        let pipeline = try compiler.makeComputePipelineState(descriptor: descriptor)

        let (shape, origin, strides) = (MTLTensorDescriptor(), MTLTensorExtents([0, 0])!, MTLTensorExtents([1, 3])!)
        (shape.dimensions, shape.dataType) = (MTLTensorExtents([3, 2])!, .int32)
        let (tensor, addends) = (try device.makeTensor(descriptor: shape), integers(0, 0))
        var numbers: [Int32] = [1, 2, 3, 4, 5, 6]
        tensor.replace(sliceOrigin: origin, sliceDimensions: tensor.dimensions, withBytes: numbers, strides: strides)
        XCTAssert(tensor.dimensions.extents == [3, 2] && tensor.strides == nil && tensor.usage == [.compute, .render])

        let (set, slots) = (try device.makeResidencySet(descriptor: .init()), MTL4ArgumentTableDescriptor())
        let given = integers(10, 20)
        set.addAllocations([tensor, addends, given])
        set.commit()
        slots.maxBufferBindCount = 2
        let table = try device.makeArgumentTable(descriptor: slots)
        table.setResource(tensor.gpuResourceID, bufferIndex: 0)
        table.setAddress(addends.gpuAddress, index: 1)

        let (queue, allocator) = (device.makeMTL4CommandQueue()!, device.makeCommandAllocator()!)
        let commands = device.makeCommandBuffer()!
        queue.addResidencySet(set)
        commands.beginCommandBuffer(allocator: allocator)
        let encoder = commands.makeComputeCommandEncoder()!
        encoder.copy(sourceBuffer: given, sourceOffset: 0, destinationBuffer: addends, destinationOffset: 0, size: 8)
        encoder.barrier(afterEncoderStages: .blit, beforeEncoderStages: .dispatch)
        encoder.setComputePipelineState(pipeline)
        encoder.setArgumentTable(table)
        encoder.dispatchThreads(threadsPerGrid: MTLSizeMake(3, 2, 1), threadsPerThreadgroup: MTLSizeMake(3, 2, 1))
        encoder.endEncoding()
        commands.endCommandBuffer()

        let (options, done, event) = (MTL4CommitOptions(), expectation(description: "feedback"), device.makeSharedEvent()!)
        options.addFeedbackHandler { feedback in
            XCTAssert(feedback.error == nil && feedback.gpuEndTime > feedback.gpuStartTime)
            done.fulfill()
        }
        queue.commit([commands], options: options)
        queue.signalEvent(event, value: 1)
        XCTAssert(event.wait(untilSignaledValue: 1, timeoutMS: 30_000))
        wait(for: [done], timeout: 30)
        allocator.reset()
        tensor.getBytes(&numbers, strides: strides, sliceOrigin: origin, sliceDimensions: tensor.dimensions)
        XCTAssertEqual(numbers, [11, 12, 13, 24, 25, 26])
    }
}
