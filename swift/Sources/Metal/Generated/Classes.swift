// Generated from crates/api by `make bindings`: do not edit.

internal import CAssay
import Foundation

public protocol MTLDevice: _MTLObject {}

extension MTLDevice {
    /// The chip, such as `Apple M2`.
    public var name: String { describe("name") }
    public var registryID: UInt64 { UInt64(truncatingIfNeeded: number("registryID")) }
    public var location: MTLDeviceLocation { MTLDeviceLocation(rawValue: .init(truncatingIfNeeded: number("location"))) ?? MTLDeviceLocation.builtIn }
    public var locationNumber: Int { Int(truncatingIfNeeded: number("locationNumber")) }
    public var peerGroupID: UInt64 { UInt64(truncatingIfNeeded: number("peerGroupID")) }
    public var maxTransferRate: UInt64 { UInt64(truncatingIfNeeded: number("maxTransferRate")) }
    public var isLowPower: Bool { number("isLowPower") != 0 }
    public var isHeadless: Bool { number("isHeadless") != 0 }
    public var isRemovable: Bool { number("isRemovable") != 0 }
    public var hasUnifiedMemory: Bool { number("hasUnifiedMemory") != 0 }
    public var recommendedMaxWorkingSetSize: UInt64 { UInt64(truncatingIfNeeded: number("recommendedMaxWorkingSetSize")) }
    public var currentAllocatedSize: Int { Int(truncatingIfNeeded: number("currentAllocatedSize")) }
    public var maxBufferLength: Int { Int(truncatingIfNeeded: number("maxBufferLength")) }
    public var maxThreadsPerThreadgroup: MTLSize { MTLSize(raw: describe("maxThreadsPerThreadgroup")) }
    public var maxThreadgroupMemoryLength: Int { Int(truncatingIfNeeded: number("maxThreadgroupMemoryLength")) }
    public var maxArgumentBufferSamplerCount: Int { Int(truncatingIfNeeded: number("maxArgumentBufferSamplerCount")) }
    public var maximumConcurrentCompilationTaskCount: Int { Int(truncatingIfNeeded: number("maximumConcurrentCompilationTaskCount")) }
    public var argumentBuffersSupport: MTLArgumentBuffersTier { MTLArgumentBuffersTier(rawValue: .init(truncatingIfNeeded: number("argumentBuffersSupport"))) ?? MTLArgumentBuffersTier.tier1 }
    public var readWriteTextureSupport: MTLReadWriteTextureTier { MTLReadWriteTextureTier(rawValue: .init(truncatingIfNeeded: number("readWriteTextureSupport"))) ?? MTLReadWriteTextureTier.tierNone }
    public var supportsFunctionPointers: Bool { number("supportsFunctionPointers") != 0 }
    public var supportsDynamicLibraries: Bool { number("supportsDynamicLibraries") != 0 }
    public var supports32BitFloatFiltering: Bool { number("supports32BitFloatFiltering") != 0 }
    public var supportsRaytracing: Bool { number("supportsRaytracing") != 0 }
    public var supportsRaytracingFromRender: Bool { number("supportsRaytracingFromRender") != 0 }
    public var supportsBCTextureCompression: Bool { number("supportsBCTextureCompression") != 0 }
    public var supportsShaderBarycentricCoordinates: Bool { number("supportsShaderBarycentricCoordinates") != 0 }
    public var isDepth24Stencil8PixelFormatSupported: Bool { number("isDepth24Stencil8PixelFormatSupported") != 0 }

    public func supportsFamily(_ family: MTLGPUFamily) -> Bool {
        let result = access { api.supports_family($0, handle, family.raw) }
        return result
    }

    public func supportsFeatureSet(_ featureSet: MTLFeatureSet) -> Bool {
        let result = access { api.supports_feature_set($0, handle, featureSet.raw) }
        return result
    }

    public func supportsTextureSampleCount(_ count: Int) -> Bool {
        let result = access { api.supports_texture_sample_count($0, handle, count) }
        return result
    }

    public func supportsVertexAmplificationCount(_ count: Int) -> Bool {
        let result = access { api.supports_vertex_amplification_count($0, handle, count) }
        return result
    }

    public func supportsCounterSampling(_ point: MTLCounterSamplingPoint) -> Bool {
        let result = access { api.supports_counter_sampling($0, handle, point.raw) }
        return result
    }

    public func minimumLinearTextureAlignment(for format: MTLPixelFormat) -> Int {
        let result = access { api.get($0, handle, "minimumLinearTextureAlignment") }
        return Int(truncatingIfNeeded: result)
    }

    public func minimumTextureBufferAlignment(for format: MTLPixelFormat) -> Int {
        let result = access { api.get($0, handle, "minimumLinearTextureAlignment") }
        return Int(truncatingIfNeeded: result)
    }

    public func heapBufferSizeAndAlign(length: Int, options: MTLResourceOptions = []) -> MTLSizeAndAlign {
        let result = access { api.heap_buffer_size_and_align($0, handle, length) }
        return MTLSizeAndAlign(raw: result)
    }

    public func heapTextureSizeAndAlign(descriptor: MTLTextureDescriptor, file: StaticString = #filePath, line: UInt = #line) -> MTLSizeAndAlign {
        let result = lending { loans in call(file, line) { api.heap_texture_size_and_align($0, handle, descriptor.raw(loans)) } }
        return MTLSizeAndAlign(raw: result)
    }

    public func tensorSizeAndAlign(descriptor: MTLTensorDescriptor, file: StaticString = #filePath, line: UInt = #line) -> MTLSizeAndAlign {
        let result = lending { loans in call(file, line) { api.tensor_size_and_align($0, handle, descriptor.raw(loans)) } }
        return MTLSizeAndAlign(raw: result)
    }

    public func makeCommandQueue(file: StaticString = #filePath, line: UInt = #line) -> (any MTLCommandQueue)? {
        let result = call(file, line) { api.make_command_queue($0, handle) }
        return result.map { CommandQueue($0, file, line) }
    }

    public func makeCommandQueue(descriptor: MTLCommandQueueDescriptor, file: StaticString = #filePath, line: UInt = #line) -> (any MTLCommandQueue)? {
        let result = call(file, line) { api.make_command_queue_with_descriptor($0, handle, descriptor.maxCommandBufferCount, descriptor.logState?.handle) }
        return result.map { CommandQueue($0, file, line) }
    }

    public func makeCommandQueue(maxCommandBufferCount count: Int, file: StaticString = #filePath, line: UInt = #line) -> (any MTLCommandQueue)? {
        let result = call(file, line) { api.make_limited_command_queue($0, handle, count) }
        return result.map { CommandQueue($0, file, line) }
    }

    public func makeLogState(descriptor: MTLLogStateDescriptor, file: StaticString = #filePath, line: UInt = #line) throws -> any MTLLogState {
        let result = try attempt(file, line) { api.make_log_state($0, handle, descriptor.level.raw) }
        return LogState(result, file, line)
    }

    public func makeFence(file: StaticString = #filePath, line: UInt = #line) -> (any MTLFence)? {
        let result = call(file, line) { api.make_fence($0, handle) }
        return result.map { Fence($0, file, line) }
    }

    public func makeEvent(file: StaticString = #filePath, line: UInt = #line) -> (any MTLEvent)? {
        let result = call(file, line) { api.make_event($0, handle) }
        return result.map { Event($0, file, line) }
    }

    public func makeSharedEvent(file: StaticString = #filePath, line: UInt = #line) -> (any MTLSharedEvent)? {
        let result = call(file, line) { api.make_shared_event($0, handle) }
        return result.map { SharedEvent($0, file, line) }
    }

