// Generated from crates/api by `make bindings`: do not edit.

internal import CAssay
import Foundation

open class MTLCaptureDescriptor: NSObject, NSCopying {
    open var captureObject: Any? = nil
    open var destination: MTLCaptureDestination = MTLCaptureDestination.developerTools
    open var outputURL: URL? = nil

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLCaptureDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLCaptureDescriptor) {
        captureObject = other.captureObject
        destination = other.destination
        outputURL = other.outputURL
    }
}

open class MTLHeapDescriptor: NSObject, NSCopying {
    open var size: Int = 0
    open var type: MTLHeapType = MTLHeapType.automatic
    open var resourceOptions: MTLResourceOptions = MTLResourceOptions.storageModePrivate

    open var cpuCacheMode: MTLCPUCacheMode {
        get { resourceOptions.cpuCacheMode }
        set { resourceOptions.cpuCacheMode = newValue }
    }

    open var storageMode: MTLStorageMode {
        get { resourceOptions.storageMode }
        set { resourceOptions.storageMode = newValue }
    }

    open var hazardTrackingMode: MTLHazardTrackingMode {
        get { resourceOptions.hazardTrackingMode }
        set { resourceOptions.hazardTrackingMode = newValue }
    }

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLHeapDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLHeapDescriptor) {
        size = other.size
        type = other.type
        resourceOptions = other.resourceOptions
    }
}

open class MTLResidencySetDescriptor: NSObject, NSCopying {
    open var label: String? = nil
    open var initialCapacity: Int = 0

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLResidencySetDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLResidencySetDescriptor) {
        label = other.label
        initialCapacity = other.initialCapacity
    }
}

open class MTLTextureDescriptor: NSObject, NSCopying {
    open var textureType: MTLTextureType = MTLTextureType.type2D
    open var pixelFormat: MTLPixelFormat = MTLPixelFormat.rgba8Unorm
    open var width: Int = 1
    open var height: Int = 1
    open var depth: Int = 1
    open var mipmapLevelCount: Int = 1
    open var sampleCount: Int = 1
    open var arrayLength: Int = 1
    open var usage: MTLTextureUsage = MTLTextureUsage.shaderRead
    open var resourceOptions: MTLResourceOptions = MTLResourceOptions(rawValue: .init(truncatingIfNeeded: Device.shared.number("defaultTextureOptions")))
    open var swizzle: MTLTextureSwizzleChannels = MTLTextureSwizzleChannels()
    open var compressionType: MTLTextureCompressionType = MTLTextureCompressionType.lossless
    open var allowGPUOptimizedContents: Bool = true

    open var cpuCacheMode: MTLCPUCacheMode {
        get { resourceOptions.cpuCacheMode }
        set { resourceOptions.cpuCacheMode = newValue }
    }

    open var storageMode: MTLStorageMode {
        get { resourceOptions.storageMode }
        set { resourceOptions.storageMode = newValue }
    }

    open var hazardTrackingMode: MTLHazardTrackingMode {
        get { resourceOptions.hazardTrackingMode }
        set { resourceOptions.hazardTrackingMode = newValue }
    }

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLTextureDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLTextureDescriptor) {
        textureType = other.textureType
        pixelFormat = other.pixelFormat
        width = other.width
        height = other.height
        depth = other.depth
        mipmapLevelCount = other.mipmapLevelCount
        sampleCount = other.sampleCount
        arrayLength = other.arrayLength
        usage = other.usage
        resourceOptions = other.resourceOptions
        swizzle = other.swizzle
        compressionType = other.compressionType
        allowGPUOptimizedContents = other.allowGPUOptimizedContents
    }
}

open class MTLTensorDescriptor: NSObject, NSCopying {
    open var dimensions: MTLTensorExtents = MTLTensorExtents()
    open var strides: MTLTensorExtents? = nil
    open var dataType: MTLTensorDataType = MTLTensorDataType.float32
    open var usage: MTLTensorUsage = MTLTensorUsage(rawValue: .init(truncatingIfNeeded: Device.shared.number("defaultTensorUsage")))
    open var resourceOptions: MTLResourceOptions = []

    open var cpuCacheMode: MTLCPUCacheMode {
        get { resourceOptions.cpuCacheMode }
        set { resourceOptions.cpuCacheMode = newValue }
    }

    open var storageMode: MTLStorageMode {
        get { resourceOptions.storageMode }
        set { resourceOptions.storageMode = newValue }
    }

