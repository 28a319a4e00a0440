// Generated from crates/api by `make bindings`: do not edit.

public enum MTLGPUFamily: Int, Sendable {
    case apple1 = 1001
    case apple2 = 1002
    case apple3 = 1003
    case apple4 = 1004
    case apple5 = 1005
    case apple6 = 1006
    case apple7 = 1007
    case apple8 = 1008
    case apple9 = 1009
    case apple10 = 1010
    case mac1 = 2001
    case mac2 = 2002
    case common1 = 3001
    case common2 = 3002
    case common3 = 3003
    case macCatalyst1 = 4001
    case macCatalyst2 = 4002
    case metal3 = 5001
    case metal4 = 5002
}

/// The older names of the families.
public enum MTLFeatureSet: UInt, Sendable {
    case iOS_GPUFamily1_v1 = 0
    case iOS_GPUFamily2_v1 = 1
    case iOS_GPUFamily1_v2 = 2
    case iOS_GPUFamily2_v2 = 3
    case iOS_GPUFamily3_v1 = 4
    case iOS_GPUFamily1_v3 = 5
    case iOS_GPUFamily2_v3 = 6
    case iOS_GPUFamily3_v2 = 7
    case iOS_GPUFamily1_v4 = 8
    case iOS_GPUFamily2_v4 = 9
    case iOS_GPUFamily3_v3 = 10
    case iOS_GPUFamily4_v1 = 11
    case iOS_GPUFamily1_v5 = 12
    case iOS_GPUFamily2_v5 = 13
    case iOS_GPUFamily3_v4 = 14
    case iOS_GPUFamily4_v2 = 15
    case iOS_GPUFamily5_v1 = 16
    case macOS_GPUFamily1_v1 = 10000
    case macOS_GPUFamily1_v2 = 10001
    case macOS_ReadWriteTextureTier2 = 10002
    case macOS_GPUFamily1_v3 = 10003
    case macOS_GPUFamily1_v4 = 10004
    case macOS_GPUFamily2_v1 = 10005
}

public enum MTLDeviceLocation: UInt, Sendable {
    case builtIn = 0
    case slot = 1
    case external = 2
    case unspecified = 18446744073709551615
}

public enum MTLArgumentBuffersTier: UInt, Sendable {
    case tier1 = 0
    case tier2 = 1
}

public enum MTLReadWriteTextureTier: UInt, Sendable {
    case tierNone = 0
    case tier1 = 1
    case tier2 = 2
}

public enum MTLCounterSamplingPoint: UInt, Sendable {
    case atStageBoundary = 0
    case atDrawBoundary = 1
    case atDispatchBoundary = 2
    case atTileDispatchBoundary = 3
    case atBlitBoundary = 4
}

public enum MTLCaptureDestination: Int, Sendable {
    case developerTools = 1
    case gpuTraceDocument = 2
}

public struct MTLResourceOptions: OptionSet, Hashable, Sendable {
    public let rawValue: UInt
    public init(rawValue: UInt) { self.rawValue = rawValue }

    public static let cpuCacheModeWriteCombined = Self(rawValue: 1)
    public static let storageModeShared: Self = []
    public static let storageModeManaged = Self(rawValue: 16)
    public static let storageModePrivate = Self(rawValue: 32)
    public static let storageModeMemoryless = Self(rawValue: 48)
    public static let hazardTrackingModeUntracked = Self(rawValue: 256)
    public static let hazardTrackingModeTracked = Self(rawValue: 512)

    var cpuCacheMode: MTLCPUCacheMode {
        get { MTLCPUCacheMode(rawValue: .init(truncatingIfNeeded: (rawValue & 0xf) >> 0)) ?? MTLCPUCacheMode.defaultCache }
        set { self = Self(rawValue: rawValue & ~0xf | newValue.rawValue << 0) }
    }

    var storageMode: MTLStorageMode {
        get { MTLStorageMode(rawValue: .init(truncatingIfNeeded: (rawValue & 0xf0) >> 4)) ?? MTLStorageMode.shared }
        set { self = Self(rawValue: rawValue & ~0xf0 | newValue.rawValue << 4) }
    }