    public func makeBuffer(length: Int, options: MTLResourceOptions = [], file: StaticString = #filePath, line: UInt = #line) -> (any MTLBuffer)? {
        let result = call(file, line) { api.make_buffer($0, handle, length, options.raw) }
        return result.map { Buffer($0, file, line) }
    }

    public func makeTexture(descriptor: MTLTextureDescriptor, file: StaticString = #filePath, line: UInt = #line) -> (any MTLTexture)? {
        let result = lending { loans in call(file, line) { api.make_texture($0, handle, descriptor.raw(loans), nil) } }
        return result.map { Texture($0, file, line).echoing("allowGPUOptimizedContents", descriptor.allowGPUOptimizedContents) }
    }

    public func makeTensor(descriptor: MTLTensorDescriptor, file: StaticString = #filePath, line: UInt = #line) throws -> any MTLTensor {
        let result = try lending { loans in try attempt(file, line) { api.make_tensor($0, handle, descriptor.raw(loans)) } }
        return Tensor(result, file, line)
    }

    public func makeSamplerState(descriptor: MTLSamplerDescriptor, file: StaticString = #filePath, line: UInt = #line) -> (any MTLSamplerState)? {
        let result = lending { loans in call(file, line) { api.make_sampler_state($0, handle, descriptor.raw(loans)) } }
        return result.map { SamplerState($0, file, line).labelled(descriptor.label) }
    }

    public func makeHeap(descriptor: MTLHeapDescriptor, file: StaticString = #filePath, line: UInt = #line) -> (any MTLHeap)? {
        let result = call(file, line) { api.make_heap($0, handle, descriptor.size, descriptor.type.raw, descriptor.resourceOptions.raw) }
        return result.map { Heap($0, file, line) }
    }

    public func makeResidencySet(descriptor: MTLResidencySetDescriptor, file: StaticString = #filePath, line: UInt = #line) throws -> any MTLResidencySet {
        let result = try attempt(file, line) { api.make_residency_set($0, handle) }
        return ResidencySet(result, file, line).labelled(descriptor.label)
    }

    public func makeIndirectCommandBuffer(descriptor: MTLIndirectCommandBufferDescriptor, maxCommandCount count: Int, options: MTLResourceOptions = [], file: StaticString = #filePath, line: UInt = #line) -> (any MTLIndirectCommandBuffer)? {
        let result = lending { loans in call(file, line) { api.make_indirect_command_buffer_with_options($0, handle, descriptor.raw(loans), count, options.raw) } }
        return result.map { IndirectCommandBuffer($0, file, line) }
    }

    public func makeDynamicLibrary(library: any MTLLibrary, file: StaticString = #filePath, line: UInt = #line) throws -> any MTLDynamicLibrary {
        let result = try attempt(file, line) { api.make_dynamic_library($0, handle, library.handle) }
        return DynamicLibrary(result, file, line)
    }

    public func makeDynamicLibrary(url: URL, file: StaticString = #filePath, line: UInt = #line) throws -> any MTLDynamicLibrary {
        throw refusal("dynamic libraries in files", file, line)
    }

    public func makeMTL4CommandQueue(file: StaticString = #filePath, line: UInt = #line) -> (any MTL4CommandQueue)? {
        let result = call(file, line) { api.make_metal4_command_queue($0, handle) }
        return result.map { Metal4CommandQueue($0, file, line) }
    }

    public func makeCommandAllocator(file: StaticString = #filePath, line: UInt = #line) -> (any MTL4CommandAllocator)? {
        let result = call(file, line) { api.make_command_allocator($0, handle) }
        return result.map { Metal4CommandAllocator($0, file, line) }
    }

    public func makeCommandAllocator(descriptor: MTL4CommandAllocatorDescriptor, file: StaticString = #filePath, line: UInt = #line) throws -> any MTL4CommandAllocator {
        let result = try attempt(file, line) { api.make_command_allocator($0, handle) }
        return Metal4CommandAllocator(result, file, line).labelled(descriptor.label)
    }

    public func makeCommandBuffer(file: StaticString = #filePath, line: UInt = #line) -> (any MTL4CommandBuffer)? {
        let result = call(file, line) { api.make_metal4_command_buffer($0, handle) }
        return result.map { Metal4CommandBuffer($0, file, line) }
    }

    public func makeArgumentTable(descriptor: MTL4ArgumentTableDescriptor, file: StaticString = #filePath, line: UInt = #line) throws -> any MTL4ArgumentTable {
        let result = try lending { loans in try attempt(file, line) { api.make_argument_table($0, handle, descriptor.raw(loans)) } }
        return Metal4ArgumentTable(result, file, line).labelled(descriptor.label)
    }

    public func makeCompiler(descriptor: MTL4CompilerDescriptor, file: StaticString = #filePath, line: UInt = #line) throws -> any MTL4Compiler {
        let result = try attempt(file, line) { api.make_compiler($0, handle) }
        return Metal4Compiler(result, file, line).labelled(descriptor.label)
    }
}

public protocol MTLAllocation: _MTLDeviceObject {}

extension MTLAllocation {
    public var allocatedSize: Int { Int(truncatingIfNeeded: number("allocatedSize")) }
}

public protocol MTLResource: MTLAllocation {}

extension MTLResource {
    public var resourceOptions: MTLResourceOptions { MTLResourceOptions(rawValue: .init(truncatingIfNeeded: number("resourceOptions"))) }
    public var cpuCacheMode: MTLCPUCacheMode { MTLCPUCacheMode(rawValue: .init(truncatingIfNeeded: number("cpuCacheMode"))) ?? MTLCPUCacheMode.defaultCache }
    public var storageMode: MTLStorageMode { MTLStorageMode(rawValue: .init(truncatingIfNeeded: number("storageMode"))) ?? MTLStorageMode.shared }
    public var hazardTrackingMode: MTLHazardTrackingMode { MTLHazardTrackingMode(rawValue: .init(truncatingIfNeeded: number("hazardTrackingMode"))) ?? MTLHazardTrackingMode.default }
    public var heap: (any MTLHeap)? { maker(Heap.self) }
    public var heapOffset: Int { Int(truncatingIfNeeded: number("heapOffset")) }
    public func isAliasable() -> Bool { number("isAliasable") != 0 }

    public func makeAliasable(file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.make_aliasable($0, handle) }
    }

    @discardableResult
    public func setPurgeableState(_ state: MTLPurgeableState, file: StaticString = #filePath, line: UInt = #line) -> MTLPurgeableState {
        let result = call(file, line) { api.set_purgeable_state($0, handle, state.raw) }
        return MTLPurgeableState(rawValue: .init(truncatingIfNeeded: result)) ?? MTLPurgeableState.keepCurrent
    }
}

public protocol MTLBuffer: MTLResource {}

final class Buffer: Object, MTLBuffer, @unchecked Sendable {}

extension MTLBuffer {
    public var length: Int { Int(truncatingIfNeeded: fixed("length")) }
    public var gpuAddress: UInt64 { UInt64(truncatingIfNeeded: number("gpuAddress")) }

    public func didModifyRange(_ range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.did_modify_range($0, handle, range.raw) }
    }

    public func makeTexture(descriptor: MTLTextureDescriptor, offset: Int, bytesPerRow: Int, file: StaticString = #filePath, line: UInt = #line) -> (any MTLTexture)? {
        let result = lending { loans in call(file, line) { api.make_texture($0, handle, descriptor.raw(loans), loans.array([layout(offset, bytesPerRow, 0)])) } }
        return result.map { Texture($0, file, line).echoing("allowGPUOptimizedContents", descriptor.allowGPUOptimizedContents).keeping(self) }
    }

    public func makeTensor(descriptor: MTLTensorDescriptor, offset: Int, file: StaticString = #filePath, line: UInt = #line) throws -> any MTLTensor {
        let result = try lending { loans in try attempt(file, line) { api.make_buffer_tensor($0, handle, descriptor.raw(loans), offset) } }
        return Tensor(result, file, line).keeping(self)
    }

    public func addDebugMarker(_ marker: String, range: Range<Int>) {}

    public func removeAllDebugMarkers() {}
}

