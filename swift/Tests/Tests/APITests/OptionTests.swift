import Metal
import XCTest

final class OptionTests: XCTestCase {
    func testTheMathModeDoesNotChooseTheFunctions() throws {
        let source = "kernel void k(device int* x) { *x = isnan(tanh(*x + 50.0f)) + __METAL_VERSION__; }"
        let options = MTLCompileOptions()
        options.mathMode = .safe
        XCTAssertEqual(output(of: try pipeline(source, options: options)), [321])
        options.mathFloatingPointFunctions = .precise
        options.languageVersion = .version3_0
        XCTAssertEqual(output(of: try pipeline(source, options: options)), [300])
    }

    func testAViewSwizzles() throws {
        let descriptor = MTLTextureDescriptor.texture2DDescriptor(
            pixelFormat: .rgba8Sint, width: 1, height: 1, mipmapped: false)
        let texture = device.makeTexture(descriptor: descriptor)!
        texture.replace(region: MTLRegionMake2D(0, 0, 1, 1), mipmapLevel: 0, withBytes: [Int8(5), 6, 7, 8], bytesPerRow: 4)
        let order = MTLTextureSwizzleChannels(red: .alpha, green: .one, blue: .zero, alpha: .green)
        let view = texture.makeTextureView(
            pixelFormat: .rgba8Sint, textureType: .type2D, levels: 0..<1, slices: 0..<1, swizzle: order)!
        XCTAssertEqual(view.swizzle.red, .alpha)
        let read = try pipeline(
            "kernel void k(device int* x, texture2d<int> t, uint i [[thread_position_in_grid]]) { x[i] = t.read(0)[i]; }")
        XCTAssertEqual(output(of: read, count: 4) { $0.setTexture(view, index: 0) }, [8, 1, 0, 6])
    }

    func testALogStateGetsTheMessages() throws {
        let options = MTLCompileOptions()
        options.enableLogging = true
        let logging = try pipeline("kernel void k() { os_log_default.log_error(\"value %d\", 7); }", options: options)
        let (descriptor, logged) = (MTLCommandBufferDescriptor(), expectation(description: "a message"))
        descriptor.logState = try device.makeLogState(descriptor: MTLLogStateDescriptor())
        descriptor.logState!.addLogHandler { _, _, level, message in
            XCTAssertEqual(level, .error)
            XCTAssertEqual(message, "value 7")
            logged.fulfill()
        }
        let commands = queue.makeCommandBuffer(descriptor: descriptor)!
        commands.dispatch(logging, [])
        commands.commit()
        commands.waitUntilCompleted()
        wait(for: [logged], timeout: 60)
    }
}
