internal import CAssay
import Foundation

open class MTLPipelineBufferDescriptorArray: NSObject {
    private var descriptors: [Int: MTLPipelineBufferDescriptor] = [:]

    open subscript(bufferIndex: Int) -> MTLPipelineBufferDescriptor! {
        get {
            descriptors[bufferIndex] = descriptors[bufferIndex] ?? MTLPipelineBufferDescriptor()
            return descriptors[bufferIndex]
        }
        set { descriptors[bufferIndex] = newValue }
    }

    /// A bit for each index.
    fileprivate var immutable: UInt32 {
        descriptors.filter { $0.value.mutability == .immutable }.keys.reduce(0) { $0 | 1 << $1 }
    }
}

extension MTLComputePipelineDescriptor {
    public func reset() {
        assign(MTLComputePipelineDescriptor())
    }

    fileprivate convenience init(_ function: any MTLFunction) {
        self.init()
        computeFunction = function
    }

    fileprivate func raw(_ loans: Loans) -> AssayComputePipelineDescriptor {
        AssayComputePipelineDescriptor(
            support_indirect_command_buffers: supportIndirectCommandBuffers,
            max_total_threads_per_threadgroup: maxTotalThreadsPerThreadgroup,
            functions: loans.objects(linkedFunctions?.functions),
            binary_functions: loans.objects(linkedFunctions?.binaryFunctions),
            private_functions: loans.objects(linkedFunctions?.privateFunctions),
            preloaded_libraries: loans.objects(preloadedLibraries),
            support_adding_binary_functions: supportAddingBinaryFunctions, max_call_stack_depth: maxCallStackDepth,
            thread_group_size_is_multiple_of_thread_execution_width: threadGroupSizeIsMultipleOfThreadExecutionWidth,
            required_threads_per_threadgroup: requiredThreadsPerThreadgroup.raw, immutable_buffers: buffers.immutable)
    }
}

public typealias MTLNewComputePipelineStateCompletionHandler = ((any MTLComputePipelineState)?, (any Error)?) -> Void
public typealias MTLNewComputePipelineStateWithReflectionCompletionHandler =
    ((any MTLComputePipelineState)?, MTLComputePipelineReflection?, (any Error)?) -> Void

extension MTLDevice {
    public func makeComputePipelineState(
        descriptor: MTLComputePipelineDescriptor, options: MTLPipelineOption = [],
        reflection: UnsafeMutablePointer<MTLComputePipelineReflection?>?, file: StaticString = #filePath,
        line: UInt = #line
    ) throws -> any MTLComputePipelineState {
        guard let function = descriptor.computeFunction else {
            throw MTLLibraryError(.functionNotFound, "the pipeline descriptor has no `computeFunction`")
        }
        let made = try lending { loans in
            let raw = loans.array([descriptor.raw(loans)])
            return try attempt(file, line) { api.make_compute_pipeline_state($0, handle, function.handle, raw) }
        }
        reflection?.pointee = options.isDisjoint(with: [.bindingInfo, .bufferTypeInfo]) ? nil : .init(of: function)
        return ComputePipelineState(made, file, line).labelled(descriptor.label)
    }

    public func makeComputePipelineState(
        descriptor: MTLComputePipelineDescriptor, options: MTLPipelineOption, file: StaticString = #filePath,
        line: UInt = #line
    ) throws -> (any MTLComputePipelineState, MTLComputePipelineReflection?) {
        var reflection: MTLComputePipelineReflection?
        let pipeline = try makeComputePipelineState(
            descriptor: descriptor, options: options, reflection: &reflection, file: file, line: line)
        return (pipeline, reflection)
    }

    public func makeComputePipelineState(
        descriptor: MTLComputePipelineDescriptor, options: MTLPipelineOption, file: StaticString = #filePath,
        line: UInt = #line
    ) async throws -> (any MTLComputePipelineState, MTLComputePipelineReflection?) {
        try synchronously {
            try makeComputePipelineState(descriptor: descriptor, options: options, file: file, line: line)
        }
    }

    public func makeComputePipelineState(
        descriptor: MTLComputePipelineDescriptor, options: MTLPipelineOption,
        completionHandler: @escaping MTLNewComputePipelineStateWithReflectionCompletionHandler,
        file: StaticString = #filePath, line: UInt = #line
    ) {
        complete({ completionHandler($0?.0, $0?.1, $1) }) {
            try makeComputePipelineState(descriptor: descriptor, options: options, file: file, line: line)
        }
    }

    public func makeComputePipelineState(function: any MTLFunction, file: StaticString = #filePath, line: UInt = #line)
        throws -> any MTLComputePipelineState
    {
        try makeComputePipelineState(descriptor: .init(function), reflection: nil, file: file, line: line)
    }

    /// For `functions.map(device.makeComputePipelineState)`, which cannot leave out `file` and `line`.
    @_disfavoredOverload
    public func makeComputePipelineState(function: any MTLFunction) throws -> any MTLComputePipelineState {
        try makeComputePipelineState(
            function: function, file: function.object.made.file, line: function.object.made.line)
    }

    public func makeComputePipelineState(function: any MTLFunction, file: StaticString = #filePath, line: UInt = #line)
        async throws -> any MTLComputePipelineState
    {
        try makeComputePipelineState(descriptor: .init(function), reflection: nil, file: file, line: line)
    }

    public func makeComputePipelineState(
        function: any MTLFunction, completionHandler: @escaping MTLNewComputePipelineStateCompletionHandler,
        file: StaticString = #filePath, line: UInt = #line
    ) {
        complete(completionHandler) { try makeComputePipelineState(function: function, file: file, line: line) }
    }

    public func makeComputePipelineState(
        function: any MTLFunction, options: MTLPipelineOption = [],
        reflection: UnsafeMutablePointer<MTLComputePipelineReflection?>?, file: StaticString = #filePath,
        line: UInt = #line
    ) throws -> any MTLComputePipelineState {
        try makeComputePipelineState(
            descriptor: .init(function), options: options, reflection: reflection, file: file, line: line)
    }

    public func makeComputePipelineState(
        function: any MTLFunction, options: MTLPipelineOption, file: StaticString = #filePath, line: UInt = #line
    ) async throws -> (any MTLComputePipelineState, MTLComputePipelineReflection?) {
        try await makeComputePipelineState(descriptor: .init(function), options: options, file: file, line: line)
    }

    public func makeComputePipelineState(
        function: any MTLFunction, options: MTLPipelineOption,
        completionHandler: @escaping MTLNewComputePipelineStateWithReflectionCompletionHandler,
        file: StaticString = #filePath, line: UInt = #line
    ) {
        makeComputePipelineState(
            descriptor: .init(function), options: options, completionHandler: completionHandler, file: file, line: line)
    }
}