public protocol MTLTexture: MTLResource {}

final class Texture: Object, MTLTexture, @unchecked Sendable {}

extension MTLTexture {
    public var textureType: MTLTextureType { MTLTextureType(rawValue: .init(truncatingIfNeeded: number("textureType"))) ?? MTLTextureType.type1D }
    public var pixelFormat: MTLPixelFormat { MTLPixelFormat(rawValue: .init(truncatingIfNeeded: number("pixelFormat"))) ?? MTLPixelFormat.a8Unorm }
    public var width: Int { Int(truncatingIfNeeded: fixed("width")) }
    public var height: Int { Int(truncatingIfNeeded: fixed("height")) }
    public var depth: Int { Int(truncatingIfNeeded: fixed("depth")) }
    public var mipmapLevelCount: Int { Int(truncatingIfNeeded: number("mipmapLevelCount")) }
    public var arrayLength: Int { Int(truncatingIfNeeded: number("arrayLength")) }
    public var sampleCount: Int { Int(truncatingIfNeeded: number("sampleCount")) }
    public var usage: MTLTextureUsage { MTLTextureUsage(rawValue: .init(truncatingIfNeeded: number("usage"))) }
    public var allowGPUOptimizedContents: Bool { echo("allowGPUOptimizedContents") ?? true }
    public var isFramebufferOnly: Bool { number("isFramebufferOnly") != 0 }
    public var isShareable: Bool { number("isShareable") != 0 }
    public var gpuResourceID: MTLResourceID { MTLResourceID(raw: number("gpuResourceID")) }
    public var parent: (any MTLTexture)? { maker(Texture.self) }
    public var parentRelativeLevel: Int { Int(truncatingIfNeeded: number("parentRelativeLevel")) }
    public var parentRelativeSlice: Int { Int(truncatingIfNeeded: number("parentRelativeSlice")) }
    public var buffer: (any MTLBuffer)? { maker(Buffer.self) }
    public var bufferOffset: Int { Int(truncatingIfNeeded: number("bufferOffset")) }
    public var bufferBytesPerRow: Int { Int(truncatingIfNeeded: number("bufferBytesPerRow")) }

    public func makeTextureView(pixelFormat: MTLPixelFormat, file: StaticString = #filePath, line: UInt = #line) -> (any MTLTexture)? {
        let result = call(file, line) { api.make_whole_texture_view($0, handle, pixelFormat.raw) }
        return result.map { Texture($0, file, line).keeping(self) }
    }

    public func makeTextureView(pixelFormat: MTLPixelFormat, textureType: MTLTextureType, levels: Range<Int>, slices: Range<Int>, file: StaticString = #filePath, line: UInt = #line) -> (any MTLTexture)? {
        let result = call(file, line) { api.make_texture_view($0, handle, caseName(pixelFormat), textureType.raw, levels.raw, slices.raw) }
        return result.map { Texture($0, file, line).keeping(self) }
    }
}

public protocol MTLTensor: MTLResource {}

final class Tensor: Object, MTLTensor, @unchecked Sendable {}

extension MTLTensor {
    public var gpuResourceID: MTLResourceID { MTLResourceID(raw: number("gpuResourceID")) }
    public var dataType: MTLTensorDataType { MTLTensorDataType(rawValue: .init(truncatingIfNeeded: number("dataType"))) ?? MTLTensorDataType.float32 }
    public var usage: MTLTensorUsage { MTLTensorUsage(rawValue: .init(truncatingIfNeeded: number("usage"))) }
    public var buffer: (any MTLBuffer)? { maker(Buffer.self) }
    public var bufferOffset: Int { Int(truncatingIfNeeded: number("bufferOffset")) }
}

public protocol MTLSamplerState: _MTLDeviceObject {}

final class SamplerState: Object, MTLSamplerState, @unchecked Sendable {}

extension MTLSamplerState {
    public var gpuResourceID: MTLResourceID { MTLResourceID(raw: number("gpuResourceID")) }
}

public protocol MTLHeap: MTLAllocation {}

final class Heap: Object, MTLHeap, @unchecked Sendable {}

extension MTLHeap {
    public var size: Int { Int(truncatingIfNeeded: number("size")) }
    public var usedSize: Int { Int(truncatingIfNeeded: number("usedSize")) }
    public var currentAllocatedSize: Int { Int(truncatingIfNeeded: number("currentAllocatedSize")) }
    public var type: MTLHeapType { MTLHeapType(rawValue: .init(truncatingIfNeeded: number("type"))) ?? MTLHeapType.automatic }
    public var resourceOptions: MTLResourceOptions { MTLResourceOptions(rawValue: .init(truncatingIfNeeded: number("resourceOptions"))) }
    public var cpuCacheMode: MTLCPUCacheMode { MTLCPUCacheMode(rawValue: .init(truncatingIfNeeded: number("cpuCacheMode"))) ?? MTLCPUCacheMode.defaultCache }
    public var storageMode: MTLStorageMode { MTLStorageMode(rawValue: .init(truncatingIfNeeded: number("storageMode"))) ?? MTLStorageMode.shared }
    public var hazardTrackingMode: MTLHazardTrackingMode { MTLHazardTrackingMode(rawValue: .init(truncatingIfNeeded: number("hazardTrackingMode"))) ?? MTLHazardTrackingMode.default }

    public func maxAvailableSize(alignment: Int) -> Int {
        let result = access { api.get($0, handle, "maxAvailableSize") }
        return Int(truncatingIfNeeded: result)
    }

    public func makeBuffer(length: Int, options: MTLResourceOptions = [], file: StaticString = #filePath, line: UInt = #line) -> (any MTLBuffer)? {
        let result = call(file, line) { api.make_heap_buffer_with_options($0, handle, length, options.raw, nil) }
        return result.map { Buffer($0, file, line).keeping(self) }
    }

    public func makeBuffer(length: Int, options: MTLResourceOptions = [], offset: Int, file: StaticString = #filePath, line: UInt = #line) -> (any MTLBuffer)? {
        let result = lending { loans in call(file, line) { api.make_heap_buffer_with_options($0, handle, length, options.raw, loans.array([offset])) } }
        return result.map { Buffer($0, file, line).keeping(self) }
    }

    public func makeTexture(descriptor: MTLTextureDescriptor, file: StaticString = #filePath, line: UInt = #line) -> (any MTLTexture)? {
        let result = lending { loans in call(file, line) { api.make_texture($0, handle, descriptor.raw(loans), nil) } }
        return result.map { Texture($0, file, line).echoing("allowGPUOptimizedContents", descriptor.allowGPUOptimizedContents).keeping(self) }
    }

    public func makeTexture(descriptor: MTLTextureDescriptor, offset: Int, file: StaticString = #filePath, line: UInt = #line) -> (any MTLTexture)? {
        let result = lending { loans in call(file, line) { api.make_texture($0, handle, descriptor.raw(loans), loans.array([layout(offset, 0, 0)])) } }
        return result.map { Texture($0, file, line).echoing("allowGPUOptimizedContents", descriptor.allowGPUOptimizedContents).keeping(self) }
    }
}

public protocol MTLResidencySet: _MTLDeviceObject {}

extension MTLResidencySet {
    public func requestResidency(file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_resident($0, handle, nil, true) }
    }

    public func endResidency(file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_resident($0, handle, nil, false) }
    }
}

public protocol MTLArgumentEncoder: _MTLDeviceObject {}

final class ArgumentEncoder: Object, MTLArgumentEncoder, @unchecked Sendable {}

