// The calls of the C API that the modules beside this one need.

internal import CAssay
import Foundation

private let shaders = Unchecked(call("<Swift>", 0) { api.make_performance_shaders($0, Device.shared.handle) })

@_spi(Frameworks) public var _gpuCoreCount: Int {
    Int(Device.shared.access { api.gpu_core_count($0, Device.shared.handle) })
}

/// For what cannot go on without a result.
@_spi(Frameworks) public func _refuse(_ feature: String, _ file: StaticString, _ line: UInt) -> Never {
    refuse(feature, file, line)
    stop("assay does not support \(feature) yet\n --> \(file):\(line)", status: 3)
}

public func sysctlbyname(
    _ name: UnsafePointer<CChar>!, _ value: UnsafeMutableRawPointer!, _ length: UnsafeMutablePointer<Int>!,
    _ unused: UnsafeMutableRawPointer!, _ unusedLength: Int
) -> Int32 {
    let room = AssayMutableBytes(start: value, length: value == nil ? 0 : length.pointee)
    let needed = Device.shared.access { api.system_value($0, Device.shared.handle, name, room) }
    guard needed > 0, value == nil || needed <= length.pointee else {
        errno = needed == 0 ? ENOENT : ENOMEM
        return -1
    }
    length.pointee = needed
    return 0
}

/// An `MPSMatrix`, and where the part starts that a kernel uses.
@_spi(Frameworks) public typealias _Matrix = (
    buffer: any MTLBuffer, offset: Int, rows: Int, columns: Int, matrices: Int, rowBytes: Int, matrixBytes: Int,
    dataType: UInt32, origin: MTLOrigin
)

extension MTLCommandBuffer {
    /// The extent is the rows and the columns of the result, and the length of each sum.
    @_spi(Frameworks) public func _encodeMultiplication(
        _ matrices: [_Matrix], extent: (Int, Int, Int), transposes: (Bool, Bool), factors: (Double, Double),
        batch: (start: Int, size: Int), _ file: StaticString, _ line: UInt
    ) {
        let settings = AssayMultiplication(
            rows: extent.0, columns: extent.1, interior_columns: extent.2, batch_start: batch.start, batch_size: batch.size,
            alpha: factors.0, beta: factors.1, transpose_left: transposes.0, transpose_right: transposes.1)
        let raw = matrices.map {
            let layout = AssayMatrixLayout(
                offset: $0.offset, rows: $0.rows, columns: $0.columns, matrices: $0.matrices, row_bytes: $0.rowBytes,
                matrix_bytes: $0.matrixBytes, first_row: $0.origin.x, first_column: $0.origin.y, data_type: $0.dataType)
            return AssayMatrix(buffer: $0.buffer.handle, layout: layout)
        }
        withExtendedLifetime(matrices) {
            call(file, line) { api.encode_matrix_multiplication($0, shaders.value, handle, settings, raw[0], raw[1], raw[2]) }
        }
    }

    @_spi(Frameworks) public func _encodeBlur(
        sigma: Float, clamps: Bool, _ source: any MTLTexture, _ destination: any MTLTexture, _ file: StaticString,
        _ line: UInt
    ) {
        call(file, line) {
            api.encode_gaussian_blur($0, shaders.value, handle, sigma, clamps, source.handle, destination.handle)
        }
    }
}

extension MTLDevice {
    /// Nil if the data is no image.
    @_spi(Frameworks) public func _loadTexture(
        _ data: Data, usage: Int, resourceOptions: Int, isSRGB: Bool?, isFlipped: Bool,
        mipmaps: (allocates: Bool, generates: Bool), _ file: StaticString, _ line: UInt
    ) -> (any MTLTexture)? {
        let options = AssayLoadOptions(
            usage: usage, resource_options: resourceOptions, srgb: isSRGB.map { $0 ? 1 : 0 } ?? -1, is_flipped: isFlipped,
            allocates_mipmaps: mipmaps.allocates, generates_mipmaps: mipmaps.generates)
        let made = data.withUnsafeBytes { bytes in
            call(file, line) { api.load_texture($0, handle, AssayBytes(start: bytes.baseAddress, length: bytes.count), options) }
        }
        return made.map { Texture($0, file, line) }
    }
}
