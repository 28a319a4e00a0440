internal import CAssay
import Foundation

public typealias MTL4CommitFeedbackHandler = @Sendable (any MTL4CommitFeedback) -> Void

open class MTL4CommitOptions: NSObject {
    fileprivate var handlers: [MTL4CommitFeedbackHandler] = []

    open func addFeedbackHandler(_ block: @escaping MTL4CommitFeedbackHandler) {
        handlers.append(block)
    }
}

final class Metal4CommandQueue: Object, MTL4CommandQueue, @unchecked Sendable {
    /// It is set before anything else can see the queue.
    fileprivate var feedbackQueue: DispatchQueue?
}

extension MTLDevice {
    public func makeMTL4CommandQueue(
        descriptor: MTL4CommandQueueDescriptor, file: StaticString = #filePath, line: UInt = #line
    ) throws -> any MTL4CommandQueue {
        let queue = Metal4CommandQueue(try attempt(file, line) { api.make_metal4_command_queue($0, handle) }, file, line)
        queue.feedbackQueue = descriptor.feedbackQueue
        return queue.labelled(descriptor.label)
    }
}

private typealias Delivery = Unchecked<(OpaquePointer) -> Void>

private func cHandler(delivering deliver: @escaping (OpaquePointer) -> Void) -> AssayFeedbackHandler {
    AssayFeedbackHandler(
        function: { context, feedback in
            autoreleasepool { Unmanaged<Delivery>.fromOpaque(context!).takeUnretainedValue().value(feedback!) }
        },
        end: AssayHandler(
            function: { context, _ in Unmanaged<Delivery>.fromOpaque(context!).release() },
            context: Unmanaged.passRetained(Delivery(deliver)).toOpaque()))
}

extension MTL4CommandQueue {
    public func commit(
        _ commandBuffers: [any MTL4CommandBuffer], options: MTL4CommitOptions? = nil, file: StaticString = #filePath,
        line: UInt = #line
    ) {
        let (handlers, queue) = (options?.handlers ?? [], (self as! Metal4CommandQueue).feedbackQueue)
        let deliver = { (pointer: OpaquePointer) in
            let feedback = Metal4CommitFeedback(pointer, file, line)
            let callAll: @Sendable () -> Void = { handlers.forEach { $0(feedback) } }
            if let queue { queue.async(execute: callAll) } else { callAll() }
        }
        let handler = handlers.isEmpty ? AssayFeedbackHandler() : cHandler(delivering: deliver)
        lending { loans in call(file, line) { api.metal4_commit($0, handle, loans.objects(commandBuffers), handler) } }
    }
}

extension MTL4CommitFeedback {
    /// As on a real GPU, a faulty kernel still completes without one.
    public var error: (any Error)? {
        let failure: Failure? = describe("error")
        return failure.map { MTL4CommandQueueError(.init(rawValue: Int($0.code)) ?? .internal, $0.message) }
    }
}