extension MTLArgumentEncoder {
    public var encodedLength: Int { Int(truncatingIfNeeded: number("encodedLength")) }
    public var alignment: Int { Int(truncatingIfNeeded: number("alignment")) }

    public func setArgumentBuffer(_ buffer: (any MTLBuffer)?, offset: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_argument_buffer($0, handle, buffer?.handle, offset) }
    }

    public func setArgumentBuffer(_ buffer: (any MTLBuffer)?, startOffset: Int, arrayElement element: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_argument_buffer_element($0, handle, buffer?.handle, startOffset, element) }
    }

    public func setBuffer(_ buffer: (any MTLBuffer)?, offset: Int, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_argument($0, handle, buffer?.handle, offset, index) }
    }

    public func setBuffers(_ buffers: [(any MTLBuffer)?], offsets: [Int], range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        for (place, index) in zip(buffers.indices, range) {
            call(file, line) { api.set_argument($0, handle, buffers[place]?.handle, offsets[place], index) }
        }
    }

    public func setTexture(_ texture: (any MTLTexture)?, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_argument($0, handle, texture?.handle, 0, index) }
    }

    public func setTextures(_ textures: [(any MTLTexture)?], range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        for (place, index) in zip(textures.indices, range) {
            call(file, line) { api.set_argument($0, handle, textures[place]?.handle, 0, index) }
        }
    }

    public func setSamplerState(_ sampler: (any MTLSamplerState)?, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_argument($0, handle, sampler?.handle, 0, index) }
    }

    public func setSamplerStates(_ samplers: [(any MTLSamplerState)?], range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        for (place, index) in zip(samplers.indices, range) {
            call(file, line) { api.set_argument($0, handle, samplers[place]?.handle, 0, index) }
        }
    }

    public func setVisibleFunctionTable(_ table: (any MTLVisibleFunctionTable)?, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_argument($0, handle, table?.handle, 0, index) }
    }

    public func setVisibleFunctionTables(_ tables: [(any MTLVisibleFunctionTable)?], range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        for (place, index) in zip(tables.indices, range) {
            call(file, line) { api.set_argument($0, handle, tables[place]?.handle, 0, index) }
        }
    }

    public func setComputePipelineState(_ pipeline: (any MTLComputePipelineState)?, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        refuse("pipelines in argument buffers", file, line)
    }

    public func setIndirectCommandBuffer(_ buffer: (any MTLIndirectCommandBuffer)?, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        refuse("encoding indirect commands in a kernel", file, line)
    }

    public func makeArgumentEncoderForBuffer(atIndex index: Int, file: StaticString = #filePath, line: UInt = #line) -> (any MTLArgumentEncoder)? {
        let result = call(file, line) { api.make_argument_encoder_for_buffer($0, handle, index) }
        return result.map { ArgumentEncoder($0, file, line) }
    }
}

public protocol MTLLibrary: _MTLDeviceObject {}

final class Library: Object, MTLLibrary, @unchecked Sendable {}

extension MTLLibrary {
    public var functionNames: [String] { describe("functionNames") }
    public var installName: String? { describe("installName") }
    public var type: MTLLibraryType { MTLLibraryType(rawValue: .init(truncatingIfNeeded: number("type"))) ?? MTLLibraryType.executable }
}

public protocol MTLDynamicLibrary: _MTLDeviceObject {}

final class DynamicLibrary: Object, MTLDynamicLibrary, @unchecked Sendable {}

extension MTLDynamicLibrary {
    public var installName: String { describe("installName") }

    public func serialize(to url: URL, file: StaticString = #filePath, line: UInt = #line) throws {
        throw refusal("dynamic libraries in files", file, line)
    }
}

public protocol MTLFunction: _MTLDeviceObject {}

final class Function: Object, MTLFunction, @unchecked Sendable {}

extension MTLFunction {
    public var name: String { describe("name") }
    public var functionType: MTLFunctionType { MTLFunctionType(rawValue: .init(truncatingIfNeeded: number("functionType"))) ?? MTLFunctionType.kernel }
    public var options: MTLFunctionOptions { MTLFunctionOptions(rawValue: .init(truncatingIfNeeded: number("options"))) }

    public func makeArgumentEncoder(bufferIndex: Int, file: StaticString = #filePath, line: UInt = #line) -> any MTLArgumentEncoder {
        let result = call(file, line) { api.make_argument_encoder($0, handle, bufferIndex) }
        return ArgumentEncoder(required(result, "argument encoder", file, line), file, line)
    }
}

public protocol MTLComputePipelineState: MTLAllocation {}

final class ComputePipelineState: Object, MTLComputePipelineState, @unchecked Sendable {}

extension MTLComputePipelineState {
    public var threadExecutionWidth: Int { Int(truncatingIfNeeded: number("threadExecutionWidth")) }
    public var maxTotalThreadsPerThreadgroup: Int { Int(truncatingIfNeeded: number("maxTotalThreadsPerThreadgroup")) }
    public var staticThreadgroupMemoryLength: Int { Int(truncatingIfNeeded: number("staticThreadgroupMemoryLength")) }
    public var supportIndirectCommandBuffers: Bool { number("supportIndirectCommandBuffers") != 0 }

    public func functionHandle(function: any MTLFunction, file: StaticString = #filePath, line: UInt = #line) -> (any MTLFunctionHandle)? {
        let result = call(file, line) { api.make_function_handle($0, handle, function.handle) }
        return result.map { FunctionHandle($0, file, line) }
    }

    public func makeComputePipelineStateWithAdditionalBinaryFunctions(functions: [any MTLFunction], file: StaticString = #filePath, line: UInt = #line) throws -> any MTLComputePipelineState {
        let result = try lending { loans in try attempt(file, line) { api.add_binary_functions($0, handle, loans.objects(functions)) } }
        return ComputePipelineState(result, file, line)
    }

    public func makeVisibleFunctionTable(descriptor: MTLVisibleFunctionTableDescriptor, file: StaticString = #filePath, line: UInt = #line) -> (any MTLVisibleFunctionTable)? {
        let result = call(file, line) { api.make_visible_function_table($0, handle, descriptor.functionCount) }
        return result.map { VisibleFunctionTable($0, file, line) }
    }
}

public protocol MTLFunctionHandle: _MTLDeviceObject {}

final class FunctionHandle: Object, MTLFunctionHandle, @unchecked Sendable {}

extension MTLFunctionHandle {
    public var name: String { describe("name") }
    public var functionType: MTLFunctionType { MTLFunctionType(rawValue: .init(truncatingIfNeeded: number("functionType"))) ?? MTLFunctionType.kernel }
}

public protocol MTLVisibleFunctionTable: MTLResource {}

final class VisibleFunctionTable: Object, MTLVisibleFunctionTable, @unchecked Sendable {}

extension MTLVisibleFunctionTable {
    public var gpuResourceID: MTLResourceID { MTLResourceID(raw: number("gpuResourceID")) }

    public func setFunction(_ function: (any MTLFunctionHandle)?, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_function($0, handle, function?.handle, index) }
    }

    public func setFunctions(_ functions: [(any MTLFunctionHandle)?], range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        for (place, index) in zip(functions.indices, range) {
            call(file, line) { api.set_function($0, handle, functions[place]?.handle, index) }
        }
    }
}

public protocol MTLLogState: _MTLObject {}

final class LogState: Object, MTLLogState, @unchecked Sendable {}

public protocol MTLCommandQueue: _MTLDeviceObject {}

final class CommandQueue: Object, MTLCommandQueue, @unchecked Sendable {}

extension MTLCommandQueue {
    public func makeCommandBuffer(file: StaticString = #filePath, line: UInt = #line) -> (any MTLCommandBuffer)? {
        let result = call(file, line) { api.make_command_buffer($0, handle, true) }
        return result.map { CommandBuffer($0, file, line).keeping(self) }
    }