    var hazardTrackingMode: MTLHazardTrackingMode {
        get { MTLHazardTrackingMode(rawValue: .init(truncatingIfNeeded: (rawValue & 0x300) >> 8)) ?? MTLHazardTrackingMode.default }
        set { self = Self(rawValue: rawValue & ~0x300 | newValue.rawValue << 8) }
    }
}

public enum MTLCPUCacheMode: UInt, Sendable {
    case defaultCache = 0
    case writeCombined = 1
}

public enum MTLStorageMode: UInt, Sendable {
    case shared = 0
    case managed = 1
    case `private` = 2
    case memoryless = 3
}

public enum MTLHazardTrackingMode: UInt, Sendable {
    case `default` = 0
    case untracked = 1
    case tracked = 2
}

public enum MTLPurgeableState: UInt, Sendable {
    case keepCurrent = 1
    case nonVolatile = 2
    case volatile = 3
    case empty = 4
}

public struct MTLResourceUsage: OptionSet, Hashable, Sendable {
    public let rawValue: UInt
    public init(rawValue: UInt) { self.rawValue = rawValue }

    public static let read = Self(rawValue: 1)
    public static let write = Self(rawValue: 2)
    public static let sample = Self(rawValue: 4)
}

public enum MTLHeapType: Int, Sendable {
    case automatic = 0
    case placement = 1
    case sparse = 2
}

public enum MTLCommandBufferStatus: UInt, Sendable {
    case notEnqueued = 0
    case enqueued = 1
    case committed = 2
    case scheduled = 3
    case completed = 4
    case error = 5
}

public let MTLCommandBufferErrorDomain = "MTLCommandBufferErrorDomain"

public struct MTLCommandBufferError: _MTLError {
    public enum Code: UInt, Sendable {
        case none = 0
        case `internal` = 1
        case timeout = 2
        case pageFault = 3
        case accessRevoked = 4
        case notPermitted = 7
        case outOfMemory = 8
        case invalidResource = 9
        case memoryless = 10
        case deviceRemoved = 11
        case stackOverflow = 12
    }

    public static let none = Code.none
    public static let `internal` = Code.`internal`
    public static let timeout = Code.timeout
    public static let pageFault = Code.pageFault
    public static let accessRevoked = Code.accessRevoked
    public static let notPermitted = Code.notPermitted
    public static let outOfMemory = Code.outOfMemory
    public static let invalidResource = Code.invalidResource
    public static let memoryless = Code.memoryless
    public static let deviceRemoved = Code.deviceRemoved
    public static let stackOverflow = Code.stackOverflow
    public static let errorDomain = MTLCommandBufferErrorDomain

    public let code: Code
    public let description: String

    init(_ code: Code, _ description: String) {
        (self.code, self.description) = (code, description)
    }
}

/// Lets `catch` name a code.
public func ~= (code: MTLCommandBufferError.Code, error: any Error) -> Bool {
    (error as? MTLCommandBufferError)?.code == code
}

public struct MTLCommandBufferErrorOption: OptionSet, Hashable, Sendable {
    public let rawValue: UInt
    public init(rawValue: UInt) { self.rawValue = rawValue }

    public static let encoderExecutionStatus = Self(rawValue: 1)
}

public enum MTLCommandEncoderErrorState: Int, Sendable {
    case unknown = 0
    case completed = 1
    case affected = 2
    case pending = 3
    case faulted = 4
}

public enum MTLDispatchType: UInt, Sendable {
    case serial = 0
    case concurrent = 1
}

public struct MTLBarrierScope: OptionSet, Hashable, Sendable {
    public let rawValue: UInt
    public init(rawValue: UInt) { self.rawValue = rawValue }

    public static let buffers = Self(rawValue: 1)
    public static let textures = Self(rawValue: 2)
    public static let renderTargets = Self(rawValue: 4)
}

public struct MTLBlitOption: OptionSet, Hashable, Sendable {
    public let rawValue: UInt
    public init(rawValue: UInt) { self.rawValue = rawValue }

    public static let depthFromDepthStencil = Self(rawValue: 1)
    public static let stencilFromDepthStencil = Self(rawValue: 2)
    public static let rowLinearPVRTC = Self(rawValue: 4)
}

