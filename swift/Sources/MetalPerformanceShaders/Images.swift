@_spi(Frameworks) import Metal

public func MPSSupportsMTLDevice(_ device: (any MTLDevice)?) -> Bool {
    device != nil
}

open class MPSKernel: NSObject {
    public let device: any MTLDevice
    public var label: String?

    public init(device: any MTLDevice) {
        self.device = device
    }
}

public enum MPSImageEdgeMode: UInt, Sendable {
    case zero, clamp
}

/// Of its subclasses, only the blur runs. The others are refused when they are encoded.
open class MPSUnaryImageKernel: MPSKernel {
    public var edgeMode = MPSImageEdgeMode.zero

    public func encode(
        commandBuffer: any MTLCommandBuffer, sourceTexture: any MTLTexture, destinationTexture: any MTLTexture,
        file: StaticString = #filePath, line: UInt = #line
    ) {
        guard let blur = self as? MPSImageGaussianBlur else { _refuse("`\(type(of: self))`", file, line) }
        commandBuffer._encodeBlur(sigma: blur.sigma, clamps: edgeMode == .clamp, sourceTexture, destinationTexture, file, line)
    }

    @discardableResult
    public func encode(
        commandBuffer: any MTLCommandBuffer, inPlaceTexture texture: UnsafeMutablePointer<any MTLTexture>,
        fallbackCopyAllocator: MPSCopyAllocator? = nil, file: StaticString = #filePath, line: UInt = #line
    ) -> Bool {
        let both = texture.pointee
        encode(commandBuffer: commandBuffer, sourceTexture: both, destinationTexture: both, file: file, line: line)
        return true
    }
}

public typealias MPSCopyAllocator = (MPSKernel, any MTLCommandBuffer, any MTLTexture) -> any MTLTexture

open class MPSImageGaussianBlur: MPSUnaryImageKernel {
    public let sigma: Float

    public init(device: any MTLDevice, sigma: Float) {
        self.sigma = sigma
        super.init(device: device)
    }
}

open class MPSImageBox: MPSUnaryImageKernel {
    public init(device: any MTLDevice, kernelWidth: Int, kernelHeight: Int) {
        super.init(device: device)
    }
}

open class MPSImageTent: MPSImageBox {}
open class MPSImageAreaMax: MPSImageBox {}
open class MPSImageAreaMin: MPSImageBox {}
open class MPSImageSobel: MPSUnaryImageKernel {}
open class MPSImageLaplacian: MPSUnaryImageKernel {}
open class MPSImageTranspose: MPSUnaryImageKernel {}
open class MPSImageBilinearScale: MPSUnaryImageKernel {}
open class MPSImageLanczosScale: MPSUnaryImageKernel {}