    open var hazardTrackingMode: MTLHazardTrackingMode {
        get { resourceOptions.hazardTrackingMode }
        set { resourceOptions.hazardTrackingMode = newValue }
    }

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLTensorDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLTensorDescriptor) {
        dimensions = other.dimensions
        strides = other.strides
        dataType = other.dataType
        usage = other.usage
        resourceOptions = other.resourceOptions
    }
}

open class MTLSamplerDescriptor: NSObject, NSCopying {
    open var minFilter: MTLSamplerMinMagFilter = MTLSamplerMinMagFilter.nearest
    open var magFilter: MTLSamplerMinMagFilter = MTLSamplerMinMagFilter.nearest
    open var mipFilter: MTLSamplerMipFilter = MTLSamplerMipFilter.notMipmapped
    open var sAddressMode: MTLSamplerAddressMode = MTLSamplerAddressMode.clampToEdge
    open var tAddressMode: MTLSamplerAddressMode = MTLSamplerAddressMode.clampToEdge
    open var rAddressMode: MTLSamplerAddressMode = MTLSamplerAddressMode.clampToEdge
    open var borderColor: MTLSamplerBorderColor = MTLSamplerBorderColor.transparentBlack
    open var normalizedCoordinates: Bool = true
    open var compareFunction: MTLCompareFunction = MTLCompareFunction.never
    open var lodMinClamp: Float = 0
    open var lodMaxClamp: Float = .greatestFiniteMagnitude
    open var reductionMode: MTLSamplerReductionMode = MTLSamplerReductionMode.weightedAverage
    open var supportArgumentBuffers: Bool = false
    open var label: String? = nil
    open var lodAverage: Bool = false
    open var maxAnisotropy: Int = 1

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLSamplerDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLSamplerDescriptor) {
        minFilter = other.minFilter
        magFilter = other.magFilter
        mipFilter = other.mipFilter
        sAddressMode = other.sAddressMode
        tAddressMode = other.tAddressMode
        rAddressMode = other.rAddressMode
        borderColor = other.borderColor
        normalizedCoordinates = other.normalizedCoordinates
        compareFunction = other.compareFunction
        lodMinClamp = other.lodMinClamp
        lodMaxClamp = other.lodMaxClamp
        reductionMode = other.reductionMode
        supportArgumentBuffers = other.supportArgumentBuffers
        label = other.label
        lodAverage = other.lodAverage
        maxAnisotropy = other.maxAnisotropy
    }

    func raw(_ loans: Loans) -> AssaySamplerDescriptor {
        AssaySamplerDescriptor(
            min_filter: minFilter.raw,
            mag_filter: magFilter.raw,
            mip_filter: mipFilter.raw,
            s_address_mode: sAddressMode.raw,
            t_address_mode: tAddressMode.raw,
            r_address_mode: rAddressMode.raw,
            border_color: borderColor.raw,
            normalized_coordinates: normalizedCoordinates,
            compare_function: compareFunction.raw,
            lod_min_clamp: lodMinClamp,
            lod_max_clamp: lodMaxClamp,
            reduction_mode: reductionMode.raw,
            support_argument_buffers: supportArgumentBuffers)
    }
}

open class MTLArgumentDescriptor: NSObject, NSCopying {
    open var dataType: MTLDataType = MTLDataType.none
    open var index: Int = 0
    open var arrayLength: Int = 0
    open var access: MTLBindingAccess = MTLBindingAccess.readOnly
    open var textureType: MTLTextureType = MTLTextureType.type2D
    open var constantBlockAlignment: Int = 0

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLArgumentDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLArgumentDescriptor) {
        dataType = other.dataType
        index = other.index
        arrayLength = other.arrayLength
        access = other.access
        textureType = other.textureType
        constantBlockAlignment = other.constantBlockAlignment
    }
}

open class MTLLogStateDescriptor: NSObject, NSCopying {
    open var level: MTLLogLevel = MTLLogLevel.undefined
    open var bufferSize: Int = 1024

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLLogStateDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLLogStateDescriptor) {
        level = other.level
        bufferSize = other.bufferSize
    }
}

open class MTLCommandQueueDescriptor: NSObject, NSCopying {
    open var maxCommandBufferCount: Int = 64
    open var logState: (any MTLLogState)? = nil

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLCommandQueueDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLCommandQueueDescriptor) {
        maxCommandBufferCount = other.maxCommandBufferCount
        logState = other.logState
    }
}

