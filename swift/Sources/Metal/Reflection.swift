// What a kernel declares, in Metal's classes.

import Foundation

/// The JSON of `assay_describe`.
enum Reflected {
    struct Constant: Decodable {
        let name: String
        let index: Int
        let required: Bool
        let type: DataType
    }

    struct Argument: Decodable {
        let name: String
        let binding: Int
        let index: Int
        let access: UInt
        let type: DataType
    }

    struct Member: Decodable {
        let name: String
        let offset: Int
        let id: Int?
        let type: DataType
    }

    final class DataType: Decodable {
        let dataType: MTLDataType
        let size: Int
        let alignment: Int
        let members: [Member]?
        let element: DataType?
        let count: Int?
    }
}

extension MTLDataType: Decodable {}

public final class MTLFunctionConstant: NSObject {
    public let name: String
    public let type: MTLDataType
    public let index: Int
    public let required: Bool

    init(_ constant: Reflected.Constant) {
        (name, type, index, required) = (constant.name, constant.type.dataType, constant.index, constant.required)
    }
}

public final class MTLStructType: NSObject {
    public let dataType = MTLDataType.struct
    public let members: [MTLStructMember]

    init?(_ type: Reflected.DataType?) {
        guard let members = type?.members else { return nil }
        self.members = members.enumerated().map { MTLStructMember($1, position: $0) }
    }

    public func memberByName(_ name: String) -> MTLStructMember? { members.first { $0.name == name } }
}

public final class MTLStructMember: NSObject {
    public let name: String
    public let offset: Int
    public let argumentIndex: Int
    private let type: Reflected.DataType

    init(_ member: Reflected.Member, position: Int) {
        (name, offset, argumentIndex, type) = (member.name, member.offset, member.id ?? position, member.type)
    }

    public var dataType: MTLDataType { type.dataType }
    public func structType() -> MTLStructType? { MTLStructType(type) }
    public func arrayType() -> MTLArrayType? { MTLArrayType(type) }
}

public final class MTLArrayType: NSObject {
    public let dataType = MTLDataType.array
    public let arrayLength: Int
    private let element: Reflected.DataType

    init?(_ type: Reflected.DataType) {
        guard let element = type.element, let count = type.count else { return nil }
        (self.element, arrayLength) = (element, count)
    }

    public var elementType: MTLDataType { element.dataType }
    public var stride: Int { element.size }
    public func elementStructType() -> MTLStructType? { MTLStructType(element) }
}

public protocol MTLBinding: NSObjectProtocol {
    var name: String { get }
    var type: MTLBindingType { get }
    var access: MTLBindingAccess { get }
    var index: Int { get }
    var isUsed: Bool { get }
    var isArgument: Bool { get }
}

public protocol MTLBufferBinding: MTLBinding {
    var bufferAlignment: Int { get }
    var bufferDataSize: Int { get }
    var bufferDataType: MTLDataType { get }
    var bufferStructType: MTLStructType? { get }
}

public protocol MTLThreadgroupBinding: MTLBinding {
    var threadgroupMemoryAlignment: Int { get }
    var threadgroupMemoryDataSize: Int { get }
}

public protocol MTLTextureBinding: MTLBinding {}

public class MTLArgument: NSObject, MTLBinding {
    private let argument: Reflected.Argument

    required init(_ argument: Reflected.Argument) {
        self.argument = argument
    }

    public var name: String { argument.name }
    public var type: MTLBindingType { MTLBindingType(rawValue: argument.binding) ?? .buffer }
    public var access: MTLBindingAccess { MTLBindingAccess(rawValue: argument.access) ?? .readWrite }
    public var index: Int { argument.index }
    public var arrayLength: Int { type == .texture || type == .sampler ? argument.type.count ?? 1 : 1 }
    public var isUsed: Bool { true }
    public var isActive: Bool { true }
    public var isArgument: Bool { true }
    public var bufferAlignment: Int { argument.type.alignment }
    public var bufferDataSize: Int { argument.type.size }
    public var bufferDataType: MTLDataType { argument.type.dataType }
    public var bufferStructType: MTLStructType? { MTLStructType(argument.type) }
    public var threadgroupMemoryAlignment: Int { argument.type.alignment }
    public var threadgroupMemoryDataSize: Int { argument.type.size }
}

private final class BufferBinding: MTLArgument, MTLBufferBinding {}
private final class ThreadgroupBinding: MTLArgument, MTLThreadgroupBinding {}
private final class TextureBinding: MTLArgument, MTLTextureBinding {}

public final class MTLComputePipelineReflection: NSObject, @unchecked Sendable {
    public let arguments: [MTLArgument]
    public var bindings: [any MTLBinding] { arguments }

    init(of function: any MTLFunction) {
        let classes: [MTLArgument.Type] = [BufferBinding.self, ThreadgroupBinding.self, TextureBinding.self]
        let reflected: [Reflected.Argument] = function.describe("arguments")
        arguments = reflected.map { ($0.binding < classes.count ? classes[$0.binding] : MTLArgument.self).init($0) }
    }
}

public typealias MTLAutoreleasedComputePipelineReflection = MTLComputePipelineReflection
public typealias MTLArgumentType = MTLBindingType
public typealias MTLArgumentAccess = MTLBindingAccess
