// Bridges to other languages pass Metal's objects as raw pointers. `Unmanaged` takes a protocol only where Objective-C is.

/// What `--as-mac` puts in the place of `Unmanaged<MTL…>`.
public struct _MTLUnmanaged<Instance>: @unchecked Sendable {
    private let object: Unmanaged<AnyObject>

    public static func fromOpaque(_ pointer: UnsafeRawPointer) -> Self { Self(object: .fromOpaque(pointer)) }
    public static func passRetained(_ value: Instance) -> Self { passUnretained(value).retain() }
    public static func passUnretained(_ value: Instance) -> Self { Self(object: .passUnretained(value as AnyObject)) }

    public func toOpaque() -> UnsafeMutableRawPointer { object.toOpaque() }
    public func takeUnretainedValue() -> Instance { object.takeUnretainedValue() as! Instance }
    public func takeRetainedValue() -> Instance { object.takeRetainedValue() as! Instance }
    public func retain() -> Self { Self(object: object.retain()) }
    public func release() { object.release() }
}

extension Unmanaged where Instance == AnyObject {
    @_disfavoredOverload
    public static func passRetained<Value>(_ value: Value) -> _MTLUnmanaged<Value> { .passRetained(value) }

    @_disfavoredOverload
    public static func passUnretained<Value>(_ value: Value) -> _MTLUnmanaged<Value> { .passUnretained(value) }
}
