// Metal 4's compiler, whose descriptors are turned into those of the device's own calls.

import Foundation

private func needed<T>(_ property: T?, _ name: String) throws -> T {
    guard let property else { throw MTLLibraryError(.functionNotFound, "the descriptor has no `\(name)`") }
    return property
}

extension MTL4FunctionDescriptor {
    fileprivate func make(_ file: StaticString, _ line: UInt) throws -> any MTLFunction {
        let (plain, specialized) = (MTLFunctionDescriptor(), self as? MTL4SpecializedFunctionDescriptor)
        (plain.specializedName, plain.constantValues) = (specialized?.specializedName, specialized?.constantValues)
        guard let named = (specialized?.functionDescriptor ?? self) as? MTL4LibraryFunctionDescriptor else {
            throw refusal("function descriptors that do not specialise or name a function of a library", file, line)
        }
        plain.name = try needed(named.name, "name")
        return try needed(named.library, "library").makeFunction(descriptor: plain, file: file, line: line)
    }
}

extension MTL4Compiler {
    public func makeLibrary(descriptor: MTL4LibraryDescriptor, file: StaticString = #filePath, line: UInt = #line) throws
        -> any MTLLibrary
    {
        let source = try needed(descriptor.source, "source")
        return try device.makeLibrary(source: source, options: descriptor.options, file: file, line: line)
            .labelled(descriptor.name)
    }

    public func makeLibrary(descriptor: MTL4LibraryDescriptor, file: StaticString = #filePath, line: UInt = #line)
        async throws -> any MTLLibrary
    {
        try synchronously { try makeLibrary(descriptor: descriptor, file: file, line: line) }
    }

    public func makeComputePipelineState(
        descriptor: MTL4ComputePipelineDescriptor,
        dynamicLinkingDescriptor: MTL4PipelineStageDynamicLinkingDescriptor? = nil,
        compilerTaskOptions: MTL4CompilerTaskOptions? = nil, file: StaticString = #filePath, line: UInt = #line
    ) throws -> any MTLComputePipelineState {
        let (plain, linking) = (MTLComputePipelineDescriptor(), descriptor.staticLinkingDescriptor)
        plain.label = descriptor.label
        plain.computeFunction = try needed(descriptor.computeFunctionDescriptor, "computeFunctionDescriptor").make(file, line)
        plain.threadGroupSizeIsMultipleOfThreadExecutionWidth = descriptor.threadGroupSizeIsMultipleOfThreadExecutionWidth
        plain.maxTotalThreadsPerThreadgroup = descriptor.maxTotalThreadsPerThreadgroup
        plain.requiredThreadsPerThreadgroup = descriptor.requiredThreadsPerThreadgroup
        plain.supportAddingBinaryFunctions = descriptor.supportBinaryLinking
        plain.supportIndirectCommandBuffers = descriptor.supportIndirectCommandBuffers == .enabled
        plain.linkedFunctions?.functions = try linking?.functionDescriptors?.map { try $0.make(file, line) }
        plain.linkedFunctions?.privateFunctions = try linking?.privateFunctionDescriptors?.map { try $0.make(file, line) }
        if let dynamic = dynamicLinkingDescriptor {
            (plain.maxCallStackDepth, plain.preloadedLibraries) = (dynamic.maxCallStackDepth, dynamic.preloadedLibraries)
        }
        return try device.makeComputePipelineState(descriptor: plain, reflection: nil, file: file, line: line)
    }

    public func makeComputePipelineState(
        descriptor: MTL4ComputePipelineDescriptor,
        dynamicLinkingDescriptor: MTL4PipelineStageDynamicLinkingDescriptor? = nil,
        compilerTaskOptions: MTL4CompilerTaskOptions? = nil, file: StaticString = #filePath, line: UInt = #line
    ) async throws -> any MTLComputePipelineState {
        try synchronously {
            try makeComputePipelineState(
                descriptor: descriptor, dynamicLinkingDescriptor: dynamicLinkingDescriptor, file: file, line: line)
        }
    }
}