public struct MTLIndirectCommandType: OptionSet, Hashable, Sendable {
    public let rawValue: UInt
    public init(rawValue: UInt) { self.rawValue = rawValue }

    public static let draw = Self(rawValue: 1)
    public static let drawIndexed = Self(rawValue: 2)
    public static let drawPatches = Self(rawValue: 4)
    public static let drawIndexedPatches = Self(rawValue: 8)
    public static let concurrentDispatch = Self(rawValue: 32)
    public static let concurrentDispatchThreads = Self(rawValue: 64)
}

public enum MTLLanguageVersion: UInt, Sendable {
    case version1_0 = 65536
    case version1_1 = 65537
    case version1_2 = 65538
    case version2_0 = 131072
    case version2_1 = 131073
    case version2_2 = 131074
    case version2_3 = 131075
    case version2_4 = 131076
    case version3_0 = 196608
    case version3_1 = 196609
    case version3_2 = 196610
    case version4_0 = 262144
    case version4_1 = 262145
}

public enum MTLMathMode: Int, Sendable {
    case safe = 0
    case relaxed = 1
    case fast = 2
}

public enum MTLMathFloatingPointFunctions: Int, Sendable {
    case fast = 0
    case precise = 1
}

public enum MTLLibraryType: Int, Sendable {
    case executable = 0
    case dynamic = 1
}

public enum MTLLibraryOptimizationLevel: Int, Sendable {
    case `default` = 0
    case size = 1
}

public let MTLLibraryErrorDomain = "MTLLibraryErrorDomain"

public struct MTLLibraryError: _MTLError {
    public enum Code: UInt, Sendable {
        case unsupported = 1
        case `internal` = 2
        case compileFailure = 3
        case compileWarning = 4
        case functionNotFound = 5
        case fileNotFound = 6
    }

    public static let unsupported = Code.unsupported
    public static let `internal` = Code.`internal`
    public static let compileFailure = Code.compileFailure
    public static let compileWarning = Code.compileWarning
    public static let functionNotFound = Code.functionNotFound
    public static let fileNotFound = Code.fileNotFound
    public static let errorDomain = MTLLibraryErrorDomain

    public let code: Code
    public let description: String

    init(_ code: Code, _ description: String) {
        (self.code, self.description) = (code, description)
    }
}

/// Lets `catch` name a code.
public func ~= (code: MTLLibraryError.Code, error: any Error) -> Bool {
    (error as? MTLLibraryError)?.code == code
}

public enum MTLFunctionType: UInt, Sendable {
    case kernel = 3
    case visible = 5
    case vertex = 1
    case fragment = 2
    case intersection = 6
    case mesh = 7
    case object = 8
}

public struct MTLFunctionOptions: OptionSet, Hashable, Sendable {
    public let rawValue: UInt
    public init(rawValue: UInt) { self.rawValue = rawValue }

    public static let compileToBinary = Self(rawValue: 1)
}

public struct MTLPipelineOption: OptionSet, Hashable, Sendable {
    public let rawValue: UInt
    public init(rawValue: UInt) { self.rawValue = rawValue }

    public static let argumentInfo = Self(rawValue: 1)
    public static let bindingInfo = Self(rawValue: 1)
    public static let bufferTypeInfo = Self(rawValue: 2)
    public static let failOnBinaryArchiveMiss = Self(rawValue: 4)
}

public enum MTLMutability: UInt, Sendable {
    case `default` = 0
    case mutable = 1
    case immutable = 2
}

public enum MTLCompileSymbolVisibility: Int, Sendable {
    case `default` = 0
    case hidden = 1
}

public enum MTLLogLevel: Int, Sendable {
    case undefined = 0
    case debug = 1
    case info = 2
    case notice = 3
    case error = 4
    case fault = 5
}

public enum MTLShaderValidation: Int, Sendable {
    case `default` = 0
    case enabled = 1
    case disabled = 2
}

public enum MTLBindingType: Int, Sendable {
    case buffer = 0
    case threadgroupMemory = 1
    case texture = 2
    case sampler = 3
    case visibleFunctionTable = 24
    case tensor = 37
}

public enum MTLBindingAccess: UInt, Sendable {
    case readOnly = 0
    case readWrite = 1
    case writeOnly = 2
}

