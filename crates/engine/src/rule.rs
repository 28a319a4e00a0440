//! The rules that the standard library tests by itself. Most are for tensors.

use assay_report::Kind;
use serde::{Deserialize, Serialize};

macro_rules! rules {
    ($($(#[$doc:meta])* $rule:ident $kind:ident,)*) => {
        /// A rule, in the order of the library's `__assay_rule`. Each names its operands. A `dimension` has its number
        /// in the low byte, and the tensor's rank above that.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Rule {
            $($(#[$doc])* $rule,)*
        }

        impl Rule {
            /// Every rule, in order.
            pub const ALL: &[Self] = &[$(Self::$rule),*];

            /// The kind of finding for breaking it.
            pub fn kind(self) -> Kind {
                match self { $(Self::$rule => Kind::$kind,)* }
            }
        }
    };
}

rules! {
    /// `(stride)`: the first stride is 1.
    FirstStride InvalidTensor,
    /// `(value, is_origin)`: a packed tensor's first extent, and the origin of its slices, are whole blocks.
    PartialBlock InvalidTensor,
    /// `(excess)`: a packed tensor starts at a multiple of 128 bytes.
    PackedStart Misaligned,
    /// `(bytes)`: so do its rows.
    PackedStride Misaligned,
    /// `(bound, declared)`: a bound tensor has the declared rank.
    BoundRank InvalidBinding,
    /// `(bound, declared)`: and the declared `MTLTensorDataType`.
    BoundType InvalidBinding,
    /// `(dimension, index, extent)`: an index is below its extent.
    Index OutOfBounds,
    /// `(dimension, wanted, extent)`: a static extent covers what an operation takes, and is really there.
    StaticExtent OutOfBounds,
    /// `(dimension, origin, extent)`: a slice starts inside its tensor.
    SliceOrigin OutOfBounds,
    /// `(bytes)`: a slice with indices of 32 bits starts less than 2 GiB from its tensor.
    DistantSlice InvalidTensor,
    /// `(slot, capacity)`: a slot is below the capacity.
    Slot OutOfBounds,
    /// `()`: `map_iterator` is given an iterator that it can map.
    UnmappedIterator InvalidTensor,
    /// `()`: a cooperative tensor that becomes an input has that input's shape.
    IncompatibleInput InvalidTensor,
    /// `(left, right, K)`: the operands of a product agree on K, or both cover a static one.
    Depths OutOfBounds,
    /// `()`: a product has other than two columns.
    TwoColumns InvalidTensor,
    /// `(active lanes)`: all lanes run an operation of their SIMD-group.
    PartialSimdgroup InactiveLane,
    /// `(SIMD-groups, threads)`: a scope of several SIMD-groups is the whole threadgroup.
    ScopeSize InvalidDispatch,
    /// `(address space)`: a generic pointer is cast to the space that it leads into.
    AddressSpace OutOfBounds,
    /// `()`: the condition of an `assert` holds.
    Assertion Assertion,
    /// `()`: no thread comes to a trap.
    Trap Assertion,
}