    public func makeCommandBufferWithUnretainedReferences(file: StaticString = #filePath, line: UInt = #line) -> (any MTLCommandBuffer)? {
        let result = call(file, line) { api.make_command_buffer($0, handle, false) }
        return result.map { CommandBuffer($0, file, line).keeping(self) }
    }

    public func makeCommandBuffer(descriptor: MTLCommandBufferDescriptor, file: StaticString = #filePath, line: UInt = #line) -> (any MTLCommandBuffer)? {
        let result = call(file, line) { api.make_command_buffer_with_descriptor($0, handle, descriptor.retainedReferences, descriptor.logState?.handle) }
        return result.map { CommandBuffer($0, file, line).echoing("errorOptions", descriptor.errorOptions).keeping(self) }
    }

    public func addResidencySet(_ residencySet: any MTLResidencySet, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_resident($0, residencySet.handle, handle, true) }
    }

    public func addResidencySets(_ residencySets: [any MTLResidencySet], file: StaticString = #filePath, line: UInt = #line) {
        for place in residencySets.indices {
            call(file, line) { api.set_resident($0, residencySets[place].handle, handle, true) }
        }
    }

    public func removeResidencySet(_ residencySet: any MTLResidencySet, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_resident($0, residencySet.handle, handle, false) }
    }

    public func removeResidencySets(_ residencySets: [any MTLResidencySet], file: StaticString = #filePath, line: UInt = #line) {
        for place in residencySets.indices {
            call(file, line) { api.set_resident($0, residencySets[place].handle, handle, false) }
        }
    }

    public func insertDebugCaptureBoundary() {}
}

public protocol MTLCommandBuffer: _MTLDeviceObject {}

extension MTLCommandBuffer {
    public var commandQueue: any MTLCommandQueue { maker(CommandQueue.self)! }
    public var retainedReferences: Bool { number("retainedReferences") != 0 }
    public var errorOptions: MTLCommandBufferErrorOption { echo("errorOptions") ?? [] }
    public var status: MTLCommandBufferStatus { MTLCommandBufferStatus(rawValue: .init(truncatingIfNeeded: number("status"))) ?? MTLCommandBufferStatus.notEnqueued }
    /// These are times on the CPU, with checks, and say nothing about a GPU's speed.
    public var gpuStartTime: Double { describe("gpuStartTime") }
    public var gpuEndTime: Double { describe("gpuEndTime") }
    public var kernelStartTime: Double { describe("kernelStartTime") }
    public var kernelEndTime: Double { describe("kernelEndTime") }

    public func makeComputeCommandEncoder(dispatchType: MTLDispatchType = MTLDispatchType.serial, file: StaticString = #filePath, line: UInt = #line) -> (any MTLComputeCommandEncoder)? {
        let result = call(file, line) { api.make_compute_encoder($0, handle, dispatchType.raw) }
        return result.map { ComputeCommandEncoder($0, file, line) }
    }

    public func makeComputeCommandEncoder(descriptor: MTLComputePassDescriptor, file: StaticString = #filePath, line: UInt = #line) -> (any MTLComputeCommandEncoder)? {
        let result = call(file, line) { api.make_compute_encoder($0, handle, descriptor.dispatchType.raw) }
        return result.map { ComputeCommandEncoder($0, file, line) }
    }

    public func makeBlitCommandEncoder(file: StaticString = #filePath, line: UInt = #line) -> (any MTLBlitCommandEncoder)? {
        let result = call(file, line) { api.make_blit_encoder($0, handle) }
        return result.map { BlitCommandEncoder($0, file, line) }
    }

    public func makeBlitCommandEncoder(descriptor: MTLBlitPassDescriptor, file: StaticString = #filePath, line: UInt = #line) -> (any MTLBlitCommandEncoder)? {
        let result = call(file, line) { api.make_blit_encoder($0, handle) }
        return result.map { BlitCommandEncoder($0, file, line) }
    }

    public func useResidencySet(_ residencySet: any MTLResidencySet, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_resident($0, residencySet.handle, handle, true) }
    }

    public func useResidencySets(_ residencySets: [any MTLResidencySet], file: StaticString = #filePath, line: UInt = #line) {
        for place in residencySets.indices {
            call(file, line) { api.set_resident($0, residencySets[place].handle, handle, true) }
        }
    }

    public func encodeSignalEvent(_ event: any MTLEvent, value: UInt64, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.encode_signal_event($0, handle, event.handle, value) }
    }

    public func encodeWaitForEvent(_ event: any MTLEvent, value: UInt64, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.encode_wait_for_event($0, handle, event.handle, value) }
    }

    public func enqueue(file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.enqueue($0, handle) }
    }

    public func waitUntilScheduled(file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.wait_until_scheduled($0, handle) }
    }

    public func pushDebugGroup(_ name: String) {}

    public func popDebugGroup() {}
}

public protocol MTLCommandEncoder: _MTLDeviceObject {}

extension MTLCommandEncoder {
    public func updateFence(_ fence: any MTLFence, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.update_fence($0, handle, fence.handle) }
    }

    public func waitForFence(_ fence: any MTLFence, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.wait_for_fence($0, handle, fence.handle) }
    }

    public func endEncoding(file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.end_encoding($0, handle) }
    }

    public func pushDebugGroup(_ name: String) {}

    public func popDebugGroup() {}

    public func insertDebugSignpost(_ name: String) {}
}

public protocol MTLComputeCommandEncoder: MTLCommandEncoder {}

final class ComputeCommandEncoder: Object, MTLComputeCommandEncoder, @unchecked Sendable {}

extension MTLComputeCommandEncoder {
    public var dispatchType: MTLDispatchType { MTLDispatchType(rawValue: .init(truncatingIfNeeded: number("dispatchType"))) ?? MTLDispatchType.serial }

