import Accelerate
import IOKit
import Kernels
import MetalPerformanceShaders
import XCTest

final class ScaleTests: XCTestCase {
    func testTheKernel() throws {
        XCTAssertEqual(try scaled([1, 2, 3, 4]), [3, 6, 9, 12])
    }

    func testAProductAgreesWithBLAS() {
        let (device, values) = (MTLCreateSystemDefaultDevice()!, [1, 2, 3, 4] as [Float])
        let shape = MPSMatrixDescriptor(rows: 2, columns: 2, rowBytes: 8, dataType: .float32)
        let x = MPSMatrix(buffer: device.makeBuffer(bytes: values, length: 16)!, descriptor: shape)
        let (y, commands) = (MPSMatrix(device: device, descriptor: shape), device.makeCommandQueue()!.makeCommandBuffer()!)
        MPSMatrixMultiplication(device: device, resultRows: 2, resultColumns: 2, interiorColumns: 2)
            .encode(commandBuffer: commands, leftMatrix: x, rightMatrix: x, resultMatrix: y)
        commands.commit()
        commands.waitUntilCompleted()
        var wanted = values
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, values, 2, values, 2, 0, &wanted, 2)
        XCTAssertEqual(wanted, [7, 10, 15, 22])
        XCTAssertEqual((0..<4).map { y.data.contents().load(fromByteOffset: 4 * $0, as: Float.self) }, wanted)
    }

    func testTheRegistryAndTheLoader() {
        let gpu = IOServiceGetMatchingService(kIOMainPortDefault, IOServiceMatching("AGXAccelerator"))
        let cores = IORegistryEntryCreateCFProperty(gpu, "gpu-core-count" as CFString, kCFAllocatorDefault, 0)
        XCTAssertEqual(cores?.takeRetainedValue() as? Int, 8)
        XCTAssertThrowsError(try MTKTextureLoader(device: MTLCreateSystemDefaultDevice()!).newTexture(data: Data([1, 2])))
    }
}
