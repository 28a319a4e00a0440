internal import CAssay
import Foundation

public typealias MTLCommandBufferHandler = (any MTLCommandBuffer) -> Void

final class CommandBuffer: Object, MTLCommandBuffer, @unchecked Sendable {
    /// What its handlers are given. It is filled by `commit`, so that handlers keep no uncommitted buffer alive.
    fileprivate var handlerArgument: Unchecked<CommandBuffer?>? = Unchecked(nil)

    fileprivate func handler(_ body: @escaping MTLCommandBufferHandler) -> AssayHandler {
        cHandler { [argument = lock.withLock { handlerArgument }] happened in
            if happened, let buffer = argument?.value { body(buffer) }
        }
    }
}

/// The JSON of a command buffer's `error`.
struct Failure: Decodable {
    let code: UInt
    let message: String
}

extension MTLCommandBuffer {
    private var state: CommandBuffer { self as! CommandBuffer }

    /// As on a real GPU, a faulty kernel still completes without one.
    public var error: (any Error)? {
        let failure: Failure? = describe("error")
        return failure.map { MTLCommandBufferError(.init(rawValue: $0.code) ?? .internal, $0.message) }
    }

    /// Empty, as without Metal's shader validation. Findings take its place.
    public var logs: [any MTLFunctionLog] { [] }

    public func commit(file: StaticString = #filePath, line: UInt = #line) {
        state.lock.withLock {
            state.handlerArgument?.value = state
            state.handlerArgument = nil
        }
        call(file, line) { api.commit($0, handle) }
    }

    public func addScheduledHandler(
        _ block: @escaping MTLCommandBufferHandler, file: StaticString = #filePath, line: UInt = #line
    ) {
        call(file, line) { api.add_scheduled_handler($0, handle, state.handler(block)) }
    }

    public func addCompletedHandler(
        _ block: @escaping MTLCommandBufferHandler, file: StaticString = #filePath, line: UInt = #line
    ) {
        call(file, line) { api.add_completed_handler($0, handle, state.handler(block)) }
    }

    public func waitUntilCompleted(file: StaticString = #filePath, line: UInt = #line) {
        call(file, line) { api.wait_until_completed($0, handle) }
    }

    public func scheduled(file: StaticString = #filePath, line: UInt = #line) async {
        await suspend(Site(file, line)) { api.wait_until_scheduled($0, self.handle) }
    }

    public func completed(file: StaticString = #filePath, line: UInt = #line) async {
        await suspend(Site(file, line)) { api.wait_until_completed($0, self.handle) }
    }
}