open class MTLCommandBufferDescriptor: NSObject, NSCopying {
    open var retainedReferences: Bool = true
    open var logState: (any MTLLogState)? = nil
    open var errorOptions: MTLCommandBufferErrorOption = []

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLCommandBufferDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLCommandBufferDescriptor) {
        retainedReferences = other.retainedReferences
        logState = other.logState
        errorOptions = other.errorOptions
    }
}

open class MTLComputePassDescriptor: NSObject, NSCopying {
    open var dispatchType: MTLDispatchType = MTLDispatchType.serial

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLComputePassDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLComputePassDescriptor) {
        dispatchType = other.dispatchType
    }
}

open class MTLBlitPassDescriptor: NSObject, NSCopying {

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLBlitPassDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLBlitPassDescriptor) {
    }
}

open class MTLIndirectCommandBufferDescriptor: NSObject, NSCopying {
    open var inheritBuffers: Bool = false
    open var inheritPipelineState: Bool = false
    open var maxKernelBufferBindCount: Int = 31
    open var commandTypes: MTLIndirectCommandType = []
    open var maxKernelThreadgroupMemoryBindCount: Int = 31
    open var maxVertexBufferBindCount: Int = 0
    open var maxFragmentBufferBindCount: Int = 0

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLIndirectCommandBufferDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLIndirectCommandBufferDescriptor) {
        inheritBuffers = other.inheritBuffers
        inheritPipelineState = other.inheritPipelineState
        maxKernelBufferBindCount = other.maxKernelBufferBindCount
        commandTypes = other.commandTypes
        maxKernelThreadgroupMemoryBindCount = other.maxKernelThreadgroupMemoryBindCount
        maxVertexBufferBindCount = other.maxVertexBufferBindCount
        maxFragmentBufferBindCount = other.maxFragmentBufferBindCount
    }

    func raw(_ loans: Loans) -> AssayIndirectCommandBufferDescriptor {
        AssayIndirectCommandBufferDescriptor(
            inherit_buffers: inheritBuffers,
            inherit_pipeline_state: inheritPipelineState,
            max_kernel_buffer_bind_count: maxKernelBufferBindCount)
    }
}

open class MTLCompileOptions: NSObject, NSCopying {
    open var preprocessorMacros: [String: NSObject]? = nil
    open var mathMode: MTLMathMode = MTLMathMode.fast
    open var mathFloatingPointFunctions: MTLMathFloatingPointFunctions = MTLMathFloatingPointFunctions.fast
    open var languageVersion: MTLLanguageVersion = MTLLanguageVersion(rawValue: .init(truncatingIfNeeded: Device.shared.number("defaultLanguageVersion"))) ?? MTLLanguageVersion.version1_0
    open var libraryType: MTLLibraryType = MTLLibraryType.executable
    open var installName: String? = nil
    open var libraries: [any MTLDynamicLibrary]? = nil
    open var optimizationLevel: MTLLibraryOptimizationLevel = MTLLibraryOptimizationLevel.default
    open var preserveInvariance: Bool = false
    open var enableLogging: Bool = false
    open var maxTotalThreadsPerThreadgroup: Int = 0
    open var compileSymbolVisibility: MTLCompileSymbolVisibility = MTLCompileSymbolVisibility.default
    open var allowReferencingUndefinedSymbols: Bool = false

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLCompileOptions()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLCompileOptions) {
        preprocessorMacros = other.preprocessorMacros
        mathMode = other.mathMode
        mathFloatingPointFunctions = other.mathFloatingPointFunctions
        languageVersion = other.languageVersion
        libraryType = other.libraryType
        installName = other.installName
        libraries = other.libraries
        optimizationLevel = other.optimizationLevel
        preserveInvariance = other.preserveInvariance
        enableLogging = other.enableLogging
        maxTotalThreadsPerThreadgroup = other.maxTotalThreadsPerThreadgroup
        compileSymbolVisibility = other.compileSymbolVisibility
        allowReferencingUndefinedSymbols = other.allowReferencingUndefinedSymbols
    }
}

open class MTLFunctionDescriptor: NSObject, NSCopying {
    open var name: String? = nil
    open var specializedName: String? = nil
    open var constantValues: MTLFunctionConstantValues? = nil
    open var options: MTLFunctionOptions = []

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLFunctionDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLFunctionDescriptor) {
        name = other.name
        specializedName = other.specializedName
        constantValues = other.constantValues
        options = other.options
    }
}

