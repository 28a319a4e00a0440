//! The kinds of finding.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

macro_rules! kinds {
    ($($variant:ident $name:literal $summary:literal $when:literal)*) => {
        /// Which rule a finding breaks.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
        #[non_exhaustive]
        pub enum Kind {
            $(#[doc = $summary] #[serde(rename = $name)] $variant,)*
        }

        impl Kind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// As reports and `--checks` spell it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What it means, in one sentence.
            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }

            /// Its row in the table of docs/findings.md, in Markdown.
            #[doc(hidden)]
            pub fn reported_when(self) -> &'static str {
                match self { $(Self::$variant => $when,)* }
            }
        }
    };
}

// Each has its name, its summary, and its row in the manual, which `make tables` copies there.
kinds! {
    CompileError "compile-error"
        "The source does not compile or link, or has no kernel of that name."
        "The source does not compile, has no kernel of that name, or uses a function constant that has no value. That \
         is a warning, and the constant is 0, if others were given values."
    OutOfBounds "out-of-bounds"
        "An access leaves the buffer or variable that its pointer came from, or a subscript leaves its array."
        "An access leaves the buffer, array or threadgroup allocation that its pointer came from, goes through a \
         [subscript](#subscripts) that leaves its array, or follows a null or stale pointer."
    Misaligned "misaligned"
        "An access or a binding offset is below the alignment of its type."
        "An access or a binding offset is below the alignment of its type. An access to a vector that is aligned to \
         its components of 16 bits or more is a warning, and is carried out, as published programs rely on that."
    DataRace "data-race"
        "Two threads of one dispatch touch the same bytes, one of them writing, and nothing orders them."
        "Two threads of one dispatch touch the same bytes of threadgroup, device or texture memory, one of them \
         writing, and nothing orders them. See [races](#races)."
    Uninitialized "uninitialized"
        "A value that nothing wrote reaches device memory, a branch or an address."
        "A value that nothing wrote reaches device memory, a branch or an address. See \
         [values](#values-that-must-not-matter)."
    InactiveLane "inactive-lane"
        "A value from a lane that is inactive or does not exist is used, or a simdgroup_matrix lacks lanes."
        "The same for a value read from a SIMD lane that is not active, or that the SIMD-group or quad-group does not \
         have. Also a `simdgroup_matrix` load, store or product with fewer than 32 lanes."
    BarrierDivergence "barrier-divergence"
        "Live threads of a group wait at different barriers, or some skip one."
        "Live threads of a threadgroup wait at different barriers or in different passes of a loop, or some go past a \
         barrier or leave its loop early and work on. On Apple GPUs, threads that have returned do not count, and whole \
         SIMD-groups may meet in different instantiations of one template, as MLX's do. It is a \
         warning for `simdgroup_barrier`, and where threads go past a `mem_none` barrier and on to their end."
    Hang "hang"
        "A dispatch cannot finish, may not finish on a real GPU, or runs past the timeout."
        "A loop waits for another threadgroup, for a lane of its own SIMD-group or for a write that no thread is left \
         to make, repeats a compare-exchange on NaN, or has no state at all. Any other endless loop meets the \
         timeout, which is CPU time in which no threadgroup ends; then later dispatches of that pipeline in the same \
         command buffer are skipped."
    IntegerOverflow "integer-overflow"
        "A signed overflow reaches an address or device memory."
        "A signed overflow, also in a sum or product across lanes, reaches device memory or an address. Or a difference is \
         cut to a `short` that cannot hold it, and is then compared or bounded."
    NotResident "not-resident"
        "A resource is reached indirectly and was never made resident."
        "A resource is bound only in an indirect command, or reached through an argument buffer, and the encoder has \
         not called `useResource` or `useHeap` for it. The size of the resource makes no difference."
    Hazard "hazard"
        "Dispatches, encoders, queues, or the CPU and the GPU touch the same bytes, and nothing orders them."
        "Dispatches, encoders, queues, or the CPU and the GPU touch the same bytes, and [nothing orders \
         them](ordering.md)."
    UseAfterFree "use-after-free"
        "A resource is released while work still needs it."
        "A resource is released while work still needs it."
    InvalidBinding "invalid-binding"
        "An argument is missing, too short or of the wrong kind, or a threadgroup memory length is bad."
        "An argument that the kernel uses is unbound, shorter than one element, or a texture of the wrong type. A \
         threadgroup memory length is missing or not a multiple of 16. `setBytes` data is over 4096 bytes, or is \
         written. An index is past its table."
    InvalidDispatch "invalid-dispatch"
        "The sizes of a dispatch are past the limits of the device or the pipeline."
        "A threadgroup is empty, or larger than the device, the kernel's attribute or the descriptor allows. \
         Threadgroup memory is over 32768 bytes. A grid dimension needs more than 32 bits. An empty grid is a \
         warning, except in an indirect dispatch."
    RegisterPressure "register-pressure"
        "The kernel's estimated register use makes this threadgroup size unsafe on this device."
        "The estimated register use makes the threadgroup size unsafe on the modelled device. A warning."
    UnsupportedFeature "unsupported-feature"
        "The modelled device lacks something that the kernel or the host uses."
        "The [modelled device](devices.md) lacks something that the kernel or the host uses."
    InvalidCall "invalid-call"
        "A function table entry is null, out of range or foreign, or the call stack is too deep."
        "A function table entry is null, out of range, wrongly typed or foreign, or the call stack is too deep."
    InvalidTensor "invalid-tensor"
        "A tensor, a slice or an operation on tensors breaks a rule that no other kind covers."
        "The first stride is not 1, a packed tensor is not whole blocks, a slice starts 2 GiB from its tensor, or a \
         cooperative tensor does not fit its use. See [tensors](tensors.md#checks)."
    ApiMisuse "api-misuse"
        "The host breaks a rule of the Metal API that no other kind covers."
        "Calls come in the wrong order, a blit leaves its resource, an object belongs to another device, a pipeline \
         lacks support for indirect commands, or a kernel writes a resource that was declared for reading. Commands \
         that are never committed are a warning."
    Uncovered "uncovered"
        "A grid ends just short of a buffer's or a texture's edge, or leaves a framework's new output partly unwritten."
        "The grid ends less than one threadgroup short of the edge of a buffer or a texture, or a framework's new \
         output is not written in full. See [coverage](#coverage)."
    Layout "layout"
        "The host and the kernel disagree about the members, the stride or the width of an argument's data."
        "The host and the kernel disagree about the members, the stride or the width of an argument's data. See \
         [layouts](#layouts)."
    Assertion "assertion"
        "The condition of an assert is false, or a thread comes to a trap."
        "The condition of an [`assert`](debugging.md#printing-and-asserting) is false, or a thread comes to `__builtin_trap`."
    Mismatch "mismatch"
        "A buffer differs from what the job's `[expect]` table gives."
        "A buffer differs from a job's `[expect]`."
    DivisionByZero "division-by-zero"
        "An integer is divided by zero."
        "An integer division or remainder has 0 as its divisor."
    Narrowing "narrowing"
        "A conversion, written or implicit, is given a value that does not fit."
        "A conversion, written or implicit, is given a value that does not fit."
    NonFinite "non-finite"
        "A NaN is made from finite values and stored. With --checks all, any NaN or infinity is made."
        "A NaN that is made from finite values is stored in a buffer or a texture. A warning. With `--checks all` or \
         its name, so is any NaN or infinity that is made from finite operands."
    FastMath "fast-math"
        "A result depends on something that the math mode, or a fast function, does not promise."
        "A value that reaches device memory, a branch or an address depends on something that the math mode, or a fast \
         function, does not promise. A warning. See [fast math](#fast-math)."
}

impl Kind {
    /// The kind that is spelled this way.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }

    /// Whether it is looked for only on request, as correct kernels often do it on purpose.
    pub fn is_opt_in(self) -> bool {
        matches!(self, Self::DivisionByZero | Self::Narrowing)
    }

    /// Whether the second location of such a finding is the other side of the story.
    pub(crate) fn has_two_sides(self) -> bool {
        matches!(
            self,
            Self::DataRace
                | Self::Hazard
                | Self::Uninitialized
                | Self::InactiveLane
                | Self::IntegerOverflow
                | Self::NonFinite
        )
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
