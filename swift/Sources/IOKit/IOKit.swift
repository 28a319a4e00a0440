// The registry, in which programs look for the number of the GPU's cores. It holds the GPU alone.

@_exported import Foundation
@_spi(Frameworks) import Metal

public typealias mach_port_t = UInt32
public typealias kern_return_t = Int32
public typealias io_object_t = mach_port_t
public typealias io_iterator_t = mach_port_t
public typealias io_service_t = mach_port_t
public typealias io_registry_entry_t = mach_port_t
public typealias IOOptionBits = UInt32
public typealias CFString = String
public typealias CFNumber = NSNumber
public typealias CFTypeRef = AnyObject

public let kIOMainPortDefault: mach_port_t = 0
public let kIOMasterPortDefault = kIOMainPortDefault
public let MACH_PORT_NULL: Int32 = 0
public let IO_OBJECT_NULL: io_object_t = 0
public let KERN_SUCCESS: kern_return_t = 0
public let kIOReturnSuccess = KERN_SUCCESS
public let kIOServicePlane = "IOService"
public let kIORegistryIterateRecursively = 1
public let kIORegistryIterateParents = 2
public var kCFAllocatorDefault: AnyObject? { nil }

private let gpu: io_object_t = 1
private let lock = NSLock()
/// The iterators that have yet to give the GPU.
nonisolated(unsafe) private var pending: Set<io_iterator_t> = []
nonisolated(unsafe) private var last = gpu

public func IOServiceMatching(_ name: String) -> [String: String]! {
    ["IOProviderClass": name]
}

public func IOServiceGetMatchingService(_ port: mach_port_t, _ matching: [String: String]!) -> io_service_t {
    ["IOAccelerator", "AGXAccelerator", "IOGPU"].contains(matching["IOProviderClass"]) ? gpu : 0
}

public func IOServiceGetMatchingServices(
    _ port: mach_port_t, _ matching: [String: String]!, _ iterator: UnsafeMutablePointer<io_iterator_t>
) -> kern_return_t {
    lock.withLock {
        last += 1
        iterator.pointee = last
        if IOServiceGetMatchingService(port, matching) == gpu { pending.insert(last) }
        return KERN_SUCCESS
    }
}

public func IOIteratorNext(_ iterator: io_iterator_t) -> io_object_t {
    lock.withLock { pending.remove(iterator) == nil ? 0 : gpu }
}

@discardableResult
public func IOObjectRelease(_ object: io_object_t) -> kern_return_t {
    _ = IOIteratorNext(object)
    return KERN_SUCCESS
}

public func IORegistryEntrySearchCFProperty(
    _ entry: io_registry_entry_t, _ plane: String, _ key: CFString, _ allocator: AnyObject?, _ options: IOOptionBits
) -> CFTypeRef! {
    entry == gpu && key == "gpu-core-count" && _gpuCoreCount > 0 ? NSNumber(value: _gpuCoreCount) : nil
}

public func IORegistryEntryCreateCFProperty(
    _ entry: io_registry_entry_t, _ key: CFString, _ allocator: AnyObject?, _ options: IOOptionBits
) -> Unmanaged<CFTypeRef>! {
    IORegistryEntrySearchCFProperty(entry, kIOServicePlane, key, allocator, options).map(Unmanaged.passRetained)
}

public enum CFNumberType: Sendable {
    case sInt32Type, sInt64Type, intType, longType
}

public func CFNumberGetType(_ number: CFNumber) -> CFNumberType {
    .sInt64Type
}

@discardableResult
public func CFNumberGetValue(_ number: CFNumber, _ type: CFNumberType, _ value: UnsafeMutableRawPointer) -> Bool {
    switch type {
    case .sInt32Type, .intType: value.storeBytes(of: number.int32Value, as: Int32.self)
    case .sInt64Type, .longType: value.storeBytes(of: number.int64Value, as: Int64.self)
    }
    return true
}