open class MTLLinkedFunctions: NSObject, NSCopying {
    open var functions: [any MTLFunction]? = nil
    open var binaryFunctions: [any MTLFunction]? = nil
    open var privateFunctions: [any MTLFunction]? = nil
    open var groups: [String: [any MTLFunction]]? = nil

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLLinkedFunctions()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLLinkedFunctions) {
        functions = other.functions
        binaryFunctions = other.binaryFunctions
        privateFunctions = other.privateFunctions
        groups = other.groups
    }
}

open class MTLPipelineBufferDescriptor: NSObject, NSCopying {
    open var mutability: MTLMutability = MTLMutability.default

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLPipelineBufferDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLPipelineBufferDescriptor) {
        mutability = other.mutability
    }
}

open class MTLComputePipelineDescriptor: NSObject, NSCopying {
    open var label: String? = nil
    open var computeFunction: (any MTLFunction)? = nil
    open var threadGroupSizeIsMultipleOfThreadExecutionWidth: Bool = false
    open var maxTotalThreadsPerThreadgroup: Int = 0
    open var requiredThreadsPerThreadgroup: MTLSize = MTLSize()
    open var supportIndirectCommandBuffers: Bool = false
    open var linkedFunctions: MTLLinkedFunctions? = MTLLinkedFunctions()
    open var preloadedLibraries: [any MTLDynamicLibrary] = []
    open var supportAddingBinaryFunctions: Bool = false
    open var maxCallStackDepth: Int = 1
    open var shaderValidation: MTLShaderValidation = MTLShaderValidation.default
    open var buffers: MTLPipelineBufferDescriptorArray = MTLPipelineBufferDescriptorArray()

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLComputePipelineDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLComputePipelineDescriptor) {
        label = other.label
        computeFunction = other.computeFunction
        threadGroupSizeIsMultipleOfThreadExecutionWidth = other.threadGroupSizeIsMultipleOfThreadExecutionWidth
        maxTotalThreadsPerThreadgroup = other.maxTotalThreadsPerThreadgroup
        requiredThreadsPerThreadgroup = other.requiredThreadsPerThreadgroup
        supportIndirectCommandBuffers = other.supportIndirectCommandBuffers
        linkedFunctions = other.linkedFunctions
        preloadedLibraries = other.preloadedLibraries
        supportAddingBinaryFunctions = other.supportAddingBinaryFunctions
        maxCallStackDepth = other.maxCallStackDepth
        shaderValidation = other.shaderValidation
        buffers = other.buffers
    }
}

open class MTLVisibleFunctionTableDescriptor: NSObject, NSCopying {
    open var functionCount: Int = 0

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLVisibleFunctionTableDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTLVisibleFunctionTableDescriptor) {
        functionCount = other.functionCount
    }
}

open class MTL4CompilerDescriptor: NSObject, NSCopying {
    open var label: String? = nil

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTL4CompilerDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTL4CompilerDescriptor) {
        label = other.label
    }
}

open class MTL4CompilerTaskOptions: NSObject, NSCopying {

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTL4CompilerTaskOptions()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTL4CompilerTaskOptions) {
    }
}

open class MTL4LibraryDescriptor: NSObject, NSCopying {
    open var source: String? = nil
    open var options: MTLCompileOptions? = nil
    open var name: String? = nil

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTL4LibraryDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTL4LibraryDescriptor) {
        source = other.source
        options = other.options
        name = other.name
    }
}

open class MTL4FunctionDescriptor: NSObject, NSCopying {

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTL4FunctionDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTL4FunctionDescriptor) {
    }
}

open class MTL4LibraryFunctionDescriptor: MTL4FunctionDescriptor {
    open var name: String? = nil
    open var library: (any MTLLibrary)? = nil

    open override func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTL4LibraryFunctionDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTL4LibraryFunctionDescriptor) {
        name = other.name
        library = other.library
    }
}

open class MTL4SpecializedFunctionDescriptor: MTL4FunctionDescriptor {
    open var functionDescriptor: MTL4FunctionDescriptor? = nil
    open var specializedName: String? = nil
    open var constantValues: MTLFunctionConstantValues? = nil

    open override func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTL4SpecializedFunctionDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTL4SpecializedFunctionDescriptor) {
        functionDescriptor = other.functionDescriptor
        specializedName = other.specializedName
        constantValues = other.constantValues
    }
}

open class MTL4StaticLinkingDescriptor: NSObject, NSCopying {
    open var functionDescriptors: [MTL4FunctionDescriptor]? = nil
    open var privateFunctionDescriptors: [MTL4FunctionDescriptor]? = nil

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTL4StaticLinkingDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTL4StaticLinkingDescriptor) {
        functionDescriptors = other.functionDescriptors
        privateFunctionDescriptors = other.privateFunctionDescriptors
    }
}

