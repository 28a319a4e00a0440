// On a Mac these write to the system's log and not to the terminal, so here they write nowhere.

@_exported import Foundation

public struct OSLogType: RawRepresentable, Hashable, Sendable {
    public let rawValue: UInt8

    public init(rawValue: UInt8) {
        self.rawValue = rawValue
    }

    public static let (`default`, info, debug) = (Self(rawValue: 0), Self(rawValue: 1), Self(rawValue: 2))
    public static let (error, fault) = (Self(rawValue: 16), Self(rawValue: 17))
}

public final class OSLog: Sendable {
    public enum Category: Sendable {
        case pointsOfInterest, dynamicTracing, dynamicStackTracing
    }

    public static let `default` = OSLog(subsystem: "", category: "")
    public static let disabled = OSLog(subsystem: "", category: "")

    public init(subsystem: String, category: String) {}
    public init(subsystem: String, category: Category) {}
    public func isEnabled(type: OSLogType) -> Bool { false }
}

public enum OSLogPrivacy: Sendable {
    case auto, `public`, `private`, sensitive
}

/// Stands for every kind of format and alignment.
public struct OSLogFormat: Sendable {
    public static let (fixed, hex, decimal, exponential, none) = (Self(), Self(), Self(), Self(), Self())

    public static func fixed(precision: Int) -> Self { Self() }
    public static func exponential(precision: Int) -> Self { Self() }
    public static func left(columns: Int) -> Self { Self() }
    public static func right(columns: Int) -> Self { Self() }
}

public struct OSLogMessage: ExpressibleByStringInterpolation {
    public struct StringInterpolation: StringInterpolationProtocol {
        public init(literalCapacity: Int, interpolationCount: Int) {}
        public mutating func appendLiteral(_ literal: String) {}
        public mutating func appendInterpolation<T>(
            _ value: @autoclosure () -> T, format: OSLogFormat = .none, align: OSLogFormat = .none,
            privacy: OSLogPrivacy = .auto
        ) {}
    }

    public init(stringLiteral: String) {}
    public init(stringInterpolation: StringInterpolation) {}
}

public struct Logger: Sendable {
    public init() {}
    public init(_ log: OSLog) {}
    public init(subsystem: String, category: String) {}

    public func log(level: OSLogType = .default, _ message: OSLogMessage) {}
    public func trace(_ message: OSLogMessage) {}
    public func debug(_ message: OSLogMessage) {}
    public func info(_ message: OSLogMessage) {}
    public func notice(_ message: OSLogMessage) {}
    public func warning(_ message: OSLogMessage) {}
    public func error(_ message: OSLogMessage) {}
    public func critical(_ message: OSLogMessage) {}
    public func fault(_ message: OSLogMessage) {}
}

public func os_log(_ format: StaticString, log: OSLog = .default, type: OSLogType = .default, _ values: any CVarArg...) {}
public func os_log(_ type: OSLogType, log: OSLog = .default, _ format: StaticString, _ values: any CVarArg...) {}

public struct OSSignpostID: Hashable, Sendable {
    public static let exclusive = Self(log: .default)

    public init(log: OSLog) {}
}

public enum OSSignpostType: Sendable {
    case begin, end, event
}

public func os_signpost(
    _ type: OSSignpostType, log: OSLog, name: StaticString, signpostID: OSSignpostID = .exclusive,
    _ format: StaticString = "", _ values: any CVarArg...
) {}

public final class OSSignpostIntervalState: Sendable {}

public struct OSSignposter: Sendable {
    public init() {}
    public init(logger: Logger) {}
    public init(logHandle: OSLog) {}
    public init(subsystem: String, category: String) {}
    public init(subsystem: String, category: OSLog.Category) {}

    public func makeSignpostID() -> OSSignpostID { .exclusive }
    public func emitEvent(_ name: StaticString, id: OSSignpostID = .exclusive, _ message: OSLogMessage = "") {}
    public func endInterval(_ name: StaticString, _ state: OSSignpostIntervalState, _ message: OSLogMessage = "") {}

    public func beginInterval(_ name: StaticString, id: OSSignpostID = .exclusive, _ message: OSLogMessage = "")
        -> OSSignpostIntervalState
    {
        OSSignpostIntervalState()
    }

    public func withIntervalSignpost<T>(_ name: StaticString, id: OSSignpostID = .exclusive, around work: () throws -> T)
        rethrows -> T
    {
        try work()
    }
}
