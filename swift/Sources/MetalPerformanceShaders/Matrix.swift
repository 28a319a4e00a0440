@_spi(Frameworks) @_exported import Metal

public enum MPSDataType: UInt32, Sendable {
    case invalid = 0, uInt8 = 8, uInt16 = 16, uInt32 = 32, uInt64 = 64
    case float16 = 0x1000_0010, float32 = 0x1000_0020, bFloat16 = 0x9000_0010, bool = 0x8000_0008
    case int8 = 0x2000_0008, int16 = 0x2000_0010, int32 = 0x2000_0020, int64 = 0x2000_0040
}

public func MPSSizeofMPSDataType(_ type: MPSDataType) -> Int {
    Int(type.rawValue & 0xffff) / 8
}

open class MPSMatrixDescriptor: NSObject {
    public var rows, columns, rowBytes: Int
    public let matrices, matrixBytes: Int
    public var dataType: MPSDataType

    public init(rows: Int, columns: Int, matrices: Int, rowBytes: Int, matrixBytes: Int, dataType: MPSDataType) {
        (self.rows, self.columns, self.matrices) = (rows, columns, matrices)
        (self.rowBytes, self.matrixBytes, self.dataType) = (rowBytes, matrixBytes, dataType)
    }

    public convenience init(rows: Int, columns: Int, rowBytes: Int, dataType: MPSDataType) {
        self.init(rows: rows, columns: columns, matrices: 1, rowBytes: rowBytes, matrixBytes: rows * rowBytes, dataType: dataType)
    }

    public convenience init(dimensions rows: Int, columns: Int, rowBytes: Int, dataType: MPSDataType) {
        self.init(rows: rows, columns: columns, rowBytes: rowBytes, dataType: dataType)
    }

    public class func rowBytes(forColumns columns: Int, dataType: MPSDataType) -> Int {
        (columns * MPSSizeofMPSDataType(dataType) + 15) & ~15
    }

    public class func rowBytes(fromColumns columns: Int, dataType: MPSDataType) -> Int {
        rowBytes(forColumns: columns, dataType: dataType)
    }
}

open class MPSMatrix: NSObject {
    public let data: any MTLBuffer
    public let offset, rows, columns, matrices, rowBytes, matrixBytes: Int
    public let dataType: MPSDataType
    public var device: any MTLDevice { data.device }

    public init(buffer: any MTLBuffer, offset: Int = 0, descriptor it: MPSMatrixDescriptor) {
        (data, self.offset, dataType) = (buffer, offset, it.dataType)
        (rows, columns, matrices, rowBytes, matrixBytes) = (it.rows, it.columns, it.matrices, it.rowBytes, it.matrixBytes)
    }

    public convenience init(device: any MTLDevice, descriptor: MPSMatrixDescriptor) {
        self.init(buffer: device.makeBuffer(length: descriptor.matrices * descriptor.matrixBytes)!, descriptor: descriptor)
    }

    fileprivate func part(at origin: MTLOrigin) -> _Matrix {
        (data, offset, rows, columns, matrices, rowBytes, matrixBytes, dataType.rawValue, origin)
    }
}

open class MPSMatrixMultiplication: MPSKernel {
    public var leftMatrixOrigin = MTLOrigin(), rightMatrixOrigin = MTLOrigin(), resultMatrixOrigin = MTLOrigin()
    public var batchStart = 0, batchSize = 0
    private let extent: (Int, Int, Int)
    private let transposes: (Bool, Bool)
    private let factors: (Double, Double)

    public init(
        device: any MTLDevice, transposeLeft: Bool = false, transposeRight: Bool = false, resultRows: Int,
        resultColumns: Int, interiorColumns: Int, alpha: Double = 1, beta: Double = 0
    ) {
        extent = (resultRows, resultColumns, interiorColumns)
        (transposes, factors) = ((transposeLeft, transposeRight), (alpha, beta))
        super.init(device: device)
    }

    public func encode(
        commandBuffer: any MTLCommandBuffer, leftMatrix: MPSMatrix, rightMatrix: MPSMatrix, resultMatrix: MPSMatrix,
        file: StaticString = #filePath, line: UInt = #line
    ) {
        let matrices = [
            leftMatrix.part(at: leftMatrixOrigin), rightMatrix.part(at: rightMatrixOrigin),
            resultMatrix.part(at: resultMatrixOrigin),
        ]
        commandBuffer._encodeMultiplication(
            matrices, extent: extent, transposes: transposes, factors: factors, batch: (batchStart, batchSize), file, line)
    }
}
