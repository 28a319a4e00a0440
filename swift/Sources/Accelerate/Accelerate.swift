// The C interface of Accelerate, and the most common calls of its Swift one.

@_exported import CAccelerate
@_exported import Foundation
@_exported import simd

public enum vDSP {
    public static func add<T: Numeric>(_ a: [T], _ b: [T]) -> [T] { zip(a, b).map(+) }
    public static func add<T: Numeric>(_ scalar: T, _ vector: [T]) -> [T] { vector.map { scalar + $0 } }
    public static func subtract<T: Numeric>(_ a: [T], _ b: [T]) -> [T] { zip(a, b).map(-) }
    public static func multiply<T: Numeric>(_ a: [T], _ b: [T]) -> [T] { zip(a, b).map(*) }
    public static func multiply<T: Numeric>(_ scalar: T, _ vector: [T]) -> [T] { vector.map { scalar * $0 } }
    public static func divide<T: FloatingPoint>(_ a: [T], _ b: [T]) -> [T] { zip(a, b).map(/) }
    public static func divide<T: FloatingPoint>(_ vector: [T], _ scalar: T) -> [T] { vector.map { $0 / scalar } }
    public static func absolute<T: FloatingPoint>(_ vector: [T]) -> [T] { vector.map(abs) }
    public static func square<T: Numeric>(_ vector: [T]) -> [T] { multiply(vector, vector) }
    public static func sum<T: Numeric>(_ vector: [T]) -> T { vector.reduce(0, +) }
    public static func sumOfSquares<T: Numeric>(_ vector: [T]) -> T { dot(vector, vector) }
    public static func dot<T: Numeric>(_ a: [T], _ b: [T]) -> T { sum(multiply(a, b)) }
    public static func mean<T: FloatingPoint>(_ vector: [T]) -> T { sum(vector) / T(vector.count) }
    public static func maximum<T: FloatingPoint>(_ vector: [T]) -> T { vector.reduce(-.infinity, T.maximum) }
    public static func minimum<T: FloatingPoint>(_ vector: [T]) -> T { vector.reduce(.infinity, T.minimum) }
    public static func maximumMagnitude<T: FloatingPoint>(_ vector: [T]) -> T { absolute(vector).reduce(0, T.maximum) }
}