    public func setComputePipelineState(_ state: any MTLComputePipelineState, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_pipeline($0, handle, state.handle) }
    }

    public func setBuffer(_ buffer: (any MTLBuffer)?, offset: Int, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_buffer($0, handle, buffer?.handle, offset, index) }
    }

    public func setBuffers(_ buffers: [(any MTLBuffer)?], offsets: [Int], range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        for (place, index) in zip(buffers.indices, range) {
            call(file, line) { api.set_buffer($0, handle, buffers[place]?.handle, offsets[place], index) }
        }
    }

    public func setBufferOffset(_ offset: Int, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_buffer_offset($0, handle, offset, index) }
    }

    public func setTexture(_ texture: (any MTLTexture)?, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_texture($0, handle, texture?.handle, index) }
    }

    public func setTextures(_ textures: [(any MTLTexture)?], range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        for (place, index) in zip(textures.indices, range) {
            call(file, line) { api.set_texture($0, handle, textures[place]?.handle, index) }
        }
    }

    public func setSamplerState(_ sampler: (any MTLSamplerState)?, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_sampler_state($0, handle, sampler?.handle, index) }
    }

    public func setSamplerStates(_ samplers: [(any MTLSamplerState)?], range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        for (place, index) in zip(samplers.indices, range) {
            call(file, line) { api.set_sampler_state($0, handle, samplers[place]?.handle, index) }
        }
    }

    public func setSamplerState(_ sampler: (any MTLSamplerState)?, lodMinClamp: Float, lodMaxClamp: Float, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_sampler_state_with_lod_clamps($0, handle, sampler?.handle, lodMinClamp, lodMaxClamp, index) }
    }

    public func setSamplerStates(_ samplers: [(any MTLSamplerState)?], lodMinClamps lowest: [Float], lodMaxClamps highest: [Float], range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        for (place, index) in zip(samplers.indices, range) {
            call(file, line) { api.set_sampler_state_with_lod_clamps($0, handle, samplers[place]?.handle, lowest[place], highest[place], index) }
        }
    }

    public func setVisibleFunctionTable(_ table: (any MTLVisibleFunctionTable)?, bufferIndex: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_buffer($0, handle, table?.handle, 0, bufferIndex) }
    }

    public func setVisibleFunctionTables(_ tables: [(any MTLVisibleFunctionTable)?], bufferRange range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        for (place, index) in zip(tables.indices, range) {
            call(file, line) { api.set_buffer($0, handle, tables[place]?.handle, 0, index) }
        }
    }

    public func setThreadgroupMemoryLength(_ length: Int, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_threadgroup_memory_length($0, handle, length, index) }
    }

    public func useResource(_ resource: any MTLResource, usage: MTLResourceUsage, file: StaticString = #filePath, line: UInt = #line) {
        lending { loans in call(file, line) { api.use($0, handle, loans.objects([resource]), usage.raw) } }
    }

    public func useResources(_ resources: [any MTLResource], usage: MTLResourceUsage, file: StaticString = #filePath, line: UInt = #line) {
        for place in resources.indices {
            lending { loans in call(file, line) { api.use($0, handle, loans.objects([resources[place]]), usage.raw) } }
        }
    }

    public func useHeap(_ heap: any MTLHeap, file: StaticString = #filePath, line: UInt = #line) {
        lending { loans in call(file, line) { api.use($0, handle, loans.objects([heap]), 0) } }
    }

    public func useHeaps(_ heaps: [any MTLHeap], file: StaticString = #filePath, line: UInt = #line) {
        for place in heaps.indices {
            lending { loans in call(file, line) { api.use($0, handle, loans.objects([heaps[place]]), 0) } }
        }
    }

    public func memoryBarrier(scope: MTLBarrierScope, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.memory_barrier($0, handle, scope.raw) }
    }

    public func memoryBarrier(resources: [any MTLResource], file: StaticString = #filePath, line: UInt = #line) {
        lending { loans in call(file, line) { api.memory_barrier_with_resources($0, handle, loans.objects(resources)) } }
    }

    public func dispatchThreads(_ threads: MTLSize, threadsPerThreadgroup: MTLSize, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.dispatch_threads($0, handle, threads.raw, threadsPerThreadgroup.raw) }
    }

    public func dispatchThreadgroups(_ threadgroups: MTLSize, threadsPerThreadgroup: MTLSize, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.dispatch_threadgroups($0, handle, threadgroups.raw, threadsPerThreadgroup.raw) }
    }

    public func dispatchThreadgroups(indirectBuffer: any MTLBuffer, indirectBufferOffset: Int, threadsPerThreadgroup: MTLSize, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.dispatch_threadgroups_indirect($0, handle, indirectBuffer.handle, indirectBufferOffset, threadsPerThreadgroup.raw) }
    }

    public func executeCommandsInBuffer(_ buffer: any MTLIndirectCommandBuffer, range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.execute_commands($0, handle, buffer.handle, range.raw) }
    }

    public func executeCommands(in buffer: any MTLIndirectCommandBuffer, with range: NSRange, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.execute_commands($0, handle, buffer.handle, bounds(range).raw) }
    }

    public func executeCommandsInBuffer(_ buffer: any MTLIndirectCommandBuffer, indirectBuffer range: any MTLBuffer, offset: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.execute_commands_indirect($0, handle, buffer.handle, range.handle, offset) }
    }
}

public protocol MTLBlitCommandEncoder: MTLCommandEncoder {}

final class BlitCommandEncoder: Object, MTLBlitCommandEncoder, @unchecked Sendable {}

extension MTLBlitCommandEncoder {
    public func fill(buffer: any MTLBuffer, range: Range<Int>, value: UInt8, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.fill($0, handle, buffer.handle, range.raw, value) }
    }

    public func copy(from source: any MTLBuffer, sourceOffset: Int, to destination: any MTLBuffer, destinationOffset: Int, size: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.copy_buffer($0, handle, source.handle, sourceOffset, destination.handle, destinationOffset, size) }
    }

    public func copy(from source: any MTLBuffer, sourceOffset offset: Int, sourceBytesPerRow row: Int, sourceBytesPerImage image: Int, sourceSize size: MTLSize, to destination: any MTLTexture, destinationSlice slice: Int, destinationLevel level: Int, destinationOrigin origin: MTLOrigin, options: MTLBlitOption = [], file: StaticString = #filePath, line: UInt = #line) {
        guard options.isEmpty else { return refuse("`MTLBlitOption`", file, line) }
        call(file, line) { api.copy_buffer_to_texture($0, handle, source.handle, layout(offset, row, image), destination.handle, region(level, slice, origin, size)) }
    }

    public func copy(from source: any MTLTexture, sourceSlice slice: Int, sourceLevel level: Int, sourceOrigin origin: MTLOrigin, sourceSize size: MTLSize, to destination: any MTLBuffer, destinationOffset offset: Int, destinationBytesPerRow row: Int, destinationBytesPerImage image: Int, options: MTLBlitOption = [], file: StaticString = #filePath, line: UInt = #line) {
        guard options.isEmpty else { return refuse("`MTLBlitOption`", file, line) }
        call(file, line) { api.copy_texture_to_buffer($0, handle, source.handle, region(level, slice, origin, size), destination.handle, layout(offset, row, image)) }
    }

    public func copy(from source: any MTLTexture, sourceSlice slice: Int, sourceLevel level: Int, sourceOrigin origin: MTLOrigin, sourceSize size: MTLSize, to destination: any MTLTexture, destinationSlice toSlice: Int, destinationLevel toLevel: Int, destinationOrigin toOrigin: MTLOrigin, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.copy_texture($0, handle, source.handle, region(level, slice, origin, size), destination.handle, region(toLevel, toSlice, toOrigin, size)) }
    }

    public func copy(from source: any MTLTexture, sourceSlice slice: Int, sourceLevel level: Int, to destination: any MTLTexture, destinationSlice toSlice: Int, destinationLevel toLevel: Int, sliceCount: Int, levelCount: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.copy_texture_levels($0, handle, source.handle, slice, level, destination.handle, toSlice, toLevel, sliceCount, levelCount) }
    }

    public func copy(from source: any MTLTexture, to destination: any MTLTexture, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.copy_whole_texture($0, handle, source.handle, destination.handle) }
    }

    public func copy(from source: any MTLTensor, sourceOrigin origin: MTLTensorExtents, sourceDimensions dimensions: MTLTensorExtents, to destination: any MTLTensor, destinationOrigin toOrigin: MTLTensorExtents, destinationDimensions toDimensions: MTLTensorExtents, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.copy_tensor($0, handle, source.handle, origin.raw, dimensions.raw, destination.handle, toOrigin.raw, toDimensions.raw) }
    }

    public func generateMipmaps(for texture: any MTLTexture, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.generate_mipmaps($0, handle, texture.handle) }
    }

    public func synchronize(resource: any MTLResource, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.synchronize($0, handle, resource.handle) }
    }

    public func synchronize(texture: any MTLTexture, slice: Int, level: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.synchronize($0, handle, texture.handle) }
    }

    public func resetCommandsInBuffer(_ buffer: any MTLIndirectCommandBuffer, range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.reset_commands_in_buffer($0, handle, buffer.handle, range.raw) }
    }

    public func copyIndirectCommandBuffer(_ source: any MTLIndirectCommandBuffer, sourceRange range: Range<Int>, destination: any MTLIndirectCommandBuffer, destinationIndex index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.copy_commands($0, handle, source.handle, range.raw, destination.handle, index) }
    }

    public func optimizeContentsForGPUAccess(texture: any MTLTexture) {}

    public func optimizeContentsForCPUAccess(texture: any MTLTexture) {}

    public func optimizeContentsForGPUAccess(texture: any MTLTexture, slice: Int, level: Int) {}

    public func optimizeContentsForCPUAccess(texture: any MTLTexture, slice: Int, level: Int) {}

    public func optimizeIndirectCommandBuffer(_ buffer: any MTLIndirectCommandBuffer, range: Range<Int>) {}
}

