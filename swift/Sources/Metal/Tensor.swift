internal import CAssay
import Foundation

public let MTL_TENSOR_MAX_RANK: Int32 = 16

public final class MTLTensorExtents: NSObject, @unchecked Sendable {
    /// Stays in place for the C API.
    private let values: UnsafeMutableBufferPointer<Int>

    fileprivate init(valid extents: [Int]) {
        values = .allocate(capacity: extents.count)
        _ = values.initialize(from: extents)
    }

    public override convenience init() {
        self.init(valid: [1])
    }

    public convenience init?(_ extents: [Int]) {
        guard extents.count <= MTL_TENSOR_MAX_RANK else { return nil }
        self.init(valid: extents)
    }

    deinit {
        values.deallocate()
    }

    public var rank: Int { values.count }
    public var extents: [Int] { Array(values) }

    var raw: AssayExtents { AssayExtents(start: values.baseAddress, rank: rank) }
}

extension MTLTensorDescriptor {
    func raw(_ loans: Loans) -> AssayTensorDescriptor {
        AssayTensorDescriptor(
            dimensions: dimensions.raw, strides: strides?.raw ?? AssayExtents(), data_type: dataType.raw,
            usage: usage.raw, resource_options: resourceOptions.raw)
    }
}

extension MTLTensor {
    public var dimensions: MTLTensorExtents { MTLTensorExtents(valid: describe("dimensions")) }
    public var strides: MTLTensorExtents? { (describe("strides") as [Int]?).map(MTLTensorExtents.init(valid:)) }

    private func length(_ origin: MTLTensorExtents, _ dimensions: MTLTensorExtents, _ strides: MTLTensorExtents) -> Int {
        access { api.slice_length($0, handle, origin.raw, dimensions.raw, strides.raw) }
    }

    public func replace(
        sliceOrigin: MTLTensorExtents, sliceDimensions: MTLTensorExtents, withBytes bytes: UnsafeRawPointer,
        strides: MTLTensorExtents, file: StaticString = #filePath, line: UInt = #line
    ) {
        let bytes = AssayBytes(start: bytes, length: length(sliceOrigin, sliceDimensions, strides))
        call(file, line) { api.replace_slice($0, handle, sliceOrigin.raw, sliceDimensions.raw, bytes, strides.raw) }
    }

    public func getBytes(
        _ bytes: UnsafeMutableRawPointer, strides: MTLTensorExtents, sliceOrigin: MTLTensorExtents,
        sliceDimensions: MTLTensorExtents, file: StaticString = #filePath, line: UInt = #line
    ) {
        let bytes = AssayMutableBytes(start: bytes, length: length(sliceOrigin, sliceDimensions, strides))
        call(file, line) { api.get_slice($0, handle, sliceOrigin.raw, sliceDimensions.raw, bytes, strides.raw) }
    }
}
