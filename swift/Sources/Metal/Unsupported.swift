// What assay does not run. The compiler refuses each by name, so that it can be put behind `#if !os(Linux)`.

@available(*, unavailable, message: "assay does not support ray tracing")
public protocol MTLAccelerationStructure {}

@available(*, unavailable, message: "assay does not support ray tracing")
public protocol MTLIntersectionFunctionTable {}

@available(*, unavailable, message: "assay does not support ray tracing")
public final class MTLPrimitiveAccelerationStructureDescriptor {}

@available(*, unavailable, message: "assay does not support ray tracing")
public final class MTLInstanceAccelerationStructureDescriptor {}

@available(*, unavailable, message: "assay does not support GPU counters")
public protocol MTLCounterSampleBuffer {}

@available(*, unavailable, message: "assay does not support GPU counters")
public final class MTLCounterSampleBufferDescriptor {}

@available(*, unavailable, message: "assay does not support binary archives")
public protocol MTLBinaryArchive {}

@available(*, unavailable, message: "assay does not support binary archives")
public final class MTLBinaryArchiveDescriptor {}

@available(*, unavailable, message: "assay does not support I/O command queues")
public final class MTLIOCommandQueueDescriptor {}

@available(*, unavailable, message: "assay does not support machine learning passes")
public protocol MTL4MachineLearningCommandEncoder {}

@available(*, unavailable, message: "assay does not support machine learning passes")
public final class MTL4MachineLearningPipelineDescriptor {}
