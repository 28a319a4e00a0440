import Foundation

public final class OSAllocatedUnfairLock<State>: @unchecked Sendable {
    private let inner = NSLock()
    private var state: State

    public init(uncheckedState state: State) {
        self.state = state
    }

    public convenience init(initialState: State) {
        self.init(uncheckedState: initialState)
    }

    public func withLock<R>(_ body: (inout State) throws -> R) rethrows -> R {
        try inner.withLock { try body(&state) }
    }

    public func withLockUnchecked<R>(_ body: (inout State) throws -> R) rethrows -> R {
        try withLock(body)
    }
}

extension OSAllocatedUnfairLock where State == Void {
    public convenience init() {
        self.init(uncheckedState: ())
    }

    public func withLock<R>(_ body: () throws -> R) rethrows -> R { try inner.withLock(body) }
    public func lock() { inner.lock() }
    public func unlock() { inner.unlock() }
}