public enum MTLDataType: UInt, Sendable {
    case none = 0
    case `struct` = 1
    case array = 2
    case float = 3
    case float2 = 4
    case float3 = 5
    case float4 = 6
    case float2x2 = 7
    case float2x3 = 8
    case float2x4 = 9
    case float3x2 = 10
    case float3x3 = 11
    case float3x4 = 12
    case float4x2 = 13
    case float4x3 = 14
    case float4x4 = 15
    case half = 16
    case half2 = 17
    case half3 = 18
    case half4 = 19
    case half2x2 = 20
    case half2x3 = 21
    case half2x4 = 22
    case half3x2 = 23
    case half3x3 = 24
    case half3x4 = 25
    case half4x2 = 26
    case half4x3 = 27
    case half4x4 = 28
    case int = 29
    case int2 = 30
    case int3 = 31
    case int4 = 32
    case uint = 33
    case uint2 = 34
    case uint3 = 35
    case uint4 = 36
    case short = 37
    case short2 = 38
    case short3 = 39
    case short4 = 40
    case ushort = 41
    case ushort2 = 42
    case ushort3 = 43
    case ushort4 = 44
    case char = 45
    case char2 = 46
    case char3 = 47
    case char4 = 48
    case uchar = 49
    case uchar2 = 50
    case uchar3 = 51
    case uchar4 = 52
    case bool = 53
    case bool2 = 54
    case bool3 = 55
    case bool4 = 56
    case texture = 58
    case sampler = 59
    case pointer = 60
    case renderPipeline = 78
    case computePipeline = 79
    case indirectCommandBuffer = 80
    case long = 81
    case long2 = 82
    case long3 = 83
    case long4 = 84
    case ulong = 85
    case ulong2 = 86
    case ulong3 = 87
    case ulong4 = 88
    case visibleFunctionTable = 115
    case bfloat = 121
    case bfloat2 = 122
    case bfloat3 = 123
    case bfloat4 = 124
    case tensor = 140
}

public enum MTLTextureType: UInt, Sendable {
    case type1D = 0
    case type1DArray = 1
    case type2D = 2
    case type2DArray = 3
    case typeCube = 5
    case typeCubeArray = 6
    case type3D = 7
    case typeTextureBuffer = 9
    case type2DMultisample = 4
    case type2DMultisampleArray = 8
}

public struct MTLTextureUsage: OptionSet, Hashable, Sendable {
    public let rawValue: UInt
    public init(rawValue: UInt) { self.rawValue = rawValue }

    public static let unknown: Self = []
    public static let shaderRead = Self(rawValue: 1)
    public static let shaderWrite = Self(rawValue: 2)
    public static let renderTarget = Self(rawValue: 4)
    public static let pixelFormatView = Self(rawValue: 16)
    public static let shaderAtomic = Self(rawValue: 32)
}