public protocol MTLIndirectCommandBuffer: MTLResource {}

final class IndirectCommandBuffer: Object, MTLIndirectCommandBuffer, @unchecked Sendable {}

extension MTLIndirectCommandBuffer {
    public var size: Int { Int(truncatingIfNeeded: number("size")) }

    public func indirectComputeCommandAt(_ index: Int, file: StaticString = #filePath, line: UInt = #line) -> any MTLIndirectComputeCommand {
        let result = call(file, line) { api.make_command($0, handle, index) }
        return IndirectComputeCommand(required(result, "indirect compute command", file, line), file, line)
    }

    public func indirectComputeCommand(at index: Int, file: StaticString = #filePath, line: UInt = #line) -> any MTLIndirectComputeCommand {
        let result = call(file, line) { api.make_command($0, handle, index) }
        return IndirectComputeCommand(required(result, "indirect compute command", file, line), file, line)
    }

    public func reset(_ range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.reset_commands($0, handle, range.raw) }
    }
}

public protocol MTLIndirectComputeCommand: _MTLObject {}

final class IndirectComputeCommand: Object, MTLIndirectComputeCommand, @unchecked Sendable {}

extension MTLIndirectComputeCommand {
    public func setComputePipelineState(_ state: any MTLComputePipelineState, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.command_set_pipeline($0, handle, state.handle) }
    }

    public func setKernelBuffer(_ buffer: any MTLBuffer, offset: Int, at: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.command_set_buffer($0, handle, buffer.handle, offset, at) }
    }

    public func setThreadgroupMemoryLength(_ length: Int, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.command_set_threadgroup_memory_length($0, handle, length, index) }
    }

    public func setThreadgroupMemoryLength(_ length: Int, at index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.command_set_threadgroup_memory_length($0, handle, length, index) }
    }

    public func setBarrier(file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.command_set_barrier($0, handle, true) }
    }

    public func clearBarrier(file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.command_set_barrier($0, handle, false) }
    }

    public func concurrentDispatchThreads(_ threads: MTLSize, threadsPerThreadgroup: MTLSize, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.command_dispatch_threads($0, handle, threads.raw, threadsPerThreadgroup.raw) }
    }

    public func concurrentDispatchThreadgroups(_ threadgroups: MTLSize, threadsPerThreadgroup: MTLSize, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.command_dispatch_threadgroups($0, handle, threadgroups.raw, threadsPerThreadgroup.raw) }
    }

    public func reset(file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.command_reset($0, handle) }
    }
}

public protocol MTLFence: _MTLDeviceObject {}

final class Fence: Object, MTLFence, @unchecked Sendable {}

public protocol MTLEvent: _MTLDeviceObject {}

final class Event: Object, MTLEvent, @unchecked Sendable {}

public protocol MTLSharedEvent: MTLEvent {}

final class SharedEvent: Object, MTLSharedEvent, @unchecked Sendable {}

extension MTLSharedEvent {
    /// Setting it runs what waited for that value.
    public var signaledValue: UInt64 {
        get { UInt64(truncatingIfNeeded: number("signaledValue")) }
        set { access { api.set_signaled_value($0, handle, newValue) } }
    }

    @discardableResult
    public func wait(untilSignaledValue: UInt64, timeoutMS timeoutMs: UInt64, file: StaticString = #filePath, line: UInt = #line) -> Bool {
        let result = call(file, line) { api.wait_until_signaled_value($0, handle, untilSignaledValue, timeoutMs) }
        return result
    }
}

public protocol MTL4Compiler: _MTLDeviceObject {}

final class Metal4Compiler: Object, MTL4Compiler, @unchecked Sendable {}

extension MTL4Compiler {
    public func makeDynamicLibrary(library: any MTLLibrary, file: StaticString = #filePath, line: UInt = #line) throws -> any MTLDynamicLibrary {
        let result = try attempt(file, line) { api.compile_dynamic_library($0, handle, library.handle) }
        return DynamicLibrary(result, file, line)
    }
}

public protocol MTL4CommandAllocator: _MTLDeviceObject {}

final class Metal4CommandAllocator: Object, MTL4CommandAllocator, @unchecked Sendable {}

extension MTL4CommandAllocator {
    public func allocatedSize() -> UInt64 { UInt64(truncatingIfNeeded: number("allocatedSize")) }

    public func reset(file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.reset_allocator($0, handle) }
    }
}

public protocol MTL4ArgumentTable: _MTLDeviceObject {}

final class Metal4ArgumentTable: Object, MTL4ArgumentTable, @unchecked Sendable {}

extension MTL4ArgumentTable {
    public func setAddress(_ address: UInt64, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.table_set_address($0, handle, address, index) }
    }

    public func setResource(_ resourceID: MTLResourceID, bufferIndex: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.table_set_resource($0, handle, resourceID.raw, bufferIndex) }
    }

    public func setTexture(_ resourceID: MTLResourceID, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.table_set_texture($0, handle, resourceID.raw, index) }
    }

    public func setSamplerState(_ resourceID: MTLResourceID, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.table_set_sampler_state($0, handle, resourceID.raw, index) }
    }
}

public protocol MTL4CommandBuffer: _MTLDeviceObject {}

final class Metal4CommandBuffer: Object, MTL4CommandBuffer, @unchecked Sendable {}

extension MTL4CommandBuffer {
    public func beginCommandBuffer(allocator: any MTL4CommandAllocator, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.begin_command_buffer($0, handle, allocator.handle) }
    }

    public func beginCommandBuffer(allocator: any MTL4CommandAllocator, options: MTL4CommandBufferOptions, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.begin_command_buffer_with_options($0, handle, allocator.handle, options.logState?.handle) }
    }

    public func endCommandBuffer(file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.end_command_buffer($0, handle) }
    }

    public func makeComputeCommandEncoder(file: StaticString = #filePath, line: UInt = #line) -> (any MTL4ComputeCommandEncoder)? {
        let result = call(file, line) { api.metal4_make_compute_encoder($0, handle) }
        return result.map { Metal4ComputeCommandEncoder($0, file, line).keeping(self) }
    }

    public func useResidencySet(_ residencySet: any MTLResidencySet, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_use_residency_set($0, handle, residencySet.handle) }
    }

    public func useResidencySets(_ residencySets: [any MTLResidencySet], file: StaticString = #filePath, line: UInt = #line) {
        for place in residencySets.indices {
            call(file, line) { api.metal4_use_residency_set($0, handle, residencySets[place].handle) }
        }
    }

    public func pushDebugGroup(_ name: String) {}

    public func popDebugGroup() {}
}

public protocol MTL4CommandEncoder: _MTLDeviceObject {}

extension MTL4CommandEncoder {
    public var commandBuffer: (any MTL4CommandBuffer)? { maker(Metal4CommandBuffer.self) }

    public func barrier(afterEncoderStages after: MTLStages, beforeEncoderStages before: MTLStages, visibilityOptions visibility: MTL4VisibilityOptions = MTL4VisibilityOptions.device, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.barrier_after_encoder_stages($0, handle, after.raw, before.raw, visibility.raw) }
    }

    public func barrier(afterQueueStages after: MTLStages, beforeStages before: MTLStages, visibilityOptions visibility: MTL4VisibilityOptions = MTL4VisibilityOptions.device, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.barrier_after_queue_stages($0, handle, after.raw, before.raw, visibility.raw) }
    }

    public func barrier(afterStages after: MTLStages, beforeQueueStages before: MTLStages, visibilityOptions visibility: MTL4VisibilityOptions = MTL4VisibilityOptions.device, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.barrier_after_stages($0, handle, after.raw, before.raw, visibility.raw) }
    }

    public func updateFence(_ fence: any MTLFence, afterEncoderStages after: MTLStages, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_update_fence($0, handle, fence.handle, after.raw) }
    }

    public func waitForFence(_ fence: any MTLFence, beforeEncoderStages before: MTLStages, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_wait_for_fence($0, handle, fence.handle, before.raw) }
    }

    public func endEncoding(file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_end_encoding($0, handle) }
    }

    public func pushDebugGroup(_ name: String) {}

    public func popDebugGroup() {}

    public func insertDebugSignpost(_ name: String) {}
}

