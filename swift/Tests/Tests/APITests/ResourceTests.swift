import MetalKit
import XCTest
import simd

final class ResourceTests: XCTestCase {
    func testEverySpellingOfAPointerGivesItsBytes() throws {
        struct Settings {
            var first: Int32 = 7
            var mode = MTLSizeMake(1, 1, 1)
            var limit: Float?
            var matrix = matrix_identity_float3x3
        }
        var (array, tuple, settings): ([Int32], (Int32, Int32), _) = ([7, 8], (7, 8), Settings())
        let pointer = UnsafeMutablePointer<Int32>.allocate(capacity: 1)
        defer { pointer.deallocate() }
        pointer.initialize(to: 7)
        let source = "kernel void k(device int* x, constant int* given) { x[0] = given[0]; }"
        let (copy, seven) = (try pipeline(source), integers(7))
        let spellings: [(MTLComputeCommandEncoder) -> Void] = [
            { $0.setBytes(array, length: 8, index: 1) },
            { $0.setBytes(&array, length: 8, index: 1) },
            { $0.setBytes(&array[0], length: 4, index: 1) },
            { $0.setBytes([7], length: 8, index: 1) },
            { $0.setBytes(&tuple, length: 8, index: 1) },
            { $0.setBytes(&settings, length: MemoryLayout<Settings>.size, index: 1) },
            { $0.setBytes(pointer, length: 4, index: 1) },
            { $0.setBytes(seven.contents(), length: 4, index: 1) },
            { $0.setBytes("\u{7}\0\0\0", length: 4, index: 1) },
            { $0.setBuffer(device.makeBuffer(bytes: &array, length: 8), offset: 0, index: 1) },
            { $0.setBuffer(device.makeBuffer(bytes: "\u{7}\0\0\0", length: 4), offset: 0, index: 1) },
        ]
        for bind in spellings {
            XCTAssertEqual(output(of: copy, prepare: bind), [7])
        }
    }

    func testMemoryOfTheHostIsSharedAndThenReturned() throws {
        let page = Int(vm_page_size)
        let memory = UnsafeMutableRawPointer.allocate(byteCount: page, alignment: page)
        memory.storeBytes(of: 8, as: Int32.self)
        var returned: Int32?
        try autoreleasepool {
            let buffer = device.makeBuffer(bytesNoCopy: memory, length: page) { pointer, _ in
                returned = pointer.load(as: Int32.self)
                pointer.deallocate()
            }!
            try submit { $0.dispatch(try pipeline(increment), [buffer]) }
            XCTAssertEqual(buffer.contents(), memory)
        }
        XCTAssertEqual(returned, 9)
    }

    func testBlitsAndStorageModes() {
        let (managed, hidden) = (
            buffer([Int32(0), 0], options: .storageModeManaged),
            device.makeBuffer(length: 8, options: .storageModePrivate)!
        )
        managed.contents().storeBytes(of: 7, as: Int32.self)
        managed.didModifyRange(0..<4)
        submit {
            $0.blit {
                $0.fill(buffer: hidden, range: 0..<4, value: 1)
                $0.copy(from: managed, sourceOffset: 0, to: hidden, destinationOffset: 4, size: 4)
                $0.copy(from: hidden, sourceOffset: 0, to: managed, destinationOffset: 0, size: 8)
                $0.synchronize(resource: managed)
            }
        }
        XCTAssertEqual(managed.values(), [0x0101_0101, 7])
        XCTAssertEqual([managed.storageMode, hidden.storageMode], [.managed, .private])
    }

    func testTexturesWithPaddedRowsAndSamplers() throws {
        let descriptor = MTLTextureDescriptor.texture2DDescriptor(
            pixelFormat: .r32Float, width: 2, height: 2, mipmapped: true)
        descriptor.usage = [.shaderRead, .shaderWrite]
        let (texture, copy) = (device.makeTexture(descriptor: descriptor)!, device.makeTexture(descriptor: descriptor)!)
        texture.replace(
            region: MTLRegionMake2D(0, 0, 2, 2), mipmapLevel: 0, withBytes: [Float(10), 20, -1, 30, 40], bytesPerRow: 12
        )
        submit {
            $0.blit {
                $0.generateMipmaps(for: texture)
                $0.copy(from: texture, to: copy)
            }
        }
        var pixels = [Float](repeating: 0, count: 6)
        copy.getBytes(&pixels, bytesPerRow: 16, from: MTLRegionMake2D(0, 0, 2, 2), mipmapLevel: 0)
        XCTAssertEqual(pixels, [10, 20, 0, 0, 30, 40])
        let mean = copy.makeTextureView(pixelFormat: .r32Float, textureType: .type2D, levels: 1..<2, slices: 0..<1)!
        mean.getBytes(&pixels, bytesPerRow: 4, from: MTLRegionMake2D(0, 0, mean.width, mean.height), mipmapLevel: 0)
        XCTAssertEqual(pixels[0], 25)

        let linear = MTLSamplerDescriptor()
        (linear.minFilter, linear.magFilter) = (.linear, .linear)
        let source =
            "kernel void k(device int* x, texture2d<float> t, sampler s) { *x = t.sample(s, float2(0.5, 0.25)).r; }"
        let sampled = output(of: try pipeline(source)) {
            $0.setTextures([texture, nil], range: 0..<2)
            $0.setSamplerState(device.makeSamplerState(descriptor: linear), index: 0)
        }
        XCTAssertEqual(sampled, [15])
    }