public enum MTLPixelFormat: UInt, Sendable {
    case a8Unorm = 1
    case r8Unorm = 10
    case r8Unorm_srgb = 11
    case r8Snorm = 12
    case r8Uint = 13
    case r8Sint = 14
    case r16Unorm = 20
    case r16Snorm = 22
    case r16Uint = 23
    case r16Sint = 24
    case r16Float = 25
    case r32Uint = 53
    case r32Sint = 54
    case r32Float = 55
    case rg8Unorm = 30
    case rg8Unorm_srgb = 31
    case rg8Snorm = 32
    case rg8Uint = 33
    case rg8Sint = 34
    case rg16Unorm = 60
    case rg16Snorm = 62
    case rg16Uint = 63
    case rg16Sint = 64
    case rg16Float = 65
    case rg32Uint = 103
    case rg32Sint = 104
    case rg32Float = 105
    case rgba8Unorm = 70
    case rgba8Unorm_srgb = 71
    case rgba8Snorm = 72
    case rgba8Uint = 73
    case rgba8Sint = 74
    case rgba16Unorm = 110
    case rgba16Snorm = 112
    case rgba16Uint = 113
    case rgba16Sint = 114
    case rgba16Float = 115
    case rgba32Uint = 123
    case rgba32Sint = 124
    case rgba32Float = 125
    case bgra8Unorm = 80
    case bgra8Unorm_srgb = 81
    case b5g6r5Unorm = 40
    case rgb10a2Unorm = 90
    case rgb10a2Uint = 91
    case rg11b10Float = 92
    case bgr10a2Unorm = 94
    case depth16Unorm = 250
    case depth32Float = 252
    case invalid = 0
    case a1bgr5Unorm = 41
    case abgr4Unorm = 42
    case bgr5A1Unorm = 43
    case rgb9e5Float = 93
    case bc1_rgba = 130
    case bc1_rgba_srgb = 131
    case bc2_rgba = 132
    case bc2_rgba_srgb = 133
    case bc3_rgba = 134
    case bc3_rgba_srgb = 135
    case bc4_rUnorm = 140
    case bc4_rSnorm = 141
    case bc5_rgUnorm = 142
    case bc5_rgSnorm = 143
    case bc6H_rgbFloat = 150
    case bc6H_rgbuFloat = 151
    case bc7_rgbaUnorm = 152
    case bc7_rgbaUnorm_srgb = 153
    case eac_r11Unorm = 170
    case eac_r11Snorm = 172
    case eac_rg11Unorm = 174
    case eac_rg11Snorm = 176
    case eac_rgba8 = 178
    case eac_rgba8_srgb = 179
    case etc2_rgb8 = 180
    case etc2_rgb8_srgb = 181
    case etc2_rgb8a1 = 182
    case etc2_rgb8a1_srgb = 183
    case astc_4x4_srgb = 186
    case astc_5x4_srgb = 187
    case astc_5x5_srgb = 188
    case astc_6x5_srgb = 189
    case astc_6x6_srgb = 190
    case astc_8x5_srgb = 192
    case astc_8x6_srgb = 193
    case astc_8x8_srgb = 194
    case astc_10x5_srgb = 195
    case astc_10x6_srgb = 196
    case astc_10x8_srgb = 197
    case astc_10x10_srgb = 198
    case astc_12x10_srgb = 199
    case astc_12x12_srgb = 200
    case astc_4x4_ldr = 204
    case astc_5x4_ldr = 205
    case astc_5x5_ldr = 206
    case astc_6x5_ldr = 207
    case astc_6x6_ldr = 208
    case astc_8x5_ldr = 210
    case astc_8x6_ldr = 211
    case astc_8x8_ldr = 212
    case astc_10x5_ldr = 213
    case astc_10x6_ldr = 214
    case astc_10x8_ldr = 215
    case astc_10x10_ldr = 216
    case astc_12x10_ldr = 217
    case astc_12x12_ldr = 218
    case astc_4x4_hdr = 222
    case astc_5x4_hdr = 223
    case astc_5x5_hdr = 224
    case astc_6x5_hdr = 225
    case astc_6x6_hdr = 226
    case astc_8x5_hdr = 228
    case astc_8x6_hdr = 229
    case astc_8x8_hdr = 230
    case astc_10x5_hdr = 231
    case astc_10x6_hdr = 232
    case astc_10x8_hdr = 233
    case astc_10x10_hdr = 234
    case astc_12x10_hdr = 235
    case astc_12x12_hdr = 236
    case gbgr422 = 240
    case bgrg422 = 241
    case stencil8 = 253
    case depth24Unorm_stencil8 = 255
    case depth32Float_stencil8 = 260
    case x32_stencil8 = 261
    case x24_stencil8 = 262
    case bgra10_xr = 552
    case bgra10_xr_srgb = 553
    case bgr10_xr = 554
    case bgr10_xr_srgb = 555
}

public enum MTLTextureSwizzle: UInt8, Sendable {
    case zero = 0
    case one = 1
    case red = 2
    case green = 3
    case blue = 4
    case alpha = 5
}

public enum MTLTextureCompressionType: Int, Sendable {
    case lossless = 0
    case lossy = 1
}

public enum MTLSamplerReductionMode: UInt, Sendable {
    case weightedAverage = 0
    case minimum = 1
    case maximum = 2
}

public enum MTLSamplerMinMagFilter: UInt, Sendable {
    case nearest = 0
    case linear = 1
}