public protocol MTL4ComputeCommandEncoder: MTL4CommandEncoder {}

final class Metal4ComputeCommandEncoder: Object, MTL4ComputeCommandEncoder, @unchecked Sendable {}

extension MTL4ComputeCommandEncoder {
    public func setComputePipelineState(_ state: any MTLComputePipelineState, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_set_pipeline($0, handle, state.handle) }
    }

    public func setArgumentTable(_ table: (any MTL4ArgumentTable)?, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.set_argument_table($0, handle, table?.handle) }
    }

    public func setThreadgroupMemoryLength(_ length: Int, index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_set_threadgroup_memory_length($0, handle, length, index) }
    }

    public func dispatchThreads(threadsPerGrid threads: MTLSize, threadsPerThreadgroup: MTLSize, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_dispatch_threads($0, handle, threads.raw, threadsPerThreadgroup.raw) }
    }

    public func dispatchThreadgroups(threadgroupsPerGrid threadgroups: MTLSize, threadsPerThreadgroup: MTLSize, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_dispatch_threadgroups($0, handle, threadgroups.raw, threadsPerThreadgroup.raw) }
    }

    public func dispatchThreadgroups(indirectBuffer address: UInt64, threadsPerThreadgroup: MTLSize, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_dispatch_threadgroups_indirect($0, handle, address, threadsPerThreadgroup.raw) }
    }

    public func dispatchThreads(indirectBuffer address: UInt64, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_dispatch_threads_indirect($0, handle, address) }
    }

    public func executeCommands(buffer: any MTLIndirectCommandBuffer, range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_execute_commands($0, handle, buffer.handle, range.raw) }
    }

    public func executeCommands(buffer: any MTLIndirectCommandBuffer, indirectBuffer address: UInt64, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_execute_commands_indirect($0, handle, buffer.handle, address) }
    }

    public func fill(buffer: any MTLBuffer, range: Range<Int>, value: UInt8, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_fill($0, handle, buffer.handle, range.raw, value) }
    }

    public func copy(sourceBuffer source: any MTLBuffer, sourceOffset: Int, destinationBuffer destination: any MTLBuffer, destinationOffset: Int, size: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_copy_buffer($0, handle, source.handle, sourceOffset, destination.handle, destinationOffset, size) }
    }

    public func copy(sourceBuffer source: any MTLBuffer, sourceOffset offset: Int, sourceBytesPerRow row: Int, sourceBytesPerImage image: Int, sourceSize size: MTLSize, destinationTexture destination: any MTLTexture, destinationSlice slice: Int, destinationLevel level: Int, destinationOrigin origin: MTLOrigin, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_copy_buffer_to_texture($0, handle, source.handle, layout(offset, row, image), destination.handle, region(level, slice, origin, size)) }
    }

    public func copy(sourceTexture source: any MTLTexture, sourceSlice slice: Int, sourceLevel level: Int, sourceOrigin origin: MTLOrigin, sourceSize size: MTLSize, destinationBuffer destination: any MTLBuffer, destinationOffset offset: Int, destinationBytesPerRow row: Int, destinationBytesPerImage image: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_copy_texture_to_buffer($0, handle, source.handle, region(level, slice, origin, size), destination.handle, layout(offset, row, image)) }
    }

    public func copy(sourceTexture source: any MTLTexture, sourceSlice slice: Int, sourceLevel level: Int, sourceOrigin origin: MTLOrigin, sourceSize size: MTLSize, destinationTexture destination: any MTLTexture, destinationSlice toSlice: Int, destinationLevel toLevel: Int, destinationOrigin toOrigin: MTLOrigin, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_copy_texture($0, handle, source.handle, region(level, slice, origin, size), destination.handle, region(toLevel, toSlice, toOrigin, size)) }
    }

    public func copy(sourceTexture source: any MTLTexture, sourceSlice slice: Int, sourceLevel level: Int, destinationTexture destination: any MTLTexture, destinationSlice toSlice: Int, destinationLevel toLevel: Int, sliceCount: Int, levelCount: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_copy_texture_levels($0, handle, source.handle, slice, level, destination.handle, toSlice, toLevel, sliceCount, levelCount) }
    }

    public func copy(sourceTexture source: any MTLTexture, destinationTexture destination: any MTLTexture, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_copy_whole_texture($0, handle, source.handle, destination.handle) }
    }

    public func copy(sourceTensor source: any MTLTensor, sourceOrigin origin: MTLTensorExtents, sourceDimensions dimensions: MTLTensorExtents, destinationTensor destination: any MTLTensor, destinationOrigin toOrigin: MTLTensorExtents, destinationDimensions toDimensions: MTLTensorExtents, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_copy_tensor($0, handle, source.handle, origin.raw, dimensions.raw, destination.handle, toOrigin.raw, toDimensions.raw) }
    }

    public func generateMipmaps(texture: any MTLTexture, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_generate_mipmaps($0, handle, texture.handle) }
    }

    public func resetCommands(buffer: any MTLIndirectCommandBuffer, range: Range<Int>, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_reset_commands($0, handle, buffer.handle, range.raw) }
    }

    public func copyCommands(sourceBuffer source: any MTLIndirectCommandBuffer, sourceRange range: Range<Int>, destinationBuffer destination: any MTLIndirectCommandBuffer, destinationIndex index: Int, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_copy_commands($0, handle, source.handle, range.raw, destination.handle, index) }
    }

    public func optimizeContents(forGPUAccess texture: any MTLTexture) {}

    public func optimizeContents(forCPUAccess texture: any MTLTexture) {}

    public func optimizeCommands(buffer: any MTLIndirectCommandBuffer, range: Range<Int>) {}
}

public protocol MTL4CommandQueue: _MTLDeviceObject {}

extension MTL4CommandQueue {
    public func signalEvent(_ event: any MTLEvent, value: UInt64, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.signal_event($0, handle, event.handle, value) }
    }

    public func waitForEvent(_ event: any MTLEvent, value: UInt64, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.wait_for_event($0, handle, event.handle, value) }
    }

    public func addResidencySet(_ residencySet: any MTLResidencySet, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_add_residency_set($0, handle, residencySet.handle) }
    }

    public func addResidencySets(_ residencySets: [any MTLResidencySet], file: StaticString = #filePath, line: UInt = #line) {
        for place in residencySets.indices {
            call(file, line) { api.metal4_add_residency_set($0, handle, residencySets[place].handle) }
        }
    }

    public func removeResidencySet(_ residencySet: any MTLResidencySet, file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.metal4_remove_residency_set($0, handle, residencySet.handle) }
    }

    public func removeResidencySets(_ residencySets: [any MTLResidencySet], file: StaticString = #filePath, line: UInt = #line) {
        for place in residencySets.indices {
            call(file, line) { api.metal4_remove_residency_set($0, handle, residencySets[place].handle) }
        }
    }
}

public protocol MTL4CommitFeedback: _MTLObject {}

final class Metal4CommitFeedback: Object, MTL4CommitFeedback, @unchecked Sendable {}

extension MTL4CommitFeedback {
    public var gpuStartTime: Double { describe("gpuStartTime") }
    public var gpuEndTime: Double { describe("gpuEndTime") }
}
