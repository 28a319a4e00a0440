// Metal's errors. On Apple's systems they are bridged from `NSError`.

import Foundation

public protocol _MTLError: CustomNSError, LocalizedError, CustomStringConvertible, CustomDebugStringConvertible {
    associatedtype Code: RawRepresentable where Code.RawValue: BinaryInteger
    var code: Code { get }
}

extension _MTLError {
    public var errorCode: Int { Int(code.rawValue) }
    public var errorDescription: String? { description }
    public var debugDescription: String { description }
    public var errorUserInfo: [String: Any] { [NSLocalizedDescriptionKey: description] }
    public var userInfo: [String: Any] { errorUserInfo }
}

public let MTLCommandBufferEncoderInfoErrorKey = "MTLCommandBufferEncoderInfoErrorKey"

/// No error of assay's has any: findings tell what went wrong in an encoder.
public protocol MTLCommandBufferEncoderInfo: NSObjectProtocol {
    var label: String { get }
    var debugSignposts: [String] { get }
    var errorState: MTLCommandEncoderErrorState { get }
}

public protocol MTLFunctionLog: NSObjectProtocol {
    var encoderLabel: String? { get }
    var function: (any MTLFunction)? { get }
    var debugLocation: (any MTLFunctionLogDebugLocation)? { get }
}

public protocol MTLFunctionLogDebugLocation: NSObjectProtocol {
    var functionName: String? { get }
    var url: URL? { get }
    var line: Int { get }
    var column: Int { get }
}
