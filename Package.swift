// swift-tools-version: 6.0
import PackageDescription

// This file is at the root because SwiftPM looks for it nowhere else in a repository.
let package = Package(
    name: "assay",
    products: [
        .library(name: "Metal", targets: ["Metal", "MetalKit", "MetalPerformanceShaders", "simd"]),
        .library(name: "simd", targets: ["simd"]),
    ],
    targets: [
        .target(name: "CAssay", path: "swift/Sources/CAssay"),
        .target(name: "simd", path: "swift/Sources/simd"),
        .target(name: "Metal", dependencies: ["CAssay"], path: "swift/Sources/Metal"),
        .target(name: "MetalKit", dependencies: ["Metal", "simd"], path: "swift/Sources/MetalKit"),
        .target(name: "MetalPerformanceShaders", dependencies: ["Metal"], path: "swift/Sources/MetalPerformanceShaders"),
    ]
)
