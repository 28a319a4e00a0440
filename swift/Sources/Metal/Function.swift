internal import CAssay
import Foundation

open class MTLFunctionConstantValues: NSObject, NSCopying {
    /// A later value for a name or an index wins.
    private var values: [(name: String?, index: Int, type: MTLDataType, bytes: [UInt8])] = []

    open func setConstantValue(_ value: UnsafeRawPointer, type: MTLDataType, index: Int) {
        values.append((nil, index, type, Self.bytes(value, type)))
    }

    open func setConstantValue(_ value: UnsafeRawPointer, type: MTLDataType, withName name: String) {
        values.append((name, 0, type, Self.bytes(value, type)))
    }

    open func setConstantValues(_ values: UnsafeRawPointer, type: MTLDataType, range: Range<Int>) {
        for (position, index) in range.enumerated() {
            setConstantValue(values + position * Self.room(for: type).align, type: type, index: index)
        }
    }

    open func reset() {
        values = []
    }

    open func copy(with zone: NSZone? = nil) -> Any {
        let copy = MTLFunctionConstantValues()
        copy.values = values
        return copy
    }

    private static func bytes(_ value: UnsafeRawPointer, _ type: MTLDataType) -> [UInt8] {
        Array(UnsafeRawBufferPointer(start: value, count: room(for: type).size))
    }

    private static func room(for type: MTLDataType) -> AssaySizeAndAlign {
        Device.shared.access { api.data_type_size_and_align($0, Device.shared.handle, type.raw) }
    }

    func raw(_ loans: Loans) -> AssayConstants {
        let constants = values.map { name, index, type, bytes in
            let value = AssayBytes(start: loans.array(bytes), length: bytes.count)
            return AssayConstant(
                name: loans.text(name), index: UInt32(truncatingIfNeeded: index), value: value, data_type: type.raw)
        }
        return AssayConstants(start: loans.array(constants), count: constants.count)
    }
}

extension MTLFunctionDescriptor {
    fileprivate convenience init(_ name: String, _ constantValues: MTLFunctionConstantValues) {
        self.init()
        (self.name, self.constantValues) = (name, constantValues)
    }
}

extension MTLFunction {
    public var functionConstantsDictionary: [String: MTLFunctionConstant] {
        let constants: [Reflected.Constant] = describe("functionConstants")
        return Dictionary(constants.map { ($0.name, MTLFunctionConstant($0)) }) { first, _ in first }
    }
}

extension MTLLibrary {
    public func makeFunction(name functionName: String, file: StaticString = #filePath, line: UInt = #line) -> (
        any MTLFunction
    )? {
        // Programs ask for functions that they can do without, so this is no error.
        guard functionNames.contains(functionName) else {
            printOnce("warning: \(lacks(functionName))\n --> \(file):\(line)")
            return nil
        }
        return call(file, line) { api.find_function($0, handle, functionName) }.map { Function($0, file, line) }
    }

    /// For `names.map(library.makeFunction)`, which cannot leave out `file` and `line`.
    @_disfavoredOverload
    public func makeFunction(name functionName: String) -> (any MTLFunction)? {
        makeFunction(name: functionName, file: object.made.file, line: object.made.line)
    }

    public func makeFunction(descriptor: MTLFunctionDescriptor, file: StaticString = #filePath, line: UInt = #line)
        throws -> any MTLFunction
    {
        let name = descriptor.name ?? ""
        guard functionNames.contains(name) else { throw MTLLibraryError(.functionNotFound, lacks(name)) }
        return Function(try attempt(file, line) { make(descriptor, $0) }, file, line)
    }

    public func makeFunction(descriptor: MTLFunctionDescriptor, file: StaticString = #filePath, line: UInt = #line)
        async throws -> any MTLFunction
    {
        try synchronously { try makeFunction(descriptor: descriptor, file: file, line: line) }
    }

    public func makeFunction(
        descriptor: MTLFunctionDescriptor, completionHandler: @escaping ((any MTLFunction)?, (any Error)?) -> Void,
        file: StaticString = #filePath, line: UInt = #line
    ) {
        complete(completionHandler) { try makeFunction(descriptor: descriptor, file: file, line: line) }
    }

    public func makeFunction(
        name: String, constantValues: MTLFunctionConstantValues, file: StaticString = #filePath, line: UInt = #line
    ) throws -> any MTLFunction {
        try makeFunction(descriptor: MTLFunctionDescriptor(name, constantValues), file: file, line: line)
    }

    public func makeFunction(
        name: String, constantValues: MTLFunctionConstantValues, file: StaticString = #filePath, line: UInt = #line
    ) async throws -> any MTLFunction {
        try await makeFunction(descriptor: MTLFunctionDescriptor(name, constantValues), file: file, line: line)
    }

    public func makeFunction(
        name: String, constantValues: MTLFunctionConstantValues,
        completionHandler: @escaping ((any MTLFunction)?, (any Error)?) -> Void, file: StaticString = #filePath,
        line: UInt = #line
    ) {
        complete(completionHandler) {
            try makeFunction(name: name, constantValues: constantValues, file: file, line: line)
        }
    }

    private func lacks(_ name: String) -> String {
        let names = functionNames
        let some = names.prefix(20).joined(separator: ", ") + (names.count > 20 ? " and more" : "")
        return "the library has no kernel or visible function `\(name)`; it has \(names.isEmpty ? "none" : some)"
    }

    private func make(_ descriptor: MTLFunctionDescriptor, _ call: Call) -> OpaquePointer? {
        lending { loans in
            api.make_function(
                call, handle, loans.text(descriptor.name), descriptor.constantValues?.raw(loans) ?? AssayConstants(),
                loans.text(descriptor.specializedName), descriptor.options.contains(.compileToBinary))
        }
    }
}