open class MTL4PipelineStageDynamicLinkingDescriptor: NSObject, NSCopying {
    open var maxCallStackDepth: Int = 1
    open var preloadedLibraries: [any MTLDynamicLibrary] = []

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTL4PipelineStageDynamicLinkingDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTL4PipelineStageDynamicLinkingDescriptor) {
        maxCallStackDepth = other.maxCallStackDepth
        preloadedLibraries = other.preloadedLibraries
    }
}

open class MTL4PipelineOptions: NSObject, NSCopying {
    open var shaderValidation: MTLShaderValidation = MTLShaderValidation.default
    open var shaderReflection: MTL4ShaderReflection = []

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTL4PipelineOptions()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTL4PipelineOptions) {
        shaderValidation = other.shaderValidation
        shaderReflection = other.shaderReflection
    }
}

open class MTL4ComputePipelineDescriptor: NSObject, NSCopying {
    open var label: String? = nil
    open var options: MTL4PipelineOptions? = nil
    open var computeFunctionDescriptor: MTL4FunctionDescriptor? = nil
    open var threadGroupSizeIsMultipleOfThreadExecutionWidth: Bool = false
    open var maxTotalThreadsPerThreadgroup: Int = 0
    open var requiredThreadsPerThreadgroup: MTLSize = MTLSize()
    open var supportBinaryLinking: Bool = false
    open var staticLinkingDescriptor: MTL4StaticLinkingDescriptor? = MTL4StaticLinkingDescriptor()
    open var supportIndirectCommandBuffers: MTL4IndirectCommandBufferSupportState = MTL4IndirectCommandBufferSupportState.disabled

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTL4ComputePipelineDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTL4ComputePipelineDescriptor) {
        label = other.label
        options = other.options
        computeFunctionDescriptor = other.computeFunctionDescriptor
        threadGroupSizeIsMultipleOfThreadExecutionWidth = other.threadGroupSizeIsMultipleOfThreadExecutionWidth
        maxTotalThreadsPerThreadgroup = other.maxTotalThreadsPerThreadgroup
        requiredThreadsPerThreadgroup = other.requiredThreadsPerThreadgroup
        supportBinaryLinking = other.supportBinaryLinking
        staticLinkingDescriptor = other.staticLinkingDescriptor
        supportIndirectCommandBuffers = other.supportIndirectCommandBuffers
    }
}

open class MTL4CommandAllocatorDescriptor: NSObject, NSCopying {
    open var label: String? = nil

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTL4CommandAllocatorDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTL4CommandAllocatorDescriptor) {
        label = other.label
    }
}

open class MTL4CommandBufferOptions: NSObject, NSCopying {
    open var logState: (any MTLLogState)? = nil

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTL4CommandBufferOptions()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTL4CommandBufferOptions) {
        logState = other.logState
    }
}

open class MTL4ArgumentTableDescriptor: NSObject, NSCopying {
    open var maxBufferBindCount: Int = 0
    open var maxTextureBindCount: Int = 0
    open var maxSamplerStateBindCount: Int = 0
    open var initializeBindings: Bool = false
    open var supportAttributeStrides: Bool = false
    open var label: String? = nil

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTL4ArgumentTableDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTL4ArgumentTableDescriptor) {
        maxBufferBindCount = other.maxBufferBindCount
        maxTextureBindCount = other.maxTextureBindCount
        maxSamplerStateBindCount = other.maxSamplerStateBindCount
        initializeBindings = other.initializeBindings
        supportAttributeStrides = other.supportAttributeStrides
        label = other.label
    }

    func raw(_ loans: Loans) -> AssayMetal4ArgumentTableDescriptor {
        AssayMetal4ArgumentTableDescriptor(
            max_buffer_bind_count: maxBufferBindCount,
            max_texture_bind_count: maxTextureBindCount,
            max_sampler_state_bind_count: maxSamplerStateBindCount,
            initialize_bindings: initializeBindings)
    }
}

open class MTL4CommandQueueDescriptor: NSObject, NSCopying {
    open var label: String? = nil
    open var feedbackQueue: DispatchQueue? = nil

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTL4CommandQueueDescriptor()
        copy.assign(self)
        return copy
    }

    func assign(_ other: MTL4CommandQueueDescriptor) {
        label = other.label
        feedbackQueue = other.feedbackQueue
    }
}