public enum MTLSamplerMipFilter: UInt, Sendable {
    case notMipmapped = 0
    case nearest = 1
    case linear = 2
}

public enum MTLSamplerAddressMode: UInt, Sendable {
    case clampToEdge = 0
    case mirrorClampToEdge = 1
    case `repeat` = 2
    case mirrorRepeat = 3
    case clampToZero = 4
    case clampToBorderColor = 5
}

public enum MTLSamplerBorderColor: UInt, Sendable {
    case transparentBlack = 0
    case opaqueBlack = 1
    case opaqueWhite = 2
}

public enum MTLCompareFunction: UInt, Sendable {
    case never = 0
    case less = 1
    case equal = 2
    case lessEqual = 3
    case greater = 4
    case notEqual = 5
    case greaterEqual = 6
    case always = 7
}

public enum MTLTensorDataType: Int, Sendable {
    case float32 = 3
    case float16 = 16
    case bfloat16 = 121
    case int8 = 45
    case uint8 = 49
    case int16 = 37
    case uint16 = 41
    case int32 = 29
    case uint32 = 33
    case int4 = 143
    case uint4 = 144
    case none = 0
}

public struct MTLTensorUsage: OptionSet, Hashable, Sendable {
    public let rawValue: UInt
    public init(rawValue: UInt) { self.rawValue = rawValue }

    public static let compute = Self(rawValue: 1)
    public static let render = Self(rawValue: 2)
    public static let machineLearning = Self(rawValue: 4)
}

public struct MTLStages: OptionSet, Hashable, Sendable {
    public let rawValue: UInt
    public init(rawValue: UInt) { self.rawValue = rawValue }

    public static let vertex = Self(rawValue: 1)
    public static let fragment = Self(rawValue: 2)
    public static let tile = Self(rawValue: 4)
    public static let object = Self(rawValue: 8)
    public static let mesh = Self(rawValue: 16)
    public static let resourceState = Self(rawValue: 67108864)
    public static let dispatch = Self(rawValue: 134217728)
    public static let blit = Self(rawValue: 268435456)
    public static let accelerationStructure = Self(rawValue: 536870912)
    public static let machineLearning = Self(rawValue: 1073741824)
    public static let all = Self(rawValue: 9223372036854775807)
}

public struct MTL4VisibilityOptions: OptionSet, Hashable, Sendable {
    public let rawValue: UInt
    public init(rawValue: UInt) { self.rawValue = rawValue }

    public static let device = Self(rawValue: 1)
    public static let resourceAlias = Self(rawValue: 2)
}

public let MTL4CommandQueueErrorDomain = "MTL4CommandQueueErrorDomain"

public struct MTL4CommandQueueError: _MTLError {
    public enum Code: Int, Sendable {
        case none = 0
        case timeout = 1
        case notPermitted = 2
        case outOfMemory = 3
        case deviceRemoved = 4
        case accessRevoked = 5
        case `internal` = 6
    }

    public static let none = Code.none
    public static let timeout = Code.timeout
    public static let notPermitted = Code.notPermitted
    public static let outOfMemory = Code.outOfMemory
    public static let deviceRemoved = Code.deviceRemoved
    public static let accessRevoked = Code.accessRevoked
    public static let `internal` = Code.`internal`
    public static let errorDomain = MTL4CommandQueueErrorDomain

    public let code: Code
    public let description: String

    init(_ code: Code, _ description: String) {
        (self.code, self.description) = (code, description)
    }
}

/// Lets `catch` name a code.
public func ~= (code: MTL4CommandQueueError.Code, error: any Error) -> Bool {
    (error as? MTL4CommandQueueError)?.code == code
}

public struct MTL4ShaderReflection: OptionSet, Hashable, Sendable {
    public let rawValue: UInt
    public init(rawValue: UInt) { self.rawValue = rawValue }

    public static let bindingInfo = Self(rawValue: 1)
    public static let bufferTypeInfo = Self(rawValue: 2)
}

public enum MTL4IndirectCommandBufferSupportState: Int, Sendable {
    case disabled = 0
    case enabled = 1
}

public enum MTL4CompilerTaskStatus: Int, Sendable {
    case none = 0
    case scheduled = 1
    case compiling = 2
    case finished = 3
}