    func testPixelsGoBetweenBuffersAndTextures() {
        let descriptor = MTLTextureDescriptor.texture2DDescriptor(
            pixelFormat: .r32Sint, width: 4, height: 2, mipmapped: false)
        let (source, result) = (integers(1, 2, 3, 4, 5, 6, 7, 8), integers(0, 0))
        let (texture, linear) = (
            device.makeTexture(descriptor: descriptor)!,
            source.makeTexture(descriptor: descriptor, offset: 0, bytesPerRow: 16)!
        )
        submit {
            $0.blit {
                $0.copy(
                    from: source, sourceOffset: 0, sourceBytesPerRow: 16, sourceBytesPerImage: 32,
                    sourceSize: MTLSizeMake(4, 2, 1), to: texture, destinationSlice: 0, destinationLevel: 0,
                    destinationOrigin: MTLOrigin())
                $0.copy(
                    from: texture, sourceSlice: 0, sourceLevel: 0, sourceOrigin: MTLOriginMake(2, 0, 0),
                    sourceSize: MTLSizeMake(1, 2, 1), to: result, destinationOffset: 0, destinationBytesPerRow: 4,
                    destinationBytesPerImage: 8)
            }
        }
        XCTAssertEqual(result.values(), [3, 7])
        var pixel: Int32 = 0
        linear.getBytes(&pixel, bytesPerRow: 4, from: MTLRegionMake2D(1, 1, 1, 1), mipmapLevel: 0)
        XCTAssertEqual(pixel, 6)
    }

    func testAHeapHoldsWhatItWasSizedFor() throws {
        let cube = MTLTextureDescriptor.textureCubeDescriptor(pixelFormat: .rgba8Unorm, size: 5, mipmapped: true)
        cube.storageMode = .shared
        let descriptor = MTLHeapDescriptor()
        descriptor.size =
            device.heapTextureSizeAndAlign(descriptor: cube).size + device.heapBufferSizeAndAlign(length: 4).size
        descriptor.storageMode = .shared
        let heap = device.makeHeap(descriptor: descriptor)!
        let (texture, data) = (
            heap.makeTexture(descriptor: cube)!, heap.makeBuffer(length: 4, options: .storageModeShared)!
        )
        XCTAssertEqual(heap.usedSize, 6 * 4 * (25 + 4 + 1) + 4)
        XCTAssertNil(heap.makeBuffer(length: heap.size, options: .storageModeShared))
        XCTAssertNil(heap.makeTexture(descriptor: cube))
        XCTAssert(data.heap === heap && data.hazardTrackingMode == .untracked)

        let (fence, pipeline) = (device.makeFence()!, try pipeline(increment))
        submit {
            $0.blit {
                $0.fill(buffer: data, range: 0..<4, value: 0)
                $0.updateFence(fence)
            }
            $0.dispatch(pipeline, [data]) { $0.waitForFence(fence) }
        }
        XCTAssertEqual(data.values(), [1])
        texture.makeAliasable()
        XCTAssertEqual(heap.maxAvailableSize(alignment: 4), texture.allocatedSize)
    }

    func testArgumentBuffers() throws {
        let source = """
            struct A { device int* in [[id(0)]]; int extra [[id(3)]]; };
            kernel void k(device int* x, constant A& a [[buffer(1)]]) { *x = a.in[0] + a.extra; }
            """
        let members = [(MTLDataType.pointer, 0), (.int, 3)].map { type, index in
            let member = MTLArgumentDescriptor()
            (member.dataType, member.index) = (type, index)
            return member
        }
        let reflected = try library(source).makeFunction(name: "k")!.makeArgumentEncoder(bufferIndex: 1)
        for encoder in [reflected, device.makeArgumentEncoder(arguments: members)!] {
            let (arguments, input) = (device.makeBuffer(length: encoder.encodedLength)!, integers(1, 20))
            encoder.setArgumentBuffer(arguments, offset: 0)
            encoder.setBuffer(nil, offset: 0, index: 0)
            encoder.setBuffer(input, offset: 4, index: 0)
            encoder.constantData(at: 3).storeBytes(of: 300, as: Int32.self)
            let sum = output(of: try pipeline(source)) {
                $0.setBuffer(arguments, offset: 0, index: 1)
                $0.useResource(input, usage: .read)
            }
            XCTAssertEqual(sum, [320])
        }
    }

    func testResidencySetsAndAddresses() throws {
        let (input, set) = (integers(11), try device.makeResidencySet(descriptor: MTLResidencySetDescriptor()))
        set.addAllocation(input)
        set.commit()
        queue.addResidencySet(set)
        defer { queue.removeResidencySet(set) }
        let source = "struct A { device int* p; }; kernel void k(device int* x, constant A& a) { *x = *a.p; }"
        XCTAssertEqual(output(of: try pipeline(source)) { $0.setBytes([input.gpuAddress], length: 8, index: 1) }, [11])
    }
}
